-- `sjoule eff`, and the cost in a job's summary.

-- Every run of a job, of an array or of a heterogeneous job. An id that was used again names its
-- last owner's runs since their first, which has a restart count of 0.
CREATE OR REPLACE FUNCTION named_runs(filter jsonb) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    number bigint := filter ->> 'id';
    task bigint := filter ->> 'task';
    component integer := filter ->> 'component';
BEGIN
    RETURN ARRAY(
        WITH named AS (
            SELECT * FROM runs r
            WHERE (r.job_id = number OR r.array_job_id = number OR r.het_job_id = number)
              AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
              AND r.uid = coalesce((filter ->> 'uid')::bigint, r.uid)
              AND (task IS NULL OR (r.array_job_id, r.array_task_id) = (number, task))
              AND (component IS NULL OR (r.het_job_id, r.het_job_offset) = (number, component))
        ), latest AS (SELECT * FROM named ORDER BY start_time DESC LIMIT 1)
        SELECT n.id FROM (
            SELECT *, max(start_time) FILTER (WHERE restart = 0 AND NOT imported) OVER same AS first
            FROM named WINDOW same AS (PARTITION BY cluster, job_id)) n, latest l
        WHERE (n.cluster, n.uid) = (l.cluster, l.uid)
          AND (n.array_job_id IS NOT DISTINCT FROM l.array_job_id OR n.job_id = l.job_id)
          AND (n.start_time >= n.first) IS NOT FALSE
        ORDER BY n.start_time);
END
$$;

-- Mean power in equal slices of the runs' whole span, none shorter than a second. The timeline of a
-- long job on many nodes is too much to read, and its quarter-hours are fine enough.
CREATE OR REPLACE FUNCTION power_slices(ids bigint[], most integer) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    began timestamptz;
    span_s float8;
    nodes bigint;
    slices integer;
BEGIN
    SELECT min(start_time), date_part('epoch', max(until_time) - min(start_time)), sum(nodes_reported)
    INTO began, span_s, nodes FROM runs WHERE id = ANY (ids);
    slices := greatest(least(most, floor(span_s)), 1);
    RETURN (
        WITH pieces AS (
            SELECT date_part('epoch', t.start_time - began) AS from_s, t.duration_s::float8 AS for_s,
                   t.energy_j::float8 AS j
            FROM unnest(ids) id
            CROSS JOIN LATERAL (SELECT * FROM sjoule.job_timeline WHERE run_id = id OFFSET 0) t
            WHERE NOT (nodes > 100 AND span_s > 4 * 3600)
            UNION ALL
            SELECT date_part('epoch', greatest(q.quarter, p.start_time) - began),
                   date_part('epoch', least(q.quarter + '15 min', p.until_time)
                                      - greatest(q.quarter, p.start_time)),
                   total_uj(q.used)::float8 / 1e6
            FROM parts p JOIN part_quarters q
                ON q.part_id = p.id AND q.quarter BETWEEN p.first_quarter AND p.last_quarter
            WHERE p.run_id = ANY (ids) AND nodes > 100 AND span_s > 4 * 3600
        ), sums AS (
            SELECT slice, sum(j * (least(from_s + for_s, (slice + 1) * span_s / slices)
                                   - greatest(from_s, slice * span_s / slices)) / for_s) AS j
            FROM pieces
            CROSS JOIN generate_series(floor(from_s * slices / span_s)::integer,
                                       ceil((from_s + for_s) * slices / span_s)::integer - 1) slice
            WHERE for_s > 0 AND span_s > 0
            GROUP BY slice)
        SELECT jsonb_build_object('duration_s', round(span_s::numeric, 3), 'power_w',
                                  jsonb_agg(round((j * slices / span_s)::numeric, 2) ORDER BY slice))
        FROM generate_series(0, slices - 1) slice LEFT JOIN sums USING (slice)
        HAVING count(j) > 0);
END
$$;

CREATE OR REPLACE FUNCTION gpu_use(ids bigint[]) RETURNS jsonb LANGUAGE sql STABLE AS $$
    WITH held AS (
        SELECT g.*, r.cluster AS of_cluster FROM runs r
        CROSS JOIN LATERAL (SELECT * FROM sjoule.job_gpus WHERE run_id = r.id OFFSET 0) g
        WHERE r.id = ANY (ids))
    SELECT jsonb_build_object(
        'held', count(*), 'never_used', count(*) FILTER (WHERE never_used),
        'never_used_j', sum(energy_j) FILTER (WHERE never_used),
        'idle_j', sum(idle_j) FILTER (WHERE NOT never_used),
        'busy_pct', round(avg(busy_pct) FILTER (WHERE NOT never_used), 1),
        'source', max(source),
        'most_used', (SELECT max(used) FROM (SELECT count(*) FILTER (WHERE never_used IS NOT TRUE) AS used
                                             FROM held GROUP BY run_id, node) nodes),
        'most_held', (SELECT max(held) FROM (SELECT count(*) AS held FROM held
                                             GROUP BY run_id, node) nodes),
        'each', CASE WHEN count(*) <= 8 AND cardinality(ids) = 1 THEN jsonb_agg(jsonb_build_object(
            'node', node, 'index', gpu_index, 'energy_j', energy_j, 'idle_j', idle_j,
            'busy_pct', busy_pct, 'never_used', never_used) ORDER BY node, gpu_index) END)
    FROM held HAVING count(*) > 0
$$;

-- The runs' sums, with the facts and the verdicts of the last.
CREATE OR REPLACE FUNCTION explain_job(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    ids bigint[] := named_runs(filter);
    last bigint := ids[cardinality(ids)];
BEGIN
    RETURN QUERY
    WITH chosen AS MATERIALIZED (
        SELECT j.*, c.pue, c.cost AS run_cost, c.carbon_g AS run_carbon_g, r.used, r.expected_us,
               r.imported
        FROM runs r
        CROSS JOIN LATERAL (
            SELECT run_id, job_id, array_task_id, state, final, nnodes, ncpus, elapsed_s, energy_j,
                   other_j, idle_gpu_j, ghost_j, estimate_error_j, flops, run_eff, slow_cause
            FROM sjoule.jobs WHERE run_id = r.id OFFSET 0) j
        CROSS JOIN LATERAL (SELECT * FROM sjoule.job_costs WHERE run_id = r.id OFFSET 0) c
        WHERE r.id = ANY (ids)
    ), sums AS (
        SELECT count(*) AS runs, count(DISTINCT (job_id, array_task_id)) AS jobs,
               bool_and(final) AS final, sum(elapsed_s) AS elapsed_s, combined(used) AS used,
               sum(energy_j) AS energy_j, sum(other_j) AS other_j, sum(idle_gpu_j) AS idle_gpu_j,
               sum(ghost_j) AS ghost_j, sum(estimate_error_j) AS estimate_error_j,
               sum(expected_us) AS expected_us, bool_or(imported) AS imported,
               sum(nnodes * elapsed_s) / 3600 AS node_hours,
               CASE WHEN count(run_cost) = count(nullif(energy_j, 0)) THEN sum(run_cost) END AS cost,
               CASE WHEN count(run_carbon_g) = count(nullif(energy_j, 0)) THEN sum(run_carbon_g) END
                   AS carbon_g,
               round(sum(pue * energy_j) / nullif(sum(energy_j) FILTER (WHERE pue > 0), 0), 3) AS pue,
               sum(flops) / 1e9 / nullif(sum(energy_j) FILTER (WHERE flops IS NOT NULL), 0) AS cei,
               percentile_cont(0.5) WITHIN GROUP (ORDER BY run_eff) AS run_eff,
               count(slow_cause) AS slow_runs,
               sum(energy_j * (1 - run_eff)) FILTER (WHERE slow_cause IS NOT NULL AND run_eff < 1)
                   AS slow_j,
               (array_agg(run_id ORDER BY energy_j DESC NULLS LAST)
                    FILTER (WHERE slow_cause IS NOT NULL))[1] AS slowest
        FROM chosen)
    SELECT jsonb_build_object(
        'cluster', j.cluster, 'job_id', j.job_id, 'array_job_id', j.array_job_id,
        'het_job_id', j.het_job_id, 'job_name', j.job_name, 'user_name', j.user_name,
        'account', j.account, 'partition', j.partition, 'tag', j.tag, 'state', j.state,
        'exit_code', j.exit_code, 'nnodes', j.nnodes, 'ncpus', j.ncpus,
        'nodelist', left(j.nodelist, 200), 'energy_doubt', j.energy_doubt,
        'start_time', (SELECT unix(start_time) FROM runs WHERE id = ids[1]))
        || jsonb_build_object(
        'runs', s.runs, 'jobs', s.jobs, 'final', s.final, 'elapsed_s', s.elapsed_s,
        'node_hours', round(s.node_hours, 6), 'energy_j', s.energy_j,
        'cpu_j', joules((s.used).cpu_uj), 'mem_j', joules((s.used).mem_uj),
        'gpu_j', joules((s.used).gpu_uj), 'other_j', s.other_j,
        'shared_j', joules((s.used).shared_uj), 'estimated_j', joules((s.used).estimated_uj),
        'estimate_error_j', s.estimate_error_j, 'idle_gpu_j', s.idle_gpu_j, 'ghost_j', s.ghost_j,
        'source', CASE WHEN s.imported THEN 'imported' ELSE source(s.used) END,
        'scope', CASE WHEN NOT s.imported THEN scope(s.used) END,
        'coverage_pct', percent((s.used).covered_us, s.expected_us),
        'cost', s.cost, 'currency', setting('Currency'), 'carbon_g', s.carbon_g, 'pue', s.pue,
        'states', (SELECT jsonb_agg(states ORDER BY runs DESC, state) FROM (
            SELECT state, count(*) AS runs, sum(energy_j) AS energy_j FROM chosen GROUP BY 1) states),
        'gpus', gpu_use(ids),
        'cei', (SELECT to_jsonb(c) - '{run_id,flops}'::text[] || jsonb_build_object(
                    'cei_gflop_per_j', s.cei, 'cei_tier', cei_tier(s.cei, (SELECT tiers FROM cei_tiers)))
                    || coalesce((SELECT jsonb_build_object('peers', peers, 'above_pct', above_pct)
                                 FROM sjoule.job_cei_rank WHERE run_id = c.run_id AND s.runs = 1), '{}')
                FROM sjoule.job_cei c WHERE c.run_id = ANY (ids) ORDER BY c.flops DESC LIMIT 1),
        'runtime', (SELECT to_jsonb(t) - 'run_id' || jsonb_build_object(
                        'run_eff', s.run_eff, 'slow_runs', s.slow_runs, 'slow_j', s.slow_j)
                    FROM sjoule.job_runtime t WHERE t.run_id = coalesce(s.slowest, last)),
        'dvfs', (SELECT jsonb_strip_nulls(to_jsonb(d)) FROM (
            SELECT bool_or(applied) AS applied, max(mode) AS mode, max(keep) AS keep,
                   max(reason) AS reason, max(stopped_by) AS stopped_by,
                   max(signal) AS signal, sum(lost_s) AS lost_s,
                   sum(lost_low_s) AS lost_low_s, sum(lost_high_s) AS lost_high_s,
                   sum(saved_j) AS saved_j, sum(saved_low_j) AS saved_low_j,
                   sum(saved_high_j) AS saved_high_j
            FROM sjoule.job_dvfs WHERE run_id = ANY (ids) HAVING count(*) > 0) d),
        'ipc', (SELECT round(sum(c.value) FILTER (WHERE c.name = 'instructions')
                             / nullif(sum(c.value) FILTER (WHERE c.name = 'cycles'), 0), 3)
                FROM parts p JOIN part_counters c ON c.part_id = p.id WHERE p.run_id = ANY (ids)),
        -- What the nodes beside the batch node drew while no step ran on them.
        'stepless_j', (SELECT joules(sum(total_uj(t.used)))
                       FROM runs r JOIN parts p ON p.run_id = r.id JOIN part_steps t ON t.part_id = p.id
                       WHERE r.id = ANY (ids) AND r.nnodes > 1 AND t.step = -1),
        'ghosts', (SELECT jsonb_agg(g) FROM (
            SELECT node, gpu_index, state, cause, pid, command, excess_w, excess_j
            FROM sjoule.ghost_events WHERE run_id = ANY (ids) AND kind = 'ghost'
            ORDER BY state <> 'open', excess_j DESC LIMIT 3) g),
        'timeline', power_slices(ids, least((filter ->> 'slices')::integer, 1000)))
    FROM sums s, sjoule.jobs j WHERE j.run_id = last;
END
$$;

-- What the server has priced of a run so far, and the rates for the energy that it has yet to hear of.
CREATE OR REPLACE FUNCTION footprint(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    run runs := (SELECT r FROM runs r WHERE id = (SELECT latest_run(filter)));
    present tariffs := (SELECT t FROM tariffs t
                        WHERE cluster = coalesce(run.cluster, filter ->> 'cluster')
                          AND valid_from <= now() ORDER BY valid_from DESC LIMIT 1);
BEGIN
    IF present.cluster IS NOT NULL THEN
        RETURN NEXT jsonb_build_object(
            'currency', setting('Currency'), 'cost_rate', present.cost_rate,
            'carbon_rate', present.carbon_rate, 'pue', present.pue_in_force,
            'energy_j', joules(total_uj(run.used))) || coalesce((
                SELECT jsonb_strip_nulls(jsonb_build_object('cost', cost, 'carbon_g', carbon_g, 'pue', pue))
                FROM sjoule.job_costs WHERE run_id = run.id), '{}');
    END IF;
END
$$;

REVOKE ALL ON FUNCTION named_runs, power_slices, gpu_use, explain_job, footprint FROM PUBLIC;
