-- What `sjoule phases`, `compare` and `export` ask. A row's `place` is what the filter's `after`
-- takes to go on from there.

-- The latest run of one job, or the latest completed runs with one tag.
CREATE OR REPLACE FUNCTION list_phase_runs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    WITH chosen AS ((
        SELECT r.id
        FROM jsonb_to_record(filter -> 'jobs' -> 0) AS s (id bigint, task bigint, component integer)
        JOIN runs r ON (s.task IS NULL AND s.component IS NULL AND r.job_id = s.id)
                    OR (r.array_job_id, r.array_task_id) = (s.id, s.task)
                    OR (r.het_job_id, r.het_job_offset) = (s.id, s.component)
        WHERE r.cluster = coalesce(filter ->> 'cluster', r.cluster)
        ORDER BY r.start_time DESC LIMIT 1
    ) UNION ALL (
        SELECT r.id FROM runs r
        WHERE r.tag = filter ->> 'tag' AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
          AND r.state = 'COMPLETED' AND r.nodes_ended >= r.nnodes AND total_uj(r.used) IS NOT NULL
          AND (filter @> '{"all_users": true}' OR r.uid = (filter ->> 'caller_uid')::bigint)
        ORDER BY r.start_time DESC LIMIT 200))
    SELECT (SELECT jsonb_build_object(
                'place', j.run_id, 'run_id', j.run_id, 'cluster', j.cluster, 'job_id', j.job_id,
                'job_name', j.job_name, 'tag', j.tag, 'state', j.state, 'nnodes', j.nnodes,
                'start_time', unix_us(j.start_time) * 0.000001, 'elapsed_s', j.elapsed_s,
                'energy_j', j.energy_j, 'cpu_j', j.cpu_j, 'mem_j', j.mem_j, 'gpu_j', j.gpu_j,
                'other_j', j.other_j, 'mean_power_w', j.mean_power_w, 'source', j.source,
                'scope', j.scope, 'coverage_pct', j.coverage_pct)
            FROM sjoule.jobs j WHERE j.run_id = chosen.id)
           || jsonb_build_object('cei', (
                SELECT to_jsonb(c) - 'run_id'
                       || jsonb_build_object('peers', k.peers, 'above_pct', k.above_pct)
                FROM sjoule.job_cei c JOIN sjoule.job_cei_rank k USING (run_id)
                WHERE c.run_id = chosen.id))
    FROM chosen WHERE id > coalesce((filter ->> 'after')::bigint, 0) ORDER BY id
$$;

-- The functions below take one `run_id`.
CREATE OR REPLACE FUNCTION list_phases(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT to_jsonb(f) - '{run_id,cluster,job_id,user_name}'::text[]
           || jsonb_build_object('place', f.phase)
    FROM (SELECT * FROM sjoule.phases
          WHERE run_id = (filter ->> 'run_id')::bigint AND NOT filter @> '{"automatic": true}'
          UNION ALL
          SELECT * FROM sjoule.auto_phases
          WHERE run_id = (filter ->> 'run_id')::bigint AND filter @> '{"automatic": true}') f
    WHERE f.phase > coalesce(filter ->> 'after', '') ORDER BY f.phase
$$;

CREATE OR REPLACE FUNCTION list_phase_spans(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT to_jsonb(s) - '{run_id,cluster,job_id}'::text[]
    FROM (SELECT *, row_number() OVER (ORDER BY origin, node, start_s) AS place
          FROM sjoule.phase_spans
          WHERE run_id = (filter ->> 'run_id')::bigint
            AND (node IS NULL OR NOT filter @> '{"first_node": true}' OR node = (
                 SELECT min(p.node) FROM parts p JOIN part_spans n ON n.part_id = p.id
                 WHERE p.run_id = (filter ->> 'run_id')::bigint))) s
    WHERE place > coalesce((filter ->> 'after')::bigint, 0) ORDER BY place LIMIT 1500
$$;

-- Each row has up to 256 of one node's buckets, as [start_s, duration_s, energy_j].
CREATE OR REPLACE FUNCTION list_timeline(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object('place', jsonb_build_array(p.node, b.page), 'node', p.node,
                              'buckets', b.buckets)
    FROM (SELECT p.node, p.run_id, r.start_time FROM parts p JOIN runs r ON r.id = p.run_id
          WHERE r.id = (filter ->> 'run_id')::bigint
            AND p.node >= coalesce(filter -> 'after' ->> 0, '')
            AND EXISTS (SELECT FROM pages WHERE part_id = p.id)
          ORDER BY p.node LIMIT 101) p
    CROSS JOIN LATERAL (
        SELECT page, jsonb_agg(bucket ORDER BY number) AS buckets
        FROM (SELECT row_number() OVER (ORDER BY t.offset_s) AS number,
                     jsonb_build_array(micros(t.start_time - p.start_time) * 0.000001,
                                       t.duration_s, t.energy_j) AS bucket
              FROM sjoule.job_timeline t
              WHERE t.run_id = p.run_id AND t.node = p.node AND t.duration_s > 0) numbered
        CROSS JOIN div(number, 256) AS page GROUP BY page) b
    WHERE NOT filter ? 'after'
       OR (p.node, b.page) > (filter -> 'after' ->> 0, (filter -> 'after' ->> 1)::bigint)
    ORDER BY p.node, b.page LIMIT 101
$$;

-- One row: the run's mean power in each of 64 equal parts of its time, or null where none was read.
CREATE OR REPLACE FUNCTION draw_power(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    WITH run AS (
        SELECT id, start_time, micros(until_time - start_time)::float8 / 64 AS width
        FROM runs WHERE id = (filter ->> 'run_id')::bigint AND until_time > start_time
    ), buckets AS (
        SELECT micros(p.start_time - r.start_time)::float8 + g.offset_us
                   + (b.number - 1) * g.width_us AS since,
               least(g.width_us, micros(p.until_time - p.start_time)::float8 - g.offset_us
                                 - (b.number - 1) * g.width_us) AS length, b.uj, r.width
        FROM run r JOIN parts p ON p.run_id = r.id JOIN pages g ON g.part_id = p.id
        CROSS JOIN unnest(g.uj) WITH ORDINALITY AS b (uj, number)
        WHERE b.uj IS NOT NULL
    ), columns AS (
        SELECT place, sum(uj * (least(since + length, (place + 1) * width)
                                - greatest(since, place * width)) / length / width) AS watts
        FROM buckets
        CROSS JOIN generate_series(floor(since / width)::integer,
                                   floor((since + length) / width)::integer) AS place
        WHERE length > 0 GROUP BY place)
    SELECT jsonb_build_object('duration_s', 64 * width / 1e6, 'power_w', (
        SELECT jsonb_agg(round(watts::numeric, 3) ORDER BY place)
        FROM generate_series(0, 63) AS place LEFT JOIN columns USING (place)))
    FROM run
$$;

REVOKE ALL ON FUNCTION list_phase_runs, list_phases, list_phase_spans, list_timeline, draw_power
    FROM PUBLIC;
