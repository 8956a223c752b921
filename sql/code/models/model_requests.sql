-- What `sjoule model` and the collectors ask about models.

-- More rows for a node's "hello": the power models, of which it picks its own. recall_node() gives
-- the first row.
CREATE OR REPLACE FUNCTION recall_models(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object('power_model', m.body, 'node_type', m.node_type,
                              'processor', twin.processor, 'cpus', twin.cpus)
    FROM (SELECT DISTINCT ON (node_type) * FROM models
          WHERE (cluster, kind) = (filter ->> 'cluster', 'power') ORDER BY node_type, id DESC) m
    LEFT JOIN LATERAL (SELECT processor, cpus FROM node_types
                       WHERE (cluster, node_type) = (m.cluster, m.node_type) LIMIT 1) twin ON true
    ORDER BY m.id DESC LIMIT 50
$$;

-- Each node type, with what there is to learn from and the models in use.
CREATE OR REPLACE FUNCTION list_node_types(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'place', t.node_type, 'node_type', t.node_type, 'nodes', t.nodes, 'doubts', t.doubts,
        'jobs', (SELECT jsonb_object_agg(basis, jobs)
                 FROM (SELECT basis, count(*) AS jobs FROM run_runtimes
                       WHERE teaches AND (cluster, node_type) = (filter ->> 'cluster', t.node_type)
                       GROUP BY basis) counted),
        'samples', (SELECT jsonb_object_agg(scope, samples)
                    FROM (SELECT scope, count(*) AS samples FROM power_samples
                          WHERE (cluster, node_type) = (filter ->> 'cluster', t.node_type)
                          GROUP BY scope) counted),
        'models', (SELECT jsonb_agg(jsonb_build_object('kind', kind, 'basis', basis,
                                                       'version', version, 'method', method)
                                    ORDER BY kind, basis)
                   FROM sjoule.models
                   WHERE in_use AND (cluster, node_type) = (filter ->> 'cluster', t.node_type)))
    FROM (SELECT node_type, count(*) AS nodes,
                 (array_agg(node || ': ' || meter_doubt ORDER BY node)
                  FILTER (WHERE meter_doubt IS NOT NULL))[1:10] AS doubts
          FROM node_types WHERE cluster = filter ->> 'cluster' GROUP BY node_type) t
    WHERE t.node_type > coalesce(filter ->> 'after', '')
    ORDER BY t.node_type LIMIT 100
$$;

CREATE OR REPLACE FUNCTION csv_quoted(words text) RETURNS text LANGUAGE sql IMMUTABLE AS
    $$ SELECT '"' || replace(regexp_replace(words, '[[:cntrl:]]', '?', 'g'), '"', '""') || '"' $$;

-- Lines in the format that `sjoule model runtime fit` reads, with the asker's `counters`. CPU time
-- is given as the cycles of a 1 GHz clock. They are of the latest 200,000 runs, latest first.
CREATE OR REPLACE FUNCTION list_runtime_rows(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'place', jsonb_build_array(run_id, sent + row_number() OVER (ORDER BY run_id DESC)),
        'line', concat_ws(',', csv_quoted(coalesce(app, 'unknown')), cores, coalesce(clock_ghz, 1),
                          round(ideal_s * cores * coalesce(clock_ghz, 1) * 1e9), elapsed_s,
                          (SELECT string_agg(coalesce(counters ->> name, ''), ',' ORDER BY place)
                           FROM jsonb_array_elements_text(filter -> 'counters')
                               WITH ORDINALITY AS wanted (name, place))))
    FROM (SELECT *, coalesce((filter -> 'after' ->> 1)::bigint, 0) AS sent,
                 CASE basis WHEN 'cycles' THEN run_counters(run_id) END AS counters
          FROM run_runtimes
          WHERE teaches AND (cluster, node_type, basis)
                            = (filter ->> 'cluster', filter ->> 'node_type', filter ->> 'basis')
            AND run_id < coalesce((filter -> 'after' ->> 0)::bigint, 9223372036854775807)
          ORDER BY run_id DESC LIMIT 800) page
    WHERE sent < 200000
    ORDER BY run_id DESC
$$;

-- The same for `sjoule model power fit`.
CREATE OR REPLACE FUNCTION list_power_rows(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object(
        'place', jsonb_build_array(node, slot),
        'line', format('%s,%s,%s,%s,%s,%s,%s,%s', csv_quoted(workload), user_pct, system_pct,
                       iowait_pct, ctx_per_s, clock_ghz, power_w, scope))
    FROM power_samples
    WHERE (cluster, node_type, scope)
          = (filter ->> 'cluster', filter ->> 'node_type', filter ->> 'scope')
      AND (cluster, node, slot) > (filter ->> 'cluster', coalesce(filter -> 'after' ->> 0, ''),
                                   coalesce((filter -> 'after' ->> 1)::integer, -1))
    ORDER BY node, slot LIMIT 1000
$$;

-- `sjoule model` has checked the model. What could fail an ingest is checked again.
CREATE OR REPLACE FUNCTION install_model(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    body jsonb := request -> 'model';
    model models;
BEGIN
    IF NOT EXISTS (SELECT FROM node_types WHERE (cluster, node_type)
                                                = (request ->> 'cluster', request ->> 'node_type'))
    THEN
        RAISE 'no node is of the type "%"; sjoule model list shows the types',
            request ->> 'node_type';
    END IF;
    INSERT INTO models (cluster, kind, node_type, basis, version, body, roots, split_on, split_at,
                        right_child, installed_by)
    VALUES (request ->> 'cluster', body ->> 'sjoule_model', request ->> 'node_type',
            coalesce(body ->> 'basis', ''), body ->> 'checksum', body - 'forest',
            in_order(body #> '{forest,roots}'), in_order(body #> '{forest,split_on}'),
            in_order(body #> '{forest,split_at}'), in_order(body #> '{forest,right_child}'),
            request ->> 'caller_name')
    RETURNING * INTO model;
    IF model.kind = 'runtime' AND (
        (body ->> 'efficiency')::float8 > 0 AND (body ->> 'overhead_s')::float8 >= 0
        AND (body ->> 'low')::float8 > 0 AND (body ->> 'high')::float8 > 0
        AND (model.roots IS NULL OR (forest_efficiency(model, '{}') > 0 AND NOT EXISTS (
            SELECT FROM unnest(model.split_on, model.split_at) AS node (feature, value)
            WHERE feature < 0 AND abs(value) > 50)))) IS NOT TRUE
    THEN
        RAISE 'the model is damaged, so the last one stays in use';
    END IF;
    RETURN NEXT jsonb_build_object('version', model.version);
END
$$;

REVOKE ALL ON FUNCTION recall_models, list_node_types, list_runtime_rows, list_power_rows,
    install_model FROM PUBLIC;
