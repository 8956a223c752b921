-- What is beyond recovery: it is noted, and its time counts as time without readings.

CREATE OR REPLACE VIEW sjoule.lost_records AS
SELECT cluster, node, cause, since AS start_time, until AS end_time, noticed_at FROM losses;

SELECT explain_view('lost_records',
    'Times of a node for which records or events are beyond recovery. It should be empty.',
    'cause', 'records: the node no longer had what the database lacked. spool: the node lost its '
             'spool, and the database was restored. events: the node dropped starts of jobs or steps.',
    'start_time', 'When the loss began; NULL if the database has nothing earlier of the node.',
    'end_time', 'When it ended.',
    'noticed_at', 'When the server learnt of it.');

-- A restore gives the tables other ids, and a promotion begins a new timeline.
CREATE OR REPLACE FUNCTION note_identity() RETURNS void LANGUAGE sql AS $$
    INSERT INTO database_identities (identity, heard_until)
    SELECT identity, (SELECT max(heard_at) FROM streams)
    FROM concat_ws(' ', (pg_control_system()).system_identifier, 'streams'::regclass::oid,
                   left(pg_walfile_name(pg_current_wal_lsn()), 8)) identity
    WHERE identity IS DISTINCT FROM (SELECT identity FROM database_identities ORDER BY id DESC LIMIT 1)
$$;

-- Adds the time to the node's ledger, as far as each quarter-hour has room.
CREATE OR REPLACE FUNCTION book_unread(of_cluster text, of_node text, since timestamptz,
                                       until timestamptz) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gains node_gain[] := ARRAY(
        SELECT ROW(of_cluster, of_node, q, 0, 0, 0, 0, gap_us, 0)::node_gain
        FROM generate_series(quarter_of(since), until, '15 min') q
        CROSS JOIN least(micros(least(q + '15 min', until) - greatest(q, since)),
                         900000000 - (SELECT span_us FROM node_quarters
                                      WHERE (cluster, node, quarter) = (of_cluster, of_node, q))) gap_us
        WHERE gap_us > 0);
BEGIN
    PERFORM make_partitions(quarter) FROM unnest(gains);
    PERFORM store_nodes('[]', gains);
    PERFORM book(book_nodes(gains));
END
$$;

-- Call it before the streams are advanced. A node that has no spool cannot tell what it sent last.
-- It is suspected of a loss if it was reporting when the database's records end, and not since.
CREATE OR REPLACE FUNCTION note_losses(arrivals arrival[], checkpoint interval) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    restored database_identities := (SELECT i FROM database_identities i ORDER BY id DESC LIMIT 1);
    lost record;
BEGIN
    FOR lost IN
        SELECT a.cluster, a.node, a.loss AS cause,
               -- A wrong clock must not fill the ledger with years.
               CASE WHEN b.since IS NOT NULL THEN greatest(b.since, b.until - interval '1 year') END
                   AS since, b.until
        FROM unnest(arrivals) a
        LEFT JOIN LATERAL last_stream(a.cluster, a.node) s ON true
        CROSS JOIN LATERAL (
            SELECT coalesce((SELECT until FROM unnest(arrivals)
                             WHERE (cluster, node) = (a.cluster, a.node) AND place < a.place
                               AND is_new AND until IS NOT NULL ORDER BY place DESC LIMIT 1),
                            s.until_time,
                            (SELECT heard_at FROM nodes WHERE (cluster, node) = (a.cluster, a.node)))
                       AS since,
                   CASE a.loss WHEN 'spool' THEN least(a.since, restored.noticed_at)
                               ELSE coalesce(a.since, now()) END AS until) b
        WHERE a.loss IS NOT NULL AND a.cluster IS NOT NULL AND a.node IS NOT NULL
          AND (a.loss = 'records'
               OR s.heard_at BETWEEN restored.heard_until - 3 * checkpoint AND restored.heard_until)
    LOOP
        CONTINUE WHEN lost.cause = 'spool' AND lost.since >= lost.until;
        INSERT INTO losses VALUES (lost.cluster, lost.node, lost.cause, lost.since, lost.until);
        PERFORM book_unread(lost.cluster, lost.node, lost.since, lost.until);
    END LOOP;
END
$$;

-- A timeline's page replaces its earlier copy, so the page that was open during a loss has energy
-- that its job lacks. That is taken from the buckets before the loss's end, the latest first.
CREATE OR REPLACE FUNCTION trim_timelines(run_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    cut record;
BEGIN
    IF NOT EXISTS (SELECT FROM losses) THEN
        RETURN;
    END IF;
    FOR cut IN
        WITH hit AS MATERIALIZED (
            SELECT p.id, total_uj(p.used) AS uj, micros(max(l.until) - p.start_time) AS until_us
            FROM parts p JOIN losses l ON l.node = p.node AND l.until > p.start_time
            WHERE p.run_id = ANY (run_ids) AND l.cause <> 'events' GROUP BY p.id
        ), buckets AS (
            SELECT g.part_id, g.offset_us, g.adopted_at, b.number, b.uj,
                   sum(b.uj) OVER (PARTITION BY g.part_id) - coalesce(h.uj, 0)
                   - coalesce(sum(b.uj) OVER (
                         PARTITION BY g.part_id ORDER BY t.at_us >= h.until_us, t.at_us DESC
                         ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0) AS excess_uj
            FROM hit h JOIN pages g ON g.part_id = h.id
            CROSS JOIN unnest(g.uj) WITH ORDINALITY AS b (uj, number)
            CROSS JOIN LATERAL (SELECT g.offset_us + (b.number - 1) * g.width_us AS at_us) t)
        SELECT * FROM buckets WHERE excess_uj > 0 AND uj > 0
    LOOP
        UPDATE pages SET uj[cut.number] = nullif(greatest(cut.uj - cut.excess_uj, 0), 0)
        WHERE (part_id, offset_us, adopted_at) = (cut.part_id, cut.offset_us, cut.adopted_at);
    END LOOP;
END
$$;

-- A time of dropped events that meets the node's last one prolongs it.
CREATE OR REPLACE FUNCTION store_dropped(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    new record;
BEGIN
    IF NOT records @? '$[*].dropped' THEN -- the loop would begin by copying all records
        RETURN;
    END IF;
    FOR new IN
        SELECT cluster, node, from_us((item ->> 'since_us')::bigint) AS since,
               from_us((item ->> 'until_us')::bigint) AS until
        FROM items(records, 'dropped') ORDER BY place
    LOOP
        UPDATE losses SET until = greatest(until, new.until), noticed_at = now()
        WHERE (node, cluster, cause) = (new.node, new.cluster, 'events')
          AND new.since BETWEEN since - interval '1 s' AND until + interval '1 s';
        IF NOT FOUND THEN
            INSERT INTO losses VALUES (new.cluster, new.node, 'events', new.since, new.until);
        END IF;
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION note_identity, book_unread, note_losses, trim_timelines, store_dropped
    FROM PUBLIC;

SELECT call_at_ingest('store_dropped');
