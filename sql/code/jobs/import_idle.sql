-- A collector that does not know of a job takes its energy for idle. Once the job is imported, that
-- energy moves from the node's idle energy to its jobs', so that totals and bills have it once.

-- Moves energy out of idle, or back into it with a sign of -1, and returns what must be booked.
CREATE OR REPLACE FUNCTION move_idle(claims imported_idle[], sign integer) RETURNS entry[]
LANGUAGE plpgsql AS $$
DECLARE
    gains node_gain[] := ARRAY(
        SELECT ROW(cluster, node, quarter, 0, -sign * sum(uj), 0, 0, 0, 0)::node_gain
        FROM unnest(claims) GROUP BY cluster, node, quarter);
BEGIN
    IF cardinality(gains) = 0 THEN
        RETURN '{}';
    END IF;
    -- Each row exists. An UPDATE would need a join, for which there are no statistics.
    INSERT INTO node_quarters
    SELECT g.cluster, g.node, g.quarter, 0, g.idle_uj + (
               SELECT idle_uj FROM node_quarters
               WHERE (cluster, node, quarter) = (g.cluster, g.node, g.quarter)), 0, 0, 0, 0
    FROM unnest(gains) g
    ON CONFLICT (cluster, node, quarter) DO UPDATE SET idle_uj = excluded.idle_uj;
    RETURN book_nodes(gains) || ARRAY(
        SELECT ROW(ledger_holder(cluster, 'overlap'), quarter, 0,
                   -sign * sum(node_us), -sign * sum(uj), 0, 0, 0, 0)::entry
        FROM unnest(claims) GROUP BY cluster, quarter);
END
$$;

-- Gives back the idle energy that runs had claimed, and returns what must be booked for that.
CREATE OR REPLACE FUNCTION return_idle(ids bigint[]) RETURNS entry[] LANGUAGE plpgsql AS $$
DECLARE
    claims imported_idle[];
BEGIN
    WITH gone AS (DELETE FROM imported_idle i WHERE run_id = ANY (ids) RETURNING i)
    SELECT array_agg(i) INTO claims FROM gone;
    RETURN move_idle(claims, -1);
END
$$;

-- Each run claims its mean power for the time that its nodes were watched. Runs that together claim
-- more than a quarter-hour's idle energy share what there is.
CREATE OR REPLACE FUNCTION claim_idle(
    of_cluster text, since timestamptz, until timestamptz, ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    returned entry[];
    claims imported_idle[];
BEGIN
    IF NOT EXISTS (SELECT FROM node_lives WHERE cluster = of_cluster AND first_at < until) THEN
        RETURN;
    END IF;
    returned := return_idle(ids);
    WITH wanted AS (
        SELECT h.run_id, h.node, q.quarter, q.idle_uj, sum(w.us) AS node_us,
               round(sum(r.uw * w.us / 1e6)) AS uj
        FROM (SELECT * FROM node_holdings(of_cluster, since, until) WHERE run_id = ANY (ids) OFFSET 0) h
        CROSS JOIN LATERAL (SELECT h.uw * ((used).other_uj - unbilled_uj)
                                   / coalesce(sacct_uj, (used).other_uj) AS uw
                            FROM runs WHERE id = h.run_id OFFSET 0) r
        CROSS JOIN LATERAL (SELECT * FROM node_quarters
                            WHERE (cluster, node) = (of_cluster, h.node) AND idle_uj > 0
                              AND quarter > to_timestamp(h.start_s - 900)
                              AND quarter < to_timestamp(h.end_s) OFFSET 0) q
        CROSS JOIN LATERAL (
            SELECT least(q.covered_us, 1000000 * (least(h.end_s, whole_s(q.quarter) + 900)
                                                  - greatest(h.start_s, whole_s(q.quarter)))) AS us) w
        GROUP BY 1, 2, 3, 4
    ), summed AS (
        SELECT *, sum(uj) OVER (PARTITION BY node, quarter ORDER BY run_id) AS so_far,
               greatest(sum(uj) OVER (PARTITION BY node, quarter), idle_uj) AS whole
        FROM wanted WHERE uj > 0
    ), stored AS (
        INSERT INTO imported_idle AS i
        SELECT run_id, of_cluster, node, quarter, node_us,
               div(so_far * idle_uj, whole) - div((so_far - uj) * idle_uj, whole)
        FROM summed RETURNING i)
    SELECT array_agg(i) INTO claims FROM stored;
    PERFORM book(returned || move_idle(claims, 1));
END
$$;

-- A node's idle energy can arrive after the import. The runs of that time then claim anew.
CREATE OR REPLACE FUNCTION note_late_idle(gains node_gain[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO undivided_runs
    SELECT r.id, r.cluster, r.start_time
    FROM (SELECT cluster, min(quarter) AS first, max(quarter) AS last, array_agg(DISTINCT node) AS nodes
          FROM unnest(gains) WHERE idle_uj > 0 GROUP BY cluster) g
    CROSS JOIN LATERAL (SELECT * FROM runs
                        WHERE imported AND cluster = g.cluster AND until_time > g.first
                          AND start_time < g.last + interval '15 min' OFFSET 0) r
    WHERE (r.used).other_uj > 0 AND host_names(r.nodelist) && g.nodes
    ON CONFLICT DO NOTHING;
END
$$;

REVOKE ALL ON FUNCTION move_idle, return_idle, claim_idle, note_late_idle FROM PUBLIC;
