-- The views of bills, tariffs and accounts. Months are those of TimeZone.

-- What a month's bill would rest on if it were closed now. Only those who see all see idle energy.
CREATE OR REPLACE VIEW open_terms AS
SELECT h.cluster, u.start AS month,
       (SELECT value FROM settings WHERE name = 'Currency') AS currency,
       coalesce((SELECT value::numeric FROM settings WHERE name = 'PartsOverhead'), 0)
           AS overhead_pct,
       s.spread * sum(u.uj) FILTER (WHERE h.kind = 'idle')
           / nullif(sum(u.uj) FILTER (WHERE h.kind = 'job'), 0) AS idle_share,
       s.spread * sum(u.priced) FILTER (WHERE h.kind = 'idle')
           / nullif(sum(u.uj) FILTER (WHERE h.kind = 'job'), 0) AS idle_priced,
       s.spread * sum(u.emitted) FILTER (WHERE h.kind = 'idle')
           / nullif(sum(u.uj) FILTER (WHERE h.kind = 'job'), 0) AS idle_emitted
FROM usage_spans u
JOIN holders h ON h.id = u.holder_id
-- Its many decimals make the shares add up to the microjoule.
LEFT JOIN (SELECT 1::numeric(31, 30) AS spread FROM settings
           WHERE (name, value) = ('SpreadIdle', 'yes')) s ON true
WHERE u.span = 'month'
GROUP BY h.cluster, u.start, s.spread;

CREATE OR REPLACE VIEW sjoule.bills AS
SELECT a.cluster, (a.start AT TIME ZONE b.zone)::date AS month, nullif(a.account, '') AS account,
       t.closed_at, a.jobs, round(a.node_us / 3.6e9, 6) AS node_hours,
       joules(a.uj - a.late_uj) AS job_j, joules(a.late_uj) AS adjustment_j,
       round(joules(a.measured_uj * t.idle_share), 6) AS idle_j,
       round(joules(a.parts_uj * nullif(t.overhead_pct, 0) / 100), 6) AS overhead_j,
       round(joules(a.uj + coalesce(a.measured_uj * t.idle_share, 0)
                    + a.parts_uj * t.overhead_pct / 100), 6) AS total_j,
       joules(a.estimated_uj) AS estimated_j, joules(a.parts_uj) AS parts_j,
       joules(a.uj - a.measured_uj) AS imported_j,
       CASE WHEN a.uj <> 0 THEN amount(a.priced + coalesce(a.measured_uj * t.idle_priced, 0)
                                       + a.parts_priced * t.overhead_pct / 100) END AS cost,
       t.currency,
       CASE WHEN a.uj <> 0 THEN amount(a.emitted + coalesce(a.measured_uj * t.idle_emitted, 0)
                                       + a.parts_emitted * t.overhead_pct / 100) END AS carbon_g
FROM (SELECT h.cluster, u.start, h.account, sum(u.jobs)::bigint AS jobs, sum(u.node_us) AS node_us,
             sum(u.uj) AS uj, coalesce(sum(u.uj) FILTER (WHERE u.late), 0) AS late_uj,
             coalesce(sum(u.uj) FILTER (WHERE h.kind = 'job'), 0) AS measured_uj,
             sum(u.estimated_uj) AS estimated_uj, sum(u.parts_uj) AS parts_uj,
             sum(u.priced) AS priced, sum(u.emitted) AS emitted,
             coalesce(sum(u.priced * u.parts_uj / nullif(u.uj, 0)), 0) AS parts_priced,
             coalesce(sum(u.emitted * u.parts_uj / nullif(u.uj, 0)), 0) AS parts_emitted
      FROM usage_spans u JOIN holders h ON h.id = u.holder_id
      WHERE u.span = 'month' AND h.kind IN ('job', 'imported')
        AND (u.jobs, u.node_us, u.uj) <> (0, 0, 0)
      GROUP BY 1, 2, 3) a
CROSS JOIN books b
JOIN (SELECT cluster, month, closed_at, currency, overhead_pct, idle_share, idle_priced, idle_emitted
      FROM closed_months
      UNION ALL
      SELECT cluster, month, NULL, currency, overhead_pct, idle_share, idle_priced, idle_emitted
      FROM open_terms o
      WHERE NOT EXISTS (SELECT FROM closed_months c WHERE (c.cluster, c.month) = (o.cluster, o.month))
     ) t ON (t.cluster, t.month) = (a.cluster, a.start);

SELECT explain_view('bills',
    'One row for each month and account. A closed month''s rows never change.',
    'closed_at', 'When the month was closed; NULL while it is open.',
    'job_j', 'The energy of its jobs within the month.',
    'adjustment_j', 'Energy of closed months that became known since.',
    'idle_j', 'Its share of idle energy, with SpreadIdle.',
    'overhead_j', 'PartsOverhead percent of parts_j. It is not measured.',
    'total_j', 'The sum of those four, which cost and carbon are for.',
    'currency', 'The currency of cost.');

CREATE OR REPLACE VIEW sjoule.tariffs AS
SELECT cluster, valid_from, price AS price_per_kwh, pue, intensity AS intensity_g_per_kwh,
       cost_rate AS cost_per_node_kwh, carbon_rate AS carbon_g_per_node_kwh
FROM tariffs;

SELECT explain_view('tariffs', 'Each value holds from its row until the next row that has one.',
    'valid_from', 'The first hour for which it holds.',
    'price_per_kwh', 'The price of a kWh from the grid, if this row sets it.',
    'pue', 'The facility''s energy over that of its nodes, if this row sets it.',
    'intensity_g_per_kwh', 'Grams of CO2e for a kWh from the grid, if this row sets it.',
    'cost_per_node_kwh', 'Price times PUE, as in force from here.',
    'carbon_g_per_node_kwh', 'Intensity times PUE, as in force from here.');

CREATE OR REPLACE VIEW sjoule.accounts AS
SELECT cluster, account, parent FROM accounts WHERE (SELECT sees_all());

SELECT explain_view('accounts', 'The tree of accounts, as last read from sacctmgr.',
    'parent', 'The account above it; NULL below root.');
