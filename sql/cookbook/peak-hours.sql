-- The ten hours with the highest power that the collectors measured.
\ir month.psql
SELECT cluster, hour, round(sum(metered_j) / 3.6e6, 2) AS mean_kw, count(*) AS nodes
FROM sjoule.node_ledger
WHERE hour >= :'month' AND hour < :'next'
GROUP BY 1, 2 ORDER BY 3 DESC NULLS LAST, 2 LIMIT 10;
