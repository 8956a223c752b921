-- Energy and carbon for the twelve months up to this one: all that the nodes drew, and imported jobs.
-- A month's carbon is blank if some of its energy has no intensity.
\ir month.psql
SELECT cluster, to_char(day, 'YYYY-MM') AS month, round(sum(energy_j) / 3.6e6, 1) AS kwh,
       CASE WHEN count(carbon_g) = count(*) THEN round(sum(carbon_g) / 1000, 1) END AS kg_co2e,
       round(coalesce(sum(energy_j) FILTER (WHERE imported), 0) / 3.6e6, 1) AS imported_kwh
FROM (SELECT cluster, day, metered_j AS energy_j, carbon_g, false AS imported
      FROM sjoule.cluster_ledger
      UNION ALL
      -- What the nodes measured of imported jobs is in both views.
      SELECT cluster, day, -imported_j, -imported_carbon_g, false FROM sjoule.cluster_ledger
      UNION ALL
      SELECT cluster, day, energy_j, carbon_g, true FROM sjoule.job_usage WHERE imported) days
WHERE day >= :'next'::date - interval '1 year' AND day < :'next' AND energy_j <> 0
GROUP BY 1, 2 ORDER BY 1, 2;
