-- The views of power now. See docs/live.md. No other view reads the live tables, because a standby
-- server has no copy of them.

CREATE OR REPLACE FUNCTION age_of(moment timestamptz) RETURNS numeric
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT round(CASE WHEN moment > now() THEN 0 ELSE date_part('epoch', now() - moment) END::numeric, 1)
$$;

-- By the rule for a job's energy: the weakest source that makes up over 1%.
CREATE OR REPLACE FUNCTION weakest_source(all_w numeric, estimated_w numeric, shared_w numeric)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN 100 * estimated_w > all_w THEN 'estimated'
                WHEN 100 * shared_w > all_w THEN 'shared'
                WHEN all_w IS NOT NULL THEN 'measured' END
$$;

-- The nodes that each run is still on, with their last readings.
CREATE OR REPLACE VIEW parts_now AS
SELECT p.run_id, p.node, l.read_at, l.stale_at, l.stale_at >= now() AS fresh, l.power_w, l.source,
       l.scope, l.gpus, l.recent_w, l.phase, l.control
FROM parts p JOIN live_parts l ON l.part_id = p.id
WHERE NOT p.ended;

-- A node that has left the job draws nothing for it. Any other must have a fresh reading.
-- One with a scope and no power has no meter for what the job holds there, and adds nothing.
CREATE OR REPLACE VIEW sjoule.job_power AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.job_name, r.user_name, r.account, r.partition,
       r.nodelist, r.nnodes - r.nodes_ended AS nodes, n.heard AS nodes_heard,
       CASE WHEN n.heard = r.nnodes - r.nodes_ended THEN n.power_w END AS power_w,
       age_of(n.read_at) AS age_s,
       CASE WHEN n.heard = r.nnodes - r.nodes_ended
            THEN weakest_source(n.power_w, n.estimated_w, n.shared_w) END AS source,
       CASE WHEN n.heard = r.nnodes - r.nodes_ended AND n.power_w IS NOT NULL THEN n.scope END AS scope,
       n.phase, n.control
FROM runs r
CROSS JOIN LATERAL (
    SELECT count(*) FILTER (WHERE fresh AND (power_w IS NOT NULL OR scope IS NOT NULL)) AS heard,
           min(read_at) AS read_at,
           sum(power_w) AS power_w, sum(power_w) FILTER (WHERE source = 'estimated') AS estimated_w,
           sum(power_w) FILTER (WHERE source = 'shared') AS shared_w, max(scope) AS scope,
           mode() WITHIN GROUP (ORDER BY phase) FILTER (WHERE fresh) AS phase,
           mode() WITHIN GROUP (ORDER BY control) FILTER (WHERE fresh) AS control
    FROM parts_now WHERE run_id = r.id) n
WHERE r.seen_until > now() AND NOT r.ended;

SELECT explain_view('job_power', 'What each running job draws now.',
    'nodes', 'The nodes that it is on.',
    'nodes_heard', 'Those of them that have a fresh reading.',
    'power_w', 'Its power now; NULL unless all of its nodes have a fresh reading.',
    'age_s', 'The age of the oldest of its nodes'' last readings, fresh or not.',
    'source', 'measured, shared or estimated: the weakest that is over 1%.',
    'phase', 'The phase that it has marked, or else the kind of work that it is doing.',
    'control', 'What frequency control is doing, in a few words; NULL if it was not asked for.');

CREATE OR REPLACE VIEW sjoule.job_gpu_power AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, p.node, (gpu ->> 0)::integer AS gpu_index,
       CASE WHEN p.fresh THEN (gpu ->> 1)::numeric END AS power_w,
       CASE WHEN p.fresh THEN (gpu ->> 2)::numeric END AS busy_pct, age_of(p.read_at) AS age_s,
       CASE WHEN p.fresh AND gpu ->> 1 IS NOT NULL THEN gpu ->> 3 END AS source
FROM runs r
JOIN parts_now p ON p.run_id = r.id
CROSS JOIN jsonb_array_elements(p.gpus) gpu
WHERE r.seen_until > now() AND NOT r.ended;

SELECT explain_view('job_gpu_power', 'What each running job draws now on each GPU that it holds.',
    'power_w', 'The job''s share of the GPU''s power; NULL if that is stale or not known.',
    'busy_pct', 'The share of the time in which the GPU worked for the job.',
    'age_s', 'The age of the last reading, fresh or not.',
    'source', 'measured, shared or estimated.');

CREATE OR REPLACE VIEW sjoule.node_power AS
SELECT cluster, node, CASE WHEN l.stale_at >= now() THEN l.power_w END AS power_w,
       age_of(l.read_at) AS age_s, CASE WHEN l.stale_at >= now() THEN l.source END AS source,
       CASE WHEN l.stale_at >= now() THEN l.scope END AS scope
FROM live_nodes l
FULL JOIN (SELECT cluster, node FROM nodes WHERE heard_at > now() - interval '1 day') n
    USING (cluster, node);

SELECT explain_view('node_power', 'What each node that has reported in the last day draws now.',
    'power_w', 'Its power now; NULL if that is stale or not known.',
    'age_s', 'The age of its last reading, fresh or not.',
    'source', 'measured or estimated.');

CREATE OR REPLACE VIEW sjoule.gpu_power AS
SELECT l.cluster, l.node, (gpu ->> 0)::integer AS gpu_index,
       CASE WHEN l.stale_at >= now() THEN (gpu ->> 1)::numeric END AS power_w,
       CASE WHEN l.stale_at >= now() THEN (gpu ->> 2)::numeric END AS busy_pct,
       age_of(l.read_at) AS age_s,
       CASE WHEN l.stale_at >= now() AND gpu ->> 1 IS NOT NULL THEN gpu ->> 3 END AS source
FROM live_nodes l CROSS JOIN jsonb_array_elements(l.gpus) gpu;

SELECT explain_view('gpu_power', 'What each GPU draws now, whether or not a job holds it.',
    'power_w', 'Its power now; NULL if that is stale or not known.',
    'busy_pct', 'The share of the time in which it had work.',
    'age_s', 'The age of the last reading, fresh or not.',
    'source', 'measured, estimated, or shared if its meter covers several GPUs.');

CREATE OR REPLACE VIEW sjoule.cluster_power AS
SELECT cluster, sum(power_w) AS power_w, max(age_s) FILTER (WHERE power_w IS NOT NULL) AS age_s,
       weakest_source(sum(power_w), sum(power_w) FILTER (WHERE source = 'estimated'), 0) AS source,
       max(scope) AS scope, count(*) AS nodes, count(power_w) AS nodes_heard
FROM sjoule.node_power GROUP BY cluster;

SELECT explain_view('cluster_power', 'What each cluster draws now.',
    'power_w', 'The sum over the nodes that are heard.',
    'age_s', 'The age of the oldest reading in the sum.',
    'source', 'measured, or estimated if over 1% is.',
    'nodes', 'The nodes that have reported in the last day.',
    'nodes_heard', 'Those of them that have a fresh reading.');
