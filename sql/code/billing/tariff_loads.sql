-- Loading tariffs.
--
-- The request has `cluster`, an upload of rows, and optionally:
--   clear_s       all that is stored from then on goes
--   open_only     rows that would change a closed month are left out and counted, and not refused
--   keep_between  stored values are replaced only within the rows' own periods
-- A row has from_s, some of price, pue and intensity, and optionally:
--   until_s       the end of its period
--   dated         it gave a date and no time of day
--   estimated     it is a forecast or an estimate, and so replaces no value that is neither

CREATE OR REPLACE FUNCTION given_values(rows jsonb, kind text, keep_between boolean)
RETURNS SETOF tariff_value LANGUAGE sql STABLE AS $$
    SELECT kind, to_timestamp(from_s), value, to_timestamp(until_s),
           -- A date with no time of day begins a flat rate, unless the day before has such a row too.
           until_s IS NULL AND dated IS TRUE AND (dated_before AND step_s <= 25 * 3600) IS NOT TRUE,
           estimated,
           to_timestamp(CASE WHEN keep_between THEN least(coalesce(until_s, from_s + 900), next_s)
                             -- The last of some hours replaces all four quarters of its hour.
                             ELSE coalesce(next_s, until_s,
                                           from_s + CASE WHEN step_s <= 3600 THEN step_s ELSE 1 END) END),
           false
    FROM (SELECT *, from_s - lag(from_s) OVER in_order AS step_s, lead(from_s) OVER in_order AS next_s,
                 lag(dated) OVER in_order AS dated_before
          FROM (SELECT DISTINCT ON (from_s) from_s, until_s, dated, estimated IS TRUE AS estimated, value
                FROM jsonb_to_recordset(rows) AS g (from_s bigint, until_s bigint, dated boolean,
                                                    estimated boolean, price numeric, pue numeric,
                                                    intensity numeric)
                CROSS JOIN LATERAL (SELECT CASE kind WHEN 'price' THEN price WHEN 'pue' THEN pue
                                                     ELSE intensity END AS value) v
                WHERE value IS NOT NULL ORDER BY from_s, 4, value DESC) given
          WINDOW in_order AS (ORDER BY from_s)) neighbours
$$;

-- The given values that may be stored, and those that are left out because they differ from what
-- the closed `span` has. A value that reaches beyond that span begins again at its end.
CREATE OR REPLACE FUNCTION allowed_values(
    of_cluster text, given tariff_value[], span closed_spans)
RETURNS SETOF tariff_value LANGUAGE sql STABLE AS $$
    SELECT g.kind, g.valid_from, g.value, g.until, g.flat, g.estimated, g.reach, f.frozen
    FROM (SELECT * FROM unnest(given)
          UNION ALL
          SELECT kind, span.until, value, until, flat, estimated, reach, false FROM unnest(given)
          WHERE valid_from < span.until AND until > span.until AND reach > span.until) g
    CROSS JOIN LATERAL (SELECT g.valid_from >= span.since AND g.valid_from < span.until AS in_closed) c
    LEFT JOIN LATERAL (SELECT * FROM value_at(of_cluster, kind, g.valid_from)
                       WHERE g.estimated OR c.in_closed OFFSET 0) old ON true
    -- Before the first PUE, the PUE is 1 and not blank.
    CROSS JOIN LATERAL (SELECT c.in_closed IS TRUE AND old.ended_at IS NULL
                               AND (old.value IS NOT NULL OR kind = 'pue') AS frozen) f
    WHERE (g.estimated AND old.covers AND NOT old.estimated) IS NOT TRUE
      AND NOT (f.frozen AND g.value = coalesce(old.value, 1))
$$;

-- What changes if those values are stored. A value of NULL removes the stored one.
CREATE OR REPLACE FUNCTION changed_values(
    of_cluster text, of_kind text, allowed tariff_value[], span closed_spans, first timestamptz,
    last timestamptz)
RETURNS SETOF tariff_value LANGUAGE sql STABLE AS $$
    WITH taken AS (
        SELECT valid_from, value, until, flat, estimated, reach,
               lead(valid_from) OVER (ORDER BY valid_from) AS next_at
        FROM unnest(allowed) WHERE NOT closed
    ), resumed AS (
        -- A stored value goes on after a shorter one within its period, and in a closed month.
        SELECT t.until AS valid_from, o.value, o.until, false AS flat, o.estimated
        FROM taken t CROSS JOIN value_at(of_cluster, of_kind, t.until) o
        WHERE t.until = t.reach AND t.until IS DISTINCT FROM t.next_at AND o.covers
          AND o.valid_from < t.until
        UNION ALL
        SELECT span.since, o.value, o.until, o.flat OR NOT o.covers, o.estimated
        FROM value_at(of_cluster, of_kind, span.since) o
        WHERE o.valid_from < span.since AND o.ended_at IS NULL
          AND EXISTS (SELECT FROM taken WHERE valid_from < span.since AND reach > o.valid_from)
    ), candidates AS (
        SELECT *, max(reach) OVER so_far AS any_reach,
               max(reach) FILTER (WHERE NOT estimated) OVER so_far AS firm_reach
        FROM (SELECT 1 AS rank, valid_from, value, until, flat, estimated, reach FROM taken
              UNION ALL
              SELECT 2, *, NULL FROM resumed
              UNION ALL
              SELECT 3, valid_from, value, until, flat, estimated, NULL FROM tariff_values
              WHERE (cluster, kind) = (of_cluster, of_kind) AND valid_from BETWEEN first AND last) each_row
        WINDOW so_far AS (ORDER BY valid_from, rank)
    ), compared AS (
        SELECT *, row_number() OVER same_time AS place,
               (value, until, flat, estimated) IS NOT DISTINCT FROM
               (last_value(value) OVER same_time, last_value(until) OVER same_time,
                last_value(flat) OVER same_time, last_value(estimated) OVER same_time)
               AND last_value(rank) OVER same_time = 3 AS stored
        FROM candidates
        WINDOW same_time AS (PARTITION BY valid_from ORDER BY rank
                             ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING))
    SELECT of_kind, valid_from, CASE WHEN rank < 3 THEN value END, CASE WHEN rank < 3 THEN until END,
           rank < 3 AND flat, rank < 3 AND estimated, NULL::timestamptz, false
    FROM compared
    WHERE place = 1 AND CASE
        WHEN rank < 3 THEN NOT stored
        WHEN valid_from >= span.since AND valid_from < span.until THEN false
        ELSE valid_from < CASE WHEN estimated THEN any_reach ELSE firm_reach END END
$$;

CREATE OR REPLACE FUNCTION without_kinds(list text[], kinds text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS
    $$ SELECT coalesce(array_remove(array_remove(array_remove(list, kinds[1]), kinds[2]), kinds[3]), '{}') $$;

-- A new row has the rates that were in force at its time, until apply_tariffs() has judged them.
CREATE OR REPLACE FUNCTION store_values(
    of_cluster text, changes tariff_value[], first timestamptz, last timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    first := coalesce((SELECT max(valid_from) FROM tariffs
                       WHERE cluster = of_cluster AND valid_from <= first), first);
    WITH times AS (
        SELECT valid_from, array_agg(kind) FILTER (WHERE kind IS NOT NULL) AS kinds,
               max(value) FILTER (WHERE kind = 'price') AS price,
               max(value) FILTER (WHERE kind = 'pue') AS pue,
               max(value) FILTER (WHERE kind = 'intensity') AS intensity,
               max(until) FILTER (WHERE kind = 'price') AS price_until,
               max(until) FILTER (WHERE kind = 'pue') AS pue_until,
               max(until) FILTER (WHERE kind = 'intensity') AS intensity_until,
               array_agg(kind) FILTER (WHERE flat) AS flat,
               array_agg(kind) FILTER (WHERE estimated) AS estimated,
               max(CASE WHEN bool_or(kind IS NULL) THEN valid_from END) OVER (ORDER BY valid_from) AS old_at
        FROM (SELECT kind, valid_from, value, until, flat, estimated FROM unnest(changes)
              UNION ALL
              SELECT NULL, valid_from, NULL, NULL, NULL, NULL FROM tariffs
              WHERE cluster = of_cluster AND valid_from BETWEEN first AND last) new_and_old
        GROUP BY valid_from)
    INSERT INTO tariffs (cluster, valid_from, price, pue, intensity, price_until, pue_until,
                         intensity_until, flat, estimated, breaks, pue_in_force, cost_rate, carbon_rate)
    SELECT of_cluster, c.valid_from, CASE WHEN 'price' = ANY (kinds) THEN c.price ELSE same.price END,
           CASE WHEN 'pue' = ANY (kinds) THEN c.pue ELSE same.pue END,
           CASE WHEN 'intensity' = ANY (kinds) THEN c.intensity ELSE same.intensity END,
           CASE WHEN 'price' = ANY (kinds) THEN c.price_until ELSE same.price_until END,
           CASE WHEN 'pue' = ANY (kinds) THEN c.pue_until ELSE same.pue_until END,
           CASE WHEN 'intensity' = ANY (kinds) THEN c.intensity_until ELSE same.intensity_until END,
           without_kinds(same.flat, kinds) || c.flat, without_kinds(same.estimated, kinds) || c.estimated,
           without_kinds(same.breaks, kinds), prior.pue_in_force, prior.cost_rate, prior.carbon_rate
    FROM times c
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE (cluster, valid_from) = (of_cluster, c.old_at)
                       OFFSET 0) prior ON true
    LEFT JOIN LATERAL (SELECT prior.* WHERE c.old_at = c.valid_from OFFSET 0) same ON true
    WHERE kinds IS NOT NULL
    ON CONFLICT (cluster, valid_from) DO UPDATE
    SET (price, pue, intensity, price_until, pue_until, intensity_until, flat, estimated, breaks)
        = (excluded.price, excluded.pue, excluded.intensity, excluded.price_until, excluded.pue_until,
           excluded.intensity_until, excluded.flat, excluded.estimated, excluded.breaks);
END
$$;

-- For each kind of value whose last series has an end, that time.
CREATE OR REPLACE FUNCTION last_ends(of_cluster text) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(kind, jsonb_build_object(
               'at', local_text(ended_at, zone()), 'passed', ended_at <= now())), '{}')
    FROM unnest('{price,pue,intensity}'::text[]) kind CROSS JOIN value_at(of_cluster, kind, 'infinity')
    WHERE ended_at IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION load_tariffs(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET enable_seqscan = off
SET work_mem = '64MB' AS $$
DECLARE
    of_cluster text := request ->> 'cluster';
    rows jsonb := take_upload(request);
    clear timestamptz := to_timestamp((request ->> 'clear_s')::bigint);
    bad_at timestamptz;
    span closed_spans;
    kind text;
    kinds text[] := '{}';
    batch tariff_value[];
    changes tariff_value[] := '{}';
    first timestamptz;
    last timestamptz;
    changed timestamptz[] := '{}';
    left_out timestamptz[] := '{}';
BEGIN
    SELECT to_timestamp(min(from_s)) INTO bad_at
    FROM jsonb_to_recordset(rows) AS g (from_s bigint, until_s bigint, dated boolean)
    WHERE until_s <= from_s OR (dated IS NOT TRUE AND (from_s % 900 <> 0 OR until_s % 900 <> 0));
    IF bad_at IS NOT NULL THEN
        RETURN NEXT refusal('the row of %s does not hold for whole quarter-hours',
                            local_text(bad_at, zone()));
        RETURN;
    END IF;
    LOCK TABLE streams IN EXCLUSIVE MODE;
    SELECT * INTO span FROM closed_spans WHERE cluster = of_cluster AND (request ->> 'open_only')::boolean;
    BEGIN
        IF clear IS NOT NULL THEN
            WITH cleared AS (
                UPDATE tariffs
                SET price = NULL, pue = NULL, intensity = NULL, price_until = NULL, pue_until = NULL,
                    intensity_until = NULL, flat = '{}', estimated = '{}', breaks = '{}'
                WHERE cluster = of_cluster AND valid_from >= clear
                  AND coalesce(price, pue, intensity) IS NOT NULL
                RETURNING valid_from)
            SELECT ARRAY(TABLE cleared), '{price,pue,intensity}' INTO changed, kinds;
        END IF;
        FOREACH kind IN ARRAY '{price,pue,intensity}'::text[] LOOP
            CONTINUE WHEN NOT rows @? ('$[*].' || kind)::jsonpath;
            batch := ARRAY(SELECT g FROM given_values(rows, kind, (request ->> 'keep_between')::boolean) g);
            batch := ARRAY(SELECT a FROM allowed_values(of_cluster, batch, span) a);
            left_out := left_out || ARRAY(SELECT valid_from FROM unnest(batch) WHERE closed);
            SELECT min(valid_from), max(reach) INTO first, last FROM unnest(batch) WHERE NOT closed;
            CONTINUE WHEN first IS NULL;
            batch := ARRAY(SELECT c FROM changed_values(of_cluster, kind, batch, span, first, last) c);
            CONTINUE WHEN cardinality(batch) = 0;
            changes := changes || batch;
            kinds := array_remove(kinds, kind) || kind;
        END LOOP;
        PERFORM store_values(of_cluster, changes, min(valid_from), max(valid_from))
        FROM unnest(changes) HAVING count(*) > 0;
        changed := changed || ARRAY(SELECT DISTINCT valid_from FROM unnest(changes));
        IF cardinality(changed) > 1000 THEN
            ANALYZE tariffs;
        END IF;
        PERFORM apply_tariffs(of_cluster, kinds, min(moment), max(moment))
        FROM unnest(changed) moment HAVING count(*) > 0;
    EXCEPTION WHEN SQLSTATE 'SJ001' THEN
        RETURN NEXT refusal('%s', SQLERRM);
        RETURN;
    END;
    RETURN NEXT jsonb_build_object(
        'rows', jsonb_array_length(rows),
        'changed', (SELECT count(DISTINCT moment) FROM unnest(changed) moment),
        'closed', (SELECT count(DISTINCT moment) FROM unnest(left_out) moment),
        'ends', last_ends(of_cluster));
END
$$;

REVOKE ALL ON FUNCTION given_values, allowed_values, changed_values, without_kinds, store_values,
    last_ends, load_tariffs FROM PUBLIC;
