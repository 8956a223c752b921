-- Taking each node's records once and in order. accounting/collector/delivery.h has the node's side.

CREATE OR REPLACE FUNCTION read_arrivals(records jsonb) RETURNS arrival[] LANGUAGE sql STABLE AS $$
    WITH sent AS MATERIALIZED (
        SELECT k.*, coalesce(greatest((SELECT last_seq FROM streams WHERE id = k.stream),
                                      lag(k.seq) OVER (PARTITION BY k.stream ORDER BY k.seq, k.place)),
                             least(k.seq - 1, 0)) AS seen_seq,
               (k.after ->> 0)::bigint AS after_stream, (k.after ->> 1)::bigint AS after_seq
        FROM ROWS FROM (jsonb_to_recordset(records) AS (
                 stream bigint, seq bigint, cluster text, node text, quarter_s bigint,
                 since_us bigint, until_us bigint, after jsonb, after_lost jsonb))
             WITH ORDINALITY AS k (stream, seq, cluster, node, quarter_s, since_us, until_us, after,
                                   after_lost, place))
    SELECT ARRAY(
        SELECT ROW(
            place, stream, seq, cluster, node, coalesce(from_us(since_us), to_timestamp(quarter_s)),
            from_us(until_us), seq <= seen_seq IS NOT TRUE,
            CASE WHEN seq <= seen_seq OR after IS NULL THEN false
                 WHEN after_stream = stream THEN after_seq > seen_seq
                 WHEN after_seq <= (SELECT last_seq FROM streams WHERE id = after_stream) THEN false
                 -- A node that died between archiving records and unspooling them sends them again,
                 -- the first as if it followed the last. So a forerunner here must come before.
                 ELSE NOT EXISTS (SELECT FROM sent f
                                  WHERE (f.stream, f.seq) = (sent.after_stream, sent.after_seq)
                                    AND f.place < sent.place) END,
            CASE WHEN seq > seen_seq + 1 THEN 'records'
                 WHEN seq <> 1 OR seen_seq > 0 THEN NULL
                 WHEN after_lost IS NOT NULL THEN
                     CASE WHEN NOT EXISTS (SELECT FROM streams WHERE id = (after_lost ->> 0)::bigint
                                           AND last_seq >= (after_lost ->> 1)::bigint)
                          THEN 'records' END
                 WHEN after IS NULL THEN 'spool' END)::arrival
        FROM sent)
$$;

CREATE OR REPLACE FUNCTION last_stream(of_cluster text, of_node text) RETURNS SETOF streams
LANGUAGE sql STABLE AS $$
    SELECT * FROM streams WHERE (node, cluster) = (of_node, of_cluster)
    ORDER BY heard_at DESC, until_time DESC NULLS LAST LIMIT 1
$$;

-- For each record that has come early: its place, and the last record that is stored of its node.
CREATE OR REPLACE FUNCTION find_early(arrivals arrival[]) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(jsonb_build_object('place', a.place, 'stream', s.id, 'seq', s.last_seq))
    FROM unnest(arrivals) a LEFT JOIN LATERAL last_stream(a.cluster, a.node) s ON true
    WHERE a.is_early
$$;

CREATE OR REPLACE FUNCTION advance_streams(arrivals arrival[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO streams AS s
    SELECT DISTINCT ON (stream) stream, seq, cluster, node, max(until) OVER (PARTITION BY stream), now()
    FROM unnest(arrivals) WHERE is_new ORDER BY stream, seq DESC
    ON CONFLICT (id) DO UPDATE
    SET (last_seq, cluster, node, until_time, heard_at)
        = (excluded.last_seq, excluded.cluster, excluded.node,
           coalesce(excluded.until_time, s.until_time), excluded.heard_at);
END
$$;

REVOKE ALL ON FUNCTION read_arrivals, last_stream, find_early, advance_streams FROM PUBLIC;
