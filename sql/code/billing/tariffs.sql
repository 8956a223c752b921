-- Loading tariffs, finding where their series end, and pricing the energy anew.

-- Where each series of a cluster's rates ends, and when the next value of its kind begins.
-- docs/billing.md has the rules. A group is rows that follow each other within a day.
CREATE OR REPLACE FUNCTION series_ends(of_cluster text)
RETURNS TABLE (kind text, ends_at timestamptz, next_at timestamptz) LANGUAGE sql STABLE AS $$
    WITH steps AS (
        SELECT v.kind, t.valid_from, v.value, v.kind = ANY (t.flat) AS flat,
               t.valid_from - lag(t.valid_from) OVER in_order AS step,
               lag(t.valid_from) OVER in_order - lag(t.valid_from, 2) OVER in_order AS step_before,
               coalesce(lead(t.valid_from) OVER in_order, 'infinity') AS next_at
        FROM tariffs t
        CROSS JOIN LATERAL (VALUES ('price', t.price), ('pue', t.pue), ('intensity', t.intensity))
            v (kind, value)
        WHERE t.cluster = of_cluster AND v.value IS NOT NULL
        WINDOW in_order AS (PARTITION BY v.kind ORDER BY t.valid_from)
    ), last_rows AS (
        SELECT *, flat OR (step <= '25 hours') IS NOT TRUE AS stands FROM steps
        WHERE next_at > valid_from + interval '24 hours'
    ), counted AS (
        SELECT *, count(*) FILTER (WHERE stands) OVER (PARTITION BY kind ORDER BY valid_from) AS flats
        FROM last_rows
    ), compared AS (
        SELECT *, max(value) FILTER (WHERE stands) OVER (PARTITION BY kind, flats) AS flat_value
        FROM counted)
    SELECT kind,
           CASE WHEN step <= '1 hour' THEN valid_from + step
                WHEN least(step, step_before) >= '23 hours' THEN shifted(valid_from, '1 day', zone())
                ELSE valid_from + least(step, step_before) END,
           next_at
    FROM compared
    WHERE value IS DISTINCT FROM flat_value
      AND (step <= '1 hour'
           OR (step_before <= '25 hours' AND next_at > valid_from + interval '96 hours'))
$$;

-- Stores those ends. A new row has the rates that were in force at its time, as in load_tariffs().
CREATE OR REPLACE FUNCTION mark_series_ends(of_cluster text) RETURNS void LANGUAGE sql AS $$
    WITH placed AS (
        -- A closed hour that has a rate keeps it, so there the series ends no earlier than it did.
        SELECT e.kind, e.next_at,
               CASE WHEN e.next_at > c.since AND e.ends_at < c.until
                     AND CASE e.kind WHEN 'price' THEN t.cost_rate WHEN 'pue' THEN t.pue_in_force
                                     ELSE t.carbon_rate END IS NOT NULL
                    THEN least(c.until, (SELECT min(valid_from) FROM tariffs
                                         WHERE cluster = of_cluster AND valid_from >= e.ends_at
                                           AND e.kind = ANY (ends)))
                    ELSE e.ends_at END AS ends_at
        FROM series_ends(of_cluster) e
        LEFT JOIN closed_spans c ON c.cluster = of_cluster
        CROSS JOIN LATERAL (SELECT * FROM tariffs
                            WHERE cluster = of_cluster AND valid_from <= greatest(e.ends_at, c.since)
                            ORDER BY valid_from DESC LIMIT 1) t
    ), wanted AS (
        SELECT ends_at AS valid_from, array_agg(kind ORDER BY kind) AS ends
        FROM placed WHERE ends_at < next_at GROUP BY 1)
    INSERT INTO tariffs (cluster, valid_from, ends, pue_in_force, cost_rate, carbon_rate)
    SELECT of_cluster, n.valid_from, n.ends, t.pue_in_force, t.cost_rate, t.carbon_rate
    FROM (SELECT valid_from, coalesce(w.ends, '{}') AS ends
          FROM wanted w
          FULL JOIN (SELECT * FROM tariffs WHERE cluster = of_cluster AND ends <> '{}') old
              USING (valid_from)
          WHERE w.ends IS DISTINCT FROM old.ends) n
    CROSS JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster AND valid_from <= n.valid_from
                        ORDER BY valid_from DESC LIMIT 1) t
    ON CONFLICT (cluster, valid_from) DO UPDATE SET ends = excluded.ends
$$;

-- Brings the rates in force up to date with the values, and the energy's cost with the rates. It
-- fails with SQLSTATE SJ001 if a rate of a closed month would change, unless that rate was blank.
CREATE OR REPLACE FUNCTION apply_tariffs(of_cluster text) RETURNS void
LANGUAGE plpgsql SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    closed closed_spans := (SELECT c FROM closed_spans c WHERE cluster = of_cluster);
    first timestamptz;
    last timestamptz;
    clash timestamptz;
BEGIN
    PERFORM mark_series_ends(of_cluster);
    WITH marked AS (
        -- NaN stands for a series that is over.
        SELECT valid_from, pue_in_force, cost_rate, carbon_rate,
               CASE WHEN 'price' = ANY (ends) THEN 'NaN' ELSE price END AS price,
               CASE WHEN 'pue' = ANY (ends) THEN 'NaN' ELSE pue END AS pue,
               CASE WHEN 'intensity' = ANY (ends) THEN 'NaN' ELSE intensity END AS intensity
        FROM tariffs WHERE cluster = of_cluster
    ), counted AS (
        SELECT *, count(price) OVER so_far AS prices, count(pue) OVER so_far AS pues,
               count(intensity) OVER so_far AS intensities,
               coalesce(lead(valid_from) OVER so_far, 'infinity') AS valid_until
        FROM marked WINDOW so_far AS (ORDER BY valid_from)
    ), in_force AS (
        SELECT valid_from, valid_until, pue_in_force, cost_rate, carbon_rate,
               max(price) OVER (PARTITION BY prices) AS price, max(pue) OVER (PARTITION BY pues) AS pue,
               max(intensity) OVER (PARTITION BY intensities) AS intensity
        FROM counted
    ), changed AS (
        SELECT f.valid_from, f.valid_until, n.*,
               (f.cost_rate IS NOT NULL AND f.cost_rate IS DISTINCT FROM n.cost_rate)
               OR (f.carbon_rate IS NOT NULL AND f.carbon_rate IS DISTINCT FROM n.carbon_rate)
                   AS overrides
        FROM in_force f
        CROSS JOIN LATERAL (SELECT nullif(f.pue, 'NaN') AS pue,
                                   nullif(f.price * coalesce(f.pue, 1), 'NaN') AS cost_rate,
                                   nullif(f.intensity * coalesce(f.pue, 1), 'NaN') AS carbon_rate) n
        WHERE (f.pue_in_force, f.cost_rate, f.carbon_rate)
              IS DISTINCT FROM (n.pue, n.cost_rate, n.carbon_rate)
    ), stored AS (
        -- Each row exists. An UPDATE would need a join, planned on statistics from before the load.
        INSERT INTO tariffs (cluster, valid_from, pue_in_force, cost_rate, carbon_rate)
        SELECT of_cluster, valid_from, pue, cost_rate, carbon_rate FROM changed
        ON CONFLICT (cluster, valid_from) DO UPDATE
        SET (pue_in_force, cost_rate, carbon_rate)
            = (excluded.pue_in_force, excluded.cost_rate, excluded.carbon_rate))
    SELECT min(valid_from), max(valid_until),
           min(greatest(valid_from, closed.since))
               FILTER (WHERE overrides AND valid_from < closed.until AND valid_until > closed.since)
    INTO first, last, clash FROM changed;
    IF clash IS NOT NULL THEN
        RAISE 'this would change the tariffs from % on, but the books are closed until %',
            local_text(clash, zone()), local_text(closed.until, zone()) USING ERRCODE = 'SJ001';
    END IF;
    DELETE FROM tariffs
    WHERE cluster = of_cluster AND coalesce(price, pue, intensity) IS NULL AND ends = '{}';
    IF first < closed.until AND last > closed.since THEN
        PERFORM fill_closed_rates(of_cluster);
        -- The first open month has the late energy of closed ones.
        last := greatest(last, closed.until + interval '1 hour');
    END IF;
    IF first IS NOT NULL THEN
        PERFORM respan(of_cluster, first, last);
    END IF;
END
$$;

-- Prices what closed months and late records have left blank. No other figure changes.
CREATE OR REPLACE FUNCTION fill_closed_rates(of_cluster text) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    zone text := zone();
    closed closed_months;
BEGIN
    UPDATE late_node_sums l SET (priced, emitted) = (
        SELECT rated(l.job_uj, cost_rate), rated(l.job_uj, carbon_rate)
        FROM late_moves(of_cluster, l.quarter) LIMIT 1)
    WHERE cluster = of_cluster AND quarter IS NOT NULL AND 'NaN' IN (priced, emitted);
    UPDATE late_pieces l SET (priced, emitted) = (
        SELECT rated(l.uj, cost_rate), rated(l.uj, carbon_rate)
        FROM late_moves(of_cluster, l.quarter) LIMIT 1)
    WHERE quarter IS NOT NULL AND 'NaN' IN (priced, emitted)
      AND (SELECT cluster FROM runs WHERE id = l.run_id) = of_cluster;

    FOR closed IN
        SELECT * FROM closed_months c WHERE cluster = of_cluster AND EXISTS (
            SELECT FROM usage_spans u JOIN holders h ON h.id = u.holder_id
            WHERE (u.span, u.start, h.cluster) = ('month', c.month, of_cluster)
              AND 'NaN' IN (u.priced, u.emitted))
    LOOP
        UPDATE usage_spans u
        SET priced = coalesce(nullif(u.priced, 'NaN'), n.priced),
            emitted = coalesce(nullif(u.emitted, 'NaN'), n.emitted)
        FROM (SELECT span, date_trunc(span, booked_at, zone) AS start, holder_id,
                     booked_at <> hour AS late, sum(priced) AS priced, sum(emitted) AS emitted
              FROM priced_hours CROSS JOIN (VALUES ('day'), ('month')) spans (span)
              WHERE cluster = of_cluster AND booked_at >= closed.month AND booked_at < closed.until
              GROUP BY 1, 2, 3, 4) n
        WHERE (u.span, u.start, u.holder_id, u.late) = (n.span, n.start, n.holder_id, n.late)
          AND 'NaN' IN (u.priced, u.emitted);
        UPDATE node_days d
        SET priced = coalesce(nullif(d.priced, 'NaN'), n.priced),
            emitted = coalesce(nullif(d.emitted, 'NaN'), n.emitted)
        FROM node_sums(of_cluster, closed.month, closed.until) n
        WHERE (d.day, d.cluster, d.node) = (n.day, n.cluster, n.node)
          AND 'NaN' IN (d.priced, d.emitted);
        UPDATE closed_months c
        SET idle_priced = coalesce(nullif(c.idle_priced, 'NaN'), t.idle_priced),
            idle_emitted = coalesce(nullif(c.idle_emitted, 'NaN'), t.idle_emitted)
        FROM idle_terms t
        WHERE (c.cluster, c.month) = (of_cluster, closed.month) AND c.idle_share IS NOT NULL
          AND (t.cluster, t.month) = (of_cluster, closed.month);
    END LOOP;
END
$$;

-- The given rows, and the stored ones that they change. For each kind of value that the rows have,
-- they replace what was stored between their first and last dates. All that was stored from `clear`
-- on goes. Each row still has the rates that were in force at its time.
CREATE OR REPLACE FUNCTION merge_tariffs(of_cluster text, rows jsonb, clear timestamptz)
RETURNS SETOF tariffs LANGUAGE sql STABLE AS $$
    WITH given AS (
        -- A date with no time of day begins a flat rate, unless the day before has such a row too.
        SELECT to_timestamp(from_s) AS valid_from, v.kind, v.value,
               dated IS TRUE AND (lag(dated) OVER in_order
                                  AND from_s - lag(from_s) OVER in_order <= 25 * 3600) IS NOT TRUE AS flat
        FROM jsonb_to_recordset(rows) AS g (from_s bigint, dated boolean, price numeric, pue numeric,
                                            intensity numeric)
        CROSS JOIN LATERAL (VALUES ('price', price), ('pue', pue), ('intensity', intensity))
            v (kind, value)
        WHERE v.value IS NOT NULL
        WINDOW in_order AS (PARTITION BY v.kind ORDER BY from_s)
    ), reach AS (
        SELECT kind, min(valid_from) AS first, max(valid_from) AS last FROM given GROUP BY kind
    ), merged AS (
        SELECT valid_from, max(value) FILTER (WHERE kind = 'price') AS price,
               max(value) FILTER (WHERE kind = 'pue') AS pue,
               max(value) FILTER (WHERE kind = 'intensity') AS intensity,
               coalesce(array_agg(kind ORDER BY kind) FILTER (WHERE flat), '{}') AS flat
        FROM (SELECT * FROM given
              UNION ALL
              SELECT t.valid_from, v.kind, CASE WHEN k.kept THEN v.value END,
                     k.kept AND v.kind = ANY (t.flat)
              FROM tariffs t
              CROSS JOIN LATERAL (VALUES ('price', price), ('pue', pue), ('intensity', intensity))
                  v (kind, value)
              LEFT JOIN reach r USING (kind)
              CROSS JOIN LATERAL (SELECT (t.valid_from BETWEEN r.first AND r.last
                                          OR t.valid_from >= clear) IS NOT TRUE AS kept) k
              WHERE t.cluster = of_cluster AND v.value IS NOT NULL) all_values
        GROUP BY valid_from)
    SELECT of_cluster, m.valid_from, m.price, m.pue, m.intensity, t.pue_in_force, t.cost_rate,
           t.carbon_rate, m.flat, '{}'::text[]
    FROM merged m
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster AND valid_from <= m.valid_from
                       ORDER BY valid_from DESC LIMIT 1) t ON true
    WHERE (m.valid_from, m.price, m.pue, m.intensity, m.flat)
          IS DISTINCT FROM (t.valid_from, t.price, t.pue, t.intensity, t.flat)
$$;

-- For each kind of value whose last series has an end, that time.
CREATE OR REPLACE FUNCTION last_ends(of_cluster text) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_object_agg(kind, jsonb_build_object(
               'at', local_text(t.valid_from, zone()), 'passed', t.valid_from <= now())), '{}')
    FROM unnest('{price,pue,intensity}'::text[]) kind
    CROSS JOIN LATERAL (
        SELECT valid_from, ends FROM tariffs
        WHERE cluster = of_cluster
          AND (kind = ANY (ends) OR CASE kind WHEN 'price' THEN price WHEN 'pue' THEN pue
                                              ELSE intensity END IS NOT NULL)
        ORDER BY valid_from DESC LIMIT 1) t
    WHERE kind = ANY (t.ends)
$$;

CREATE OR REPLACE FUNCTION load_tariffs(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET enable_seqscan = off
SET work_mem = '64MB' AS $$
DECLARE
    of_cluster text := request ->> 'cluster';
    rows jsonb := take_upload(request);
    changed tariffs[];
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    changed := ARRAY(SELECT merge_tariffs(of_cluster, rows,
                                          to_timestamp((request ->> 'clear_s')::bigint)));
    BEGIN
        INSERT INTO tariffs SELECT * FROM unnest(changed)
        ON CONFLICT (cluster, valid_from) DO UPDATE
        SET (price, pue, intensity, flat)
            = (excluded.price, excluded.pue, excluded.intensity, excluded.flat);
        PERFORM apply_tariffs(of_cluster);
    EXCEPTION WHEN SQLSTATE 'SJ001' THEN
        RETURN NEXT refusal('%s', SQLERRM);
        RETURN;
    END;
    RETURN NEXT jsonb_build_object('rows', jsonb_array_length(rows), 'changed', cardinality(changed),
                                   'ends', last_ends(of_cluster));
END
$$;

CREATE OR REPLACE FUNCTION list_tariffs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET enable_sort = off SET jit = off AS $$
    SELECT jsonb_build_object('place', whole_s(valid_from), 'from', local_text(valid_from, zone),
                              'price_per_kwh', price_per_kwh, 'pue', pue,
                              'intensity_g_per_kwh', intensity_g_per_kwh)
           || jsonb_strip_nulls(jsonb_build_object(
                  'price_until', local_text(price_until, zone),
                  'pue_until', local_text(pue_until, zone),
                  'intensity_until', local_text(intensity_until, zone)))
    FROM sjoule.tariffs CROSS JOIN (SELECT zone() OFFSET 0) site
    WHERE cluster = filter ->> 'cluster'
      AND valid_from > coalesce(to_timestamp((filter ->> 'after')::bigint), '-infinity')
    ORDER BY valid_from LIMIT 1000
$$;

-- A month's energy that lacks a price, or else an intensity, as far as the viewer sees it: how much,
-- its first hour, the start of the last value before that, and whether it is the PUE that has ended.
-- NULL if there is none.
CREATE OR REPLACE FUNCTION unrated(of_cluster text, since timestamptz, until timestamptz, price boolean)
RETURNS jsonb LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    ids integer[] := ARRAY(
        SELECT h.id FROM usage_spans u JOIN holders h ON h.id = u.holder_id
        WHERE (u.span, u.start, h.cluster) = ('month', since, of_cluster)
          AND h.kind IN ('job', 'imported', 'idle')
          AND CASE WHEN unrated.price THEN u.priced ELSE u.emitted END = 'NaN');
    lacking_uj numeric;
    first timestamptz;
BEGIN
    IF ids = '{}' THEN
        RETURN NULL;
    END IF;
    SELECT sum(u.uj), min(u.hour) INTO lacking_uj, first
    FROM (SELECT hour, sum(uj) AS uj FROM usage_hours
          WHERE booked_at >= since AND booked_at < until AND holder_id = ANY (ids) AND uj <> 0
          GROUP BY hour) u
    WHERE (SELECT CASE WHEN unrated.price THEN cost_rate ELSE carbon_rate END FROM tariffs
           WHERE cluster = of_cluster AND valid_from <= u.hour
           ORDER BY valid_from DESC LIMIT 1) IS NULL;
    IF first IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN jsonb_build_object(
        'energy_j', joules(lacking_uj), 'first', local_text(first, zone()),
        'last_value', (SELECT local_text(max(valid_from), zone()) FROM tariffs t
                       WHERE cluster = of_cluster AND valid_from <= first
                         AND CASE WHEN unrated.price THEN t.price ELSE t.intensity END IS NOT NULL),
        'pue_ended', (SELECT 'pue' = ANY (ends) FROM tariffs
                      WHERE cluster = of_cluster AND valid_from <= first
                        AND (pue IS NOT NULL OR 'pue' = ANY (ends))
                      ORDER BY valid_from DESC LIMIT 1));
END
$$;

-- For `sjoule doctor --cluster`.
CREATE OR REPLACE FUNCTION check_tariffs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'priced', EXISTS (SELECT FROM tariffs WHERE cluster = filter ->> 'cluster' AND price IS NOT NULL),
        'ends', last_ends(filter ->> 'cluster'),
        'unpriced_months', ARRAY(
            SELECT DISTINCT left(local_text(u.start, zone()), 7)
            FROM usage_spans u JOIN holders h ON h.id = u.holder_id
            WHERE (u.span, h.cluster, u.priced) = ('month', filter ->> 'cluster', 'NaN')
            ORDER BY 1))
$$;

REVOKE ALL ON FUNCTION series_ends, mark_series_ends, apply_tariffs, fill_closed_rates,
    merge_tariffs, last_ends, load_tariffs, list_tariffs, unrated, check_tariffs FROM PUBLIC;

-- The stored series get their ends by the rules of this revision.
SELECT apply_tariffs(cluster) FROM (SELECT DISTINCT cluster FROM tariffs) c;
