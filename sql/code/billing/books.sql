-- Keeping the sums under reports and bills. Whoever changes them holds ingest's lock on `streams`.

CREATE OR REPLACE FUNCTION book(entries entry[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    zone text := zone();
    -- Entries that cancel must leave no row, and must need no rate.
    may_cancel boolean := EXISTS (
        SELECT FROM unnest(entries)
        WHERE jobs < 0 OR least(node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj) < 0
           OR num_nulls(jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj) > 0);
BEGIN
    WITH sums AS MATERIALIZED (
        SELECT e.*, (SELECT cluster FROM holders WHERE id = e.holder_id) AS cluster
        FROM (SELECT holder_id, quarter, sum(jobs) AS jobs, sum(node_us) AS node_us, sum(uj) AS uj,
                     sum(estimated_uj) AS estimated_uj, sum(parts_uj) AS parts_uj,
                     sum(shared_uj) AS shared_uj, sum(saved_uj) AS saved_uj
              FROM unnest(entries) WHERE may_cancel GROUP BY 1, 2
              UNION ALL
              SELECT * FROM unnest(entries) WHERE NOT may_cancel) e
        WHERE (jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj)
              <> (0, 0, 0, 0, 0, 0, 0)
    ), quarters AS MATERIALIZED (
        -- The calendar and the rates are looked up once for all holders.
        SELECT q.*, b.booked_at, date_trunc('day', b.booked_at, zone) AS day,
               date_trunc('month', b.booked_at, zone) AS month, t.cost_rate, t.carbon_rate
        FROM (SELECT cluster, quarter, date_trunc('hour', quarter, zone) AS hour FROM sums GROUP BY 1, 2) q
        LEFT JOIN closed_spans c ON c.cluster = q.cluster AND q.hour >= c.since AND q.hour < c.until
        CROSS JOIN LATERAL (SELECT coalesce(c.until, q.hour) AS booked_at) b
        LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = q.cluster AND valid_from <= q.quarter
                           ORDER BY valid_from DESC LIMIT 1) t ON true
    ), hours AS MATERIALIZED (
        SELECT booked_at, holder_id, hour, min(day) AS day, min(month) AS month, sum(jobs) AS jobs,
               sum(node_us) AS node_us, sum(uj) AS uj, sum(estimated_uj) AS estimated_uj,
               sum(parts_uj) AS parts_uj, sum(shared_uj) AS shared_uj, sum(saved_uj) AS saved_uj,
               coalesce(sum(uj) FILTER (WHERE quarter - hour = '15 min'), 0) AS uj_15,
               coalesce(sum(uj) FILTER (WHERE quarter - hour = '30 min'), 0) AS uj_30,
               coalesce(sum(uj) FILTER (WHERE quarter - hour = '45 min'), 0) AS uj_45,
               sum(rated(uj, cost_rate)) AS priced, sum(rated(uj, carbon_rate)) AS emitted
        -- Unlike an inner join, this cannot become a nested loop, whatever the planner expects.
        FROM sums FULL JOIN quarters USING (cluster, quarter) GROUP BY 1, 2, 3
    ), stored AS (
        INSERT INTO usage_hours AS u
        SELECT booked_at, holder_id, hour, jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj,
               uj_15, uj_30, uj_45
        FROM hours
        ON CONFLICT (booked_at, holder_id, hour) DO UPDATE
        SET jobs = u.jobs + excluded.jobs, node_us = u.node_us + excluded.node_us,
            uj = u.uj + excluded.uj, estimated_uj = u.estimated_uj + excluded.estimated_uj,
            parts_uj = u.parts_uj + excluded.parts_uj, shared_uj = u.shared_uj + excluded.shared_uj,
            saved_uj = u.saved_uj + excluded.saved_uj, uj_15 = u.uj_15 + excluded.uj_15,
            uj_30 = u.uj_30 + excluded.uj_30, uj_45 = u.uj_45 + excluded.uj_45
    )
    INSERT INTO usage_spans AS u
    SELECT span, CASE span WHEN 'day' THEN day ELSE month END, holder_id, booked_at <> hour, sum(jobs),
           sum(node_us), sum(uj), sum(estimated_uj), sum(parts_uj), sum(shared_uj), sum(saved_uj),
           sum(priced), sum(emitted)
    FROM hours CROSS JOIN (VALUES ('day'), ('month')) spans (span)
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (span, start, holder_id, late) DO UPDATE
    SET jobs = u.jobs + excluded.jobs, node_us = u.node_us + excluded.node_us,
        uj = u.uj + excluded.uj, estimated_uj = u.estimated_uj + excluded.estimated_uj,
        parts_uj = u.parts_uj + excluded.parts_uj, shared_uj = u.shared_uj + excluded.shared_uj,
        saved_uj = u.saved_uj + excluded.saved_uj, priced = u.priced + excluded.priced,
        emitted = u.emitted + excluded.emitted;
END
$$;

CREATE OR REPLACE FUNCTION ledger_holder(of_cluster text, of_kind text) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    holder integer := (SELECT min(id) FROM holders
                       WHERE (uid, tag, cluster, kind) = (-1, '', of_cluster, of_kind));
BEGIN
    IF holder IS NULL THEN
        INSERT INTO holders (cluster, kind) VALUES (of_cluster, of_kind) RETURNING id INTO holder;
    END IF;
    RETURN holder;
END
$$;

-- Sums of node_quarters, or of changes to it, as entries.
CREATE OR REPLACE FUNCTION ledger_entries(
    cluster text, quarter timestamptz, metered_uj numeric, idle_uj numeric, ghost_uj numeric,
    estimated_uj numeric, span_us numeric, covered_us numeric)
RETURNS SETOF entry LANGUAGE plpgsql AS $$
BEGIN
    RETURN NEXT ROW(ledger_holder(cluster, 'metered'), quarter, 0, covered_us, metered_uj,
                    estimated_uj, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'idle'), quarter, 0, 0, idle_uj, 0, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'ghost'), quarter, 0, 0, ghost_uj, 0, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'unread'), quarter, 0, span_us - covered_us, 0, 0, 0, 0,
                    0)::entry;
END
$$;

-- The two ends of a late record's move, at the rates of its own time. An open quarter-hour has none.
CREATE OR REPLACE FUNCTION late_moves(of_cluster text, quarter timestamptz)
RETURNS TABLE (moment timestamptz, sign integer, cost_rate numeric, carbon_rate numeric)
LANGUAGE sql STABLE AS $$
    SELECT m.moment, m.sign, t.cost_rate, t.carbon_rate
    FROM closed_spans c
    CROSS JOIN LATERAL (VALUES (quarter, -1), (c.until, 1)) m (moment, sign)
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster AND valid_from <= quarter
                       ORDER BY valid_from DESC LIMIT 1) t ON true
    WHERE c.cluster = of_cluster AND quarter >= c.since AND quarter < c.until
$$;

CREATE OR REPLACE FUNCTION book_nodes(gains node_gain[]) RETURNS entry[] LANGUAGE plpgsql AS $$
DECLARE
    zone text := zone();
    closed_until timestamptz := (SELECT max(until) FROM closed_months);
BEGIN
    IF closed_until IS NOT NULL THEN
        INSERT INTO late_node_sums
        SELECT m.moment, g.cluster, g.node, sign * g.covered_us, j.uj, sign * g.idle_uj,
               sign * g.ghost_uj, sign * g.estimated_uj, rated(j.uj, m.cost_rate),
               rated(j.uj, m.carbon_rate), g.quarter
        FROM unnest(gains) g
        CROSS JOIN late_moves(g.cluster, g.quarter) m
        CROSS JOIN LATERAL (SELECT sign * (g.metered_uj - g.idle_uj - g.ghost_uj) AS uj) j
        WHERE g.quarter < closed_until;
    END IF;
    WITH quarters AS MATERIALIZED (
        SELECT q.*, date_trunc('day', coalesce(c.until, q.quarter), zone) AS day,
               c.until IS NOT NULL AS late, t.cost_rate, t.carbon_rate
        FROM (SELECT DISTINCT cluster, quarter FROM unnest(gains)) q
        LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = q.cluster AND valid_from <= q.quarter
                           ORDER BY valid_from DESC LIMIT 1) t ON true
        LEFT JOIN closed_spans c ON c.cluster = q.cluster AND q.quarter >= c.since
                                AND q.quarter < c.until
    ), sums AS (
        SELECT q.day, cluster, g.node, min(quarter) FILTER (WHERE NOT q.late) AS first_at,
               sum(g.covered_us) AS covered_us,
               sum(j.uj) AS job_uj, sum(g.idle_uj) AS idle_uj, sum(g.ghost_uj) AS ghost_uj,
               sum(g.estimated_uj) AS estimated_uj, sum(rated(j.uj, q.cost_rate)) AS priced,
               sum(rated(j.uj, q.carbon_rate)) AS emitted
        FROM unnest(gains) g
        JOIN quarters q USING (cluster, quarter)
        CROSS JOIN LATERAL (SELECT g.metered_uj - g.idle_uj - g.ghost_uj AS uj) j
        GROUP BY 1, 2, 3
    ), days AS (
        INSERT INTO node_days AS d
        SELECT day, cluster, node, covered_us, job_uj, idle_uj, ghost_uj, estimated_uj, priced, emitted
        FROM sums
        ON CONFLICT (day, cluster, node) DO UPDATE
        SET covered_us = d.covered_us + excluded.covered_us, job_uj = d.job_uj + excluded.job_uj,
            idle_uj = d.idle_uj + excluded.idle_uj, ghost_uj = d.ghost_uj + excluded.ghost_uj,
            estimated_uj = d.estimated_uj + excluded.estimated_uj,
            priced = d.priced + excluded.priced, emitted = d.emitted + excluded.emitted
    )
    INSERT INTO node_lives AS l
    SELECT cluster, node, min(first_at), max(day) FROM sums s
    WHERE s.first_at IS NOT NULL
      AND (SELECT first_at <= s.first_at AND last_day >= s.day FROM node_lives
           WHERE (cluster, node) = (s.cluster, s.node)) IS NOT TRUE
    GROUP BY 1, 2
    ON CONFLICT (cluster, node) DO UPDATE
    SET first_at = least(l.first_at, excluded.first_at),
        last_day = greatest(l.last_day, excluded.last_day);

    RETURN ARRAY(
        SELECT ledger_entries(cluster, quarter, sum(metered_uj), sum(idle_uj), sum(ghost_uj),
                              sum(estimated_uj), sum(span_us), sum(covered_us))
        FROM unnest(gains) GROUP BY cluster, quarter);
END
$$;

CREATE OR REPLACE FUNCTION book_ghost_move() RETURNS trigger
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
BEGIN
    PERFORM book(book_nodes(ARRAY[ROW(new.cluster, new.node, new.quarter, 0,
                                      old.ghost_uj - new.ghost_uj, new.ghost_uj - old.ghost_uj,
                                      0, 0, 0)::node_gain]));
    RETURN NULL;
END
$$;
DROP TRIGGER IF EXISTS ghost_moved ON node_quarters;
CREATE TRIGGER ghost_moved AFTER UPDATE OF ghost_uj ON node_quarters
FOR EACH ROW WHEN (old.ghost_uj <> new.ghost_uj) EXECUTE FUNCTION book_ghost_move();

-- What run_notes should say of each run now. holder_id is NULL if there is no such holder yet.
CREATE OR REPLACE VIEW due_notes AS
SELECT r.id AS run_id, k.*,
       (SELECT min(h.id + 0) FROM holders h
        WHERE (h.uid, h.tag, h.cluster, h.kind, h.user_name, h.account, h.partition)
              = (k.uid, k.tag, k.cluster, k.kind, k.user_name, k.account, k.partition)) AS holder_id,
       date_trunc('hour', r.start_time, (SELECT zone FROM books)) AS hour,
       coalesce(CASE WHEN r.nodes_ended >= r.nnodes OR r.lost THEN (
           SELECT round(1e6 * sum(d.saved_j)) FROM parts p JOIN part_dvfs d ON d.part_id = p.id
           WHERE p.run_id = r.id) END, 0)::bigint AS saved_uj,
       CASE WHEN r.nodes_ended >= r.nnodes THEN (
           SELECT CASE WHEN count(*) <= 100
                       THEN coalesce(string_agg(line, '' ORDER BY step), '') END
           FROM (SELECT * FROM brief_steps WHERE run_id = r.id LIMIT 101) s) END AS step_lines
FROM runs r
CROSS JOIN LATERAL (
    SELECT r.cluster, CASE WHEN r.imported THEN 'imported' ELSE 'job' END AS kind, r.uid,
           coalesce(r.user_name, '') AS user_name, coalesce(r.account, '') AS account,
           coalesce(r.partition, '') AS partition, coalesce(r.tag, '') AS tag) k;

-- All the energy that a run has stored, to add to a holder or, with a sign of -1, to take from it.
CREATE OR REPLACE FUNCTION run_entries(run bigint, holder integer, sign integer) RETURNS SETOF entry
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT holder, quarter, 0::bigint, sign * sum(node_us), sign * sum(uj), sign * sum(estimated_uj),
           sign * sum(parts_uj), sign * sum(shared_uj), 0::numeric
    FROM run_pieces WHERE run_id = run GROUP BY quarter;
END
$$;

-- Brings the runs' notes up to date. `answers` are slurmctld's, by run id.
-- Returns what must be booked for that, and the holders under which the runs' energy stood before.
CREATE OR REPLACE FUNCTION note_runs(
    run_ids bigint[], answers jsonb, OUT entries entry[], OUT holders jsonb)
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO sjoule_data.holders (cluster, kind, uid, user_name, account, partition, tag)
    SELECT DISTINCT cluster, kind, uid, user_name, account, partition, tag
    FROM due_notes WHERE run_id = ANY (run_ids) AND holder_id IS NULL;

    WITH due AS MATERIALIZED (
        SELECT d.run_id, d.holder_id, d.hour, d.saved_uj, d.step_lines,
               coalesce(old.eligible_time, to_timestamp((a.answer ->> 'eligible_s')::bigint))
                   AS eligible_time,
               coalesce((a.answer ->> 'limit_min')::bigint, old.limit_min) AS limit_min, old
        FROM due_notes d
        LEFT JOIN LATERAL (SELECT * FROM run_notes WHERE run_id = d.run_id OFFSET 0) old ON true
        CROSS JOIN LATERAL (SELECT answers -> d.run_id::text AS answer) a
        WHERE d.run_id = ANY (run_ids)
    ), changed AS (
        SELECT run_id, holder_id, hour, saved_uj, eligible_time, limit_min, step_lines,
               (old).holder_id AS old_holder, (old).hour AS old_hour, (old).saved_uj AS old_saved_uj
        FROM due
        WHERE (holder_id, hour, saved_uj, eligible_time, limit_min, step_lines) IS DISTINCT FROM
              ((old).holder_id, (old).hour, (old).saved_uj, (old).eligible_time, (old).limit_min,
               (old).step_lines)
    ), stored AS (
        INSERT INTO run_notes
        SELECT run_id, holder_id, hour, saved_uj, eligible_time, limit_min, step_lines FROM changed
        ON CONFLICT (run_id) DO UPDATE
        SET (holder_id, hour, saved_uj, eligible_time, limit_min, step_lines)
            = (excluded.holder_id, excluded.hour, excluded.saved_uj, excluded.eligible_time,
               excluded.limit_min, excluded.step_lines)
    )
    SELECT ARRAY(
               SELECT ROW(holder_id, hour, 1, 0, 0, 0, 0, 0, saved_uj)::entry FROM changed
               UNION ALL
               SELECT ROW(old_holder, old_hour, -1, 0, 0, 0, 0, 0, -old_saved_uj)::entry
               FROM changed WHERE old_holder IS NOT NULL
               UNION ALL
               -- A run's account or tag can become known after some of its energy.
               SELECT unnest(ARRAY(SELECT run_entries(run_id, old_holder, -1))
                             || ARRAY(SELECT run_entries(run_id, holder_id, 1)))
               FROM changed WHERE old_holder <> holder_id),
           (SELECT jsonb_object_agg(run_id, coalesce((old).holder_id, holder_id)) FROM due)
    INTO entries, holders;
END
$$;

-- Removes imported runs, and returns what must be booked for that.
CREATE OR REPLACE FUNCTION drop_imported(run_ids bigint[]) RETURNS entry[] LANGUAGE plpgsql AS $$
DECLARE
    entries entry[] := ARRAY(
        SELECT unnest(ROW(holder_id, hour, -1, 0, 0, 0, 0, 0, 0)::entry
                      || ARRAY(SELECT run_entries(run_id, holder_id, -1)))
        FROM run_notes WHERE run_id = ANY (run_ids));
BEGIN
    entries := entries || return_idle(run_ids);
    DELETE FROM runs WHERE id = ANY (run_ids) AND imported;
    RETURN entries;
END
$$;

-- Whether two records of a job id tell of one run. Prologs and epilogs lie outside Slurm's times,
-- and a requeued job waits two minutes for its next run.
CREATE OR REPLACE FUNCTION same_run(
    start_a timestamptz, end_a timestamptz, start_b timestamptz, end_b timestamptz)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT start_a <= end_b + interval '1 min' AND start_b <= end_a + interval '1 min'
$$;

CREATE OR REPLACE FUNCTION store_late_pieces(records jsonb, closed_until timestamptz) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO late_pieces
    SELECT m.moment, (SELECT run_id FROM parts WHERE id = i.part), i.node,
           sign * coalesce(u.covered_us, 0), j.uj, sign * coalesce(u.estimated_uj, 0),
           sign * coalesce(u.parts_uj, 0), sign * coalesce(u.shared_uj, 0),
           rated(j.uj, m.cost_rate), rated(j.uj, m.carbon_rate), i.quarter
    FROM items(records, 'jobs') i
    CROSS JOIN late_moves(i.cluster, i.quarter) m
    CROSS JOIN used_in(i.item) u
    CROSS JOIN LATERAL (SELECT sign * coalesce(total_uj(u), 0) AS uj) j
    WHERE i.item ? 'used' AND i.quarter < closed_until
$$;

CREATE OR REPLACE FUNCTION store_billing(records jsonb, ledgers node_gain[], run_ids bigint[])
RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    entries entry[];
    noted record;
    twins bigint[];
    has_imports boolean := EXISTS (SELECT FROM holders WHERE kind = 'imported');
    closed_until timestamptz := (SELECT max(until) FROM closed_months);
BEGIN
    entries := book_nodes(ledgers);
    IF cardinality(run_ids) > 0 THEN
        noted := note_runs(run_ids, (
            SELECT jsonb_object_agg((SELECT run_id FROM parts WHERE id = i.part), i.item -> 'slurm'
                                    ORDER BY i.place)
            FROM items(records, 'jobs') i
            WHERE records @? '$[*].jobs[*].slurm.limit_min' AND i.item -> 'slurm' ? 'limit_min'));
        entries := entries || noted.entries || ARRAY(
            SELECT ROW(holder, quarter, 0, coalesce(sum(covered_us), 0),
                       coalesce(sum(cpu_uj), 0) + coalesce(sum(mem_uj), 0)
                           + coalesce(sum(gpu_uj), 0) + coalesce(sum(other_uj), 0),
                       coalesce(sum(estimated_uj), 0), coalesce(sum(parts_uj), 0),
                       coalesce(sum(shared_uj), 0), 0)::entry
            FROM (SELECT (noted.holders ->> (SELECT run_id::text FROM parts WHERE id = i.part))::integer
                             AS holder, i.quarter, u.*
                  FROM items(records, 'jobs') i
                  CROSS JOIN jsonb_to_record(i.item -> 'used') AS u (
                      cpu_uj bigint, mem_uj bigint, gpu_uj bigint, other_uj bigint,
                      estimated_uj bigint, parts_uj bigint, shared_uj bigint, covered_us bigint)
                  WHERE i.item ? 'used') gains
            GROUP BY holder, quarter);
        PERFORM book_dvfs(run_ids, false);
        IF closed_until IS NOT NULL THEN
            PERFORM store_late_pieces(records, closed_until);
        END IF;
        -- A node's records can be later than an import of the same job.
        IF has_imports THEN
            twins := ARRAY(
                SELECT DISTINCT twin.id FROM runs r
                CROSS JOIN LATERAL (SELECT * FROM runs WHERE job_id IN (r.job_id, r.array_job_id)
                                    OFFSET 0) twin
                WHERE r.id = ANY (run_ids) AND twin.imported AND twin.cluster = r.cluster
                  AND CASE WHEN twin.array_task_id IS NULL THEN twin.job_id = r.job_id
                           ELSE twin.array_task_id = r.array_task_id END
                  AND same_run(r.start_time, r.until_time, twin.start_time, twin.until_time));
            IF cardinality(twins) > 0 THEN
                PERFORM pass_on_tags(retagged_runs(twins), run_ids);
                entries := entries || drop_imported(twins);
            END IF;
        END IF;
    END IF;
    IF has_imports THEN
        PERFORM note_late_idle(ledgers);
    END IF;
    PERFORM book(entries);
END
$$;

REVOKE ALL ON FUNCTION book, ledger_holder, ledger_entries, late_moves, book_nodes, book_ghost_move,
    run_entries, note_runs, drop_imported, store_late_pieces, store_billing FROM PUBLIC;
