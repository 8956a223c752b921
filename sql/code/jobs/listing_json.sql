-- What `sjoule --json` needs beyond the listing's own rows. Each of those is followed by ":" and a row
-- of job_fields or step_fields. The client writes the JSON, since keys would be most of the bytes.

CREATE OR REPLACE VIEW job_fields AS
SELECT j.run_id, cluster, job_id, restart_count, array_job_id, array_task_id, het_job_id,
       het_job_offset, job_name, uid, user_name, gid, account, partition, qos, tag, comment, nodelist,
       nnodes, ncpus, state, exit_code, exit_signal, final, nodes_reported,
       unix(submit_time) AS submit_time, unix(start_time) AS start_time, unix(end_time) AS end_time,
       unix(measured_until) AS measured_until, elapsed_s, suspended_s,
       unix(slurm_start_time) AS slurm_start_time, unix(slurm_end_time) AS slurm_end_time,
       slurm_elapsed_s, energy_j, cpu_j, mem_j, gpu_j, other_j, estimated_j, integrated_j, mean_power_w,
       idle_gpu_j, ghost_j, d.saved_j AS dvfs_saved_j, d.slowdown_pct AS dvfs_slowdown_pct, c.cost,
       c.carbon_g, estimate_error_j, flops, flops_source, precision, cei_gflop_per_j, cei_tier,
       efficiency, pred_elapsed_s, run_eff, slow_cause, source, scope, coverage_pct, energy_doubt, sluid
FROM sjoule.jobs j
-- In jobs, each of these four columns is a query of its own.
LEFT JOIN LATERAL (SELECT saved_j, slowdown_pct FROM sjoule.job_dvfs
                   WHERE run_id = j.run_id AND j.source IS DISTINCT FROM 'imported' OFFSET 0) d ON true
LEFT JOIN LATERAL (SELECT cost, carbon_g FROM sjoule.job_costs
                   WHERE run_id = j.run_id AND EXISTS (SELECT FROM tariffs) OFFSET 0) c ON true;

-- The first two columns are not shown.
CREATE OR REPLACE VIEW step_fields AS
SELECT r.id AS run_id, s.step_order, step_id, step_name, state, exit_code, exit_signal, nnodes, ncpus,
       nodelist, unix(start_time) AS start_time, unix(end_time) AS end_time, elapsed_s, energy_j, cpu_j,
       mem_j, gpu_j, other_j, mean_power_w, source, scope, coverage_pct, estimated_j,
       CASE WHEN s.step_order = ANY (worked.steps) THEN (
           SELECT c.cei_gflop_per_j FROM sjoule.step_cei c
           WHERE (c.run_id, c.step_order) = (s.run_id, s.step_order)) END AS cei_gflop_per_j
FROM (SELECT id, imported FROM runs) r
CROSS JOIN LATERAL (
    SELECT CASE WHEN NOT r.imported THEN ARRAY(
        SELECT k.step FROM parts p JOIN part_work k ON k.part_id = p.id WHERE p.run_id = r.id)
        END AS steps OFFSET 0) worked
JOIN sjoule.steps s ON s.run_id = r.id;

-- A step's own row has only what the client selects steps by.
CREATE OR REPLACE FUNCTION step_field_lines(run bigint, after bigint, with_nodes boolean)
RETURNS TABLE (step_order bigint, line text) LANGUAGE sql STABLE AS $$
    SELECT s.step_order,
           concat('.', ROW(s.step_order, NULL, NULL, NULL, NULL, NULL,
                           CASE WHEN o.own_times THEN floor(s.start_time) END,
                           CASE WHEN o.own_times THEN floor(s.end_time) END, NULL, NULL, NULL,
                           CASE WHEN with_nodes THEN json_build_object('nodelist', s.nodelist) END),
                  ':', s)
    FROM (SELECT * FROM step_fields WHERE run_id = run AND step_order > after OFFSET 0) s
    CROSS JOIN LATERAL (SELECT s.step_order >= 0 OR s.source = 'imported' AS own_times) o
$$;

-- As many of a run's steps as fit `room` bytes, and then "+" if there are others.
CREATE OR REPLACE FUNCTION some_step_fields(run bigint, after bigint, with_nodes boolean, room integer)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT concat(string_agg(line, '' ORDER BY step_order) FILTER (WHERE bytes <= room OR number = 1),
                          CASE WHEN max(bytes) > room AND count(*) > 1 THEN '+' END)
            FROM (SELECT *, sum(octet_length(to_json(line)::text)) OVER so_far AS bytes,
                         row_number() OVER so_far AS number
                  FROM step_field_lines(run, after, with_nodes)
                  WINDOW so_far AS (ORDER BY step_order)) sized);
END
$$;

-- Each column's name, and S for text, B for a Boolean or N for a number.
CREATE OR REPLACE FUNCTION field_kinds(fields regclass) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT json_object_agg(attname, (SELECT typcategory FROM pg_type WHERE oid = atttypid)
                                   ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = fields AND attnum > 0);
END
$$;

-- For each of the filter's `runs` in turn, what follows its row in the listing; null if it is gone.
-- The client asks again for the runs that the pages leave out.
CREATE OR REPLACE FUNCTION list_fields(filter jsonb) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    form CONSTANT text := format('{"job_fields":%s,"step_fields":%s,"runs":[%%s]}',
                                 field_kinds('job_fields'), field_kinds('step_fields'));
    ids bigint[] := texts(filter -> 'runs');
    with_steps boolean := filter @> '{"steps": true}';
    with_nodes boolean := filter @> '{"more": ["steps"]}';
    pages_left integer := CASE WHEN filter @> '{"long_reply": true}' THEN 20 ELSE 1 END;
    page text[] := '{}';
    bytes integer := 0;
    line text;
BEGIN
    FOR line IN
        SELECT coalesce(to_json(':' || (SELECT f::text FROM job_fields f WHERE f.run_id = run) || CASE
            WHEN with_steps THEN (
                SELECT CASE WHEN count(*) > 300 OR sum(octet_length(s.line)) > 15000
                            THEN some_step_fields(run, -4, with_nodes, 60000)
                            ELSE coalesce(string_agg(s.line, '' ORDER BY s.step_order), '') END
                FROM (SELECT * FROM step_field_lines(run, -4, with_nodes) LIMIT 301) s)
            ELSE '' END), 'null')
        FROM unnest(ids) run
    LOOP
        bytes := bytes + octet_length(line) + 1;
        IF bytes > 190000 AND cardinality(page) > 0 THEN
            pages_left := pages_left - 1;
            EXIT WHEN pages_left = 0;
            RETURN NEXT format(form, array_to_string(page, ','));
            page := '{}';
            bytes := octet_length(line) + 1;
        END IF;
        page := page || line;
        EXIT WHEN clock_timestamp() > now() + interval '5 s';
    END LOOP;
    RETURN NEXT format(form, array_to_string(page, ','));
END
$$;

REVOKE ALL ON FUNCTION step_field_lines, some_step_fields, field_kinds, list_fields FROM PUBLIC;
