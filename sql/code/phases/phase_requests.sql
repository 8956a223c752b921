-- What `sjoule phases`, `compare` and `export` ask. A row's `place` is what the filter's `after`
-- takes to go on from there.

-- One job's sums; with `each`, its runs; or the latest completed runs with one tag.
CREATE OR REPLACE FUNCTION list_phase_runs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    ids bigint[];
BEGIN
    IF filter ? 'tag' THEN
        ids := ARRAY(
            SELECT r.id FROM runs r
            WHERE r.tag = filter ->> 'tag' AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
              AND r.state = 'COMPLETED' AND r.nodes_ended >= r.nnodes
              AND total_uj(r.used) IS NOT NULL
              AND (filter @> '{"all_users": true}' OR r.uid = (filter ->> 'caller_uid')::bigint)
            ORDER BY r.start_time DESC LIMIT 200);
    ELSE
        ids := asked_runs(filter);
    END IF;
    IF filter ?| '{tag,each}' THEN
        RETURN QUERY
        SELECT summed_runs(ARRAY[id]) || jsonb_build_object('place', id, 'cei', summed_cei(ARRAY[id]))
        FROM (SELECT id FROM unnest(ids) id WHERE id > coalesce((filter ->> 'after')::bigint, 0)
              ORDER BY id LIMIT 100) page;
    ELSIF cardinality(ids) > 0 THEN
        RETURN NEXT summed_runs(ids) || jsonb_build_object('cei', summed_cei(ids));
    END IF;
END
$$;

-- The phases of several runs, summed by name. If some have named phases, the others' energy is
-- unmarked, and so is that of a run with no phases on record.
CREATE OR REPLACE FUNCTION summed_phases(ids bigint[], automatic boolean) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    named boolean := NOT automatic AND EXISTS (
        SELECT FROM parts p JOIN part_phases f ON f.part_id = p.id
        WHERE p.run_id = ANY (ids) AND (f.name <> '' OR f.dropped > 0 OR f.work > 0));
    job jsonb := summed_runs(ids);
    tiers float8[] := (SELECT t.tiers FROM run_tiers t WHERE t.run_id = coalesce(
        (SELECT run_id FROM run_cei WHERE run_id = ANY (ids) ORDER BY flops DESC LIMIT 1), ids[1]));
BEGIN
    RETURN QUERY
    WITH own AS MATERIALIZED (
        SELECT f.run_id, f.phase, f.parent, f.depth, f.kind, f.occurrences,
               f.start_s + unix_us(r.start_time) * 0.000001 - (job ->> 'start_time')::numeric AS start_s,
               f.duration_s, f.energy_j, f.cpu_j, f.mem_j, f.gpu_j, f.other_j, f.inclusive_s,
               f.inclusive_j, f.flops, f.flops_source, f.cei_gflop_per_j AS cei, f.work, f.work_unit,
               f.resolution_s, f.resolved, f.coverage_pct, f.dropped_marks
        FROM runs r CROSS JOIN LATERAL (
            SELECT * FROM named_phases WHERE named AND run_id = r.id
            UNION ALL
            SELECT * FROM sjoule.auto_phases WHERE NOT named AND run_id = r.id OFFSET 0) f
        WHERE r.id = ANY (ids)
    ), sums AS (
        SELECT CASE WHEN named THEN 'named' ELSE 'automatic' END AS origin, phase,
               max(parent) AS parent, max(depth) AS depth, max(kind) AS kind,
               sum(occurrences) AS occurrences, min(start_s) AS start_s,
               sum(duration_s) AS duration_s, sum(energy_j) AS energy_j, sum(cpu_j) AS cpu_j,
               sum(mem_j) AS mem_j, sum(gpu_j) AS gpu_j, sum(other_j) AS other_j,
               round(sum(energy_j) / nullif(sum(duration_s), 0), 3) AS mean_power_w,
               sum(inclusive_s) AS inclusive_s, sum(inclusive_j) AS inclusive_j, sum(flops) AS flops,
               max(flops_source) AS flops_source,
               sum(cei * inclusive_j) / sum(inclusive_j) FILTER (WHERE cei IS NOT NULL)
                   AS cei_gflop_per_j,
               sum(work) AS work, max(work_unit) AS work_unit, max(resolution_s) AS resolution_s,
               bool_and(resolved) AS resolved, job ->> 'source' AS source,
               min(coverage_pct) AS coverage_pct,
               CASE WHEN count(dropped_marks) > 0 THEN least(sum(dropped_marks), 1e18) END
                   AS dropped_marks
        FROM (SELECT * FROM own
              UNION ALL
              SELECT r.id, '(unmarked)', NULL, 0, NULL, NULL, NULL, r.elapsed_s, r.energy_j,
                     joules((r.used).cpu_uj), joules((r.used).mem_uj), joules((r.used).gpu_uj),
                     joules((r.used).other_uj), r.elapsed_s, r.energy_j, NULL, NULL, NULL, NULL, NULL,
                     NULL, NULL, r.coverage_pct, NULL
              FROM run_facts r
              WHERE r.id = ANY (ids) AND EXISTS (SELECT FROM own)
                AND r.id NOT IN (SELECT run_id FROM own)) f
        GROUP BY phase)
    SELECT to_jsonb(s) || jsonb_build_object('cei_tier', cei_tier(s.cei_gflop_per_j, tiers))
    FROM sums s;
END
$$;

-- This and draw_power() take what asked_runs() does. The two between them take one `run_id`.
CREATE OR REPLACE FUNCTION list_phases(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT f || jsonb_build_object('place', f -> 'phase')
    FROM summed_phases(asked_runs(filter), filter @> '{"automatic": true}') f
    WHERE f ->> 'phase' > coalesce(filter ->> 'after', '') ORDER BY f ->> 'phase'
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

-- One row: the job's mean power in each of 64 equal parts of its time, or null where none was read.
CREATE OR REPLACE FUNCTION draw_power(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    WITH run AS (
        SELECT ids, min(start_time) AS start_time,
               micros(max(until_time) - min(start_time))::float8 / 64 AS width
        FROM asked_runs(filter) ids JOIN runs ON id = ANY (ids)
        GROUP BY ids HAVING max(until_time) > min(start_time)
    ), buckets AS (
        SELECT micros(p.start_time - r.start_time)::float8 + g.offset_us
                   + (b.number - 1) * g.width_us AS since,
               least(g.width_us, micros(p.until_time - p.start_time)::float8 - g.offset_us
                                 - (b.number - 1) * g.width_us) AS length, b.uj, r.width
        FROM run r JOIN parts p ON p.run_id = ANY (r.ids) JOIN pages g ON g.part_id = p.id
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
        SELECT jsonb_agg(coalesce(round(watts::numeric, 3), CASE WHEN NOT any_ran(
                   ids, start_time, place * width / 1e6, (place + 1) * width / 1e6) THEN 0 END)
                   ORDER BY place)
        FROM generate_series(0, 63) AS place LEFT JOIN columns USING (place)))
    FROM run
$$;

REVOKE ALL ON FUNCTION list_phase_runs, summed_phases, list_phases, list_phase_spans, list_timeline,
    draw_power FROM PUBLIC;
