-- sacct gives each job the whole energy of its nodes. This divides it among the jobs that shared them.

-- The names in one of Slurm's lists, such as n[01-03,07],m5. NULL if the list was cut short.
CREATE OR REPLACE FUNCTION host_names(list text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    IF list !~ '^([^][+]|\[[-0-9,]+\])+$' THEN
        RETURN NULL;
    ELSIF strpos(list, '[') = 0 THEN
        RETURN string_to_array(list, ',');
    END IF;
    RETURN ARRAY(
        WITH RECURSIVE names (name) AS (
            SELECT item[1] FROM regexp_matches(list, '((?:[^,[]|\[[^]]*\])+)', 'g') item
            UNION ALL
            SELECT part[1] || lpad(n::text, greatest(length(range[1]), length(n::text)), '0') || part[3]
            FROM names
            CROSS JOIN regexp_match(name, '^([^[]*)\[([^]]*)\](.*)$') part
            CROSS JOIN regexp_matches(part[2], '([0-9]{1,9})(?:-([0-9]{1,9}))?', 'g') range
            CROSS JOIN LATERAL (SELECT generate_series(range[1]::integer,
                                                       coalesce(range[2], range[1])::integer) AS n) numbers)
        SELECT DISTINCT name FROM (SELECT name FROM names LIMIT 200000) bounded
        WHERE strpos(name, '[') = 0);
END
$$;

-- A cluster's runs that may reach into a period. The order keeps the planner to the one index that
-- has both ends; without statistics it might read all earlier runs.
CREATE OR REPLACE FUNCTION runs_near(of_cluster text, since timestamptz, until timestamptz)
RETURNS SETOF runs LANGUAGE sql STABLE AS $$
    SELECT * FROM (SELECT * FROM runs WHERE seen_until > since AND queued_at < until
                   ORDER BY seen_until OFFSET 0) r
    WHERE cluster = of_cluster AND start_time < until
$$;

-- Who held each node in a period, with how many CPUs. A job that was suspended counts for fewer.
-- uw is the mean power of an imported job's nodes, in microwatts.
CREATE OR REPLACE FUNCTION node_holdings(of_cluster text, since timestamptz, until timestamptz)
RETURNS TABLE (run_id bigint, node text, start_s bigint, end_s bigint, cpus numeric, uw numeric)
LANGUAGE sql STABLE AS $$
    WITH near AS MATERIALIZED (
        SELECT id, imported, nodelist, nnodes, slurm_cpus, slurm_start, slurm_end, slurm_elapsed_s,
               node_s, sacct_sizes, coalesce(sacct_uj, (used).other_uj) AS uj,
               whole_s(start_time) AS start_s, whole_s(until_time) AS end_s
        FROM runs_near(of_cluster, since, until) WHERE until_time > since)
    SELECT r.id, node, s.start_s, s.end_s,
           nullif(s.ncpus, 0) * least(greatest(r.slurm_elapsed_s, 1)::numeric / (r.end_s - r.start_s), 1)
               / cardinality(names),
           r.uj / nullif(coalesce(r.node_s, r.nnodes * (r.end_s - r.start_s)), 0)
    FROM near r
    CROSS JOIN LATERAL (
        SELECT r.nodelist, r.slurm_cpus, r.start_s, r.end_s WHERE r.sacct_sizes IS NULL
        UNION ALL
        SELECT * FROM jsonb_to_recordset(r.sacct_sizes)
            AS z (nodelist text, ncpus integer, start_s bigint, end_s bigint))
        s (nodelist, ncpus, start_s, end_s)
    CROSS JOIN host_names(s.nodelist) names
    CROSS JOIN unnest(names) node
    WHERE r.imported AND s.start_s < s.end_s AND r.start_s < r.end_s
    UNION ALL
    SELECT r.id, p.node, s.start_s, s.end_s, nullif(p.cpus, 0), NULL
    FROM near r
    CROSS JOIN LATERAL (SELECT * FROM parts WHERE parts.run_id = r.id OFFSET 0) p
    CROSS JOIN LATERAL (SELECT whole_s(greatest(p.start_time, r.slurm_start)) AS start_s,
                               whole_s(least(p.until_time, r.slurm_end)) AS end_s) s
    WHERE s.start_s < s.end_s
$$;

-- For each run in a period: the seconds that it had nodes to itself and shared them, what those nodes
-- drew while they were shared, and its part of that, by CPUs. While some job's CPUs are not known,
-- the nodes' energy is undivided.
--
-- A shared node's power is a mean of what sacct has for the jobs on it. The shortest job tells most
-- about that moment, so each weighs as the inverse square of its length. Every sum is kept running
-- along a node's starts and ends, and a job has the difference between its own two.
CREATE OR REPLACE FUNCTION node_shares(of_cluster text, since timestamptz, until timestamptz)
RETURNS TABLE (run_id bigint, alone_s numeric, shared_s numeric, nodes_uj numeric, own_uj numeric,
               undivided_uj numeric)
LANGUAGE sql STABLE AS $$
    WITH holdings AS MATERIALIZED (
        SELECT *, start_s < lag(end_s) OVER (PARTITION BY node COLLATE "C" ORDER BY start_s) AS shares
        FROM node_holdings(of_cluster, since, until)
    ), shared AS MATERIALIZED (
        SELECT node FROM holdings WHERE shares GROUP BY node
    ), events AS (
        SELECT h.run_id, h.node, h.cpus, h.uw, e.at_s, e.sign,
               CASE WHEN h.uw IS NOT NULL THEN round(1e24 / (h.end_s - h.start_s)::numeric ^ 2) END
                   AS weight
        FROM holdings h
        CROSS JOIN LATERAL (VALUES (h.start_s, 1), (h.end_s, -1)) e (at_s, sign)
        WHERE (h.node IN (TABLE shared)) IS TRUE
    ), levels AS (
        SELECT run_id, node, cpus, at_s, sign, row_number() OVER so_far AS place,
               lead(at_s) OVER so_far - at_s AS length_s, sum(sign) OVER so_far AS jobs,
               sum(sign * cpus) OVER so_far AS all_cpus,
               coalesce(sum(sign) FILTER (WHERE cpus IS NULL) OVER so_far, 0) > 0 AS unsized,
               sum(sign * weight * uw) OVER so_far / nullif(sum(sign * weight) OVER so_far, 0) AS uw
        FROM events WINDOW so_far AS (PARTITION BY node ORDER BY at_s, sign ROWS UNBOUNDED PRECEDING)
    ), sums AS (
        SELECT run_id, cpus, sign,
               sum(length_s) FILTER (WHERE jobs = 1) OVER before AS alone_s,
               sum(length_s) FILTER (WHERE jobs > 1) OVER before AS shared_s,
               sum(uw * length_s) FILTER (WHERE jobs > 1) OVER before AS nodes_uj,
               sum(uw * length_s / all_cpus) FILTER (WHERE jobs > 1 AND NOT unsized) OVER before AS cpu_uj,
               sum(uw * length_s) FILTER (WHERE jobs > 1 AND unsized) OVER before AS undivided_uj
        FROM levels
        WINDOW before AS (PARTITION BY node ORDER BY place
                          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        UNION ALL
        SELECT run_id, NULL, -1, end_s - start_s, NULL, NULL, NULL, NULL FROM holdings
        WHERE node NOT IN (TABLE shared))
    SELECT run_id, coalesce(sum(-sign * alone_s), 0), coalesce(sum(-sign * shared_s), 0),
           coalesce(sum(-sign * nodes_uj), 0),
           coalesce(sum(-sign * cpus * cpu_uj), 0), coalesce(sum(-sign * undivided_uj), 0)
    FROM sums GROUP BY run_id
$$;

-- New runs change the shares of all imported runs beside them.
CREATE OR REPLACE FUNCTION note_undivided(added bigint[]) RETURNS void
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    new record;
BEGIN
    FOR new IN SELECT cluster, min(start_time) AS since, max(until_time) AS until FROM runs
               WHERE id = ANY (added) AND nodelist IS NOT NULL GROUP BY cluster
    LOOP
        INSERT INTO undivided_runs
        SELECT id, cluster, start_time FROM runs_near(new.cluster, new.since, new.until)
        WHERE imported AND nodelist IS NOT NULL AND coalesce(sacct_uj, (used).other_uj) > 0
        ON CONFLICT DO NOTHING;
    END LOOP;
END
$$;

-- Gives runs a new energy and books the difference. Their steps keep their proportions.
CREATE OR REPLACE FUNCTION rebook_imported(shares jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := ARRAY(SELECT jsonb_object_keys(shares)::bigint);
    withdrawn entry[] := ARRAY(SELECT run_entries(run_id, holder_id, -1) FROM run_notes
                               WHERE run_id = ANY (ids));
BEGIN
    UPDATE runs
    SET sacct_uj = coalesce(sacct_uj, (used).other_uj),
        used.other_uj = (shares -> id::text ->> 0)::numeric,
        used.estimated_uj = (shares -> id::text ->> 1)::numeric,
        unbilled_uj = (shares -> id::text ->> 2)::numeric,
        doubt = CASE WHEN (shares -> id::text ->> 2)::numeric > 0 THEN format(
            '%s J of it is for whole nodes, which it shared, and is on no bill or report until the '
            'jobs are imported again with NCPUS', round(joules((shares -> id::text ->> 2)::numeric)))
                     WHEN (shares -> id::text ->> 1)::numeric > 0 THEN format(
            'sacct''s %s J is for whole nodes, which it shared, so its part is an estimate',
            round(joules(coalesce(sacct_uj, (used).other_uj)))) END
    WHERE id = ANY (ids);
    INSERT INTO imported_steps (run_id, step, sacct_uj, uj)
    SELECT run_id, step, uj, 1e6 * (round(scale * so_far / 1e6) - round(scale * (so_far - uj) / 1e6))
    FROM (SELECT s.run_id, s.step, coalesce(s.sacct_uj, s.uj) AS uj,
                 sum(coalesce(s.sacct_uj, s.uj)) OVER (PARTITION BY s.run_id ORDER BY s.step) AS so_far,
                 (r.used).other_uj / r.sacct_uj AS scale
          FROM runs r JOIN imported_steps s ON s.run_id = r.id
          WHERE r.id = ANY (ids) AND s.uj IS NOT NULL) steps
    ON CONFLICT (run_id, step) DO UPDATE SET (sacct_uj, uj) = (excluded.sacct_uj, excluded.uj);
    PERFORM book(withdrawn || ARRAY(SELECT run_entries(run_id, holder_id, 1) FROM run_notes
                                    WHERE run_id = ANY (ids)));
END
$$;

-- Divides the energy of some of the runs that wait for it. The answer says whether more wait.
-- A run keeps what sacct has beyond the energy of its shared time, if it also had time alone.
CREATE OR REPLACE FUNCTION divide_imports(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET work_mem = '64MB'
SET enable_seqscan = off AS $$
DECLARE
    first undivided_runs;
    ids bigint[];
    since timestamptz;
    until timestamptz;
    shares jsonb;
BEGIN
    IF EXISTS (SELECT FROM undivided_runs) THEN
        LOCK TABLE streams IN EXCLUSIVE MODE;
        SELECT * INTO first FROM undivided_runs ORDER BY cluster, start_time LIMIT 1;
        -- Records wait meanwhile, so it takes only about 5,000 node-hours that a collector may have seen.
        ids := ARRAY(
            SELECT run_id FROM (
                SELECT u.run_id, sum(r.hours) OVER (ORDER BY u.start_time, u.run_id) - r.hours AS before
                FROM (SELECT * FROM undivided_runs
                      WHERE cluster = first.cluster AND start_time < first.start_time + interval '14 days'
                      ORDER BY start_time LIMIT 3000) u
                CROSS JOIN LATERAL (
                    SELECT CASE WHEN until_time > (SELECT min(first_at) FROM node_lives
                                                   WHERE cluster = first.cluster)
                                THEN nnodes * micros(until_time - start_time) / 3.6e9 ELSE 0 END AS hours
                    FROM runs WHERE id = u.run_id OFFSET 0) r) sized
            WHERE before < 5000);
        DELETE FROM undivided_runs WHERE run_id = ANY (ids);
        SELECT min(start_time), max(until_time) INTO since, until FROM runs WHERE id = ANY (ids);
        SELECT jsonb_object_agg(r.id, jsonb_build_array(n.uj, e.uj, u.uj)) INTO shares
        FROM (SELECT * FROM node_shares(first.cluster, since, until) WHERE run_id = ANY (ids) OFFSET 0) s
        CROSS JOIN LATERAL (SELECT id, used, unbilled_uj, coalesce(sacct_uj, (used).other_uj) AS uj
                            FROM runs WHERE id = s.run_id OFFSET 0) r
        CROSS JOIN LATERAL (SELECT CASE WHEN s.shared_s = 0 THEN r.uj ELSE 1e6 * round(least(
            r.uj, s.own_uj + s.undivided_uj
                  + CASE WHEN s.alone_s > 0 THEN greatest(r.uj - s.nodes_uj, 0) ELSE 0 END)
            / 1e6) END AS uj) n
        CROSS JOIN LATERAL (SELECT least(n.uj, 1e6 * round(s.nodes_uj / 1e6)) AS uj) e
        CROSS JOIN LATERAL (SELECT least(e.uj, 1e6 * round(s.undivided_uj / 1e6)) AS uj) u
        WHERE (n.uj, e.uj, u.uj) <> ((r.used).other_uj, (r.used).estimated_uj, r.unbilled_uj);
        IF shares IS NOT NULL THEN
            PERFORM rebook_imported(shares);
        END IF;
        PERFORM claim_idle(first.cluster, since, until, ids);
    END IF;
    RETURN QUERY SELECT jsonb_build_object(
        'divided', count(*) FILTER (WHERE (value ->> 2)::numeric = 0),
        'undivided', count(*) FILTER (WHERE (value ->> 2)::numeric > 0),
        'more', EXISTS (SELECT FROM undivided_runs)) FROM jsonb_each(shares);
END
$$;

REVOKE ALL ON FUNCTION host_names, runs_near, node_holdings, node_shares, note_undivided, rebook_imported,
    divide_imports FROM PUBLIC;
