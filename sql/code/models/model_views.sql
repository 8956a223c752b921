-- The views of the runtime and power models. docs/models.md has the method.

CREATE VIEW sjoule.job_runtime AS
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

-- One model's errors on different nodes do not cancel, so they are added.
CREATE VIEW sjoule.job_estimate AS
SELECT p.run_id, joules(sum((p.used).estimated_uj)) AS estimated_j,
       round(joules(sum((p.used).estimated_uj * e.error)), 6) AS estimate_error_j,
       round(100 * sum((p.used).estimated_uj * e.error) / sum((p.used).estimated_uj), 1)
           AS estimate_error_pct,
       (array_agg(e.basis ORDER BY (p.used).estimated_uj DESC))[1] AS estimate_basis
FROM parts p
JOIN runs r ON r.id = p.run_id
LEFT JOIN part_profiles f ON f.part_id = p.id
LEFT JOIN node_types t ON (t.cluster, t.node) = (r.cluster, p.node)
CROSS JOIN LATERAL (SELECT coalesce(f.estimate_error, t.estimate_error)::numeric AS error,
                           coalesce(f.estimate_basis, t.estimate_basis) AS basis) e
WHERE (p.used).estimated_uj > 0
GROUP BY p.run_id;

CREATE VIEW sjoule.node_estimates AS
SELECT cluster, node, node_type, estimate_basis,
       round(100 * estimate_error::numeric, 1) AS estimate_error_pct, meter_doubt
FROM node_types;

CREATE VIEW sjoule.models AS
SELECT cluster, kind, node_type, nullif(basis, '') AS basis, version, body ->> 'method' AS method,
       installed_by, installed_at,
       id = max(id) OVER (PARTITION BY cluster, kind, node_type, basis) AS in_use
FROM models;

COMMENT ON VIEW sjoule.job_runtime IS
    'A run''s efficiency and predicted time. It has a row once all of its nodes have ended.';
COMMENT ON VIEW sjoule.job_estimate IS 'The error bar of each run that has estimated energy.';
COMMENT ON VIEW sjoule.node_estimates IS 'Each node''s type, and how its power is estimated.';
COMMENT ON VIEW sjoule.models IS 'The runtime and power models that were installed.';

DO $$
DECLARE
    said record;
BEGIN
    FOR said IN SELECT * FROM (VALUES
        ('job_runtime.run_id', 'The run, as in jobs.'),
        ('job_runtime.app', 'The executable that used most of its CPU time.'),
        ('job_runtime.node_type', 'The processor and CPU count of most of its nodes.'),
        ('job_runtime.basis', 'cycles, or cpu_time where its cycles were not counted.'),
        ('job_runtime.cores', 'Its cores; its hardware threads, if it used more than its cores.'),
        ('job_runtime.clock_ghz', 'The peak clock, or the mean that frequency control chose.'),
        ('job_runtime.efficiency', 'Cycles / (cores x peak clock x elapsed), or so for CPU time.'),
        ('job_runtime.core_imbalance', '1 - mean core / busiest core: 0 is even.'),
        ('job_runtime.node_imbalance', '1 - mean node / busiest node: 0 is even.'),
        ('job_runtime.pred_elapsed_s', 'The time predicted for its work, blind to its real time.'),
        ('job_runtime.pred_low_s', 'The lower end of the 90% prediction interval.'),
        ('job_runtime.pred_high_s', 'The upper end of the 90% prediction interval.'),
        ('job_runtime.run_eff', 'Predicted / measured time: below 1 is slower than predicted.'),
        ('job_runtime.model_version', 'default, median, or a version in models.'),
        ('job_runtime.slow_cause',
         'If far slower: idle cores, imbalance, I/O wait, slow node or low clock.'),
        ('job_runtime.slow_detail', 'The evidence for that cause, in words.'),
        ('job_runtime.not_judged', 'Why it is neither flagged nor cleared, in words.'),
        ('job_estimate.run_id', 'The run, as in jobs.'),
        ('job_estimate.estimated_j', 'The part of its energy that came from a model.'),
        ('job_estimate.estimate_error_j', 'Nine workloads in ten are within this, either way.'),
        ('job_estimate.estimate_error_pct', 'The same, as a share of estimated_j.'),
        ('job_estimate.estimate_basis', 'size, tdp, configured, file, twins or history.'),
        ('node_estimates.cluster', 'The cluster''s name.'),
        ('node_estimates.node', 'The node''s name in Slurm.'),
        ('node_estimates.node_type', 'Its processor and CPU count.'),
        ('node_estimates.estimate_basis', 'size, tdp, configured, file, twins or history.'),
        ('node_estimates.estimate_error_pct', 'Nine workloads in ten are within this.'),
        ('node_estimates.meter_doubt', 'Why its meters'' readings are implausible, if they are.'),
        ('models.cluster', 'The cluster''s name.'),
        ('models.kind', 'runtime or power.'),
        ('models.node_type', 'The nodes that it is for.'),
        ('models.basis', 'For a runtime model, cycles or cpu_time.'),
        ('models.version', 'The checksum of its file.'),
        ('models.method', 'The candidate that won.'),
        ('models.installed_by', 'The user who installed it.'),
        ('models.installed_at', 'When it was installed.'),
        ('models.in_use', 'Whether no later one has replaced it.')) AS columns (name, words)
    LOOP
        EXECUTE format('COMMENT ON COLUMN sjoule.%s IS %L', said.name, said.words);
    END LOOP;
END
$$;
