-- What frequency control saved each user, less what its fruitless trials cost, and its worst slowdown.
\ir month.psql
SELECT d.user_name, count(*) AS jobs, round(sum(d.saved_j) / 3.6e6, 2) AS saved_kwh,
       round(100 * sum(d.saved_j) / nullif(sum(j.energy_j + d.saved_j), 0), 1) AS saving_pct,
       max(d.slowdown_pct) AS worst_slowdown_pct,
       count(*) FILTER (WHERE d.slowdown_pct > d.limit_pct) AS over_budget
FROM sjoule.job_dvfs d JOIN sjoule.jobs j USING (run_id)
WHERE (d.applied OR d.probe_s > 0) AND j.start_time >= :'month' AND j.start_time < :'next'
GROUP BY 1 ORDER BY 3 DESC NULLS LAST;
