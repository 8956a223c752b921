-- The private views of runs and steps, on which the public ones are built.

-- A run's energy in pieces that each lie within a quarter-hour. An imported run's is spread evenly,
-- and so is its node-time.
CREATE OR REPLACE VIEW run_pieces AS
SELECT p.run_id, q.node, date_trunc('hour', q.quarter, (SELECT zone FROM books)) AS hour,
       coalesce((q.used).covered_us, 0) AS node_us, coalesce(total_uj(q.used), 0) AS uj,
       coalesce((q.used).estimated_uj, 0) AS estimated_uj,
       coalesce((q.used).parts_uj, 0) AS parts_uj, coalesce((q.used).shared_uj, 0) AS shared_uj,
       q.quarter
FROM parts p
JOIN part_quarters q ON q.part_id = p.id AND q.quarter BETWEEN p.first_quarter AND p.last_quarter
UNION ALL
SELECT r.id, NULL, date_trunc('hour', quarter, (SELECT zone FROM books)),
       CASE WHEN r.node_s IS NULL OR s.all_us = 0 THEN (s.to_us - s.from_us) * r.nnodes
            ELSE div(1e6 * r.node_s * s.to_us, s.all_us)
                 - div(1e6 * r.node_s * s.from_us, s.all_us) END,
       coalesce(CASE WHEN s.all_us = 0 THEN b.uj
                     ELSE div(b.uj * s.to_us, s.all_us) - div(b.uj * s.from_us, s.all_us) END, 0),
       CASE WHEN b.estimated_uj <> 0 AND s.all_us <> 0
            THEN div(b.estimated_uj * s.to_us, s.all_us) - div(b.estimated_uj * s.from_us, s.all_us)
            ELSE 0 END,
       0, 0, quarter
FROM runs r
CROSS JOIN LATERAL (SELECT (r.used).other_uj - r.unbilled_uj AS uj,
                           (r.used).estimated_uj - r.unbilled_uj AS estimated_uj) b
CROSS JOIN generate_series(quarter_of(r.start_time), r.until_time, '15 min') quarter
CROSS JOIN LATERAL (
    SELECT micros(greatest(quarter, r.start_time) - r.start_time) AS from_us,
           micros(least(quarter + '15 min', r.until_time) - r.start_time) AS to_us,
           micros(r.until_time - r.start_time) AS all_us OFFSET 0) s
WHERE r.imported;

-- The columns of runs, and what follows from them alone. They are spelt out because a view can gain
-- columns only at its end, and r.* would put a new column of the table in the middle.
CREATE OR REPLACE VIEW run_facts AS
SELECT r.id, r.cluster, r.job_id, r.restart, r.uid, r.nodes_hash, r.nnodes, r.user_name, r.gid,
       r.account, r.partition, r.nodelist, r.comment, r.tag, r.job_name, r.qos, r.array_job_id,
       r.array_task_id, r.het_job_id, r.het_job_offset, r.slurm_cpus, r.submit_time, r.slurm_start,
       r.slurm_end, r.slurm_elapsed_s, r.state, r.state_rank, r.status, r.start_time, r.until_time,
       r.ended, r.lost, r.paused, r.nodes_reported, r.nodes_ended, r.node_cpus, r.used,
       r.suspended_us, r.expected_us, r.heard_at, r.give_up_at, r.imported, r.doubt, r.queued_at,
       r.seen_until, f.final,
       -- A final state waits a moment for the last nodes, so that it comes with the whole energy.
       CASE WHEN r.state IS NOT NULL AND (f.final OR now() > r.heard_at + interval '5 s')
                THEN r.state
            WHEN f.final AND r.lost THEN 'NODE_FAIL'
            WHEN f.final THEN 'UNKNOWN'
            WHEN r.ended THEN 'COMPLETING'
            WHEN r.paused THEN 'SUSPENDED'
            ELSE 'RUNNING' END AS shown_state,
       CASE WHEN r.ended OR f.final THEN r.until_time END AS end_time,
       seconds(r.until_time - r.start_time, r.suspended_us) AS elapsed_s,
       joules(total_uj(r.used)) AS energy_j,
       greatest(r.slurm_cpus, r.node_cpus) AS ncpus,
       CASE WHEN r.imported THEN 'imported' ELSE source(r.used) END AS source,
       CASE WHEN NOT r.imported THEN scope(r.used) END AS scope,
       -- Nobody knows how long a run went on after all its nodes fell silent.
       CASE WHEN NOT r.imported AND (r.ended OR NOT f.final)
            THEN percent((r.used).covered_us, r.expected_us) END AS coverage_pct
FROM runs r
CROSS JOIN LATERAL (
    SELECT (r.nodes_ended >= r.nnodes AND r.state IS NOT NULL) OR now() >= r.give_up_at AS final) f;

-- A run's steps, over its nodes. The unnumbered steps take what the others leave, so they last as
-- long as the job.
CREATE OR REPLACE VIEW step_sums AS
SELECT p.run_id, s.step, max(s.name) AS name, NULL AS state, max(s.status) AS status,
       count(*) AS reported, greatest(max(s.nnodes), count(*))::integer AS nnodes,
       sum(t.cpus)::integer AS ncpus, array_agg(p.node) AS nodes, NULL AS nodelist,
       min(t.start_time) AS start_time, max(t.until_time) AS until_time,
       bool_and(t.ended) AS ended,
       seconds(max(t.until_time) - min(t.start_time), max(t.suspended_us)) AS elapsed_s,
       sum(total_uj(s.used)) AS uj, sum((s.used).cpu_uj) AS cpu_uj, sum((s.used).mem_uj) AS mem_uj,
       sum((s.used).gpu_uj) AS gpu_uj, sum((s.used).other_uj) AS other_uj,
       CASE WHEN 100 * sum((s.used).estimated_uj) > sum(total_uj(s.used)) THEN 'estimated'
            WHEN 100 * sum((s.used).shared_uj) > sum(total_uj(s.used)) THEN 'shared'
            WHEN sum(total_uj(s.used)) > 0 THEN 'measured' END AS source,
       CASE WHEN 100 * sum((s.used).parts_uj) > sum(total_uj(s.used)) THEN 'parts'
            WHEN sum(total_uj(s.used)) > 0 THEN 'node' END AS scope,
       sum(micros(t.until_time - t.start_time)) AS span_us, sum(t.covered_us) AS covered_us,
       sum((s.used).estimated_uj) AS estimated_uj
FROM parts p
JOIN part_steps s ON s.part_id = p.id
CROSS JOIN LATERAL (
    SELECT CASE WHEN s.step < 0 THEN p.start_time ELSE s.start_time END AS start_time,
           CASE WHEN s.step < 0 THEN p.until_time ELSE s.until_time END AS until_time,
           CASE WHEN s.step < 0 THEN p.ended ELSE s.ended END AS ended,
           CASE WHEN s.step < 0 THEN p.cpus ELSE s.cpus END AS cpus,
           CASE WHEN s.step < 0 THEN (p.used).covered_us ELSE (s.used).covered_us END AS covered_us,
           CASE WHEN s.step < 0 THEN (p.used).suspended_us ELSE (s.used).suspended_us END
               AS suspended_us) t
GROUP BY p.run_id, s.step
UNION ALL
SELECT run_id, step, name, state, status, nnodes, nnodes, ncpus, NULL, nodelist, start_time,
       until_time, true, elapsed_s, uj, NULL, NULL, NULL, NULL, 'imported', NULL, NULL, NULL, NULL
FROM imported_steps;

CREATE OR REPLACE FUNCTION step_end_state(step bigint, status integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN step = -1 OR status = 0 THEN 'COMPLETED'
                WHEN status & 127 > 0 THEN 'CANCELLED'
                WHEN status > 0 THEN 'FAILED'
                ELSE 'UNKNOWN' END
$$;

-- A running run's Elapsed, by the rule of accounting/reports/job_rows.c.
CREATE OR REPLACE FUNCTION elapsed_so_far(paused boolean, slurm_start timestamptz,
    start_time timestamptz, until_time timestamptz, suspended_us numeric)
RETURNS numeric LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN paused THEN round(seconds(until_time - start_time, suspended_us))
                ELSE greatest(whole_s(now()) - whole_s(coalesce(slurm_start, start_time))
                              - round(coalesce(suspended_us, 0) * 0.000001), 0) END
$$;

CREATE OR REPLACE FUNCTION latest_run(filter jsonb) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT r.id FROM runs r
    WHERE r.job_id = (filter ->> 'job_id')::bigint
      AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
      AND r.restart = coalesce((filter ->> 'restart')::integer, r.restart)
      AND r.uid = coalesce((filter ->> 'uid')::bigint, r.uid)
    ORDER BY r.start_time DESC LIMIT 1
$$;

REVOKE ALL ON FUNCTION elapsed_so_far, latest_run FROM PUBLIC;
