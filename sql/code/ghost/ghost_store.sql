-- Storing ghosts, the actions against them, and the state of each GPU.

CREATE OR REPLACE FUNCTION store_ghosts(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT (records @? '$[*].episodes' OR records @? '$[*].actions' OR records @? '$[*].gpu_states') THEN
        RETURN;
    END IF;
    -- A ghost is known only in hindsight, so its energy was first booked as idle.
    UPDATE node_quarters q
    SET idle_uj = q.idle_uj - least(m.uj, q.idle_uj), ghost_uj = q.ghost_uj + least(m.uj, q.idle_uj)
    FROM (SELECT i.cluster, i.node, to_timestamp(move.quarter_s) AS quarter, sum(move.uj) AS uj
          FROM items(records, 'episodes') i
          CROSS JOIN jsonb_to_recordset(i.item -> 'moves') AS move (quarter_s bigint, uj bigint)
          GROUP BY 1, 2, 3) m
    WHERE (q.cluster, q.node, q.quarter) = (m.cluster, m.node, m.quarter);

    INSERT INTO episodes AS e
    SELECT DISTINCT ON (n.id) n.id, i.cluster, i.node, n.kind, n.gpu, n.gpu_index,
           (SELECT run_id FROM parts WHERE id = i.part), from_us(n.start_us), from_us(n.until_us),
           n.ended_by, n.excess_uj, n.watts, n.floor_w, n.floor_source, n.cause, n.pid, n.uid,
           n.user_name, n.command, n.sm_mhz, n.mem_mhz, n.meter
    FROM items(records, 'episodes') i
    CROSS JOIN jsonb_to_record(i.item) AS n (
        id bigint, kind text, gpu text, gpu_index integer, start_us bigint, until_us bigint,
        ended_by text, excess_uj bigint, watts numeric, floor_w numeric, floor_source text,
        cause text, pid integer, uid bigint, user_name text, command text, sm_mhz integer,
        mem_mhz integer, meter text)
    ORDER BY n.id, i.place DESC, n.ended_by IS NULL, n.until_us DESC, n.cause IS NULL
    ON CONFLICT (id) DO UPDATE
    SET (run_id, until_time, ended_by, excess_uj, watts, cause, pid, uid, user_name, command, sm_mhz, mem_mhz)
        = (excluded.run_id, excluded.until_time, excluded.ended_by, excluded.excess_uj,
           excluded.watts, excluded.cause, excluded.pid, excluded.uid, excluded.user_name,
           excluded.command, excluded.sm_mhz, excluded.mem_mhz);

    INSERT INTO actions
    SELECT i.cluster, i.node, n.episode, (SELECT run_id FROM parts WHERE id = i.part),
           from_us(n.at_us), n.action, n.outcome, n.detail
    FROM items(records, 'actions') i
    CROSS JOIN jsonb_to_record(i.item) AS n (episode bigint, at_us bigint, action text,
                                             outcome text, detail text);

    INSERT INTO node_gpus AS g
    SELECT DISTINCT ON (1, 2, 3) i.cluster, i.node, n.*, now()
    FROM items(records, 'gpu_states') i
    CROSS JOIN jsonb_to_record(i.item) AS n (meter text, gpu text, gpu_index integer, model text,
                                             floor_w numeric, floor_source text, fault text)
    ORDER BY 1, 2, 3, i.place DESC
    ON CONFLICT (cluster, node, meter) DO UPDATE
    SET (gpu, gpu_index, model, floor_w, floor_source, fault, heard_at)
        = (excluded.gpu, excluded.gpu_index, excluded.model, excluded.floor_w,
           excluded.floor_source, excluded.fault, now());

    -- A node that lost its spool cannot end what it no longer knows of. Open episodes come with
    -- every record, so one that has not moved while its GPU reported is over.
    UPDATE episodes e SET ended_by = 'unreadable'
    FROM (SELECT cluster, node, item ->> 'meter' AS meter, max(quarter) AS quarter
          FROM items(records, 'gpu_states') GROUP BY 1, 2, 3) heard
    WHERE e.ended_by IS NULL AND (e.cluster, e.node, e.meter) = (heard.cluster, heard.node, heard.meter)
      AND e.until_time < heard.quarter - interval '1 hour';
END
$$;

REVOKE ALL ON FUNCTION store_ghosts FROM PUBLIC;

SELECT call_at_ingest('store_ghosts');
