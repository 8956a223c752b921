-- Finding the stored values of one kind: 'price', 'pue' or 'intensity'. Each look-up takes the same
-- time however many years are stored.

CREATE OR REPLACE VIEW tariff_values AS
SELECT t.cluster, v.kind, t.valid_from, v.value, v.until, v.kind = ANY (t.flat) AS flat,
       v.kind = ANY (t.estimated) AS estimated, v.kind = ANY (t.breaks) AS breaks
FROM tariffs t
CROSS JOIN LATERAL (VALUES ('price', price, price_until), ('pue', pue, pue_until),
                           ('intensity', intensity, intensity_until)) v (kind, value, until)
WHERE v.value IS NOT NULL;

-- When the last value before a moment begins.
CREATE OR REPLACE FUNCTION previous_value(of_cluster text, kind text, moment timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE kind
        WHEN 'price' THEN (SELECT max(valid_from) FROM tariffs
                           WHERE cluster = of_cluster AND valid_from < moment AND price IS NOT NULL)
        WHEN 'pue' THEN (SELECT max(valid_from) FROM tariffs
                         WHERE cluster = of_cluster AND valid_from < moment AND pue IS NOT NULL)
        ELSE (SELECT max(valid_from) FROM tariffs
              WHERE cluster = of_cluster AND valid_from < moment AND intensity IS NOT NULL) END;
END
$$;

-- When the first value after a moment begins, or infinity.
CREATE OR REPLACE FUNCTION next_value(of_cluster text, kind text, moment timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(CASE kind
        WHEN 'price' THEN (SELECT min(valid_from) FROM tariffs
                           WHERE cluster = of_cluster AND valid_from > moment AND price IS NOT NULL)
        WHEN 'pue' THEN (SELECT min(valid_from) FROM tariffs
                         WHERE cluster = of_cluster AND valid_from > moment AND pue IS NOT NULL)
        ELSE (SELECT min(valid_from) FROM tariffs
              WHERE cluster = of_cluster AND valid_from > moment AND intensity IS NOT NULL) END,
        'infinity');
END
$$;

-- The last value that begins at or before a moment. `ended_at` is set if its series is over by then.
-- It `covers` the moment if it was given for that time, and does not just hold for want of another.
CREATE OR REPLACE FUNCTION value_at(
    of_cluster text, of_kind text, moment timestamptz, OUT valid_from timestamptz, OUT value numeric,
    OUT until timestamptz, OUT flat boolean, OUT estimated boolean, OUT ended_at timestamptz,
    OUT covers boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    breaks boolean;
BEGIN
    valid_from := previous_value(of_cluster, of_kind, moment + interval '1 microsecond');
    SELECT v.value, v.until, v.flat, v.estimated, v.breaks INTO value, until, flat, estimated, breaks
    FROM tariff_values v WHERE (v.cluster, v.kind, v.valid_from) = (of_cluster, of_kind, value_at.valid_from);
    IF breaks THEN
        SELECT t.valid_from INTO ended_at FROM tariffs t
        WHERE t.cluster = of_cluster AND t.valid_from > value_at.valid_from AND t.valid_from <= moment
          AND t.ends <> '{}' AND of_kind = ANY (t.ends)
        ORDER BY t.valid_from LIMIT 1;
    END IF;
    covers := ended_at IS NULL AND value IS NOT NULL AND CASE
        WHEN until IS NOT NULL THEN moment < until
        WHEN flat THEN moment = valid_from
        ELSE NOT breaks OR moment < valid_from + interval '1 hour' END;
END
$$;

-- Whether any of the values in force at a moment is estimated.
CREATE OR REPLACE FUNCTION is_estimated(of_cluster text, moment timestamptz) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM unnest('{price,pue,intensity}'::text[]) kind
                   CROSS JOIN value_at(of_cluster, kind, moment) WHERE estimated AND ended_at IS NULL)
$$;

REVOKE ALL ON FUNCTION previous_value, next_value, value_at, is_estimated FROM PUBLIC;
