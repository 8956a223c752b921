-- The public views of jobs and their parts.

CREATE OR REPLACE VIEW sjoule.job_timeline AS
SELECT r.id AS run_id, r.cluster, r.job_id, p.node,
       b.offset_us * 0.000001 AS offset_s,
       p.start_time + b.offset_us * interval '1 microsecond' AS start_time,
       d.duration_us * 0.000001 AS duration_s,
       joules(b.uj) AS energy_j,
       round(b.uj / nullif(d.duration_us, 0), 3) AS power_w
FROM runs r
JOIN parts p ON p.run_id = r.id
CROSS JOIN LATERAL (
    SELECT g.offset_us + (bucket.number - 1) * g.width_us AS offset_us, g.width_us,
           sum(bucket.uj) AS uj
    FROM pages g CROSS JOIN unnest(g.uj) WITH ORDINALITY AS bucket (uj, number)
    WHERE g.part_id = p.id
    GROUP BY 1, 2) b
CROSS JOIN LATERAL (
    SELECT least(b.width_us, micros(p.until_time - p.start_time) - b.offset_us) AS duration_us) d;

SELECT explain_view('job_timeline',
    'A run''s energy on each node, in buckets that widen as it goes on.',
    'offset_s', 'The bucket''s start, from the run''s start on that node.',
    'power_w', 'Mean power in the bucket.');

CREATE OR REPLACE VIEW sjoule.job_counters AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, p.node, c.name AS counter, c.value,
       c.sampled AS estimated
FROM runs r
JOIN parts p ON p.run_id = r.id
JOIN part_counters c ON c.part_id = p.id;

SELECT explain_view('job_counters', 'Performance counters, for each run and node.',
    'counter', 'Such as cycles or instructions.',
    'value', 'The count, scaled for the time in which it was not counted.',
    'estimated', 'Whether the event was only sampled, for some or all of the run.');

CREATE OR REPLACE VIEW sjoule.jobs AS
SELECT r.id AS run_id, r.cluster, r.job_id, nullif(r.restart, -1) AS restart_count,
       r.array_job_id, r.array_task_id, r.het_job_id, r.het_job_offset,
       r.job_name, nullif(r.uid, -1) AS uid, r.user_name, r.gid, r.account, r.partition, r.qos,
       r.tag, r.comment, r.nodelist, r.nnodes, r.ncpus,
       r.shown_state AS state,
       (r.status >> 8) & 255 AS exit_code,
       r.status & 127 AS exit_signal,
       r.final,
       r.nodes_reported,
       r.submit_time, r.start_time, r.end_time,
       r.until_time AS measured_until,
       r.elapsed_s,
       coalesce(r.suspended_us, 0) * 0.000001 AS suspended_s,
       r.slurm_start AS slurm_start_time, r.slurm_end AS slurm_end_time, r.slurm_elapsed_s,
       r.energy_j,
       joules((r.used).cpu_uj) AS cpu_j,
       joules((r.used).mem_uj) AS mem_j,
       joules((r.used).gpu_uj) AS gpu_j,
       CASE WHEN NOT r.imported THEN joules((r.used).other_uj) END AS other_j,
       CASE WHEN r.energy_j IS NOT NULL THEN joules((r.used).estimated_uj) END AS estimated_j,
       CASE WHEN r.energy_j IS NOT NULL THEN joules((r.used).integrated_uj) END AS integrated_j,
       round(r.energy_j / nullif(r.elapsed_s, 0), 3) AS mean_power_w,
       CASE WHEN (r.used).gpu_uj IS NOT NULL THEN (
           SELECT joules(sum(g.idle_uj)) FROM parts p JOIN part_gpus g ON g.part_id = p.id
           WHERE p.run_id = r.id AND g.told_us > 0) END AS idle_gpu_j,
       coalesce((SELECT joules(sum(e.excess_uj)) FROM episodes e
                 WHERE e.run_id = r.id AND e.kind = 'ghost'),
                CASE WHEN (r.used).gpu_uj > 0 THEN 0 END) AS ghost_j,
       CASE WHEN NOT r.imported THEN (SELECT d.saved_j FROM sjoule.job_dvfs d WHERE d.run_id = r.id) END
           AS dvfs_saved_j,
       CASE WHEN NOT r.imported THEN (SELECT d.slowdown_pct FROM sjoule.job_dvfs d WHERE d.run_id = r.id) END
           AS dvfs_slowdown_pct,
       (SELECT c.cost FROM sjoule.job_costs c WHERE c.run_id = r.id) AS cost,
       (SELECT c.carbon_g FROM sjoule.job_costs c WHERE c.run_id = r.id) AS carbon_g,
       CASE WHEN NOT r.imported AND (r.used).estimated_uj > 0 THEN (
           SELECT e.estimate_error_j FROM sjoule.job_estimate e WHERE e.run_id = r.id) END
           AS estimate_error_j,
       c.flops, c.flops_source, c.precision, c.cei_gflop_per_j, c.cei_tier,
       t.efficiency, t.pred_elapsed_s, t.run_eff, t.slow_cause,
       r.source, r.scope, r.coverage_pct,
       r.doubt AS energy_doubt,
       (SELECT s.sluid FROM run_sluids s WHERE s.run_id = r.id ORDER BY s.place, s.sluid LIMIT 1)
           COLLATE "default" AS sluid
FROM run_facts r
LEFT JOIN sjoule.job_cei c ON c.run_id = r.id
LEFT JOIN sjoule.job_runtime t ON t.run_id = r.id;

SELECT explain_view('jobs', 'One row for each run of a job. Slurm reuses ids, so join on run_id.',
    'restart_count', 'How often it had been requeued before this run; NULL if an import did not tell.',
    'het_job_id', 'The heterogeneous job that it is a component of.',
    'het_job_offset', 'Its place among those components.',
    'gid', 'The group that it ran as.',
    'qos', 'Its quality of service.',
    'comment', 'From --comment.',
    'final', 'Whether every node has reported its end, or FinalTimeout has passed. Late records still count.',
    'nodes_reported', 'How many of its nodes have sent records.',
    'submit_time', 'When it was submitted, or requeued.',
    'start_time', 'Its first prolog.',
    'end_time', 'Its last epilog; NULL while it runs.',
    'suspended_s', 'Time for which it was suspended.',
    'slurm_start_time', 'Start, as sacct shows it.',
    'slurm_end_time', 'End, as sacct shows it.',
    'slurm_elapsed_s', 'Elapsed, as sacct shows it.',
    'integrated_j', 'The part of the energy from readings of power, in place of a counter.',
    'ghost_j', 'What GPUs that it left awake drew afterwards above their floor. It is not in energy_j.',
    'dvfs_slowdown_pct', 'How much longer frequency control made it take.',
    'estimate_error_j', 'The error bar of estimated_j.',
    'flops', 'Floating-point operations in all.',
    'flops_source', 'counted, estimated or declared.',
    'precision', 'The precision of most of its FLOPs.',
    'cei_gflop_per_j', 'Compute energy intensity: GFLOP for each joule.',
    'cei_tier', 'Excellent, Good, Moderate or Poor, against the median of the run''s peers or by CeiTiers.',
    'efficiency', 'The share of its cores'' cycles that it used.',
    'pred_elapsed_s', 'The time predicted for its work.',
    'run_eff', 'Predicted / measured time: below 1 is slower than predicted.',
    'slow_cause', 'Why it was far slower than predicted, if it was.',
    'energy_doubt', 'Why its meter, or the figure that sacct gave, is in doubt.',
    'sluid', 'Slurm''s unique id of the run, from Slurm 24.11. A resized run keeps its first.');

-- Apart from jobs, because it reads the whole timeline of every node. A peak lasts a second or
-- more: a last sliver would show the meter's steps, not the job's power.
CREATE OR REPLACE VIEW sjoule.job_peaks AS
SELECT r.id AS run_id, r.cluster, r.job_id,
       round(greatest(
           (SELECT max(watts)
            FROM (SELECT sum(watts) AS watts
                  FROM (SELECT floor(t.offset_s) AS second,
                               sum(t.energy_j) / sum(t.duration_s) AS watts
                        FROM sjoule.job_timeline t WHERE t.run_id = r.id
                        GROUP BY t.node, 1 HAVING sum(t.duration_s) > 0.5) of_node
                  GROUP BY second) of_job),
           total_uj(r.used) / nullif(micros(r.until_time - r.start_time), 0)), 3) AS max_power_w
FROM runs r;

SELECT explain_view('job_peaks',
    'Each run''s peak. It reads whole timelines, so ask for a few runs at a time.',
    'max_power_w', 'The highest power over a second or more, summed over nodes.');

CREATE OR REPLACE VIEW sjoule.job_nodes AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, p.node, p.cpus AS ncpus, p.start_time,
       CASE WHEN p.ended THEN p.until_time END AS end_time,
       p.until_time AS measured_until,
       seconds(p.until_time - p.start_time, (p.used).suspended_us) AS elapsed_s,
       joules(total_uj(p.used)) AS energy_j,
       joules((p.used).cpu_uj) AS cpu_j,
       joules((p.used).mem_uj) AS mem_j,
       joules((p.used).gpu_uj) AS gpu_j,
       joules((p.used).other_uj) AS other_j,
       source(p.used) AS source,
       scope(p.used) AS scope,
       p.interval_us * 0.000001 AS resolution_s,
       percent((p.used).covered_us, micros(p.until_time - p.start_time)) AS coverage_pct
FROM runs r
JOIN parts p ON p.run_id = r.id;

SELECT explain_view('job_nodes', 'One row for each node of a run. They add up to the run.',
    'resolution_s', 'How often the node was sampled.');

CREATE OR REPLACE VIEW sjoule.job_gpus AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, p.node, g.gpu_index, g.name AS gpu,
       joules(g.uj) AS energy_j,
       round(g.uj / nullif(g.covered_us, 0), 3) AS mean_power_w,
       CASE WHEN g.told_us > 0 THEN joules(g.idle_uj) END AS idle_j,
       round(100.0 * g.busy_us / nullif(g.told_us, 0), 1) AS busy_pct,
       CASE WHEN g.busy_us > 0 THEN false
            WHEN g.told_us > 0 AND g.told_us + coalesce((p.used).suspended_us, 0) + 2000000
                                   >= 0.95 * g.covered_us THEN true END AS never_used,
       CASE WHEN 100 * g.estimated_uj > g.uj THEN 'estimated'
            WHEN 100 * g.shared_uj > g.uj THEN 'shared' ELSE 'measured' END AS source,
       percent(g.covered_us, micros(p.until_time - p.start_time)) AS coverage_pct,
       g.allocated,
       -- Where Slurm gave more than was asked for, those that worked count first.
       CASE WHEN NOT g.allocated OR r.asked_gpus IS NULL THEN g.allocated
            ELSE r.asked_gpus > (
                SELECT count(*) FROM part_gpus o WHERE o.part_id = p.id AND o.allocated
                AND (o.busy_us = 0, o.gpu_index) < (g.busy_us = 0, g.gpu_index)) END AS asked_for,
       round(100.0 * g.memory_us / nullif(g.activity_us, 0), 1) AS memory_active_pct,
       round(100.0 * nullif(g.pipes_us, 0) / nullif(g.activity_us, 0), 1) AS pipes_active_pct
FROM runs r
JOIN parts p ON p.run_id = r.id
JOIN part_gpus g ON g.part_id = p.id;

SELECT explain_view('job_gpus', 'One row for each GPU that a run paid for.',
    'allocated', 'Whether Slurm gave it to the run. A run that holds every core pays for the others too.',
    'asked_for', 'Whether the run asked for it, and did not just get it with a whole node.',
    'idle_j', 'The part of the energy drawn without utilisation.',
    'busy_pct', 'The share of the time with utilisation.',
    'memory_active_pct', 'The share of its cycles with DRAM traffic, where it tells that.',
    'pipes_active_pct', 'The shares of its FP64, FP32 and tensor pipes, added up; NULL if it told of none.',
    'never_used', 'Whether it ran no work at all; NULL unless nearly all of the job''s activity is known.',
    'source', 'measured, shared or estimated: the weakest that is over 1%.');

CREATE OR REPLACE VIEW sjoule.steps AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name,
       n.step_id,
       s.step AS step_order,
       coalesce(s.name, n.step_id) AS step_name,
       CASE WHEN NOT s.ended AND r.shown_state IN ('RUNNING', 'SUSPENDED') THEN r.shown_state
            ELSE coalesce(s.state, step_end_state(s.step, s.status)) END AS state,
       (s.status >> 8) & 255 AS exit_code,
       s.status & 127 AS exit_signal,
       s.nnodes, s.ncpus,
       CASE WHEN r.imported THEN s.nodelist
            WHEN s.nnodes = r.nnodes AND r.nodelist IS NOT NULL THEN r.nodelist
            WHEN s.reported = 1 THEN s.nodes[1]
            ELSE hostlist(s.nodes) END AS nodelist,
       s.start_time,
       CASE WHEN s.ended OR r.end_time IS NOT NULL THEN s.until_time END AS end_time,
       s.elapsed_s,
       joules(s.uj) AS energy_j,
       joules(s.cpu_uj) AS cpu_j,
       joules(s.mem_uj) AS mem_j,
       joules(s.gpu_uj) AS gpu_j,
       joules(s.other_uj) AS other_j,
       round(joules(s.uj) / nullif(s.elapsed_s, 0), 3) AS mean_power_w,
       CASE WHEN s.uj = 0 THEN r.source ELSE s.source END AS source,
       CASE WHEN s.uj = 0 THEN r.scope ELSE s.scope END AS scope,
       percent(s.covered_us, s.span_us + (s.nnodes - s.reported)
                                         * micros(s.until_time - s.start_time)) AS coverage_pct,
       joules(s.estimated_uj) AS estimated_j
FROM run_facts r
-- OFFSET keeps this a look-up for each run; as a join it would first sum the steps of all runs.
CROSS JOIN LATERAL (SELECT * FROM step_sums WHERE run_id = r.id OFFSET 0) s
CROSS JOIN LATERAL (
    SELECT CASE s.step WHEN -3 THEN 'batch' WHEN -2 THEN 'interactive' WHEN -1 THEN 'extern'
                       ELSE s.step::text END AS step_id) n;

SELECT explain_view('steps', 'One row for each step of a run. They add up to the run.',
    'step_id', 'A number, batch, extern or interactive.',
    'step_order', 'The same as a number: batch is -3, interactive -2 and extern -1.',
    'step_name', 'From srun -J, or else its program.');

CREATE OR REPLACE VIEW sjoule.job_quarters AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, r.account, q.node, q.quarter,
       joules(total_uj(q.used)) AS energy_j,
       joules((q.used).cpu_uj) AS cpu_j,
       joules((q.used).mem_uj) AS mem_j,
       joules((q.used).gpu_uj) AS gpu_j,
       joules((q.used).other_uj) AS other_j,
       source(q.used) AS source,
       scope(q.used) AS scope
FROM runs r
JOIN parts p ON p.run_id = r.id
JOIN part_quarters q ON q.part_id = p.id AND q.quarter BETWEEN p.first_quarter AND p.last_quarter;

SELECT explain_view('job_quarters',
    'A run''s energy on each node in each UTC quarter-hour. It is never thinned.',
    'quarter', 'The start of the quarter-hour.');
