-- `sjoule summary`. Row-level security decides what it returns.

-- A run's sums for the summary in its output. `without_part` is the batch node's, which its
-- collector knows better. `caught_up` counts the nodes that have reported up to `until_us`.
CREATE OR REPLACE FUNCTION summarise(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'name', j.job_name, 'nnodes', j.nnodes, 'state', j.state, 'final', j.final,
        'elapsed_s', j.elapsed_s, 'coverage_pct', j.coverage_pct, 'nodes', p.nodes,
        'caught_up', p.caught_up, 'used', jsonb_strip_nulls(to_jsonb(p.used)),
        'estimate_error_pct', (SELECT estimate_error_pct FROM sjoule.job_estimate
                               WHERE run_id = j.run_id),
        'dvfs', (SELECT jsonb_strip_nulls(to_jsonb(d)) || jsonb_build_object('overhead', EXISTS (
                     SELECT FROM parts JOIN part_dvfs ON part_id = parts.id
                     WHERE parts.run_id = j.run_id AND overhead))
                 FROM sjoule.job_dvfs d WHERE d.run_id = j.run_id),
        'dvfs_left_out', (SELECT jsonb_strip_nulls(to_jsonb(d)) FROM part_dvfs d
                          WHERE d.part_id = (filter ->> 'without_part')::bigint))
    FROM sjoule.jobs j
    CROSS JOIN LATERAL (
        SELECT count(*) FILTER (WHERE (used).covered_us > 0) AS nodes,
               count(*) FILTER (WHERE ended OR ((used).covered_us > 0 AND until_time
                                                >= from_us((filter ->> 'until_us')::bigint)))
                   AS caught_up,
               combined(used) AS used
        FROM parts
        WHERE run_id = j.run_id AND id IS DISTINCT FROM (filter ->> 'without_part')::bigint) p
    WHERE j.run_id = (SELECT latest_run(filter))
$$;

REVOKE ALL ON FUNCTION summarise FROM PUBLIC;
