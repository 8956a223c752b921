-- What `sjoule dvfs` asks.

-- For `sjoule dvfs`: the run, and then each of its nodes.
-- A row's `place` is what the filter's `after` takes to go on from there.
CREATE OR REPLACE FUNCTION list_dvfs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT to_jsonb(d) - '{run_id,user_name}'::text[] || jsonb_build_object(
        'place', '', 'energy_j', j.energy_j, 'elapsed_s', j.elapsed_s, 'nnodes', j.nnodes)
    FROM sjoule.job_dvfs d JOIN sjoule.jobs j USING (run_id)
    WHERE d.run_id = (SELECT latest_run(filter)) AND NOT filter ? 'after'
    UNION ALL (
    SELECT to_jsonb(n) - '{run_id,cluster,job_id,user_name}'::text[]
           || jsonb_build_object('place', n.node)
    FROM sjoule.job_node_dvfs n
    WHERE n.run_id = (SELECT latest_run(filter)) AND n.node > coalesce(filter ->> 'after', '')
    ORDER BY n.node LIMIT 100)
$$;

CREATE OR REPLACE FUNCTION list_decisions(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object('place', d.decision_id, 'node', d.node, 'time', unix(d.decided_at),
                              'action', d.action, 'khz', d.khz, 'phase', d.phase,
                              'detail', d.detail)
    FROM sjoule.dvfs_decisions d
    WHERE d.run_id = (SELECT latest_run(filter))
      AND d.decision_id > coalesce((filter ->> 'after')::bigint, 0)
    ORDER BY d.decision_id LIMIT 1000
$$;

REVOKE ALL ON FUNCTION list_dvfs, list_decisions FROM PUBLIC;
