-- The state of the database and of the nodes that report to it.

CREATE OR REPLACE VIEW sjoule.refused_records AS
SELECT received_at, reason, body FROM refused;

SELECT explain_view('refused_records',
    'Records that the database would not take. It should be empty.',
    'received_at', 'When it came.',
    'reason', 'The database''s error.',
    'body', 'The record, as JSON.');

CREATE OR REPLACE FUNCTION health(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object(
        'schema', (SELECT max(version) FROM migrations),
        'reader_role', EXISTS (SELECT FROM pg_roles WHERE rolname = 'sjoule_reader'),
        'refused', (SELECT count(*) FROM refused))
$$;

-- For `sjoule doctor --cluster`.
CREATE OR REPLACE FUNCTION list_nodes(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object('place', node, 'node', node, 'version', version,
                              'silent_s', round(extract(epoch FROM now() - heard_at)),
                              'meter_doubt', (SELECT meter_doubt FROM node_types t
                                              WHERE (t.cluster, t.node) = (n.cluster, n.node)),
                              'unreadable_gpus', (SELECT count(fault) FROM node_gpus g
                                                  WHERE (g.cluster, g.node) = (n.cluster, n.node)
                                                    AND g.heard_at >= n.heard_at - interval '20 min'),
                              'losses', (SELECT jsonb_object_agg(cause, lost_s) FROM (
                                  SELECT cause, round(extract(epoch FROM sum(greatest(until - since, '0'))))
                                             AS lost_s
                                  FROM losses l
                                  WHERE (l.node, l.cluster) = (n.node, n.cluster)
                                    AND l.noticed_at > now() - interval '45 days' GROUP BY cause) l))
    FROM nodes n
    WHERE cluster = coalesce(filter ->> 'cluster', cluster)
      AND node > coalesce(filter ->> 'after', '')
    ORDER BY node LIMIT 2000
$$;

REVOKE ALL ON FUNCTION health, list_nodes FROM PUBLIC;
