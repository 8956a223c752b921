-- Making the sums under reports and bills anew. Whoever does so holds ingest's lock on `streams`.

-- The days of a cluster's nodes from node_quarters, at the tariffs of each quarter-hour.
CREATE OR REPLACE FUNCTION node_sums(of_cluster text, since timestamptz, until timestamptz)
RETURNS SETOF node_days LANGUAGE plpgsql STABLE AS $$
DECLARE
    zone text := zone();
BEGIN
    RETURN QUERY
    WITH quarters AS MATERIALIZED (
        SELECT quarter, date_trunc('day', quarter, zone) AS day, t.cost_rate, t.carbon_rate
        FROM generate_series(since, until, '15 min') quarter
        LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster AND valid_from <= quarter
                           ORDER BY valid_from DESC LIMIT 1) t ON true)
    SELECT day, of_cluster, node, sum(covered_us)::bigint, sum(job_uj), sum(idle_uj), sum(ghost_uj),
           sum(estimated_uj), sum(priced), sum(emitted)
    FROM (SELECT q.day, n.node, n.covered_us, j.uj AS job_uj, n.idle_uj, n.ghost_uj, n.estimated_uj,
                 rated(j.uj, q.cost_rate) AS priced, rated(j.uj, q.carbon_rate) AS emitted
          FROM node_quarters n
          JOIN quarters q USING (quarter)
          CROSS JOIN LATERAL (SELECT n.metered_uj - n.idle_uj - n.ghost_uj AS uj) j
          WHERE n.cluster = of_cluster AND n.quarter >= since AND n.quarter < until
          UNION ALL
          SELECT date_trunc('day', moment, zone), node, covered_us, job_uj, idle_uj, ghost_uj,
                 estimated_uj, priced, emitted
          FROM late_node_sums WHERE cluster = of_cluster AND moment >= since AND moment < until) s
    GROUP BY day, node;
END
$$;

-- Sums and prices anew the days of open months that reach into a period, and then those months.
CREATE OR REPLACE FUNCTION respan(of_cluster text, since timestamptz, until timestamptz)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET work_mem = '64MB' AS $$
DECLARE
    zone text := zone();
    ids integer[] := ARRAY(SELECT id FROM holders WHERE cluster = of_cluster);
    first timestamptz := date_trunc('day', since, zone);
    last timestamptz;
    this_month timestamptz;
BEGIN
    LOOP
        first := date_trunc('day', (SELECT booked_at FROM usage_hours WHERE booked_at >= first
                                    ORDER BY booked_at LIMIT 1), zone);
        EXIT WHEN first IS NULL OR first >= until;
        this_month := date_trunc('month', first, zone);
        last := least(date_trunc('month', this_month + '32 days', zone), date_ceil('day', until, zone));
        IF NOT EXISTS (SELECT FROM closed_months WHERE (cluster, month) = (of_cluster, this_month)) THEN
            DELETE FROM usage_spans
            WHERE ((span = 'day' AND start >= first AND start < last)
                   OR (span = 'month' AND start = this_month))
              AND (holder_id IN (SELECT unnest(ids))) IS TRUE;
            INSERT INTO usage_spans
            SELECT 'day', date_trunc('day', booked_at, zone), holder_id, booked_at <> hour,
                   sum(jobs), sum(node_us), sum(uj), sum(estimated_uj), sum(parts_uj),
                   sum(shared_uj), sum(saved_uj), sum(priced), sum(emitted)
            FROM priced_hours(of_cluster, first, last) GROUP BY 2, 3, 4;
            INSERT INTO usage_spans
            SELECT 'month', this_month, holder_id, late, sum(jobs), sum(node_us), sum(uj),
                   sum(estimated_uj), sum(parts_uj), sum(shared_uj), sum(saved_uj), sum(priced),
                   sum(emitted)
            FROM usage_spans
            WHERE span = 'day' AND start >= this_month
              AND start < date_trunc('month', this_month + '32 days', zone)
              AND (holder_id IN (SELECT unnest(ids))) IS TRUE
            GROUP BY 3, 4;
            DELETE FROM node_days WHERE cluster = of_cluster AND day >= first AND day < last;
            INSERT INTO node_days SELECT * FROM node_sums(of_cluster, first, last);
        END IF;
        first := last;
    END LOOP;
END
$$;

-- What usage_hours should have in all, whenever it was booked.
CREATE OR REPLACE VIEW due_hours AS
SELECT holder_id, hour, sum(jobs) AS jobs, sum(node_us) AS node_us, sum(uj) AS uj,
       sum(estimated_uj) AS estimated_uj, sum(parts_uj) AS parts_uj, sum(shared_uj) AS shared_uj,
       sum(saved_uj) AS saved_uj,
       coalesce(sum(uj) FILTER (WHERE quarter - hour = '15 min'), 0) AS uj_15,
       coalesce(sum(uj) FILTER (WHERE quarter - hour = '30 min'), 0) AS uj_30,
       coalesce(sum(uj) FILTER (WHERE quarter - hour = '45 min'), 0) AS uj_45
FROM (SELECT *, date_trunc('hour', quarter, (SELECT zone FROM books)) AS hour
      FROM (SELECT n.holder_id, p.quarter, 0 AS jobs, p.node_us, p.uj, p.estimated_uj, p.parts_uj,
                   p.shared_uj, 0 AS saved_uj
            FROM run_pieces p JOIN run_notes n USING (run_id)
            UNION ALL
            SELECT holder_id, hour, 1, 0, 0, 0, 0, 0, saved_uj FROM run_notes
            UNION ALL
            SELECT l.* FROM (
                SELECT cluster, quarter, sum(metered_uj) AS metered_uj, sum(idle_uj) AS idle_uj,
                       sum(ghost_uj) AS ghost_uj, sum(estimated_uj) AS estimated_uj,
                       sum(span_us) AS span_us, sum(covered_us) AS covered_us
                FROM node_quarters GROUP BY 1, 2) q
            CROSS JOIN ledger_entries(cluster, q.quarter, metered_uj, idle_uj, ghost_uj, q.estimated_uj,
                                      span_us, covered_us) l
            UNION ALL
            SELECT ledger_holder(cluster, 'overlap'), quarter, 0, -sum(node_us), -sum(uj), 0, 0, 0, 0
            FROM imported_idle GROUP BY cluster, quarter) entries
      OFFSET 0) pieces
GROUP BY 1, 2;

-- Divides the hours that release 1 booked into their quarters. Where late records gave an hour
-- several rows, each is divided as their sum is. No figure of a closed month changes.
CREATE OR REPLACE FUNCTION split_hours() RETURNS void
LANGUAGE plpgsql SET jit = off SET work_mem = '256MB' AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM usage_hours WHERE uj_15 IS NULL) THEN
        RETURN;
    END IF;
    ANALYZE usage_hours, run_notes;
    -- Each row exists. An UPDATE would need one more join.
    INSERT INTO usage_hours
    SELECT u.booked_at, holder_id, hour, u.jobs, u.node_us, u.uj, u.estimated_uj, u.parts_uj,
           u.shared_uj, u.saved_uj,
           div(so_far * w.uj_15, w.uj) - div((so_far - u.uj) * w.uj_15, w.uj),
           div(so_far * w.uj_30, w.uj) - div((so_far - u.uj) * w.uj_30, w.uj),
           div(so_far * w.uj_45, w.uj) - div((so_far - u.uj) * w.uj_45, w.uj)
    FROM (SELECT *, sum(uj) OVER (PARTITION BY holder_id, hour ORDER BY booked_at) AS so_far
          FROM usage_hours) u
    LEFT JOIN (SELECT * FROM due_hours WHERE uj <> 0) d USING (holder_id, hour)
    CROSS JOIN LATERAL (SELECT coalesce(d.uj, 4) AS uj, coalesce(d.uj_15, 1) AS uj_15,
                               coalesce(d.uj_30, 1) AS uj_30, coalesce(d.uj_45, 1) AS uj_45) w
    ON CONFLICT (booked_at, holder_id, hour) DO UPDATE
    SET (uj_15, uj_30, uj_45) = (excluded.uj_15, excluded.uj_30, excluded.uj_45);
    PERFORM respan(cluster, min(valid_from), max(valid_from) + interval '1 hour') FROM tariffs
    WHERE valid_from <> date_trunc('hour', valid_from, zone()) GROUP BY cluster;
END
$$;

-- Makes all notes and sums anew from runs, parts, part_steps, part_quarters, node_quarters and
-- imported_idle. Closed months stay as they are, and what they lack becomes an adjustment.
CREATE OR REPLACE FUNCTION rebuild_books() RETURNS void
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET work_mem = '256MB' AS $$
DECLARE
    zone text := zone();
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    INSERT INTO holders (cluster, kind, uid, user_name, account, partition, tag)
    SELECT cluster, kind, uid, user_name, account, partition, tag FROM due_notes
    EXCEPT SELECT cluster, kind, uid, user_name, account, partition, tag FROM holders;
    ANALYZE holders;
    INSERT INTO run_notes (run_id, holder_id, hour, saved_uj, step_lines)
    SELECT run_id, holder_id, hour, saved_uj, step_lines FROM due_notes
    ON CONFLICT (run_id) DO UPDATE
    SET (holder_id, hour, saved_uj, step_lines)
        = (excluded.holder_id, excluded.hour, excluded.saved_uj, excluded.step_lines);
    ANALYZE run_notes;

    DELETE FROM usage_hours u USING holders h
    WHERE h.id = u.holder_id AND NOT EXISTS (
        SELECT FROM closed_spans c
        WHERE c.cluster = h.cluster AND u.booked_at >= c.since AND u.booked_at < c.until);
    DELETE FROM usage_spans u USING holders h
    WHERE h.id = u.holder_id AND NOT EXISTS (
        SELECT FROM closed_spans c
        WHERE c.cluster = h.cluster AND u.start >= c.since AND u.start < c.until);
    DELETE FROM node_days d WHERE NOT EXISTS (
        SELECT FROM closed_spans c WHERE c.cluster = d.cluster AND d.day >= c.since AND d.day < c.until);
    PERFORM ledger_holder(cluster, kind)
    FROM (SELECT DISTINCT cluster FROM node_quarters) c,
         unnest('{metered,idle,ghost,unread}'::text[]) kind;

    INSERT INTO usage_hours
    SELECT coalesce(c.until, e.hour), e.*
    FROM (SELECT holder_id, hour, sum(jobs) AS jobs, sum(node_us) AS node_us, sum(uj) AS uj,
                 sum(estimated_uj) AS estimated_uj, sum(parts_uj) AS parts_uj,
                 sum(shared_uj) AS shared_uj, sum(saved_uj) AS saved_uj, sum(uj_15) AS uj_15,
                 sum(uj_30) AS uj_30, sum(uj_45) AS uj_45
          FROM (SELECT * FROM due_hours
                UNION ALL
                SELECT holder_id, hour, -jobs, -node_us, -uj, -estimated_uj, -parts_uj, -shared_uj,
                       -saved_uj, -uj_15, -uj_30, -uj_45
                FROM usage_hours) pieces
          GROUP BY 1, 2) e
    JOIN holders h ON h.id = e.holder_id
    LEFT JOIN closed_spans c ON c.cluster = h.cluster AND e.hour >= c.since AND e.hour < c.until
    WHERE (jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj, uj_15, uj_30, uj_45)
          <> (0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
    ORDER BY 1, 2;
    ANALYZE usage_hours;

    PERFORM respan(cluster, '-infinity', 'infinity') FROM (SELECT DISTINCT cluster FROM holders) c;
    DELETE FROM node_lives;
    INSERT INTO node_lives
    SELECT cluster, node, min(quarter), date_trunc('day', max(quarter), zone)
    FROM node_quarters GROUP BY 1, 2;
END
$$;

-- Once a month is closed its edges are fixed, and so is the zone.
CREATE OR REPLACE FUNCTION follow_time_zone() RETURNS trigger
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
BEGIN
    IF new.value <> zone() AND NOT EXISTS (SELECT FROM closed_months) THEN
        IF NOT EXISTS (SELECT FROM pg_timezone_names WHERE lower(name) = lower(new.value)) THEN
            RAISE 'TimeZone: there is no zone called "%"', new.value;
        END IF;
        UPDATE books SET zone = new.value;
        -- Statistics of empty tables would mislead the planner.
        IF EXISTS (SELECT FROM holders) THEN
            PERFORM rebuild_books();
        END IF;
    END IF;
    RETURN NULL;
END
$$;
DROP TRIGGER IF EXISTS time_zone_set ON settings;
CREATE TRIGGER time_zone_set AFTER INSERT OR UPDATE ON settings
FOR EACH ROW WHEN (new.name = 'TimeZone') EXECUTE FUNCTION follow_time_zone();

REVOKE ALL ON FUNCTION node_sums, respan, rebuild_books, split_hours, follow_time_zone FROM PUBLIC;

SELECT split_hours();
