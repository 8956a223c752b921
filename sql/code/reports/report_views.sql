-- The views of jobs' sums. Days and months are those of TimeZone.

CREATE OR REPLACE VIEW sjoule.job_usage AS
SELECT h.cluster, (u.start AT TIME ZONE b.zone)::date AS day, nullif(h.uid, -1) AS uid,
       nullif(h.user_name, '') AS user_name, nullif(h.account, '') AS account,
       nullif(h.partition, '') AS partition, nullif(h.tag, '') AS tag,
       h.kind = 'imported' AS imported, u.late AS adjustment, u.jobs,
       round(u.node_us / 3.6e9, 6) AS node_hours, joules(nullif(u.uj, 0)) AS energy_j,
       joules(u.estimated_uj) AS estimated_j, joules(u.parts_uj) AS parts_j,
       CASE WHEN u.uj <> 0 THEN amount(u.priced) END AS cost,
       CASE WHEN u.uj <> 0 THEN amount(u.emitted) END AS carbon_g,
       joules(u.saved_uj) AS dvfs_saved_j
FROM usage_spans u
JOIN holders h ON h.id = u.holder_id
CROSS JOIN books b
WHERE u.span = 'day' AND h.kind IN ('job', 'imported') AND (u.jobs, u.node_us, u.uj) <> (0, 0, 0);

SELECT explain_view('job_usage',
    'Jobs'' sums for each day, user, account, partition and tag, split at midnight.',
    'imported', 'Whether these jobs came from sacct.',
    'adjustment', 'Whether this came late for a closed month, and was carried to this day.');

CREATE OR REPLACE VIEW sjoule.user_summary AS
SELECT s.cluster, nullif(s.uid, -1) AS uid, nullif(s.user_name, '') AS user_name,
       (s.start AT TIME ZONE b.zone)::date AS month, s.jobs,
       round(s.node_us / 3.6e9, 6) AS node_hours, joules(nullif(s.uj, 0)) AS energy_j,
       joules(s.estimated_uj) AS estimated_j, joules(s.imported_uj) AS imported_j,
       CASE WHEN s.uj <> 0 THEN amount(s.priced) END AS cost,
       CASE WHEN s.uj <> 0 THEN amount(s.emitted) END AS carbon_g,
       j.median_cei_gflop_per_j, j.median_run_eff, j.median_efficiency, j.idle_gpu_j, j.ghost_j,
       joules(s.saved_uj) AS dvfs_saved_j
FROM (SELECT h.cluster, h.uid, h.user_name, u.start, sum(u.jobs)::bigint AS jobs,
             sum(u.node_us) AS node_us, sum(u.uj) AS uj, sum(u.estimated_uj) AS estimated_uj,
             coalesce(sum(u.uj) FILTER (WHERE h.kind = 'imported'), 0) AS imported_uj,
             sum(u.priced) AS priced, sum(u.emitted) AS emitted, sum(u.saved_uj) AS saved_uj
      FROM usage_spans u JOIN holders h ON h.id = u.holder_id
      WHERE u.span = 'month' AND h.kind IN ('job', 'imported')
        AND (u.jobs, u.node_us, u.uj) <> (0, 0, 0)
      GROUP BY 1, 2, 3, 4) s
CROSS JOIN books b
LEFT JOIN LATERAL (
    SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY j.cei_gflop_per_j) AS median_cei_gflop_per_j,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY j.run_eff) AS median_run_eff,
           percentile_cont(0.5) WITHIN GROUP (ORDER BY j.efficiency) AS median_efficiency,
           sum(j.idle_gpu_j) AS idle_gpu_j, sum(j.ghost_j) AS ghost_j
    FROM runs r
    CROSS JOIN LATERAL (SELECT cei_gflop_per_j, run_eff, efficiency, idle_gpu_j, ghost_j
                        FROM sjoule.jobs WHERE run_id = r.id OFFSET 0) j
    -- By the index, a plan would show a coordinator how many jobs a user has in other accounts.
    WHERE CASE WHEN may_see_plans() THEN r.uid ELSE opaque(r.uid) END = s.uid
      AND r.seen_until >= s.start
      AND r.queued_at < shifted(s.start, '1 month 1 day', b.zone)
      AND r.start_time >= s.start AND r.start_time < shifted(s.start, '1 month', b.zone)
      AND (r.cluster, coalesce(r.user_name, '')) = (s.cluster, s.user_name)) j ON true;

SELECT explain_view('user_summary',
    'One row for each user and month. Medians and GPU figures are of the jobs begun in it.',
    'median_cei_gflop_per_j', 'The median of their jobs'' CEI.',
    'median_run_eff', 'The median of predicted / measured time.',
    'median_efficiency', 'The median share of their cores'' cycles that was used.',
    'ghost_j', 'What GPUs that their jobs left awake drew above their floor.');
