-- Energy at the rates of its quarter-hour, and the tree of accounts.

CREATE OR REPLACE VIEW closed_spans AS
SELECT cluster, min(month) AS since, max(until) AS until FROM closed_months GROUP BY cluster;

-- An account, and those above it.
CREATE OR REPLACE FUNCTION lineage(account text, parents jsonb) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    line text[] := ARRAY[account];
BEGIN
    LOOP
        account := parents ->> account;
        EXIT WHEN account IS NULL OR account = ANY (line);
        line := line || account;
    END LOOP;
    RETURN line;
END
$$;

CREATE OR REPLACE FUNCTION rated(uj numeric, rate numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT coalesce(uj * rate, CASE WHEN uj = 0 THEN 0 ELSE 'NaN'::numeric END) $$;

-- A sum of rated() as money or grams.
CREATE OR REPLACE FUNCTION amount(rated numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT round(nullif(rated, 'NaN') / 3.6e12, 12) $$;

-- The hours of every zone begin with one of these quarter-hours.
CREATE OR REPLACE FUNCTION quarter_of(moment timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT to_timestamp(900 * floor(date_part('epoch', moment - timestamptz 'epoch') / 900)) $$;

CREATE OR REPLACE VIEW usage_quarters AS
SELECT u.booked_at, u.holder_id, u.hour + q.after AS quarter, q.uj
FROM usage_hours u
CROSS JOIN LATERAL (VALUES (interval '0 min', uj - uj_15 - uj_30 - uj_45), ('15 min', uj_15),
                           ('30 min', uj_30), ('45 min', uj_45)) q (after, uj)
WHERE q.uj <> 0;

-- An hour's energy at the rates of its four quarters.
CREATE OR REPLACE FUNCTION rated_hour(uj bigint, uj_15 bigint, uj_30 bigint, uj_45 bigint, rates numeric[])
RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rated(uj - uj_15 - uj_30 - uj_45, rates[1]) + rated(uj_15, rates[2]) + rated(uj_30, rates[3])
           + rated(uj_45, rates[4])
$$;

-- The hours that a cluster has booked in a period. facility_uj is the energy times its PUE. An hour's
-- rates are looked up once for all holders.
CREATE OR REPLACE FUNCTION priced_hours(of_cluster text, since timestamptz, until timestamptz)
RETURNS TABLE (booked_at timestamptz, holder_id integer, hour timestamptz, jobs bigint, node_us bigint,
               uj bigint, estimated_uj bigint, parts_uj bigint, shared_uj bigint, saved_uj bigint,
               priced numeric, emitted numeric, facility_uj numeric)
LANGUAGE sql STABLE AS $$
    SELECT u.booked_at, u.holder_id, u.hour, u.jobs, u.node_us, u.uj, u.estimated_uj, u.parts_uj,
           u.shared_uj, u.saved_uj, rated_hour(u.uj, u.uj_15, u.uj_30, u.uj_45, h.costs),
           rated_hour(u.uj, u.uj_15, u.uj_30, u.uj_45, h.carbons),
           rated_hour(u.uj, u.uj_15, u.uj_30, u.uj_45, h.pues)
    FROM (SELECT h.entries, r.*
          FROM (SELECT s.hour, array_agg(s) AS entries FROM usage_hours s
                WHERE s.booked_at >= since AND s.booked_at < until
                  -- IS TRUE keeps it from becoming a join, which would depend on fresh statistics.
                  AND (s.holder_id IN (SELECT id FROM holders WHERE cluster = of_cluster)) IS TRUE
                GROUP BY s.hour) h
          CROSS JOIN LATERAL (
              SELECT array_agg(t.cost_rate ORDER BY quarter) AS costs,
                     array_agg(t.carbon_rate ORDER BY quarter) AS carbons,
                     array_agg(coalesce(t.pue_in_force, 1) ORDER BY quarter) AS pues
              FROM generate_series(h.hour, h.hour + interval '45 min', '15 min') quarter
              LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster AND valid_from <= quarter
                                 ORDER BY valid_from DESC LIMIT 1) t ON true) r
          OFFSET 0) h
    CROSS JOIN unnest(h.entries) u
$$;

REVOKE ALL ON FUNCTION rated_hour, priced_hours FROM PUBLIC;
