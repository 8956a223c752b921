-- Wasted energy and money by their cause.
\ir month.psql
SELECT cause, count(*) AS jobs, round(sum(waste_j) / 3.6e6, 1) AS kwh,
       CASE WHEN count(waste_cost) = count(*) THEN round(sum(waste_cost), 2) END AS cost
FROM sjoule.job_waste
WHERE waste_j > 0 AND start_time >= :'month' AND start_time < :'next'
GROUP BY 1 ORDER BY 3 DESC;
