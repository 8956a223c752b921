-- What accounting/reports/live_report.c asks, and what other reports say of running jobs.

-- What those of the runs that are running draw together; NULL if none is.
CREATE OR REPLACE FUNCTION summed_power(ids bigint[]) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'power_w', CASE WHEN bool_and(nodes_heard = nodes) THEN sum(power_w) END,
            'source', CASE WHEN bool_and(nodes_heard = nodes) THEN weakest_source(
                sum(power_w), sum(power_w) FILTER (WHERE source = 'estimated'),
                sum(power_w) FILTER (WHERE source = 'shared')) END,
            'age_s', max(age_s), 'nodes', sum(nodes), 'nodes_heard', sum(nodes_heard),
            'phase', mode() WITHIN GROUP (ORDER BY phase),
            'control', mode() WITHIN GROUP (ORDER BY control),
            'gpus', (SELECT count(*) FROM sjoule.job_gpu_power WHERE run_id = ANY (ids)))
        FROM sjoule.job_power WHERE run_id = ANY (ids) HAVING count(*) > 0);
END
$$;

CREATE OR REPLACE FUNCTION running_runs(filter jsonb) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
    accounts text[] := with_subaccounts(texts(lower(filter ->> 'accounts')::jsonb), clusters);
BEGIN
    RETURN ARRAY(
        SELECT r.id FROM runs r
        WHERE r.seen_until > now() AND NOT r.ended
          AND (clusters IS NULL OR r.cluster = ANY (clusters))
          AND ((uids IS NULL AND users IS NULL) OR r.uid = ANY (uids) OR r.user_name = ANY (users))
          AND (accounts IS NULL OR lower(r.account) = ANY (accounts))
          AND (NOT filter ? 'jobs' OR EXISTS (
               SELECT FROM jsonb_to_recordset(filter -> 'jobs')
                           AS j (id bigint, task bigint, component integer)
               WHERE CASE WHEN j.task IS NOT NULL
                              THEN (r.array_job_id, r.array_task_id) = (j.id, j.task)
                          WHEN j.component IS NOT NULL
                              THEN (r.het_job_id, r.het_job_offset) = (j.id, j.component)
                          ELSE j.id IN (r.job_id, r.array_job_id, r.het_job_id) END))
        ORDER BY r.id);
END
$$;

-- A page of running jobs, in the order of their runs.
CREATE OR REPLACE FUNCTION list_live_jobs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    ids bigint[] := running_runs(filter);
    most integer := filter ->> 'most';
BEGIN
    IF cardinality(ids) > most THEN
        ids := ARRAY(SELECT run_id FROM sjoule.job_power WHERE run_id = ANY (ids)
                     ORDER BY power_w DESC NULLS LAST, run_id LIMIT most);
    END IF;
    ids := ARRAY(SELECT id FROM unnest(ids) id WHERE id > coalesce((filter ->> 'after')::bigint, 0)
                 ORDER BY id LIMIT 250);
    RETURN QUERY
    SELECT to_jsonb(j) - 'run_id' || jsonb_build_object(
        'place', r.id, 'id', job_label(r), 'nodelist', left(r.nodelist, 200),
        'job_name', left(r.job_name, 200),
        'state', CASE WHEN r.paused THEN 'SUSPENDED' ELSE 'RUNNING' END,
        'elapsed_s', elapsed_so_far(r.paused, r.slurm_start, r.start_time, r.until_time,
                                    r.suspended_us),
        'gpu_busy_pct', CASE WHEN j.nodes_heard = j.nodes THEN g.busy_pct END,
        'gpu_count', g.count, 'gpus', coalesce(to_jsonb(g.each[:64]), '[]'),
        'recent_w', (
            SELECT coalesce(jsonb_agg(watts ORDER BY step), '[]') FROM (
                SELECT step, CASE WHEN count(w) = j.nodes THEN round(sum(w::float8)::numeric, 1) END
                                 AS watts
                FROM parts_now p
                CROSS JOIN unnest(moved_on(p.recent_w, p.read_at, p.stale_at, now()))
                    WITH ORDINALITY AS steps (w, step)
                WHERE p.run_id = r.id GROUP BY step) sums))
    FROM unnest(ids) wanted (id)
    JOIN runs r USING (id)
    CROSS JOIN LATERAL (SELECT * FROM sjoule.job_power WHERE run_id = r.id OFFSET 0) j
    CROSS JOIN LATERAL (
        SELECT count(*), round(avg(busy_pct), 1) AS busy_pct,
               array_agg(jsonb_build_object('node', node, 'index', gpu_index, 'power_w', power_w,
                                            'busy_pct', busy_pct, 'source', source)
                         ORDER BY node, gpu_index) AS each
        FROM sjoule.job_gpu_power WHERE run_id = r.id) g
    ORDER BY r.id;
END
$$;

CREATE OR REPLACE FUNCTION list_live_nodes(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    clusters text[] := texts(filter -> 'clusters');
    after text[] := coalesce(texts(filter -> 'after'), '{"",""}');
BEGIN
    RETURN QUERY
    WITH page AS MATERIALIZED (
        SELECT * FROM sjoule.node_power
        WHERE (clusters IS NULL OR cluster = ANY (clusters))
          AND (cluster COLLATE "C", node COLLATE "C") > (after[1], after[2])
        ORDER BY cluster COLLATE "C", node COLLATE "C" LIMIT 1000
    ), jobs AS MATERIALIZED (
        SELECT r.cluster, p.node, (array_agg(job_label(r) ORDER BY r.id))[:256] AS ids
        FROM runs r JOIN parts p ON p.run_id = r.id
        WHERE r.seen_until > now() AND NOT r.ended AND NOT p.ended
          AND p.node COLLATE "C" BETWEEN (SELECT min(node COLLATE "C") FROM page)
                                     AND (SELECT max(node COLLATE "C") FROM page)
        GROUP BY 1, 2
    ), ghosts AS (
        SELECT cluster, node, jsonb_agg(jsonb_build_object(
                   'gpu', gpu_index, 'excess_w', round(watts - floor_w, 1),
                   'cause', coalesce(cause, 'unknown')) ORDER BY gpu_index) AS list
        FROM episodes
        WHERE ended_by IS NULL AND kind = 'ghost' AND until_time >= now() - interval '20 min'
        GROUP BY 1, 2)
    -- The planner cannot tell how many rows these have. A full join is never a nested loop.
    SELECT to_jsonb(n) || jsonb_build_object(
        'place', jsonb_build_array(n.cluster, n.node), 'jobs', coalesce(j.ids, '{}'),
        'ghosts', coalesce(g.list, '[]'))
    FROM page n
    FULL JOIN jobs j USING (cluster, node)
    FULL JOIN ghosts g USING (cluster, node)
    WHERE coalesce(n.node IS NOT NULL, false)
    ORDER BY n.cluster COLLATE "C", n.node COLLATE "C";
END
$$;

CREATE OR REPLACE FUNCTION describe_live(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    clusters text[] := texts(filter -> 'clusters');
    head jsonb := jsonb_build_object('job_count', cardinality(running_runs(filter)),
                                     'recent_step_s', 10);
BEGIN
    IF sees_all() THEN
        head := head || jsonb_build_object('cluster', (
            SELECT jsonb_build_object(
                'power_w', sum(power_w), 'age_s', max(age_s), 'source', min(source),
                'scope', max(scope), 'nodes', coalesce(sum(nodes), 0),
                'nodes_heard', coalesce(sum(nodes_heard), 0),
                'recent_w', (
                    SELECT coalesce(jsonb_agg(watts ORDER BY step), '[]') FROM (
                        SELECT step, round(sum(w::float8)::numeric, 1) AS watts
                        FROM live_nodes l
                        CROSS JOIN unnest(moved_on(l.recent_w, l.read_at, l.stale_at, now()))
                            WITH ORDINALITY AS steps (w, step)
                        WHERE clusters IS NULL OR l.cluster = ANY (clusters) GROUP BY step) sums))
            FROM sjoule.cluster_power WHERE clusters IS NULL OR cluster = ANY (clusters)));
    END IF;
    RETURN NEXT head;
END
$$;

REVOKE ALL ON FUNCTION summed_power, running_runs, list_live_jobs, list_live_nodes,
    describe_live FROM PUBLIC;
