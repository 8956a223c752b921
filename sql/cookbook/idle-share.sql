-- The share of the energy that the collectors measured which went to no job, by day.
\ir month.psql
SELECT cluster, day, round(metered_j / 3.6e6, 1) AS kwh,
       round(100 * idle_j / nullif(metered_j, 0), 1) AS idle_pct, round(idle_cost, 2) AS idle_cost
FROM sjoule.cluster_ledger
WHERE day >= :'month' AND day < :'next'
ORDER BY cluster, day;
