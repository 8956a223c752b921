-- Finding where series of tariffs end, and pricing the energy anew.

-- Brings `breaks` up to date around some values that have changed.
CREATE OR REPLACE FUNCTION mark_breaks(of_cluster text, of_kind text, since timestamptz, until timestamptz)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    first timestamptz := coalesce(previous_value(of_cluster, of_kind, since), since);
    last timestamptz := until;
    beyond timestamptz := next_value(of_cluster, of_kind, until);
    wrong timestamptz[] := ARRAY(
        SELECT valid_from
        FROM (SELECT valid_from, breaks, lead(valid_from, 1, beyond) OVER (ORDER BY valid_from)
                     > coalesce(v.until, valid_from + interval '24 hours') AS due
              FROM tariff_values v
              WHERE (cluster, kind) = (of_cluster, of_kind) AND valid_from BETWEEN first AND last) steps
        WHERE breaks <> due);
BEGIN
    UPDATE tariffs
    SET breaks = CASE WHEN of_kind = ANY (breaks) THEN array_remove(breaks, of_kind)
                      ELSE breaks || of_kind END
    WHERE cluster = of_cluster AND valid_from = ANY (wrong);
END
$$;

-- Where each series of a cluster's rates ends, and when the next value of its kind begins.
-- docs/billing.md has the rules.
CREATE OR REPLACE FUNCTION series_ends(of_cluster text)
RETURNS TABLE (kind text, ends_at timestamptz, next_at timestamptz) LANGUAGE sql STABLE AS $$
    WITH steps AS MATERIALIZED (
        SELECT v.*, t.valid_from - p.before AS step,
               p.before - previous_value(of_cluster, v.kind, p.before) AS step_before,
               next_value(of_cluster, v.kind, t.valid_from) AS next_at
        FROM tariffs t
        CROSS JOIN LATERAL (SELECT * FROM tariff_values
                            WHERE (cluster, valid_from) = (t.cluster, t.valid_from) AND breaks OFFSET 0) v
        CROSS JOIN LATERAL (SELECT CASE WHEN v.until IS NULL THEN
                                previous_value(of_cluster, v.kind, t.valid_from) END AS before OFFSET 0) p
        WHERE t.cluster = of_cluster AND t.breaks <> '{}'
    ), last_rows AS (
        SELECT *, until IS NULL AND (flat OR (step <= '25 hours') IS NOT TRUE) AS stands FROM steps
    ), counted AS (
        SELECT *, count(*) FILTER (WHERE stands) OVER (PARTITION BY kind ORDER BY valid_from) AS flats
        FROM last_rows
    ), compared AS (
        SELECT *, max(value) FILTER (WHERE stands) OVER (PARTITION BY kind, flats) AS flat_value
        FROM counted)
    SELECT kind,
           CASE WHEN until IS NOT NULL THEN until
                WHEN step <= '1 hour' THEN valid_from + step
                WHEN least(step, step_before) >= '23 hours' THEN shifted(valid_from, '1 day', zone())
                ELSE valid_from + least(step, step_before) END,
           next_at
    FROM compared
    WHERE until IS NOT NULL
       OR (value IS DISTINCT FROM flat_value
           AND (step <= '1 hour'
                OR (step_before <= '25 hours' AND next_at > valid_from + interval '96 hours')))
$$;

-- Stores those ends, and returns the times at which that changed something. A new row has the rates
-- that were in force at its time, as in store_values().
CREATE OR REPLACE FUNCTION mark_series_ends(of_cluster text) RETURNS SETOF timestamptz LANGUAGE sql AS $$
    WITH placed AS (
        -- A closed quarter-hour that has a rate keeps it, so there the series ends no earlier than it did.
        SELECT e.kind, e.next_at,
               CASE WHEN e.next_at > c.since AND e.ends_at < c.until
                     AND CASE e.kind WHEN 'price' THEN t.cost_rate WHEN 'pue' THEN t.pue_in_force
                                     ELSE t.carbon_rate END IS NOT NULL
                    THEN least(c.until, (SELECT min(valid_from) FROM tariffs
                                         WHERE cluster = of_cluster AND valid_from >= e.ends_at
                                           AND ends <> '{}' AND e.kind = ANY (ends)))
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
    RETURNING valid_from
$$;

-- Brings the rates in force up to date with the values of some kinds that have changed from `since`
-- to `until`, and the energy's cost with the rates. It fails with SQLSTATE SJ001 if a rate of a closed
-- month would change, unless that rate was blank.
CREATE OR REPLACE FUNCTION apply_tariffs(of_cluster text, kinds text[], since timestamptz, until timestamptz)
RETURNS void LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    closed closed_spans := (SELECT c FROM closed_spans c WHERE cluster = of_cluster);
    beyond timestamptz;
    first timestamptz;
    last timestamptz;
    clash timestamptz;
BEGIN
    PERFORM mark_breaks(of_cluster, kind, since, until) FROM unnest(kinds) kind;
    SELECT least(since, min(moment)), greatest(until, max(moment)) INTO since, until
    FROM mark_series_ends(of_cluster) moment;
    beyond := (SELECT max(next_value(of_cluster, kind, until)) FROM unnest(kinds) kind);
    WITH earlier AS (
        SELECT kind, CASE WHEN ended_at IS NULL THEN value ELSE 'NaN' END AS value
        FROM unnest('{price,pue,intensity}'::text[]) kind
        CROSS JOIN value_at(of_cluster, kind, since - interval '1 microsecond')
    ), marked AS (
        -- NaN stands for a series that is over.
        SELECT valid_from, pue_in_force, cost_rate, carbon_rate,
               CASE WHEN 'price' = ANY (ends) THEN 'NaN' ELSE price END AS price,
               CASE WHEN 'pue' = ANY (ends) THEN 'NaN' ELSE pue END AS pue,
               CASE WHEN 'intensity' = ANY (ends) THEN 'NaN' ELSE intensity END AS intensity
        FROM tariffs WHERE cluster = of_cluster AND valid_from >= since AND valid_from < beyond
        UNION ALL
        SELECT '-infinity', NULL, NULL, NULL, max(value) FILTER (WHERE kind = 'price'),
               max(value) FILTER (WHERE kind = 'pue'), max(value) FILTER (WHERE kind = 'intensity')
        FROM earlier
    ), counted AS (
        SELECT *, count(price) OVER so_far AS prices, count(pue) OVER so_far AS pues,
               count(intensity) OVER so_far AS intensities,
               lead(valid_from, 1, beyond) OVER so_far AS valid_until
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
        WHERE isfinite(f.valid_from)
          AND (f.pue_in_force, f.cost_rate, f.carbon_rate)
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
    WHERE cluster = of_cluster AND valid_from BETWEEN since AND until
      AND coalesce(price, pue, intensity) IS NULL AND ends = '{}';
    IF first < closed.until AND last > closed.since THEN
        PERFORM fill_closed_rates(of_cluster, first);
        -- The first open month has the late energy of closed ones.
        last := greatest(last, closed.until + interval '1 hour');
    END IF;
    IF first IS NOT NULL THEN
        PERFORM respan(of_cluster, first, last);
    END IF;
END
$$;

-- Prices what closed months and late records have left blank from `since` on. No other figure changes.
CREATE OR REPLACE FUNCTION fill_closed_rates(of_cluster text, since timestamptz) RETURNS void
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
        SELECT * FROM closed_months c WHERE cluster = of_cluster AND c.until > since AND EXISTS (
            SELECT FROM usage_spans u JOIN holders h ON h.id = u.holder_id
            WHERE (u.span, u.start, h.cluster) = ('month', c.month, of_cluster)
              AND 'NaN' IN (u.priced, u.emitted))
    LOOP
        UPDATE usage_spans u
        SET priced = coalesce(nullif(u.priced, 'NaN'), n.priced),
            emitted = coalesce(nullif(u.emitted, 'NaN'), n.emitted)
        FROM (SELECT span, date_trunc(span, booked_at, zone) AS start, holder_id,
                     booked_at <> hour AS late, sum(priced) AS priced, sum(emitted) AS emitted
              FROM priced_hours(of_cluster, closed.month, closed.until)
              CROSS JOIN (VALUES ('day'), ('month')) spans (span)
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

CREATE OR REPLACE FUNCTION list_tariffs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET enable_sort = off SET jit = off AS $$
    SELECT jsonb_build_object('place', whole_s(valid_from), 'from', local_text(valid_from, zone),
                              'price_per_kwh', price_per_kwh, 'pue', pue,
                              'intensity_g_per_kwh', intensity_g_per_kwh)
           || jsonb_strip_nulls(jsonb_build_object(
                  'price_until', local_text(price_until, zone),
                  'pue_until', local_text(pue_until, zone),
                  'intensity_until', local_text(intensity_until, zone),
                  'price_estimated', nullif(price_estimated, false),
                  'pue_estimated', nullif(pue_estimated, false),
                  'intensity_estimated', nullif(intensity_estimated, false)))
    FROM sjoule.tariffs CROSS JOIN (SELECT zone() OFFSET 0) site
    WHERE cluster = filter ->> 'cluster'
      AND valid_from > coalesce(to_timestamp((filter ->> 'after')::bigint), '-infinity')
    ORDER BY valid_from LIMIT 1000
$$;

-- A month's energy that lacks a price, or else an intensity, as far as the viewer sees it: how much,
-- its first quarter-hour, the start of the last value before that, and whether it is the PUE that has
-- ended. NULL if there is none.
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
    SELECT sum(u.uj), min(u.quarter) INTO lacking_uj, first
    FROM (SELECT quarter, sum(uj) AS uj FROM usage_quarters
          WHERE booked_at >= since AND booked_at < until AND holder_id = ANY (ids)
          GROUP BY quarter OFFSET 0) u
    WHERE (SELECT CASE WHEN unrated.price THEN cost_rate ELSE carbon_rate END FROM tariffs
           WHERE cluster = of_cluster AND valid_from <= u.quarter
           ORDER BY valid_from DESC LIMIT 1) IS NULL;
    IF first IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN jsonb_build_object(
        'energy_j', joules(lacking_uj), 'first', local_text(first, zone()),
        'last_value', local_text(
            (value_at(of_cluster, CASE WHEN price THEN 'price' ELSE 'intensity' END, first)).valid_from,
            zone()),
        'pue_ended', (SELECT ended_at IS NOT NULL FROM value_at(of_cluster, 'pue', first)
                      WHERE value IS NOT NULL));
END
$$;

-- The first quarter-hour whose energy, as far as the viewer sees it, is booked in a period and rests
-- on an estimated value of a kind.
CREATE OR REPLACE FUNCTION first_estimate(of_cluster text, kind text, since timestamptz, until timestamptz)
RETURNS timestamptz LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    zone text := zone();
    begun timestamptz := coalesce(previous_value(of_cluster, kind, since + interval '1 microsecond'), since);
    earliest timestamptz := (SELECT min(valid_from) FROM tariffs
                             WHERE cluster = of_cluster AND estimated <> '{}' AND kind = ANY (estimated));
    ids integer[];
    stretch record;
    first timestamptz;
BEGIN
    IF earliest IS NULL OR earliest >= until THEN
        RETURN NULL;
    END IF;
    ids := ARRAY(SELECT id FROM holders WHERE cluster = of_cluster);
    -- Late energy has the rates of its own time.
    SELECT min(quarter) INTO first
    FROM (SELECT DISTINCT u.quarter FROM closed_months c
          CROSS JOIN LATERAL (SELECT * FROM usage_quarters WHERE booked_at = c.until OFFSET 0) u
          WHERE c.cluster = of_cluster AND c.until >= since AND c.until < first_estimate.until
            AND u.quarter < c.until AND u.holder_id = ANY (ids)) late
    CROSS JOIN value_at(of_cluster, kind, quarter) v WHERE v.estimated AND v.ended_at IS NULL;
    FOR stretch IN
        SELECT guessed, greatest(valid_from, since) AS low,
               lead(valid_from, 1, until) OVER (ORDER BY valid_from) AS high
        FROM (SELECT valid_from, kind = ANY (estimated) AS guessed,
                     lag(kind = ANY (estimated)) OVER (ORDER BY valid_from) AS before
              FROM tariffs
              WHERE cluster = of_cluster AND valid_from >= greatest(begun, earliest) AND valid_from < until
                AND (kind = ANY (ends) OR CASE kind WHEN 'price' THEN price WHEN 'pue' THEN pue
                                                    ELSE intensity END IS NOT NULL)) steps
        WHERE guessed IS DISTINCT FROM before ORDER BY valid_from
    LOOP
        EXIT WHEN first IS NOT NULL;
        CONTINUE WHEN NOT stretch.guessed OR stretch.low >= stretch.high;
        -- The days' sums show quickly where there is no energy.
        SELECT u.quarter INTO first
        FROM (SELECT DISTINCT start FROM usage_spans
              WHERE span = 'day' AND start >= date_trunc('day', stretch.low, zone) AND start < stretch.high
                AND holder_id = ANY (ids) ORDER BY start) d
        CROSS JOIN LATERAL (
            SELECT min(quarter) AS quarter FROM usage_quarters
            WHERE booked_at >= greatest(d.start, stretch.low - interval '45 min')
              AND booked_at < least(d.start + interval '25 hours', stretch.high)
              AND holder_id = ANY (ids) AND quarter >= stretch.low AND quarter < stretch.high) u
        WHERE u.quarter IS NOT NULL ORDER BY d.start LIMIT 1;
    END LOOP;
    RETURN first;
END
$$;

-- For each kind of value, that time. NULL if no energy rests on an estimate.
CREATE OR REPLACE FUNCTION estimated_rates(clusters text[], since timestamptz, until timestamptz)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_object_agg(kind, local_text(first, zone()))
    FROM (SELECT kind, min(first_estimate(c, kind, since, until)) AS first
          FROM unnest(clusters) c, unnest('{price,pue,intensity}'::text[]) kind GROUP BY kind) kinds
    WHERE first IS NOT NULL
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

REVOKE ALL ON FUNCTION mark_breaks, series_ends, mark_series_ends, apply_tariffs, fill_closed_rates,
    list_tariffs, unrated, first_estimate, estimated_rates, check_tariffs FROM PUBLIC;

-- The stored series get their ends by the rules of this revision.
SELECT apply_tariffs(cluster, '{price,pue,intensity}', min(valid_from), max(valid_from))
FROM tariffs GROUP BY cluster;
