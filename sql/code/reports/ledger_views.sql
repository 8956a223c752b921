-- The ledger of each node and cluster.

-- job_j is summed from the jobs' own rows, so the balance is a real check.
CREATE OR REPLACE VIEW sjoule.node_ledger AS
SELECT h.cluster, h.node, h.hour,
       joules(h.metered_uj * h.known) AS metered_j,
       joules(h.known * coalesce((SELECT sum(total_uj(q.used)) FROM part_quarters q
                                  WHERE (q.cluster, q.node) = (h.cluster, h.node)
                                    AND q.quarter >= h.hour
                                    AND q.quarter < h.hour + interval '1 hour'), 0)
              + h.known * i.uj) AS job_j,
       joules(h.idle_uj * h.known) AS idle_j,
       joules(h.ghost_uj * h.known) AS ghost_j,
       joules(h.estimated_uj * h.known) AS estimated_j,
       h.span_us * 0.000001 AS watched_s,
       percent(h.covered_us, h.span_us) AS coverage_pct,
       joules(h.known * i.uj) AS imported_j
FROM (SELECT cluster, node, date_trunc('hour', quarter, 'UTC') AS hour,
             sum(metered_uj) AS metered_uj, sum(idle_uj) AS idle_uj, sum(ghost_uj) AS ghost_uj,
             sum(estimated_uj) AS estimated_uj, sum(span_us) AS span_us,
             sum(covered_us) AS covered_us,
             CASE WHEN sum(covered_us) > 0 OR sum(metered_uj) > 0 THEN 1 END AS known
      FROM node_quarters
      GROUP BY 1, 2, 3) h
LEFT JOIN LATERAL (SELECT coalesce(sum(uj), 0) AS uj FROM imported_idle
                   WHERE (cluster, node) = (h.cluster, h.node) AND quarter >= h.hour
                     AND quarter < h.hour + interval '1 hour') i ON true;

SELECT explain_view('node_ledger',
    'One row for each node and UTC hour: metered_j = job_j + idle_j + ghost_j.',
    'hour', 'The start of the hour.',
    'imported_j', 'The part of job_j that imported jobs drew.',
    'watched_s', 'How long the collector kept the ledger.');

CREATE OR REPLACE VIEW sjoule.cluster_ledger AS
SELECT h.cluster, (u.start AT TIME ZONE b.zone)::date AS day,
       joules(sum(u.uj) FILTER (WHERE h.kind = 'metered')) AS metered_j,
       joules(coalesce(sum(u.uj) FILTER (WHERE h.kind = 'job'), 0)
              - coalesce(sum(u.uj) FILTER (WHERE h.kind = 'overlap'), 0)) AS job_j,
       joules(coalesce(sum(u.uj) FILTER (WHERE h.kind = 'idle'), 0)) AS idle_j,
       joules(coalesce(sum(u.uj) FILTER (WHERE h.kind = 'ghost'), 0)) AS ghost_j,
       joules(sum(u.estimated_uj) FILTER (WHERE h.kind = 'metered')) AS estimated_j,
       round(sum(u.node_us) FILTER (WHERE h.kind = 'metered') / 3.6e9, 6) AS node_hours,
       round(coalesce(sum(u.node_us) FILTER (WHERE h.kind = 'unread'), 0) / 3.6e9, 6)
           AS unread_node_hours,
       amount(sum(u.priced) FILTER (WHERE h.kind = 'metered')) AS cost,
       amount(sum(u.priced) FILTER (WHERE h.kind = 'idle')) AS idle_cost,
       amount(sum(u.priced) FILTER (WHERE h.kind = 'ghost')) AS ghost_cost,
       amount(sum(u.emitted) FILTER (WHERE h.kind = 'metered')) AS carbon_g,
       joules(coalesce(-sum(u.uj) FILTER (WHERE h.kind = 'overlap'), 0)) AS imported_j,
       amount(coalesce(-sum(u.priced) FILTER (WHERE h.kind = 'overlap'), 0)) AS imported_cost,
       amount(coalesce(-sum(u.emitted) FILTER (WHERE h.kind = 'overlap'), 0)) AS imported_carbon_g
FROM usage_spans u
JOIN holders h ON h.id = u.holder_id
CROSS JOIN books b
WHERE u.span = 'day' AND h.kind <> 'imported' AND (SELECT sees_all())
GROUP BY 1, 2;

SELECT explain_view('cluster_ledger', 'What the collectors measured, for each cluster and day.',
    'imported_j', 'The part of job_j that imported jobs drew. job_usage has it too.',
    'imported_cost', 'The part of cost that is for imported_j.',
    'imported_carbon_g', 'The part of carbon_g that is for imported_j.',
    'node_hours', 'Time in which nodes had readings.',
    'unread_node_hours', 'Time in which nodes were up and had no readings.',
    'idle_cost', 'The part of cost that is for idle_j.',
    'ghost_cost', 'The part of cost that is for ghost_j.');

-- The time for which clusters had their nodes within a period. A node counts from its first record
-- until 30 days after its last, when it is taken to be gone. Its first quarter-hour counts only as
-- far as the collector watched it, and so does the latest one of a node that is still reporting.
CREATE OR REPLACE FUNCTION node_time_us(clusters text[], since timestamptz, until timestamptz)
RETURNS numeric LANGUAGE sql STABLE AS $$
    SELECT sum(
        CASE WHEN l.first_at >= since AND l.first_at < until
             THEN coalesce((SELECT span_us FROM node_quarters
                            WHERE (cluster, node, quarter) = (l.cluster, l.node, l.first_at)), 0)
             ELSE 0 END
        + micros(greatest(least(until, coalesce(live.watched_until, now()), l.last_day + '744 hours')
                          - greatest(since, l.first_at + '15 min'), '0')))
    FROM node_lives l
    LEFT JOIN LATERAL (
        SELECT q.quarter + q.span_us * interval '1 microsecond' AS watched_until FROM node_quarters q
        WHERE (q.cluster, q.node) = (l.cluster, l.node) AND q.quarter > now() - interval '30 min'
          AND until > now() - interval '30 min'
        ORDER BY q.quarter DESC LIMIT 1) live ON true
    WHERE clusters IS NULL OR l.cluster = ANY (clusters)
$$;

REVOKE ALL ON FUNCTION node_time_us FROM PUBLIC;
