-- Each run's cost and carbon.

CREATE OR REPLACE VIEW sjoule.job_costs AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, c.cost, c.carbon_g, c.pue
FROM runs r
CROSS JOIN LATERAL (
    SELECT amount(sum(rated(h.uj, t.cost_rate))) AS cost,
           amount(sum(rated(h.uj, t.carbon_rate))) AS carbon_g,
           round(sum(h.uj * t.pue_in_force) / sum(h.uj), 3) AS pue
    FROM (SELECT quarter, sum(uj) AS uj FROM run_pieces WHERE run_id = r.id
          GROUP BY quarter HAVING sum(uj) > 0) h
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = r.cluster AND valid_from <= h.quarter
                       ORDER BY valid_from DESC LIMIT 1) t ON true) c;

SELECT explain_view('job_costs', 'Each run''s cost and carbon, by the tariffs of each quarter-hour.',
    'pue', 'The mean PUE, weighted by energy.');
