-- What `sjoule ghost` and the collectors ask about ghost power.

-- The first row tells of the fleet; episodes follow, in pages.
CREATE OR REPLACE FUNCTION list_ghosts(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'place', -1, 'currency', setting('Currency'), 'gpus', coalesce(sum(count), 0),
        'watched', coalesce(sum(count) FILTER (WHERE state = 'watched'), 0),
        'unconfirmed', coalesce(sum(unconfirmed), 0),
        'unwatched', string_agg(format('%s (%s on %s%s)', state, count, nodes[1],
                                       CASE WHEN nodes[2] IS NOT NULL THEN ' and others' END),
                                ' or ') FILTER (WHERE state <> 'watched'),
        'states', jsonb_agg(jsonb_build_object('state', state, 'gpus', count, 'node', nodes[1],
                                               'nodes', cardinality(nodes))))
    FROM (SELECT state, count(*), array_agg(DISTINCT node) AS nodes,
                 count(*) FILTER (WHERE floor_source = 'unconfirmed') AS unconfirmed
          FROM sjoule.gpu_watch
          WHERE cluster = coalesce(filter ->> 'cluster', cluster) GROUP BY state) states
    HAVING NOT filter ? 'after'
    UNION ALL (
    SELECT to_jsonb(g) - '{episode_id,run_id}'::text[] || jsonb_build_object(
        'place', g.episode_id, 'start_time', unix(g.start_time), 'end_time', unix(g.end_time),
        'actions', (SELECT coalesce(jsonb_agg(jsonb_build_object(
                        'action', action, 'outcome', outcome, 'detail', detail) ORDER BY acted_at), '[]')
                    FROM actions a WHERE a.episode_id = g.episode_id))
    FROM sjoule.ghost_events g
    WHERE g.cluster = coalesce(filter ->> 'cluster', g.cluster)
      AND g.episode_id > coalesce((filter ->> 'after')::bigint, -1)
      AND (g.state = 'open' OR (NOT filter ? 'open' AND g.start_time + g.duration_s * interval '1 s'
                                                        >= to_timestamp((filter ->> 'since_s')::bigint)))
      AND (NOT filter ? 'users' OR filter -> 'users' ? g.user_name
           OR filter -> 'uids' @> to_jsonb(g.uid))
    ORDER BY g.episode_id LIMIT 200)
$$;

-- What a node has learnt before, and what its peers have. Three GPUs outvote one ghost.
CREATE OR REPLACE FUNCTION recall_node(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object(
        'floors', (SELECT floors FROM nodes
                   WHERE (cluster, node) = (filter ->> 'cluster', filter ->> 'node')),
        'gpus', (SELECT jsonb_object_agg(gpu, floor_w) FROM node_gpus
                 WHERE (cluster, node) = (filter ->> 'cluster', filter ->> 'node')
                   AND floor_source IN ('learnt', 'unconfirmed')),
        'fleet', (SELECT jsonb_object_agg(model, watts)
                  FROM (SELECT model, percentile_disc(0.5) WITHIN GROUP (ORDER BY floor_w) AS watts
                        FROM node_gpus WHERE floor_source IN ('learnt', 'unconfirmed')
                          AND model IS NOT NULL
                        GROUP BY model HAVING count(*) >= 3) models))
$$;

-- Each kind of action has its own allowance, so that warnings cannot use up the resets'.
CREATE OR REPLACE FUNCTION permit(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
BEGIN
    LOCK TABLE permits IN EXCLUSIVE MODE;
    DELETE FROM permits WHERE granted_at < now() - interval '1 hour';
    INSERT INTO permits (cluster, action)
    SELECT request ->> 'cluster', request ->> 'action'
    WHERE (SELECT count(*) FROM permits
           WHERE (cluster, action) = (request ->> 'cluster', request ->> 'action'))
          < (request ->> 'action_limit')::bigint;
    RETURN NEXT jsonb_build_object('permitted', FOUND);
END
$$;

REVOKE ALL ON FUNCTION list_ghosts, recall_node, permit FROM PUBLIC;
