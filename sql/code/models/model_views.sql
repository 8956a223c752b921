-- The views of the runtime and power models. docs/models.md has the method.

CREATE OR REPLACE VIEW sjoule.job_runtime AS
SELECT run_id, app, node_type, basis, cores::numeric AS cores,
       round(clock_ghz::numeric, 3) AS clock_ghz,
       round(efficiency::numeric, 4) AS efficiency,
       round(core_imbalance::numeric, 3) AS core_imbalance,
       round(node_imbalance::numeric, 3) AS node_imbalance,
       round(pred_s::numeric, 3) AS pred_elapsed_s,
       round(pred_low_s::numeric, 3) AS pred_low_s,
       round(pred_high_s::numeric, 3) AS pred_high_s,
       round((pred_s / nullif(elapsed_s, 0))::numeric, 3) AS run_eff,
       model_version, slow_cause, slow_detail, not_judged
FROM run_runtimes;

SELECT explain_view('job_runtime',
    'A run''s efficiency and predicted time. It has a row once all of its nodes have ended.',
    'run_id', 'The run, as in jobs.',
    'app', 'The executable that used most of its CPU time.',
    'node_type', 'The processor and CPU count of most of its nodes.',
    'basis', 'cycles, or cpu_time where its cycles were not counted.',
    'cores', 'Its cores; its hardware threads, if it used more than its cores.',
    'clock_ghz', 'The peak clock, or the mean that frequency control chose.',
    'efficiency', 'Cycles / (cores x peak clock x elapsed), or so for CPU time.',
    'core_imbalance', '1 - mean core / busiest core: 0 is even.',
    'node_imbalance', '1 - mean node / busiest node: 0 is even.',
    'pred_elapsed_s', 'The time predicted for its work, blind to its real time.',
    'pred_low_s', 'The lower end of the 90% prediction interval.',
    'pred_high_s', 'The upper end of the 90% prediction interval.',
    'run_eff', 'Predicted / measured time: below 1 is slower than predicted.',
    'model_version', 'default, median, or a version in models.',
    'slow_cause', 'If far slower: idle cores, imbalance, I/O wait, slow node or low clock.',
    'slow_detail', 'The evidence for that cause, in words.',
    'not_judged', 'Why it is neither flagged nor cleared, in words.');

-- One model's errors on different nodes do not cancel, so they are added.
CREATE OR REPLACE VIEW sjoule.job_estimate AS
SELECT p.run_id, joules(sum((p.used).estimated_uj)) AS estimated_j,
       CASE WHEN bool_and(e.is_of_model)
            THEN round(joules(sum((p.used).estimated_uj * e.error)), 6) END AS estimate_error_j,
       CASE WHEN bool_and(e.is_of_model)
            THEN round(100 * sum((p.used).estimated_uj * e.error) / sum((p.used).estimated_uj), 1)
       END AS estimate_error_pct,
       (array_agg(e.basis ORDER BY (p.used).estimated_uj DESC))[1] AS estimate_basis
FROM parts p
JOIN runs r ON r.id = p.run_id
LEFT JOIN part_profiles f ON f.part_id = p.id
LEFT JOIN node_types t ON (t.cluster, t.node) = (r.cluster, p.node)
CROSS JOIN LATERAL (SELECT coalesce(f.estimate_error, t.estimate_error)::numeric AS error,
                           coalesce(f.estimate_basis, t.estimate_basis) AS basis,
                           -- Nothing is known of the error where a faulty meter's energy was divided.
                           r.doubt IS NULL AND coalesce((p.late).estimated_uj, 0) = 0
                               AND NOT EXISTS (SELECT FROM part_gpus g
                                               WHERE g.part_id = p.id AND g.estimated_uj > 0)
                               AS is_of_model) e
WHERE (p.used).estimated_uj > 0
GROUP BY p.run_id;

SELECT explain_view('job_estimate', 'The error bar of each run that has estimated energy.',
    'run_id', 'The run, as in jobs.',
    'estimated_j', 'The part of its energy that came from a model.',
    'estimate_error_j', 'Nine workloads in ten are within this, either way. NULL if a meter was at fault.',
    'estimate_error_pct', 'The same, as a share of estimated_j.',
    'estimate_basis', 'size, tdp, configured, file, twins or history.');

CREATE OR REPLACE VIEW sjoule.node_estimates AS
SELECT cluster, node, node_type, estimate_basis,
       round(100 * estimate_error::numeric, 1) AS estimate_error_pct, meter_doubt
FROM node_types;

SELECT explain_view('node_estimates', 'Each node''s type, and how its power is estimated.',
    'cluster', 'The cluster''s name.',
    'node', 'The node''s name in Slurm.',
    'node_type', 'Its processor and CPU count.',
    'estimate_basis', 'size, tdp, configured, file, twins or history.',
    'estimate_error_pct', 'Nine workloads in ten are within this.',
    'meter_doubt', 'Why its meters'' readings are implausible, if they are.');

CREATE OR REPLACE VIEW sjoule.models AS
SELECT cluster, kind, node_type, nullif(basis, '') AS basis, version, body ->> 'method' AS method,
       installed_by, installed_at,
       id = max(id) OVER (PARTITION BY cluster, kind, node_type, basis) AS in_use
FROM models;

SELECT explain_view('models', 'The runtime and power models that were installed.',
    'cluster', 'The cluster''s name.',
    'kind', 'runtime or power.',
    'node_type', 'The nodes that it is for.',
    'basis', 'For a runtime model, cycles or cpu_time.',
    'version', 'The checksum of its file.',
    'method', 'The candidate that won.',
    'installed_by', 'The user who installed it.',
    'installed_at', 'When it was installed.',
    'in_use', 'Whether no later one has replaced it.');
