-- Storing the part of a record that belongs to no feature: nodes, runs, steps and their energy.
--
-- Planning would be most of a small batch's time, and PL/pgSQL keeps its plans. A function in SQL is
-- planned at each call, which suits a join with a table that one wide job can make much larger.

CREATE OR REPLACE FUNCTION store_nodes(records jsonb, ledgers node_gain[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO node_quarters AS q (cluster, node, quarter, metered_uj, idle_uj, estimated_uj,
                                    span_us, covered_us)
    SELECT cluster, node, quarter, sum(metered_uj), sum(idle_uj), sum(estimated_uj), sum(span_us),
           sum(covered_us)
    FROM unnest(ledgers) GROUP BY 1, 2, 3
    ON CONFLICT (cluster, node, quarter) DO UPDATE
    SET metered_uj = q.metered_uj + excluded.metered_uj,
        idle_uj = q.idle_uj + excluded.idle_uj,
        estimated_uj = q.estimated_uj + excluded.estimated_uj,
        span_us = q.span_us + excluded.span_us,
        covered_us = q.covered_us + excluded.covered_us;

    INSERT INTO nodes AS n
    SELECT DISTINCT ON (1, 2) cluster, node, version, floors, now()
    FROM ROWS FROM (jsonb_to_recordset(records)
                    AS (cluster text, node text, version text, floors jsonb))
         WITH ORDINALITY AS r (cluster, node, version, floors, place)
    WHERE jsonb_typeof(floors) = 'object'
    ORDER BY 1, 2, place DESC
    ON CONFLICT (cluster, node) DO UPDATE
    SET version = excluded.version, floors = n.floors || excluded.floors, heard_at = now();
END
$$;

CREATE OR REPLACE FUNCTION is_erased_uid(uid bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS
    'SELECT uid > 4294967296';

-- The run that a new part belongs to. Job ids repeat, so the run must also have the same restart count,
-- owner and nodes, lack this node, and overlap the part in time, give or take clock error.
CREATE OR REPLACE FUNCTION run_for(new job_news) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$
    SELECT r.id FROM runs r
    WHERE (r.job_id, r.cluster, r.restart, r.nodes_hash)
          = (new.job_id, new.cluster, new.restart, new.nodes_hash)
      AND (r.uid = new.uid OR is_erased_uid(r.uid))
      AND (SELECT true FROM parts p WHERE (p.run_id, p.node) = (r.id, new.node)) IS NULL
      AND (NOT r.ended OR from_us(new.start_us) <= r.until_time + interval '5 min')
      AND (NOT new.ended OR r.start_time <= from_us(new.until_us) + interval '5 min')
    ORDER BY abs(micros(r.start_time - from_us(new.start_us)))
    LIMIT 1
$$;

CREATE OR REPLACE FUNCTION place_part(new job_news) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    run bigint := (SELECT id FROM run_for(new) id);
BEGIN
    IF run IS NULL THEN
        INSERT INTO runs (cluster, job_id, restart, uid, nodes_hash, nnodes, start_time, until_time, ended)
        VALUES (new.cluster, new.job_id, new.restart, new.uid, new.nodes_hash, new.nnodes,
                from_us(new.start_us), from_us(new.until_us), new.ended)
        RETURNING id INTO run;
    END IF;
    INSERT INTO parts (id, run_id, node, cpus, start_time, until_time)
    VALUES (new.part, run, new.node, new.cpus, from_us(new.start_us), from_us(new.until_us));
END
$$;

-- Gives each new part its run, in the order of their starts. After a job's first part, the others
-- are placed all at once, unless one needs another run or two are on the same node.
CREATE OR REPLACE FUNCTION place_parts(jobs job_news[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    parts_of_job job_news[];
BEGIN
    FOR parts_of_job IN
        SELECT array_agg(j ORDER BY (j).start_us)
        FROM (SELECT DISTINCT ON (j.part) j FROM unnest(jobs) j
              WHERE (SELECT id FROM parts WHERE id = j.part) IS NULL
              ORDER BY j.part, j.until_us IS NULL, j.place DESC) unplaced
        GROUP BY (j).job_id, (j).cluster ORDER BY min((j).start_us)
    LOOP
        PERFORM place_part(parts_of_job[1]);
        CONTINUE WHEN cardinality(parts_of_job) = 1;
        WITH others AS MATERIALIZED (
            SELECT j.part, (SELECT id FROM run_for(j) id) AS run, j.node, j.cpus, j.start_us, j.until_us
            FROM unnest(parts_of_job[2:]) j)
        INSERT INTO parts (id, run_id, node, cpus, start_time, until_time)
        SELECT part, run, node, cpus, from_us(start_us), from_us(until_us) FROM others
        WHERE (SELECT count(DISTINCT node COLLATE "C") FILTER (WHERE run IS NOT NULL) = count(*) FROM others);
        IF NOT FOUND THEN
            PERFORM place_part(j) FROM unnest(parts_of_job[2:]) j;
        END IF;
    END LOOP;
END
$$;

CREATE OR REPLACE FUNCTION extend_parts(jobs job_news[]) RETURNS void LANGUAGE sql AS $$
    UPDATE parts p
    SET until_time = greatest(p.until_time, n.until_time), ended = p.ended OR n.ended,
        lost = p.lost OR n.lost, used = plus(p.used, n.used),
        paused = CASE WHEN n.until_time IS NULL THEN p.paused ELSE coalesce(n.paused, false) END,
        interval_us = coalesce(p.interval_us, n.interval_us),
        first_quarter = least(p.first_quarter, n.first_quarter),
        last_quarter = greatest(p.last_quarter, n.last_quarter)
    FROM (SELECT part, from_us(max(until_us)) AS until_time, bool_or(ended IS TRUE) AS ended,
                 bool_or(lost IS TRUE) AS lost,
                 (array_agg(paused ORDER BY until_us IS NULL, place DESC))[1] AS paused,
                 min(interval_us) AS interval_us,
                 min(quarter) FILTER (WHERE used IS DISTINCT FROM NULL) AS first_quarter,
                 max(quarter) FILTER (WHERE used IS DISTINCT FROM NULL) AS last_quarter,
                 combined(used) AS used
          FROM unnest(jobs) GROUP BY part) n
    WHERE p.id = n.part
$$;

CREATE OR REPLACE FUNCTION store_usage(records jsonb, jobs job_news[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO part_quarters AS q
    SELECT part, quarter, max(cluster), max(node), combined(used)
    FROM unnest(jobs) WHERE used IS DISTINCT FROM NULL GROUP BY part, quarter
    ON CONFLICT (part_id, quarter) DO UPDATE SET used = plus(q.used, excluded.used);

    INSERT INTO part_steps AS s
    SELECT j.part, j.step, max(j.name), max(j.nnodes), max(j.cpus), from_us(min(j.start_us)),
           from_us(max(j.until_us)), bool_or(j.ended IS TRUE), max(j.status),
           ROW(sum((j.used).cpu_uj), sum((j.used).mem_uj),
               sum((j.used).gpu_uj), sum((j.used).other_uj),
               sum((j.used).shared_uj), sum((j.used).estimated_uj),
               sum((j.used).parts_uj), sum((j.used).integrated_uj),
               sum((j.used).covered_us), sum((j.used).suspended_us))::tally
    FROM jsonb_to_recordset(records) AS r (steps jsonb)
    CROSS JOIN jsonb_to_recordset(r.steps) AS j (
        part bigint, step bigint, name text, nnodes integer, cpus integer, start_us bigint,
        until_us bigint, ended boolean, status integer, used tally)
    GROUP BY j.part, j.step
    ON CONFLICT (part_id, step) DO UPDATE
    SET until_time = greatest(s.until_time, excluded.until_time),
        ended = s.ended OR excluded.ended, status = greatest(s.status, excluded.status),
        used = plus(s.used, excluded.used);

    INSERT INTO part_gpus AS g (part_id, gpu_index, name, uj, shared_uj, covered_us, told_us, busy_us,
                                idle_uj, estimated_uj, activity_us, memory_us, pipes_us)
    SELECT i.part, j.index, max(j.name), sum(j.uj), sum(j.shared_uj), sum(j.span_us),
           sum(j.told_us), sum(j.busy_us), sum(j.idle_uj), coalesce(sum(j.estimated_uj), 0),
           sum(j.activity_us), sum(j.memory_us), sum(j.pipes_us)
    FROM items(records, 'gpus') i
    CROSS JOIN jsonb_to_record(i.item) AS j (index integer, name text, uj bigint, shared_uj bigint,
                                             span_us bigint, told_us bigint, busy_us bigint,
                                             idle_uj bigint, estimated_uj bigint,
                                             activity_us bigint, memory_us bigint, pipes_us bigint)
    GROUP BY i.part, j.index
    ON CONFLICT (part_id, gpu_index) DO UPDATE
    SET uj = g.uj + excluded.uj, shared_uj = g.shared_uj + excluded.shared_uj,
        covered_us = g.covered_us + excluded.covered_us, told_us = g.told_us + excluded.told_us,
        busy_us = g.busy_us + excluded.busy_us, idle_uj = g.idle_uj + excluded.idle_uj,
        estimated_uj = g.estimated_uj + excluded.estimated_uj,
        activity_us = plus(g.activity_us, excluded.activity_us),
        memory_us = plus(g.memory_us, excluded.memory_us),
        pipes_us = plus(g.pipes_us, excluded.pipes_us);

    INSERT INTO part_counters AS c
    SELECT i.part, counted.key, round(sum(counted.value::numeric)),
           coalesce(bool_or(i.item -> 'sampled' ? counted.key), false)
    FROM items(records, 'counters') i CROSS JOIN jsonb_each_text(i.item -> 'counted') counted
    GROUP BY 1, 2
    ON CONFLICT (part_id, name) DO UPDATE
    SET value = c.value + excluded.value, sampled = c.sampled OR excluded.sampled;

    INSERT INTO pages
    SELECT DISTINCT ON (1, 2, 3) j.*
    FROM ROWS FROM (jsonb_to_recordset(records) AS (pages jsonb)) WITH ORDINALITY AS r (pages, place)
    CROSS JOIN jsonb_to_recordset(r.pages) AS j (part bigint, offset_us bigint, adopted_at bigint,
                                                 width_us bigint, uj bigint[], cpu_share smallint[],
                                                 mem_share smallint[], gpu_share smallint[])
    ORDER BY 1, 2, 3, r.place DESC
    ON CONFLICT (part_id, offset_us, adopted_at) DO UPDATE
    SET (uj, cpu_share, mem_share, gpu_share)
        = (excluded.uj, excluded.cpu_share, excluded.mem_share, excluded.gpu_share);
END
$$;

-- What few records have: energy that a counter showed late, and why a meter was doubted.
CREATE OR REPLACE FUNCTION store_meter_faults(records jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF records @? '$[*].jobs[*].late' THEN
        UPDATE parts p SET late = plus(p.late, n.used)
        FROM (SELECT part, combined(used_in(item)) AS used FROM items(records, 'jobs')
              WHERE item ? 'late' GROUP BY part) n
        WHERE p.id = n.part;
    END IF;
    IF records @? '$[*].jobs[*].doubt' THEN
        UPDATE runs r SET doubt = format('on %s, %s', i.node, i.item ->> 'doubt')
        FROM items(records, 'jobs') i JOIN parts p ON p.id = i.part
        WHERE r.id = p.run_id AND r.doubt IS NULL AND i.item ? 'doubt';
    END IF;
END
$$;

CREATE OR REPLACE FUNCTION store_facts(jobs job_news[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    new record;
BEGIN
    -- What was stored first stays: a user's name is the one that they had when the job began.
    UPDATE runs r
    SET user_name = coalesce(r.user_name, n.user_name), gid = coalesce(r.gid, n.gid),
        account = coalesce(r.account, n.account), partition = coalesce(r.partition, n.partition),
        nodelist = coalesce(r.nodelist, n.nodelist), comment = coalesce(r.comment, nullif(n.comment, '')),
        tag = CASE WHEN r.retagged THEN r.tag ELSE coalesce(r.tag, n.tag) END,
        job_name = coalesce(r.job_name, n.job_name),
        array_job_id = coalesce(r.array_job_id, n.array_job_id),
        array_task_id = coalesce(r.array_task_id, n.array_task_id),
        het_job_id = coalesce(r.het_job_id, n.het_job_id)
    FROM (SELECT p.run_id, max(f.user_name) AS user_name, max(f.gid) AS gid,
                 max(f.account) AS account, max(f.partition) AS partition,
                 max(f.nodelist) AS nodelist, max(f.comment) AS comment, max(f.tag) AS tag,
                 max(f.job_name) AS job_name, max(f.array_job_id) AS array_job_id,
                 max(f.array_task_id) AS array_task_id, max(f.het_job_id) AS het_job_id
          FROM unnest(jobs) i
          JOIN parts p ON p.id = i.part
          CROSS JOIN jsonb_to_record(i.facts) AS f (
              user_name text, gid bigint, account text, partition text, nodelist text, comment text,
              tag text, job_name text, array_job_id bigint, array_task_id bigint, het_job_id bigint)
          WHERE i.facts IS NOT NULL
          GROUP BY p.run_id) n
    WHERE r.id = n.run_id;

    FOR new IN
        SELECT p.run_id, s.* FROM unnest(jobs) i
        JOIN parts p ON p.id = i.part
        CROSS JOIN jsonb_to_record(i.slurm) AS s (
            name text, qos text, array_job_id bigint, array_task_id bigint, het_job_id bigint,
            het_job_offset integer, ncpus integer, submit_s bigint, start_s bigint, end_s bigint,
            elapsed_s bigint, state text, status bigint, rank integer, comment text)
        WHERE i.slurm IS NOT NULL
        ORDER BY i.place
    LOOP
        UPDATE runs r
        SET job_name = coalesce(new.name, r.job_name), qos = coalesce(new.qos, r.qos),
            comment = nullif(coalesce(new.comment, r.comment), ''),
            array_job_id = coalesce(new.array_job_id, r.array_job_id),
            array_task_id = coalesce(new.array_task_id, r.array_task_id),
            het_job_id = coalesce(new.het_job_id, r.het_job_id),
            het_job_offset = coalesce(new.het_job_offset, r.het_job_offset),
            slurm_cpus = greatest(new.ncpus, r.slurm_cpus),
            submit_time = coalesce(r.submit_time, to_timestamp(new.submit_s)),
            slurm_start = coalesce(to_timestamp(new.start_s), r.slurm_start)
        WHERE r.id = new.run_id;
        UPDATE runs r
        SET state = new.state, state_rank = new.rank, status = new.status & 65535,
            slurm_end = to_timestamp(new.end_s), slurm_elapsed_s = new.elapsed_s
        WHERE r.id = new.run_id AND new.state IS NOT NULL AND new.rank >= r.state_rank;
    END LOOP;
END
$$;

-- Ends the parts whose epilog found the node rebooted, with no spool left. Returns their runs.
CREATE OR REPLACE FUNCTION end_forgotten(records jsonb) RETURNS SETOF bigint LANGUAGE sql AS $$
    WITH ended AS (
        UPDATE parts p SET ended = true, lost = true
        FROM items(records, 'forgotten') i
        JOIN runs r ON (r.job_id, r.cluster) = ((i.item ->> 'job_id')::bigint, i.cluster)
        WHERE (p.run_id, p.node) = (r.id, i.node) AND NOT p.ended
          AND r.id = (SELECT max(id) FROM runs WHERE (job_id, cluster) = (r.job_id, r.cluster)
                                                 AND start_time <= from_us((i.item ->> 'end_us')::bigint))
        RETURNING p.run_id, from_us((i.item ->> 'end_us')::bigint) AS end_time
    )
    UPDATE runs r SET slurm_end = coalesce(r.slurm_end, e.end_time)
    FROM ended e WHERE r.id = e.run_id RETURNING r.id
$$;

-- expected_us is the node-time that coverage is measured against: each node's own span, the time
-- before a node that joined late, the time after one that fell silent, and all of the run for a
-- node that never reported. Prologs a few seconds apart are no gap, and neither is a running node
-- whose next checkpoint is not yet overdue.
CREATE OR REPLACE FUNCTION roll_up(run_ids bigint[], patience interval, checkpoint interval)
RETURNS void LANGUAGE sql AS $$
    WITH sums AS (
        SELECT p.run_id, min(p.start_time) AS start_time, max(p.until_time) AS until_time,
               count(*) AS reported, count(*) FILTER (WHERE p.ended) AS ended,
               count(*) FILTER (WHERE p.ended AND NOT p.lost) AS left_cleanly,
               bool_or(p.lost) AS lost, bool_or(p.paused) AS paused, sum(p.cpus) AS cpus,
               max((p.used).suspended_us) AS suspended_us,
               ROW(sum((p.used).cpu_uj), sum((p.used).mem_uj),
                   sum((p.used).gpu_uj), sum((p.used).other_uj),
                   sum((p.used).shared_uj), sum((p.used).estimated_uj),
                   sum((p.used).parts_uj), sum((p.used).integrated_uj),
                   sum((p.used).covered_us), sum((p.used).suspended_us))::tally AS used
        FROM parts p WHERE p.run_id = ANY (run_ids) GROUP BY p.run_id
    ), spans AS (
        SELECT s.*, r.state IS NOT NULL OR s.ended = s.reported AS over,
               CASE WHEN s.left_cleanly = 0 AND s.lost THEN greatest(s.until_time, r.slurm_end)
                    ELSE s.until_time END AS last_time
        FROM sums s JOIN runs r ON r.id = s.run_id
    )
    UPDATE runs r
    SET start_time = s.start_time, until_time = s.last_time, ended = s.over, lost = s.lost,
        paused = s.paused, nodes_reported = s.reported, nodes_ended = s.ended, node_cpus = s.cpus,
        used = s.used, suspended_us = s.suspended_us, heard_at = now(),
        give_up_at = now() + CASE WHEN s.over THEN patience
                                  ELSE greatest(patience, 3 * checkpoint) END,
        expected_us = greatest(r.nnodes - s.reported, 0) * micros(s.last_time - s.start_time) + (
            SELECT micros(sum(
                CASE WHEN p.ended AND NOT p.lost THEN p.until_time
                     WHEN s.over OR s.last_time - p.until_time > 2 * checkpoint + interval '10 s'
                         THEN s.last_time
                     ELSE p.until_time END
                - CASE WHEN p.start_time - s.start_time > interval '10 s' THEN s.start_time
                       ELSE p.start_time END))
            FROM parts p WHERE p.run_id = r.id)
    FROM spans s WHERE r.id = s.run_id
$$;

-- The prolog's SLUID and slurmctld's are the same. Slurm prints zeros where it has none.
CREATE OR REPLACE FUNCTION store_sluids(jobs job_news[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO run_sluids
    SELECT DISTINCT (SELECT run_id FROM parts WHERE id = i.part), told.sluid, 0
    FROM unnest(jobs) i
    CROSS JOIN LATERAL (VALUES (i.facts ->> 'sluid'), (i.slurm ->> 'sluid')) AS told (sluid)
    WHERE told.sluid ~ '^s[0123456789ABCDEFGHJKMNPQRSTVWXYZ]{13}$' AND told.sluid !~ '^s0*$'
    ON CONFLICT DO NOTHING;
END
$$;

CREATE OR REPLACE FUNCTION store_sizes(jobs job_news[]) RETURNS void LANGUAGE sql AS $$
    UPDATE runs r
    SET req_cpus = coalesce(r.req_cpus, n.req_cpus),
        resize_times = in_order(r.resize_times || n.resize_times)
    FROM (SELECT p.run_id, max(s.req_cpus) AS req_cpus,
                 array_agg(to_timestamp(s.resize_s)) FILTER (WHERE s.resize_s > 0) AS resize_times
          FROM unnest(jobs) i
          JOIN parts p ON p.id = i.part
          CROSS JOIN jsonb_to_record(i.slurm) AS s (req_cpus integer, resize_s bigint)
          WHERE i.slurm IS NOT NULL
          GROUP BY p.run_id) n
    WHERE r.id = n.run_id
      AND ((r.req_cpus IS NULL AND n.req_cpus IS NOT NULL) OR n.resize_times IS NOT NULL)
$$;

REVOKE ALL ON FUNCTION store_nodes, is_erased_uid, run_for, place_part, place_parts, extend_parts,
    store_usage, store_facts, end_forgotten, roll_up, store_meter_faults, store_sluids, store_sizes FROM PUBLIC;
