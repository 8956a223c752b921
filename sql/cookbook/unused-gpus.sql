-- Who asked for GPUs that ran no work.
\ir month.psql
SELECT g.user_name, count(DISTINCT run_id) AS jobs, count(*) AS gpus,
       round(sum(g.energy_j) / 3.6e6, 2) AS kwh
FROM sjoule.job_gpus g JOIN sjoule.jobs j USING (run_id)
WHERE g.never_used AND g.asked_for IS NOT FALSE
  AND j.start_time >= :'month' AND j.start_time < :'next'
GROUP BY 1 ORDER BY 4 DESC;
