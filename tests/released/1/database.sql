-- PostgreSQL database dump

-- Dumped from database version 13.23
-- Dumped by pg_dump version 13.23

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA sjoule;

ALTER SCHEMA sjoule OWNER TO sjoule;

CREATE SCHEMA sjoule_data;

ALTER SCHEMA sjoule_data OWNER TO sjoule;

CREATE TYPE sjoule_data.entry AS (
	holder_id integer,
	hour timestamp with time zone,
	jobs bigint,
	node_us numeric,
	uj numeric,
	estimated_uj numeric,
	parts_uj numeric,
	shared_uj numeric,
	saved_uj numeric
);

ALTER TYPE sjoule_data.entry OWNER TO sjoule;

CREATE TYPE sjoule_data.tally AS (
	cpu_uj numeric,
	mem_uj numeric,
	gpu_uj numeric,
	other_uj numeric,
	shared_uj numeric,
	estimated_uj numeric,
	parts_uj numeric,
	integrated_uj numeric,
	covered_us numeric,
	suspended_us numeric
);

ALTER TYPE sjoule_data.tally OWNER TO sjoule;

CREATE TYPE sjoule_data.job_news AS (
	place bigint,
	cluster text,
	node text,
	quarter timestamp with time zone,
	part bigint,
	job_id bigint,
	restart integer,
	uid bigint,
	nodes_hash bigint,
	nnodes integer,
	cpus integer,
	start_us bigint,
	until_us bigint,
	ended boolean,
	lost boolean,
	paused boolean,
	interval_us bigint,
	used sjoule_data.tally,
	facts jsonb,
	slurm jsonb
);

ALTER TYPE sjoule_data.job_news OWNER TO sjoule;

CREATE TYPE sjoule_data.node_gain AS (
	cluster text,
	node text,
	quarter timestamp with time zone,
	metered_uj numeric,
	idle_uj numeric,
	ghost_uj numeric,
	estimated_uj numeric,
	span_us bigint,
	covered_us bigint
);

ALTER TYPE sjoule_data.node_gain OWNER TO sjoule;

CREATE TYPE sjoule_data.report_sum AS (
	kind text,
	name text,
	period timestamp with time zone,
	late boolean,
	jobs numeric,
	node_us numeric,
	uj numeric,
	estimated_uj numeric,
	parts_uj numeric,
	shared_uj numeric,
	saved_uj numeric,
	priced numeric,
	emitted numeric
);

ALTER TYPE sjoule_data.report_sum OWNER TO sjoule;

CREATE TYPE sjoule_data.sacct_job AS (
	cluster text,
	job_id bigint,
	raw_id boolean,
	restart integer,
	uid bigint,
	nnodes integer,
	user_name text,
	gid bigint,
	account text,
	partition text,
	nodelist text,
	comment text,
	name text,
	qos text,
	array_job_id bigint,
	array_task_id bigint,
	het_job_id bigint,
	het_job_offset integer,
	ncpus integer,
	submit_s bigint,
	eligible_s bigint,
	start_s bigint,
	end_s bigint,
	elapsed_s bigint,
	limit_min bigint,
	state text,
	status integer,
	energy_j numeric,
	doubt text,
	steps jsonb
);

ALTER TYPE sjoule_data.sacct_job OWNER TO sjoule;

CREATE FUNCTION sjoule.erase_user(departed text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
DECLARE
    first_uid CONSTANT bigint := 4294967296;
    new_uid bigint;
    alias text;
    ids bigint[];
BEGIN
    PERFORM set_config('sjoule.viewer', 'all', true);
    LOCK TABLE streams IN EXCLUSIVE MODE; -- as ingest() does
    ids := ARRAY(SELECT id FROM runs WHERE user_name = departed);
    IF ids = '{}' AND NOT EXISTS (SELECT FROM episodes WHERE user_name = departed)
       AND NOT EXISTS (SELECT FROM coordinators WHERE user_name = departed) THEN
        RAISE 'no record has the user name "%"', departed;
    END IF;
    IF EXISTS (SELECT FROM run_facts WHERE id = ANY (ids) AND NOT final) THEN
        RAISE 'a job of % is not final yet', departed;
    END IF;
    new_uid := greatest((SELECT max(uid) FROM holders), (SELECT max(uid) FROM episodes), first_uid) + 1;
    alias := 'erased-' || new_uid - first_uid;

    UPDATE runs SET uid = new_uid, user_name = alias, gid = NULL, job_name = NULL, comment = NULL
    WHERE id = ANY (ids);
    UPDATE holders SET uid = new_uid, user_name = alias WHERE user_name = departed;
    UPDATE part_steps SET name = NULL
    WHERE step >= 0 AND part_id IN (SELECT id FROM parts WHERE run_id = ANY (ids));
    UPDATE imported_steps SET name = NULL WHERE step >= 0 AND run_id = ANY (ids);
    UPDATE episodes SET uid = new_uid, user_name = alias, command = NULL WHERE user_name = departed;
    UPDATE refused SET body = replace(body, to_json(departed)::text, to_json(alias)::text)
    WHERE strpos(body, to_json(departed)::text) > 0;
    DELETE FROM coordinators WHERE user_name = departed;
    PERFORM book((note_runs(ids, NULL)).entries);
    RETURN alias;
END
$$;

ALTER FUNCTION sjoule.erase_user(departed text) OWNER TO sjoule;

COMMENT ON FUNCTION sjoule.erase_user(departed text) IS 'Replaces a departed user''s name and uid with a pseudonym, which it returns. Totals stay.';

CREATE FUNCTION sjoule_data.amount(rated numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT round(nullif(rated, 'NaN') / 3.6e12, 12) $$;

ALTER FUNCTION sjoule_data.amount(rated numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.book(entries sjoule_data.entry[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    zone text := zone();
BEGIN
    WITH sums AS (
        SELECT coalesce(c.until, e.hour) AS booked_at, e.*, h.cluster
        FROM (SELECT holder_id, hour, sum(jobs) AS jobs, sum(node_us) AS node_us, sum(uj) AS uj,
                     sum(estimated_uj) AS estimated_uj, sum(parts_uj) AS parts_uj,
                     sum(shared_uj) AS shared_uj, sum(saved_uj) AS saved_uj
              FROM unnest(entries) GROUP BY 1, 2) e
        CROSS JOIN LATERAL (SELECT cluster FROM holders WHERE id = e.holder_id OFFSET 0) h
        LEFT JOIN closed_spans c ON c.cluster = h.cluster AND e.hour >= c.since AND e.hour < c.until
        WHERE (jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj)
              <> (0, 0, 0, 0, 0, 0, 0)
    ), hours AS (
        INSERT INTO usage_hours AS u
        SELECT booked_at, holder_id, hour, jobs, node_us, uj, estimated_uj, parts_uj, shared_uj,
               saved_uj
        FROM sums
        ON CONFLICT (booked_at, holder_id, hour) DO UPDATE
        SET jobs = u.jobs + excluded.jobs, node_us = u.node_us + excluded.node_us,
            uj = u.uj + excluded.uj, estimated_uj = u.estimated_uj + excluded.estimated_uj,
            parts_uj = u.parts_uj + excluded.parts_uj, shared_uj = u.shared_uj + excluded.shared_uj,
            saved_uj = u.saved_uj + excluded.saved_uj
    )
    INSERT INTO usage_spans AS u
    SELECT span, date_trunc(span, s.booked_at, zone), s.holder_id, s.booked_at <> s.hour, sum(jobs),
           sum(node_us), sum(uj), sum(estimated_uj), sum(parts_uj), sum(shared_uj), sum(saved_uj),
           sum(rated(uj, t.cost_rate)), sum(rated(uj, t.carbon_rate))
    FROM sums s
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = s.cluster AND valid_from <= s.hour
                       ORDER BY valid_from DESC LIMIT 1) t ON true
    CROSS JOIN (VALUES ('day'), ('month')) spans (span)
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (span, start, holder_id, late) DO UPDATE
    SET jobs = u.jobs + excluded.jobs, node_us = u.node_us + excluded.node_us,
        uj = u.uj + excluded.uj, estimated_uj = u.estimated_uj + excluded.estimated_uj,
        parts_uj = u.parts_uj + excluded.parts_uj, shared_uj = u.shared_uj + excluded.shared_uj,
        saved_uj = u.saved_uj + excluded.saved_uj, priced = u.priced + excluded.priced,
        emitted = u.emitted + excluded.emitted;
END
$$;

ALTER FUNCTION sjoule_data.book(entries sjoule_data.entry[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.book_ghost_move() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
BEGIN
    PERFORM book(book_nodes(ARRAY[ROW(new.cluster, new.node, new.quarter, 0,
                                      old.ghost_uj - new.ghost_uj, new.ghost_uj - old.ghost_uj,
                                      0, 0, 0)::node_gain]));
    RETURN NULL;
END
$$;

ALTER FUNCTION sjoule_data.book_ghost_move() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.book_nodes(gains sjoule_data.node_gain[]) RETURNS sjoule_data.entry[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    zone text := zone();
    closed_until timestamptz := (SELECT max(until) FROM closed_months);
BEGIN
    IF closed_until IS NOT NULL THEN
        INSERT INTO late_node_sums
        SELECT m.moment, g.cluster, g.node, sign * g.covered_us, j.uj, sign * g.idle_uj,
               sign * g.ghost_uj, sign * g.estimated_uj, rated(j.uj, m.cost_rate),
               rated(j.uj, m.carbon_rate)
        FROM unnest(gains) g
        CROSS JOIN late_moves(g.cluster, g.quarter) m
        CROSS JOIN LATERAL (SELECT sign * (g.metered_uj - g.idle_uj - g.ghost_uj) AS uj) j
        WHERE g.quarter < closed_until;
    END IF;
    WITH quarters AS MATERIALIZED (
        SELECT q.*, date_trunc('day', coalesce(c.until, q.quarter), zone) AS day,
               c.until IS NOT NULL AS late, t.cost_rate, t.carbon_rate
        FROM (SELECT DISTINCT cluster, quarter FROM unnest(gains)) q
        LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = q.cluster
                           AND valid_from <= date_trunc('hour', q.quarter, zone)
                           ORDER BY valid_from DESC LIMIT 1) t ON true
        LEFT JOIN closed_spans c ON c.cluster = q.cluster AND q.quarter >= c.since
                                AND q.quarter < c.until
    ), sums AS (
        SELECT q.day, cluster, g.node, min(quarter) FILTER (WHERE NOT q.late) AS first_at,
               sum(g.covered_us) AS covered_us,
               sum(j.uj) AS job_uj, sum(g.idle_uj) AS idle_uj, sum(g.ghost_uj) AS ghost_uj,
               sum(g.estimated_uj) AS estimated_uj, sum(rated(j.uj, q.cost_rate)) AS priced,
               sum(rated(j.uj, q.carbon_rate)) AS emitted
        FROM unnest(gains) g
        JOIN quarters q USING (cluster, quarter)
        CROSS JOIN LATERAL (SELECT g.metered_uj - g.idle_uj - g.ghost_uj AS uj) j
        GROUP BY 1, 2, 3
    ), days AS (
        INSERT INTO node_days AS d
        SELECT day, cluster, node, covered_us, job_uj, idle_uj, ghost_uj, estimated_uj, priced, emitted
        FROM sums
        ON CONFLICT (day, cluster, node) DO UPDATE
        SET covered_us = d.covered_us + excluded.covered_us, job_uj = d.job_uj + excluded.job_uj,
            idle_uj = d.idle_uj + excluded.idle_uj, ghost_uj = d.ghost_uj + excluded.ghost_uj,
            estimated_uj = d.estimated_uj + excluded.estimated_uj,
            priced = d.priced + excluded.priced, emitted = d.emitted + excluded.emitted
    )
    INSERT INTO node_lives AS l
    SELECT cluster, node, min(first_at), max(day) FROM sums s
    WHERE s.first_at IS NOT NULL
      AND (SELECT first_at <= s.first_at AND last_day >= s.day FROM node_lives
           WHERE (cluster, node) = (s.cluster, s.node)) IS NOT TRUE
    GROUP BY 1, 2
    ON CONFLICT (cluster, node) DO UPDATE
    SET first_at = least(l.first_at, excluded.first_at),
        last_day = greatest(l.last_day, excluded.last_day);

    RETURN ARRAY(
        SELECT ledger_entries(cluster, date_trunc('hour', quarter, zone), sum(metered_uj),
                              sum(idle_uj), sum(ghost_uj), sum(estimated_uj), sum(span_us),
                              sum(covered_us))
        FROM unnest(gains) GROUP BY cluster, quarter);
END
$$;

ALTER FUNCTION sjoule_data.book_nodes(gains sjoule_data.node_gain[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.candidates(filter jsonb, since timestamp with time zone, until timestamp with time zone, after bigint[], OUT ids bigint[], OUT last bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    most CONSTANT integer := 10000;
    stretch CONSTANT integer := 2000;
    jobs bigint[] := texts(filter -> 'job_ids');
    uids bigint[];
    start timestamptz := from_us(after[1]);
BEGIN
    IF jobs IS NOT NULL THEN
        IF filter @> '{"whole_hetjob": true}' THEN
            jobs := jobs || ARRAY(SELECT het_job_id FROM runs WHERE job_id = ANY (jobs));
        END IF;
        ids := ARRAY(SELECT id FROM runs WHERE job_id = ANY (jobs) OR array_job_id = ANY (jobs)
                                               OR het_job_id = ANY (jobs));
        RETURN;
    END IF;
    uids := wanted_uids(filter);
    IF NOT filter ? 'walking' THEN
        IF uids IS NULL THEN
            ids := ARRAY(SELECT id FROM (SELECT id, queued_at FROM runs WHERE seen_until >= since
                                         AND queued_at < until AND queued_at >= start
                                         ORDER BY seen_until LIMIT most) found);
        ELSE
            ids := ARRAY(SELECT r.id FROM (SELECT DISTINCT unnest(uids) AS uid) u
                         CROSS JOIN LATERAL (
                             SELECT id FROM runs WHERE uid = u.uid AND seen_until >= since
                             AND queued_at < until AND queued_at >= start
                             ORDER BY seen_until LIMIT most) r LIMIT most);
        END IF;
        IF cardinality(ids) < most THEN
            RETURN;
        END IF;
        start := (SELECT min(queued_at) FROM (
                      SELECT queued_at FROM runs WHERE seen_until >= since AND queued_at < until
                      AND queued_at >= start ORDER BY seen_until OFFSET 0) found);
    END IF;
    SELECT array_agg(id), CASE WHEN count(*) = stretch THEN max(place) END INTO ids, last
    FROM (SELECT r.id, k.place FROM runs r
          CROSS JOIN LATERAL (SELECT ARRAY[micros(r.queued_at - 'epoch')::bigint,
                                           coalesce(r.array_job_id, 0),
                                           coalesce(r.array_task_id, 0), r.job_id, r.id] AS place) k
          WHERE r.queued_at >= start AND r.queued_at < until AND k.place > after
            AND (r.seen_until >= since AND (uids IS NULL OR r.uid = ANY (uids))) IS TRUE
          ORDER BY r.queued_at, k.place LIMIT stretch) found;
END
$$;

ALTER FUNCTION sjoule_data.candidates(filter jsonb, since timestamp with time zone, until timestamp with time zone, after bigint[], OUT ids bigint[], OUT last bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.cei(flops double precision, uj numeric, coverage_pct numeric) RETURNS double precision
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN uj > 0 AND coverage_pct >= 50
                THEN flops * coverage_pct::float8 / 100 / uj::float8 / 1000 END
$$;

ALTER FUNCTION sjoule_data.cei(flops double precision, uj numeric, coverage_pct numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.cei_tier(cei double precision, tiers double precision[]) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN cei > tiers[1] THEN 'Excellent' WHEN cei >= tiers[2] THEN 'Good'
                WHEN cei >= tiers[3] THEN 'Moderate' WHEN cei >= 0 THEN 'Poor' END
$$;

ALTER FUNCTION sjoule_data.cei_tier(cei double precision, tiers double precision[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.chosen_holders(filter jsonb, parents jsonb) RETURNS TABLE(id integer, kind text, name text)
    LANGUAGE plpgsql STABLE ROWS 2000
    AS $$
DECLARE
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
    accounts text[] := texts(lower(filter ->> 'accounts')::jsonb);
    partitions text[] := texts(lower(filter ->> 'partitions')::jsonb);
    tags text[] := texts(filter -> 'tags');
    axis text := filter ->> 'by';
    filtered boolean := is_filtered(filter);
BEGIN
    RETURN QUERY
    SELECT h.id, h.kind, CASE
        WHEN axis = 'cluster' THEN h.cluster WHEN h.kind NOT IN ('job', 'imported') THEN ''
        WHEN axis = 'user' THEN coalesce(nullif(h.user_name, ''), nullif(h.uid, -1)::text, '')
        WHEN axis = 'account' THEN coalesce(h.account, '')
        WHEN axis = 'partition' THEN coalesce(h.partition, '')
        WHEN axis = 'tag' THEN coalesce(h.tag, '') ELSE '' END
    FROM holders h
    WHERE (clusters IS NULL OR h.cluster = ANY (clusters))
      AND (NOT filtered OR h.kind IN ('job', 'imported'))
      AND ((uids IS NULL AND users IS NULL) OR h.uid = ANY (uids) OR h.user_name = ANY (users))
      AND (accounts IS NULL OR lineage(lower(h.account), parents) && accounts)
      AND (partitions IS NULL OR lower(h.partition) = ANY (partitions))
      AND (tags IS NULL OR h.tag = ANY (tags));
END
$$;

ALTER FUNCTION sjoule_data.chosen_holders(filter jsonb, parents jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.chosen_runs(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone) RETURNS TABLE(id bigint, cluster text, start_time timestamp with time zone)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
DECLARE
    uids bigint[] := wanted_uids(filter);
BEGIN
    RETURN QUERY
    SELECT r.id, r.cluster, r.start_time FROM runs r
    WHERE (uids IS NULL OR r.uid = ANY (uids)) AND r.seen_until >= since
      AND r.queued_at < until + '1 hour'
      AND (SELECT holder_id FROM run_notes WHERE run_id = r.id)
          IN (SELECT h.id FROM chosen_holders(filter, parents) h);
END
$$;

ALTER FUNCTION sjoule_data.chosen_runs(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.close_month(request jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    zone text := zone();
    of_cluster text := request ->> 'cluster';
    name text := request ->> 'month';
    first timestamptz := (name || '-01')::timestamp AT TIME ZONE zone;
    next timestamptz := date_ceil('month', first + '1 hour', zone);
    closed closed_spans;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    SELECT * INTO closed FROM closed_spans WHERE cluster = of_cluster;
    IF first >= closed.since AND first < closed.until THEN
        RETURN NEXT '{"closed": false}';
    ELSIF next > now() THEN
        RETURN NEXT refusal('%s is not over yet', name);
    ELSIF first <> closed.until THEN
        RETURN NEXT refusal('months close in order, and the next is %s',
                            left(local_text(closed.until, zone), 7));
    ELSIF closed.until IS NULL
          AND NOT EXISTS (SELECT FROM open_terms WHERE (cluster, month) = (of_cluster, first)) THEN
        RETURN NEXT refusal('cluster %s has no records for %s', of_cluster, name);
    ELSE
        INSERT INTO closed_months
        SELECT of_cluster, first, next, now(), setting('Currency'),
               coalesce(setting('PartsOverhead')::numeric, 0), t.idle_share, t.idle_priced,
               t.idle_emitted, fleet_us(ARRAY[of_cluster], first, next),
               parents(ARRAY[of_cluster], first, next)
        FROM (SELECT) one LEFT JOIN open_terms t ON (t.cluster, t.month) = (of_cluster, first);
        RETURN NEXT '{"closed": true}';
    END IF;
END
$$;

ALTER FUNCTION sjoule_data.close_month(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.csv_quoted(words text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT '"' || replace(regexp_replace(words, '[[:cntrl:]]', '?', 'g'), '"', '""') || '"' $$;

ALTER FUNCTION sjoule_data.csv_quoted(words text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.cut(amount numeric, since numeric, until numeric, whole numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT div(amount * until, whole) - div(amount * since, whole)$$;

ALTER FUNCTION sjoule_data.cut(amount numeric, since numeric, until numeric, whole numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.date_ceil(unit text, moment timestamp with time zone, zone text) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT date_trunc(unit, date_trunc(unit, moment - interval '1 microsecond', zone) + CASE unit
        WHEN 'hour' THEN interval '1 hour' WHEN 'day' THEN '30 hours' ELSE '800 hours' END, zone)
$$;

ALTER FUNCTION sjoule_data.date_ceil(unit text, moment timestamp with time zone, zone text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.describe_site(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$ SELECT jsonb_build_object('zone', zone(), 'currency', setting('Currency')) $$;

ALTER FUNCTION sjoule_data.describe_site(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.draw_power(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    WITH run AS (
        SELECT id, start_time, micros(until_time - start_time)::float8 / 64 AS width
        FROM runs WHERE id = (filter ->> 'run_id')::bigint AND until_time > start_time
    ), buckets AS (
        SELECT micros(p.start_time - r.start_time)::float8 + g.offset_us
                   + (b.number - 1) * g.width_us AS since,
               least(g.width_us, micros(p.until_time - p.start_time)::float8 - g.offset_us
                                 - (b.number - 1) * g.width_us) AS length, b.uj, r.width
        FROM run r JOIN parts p ON p.run_id = r.id JOIN pages g ON g.part_id = p.id
        CROSS JOIN unnest(g.uj) WITH ORDINALITY AS b (uj, number)
        WHERE b.uj IS NOT NULL
    ), columns AS (
        SELECT place, sum(uj * (least(since + length, (place + 1) * width)
                                - greatest(since, place * width)) / length / width) AS watts
        FROM buckets
        CROSS JOIN generate_series(floor(since / width)::integer,
                                   floor((since + length) / width)::integer) AS place
        WHERE length > 0 GROUP BY place)
    SELECT jsonb_build_object('duration_s', 64 * width / 1e6, 'power_w', (
        SELECT jsonb_agg(round(watts::numeric, 3) ORDER BY place)
        FROM generate_series(0, 63) AS place LEFT JOIN columns USING (place)))
    FROM run
$$;

ALTER FUNCTION sjoule_data.draw_power(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.drop_imported(run_ids bigint[]) RETURNS sjoule_data.entry[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    entries entry[] := ARRAY(
        SELECT unnest(ROW(holder_id, hour, -1, 0, 0, 0, 0, 0, 0)::entry
                      || ARRAY(SELECT run_entries(run_id, holder_id, -1)))
        FROM run_notes WHERE run_id = ANY (run_ids));
BEGIN
    DELETE FROM runs WHERE id = ANY (run_ids) AND imported;
    RETURN entries;
END
$$;

ALTER FUNCTION sjoule_data.drop_imported(run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.end_forgotten(records jsonb) RETURNS SETOF bigint
    LANGUAGE sql
    AS $$
    WITH ended AS (
        UPDATE parts p SET ended = true, lost = true
        FROM items(records, 'forgotten') i
        JOIN runs r ON (r.job_id, r.cluster) = ((i.item ->> 'job_id')::bigint, i.cluster)
        WHERE (p.run_id, p.node) = (r.id, i.node) AND NOT p.ended
          AND r.id = (SELECT max(id) FROM runs WHERE (job_id, cluster) = (r.job_id, r.cluster)
                                                 AND start_time <= from_us((i.item ->> 'end_us')::bigint))
        RETURNING p.run_id, from_us((i.item ->> 'end_us')::bigint) AS end_time
    )
    UPDATE runs r SET slurm_end = coalesce(r.slurm_end, e.end_time)
    FROM ended e WHERE r.id = e.run_id RETURNING r.id
$$;

ALTER FUNCTION sjoule_data.end_forgotten(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.explain_job(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    ids bigint[] := named_runs(filter);
    last bigint := ids[cardinality(ids)];
BEGIN
    RETURN QUERY
    WITH chosen AS MATERIALIZED (
        SELECT j.*, c.pue, c.cost AS run_cost, c.carbon_g AS run_carbon_g, r.used, r.expected_us,
               r.imported
        FROM runs r
        CROSS JOIN LATERAL (
            SELECT run_id, job_id, array_task_id, state, final, nnodes, ncpus, elapsed_s, energy_j,
                   other_j, idle_gpu_j, ghost_j, estimate_error_j, flops, run_eff, slow_cause
            FROM sjoule.jobs WHERE run_id = r.id OFFSET 0) j
        CROSS JOIN LATERAL (SELECT * FROM sjoule.job_costs WHERE run_id = r.id OFFSET 0) c
        WHERE r.id = ANY (ids)
    ), sums AS (
        SELECT count(*) AS runs, count(DISTINCT (job_id, array_task_id)) AS jobs,
               bool_and(final) AS final, sum(elapsed_s) AS elapsed_s, combined(used) AS used,
               sum(energy_j) AS energy_j, sum(other_j) AS other_j, sum(idle_gpu_j) AS idle_gpu_j,
               sum(ghost_j) AS ghost_j, sum(estimate_error_j) AS estimate_error_j,
               sum(expected_us) AS expected_us, bool_or(imported) AS imported,
               sum(nnodes * elapsed_s) / 3600 AS node_hours,
               CASE WHEN count(run_cost) = count(nullif(energy_j, 0)) THEN sum(run_cost) END AS cost,
               CASE WHEN count(run_carbon_g) = count(nullif(energy_j, 0)) THEN sum(run_carbon_g) END
                   AS carbon_g,
               round(sum(pue * energy_j) / nullif(sum(energy_j) FILTER (WHERE pue > 0), 0), 3) AS pue,
               sum(flops) / 1e9 / nullif(sum(energy_j) FILTER (WHERE flops IS NOT NULL), 0) AS cei,
               percentile_cont(0.5) WITHIN GROUP (ORDER BY run_eff) AS run_eff,
               count(slow_cause) AS slow_runs,
               sum(energy_j * (1 - run_eff)) FILTER (WHERE slow_cause IS NOT NULL AND run_eff < 1)
                   AS slow_j,
               (array_agg(run_id ORDER BY energy_j DESC NULLS LAST)
                    FILTER (WHERE slow_cause IS NOT NULL))[1] AS slowest
        FROM chosen)
    SELECT jsonb_build_object(
        'cluster', j.cluster, 'job_id', j.job_id, 'array_job_id', j.array_job_id,
        'het_job_id', j.het_job_id, 'job_name', j.job_name, 'user_name', j.user_name,
        'account', j.account, 'partition', j.partition, 'tag', j.tag, 'state', j.state,
        'exit_code', j.exit_code, 'nnodes', j.nnodes, 'ncpus', j.ncpus,
        'nodelist', left(j.nodelist, 200), 'energy_doubt', j.energy_doubt,
        'start_time', (SELECT unix(start_time) FROM runs WHERE id = ids[1]))
        || jsonb_build_object(
        'runs', s.runs, 'jobs', s.jobs, 'final', s.final, 'elapsed_s', s.elapsed_s,
        'node_hours', round(s.node_hours, 6), 'energy_j', s.energy_j,
        'cpu_j', joules((s.used).cpu_uj), 'mem_j', joules((s.used).mem_uj),
        'gpu_j', joules((s.used).gpu_uj), 'other_j', s.other_j,
        'shared_j', joules((s.used).shared_uj), 'estimated_j', joules((s.used).estimated_uj),
        'estimate_error_j', s.estimate_error_j, 'idle_gpu_j', s.idle_gpu_j, 'ghost_j', s.ghost_j,
        'source', CASE WHEN s.imported THEN 'imported' ELSE source(s.used) END,
        'scope', CASE WHEN NOT s.imported THEN scope(s.used) END,
        'coverage_pct', percent((s.used).covered_us, s.expected_us),
        'cost', s.cost, 'currency', setting('Currency'), 'carbon_g', s.carbon_g, 'pue', s.pue,
        'states', (SELECT jsonb_agg(states ORDER BY runs DESC, state) FROM (
            SELECT state, count(*) AS runs, sum(energy_j) AS energy_j FROM chosen GROUP BY 1) states),
        'gpus', gpu_use(ids),
        'cei', (SELECT to_jsonb(c) - '{run_id,flops}'::text[] || jsonb_build_object(
                    'cei_gflop_per_j', s.cei, 'cei_tier', cei_tier(s.cei, (SELECT tiers FROM cei_tiers)))
                    || coalesce((SELECT jsonb_build_object('peers', peers, 'above_pct', above_pct)
                                 FROM sjoule.job_cei_rank WHERE run_id = c.run_id AND s.runs = 1), '{}')
                FROM sjoule.job_cei c WHERE c.run_id = ANY (ids) ORDER BY c.flops DESC LIMIT 1),
        'runtime', (SELECT to_jsonb(t) - 'run_id' || jsonb_build_object(
                        'run_eff', s.run_eff, 'slow_runs', s.slow_runs, 'slow_j', s.slow_j)
                    FROM sjoule.job_runtime t WHERE t.run_id = coalesce(s.slowest, last)),
        'dvfs', (SELECT jsonb_strip_nulls(to_jsonb(d)) FROM (
            SELECT bool_or(applied) AS applied, max(mode) AS mode, max(keep) AS keep,
                   max(reason) AS reason, max(stopped_by) AS stopped_by,
                   max(signal) AS signal, sum(lost_s) AS lost_s,
                   sum(lost_low_s) AS lost_low_s, sum(lost_high_s) AS lost_high_s,
                   sum(saved_j) AS saved_j, sum(saved_low_j) AS saved_low_j,
                   sum(saved_high_j) AS saved_high_j
            FROM sjoule.job_dvfs WHERE run_id = ANY (ids) HAVING count(*) > 0) d),
        'ipc', (SELECT round(sum(c.value) FILTER (WHERE c.name = 'instructions')
                             / nullif(sum(c.value) FILTER (WHERE c.name = 'cycles'), 0), 3)
                FROM parts p JOIN part_counters c ON c.part_id = p.id WHERE p.run_id = ANY (ids)),
        -- What the nodes beside the batch node drew while no step ran on them.
        'stepless_j', (SELECT joules(sum(total_uj(t.used)))
                       FROM runs r JOIN parts p ON p.run_id = r.id JOIN part_steps t ON t.part_id = p.id
                       WHERE r.id = ANY (ids) AND r.nnodes > 1 AND t.step = -1),
        'ghosts', (SELECT jsonb_agg(g) FROM (
            SELECT node, gpu_index, state, cause, pid, command, excess_w, excess_j
            FROM sjoule.ghost_events WHERE run_id = ANY (ids) AND kind = 'ghost'
            ORDER BY state <> 'open', excess_j DESC LIMIT 3) g),
        'timeline', power_slices(ids, least((filter ->> 'slices')::integer, 1000)))
    FROM sums s, sjoule.jobs j WHERE j.run_id = last;
END
$$;

ALTER FUNCTION sjoule_data.explain_job(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.explain_view(view text, about text, VARIADIC columns text[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW sjoule.%I IS %L', view, about);
    FOR i IN 1 .. cardinality(columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN sjoule.%I.%I IS %L', view, columns[i], columns[i + 1]);
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.explain_view(view text, about text, VARIADIC columns text[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.find_missing(request jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    AS $$
    SELECT jsonb_build_object('missing', coalesce(jsonb_agg(place - 1 ORDER BY place), '[]'))
    FROM match_jobs(request -> 'rows') WHERE imported IS NULL
$$;

ALTER FUNCTION sjoule_data.find_missing(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.find_repeats(records jsonb) RETURNS bigint[]
    LANGUAGE sql
    AS $$
    WITH sent AS (
        SELECT k.*, row_number() OVER (PARTITION BY k.stream, k.seq ORDER BY k.place) = 1
                    AND (k.seq <= (SELECT last_seq FROM streams WHERE id = k.stream)) IS NOT TRUE
                        AS is_new
        FROM ROWS FROM (jsonb_to_recordset(records) AS (stream bigint, seq bigint))
             WITH ORDINALITY AS k (stream, seq, place)
    ), noted AS (
        INSERT INTO streams SELECT stream, max(seq) FROM sent WHERE is_new GROUP BY stream
        ON CONFLICT (id) DO UPDATE SET last_seq = excluded.last_seq
    )
    SELECT array_agg(place) FROM sent WHERE NOT is_new
$$;

ALTER FUNCTION sjoule_data.find_repeats(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.fleet_us(clusters text[], since timestamp with time zone, until timestamp with time zone) RETURNS numeric
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT c.fleet_us FROM closed_months c
         WHERE (ARRAY[c.cluster], c.month, c.until) = (clusters, since, fleet_us.until) AND sees_all()),
        (SELECT round(1e6 * sum(greatest(date_part('epoch', least(until, now(), last_day + '744 hours')
                                                   - greatest(since, first_at)), 0)))
         FROM node_lives WHERE clusters IS NULL OR cluster = ANY (clusters)));
END
$$;

ALTER FUNCTION sjoule_data.fleet_us(clusters text[], since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.flops_source(declared double precision, all_nodes boolean, cpu_us double precision, cpu_blind_us double precision, gpu_us double precision, gpu_blind_us double precision, elapsed_us double precision) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN declared > 0 THEN 'declared'
                WHEN NOT all_nodes OR gpu_blind_us > 0.1 * gpu_us THEN NULL
                WHEN cpu_blind_us > 0.1 * cpu_us AND gpu_us < 0.1 * elapsed_us THEN NULL
                WHEN gpu_us > 0 THEN 'estimated'
                WHEN cpu_us > 0 THEN 'counted' END
$$;

ALTER FUNCTION sjoule_data.flops_source(declared double precision, all_nodes boolean, cpu_us double precision, cpu_blind_us double precision, gpu_us double precision, gpu_blind_us double precision, elapsed_us double precision) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.follow_time_zone() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
BEGIN
    IF new.value <> zone() AND NOT EXISTS (SELECT FROM closed_months) THEN
        IF NOT EXISTS (SELECT FROM pg_timezone_names WHERE lower(name) = lower(new.value)) THEN
            RAISE 'TimeZone: there is no zone called "%"', new.value;
        END IF;
        UPDATE books SET zone = new.value;
        -- Statistics of empty tables would mislead the planner.
        IF EXISTS (SELECT FROM holders) THEN
            PERFORM rebuild_books();
        END IF;
    END IF;
    RETURN NULL;
END
$$;

ALTER FUNCTION sjoule_data.follow_time_zone() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.footprint(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    run runs := (SELECT r FROM runs r WHERE id = (SELECT latest_run(filter)));
    present tariffs := (SELECT t FROM tariffs t
                        WHERE cluster = coalesce(run.cluster, filter ->> 'cluster')
                          AND valid_from <= now() ORDER BY valid_from DESC LIMIT 1);
BEGIN
    IF present.cluster IS NOT NULL THEN
        RETURN NEXT jsonb_build_object(
            'currency', setting('Currency'), 'cost_rate', present.cost_rate,
            'carbon_rate', present.carbon_rate, 'pue', present.pue_in_force,
            'energy_j', joules(total_uj(run.used))) || coalesce((
                SELECT jsonb_strip_nulls(jsonb_build_object('cost', cost, 'carbon_g', carbon_g, 'pue', pue))
                FROM sjoule.job_costs WHERE run_id = run.id), '{}');
    END IF;
END
$$;

ALTER FUNCTION sjoule_data.footprint(filter jsonb) OWNER TO sjoule;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE sjoule_data.models (
    id bigint NOT NULL,
    cluster text NOT NULL,
    kind text NOT NULL,
    node_type text NOT NULL,
    basis text NOT NULL,
    version text NOT NULL,
    body jsonb NOT NULL,
    roots integer[],
    split_on integer[],
    split_at double precision[],
    right_child integer[],
    installed_by text,
    installed_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT models_kind_check CHECK ((kind = ANY (ARRAY['runtime'::text, 'power'::text])))
);

ALTER TABLE ONLY sjoule_data.models FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.models OWNER TO sjoule;

CREATE FUNCTION sjoule_data.forest_efficiency(model sjoule_data.models, figures jsonb) RETURNS double precision
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    split_on integer[] := model.split_on;
    split_at float8[] := model.split_at;
    right_child integer[] := model.right_child;
    features float8[] := ARRAY(
        SELECT coalesce((figures ->> (feature ->> 'of'))::float8
                        / nullif((figures ->> (feature ->> 'per'))::float8, 0),
                        (feature ->> 'typical')::float8)
        FROM jsonb_array_elements(model.body -> 'features') WITH ORDINALITY AS f (feature, place)
        ORDER BY place);
    total float8 := 0;
    node integer;
BEGIN
    FOREACH node IN ARRAY model.roots LOOP
        node := node + 1;
        WHILE split_on[node] >= 0 LOOP
            node := CASE WHEN features[split_on[node] + 1] <= split_at[node] THEN node + 1
                         ELSE greatest(right_child[node], node) + 1 END;
        END LOOP;
        total := total + split_at[node];
    END LOOP;
    RETURN exp(total / cardinality(model.roots));
END
$$;

ALTER FUNCTION sjoule_data.forest_efficiency(model sjoule_data.models, figures jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.from_us(us bigint) RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    AS $$
    SELECT to_timestamp(us / 1000000) + us % 1000000 * interval '1 microsecond'
$$;

ALTER FUNCTION sjoule_data.from_us(us bigint) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.gpu_use(ids bigint[]) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    WITH held AS (
        SELECT g.*, r.cluster AS of_cluster FROM runs r
        CROSS JOIN LATERAL (SELECT * FROM sjoule.job_gpus WHERE run_id = r.id OFFSET 0) g
        WHERE r.id = ANY (ids))
    SELECT jsonb_build_object(
        'held', count(*), 'never_used', count(*) FILTER (WHERE never_used),
        'never_used_j', sum(energy_j) FILTER (WHERE never_used),
        'idle_j', sum(idle_j) FILTER (WHERE NOT never_used),
        'busy_pct', round(avg(busy_pct) FILTER (WHERE NOT never_used), 1),
        'source', max(source),
        'most_used', (SELECT max(used) FROM (SELECT count(*) FILTER (WHERE never_used IS NOT TRUE) AS used
                                             FROM held GROUP BY run_id, node) nodes),
        'most_held', (SELECT max(held) FROM (SELECT count(*) AS held FROM held
                                             GROUP BY run_id, node) nodes),
        'each', CASE WHEN count(*) <= 8 AND cardinality(ids) = 1 THEN jsonb_agg(jsonb_build_object(
            'node', node, 'index', gpu_index, 'energy_j', energy_j, 'idle_j', idle_j,
            'busy_pct', busy_pct, 'never_used', never_used) ORDER BY node, gpu_index) END)
    FROM held HAVING count(*) > 0
$$;

ALTER FUNCTION sjoule_data.gpu_use(ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.grant_views() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    role name;
BEGIN
    FOR role IN SELECT rolname FROM pg_roles WHERE rolname IN ('sjoule_reader', 'sjoule_user') LOOP
        -- The views call functions in sjoule_data. No table there is granted.
        EXECUTE format('GRANT USAGE ON SCHEMA sjoule, sjoule_data TO %I', role);
        EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA sjoule TO %I', role);
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.grant_views() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.health(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT jsonb_build_object(
        'schema', (SELECT max(version) FROM migrations),
        'reader_role', EXISTS (SELECT FROM pg_roles WHERE rolname = 'sjoule_reader'),
        'refused', (SELECT count(*) FROM refused))
$$;

ALTER FUNCTION sjoule_data.health(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.hostlist(names text[]) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $_$
    WITH hosts AS (
        SELECT coalesce(m[1], name) AS stem, m[2] AS digits, m[2]::bigint AS number
        FROM unnest(names) name CROSS JOIN regexp_match(name, '^(.*[^0-9])([0-9]{1,9})$') m
    ), ranges AS (
        SELECT stem, min(number) AS first, count(*) AS hosts,
               (array_agg(digits ORDER BY number))[1] || CASE WHEN count(*) > 1
                   THEN '-' || (array_agg(digits ORDER BY number DESC))[1] ELSE '' END AS range
        FROM (SELECT *, number - row_number() OVER (PARTITION BY stem ORDER BY number) AS island
              FROM hosts) numbered
        GROUP BY stem, island
    )
    SELECT string_agg(list, ',' ORDER BY list) FROM (
        SELECT stem || coalesce(CASE WHEN sum(hosts) = 1 THEN min(range)
                                     ELSE '[' || string_agg(range, ',' ORDER BY first) || ']' END, '')
               AS list
        FROM ranges GROUP BY stem) stems
$_$;

ALTER FUNCTION sjoule_data.hostlist(names text[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.import_jobs(request jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    ids regclass := pg_get_serial_sequence('runs', 'id');
    added bigint[];
    answers jsonb;
    measured integer;
    noted record;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    WITH matched AS MATERIALIZED (
        SELECT place, (job).*, imported FROM match_jobs(request -> 'rows')
    ), fresh AS MATERIALIZED (
        -- Files of windows that overlap have a job twice.
        SELECT nextval(ids) AS id, *
        FROM (SELECT DISTINCT ON (cluster, coalesce(array_job_id, job_id), array_task_id, start_s) *
              FROM matched WHERE imported IS NULL
              ORDER BY cluster, coalesce(array_job_id, job_id), array_task_id, start_s, place) firsts
        ORDER BY place
    ), stored AS (
        INSERT INTO runs (
            id, imported, cluster, job_id, restart, uid, nodes_hash, nnodes, user_name, gid, account,
            partition, nodelist, comment, job_name, qos, array_job_id, array_task_id, het_job_id,
            het_job_offset, slurm_cpus, submit_time, slurm_start, slurm_end, slurm_elapsed_s, state,
            status, start_time, until_time, ended, nodes_ended, used, suspended_us, doubt)
        OVERRIDING SYSTEM VALUE
        SELECT j.id, true, j.cluster, j.job_id, coalesce(j.restart, 0), coalesce(j.uid, -1), 0,
               j.nnodes, j.user_name, j.gid, j.account, j.partition, j.nodelist, j.comment, j.name,
               j.qos, j.array_job_id, j.array_task_id, j.het_job_id, j.het_job_offset, j.ncpus,
               to_timestamp(j.submit_s), to_timestamp(j.start_s), to_timestamp(j.end_s), j.elapsed_s,
               coalesce(j.state, 'UNKNOWN'), j.status, to_timestamp(j.start_s), to_timestamp(j.end_s),
               true, j.nnodes,
               ROW(NULL, NULL, NULL, round(j.energy_j * 1000000), 0, 0, 0, 0, NULL, NULL)::tally,
               greatest(j.end_s - j.start_s - j.elapsed_s, 0) * 1000000, j.doubt
        FROM fresh j
    ), steps AS (
        INSERT INTO imported_steps
        SELECT j.id, s.step, s.name, coalesce(s.state, 'UNKNOWN'), s.status, s.nnodes, s.ncpus,
               s.nodelist, to_timestamp(s.start_s), to_timestamp(s.end_s), s.elapsed_s,
               round(s.energy_j * 1000000)
        FROM fresh j
        CROSS JOIN jsonb_to_recordset(j.steps) AS s (
            step bigint, name text, state text, status integer, nnodes integer, ncpus integer,
            nodelist text, start_s bigint, end_s bigint, elapsed_s bigint, energy_j numeric))
    SELECT coalesce(array_agg(id), '{}'),
           jsonb_object_agg(id, jsonb_build_object('limit_min', limit_min, 'eligible_s', eligible_s)),
           (SELECT count(*) FROM matched WHERE NOT imported)
    INTO added, answers, measured FROM fresh;

    noted := note_runs(added, answers);
    PERFORM book(noted.entries || ARRAY(
        SELECT ROW((noted.holders ->> id::text)::integer, hour, 0, node_us, uj, 0, 0, 0, 0)::entry
        FROM unnest(added) id
        CROSS JOIN LATERAL (SELECT * FROM run_pieces WHERE run_id = id OFFSET 0) p));
    RETURN NEXT jsonb_build_object(
        'imported', cardinality(added), 'measured', measured,
        'repeated', jsonb_array_length(request -> 'rows') - cardinality(added) - measured);
END
$$;

ALTER FUNCTION sjoule_data.import_jobs(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.import_long_job(request jsonb) RETURNS SETOF jsonb
    LANGUAGE sql
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT import_jobs(jsonb_build_object('rows', jsonb_build_array(
        (request -> 'job') || jsonb_build_object('steps', take_upload(request)))))
$$;

ALTER FUNCTION sjoule_data.import_long_job(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.in_order(list jsonb) RETURNS double precision[]
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT array_agg(item::float8 ORDER BY place)
    FROM jsonb_array_elements_text(list) WITH ORDINALITY AS items (item, place)
$$;

ALTER FUNCTION sjoule_data.in_order(list jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.in_pct(share double precision) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT round(100 * share)::bigint::text || '%' $$;

ALTER FUNCTION sjoule_data.in_pct(share double precision) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.ingest(records jsonb, patience interval, checkpoint interval) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET work_mem TO '64MB'
    AS $$
DECLARE
    repeats bigint[];
    jobs job_news[];
    ledgers node_gain[];
    run_ids bigint[];
BEGIN
    -- Servers take turns, so that two of them cannot each make a run for the same job. An advisory
    -- lock would not do: any role can take one and keep it.
    LOCK TABLE streams IN EXCLUSIVE MODE;
    repeats := find_repeats(records);
    IF repeats IS NOT NULL THEN
        SELECT coalesce(jsonb_agg(record ORDER BY place), '[]') INTO records
        FROM jsonb_array_elements(records) WITH ORDINALITY AS r (record, place)
        WHERE place NOT IN (SELECT unnest(repeats));
    END IF;
    jobs := read_jobs(records);
    ledgers := read_ledgers(records);
    PERFORM make_partitions(quarter) FROM (
        SELECT DISTINCT to_timestamp(quarter_s) AS quarter
        FROM jsonb_to_recordset(records) AS r (quarter_s bigint) WHERE quarter_s IS NOT NULL) q;
    PERFORM store_nodes(records, ledgers);
    PERFORM place_parts(jobs);
    PERFORM store_usage(records, jobs);
    PERFORM store_steering(records);
    PERFORM store_ghosts(records);
    PERFORM store_facts(jobs);
    run_ids := ARRAY(SELECT p.run_id FROM unnest(jobs) j JOIN parts p ON p.id = j.part
                     UNION SELECT end_forgotten(records));
    PERFORM roll_up(run_ids, patience, checkpoint);
    PERFORM store_phases(records, run_ids);
    PERFORM store_models(records, run_ids);
    PERFORM store_billing(records, ledgers, run_ids);
END
$$;

ALTER FUNCTION sjoule_data.ingest(records jsonb, patience interval, checkpoint interval) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.install_model(request jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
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

ALTER FUNCTION sjoule_data.install_model(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.is_far_slower(elapsed_s double precision, predicted_s double precision) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$SELECT elapsed_s >= greatest(1.4 * predicted_s, predicted_s + 1.5)$$;

ALTER FUNCTION sjoule_data.is_far_slower(elapsed_s double precision, predicted_s double precision) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.is_filtered(filter jsonb) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT filter ?| '{users,uids,accounts,partitions,tags}' $$;

ALTER FUNCTION sjoule_data.is_filtered(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.is_server() RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    RETURN (SELECT current_user = pg_get_userbyid(nspowner)
            FROM pg_namespace WHERE nspname = 'sjoule_data');
END
$$;

ALTER FUNCTION sjoule_data.is_server() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.items(records jsonb, list text) RETURNS TABLE(place bigint, cluster text, node text, quarter timestamp with time zone, part bigint, item jsonb)
    LANGUAGE sql STABLE
    AS $_$
    SELECT r.place, r.record ->> 'cluster', r.record ->> 'node',
           to_timestamp((r.record ->> 'quarter_s')::bigint), (i.item ->> 'part')::bigint, i.item
    FROM jsonb_array_elements(records) WITH ORDINALITY AS r (record, place)
    CROSS JOIN jsonb_array_elements(r.record -> list) AS i (item)
    WHERE records @? ('$[*].' || list)::jsonpath -- most lists are in no record of a batch
$_$;

ALTER FUNCTION sjoule_data.items(records jsonb, list text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.job_extras(run bigint, more text[]) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    extra jsonb := '{}';
BEGIN
    IF 'all' = ANY (more) THEN
        extra := (SELECT to_jsonb(j) || jsonb_build_object(
                      'submit_time', unix(submit_time), 'start_time', unix(start_time),
                      'end_time', unix(end_time), 'measured_until', unix(measured_until),
                      'slurm_start_time', unix(slurm_start_time),
                      'slurm_end_time', unix(slurm_end_time))
                  FROM sjoule.jobs j WHERE run_id = run);
    END IF;
    IF 'gpus' = ANY (more) THEN
        extra := extra || (SELECT jsonb_build_object('idle_gpu_j', idle_gpu_j, 'ghost_j', ghost_j)
                           FROM sjoule.jobs WHERE run_id = run);
    END IF;
    IF 'dvfs' = ANY (more) THEN
        extra := extra || coalesce((
            SELECT jsonb_build_object('dvfs_saved_j', saved_j, 'dvfs_slowdown_pct', slowdown_pct)
            FROM sjoule.job_dvfs WHERE run_id = run), '{}');
    END IF;
    IF 'cost' = ANY (more) THEN
        extra := extra || (SELECT jsonb_build_object('cost', cost, 'carbon_g', carbon_g)
                           FROM sjoule.job_costs WHERE run_id = run);
    END IF;
    IF 'cei' = ANY (more) THEN
        extra := extra || (SELECT jsonb_build_object('cei_gflop_per_j', cei_gflop_per_j)
                           FROM sjoule.jobs WHERE run_id = run);
    END IF;
    IF 'runtime' = ANY (more) THEN
        extra := extra || (
            SELECT jsonb_build_object('run_eff', run_eff, 'pred_elapsed_s', pred_elapsed_s)
            FROM sjoule.jobs WHERE run_id = run);
    END IF;
    IF 'estimate' = ANY (more) THEN
        extra := extra || (SELECT jsonb_build_object('estimate_error_j', estimate_error_j)
                           FROM sjoule.jobs WHERE run_id = run);
    END IF;
    IF 'peaks' = ANY (more) THEN
        extra := extra || (SELECT jsonb_build_object('max_power_w', max_power_w)
                           FROM sjoule.job_peaks WHERE run_id = run);
    END IF;
    RETURN extra;
END
$$;

ALTER FUNCTION sjoule_data.job_extras(run bigint, more text[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.joules(uj numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT uj * 0.000001$$;

ALTER FUNCTION sjoule_data.joules(uj numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.judge_runs(run_ids bigint[]) RETURNS void
    LANGUAGE sql
    AS $$
    WITH guessed AS MATERIALIZED (
        SELECT m.*, guess.*
        FROM measure_runs(run_ids) m
        LEFT JOIN runtime_norms n
            ON (n.cluster, n.node_type, n.basis) = (m.cluster, m.node_type, m.basis)
           AND cardinality(n.recent) >= 10
        LEFT JOIN models t ON t.body ->> 'method' <> 'constant' AND t.id = (
            SELECT max(id) FROM models
            WHERE (cluster, kind, node_type, basis) = (m.cluster, 'runtime', m.node_type, m.basis))
        CROSS JOIN LATERAL (
            SELECT coalesce(t.version, CASE WHEN n.recent IS NULL THEN 'default' ELSE 'median' END)
                       AS version,
                   CASE WHEN t.roots IS NOT NULL
                        THEN forest_efficiency(t, run_counters(m.run_id)
                                                  || jsonb_build_object('one', 1, 'cores', m.cores))
                        ELSE coalesce((t.body ->> 'efficiency')::float8, n.quantiles[2],
                                      CASE m.basis WHEN 'cycles' THEN 0.85 ELSE 0.95 END)
                   END AS expected,
                   coalesce((t.body ->> 'overhead_s')::float8, 0) AS overhead_s,
                   coalesce((t.body ->> 'low')::float8, n.quantiles[2] / n.quantiles[3]) AS low,
                   coalesce((t.body ->> 'high')::float8, n.quantiles[2] / n.quantiles[1]) AS high
            ) guess
    ), judged AS (
        INSERT INTO run_runtimes
        SELECT run_id, cluster, node_type, app, basis, cores, clock_ghz,
               CASE WHEN whole THEN ideal_s END, elapsed_s, CASE WHEN whole THEN efficiency END,
               core_imbalance, node_imbalance, pred_s,
               -- With no history, the interval runs from every core busy to one third of that.
               pred_s * coalesce(low, expected), pred_s * coalesce(high, 3 * expected),
               CASE WHEN pred_s IS NOT NULL THEN version END, cause,
               CASE cause
                   WHEN 'I/O wait' THEN format('it waited for I/O for %s of the time',
                                               in_pct(blocked))
                   WHEN 'idle cores' THEN format(
                       'all of its cores were idle for %s of the time: it slept or waited',
                       in_pct(idle_loss))
                   WHEN 'imbalance' THEN CASE
                       WHEN node_loss > core_loss
                           THEN format('it worked on %s and left its other nodes idle',
                                       busiest_node)
                       ELSE format('it used %s of its %s cores and left the rest idle',
                                   round((cores * (1 - core_imbalance))::numeric, 1), cores) END
                   WHEN 'slow node' THEN CASE
                       WHEN by_clock THEN format('%s ran at %s of the fastest node''s clock',
                                                 slowest_node, in_pct(slowest_clock))
                       ELSE format('its other nodes were busy for %s as long as %s',
                                   in_pct(others_active), busiest_node) END
                   WHEN 'low clock' THEN 'its cores were busy, but far below their peak clock'
               END,
               excuse,
               excuse IS NULL AND elapsed_s >= 10 AND ideal_s >= 0.01 * elapsed_s
        FROM guessed
        CROSS JOIN LATERAL (
            SELECT CASE WHEN whole AND NOT gpu_bound THEN ideal_s / expected + overhead_s END
                       AS pred_s,
                   greatest(core_loss, node_loss, idle_loss) AS loss) predicted
        CROSS JOIN LATERAL (
            SELECT CASE WHEN gpu_bound THEN 'the job is GPU-bound'
                        WHEN NOT whole THEN 'part of the job was not watched'
                        WHEN is_far_slower(own_s, pred_s)
                             AND NOT is_far_slower(own_s, pred_s + queued_s / expected)
                            THEN 'other work kept it off its CPUs' END AS excuse,
                   basis = 'cycles' AND loss < 0.2 AS by_clock) excused
        CROSS JOIN LATERAL (
            SELECT CASE WHEN excuse IS NOT NULL OR is_far_slower(own_s, pred_s) IS NOT TRUE
                            THEN NULL
                        WHEN by_clock AND slowest_clock < 0.8 THEN 'slow node'
                        WHEN by_clock THEN 'low clock'
                        WHEN loss = idle_loss AND blocked >= idle_loss / 2 THEN 'I/O wait'
                        WHEN loss = idle_loss THEN 'idle cores'
                        WHEN loss = node_loss AND others_active >= 0.05 THEN 'slow node'
                        ELSE 'imbalance' END AS cause) blamed
        WHERE elapsed_s IS NOT NULL
        ON CONFLICT (run_id) DO NOTHING
        RETURNING *
    )
    INSERT INTO runtime_norms
    SELECT j.cluster, j.node_type, j.basis, kept.recent,
           (SELECT percentile_cont('{0.05, 0.5, 0.95}'::float8[]) WITHIN GROUP (ORDER BY value)
            FROM unnest(kept.recent) AS value)
    FROM (SELECT cluster, node_type, basis,
                 array_agg(ideal_s / elapsed_s ORDER BY run_id DESC) AS latest
          FROM judged WHERE teaches AND node_type IS NOT NULL GROUP BY 1, 2, 3) j
    LEFT JOIN runtime_norms n USING (cluster, node_type, basis)
    CROSS JOIN LATERAL (SELECT (j.latest || n.recent)[1:200] AS recent) kept
    ON CONFLICT (cluster, node_type, basis) DO UPDATE
    SET recent = excluded.recent, quantiles = excluded.quantiles
$$;

ALTER FUNCTION sjoule_data.judge_runs(run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.label(name text, value text) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT name || '="' || regexp_replace(replace(replace(replace(
        value, '\', '\\'), '"', '\"'), E'\n', '\n'), '[[:cntrl:]]', '?', 'g') || '"'
$$;

ALTER FUNCTION sjoule_data.label(name text, value text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.late_moves(of_cluster text, quarter timestamp with time zone) RETURNS TABLE(moment timestamp with time zone, sign integer, cost_rate numeric, carbon_rate numeric)
    LANGUAGE sql STABLE
    AS $$
    SELECT m.moment, m.sign, t.cost_rate, t.carbon_rate
    FROM closed_spans c
    CROSS JOIN LATERAL (VALUES (quarter, -1), (c.until, 1)) m (moment, sign)
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster
                       AND valid_from <= date_trunc('hour', quarter, zone())
                       ORDER BY valid_from DESC LIMIT 1) t ON true
    WHERE c.cluster = of_cluster AND quarter >= c.since AND quarter < c.until
$$;

ALTER FUNCTION sjoule_data.late_moves(of_cluster text, quarter timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.latest_run(filter jsonb) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT r.id FROM runs r
    WHERE r.job_id = (filter ->> 'job_id')::bigint
      AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
      AND r.restart = coalesce((filter ->> 'restart')::integer, r.restart)
      AND r.uid = coalesce((filter ->> 'uid')::bigint, r.uid)
    ORDER BY r.start_time DESC LIMIT 1
$$;

ALTER FUNCTION sjoule_data.latest_run(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.ledger_entries(cluster text, hour timestamp with time zone, metered_uj numeric, idle_uj numeric, ghost_uj numeric, estimated_uj numeric, span_us numeric, covered_us numeric) RETURNS SETOF sjoule_data.entry
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN NEXT ROW(ledger_holder(cluster, 'metered'), hour, 0, covered_us, metered_uj,
                    estimated_uj, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'idle'), hour, 0, 0, idle_uj, 0, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'ghost'), hour, 0, 0, ghost_uj, 0, 0, 0, 0)::entry;
    RETURN NEXT ROW(ledger_holder(cluster, 'unread'), hour, 0, span_us - covered_us, 0, 0, 0, 0,
                    0)::entry;
END
$$;

ALTER FUNCTION sjoule_data.ledger_entries(cluster text, hour timestamp with time zone, metered_uj numeric, idle_uj numeric, ghost_uj numeric, estimated_uj numeric, span_us numeric, covered_us numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.ledger_holder(of_cluster text, of_kind text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    holder integer := (SELECT min(id) FROM holders
                       WHERE (uid, tag, cluster, kind) = (-1, '', of_cluster, of_kind));
BEGIN
    IF holder IS NULL THEN
        INSERT INTO holders (cluster, kind) VALUES (of_cluster, of_kind) RETURNING id INTO holder;
    END IF;
    RETURN holder;
END
$$;

ALTER FUNCTION sjoule_data.ledger_holder(of_cluster text, of_kind text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.lineage(account text, parents jsonb) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
DECLARE
    line text[] := ARRAY[account];
BEGIN
    LOOP
        account := parents ->> account;
        EXIT WHEN account IS NULL OR account = ANY (line);
        line := line || account;
    END LOOP;
    RETURN line;
END
$$;

ALTER FUNCTION sjoule_data.lineage(account text, parents jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_bill(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    zone text := zone();
    of_cluster text := filter ->> 'cluster';
    first date := (filter ->> 'month') || '-01';
    since timestamptz := first::timestamp AT TIME ZONE zone;
    until timestamptz := date_ceil('month', since + '1 hour', zone);
    closed closed_months := (SELECT c FROM closed_months c
                             WHERE (c.cluster, c.month) = (of_cluster, since));
BEGIN
    IF NOT filter ? 'after' THEN
        RETURN NEXT jsonb_build_object(
            'place', 0, 'cluster', of_cluster, 'zone', zone, 'month', filter ->> 'month',
            'since_s', whole_s(since), 'until_s', whole_s(until), 'sees_all', sees_all(),
            'closed', left(local_text(closed.closed_at, zone), 10),
            'currency', coalesce(closed.currency, setting('Currency')),
            'overhead_pct', coalesce(closed.overhead_pct, setting('PartsOverhead')::numeric),
            'spread_idle', CASE WHEN closed.month IS NULL THEN setting('SpreadIdle') = 'yes'
                                ELSE closed.idle_share IS NOT NULL END)
            || tariff_note(ARRAY[of_cluster], since, until);
    END IF;
    RETURN QUERY
    SELECT jsonb_build_object('place', max(number), 'lines', jsonb_agg(line ORDER BY number))
    FROM (SELECT row_number() OVER (ORDER BY b.account) AS number,
                 to_jsonb(b) - '{cluster,month,closed_at,currency}'::text[] AS line
          FROM sjoule.bills b WHERE (b.cluster, b.month) = (of_cluster, first)) numbered
    WHERE number > coalesce((filter ->> 'after')::bigint, 0)
    GROUP BY (number - 1) / 100 ORDER BY max(number) LIMIT 50;
END
$$;

ALTER FUNCTION sjoule_data.list_bill(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_decisions(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT jsonb_build_object('place', d.decision_id, 'node', d.node, 'time', unix(d.decided_at),
                              'action', d.action, 'khz', d.khz, 'phase', d.phase,
                              'detail', d.detail)
    FROM sjoule.dvfs_decisions d
    WHERE d.run_id = (SELECT latest_run(filter))
      AND d.decision_id > coalesce((filter ->> 'after')::bigint, 0)
    ORDER BY d.decision_id LIMIT 1000
$$;

ALTER FUNCTION sjoule_data.list_decisions(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_dvfs(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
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

ALTER FUNCTION sjoule_data.list_dvfs(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_ghosts(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT jsonb_build_object(
        'place', -1, 'currency', setting('Currency'), 'gpus', coalesce(sum(count), 0),
        'watched', coalesce(sum(count) FILTER (WHERE state = 'watched'), 0),
        'unwatched', string_agg(format('%s (%s on %s%s)', state, count, nodes[1],
                                       CASE WHEN nodes[2] IS NOT NULL THEN ' and others' END),
                                ' or ') FILTER (WHERE state <> 'watched'))
    FROM (SELECT state, count(*), array_agg(DISTINCT node) AS nodes FROM sjoule.gpu_watch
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

ALTER FUNCTION sjoule_data.list_ghosts(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_jobs(filter jsonb) RETURNS SETOF text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    after bigint[] := coalesce(texts(filter -> 'after'), '{0}');
    since timestamptz := to_timestamp(coalesce((filter ->> 'since_s')::bigint, 0));
    until timestamptz := coalesce(to_timestamp((filter ->> 'until_s')::bigint), 'infinity');
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
    gids bigint[] := texts(filter -> 'gids');
    accounts text[] := texts(lower(filter ->> 'accounts')::jsonb);
    partitions text[] := texts(lower(filter ->> 'partitions')::jsonb);
    qoses text[] := texts(lower(filter ->> 'qoses')::jsonb);
    names text[] := texts(lower(filter ->> 'names')::jsonb);
    tags text[] := texts(filter -> 'tags');
    states text[] := texts(filter -> 'states');
    hosts text[] := texts(filter -> 'nodes');
    tasks bigint[] := texts(filter -> 'tasks');
    nodes_range bigint[] := texts(filter -> 'nnodes');
    cpus_range bigint[] := texts(filter -> 'ncpus');
    limit_range bigint[] := texts(filter -> 'limit_min');
    more text[] := texts(filter -> 'more');
    cells text[] := coalesce(texts(filter -> 'cells'), '{}');
    with_owner boolean := 'owner' = ANY (cells);
    with_parts boolean := 'parts' = ANY (cells);
    with_steps boolean := filter @> '{"steps": true}';
    duplicates boolean := filter @> '{"duplicates": true}';
    full_steps boolean := coalesce(more && '{all,steps,cei}', false);
    chosen record := candidates(filter, since, until, after);
    ids bigint[] := chosen.ids;
    next bigint[] := chosen.last;
    job record;
    line text;
    lines text[] := '{}';
    bytes integer := 0;
    started timestamptz := clock_timestamp();
BEGIN
    FOR job IN
        SELECT r.place, r.id, r.step_lines, ROW(
            r.id, r.job_id, r.array_job_id, r.array_task_id, r.het_job_id, r.het_job_offset,
            r.job_name, r.shown_state, r.status, r.nnodes, r.ncpus,
            whole_s(coalesce(r.slurm_start, r.start_time)),
            whole_s(coalesce(r.slurm_end, r.end_time)), r.slurm_elapsed_s,
            nullif(round(r.suspended_us * 0.000001), 0), round(r.elapsed_s, 3),
            trunc(r.energy_j, 3), r.source,
            CASE WHEN with_owner THEN ROW(
                r.cluster, nullif(r.uid, -1), r.user_name, r.gid, r.account, r.partition, r.qos,
                r.restart, whole_s(r.queued_at), whole_s(r.eligible_time), r.limit_min,
                r.tag, r.comment, r.nodelist) END,
            CASE WHEN with_parts AND NOT r.imported THEN ROW(
                trunc(joules((r.used).cpu_uj), 3), trunc(joules((r.used).mem_uj), 3),
                trunc(joules((r.used).gpu_uj), 3), trunc(joules((r.used).other_uj), 3), r.scope,
                r.coverage_pct) END,
            CASE WHEN more IS NOT NULL THEN job_extras(r.id, more) END)::text AS line
        FROM (
            SELECT r.*, n.eligible_time, n.limit_min, n.step_lines, k.place
            FROM unnest(ids) candidate (id)
            JOIN run_facts r ON r.id = candidate.id
            LEFT JOIN run_notes n ON n.run_id = r.id
            CROSS JOIN LATERAL (
                SELECT ARRAY[micros(r.queued_at - 'epoch')::bigint, coalesce(r.array_job_id, 0),
                             coalesce(r.array_task_id, 0), r.job_id, r.id] AS place,
                       coalesce(n.eligible_time, r.queued_at) AS eligible,
                       coalesce(r.slurm_start, r.start_time) AS began,
                       coalesce(r.slurm_end, r.end_time, 'infinity') AS over) k
            WHERE k.place > after AND k.over >= since
              AND CASE WHEN filter ? 'job_ids' THEN r.queued_at ELSE k.eligible END < until
              AND (clusters IS NULL OR r.cluster = ANY (clusters))
              AND ((uids IS NULL AND users IS NULL) OR r.uid = ANY (uids)
                   OR r.user_name = ANY (users))
              AND (gids IS NULL OR r.gid = ANY (gids))
              AND (accounts IS NULL OR lower(r.account) = ANY (accounts))
              AND (partitions IS NULL OR lower(r.partition) = ANY (partitions))
              AND (qoses IS NULL OR lower(r.qos) = ANY (qoses))
              AND (names IS NULL OR lower(r.job_name) = ANY (names))
              AND (tags IS NULL OR r.tag = ANY (tags))
              AND (tasks IS NULL OR r.array_task_id = ANY (tasks))
              AND (nodes_range IS NULL OR r.nnodes BETWEEN nodes_range[1] AND nodes_range[2])
              AND (cpus_range IS NULL OR r.ncpus BETWEEN cpus_range[1] AND cpus_range[2])
              AND (limit_range IS NULL OR n.limit_min BETWEEN limit_range[1] AND limit_range[2])
              -- The client checks the list of a run whose nodes have not all reported.
              AND (hosts IS NULL OR r.nodes_reported < r.nnodes
                   OR (SELECT bool_or(p.node = ANY (hosts)) FROM parts p WHERE p.run_id = r.id))
              AND (states IS NULL
                   OR (r.shown_state = ANY (states) AND k.over <= until)
                   OR ('RUNNING' = ANY (states) AND k.began < until AND k.over > since)
                   OR ('PENDING' = ANY (states) AND k.began > since)
                   OR ('SUSPENDED' = ANY (states) AND k.began < until
                       AND (r.paused OR r.suspended_us > 0)))
              AND (duplicates OR (
                   SELECT count(*) = 0 FROM runs later
                   WHERE later.job_id = r.job_id
                     AND (later.id <> r.id AND (later.cluster, later.uid) = (r.cluster, r.uid)
                          AND later.array_task_id IS NOT DISTINCT FROM r.array_task_id
                          AND later.start_time > r.start_time AND later.queued_at < until
                          AND (states IS NULL OR later.state = ANY (states)
                               OR 'RUNNING' = ANY (states))) IS TRUE))
            ORDER BY k.place OFFSET 0) r
    LOOP
        line := job.line;
        IF with_steps AND (full_steps OR job.step_lines IS NULL) THEN
            line := line || step_lines(job.id, -4, more, 300);
        ELSIF with_steps THEN
            line := line || job.step_lines;
        END IF;
        line := to_json(line);
        bytes := bytes + octet_length(line) + 1;
        IF cardinality(lines) > 0 AND (bytes > 190000 OR clock_timestamp() > started + '5 s') THEN
            next := after;
            EXIT;
        END IF;
        lines := lines || line;
        after := job.place;
    END LOOP;
    RETURN NEXT '{"jobs":[' || array_to_string(lines, ',') || '],"next":' || CASE
        WHEN next IS NULL THEN 'null'
        WHEN chosen.last IS NULL THEN '{"after":' || to_json(next) || '}'
        ELSE '{"after":' || to_json(next) || ',"walking":true}' END || '}';
END
$$;

ALTER FUNCTION sjoule_data.list_jobs(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_names(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT coalesce(jsonb_agg(name), '[]') FROM (
        SELECT name FROM (
            SELECT DISTINCT left(unnest(CASE filter ->> 'of'
                WHEN 'account' THEN lineage(account, tree) WHEN 'user' THEN ARRAY[user_name]
                WHEN 'tag' THEN ARRAY[tag] WHEN 'partition' THEN ARRAY[partition]
                ELSE ARRAY[cluster] END), 64) AS name
            FROM holders, (SELECT jsonb_object_agg(account, parent) AS tree FROM accounts) t) known
        WHERE name <> ''
        ORDER BY lower(name) <> lower(filter ->> 'like'), left(name, 2) <> left(filter ->> 'like', 2),
                 abs(length(name) - length(filter ->> 'like'))
        LIMIT 1000) nearest
$$;

ALTER FUNCTION sjoule_data.list_names(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_node_types(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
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

ALTER FUNCTION sjoule_data.list_node_types(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_nodes(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT jsonb_build_object('place', node, 'node', node, 'version', version,
                              'silent_s', round(extract(epoch FROM now() - heard_at)))
    FROM nodes
    WHERE cluster = coalesce(filter ->> 'cluster', cluster)
      AND node > coalesce(filter ->> 'after', '')
    ORDER BY node LIMIT 2000
$$;

ALTER FUNCTION sjoule_data.list_nodes(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_phase_runs(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    WITH chosen AS ((
        SELECT r.id
        FROM jsonb_to_record(filter -> 'jobs' -> 0) AS s (id bigint, task bigint, component integer)
        JOIN runs r ON (s.task IS NULL AND s.component IS NULL AND r.job_id = s.id)
                    OR (r.array_job_id, r.array_task_id) = (s.id, s.task)
                    OR (r.het_job_id, r.het_job_offset) = (s.id, s.component)
        WHERE r.cluster = coalesce(filter ->> 'cluster', r.cluster)
        ORDER BY r.start_time DESC LIMIT 1
    ) UNION ALL (
        SELECT r.id FROM runs r
        WHERE r.tag = filter ->> 'tag' AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
          AND r.state = 'COMPLETED' AND r.nodes_ended >= r.nnodes AND total_uj(r.used) IS NOT NULL
          AND (filter @> '{"all_users": true}' OR r.uid = (filter ->> 'caller_uid')::bigint)
        ORDER BY r.start_time DESC LIMIT 200))
    SELECT (SELECT jsonb_build_object(
                'place', j.run_id, 'run_id', j.run_id, 'cluster', j.cluster, 'job_id', j.job_id,
                'job_name', j.job_name, 'tag', j.tag, 'state', j.state, 'nnodes', j.nnodes,
                'start_time', unix_us(j.start_time) * 0.000001, 'elapsed_s', j.elapsed_s,
                'energy_j', j.energy_j, 'cpu_j', j.cpu_j, 'mem_j', j.mem_j, 'gpu_j', j.gpu_j,
                'other_j', j.other_j, 'mean_power_w', j.mean_power_w, 'source', j.source,
                'scope', j.scope, 'coverage_pct', j.coverage_pct)
            FROM sjoule.jobs j WHERE j.run_id = chosen.id)
           || jsonb_build_object('cei', (
                SELECT to_jsonb(c) - 'run_id'
                       || jsonb_build_object('peers', k.peers, 'above_pct', k.above_pct)
                FROM sjoule.job_cei c JOIN sjoule.job_cei_rank k USING (run_id)
                WHERE c.run_id = chosen.id))
    FROM chosen WHERE id > coalesce((filter ->> 'after')::bigint, 0) ORDER BY id
$$;

ALTER FUNCTION sjoule_data.list_phase_runs(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_phase_spans(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT to_jsonb(s) - '{run_id,cluster,job_id}'::text[]
    FROM (SELECT *, row_number() OVER (ORDER BY origin, node, start_s) AS place
          FROM sjoule.phase_spans
          WHERE run_id = (filter ->> 'run_id')::bigint
            AND (node IS NULL OR NOT filter @> '{"first_node": true}' OR node = (
                 SELECT min(p.node) FROM parts p JOIN part_spans n ON n.part_id = p.id
                 WHERE p.run_id = (filter ->> 'run_id')::bigint))) s
    WHERE place > coalesce((filter ->> 'after')::bigint, 0) ORDER BY place LIMIT 1500
$$;

ALTER FUNCTION sjoule_data.list_phase_spans(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_phases(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT to_jsonb(f) - '{run_id,cluster,job_id,user_name}'::text[]
           || jsonb_build_object('place', f.phase)
    FROM (SELECT * FROM sjoule.phases
          WHERE run_id = (filter ->> 'run_id')::bigint AND NOT filter @> '{"automatic": true}'
          UNION ALL
          SELECT * FROM sjoule.auto_phases
          WHERE run_id = (filter ->> 'run_id')::bigint AND filter @> '{"automatic": true}') f
    WHERE f.phase > coalesce(filter ->> 'after', '') ORDER BY f.phase
$$;

ALTER FUNCTION sjoule_data.list_phases(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_power_rows(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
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

ALTER FUNCTION sjoule_data.list_power_rows(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_runtime_rows(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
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

ALTER FUNCTION sjoule_data.list_runtime_rows(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_steps(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT jsonb_build_object('lines', step_lines(
        (filter ->> 'run_id')::bigint, (filter ->> 'after')::bigint, texts(filter -> 'more'), 1000))
$$;

ALTER FUNCTION sjoule_data.list_steps(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_tariffs(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT jsonb_build_object('place', whole_s(valid_from), 'from', local_text(valid_from, zone()),
                              'price_per_kwh', price, 'pue', pue, 'intensity_g_per_kwh', intensity)
    FROM tariffs
    WHERE cluster = filter ->> 'cluster'
      AND valid_from > coalesce(to_timestamp((filter ->> 'after')::bigint), '-infinity')
    ORDER BY valid_from LIMIT 1000
$$;

ALTER FUNCTION sjoule_data.list_tariffs(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_timeline(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
    SELECT jsonb_build_object('place', jsonb_build_array(p.node, b.page), 'node', p.node,
                              'buckets', b.buckets)
    FROM (SELECT p.node, p.run_id, r.start_time FROM parts p JOIN runs r ON r.id = p.run_id
          WHERE r.id = (filter ->> 'run_id')::bigint
            AND p.node >= coalesce(filter -> 'after' ->> 0, '')
            AND EXISTS (SELECT FROM pages WHERE part_id = p.id)
          ORDER BY p.node LIMIT 101) p
    CROSS JOIN LATERAL (
        SELECT page, jsonb_agg(bucket ORDER BY number) AS buckets
        FROM (SELECT row_number() OVER (ORDER BY t.offset_s) AS number,
                     jsonb_build_array(micros(t.start_time - p.start_time) * 0.000001,
                                       t.duration_s, t.energy_j) AS bucket
              FROM sjoule.job_timeline t
              WHERE t.run_id = p.run_id AND t.node = p.node AND t.duration_s > 0) numbered
        CROSS JOIN div(number, 256) AS page GROUP BY page) b
    WHERE NOT filter ? 'after'
       OR (p.node, b.page) > (filter -> 'after' ->> 0, (filter -> 'after' ->> 1)::bigint)
    ORDER BY p.node, b.page LIMIT 101
$$;

ALTER FUNCTION sjoule_data.list_timeline(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_trend(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
DECLARE
    zone text := zone();
    last date := date_trunc('month', to_timestamp((filter ->> 'until_s')::bigint - 1) AT TIME ZONE zone);
    first date := least(last - interval '5 months', date_trunc(
        'month', to_timestamp((filter ->> 'since_s')::bigint) AT TIME ZONE zone));
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
BEGIN
    RETURN QUERY
    SELECT coalesce(jsonb_agg(
               to_jsonb(s) || standing(s.cluster, s.month::timestamp AT TIME ZONE zone, s.energy_j * 1000000)
               ORDER BY s.month, s.cluster), '[]')
    FROM (SELECT * FROM sjoule.user_summary s
          WHERE (s.uid = ANY (uids) OR s.user_name = ANY (users)) AND s.month BETWEEN first AND last
            AND (clusters IS NULL OR s.cluster = ANY (clusters))
          ORDER BY s.month DESC LIMIT 120) s;
END
$$;

ALTER FUNCTION sjoule_data.list_trend(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.list_waste(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    since timestamptz := to_timestamp((filter ->> 'since_s')::bigint);
    until timestamptz := to_timestamp((filter ->> 'until_s')::bigint);
BEGIN
    RETURN QUERY
    SELECT coalesce(jsonb_agg(to_jsonb(worst) - 'run_id' || jsonb_build_object(
               'start_time', unix(start_time), 'job_name', left(job_name, 100)) ORDER BY waste_j DESC), '[]')
    FROM (SELECT w.*
          FROM chosen_runs(filter, parents(texts(filter -> 'clusters'), since, until), since, until) r
          CROSS JOIN LATERAL (SELECT * FROM sjoule.job_waste WHERE run_id = r.id OFFSET 0) w
          WHERE r.start_time >= since AND r.start_time < until AND w.waste_j > 0
          ORDER BY w.waste_j DESC LIMIT least((filter ->> 'top')::integer, 100)) worst;
END
$$;

ALTER FUNCTION sjoule_data.list_waste(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.load_accounts(request jsonb) RETURNS SETOF jsonb
    LANGUAGE sql
    SET search_path TO 'sjoule_data'
    AS $$ SELECT store_accounts(request ->> 'cluster', take_upload(request)) $$;

ALTER FUNCTION sjoule_data.load_accounts(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.load_tariffs(request jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    of_cluster text := request ->> 'cluster';
    rows jsonb := take_upload(request);
    frozen timestamptz;
    changed tariffs[];
    first timestamptz;
    last timestamptz;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    frozen := (SELECT until FROM closed_spans WHERE cluster = of_cluster);
    changed := ARRAY(
        WITH given AS (
            SELECT to_timestamp(from_s) AS valid_from, price, pue, intensity
            FROM jsonb_to_recordset(rows) AS g (from_s bigint, price numeric, pue numeric,
                                                intensity numeric)
        ), reach AS (
            SELECT min(valid_from) FILTER (WHERE price IS NOT NULL) AS price_from,
                   max(valid_from) FILTER (WHERE price IS NOT NULL) AS price_to,
                   min(valid_from) FILTER (WHERE pue IS NOT NULL) AS pue_from,
                   max(valid_from) FILTER (WHERE pue IS NOT NULL) AS pue_to,
                   min(valid_from) FILTER (WHERE intensity IS NOT NULL) AS intensity_from,
                   max(valid_from) FILTER (WHERE intensity IS NOT NULL) AS intensity_to,
                   to_timestamp((request ->> 'clear_s')::bigint) AS clear
            FROM given)
        SELECT ROW(of_cluster, valid_from, n.price, n.pue, n.intensity, NULL, NULL, NULL)::tariffs
        FROM given g
        FULL JOIN (SELECT * FROM tariffs WHERE cluster = of_cluster) t USING (valid_from)
        CROSS JOIN reach
        CROSS JOIN LATERAL (SELECT
            CASE WHEN valid_from BETWEEN price_from AND price_to OR valid_from >= clear
                 THEN g.price ELSE t.price END AS price,
            CASE WHEN valid_from BETWEEN pue_from AND pue_to OR valid_from >= clear
                 THEN g.pue ELSE t.pue END AS pue,
            CASE WHEN valid_from BETWEEN intensity_from AND intensity_to OR valid_from >= clear
                 THEN g.intensity ELSE t.intensity END AS intensity) n
        WHERE (n.price, n.pue, n.intensity) IS DISTINCT FROM (t.price, t.pue, t.intensity));
    SELECT min(valid_from) INTO first FROM unnest(changed);
    IF first < frozen THEN
        RETURN NEXT refusal('this would change the tariffs from %s on, but the books are closed '
                            'until %s', local_text(first, zone()), local_text(frozen, zone()));
        RETURN;
    END IF;
    INSERT INTO tariffs SELECT * FROM unnest(changed)
    ON CONFLICT (cluster, valid_from) DO UPDATE
    SET (price, pue, intensity, pue_in_force, cost_rate, carbon_rate)
        = (excluded.price, excluded.pue, excluded.intensity, NULL, NULL, NULL);
    WITH counted AS (
        SELECT *, count(price) OVER so_far AS prices, count(pue) OVER so_far AS pues,
               count(intensity) OVER so_far AS intensities
        FROM tariffs WHERE cluster = of_cluster WINDOW so_far AS (ORDER BY valid_from)
    ), in_force AS (
        SELECT valid_from, max(price) OVER (PARTITION BY prices) AS price,
               max(pue) OVER (PARTITION BY pues) AS pue,
               max(intensity) OVER (PARTITION BY intensities) AS intensity
        FROM counted
    ), updated AS (
        UPDATE tariffs t
        SET pue_in_force = f.pue, cost_rate = f.price * coalesce(f.pue, 1),
            carbon_rate = f.intensity * coalesce(f.pue, 1)
        FROM in_force f
        WHERE (t.cluster, t.valid_from) = (of_cluster, f.valid_from)
          AND (t.pue_in_force, t.cost_rate, t.carbon_rate) IS DISTINCT FROM
              (f.pue, f.price * coalesce(f.pue, 1), f.intensity * coalesce(f.pue, 1))
        RETURNING t.valid_from)
    SELECT greatest(max(valid_from), (SELECT max(valid_from) FROM unnest(changed))) INTO last
    FROM updated;
    DELETE FROM tariffs WHERE cluster = of_cluster AND coalesce(price, pue, intensity) IS NULL;
    IF first IS NOT NULL THEN
        PERFORM respan(of_cluster, first, coalesce(
            (SELECT min(valid_from) FROM tariffs WHERE cluster = of_cluster AND valid_from > last),
            'infinity'));
    END IF;
    RETURN NEXT jsonb_build_object('rows', jsonb_array_length(rows), 'changed', cardinality(changed));
END
$$;

ALTER FUNCTION sjoule_data.load_tariffs(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.local_text(moment timestamp with time zone, zone text) RETURNS text
    LANGUAGE sql STABLE
    AS $$ SELECT to_char(moment AT TIME ZONE zone, 'YYYY-MM-DD"T"HH24:MI') $$;

ALTER FUNCTION sjoule_data.local_text(moment timestamp with time zone, zone text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.main_precision(flops double precision, fp64 double precision, fp32 double precision, fp16 double precision) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN fp64 > 0.8 * flops THEN 'FP64' WHEN fp32 > 0.8 * flops THEN 'FP32'
                WHEN fp16 > 0.8 * flops THEN 'FP16' END
$$;

ALTER FUNCTION sjoule_data.main_precision(flops double precision, fp64 double precision, fp32 double precision, fp16 double precision) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.make_partitions(moment timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET "TimeZone" TO 'UTC'
    SET "DateStyle" TO 'ISO'
    AS $$
DECLARE
    month timestamptz := date_trunc('month', moment);
    parent text;
    child text;
BEGIN
    FOREACH parent IN ARRAY '{node_quarters,part_quarters}'::text[] LOOP
        child := parent || to_char(month, '_YYYY_MM');
        CONTINUE WHEN to_regclass(quote_ident(child)) IS NOT NULL;
        EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING DEFAULTS INCLUDING CONSTRAINTS)',
                       child, parent);
        EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                       parent, child, month, month + interval '1 month');
        PERFORM protect(child, 'false');
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.make_partitions(moment timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.match_jobs(rows jsonb) RETURNS TABLE(place bigint, job sjoule_data.sacct_job, imported boolean)
    LANGUAGE sql STABLE
    AS $$
    SELECT e.place, j, (
        SELECT bool_and(r.imported)
        FROM (SELECT * FROM runs WHERE job_id = j.job_id
              -- Without JobIDRaw, a task's own id is not known.
              UNION ALL SELECT * FROM runs WHERE array_job_id = j.array_job_id AND j.raw_id IS NULL
              UNION ALL SELECT * FROM runs WHERE job_id = j.array_job_id AND runs.imported OFFSET 0) r
        WHERE r.cluster = j.cluster
          AND (r.array_task_id = j.array_task_id
               OR (r.job_id = j.job_id AND (j.raw_id OR j.array_job_id IS NULL)))
          AND CASE WHEN r.imported OR r.slurm_start = to_timestamp(j.start_s)
                   THEN r.slurm_start = to_timestamp(j.start_s)
                   ELSE same_run(r.start_time, r.until_time, to_timestamp(j.start_s),
                                 coalesce(to_timestamp(j.end_s), now())) END)
    FROM jsonb_array_elements(rows) WITH ORDINALITY AS e (item, place)
    CROSS JOIN jsonb_populate_record(NULL::sacct_job, e.item) j
$$;

ALTER FUNCTION sjoule_data.match_jobs(rows jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.measure_runs(run_ids bigint[]) RETURNS TABLE(run_id bigint, cluster text, node_type text, app text, whole boolean, gpu_bound boolean, basis text, cores double precision, clock_ghz double precision, ideal_s double precision, elapsed_s double precision, efficiency double precision, core_imbalance double precision, node_imbalance double precision, own_s double precision, queued_s double precision, core_loss double precision, node_loss double precision, idle_loss double precision, blocked double precision, others_active double precision, busiest_node text, slowest_node text, slowest_clock double precision)
    LANGUAGE sql STABLE
    AS $$
    WITH by_node AS (
        SELECT p.run_id, p.node, f.node_type, f.app, f.app_cpu_us, f.whole AND NOT p.lost AS whole,
               f.cores, f.peak_khz * 1e3::float8 AS peak_hz, f.cpu_us / 1e6::float8 AS cpu_s,
               least(f.cpu_us + f.queued_us, greatest(f.cpu_us, f.cores * f.busiest_us))
                   / 1e6::float8 AS wanted_s,
               f.busiest_us / 1e6::float8 AS busiest_s, f.blocked_us / 1e6::float8 AS blocked_s,
               (SELECT value::float8 FROM part_counters
                WHERE part_id = p.id AND name = 'cycles') AS cycles,
               least(f.peak_khz, (
                   SELECT sum(t.khz * t.seconds) / nullif(sum(t.seconds), 0)
                   FROM part_dvfs d
                   CROSS JOIN jsonb_to_recordset(d.time_at) AS t (khz float8, seconds float8)
                   WHERE d.part_id = p.id AND d.applied AND d.mode <> 'dry-run')) * 1e3 AS clock_hz,
               (SELECT bool_or(g.told_us = 0 OR 10 * g.busy_us >= g.told_us) FROM part_gpus g
                WHERE g.part_id = p.id) AS gpu_bound,
               (SELECT b.until_time - b.start_time FROM part_steps b
                WHERE (b.part_id, b.step) = (p.id, -3)) AS script_time
        FROM parts p JOIN part_profiles f ON f.part_id = p.id
        WHERE p.run_id = ANY (run_ids) AND f.cores > 0
    ), sums AS (
        SELECT run_id, count(*) AS nodes, mode() WITHIN GROUP (ORDER BY node_type) AS node_type,
               (array_agg(app ORDER BY app_cpu_us DESC NULLS LAST))[1] AS app,
               bool_and(whole) AS whole, bool_or(gpu_bound) IS TRUE AS gpu_bound,
               -- Far too few cycles for the CPU time: they were counted for only a part of it.
               bool_and((cycles >= 0.1 * cpu_s * peak_hz) IS TRUE) AS counted,
               sum(cores) AS cores, sum(cycles) AS cycles, sum(cores * peak_hz) AS peak_hz,
               sum(cores * clock_hz) AS clock_hz, sum(cpu_s) AS cpu_s, sum(wanted_s) AS wanted_s,
               sum(cores * busiest_s) AS active_s, max(busiest_s) AS busiest_s,
               sum(busiest_s) AS all_busiest_s, max(wanted_s / cores) AS fullest_s,
               max(blocked_s) AS blocked_s, max(script_time) AS script_time,
               (array_agg(node ORDER BY busiest_s DESC))[1] AS busiest_node,
               (array_agg(node ORDER BY cycles / nullif(cpu_s * clock_hz, 0)))[1] AS slowest_node,
               min(cycles / nullif(cpu_s * clock_hz, 0))
                   / nullif(max(cycles / nullif(cpu_s * clock_hz, 0)), 0) AS slowest_clock
        FROM by_node GROUP BY run_id
    )
    SELECT r.id, r.cluster, s.node_type, coalesce(s.app, r.job_name), s.whole, s.gpu_bound,
           CASE WHEN s.counted THEN 'cycles' ELSE 'cpu_time' END, s.cores,
           CASE WHEN s.counted THEN s.clock_hz / s.cores / 1e9 END,
           CASE WHEN s.counted THEN s.cycles / s.clock_hz ELSE s.cpu_s / s.cores END,
           e.elapsed_s,
           CASE WHEN s.counted THEN s.cycles / s.peak_hz ELSE s.cpu_s / s.cores END / e.elapsed_s,
           CASE WHEN s.active_s > 0 THEN greatest(1 - s.wanted_s / s.active_s, 0) END,
           1 - s.wanted_s / s.cores / nullif(s.fullest_s, 0),
           o.own_s, (s.wanted_s - s.cpu_s) / s.cores,
           (s.active_s - s.wanted_s) / s.cores / o.own_s,
           (s.busiest_s - s.active_s / s.cores) / o.own_s,
           1 - s.busiest_s / o.own_s,
           least(s.blocked_s / o.own_s, 1),
           (s.all_busiest_s - s.busiest_s) / nullif((s.nodes - 1) * s.busiest_s, 0),
           s.busiest_node, s.slowest_node, s.slowest_clock
    FROM sums s JOIN runs r ON r.id = s.run_id
    CROSS JOIN LATERAL (SELECT nullif(seconds(r.until_time - r.start_time, r.suspended_us), 0)
                               ::float8 AS elapsed_s) e
    CROSS JOIN LATERAL (SELECT least(e.elapsed_s, nullif(seconds(s.script_time, r.suspended_us), 0))
                               AS own_s) o
    WHERE s.nodes >= r.nnodes
$$;

ALTER FUNCTION sjoule_data.measure_runs(run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.metrics() RETURNS text
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $_$
    WITH totals AS (
        SELECT label('cluster', h.cluster) AS cluster, h.kind, h.partition, sum(u.uj) AS uj,
               sum(u.estimated_uj) AS estimated_uj, sum(u.node_us) AS node_us,
               sum(u.saved_uj) AS saved_uj
        FROM usage_spans u JOIN holders h ON h.id = u.holder_id
        WHERE u.span = 'month' GROUP BY h.cluster, 2, 3
    ), ledger AS (
        SELECT cluster, kind, coalesce(t.uj, 0) AS uj, coalesce(t.estimated_uj, 0) AS estimated_uj,
               coalesce(t.node_us, 0) AS node_us
        FROM (SELECT DISTINCT cluster FROM totals WHERE kind <> 'imported') c
        CROSS JOIN unnest('{metered,ghost,unread}'::text[]) kind
        LEFT JOIN totals t USING (cluster, kind)
    ), samples (name, labels, value) AS (
        SELECT kind || '_joules_total', cluster, joules(uj) FROM ledger WHERE kind <> 'unread'
        UNION ALL
        SELECT 'estimated_joules_total', cluster, joules(estimated_uj) FROM ledger WHERE kind = 'metered'
        UNION ALL
        SELECT CASE kind WHEN 'metered' THEN 'covered' ELSE kind END || '_node_seconds_total', cluster,
               node_us * 0.000001 FROM ledger WHERE kind <> 'ghost'
        UNION ALL
        SELECT 'job_joules_total', cluster || ',' || label('partition', partition), joules(uj)
        FROM totals WHERE kind = 'job'
        UNION ALL
        SELECT 'dvfs_saved_joules', cluster, joules(sum(saved_uj)) FROM totals WHERE kind = 'job'
        GROUP BY cluster
        UNION ALL
        SELECT 'running_jobs', c.cluster, count(r.id)
        FROM (SELECT DISTINCT cluster FROM ledger) c
        LEFT JOIN runs r ON label('cluster', r.cluster) = c.cluster AND r.seen_until > now()
                        AND NOT r.ended
        GROUP BY c.cluster
        UNION ALL
        SELECT 'node_last_record_timestamp_seconds',
               label('cluster', cluster) || ',' || label('node', node), unix(heard_at)
        FROM nodes WHERE heard_at > now() - interval '30 days'
        UNION ALL
        SELECT 'gpus', label('cluster', cluster) || ',' || label('state', state), count(*)
        FROM sjoule.gpu_watch GROUP BY cluster, state
        UNION ALL
        SELECT 'ghost_watts', label('cluster', cluster) || ',' || label('node', node) || ','
               || label('gpu', coalesce(gpu_index::text, gpu, '')), round(sum(watts - floor_w), 1)
        FROM episodes
        WHERE ended_by IS NULL AND kind = 'ghost' AND until_time >= now() - interval '20 min'
        GROUP BY 2
        UNION ALL
        SELECT 'refused_records', NULL, count(*) FROM refused)
    SELECT string_agg(format(E'# HELP sjoule_%s %s\n# TYPE sjoule_%1$s %3$s\n%4$s', name, help,
                             CASE WHEN name LIKE '%\_total' THEN 'counter' ELSE 'gauge' END, lines),
                      '' ORDER BY name)
    FROM (VALUES
        ('metered_joules_total', 'Energy of all nodes: jobs, idle and ghost.'),
        ('job_joules_total', 'Energy of jobs.'),
        ('ghost_joules_total', 'Energy of idle GPUs above their floor.'),
        ('estimated_joules_total', 'The part of the metered energy that came from a model.'),
        ('covered_node_seconds_total', 'Time in which nodes had readings.'),
        ('unread_node_seconds_total', 'Time in which nodes were up and had no readings.'),
        ('dvfs_saved_joules', 'Energy that frequency control has saved; it can fall.'),
        ('running_jobs', 'Jobs that have begun and not ended.'),
        ('node_last_record_timestamp_seconds', 'When a node last reported.'),
        ('gpus', 'GPUs by the state of their watch.'),
        ('ghost_watts', 'Power above the floor of a GPU with an open ghost.'),
        ('refused_records', 'Records that the database would not take.')) families (name, help)
    JOIN (SELECT name, string_agg(format(E'sjoule_%s%s %s\n', name, '{' || labels || '}', value),
                                  '' ORDER BY labels) AS lines
          FROM samples GROUP BY name) s USING (name)
$_$;

ALTER FUNCTION sjoule_data.metrics() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.micros(span interval) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT round(extract(epoch FROM span)::numeric * 1000000)$$;

ALTER FUNCTION sjoule_data.micros(span interval) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.named_runs(filter jsonb) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    number bigint := filter ->> 'id';
    task bigint := filter ->> 'task';
    component integer := filter ->> 'component';
BEGIN
    RETURN ARRAY(
        WITH named AS (
            SELECT * FROM runs r
            WHERE (r.job_id = number OR r.array_job_id = number OR r.het_job_id = number)
              AND r.cluster = coalesce(filter ->> 'cluster', r.cluster)
              AND r.uid = coalesce((filter ->> 'uid')::bigint, r.uid)
              AND (task IS NULL OR (r.array_job_id, r.array_task_id) = (number, task))
              AND (component IS NULL OR (r.het_job_id, r.het_job_offset) = (number, component))
        ), latest AS (SELECT * FROM named ORDER BY start_time DESC LIMIT 1)
        SELECT n.id FROM (
            SELECT *, max(start_time) FILTER (WHERE restart = 0 AND NOT imported) OVER same AS first
            FROM named WINDOW same AS (PARTITION BY cluster, job_id)) n, latest l
        WHERE (n.cluster, n.uid) = (l.cluster, l.uid)
          AND (n.array_job_id IS NOT DISTINCT FROM l.array_job_id OR n.job_id = l.job_id)
          AND (n.start_time >= n.first) IS NOT FALSE
        ORDER BY n.start_time);
END
$$;

ALTER FUNCTION sjoule_data.named_runs(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.node_report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) RETURNS SETOF sjoule_data.report_sum
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    zone text := zone();
    clusters text[] := coalesce(texts(filter -> 'clusters'), ARRAY(SELECT DISTINCT cluster FROM holders));
    first_day timestamptz := least(date_ceil('day', since, zone), until);
    last_day timestamptz := greatest(date_trunc('day', until, zone), first_day);
BEGIN
    IF sees_all() AND NOT is_filtered(filter) THEN
        RETURN QUERY
        SELECT k.kind, d.node, d.period, false, NULL::numeric, k.node_us, k.uj,
               -- The ledger knows a node's estimated share only of the whole.
               round(k.uj * d.estimated_uj / nullif(d.job_uj + d.idle_uj + d.ghost_uj, 0)),
               NULL::numeric, NULL::numeric, NULL::numeric, k.priced, k.emitted
        FROM (SELECT CASE WHEN cardinality(clusters) > 1 THEN cluster || '/' ELSE '' END || node AS node,
                     date_trunc(per, day, zone) AS period, sum(covered_us) AS covered_us,
                     sum(job_uj) AS job_uj, sum(idle_uj) AS idle_uj, sum(ghost_uj) AS ghost_uj,
                     sum(estimated_uj) AS estimated_uj, sum(priced) AS priced, sum(emitted) AS emitted
              FROM (SELECT * FROM node_days
                    WHERE cluster = ANY (clusters) AND day >= first_day AND day < last_day
                    UNION ALL
                    SELECT s.* FROM unnest(clusters) c,
                         (VALUES (since, first_day), (last_day, until)) piece (low, high),
                         node_sums(c, low, high) s WHERE low < high) days
              GROUP BY 1, 2) d
        CROSS JOIN LATERAL (VALUES ('job', d.covered_us, d.job_uj, d.priced, d.emitted),
                                   ('idle', 0, d.idle_uj, 0, 0), ('ghost', 0, d.ghost_uj, 0, 0))
            k (kind, node_us, uj, priced, emitted);
        RETURN;
    END IF;
    RETURN QUERY
    SELECT 'job', s.node, date_trunc(per, s.hour, zone), false, NULL::numeric, sum(s.node_us),
           sum(s.uj), sum(s.estimated_uj), sum(s.parts_uj), sum(s.shared_uj), NULL::numeric,
           sum(s.priced), sum(s.emitted)
    FROM (SELECT p.node, p.hour, p.node_us, p.uj, p.estimated_uj, p.parts_uj, p.shared_uj,
                 rated(p.uj, t.cost_rate) AS priced, rated(p.uj, t.carbon_rate) AS emitted
          FROM chosen_runs(filter, parents, since, until) r
          CROSS JOIN LATERAL (SELECT * FROM run_pieces WHERE run_id = r.id OFFSET 0) p
          LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = r.cluster AND valid_from <= p.hour
                             ORDER BY valid_from DESC LIMIT 1) t ON true
          WHERE p.node IS NOT NULL AND p.hour >= since AND p.hour < until
          UNION ALL
          SELECT l.node, l.moment, l.node_us, l.uj, l.estimated_uj, l.parts_uj, l.shared_uj, l.priced,
                 l.emitted
          FROM late_pieces l
          WHERE l.moment >= since AND l.moment < until
            AND (SELECT holder_id FROM run_notes WHERE run_id = l.run_id)
                IN (SELECT h.id FROM chosen_holders(filter, parents) h)) s
    GROUP BY 2, 3;
END
$$;

ALTER FUNCTION sjoule_data.node_report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) OWNER TO sjoule;

CREATE TABLE sjoule_data.node_days (
    day timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    covered_us bigint NOT NULL,
    job_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL
)
WITH (fillfactor='80');

ALTER TABLE ONLY sjoule_data.node_days FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_days OWNER TO sjoule;

CREATE FUNCTION sjoule_data.node_sums(of_cluster text, since timestamp with time zone, until timestamp with time zone) RETURNS SETOF sjoule_data.node_days
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    zone text := zone();
BEGIN
    RETURN QUERY
    WITH quarters AS MATERIALIZED (
        SELECT quarter, date_trunc('day', quarter, zone) AS day, t.cost_rate, t.carbon_rate
        FROM generate_series(since, until, '15 min') quarter
        LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = of_cluster
                           AND valid_from <= date_trunc('hour', quarter, zone)
                           ORDER BY valid_from DESC LIMIT 1) t ON true)
    SELECT day, of_cluster, node, sum(covered_us)::bigint, sum(job_uj), sum(idle_uj), sum(ghost_uj),
           sum(estimated_uj), sum(priced), sum(emitted)
    FROM (SELECT q.day, n.node, n.covered_us, j.uj AS job_uj, n.idle_uj, n.ghost_uj, n.estimated_uj,
                 rated(j.uj, q.cost_rate) AS priced, rated(j.uj, q.carbon_rate) AS emitted
          FROM node_quarters n
          JOIN quarters q USING (quarter)
          CROSS JOIN LATERAL (SELECT n.metered_uj - n.idle_uj - n.ghost_uj AS uj) j
          WHERE n.cluster = of_cluster AND n.quarter >= since AND n.quarter < until
          UNION ALL
          SELECT date_trunc('day', moment, zone), node, covered_us, job_uj, idle_uj, ghost_uj,
                 estimated_uj, priced, emitted
          FROM late_node_sums WHERE cluster = of_cluster AND moment >= since AND moment < until) s
    GROUP BY day, node;
END
$$;

ALTER FUNCTION sjoule_data.node_sums(of_cluster text, since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.note_runs(run_ids bigint[], answers jsonb, OUT entries sjoule_data.entry[], OUT holders jsonb) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO sjoule_data.holders (cluster, kind, uid, user_name, account, partition, tag)
    SELECT DISTINCT cluster, kind, uid, user_name, account, partition, tag
    FROM due_notes WHERE run_id = ANY (run_ids) AND holder_id IS NULL;

    WITH due AS MATERIALIZED (
        SELECT d.run_id, d.holder_id, d.hour, d.saved_uj, d.step_lines,
               coalesce(old.eligible_time, to_timestamp((a.answer ->> 'eligible_s')::bigint))
                   AS eligible_time,
               coalesce((a.answer ->> 'limit_min')::bigint, old.limit_min) AS limit_min, old
        FROM due_notes d
        LEFT JOIN LATERAL (SELECT * FROM run_notes WHERE run_id = d.run_id OFFSET 0) old ON true
        CROSS JOIN LATERAL (SELECT answers -> d.run_id::text AS answer) a
        WHERE d.run_id = ANY (run_ids)
    ), changed AS (
        SELECT run_id, holder_id, hour, saved_uj, eligible_time, limit_min, step_lines,
               (old).holder_id AS old_holder, (old).hour AS old_hour, (old).saved_uj AS old_saved_uj
        FROM due
        WHERE (holder_id, hour, saved_uj, eligible_time, limit_min, step_lines) IS DISTINCT FROM
              ((old).holder_id, (old).hour, (old).saved_uj, (old).eligible_time, (old).limit_min,
               (old).step_lines)
    ), stored AS (
        INSERT INTO run_notes
        SELECT run_id, holder_id, hour, saved_uj, eligible_time, limit_min, step_lines FROM changed
        ON CONFLICT (run_id) DO UPDATE
        SET (holder_id, hour, saved_uj, eligible_time, limit_min, step_lines)
            = (excluded.holder_id, excluded.hour, excluded.saved_uj, excluded.eligible_time,
               excluded.limit_min, excluded.step_lines)
    )
    SELECT ARRAY(
               SELECT ROW(holder_id, hour, 1, 0, 0, 0, 0, 0, saved_uj)::entry FROM changed
               UNION ALL
               SELECT ROW(old_holder, old_hour, -1, 0, 0, 0, 0, 0, -old_saved_uj)::entry
               FROM changed WHERE old_holder IS NOT NULL
               UNION ALL
               -- A run's account or tag can become known after some of its energy.
               SELECT unnest(ARRAY(SELECT run_entries(run_id, old_holder, -1))
                             || ARRAY(SELECT run_entries(run_id, holder_id, 1)))
               FROM changed WHERE old_holder <> holder_id),
           (SELECT jsonb_object_agg(run_id, coalesce((old).holder_id, holder_id)) FROM due)
    INTO entries, holders;
END
$$;

ALTER FUNCTION sjoule_data.note_runs(run_ids bigint[], answers jsonb, OUT entries sjoule_data.entry[], OUT holders jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.numbers(list jsonb) RETURNS bigint[]
    LANGUAGE sql IMMUTABLE
    AS $$SELECT array_agg(item::bigint) FROM jsonb_array_elements_text(list) item$$;

ALTER FUNCTION sjoule_data.numbers(list jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.parents(clusters text[], since timestamp with time zone, until timestamp with time zone) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce(
        (SELECT c.parents FROM closed_months c
         WHERE ARRAY[c.cluster] = clusters AND c.month <= since AND parents.until <= c.until),
        (SELECT jsonb_object_agg(account, parent ORDER BY cluster) FROM accounts
         WHERE parent IS NOT NULL AND (clusters IS NULL OR cluster = ANY (clusters))), '{}');
END
$$;

ALTER FUNCTION sjoule_data.parents(clusters text[], since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.percent(part numeric, whole numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT CASE WHEN whole > 0 THEN trunc(least(100 * coalesce(part, 0) / whole, 100), 2) END$$;

ALTER FUNCTION sjoule_data.percent(part numeric, whole numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.permit(request jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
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

ALTER FUNCTION sjoule_data.permit(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.place_parts(jobs sjoule_data.job_news[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    slack CONSTANT interval := '5 min';
    new record;
    run bigint;
BEGIN
    FOR new IN
        SELECT * FROM (
            SELECT DISTINCT ON (j.part) j.*, from_us(j.start_us) AS start_time,
                   from_us(j.until_us) AS until_time
            FROM unnest(jobs) j
            WHERE (SELECT id FROM parts WHERE id = j.part) IS NULL
            ORDER BY j.part, j.place DESC) unplaced
        ORDER BY start_time
    LOOP
        SELECT r.id INTO run FROM runs r
        WHERE (r.job_id, r.cluster, r.restart, r.uid, r.nodes_hash)
              = (new.job_id, new.cluster, new.restart, new.uid, new.nodes_hash)
          AND NOT EXISTS (SELECT FROM parts p WHERE p.run_id = r.id AND p.node = new.node)
          AND (NOT r.ended OR new.start_time <= r.until_time + slack)
          AND (NOT new.ended OR r.start_time <= new.until_time + slack)
        ORDER BY abs(micros(r.start_time - new.start_time))
        LIMIT 1;
        IF run IS NULL THEN
            INSERT INTO runs (cluster, job_id, restart, uid, nodes_hash, nnodes, start_time,
                              until_time, ended)
            VALUES (new.cluster, new.job_id, new.restart, new.uid, new.nodes_hash, new.nnodes,
                    new.start_time, new.until_time, new.ended)
            RETURNING id INTO run;
        END IF;
        INSERT INTO parts (id, run_id, node, cpus, start_time, until_time)
        VALUES (new.part, run, new.node, new.cpus, new.start_time, new.until_time);
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.place_parts(jobs sjoule_data.job_news[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.plus(a numeric, b numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT coalesce(a + b, a, b)$$;

ALTER FUNCTION sjoule_data.plus(a numeric, b numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.plus(a sjoule_data.tally, b sjoule_data.tally) RETURNS sjoule_data.tally
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT ROW(sjoule_data.plus(a.cpu_uj, b.cpu_uj),
               sjoule_data.plus(a.mem_uj, b.mem_uj),
               sjoule_data.plus(a.gpu_uj, b.gpu_uj),
               sjoule_data.plus(a.other_uj, b.other_uj),
               sjoule_data.plus(a.shared_uj, b.shared_uj),
               sjoule_data.plus(a.estimated_uj, b.estimated_uj),
               sjoule_data.plus(a.parts_uj, b.parts_uj),
               sjoule_data.plus(a.integrated_uj, b.integrated_uj),
               sjoule_data.plus(a.covered_us, b.covered_us),
               sjoule_data.plus(a.suspended_us, b.suspended_us))::sjoule_data.tally
$$;

ALTER FUNCTION sjoule_data.plus(a sjoule_data.tally, b sjoule_data.tally) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.plus_known(a sjoule_data.tally, b sjoule_data.tally) RETURNS sjoule_data.tally
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    AS $$SELECT sjoule_data.plus(a, b)$$;

ALTER FUNCTION sjoule_data.plus_known(a sjoule_data.tally, b sjoule_data.tally) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.power_slices(ids bigint[], most integer) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    began timestamptz;
    span_s float8;
    nodes bigint;
    slices integer;
BEGIN
    SELECT min(start_time), date_part('epoch', max(until_time) - min(start_time)), sum(nodes_reported)
    INTO began, span_s, nodes FROM runs WHERE id = ANY (ids);
    slices := greatest(least(most, floor(span_s)), 1);
    RETURN (
        WITH pieces AS (
            SELECT date_part('epoch', t.start_time - began) AS from_s, t.duration_s::float8 AS for_s,
                   t.energy_j::float8 AS j
            FROM unnest(ids) id
            CROSS JOIN LATERAL (SELECT * FROM sjoule.job_timeline WHERE run_id = id OFFSET 0) t
            WHERE NOT (nodes > 100 AND span_s > 4 * 3600)
            UNION ALL
            SELECT date_part('epoch', greatest(q.quarter, p.start_time) - began),
                   date_part('epoch', least(q.quarter + '15 min', p.until_time)
                                      - greatest(q.quarter, p.start_time)),
                   total_uj(q.used)::float8 / 1e6
            FROM parts p JOIN part_quarters q
                ON q.part_id = p.id AND q.quarter BETWEEN p.first_quarter AND p.last_quarter
            WHERE p.run_id = ANY (ids) AND nodes > 100 AND span_s > 4 * 3600
        ), sums AS (
            SELECT slice, sum(j * (least(from_s + for_s, (slice + 1) * span_s / slices)
                                   - greatest(from_s, slice * span_s / slices)) / for_s) AS j
            FROM pieces
            CROSS JOIN generate_series(floor(from_s * slices / span_s)::integer,
                                       ceil((from_s + for_s) * slices / span_s)::integer - 1) slice
            WHERE for_s > 0 AND span_s > 0
            GROUP BY slice)
        SELECT jsonb_build_object('duration_s', round(span_s::numeric, 3), 'power_w',
                                  jsonb_agg(round((j * slices / span_s)::numeric, 2) ORDER BY slice))
        FROM generate_series(0, slices - 1) slice LEFT JOIN sums USING (slice)
        HAVING count(j) > 0);
END
$$;

ALTER FUNCTION sjoule_data.power_slices(ids bigint[], most integer) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.protect(name text, also text) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY adding ON %I FOR INSERT WITH CHECK ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY changing ON %I FOR UPDATE USING ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY removing ON %I FOR DELETE USING ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY own ON %I FOR SELECT USING ((SELECT sees_all()) OR (%s))',
                   name, also);
END
$$;

ALTER FUNCTION sjoule_data.protect(name text, also text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.rate_runs(run_ids bigint[]) RETURNS void
    LANGUAGE sql
    AS $$
    WITH old AS (DELETE FROM run_cei WHERE run_id = ANY (run_ids) RETURNING *)
    UPDATE cei_counts k SET runs = k.runs - o.runs
    FROM (SELECT hardware, coalesce(precision, '') AS precision, bin, count(*) AS runs
          FROM old GROUP BY 1, 2, 3) o
    WHERE (k.hardware, k.precision, k.bin) = (o.hardware, o.precision, o.bin);

    WITH new AS (
        INSERT INTO run_cei
        SELECT r.id, w.flops, w.flops_source, w.precision, coalesce(w.hardware, r.cluster), c.cei,
               floor(ln(greatest(c.cei, 1e-6)) / ln(1.01))
        FROM runs r
        JOIN run_work w ON w.run_id = r.id AND w.step IS NULL
        CROSS JOIN cei(w.flops, total_uj(r.used), percent((r.used).covered_us, r.expected_us))
            AS c (cei)
        WHERE r.id = ANY (run_ids) AND c.cei IS NOT NULL
          -- A node that has not reported may have declared FLOPs too.
          AND (SELECT count(*) FROM parts WHERE run_id = r.id) >= r.nnodes
        RETURNING *)
    INSERT INTO cei_counts AS k
    SELECT hardware, coalesce(precision, ''), bin, count(*) FROM new GROUP BY 1, 2, 3
    ON CONFLICT (hardware, precision, bin) DO UPDATE SET runs = k.runs + excluded.runs;
$$;

ALTER FUNCTION sjoule_data.rate_runs(run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.rated(uj numeric, rate numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT coalesce(uj * rate, CASE WHEN uj = 0 THEN 0 ELSE 'NaN'::numeric END) $$;

ALTER FUNCTION sjoule_data.rated(uj numeric, rate numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.read_jobs(records jsonb) RETURNS sjoule_data.job_news[]
    LANGUAGE sql STABLE
    AS $$
    SELECT ARRAY(
        SELECT ROW(r.place, r.cluster, r.node, to_timestamp(r.quarter_s), j.*)::job_news
        FROM ROWS FROM (jsonb_to_recordset(records)
                        AS (cluster text, node text, quarter_s bigint, jobs jsonb))
             WITH ORDINALITY AS r (cluster, node, quarter_s, jobs, place)
        CROSS JOIN jsonb_to_recordset(r.jobs) AS j (
            part bigint, job_id bigint, restart integer, uid bigint, nodes_hash bigint,
            nnodes integer, cpus integer, start_us bigint, until_us bigint, ended boolean,
            lost boolean, paused boolean, interval_us bigint, used tally, facts jsonb, slurm jsonb))
$$;

ALTER FUNCTION sjoule_data.read_jobs(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.read_ledgers(records jsonb) RETURNS sjoule_data.node_gain[]
    LANGUAGE sql STABLE
    AS $$
    SELECT ARRAY(
        SELECT ROW(r.cluster, r.node, to_timestamp(r.quarter_s), l.metered_uj, l.idle_uj, 0,
                   l.estimated_uj, l.span_us, l.covered_us)::node_gain
        FROM jsonb_to_recordset(records) AS r (cluster text, node text, quarter_s bigint,
                                               ledger jsonb)
        CROSS JOIN jsonb_to_record(r.ledger) AS l (metered_uj bigint, idle_uj bigint,
                                                   estimated_uj bigint, span_us bigint,
                                                   covered_us bigint)
        WHERE r.ledger IS NOT NULL)
$$;

ALTER FUNCTION sjoule_data.read_ledgers(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.rebuild_books() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET work_mem TO '256MB'
    AS $$
DECLARE
    zone text := zone();
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    INSERT INTO holders (cluster, kind, uid, user_name, account, partition, tag)
    SELECT cluster, kind, uid, user_name, account, partition, tag FROM due_notes
    EXCEPT SELECT cluster, kind, uid, user_name, account, partition, tag FROM holders;
    ANALYZE holders;
    INSERT INTO run_notes (run_id, holder_id, hour, saved_uj, step_lines)
    SELECT run_id, holder_id, hour, saved_uj, step_lines FROM due_notes
    ON CONFLICT (run_id) DO UPDATE
    SET (holder_id, hour, saved_uj, step_lines)
        = (excluded.holder_id, excluded.hour, excluded.saved_uj, excluded.step_lines);
    ANALYZE run_notes;

    DELETE FROM usage_hours u USING holders h
    WHERE h.id = u.holder_id AND NOT EXISTS (
        SELECT FROM closed_spans c
        WHERE c.cluster = h.cluster AND u.booked_at >= c.since AND u.booked_at < c.until);
    DELETE FROM usage_spans u USING holders h
    WHERE h.id = u.holder_id AND NOT EXISTS (
        SELECT FROM closed_spans c
        WHERE c.cluster = h.cluster AND u.start >= c.since AND u.start < c.until);
    DELETE FROM node_days d WHERE NOT EXISTS (
        SELECT FROM closed_spans c WHERE c.cluster = d.cluster AND d.day >= c.since AND d.day < c.until);
    PERFORM ledger_holder(cluster, kind)
    FROM (SELECT DISTINCT cluster FROM node_quarters) c,
         unnest('{metered,idle,ghost,unread}'::text[]) kind;

    INSERT INTO usage_hours
    SELECT coalesce(c.until, e.hour), e.*
    FROM (SELECT holder_id, hour, sum(jobs) AS jobs, sum(node_us) AS node_us, sum(uj) AS uj,
                 sum(estimated_uj) AS estimated_uj, sum(parts_uj) AS parts_uj,
                 sum(shared_uj) AS shared_uj, sum(saved_uj) AS saved_uj
          FROM (SELECT n.holder_id, p.hour, 0 AS jobs, p.node_us, p.uj, p.estimated_uj, p.parts_uj,
                       p.shared_uj, 0 AS saved_uj
                FROM run_pieces p JOIN run_notes n USING (run_id)
                UNION ALL
                SELECT holder_id, hour, 1, 0, 0, 0, 0, 0, saved_uj FROM run_notes
                UNION ALL
                SELECT l.* FROM (
                    SELECT cluster, quarter, sum(metered_uj) AS metered_uj, sum(idle_uj) AS idle_uj,
                           sum(ghost_uj) AS ghost_uj, sum(estimated_uj) AS estimated_uj,
                           sum(span_us) AS span_us, sum(covered_us) AS covered_us
                    FROM node_quarters GROUP BY 1, 2) q
                CROSS JOIN ledger_entries(cluster, date_trunc('hour', quarter, zone), metered_uj,
                                          idle_uj, ghost_uj, q.estimated_uj, span_us, covered_us) l
                UNION ALL
                SELECT holder_id, hour, -jobs, -node_us, -uj, -estimated_uj, -parts_uj, -shared_uj,
                       -saved_uj
                FROM usage_hours) pieces
          GROUP BY 1, 2) e
    JOIN holders h ON h.id = e.holder_id
    LEFT JOIN closed_spans c ON c.cluster = h.cluster AND e.hour >= c.since AND e.hour < c.until
    WHERE (jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj) <> (0, 0, 0, 0, 0, 0, 0)
    ORDER BY 1, 2;
    ANALYZE usage_hours;

    PERFORM respan(cluster, '-infinity', 'infinity') FROM (SELECT DISTINCT cluster FROM holders) c;
    DELETE FROM node_lives;
    INSERT INTO node_lives
    SELECT cluster, node, min(quarter), date_trunc('day', max(quarter), zone)
    FROM node_quarters GROUP BY 1, 2;
END
$$;

ALTER FUNCTION sjoule_data.rebuild_books() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.recall_models(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT jsonb_build_object('power_model', m.body, 'node_type', m.node_type,
                              'processor', twin.processor, 'cpus', twin.cpus)
    FROM (SELECT DISTINCT ON (node_type) * FROM models
          WHERE (cluster, kind) = (filter ->> 'cluster', 'power') ORDER BY node_type, id DESC) m
    LEFT JOIN LATERAL (SELECT processor, cpus FROM node_types
                       WHERE (cluster, node_type) = (m.cluster, m.node_type) LIMIT 1) twin ON true
    ORDER BY m.id DESC LIMIT 50
$$;

ALTER FUNCTION sjoule_data.recall_models(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.recall_node(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    AS $$
    SELECT jsonb_build_object(
        'floors', (SELECT floors FROM nodes
                   WHERE (cluster, node) = (filter ->> 'cluster', filter ->> 'node')),
        'gpus', (SELECT jsonb_object_agg(gpu, floor_w) FROM node_gpus
                 WHERE (cluster, node) = (filter ->> 'cluster', filter ->> 'node')
                   AND floor_source = 'learnt'),
        'fleet', (SELECT jsonb_object_agg(model, watts)
                  FROM (SELECT model, percentile_disc(0.5) WITHIN GROUP (ORDER BY floor_w) AS watts
                        FROM node_gpus WHERE floor_source = 'learnt' AND model IS NOT NULL
                        GROUP BY model HAVING count(*) >= 3) models))
$$;

ALTER FUNCTION sjoule_data.recall_node(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.refusal(why text, VARIADIC details text[] DEFAULT '{}'::text[]) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$ SELECT jsonb_build_object('refused', format(why, VARIADIC details)) $$;

ALTER FUNCTION sjoule_data.refusal(why text, VARIADIC details text[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.report(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE plpgsql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    SET work_mem TO '32MB'
    SET plan_cache_mode TO 'force_generic_plan'
    SET max_parallel_workers_per_gather TO '0'
    AS $$
DECLARE
    zone text := zone();
    since timestamptz := date_trunc('hour', to_timestamp((filter ->> 'since_s')::bigint), zone);
    until timestamptz := date_ceil('hour', to_timestamp((filter ->> 'until_s')::bigint), zone);
    per text := filter ->> 'per';
    axis text := filter ->> 'by';
    clusters text[] := texts(filter -> 'clusters');
    parents jsonb := parents(clusters, since, until);
    one_month boolean := (since, until) = (date_trunc('month', since, zone),
                                           date_ceil('month', since + '1 hour', zone));
    ledger boolean := sees_all() AND NOT is_filtered(filter);
    sums report_sum[] := ARRAY(SELECT report_sums(filter, parents, since, until, per));
    nodes report_sum[];
    before report_sum[];
BEGIN
    IF axis = 'node' THEN
        nodes := ARRAY(SELECT node_report_sums(filter, parents, since, until, per));
    ELSIF one_month AND per IS NULL AND until <= now() THEN
        before := ARRAY(SELECT report_sums(filter, parents,
                                           date_trunc('month', since - interval '1 day', zone), since, NULL));
    END IF;
    IF NOT filter ? 'after' THEN
        RETURN NEXT jsonb_build_object(
            'place', 0, 'clusters', clusters, 'zone', zone, 'since', local_text(since, zone),
            'until', local_text(until, zone), 'since_s', whole_s(since), 'until_s', whole_s(until),
            'one_month', one_month, 'by', axis, 'per', per, 'ledger', ledger, 'sees_all', sees_all(),
            'closed', (SELECT left(local_text(closed_at, zone), 10) FROM closed_months c
                       WHERE one_month AND (ARRAY[c.cluster], c.month) = (clusters, since)),
            'currency', coalesce((SELECT currency FROM closed_months c WHERE one_month
                                  AND (ARRAY[c.cluster], c.month) = (clusters, since)),
                                 setting('Currency')),
            'fleet_node_hours', CASE WHEN ledger THEN round(fleet_us(clusters, since, until) / 3.6e9, 6) END)
            || tariff_note(clusters, since, until);
    END IF;
    RETURN QUERY
    WITH figures AS (
        SELECT l.line, l.name, s.period, s.late, s.kind, s.now, s.jobs, s.node_us, s.uj,
               s.estimated_uj, s.parts_uj, s.shared_uj, s.saved_uj, s.priced, s.emitted
        FROM (SELECT true AS now, * FROM unnest(sums) UNION ALL SELECT false, * FROM unnest(before)) s
        CROSS JOIN LATERAL (
            SELECT 'row', unnest(CASE WHEN axis = 'account' THEN lineage(s.name, parents)
                                      ELSE ARRAY[s.name] END)
            WHERE axis <> 'node' AND (s.kind IN ('job', 'imported')
                                    OR (axis = 'cluster' AND s.kind IN ('idle', 'ghost')))
            UNION ALL SELECT 'jobs', '' WHERE s.kind IN ('job', 'imported')
            UNION ALL SELECT s.kind, '' WHERE s.kind IN ('idle', 'ghost', 'unread')
            UNION ALL SELECT 'total', '' WHERE ledger AND s.kind IN ('metered', 'imported')) l (line, name)
        UNION ALL
        SELECT 'row', name, period, late, kind, true, jobs, node_us, uj, estimated_uj, parts_uj,
               shared_uj, saved_uj, priced, emitted
        FROM unnest(nodes)
    ), lines AS (
        SELECT line, name, period,
               sum(jobs) FILTER (WHERE own AND line IN ('row', 'jobs')) AS jobs,
               sum(node_us) FILTER (WHERE own) AS node_us, sum(uj) FILTER (WHERE own) AS uj,
               sum(estimated_uj) FILTER (WHERE own) AS estimated_uj,
               sum(parts_uj) FILTER (WHERE own) AS parts_uj,
               sum(shared_uj) FILTER (WHERE own) AS shared_uj,
               sum(saved_uj) FILTER (WHERE own) AS saved_uj,
               sum(priced) FILTER (WHERE own) AS priced, sum(emitted) FILTER (WHERE own) AS emitted,
               sum(uj) FILTER (WHERE own AND kind = 'imported') AS imported_uj,
               sum(node_us) FILTER (WHERE own AND kind = 'imported') AS imported_us,
               sum(uj) FILTER (WHERE own AND late) AS late_uj,
               sum(uj) FILTER (WHERE now AND beside AND kind = 'idle') AS idle_uj,
               sum(uj) FILTER (WHERE now AND beside AND kind = 'ghost') AS ghost_uj,
               sum(uj) FILTER (WHERE NOT now AND NOT beside) AS before_uj
        FROM figures
        CROSS JOIN LATERAL (SELECT line = 'row' AND kind IN ('idle', 'ghost') AS beside) b
        CROSS JOIN LATERAL (SELECT now AND NOT beside AS own) o
        GROUP BY GROUPING SETS ((line, name, period), (line, name))
        HAVING (per IS NOT NULL OR grouping(period) = 1)
           AND bool_or(now AND (jobs <> 0 OR node_us <> 0 OR uj <> 0))
    ), numbered AS (
        SELECT row_number() OVER (ORDER BY period NULLS FIRST, line, name) AS number,
               jsonb_strip_nulls(jsonb_build_object(
                   'line', line, 'name', CASE WHEN line = 'row' THEN left(name, 100) END,
                   'parent', CASE WHEN axis = 'account' THEN left(parents ->> name, 100) END,
                   'period', left(local_text(period, zone), 10), 'jobs', jobs,
                   'node_hours', round(node_us / 3.6e9, 6),
                   'imported_node_hours', round(imported_us / 3.6e9, 6),
                   'energy_j', joules(nullif(uj, 0)), 'estimated_j', joules(estimated_uj),
                   'parts_j', joules(parts_uj), 'shared_j', joules(shared_uj),
                   'imported_j', joules(imported_uj), 'adjustment_j', joules(late_uj),
                   'cost', CASE WHEN uj <> 0 THEN amount(priced) END,
                   'carbon_g', CASE WHEN uj <> 0 THEN amount(emitted) END,
                   'dvfs_saved_j', joules(nullif(saved_uj, 0)), 'idle_j', joules(idle_uj),
                   'ghost_j', joules(ghost_uj), 'before_j', joules(nullif(before_uj, 0)))) AS line
        FROM lines)
    SELECT jsonb_build_object('place', max(number), 'lines', jsonb_agg(line ORDER BY number))
    FROM numbered WHERE number > coalesce((filter ->> 'after')::bigint, 0)
    GROUP BY (number - 1) / 100 ORDER BY max(number) LIMIT 50;
END
$$;

ALTER FUNCTION sjoule_data.report(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) RETURNS SETOF sjoule_data.report_sum
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    zone text := zone();
    first_day timestamptz := least(date_ceil('day', since, zone), until);
    last_day timestamptz := greatest(date_trunc('day', until, zone), first_day);
    first_month timestamptz := date_ceil('month', since, zone);
    last_month timestamptz := date_trunc('month', until, zone);
BEGIN
    IF per IN ('day', 'week') OR first_month >= last_month THEN
        first_month := last_day;
        last_month := last_day;
    END IF;
    RETURN QUERY
    SELECT h.kind, h.name, date_trunc(per, u.start, zone), u.late, sum(u.jobs), sum(u.node_us),
           sum(u.uj), sum(u.estimated_uj), sum(u.parts_uj), sum(u.shared_uj), sum(u.saved_uj),
           sum(u.priced), sum(u.emitted)
    FROM (SELECT s.start, s.holder_id, s.late, s.jobs, s.node_us, s.uj, s.estimated_uj, s.parts_uj,
                 s.shared_uj, s.saved_uj, s.priced, s.emitted
          FROM (VALUES ('month', first_month, last_month), ('day', first_day, first_month),
                       ('day', last_month, last_day)) piece (span, low, high)
          CROSS JOIN LATERAL (SELECT * FROM usage_spans WHERE span = piece.span
                              AND start >= piece.low AND start < piece.high OFFSET 0) s
          UNION ALL
          SELECT s.booked_at, s.holder_id, s.booked_at <> s.hour, s.jobs, s.node_us, s.uj,
                 s.estimated_uj, s.parts_uj, s.shared_uj, s.saved_uj, s.priced, s.emitted
          FROM (VALUES (since, first_day), (last_day, until)) piece (low, high)
          CROSS JOIN LATERAL (SELECT * FROM priced_hours WHERE piece.low < piece.high
                              AND booked_at >= piece.low AND booked_at < piece.high OFFSET 0) s) u
    JOIN chosen_holders(filter, parents) h ON h.id = u.holder_id
    GROUP BY 1, 2, 3, 4;
END
$$;

ALTER FUNCTION sjoule_data.report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.respan(of_cluster text, since timestamp with time zone, until timestamp with time zone) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_custom_plan'
    SET work_mem TO '64MB'
    AS $$
DECLARE
    zone text := zone();
    ids integer[] := ARRAY(SELECT id FROM holders WHERE cluster = of_cluster);
    first timestamptz := date_trunc('month', since, zone);
    next timestamptz;
BEGIN
    LOOP
        first := date_trunc('month', (SELECT booked_at FROM usage_hours WHERE booked_at >= first
                                      ORDER BY booked_at LIMIT 1), zone);
        EXIT WHEN first IS NULL OR first >= until;
        next := date_trunc('month', first + '32 days', zone);
        IF NOT EXISTS (SELECT FROM closed_months WHERE (cluster, month) = (of_cluster, first)) THEN
            DELETE FROM usage_spans WHERE span IN ('day', 'month') AND start >= first AND start < next
                                      AND holder_id IN (SELECT unnest(ids));
            WITH days AS (
                INSERT INTO usage_spans
                SELECT 'day', date_trunc('day', booked_at, zone), holder_id, booked_at <> hour,
                       sum(jobs), sum(node_us), sum(uj), sum(estimated_uj), sum(parts_uj),
                       sum(shared_uj), sum(saved_uj), sum(priced), sum(emitted)
                FROM priced_hours WHERE cluster = of_cluster AND booked_at >= first AND booked_at < next
                GROUP BY 2, 3, 4 RETURNING *)
            INSERT INTO usage_spans
            SELECT 'month', first, holder_id, late, sum(jobs), sum(node_us), sum(uj),
                   sum(estimated_uj), sum(parts_uj), sum(shared_uj), sum(saved_uj), sum(priced),
                   sum(emitted)
            FROM days GROUP BY 3, 4;
            DELETE FROM node_days WHERE cluster = of_cluster AND day >= first AND day < next;
            INSERT INTO node_days SELECT * FROM node_sums(of_cluster, first, next);
        END IF;
        first := next;
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.respan(of_cluster text, since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.roll_up(run_ids bigint[], patience interval, checkpoint interval) RETURNS void
    LANGUAGE sql
    AS $$
    WITH sums AS (
        SELECT p.run_id, min(p.start_time) AS start_time, max(p.until_time) AS until_time,
               count(*) AS reported, count(*) FILTER (WHERE p.ended) AS ended,
               count(*) FILTER (WHERE p.ended AND NOT p.lost) AS left_cleanly,
               bool_or(p.lost) AS lost, bool_or(p.paused) AS paused, sum(p.cpus) AS cpus,
               max((p.used).suspended_us) AS suspended_us,
               ROW(sum((p.used).cpu_uj), sum((p.used).mem_uj),
                   sum((p.used).gpu_uj), sum((p.used).other_uj),
                   sum((p.used).shared_uj), sum((p.used).estimated_uj),
                   sum((p.used).parts_uj), sum((p.used).integrated_uj),
                   sum((p.used).covered_us), sum((p.used).suspended_us))::tally AS used
        FROM parts p WHERE p.run_id = ANY (run_ids) GROUP BY p.run_id
    ), spans AS (
        SELECT s.*, r.state IS NOT NULL OR s.ended = s.reported AS over,
               CASE WHEN s.left_cleanly = 0 AND s.lost THEN greatest(s.until_time, r.slurm_end)
                    ELSE s.until_time END AS last_time
        FROM sums s JOIN runs r ON r.id = s.run_id
    )
    UPDATE runs r
    SET start_time = s.start_time, until_time = s.last_time, ended = s.over, lost = s.lost,
        paused = s.paused, nodes_reported = s.reported, nodes_ended = s.ended, node_cpus = s.cpus,
        used = s.used, suspended_us = s.suspended_us, heard_at = now(),
        give_up_at = now() + CASE WHEN s.over THEN patience
                                  ELSE greatest(patience, 3 * checkpoint) END,
        expected_us = greatest(r.nnodes - s.reported, 0) * micros(s.last_time - s.start_time) + (
            SELECT micros(sum(
                CASE WHEN p.ended AND NOT p.lost THEN p.until_time
                     WHEN s.over OR s.last_time - p.until_time > 2 * checkpoint + interval '10 s'
                         THEN s.last_time
                     ELSE p.until_time END
                - CASE WHEN p.start_time - s.start_time > interval '10 s' THEN s.start_time
                       ELSE p.start_time END))
            FROM parts p WHERE p.run_id = r.id)
    FROM spans s WHERE r.id = s.run_id
$$;

ALTER FUNCTION sjoule_data.roll_up(run_ids bigint[], patience interval, checkpoint interval) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.run_counters(run bigint) RETURNS jsonb
    LANGUAGE sql STABLE
    AS $$
    SELECT coalesce(jsonb_object_agg(name, value), '{}')
    FROM (SELECT c.name, sum(c.value) AS value
          FROM parts p JOIN part_counters c ON c.part_id = p.id
          WHERE p.run_id = run GROUP BY c.name
          HAVING count(*) = (SELECT count(*) FROM parts WHERE run_id = run)) sums
$$;

ALTER FUNCTION sjoule_data.run_counters(run bigint) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.run_entries(run bigint, holder integer, sign integer) RETURNS SETOF sjoule_data.entry
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY
    SELECT holder, hour, 0::bigint, sign * sum(node_us), sign * sum(uj), sign * sum(estimated_uj),
           sign * sum(parts_uj), sign * sum(shared_uj), 0::numeric
    FROM run_pieces WHERE run_id = run GROUP BY hour;
END
$$;

ALTER FUNCTION sjoule_data.run_entries(run bigint, holder integer, sign integer) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.same_run(start_a timestamp with time zone, end_a timestamp with time zone, start_b timestamp with time zone, end_b timestamp with time zone) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT start_a <= end_b + interval '1 min' AND start_b <= end_a + interval '1 min'
$$;

ALTER FUNCTION sjoule_data.same_run(start_a timestamp with time zone, end_a timestamp with time zone, start_b timestamp with time zone, end_b timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.scope(t sjoule_data.tally) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN sjoule_data.total_uj(t) IS NULL THEN NULL
                WHEN 100 * t.parts_uj > sjoule_data.total_uj(t) THEN 'parts'
                ELSE 'node' END
$$;

ALTER FUNCTION sjoule_data.scope(t sjoule_data.tally) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.seconds(span interval, suspended_us numeric) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT greatest(sjoule_data.micros(span) - coalesce(suspended_us, 0), 0) * 0.000001$$;

ALTER FUNCTION sjoule_data.seconds(span interval, suspended_us numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.sees_all() RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF sjoule_data.is_server() THEN
        RETURN coalesce(current_setting('sjoule.viewer', true) = 'all', false);
    END IF;
    RETURN EXISTS (SELECT FROM pg_roles
                   WHERE (rolname = 'sjoule_reader' AND pg_has_role(oid, 'USAGE'))
                      OR (rolname = current_user AND rolsuper));
END
$$;

ALTER FUNCTION sjoule_data.sees_all() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.setting(wanted text) RETURNS text
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$SELECT value FROM sjoule_data.settings WHERE name = wanted$$;

ALTER FUNCTION sjoule_data.setting(wanted text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.shifted(moment timestamp with time zone, span interval, zone text) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$SELECT (moment AT TIME ZONE zone + span) AT TIME ZONE zone$$;

ALTER FUNCTION sjoule_data.shifted(moment timestamp with time zone, span interval, zone text) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.source(t sjoule_data.tally) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN sjoule_data.total_uj(t) IS NULL THEN NULL
                WHEN 100 * t.estimated_uj > sjoule_data.total_uj(t) THEN 'estimated'
                WHEN 100 * t.shared_uj > sjoule_data.total_uj(t) THEN 'shared'
                ELSE 'measured' END
$$;

ALTER FUNCTION sjoule_data.source(t sjoule_data.tally) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.standing(of_cluster text, month timestamp with time zone, own_uj numeric) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
    viewer text := current_setting('sjoule.viewer');
    answer jsonb;
BEGIN
    PERFORM set_config('sjoule.viewer', 'all', true);
    SELECT jsonb_build_object('site_median_j', round(median, 1 - floor(log(median))::integer),
                              'above_pct', 20 * floor(5.0 * below / users)) INTO answer
    FROM (SELECT joules(percentile_cont(0.5) WITHIN GROUP (ORDER BY uj)::numeric) AS median,
                 count(*) AS users, count(*) FILTER (WHERE uj < own_uj) AS below
          FROM (SELECT sum(u.uj) AS uj FROM usage_spans u JOIN holders h ON h.id = u.holder_id
                WHERE (u.span, u.start, h.cluster) = ('month', month, of_cluster)
                  AND h.kind IN ('job', 'imported')
                GROUP BY h.uid, h.user_name HAVING sum(u.uj) > 0) totals) site
    WHERE users >= 5;
    PERFORM set_config('sjoule.viewer', viewer, true);
    RETURN coalesce(answer, '{}');
END
$$;

ALTER FUNCTION sjoule_data.standing(of_cluster text, month timestamp with time zone, own_uj numeric) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.step_end_state(step bigint, status integer) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN step = -1 OR status = 0 THEN 'COMPLETED'
                WHEN status & 127 > 0 THEN 'CANCELLED'
                WHEN status > 0 THEN 'FAILED'
                ELSE 'UNKNOWN' END
$$;

ALTER FUNCTION sjoule_data.step_end_state(step bigint, status integer) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.step_lines(run bigint, after bigint, more text[], most integer) RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    step sjoule.steps;
    lines text[] := '{}';
    extra jsonb;
    bytes integer := 0;
    own_times boolean;
BEGIN
    FOR step IN SELECT * FROM sjoule.steps s WHERE s.run_id = run AND s.step_order > after
                ORDER BY s.step_order
    LOOP
        IF cardinality(lines) >= most OR bytes > 60000 THEN
            RETURN array_to_string(lines, '') || '+';
        END IF;
        IF 'all' = ANY (more) THEN
            extra := to_jsonb(step) - '{run_id,cluster,job_id,user_name,step_order}'::text[]
                     || jsonb_build_object('start_time', unix(step.start_time),
                                           'end_time', unix(step.end_time));
        ELSIF 'steps' = ANY (more) THEN
            extra := jsonb_strip_nulls(jsonb_build_object(
                'nodelist', step.nodelist, 'cpu_j', step.cpu_j, 'mem_j', step.mem_j,
                'gpu_j', step.gpu_j, 'other_j', step.other_j, 'scope', step.scope,
                'coverage_pct', step.coverage_pct));
        END IF;
        IF more && '{all,cei}' THEN
            extra := coalesce(extra, '{}') || jsonb_build_object('cei_gflop_per_j', (
                SELECT c.cei_gflop_per_j FROM sjoule.step_cei c
                WHERE (c.run_id, c.step_order) = (run, step.step_order)));
        END IF;
        own_times := step.step_order >= 0 OR step.source = 'imported';
        lines := lines || ('.' || ROW(
            step.step_order, nullif(step.step_name, step.step_id), step.state,
            step.exit_code << 8 | step.exit_signal, step.nnodes, step.ncpus,
            CASE WHEN own_times THEN whole_s(step.start_time) END,
            CASE WHEN own_times THEN whole_s(step.end_time) END,
            round(step.elapsed_s, 3), trunc(step.energy_j, 3), step.source, extra)::text);
        bytes := bytes + octet_length(to_json(lines[cardinality(lines)])::text);
    END LOOP;
    RETURN array_to_string(lines, '');
END
$$;

ALTER FUNCTION sjoule_data.step_lines(run bigint, after bigint, more text[], most integer) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_accounts(of_cluster text, rows jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    AS $$
DECLARE
    parents jsonb;
BEGIN
    LOCK TABLE accounts IN EXCLUSIVE MODE;
    INSERT INTO accounts AS a
    SELECT DISTINCT ON (account) of_cluster, account, nullif(nullif(parent, 'root'), '')
    FROM jsonb_to_recordset(rows) AS r (account text, parent text, user_name text)
    WHERE user_name IS NULL
    ON CONFLICT (cluster, account) DO UPDATE SET parent = excluded.parent
    WHERE a.parent IS DISTINCT FROM excluded.parent;
    parents := parents(ARRAY[of_cluster], 'infinity', 'infinity');
    DELETE FROM coordinators WHERE cluster = of_cluster;
    INSERT INTO coordinators
    SELECT DISTINCT of_cluster, a.account, r.uid, r.user_name
    FROM accounts a
    CROSS JOIN unnest(lineage(a.account, parents) || 'root'::text) above
    JOIN jsonb_to_recordset(rows) AS r (account text, user_name text, uid bigint) ON r.account = above
    WHERE a.cluster = of_cluster AND r.user_name IS NOT NULL;
    RETURN jsonb_build_object(
        'accounts', (SELECT count(*) FROM jsonb_array_elements(rows) r WHERE NOT r ? 'user_name'),
        'coordinators', (SELECT count(DISTINCT user_name) FROM coordinators WHERE cluster = of_cluster));
END
$$;

ALTER FUNCTION sjoule_data.store_accounts(of_cluster text, rows jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_billing(records jsonb, ledgers sjoule_data.node_gain[], run_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    zone text := zone();
    entries entry[];
    noted record;
    twins bigint[];
    closed_until timestamptz := (SELECT max(until) FROM closed_months);
BEGIN
    entries := book_nodes(ledgers);
    IF cardinality(run_ids) > 0 THEN
        noted := note_runs(run_ids, (
            SELECT jsonb_object_agg((SELECT run_id FROM parts WHERE id = i.part), i.item -> 'slurm'
                                    ORDER BY i.place)
            FROM items(records, 'jobs') i WHERE i.item -> 'slurm' ? 'limit_min'));
        entries := entries || noted.entries || ARRAY(
            SELECT ROW(holder, date_trunc('hour', quarter, zone), 0, coalesce(sum(covered_us), 0),
                       coalesce(sum(cpu_uj), 0) + coalesce(sum(mem_uj), 0)
                           + coalesce(sum(gpu_uj), 0) + coalesce(sum(other_uj), 0),
                       coalesce(sum(estimated_uj), 0), coalesce(sum(parts_uj), 0),
                       coalesce(sum(shared_uj), 0), 0)::entry
            FROM (SELECT (noted.holders ->> (SELECT run_id::text FROM parts WHERE id = i.part))::integer
                             AS holder, i.quarter, u.*
                  FROM items(records, 'jobs') i
                  CROSS JOIN jsonb_to_record(i.item -> 'used') AS u (
                      cpu_uj bigint, mem_uj bigint, gpu_uj bigint, other_uj bigint,
                      estimated_uj bigint, parts_uj bigint, shared_uj bigint, covered_us bigint)
                  WHERE i.item ? 'used') gains
            GROUP BY holder, quarter);
        IF closed_until IS NOT NULL THEN
            PERFORM store_late_pieces(records, closed_until);
        END IF;
        -- A node's records can be later than an import of the same job.
        IF EXISTS (SELECT FROM holders WHERE kind = 'imported') THEN
            twins := ARRAY(
                SELECT DISTINCT twin.id FROM runs r
                CROSS JOIN LATERAL (SELECT * FROM runs WHERE job_id IN (r.job_id, r.array_job_id)
                                    OFFSET 0) twin
                WHERE r.id = ANY (run_ids) AND twin.imported AND twin.cluster = r.cluster
                  AND CASE WHEN twin.array_task_id IS NULL THEN twin.job_id = r.job_id
                           ELSE twin.array_task_id = r.array_task_id END
                  AND same_run(r.start_time, r.until_time, twin.start_time, twin.until_time));
            IF cardinality(twins) > 0 THEN
                entries := entries || drop_imported(twins);
            END IF;
        END IF;
    END IF;
    PERFORM book(entries);
END
$$;

ALTER FUNCTION sjoule_data.store_billing(records jsonb, ledgers sjoule_data.node_gain[], run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_facts(jobs sjoule_data.job_news[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    new record;
BEGIN
    -- What was stored first stays: a user's name is the one that they had when the job began.
    UPDATE runs r
    SET user_name = coalesce(r.user_name, n.user_name), gid = coalesce(r.gid, n.gid),
        account = coalesce(r.account, n.account), partition = coalesce(r.partition, n.partition),
        nodelist = coalesce(r.nodelist, n.nodelist), comment = coalesce(r.comment, n.comment),
        tag = coalesce(r.tag, n.tag), job_name = coalesce(r.job_name, n.job_name),
        array_job_id = coalesce(r.array_job_id, n.array_job_id),
        array_task_id = coalesce(r.array_task_id, n.array_task_id),
        het_job_id = coalesce(r.het_job_id, n.het_job_id)
    FROM (SELECT p.run_id, max(f.user_name) AS user_name, max(f.gid) AS gid,
                 max(f.account) AS account, max(f.partition) AS partition,
                 max(f.nodelist) AS nodelist, max(f.comment) AS comment, max(f.tag) AS tag,
                 max(f.job_name) AS job_name, max(f.array_job_id) AS array_job_id,
                 max(f.array_task_id) AS array_task_id, max(f.het_job_id) AS het_job_id
          FROM unnest(jobs) i
          JOIN parts p ON p.id = i.part
          CROSS JOIN jsonb_to_record(i.facts) AS f (
              user_name text, gid bigint, account text, partition text, nodelist text, comment text,
              tag text, job_name text, array_job_id bigint, array_task_id bigint, het_job_id bigint)
          WHERE i.facts IS NOT NULL
          GROUP BY p.run_id) n
    WHERE r.id = n.run_id;

    FOR new IN
        SELECT p.run_id, s.* FROM unnest(jobs) i
        JOIN parts p ON p.id = i.part
        CROSS JOIN jsonb_to_record(i.slurm) AS s (
            name text, qos text, array_job_id bigint, array_task_id bigint, het_job_id bigint,
            het_job_offset integer, ncpus integer, submit_s bigint, start_s bigint, end_s bigint,
            elapsed_s bigint, state text, status bigint, rank integer)
        WHERE i.slurm IS NOT NULL
        ORDER BY i.place
    LOOP
        UPDATE runs r
        SET job_name = coalesce(new.name, r.job_name), qos = coalesce(new.qos, r.qos),
            array_job_id = coalesce(new.array_job_id, r.array_job_id),
            array_task_id = coalesce(new.array_task_id, r.array_task_id),
            het_job_id = coalesce(new.het_job_id, r.het_job_id),
            het_job_offset = coalesce(new.het_job_offset, r.het_job_offset),
            slurm_cpus = greatest(new.ncpus, r.slurm_cpus),
            submit_time = coalesce(r.submit_time, to_timestamp(new.submit_s)),
            slurm_start = coalesce(to_timestamp(new.start_s), r.slurm_start)
        WHERE r.id = new.run_id;
        UPDATE runs r
        SET state = new.state, state_rank = new.rank, status = new.status & 65535,
            slurm_end = to_timestamp(new.end_s), slurm_elapsed_s = new.elapsed_s
        WHERE r.id = new.run_id AND new.state IS NOT NULL AND new.rank >= r.state_rank;
    END LOOP;
END
$$;

ALTER FUNCTION sjoule_data.store_facts(jobs sjoule_data.job_news[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_ghosts(records jsonb) RETURNS void
    LANGUAGE sql
    AS $$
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
$$;

ALTER FUNCTION sjoule_data.store_ghosts(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_late_pieces(records jsonb, closed_until timestamp with time zone) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO late_pieces
    SELECT m.moment, (SELECT run_id FROM parts WHERE id = i.part), i.node,
           sign * coalesce(u.covered_us, 0), j.uj, sign * coalesce(u.estimated_uj, 0),
           sign * coalesce(u.parts_uj, 0), sign * coalesce(u.shared_uj, 0),
           rated(j.uj, m.cost_rate), rated(j.uj, m.carbon_rate)
    FROM items(records, 'jobs') i
    CROSS JOIN late_moves(i.cluster, i.quarter) m
    CROSS JOIN used_in(i.item) u
    CROSS JOIN LATERAL (SELECT sign * coalesce(total_uj(u), 0) AS uj) j
    WHERE i.item ? 'used' AND i.quarter < closed_until
$$;

ALTER FUNCTION sjoule_data.store_late_pieces(records jsonb, closed_until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_models(records jsonb, run_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
BEGIN
    IF records @? '$[*].node_types' THEN
        INSERT INTO node_types
        SELECT DISTINCT ON (1, 2) i.cluster, i.node, t.*
        FROM items(records, 'node_types') i
        CROSS JOIN jsonb_to_record(i.item) AS t (node_type text, processor text, cpus integer,
                                                 estimate_basis text, estimate_error float8,
                                                 meter_doubt text)
        ORDER BY 1, 2, i.place DESC
        ON CONFLICT (cluster, node) DO UPDATE
        SET node_type = excluded.node_type, processor = excluded.processor, cpus = excluded.cpus,
            estimate_basis = excluded.estimate_basis, estimate_error = excluded.estimate_error,
            meter_doubt = excluded.meter_doubt, heard_at = now();
    END IF;
    IF records @? '$[*].power_samples' THEN
        INSERT INTO power_samples
        SELECT DISTINCT ON (s.cluster, s.node, s.slot) s.*
        FROM items(records, 'power_samples') i
        CROSS JOIN jsonb_populate_record(
            NULL::power_samples,
            i.item || jsonb_build_object('cluster', i.cluster, 'node', i.node)) s
        ORDER BY s.cluster, s.node, s.slot, s.time_s DESC
        ON CONFLICT (cluster, node, slot) DO UPDATE
        SET (node_type, scope, workload, time_s, user_pct, system_pct, iowait_pct, ctx_per_s,
             clock_ghz, power_w)
            = (excluded.node_type, excluded.scope, excluded.workload, excluded.time_s,
               excluded.user_pct, excluded.system_pct, excluded.iowait_pct, excluded.ctx_per_s,
               excluded.clock_ghz, excluded.power_w);
    END IF;
    IF NOT records @? '$[*].profiles' THEN
        RETURN;
    END IF;
    -- A profile may follow its job's last record in a later batch, so the runs are found anew.
    WITH stored AS (
        INSERT INTO part_profiles
        SELECT f.* FROM items(records, 'profiles') i
        CROSS JOIN jsonb_populate_record(NULL::part_profiles,
                                         i.item || jsonb_build_object('part_id', i.part)) f
        WHERE (SELECT true FROM parts WHERE id = i.part)
        ON CONFLICT (part_id) DO NOTHING
        RETURNING part_id
    )
    SELECT array_agg(id) INTO run_ids FROM runs
    WHERE id = ANY (ARRAY(SELECT (SELECT run_id FROM parts WHERE id = part_id) FROM stored))
      AND nodes_ended >= nnodes;
    IF run_ids IS NOT NULL THEN
        PERFORM judge_runs(run_ids);
    END IF;
END
$_$;

ALTER FUNCTION sjoule_data.store_models(records jsonb, run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_names(records jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO part_phases AS f
    SELECT i.part, j.name, combined(j.used), sum(j.time_us), sum(j.script_us), sum(j.calls),
           min(j.first_us), sum(j.flops), sum(j.declared), sum(j.work), max(j.unit),
           sum(j.dropped), max(j.markers), max(j.resolution_us)
    FROM items(records, 'phases') i
    CROSS JOIN jsonb_populate_record(NULL::part_phases, i.item) j
    GROUP BY 1, 2
    ON CONFLICT (part_id, name) DO UPDATE
    SET used = plus(f.used, excluded.used), time_us = f.time_us + excluded.time_us,
        script_us = f.script_us + excluded.script_us, calls = f.calls + excluded.calls,
        first_us = least(f.first_us, excluded.first_us), flops = f.flops + excluded.flops,
        declared = f.declared + excluded.declared, work = f.work + excluded.work,
        unit = coalesce(f.unit, excluded.unit), dropped = f.dropped + excluded.dropped,
        markers = greatest(f.markers, excluded.markers),
        resolution_us = greatest(f.resolution_us, excluded.resolution_us);

    INSERT INTO part_spans
    SELECT DISTINCT ON (1, 2) i.part, j.start_us, j.end_us, j.name, j.uj
    FROM items(records, 'spans') i CROSS JOIN jsonb_populate_record(NULL::part_spans, i.item) j
    ORDER BY 1, 2, j.end_us DESC
    ON CONFLICT (part_id, start_us) DO UPDATE SET end_us = excluded.end_us, uj = excluded.uj;
$$;

ALTER FUNCTION sjoule_data.store_names(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_nodes(records jsonb, ledgers sjoule_data.node_gain[]) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO node_quarters AS q (cluster, node, quarter, metered_uj, idle_uj, estimated_uj,
                                    span_us, covered_us)
    SELECT cluster, node, quarter, sum(metered_uj), sum(idle_uj), sum(estimated_uj), sum(span_us),
           sum(covered_us)
    FROM unnest(ledgers) GROUP BY 1, 2, 3
    ON CONFLICT (cluster, node, quarter) DO UPDATE
    SET metered_uj = q.metered_uj + excluded.metered_uj,
        idle_uj = q.idle_uj + excluded.idle_uj,
        estimated_uj = q.estimated_uj + excluded.estimated_uj,
        span_us = q.span_us + excluded.span_us,
        covered_us = q.covered_us + excluded.covered_us;

    INSERT INTO nodes AS n
    SELECT DISTINCT ON (1, 2) cluster, node, version, floors, now()
    FROM ROWS FROM (jsonb_to_recordset(records)
                    AS (cluster text, node text, version text, floors jsonb))
         WITH ORDINALITY AS r (cluster, node, version, floors, place)
    WHERE jsonb_typeof(floors) = 'object'
    ORDER BY 1, 2, place DESC
    ON CONFLICT (cluster, node) DO UPDATE
    SET version = excluded.version, floors = n.floors || excluded.floors, heard_at = now();
$$;

ALTER FUNCTION sjoule_data.store_nodes(records jsonb, ledgers sjoule_data.node_gain[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_phases(records jsonb, run_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
BEGIN
    IF records @? '$[*].stretches' THEN
        INSERT INTO part_stretches
        SELECT DISTINCT ON (1, 2) i.part, (i.item ->> 'from_us')::bigint,
               (i.item ->> 'resolution_us')::bigint, i.item -> 'list'
        FROM items(records, 'stretches') i
        ORDER BY 1, 2, i.place DESC
        ON CONFLICT (part_id, from_us) DO UPDATE
        SET list = excluded.list, resolution_us = excluded.resolution_us;
    END IF;
    IF records @? '$[*].phases' OR records @? '$[*].spans' THEN
        PERFORM store_names(records);
    END IF;
    IF records @? '$[*].work' THEN
        PERFORM store_work(records);
        run_ids := run_ids || ARRAY(SELECT p.run_id FROM items(records, 'work') i
                                    JOIN parts p ON p.id = i.part);
    END IF;
    run_ids := ARRAY(SELECT r.id FROM runs r
                     WHERE r.id = ANY (run_ids) AND r.ended
                       AND (SELECT true FROM parts p JOIN part_work w ON w.part_id = p.id
                            WHERE p.run_id = r.id LIMIT 1));
    IF cardinality(run_ids) > 0 THEN
        PERFORM rate_runs(run_ids);
    END IF;
END
$_$;

ALTER FUNCTION sjoule_data.store_phases(records jsonb, run_ids bigint[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_steering(records jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO part_counters AS c
    SELECT i.part, counted.key, round(sum(counted.value::numeric))
    FROM items(records, 'counters') i CROSS JOIN jsonb_each_text(i.item -> 'counted') counted
    GROUP BY 1, 2
    ON CONFLICT (part_id, name) DO UPDATE SET value = c.value + excluded.value;

    DELETE FROM part_dvfs WHERE part_id = ANY (ARRAY(SELECT part FROM items(records, 'dvfs')));
    INSERT INTO part_dvfs
    SELECT DISTINCT ON (i.part) d.*
    FROM items(records, 'dvfs') i
    CROSS JOIN jsonb_populate_record(NULL::part_dvfs,
                                     i.item || jsonb_build_object('part_id', i.part)) d
    ORDER BY i.part, i.place DESC;

    INSERT INTO decisions (part_id, decided_at, action, khz, phase, detail)
    SELECT i.part, from_us(d.at_us), d.action, d.khz, d.phase, d.detail
    FROM items(records, 'decisions') i
    CROSS JOIN jsonb_to_record(i.item) AS d (at_us bigint, action text, khz integer, phase integer,
                                             detail text)
    ORDER BY i.place, d.at_us;
$$;

ALTER FUNCTION sjoule_data.store_steering(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_usage(records jsonb, jobs sjoule_data.job_news[]) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE parts p
    SET until_time = greatest(p.until_time, n.until_time), ended = p.ended OR n.ended,
        lost = p.lost OR n.lost, paused = coalesce(n.paused, false), used = plus(p.used, n.used),
        interval_us = coalesce(p.interval_us, n.interval_us),
        first_quarter = least(p.first_quarter, n.first_quarter),
        last_quarter = greatest(p.last_quarter, n.last_quarter)
    FROM (SELECT part, from_us(max(until_us)) AS until_time, bool_or(ended IS TRUE) AS ended,
                 bool_or(lost IS TRUE) AS lost, (array_agg(paused ORDER BY place DESC))[1] AS paused,
                 min(interval_us) AS interval_us,
                 min(quarter) FILTER (WHERE used IS DISTINCT FROM NULL) AS first_quarter,
                 max(quarter) FILTER (WHERE used IS DISTINCT FROM NULL) AS last_quarter,
                 combined(used) AS used
          FROM unnest(jobs) GROUP BY part) n
    WHERE p.id = n.part;

    INSERT INTO part_quarters AS q
    SELECT part, quarter, max(cluster), max(node), combined(used)
    FROM unnest(jobs) WHERE used IS DISTINCT FROM NULL GROUP BY part, quarter
    ON CONFLICT (part_id, quarter) DO UPDATE SET used = plus(q.used, excluded.used);

    INSERT INTO part_steps AS s
    SELECT j.part, j.step, max(j.name), max(j.nnodes), max(j.cpus), from_us(min(j.start_us)),
           from_us(max(j.until_us)), bool_or(j.ended IS TRUE), max(j.status),
           ROW(sum((j.used).cpu_uj), sum((j.used).mem_uj),
               sum((j.used).gpu_uj), sum((j.used).other_uj),
               sum((j.used).shared_uj), sum((j.used).estimated_uj),
               sum((j.used).parts_uj), sum((j.used).integrated_uj),
               sum((j.used).covered_us), sum((j.used).suspended_us))::tally
    FROM jsonb_to_recordset(records) AS r (steps jsonb)
    CROSS JOIN jsonb_to_recordset(r.steps) AS j (
        part bigint, step bigint, name text, nnodes integer, cpus integer, start_us bigint,
        until_us bigint, ended boolean, status integer, used tally)
    GROUP BY j.part, j.step
    ON CONFLICT (part_id, step) DO UPDATE
    SET until_time = greatest(s.until_time, excluded.until_time),
        ended = s.ended OR excluded.ended, status = greatest(s.status, excluded.status),
        used = plus(s.used, excluded.used);

    INSERT INTO part_gpus AS g
    SELECT i.part, j.index, max(j.name), sum(j.uj), sum(j.shared_uj), sum(j.span_us),
           sum(j.told_us), sum(j.busy_us), sum(j.idle_uj)
    FROM items(records, 'gpus') i
    CROSS JOIN jsonb_to_record(i.item) AS j (index integer, name text, uj bigint, shared_uj bigint,
                                             span_us bigint, told_us bigint, busy_us bigint,
                                             idle_uj bigint)
    GROUP BY i.part, j.index
    ON CONFLICT (part_id, gpu_index) DO UPDATE
    SET uj = g.uj + excluded.uj, shared_uj = g.shared_uj + excluded.shared_uj,
        covered_us = g.covered_us + excluded.covered_us, told_us = g.told_us + excluded.told_us,
        busy_us = g.busy_us + excluded.busy_us, idle_uj = g.idle_uj + excluded.idle_uj;

    INSERT INTO pages
    SELECT DISTINCT ON (1, 2, 3) j.*
    FROM ROWS FROM (jsonb_to_recordset(records) AS (pages jsonb)) WITH ORDINALITY AS r (pages, place)
    CROSS JOIN jsonb_to_recordset(r.pages) AS j (part bigint, offset_us bigint, adopted_at bigint,
                                                 width_us bigint, uj bigint[])
    ORDER BY 1, 2, 3, r.place DESC
    ON CONFLICT (part_id, offset_us, adopted_at) DO UPDATE SET uj = excluded.uj;
$$;

ALTER FUNCTION sjoule_data.store_usage(records jsonb, jobs sjoule_data.job_news[]) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.store_work(records jsonb) RETURNS void
    LANGUAGE sql
    AS $$
    INSERT INTO part_work AS w
    SELECT i.part, j.step, max(j.hardware), sum(j.cpu_flops), sum(j.gpu_flops), sum(j.fp64),
           sum(j.fp32), sum(j.fp16), sum(j.cpu_us), sum(j.cpu_blind_us), sum(j.gpu_us),
           sum(j.gpu_blind_us), sum(j.declared),
           CASE WHEN min(j.declared_precision) <> max(j.declared_precision) THEN 'mixed'
                ELSE min(j.declared_precision) END
    FROM items(records, 'work') i
    CROSS JOIN jsonb_populate_record(NULL::part_work, i.item) j
    GROUP BY 1, 2
    ON CONFLICT (part_id, step) DO UPDATE
    SET hardware = coalesce(excluded.hardware, w.hardware),
        cpu_flops = w.cpu_flops + excluded.cpu_flops, gpu_flops = w.gpu_flops + excluded.gpu_flops,
        fp64 = w.fp64 + excluded.fp64, fp32 = w.fp32 + excluded.fp32, fp16 = w.fp16 + excluded.fp16,
        cpu_us = w.cpu_us + excluded.cpu_us, cpu_blind_us = w.cpu_blind_us + excluded.cpu_blind_us,
        gpu_us = w.gpu_us + excluded.gpu_us, gpu_blind_us = w.gpu_blind_us + excluded.gpu_blind_us,
        declared = w.declared + excluded.declared,
        declared_precision = CASE WHEN w.declared_precision <> excluded.declared_precision
                                  THEN 'mixed'
                                  ELSE coalesce(w.declared_precision, excluded.declared_precision)
                             END
$$;

ALTER FUNCTION sjoule_data.store_work(records jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.summarise(filter jsonb) RETURNS SETOF jsonb
    LANGUAGE sql STABLE
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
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

ALTER FUNCTION sjoule_data.summarise(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.take_upload(request jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
    wanted bigint := request ->> 'upload';
    rows jsonb;
BEGIN
    IF (SELECT count(*) FROM uploads WHERE id = wanted) <> (request ->> 'parts')::integer THEN
        RAISE 'a part of the upload is missing; try again';
    END IF;
    rows := (SELECT jsonb_agg(item) FROM uploads u, jsonb_array_elements(u.rows) item
             WHERE u.id = wanted);
    DELETE FROM uploads WHERE id = wanted;
    RETURN coalesce(rows, '[]');
END
$$;

ALTER FUNCTION sjoule_data.take_upload(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.tariff_note(clusters text[], since timestamp with time zone, until timestamp with time zone) RETURNS jsonb
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'pue_low', min(pue_in_force), 'pue_high', max(pue_in_force),
            'tariffs_from', CASE WHEN min(valid_from) > since
                                 THEN left(local_text(min(valid_from), zone()), 10) END)
        FROM unnest(coalesce(clusters, ARRAY(SELECT DISTINCT cluster FROM holders))) c
        CROSS JOIN LATERAL (
            SELECT * FROM tariffs t WHERE t.cluster = c AND t.valid_from < until
            AND t.valid_from >= coalesce((SELECT max(valid_from) FROM tariffs
                                          WHERE cluster = c AND valid_from <= since), since)) t);
END
$$;

ALTER FUNCTION sjoule_data.tariff_note(clusters text[], since timestamp with time zone, until timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.texts(list jsonb) RETURNS text[]
    LANGUAGE plpgsql IMMUTABLE STRICT
    AS $$BEGIN RETURN ARRAY(SELECT jsonb_array_elements_text(list)); END$$;

ALTER FUNCTION sjoule_data.texts(list jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.thin_timelines(retention interval) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'sjoule_data'
    SET jit TO 'off'
    AS $$
DECLARE
    batch CONSTANT integer := 200;
    buckets CONSTANT integer := 32;
    old bigint[];
BEGIN
    old := ARRAY(
        SELECT p.id FROM parts p JOIN runs r ON r.id = p.run_id
        WHERE NOT p.thinned AND p.start_time < now() - retention
          AND r.heard_at < now() - retention AND (p.ended OR r.give_up_at < now() - retention)
        ORDER BY p.start_time LIMIT batch);
    IF cardinality(old) = 0 THEN
        RETURN false;
    END IF;
    LOCK TABLE streams IN EXCLUSIVE MODE; -- as ingest() does

    WITH widths AS (
        -- A multiple of the widest bucket, so that none is split.
        SELECT part_id, (max(width_us) * ceil(max(offset_us + cardinality(uj) * width_us)::numeric
                                              / (buckets * max(width_us))))::bigint AS width_us
        FROM pages WHERE part_id = ANY (old) GROUP BY part_id HAVING count(*) > 1
    ), gone AS (
        DELETE FROM pages g USING widths w WHERE g.part_id = w.part_id AND g.part_id = ANY (old)
        RETURNING g.part_id, g.offset_us, g.width_us, g.uj, w.width_us AS new_width_us
    ), sums AS (
        SELECT g.part_id, (g.offset_us + (b.number - 1) * g.width_us) / g.new_width_us AS place,
               sum(b.uj)::bigint AS uj
        FROM gone g CROSS JOIN unnest(g.uj) WITH ORDINALITY AS b (uj, number)
        GROUP BY 1, 2
    )
    INSERT INTO pages (part_id, offset_us, adopted_at, width_us, uj)
    SELECT w.part_id, 0, -1, w.width_us, array_agg(s.uj ORDER BY n.place)
    FROM widths w
    JOIN (SELECT part_id, max(place) AS last FROM sums GROUP BY part_id) l USING (part_id)
    CROSS JOIN generate_series(0, l.last) AS n (place)
    LEFT JOIN sums s ON (s.part_id, s.place) = (w.part_id, n.place)
    GROUP BY w.part_id, w.width_us;

    DELETE FROM decisions WHERE part_id = ANY (old);
    UPDATE parts SET thinned = true WHERE id = ANY (old);
    RETURN cardinality(old) = batch;
END
$$;

ALTER FUNCTION sjoule_data.thin_timelines(retention interval) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.total_uj(t sjoule_data.tally) RETURNS numeric
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$
    SELECT CASE WHEN coalesce(t.cpu_uj, t.mem_uj, t.gpu_uj, t.other_uj) IS NOT NULL THEN
        coalesce(t.cpu_uj, 0) + coalesce(t.mem_uj, 0) + coalesce(t.gpu_uj, 0)
            + coalesce(t.other_uj, 0)
    END
$$;

ALTER FUNCTION sjoule_data.total_uj(t sjoule_data.tally) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.unix(moment timestamp with time zone) RETURNS numeric
    LANGUAGE sql IMMUTABLE
    AS $$SELECT trunc(extract(epoch FROM moment)::numeric, 3)$$;

ALTER FUNCTION sjoule_data.unix(moment timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.unix_us(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE PARALLEL SAFE
    AS $$ SELECT sjoule_data.micros(moment - timestamptz 'epoch')::bigint $$;

ALTER FUNCTION sjoule_data.unix_us(moment timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.upload(request jsonb) RETURNS SETOF jsonb
    LANGUAGE sql
    SET search_path TO 'sjoule_data'
    AS $$
    DELETE FROM uploads WHERE sent_at < now() - interval '1 day';
    INSERT INTO uploads VALUES ((request ->> 'upload')::bigint, (request ->> 'part')::integer,
                                request -> 'rows') ON CONFLICT DO NOTHING;
    SELECT '{}'::jsonb;
$$;

ALTER FUNCTION sjoule_data.upload(request jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.used_in(item jsonb) RETURNS sjoule_data.tally
    LANGUAGE sql STABLE
    AS $$
    SELECT jsonb_populate_record(NULL::sjoule_data.tally, item -> 'used')
$$;

ALTER FUNCTION sjoule_data.used_in(item jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.viewer_name() RETURNS text
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    RETURN CASE WHEN NOT sjoule_data.is_server() THEN current_user::text END;
END
$$;

ALTER FUNCTION sjoule_data.viewer_name() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.viewer_uid() RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
    RETURN CASE WHEN sjoule_data.is_server()
        THEN substring(current_setting('sjoule.viewer', true) FROM '^[0-9]+$')::bigint END;
END
$_$;

ALTER FUNCTION sjoule_data.viewer_uid() OWNER TO sjoule;

CREATE FUNCTION sjoule_data.wanted_uids(filter jsonb) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    names text[] := texts(filter -> 'users');
    uids bigint[] := texts(filter -> 'uids');
BEGIN
    IF names IS NOT NULL THEN
        RETURN uids || ARRAY(SELECT DISTINCT uid FROM holders WHERE user_name = ANY (names));
    ELSIF uids IS NULL AND NOT sees_all() THEN
        RETURN (SELECT ARRAY[viewer_uid()] WHERE NOT EXISTS (SELECT FROM coordinators));
    END IF;
    RETURN uids;
END
$$;

ALTER FUNCTION sjoule_data.wanted_uids(filter jsonb) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.whole_s(moment timestamp with time zone) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    AS $$ SELECT floor(date_part('epoch', moment - '1970-01-01 UTC'))::bigint $$;

ALTER FUNCTION sjoule_data.whole_s(moment timestamp with time zone) OWNER TO sjoule;

CREATE FUNCTION sjoule_data.zone() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$BEGIN RETURN (SELECT zone FROM sjoule_data.books); END$$;

ALTER FUNCTION sjoule_data.zone() OWNER TO sjoule;

CREATE AGGREGATE sjoule_data.combined(sjoule_data.tally) (
    SFUNC = sjoule_data.plus_known,
    STYPE = sjoule_data.tally
);

ALTER AGGREGATE sjoule_data.combined(sjoule_data.tally) OWNER TO sjoule;

CREATE TABLE sjoule_data.accounts (
    cluster text NOT NULL,
    account text NOT NULL,
    parent text
);

ALTER TABLE ONLY sjoule_data.accounts FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.accounts OWNER TO sjoule;

CREATE VIEW sjoule.accounts AS
 SELECT accounts.cluster,
    accounts.account,
    accounts.parent
   FROM sjoule_data.accounts
  WHERE ( SELECT sjoule_data.sees_all() AS sees_all);

ALTER TABLE sjoule.accounts OWNER TO sjoule;

COMMENT ON VIEW sjoule.accounts IS 'The tree of accounts, as last read from sacctmgr.';

COMMENT ON COLUMN sjoule.accounts.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.accounts.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.accounts.parent IS 'The account above it; NULL below root.';

CREATE TABLE sjoule_data.settings (
    name text NOT NULL,
    value text
);

ALTER TABLE ONLY sjoule_data.settings FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.settings OWNER TO sjoule;

CREATE VIEW sjoule_data.cei_tiers AS
 SELECT (string_to_array(COALESCE(( SELECT settings.value
           FROM sjoule_data.settings
          WHERE (settings.name = 'CeiTiers'::text)), '10,5,1'::text), ','::text))::double precision[] AS tiers;

ALTER TABLE sjoule_data.cei_tiers OWNER TO sjoule;

CREATE TABLE sjoule_data.part_steps (
    part_id bigint NOT NULL,
    step bigint NOT NULL,
    name text,
    nnodes integer,
    cpus integer,
    start_time timestamp with time zone,
    until_time timestamp with time zone,
    ended boolean NOT NULL,
    status integer,
    used sjoule_data.tally
);

ALTER TABLE ONLY sjoule_data.part_steps FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_steps OWNER TO sjoule;

CREATE TABLE sjoule_data.part_stretches (
    part_id bigint NOT NULL,
    from_us bigint NOT NULL,
    resolution_us bigint NOT NULL,
    list jsonb NOT NULL
);

ALTER TABLE ONLY sjoule_data.part_stretches FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_stretches OWNER TO sjoule;

CREATE TABLE sjoule_data.part_work (
    part_id bigint NOT NULL,
    step bigint NOT NULL,
    hardware text,
    cpu_flops double precision NOT NULL,
    gpu_flops double precision NOT NULL,
    fp64 double precision NOT NULL,
    fp32 double precision NOT NULL,
    fp16 double precision NOT NULL,
    cpu_us double precision NOT NULL,
    cpu_blind_us double precision NOT NULL,
    gpu_us double precision NOT NULL,
    gpu_blind_us double precision NOT NULL,
    declared double precision NOT NULL,
    declared_precision text
);

ALTER TABLE ONLY sjoule_data.part_work FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_work OWNER TO sjoule;

CREATE TABLE sjoule_data.parts (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    node text NOT NULL,
    cpus integer,
    start_time timestamp with time zone NOT NULL,
    until_time timestamp with time zone NOT NULL,
    ended boolean DEFAULT false NOT NULL,
    lost boolean DEFAULT false NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    interval_us bigint,
    used sjoule_data.tally,
    first_quarter timestamp with time zone,
    last_quarter timestamp with time zone,
    thinned boolean DEFAULT false NOT NULL
)
WITH (fillfactor='70');

ALTER TABLE ONLY sjoule_data.parts FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.parts OWNER TO sjoule;

CREATE TABLE sjoule_data.runs (
    id bigint NOT NULL,
    cluster text NOT NULL,
    job_id bigint NOT NULL,
    restart integer NOT NULL,
    uid bigint NOT NULL,
    nodes_hash bigint NOT NULL,
    nnodes integer NOT NULL,
    user_name text,
    gid bigint,
    account text,
    partition text,
    nodelist text,
    comment text,
    tag text,
    job_name text,
    qos text,
    array_job_id bigint,
    array_task_id bigint,
    het_job_id bigint,
    het_job_offset integer,
    slurm_cpus integer,
    submit_time timestamp with time zone,
    slurm_start timestamp with time zone,
    slurm_end timestamp with time zone,
    slurm_elapsed_s bigint,
    state text,
    state_rank integer DEFAULT 0 NOT NULL,
    status integer,
    start_time timestamp with time zone NOT NULL,
    until_time timestamp with time zone NOT NULL,
    ended boolean DEFAULT false NOT NULL,
    lost boolean DEFAULT false NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    nodes_reported integer DEFAULT 0 NOT NULL,
    nodes_ended integer DEFAULT 0 NOT NULL,
    node_cpus integer,
    used sjoule_data.tally,
    suspended_us numeric,
    expected_us numeric,
    heard_at timestamp with time zone DEFAULT now() NOT NULL,
    give_up_at timestamp with time zone DEFAULT now() NOT NULL,
    imported boolean DEFAULT false NOT NULL,
    doubt text,
    queued_at timestamp with time zone GENERATED ALWAYS AS (COALESCE(submit_time, slurm_start, start_time)) STORED,
    seen_until timestamp with time zone GENERATED ALWAYS AS (GREATEST(until_time,
CASE
    WHEN ended THEN slurm_end
    ELSE give_up_at
END)) STORED,
    CONSTRAINT runs_nnodes_check CHECK ((nnodes > 0))
);

ALTER TABLE ONLY sjoule_data.runs FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.runs OWNER TO sjoule;

CREATE VIEW sjoule_data.run_stretches AS
 SELECT r.id AS run_id,
    a.name,
    a.kind,
    a.start_us,
    a.end_us,
    a.nodes,
    a.place,
    a.resolution_us,
    a.cpu_uj,
    a.mem_uj,
    a.gpu_uj,
    a.other_uj,
    a.covered_us,
    a.node_us,
    a.flops,
    a.ipc,
    a.mpki,
    a.gpu_busy
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( WITH own AS (
                 SELECT p.id AS part_id,
                    p.node,
                    g.resolution_us,
                    s.start_us,
                    s.end_us,
                    s.name,
                    s.kind,
                    s.cpu_uj,
                    s.mem_uj,
                    s.gpu_uj,
                    s.other_uj,
                    s.covered_us,
                    s.flops,
                    s.ipc,
                    s.mpki,
                    s.gpu_busy
                   FROM ((sjoule_data.parts p
                     JOIN sjoule_data.part_stretches g ON ((g.part_id = p.id)))
                     CROSS JOIN LATERAL jsonb_to_recordset(g.list) s(start_us bigint, end_us bigint, name text, kind text, cpu_uj numeric, mem_uj numeric, gpu_uj numeric, other_uj numeric, covered_us numeric, flops double precision, ipc double precision, mpki double precision, gpu_busy double precision))
                  WHERE ((p.run_id = r.id) AND (s.end_us > s.start_us))
                ), counts AS (
                 SELECT own.part_id,
                    own.node,
                    count(*) AS stretches,
                    max(count(*)) OVER () AS most
                   FROM own
                  GROUP BY own.part_id, own.node
                ), leader AS (
                 SELECT (array_agg(counts.part_id ORDER BY counts.stretches, counts.node DESC))[((count(*) / 2) + 1)] AS part_id
                   FROM counts
                  WHERE (counts.stretches >= LEAST(counts.most, (2)::bigint))
                ), plan AS (
                 SELECT array_agg(own.start_us ORDER BY own.start_us) AS edges,
                    array_agg(own.name ORDER BY own.start_us) AS names,
                    array_agg(own.kind ORDER BY own.start_us) AS kinds,
                    ( SELECT min(own_1.start_us) AS min
                           FROM own own_1) AS first_us,
                    ( SELECT max(own_1.end_us) AS max
                           FROM own own_1) AS last_us,
                    ( SELECT count(*) AS count
                           FROM counts) AS nodes
                   FROM (own
                     JOIN leader USING (part_id))
                ), sums AS (
                 SELECT place.place,
                    max(o.resolution_us) AS resolution_us,
                    sum(sjoule_data.cut(o.cpu_uj, (c.since)::numeric, (c.until)::numeric, (c.whole)::numeric)) AS cpu_uj,
                    sum(sjoule_data.cut(o.mem_uj, (c.since)::numeric, (c.until)::numeric, (c.whole)::numeric)) AS mem_uj,
                    sum(sjoule_data.cut(o.gpu_uj, (c.since)::numeric, (c.until)::numeric, (c.whole)::numeric)) AS gpu_uj,
                    sum(sjoule_data.cut(o.other_uj, (c.since)::numeric, (c.until)::numeric, (c.whole)::numeric)) AS other_uj,
                    sum(sjoule_data.cut(o.covered_us, (c.since)::numeric, (c.until)::numeric, (c.whole)::numeric)) AS covered_us,
                    sum((c.until - c.since)) AS node_us,
                    sum(((o.flops * ((c.until - c.since))::double precision) / (c.whole)::double precision)) AS flops,
                    avg(o.ipc) AS ipc,
                    avg(o.mpki) AS mpki,
                    avg(o.gpu_busy) AS gpu_busy
                   FROM (((((own o
                     CROSS JOIN plan plan_1)
                     CROSS JOIN LATERAL LEAST((2 * o.resolution_us), ((o.end_us - o.start_us) / 2)) slack(slack))
                     CROSS JOIN LATERAL ( SELECT GREATEST(width_bucket((o.start_us + slack.slack), plan_1.edges), 1) AS low,
                            GREATEST(width_bucket(GREATEST(((o.end_us - slack.slack) - 1), (o.start_us + slack.slack)), plan_1.edges), 1) AS high) b)
                     CROSS JOIN LATERAL generate_series(b.low, b.high) place(place))
                     CROSS JOIN LATERAL ( SELECT
                                CASE
                                    WHEN (place.place = b.low) THEN (0)::bigint
                                    ELSE (plan_1.edges[place.place] - o.start_us)
                                END AS since,
                            (
                                CASE
                                    WHEN (place.place = b.high) THEN o.end_us
                                    ELSE plan_1.edges[(place.place + 1)]
                                END - o.start_us) AS until,
                            (o.end_us - o.start_us) AS whole) c)
                  GROUP BY place.place
                )
         SELECT plan.names[sums.place] AS name,
            plan.kinds[sums.place] AS kind,
                CASE
                    WHEN (sums.place = 1) THEN plan.first_us
                    ELSE plan.edges[sums.place]
                END AS start_us,
            COALESCE(plan.edges[(sums.place + 1)], plan.last_us) AS end_us,
            plan.nodes,
            sums.place,
            sums.resolution_us,
            sums.cpu_uj,
            sums.mem_uj,
            sums.gpu_uj,
            sums.other_uj,
            sums.covered_us,
            sums.node_us,
            sums.flops,
            sums.ipc,
            sums.mpki,
            sums.gpu_busy
           FROM (sums
             CROSS JOIN plan)) a);

ALTER TABLE sjoule_data.run_stretches OWNER TO sjoule;

CREATE VIEW sjoule_data.run_work AS
 SELECT r.id AS run_id,
    w.step,
    w.hardware,
    s.flops_source,
        CASE
            WHEN (s.flops_source = 'declared'::text) THEN w.declared
            WHEN (s.flops_source IS NOT NULL) THEN w.flops
            ELSE NULL::double precision
        END AS flops,
        CASE
            WHEN (s.flops_source = 'declared'::text) THEN NULLIF(w.declared_precision, 'mixed'::text)
            WHEN (s.flops_source IS NOT NULL) THEN sjoule_data.main_precision(w.flops, w.fp64, w.fp32, w.fp16)
            ELSE NULL::text
        END AS "precision"
   FROM ((sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT k.step,
            mode() WITHIN GROUP (ORDER BY k.hardware) AS hardware,
            count(DISTINCT k.part_id) AS nodes,
            sum((k.cpu_flops + k.gpu_flops)) AS flops,
            sum(k.fp64) AS fp64,
            sum(k.fp32) AS fp32,
            sum(k.fp16) AS fp16,
            sum(k.cpu_us) AS cpu_us,
            sum(k.cpu_blind_us) AS cpu_blind_us,
            sum(k.gpu_us) AS gpu_us,
            sum(k.gpu_blind_us) AS gpu_blind_us,
            sum(k.declared) AS declared,
                CASE
                    WHEN (min(k.declared_precision) = max(k.declared_precision)) THEN min(k.declared_precision)
                    ELSE NULL::text
                END AS declared_precision,
            max(ps.nnodes) AS step_nodes,
            (max(ps.until_time) - min(ps.start_time)) AS step_span
           FROM ((sjoule_data.parts p
             JOIN sjoule_data.part_work k ON ((k.part_id = p.id)))
             LEFT JOIN sjoule_data.part_steps ps USING (part_id, step))
          WHERE (p.run_id = r.id)
          GROUP BY ROLLUP(k.step)
         HAVING (count(*) > 0)) w)
     CROSS JOIN LATERAL ( SELECT sjoule_data.flops_source(w.declared, (w.nodes >=
                CASE
                    WHEN (w.step IS NULL) THEN r.nnodes
                    ELSE COALESCE(w.step_nodes, 1)
                END), w.cpu_us, w.cpu_blind_us, w.gpu_us, w.gpu_blind_us, ((sjoule_data.micros(
                CASE
                    WHEN (w.step >= 0) THEN w.step_span
                    ELSE (r.until_time - r.start_time)
                END))::double precision * (w.nodes)::double precision)) AS flops_source) s);

ALTER TABLE sjoule_data.run_work OWNER TO sjoule;

CREATE VIEW sjoule.auto_phases AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    'automatic'::text AS origin,
    g.name AS phase,
    NULL::text AS parent,
    0 AS depth,
    g.kind,
    g.occurrences,
    (((g.first_us - sjoule_data.unix_us(r.start_time)))::numeric * 0.000001) AS start_s,
    (g.time_us * 0.000001) AS duration_s,
    sjoule_data.joules(e.uj) AS energy_j,
    sjoule_data.joules(g.cpu_uj) AS cpu_j,
    sjoule_data.joules(g.mem_uj) AS mem_j,
    sjoule_data.joules(g.gpu_uj) AS gpu_j,
    sjoule_data.joules(g.other_uj) AS other_j,
    round((e.uj / NULLIF(g.time_us, (0)::numeric)), 3) AS mean_power_w,
    (g.time_us * 0.000001) AS inclusive_s,
    sjoule_data.joules(e.uj) AS inclusive_j,
    f.flops,
        CASE
            WHEN (f.flops IS NOT NULL) THEN w.flops_source
            ELSE NULL::text
        END AS flops_source,
    c.cei AS cei_gflop_per_j,
    sjoule_data.cei_tier(c.cei, ( SELECT cei_tiers.tiers
           FROM sjoule_data.cei_tiers)) AS cei_tier,
    NULL::double precision AS work,
    NULL::text AS work_unit,
    ((g.resolution_us)::numeric * 0.000001) AS resolution_s,
    (g.time_us >= (((2 * g.resolution_us) * g.occurrences))::numeric) AS resolved,
    sjoule_data.source(r.used) AS source,
    sjoule_data.percent(g.covered_us, g.node_us) AS coverage_pct,
    NULL::bigint AS dropped_marks
   FROM (((((sjoule_data.runs r
     LEFT JOIN LATERAL ( SELECT run_work.flops_source
           FROM sjoule_data.run_work
          WHERE ((run_work.run_id = r.id) AND (run_work.step IS NULL))
         OFFSET 0) w ON (true))
     CROSS JOIN LATERAL ( SELECT s.name,
            max(s.kind) AS kind,
            count(*) AS occurrences,
            min(s.start_us) AS first_us,
            round((sum(s.node_us) / (max(s.nodes))::numeric)) AS time_us,
            sum(s.cpu_uj) AS cpu_uj,
            sum(s.mem_uj) AS mem_uj,
            sum(s.gpu_uj) AS gpu_uj,
            sum(s.other_uj) AS other_uj,
            sum(s.covered_us) AS covered_us,
            sum(s.node_us) AS node_us,
            sum(s.flops) AS flops,
            max(s.resolution_us) AS resolution_us
           FROM sjoule_data.run_stretches s
          WHERE (s.run_id = r.id)
          GROUP BY s.name) g)
     CROSS JOIN LATERAL sjoule_data.plus(sjoule_data.plus(g.cpu_uj, g.mem_uj), sjoule_data.plus(g.gpu_uj, g.other_uj)) e(uj))
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (w.flops_source <> 'declared'::text) THEN g.flops
                    ELSE NULL::double precision
                END AS flops) f)
     CROSS JOIN LATERAL sjoule_data.cei(f.flops, e.uj, sjoule_data.percent(g.covered_us, g.node_us)) c(cei));

ALTER TABLE sjoule.auto_phases OWNER TO sjoule;

COMMENT ON VIEW sjoule.auto_phases IS 'A run''s automatic phases, also if it has named ones. They add up to it.';

COMMENT ON COLUMN sjoule.auto_phases.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.auto_phases.cluster IS 'Its cluster.';

COMMENT ON COLUMN sjoule.auto_phases.job_id IS 'Its job id.';

COMMENT ON COLUMN sjoule.auto_phases.user_name IS 'Its owner.';

COMMENT ON COLUMN sjoule.auto_phases.origin IS 'named or automatic.';

COMMENT ON COLUMN sjoule.auto_phases.phase IS 'Its name. A nested phase has its path, such as solve/halo.';

COMMENT ON COLUMN sjoule.auto_phases.parent IS 'The phase that it is inside.';

COMMENT ON COLUMN sjoule.auto_phases.depth IS 'How many phases it is inside.';

COMMENT ON COLUMN sjoule.auto_phases.kind IS 'For an automatic phase: compute, memory, GPU, I/O or idle, if the signals tell.';

COMMENT ON COLUMN sjoule.auto_phases.occurrences IS 'How often it ran. Ranks that run it side by side count once.';

COMMENT ON COLUMN sjoule.auto_phases.start_s IS 'When it first ran, from the run''s start.';

COMMENT ON COLUMN sjoule.auto_phases.duration_s IS 'Its time without the phases inside it, as a mean over the nodes.';

COMMENT ON COLUMN sjoule.auto_phases.energy_j IS 'Its energy without the phases inside it. These add up to the run''s.';

COMMENT ON COLUMN sjoule.auto_phases.cpu_j IS 'The processors'' part of energy_j.';

COMMENT ON COLUMN sjoule.auto_phases.mem_j IS 'The memory''s part.';

COMMENT ON COLUMN sjoule.auto_phases.gpu_j IS 'The GPUs'' part.';

COMMENT ON COLUMN sjoule.auto_phases.other_j IS 'The rest.';

COMMENT ON COLUMN sjoule.auto_phases.mean_power_w IS 'energy_j over duration_s.';

COMMENT ON COLUMN sjoule.auto_phases.inclusive_s IS 'Its time with the phases inside it.';

COMMENT ON COLUMN sjoule.auto_phases.inclusive_j IS 'Its energy with the phases inside it.';

COMMENT ON COLUMN sjoule.auto_phases.flops IS 'Its FLOPs, with those of the phases inside it.';

COMMENT ON COLUMN sjoule.auto_phases.flops_source IS 'counted, estimated or declared.';

COMMENT ON COLUMN sjoule.auto_phases.cei_gflop_per_j IS 'flops over inclusive_j.';

COMMENT ON COLUMN sjoule.auto_phases.cei_tier IS 'Excellent, Good, Moderate or Poor, by CeiTiers.';

COMMENT ON COLUMN sjoule.auto_phases.work IS 'The units of work that were declared in it.';

COMMENT ON COLUMN sjoule.auto_phases.work_unit IS 'What they are.';

COMMENT ON COLUMN sjoule.auto_phases.resolution_s IS 'The time between the readings that it rests on.';

COMMENT ON COLUMN sjoule.auto_phases.resolved IS 'False if it lasts under two readings, so that its power is that of its surroundings.';

COMMENT ON COLUMN sjoule.auto_phases.source IS 'The run''s: measured, shared or estimated.';

COMMENT ON COLUMN sjoule.auto_phases.coverage_pct IS 'The share of its time that has readings.';

COMMENT ON COLUMN sjoule.auto_phases.dropped_marks IS 'On the row (unmarked): the run''s marks that were dropped.';

CREATE TABLE sjoule_data.books (
    zone text NOT NULL
);

ALTER TABLE ONLY sjoule_data.books FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.books OWNER TO sjoule;

CREATE TABLE sjoule_data.closed_months (
    cluster text NOT NULL,
    month timestamp with time zone NOT NULL,
    until timestamp with time zone NOT NULL,
    closed_at timestamp with time zone DEFAULT now() NOT NULL,
    currency text,
    overhead_pct numeric NOT NULL,
    idle_share numeric,
    idle_priced numeric,
    idle_emitted numeric,
    fleet_us numeric,
    parents jsonb NOT NULL
);

ALTER TABLE ONLY sjoule_data.closed_months FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.closed_months OWNER TO sjoule;

CREATE TABLE sjoule_data.holders (
    id integer NOT NULL,
    cluster text NOT NULL,
    kind text NOT NULL,
    uid bigint DEFAULT '-1'::integer NOT NULL,
    user_name text DEFAULT ''::text,
    account text DEFAULT ''::text,
    partition text DEFAULT ''::text,
    tag text DEFAULT ''::text,
    CONSTRAINT holders_kind_check CHECK ((kind = ANY (ARRAY['job'::text, 'imported'::text, 'metered'::text, 'idle'::text, 'ghost'::text, 'unread'::text])))
);

ALTER TABLE ONLY sjoule_data.holders FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.holders OWNER TO sjoule;

CREATE TABLE sjoule_data.usage_spans (
    span text NOT NULL,
    start timestamp with time zone NOT NULL,
    holder_id integer NOT NULL,
    late boolean NOT NULL,
    jobs bigint NOT NULL,
    node_us numeric NOT NULL,
    uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    parts_uj numeric NOT NULL,
    shared_uj numeric NOT NULL,
    saved_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL,
    CONSTRAINT usage_spans_span_check CHECK ((span = ANY (ARRAY['day'::text, 'month'::text])))
);

ALTER TABLE ONLY sjoule_data.usage_spans FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.usage_spans OWNER TO sjoule;

CREATE VIEW sjoule_data.open_terms AS
 SELECT h.cluster,
    u.start AS month,
    ( SELECT settings.value
           FROM sjoule_data.settings
          WHERE (settings.name = 'Currency'::text)) AS currency,
    COALESCE(( SELECT (settings.value)::numeric AS value
           FROM sjoule_data.settings
          WHERE (settings.name = 'PartsOverhead'::text)), (0)::numeric) AS overhead_pct,
    ((s.spread * sum(u.uj) FILTER (WHERE (h.kind = 'idle'::text))) / NULLIF(sum(u.uj) FILTER (WHERE (h.kind = 'job'::text)), (0)::numeric)) AS idle_share,
    ((s.spread * sum(u.priced) FILTER (WHERE (h.kind = 'idle'::text))) / NULLIF(sum(u.uj) FILTER (WHERE (h.kind = 'job'::text)), (0)::numeric)) AS idle_priced,
    ((s.spread * sum(u.emitted) FILTER (WHERE (h.kind = 'idle'::text))) / NULLIF(sum(u.uj) FILTER (WHERE (h.kind = 'job'::text)), (0)::numeric)) AS idle_emitted
   FROM ((sjoule_data.usage_spans u
     JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
     LEFT JOIN ( SELECT (1)::numeric(31,30) AS spread
           FROM sjoule_data.settings
          WHERE ((settings.name = 'SpreadIdle'::text) AND (settings.value = 'yes'::text))) s ON (true))
  WHERE (u.span = 'month'::text)
  GROUP BY h.cluster, u.start, s.spread;

ALTER TABLE sjoule_data.open_terms OWNER TO sjoule;

CREATE VIEW sjoule.bills AS
 SELECT a.cluster,
    (timezone(b.zone, a.start))::date AS month,
    NULLIF(a.account, ''::text) AS account,
    t.closed_at,
    a.jobs,
    round((a.node_us / '3600000000'::numeric), 6) AS node_hours,
    sjoule_data.joules((a.uj - a.late_uj)) AS job_j,
    sjoule_data.joules(a.late_uj) AS adjustment_j,
    round(sjoule_data.joules((a.measured_uj * t.idle_share)), 6) AS idle_j,
    round(sjoule_data.joules(((a.parts_uj * NULLIF(t.overhead_pct, (0)::numeric)) / (100)::numeric)), 6) AS overhead_j,
    round(sjoule_data.joules(((a.uj + COALESCE((a.measured_uj * t.idle_share), (0)::numeric)) + ((a.parts_uj * t.overhead_pct) / (100)::numeric))), 6) AS total_j,
    sjoule_data.joules(a.estimated_uj) AS estimated_j,
    sjoule_data.joules(a.parts_uj) AS parts_j,
    sjoule_data.joules((a.uj - a.measured_uj)) AS imported_j,
        CASE
            WHEN (a.uj <> (0)::numeric) THEN sjoule_data.amount(((a.priced + COALESCE((a.measured_uj * t.idle_priced), (0)::numeric)) + ((a.parts_priced * t.overhead_pct) / (100)::numeric)))
            ELSE NULL::numeric
        END AS cost,
    t.currency,
        CASE
            WHEN (a.uj <> (0)::numeric) THEN sjoule_data.amount(((a.emitted + COALESCE((a.measured_uj * t.idle_emitted), (0)::numeric)) + ((a.parts_emitted * t.overhead_pct) / (100)::numeric)))
            ELSE NULL::numeric
        END AS carbon_g
   FROM ((( SELECT h.cluster,
            u.start,
            h.account,
            (sum(u.jobs))::bigint AS jobs,
            sum(u.node_us) AS node_us,
            sum(u.uj) AS uj,
            COALESCE(sum(u.uj) FILTER (WHERE u.late), (0)::numeric) AS late_uj,
            COALESCE(sum(u.uj) FILTER (WHERE (h.kind = 'job'::text)), (0)::numeric) AS measured_uj,
            sum(u.estimated_uj) AS estimated_uj,
            sum(u.parts_uj) AS parts_uj,
            sum(u.priced) AS priced,
            sum(u.emitted) AS emitted,
            COALESCE(sum(((u.priced * u.parts_uj) / NULLIF(u.uj, (0)::numeric))), (0)::numeric) AS parts_priced,
            COALESCE(sum(((u.emitted * u.parts_uj) / NULLIF(u.uj, (0)::numeric))), (0)::numeric) AS parts_emitted
           FROM (sjoule_data.usage_spans u
             JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
          WHERE ((u.span = 'month'::text) AND (h.kind = ANY (ARRAY['job'::text, 'imported'::text])) AND ((u.jobs <> 0) OR (u.node_us <> (0)::numeric) OR (u.uj <> (0)::numeric)))
          GROUP BY h.cluster, u.start, h.account) a
     CROSS JOIN sjoule_data.books b)
     JOIN ( SELECT closed_months.cluster,
            closed_months.month,
            closed_months.closed_at,
            closed_months.currency,
            closed_months.overhead_pct,
            closed_months.idle_share,
            closed_months.idle_priced,
            closed_months.idle_emitted
           FROM sjoule_data.closed_months
        UNION ALL
         SELECT o.cluster,
            o.month,
            NULL::timestamp with time zone,
            o.currency,
            o.overhead_pct,
            o.idle_share,
            o.idle_priced,
            o.idle_emitted
           FROM sjoule_data.open_terms o
          WHERE (NOT (EXISTS ( SELECT
                   FROM sjoule_data.closed_months c
                  WHERE ((c.cluster = o.cluster) AND (c.month = o.month)))))) t ON (((t.cluster = a.cluster) AND (t.month = a.start))));

ALTER TABLE sjoule.bills OWNER TO sjoule;

COMMENT ON VIEW sjoule.bills IS 'One row for each month and account. A closed month''s rows never change.';

COMMENT ON COLUMN sjoule.bills.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.bills.month IS 'The first day of the month, in TimeZone.';

COMMENT ON COLUMN sjoule.bills.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.bills.closed_at IS 'When the month was closed; NULL while it is open.';

COMMENT ON COLUMN sjoule.bills.jobs IS 'Runs that began in the period.';

COMMENT ON COLUMN sjoule.bills.node_hours IS 'Hours with readings on each job''s nodes; a shared node counts for each job.';

COMMENT ON COLUMN sjoule.bills.job_j IS 'The energy of its jobs within the month.';

COMMENT ON COLUMN sjoule.bills.adjustment_j IS 'Energy of closed months that became known since.';

COMMENT ON COLUMN sjoule.bills.idle_j IS 'Its share of idle energy, with SpreadIdle.';

COMMENT ON COLUMN sjoule.bills.overhead_j IS 'PartsOverhead percent of parts_j. It is not measured.';

COMMENT ON COLUMN sjoule.bills.total_j IS 'The sum of those four, which cost and carbon are for.';

COMMENT ON COLUMN sjoule.bills.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.bills.parts_j IS 'The part of the energy from nodes whose meters cover only parts.';

COMMENT ON COLUMN sjoule.bills.imported_j IS 'The part of the energy that came from sacct.';

COMMENT ON COLUMN sjoule.bills.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.bills.currency IS 'The currency of cost.';

COMMENT ON COLUMN sjoule.bills.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

CREATE VIEW sjoule.cluster_ledger AS
 SELECT h.cluster,
    (timezone(b.zone, u.start))::date AS day,
    sjoule_data.joules(sum(u.uj) FILTER (WHERE (h.kind = 'metered'::text))) AS metered_j,
    sjoule_data.joules(COALESCE(sum(u.uj) FILTER (WHERE (h.kind = 'job'::text)), (0)::numeric)) AS job_j,
    sjoule_data.joules(COALESCE(sum(u.uj) FILTER (WHERE (h.kind = 'idle'::text)), (0)::numeric)) AS idle_j,
    sjoule_data.joules(COALESCE(sum(u.uj) FILTER (WHERE (h.kind = 'ghost'::text)), (0)::numeric)) AS ghost_j,
    sjoule_data.joules(sum(u.estimated_uj) FILTER (WHERE (h.kind = 'metered'::text))) AS estimated_j,
    round((sum(u.node_us) FILTER (WHERE (h.kind = 'metered'::text)) / '3600000000'::numeric), 6) AS node_hours,
    round((COALESCE(sum(u.node_us) FILTER (WHERE (h.kind = 'unread'::text)), (0)::numeric) / '3600000000'::numeric), 6) AS unread_node_hours,
    sjoule_data.amount(sum(u.priced) FILTER (WHERE (h.kind = 'metered'::text))) AS cost,
    sjoule_data.amount(sum(u.priced) FILTER (WHERE (h.kind = 'idle'::text))) AS idle_cost,
    sjoule_data.amount(sum(u.priced) FILTER (WHERE (h.kind = 'ghost'::text))) AS ghost_cost,
    sjoule_data.amount(sum(u.emitted) FILTER (WHERE (h.kind = 'metered'::text))) AS carbon_g
   FROM ((sjoule_data.usage_spans u
     JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
     CROSS JOIN sjoule_data.books b)
  WHERE ((u.span = 'day'::text) AND (h.kind <> 'imported'::text) AND ( SELECT sjoule_data.sees_all() AS sees_all))
  GROUP BY h.cluster, ((timezone(b.zone, u.start))::date);

ALTER TABLE sjoule.cluster_ledger OWNER TO sjoule;

COMMENT ON VIEW sjoule.cluster_ledger IS 'The ledger of each cluster and day, without imported jobs.';

COMMENT ON COLUMN sjoule.cluster_ledger.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.cluster_ledger.day IS 'The day, in TimeZone.';

COMMENT ON COLUMN sjoule.cluster_ledger.metered_j IS 'All that the nodes drew.';

COMMENT ON COLUMN sjoule.cluster_ledger.job_j IS 'Energy of jobs.';

COMMENT ON COLUMN sjoule.cluster_ledger.idle_j IS 'Energy of what no job held.';

COMMENT ON COLUMN sjoule.cluster_ledger.ghost_j IS 'Energy of idle GPUs above their floor.';

COMMENT ON COLUMN sjoule.cluster_ledger.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.cluster_ledger.node_hours IS 'Time in which nodes had readings.';

COMMENT ON COLUMN sjoule.cluster_ledger.unread_node_hours IS 'Time in which nodes were up and had no readings.';

COMMENT ON COLUMN sjoule.cluster_ledger.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.cluster_ledger.idle_cost IS 'The part of cost that is for idle_j.';

COMMENT ON COLUMN sjoule.cluster_ledger.ghost_cost IS 'The part of cost that is for ghost_j.';

COMMENT ON COLUMN sjoule.cluster_ledger.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

CREATE TABLE sjoule_data.decisions (
    id bigint NOT NULL,
    part_id bigint NOT NULL,
    decided_at timestamp with time zone NOT NULL,
    action text,
    khz integer,
    phase integer,
    detail text
);

ALTER TABLE ONLY sjoule_data.decisions FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.decisions OWNER TO sjoule;

CREATE VIEW sjoule.dvfs_decisions AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    p.node,
    d.id AS decision_id,
    d.decided_at,
    d.action,
    d.khz,
    d.phase,
    d.detail
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     JOIN sjoule_data.decisions d ON ((d.part_id = p.id)));

ALTER TABLE sjoule.dvfs_decisions OWNER TO sjoule;

COMMENT ON VIEW sjoule.dvfs_decisions IS 'The log of frequency control, kept for TimelineRetention.';

COMMENT ON COLUMN sjoule.dvfs_decisions.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.dvfs_decisions.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.dvfs_decisions.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.dvfs_decisions.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.dvfs_decisions.decision_id IS 'Rises in the order of storing.';

COMMENT ON COLUMN sjoule.dvfs_decisions.decided_at IS 'When it was decided.';

COMMENT ON COLUMN sjoule.dvfs_decisions.action IS 'What was done.';

COMMENT ON COLUMN sjoule.dvfs_decisions.khz IS 'The frequency in question.';

COMMENT ON COLUMN sjoule.dvfs_decisions.phase IS 'The controller''s number for the phase.';

COMMENT ON COLUMN sjoule.dvfs_decisions.detail IS 'The circumstances, in words.';

CREATE TABLE sjoule_data.actions (
    cluster text NOT NULL,
    node text NOT NULL,
    episode_id bigint,
    run_id bigint,
    acted_at timestamp with time zone NOT NULL,
    action text NOT NULL,
    outcome text NOT NULL,
    detail text
);

ALTER TABLE ONLY sjoule_data.actions FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.actions OWNER TO sjoule;

CREATE VIEW sjoule.ghost_actions AS
 SELECT a.cluster,
    a.node,
    a.episode_id,
    a.run_id,
    r.job_id,
    a.acted_at,
    a.action,
    a.outcome,
    a.detail
   FROM (sjoule_data.actions a
     LEFT JOIN sjoule_data.runs r ON ((r.id = a.run_id)));

ALTER TABLE sjoule.ghost_actions OWNER TO sjoule;

COMMENT ON VIEW sjoule.ghost_actions IS 'What was done about ghosts and idle GPUs.';

COMMENT ON COLUMN sjoule.ghost_actions.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.ghost_actions.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.ghost_actions.episode_id IS 'The episode, as in ghost_events.';

COMMENT ON COLUMN sjoule.ghost_actions.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.ghost_actions.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.ghost_actions.acted_at IS 'When it was done.';

COMMENT ON COLUMN sjoule.ghost_actions.action IS 'What was done.';

COMMENT ON COLUMN sjoule.ghost_actions.outcome IS 'Whether it was done, and whether it worked.';

COMMENT ON COLUMN sjoule.ghost_actions.detail IS 'The circumstances, in words.';

CREATE TABLE sjoule_data.episodes (
    id bigint NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    kind text NOT NULL,
    gpu text,
    gpu_index integer,
    run_id bigint,
    start_time timestamp with time zone NOT NULL,
    until_time timestamp with time zone NOT NULL,
    ended_by text,
    excess_uj numeric NOT NULL,
    watts numeric NOT NULL,
    floor_w numeric NOT NULL,
    floor_source text,
    cause text,
    pid integer,
    uid bigint,
    user_name text,
    command text,
    sm_mhz integer,
    mem_mhz integer,
    meter text
);

ALTER TABLE ONLY sjoule_data.episodes FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.episodes OWNER TO sjoule;

CREATE TABLE sjoule_data.tariffs (
    cluster text NOT NULL,
    valid_from timestamp with time zone NOT NULL,
    price numeric,
    pue numeric,
    intensity numeric,
    pue_in_force numeric,
    cost_rate numeric,
    carbon_rate numeric
);

ALTER TABLE ONLY sjoule_data.tariffs FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.tariffs OWNER TO sjoule;

CREATE VIEW sjoule.ghost_events AS
 SELECT e.id AS episode_id,
    e.cluster,
    e.node,
    e.gpu,
    e.gpu_index,
    e.kind,
    s.state,
    e.ended_by,
    e.start_time,
        CASE
            WHEN (s.state = 'ended'::text) THEN e.until_time
            ELSE NULL::timestamp with time zone
        END AS end_time,
    sjoule_data.seconds((e.until_time - e.start_time), (0)::numeric) AS duration_s,
    round(e.watts, 1) AS power_w,
    round(e.floor_w, 1) AS floor_w,
    e.floor_source,
    round((e.watts - e.floor_w), 1) AS excess_w,
    sjoule_data.joules(e.excess_uj) AS excess_j,
        CASE
            WHEN ((s.state = 'open'::text) AND (e.kind = 'ghost'::text)) THEN round((((e.watts - e.floor_w) * (24)::numeric) / (1000)::numeric), 3)
            ELSE NULL::numeric
        END AS kwh_per_day,
        CASE
            WHEN ((s.state = 'open'::text) AND (e.kind = 'ghost'::text)) THEN round(((((e.watts - e.floor_w) * (24)::numeric) / (1000)::numeric) * present.cost_rate), 4)
            ELSE NULL::numeric
        END AS cost_per_day,
        CASE
            WHEN (e.kind = 'ghost'::text) THEN sjoule_data.amount((e.excess_uj * rates.cost_rate))
            ELSE NULL::numeric
        END AS cost,
        CASE
            WHEN (e.kind = 'ghost'::text) THEN sjoule_data.amount((e.excess_uj * rates.carbon_rate))
            ELSE NULL::numeric
        END AS carbon_g,
    e.run_id,
    r.job_id,
    r.uid,
    r.user_name,
    COALESCE(e.cause, 'unknown'::text) AS cause,
    p.pid,
    p.uid AS process_uid,
    p.user_name AS process_user,
    p.command,
    e.sm_mhz,
    e.mem_mhz
   FROM (((((sjoule_data.episodes e
     LEFT JOIN sjoule_data.runs r ON ((r.id = e.run_id)))
     LEFT JOIN LATERAL ( SELECT max(latest.cost_rate) AS cost_rate
           FROM ( SELECT tariffs.cost_rate
                   FROM sjoule_data.tariffs
                  WHERE ((tariffs.cluster = e.cluster) AND (tariffs.valid_from <= now()))
                  ORDER BY tariffs.valid_from DESC
                 LIMIT 1) latest) present ON (true))
     LEFT JOIN LATERAL ( SELECT (sum(sjoule_data.rated(w.us, t.cost_rate)) / sum(w.us)) AS cost_rate,
            (sum(sjoule_data.rated(w.us, t.carbon_rate)) / sum(w.us)) AS carbon_rate
           FROM ((generate_series(date_trunc('hour'::text, e.start_time, ( SELECT books.zone
                   FROM sjoule_data.books)), e.until_time, '01:00:00'::interval) hour(hour)
             CROSS JOIN LATERAL ( SELECT GREATEST(sjoule_data.micros((LEAST((hour.hour + '01:00:00'::interval), e.until_time) - GREATEST(hour.hour, e.start_time))), (1)::numeric) AS us) w)
             LEFT JOIN LATERAL ( SELECT tariffs.cluster,
                    tariffs.valid_from,
                    tariffs.price,
                    tariffs.pue,
                    tariffs.intensity,
                    tariffs.pue_in_force,
                    tariffs.cost_rate,
                    tariffs.carbon_rate
                   FROM sjoule_data.tariffs
                  WHERE ((tariffs.cluster = e.cluster) AND (tariffs.valid_from <= hour.hour))
                  ORDER BY tariffs.valid_from DESC
                 LIMIT 1) t ON (true))) rates ON (true))
     LEFT JOIN LATERAL ( SELECT e.pid,
            e.uid,
            e.user_name,
            e.command
          WHERE ((e.uid = r.uid) OR ( SELECT sjoule_data.sees_all() AS sees_all))) p ON (true))
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (e.ended_by IS NOT NULL) THEN 'ended'::text
                    WHEN (e.until_time < (now() - '00:20:00'::interval)) THEN 'lost'::text
                    ELSE 'open'::text
                END AS state) s);

ALTER TABLE sjoule.ghost_events OWNER TO sjoule;

COMMENT ON VIEW sjoule.ghost_events IS 'One row for each episode of a GPU that drew power while idle.';

COMMENT ON COLUMN sjoule.ghost_events.episode_id IS 'The episode, as in ghost_events.';

COMMENT ON COLUMN sjoule.ghost_events.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.ghost_events.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.ghost_events.gpu IS 'The GPU''s UUID or PCI address.';

COMMENT ON COLUMN sjoule.ghost_events.gpu_index IS 'The GPU''s number, as in SLURM_JOB_GPUS.';

COMMENT ON COLUMN sjoule.ghost_events.kind IS 'ghost, or desync for a GPU that draws a working power and shows no utilisation.';

COMMENT ON COLUMN sjoule.ghost_events.state IS 'open, ended, or lost if its node is silent.';

COMMENT ON COLUMN sjoule.ghost_events.ended_by IS 'What ended it.';

COMMENT ON COLUMN sjoule.ghost_events.start_time IS 'When it began.';

COMMENT ON COLUMN sjoule.ghost_events.end_time IS 'When it ended; NULL if it has not.';

COMMENT ON COLUMN sjoule.ghost_events.duration_s IS 'How long it lasted.';

COMMENT ON COLUMN sjoule.ghost_events.power_w IS 'What the GPU drew.';

COMMENT ON COLUMN sjoule.ghost_events.floor_w IS 'The GPU''s power when idle.';

COMMENT ON COLUMN sjoule.ghost_events.floor_source IS 'Where that floor comes from.';

COMMENT ON COLUMN sjoule.ghost_events.excess_w IS 'Power above the floor.';

COMMENT ON COLUMN sjoule.ghost_events.excess_j IS 'Energy above the floor. It is charged to no job.';

COMMENT ON COLUMN sjoule.ghost_events.kwh_per_day IS 'What an open ghost burns in a day.';

COMMENT ON COLUMN sjoule.ghost_events.cost_per_day IS 'What that costs at the present tariff.';

COMMENT ON COLUMN sjoule.ghost_events.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.ghost_events.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

COMMENT ON COLUMN sjoule.ghost_events.run_id IS 'The run before it on that GPU.';

COMMENT ON COLUMN sjoule.ghost_events.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.ghost_events.uid IS 'The job owner''s uid.';

COMMENT ON COLUMN sjoule.ghost_events.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.ghost_events.cause IS 'What keeps the GPU awake.';

COMMENT ON COLUMN sjoule.ghost_events.pid IS 'The process that holds the GPU. A user is shown only their own.';

COMMENT ON COLUMN sjoule.ghost_events.process_uid IS 'That process''s uid.';

COMMENT ON COLUMN sjoule.ghost_events.process_user IS 'That process''s user.';

COMMENT ON COLUMN sjoule.ghost_events.command IS 'That process''s name.';

COMMENT ON COLUMN sjoule.ghost_events.sm_mhz IS 'The GPU''s clock.';

COMMENT ON COLUMN sjoule.ghost_events.mem_mhz IS 'Its memory''s clock.';

CREATE TABLE sjoule_data.node_gpus (
    cluster text NOT NULL,
    node text NOT NULL,
    meter text NOT NULL,
    gpu text NOT NULL,
    gpu_index integer,
    model text,
    floor_w numeric,
    floor_source text,
    fault text,
    heard_at timestamp with time zone NOT NULL
);

ALTER TABLE ONLY sjoule_data.node_gpus FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_gpus OWNER TO sjoule;

CREATE VIEW sjoule.gpu_watch AS
 SELECT node_gpus.cluster,
    node_gpus.node,
    node_gpus.gpu,
    node_gpus.gpu_index,
    node_gpus.meter,
    node_gpus.model,
    round(node_gpus.floor_w, 1) AS floor_w,
    node_gpus.floor_source,
        CASE
            WHEN (node_gpus.heard_at < (now() - '00:20:00'::interval)) THEN 'silent'::text
            WHEN (node_gpus.fault IS NOT NULL) THEN 'unreadable'::text
            WHEN (node_gpus.floor_w IS NULL) THEN 'without a floor'::text
            ELSE 'watched'::text
        END AS state,
    node_gpus.fault,
    node_gpus.heard_at
   FROM sjoule_data.node_gpus;

ALTER TABLE sjoule.gpu_watch OWNER TO sjoule;

COMMENT ON VIEW sjoule.gpu_watch IS 'One row for each GPU that a node has told of.';

COMMENT ON COLUMN sjoule.gpu_watch.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.gpu_watch.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.gpu_watch.gpu IS 'The GPU''s UUID or PCI address.';

COMMENT ON COLUMN sjoule.gpu_watch.gpu_index IS 'The GPU''s number, as in SLURM_JOB_GPUS.';

COMMENT ON COLUMN sjoule.gpu_watch.meter IS 'Its meter''s name on the node.';

COMMENT ON COLUMN sjoule.gpu_watch.model IS 'Its product name.';

COMMENT ON COLUMN sjoule.gpu_watch.floor_w IS 'The GPU''s power when idle.';

COMMENT ON COLUMN sjoule.gpu_watch.floor_source IS 'Where that floor comes from.';

COMMENT ON COLUMN sjoule.gpu_watch.state IS 'watched, without a floor, unreadable or silent.';

COMMENT ON COLUMN sjoule.gpu_watch.fault IS 'Why it cannot be read.';

COMMENT ON COLUMN sjoule.gpu_watch.heard_at IS 'When its node last told of it.';

CREATE TABLE sjoule_data.run_cei (
    run_id bigint NOT NULL,
    flops double precision NOT NULL,
    flops_source text NOT NULL,
    "precision" text,
    hardware text NOT NULL,
    cei double precision NOT NULL,
    bin integer NOT NULL
);

ALTER TABLE ONLY sjoule_data.run_cei FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.run_cei OWNER TO sjoule;

CREATE VIEW sjoule.job_cei AS
 SELECT c.run_id,
    c.flops,
    c.flops_source,
    c."precision",
    c.cei AS cei_gflop_per_j,
    sjoule_data.cei_tier(c.cei, ( SELECT cei_tiers.tiers
           FROM sjoule_data.cei_tiers)) AS cei_tier,
    c.hardware
   FROM sjoule_data.run_cei c;

ALTER TABLE sjoule.job_cei OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_cei IS 'One row for each run that has ended and whose FLOPs are known.';

COMMENT ON COLUMN sjoule.job_cei.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.job_cei.flops IS 'Floating-point operations in all.';

COMMENT ON COLUMN sjoule.job_cei.flops_source IS 'counted (CPU), estimated (GPU pipe activity, with the CPU''s) or declared.';

COMMENT ON COLUMN sjoule.job_cei."precision" IS 'The one of over 80% of the FLOPs, or the declared one; else NULL.';

COMMENT ON COLUMN sjoule.job_cei.cei_gflop_per_j IS 'GFLOP for each joule.';

COMMENT ON COLUMN sjoule.job_cei.cei_tier IS 'Excellent, Good, Moderate or Poor, by CeiTiers.';

COMMENT ON COLUMN sjoule.job_cei.hardware IS 'Its GPUs'' model, or else its processors''.';

CREATE TABLE sjoule_data.cei_counts (
    hardware text NOT NULL,
    "precision" text NOT NULL,
    bin integer NOT NULL,
    runs bigint NOT NULL
);

ALTER TABLE ONLY sjoule_data.cei_counts FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.cei_counts OWNER TO sjoule;

CREATE VIEW sjoule.job_cei_rank AS
 SELECT c.run_id,
    c.hardware,
    c."precision",
    n.peers,
    round((((100)::numeric * n.below) / NULLIF(n.peers, (0)::numeric)), 1) AS above_pct
   FROM (sjoule_data.run_cei c
     CROSS JOIN LATERAL ( SELECT (sum(k.runs) - (1)::numeric) AS peers,
            COALESCE(sum(k.runs) FILTER (WHERE (k.bin < c.bin)), (0)::numeric) AS below
           FROM sjoule_data.cei_counts k
          WHERE ((k.hardware = c.hardware) AND (k."precision" = COALESCE(c."precision", k."precision")))) n);

ALTER TABLE sjoule.job_cei_rank OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_cei_rank IS 'A run''s CEI among the site''s runs.';

COMMENT ON COLUMN sjoule.job_cei_rank.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.job_cei_rank.hardware IS 'What its peers ran on too.';

COMMENT ON COLUMN sjoule.job_cei_rank."precision" IS 'Its peers'' precision; NULL takes in all of them.';

COMMENT ON COLUMN sjoule.job_cei_rank.peers IS 'The number of other such runs.';

COMMENT ON COLUMN sjoule.job_cei_rank.above_pct IS 'The share of them whose CEI is lower, to within 1% of it.';

CREATE TABLE sjoule_data.part_quarters (
    part_id bigint NOT NULL,
    quarter timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    used sjoule_data.tally NOT NULL,
    CONSTRAINT part_quarters_used_check CHECK ((LEAST((used).cpu_uj, (used).mem_uj, (used).gpu_uj, (used).other_uj) >= (0)::numeric))
)
PARTITION BY RANGE (quarter);

ALTER TABLE ONLY sjoule_data.part_quarters FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters OWNER TO sjoule;

CREATE VIEW sjoule_data.run_pieces AS
 SELECT p.run_id,
    q.node,
    date_trunc('hour'::text, q.quarter, ( SELECT books.zone
           FROM sjoule_data.books)) AS hour,
    COALESCE((q.used).covered_us, (0)::numeric) AS node_us,
    COALESCE(sjoule_data.total_uj(q.used), (0)::numeric) AS uj,
    COALESCE((q.used).estimated_uj, (0)::numeric) AS estimated_uj,
    COALESCE((q.used).parts_uj, (0)::numeric) AS parts_uj,
    COALESCE((q.used).shared_uj, (0)::numeric) AS shared_uj
   FROM (sjoule_data.parts p
     JOIN sjoule_data.part_quarters q ON (((q.part_id = p.id) AND ((q.quarter >= p.first_quarter) AND (q.quarter <= p.last_quarter)))))
UNION ALL
 SELECT r.id AS run_id,
    NULL::text AS node,
    hour.hour,
    ((s.to_us - s.from_us) * (r.nnodes)::numeric) AS node_us,
    COALESCE(
        CASE
            WHEN (s.all_us = (0)::numeric) THEN (r.used).other_uj
            ELSE (div(((r.used).other_uj * s.to_us), s.all_us) - div(((r.used).other_uj * s.from_us), s.all_us))
        END, (0)::numeric) AS uj,
    0 AS estimated_uj,
    0 AS parts_uj,
    0 AS shared_uj
   FROM ((sjoule_data.runs r
     CROSS JOIN LATERAL generate_series(date_trunc('hour'::text, r.start_time, ( SELECT books.zone
           FROM sjoule_data.books)), r.until_time, '01:00:00'::interval) hour(hour))
     CROSS JOIN LATERAL ( SELECT sjoule_data.micros((GREATEST(hour.hour, r.start_time) - r.start_time)) AS from_us,
            sjoule_data.micros((LEAST((hour.hour + '01:00:00'::interval), r.until_time) - r.start_time)) AS to_us,
            sjoule_data.micros((r.until_time - r.start_time)) AS all_us) s)
  WHERE r.imported;

ALTER TABLE sjoule_data.run_pieces OWNER TO sjoule;

CREATE VIEW sjoule.job_costs AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    c.cost,
    c.carbon_g,
    c.pue
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT sjoule_data.amount(sum(sjoule_data.rated(h.uj, t.cost_rate))) AS cost,
            sjoule_data.amount(sum(sjoule_data.rated(h.uj, t.carbon_rate))) AS carbon_g,
            round((sum((h.uj * t.pue_in_force)) / sum(h.uj)), 3) AS pue
           FROM (( SELECT run_pieces.hour,
                    sum(run_pieces.uj) AS uj
                   FROM sjoule_data.run_pieces
                  WHERE (run_pieces.run_id = r.id)
                  GROUP BY run_pieces.hour
                 HAVING (sum(run_pieces.uj) > (0)::numeric)) h
             LEFT JOIN LATERAL ( SELECT tariffs.cluster,
                    tariffs.valid_from,
                    tariffs.price,
                    tariffs.pue,
                    tariffs.intensity,
                    tariffs.pue_in_force,
                    tariffs.cost_rate,
                    tariffs.carbon_rate
                   FROM sjoule_data.tariffs
                  WHERE ((tariffs.cluster = r.cluster) AND (tariffs.valid_from <= h.hour))
                  ORDER BY tariffs.valid_from DESC
                 LIMIT 1) t ON (true))) c);

ALTER TABLE sjoule.job_costs OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_costs IS 'Each run''s cost and carbon, by the tariffs of each hour.';

COMMENT ON COLUMN sjoule.job_costs.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_costs.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_costs.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_costs.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_costs.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.job_costs.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

COMMENT ON COLUMN sjoule.job_costs.pue IS 'The mean PUE, weighted by energy.';

CREATE TABLE sjoule_data.part_counters (
    part_id bigint NOT NULL,
    name text NOT NULL,
    value numeric NOT NULL
);

ALTER TABLE ONLY sjoule_data.part_counters FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_counters OWNER TO sjoule;

CREATE VIEW sjoule.job_counters AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    p.node,
    c.name AS counter,
    c.value
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     JOIN sjoule_data.part_counters c ON ((c.part_id = p.id)));

ALTER TABLE sjoule.job_counters OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_counters IS 'Performance counters, for each run and node.';

COMMENT ON COLUMN sjoule.job_counters.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_counters.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_counters.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_counters.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_counters.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_counters.counter IS 'Such as cycles or instructions.';

COMMENT ON COLUMN sjoule.job_counters.value IS 'The count, scaled for the time in which it was not counted.';

CREATE TABLE sjoule_data.part_dvfs (
    part_id bigint NOT NULL,
    mode text NOT NULL,
    keep numeric NOT NULL,
    overhead boolean,
    applied boolean,
    reason text,
    stopped_by text,
    signal text,
    watched_s numeric,
    probe_s numeric,
    cpu_s numeric,
    lost_s numeric,
    lost_low_s numeric,
    lost_high_s numeric,
    saved_j numeric,
    saved_low_j numeric,
    saved_high_j numeric,
    time_at jsonb,
    curves jsonb
);

ALTER TABLE ONLY sjoule_data.part_dvfs FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_dvfs OWNER TO sjoule;

CREATE VIEW sjoule.job_dvfs AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    d.mode,
    d.keep,
    d.applied,
        CASE
            WHEN (NOT d.applied) THEN d.reason
            ELSE NULL::text
        END AS reason,
    d.stopped_by,
    d.signal,
    d.nodes_applied,
    d.watched_s,
    d.probe_s,
    d.cpu_s,
    d.lost_s,
    d.lost_low_s,
    d.lost_high_s,
    d.saved_j,
    d.saved_low_j,
    d.saved_high_j,
    round(((100)::numeric * (((1)::numeric / d.keep) - (1)::numeric)), 3) AS limit_pct,
    round((((100)::numeric * d.lost_s) / w.without_s), 3) AS slowdown_pct,
    round((((100)::numeric * d.lost_low_s) / w.without_s), 3) AS slowdown_low_pct,
    round((((100)::numeric * d.lost_high_s) / w.without_s), 3) AS slowdown_high_pct,
    round((((100)::numeric * d.saved_j) / w.without_j), 3) AS saving_pct,
    round((((100)::numeric * d.saved_low_j) / w.without_j), 3) AS saving_low_pct,
    round((((100)::numeric * d.saved_high_j) / w.without_j), 3) AS saving_high_pct
   FROM ((sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT max(part_dvfs.mode) AS mode,
            max(part_dvfs.keep) AS keep,
            bool_or((part_dvfs.applied IS TRUE)) AS applied,
            mode() WITHIN GROUP (ORDER BY part_dvfs.reason) AS reason,
            max(part_dvfs.stopped_by) AS stopped_by,
            mode() WITHIN GROUP (ORDER BY part_dvfs.signal) AS signal,
            count(*) FILTER (WHERE part_dvfs.applied) AS nodes_applied,
            max(part_dvfs.watched_s) AS watched_s,
            max(part_dvfs.probe_s) AS probe_s,
            sum(part_dvfs.cpu_s) AS cpu_s,
            max(part_dvfs.lost_s) AS lost_s,
            max(part_dvfs.lost_low_s) AS lost_low_s,
            max(part_dvfs.lost_high_s) AS lost_high_s,
            sum(part_dvfs.saved_j) AS saved_j,
            sum(part_dvfs.saved_low_j) AS saved_low_j,
            sum(part_dvfs.saved_high_j) AS saved_high_j
           FROM (sjoule_data.parts p
             JOIN sjoule_data.part_dvfs ON ((part_dvfs.part_id = p.id)))
          WHERE (p.run_id = r.id)
         HAVING (count(*) > 0)) d)
     CROSS JOIN LATERAL ( SELECT NULLIF((sjoule_data.seconds((r.until_time - r.start_time), r.suspended_us) - d.lost_s), (0)::numeric) AS without_s,
            NULLIF((sjoule_data.joules(sjoule_data.total_uj(r.used)) + d.saved_j), (0)::numeric) AS without_j) w);

ALTER TABLE sjoule.job_dvfs OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_dvfs IS 'One row for each run that asked for frequency control.';

COMMENT ON COLUMN sjoule.job_dvfs.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_dvfs.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_dvfs.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_dvfs.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_dvfs.mode IS 'Whether it asked for control or for a dry run.';

COMMENT ON COLUMN sjoule.job_dvfs.keep IS 'The share of its speed that it asked to keep.';

COMMENT ON COLUMN sjoule.job_dvfs.applied IS 'Whether frequency control was applied.';

COMMENT ON COLUMN sjoule.job_dvfs.reason IS 'Why frequency control was not applied.';

COMMENT ON COLUMN sjoule.job_dvfs.stopped_by IS 'What ended frequency control before the job ended.';

COMMENT ON COLUMN sjoule.job_dvfs.signal IS 'What progress was judged by: FLOPs or instructions.';

COMMENT ON COLUMN sjoule.job_dvfs.nodes_applied IS 'On how many nodes control was applied.';

COMMENT ON COLUMN sjoule.job_dvfs.watched_s IS 'Time under frequency control.';

COMMENT ON COLUMN sjoule.job_dvfs.probe_s IS 'Time spent in probes.';

COMMENT ON COLUMN sjoule.job_dvfs.cpu_s IS 'The controller''s own CPU time.';

COMMENT ON COLUMN sjoule.job_dvfs.lost_s IS 'Time that frequency control cost.';

COMMENT ON COLUMN sjoule.job_dvfs.lost_low_s IS 'The lower end of lost_s''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.lost_high_s IS 'The upper end of lost_s''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.saved_j IS 'Energy that frequency control saved.';

COMMENT ON COLUMN sjoule.job_dvfs.saved_low_j IS 'The lower end of saved_j''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.saved_high_j IS 'The upper end of saved_j''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.limit_pct IS 'The slowdown that keep allows.';

COMMENT ON COLUMN sjoule.job_dvfs.slowdown_pct IS 'lost_s, as a share of the time without control.';

COMMENT ON COLUMN sjoule.job_dvfs.slowdown_low_pct IS 'The lower end of the slowdown''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.slowdown_high_pct IS 'The upper end of the slowdown''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.saving_pct IS 'saved_j, as a share of the energy without control.';

COMMENT ON COLUMN sjoule.job_dvfs.saving_low_pct IS 'The lower end of the saving''s interval.';

COMMENT ON COLUMN sjoule.job_dvfs.saving_high_pct IS 'The upper end of the saving''s interval.';

CREATE TABLE sjoule_data.node_types (
    cluster text NOT NULL,
    node text NOT NULL,
    node_type text NOT NULL,
    processor text,
    cpus integer,
    estimate_basis text,
    estimate_error double precision,
    meter_doubt text,
    heard_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE ONLY sjoule_data.node_types FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_types OWNER TO sjoule;

CREATE TABLE sjoule_data.part_profiles (
    part_id bigint NOT NULL,
    node_type text,
    peak_khz bigint,
    cores double precision,
    app text,
    app_cpu_us bigint,
    cpu_us bigint,
    queued_us bigint,
    busiest_us bigint,
    blocked_us bigint,
    whole boolean,
    estimate_basis text,
    estimate_error double precision
);

ALTER TABLE ONLY sjoule_data.part_profiles FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_profiles OWNER TO sjoule;

CREATE VIEW sjoule.job_estimate AS
 SELECT p.run_id,
    sjoule_data.joules(sum((p.used).estimated_uj)) AS estimated_j,
    round(sjoule_data.joules(sum(((p.used).estimated_uj * e.error))), 6) AS estimate_error_j,
    round((((100)::numeric * sum(((p.used).estimated_uj * e.error))) / sum((p.used).estimated_uj)), 1) AS estimate_error_pct,
    (array_agg(e.basis ORDER BY (p.used).estimated_uj DESC))[1] AS estimate_basis
   FROM ((((sjoule_data.parts p
     JOIN sjoule_data.runs r ON ((r.id = p.run_id)))
     LEFT JOIN sjoule_data.part_profiles f ON ((f.part_id = p.id)))
     LEFT JOIN sjoule_data.node_types t ON (((t.cluster = r.cluster) AND (t.node = p.node))))
     CROSS JOIN LATERAL ( SELECT (COALESCE(f.estimate_error, t.estimate_error))::numeric AS error,
            COALESCE(f.estimate_basis, t.estimate_basis) AS basis) e)
  WHERE ((p.used).estimated_uj > (0)::numeric)
  GROUP BY p.run_id;

ALTER TABLE sjoule.job_estimate OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_estimate IS 'The error bar of each run that has estimated energy.';

COMMENT ON COLUMN sjoule.job_estimate.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.job_estimate.estimated_j IS 'The part of its energy that came from a model.';

COMMENT ON COLUMN sjoule.job_estimate.estimate_error_j IS 'Nine workloads in ten are within this, either way.';

COMMENT ON COLUMN sjoule.job_estimate.estimate_error_pct IS 'The same, as a share of estimated_j.';

COMMENT ON COLUMN sjoule.job_estimate.estimate_basis IS 'size, tdp, configured, file, twins or history.';

CREATE TABLE sjoule_data.part_gpus (
    part_id bigint NOT NULL,
    gpu_index integer NOT NULL,
    name text,
    uj numeric NOT NULL,
    shared_uj numeric NOT NULL,
    covered_us bigint NOT NULL,
    told_us bigint NOT NULL,
    busy_us bigint NOT NULL,
    idle_uj numeric NOT NULL,
    CONSTRAINT part_gpus_uj_check CHECK ((uj >= (0)::numeric))
);

ALTER TABLE ONLY sjoule_data.part_gpus FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_gpus OWNER TO sjoule;

CREATE VIEW sjoule.job_gpus AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    p.node,
    g.gpu_index,
    g.name AS gpu,
    sjoule_data.joules(g.uj) AS energy_j,
    round((g.uj / (NULLIF(g.covered_us, 0))::numeric), 3) AS mean_power_w,
        CASE
            WHEN (g.told_us > 0) THEN sjoule_data.joules(g.idle_uj)
            ELSE NULL::numeric
        END AS idle_j,
    round(((100.0 * (g.busy_us)::numeric) / (NULLIF(g.told_us, 0))::numeric), 1) AS busy_pct,
        CASE
            WHEN (g.told_us > 0) THEN (g.busy_us = 0)
            ELSE NULL::boolean
        END AS never_used,
        CASE
            WHEN (((100)::numeric * g.shared_uj) > g.uj) THEN 'shared'::text
            ELSE 'measured'::text
        END AS source,
    sjoule_data.percent((g.covered_us)::numeric, sjoule_data.micros((p.until_time - p.start_time))) AS coverage_pct
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     JOIN sjoule_data.part_gpus g ON ((g.part_id = p.id)));

ALTER TABLE sjoule.job_gpus OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_gpus IS 'One row for each GPU that Slurm gave a run.';

COMMENT ON COLUMN sjoule.job_gpus.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_gpus.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_gpus.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_gpus.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_gpus.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_gpus.gpu_index IS 'The GPU''s number, as in SLURM_JOB_GPUS.';

COMMENT ON COLUMN sjoule.job_gpus.gpu IS 'The GPU''s UUID or PCI address.';

COMMENT ON COLUMN sjoule.job_gpus.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_gpus.mean_power_w IS 'Energy over time, summed over nodes.';

COMMENT ON COLUMN sjoule.job_gpus.idle_j IS 'The part of the energy drawn without utilisation.';

COMMENT ON COLUMN sjoule.job_gpus.busy_pct IS 'The share of the time with utilisation.';

COMMENT ON COLUMN sjoule.job_gpus.never_used IS 'Whether it ran no work at all.';

COMMENT ON COLUMN sjoule.job_gpus.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.job_gpus.coverage_pct IS 'The share of the time that has readings.';

CREATE VIEW sjoule.job_node_dvfs AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    p.node,
    (d.applied IS TRUE) AS applied,
    d.reason,
    d.stopped_by,
    d.signal,
    d.watched_s,
    d.probe_s,
    d.cpu_s,
    d.lost_s,
    d.lost_low_s,
    d.lost_high_s,
    d.saved_j,
    d.saved_low_j,
    d.saved_high_j,
    d.time_at,
    d.curves
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     JOIN sjoule_data.part_dvfs d ON ((d.part_id = p.id)));

ALTER TABLE sjoule.job_node_dvfs OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_node_dvfs IS 'Frequency control on each node of a run.';

COMMENT ON COLUMN sjoule.job_node_dvfs.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_node_dvfs.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_node_dvfs.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_node_dvfs.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_node_dvfs.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_node_dvfs.applied IS 'Whether frequency control was applied.';

COMMENT ON COLUMN sjoule.job_node_dvfs.reason IS 'Why frequency control was not applied.';

COMMENT ON COLUMN sjoule.job_node_dvfs.stopped_by IS 'What ended frequency control before the job ended.';

COMMENT ON COLUMN sjoule.job_node_dvfs.signal IS 'What progress was judged by: FLOPs or instructions.';

COMMENT ON COLUMN sjoule.job_node_dvfs.watched_s IS 'Time under frequency control.';

COMMENT ON COLUMN sjoule.job_node_dvfs.probe_s IS 'Time spent in probes.';

COMMENT ON COLUMN sjoule.job_node_dvfs.cpu_s IS 'The controller''s own CPU time.';

COMMENT ON COLUMN sjoule.job_node_dvfs.lost_s IS 'Time that frequency control cost.';

COMMENT ON COLUMN sjoule.job_node_dvfs.lost_low_s IS 'The lower end of lost_s''s interval.';

COMMENT ON COLUMN sjoule.job_node_dvfs.lost_high_s IS 'The upper end of lost_s''s interval.';

COMMENT ON COLUMN sjoule.job_node_dvfs.saved_j IS 'Energy that frequency control saved.';

COMMENT ON COLUMN sjoule.job_node_dvfs.saved_low_j IS 'The lower end of saved_j''s interval.';

COMMENT ON COLUMN sjoule.job_node_dvfs.saved_high_j IS 'The upper end of saved_j''s interval.';

COMMENT ON COLUMN sjoule.job_node_dvfs.time_at IS 'Seconds at each frequency.';

COMMENT ON COLUMN sjoule.job_node_dvfs.curves IS 'The curves that were fitted to its phases.';

CREATE VIEW sjoule.job_nodes AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    p.node,
    p.cpus AS ncpus,
    p.start_time,
        CASE
            WHEN p.ended THEN p.until_time
            ELSE NULL::timestamp with time zone
        END AS end_time,
    p.until_time AS measured_until,
    sjoule_data.seconds((p.until_time - p.start_time), (p.used).suspended_us) AS elapsed_s,
    sjoule_data.joules(sjoule_data.total_uj(p.used)) AS energy_j,
    sjoule_data.joules((p.used).cpu_uj) AS cpu_j,
    sjoule_data.joules((p.used).mem_uj) AS mem_j,
    sjoule_data.joules((p.used).gpu_uj) AS gpu_j,
    sjoule_data.joules((p.used).other_uj) AS other_j,
    sjoule_data.source(p.used) AS source,
    sjoule_data.scope(p.used) AS scope,
    ((p.interval_us)::numeric * 0.000001) AS resolution_s,
    sjoule_data.percent((p.used).covered_us, sjoule_data.micros((p.until_time - p.start_time))) AS coverage_pct
   FROM (sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)));

ALTER TABLE sjoule.job_nodes OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_nodes IS 'One row for each node of a run. They add up to the run.';

COMMENT ON COLUMN sjoule.job_nodes.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_nodes.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_nodes.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_nodes.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_nodes.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_nodes.ncpus IS 'Its CPUs.';

COMMENT ON COLUMN sjoule.job_nodes.start_time IS 'When it began.';

COMMENT ON COLUMN sjoule.job_nodes.end_time IS 'When it ended; NULL if it has not.';

COMMENT ON COLUMN sjoule.job_nodes.measured_until IS 'How far the figures reach.';

COMMENT ON COLUMN sjoule.job_nodes.elapsed_s IS 'From its start until measured_until or its end, without suspension.';

COMMENT ON COLUMN sjoule.job_nodes.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_nodes.cpu_j IS 'The processors'' part of the energy.';

COMMENT ON COLUMN sjoule.job_nodes.mem_j IS 'The memory''s part of the energy.';

COMMENT ON COLUMN sjoule.job_nodes.gpu_j IS 'The GPUs'' part of the energy.';

COMMENT ON COLUMN sjoule.job_nodes.other_j IS 'What a whole-node meter or model shows beyond the other parts.';

COMMENT ON COLUMN sjoule.job_nodes.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.job_nodes.scope IS 'node for whole nodes, or parts for CPU, memory and GPU meters only.';

COMMENT ON COLUMN sjoule.job_nodes.resolution_s IS 'How often the node was sampled.';

COMMENT ON COLUMN sjoule.job_nodes.coverage_pct IS 'The share of the time that has readings.';

CREATE TABLE sjoule_data.pages (
    part_id bigint NOT NULL,
    offset_us bigint NOT NULL,
    adopted_at bigint NOT NULL,
    width_us bigint NOT NULL,
    uj bigint[] NOT NULL,
    CONSTRAINT pages_width_us_check CHECK ((width_us > 0))
);

ALTER TABLE ONLY sjoule_data.pages FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.pages OWNER TO sjoule;

CREATE VIEW sjoule.job_timeline AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    p.node,
    ((b.offset_us)::numeric * 0.000001) AS offset_s,
    (p.start_time + ((b.offset_us)::double precision * '00:00:00.000001'::interval)) AS start_time,
    (d.duration_us * 0.000001) AS duration_s,
    sjoule_data.joules(b.uj) AS energy_j,
    round((b.uj / NULLIF(d.duration_us, (0)::numeric)), 3) AS power_w
   FROM (((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     CROSS JOIN LATERAL ( SELECT (g.offset_us + ((bucket.number - 1) * g.width_us)) AS offset_us,
            g.width_us,
            sum(bucket.uj) AS uj
           FROM (sjoule_data.pages g
             CROSS JOIN LATERAL unnest(g.uj) WITH ORDINALITY bucket(uj, number))
          WHERE (g.part_id = p.id)
          GROUP BY (g.offset_us + ((bucket.number - 1) * g.width_us)), g.width_us) b)
     CROSS JOIN LATERAL ( SELECT LEAST((b.width_us)::numeric, (sjoule_data.micros((p.until_time - p.start_time)) - (b.offset_us)::numeric)) AS duration_us) d);

ALTER TABLE sjoule.job_timeline OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_timeline IS 'A run''s energy on each node, in buckets that widen as it goes on.';

COMMENT ON COLUMN sjoule.job_timeline.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_timeline.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_timeline.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_timeline.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_timeline.offset_s IS 'The bucket''s start, from the run''s start on that node.';

COMMENT ON COLUMN sjoule.job_timeline.start_time IS 'When it began.';

COMMENT ON COLUMN sjoule.job_timeline.duration_s IS 'How long it lasted.';

COMMENT ON COLUMN sjoule.job_timeline.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_timeline.power_w IS 'Mean power in the bucket.';

CREATE VIEW sjoule.job_peaks AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    round(GREATEST(( SELECT max(of_job.watts) AS max
           FROM ( SELECT sum(of_node.watts) AS watts
                   FROM ( SELECT floor(t.offset_s) AS second,
                            (sum(t.energy_j) / sum(t.duration_s)) AS watts
                           FROM sjoule.job_timeline t
                          WHERE (t.run_id = r.id)
                          GROUP BY t.node, (floor(t.offset_s))
                         HAVING (sum(t.duration_s) > 0.5)) of_node
                  GROUP BY of_node.second) of_job), (sjoule_data.total_uj(r.used) / NULLIF(sjoule_data.micros((r.until_time - r.start_time)), (0)::numeric))), 3) AS max_power_w
   FROM sjoule_data.runs r;

ALTER TABLE sjoule.job_peaks OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_peaks IS 'Each run''s peak. It reads whole timelines, so ask for a few runs at a time.';

COMMENT ON COLUMN sjoule.job_peaks.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_peaks.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_peaks.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_peaks.max_power_w IS 'The highest power over a second or more, summed over nodes.';

CREATE VIEW sjoule.job_quarters AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    r.account,
    q.node,
    q.quarter,
    sjoule_data.joules(sjoule_data.total_uj(q.used)) AS energy_j,
    sjoule_data.joules((q.used).cpu_uj) AS cpu_j,
    sjoule_data.joules((q.used).mem_uj) AS mem_j,
    sjoule_data.joules((q.used).gpu_uj) AS gpu_j,
    sjoule_data.joules((q.used).other_uj) AS other_j,
    sjoule_data.source(q.used) AS source,
    sjoule_data.scope(q.used) AS scope
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.parts p ON ((p.run_id = r.id)))
     JOIN sjoule_data.part_quarters q ON (((q.part_id = p.id) AND ((q.quarter >= p.first_quarter) AND (q.quarter <= p.last_quarter)))));

ALTER TABLE sjoule.job_quarters OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_quarters IS 'A run''s energy on each node in each UTC quarter-hour. It is never thinned.';

COMMENT ON COLUMN sjoule.job_quarters.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_quarters.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_quarters.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_quarters.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_quarters.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.job_quarters.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.job_quarters.quarter IS 'The start of the quarter-hour.';

COMMENT ON COLUMN sjoule.job_quarters.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_quarters.cpu_j IS 'The processors'' part of the energy.';

COMMENT ON COLUMN sjoule.job_quarters.mem_j IS 'The memory''s part of the energy.';

COMMENT ON COLUMN sjoule.job_quarters.gpu_j IS 'The GPUs'' part of the energy.';

COMMENT ON COLUMN sjoule.job_quarters.other_j IS 'What a whole-node meter or model shows beyond the other parts.';

COMMENT ON COLUMN sjoule.job_quarters.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.job_quarters.scope IS 'node for whole nodes, or parts for CPU, memory and GPU meters only.';

CREATE TABLE sjoule_data.run_runtimes (
    run_id bigint NOT NULL,
    cluster text NOT NULL,
    node_type text,
    app text,
    basis text,
    cores double precision,
    clock_ghz double precision,
    ideal_s double precision,
    elapsed_s double precision,
    efficiency double precision,
    core_imbalance double precision,
    node_imbalance double precision,
    pred_s double precision,
    pred_low_s double precision,
    pred_high_s double precision,
    model_version text,
    slow_cause text,
    slow_detail text,
    not_judged text,
    teaches boolean NOT NULL
);

ALTER TABLE ONLY sjoule_data.run_runtimes FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.run_runtimes OWNER TO sjoule;

CREATE VIEW sjoule.job_runtime AS
 SELECT run_runtimes.run_id,
    run_runtimes.app,
    run_runtimes.node_type,
    run_runtimes.basis,
    (run_runtimes.cores)::numeric AS cores,
    round((run_runtimes.clock_ghz)::numeric, 3) AS clock_ghz,
    round((run_runtimes.efficiency)::numeric, 4) AS efficiency,
    round((run_runtimes.core_imbalance)::numeric, 3) AS core_imbalance,
    round((run_runtimes.node_imbalance)::numeric, 3) AS node_imbalance,
    round((run_runtimes.pred_s)::numeric, 3) AS pred_elapsed_s,
    round((run_runtimes.pred_low_s)::numeric, 3) AS pred_low_s,
    round((run_runtimes.pred_high_s)::numeric, 3) AS pred_high_s,
    round(((run_runtimes.pred_s / NULLIF(run_runtimes.elapsed_s, (0)::double precision)))::numeric, 3) AS run_eff,
    run_runtimes.model_version,
    run_runtimes.slow_cause,
    run_runtimes.slow_detail,
    run_runtimes.not_judged
   FROM sjoule_data.run_runtimes;

ALTER TABLE sjoule.job_runtime OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_runtime IS 'A run''s efficiency and predicted time. It has a row once all of its nodes have ended.';

COMMENT ON COLUMN sjoule.job_runtime.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.job_runtime.app IS 'The executable that used most of its CPU time.';

COMMENT ON COLUMN sjoule.job_runtime.node_type IS 'The processor and CPU count of most of its nodes.';

COMMENT ON COLUMN sjoule.job_runtime.basis IS 'cycles, or cpu_time where its cycles were not counted.';

COMMENT ON COLUMN sjoule.job_runtime.cores IS 'Its cores; its hardware threads, if it used more than its cores.';

COMMENT ON COLUMN sjoule.job_runtime.clock_ghz IS 'The peak clock, or the mean that frequency control chose.';

COMMENT ON COLUMN sjoule.job_runtime.efficiency IS 'Cycles / (cores x peak clock x elapsed), or so for CPU time.';

COMMENT ON COLUMN sjoule.job_runtime.core_imbalance IS '1 - mean core / busiest core: 0 is even.';

COMMENT ON COLUMN sjoule.job_runtime.node_imbalance IS '1 - mean node / busiest node: 0 is even.';

COMMENT ON COLUMN sjoule.job_runtime.pred_elapsed_s IS 'The time predicted for its work, blind to its real time.';

COMMENT ON COLUMN sjoule.job_runtime.pred_low_s IS 'The lower end of the 90% prediction interval.';

COMMENT ON COLUMN sjoule.job_runtime.pred_high_s IS 'The upper end of the 90% prediction interval.';

COMMENT ON COLUMN sjoule.job_runtime.run_eff IS 'Predicted / measured time: below 1 is slower than predicted.';

COMMENT ON COLUMN sjoule.job_runtime.model_version IS 'default, median, or a version in models.';

COMMENT ON COLUMN sjoule.job_runtime.slow_cause IS 'If far slower: idle cores, imbalance, I/O wait, slow node or low clock.';

COMMENT ON COLUMN sjoule.job_runtime.slow_detail IS 'The evidence for that cause, in words.';

COMMENT ON COLUMN sjoule.job_runtime.not_judged IS 'Why it is neither flagged nor cleared, in words.';

CREATE VIEW sjoule.job_usage AS
 SELECT h.cluster,
    (timezone(b.zone, u.start))::date AS day,
    NULLIF(h.uid, '-1'::integer) AS uid,
    NULLIF(h.user_name, ''::text) AS user_name,
    NULLIF(h.account, ''::text) AS account,
    NULLIF(h.partition, ''::text) AS partition,
    NULLIF(h.tag, ''::text) AS tag,
    (h.kind = 'imported'::text) AS imported,
    u.late AS adjustment,
    u.jobs,
    round((u.node_us / '3600000000'::numeric), 6) AS node_hours,
    sjoule_data.joules(NULLIF(u.uj, (0)::numeric)) AS energy_j,
    sjoule_data.joules(u.estimated_uj) AS estimated_j,
    sjoule_data.joules(u.parts_uj) AS parts_j,
        CASE
            WHEN (u.uj <> (0)::numeric) THEN sjoule_data.amount(u.priced)
            ELSE NULL::numeric
        END AS cost,
        CASE
            WHEN (u.uj <> (0)::numeric) THEN sjoule_data.amount(u.emitted)
            ELSE NULL::numeric
        END AS carbon_g,
    sjoule_data.joules(u.saved_uj) AS dvfs_saved_j
   FROM ((sjoule_data.usage_spans u
     JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
     CROSS JOIN sjoule_data.books b)
  WHERE ((u.span = 'day'::text) AND (h.kind = ANY (ARRAY['job'::text, 'imported'::text])) AND ((u.jobs <> 0) OR (u.node_us <> (0)::numeric) OR (u.uj <> (0)::numeric)));

ALTER TABLE sjoule.job_usage OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_usage IS 'Jobs'' sums for each day, user, account, partition and tag, split at midnight.';

COMMENT ON COLUMN sjoule.job_usage.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_usage.day IS 'The day, in TimeZone.';

COMMENT ON COLUMN sjoule.job_usage.uid IS 'The job owner''s uid.';

COMMENT ON COLUMN sjoule.job_usage.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_usage.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.job_usage.partition IS 'The Slurm partition.';

COMMENT ON COLUMN sjoule.job_usage.tag IS 'From --energy-tag.';

COMMENT ON COLUMN sjoule.job_usage.imported IS 'Whether these jobs came from sacct.';

COMMENT ON COLUMN sjoule.job_usage.adjustment IS 'Whether this came late for a closed month, and was carried to this day.';

COMMENT ON COLUMN sjoule.job_usage.jobs IS 'Runs that began in the period.';

COMMENT ON COLUMN sjoule.job_usage.node_hours IS 'Hours with readings on each job''s nodes; a shared node counts for each job.';

COMMENT ON COLUMN sjoule.job_usage.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_usage.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.job_usage.parts_j IS 'The part of the energy from nodes whose meters cover only parts.';

COMMENT ON COLUMN sjoule.job_usage.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.job_usage.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

COMMENT ON COLUMN sjoule.job_usage.dvfs_saved_j IS 'What frequency control saved.';

CREATE VIEW sjoule_data.run_facts AS
 SELECT r.id,
    r.cluster,
    r.job_id,
    r.restart,
    r.uid,
    r.nodes_hash,
    r.nnodes,
    r.user_name,
    r.gid,
    r.account,
    r.partition,
    r.nodelist,
    r.comment,
    r.tag,
    r.job_name,
    r.qos,
    r.array_job_id,
    r.array_task_id,
    r.het_job_id,
    r.het_job_offset,
    r.slurm_cpus,
    r.submit_time,
    r.slurm_start,
    r.slurm_end,
    r.slurm_elapsed_s,
    r.state,
    r.state_rank,
    r.status,
    r.start_time,
    r.until_time,
    r.ended,
    r.lost,
    r.paused,
    r.nodes_reported,
    r.nodes_ended,
    r.node_cpus,
    r.used,
    r.suspended_us,
    r.expected_us,
    r.heard_at,
    r.give_up_at,
    r.imported,
    r.doubt,
    r.queued_at,
    r.seen_until,
    f.final,
        CASE
            WHEN ((r.state IS NOT NULL) AND (f.final OR (now() > (r.heard_at + '00:00:05'::interval)))) THEN r.state
            WHEN (f.final AND r.lost) THEN 'NODE_FAIL'::text
            WHEN f.final THEN 'UNKNOWN'::text
            WHEN r.ended THEN 'COMPLETING'::text
            WHEN r.paused THEN 'SUSPENDED'::text
            ELSE 'RUNNING'::text
        END AS shown_state,
        CASE
            WHEN (r.ended OR f.final) THEN r.until_time
            ELSE NULL::timestamp with time zone
        END AS end_time,
    sjoule_data.seconds((r.until_time - r.start_time), r.suspended_us) AS elapsed_s,
    sjoule_data.joules(sjoule_data.total_uj(r.used)) AS energy_j,
    GREATEST(r.slurm_cpus, r.node_cpus) AS ncpus,
        CASE
            WHEN r.imported THEN 'imported'::text
            ELSE sjoule_data.source(r.used)
        END AS source,
        CASE
            WHEN (NOT r.imported) THEN sjoule_data.scope(r.used)
            ELSE NULL::text
        END AS scope,
        CASE
            WHEN ((NOT r.imported) AND (r.ended OR (NOT f.final))) THEN sjoule_data.percent((r.used).covered_us, r.expected_us)
            ELSE NULL::numeric
        END AS coverage_pct
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT (((r.nodes_ended >= r.nnodes) AND (r.state IS NOT NULL)) OR (now() >= r.give_up_at)) AS final) f);

ALTER TABLE sjoule_data.run_facts OWNER TO sjoule;

CREATE VIEW sjoule.jobs AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.restart AS restart_count,
    r.array_job_id,
    r.array_task_id,
    r.het_job_id,
    r.het_job_offset,
    r.job_name,
    NULLIF(r.uid, '-1'::integer) AS uid,
    r.user_name,
    r.gid,
    r.account,
    r.partition,
    r.qos,
    r.tag,
    r.comment,
    r.nodelist,
    r.nnodes,
    r.ncpus,
    r.shown_state AS state,
    ((r.status >> 8) & 255) AS exit_code,
    (r.status & 127) AS exit_signal,
    r.final,
    r.nodes_reported,
    r.submit_time,
    r.start_time,
    r.end_time,
    r.until_time AS measured_until,
    r.elapsed_s,
    (COALESCE(r.suspended_us, (0)::numeric) * 0.000001) AS suspended_s,
    r.slurm_start AS slurm_start_time,
    r.slurm_end AS slurm_end_time,
    r.slurm_elapsed_s,
    r.energy_j,
    sjoule_data.joules((r.used).cpu_uj) AS cpu_j,
    sjoule_data.joules((r.used).mem_uj) AS mem_j,
    sjoule_data.joules((r.used).gpu_uj) AS gpu_j,
        CASE
            WHEN (NOT r.imported) THEN sjoule_data.joules((r.used).other_uj)
            ELSE NULL::numeric
        END AS other_j,
        CASE
            WHEN (r.energy_j IS NOT NULL) THEN sjoule_data.joules((r.used).estimated_uj)
            ELSE NULL::numeric
        END AS estimated_j,
        CASE
            WHEN (r.energy_j IS NOT NULL) THEN sjoule_data.joules((r.used).integrated_uj)
            ELSE NULL::numeric
        END AS integrated_j,
    round((r.energy_j / NULLIF(r.elapsed_s, (0)::numeric)), 3) AS mean_power_w,
        CASE
            WHEN ((r.used).gpu_uj IS NOT NULL) THEN ( SELECT sjoule_data.joules(sum(g.idle_uj)) AS joules
               FROM (sjoule_data.parts p
                 JOIN sjoule_data.part_gpus g ON ((g.part_id = p.id)))
              WHERE ((p.run_id = r.id) AND (g.told_us > 0)))
            ELSE NULL::numeric
        END AS idle_gpu_j,
    COALESCE(( SELECT sjoule_data.joules(sum(e.excess_uj)) AS joules
           FROM sjoule_data.episodes e
          WHERE ((e.run_id = r.id) AND (e.kind = 'ghost'::text))), (
        CASE
            WHEN ((r.used).gpu_uj > (0)::numeric) THEN 0
            ELSE NULL::integer
        END)::numeric) AS ghost_j,
    ( SELECT d.saved_j
           FROM sjoule.job_dvfs d
          WHERE (d.run_id = r.id)) AS dvfs_saved_j,
    ( SELECT d.slowdown_pct
           FROM sjoule.job_dvfs d
          WHERE (d.run_id = r.id)) AS dvfs_slowdown_pct,
    ( SELECT c_1.cost
           FROM sjoule.job_costs c_1
          WHERE (c_1.run_id = r.id)) AS cost,
    ( SELECT c_1.carbon_g
           FROM sjoule.job_costs c_1
          WHERE (c_1.run_id = r.id)) AS carbon_g,
    ( SELECT e.estimate_error_j
           FROM sjoule.job_estimate e
          WHERE (e.run_id = r.id)) AS estimate_error_j,
    c.flops,
    c.flops_source,
    c."precision",
    c.cei_gflop_per_j,
    c.cei_tier,
    t.efficiency,
    t.pred_elapsed_s,
    t.run_eff,
    t.slow_cause,
    r.source,
    r.scope,
    r.coverage_pct,
    r.doubt AS energy_doubt
   FROM ((sjoule_data.run_facts r
     LEFT JOIN sjoule.job_cei c ON ((c.run_id = r.id)))
     LEFT JOIN sjoule.job_runtime t ON ((t.run_id = r.id)));

ALTER TABLE sjoule.jobs OWNER TO sjoule;

COMMENT ON VIEW sjoule.jobs IS 'One row for each run of a job. Slurm reuses ids, so join on run_id.';

COMMENT ON COLUMN sjoule.jobs.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.jobs.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.jobs.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.jobs.restart_count IS 'How often it had been requeued before this run.';

COMMENT ON COLUMN sjoule.jobs.array_job_id IS 'The array that it is a task of.';

COMMENT ON COLUMN sjoule.jobs.array_task_id IS 'Its index in that array.';

COMMENT ON COLUMN sjoule.jobs.het_job_id IS 'The heterogeneous job that it is a component of.';

COMMENT ON COLUMN sjoule.jobs.het_job_offset IS 'Its place among those components.';

COMMENT ON COLUMN sjoule.jobs.job_name IS 'From --job-name.';

COMMENT ON COLUMN sjoule.jobs.uid IS 'The job owner''s uid.';

COMMENT ON COLUMN sjoule.jobs.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.jobs.gid IS 'The group that it ran as.';

COMMENT ON COLUMN sjoule.jobs.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.jobs.partition IS 'The Slurm partition.';

COMMENT ON COLUMN sjoule.jobs.qos IS 'Its quality of service.';

COMMENT ON COLUMN sjoule.jobs.tag IS 'From --energy-tag.';

COMMENT ON COLUMN sjoule.jobs.comment IS 'From --comment.';

COMMENT ON COLUMN sjoule.jobs.nodelist IS 'Its nodes, as Slurm writes them.';

COMMENT ON COLUMN sjoule.jobs.nnodes IS 'Its number of nodes.';

COMMENT ON COLUMN sjoule.jobs.ncpus IS 'Its CPUs.';

COMMENT ON COLUMN sjoule.jobs.state IS 'Slurm''s state; UNKNOWN if no node could ask.';

COMMENT ON COLUMN sjoule.jobs.exit_code IS 'Its exit status.';

COMMENT ON COLUMN sjoule.jobs.exit_signal IS 'The signal that ended it, or 0.';

COMMENT ON COLUMN sjoule.jobs.final IS 'Whether every node has reported its end, or FinalTimeout has passed. Late records still count.';

COMMENT ON COLUMN sjoule.jobs.nodes_reported IS 'How many of its nodes have sent records.';

COMMENT ON COLUMN sjoule.jobs.submit_time IS 'When it was submitted, or requeued.';

COMMENT ON COLUMN sjoule.jobs.start_time IS 'Its first prolog.';

COMMENT ON COLUMN sjoule.jobs.end_time IS 'Its last epilog; NULL while it runs.';

COMMENT ON COLUMN sjoule.jobs.measured_until IS 'How far the figures reach.';

COMMENT ON COLUMN sjoule.jobs.elapsed_s IS 'From its start until measured_until or its end, without suspension.';

COMMENT ON COLUMN sjoule.jobs.suspended_s IS 'Time for which it was suspended.';

COMMENT ON COLUMN sjoule.jobs.slurm_start_time IS 'Start, as sacct shows it.';

COMMENT ON COLUMN sjoule.jobs.slurm_end_time IS 'End, as sacct shows it.';

COMMENT ON COLUMN sjoule.jobs.slurm_elapsed_s IS 'Elapsed, as sacct shows it.';

COMMENT ON COLUMN sjoule.jobs.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.jobs.cpu_j IS 'The processors'' part of the energy.';

COMMENT ON COLUMN sjoule.jobs.mem_j IS 'The memory''s part of the energy.';

COMMENT ON COLUMN sjoule.jobs.gpu_j IS 'The GPUs'' part of the energy.';

COMMENT ON COLUMN sjoule.jobs.other_j IS 'What a whole-node meter or model shows beyond the other parts.';

COMMENT ON COLUMN sjoule.jobs.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.jobs.integrated_j IS 'The part of the energy from readings of power, in place of a counter.';

COMMENT ON COLUMN sjoule.jobs.mean_power_w IS 'Energy over time, summed over nodes.';

COMMENT ON COLUMN sjoule.jobs.idle_gpu_j IS 'Energy of allocated GPUs without utilisation.';

COMMENT ON COLUMN sjoule.jobs.ghost_j IS 'What GPUs that it left awake drew afterwards above their floor. It is not in energy_j.';

COMMENT ON COLUMN sjoule.jobs.dvfs_saved_j IS 'What frequency control saved.';

COMMENT ON COLUMN sjoule.jobs.dvfs_slowdown_pct IS 'How much longer frequency control made it take.';

COMMENT ON COLUMN sjoule.jobs.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.jobs.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

COMMENT ON COLUMN sjoule.jobs.estimate_error_j IS 'The error bar of estimated_j.';

COMMENT ON COLUMN sjoule.jobs.flops IS 'Floating-point operations in all.';

COMMENT ON COLUMN sjoule.jobs.flops_source IS 'counted, estimated or declared.';

COMMENT ON COLUMN sjoule.jobs."precision" IS 'The precision of most of its FLOPs.';

COMMENT ON COLUMN sjoule.jobs.cei_gflop_per_j IS 'GFLOP for each joule.';

COMMENT ON COLUMN sjoule.jobs.cei_tier IS 'Excellent, Good, Moderate or Poor, by CeiTiers.';

COMMENT ON COLUMN sjoule.jobs.efficiency IS 'The share of its cores'' cycles that it used.';

COMMENT ON COLUMN sjoule.jobs.pred_elapsed_s IS 'The time predicted for its work.';

COMMENT ON COLUMN sjoule.jobs.run_eff IS 'Predicted / measured time: below 1 is slower than predicted.';

COMMENT ON COLUMN sjoule.jobs.slow_cause IS 'Why it was far slower than predicted, if it was.';

COMMENT ON COLUMN sjoule.jobs.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.jobs.scope IS 'node for whole nodes, or parts for CPU, memory and GPU meters only.';

COMMENT ON COLUMN sjoule.jobs.coverage_pct IS 'The share of the time that has readings.';

COMMENT ON COLUMN sjoule.jobs.energy_doubt IS 'Why an imported job''s energy was left out as implausible.';

CREATE VIEW sjoule.job_waste AS
 SELECT j.run_id,
    j.cluster,
    j.job_id,
    j.array_job_id,
    j.array_task_id,
    j.job_name,
    j.user_name,
    j.account,
    j.state,
    j.start_time,
    j.energy_j,
    j.source,
    w.failed_j,
    w.idle_gpu_j,
    w.slow_j,
    w.ghost_j,
    (COALESCE(w.failed_j, GREATEST(w.idle_gpu_j, w.slow_j), (0)::numeric) + COALESCE(w.ghost_j, (0)::numeric)) AS waste_j,
        CASE
            WHEN (GREATEST(w.failed_j, w.idle_gpu_j, w.slow_j, w.ghost_j) > (0)::numeric) THEN
            CASE GREATEST(w.failed_j, w.idle_gpu_j, w.slow_j, w.ghost_j)
                WHEN w.failed_j THEN j.state
                WHEN w.idle_gpu_j THEN 'idle GPUs'::text
                WHEN w.slow_j THEN j.slow_cause
                ELSE 'ghost'::text
            END
            ELSE NULL::text
        END AS cause
   FROM (sjoule.jobs j
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (j.state = ANY (ARRAY['FAILED'::text, 'TIMEOUT'::text, 'NODE_FAIL'::text, 'OUT_OF_MEMORY'::text])) THEN j.energy_j
                    ELSE NULL::numeric
                END AS failed_j,
            j.idle_gpu_j,
                CASE
                    WHEN ((j.slow_cause IS NOT NULL) AND (j.run_eff < (1)::numeric)) THEN round((j.energy_j * ((1)::numeric - j.run_eff)), 6)
                    ELSE NULL::numeric
                END AS slow_j,
                CASE
                    WHEN (j.gpu_j IS NOT NULL) THEN j.ghost_j
                    ELSE NULL::numeric
                END AS ghost_j
         OFFSET 0) w);

ALTER TABLE sjoule.job_waste OWNER TO sjoule;

COMMENT ON VIEW sjoule.job_waste IS 'Energy that each run could have done without.';

COMMENT ON COLUMN sjoule.job_waste.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.job_waste.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.job_waste.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.job_waste.array_job_id IS 'The array that it is a task of.';

COMMENT ON COLUMN sjoule.job_waste.array_task_id IS 'Its index in that array.';

COMMENT ON COLUMN sjoule.job_waste.job_name IS 'From --job-name.';

COMMENT ON COLUMN sjoule.job_waste.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.job_waste.account IS 'The Slurm account.';

COMMENT ON COLUMN sjoule.job_waste.state IS 'Slurm''s state; UNKNOWN if no node could ask.';

COMMENT ON COLUMN sjoule.job_waste.start_time IS 'When it began.';

COMMENT ON COLUMN sjoule.job_waste.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.job_waste.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.job_waste.failed_j IS 'All its energy, if it failed or ran out of time or memory.';

COMMENT ON COLUMN sjoule.job_waste.idle_gpu_j IS 'Energy of allocated GPUs without utilisation.';

COMMENT ON COLUMN sjoule.job_waste.slow_j IS 'The energy of its time beyond the prediction, if it was far slower.';

COMMENT ON COLUMN sjoule.job_waste.ghost_j IS 'What GPUs that it left awake drew afterwards above their floor.';

COMMENT ON COLUMN sjoule.job_waste.waste_j IS 'failed_j, or else the larger of idle_gpu_j and slow_j; plus ghost_j.';

COMMENT ON COLUMN sjoule.job_waste.cause IS 'What the largest of those is due to.';

CREATE VIEW sjoule.models AS
 SELECT models.cluster,
    models.kind,
    models.node_type,
    NULLIF(models.basis, ''::text) AS basis,
    models.version,
    (models.body ->> 'method'::text) AS method,
    models.installed_by,
    models.installed_at,
    (models.id = max(models.id) OVER (PARTITION BY models.cluster, models.kind, models.node_type, models.basis)) AS in_use
   FROM sjoule_data.models;

ALTER TABLE sjoule.models OWNER TO sjoule;

COMMENT ON VIEW sjoule.models IS 'The runtime and power models that were installed.';

COMMENT ON COLUMN sjoule.models.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.models.kind IS 'runtime or power.';

COMMENT ON COLUMN sjoule.models.node_type IS 'The nodes that it is for.';

COMMENT ON COLUMN sjoule.models.basis IS 'For a runtime model, cycles or cpu_time.';

COMMENT ON COLUMN sjoule.models.version IS 'The checksum of its file.';

COMMENT ON COLUMN sjoule.models.method IS 'The candidate that won.';

COMMENT ON COLUMN sjoule.models.installed_by IS 'The user who installed it.';

COMMENT ON COLUMN sjoule.models.installed_at IS 'When it was installed.';

COMMENT ON COLUMN sjoule.models.in_use IS 'Whether no later one has replaced it.';

CREATE VIEW sjoule.node_estimates AS
 SELECT node_types.cluster,
    node_types.node,
    node_types.node_type,
    node_types.estimate_basis,
    round(((100)::numeric * (node_types.estimate_error)::numeric), 1) AS estimate_error_pct,
    node_types.meter_doubt
   FROM sjoule_data.node_types;

ALTER TABLE sjoule.node_estimates OWNER TO sjoule;

COMMENT ON VIEW sjoule.node_estimates IS 'Each node''s type, and how its power is estimated.';

COMMENT ON COLUMN sjoule.node_estimates.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.node_estimates.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.node_estimates.node_type IS 'Its processor and CPU count.';

COMMENT ON COLUMN sjoule.node_estimates.estimate_basis IS 'size, tdp, configured, file, twins or history.';

COMMENT ON COLUMN sjoule.node_estimates.estimate_error_pct IS 'Nine workloads in ten are within this.';

COMMENT ON COLUMN sjoule.node_estimates.meter_doubt IS 'Why its meters'' readings are implausible, if they are.';

CREATE TABLE sjoule_data.node_quarters (
    cluster text NOT NULL,
    node text NOT NULL,
    quarter timestamp with time zone NOT NULL,
    metered_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric DEFAULT 0 NOT NULL,
    estimated_uj numeric NOT NULL,
    span_us bigint NOT NULL,
    covered_us bigint NOT NULL,
    CONSTRAINT node_quarters_idle_uj_check CHECK ((idle_uj >= (0)::numeric)),
    CONSTRAINT node_quarters_metered_uj_check CHECK ((metered_uj >= (0)::numeric))
)
PARTITION BY RANGE (quarter);

ALTER TABLE ONLY sjoule_data.node_quarters FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters OWNER TO sjoule;

CREATE VIEW sjoule.node_ledger AS
 SELECT h.cluster,
    h.node,
    h.hour,
    sjoule_data.joules((h.metered_uj * (h.known)::numeric)) AS metered_j,
    sjoule_data.joules(((h.known)::numeric * COALESCE(( SELECT sum(sjoule_data.total_uj(q.used)) AS sum
           FROM sjoule_data.part_quarters q
          WHERE (((q.cluster = h.cluster) AND (q.node = h.node)) AND (q.quarter >= h.hour) AND (q.quarter < (h.hour + '01:00:00'::interval)))), (0)::numeric))) AS job_j,
    sjoule_data.joules((h.idle_uj * (h.known)::numeric)) AS idle_j,
    sjoule_data.joules((h.ghost_uj * (h.known)::numeric)) AS ghost_j,
    sjoule_data.joules((h.estimated_uj * (h.known)::numeric)) AS estimated_j,
    (h.span_us * 0.000001) AS watched_s,
    sjoule_data.percent(h.covered_us, h.span_us) AS coverage_pct
   FROM ( SELECT node_quarters.cluster,
            node_quarters.node,
            date_trunc('hour'::text, node_quarters.quarter, 'UTC'::text) AS hour,
            sum(node_quarters.metered_uj) AS metered_uj,
            sum(node_quarters.idle_uj) AS idle_uj,
            sum(node_quarters.ghost_uj) AS ghost_uj,
            sum(node_quarters.estimated_uj) AS estimated_uj,
            sum(node_quarters.span_us) AS span_us,
            sum(node_quarters.covered_us) AS covered_us,
                CASE
                    WHEN ((sum(node_quarters.covered_us) > (0)::numeric) OR (sum(node_quarters.metered_uj) > (0)::numeric)) THEN 1
                    ELSE NULL::integer
                END AS known
           FROM sjoule_data.node_quarters
          GROUP BY node_quarters.cluster, node_quarters.node, (date_trunc('hour'::text, node_quarters.quarter, 'UTC'::text))) h;

ALTER TABLE sjoule.node_ledger OWNER TO sjoule;

COMMENT ON VIEW sjoule.node_ledger IS 'One row for each node and UTC hour: metered_j = job_j + idle_j + ghost_j.';

COMMENT ON COLUMN sjoule.node_ledger.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.node_ledger.node IS 'The node''s name in Slurm.';

COMMENT ON COLUMN sjoule.node_ledger.hour IS 'The start of the hour.';

COMMENT ON COLUMN sjoule.node_ledger.metered_j IS 'All that the nodes drew.';

COMMENT ON COLUMN sjoule.node_ledger.job_j IS 'Energy of jobs.';

COMMENT ON COLUMN sjoule.node_ledger.idle_j IS 'Energy of what no job held.';

COMMENT ON COLUMN sjoule.node_ledger.ghost_j IS 'Energy of idle GPUs above their floor.';

COMMENT ON COLUMN sjoule.node_ledger.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.node_ledger.watched_s IS 'How long the collector kept the ledger.';

COMMENT ON COLUMN sjoule.node_ledger.coverage_pct IS 'The share of the time that has readings.';

CREATE TABLE sjoule_data.part_spans (
    part_id bigint NOT NULL,
    start_us bigint NOT NULL,
    end_us bigint NOT NULL,
    name text NOT NULL,
    uj bigint
);

ALTER TABLE ONLY sjoule_data.part_spans FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_spans OWNER TO sjoule;

CREATE VIEW sjoule.phase_spans AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    s.origin,
    s.node,
    s.name AS phase,
    s.kind,
    (((s.start_us - sjoule_data.unix_us(r.start_time)))::numeric * 0.000001) AS start_s,
    (((s.end_us - sjoule_data.unix_us(r.start_time)))::numeric * 0.000001) AS end_s,
    sjoule_data.joules(s.uj) AS energy_j,
    round((s.ipc)::numeric, 3) AS ipc,
    round((s.mpki)::numeric, 3) AS mpki,
    round(((100)::numeric * (s.gpu_busy)::numeric), 1) AS gpu_busy_pct
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT 'automatic'::text AS origin,
            NULL::text AS node,
            run_stretches.name,
            run_stretches.kind,
            run_stretches.start_us,
            run_stretches.end_us,
            sjoule_data.plus(sjoule_data.plus(run_stretches.cpu_uj, run_stretches.mem_uj), sjoule_data.plus(run_stretches.gpu_uj, run_stretches.other_uj)) AS uj,
            run_stretches.ipc,
            run_stretches.mpki,
            run_stretches.gpu_busy
           FROM sjoule_data.run_stretches
          WHERE (run_stretches.run_id = r.id)
        UNION ALL
         SELECT 'named'::text,
            p.node,
            n.name,
            NULL::text,
            n.start_us,
            n.end_us,
            n.uj,
            NULL::double precision,
            NULL::double precision,
            NULL::double precision
           FROM (sjoule_data.parts p
             JOIN sjoule_data.part_spans n ON ((n.part_id = p.id)))
          WHERE (p.run_id = r.id)) s);

ALTER TABLE sjoule.phase_spans OWNER TO sjoule;

COMMENT ON VIEW sjoule.phase_spans IS 'Each occurrence of a phase.';

COMMENT ON COLUMN sjoule.phase_spans.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.phase_spans.cluster IS 'Its cluster.';

COMMENT ON COLUMN sjoule.phase_spans.job_id IS 'Its job id.';

COMMENT ON COLUMN sjoule.phase_spans.origin IS 'named or automatic.';

COMMENT ON COLUMN sjoule.phase_spans.node IS 'Where a named phase ran. An automatic one is the whole run''s.';

COMMENT ON COLUMN sjoule.phase_spans.phase IS 'Its name, as in phases.';

COMMENT ON COLUMN sjoule.phase_spans.kind IS 'As in phases.';

COMMENT ON COLUMN sjoule.phase_spans.start_s IS 'From the run''s start.';

COMMENT ON COLUMN sjoule.phase_spans.end_s IS 'Likewise.';

COMMENT ON COLUMN sjoule.phase_spans.energy_j IS 'The energy between those times.';

COMMENT ON COLUMN sjoule.phase_spans.ipc IS 'Instructions per cycle.';

COMMENT ON COLUMN sjoule.phase_spans.mpki IS 'Cache misses per thousand instructions.';

COMMENT ON COLUMN sjoule.phase_spans.gpu_busy_pct IS 'How busy the GPUs were.';

CREATE TABLE sjoule_data.part_phases (
    part_id bigint NOT NULL,
    name text NOT NULL,
    used sjoule_data.tally,
    time_us bigint NOT NULL,
    script_us bigint NOT NULL,
    calls bigint NOT NULL,
    first_us bigint,
    flops double precision NOT NULL,
    declared double precision NOT NULL,
    work double precision NOT NULL,
    unit text,
    dropped numeric NOT NULL,
    markers integer NOT NULL,
    resolution_us bigint NOT NULL
);

ALTER TABLE ONLY sjoule_data.part_phases FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_phases OWNER TO sjoule;

CREATE VIEW sjoule_data.run_names AS
 SELECT r.id AS run_id,
    n.name,
    n.cpu_uj,
    n.mem_uj,
    n.gpu_uj,
    n.other_uj,
    n.covered_us,
    n.node_us,
    n.flops,
    n.time_us,
    n.calls,
    n.first_us,
    n.declared,
    n.work,
    n.unit,
    n.dropped,
    n.resolution_us
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( WITH own AS (
                 SELECT f.part_id,
                    f.name,
                    f.used,
                    f.time_us,
                    f.script_us,
                    f.calls,
                    f.first_us,
                    f.flops,
                    f.declared,
                    f.work,
                    f.unit,
                    f.dropped,
                    f.markers,
                    f.resolution_us
                   FROM (sjoule_data.parts p
                     JOIN sjoule_data.part_phases f ON ((f.part_id = p.id)))
                  WHERE (p.run_id = r.id)
                ), unmarked AS (
                 SELECT p.id AS part_id,
                    ROW(((p.used).cpu_uj - COALESCE(f.cpu_uj, (0)::numeric)), ((p.used).mem_uj - COALESCE(f.mem_uj, (0)::numeric)), ((p.used).gpu_uj - COALESCE(f.gpu_uj, (0)::numeric)), ((p.used).other_uj - COALESCE(f.other_uj, (0)::numeric)), NULL::numeric, NULL::numeric, NULL::numeric, NULL::numeric, ((p.used).covered_us - COALESCE(f.covered_us, (0)::numeric)), NULL::numeric)::sjoule_data.tally AS used,
                    GREATEST((sjoule_data.micros((p.until_time - p.start_time)) - COALESCE(f.time_us, (0)::numeric)), (0)::numeric) AS time_us,
                    GREATEST((( SELECT sum((w.cpu_flops + w.gpu_flops)) AS sum
                           FROM sjoule_data.part_work w
                          WHERE (w.part_id = p.id)) - COALESCE(f.flops, (0)::double precision)), (0)::double precision) AS flops
                   FROM (sjoule_data.parts p
                     LEFT JOIN ( SELECT own.part_id,
                            sum((own.used).cpu_uj) AS cpu_uj,
                            sum((own.used).mem_uj) AS mem_uj,
                            sum((own.used).gpu_uj) AS gpu_uj,
                            sum((own.used).other_uj) AS other_uj,
                            sum((own.used).covered_us) AS covered_us,
                            sum(own.time_us) AS time_us,
                            sum(own.flops) AS flops
                           FROM own
                          WHERE (own.name <> ''::text)
                          GROUP BY own.part_id) f ON ((f.part_id = p.id)))
                  WHERE ((p.run_id = r.id) AND (EXISTS ( SELECT
                           FROM own
                          WHERE ((own.name <> ''::text) OR (own.dropped > (0)::numeric) OR (own.work > (0)::double precision)))))
                ), missed AS (
                 SELECT u.part_id,
                    s.name,
                    (s.script_us - COALESCE(f.script_us, (0)::bigint)) AS missed_us
                   FROM ((unmarked u
                     CROSS JOIN ( SELECT own.name,
                            max(own.script_us) AS script_us
                           FROM own
                          WHERE (own.name <> ''::text)
                          GROUP BY own.name
                         HAVING (max(own.script_us) > 0)) s)
                     LEFT JOIN own f ON (((f.part_id = u.part_id) AND (f.name = s.name))))
                  WHERE (s.script_us > COALESCE(f.script_us, (0)::bigint))
                UNION ALL
                 SELECT unmarked.part_id,
                    ''::text,
                    0
                   FROM unmarked
                ), shares AS (
                 SELECT m.name,
                    u.used,
                    u.time_us,
                    u.flops,
                    (sum(m.missed_us) OVER so_far - (m.missed_us)::numeric) AS since,
                        CASE
                            WHEN (m.name <> ''::text) THEN sum(m.missed_us) OVER so_far
                            ELSE NULL::numeric
                        END AS until,
                    GREATEST(sum(m.missed_us) OVER (PARTITION BY m.part_id), u.time_us, (1)::numeric) AS whole
                   FROM (missed m
                     JOIN unmarked u USING (part_id))
                  WINDOW so_far AS (PARTITION BY m.part_id ORDER BY (m.name = ''::text), m.name)
                ), pieces AS (
                 SELECT own.name,
                    (own.used).cpu_uj AS cpu_uj,
                    (own.used).mem_uj AS mem_uj,
                    (own.used).gpu_uj AS gpu_uj,
                    (own.used).other_uj AS other_uj,
                    (own.used).covered_us AS covered_us,
                    own.time_us,
                    own.flops
                   FROM own
                  WHERE (own.name <> ''::text)
                UNION ALL
                 SELECT shares.name,
                    sjoule_data.cut((shares.used).cpu_uj, shares.since, upto.upto, shares.whole) AS cut,
                    sjoule_data.cut((shares.used).mem_uj, shares.since, upto.upto, shares.whole) AS cut,
                    sjoule_data.cut((shares.used).gpu_uj, shares.since, upto.upto, shares.whole) AS cut,
                    sjoule_data.cut((shares.used).other_uj, shares.since, upto.upto, shares.whole) AS cut,
                    sjoule_data.cut((shares.used).covered_us, shares.since, upto.upto, shares.whole) AS cut,
                    sjoule_data.cut(shares.time_us, shares.since, upto.upto, shares.whole) AS cut,
                    (shares.flops * (((upto.upto - shares.since) / shares.whole))::double precision)
                   FROM (shares
                     CROSS JOIN LATERAL COALESCE(shares.until, shares.whole) upto(upto))
                )
         SELECT e.name,
            e.cpu_uj,
            e.mem_uj,
            e.gpu_uj,
            e.other_uj,
            e.covered_us,
            e.node_us,
            e.flops,
            (e.node_us / (( SELECT count(*) AS count
                   FROM unmarked))::numeric) AS time_us,
            k.calls,
            k.first_us,
            k.declared,
            k.work,
            k.unit,
            k.dropped,
            k.resolution_us
           FROM (( SELECT pieces.name,
                    sum(pieces.cpu_uj) AS cpu_uj,
                    sum(pieces.mem_uj) AS mem_uj,
                    sum(pieces.gpu_uj) AS gpu_uj,
                    sum(pieces.other_uj) AS other_uj,
                    sum(pieces.covered_us) AS covered_us,
                    sum(pieces.time_us) AS node_us,
                    sum(pieces.flops) AS flops
                   FROM pieces
                  GROUP BY pieces.name) e
             LEFT JOIN ( SELECT own.name,
                    max(ceil(((own.calls)::numeric / (GREATEST(own.markers, 1))::numeric))) AS calls,
                    min(own.first_us) AS first_us,
                    sum(own.declared) AS declared,
                    sum(own.work) AS work,
                    max(own.unit) AS unit,
                    sum(own.dropped) AS dropped,
                    max(own.resolution_us) AS resolution_us
                   FROM own
                  GROUP BY own.name) k USING (name))) n);

ALTER TABLE sjoule_data.run_names OWNER TO sjoule;

CREATE VIEW sjoule_data.named_phases AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    'named'::text AS origin,
    COALESCE(NULLIF(g.name, ''::text), '(unmarked)'::text) AS phase,
    "substring"(g.name, '^(.*)/'::text) AS parent,
    (length(g.name) - length(replace(g.name, '/'::text, ''::text))) AS depth,
    NULL::text AS kind,
    (NULLIF(g.calls, (0)::numeric))::bigint AS occurrences,
    (((g.first_us - sjoule_data.unix_us(r.start_time)))::numeric * 0.000001) AS start_s,
    (round(g.time_us) * 0.000001) AS duration_s,
    sjoule_data.joules(g.uj) AS energy_j,
    sjoule_data.joules(g.cpu_uj) AS cpu_j,
    sjoule_data.joules(g.mem_uj) AS mem_j,
    sjoule_data.joules(g.gpu_uj) AS gpu_j,
    sjoule_data.joules(g.other_uj) AS other_j,
    round((g.uj / NULLIF(g.time_us, (0)::numeric)), 3) AS mean_power_w,
    (round(g.all_us) * 0.000001) AS inclusive_s,
    sjoule_data.joules(g.all_uj) AS inclusive_j,
    f.flops,
        CASE
            WHEN (f.flops IS NOT NULL) THEN w.flops_source
            ELSE NULL::text
        END AS flops_source,
    c.cei AS cei_gflop_per_j,
    sjoule_data.cei_tier(c.cei, ( SELECT cei_tiers.tiers
           FROM sjoule_data.cei_tiers)) AS cei_tier,
    NULLIF(g.work, (0)::double precision) AS work,
    g.unit AS work_unit,
    ((g.resolution_us)::numeric * 0.000001) AS resolution_s,
    (g.all_us >= (((2 * g.resolution_us))::numeric * GREATEST(g.calls, (1)::numeric))) AS resolved,
    sjoule_data.source(r.used) AS source,
    sjoule_data.percent(g.covered_us, g.node_us) AS coverage_pct,
        CASE
            WHEN ((g.name = ''::text) AND (g.dropped >= (0)::numeric)) THEN (LEAST(g.dropped, '1000000000000000000'::numeric))::bigint
            ELSE NULL::bigint
        END AS dropped_marks
   FROM ((((sjoule_data.runs r
     LEFT JOIN LATERAL ( SELECT run_work.flops_source
           FROM sjoule_data.run_work
          WHERE ((run_work.run_id = r.id) AND (run_work.step IS NULL))
         OFFSET 0) w ON (true))
     CROSS JOIN LATERAL ( WITH names AS (
                 SELECT run_names.run_id,
                    run_names.name,
                    run_names.cpu_uj,
                    run_names.mem_uj,
                    run_names.gpu_uj,
                    run_names.other_uj,
                    run_names.covered_us,
                    run_names.node_us,
                    run_names.flops,
                    run_names.time_us,
                    run_names.calls,
                    run_names.first_us,
                    run_names.declared,
                    run_names.work,
                    run_names.unit,
                    run_names.dropped,
                    run_names.resolution_us,
                    sjoule_data.plus(sjoule_data.plus(run_names.cpu_uj, run_names.mem_uj), sjoule_data.plus(run_names.gpu_uj, run_names.other_uj)) AS uj
                   FROM sjoule_data.run_names
                  WHERE (run_names.run_id = r.id)
                )
         SELECT names.name,
            names.run_id,
            names.cpu_uj,
            names.mem_uj,
            names.gpu_uj,
            names.other_uj,
            names.covered_us,
            names.node_us,
            names.flops,
            names.time_us,
            names.calls,
            names.first_us,
            names.declared,
            names.work,
            names.unit,
            names.dropped,
            names.resolution_us,
            names.uj,
            inclusive.all_uj,
            inclusive.all_us,
            inclusive.all_flops,
            inclusive.all_declared,
            inclusive.all_pct
           FROM (names
             JOIN ( SELECT array_to_string(path.path[1:depth.depth], '/'::text) AS name,
                    sum(names_1.uj) AS all_uj,
                    sum(names_1.time_us) AS all_us,
                    sum(names_1.flops) AS all_flops,
                    sum(names_1.declared) AS all_declared,
                    sjoule_data.percent(sum(names_1.covered_us), sum(names_1.node_us)) AS all_pct
                   FROM ((names names_1
                     CROSS JOIN LATERAL regexp_split_to_array(names_1.name, '/'::text) path(path))
                     CROSS JOIN LATERAL generate_series(1, cardinality(path.path)) depth(depth))
                  GROUP BY (array_to_string(path.path[1:depth.depth], '/'::text))) inclusive USING (name))) g)
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (w.flops_source = 'declared'::text) THEN NULLIF(g.all_declared, (0)::double precision)
                    WHEN (w.flops_source IS NOT NULL) THEN g.all_flops
                    ELSE NULL::double precision
                END AS flops) f)
     CROSS JOIN LATERAL sjoule_data.cei(f.flops, g.all_uj, g.all_pct) c(cei));

ALTER TABLE sjoule_data.named_phases OWNER TO sjoule;

CREATE VIEW sjoule.phases AS
 SELECT named_phases.run_id,
    named_phases.cluster,
    named_phases.job_id,
    named_phases.user_name,
    named_phases.origin,
    named_phases.phase,
    named_phases.parent,
    named_phases.depth,
    named_phases.kind,
    named_phases.occurrences,
    named_phases.start_s,
    named_phases.duration_s,
    named_phases.energy_j,
    named_phases.cpu_j,
    named_phases.mem_j,
    named_phases.gpu_j,
    named_phases.other_j,
    named_phases.mean_power_w,
    named_phases.inclusive_s,
    named_phases.inclusive_j,
    named_phases.flops,
    named_phases.flops_source,
    named_phases.cei_gflop_per_j,
    named_phases.cei_tier,
    named_phases.work,
    named_phases.work_unit,
    named_phases.resolution_s,
    named_phases.resolved,
    named_phases.source,
    named_phases.coverage_pct,
    named_phases.dropped_marks
   FROM sjoule_data.named_phases
UNION ALL
 SELECT a.run_id,
    a.cluster,
    a.job_id,
    a.user_name,
    a.origin,
    a.phase,
    a.parent,
    a.depth,
    a.kind,
    a.occurrences,
    a.start_s,
    a.duration_s,
    a.energy_j,
    a.cpu_j,
    a.mem_j,
    a.gpu_j,
    a.other_j,
    a.mean_power_w,
    a.inclusive_s,
    a.inclusive_j,
    a.flops,
    a.flops_source,
    a.cei_gflop_per_j,
    a.cei_tier,
    a.work,
    a.work_unit,
    a.resolution_s,
    a.resolved,
    a.source,
    a.coverage_pct,
    a.dropped_marks
   FROM sjoule.auto_phases a
  WHERE (NOT (EXISTS ( SELECT
           FROM (sjoule_data.parts p
             JOIN sjoule_data.part_phases f ON ((f.part_id = p.id)))
          WHERE ((p.run_id = a.run_id) AND ((f.name <> ''::text) OR (f.dropped > (0)::numeric) OR (f.work > (0)::double precision))))));

ALTER TABLE sjoule.phases OWNER TO sjoule;

COMMENT ON VIEW sjoule.phases IS 'A run''s named phases if it has any, else its automatic ones. They add up to it.';

COMMENT ON COLUMN sjoule.phases.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.phases.cluster IS 'Its cluster.';

COMMENT ON COLUMN sjoule.phases.job_id IS 'Its job id.';

COMMENT ON COLUMN sjoule.phases.user_name IS 'Its owner.';

COMMENT ON COLUMN sjoule.phases.origin IS 'named or automatic.';

COMMENT ON COLUMN sjoule.phases.phase IS 'Its name. A nested phase has its path, such as solve/halo.';

COMMENT ON COLUMN sjoule.phases.parent IS 'The phase that it is inside.';

COMMENT ON COLUMN sjoule.phases.depth IS 'How many phases it is inside.';

COMMENT ON COLUMN sjoule.phases.kind IS 'For an automatic phase: compute, memory, GPU, I/O or idle, if the signals tell.';

COMMENT ON COLUMN sjoule.phases.occurrences IS 'How often it ran. Ranks that run it side by side count once.';

COMMENT ON COLUMN sjoule.phases.start_s IS 'When it first ran, from the run''s start.';

COMMENT ON COLUMN sjoule.phases.duration_s IS 'Its time without the phases inside it, as a mean over the nodes.';

COMMENT ON COLUMN sjoule.phases.energy_j IS 'Its energy without the phases inside it. These add up to the run''s.';

COMMENT ON COLUMN sjoule.phases.cpu_j IS 'The processors'' part of energy_j.';

COMMENT ON COLUMN sjoule.phases.mem_j IS 'The memory''s part.';

COMMENT ON COLUMN sjoule.phases.gpu_j IS 'The GPUs'' part.';

COMMENT ON COLUMN sjoule.phases.other_j IS 'The rest.';

COMMENT ON COLUMN sjoule.phases.mean_power_w IS 'energy_j over duration_s.';

COMMENT ON COLUMN sjoule.phases.inclusive_s IS 'Its time with the phases inside it.';

COMMENT ON COLUMN sjoule.phases.inclusive_j IS 'Its energy with the phases inside it.';

COMMENT ON COLUMN sjoule.phases.flops IS 'Its FLOPs, with those of the phases inside it.';

COMMENT ON COLUMN sjoule.phases.flops_source IS 'counted, estimated or declared.';

COMMENT ON COLUMN sjoule.phases.cei_gflop_per_j IS 'flops over inclusive_j.';

COMMENT ON COLUMN sjoule.phases.cei_tier IS 'Excellent, Good, Moderate or Poor, by CeiTiers.';

COMMENT ON COLUMN sjoule.phases.work IS 'The units of work that were declared in it.';

COMMENT ON COLUMN sjoule.phases.work_unit IS 'What they are.';

COMMENT ON COLUMN sjoule.phases.resolution_s IS 'The time between the readings that it rests on.';

COMMENT ON COLUMN sjoule.phases.resolved IS 'False if it lasts under two readings, so that its power is that of its surroundings.';

COMMENT ON COLUMN sjoule.phases.source IS 'The run''s: measured, shared or estimated.';

COMMENT ON COLUMN sjoule.phases.coverage_pct IS 'The share of its time that has readings.';

COMMENT ON COLUMN sjoule.phases.dropped_marks IS 'On the row (unmarked): the run''s marks that were dropped.';

CREATE TABLE sjoule_data.refused (
    received_at timestamp with time zone DEFAULT now() NOT NULL,
    reason text NOT NULL,
    body text NOT NULL
);

ALTER TABLE ONLY sjoule_data.refused FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.refused OWNER TO sjoule;

CREATE VIEW sjoule.refused_records AS
 SELECT refused.received_at,
    refused.reason,
    refused.body
   FROM sjoule_data.refused;

ALTER TABLE sjoule.refused_records OWNER TO sjoule;

COMMENT ON VIEW sjoule.refused_records IS 'Records that the database would not take. It should be empty.';

COMMENT ON COLUMN sjoule.refused_records.received_at IS 'When it came.';

COMMENT ON COLUMN sjoule.refused_records.reason IS 'The database''s error.';

COMMENT ON COLUMN sjoule.refused_records.body IS 'The record, as JSON.';

CREATE VIEW sjoule.step_cei AS
 SELECT r.id AS run_id,
    w.step AS step_order,
    w.flops,
    w.flops_source,
    w."precision",
    c.cei AS cei_gflop_per_j,
    sjoule_data.cei_tier(c.cei, ( SELECT cei_tiers.tiers
           FROM sjoule_data.cei_tiers)) AS cei_tier
   FROM ((sjoule_data.runs r
     JOIN sjoule_data.run_work w ON ((w.run_id = r.id)))
     CROSS JOIN LATERAL ( SELECT sjoule_data.cei(w.flops, sum(sjoule_data.total_uj(s.used)), sjoule_data.percent((r.used).covered_us, r.expected_us)) AS cei
           FROM (sjoule_data.parts p
             JOIN sjoule_data.part_steps s ON ((s.part_id = p.id)))
          WHERE ((p.run_id = r.id) AND (s.step = w.step) AND (( SELECT count(*) AS count
                   FROM sjoule_data.parts
                  WHERE (parts.run_id = r.id)) >= r.nnodes))) c)
  WHERE ((w.step IS NOT NULL) AND (w.flops IS NOT NULL));

ALTER TABLE sjoule.step_cei OWNER TO sjoule;

COMMENT ON VIEW sjoule.step_cei IS 'One row for each step whose FLOPs are known.';

COMMENT ON COLUMN sjoule.step_cei.run_id IS 'The run, as in jobs.';

COMMENT ON COLUMN sjoule.step_cei.step_order IS 'The step, as in steps.';

COMMENT ON COLUMN sjoule.step_cei.flops IS 'Floating-point operations in all.';

COMMENT ON COLUMN sjoule.step_cei.flops_source IS 'counted (CPU), estimated (GPU pipe activity, with the CPU''s) or declared.';

COMMENT ON COLUMN sjoule.step_cei."precision" IS 'The one of over 80% of the FLOPs, or the declared one; else NULL.';

COMMENT ON COLUMN sjoule.step_cei.cei_gflop_per_j IS 'GFLOP for each joule.';

COMMENT ON COLUMN sjoule.step_cei.cei_tier IS 'Excellent, Good, Moderate or Poor, by CeiTiers.';

CREATE TABLE sjoule_data.imported_steps (
    run_id bigint NOT NULL,
    step bigint NOT NULL,
    name text,
    state text,
    status integer,
    nnodes integer,
    ncpus integer,
    nodelist text,
    start_time timestamp with time zone,
    until_time timestamp with time zone,
    elapsed_s bigint,
    uj numeric
);

ALTER TABLE ONLY sjoule_data.imported_steps FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.imported_steps OWNER TO sjoule;

CREATE VIEW sjoule_data.step_sums AS
 SELECT p.run_id,
    s.step,
    max(s.name) AS name,
    NULL::text AS state,
    max(s.status) AS status,
    count(*) AS reported,
    (GREATEST((max(s.nnodes))::bigint, count(*)))::integer AS nnodes,
    (sum(t.cpus))::integer AS ncpus,
    array_agg(p.node) AS nodes,
    NULL::text AS nodelist,
    min(t.start_time) AS start_time,
    max(t.until_time) AS until_time,
    bool_and(t.ended) AS ended,
    sjoule_data.seconds((max(t.until_time) - min(t.start_time)), max(t.suspended_us)) AS elapsed_s,
    sum(sjoule_data.total_uj(s.used)) AS uj,
    sum((s.used).cpu_uj) AS cpu_uj,
    sum((s.used).mem_uj) AS mem_uj,
    sum((s.used).gpu_uj) AS gpu_uj,
    sum((s.used).other_uj) AS other_uj,
        CASE
            WHEN (((100)::numeric * sum((s.used).estimated_uj)) > sum(sjoule_data.total_uj(s.used))) THEN 'estimated'::text
            WHEN (((100)::numeric * sum((s.used).shared_uj)) > sum(sjoule_data.total_uj(s.used))) THEN 'shared'::text
            WHEN (sum(sjoule_data.total_uj(s.used)) > (0)::numeric) THEN 'measured'::text
            ELSE NULL::text
        END AS source,
        CASE
            WHEN (((100)::numeric * sum((s.used).parts_uj)) > sum(sjoule_data.total_uj(s.used))) THEN 'parts'::text
            WHEN (sum(sjoule_data.total_uj(s.used)) > (0)::numeric) THEN 'node'::text
            ELSE NULL::text
        END AS scope,
    sum(sjoule_data.micros((t.until_time - t.start_time))) AS span_us,
    sum(t.covered_us) AS covered_us
   FROM ((sjoule_data.parts p
     JOIN sjoule_data.part_steps s ON ((s.part_id = p.id)))
     CROSS JOIN LATERAL ( SELECT
                CASE
                    WHEN (s.step < 0) THEN p.start_time
                    ELSE s.start_time
                END AS start_time,
                CASE
                    WHEN (s.step < 0) THEN p.until_time
                    ELSE s.until_time
                END AS until_time,
                CASE
                    WHEN (s.step < 0) THEN p.ended
                    ELSE s.ended
                END AS ended,
                CASE
                    WHEN (s.step < 0) THEN p.cpus
                    ELSE s.cpus
                END AS cpus,
                CASE
                    WHEN (s.step < 0) THEN (p.used).covered_us
                    ELSE (s.used).covered_us
                END AS covered_us,
                CASE
                    WHEN (s.step < 0) THEN (p.used).suspended_us
                    ELSE (s.used).suspended_us
                END AS suspended_us) t)
  GROUP BY p.run_id, s.step
UNION ALL
 SELECT imported_steps.run_id,
    imported_steps.step,
    imported_steps.name,
    imported_steps.state,
    imported_steps.status,
    imported_steps.nnodes AS reported,
    imported_steps.nnodes,
    imported_steps.ncpus,
    NULL::text[] AS nodes,
    imported_steps.nodelist,
    imported_steps.start_time,
    imported_steps.until_time,
    true AS ended,
    imported_steps.elapsed_s,
    imported_steps.uj,
    NULL::numeric AS cpu_uj,
    NULL::numeric AS mem_uj,
    NULL::numeric AS gpu_uj,
    NULL::numeric AS other_uj,
    'imported'::text AS source,
    NULL::text AS scope,
    NULL::numeric AS span_us,
    NULL::numeric AS covered_us
   FROM sjoule_data.imported_steps;

ALTER TABLE sjoule_data.step_sums OWNER TO sjoule;

CREATE VIEW sjoule.steps AS
 SELECT r.id AS run_id,
    r.cluster,
    r.job_id,
    r.user_name,
    n.step_id,
    s.step AS step_order,
    COALESCE(s.name, n.step_id) AS step_name,
        CASE
            WHEN ((NOT s.ended) AND (r.shown_state = ANY (ARRAY['RUNNING'::text, 'SUSPENDED'::text]))) THEN r.shown_state
            ELSE COALESCE(s.state, sjoule_data.step_end_state(s.step, s.status))
        END AS state,
    ((s.status >> 8) & 255) AS exit_code,
    (s.status & 127) AS exit_signal,
    s.nnodes,
    s.ncpus,
        CASE
            WHEN r.imported THEN s.nodelist
            WHEN ((s.nnodes = r.nnodes) AND (r.nodelist IS NOT NULL)) THEN r.nodelist
            WHEN (s.reported = 1) THEN s.nodes[1]
            ELSE sjoule_data.hostlist(s.nodes)
        END AS nodelist,
    s.start_time,
        CASE
            WHEN (s.ended OR (r.end_time IS NOT NULL)) THEN s.until_time
            ELSE NULL::timestamp with time zone
        END AS end_time,
    s.elapsed_s,
    sjoule_data.joules(s.uj) AS energy_j,
    sjoule_data.joules(s.cpu_uj) AS cpu_j,
    sjoule_data.joules(s.mem_uj) AS mem_j,
    sjoule_data.joules(s.gpu_uj) AS gpu_j,
    sjoule_data.joules(s.other_uj) AS other_j,
    round((sjoule_data.joules(s.uj) / NULLIF(s.elapsed_s, (0)::numeric)), 3) AS mean_power_w,
        CASE
            WHEN (s.uj = (0)::numeric) THEN r.source
            ELSE s.source
        END AS source,
        CASE
            WHEN (s.uj = (0)::numeric) THEN r.scope
            ELSE s.scope
        END AS scope,
    sjoule_data.percent(s.covered_us, (s.span_us + (((s.nnodes - s.reported))::numeric * sjoule_data.micros((s.until_time - s.start_time))))) AS coverage_pct
   FROM ((sjoule_data.run_facts r
     CROSS JOIN LATERAL ( SELECT step_sums.run_id,
            step_sums.step,
            step_sums.name,
            step_sums.state,
            step_sums.status,
            step_sums.reported,
            step_sums.nnodes,
            step_sums.ncpus,
            step_sums.nodes,
            step_sums.nodelist,
            step_sums.start_time,
            step_sums.until_time,
            step_sums.ended,
            step_sums.elapsed_s,
            step_sums.uj,
            step_sums.cpu_uj,
            step_sums.mem_uj,
            step_sums.gpu_uj,
            step_sums.other_uj,
            step_sums.source,
            step_sums.scope,
            step_sums.span_us,
            step_sums.covered_us
           FROM sjoule_data.step_sums
          WHERE (step_sums.run_id = r.id)
         OFFSET 0) s)
     CROSS JOIN LATERAL ( SELECT
                CASE s.step
                    WHEN '-3'::integer THEN 'batch'::text
                    WHEN '-2'::integer THEN 'interactive'::text
                    WHEN '-1'::integer THEN 'extern'::text
                    ELSE (s.step)::text
                END AS step_id) n);

ALTER TABLE sjoule.steps OWNER TO sjoule;

COMMENT ON VIEW sjoule.steps IS 'One row for each step of a run. They add up to the run.';

COMMENT ON COLUMN sjoule.steps.run_id IS 'The run: one for each start of a job.';

COMMENT ON COLUMN sjoule.steps.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.steps.job_id IS 'Slurm''s JobIDRaw.';

COMMENT ON COLUMN sjoule.steps.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.steps.step_id IS 'A number, batch, extern or interactive.';

COMMENT ON COLUMN sjoule.steps.step_order IS 'The same as a number: batch is -3, interactive -2 and extern -1.';

COMMENT ON COLUMN sjoule.steps.step_name IS 'From srun -J, or else its program.';

COMMENT ON COLUMN sjoule.steps.state IS 'Slurm''s state; UNKNOWN if no node could ask.';

COMMENT ON COLUMN sjoule.steps.exit_code IS 'Its exit status.';

COMMENT ON COLUMN sjoule.steps.exit_signal IS 'The signal that ended it, or 0.';

COMMENT ON COLUMN sjoule.steps.nnodes IS 'Its number of nodes.';

COMMENT ON COLUMN sjoule.steps.ncpus IS 'Its CPUs.';

COMMENT ON COLUMN sjoule.steps.nodelist IS 'Its nodes, as Slurm writes them.';

COMMENT ON COLUMN sjoule.steps.start_time IS 'When it began.';

COMMENT ON COLUMN sjoule.steps.end_time IS 'When it ended; NULL if it has not.';

COMMENT ON COLUMN sjoule.steps.elapsed_s IS 'From its start until measured_until or its end, without suspension.';

COMMENT ON COLUMN sjoule.steps.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.steps.cpu_j IS 'The processors'' part of the energy.';

COMMENT ON COLUMN sjoule.steps.mem_j IS 'The memory''s part of the energy.';

COMMENT ON COLUMN sjoule.steps.gpu_j IS 'The GPUs'' part of the energy.';

COMMENT ON COLUMN sjoule.steps.other_j IS 'What a whole-node meter or model shows beyond the other parts.';

COMMENT ON COLUMN sjoule.steps.mean_power_w IS 'Energy over time, summed over nodes.';

COMMENT ON COLUMN sjoule.steps.source IS 'measured, shared, estimated or imported: the weakest that is over 1%.';

COMMENT ON COLUMN sjoule.steps.scope IS 'node for whole nodes, or parts for CPU, memory and GPU meters only.';

COMMENT ON COLUMN sjoule.steps.coverage_pct IS 'The share of the time that has readings.';

CREATE VIEW sjoule.tariffs AS
 SELECT tariffs.cluster,
    tariffs.valid_from,
    tariffs.price AS price_per_kwh,
    tariffs.pue,
    tariffs.intensity AS intensity_g_per_kwh,
    tariffs.cost_rate AS cost_per_node_kwh,
    tariffs.carbon_rate AS carbon_g_per_node_kwh
   FROM sjoule_data.tariffs;

ALTER TABLE sjoule.tariffs OWNER TO sjoule;

COMMENT ON VIEW sjoule.tariffs IS 'Each value holds from its row until the next row that has one.';

COMMENT ON COLUMN sjoule.tariffs.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.tariffs.valid_from IS 'The first hour for which it holds.';

COMMENT ON COLUMN sjoule.tariffs.price_per_kwh IS 'The price of a kWh from the grid, if this row sets it.';

COMMENT ON COLUMN sjoule.tariffs.pue IS 'The facility''s energy over that of its nodes, if this row sets it.';

COMMENT ON COLUMN sjoule.tariffs.intensity_g_per_kwh IS 'Grams of CO2e for a kWh from the grid, if this row sets it.';

COMMENT ON COLUMN sjoule.tariffs.cost_per_node_kwh IS 'Price times PUE, as in force from here.';

COMMENT ON COLUMN sjoule.tariffs.carbon_g_per_node_kwh IS 'Intensity times PUE, as in force from here.';

CREATE VIEW sjoule.user_summary AS
 SELECT s.cluster,
    NULLIF(s.uid, '-1'::integer) AS uid,
    NULLIF(s.user_name, ''::text) AS user_name,
    (timezone(b.zone, s.start))::date AS month,
    s.jobs,
    round((s.node_us / '3600000000'::numeric), 6) AS node_hours,
    sjoule_data.joules(NULLIF(s.uj, (0)::numeric)) AS energy_j,
    sjoule_data.joules(s.estimated_uj) AS estimated_j,
    sjoule_data.joules(s.imported_uj) AS imported_j,
        CASE
            WHEN (s.uj <> (0)::numeric) THEN sjoule_data.amount(s.priced)
            ELSE NULL::numeric
        END AS cost,
        CASE
            WHEN (s.uj <> (0)::numeric) THEN sjoule_data.amount(s.emitted)
            ELSE NULL::numeric
        END AS carbon_g,
    j.median_cei_gflop_per_j,
    j.median_run_eff,
    j.median_efficiency,
    j.idle_gpu_j,
    j.ghost_j,
    sjoule_data.joules(s.saved_uj) AS dvfs_saved_j
   FROM ((( SELECT h.cluster,
            h.uid,
            h.user_name,
            u.start,
            (sum(u.jobs))::bigint AS jobs,
            sum(u.node_us) AS node_us,
            sum(u.uj) AS uj,
            sum(u.estimated_uj) AS estimated_uj,
            COALESCE(sum(u.uj) FILTER (WHERE (h.kind = 'imported'::text)), (0)::numeric) AS imported_uj,
            sum(u.priced) AS priced,
            sum(u.emitted) AS emitted,
            sum(u.saved_uj) AS saved_uj
           FROM (sjoule_data.usage_spans u
             JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
          WHERE ((u.span = 'month'::text) AND (h.kind = ANY (ARRAY['job'::text, 'imported'::text])) AND ((u.jobs <> 0) OR (u.node_us <> (0)::numeric) OR (u.uj <> (0)::numeric)))
          GROUP BY h.cluster, h.uid, h.user_name, u.start) s
     CROSS JOIN sjoule_data.books b)
     LEFT JOIN LATERAL ( SELECT percentile_cont((0.5)::double precision) WITHIN GROUP (ORDER BY j_1.cei_gflop_per_j) AS median_cei_gflop_per_j,
            percentile_cont((0.5)::double precision) WITHIN GROUP (ORDER BY ((j_1.run_eff)::double precision)) AS median_run_eff,
            percentile_cont((0.5)::double precision) WITHIN GROUP (ORDER BY ((j_1.efficiency)::double precision)) AS median_efficiency,
            sum(j_1.idle_gpu_j) AS idle_gpu_j,
            sum(j_1.ghost_j) AS ghost_j
           FROM (sjoule_data.runs r
             CROSS JOIN LATERAL ( SELECT jobs.cei_gflop_per_j,
                    jobs.run_eff,
                    jobs.efficiency,
                    jobs.idle_gpu_j,
                    jobs.ghost_j
                   FROM sjoule.jobs
                  WHERE (jobs.run_id = r.id)
                 OFFSET 0) j_1)
          WHERE ((r.uid = s.uid) AND (r.seen_until >= s.start) AND (r.queued_at < sjoule_data.shifted(s.start, '1 mon 1 day'::interval, b.zone)) AND (r.start_time >= s.start) AND (r.start_time < sjoule_data.shifted(s.start, '1 mon'::interval, b.zone)) AND ((r.cluster = s.cluster) AND (COALESCE(r.user_name, ''::text) = s.user_name)))) j ON (true));

ALTER TABLE sjoule.user_summary OWNER TO sjoule;

COMMENT ON VIEW sjoule.user_summary IS 'One row for each user and month. Medians and GPU figures are of the jobs begun in it.';

COMMENT ON COLUMN sjoule.user_summary.cluster IS 'The cluster''s name.';

COMMENT ON COLUMN sjoule.user_summary.uid IS 'The job owner''s uid.';

COMMENT ON COLUMN sjoule.user_summary.user_name IS 'The job owner''s name, as it was when the job began.';

COMMENT ON COLUMN sjoule.user_summary.month IS 'The first day of the month, in TimeZone.';

COMMENT ON COLUMN sjoule.user_summary.jobs IS 'Runs that began in the period.';

COMMENT ON COLUMN sjoule.user_summary.node_hours IS 'Hours with readings on each job''s nodes; a shared node counts for each job.';

COMMENT ON COLUMN sjoule.user_summary.energy_j IS 'Its energy.';

COMMENT ON COLUMN sjoule.user_summary.estimated_j IS 'The part of the energy that came from a model.';

COMMENT ON COLUMN sjoule.user_summary.imported_j IS 'The part of the energy that came from sacct.';

COMMENT ON COLUMN sjoule.user_summary.cost IS 'In Currency, with the PUE; NULL if some of the energy has no price.';

COMMENT ON COLUMN sjoule.user_summary.carbon_g IS 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.';

COMMENT ON COLUMN sjoule.user_summary.median_cei_gflop_per_j IS 'The median of their jobs'' CEI.';

COMMENT ON COLUMN sjoule.user_summary.median_run_eff IS 'The median of predicted / measured time.';

COMMENT ON COLUMN sjoule.user_summary.median_efficiency IS 'The median share of their cores'' cycles that was used.';

COMMENT ON COLUMN sjoule.user_summary.idle_gpu_j IS 'Energy of allocated GPUs without utilisation.';

COMMENT ON COLUMN sjoule.user_summary.ghost_j IS 'What GPUs that their jobs left awake drew above their floor.';

COMMENT ON COLUMN sjoule.user_summary.dvfs_saved_j IS 'What frequency control saved.';

CREATE VIEW sjoule_data.brief_steps AS
 SELECT step_sums.run_id,
    step_sums.step,
    ('.'::text || (ROW(step_sums.step, step_sums.name, NULLIF(COALESCE(step_sums.state, sjoule_data.step_end_state(step_sums.step, step_sums.status)), 'COMPLETED'::text), step_sums.status, step_sums.nnodes, step_sums.ncpus,
        CASE
            WHEN ((step_sums.step >= 0) OR (step_sums.state IS NOT NULL)) THEN sjoule_data.whole_s(step_sums.start_time)
            ELSE NULL::bigint
        END,
        CASE
            WHEN ((step_sums.step >= 0) OR (step_sums.state IS NOT NULL)) THEN sjoule_data.whole_s(step_sums.until_time)
            ELSE NULL::bigint
        END, trim_scale(round(step_sums.elapsed_s, 3)), trim_scale(trunc(sjoule_data.joules(step_sums.uj), 3)), step_sums.source))::text) AS line
   FROM sjoule_data.step_sums;

ALTER TABLE sjoule_data.brief_steps OWNER TO sjoule;

CREATE VIEW sjoule_data.closed_spans AS
 SELECT closed_months.cluster,
    min(closed_months.month) AS since,
    max(closed_months.until) AS until
   FROM sjoule_data.closed_months
  GROUP BY closed_months.cluster;

ALTER TABLE sjoule_data.closed_spans OWNER TO sjoule;

CREATE TABLE sjoule_data.coordinators (
    cluster text NOT NULL,
    account text NOT NULL,
    uid bigint,
    user_name text NOT NULL
);

ALTER TABLE ONLY sjoule_data.coordinators FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.coordinators OWNER TO sjoule;

ALTER TABLE sjoule_data.decisions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sjoule_data.decisions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE VIEW sjoule_data.due_notes AS
 SELECT r.id AS run_id,
    k.cluster,
    k.kind,
    k.uid,
    k.user_name,
    k.account,
    k.partition,
    k.tag,
    ( SELECT min((h.id + 0)) AS min
           FROM sjoule_data.holders h
          WHERE ((h.uid = k.uid) AND (h.tag = k.tag) AND (h.cluster = k.cluster) AND (h.kind = k.kind) AND (h.user_name = k.user_name) AND (h.account = k.account) AND (h.partition = k.partition))) AS holder_id,
    date_trunc('hour'::text, r.start_time, ( SELECT books.zone
           FROM sjoule_data.books)) AS hour,
    (COALESCE(
        CASE
            WHEN ((r.nodes_ended >= r.nnodes) OR r.lost) THEN ( SELECT round(('1000000'::numeric * sum(d.saved_j))) AS round
               FROM (sjoule_data.parts p
                 JOIN sjoule_data.part_dvfs d ON ((d.part_id = p.id)))
              WHERE (p.run_id = r.id))
            ELSE NULL::numeric
        END, (0)::numeric))::bigint AS saved_uj,
        CASE
            WHEN (r.nodes_ended >= r.nnodes) THEN ( SELECT
                    CASE
                        WHEN (count(*) <= 100) THEN COALESCE(string_agg(s.line, ''::text ORDER BY s.step), ''::text)
                        ELSE NULL::text
                    END AS "case"
               FROM ( SELECT brief_steps.run_id,
                        brief_steps.step,
                        brief_steps.line
                       FROM sjoule_data.brief_steps
                      WHERE (brief_steps.run_id = r.id)
                     LIMIT 101) s)
            ELSE NULL::text
        END AS step_lines
   FROM (sjoule_data.runs r
     CROSS JOIN LATERAL ( SELECT r.cluster,
                CASE
                    WHEN r.imported THEN 'imported'::text
                    ELSE 'job'::text
                END AS kind,
            r.uid,
            COALESCE(r.user_name, ''::text) AS user_name,
            COALESCE(r.account, ''::text) AS account,
            COALESCE(r.partition, ''::text) AS partition,
            COALESCE(r.tag, ''::text) AS tag) k);

ALTER TABLE sjoule_data.due_notes OWNER TO sjoule;

ALTER TABLE sjoule_data.holders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sjoule_data.holders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sjoule_data.late_node_sums (
    moment timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    covered_us bigint NOT NULL,
    job_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL
);

ALTER TABLE ONLY sjoule_data.late_node_sums FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.late_node_sums OWNER TO sjoule;

CREATE TABLE sjoule_data.late_pieces (
    moment timestamp with time zone NOT NULL,
    run_id bigint NOT NULL,
    node text NOT NULL,
    node_us numeric NOT NULL,
    uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    parts_uj numeric NOT NULL,
    shared_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL
);

ALTER TABLE ONLY sjoule_data.late_pieces FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.late_pieces OWNER TO sjoule;

CREATE TABLE sjoule_data.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE sjoule_data.migrations OWNER TO sjoule;

ALTER TABLE sjoule_data.models ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sjoule_data.models_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sjoule_data.node_lives (
    cluster text NOT NULL,
    node text NOT NULL,
    first_at timestamp with time zone NOT NULL,
    last_day timestamp with time zone NOT NULL
);

ALTER TABLE ONLY sjoule_data.node_lives FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_lives OWNER TO sjoule;

CREATE TABLE sjoule_data.node_quarters_2023_09 (
    cluster text NOT NULL,
    node text NOT NULL,
    quarter timestamp with time zone NOT NULL,
    metered_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric DEFAULT 0 NOT NULL,
    estimated_uj numeric NOT NULL,
    span_us bigint NOT NULL,
    covered_us bigint NOT NULL,
    CONSTRAINT node_quarters_idle_uj_check CHECK ((idle_uj >= (0)::numeric)),
    CONSTRAINT node_quarters_metered_uj_check CHECK ((metered_uj >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.node_quarters ATTACH PARTITION sjoule_data.node_quarters_2023_09 FOR VALUES FROM ('2023-09-01 00:00:00+00') TO ('2023-10-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.node_quarters_2023_09 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_09 OWNER TO sjoule;

CREATE TABLE sjoule_data.node_quarters_2023_10 (
    cluster text NOT NULL,
    node text NOT NULL,
    quarter timestamp with time zone NOT NULL,
    metered_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric DEFAULT 0 NOT NULL,
    estimated_uj numeric NOT NULL,
    span_us bigint NOT NULL,
    covered_us bigint NOT NULL,
    CONSTRAINT node_quarters_idle_uj_check CHECK ((idle_uj >= (0)::numeric)),
    CONSTRAINT node_quarters_metered_uj_check CHECK ((metered_uj >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.node_quarters ATTACH PARTITION sjoule_data.node_quarters_2023_10 FOR VALUES FROM ('2023-10-01 00:00:00+00') TO ('2023-11-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.node_quarters_2023_10 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_10 OWNER TO sjoule;

CREATE TABLE sjoule_data.node_quarters_2023_11 (
    cluster text NOT NULL,
    node text NOT NULL,
    quarter timestamp with time zone NOT NULL,
    metered_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric DEFAULT 0 NOT NULL,
    estimated_uj numeric NOT NULL,
    span_us bigint NOT NULL,
    covered_us bigint NOT NULL,
    CONSTRAINT node_quarters_idle_uj_check CHECK ((idle_uj >= (0)::numeric)),
    CONSTRAINT node_quarters_metered_uj_check CHECK ((metered_uj >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.node_quarters ATTACH PARTITION sjoule_data.node_quarters_2023_11 FOR VALUES FROM ('2023-11-01 00:00:00+00') TO ('2023-12-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.node_quarters_2023_11 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_11 OWNER TO sjoule;

CREATE TABLE sjoule_data.nodes (
    cluster text NOT NULL,
    node text NOT NULL,
    version text,
    floors jsonb NOT NULL,
    heard_at timestamp with time zone NOT NULL
);

ALTER TABLE ONLY sjoule_data.nodes FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.nodes OWNER TO sjoule;

CREATE TABLE sjoule_data.part_quarters_2023_09 (
    part_id bigint NOT NULL,
    quarter timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    used sjoule_data.tally NOT NULL,
    CONSTRAINT part_quarters_used_check CHECK ((LEAST((used).cpu_uj, (used).mem_uj, (used).gpu_uj, (used).other_uj) >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.part_quarters ATTACH PARTITION sjoule_data.part_quarters_2023_09 FOR VALUES FROM ('2023-09-01 00:00:00+00') TO ('2023-10-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.part_quarters_2023_09 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_09 OWNER TO sjoule;

CREATE TABLE sjoule_data.part_quarters_2023_10 (
    part_id bigint NOT NULL,
    quarter timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    used sjoule_data.tally NOT NULL,
    CONSTRAINT part_quarters_used_check CHECK ((LEAST((used).cpu_uj, (used).mem_uj, (used).gpu_uj, (used).other_uj) >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.part_quarters ATTACH PARTITION sjoule_data.part_quarters_2023_10 FOR VALUES FROM ('2023-10-01 00:00:00+00') TO ('2023-11-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.part_quarters_2023_10 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_10 OWNER TO sjoule;

CREATE TABLE sjoule_data.part_quarters_2023_11 (
    part_id bigint NOT NULL,
    quarter timestamp with time zone NOT NULL,
    cluster text NOT NULL,
    node text NOT NULL,
    used sjoule_data.tally NOT NULL,
    CONSTRAINT part_quarters_used_check CHECK ((LEAST((used).cpu_uj, (used).mem_uj, (used).gpu_uj, (used).other_uj) >= (0)::numeric))
);
ALTER TABLE ONLY sjoule_data.part_quarters ATTACH PARTITION sjoule_data.part_quarters_2023_11 FOR VALUES FROM ('2023-11-01 00:00:00+00') TO ('2023-12-01 00:00:00+00');

ALTER TABLE ONLY sjoule_data.part_quarters_2023_11 FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_11 OWNER TO sjoule;

CREATE TABLE sjoule_data.permits (
    cluster text,
    action text,
    granted_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE ONLY sjoule_data.permits FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.permits OWNER TO sjoule;

CREATE TABLE sjoule_data.power_samples (
    cluster text NOT NULL,
    node text NOT NULL,
    slot integer NOT NULL,
    node_type text NOT NULL,
    scope text NOT NULL,
    workload text NOT NULL,
    time_s bigint NOT NULL,
    user_pct double precision NOT NULL,
    system_pct double precision NOT NULL,
    iowait_pct double precision,
    ctx_per_s double precision,
    clock_ghz double precision,
    power_w double precision NOT NULL
);

ALTER TABLE ONLY sjoule_data.power_samples FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.power_samples OWNER TO sjoule;

CREATE TABLE sjoule_data.usage_hours (
    booked_at timestamp with time zone NOT NULL,
    holder_id integer NOT NULL,
    hour timestamp with time zone NOT NULL,
    jobs bigint NOT NULL,
    node_us bigint NOT NULL,
    uj bigint NOT NULL,
    estimated_uj bigint NOT NULL,
    parts_uj bigint NOT NULL,
    shared_uj bigint NOT NULL,
    saved_uj bigint NOT NULL
);

ALTER TABLE ONLY sjoule_data.usage_hours FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.usage_hours OWNER TO sjoule;

CREATE VIEW sjoule_data.priced_hours AS
 SELECT u.booked_at,
    u.holder_id,
    u.hour,
    u.jobs,
    u.node_us,
    u.uj,
    u.estimated_uj,
    u.parts_uj,
    u.shared_uj,
    u.saved_uj,
    sjoule_data.rated((u.uj)::numeric, t.cost_rate) AS priced,
    sjoule_data.rated((u.uj)::numeric, t.carbon_rate) AS emitted,
    h.cluster
   FROM ((sjoule_data.usage_hours u
     JOIN sjoule_data.holders h ON ((h.id = u.holder_id)))
     LEFT JOIN LATERAL ( SELECT tariffs.cost_rate,
            tariffs.carbon_rate
           FROM sjoule_data.tariffs
          WHERE ((tariffs.cluster = h.cluster) AND (tariffs.valid_from <= u.hour))
          ORDER BY tariffs.valid_from DESC
         LIMIT 1) t ON (true));

ALTER TABLE sjoule_data.priced_hours OWNER TO sjoule;

CREATE TABLE sjoule_data.run_notes (
    run_id bigint NOT NULL,
    holder_id integer NOT NULL,
    hour timestamp with time zone NOT NULL,
    saved_uj bigint NOT NULL,
    eligible_time timestamp with time zone,
    limit_min bigint,
    step_lines text
)
WITH (fillfactor='90');

ALTER TABLE ONLY sjoule_data.run_notes FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.run_notes OWNER TO sjoule;

ALTER TABLE sjoule_data.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME sjoule_data.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE sjoule_data.runtime_norms (
    cluster text NOT NULL,
    node_type text NOT NULL,
    basis text NOT NULL,
    recent double precision[] NOT NULL,
    quantiles double precision[]
);

ALTER TABLE ONLY sjoule_data.runtime_norms FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.runtime_norms OWNER TO sjoule;

CREATE TABLE sjoule_data.streams (
    id bigint NOT NULL,
    last_seq bigint NOT NULL
);

ALTER TABLE ONLY sjoule_data.streams FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.streams OWNER TO sjoule;

CREATE TABLE sjoule_data.uploads (
    id bigint NOT NULL,
    part integer NOT NULL,
    rows jsonb NOT NULL,
    sent_at timestamp with time zone DEFAULT now() NOT NULL
);

ALTER TABLE ONLY sjoule_data.uploads FORCE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.uploads OWNER TO sjoule;

COPY sjoule_data.accounts (cluster, account, parent) FROM stdin;
sandbox	chem	\N
sandbox	chem-a	chem
\.

COPY sjoule_data.actions (cluster, node, episode_id, run_id, acted_at, action, outcome, detail) FROM stdin;
sandbox	g1	100	1	2023-09-06 12:00:00+00	reset-clocks	done	back at its floor
sandbox	g1	101	3	2023-09-07 12:00:00+00	reset-clocks	done	back at its floor
sandbox	g1	102	4	2023-10-05 10:15:00+00	reset-clocks	done	back at its floor
\.

COPY sjoule_data.books (zone) FROM stdin;
UTC
\.

COPY sjoule_data.cei_counts (hardware, "precision", bin, runs) FROM stdin;
H100	FP64	184	2
\.

COPY sjoule_data.closed_months (cluster, month, until, closed_at, currency, overhead_pct, idle_share, idle_priced, idle_emitted, fleet_us, parents) FROM stdin;
sandbox	2023-09-01 00:00:00+00	2023-10-01 00:00:00+00	2026-12-31 05:30:26.774171+00	EUR	0	\N	\N	\N	2117700000000	{"chem-a": "chem"}
\.

COPY sjoule_data.coordinators (cluster, account, uid, user_name) FROM stdin;
sandbox	chem-a	70003	carol
sandbox	chem	70003	carol
\.

COPY sjoule_data.decisions (id, part_id, decided_at, action, khz, phase, detail) FROM stdin;
1	100	2023-09-06 11:46:40+00	set	2400000	1	bound by memory
2	101	2023-09-07 11:46:40+00	set	2400000	1	bound by memory
3	102	2023-10-05 10:01:40+00	set	2400000	1	bound by memory
\.

COPY sjoule_data.episodes (id, cluster, node, kind, gpu, gpu_index, run_id, start_time, until_time, ended_by, excess_uj, watts, floor_w, floor_source, cause, pid, uid, user_name, command, sm_mhz, mem_mhz, meter) FROM stdin;
100	sandbox	g1	ghost	GPU-1	0	1	2023-09-06 11:55:00+00	2023-09-06 12:00:00+00	reset	15000000000	120	70	learnt	process	4242	70001	ann	python	1980	2619	gpu0
101	sandbox	g1	ghost	GPU-1	0	3	2023-09-07 11:55:00+00	2023-09-07 12:00:00+00	reset	15000000000	120	70	learnt	process	4242	70001	ann	python	1980	2619	gpu0
102	sandbox	g1	ghost	GPU-1	0	4	2023-10-05 10:10:00+00	2023-10-05 10:15:00+00	reset	15000000000	120	70	learnt	process	4242	70001	ann	python	1980	2619	gpu0
\.

COPY sjoule_data.holders (id, cluster, kind, uid, user_name, account, partition, tag) FROM stdin;
1	sandbox	metered	-1				
2	sandbox	idle	-1				
3	sandbox	ghost	-1				
4	sandbox	unread	-1				
5	sandbox	job	70001	ann	chem-a	main	trial
6	sandbox	imported	70002	bob			
7	sandbox	job	61001	old-name			
8	sandbox	imported	61002	user2			
\.

COPY sjoule_data.imported_steps (run_id, step, name, state, status, nnodes, ncpus, nodelist, start_time, until_time, elapsed_s, uj) FROM stdin;
2	-3	batch	FAILED	256	1	\N	\N	2023-09-07 15:20:00+00	2023-09-07 16:20:00+00	3600	900000000000
\.

COPY sjoule_data.late_node_sums (moment, cluster, node, covered_us, job_uj, idle_uj, ghost_uj, estimated_uj, priced, emitted) FROM stdin;
2023-09-07 11:45:00+00	sandbox	g1	0	0	15000000000	-15000000000	0	0.000	0.00
2023-10-01 00:00:00+00	sandbox	g1	0	0	-15000000000	15000000000	0	0.000	0.00
2023-09-07 11:45:00+00	sandbox	g1	-900000000	-320000000000	-80000000000	0	-20000000000	-96000000000.000	-76800000000000.00
2023-10-01 00:00:00+00	sandbox	g1	900000000	320000000000	80000000000	0	20000000000	96000000000.000	76800000000000.00
\.

COPY sjoule_data.late_pieces (moment, run_id, node, node_us, uj, estimated_uj, parts_uj, shared_uj, priced, emitted) FROM stdin;
2023-09-07 11:45:00+00	3	g1	-600000000	-320000000000	-20000000000	0	0	-96000000000.000	-76800000000000.00
2023-10-01 00:00:00+00	3	g1	600000000	320000000000	20000000000	0	0	96000000000.000	76800000000000.00
\.

COPY sjoule_data.migrations (version, applied_at) FROM stdin;
1	2026-12-31 05:30:24.306906+00
\.

COPY sjoule_data.models (id, cluster, kind, node_type, basis, version, body, roots, split_on, split_at, right_child, installed_by, installed_at) FROM stdin;
1	sandbox	power	xeon-8		99e0596a1850	{"tau": 0, "error": 0.01, "scope": "node", "idle_w": 103.003, "method": "+ iowait", "peak_w": 326.079845220836, "simple": [124.012884625802, 189.204730260296, 12.8622303347378], "step_s": 1.0, "version": 1, "weights": [100.263091336464, 199.741449595855, 0.426390457940151, 0.0, 0.0, 0.0, 0.0, 149.974656703084, 0.0], "checksum": "99e0596a1850", "sjoule_model": "power"}	\N	\N	\N	\N	root	2026-12-31 05:30:27.977322+00
2	sandbox	runtime	xeon-8	cycles	b3f2c91aa47a	{"low": 0.769536230282875, "high": 1.40785882465481, "basis": "cycles", "method": "forest", "version": 1, "checksum": "b3f2c91aa47a", "features": [{"of": "cores", "per": "one", "typical": 8.0}, {"of": "instructions", "per": "cycles", "typical": 1.44436331965258}, {"of": "branches", "per": "cycles", "typical": 0.107888782348627}, {"of": "cache_misses", "per": "cycles", "typical": 0.00131781135339707}, {"of": "stalled_cycles", "per": "cycles", "typical": 0.324070849606667}, {"of": "branches", "per": "instructions", "typical": 0.0964138233085339}, {"of": "cache_misses", "per": "instructions", "typical": 0.00156184970618381}], "efficiency": 0.736594600135061, "overhead_s": 0.0, "sjoule_model": "runtime"}	{0,61,120,187,248,311,374,437,502,565,628,689,754,817,878,943,1008,1069,1130,1189,1250,1317,1380,1441,1506,1569,1634,1693,1760,1819,1880,1945,2008,2067,2130,2195,2254,2317,2380,2443,2506,2569,2634,2695,2754,2815,2874,2931}	{3,3,0,6,5,-1,4,5,-1,3,-1,-1,5,5,-1,6,-1,-1,-1,6,3,6,-1,4,-1,-1,-1,-1,0,1,-1,6,-1,2,1,-1,-1,-1,2,-1,-1,6,-1,0,3,-1,-1,-1,6,2,-1,-1,6,0,4,-1,-1,1,-1,-1,-1,3,3,0,6,6,4,4,-1,6,-1,-1,1,-1,-1,4,-1,4,6,-1,-1,-1,6,-1,5,5,-1,-1,-1,6,0,-1,6,-1,-1,0,6,-1,-1,0,-1,-1,1,0,-1,6,-1,-1,-1,6,3,-1,-1,5,-1,5,-1,3,-1,-1,3,6,0,6,6,4,4,-1,5,-1,-1,5,5,-1,-1,-1,5,3,-1,0,-1,-1,-1,4,6,-1,5,-1,-1,0,-1,6,-1,-1,6,0,4,-1,-1,-1,0,-1,1,-1,-1,0,6,-1,-1,-1,6,4,6,4,-1,-1,-1,-1,3,6,-1,-1,1,-1,4,-1,-1,6,6,6,0,4,1,-1,-1,1,1,5,2,-1,-1,2,4,-1,-1,-1,-1,1,-1,-1,0,4,-1,-1,-1,6,-1,0,4,3,3,-1,-1,6,-1,-1,-1,5,-1,-1,6,2,-1,-1,6,-1,-1,6,-1,3,6,-1,-1,3,2,-1,-1,-1,6,1,6,2,3,-1,0,-1,-1,0,-1,-1,6,1,-1,-1,-1,0,6,0,6,-1,-1,5,0,4,-1,-1,-1,0,-1,-1,2,-1,1,-1,-1,0,1,-1,-1,3,-1,-1,6,0,4,-1,3,-1,-1,5,-1,-1,1,-1,4,-1,3,-1,2,-1,-1,6,6,0,6,0,5,1,0,-1,-1,-1,4,-1,-1,6,-1,-1,4,2,4,-1,-1,-1,3,-1,6,1,-1,-1,-1,5,-1,6,3,-1,-1,5,4,-1,-1,-1,3,2,-1,-1,3,-1,-1,6,4,-1,-1,0,5,-1,-1,6,3,-1,5,-1,-1,-1,3,6,0,6,3,1,-1,1,1,-1,-1,4,3,-1,-1,-1,2,2,-1,-1,-1,4,-1,5,0,-1,-1,-1,0,6,5,1,5,-1,-1,-1,-1,-1,6,6,-1,-1,-1,6,1,5,4,-1,-1,-1,-1,-1,6,4,-1,-1,4,4,-1,5,-1,-1,-1,6,3,1,5,-1,-1,0,3,6,3,5,-1,-1,2,4,1,-1,-1,-1,4,-1,-1,-1,3,4,-1,-1,5,6,-1,-1,-1,0,6,1,-1,-1,2,-1,4,-1,-1,4,-1,-1,1,-1,3,-1,-1,6,4,-1,0,-1,0,-1,-1,0,6,-1,-1,4,-1,-1,3,6,6,0,0,6,3,1,-1,-1,1,-1,-1,2,5,-1,1,-1,-1,-1,4,-1,-1,4,-1,-1,3,0,-1,-1,0,4,6,-1,-1,6,-1,0,-1,-1,-1,1,-1,-1,6,4,-1,-1,3,4,0,-1,6,-1,-1,-1,1,-1,4,-1,3,-1,-1,3,6,0,3,0,6,-1,3,3,1,-1,-1,-1,-1,-1,6,1,4,5,-1,-1,-1,-1,3,4,-1,-1,4,3,2,-1,-1,4,-1,-1,-1,3,6,-1,-1,3,5,-1,6,-1,-1,-1,3,2,-1,-1,1,-1,-1,6,-1,5,0,-1,-1,2,-1,-1,3,6,6,0,0,3,4,4,-1,-1,-1,6,5,3,-1,3,-1,3,-1,-1,1,-1,-1,-1,-1,5,-1,-1,0,4,6,-1,4,-1,-1,3,0,5,-1,-1,-1,-1,0,-1,-1,6,-1,4,-1,-1,6,3,-1,-1,1,-1,4,-1,6,-1,-1,6,6,0,6,0,3,4,0,-1,-1,-1,2,5,-1,5,5,-1,-1,-1,1,2,5,-1,5,-1,-1,-1,-1,-1,0,3,-1,-1,4,2,-1,-1,-1,0,3,-1,-1,6,3,-1,6,-1,-1,-1,6,-1,0,3,-1,-1,-1,6,-1,6,4,-1,3,-1,-1,-1,6,6,0,6,0,6,0,1,-1,-1,4,1,-1,-1,-1,5,-1,4,-1,0,-1,-1,-1,4,3,-1,-1,3,-1,6,-1,6,-1,-1,6,0,6,-1,-1,1,-1,-1,6,-1,-1,6,-1,4,1,-1,-1,-1,6,5,-1,-1,3,-1,3,-1,4,-1,-1,6,6,0,6,5,2,-1,-1,6,-1,5,0,-1,1,-1,-1,2,6,-1,5,-1,-1,-1,0,3,-1,2,-1,-1,-1,2,1,-1,-1,5,-1,-1,3,1,-1,-1,1,-1,6,-1,-1,6,0,4,-1,-1,-1,6,0,-1,4,-1,-1,0,-1,-1,3,6,0,6,3,1,4,-1,-1,3,3,5,-1,-1,3,-1,-1,-1,1,-1,-1,4,5,-1,4,-1,-1,5,-1,5,-1,-1,6,1,0,3,-1,-1,-1,-1,0,-1,4,-1,-1,0,6,-1,-1,-1,6,0,4,-1,-1,-1,6,1,0,-1,0,-1,-1,-1,-1,6,3,0,6,3,6,1,3,-1,1,0,-1,-1,4,-1,-1,-1,3,-1,-1,-1,4,-1,4,0,-1,4,-1,-1,6,0,-1,-1,-1,0,1,-1,5,4,4,-1,-1,6,-1,-1,-1,1,-1,-1,1,-1,6,-1,-1,6,3,-1,-1,1,0,-1,4,-1,-1,-1,6,6,0,6,3,4,1,4,-1,-1,1,-1,3,-1,1,-1,-1,-1,4,4,-1,-1,-1,0,4,1,-1,5,-1,-1,4,-1,-1,4,-1,-1,3,-1,6,1,-1,-1,0,4,-1,-1,-1,3,1,-1,-1,-1,3,0,-1,-1,4,-1,5,-1,-1,3,3,6,4,0,3,5,3,2,-1,0,4,-1,-1,-1,1,-1,-1,2,-1,-1,6,5,-1,-1,-1,0,2,-1,-1,-1,-1,0,0,1,-1,3,-1,-1,6,-1,3,-1,-1,0,-1,-1,3,-1,4,-1,-1,6,4,-1,-1,6,-1,0,-1,-1,3,3,0,3,0,2,-1,1,5,-1,1,-1,4,-1,-1,-1,-1,1,3,2,0,-1,-1,-1,3,3,-1,-1,3,-1,6,-1,-1,-1,3,1,-1,-1,3,6,-1,-1,-1,3,-1,-1,6,0,-1,-1,0,1,-1,-1,3,-1,5,-1,-1,6,6,0,0,6,6,1,3,2,-1,-1,5,-1,-1,-1,-1,6,-1,2,2,1,-1,-1,2,-1,4,-1,-1,-1,5,4,6,1,-1,2,-1,-1,-1,-1,-1,6,-1,-1,4,3,-1,-1,0,-1,-1,6,-1,4,3,-1,-1,4,-1,1,-1,-1,3,6,0,6,1,4,4,-1,-1,1,-1,0,-1,-1,6,6,-1,-1,5,-1,-1,4,1,3,-1,-1,5,6,-1,-1,-1,0,-1,-1,0,5,4,6,-1,-1,-1,6,-1,-1,6,1,-1,-1,-1,3,-1,0,3,-1,-1,-1,0,6,4,-1,-1,-1,6,-1,0,-1,-1,6,6,6,0,6,3,5,5,-1,6,-1,-1,1,-1,-1,1,1,-1,-1,-1,5,-1,-1,0,1,-1,-1,4,-1,-1,0,4,5,4,-1,-1,6,-1,-1,6,-1,2,-1,-1,-1,4,-1,3,-1,-1,6,5,-1,-1,3,-1,0,6,-1,-1,2,-1,-1,3,6,0,6,3,1,3,0,-1,-1,1,-1,-1,1,-1,-1,5,-1,3,-1,-1,6,0,-1,-1,4,-1,3,-1,-1,0,1,1,-1,-1,4,1,-1,2,-1,-1,2,-1,-1,6,4,-1,-1,-1,6,-1,1,-1,-1,6,-1,6,4,-1,-1,-1,3,6,0,6,3,4,-1,-1,2,4,5,-1,-1,0,-1,-1,1,2,3,-1,-1,-1,-1,3,2,-1,-1,4,-1,-1,0,6,6,-1,-1,0,2,4,-1,-1,-1,2,-1,-1,6,-1,2,-1,-1,4,-1,5,4,-1,-1,-1,6,-1,0,4,-1,-1,0,-1,-1,3,6,0,3,6,2,6,-1,-1,5,0,-1,-1,-1,-1,6,1,-1,-1,4,1,-1,0,-1,-1,2,-1,-1,0,6,5,-1,-1,0,4,-1,-1,-1,6,-1,5,-1,-1,3,-1,2,1,-1,-1,-1,6,1,-1,-1,6,5,-1,0,-1,-1,0,-1,-1,3,6,0,3,1,5,4,-1,-1,0,-1,-1,-1,1,6,-1,3,-1,5,-1,-1,-1,0,6,2,-1,-1,0,4,2,-1,-1,2,-1,-1,-1,6,2,-1,-1,5,-1,-1,6,-1,1,-1,6,-1,-1,6,0,3,-1,-1,-1,0,0,-1,-1,3,-1,0,-1,-1,3,6,0,6,6,-1,0,1,6,-1,6,-1,-1,5,4,-1,3,1,-1,-1,-1,1,-1,-1,-1,6,4,3,-1,3,-1,1,-1,-1,-1,-1,6,0,3,-1,-1,-1,0,-1,-1,6,-1,5,-1,-1,6,0,5,-1,-1,-1,6,-1,-1,3,6,0,6,3,3,-1,0,-1,3,-1,-1,0,-1,1,5,-1,5,-1,3,-1,-1,-1,4,-1,5,-1,-1,0,6,3,2,-1,-1,4,0,-1,-1,-1,1,-1,-1,6,-1,3,-1,-1,3,-1,2,-1,-1,6,-1,6,0,-1,-1,6,5,0,-1,-1,5,-1,-1,-1,3,1,3,0,-1,5,-1,-1,6,4,-1,-1,-1,0,3,0,3,4,2,3,-1,-1,-1,3,-1,6,4,-1,-1,4,-1,-1,5,3,-1,-1,2,-1,-1,3,-1,-1,0,-1,-1,3,-1,-1,6,0,4,-1,-1,-1,0,-1,4,-1,-1,3,6,0,6,3,1,6,-1,1,-1,-1,3,4,-1,-1,-1,5,-1,-1,4,5,-1,-1,3,4,-1,-1,4,2,-1,-1,4,-1,-1,6,0,3,3,-1,-1,-1,-1,0,-1,-1,3,6,-1,-1,4,-1,-1,6,-1,3,-1,0,-1,2,-1,-1,6,6,6,0,6,4,-1,5,3,-1,4,6,-1,-1,-1,6,-1,-1,1,2,-1,-1,-1,3,-1,-1,0,1,4,-1,2,-1,-1,3,-1,-1,2,-1,-1,3,-1,4,6,-1,-1,-1,6,0,6,1,-1,-1,-1,-1,2,4,-1,-1,2,1,-1,-1,4,-1,-1,3,3,0,6,6,1,3,5,4,-1,-1,4,-1,-1,-1,5,-1,-1,0,-1,-1,3,3,-1,5,-1,-1,6,-1,-1,0,6,2,-1,2,-1,-1,5,1,-1,-1,-1,2,-1,-1,1,2,-1,-1,-1,6,0,2,-1,-1,2,-1,-1,3,-1,3,-1,-1,6,6,0,6,0,4,2,0,6,-1,-1,-1,4,-1,-1,2,4,-1,-1,-1,-1,6,0,3,-1,-1,-1,6,-1,-1,5,-1,1,0,-1,-1,2,-1,0,-1,-1,5,5,-1,-1,-1,6,4,-1,-1,4,-1,3,6,-1,-1,6,-1,-1,3,3,0,6,0,6,1,5,5,4,-1,-1,-1,3,-1,-1,-1,2,-1,-1,-1,0,4,5,-1,3,-1,-1,-1,4,1,-1,-1,-1,0,1,-1,3,-1,-1,1,-1,2,-1,-1,1,6,-1,-1,-1,6,4,-1,-1,4,-1,1,-1,5,4,-1,-1,-1,6,6,0,3,6,-1,3,-1,6,5,-1,-1,3,-1,-1,6,4,2,-1,-1,0,-1,3,-1,6,-1,-1,4,1,-1,6,-1,-1,0,4,-1,-1,-1,0,3,-1,-1,5,-1,-1,3,-1,4,1,-1,-1,-1,3,-1,6,0,5,-1,-1,6,-1,-1,1,-1,-1,3,6,0,0,3,1,-1,2,0,-1,0,-1,-1,4,-1,6,-1,5,-1,-1,6,1,-1,-1,3,-1,-1,6,2,-1,5,-1,-1,-1,6,5,-1,-1,-1,6,-1,1,-1,6,-1,-1,6,-1,4,2,5,-1,6,-1,-1,-1,5,-1,-1,6,3,0,6,3,5,5,-1,-1,-1,2,4,4,-1,-1,1,6,-1,-1,-1,-1,4,4,-1,1,-1,6,-1,-1,-1,1,5,-1,-1,0,3,6,6,-1,-1,-1,2,-1,-1,1,-1,-1,3,-1,-1,6,6,-1,5,-1,-1,5,-1,4,1,-1,-1,-1,3,3,0,6,6,-1,2,2,2,0,-1,5,-1,6,-1,-1,-1,-1,-1,0,6,3,3,5,-1,-1,-1,2,-1,-1,-1,4,-1,-1,1,4,2,-1,-1,-1,4,-1,3,-1,-1,1,6,-1,-1,-1,2,6,-1,6,-1,-1,6,-1,4,-1,0,-1,-1,3,6,0,6,0,5,4,3,-1,-1,3,1,-1,-1,-1,5,3,-1,-1,6,-1,-1,-1,4,5,-1,2,-1,4,-1,-1,4,-1,-1,6,0,6,-1,-1,-1,4,-1,1,-1,-1,3,-1,4,-1,-1,1,6,-1,6,2,-1,0,-1,-1,-1,6,-1,-1,6,3,6,0,0,3,4,3,5,-1,-1,-1,3,-1,-1,3,0,2,-1,-1,-1,2,-1,-1,2,0,-1,6,-1,-1,-1,3,-1,-1,4,3,-1,-1,0,3,-1,4,-1,-1,-1,5,-1,-1,1,-1,6,-1,0,6,4,-1,3,-1,-1,3,-1,-1,-1,6,6,4,0,3,0,-1,3,-1,-1,6,4,-1,3,-1,-1,0,-1,5,4,-1,-1,4,6,-1,-1,-1,3,5,6,-1,-1,0,-1,-1,3,6,-1,-1,2,-1,-1,4,-1,-1,4,-1,1,-1,3,-1,-1,6,-1,6,2,-1,0,-1,2,-1,-1,-1,6,6,0,3,4,-1,0,4,4,-1,3,-1,-1,2,-1,-1,5,-1,-1,6,5,1,-1,-1,-1,0,4,5,6,-1,-1,-1,6,4,4,-1,1,-1,-1,-1,-1,1,-1,5,-1,-1,1,-1,3,-1,-1,-1,6,4,6,-1,-1,-1,6,4,0,-1,-1,-1,-1,3,6,0,6,3,3,-1,3,0,-1,-1,6,-1,-1,2,5,-1,-1,-1,4,5,-1,-1,-1,1,0,-1,0,-1,-1,3,1,-1,-1,1,4,-1,-1,-1,2,6,5,-1,-1,-1,-1,1,6,4,1,-1,-1,-1,-1,6,2,0,-1,-1,-1,-1,3,6,0,6,3,4,0,6,3,-1,-1,-1,-1,3,-1,-1,1,4,-1,-1,-1,6,0,-1,2,-1,-1,4,-1,6,-1,6,-1,-1,0,3,-1,6,-1,-1,6,6,-1,-1,-1,3,-1,4,-1,-1,6,2,-1,-1,2,-1,1,-1,-1,6,6,0,3,6,2,4,0,-1,-1,6,-1,-1,4,-1,5,2,-1,-1,-1,-1,1,4,5,-1,-1,5,5,-1,-1,-1,-1,5,6,2,-1,1,-1,-1,-1,0,3,-1,-1,6,-1,-1,4,4,-1,-1,-1,6,0,-1,-1,6,0,-1,-1,-1,3,6,0,3,0,3,6,-1,-1,3,4,2,-1,-1,-1,3,5,-1,-1,-1,-1,6,2,0,-1,6,-1,-1,-1,4,1,-1,-1,0,-1,3,-1,-1,0,6,-1,-1,6,-1,-1,3,-1,-1,6,0,-1,4,-1,-1,4,-1,1,-1,-1,6,3,0,6,6,3,2,4,-1,-1,0,-1,-1,-1,4,4,-1,-1,-1,0,1,-1,-1,-1,5,4,6,-1,-1,-1,0,-1,6,-1,-1,6,-1,3,4,-1,-1,4,1,-1,-1,-1,3,-1,6,-1,0,6,-1,-1,5,-1,-1,3,6,0,3,1,-1,0,3,-1,-1,5,6,-1,4,-1,-1,-1,6,1,4,-1,-1,-1,1,3,-1,-1,3,2,4,-1,-1,3,-1,-1,-1,5,-1,6,6,-1,5,-1,4,-1,-1,-1,3,-1,0,2,-1,-1,-1,3,-1,6,0,-1,-1,3,-1,0,-1,-1}	{0.033612,0.0032607,24,0.0010638,0.061674,-0.1837,0.37535,0.086378,-0.1404,0.00086661,-0.168,-0.1675,0.13527,0.089949,-0.1238,0.00047206,-0.0995,-0.1197,-0.1696,0.0023758,0.0021734,0.0014516,-0.2464,0.32407,-0.274,-0.2582,-0.2742,-0.314,96,0.8171,-0.4138,0.00044792,-0.251,0.13281,1.3525,-0.3032,-0.3247,-0.353,0.07965,-0.5781,-0.4165,0.0076301,-0.4904,24,0.0049032,-0.6873,-0.7671,-0.8086,0.029808,0.11036,-1.3556,-1.2744,0.036826,24,0.33616,-1.4484,-1.4758,1.2601,-1.5568,-1.6388,-1.6639,0.033612,0.0031086,24,0.00068341,0.00045536,0.3614,0.14783,-0.1288,0.00032227,-0.1419,-0.1485,1.5055,-0.1186,-0.0927,0.33616,-0.1452,0.46683,0.00056327,-0.2058,-0.2117,-0.1837,0.0013882,-0.2519,0.16233,0.099,-0.274,-0.2657,-0.3013,0.00063866,48,-0.2029,0.00029439,-0.2449,-0.2672,48,0.0023758,-0.3286,-0.3571,96,-0.4138,-0.4661,0.51725,1.5,-0.7789,0.010774,-0.7292,-0.7671,-0.4904,0.030974,0.049316,-1.2973,-1.3787,0.083767,-1.5568,0.14962,-1.6898,0.059986,-1.585,-1.5928,0.0054408,0.0048779,48,0.0010638,0.00045536,0.35068,0.14783,-0.1288,0.12688,-0.1444,-0.182,0.13527,0.086378,-0.1238,-0.0995,-0.1316,0.11861,0.0011154,-0.1837,6,-0.2058,-0.2223,-0.1382,0.3094,0.0014516,-0.2447,0.099,-0.2801,-0.2663,6,-0.2716,0.0017907,-0.3013,-0.3154,0.0012548,96,0.35068,-0.251,-0.3247,-0.4429,96,-0.4559,1.4224,-0.4904,-0.4904,48,0.0099876,-0.6867,-0.7494,-0.9623,0.030974,0.43693,0.029026,0.34034,-1.2744,-1.2566,-1.3787,-1.468,0.046459,0.033875,-1.5568,-1.4758,1.1873,-1.7817,0.28263,-1.5856,-1.633,0.023359,0.0025586,0.0014516,48,0.1308,1.9987,-0.2243,-0.1675,1.9185,1.756,0.12093,0.11289,-0.1485,-0.1152,0.20376,0.28263,-0.164,-0.1842,-0.1382,-0.1733,2.1023,-0.0993,-0.1197,96,0.35068,-0.2492,-0.3389,-0.4429,0.0016646,-0.4904,48,0.53198,0.0012369,0.0011154,-0.2629,-0.2512,0.0020536,-0.267,-0.3032,-0.3286,0.10765,-0.3754,-0.4904,0.0076301,0.056603,-0.5688,-0.5781,0.010774,-0.7418,-0.8057,0.029808,-1.283,0.054882,0.034571,-1.4894,-1.577,0.070425,0.10789,-1.6388,-1.6898,-1.5892,0.011494,0.8171,0.0076301,0.072559,0.0012511,-0.4603,6,-0.5688,-0.5559,48,-0.2861,-0.4516,0.010774,0.48313,-0.7117,-0.7418,-0.8057,48,0.0010638,1.5,0.00041661,-0.1404,-0.1197,0.11762,6,0.2612,-0.1675,-0.1768,-0.2237,6,-0.1098,-0.1435,0.056603,-0.2943,1.5688,-0.2281,-0.267,96,1.5688,-0.3754,-0.3247,0.00079989,-0.436,-0.4637,0.030974,48,0.19848,-1.2744,0.047236,-1.2915,-1.3787,0.10765,-1.5647,-1.468,1.1191,-1.7817,0.093995,-1.5167,0.049316,-1.5568,0.11289,-1.7053,-1.6413,0.011494,0.0025586,48,0.00068341,12,0.13527,1.546,3,-0.1186,-0.1056,-0.1382,0.2943,-0.1288,-0.1763,0.00056327,-0.2004,-0.1629,0.19848,0.112,0.14783,-0.2657,-0.2512,-0.2145,0.001137,-0.2582,0.0017691,1.7103,-0.294,-0.2767,-0.3133,0.0342,-0.2853,0.00042041,0.00045887,-0.4165,-0.3774,0.086378,0.2612,-0.4603,-0.4829,-0.4138,0.0049032,0.054288,-0.7117,-0.6873,0.0054408,-0.7671,-0.8057,0.029808,0.43693,-1.2915,-1.3941,6,0.0059814,-1.4758,-1.5856,0.0412,0.047236,-1.581,0.030869,-1.6338,-1.6639,-1.7817,0.0054408,0.0021555,24,0.00068341,0.00089616,1.3243,-0.0995,1.5055,1.4224,-0.1763,-0.1435,0.35068,0.00057944,-0.1403,-0.1485,-0.0993,0.17352,0.086992,-0.1837,-0.2058,-0.1452,0.12157,-0.2235,0.16233,6,-0.2582,-0.2447,-0.3013,96,0.0016646,0.16795,1.9665,0.071634,-0.2449,-0.2243,-0.2657,-0.353,-0.3425,0.0010638,0.00042041,-0.3895,-0.4302,-0.4904,0.0076301,0.52037,0.16233,0.41314,-0.5372,-0.5781,-0.3571,-0.3032,-0.7468,0.029808,0.43693,-1.2566,-1.4906,0.39454,0.11117,-1.5254,0.071634,-1.6388,-1.6898,-1.4894,0.011494,0.0032607,0.54977,0.13921,-0.3325,-0.5372,24,0.0012369,0.0006053,0.0004537,0.13527,-0.0995,-0.1288,0.14181,0.3614,1.9135,-0.1485,-0.1452,-0.1789,0.39639,-0.1382,-0.1316,-0.2232,0.0016692,0.1672,-0.2056,-0.274,0.13274,0.0015618,-0.2724,-0.2767,-0.3013,96,0.0004415,1.5055,-0.2449,-0.251,0.024212,-0.2853,0.35068,-0.3083,-0.3286,0.33616,-0.4165,-0.4637,0.46531,-0.9623,0.0045485,-0.6867,-0.7468,0.030974,0.14783,-0.7521,48,-1.2973,96,-1.4906,-1.468,12,0.0412,-1.5856,-1.5928,0.17983,-1.585,-1.6639,0.0054408,0.0048779,0.00068341,96,24,0.00045536,0.00049904,1.3932,-0.1186,-0.1158,1.6786,-0.1793,-0.1403,0.25831,0.057215,-0.1452,2.0214,-0.168,-0.2088,-0.1629,0.3141,-0.2229,-0.251,0.39454,-0.4165,-0.3895,0.0012369,48,-0.2801,-0.4904,48,0.37535,0.0017907,-0.2464,-0.267,0.0016646,-0.2938,24,-0.314,-0.3425,-0.3754,0.47528,-0.7521,-0.687,0.029808,0.38173,-1.283,-1.468,0.054882,0.42537,12,-1.4758,0.031842,-1.585,-1.577,-1.633,1.2332,-1.7817,0.1672,-1.6338,0.057583,-1.6388,-1.6898,0.033612,0.0025586,48,0.00089616,24,0.00024797,-0.0862,0.00084551,0.00057128,1.5055,-0.1288,-0.1403,-0.1768,-0.1009,-0.2657,0.0012548,2.1746,0.37535,0.049327,-0.2215,-0.2235,-0.2058,-0.1197,0.0012042,0.2612,-0.2447,-0.2519,0.43693,0.0018997,0.056603,-0.2943,-0.3086,0.33616,-0.2701,-0.2767,-0.3154,0.00077273,0.00036606,-0.2492,-0.2853,0.0014713,0.10281,-0.4637,0.0018515,-0.4302,-0.4516,-0.3083,0.0045485,0.016899,-0.7117,-0.6324,0.49737,-0.7804,-0.8057,0.029808,-1.3203,0.13527,24,-1.6639,-1.6079,0.22206,-1.585,-1.5254,0.0054408,0.0048779,0.0014516,96,48,0.00068458,0.38173,0.32021,-0.1158,-0.1485,-0.0862,0.0010638,0.11861,0.0011154,-0.1768,0.0012042,-0.2223,0.0013178,-0.1452,-0.1675,1.6853,-0.168,-0.1629,-0.2519,-0.2449,0.066943,-0.3895,-0.4637,48,0.37535,0.0016646,-0.274,0.17983,-0.2056,-0.2281,0.0016692,6,0.14962,-0.3111,-0.314,-0.2938,-0.3154,96,-0.4327,-0.5138,0.0096853,-0.6867,0.18693,-0.7468,-0.7878,0.029808,0.033612,-1.2915,-1.3556,1.1639,-1.5231,0.20755,-1.585,0.035077,-1.6898,-1.633,0.023359,0.0024423,48,0.0010638,24,0.0004537,0.40183,3,-0.1404,-0.1238,-0.0862,0.1954,0.0095007,-0.1403,0.063947,0.048481,-0.1768,-0.2232,-0.1698,2.0214,0.25314,0.12688,-0.1452,0.16233,-0.1409,-0.1316,-0.1629,-0.1197,-0.2243,12,0.0012961,-0.2519,-0.2056,0.44067,0.057662,-0.2801,-0.2677,-0.3286,96,0.00087335,-0.251,-0.353,0.0010638,0.00049904,-0.4165,0.00044792,-0.4555,-0.4637,-0.5372,0.0076301,-0.567,12,0.0049032,-0.687,-0.7521,-0.8086,0.030974,-1.3671,0.044088,0.11117,-1.5254,0.070425,-1.6338,-1.5928,-1.7817,0.023359,0.0025586,48,0.0010638,24,0.00045536,3,1.3243,-0.1186,-0.1763,0.40183,1.7103,-0.1419,-0.1238,-0.0995,0.071634,-0.1948,0.23341,-0.168,12,-0.1382,-0.1452,-0.2243,0.2612,0.0016692,-0.2479,-0.2663,0.001137,-0.2582,0.0017254,-0.2767,0.0020536,-0.3286,-0.3111,0.0012548,96,0.00044792,-0.2492,-0.353,1.67,-0.3774,-0.4555,0.0019214,-0.502,-0.4603,0.0096853,-0.6867,0.28995,0.48313,-0.7521,-0.7418,-0.8071,0.030974,0.059507,-1.2915,-1.3787,0.047236,-1.5568,0.059986,-1.6639,0.14209,-1.6338,-1.6898,0.011494,0.0024423,48,0.00068341,0.061674,0.055398,-0.1585,-0.1837,0.00024797,-0.1117,0.12093,6,-0.1197,1.6786,-0.1485,-0.1452,0.21433,0.00027845,-0.1763,0.13274,-0.168,-0.164,-0.1532,12,0.0016692,-0.2512,0.0744,-0.2732,-0.2716,-0.3013,0.13281,1.3932,-0.4516,-0.3511,0.12283,-0.4637,-0.4165,0.0037568,0.48851,-0.4565,-0.5781,0.46531,-0.8854,0.0099876,-0.6873,-0.7468,0.030974,24,0.3614,-1.3787,-1.3203,-1.468,0.036826,24,-1.4826,0.14783,-1.6338,-1.577,6,-1.5856,-1.6846,0.0054408,0.0025586,48,0.0010638,0.00089616,1.4224,0.34034,-0.1793,-0.1763,0.00087335,0.0004537,0.06906,-0.1238,-0.1158,0.00057944,-0.1403,-0.168,-0.1009,1.9665,-0.2034,-0.1564,0.2943,0.06906,-0.2732,0.14783,-0.2056,-0.2464,0.1157,-0.2852,0.16605,-0.3133,-0.3013,0.0012548,1.6853,96,0.00057944,-0.251,-0.3083,-0.3774,-0.353,96,-0.4327,0.33097,-0.4904,-0.502,24,0.0096853,-0.6867,-0.7521,-0.5781,0.029808,24,0.30759,-1.3556,-1.2566,-1.4906,0.044088,1.9533,3,-1.633,24,-1.4689,-1.6388,-1.6338,-1.7053,0.011494,0.0032607,24,0.00068341,0.0011277,0.00045536,1.6786,0.00038235,-0.1763,1.4673,1.5,-0.1288,-0.1186,0.33257,-0.1485,-0.1789,-0.1238,0.00086661,-0.168,-0.1629,-0.2058,0.10019,-0.5559,0.3614,3,-0.2698,0.20755,-0.2464,-0.2519,0.0022029,6,-0.2716,-0.2767,-0.3111,96,0.48313,-0.3571,0.10281,0.35068,0.19848,-0.3083,-0.3032,0.0017254,-0.3247,-0.3286,-0.251,1.1639,-0.5372,-0.3895,0.46531,-0.9623,0.010774,-0.7145,-0.8057,0.030974,0.047236,-1.2566,-1.3787,1.9185,24,-1.5254,0.28995,-1.577,-1.5568,-1.6338,0.010958,0.0025586,48,0.00068341,0.00089616,0.51143,1.3243,0.32407,-0.1288,-0.0995,1.4224,-0.1778,0.0004537,-0.1158,1.6786,-0.168,-0.1382,-0.0862,0.41314,0.32021,-0.2215,-0.2058,-0.1837,24,0.39639,0.81783,-0.2512,0.099,-0.274,-0.2657,0.46683,-0.3111,-0.2716,0.43527,-0.3032,-0.3356,0.00077273,-0.2853,0.0017254,1.991,-0.353,-0.4302,96,0.027049,-0.4516,-0.4603,-0.4904,0.0037568,0.48851,-0.5559,-0.5734,-0.6995,0.046459,6,-1.3203,-1.4787,0.14783,-1.4484,0.044135,-1.7053,-1.5928,0.0054408,0.0032607,0.0014516,0.53198,48,0.00089616,0.13527,0.00049904,0.12464,-0.1238,6,0.44836,-0.0995,-0.1024,-0.1117,1.6786,-0.1485,-0.1382,0.21433,-0.1763,-0.1288,0.0010638,0.10522,-0.1675,-0.218,-0.2455,96,0.10789,-0.2492,-0.251,-0.397,-0.3895,48,12,0.81783,-0.2547,0.0021734,-0.2657,-0.2716,0.0016646,-0.2975,0.0016692,-0.3286,-0.3093,96,-0.4516,-0.5372,0.0037568,-0.5296,0.28263,-0.7521,-0.7117,0.030974,0.30759,-1.2915,-1.3787,0.034571,-1.5568,6,-1.5928,-1.6846,0.0054408,0.0031086,48,0.001075,12,0.084711,-0.1837,1.6786,0.07764,-0.1158,1.2601,-0.1288,0.40183,-0.1435,-0.1763,-0.1009,-0.2657,1.8637,0.0013821,0.10789,12,-0.2512,-0.2677,-0.2232,0.0018997,0.0016185,-0.314,-0.3286,0.0021734,-0.256,0.0015098,-0.3013,-0.2693,-0.1452,0.00084551,1.4673,-0.2853,-0.2492,0.0014713,0.0010638,-0.4302,-0.4603,-0.3083,0.0051122,-0.6873,-0.7521,0.029808,48,-1.3203,-1.4906,12,1.6786,-1.4758,-1.5254,0.047236,-1.5669,0.093602,-1.6639,-1.6898,0.023359,0.0048779,96,24,0.0010638,0.0006053,1.9185,0.00049904,0.13281,-0.1238,-0.164,0.11762,-0.1793,-0.1629,-0.1452,-0.1896,0.0014516,-0.2447,0.097371,0.066702,0.54977,-0.2512,-0.2767,0.077537,-0.2281,0.43527,-0.2657,-0.2582,-0.3013,0.16605,0.35068,0.00062106,1.5055,-0.2853,0.13281,-0.2492,-0.251,-0.3032,-0.3425,-0.3571,0.0012548,-0.4099,-0.5372,0.28995,0.0045485,-0.6213,-0.6873,24,-0.8057,-0.8086,0.033875,-1.4695,0.19848,0.066478,-1.5254,-1.5856,0.39454,-1.6975,1.1873,-1.6639,-1.633,0.0054408,0.0025586,24,0.00068341,1.6786,0.33097,0.20755,-0.164,-0.1158,1.4224,-0.1763,3,-0.182,-0.1789,0.00047206,0.00027845,-0.1238,-0.1009,0.089949,-0.1452,-0.1382,0.37535,0.81783,0.0012218,-0.2512,-0.2168,0.10281,0.0014516,-0.2732,-0.274,-0.2567,6,-0.314,-0.2845,96,0.089949,0.35068,0.0006053,-0.2853,-0.2916,-0.3425,0.0017691,-0.353,-0.3754,0.0012548,1.67,-0.397,-0.4637,-0.5372,0.0045485,-0.5781,12,0.0052207,-0.7671,-0.7521,-0.8086,6,0.031842,0.18693,-1.3556,-1.2915,-1.5254,0.033875,-1.468,12,-1.7053,-1.6898,0.011494,0.0048779,0.0014516,24,0.0010638,0.00049904,0.13274,0.096414,-0.1238,0.00036606,-0.0995,-0.1186,1.3715,-0.1464,-0.1435,2.0601,1.6786,-0.168,-0.1452,-0.1675,0.13921,-0.2464,-0.2235,48,1.9665,-0.2243,-0.2657,0.28995,-0.2492,-0.251,96,0.38173,0.18307,0.17983,-0.2801,-0.2943,0.0021555,-0.267,-0.2677,0.0017254,-0.2767,0.112,-0.3571,-0.3754,-0.4904,0.28995,-0.687,0.0052207,-0.8086,-0.8057,0.029808,0.11935,-1.2744,-1.3941,0.047236,-1.5568,6,0.0412,-1.5856,-1.5928,0.10789,-1.6338,-1.6898,0.038167,0.0048779,24,0.0010638,0.00089616,1.6786,0.0004537,3,-0.1522,-0.1056,1.4444,-0.1316,-0.1789,1.8637,-0.131,-0.1009,0.057215,-0.1452,0.0014713,-0.1844,-0.1675,0.0014516,3,-0.2235,-0.2464,0.19848,-0.2512,0.001137,-0.2582,-0.3013,96,0.8171,0.47163,-0.3571,-0.4559,0.35068,1.3932,-0.2853,0.23903,-0.2346,-0.2657,0.092192,-0.3093,-0.3642,0.0010638,0.44836,-0.4637,-0.3895,-0.502,0.0076301,-0.5688,0.46531,-0.8086,-0.7418,0.029808,-1.3556,0.044088,0.11117,-1.5254,-1.633,-1.7053,0.0054408,0.0048779,24,0.0010638,0.0004537,0.43693,-0.1238,-0.0862,0.2045,0.34034,0.075028,-0.1452,-0.168,6,-0.1733,-0.2232,1.9165,0.25314,0.00057128,-0.1435,-0.1316,-0.182,-0.1197,0.0014121,0.112,-0.2515,-0.2056,0.33616,-0.2732,-0.3013,96,0.0015261,0.00036606,-0.2471,-0.2797,48,0.07965,0.51716,-0.3032,-0.3286,-0.3571,0.077537,-0.4138,-0.3754,0.00042041,-0.3895,0.092192,-0.4904,-0.4637,0.049072,-0.5559,0.11861,0.20755,-0.7418,-0.6873,-0.7521,0.029808,-1.315,6,0.1308,-1.5254,-1.4758,24,-1.7053,-1.585,0.033612,0.0048779,24,0.001075,0.00044792,0.11289,0.00031778,-0.128,-0.1444,0.16233,6,-0.1002,-0.1238,-0.1316,-0.168,0.00068341,2.1023,-0.2117,-0.1452,0.37535,0.83955,-0.2281,6,-0.2732,-0.267,0.097371,-0.2722,-0.3154,96,0.00047206,0.14962,-0.2657,-0.251,48,0.37797,-0.2801,-0.3425,-0.3834,0.00042041,-0.3895,0.075028,-0.502,-0.4904,0.0045485,-0.6867,0.053012,0.48313,-0.7671,-0.7418,-0.8572,0.030974,1.5055,-1.3203,-1.3787,0.036826,0.0095007,-1.4758,24,-1.4484,-1.6094,6,-1.633,-1.6639,0.0054408,0.0048779,12,0.001075,1.8637,0.13527,0.23341,-0.168,-0.1382,1.5,-0.164,-0.1763,-0.1009,1.8637,0.0012548,-0.2235,0.0016185,-0.2626,0.066943,-0.2732,-0.2657,-0.1675,96,0.0006053,0.011998,-0.2853,-0.248,48,0.46683,0.090055,-0.2985,-0.2673,0.036227,-0.3425,-0.3154,-0.3754,0.0010638,0.112,-0.3774,-0.4302,0.099,-0.4904,-0.4904,0.0096853,-0.6867,0.46531,-0.8086,0.0099876,-0.6873,-0.7544,0.029808,48,0.046459,-1.2566,-1.2744,-1.4906,12,3,-1.5856,-1.4135,0.046459,-1.5568,48,-1.6639,-1.6388,0.0054408,0.0048779,48,0.0010638,0.00024797,-0.0862,24,1.4673,0.00030856,-0.164,0.00034262,-0.1288,-0.1251,0.11762,0.34034,-0.1452,0.0011277,1.9533,-0.1789,-0.1452,-0.2058,1.9165,-0.168,-0.1197,-0.2215,0.0022029,0.33257,0.0015306,-0.2056,0.0021734,-0.2464,1.6254,-0.267,-0.2732,-0.2975,-0.314,0.0015261,96,0.001043,-0.2449,-0.353,-0.3895,96,-0.4516,-0.5372,0.0096853,-0.7117,0.096414,-0.7671,-0.7468,0.030974,48,0.096414,-1.2744,-1.3495,-1.4906,0.034571,-1.5231,-1.5928,0.0054408,0.0048779,24,0.0010638,0.0004537,0.00038235,-0.164,3,-0.1288,0.00041431,-0.1158,-0.1238,1.5,-0.1197,1.9165,0.075028,-0.1485,0.10522,-0.1789,0.00087335,-0.168,-0.1629,-0.2088,0.19848,-0.2488,0.07764,-0.2767,-0.2716,96,0.0017691,0.00057944,0.056603,-0.2449,-0.2492,0.33097,48,-0.2801,-0.3083,-0.3093,0.52037,-0.4516,-0.3754,0.00044792,-0.4165,0.0011154,-0.4637,-0.4904,0.0037568,-0.5559,0.055398,-0.7319,-0.6873,0.011494,-0.8057,0.029808,6,-1.3203,-1.2566,0.044088,0.071634,24,-1.4621,-1.6338,0.14962,-1.6639,-1.5928,-1.7435,0.0054408,0.54977,0.0013178,48,-0.3571,0.16233,-0.4987,-0.4516,0.0076301,0.51143,-0.5559,-0.5688,-0.6873,96,0.0015306,24,0.00089616,0.20755,0.1996,0.0004537,-0.164,-0.1793,-0.1288,0.0004537,-0.1137,0.00036606,0.35068,-0.1403,-0.1435,0.33616,-0.1485,-0.1186,0.089949,0.0011647,-0.2058,-0.1687,0.112,-0.2447,-0.2117,0.00057944,-0.2492,-0.2853,12,-0.2767,-0.3083,0.00079989,-0.4165,-0.4637,0.033875,24,0.093995,-1.4484,-1.3556,-1.585,6,-1.5591,0.19848,-1.6338,-1.6898,0.0054408,0.0025586,48,0.0010638,0.00089616,1.6786,0.00027845,-0.1763,1.4673,-0.1172,-0.146,0.00087335,0.3614,-0.1403,-0.1238,-0.0993,0.071634,-0.2058,-0.1675,0.19848,0.12283,-0.2464,-0.2056,0.001137,0.43527,-0.2519,-0.2582,0.37535,0.056603,-0.2943,-0.267,0.43693,-0.3077,-0.3199,0.0012548,96,0.00057944,0.00043283,-0.2449,-0.2492,-0.3247,-0.403,96,-0.4603,-0.502,0.0045485,0.0076301,-0.5781,-0.6867,0.2612,-0.7494,-0.9623,0.029808,-1.2655,0.054882,-1.4894,12,-1.5856,0.10789,-1.6338,-1.6898,0.011494,0.0024423,0.0014516,48,0.0006053,0.17983,-0.168,0.13274,0.00045887,-0.1056,0.43527,0.00047206,-0.1444,-0.1452,-0.1837,0.00032227,-0.1763,-0.1629,1.991,0.10789,-0.2447,-0.2239,-0.1896,0.00040024,-0.2449,-0.3489,48,1.5986,0.23341,-0.2872,0.07965,-0.2582,-0.2677,0.0029698,-0.3013,-0.3154,0.07965,-0.4904,-0.4135,0.0045485,-0.6324,0.28995,0.010774,-0.6873,-0.7671,-0.8086,0.029808,48,0.029026,1.9165,-1.2566,-1.2744,-1.3203,-1.4906,0.016899,0.40183,-1.4758,-1.4894,0.112,1.6254,-1.6639,-1.6388,0.14209,-1.5254,-1.6129,0.0054408,0.0032607,24,0.00065697,0.00045536,1.6786,0.00049904,0.12688,0.3094,-0.1158,-0.1117,0.11117,-0.1288,-0.1435,-0.1485,0.096414,-0.132,-0.0935,12,-0.1767,-0.1452,0.0014713,0.0012961,-0.2629,0.12688,-0.2117,-0.2056,0.0018515,-0.2943,-0.267,96,0.0015261,0.10047,-0.2895,0.23903,-0.1842,-0.2657,0.089949,0.86188,-0.2801,-0.3286,-0.3663,0.084711,-0.5372,-0.4165,0.51725,0.058553,-0.7267,-0.7468,-0.4904,0.030974,48,0.20243,-1.2566,-1.3787,0.14702,-1.4906,-1.468,0.047236,-1.577,0.070425,-1.6338,-1.5856,0.023359,0.0048779,48,0.0010638,24,0.43693,0.14702,6,0.00031778,-0.1403,-0.12,-0.1452,0.15011,-0.1288,-0.164,0.25831,0.48331,-0.1942,-0.1731,-0.1197,-0.2215,0.0017691,12,0.0013178,-0.2519,-0.2281,-0.2938,0.0023758,-0.3032,-0.3111,0.0376,-0.2449,1.1873,96,-0.4516,-0.502,0.13281,-0.3428,96,-0.3754,-0.4555,0.11861,0.096414,-0.6402,-0.6867,-0.7468,0.030974,0.3094,-1.2744,-1.3787,0.11117,-1.5254,0.047236,0.034571,-1.5568,-1.577,0.0412,-1.6639,-1.7053,0.0054408,0.0032607,48,0.0010638,24,0.00045536,1.6786,0.12688,0.096414,0.19848,-0.1404,-0.1485,-0.1056,0.00038235,-0.164,-0.1288,-0.1009,0.17352,-0.1837,-0.1564,-0.2243,12,0.40183,0.080572,-0.2732,0.0013178,-0.2447,-0.2464,-0.2716,0.49117,1.3525,-0.3032,-0.3013,-0.3286,96,1.1191,-0.4516,0.0004537,-0.251,-0.2853,1.1639,-0.5372,0.112,-0.3774,-0.4165,0.51725,0.0099876,-0.6873,-0.7494,-0.5688,0.029808,0.19848,-1.2744,-1.3059,0.14209,-1.5254,1.1639,-1.5231,0.14962,0.32407,-1.6388,-1.6898,-1.5928,0.011494,0.0025586,48,0.00084551,0.00024797,-0.0862,0.00040024,-0.1842,0.00034262,0.11762,-0.1403,-0.1435,0.00068458,-0.1485,-0.168,0.0012548,0.3094,0.27129,-0.2235,-0.2657,1.5,-0.1197,0.0011277,-0.1629,0.00062106,-0.2232,-0.2117,0.37535,0.81783,-0.2168,0.0017254,-0.2736,-0.2657,12,0.46683,-0.2939,-0.2649,-0.2975,96,0.00084551,-0.2501,-0.353,0.066943,-0.3895,-0.4829,0.0037568,-0.5688,0.28995,0.49211,-0.6873,-0.7468,-0.8057,0.033612,-1.2915,0.034571,24,0.07764,-1.4689,-1.3203,0.029026,-1.468,-1.585,1.3243,-1.633,-1.5813,0.0054408,0.0048779,96,24,0.0011277,1.2534,-0.208,0.14181,6,-0.1404,12,-0.1813,-0.1793,0.33097,-0.1202,0.00036606,-0.1763,0.13921,-0.1452,-0.1316,0.0014516,1.9533,-0.2235,-0.2088,0.0029698,-0.3111,-0.267,0.0016646,0.066702,-0.2853,0.13818,-0.2492,-0.1842,-0.3754,0.0010638,0.066943,-0.3895,-0.4555,-0.5372,0.0076301,-0.5688,0.46531,-0.8854,0.0096853,-0.7117,-0.7468,0.029808,-1.3236,0.33257,0.22206,0.048481,-1.6338,0.034571,-1.5709,-1.577,-1.5254,0.14962,-1.6898,-1.6129,0.011494,0.0037568,24,0.00068341,0.00049904,0.13274,0.11861,-0.1158,-0.0862,-0.1435,0.27129,0.34034,0.18693,-0.1793,-0.1452,1.9665,0.00042041,-0.182,-0.1837,-0.2117,-0.1413,0.39639,0.12157,-0.2235,0.83955,-0.2512,0.0015098,-0.2464,-0.267,-0.3013,0.83955,0.16233,-0.4603,-0.3571,96,0.0012218,0.00055094,0.00029439,-0.251,-0.2657,-0.2243,0.13281,-0.3286,-0.3754,1.4673,-0.3774,-0.4302,0.0051122,-0.7418,-0.7569,0.033875,0.026297,-1.2744,0.099,-1.4484,-1.3787,0.020518,-1.4894,0.41314,1.6853,-1.7817,-1.6898,-1.5928,0.0054408,0.0032607,48,0.0010638,0.00024797,-0.0862,0.27728,0.24719,0.2045,3,-0.1768,0.075028,-0.1485,0.00050476,-0.1789,-0.1452,-0.1382,-0.182,-0.1197,24,0.0024423,0.0021734,0.0012369,0.13818,-0.2512,-0.2582,-0.2168,0.10047,-0.2732,-0.2716,-0.314,0.40704,-0.2938,-0.3425,1.1873,0.32407,0.050199,-0.4603,-0.4904,-0.5372,0.37535,-0.2681,0.00057944,-0.3895,-0.4637,0.50508,0.010774,-0.7418,-0.7671,-0.5688,0.11624,0.034571,-1.4906,0.0412,-1.6338,-1.7435,0.030974,-1.3787,0.022777,-1.4484,6,-1.5928,-1.577,0.0054408,0.0025586,48,0.0010638,24,0.096414,0.33257,0.001043,-0.1404,-0.1452,0.0010819,1.8397,-0.1778,-0.1837,-0.2058,0.12688,0.0004537,-0.1117,-0.1186,0.00031778,-0.164,-0.1288,-0.2243,0.39454,0.089949,-0.2987,0.07965,-0.2396,0.1672,-0.2447,-0.2677,0.43693,-0.2938,-0.3154,0.0012548,96,0.00047206,-0.251,-0.3083,-0.3895,0.17983,-0.4603,0.54977,-0.5372,-0.4904,0.0045485,-0.6277,0.28263,-0.7468,-0.9623,1.8949,0.029808,-1.3203,0.044088,0.112,-1.6388,48,-1.5928,-1.585,-1.7053,0.026297,-1.2655,-1.4484,0.011494,0.0037568,0.0017691,96,12,0.0010819,0.40183,0.00084551,0.12093,-0.1403,-0.1538,-0.1196,0.00041431,-0.1763,-0.1789,0.0015306,6,0.12464,-0.2056,-0.1675,-0.2339,0.097371,-0.2767,-0.2464,0.25831,48,-0.2215,0.00041661,-0.2492,-0.3083,-0.3013,0.001075,-0.4165,-0.4302,0.12157,0.0013821,-0.4516,-0.5559,48,0.0012369,-0.2677,0.39639,-0.314,-0.3425,-0.4904,0.099,-0.7671,-0.8057,0.52037,-0.7521,0.029026,-1.2566,96,0.035077,0.07336,-1.585,0.038167,-1.5568,-1.4894,0.059986,-1.6639,-1.5928,-1.6898,0.023359,0.0048779,0.53198,24,0.00089616,3,-0.1763,0.00041431,-0.1137,-0.1238,0.0010638,0.32021,-0.1675,0.0011154,-0.1837,-0.2117,3,-0.2145,0.063947,0.28995,-0.2732,-0.2767,0.37535,0.0017907,-0.2447,-0.2512,-0.2677,0.00086661,0.13274,0.00044792,-0.3329,-0.2801,48,-0.225,-0.251,0.0011647,0.0012548,-0.4637,-0.4516,0.07965,-0.3425,-0.3571,0.55603,-0.3895,-0.4302,0.049072,-0.5559,0.46531,-0.8086,0.0051122,-0.7267,-0.7671,0.029808,-1.2915,0.044088,0.011998,-1.4894,12,-1.5856,0.092192,-1.6338,-1.6639,-1.7817,0.011494,0.0048779,96,0.001075,0.10019,-0.2492,24,0.43527,0.20755,-0.166,0.00045887,-0.1137,-0.1403,0.14181,-0.1789,-0.1629,0.14962,-0.2657,-0.251,0.00068341,0.066943,2.0601,-0.2215,-0.2058,-0.1452,24,0.19848,0.13527,0.0012548,-0.2464,-0.2657,-0.2056,0.0023758,0.42537,0.23341,-0.2943,1.3243,-0.2677,-0.267,-0.3083,-0.3111,0.8171,-0.3571,0.049327,-0.3425,-0.3083,0.54977,-0.5372,0.0011154,-0.4637,-0.4904,-0.8086,0.030974,0.46683,0.029026,-1.2744,-1.3787,-1.4906,0.044088,0.33257,48,-1.577,-1.585,-1.6484,-1.7817,0.0054408,0.0048779,12,0.0010638,0.00068458,0.00038235,-0.1763,0.00049904,3,-0.1186,-0.0995,0.00034262,-0.1403,-0.1316,0.2045,0.066943,-0.2145,-0.168,-0.1197,0.19848,0.13527,-0.2464,-0.2235,-0.2943,0.81783,48,-0.3571,96,-0.4516,-0.4904,0.0012218,1.3932,-0.2853,-0.2243,1.791,0.43527,-0.3032,-0.3286,-0.353,0.058553,0.0099876,0.096414,-0.6402,-0.6873,-0.8086,-0.9623,1.5055,0.036826,0.38173,1.1639,-1.5568,-1.577,-1.4906,-1.7053,0.033875,0.20243,12,-1.3556,-1.2566,-1.3787,-1.5928,0.0054408,0.0025586,48,0.0010638,0.00089616,0.35068,12,0.00034262,0.00041431,-0.1288,-0.1404,-0.168,-0.1842,0.0004537,-0.0995,-0.1251,2.1023,0.46683,-0.2223,-0.1629,-0.1452,0.0017691,3,-0.2145,0.062715,-0.2625,-0.2281,0.30759,-0.2657,0.0019214,-0.322,0.0023758,-0.3032,-0.3111,96,0.00068458,-0.2492,0.00056327,-0.3247,-0.353,0.0010638,0.00042041,-0.403,-0.4302,-0.4962,0.0045485,-0.6867,0.28995,-0.7468,-0.9623,0.030974,0.20243,-1.2915,-1.3787,0.011998,-1.4894,1.4673,-1.633,-1.5928,0.011494,0.0048779,24,0.0012511,0.0006053,0.13281,0.3614,12,-0.1444,-0.1452,0.0004415,-0.1789,-0.2058,0.32021,-0.1117,0.13818,0.18465,-0.1186,-0.1382,-0.1763,-0.2232,1.9533,0.19848,0.12283,-0.2464,-0.2145,0.13274,0.071634,-0.2943,-0.2716,-0.314,-0.1675,0.059507,0.0017254,0.024212,-0.2801,1.8397,-0.2492,-0.2215,-0.3425,96,0.0011647,-0.4516,-0.3306,0.00042041,-0.4165,-0.4555,0.20755,0.15857,-0.7468,-0.6867,-0.8086,0.029808,24,-1.2566,-1.3712,0.036826,12,-1.5254,-1.585,-1.6639,0.033612,0.0025586,48,0.00089616,12,0.00038235,0.00026229,-0.1763,-0.164,0.00049904,0.39454,0.14702,-0.1158,-0.1288,-0.0995,0.00084551,0.0059814,-0.1403,-0.1724,-0.1009,-0.1818,0.0012548,0.27129,3,-0.2147,0.00056327,-0.1837,-0.1675,-0.1197,0.39454,0.83955,-0.2512,-0.2732,12,-0.2767,0.0026583,-0.3013,-0.3154,96,0.0014516,-0.2492,-0.4138,0.0015098,-0.4904,-0.5196,0.0049032,-0.5688,-0.8057,0.033875,24,-1.3787,0.39639,-1.6388,-1.468,0.19848,-1.5813,1.2601,-1.6639,-1.6898,0.011494,0.0032607,24,0.0010638,0.00045536,0.00084551,0.13281,0.41314,-0.1403,-0.1778,3,-0.1316,-0.0995,-0.0993,0.43527,0.17983,-0.1678,-0.1452,-0.1767,6,0.91149,-0.3027,-0.2716,-0.2677,0.059507,0.33097,0.0010638,-0.2449,-0.2801,-0.3247,96,-0.3571,0.0010638,-0.4234,-0.5138,0.0076301,-0.5688,0.0049032,0.2943,-0.6873,-0.7117,0.28995,0.48313,-0.7671,-0.7418,-0.8057,0.038896,-1.2915,0.029808,-1.3556,12,0.036826,-1.4484,-1.633,0.096414,-1.6388,-1.6898,0.0054408,0.0024423,48,0.0011154,1.2534,-0.2582,6,0.00057944,-0.1186,-0.1316,0.12688,0.00034262,-0.1158,0.3614,-0.1485,-0.1452,-0.1736,0.0012548,2.1023,0.1672,-0.2243,-0.2215,-0.2058,0.83955,0.0012369,-0.2512,-0.2056,0.0029698,0.054288,0.33097,-0.2943,-0.2938,0.0018997,-0.274,-0.2716,-0.3425,0.0376,-0.2853,0.0017254,0.00042041,-0.403,0.10522,-0.4596,0.33097,-0.4138,-0.4302,-0.4603,0.0032607,-0.567,24,0.028404,-0.7671,-0.7521,-0.8086,0.033612,-1.0486,0.030974,12,-1.3787,-1.468,0.042945,-1.5568,6,-1.5856,-1.6898}	{48,41,28,19,6,0,12,9,0,11,0,0,18,15,0,17,0,0,0,27,26,23,0,25,0,0,0,0,38,31,0,33,0,37,36,0,0,0,40,0,0,43,0,47,46,0,0,0,52,51,0,0,60,57,56,0,0,59,0,0,0,109,102,89,82,75,72,69,0,71,0,0,74,0,0,77,0,81,80,0,0,0,84,0,88,87,0,0,0,95,92,0,94,0,0,99,98,0,0,101,0,0,108,105,0,107,0,0,0,113,112,0,0,115,0,117,0,119,0,0,170,165,154,143,136,131,128,0,130,0,0,135,134,0,0,0,142,139,0,141,0,0,0,149,146,0,148,0,0,151,0,153,0,0,160,159,158,0,0,0,162,0,164,0,0,169,168,0,0,0,178,177,176,175,0,0,0,0,182,181,0,0,184,0,186,0,0,237,230,215,210,195,194,0,0,207,206,201,200,0,0,205,204,0,0,0,0,209,0,0,214,213,0,0,0,217,0,227,226,223,222,0,0,225,0,0,0,229,0,0,234,233,0,0,236,0,0,239,0,243,242,0,0,247,246,0,0,0,292,265,260,257,254,0,256,0,0,259,0,0,264,263,0,0,0,285,280,271,270,0,0,277,276,275,0,0,0,279,0,0,282,0,284,0,0,289,288,0,0,291,0,0,302,299,296,0,298,0,0,301,0,0,304,0,306,0,308,0,310,0,0,359,352,341,328,325,322,321,320,0,0,0,324,0,0,327,0,0,334,333,332,0,0,0,336,0,340,339,0,0,0,343,0,347,346,0,0,351,350,0,0,0,356,355,0,0,358,0,0,363,362,0,0,367,366,0,0,373,370,0,372,0,0,0,426,417,402,395,390,381,0,385,384,0,0,389,388,0,0,0,394,393,0,0,0,397,0,401,400,0,0,0,412,411,410,409,408,0,0,0,0,0,416,415,0,0,0,425,424,423,422,0,0,0,0,0,430,429,0,0,436,433,0,435,0,0,0,487,482,443,442,0,0,469,460,459,450,449,0,0,456,455,454,0,0,0,458,0,0,0,464,463,0,0,468,467,0,0,0,479,474,473,0,0,476,0,478,0,0,481,0,0,484,0,486,0,0,495,490,0,492,0,494,0,0,499,498,0,0,501,0,0,546,543,528,525,522,515,512,511,0,0,514,0,0,521,518,0,520,0,0,0,524,0,0,527,0,0,532,531,0,0,542,537,536,0,0,539,0,541,0,0,0,545,0,0,550,549,0,0,558,557,554,0,556,0,0,0,560,0,562,0,564,0,0,619,612,601,580,579,572,0,578,577,576,0,0,0,0,0,588,587,586,585,0,0,0,0,592,591,0,0,600,597,596,0,0,599,0,0,0,605,604,0,0,611,608,0,610,0,0,0,616,615,0,0,618,0,0,621,0,625,624,0,0,627,0,0,678,673,656,653,652,639,638,637,0,0,0,651,648,643,0,645,0,647,0,0,650,0,0,0,0,655,0,0,670,663,660,0,662,0,0,669,668,667,0,0,0,0,672,0,0,675,0,677,0,0,682,681,0,0,684,0,686,0,688,0,0,745,738,727,718,717,700,699,698,0,0,0,708,703,0,707,706,0,0,0,716,715,712,0,714,0,0,0,0,0,722,721,0,0,726,725,0,0,0,731,730,0,0,737,734,0,736,0,0,0,740,0,744,743,0,0,0,747,0,753,750,0,752,0,0,0,806,799,788,777,776,769,764,763,0,0,768,767,0,0,0,771,0,773,0,775,0,0,0,781,780,0,0,783,0,785,0,787,0,0,796,793,792,0,0,795,0,0,798,0,0,801,0,805,804,0,0,0,810,809,0,0,812,0,814,0,816,0,0,863,854,847,840,825,824,0,0,827,0,833,830,0,832,0,0,839,836,0,838,0,0,0,846,843,0,845,0,0,0,851,850,0,0,853,0,0,858,857,0,0,860,0,862,0,0,869,868,867,0,0,0,875,872,0,874,0,0,877,0,0,928,923,910,899,896,887,886,0,0,895,892,891,0,0,894,0,0,0,898,0,0,905,902,0,904,0,0,907,0,909,0,0,918,917,916,915,0,0,0,0,920,0,922,0,0,927,926,0,0,0,934,933,932,0,0,0,942,941,938,0,940,0,0,0,0,997,992,977,964,963,960,959,952,0,956,955,0,0,958,0,0,0,962,0,0,0,966,0,972,969,0,971,0,0,976,975,0,0,0,989,980,0,988,985,984,0,0,987,0,0,0,991,0,0,994,0,996,0,0,1001,1000,0,0,1007,1004,0,1006,0,0,0,1060,1055,1044,1031,1026,1025,1018,1017,0,0,1020,0,1022,0,1024,0,0,0,1030,1029,0,0,0,1041,1038,1035,0,1037,0,0,1040,0,0,1043,0,0,1046,0,1050,1049,0,0,1054,1053,0,0,0,1059,1058,0,0,0,1064,1063,0,0,1066,0,1068,0,0,1121,1116,1101,1100,1095,1090,1087,1084,1079,0,1083,1082,0,0,0,1086,0,0,1089,0,0,1094,1093,0,0,0,1099,1098,0,0,0,0,1113,1108,1105,0,1107,0,0,1110,0,1112,0,0,1115,0,0,1118,0,1120,0,0,1125,1124,0,0,1127,0,1129,0,0,1176,1173,1164,1147,1146,1137,0,1145,1140,0,1142,0,1144,0,0,0,0,1163,1154,1153,1152,0,0,0,1158,1157,0,0,1160,0,1162,0,0,0,1168,1167,0,0,1172,1171,0,0,0,1175,0,0,1180,1179,0,0,1184,1183,0,0,1186,0,1188,0,0,1239,1232,1229,1218,1205,1204,1203,1200,1199,0,0,1202,0,0,0,0,1207,0,1217,1212,1211,0,0,1214,0,1216,0,0,0,1228,1227,1226,1223,0,1225,0,0,0,0,0,1231,0,0,1236,1235,0,0,1238,0,0,1241,0,1245,1244,0,0,1247,0,1249,0,0,1306,1299,1284,1271,1264,1259,1258,0,0,1261,0,1263,0,0,1268,1267,0,0,1270,0,0,1281,1276,1275,0,0,1280,1279,0,0,0,1283,0,0,1294,1291,1290,1289,0,0,0,1293,0,0,1298,1297,0,0,0,1301,0,1305,1304,0,0,0,1312,1311,1310,0,0,0,1314,0,1316,0,0,1367,1362,1347,1340,1337,1332,1329,1326,0,1328,0,0,1331,0,0,1336,1335,0,0,0,1339,0,0,1344,1343,0,0,1346,0,0,1361,1356,1353,1352,0,0,1355,0,0,1358,0,1360,0,0,0,1364,0,1366,0,0,1371,1370,0,0,1373,0,1377,1376,0,0,1379,0,0,1434,1429,1410,1401,1396,1393,1390,1389,0,0,1392,0,0,1395,0,0,1398,0,1400,0,0,1405,1404,0,0,1407,0,1409,0,0,1424,1415,1414,0,0,1421,1418,0,1420,0,0,1423,0,0,1428,1427,0,0,0,1431,0,1433,0,0,1436,0,1440,1439,0,0,0,1497,1490,1471,1464,1449,1448,0,0,1457,1454,1453,0,0,1456,0,0,1463,1462,1461,0,0,0,0,1468,1467,0,0,1470,0,0,1485,1476,1475,0,0,1482,1481,1480,0,0,0,1484,0,0,1487,0,1489,0,0,1492,0,1496,1495,0,0,0,1499,0,1503,1502,0,0,1505,0,0,1556,1549,1534,1521,1520,1515,1514,0,0,1519,1518,0,0,0,0,1525,1524,0,0,1531,1528,0,1530,0,0,1533,0,0,1544,1539,1538,0,0,1543,1542,0,0,0,1546,0,1548,0,0,1551,0,1555,1554,0,0,0,1560,1559,0,0,1566,1563,0,1565,0,0,1568,0,0,1619,1612,1591,1582,1581,1578,1577,0,0,1580,0,0,0,1590,1585,0,1587,0,1589,0,0,0,1605,1596,1595,0,0,1604,1601,1600,0,0,1603,0,0,0,1609,1608,0,0,1611,0,0,1614,0,1616,0,1618,0,0,1625,1624,1623,0,0,0,1629,1628,0,0,1631,0,1633,0,0,1684,1679,1670,1659,1640,0,1658,1647,1644,0,1646,0,0,1655,1650,0,1654,1653,0,0,0,1657,0,0,0,1669,1668,1663,0,1665,0,1667,0,0,0,0,1676,1675,1674,0,0,0,1678,0,0,1681,0,1683,0,0,1690,1689,1688,0,0,0,1692,0,0,1745,1740,1721,1716,1705,1700,0,1702,0,1704,0,0,1707,0,1715,1710,0,1712,0,1714,0,0,0,1718,0,1720,0,0,1735,1732,1727,1726,0,0,1731,1730,0,0,0,1734,0,0,1737,0,1739,0,0,1742,0,1744,0,0,1747,0,1751,1750,0,0,1759,1756,1755,0,0,1758,0,0,0,1808,1773,1768,1765,0,1767,0,0,1772,1771,0,0,0,1805,1802,1799,1792,1783,1782,1781,0,0,0,1785,0,1789,1788,0,0,1791,0,0,1796,1795,0,0,1798,0,0,1801,0,0,1804,0,0,1807,0,0,1814,1813,1812,0,0,0,1816,0,1818,0,0,1871,1864,1853,1838,1835,1830,1827,0,1829,0,0,1834,1833,0,0,0,1837,0,0,1842,1841,0,0,1846,1845,0,0,1850,1849,0,0,1852,0,0,1861,1860,1859,1858,0,0,0,0,1863,0,0,1868,1867,0,0,1870,0,0,1873,0,1875,0,1877,0,1879,0,0,1926,1919,1906,1903,1898,1887,0,1895,1890,0,1894,1893,0,0,0,1897,0,0,1902,1901,0,0,0,1905,0,0,1916,1913,1910,0,1912,0,0,1915,0,0,1918,0,0,1921,0,1925,1924,0,0,0,1934,1933,1932,1931,0,0,0,0,1938,1937,0,0,1942,1941,0,0,1944,0,0,1995,1990,1975,1966,1963,1960,1959,1956,1955,0,0,1958,0,0,0,1962,0,0,1965,0,0,1972,1969,0,1971,0,0,1974,0,0,1987,1982,1979,0,1981,0,0,1986,1985,0,0,0,1989,0,0,1994,1993,0,0,0,2003,2000,1999,0,0,2002,0,0,2005,0,2007,0,0,2054,2049,2038,2029,2028,2023,2020,2019,2018,0,0,0,2022,0,0,2027,2026,0,0,0,0,2035,2034,2033,0,0,0,2037,0,0,2040,0,2044,2043,0,0,2046,0,2048,0,0,2053,2052,0,0,0,2058,2057,0,0,2060,0,2064,2063,0,0,2066,0,0,2117,2112,2101,2088,2087,2084,2083,2080,2079,2078,0,0,0,2082,0,0,0,2086,0,0,0,2096,2095,2092,0,2094,0,0,0,2100,2099,0,0,0,2107,2104,0,2106,0,0,2109,0,2111,0,0,2116,2115,0,0,0,2121,2120,0,0,2123,0,2125,0,2129,2128,0,0,0,2182,2175,2168,2145,2136,0,2138,0,2142,2141,0,0,2144,0,0,2157,2150,2149,0,0,2152,0,2154,0,2156,0,0,2163,2160,0,2162,0,0,2167,2166,0,0,0,2172,2171,0,0,2174,0,0,2177,0,2181,2180,0,0,0,2184,0,2192,2189,2188,0,0,2191,0,0,2194,0,0,2241,2234,2229,2222,2215,2202,0,2208,2205,0,2207,0,0,2210,0,2212,0,2214,0,0,2219,2218,0,0,2221,0,0,2228,2225,0,2227,0,0,0,2233,2232,0,0,0,2236,0,2238,0,2240,0,0,2243,0,2251,2250,2247,0,2249,0,0,0,2253,0,0,2304,2301,2284,2275,2264,2263,2262,0,0,0,2274,2269,2268,0,0,2273,2272,0,0,0,0,2283,2278,0,2280,0,2282,0,0,0,2288,2287,0,0,2298,2295,2294,2293,0,0,0,2297,0,0,2300,0,0,2303,0,0,2310,2307,0,2309,0,0,2312,0,2316,2315,0,0,0,2367,2362,2351,2336,2323,0,2335,2334,2333,2328,0,2330,0,2332,0,0,0,0,0,2348,2347,2344,2343,2342,0,0,0,2346,0,0,0,2350,0,0,2357,2356,2355,0,0,0,2359,0,2361,0,0,2366,2365,0,0,0,2373,2370,0,2372,0,0,2375,0,2377,0,2379,0,0,2430,2425,2414,2403,2402,2395,2390,2389,0,0,2394,2393,0,0,0,2399,2398,0,0,2401,0,0,0,2411,2406,0,2408,0,2410,0,0,2413,0,0,2420,2419,2418,0,0,0,2422,0,2424,0,0,2427,0,2429,0,0,2440,2433,0,2439,2436,0,2438,0,0,0,2442,0,0,2491,2488,2477,2474,2467,2458,2455,2454,2453,0,0,0,2457,0,0,2464,2463,2462,0,0,0,2466,0,0,2473,2470,0,2472,0,0,0,2476,0,0,2481,2480,0,0,2487,2484,0,2486,0,0,0,2490,0,0,2493,0,2495,0,2505,2502,2499,0,2501,0,0,2504,0,0,0,2558,2551,2548,2533,2516,2513,0,2515,0,0,2522,2519,0,2521,0,0,2524,0,2528,2527,0,0,2532,2531,0,0,0,2541,2538,2537,0,0,2540,0,0,2545,2544,0,0,2547,0,0,2550,0,0,2553,0,2555,0,2557,0,0,2560,0,2568,2563,0,2565,0,2567,0,0,0,2621,2620,2615,2588,2575,0,2585,2582,2579,0,2581,0,0,2584,0,0,2587,0,0,2594,2593,2592,0,0,0,2610,2601,2600,2599,0,0,0,2609,2608,2605,0,2607,0,0,0,0,2612,0,2614,0,0,2617,0,2619,0,0,0,2627,2626,2625,0,0,0,2633,2632,2631,0,0,0,0,2680,2673,2658,2653,2648,2641,0,2645,2644,0,0,2647,0,0,2652,2651,0,0,0,2657,2656,0,0,0,2664,2661,0,2663,0,0,2668,2667,0,0,2672,2671,0,0,0,2679,2678,2677,0,0,0,0,2688,2687,2686,2685,0,0,0,0,2694,2693,2692,0,0,0,0,2745,2740,2729,2716,2711,2708,2707,2706,2705,0,0,0,0,2710,0,0,2715,2714,0,0,0,2722,2719,0,2721,0,0,2724,0,2726,0,2728,0,0,2735,2732,0,2734,0,0,2739,2738,0,0,0,2742,0,2744,0,0,2749,2748,0,0,2751,0,2753,0,0,2806,2801,2786,2775,2774,2767,2764,2763,0,0,2766,0,0,2769,0,2773,2772,0,0,0,0,2785,2780,2779,0,0,2784,2783,0,0,0,0,2794,2793,2790,0,2792,0,0,0,2798,2797,0,0,2800,0,0,2805,2804,0,0,0,2810,2809,0,0,2814,2813,0,0,0,2863,2860,2853,2836,2835,2824,2823,0,0,2830,2829,2828,0,0,0,2834,2833,0,0,0,0,2844,2843,2840,0,2842,0,0,0,2848,2847,0,0,2850,0,2852,0,0,2857,2856,0,0,2859,0,0,2862,0,0,2869,2866,0,2868,0,0,2871,0,2873,0,0,2920,2909,2898,2893,2888,2887,2884,2883,0,0,2886,0,0,0,2892,2891,0,0,0,2897,2896,0,0,0,2904,2903,2902,0,0,0,2906,0,2908,0,0,2911,0,2915,2914,0,0,2919,2918,0,0,0,2922,0,2924,0,2928,2927,0,0,2930,0,0,2985,2978,2967,2948,2937,0,2941,2940,0,0,2947,2944,0,2946,0,0,0,2954,2953,2952,0,0,0,2958,2957,0,0,2966,2963,2962,0,0,2965,0,0,0,2969,0,2977,2972,0,2974,0,2976,0,0,0,2980,0,2984,2983,0,0,0,2987,0,2991,2990,0,0,2993,0,2995,0,0}	root	2026-12-31 05:30:28.133408+00
\.

COPY sjoule_data.node_days (day, cluster, node, covered_us, job_uj, idle_uj, ghost_uj, estimated_uj, priced, emitted) FROM stdin;
2023-09-06 00:00:00+00	sandbox	g1	900000000	320000000000	65000000000	15000000000	20000000000	96000000000.000	76800000000000.00
2023-10-01 00:00:00+00	sandbox	g1	900000000	320000000000	65000000000	15000000000	20000000000	96000000000.000	76800000000000.00
2023-10-05 00:00:00+00	sandbox	g1	900000000	320000000000	65000000000	15000000000	20000000000	96000000000.000	76800000000000.00
2023-11-14 00:00:00+00	sandbox	b	60000000	5	2	0	0	1.500	1200.00
2023-11-15 00:00:00+00	sandbox	a	60000000	5	2	0	0	1.500	1200.00
2023-11-15 00:00:00+00	sandbox	b	60000000	5	2	0	0	1.500	1200.00
2023-11-14 00:00:00+00	sandbox	a	60000000	5	2	0	0	1.500	1200.00
\.

COPY sjoule_data.node_gpus (cluster, node, meter, gpu, gpu_index, model, floor_w, floor_source, fault, heard_at) FROM stdin;
sandbox	g1	gpu0	GPU-1	0	H100	70	learnt	\N	2026-12-31 05:30:27.254834+00
\.

COPY sjoule_data.node_lives (cluster, node, first_at, last_day) FROM stdin;
sandbox	g1	2023-09-06 11:45:00+00	2023-10-05 00:00:00+00
sandbox	a	2023-11-14 22:00:00+00	2023-11-15 00:00:00+00
sandbox	b	2023-11-14 22:00:00+00	2023-11-15 00:00:00+00
\.

COPY sjoule_data.node_quarters_2023_09 (cluster, node, quarter, metered_uj, idle_uj, ghost_uj, estimated_uj, span_us, covered_us) FROM stdin;
sandbox	g1	2023-09-06 11:45:00+00	400000000000	65000000000	15000000000	20000000000	900000000	900000000
sandbox	g1	2023-09-07 11:45:00+00	400000000000	65000000000	15000000000	20000000000	900000000	900000000
\.

COPY sjoule_data.node_quarters_2023_10 (cluster, node, quarter, metered_uj, idle_uj, ghost_uj, estimated_uj, span_us, covered_us) FROM stdin;
sandbox	g1	2023-10-05 10:00:00+00	400000000000	65000000000	15000000000	20000000000	900000000	900000000
\.

COPY sjoule_data.node_quarters_2023_11 (cluster, node, quarter, metered_uj, idle_uj, ghost_uj, estimated_uj, span_us, covered_us) FROM stdin;
sandbox	a	2023-11-15 23:00:00+00	7	2	0	0	60000000	60000000
sandbox	b	2023-11-15 23:00:00+00	7	2	0	0	60000000	60000000
sandbox	a	2023-11-14 22:00:00+00	7	2	0	0	60000000	60000000
sandbox	b	2023-11-14 22:00:00+00	7	2	0	0	60000000	60000000
\.

COPY sjoule_data.node_types (cluster, node, node_type, processor, cpus, estimate_basis, estimate_error, meter_doubt, heard_at) FROM stdin;
sandbox	g1	xeon-8	Xeon	8	tdp	0.3	\N	2026-12-31 05:30:27.254834+00
\.

COPY sjoule_data.nodes (cluster, node, version, floors, heard_at) FROM stdin;
sandbox	g1	0.1.0	{"cpu": 80}	2026-12-31 05:30:27.254834+00
\.

COPY sjoule_data.pages (part_id, offset_us, adopted_at, width_us, uj) FROM stdin;
100	0	0	300000000	{120000000000,200000000000}
101	0	0	300000000	{120000000000,200000000000}
102	0	0	300000000	{120000000000,200000000000}
1	0	0	60000000	{5}
2	0	0	60000000	{5}
3	0	0	60000000	{5}
4	0	0	60000000	{5}
\.

COPY sjoule_data.part_counters (part_id, name, value) FROM stdin;
100	cycles	10000000000000
100	instructions	20000000000000
101	instructions	20000000000000
101	cycles	10000000000000
102	instructions	20000000000000
102	cycles	10000000000000
\.

COPY sjoule_data.part_dvfs (part_id, mode, keep, overhead, applied, reason, stopped_by, signal, watched_s, probe_s, cpu_s, lost_s, lost_low_s, lost_high_s, saved_j, saved_low_j, saved_high_j, time_at, curves) FROM stdin;
100	on	0.98	t	t	\N	\N	FLOPs	600	9	0.1	6	4	8	9000	7000	11000	[{"khz": 2400000, "seconds": 500}, {"khz": 3000000, "seconds": 100}]	[]
101	on	0.98	t	t	\N	\N	FLOPs	600	9	0.1	6	4	8	9000	7000	11000	[{"khz": 2400000, "seconds": 500}, {"khz": 3000000, "seconds": 100}]	[]
102	on	0.98	t	t	\N	\N	FLOPs	600	9	0.1	6	4	8	9000	7000	11000	[{"khz": 2400000, "seconds": 500}, {"khz": 3000000, "seconds": 100}]	[]
\.

COPY sjoule_data.part_gpus (part_id, gpu_index, name, uj, shared_uj, covered_us, told_us, busy_us, idle_uj) FROM stdin;
100	0	GPU-1	200000000000	0	600000000	600000000	30000000	30000000000
101	0	GPU-1	200000000000	0	600000000	600000000	30000000	30000000000
102	0	GPU-1	200000000000	0	600000000	600000000	30000000	30000000000
\.

COPY sjoule_data.part_phases (part_id, name, used, time_us, script_us, calls, first_us, flops, declared, work, unit, dropped, markers, resolution_us) FROM stdin;
100	solve	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	600000000	0	1	1694000700000000	2e+15	0	100	steps	0	1	1000000
101	solve	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	600000000	0	1	1694087100000000	2e+15	0	100	steps	0	1	1000000
102	solve	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	600000000	0	1	1696500000000000	2e+15	0	100	steps	0	1	1000000
\.

COPY sjoule_data.part_profiles (part_id, node_type, peak_khz, cores, app, app_cpu_us, cpu_us, queued_us, busiest_us, blocked_us, whole, estimate_basis, estimate_error) FROM stdin;
100	xeon-8	3000000	8	solve	4000000000	4000000000	0	550000000	0	t	tdp	0.3
101	xeon-8	3000000	8	solve	4000000000	4000000000	0	550000000	0	t	tdp	0.3
\.

COPY sjoule_data.part_quarters_2023_09 (part_id, quarter, cluster, node, used) FROM stdin;
100	2023-09-06 11:45:00+00	sandbox	g1	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
101	2023-09-07 11:45:00+00	sandbox	g1	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
\.

COPY sjoule_data.part_quarters_2023_10 (part_id, quarter, cluster, node, used) FROM stdin;
102	2023-10-05 10:00:00+00	sandbox	g1	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
\.

COPY sjoule_data.part_quarters_2023_11 (part_id, quarter, cluster, node, used) FROM stdin;
3	2023-11-15 23:00:00+00	sandbox	a	(5,,,,,,,,60000000,)
4	2023-11-15 23:00:00+00	sandbox	b	(5,,,,,,,,60000000,)
1	2023-11-14 22:00:00+00	sandbox	a	(5,,,,,,,,60000000,)
2	2023-11-14 22:00:00+00	sandbox	b	(5,,,,,,,,60000000,)
\.

COPY sjoule_data.part_spans (part_id, start_us, end_us, name, uj) FROM stdin;
100	1694000700000000	1694001300000000	solve	320000000000
101	1694087100000000	1694087700000000	solve	320000000000
102	1696500000000000	1696500600000000	solve	320000000000
\.

COPY sjoule_data.part_steps (part_id, step, name, nnodes, cpus, start_time, until_time, ended, status, used) FROM stdin;
100	0	solve	1	8	2023-09-06 11:45:00+00	2023-09-06 11:55:00+00	t	0	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
101	0	solve	1	8	2023-09-07 11:45:00+00	2023-09-07 11:55:00+00	t	0	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
102	0	solve	1	8	2023-10-05 10:00:00+00	2023-10-05 10:10:00+00	t	0	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)
1	-1	\N	\N	\N	\N	\N	f	\N	(5,,,,,,,,,)
4	-1	\N	\N	\N	\N	\N	f	\N	(5,,,,,,,,,)
3	-1	\N	\N	\N	\N	\N	f	\N	(5,,,,,,,,,)
2	-1	\N	\N	\N	\N	\N	f	\N	(5,,,,,,,,,)
\.

COPY sjoule_data.part_stretches (part_id, from_us, resolution_us, list) FROM stdin;
100	1694000700000000	1000000	[{"ipc": 2, "kind": "compute", "name": "A", "cpu_uj": 90000000000, "end_us": 1694001300000000, "gpu_uj": 200000000000, "mem_uj": 10000000000, "other_uj": 20000000000, "parts_uj": 0, "start_us": 1694000700000000, "shared_uj": 0, "covered_us": 600000000, "estimated_uj": 20000000000, "suspended_us": 0, "integrated_uj": 0}]
101	1694087100000000	1000000	[{"ipc": 2, "kind": "compute", "name": "A", "cpu_uj": 90000000000, "end_us": 1694087700000000, "gpu_uj": 200000000000, "mem_uj": 10000000000, "other_uj": 20000000000, "parts_uj": 0, "start_us": 1694087100000000, "shared_uj": 0, "covered_us": 600000000, "estimated_uj": 20000000000, "suspended_us": 0, "integrated_uj": 0}]
102	1696500000000000	1000000	[{"ipc": 2, "kind": "compute", "name": "A", "cpu_uj": 90000000000, "end_us": 1696500600000000, "gpu_uj": 200000000000, "mem_uj": 10000000000, "other_uj": 20000000000, "parts_uj": 0, "start_us": 1696500000000000, "shared_uj": 0, "covered_us": 600000000, "estimated_uj": 20000000000, "suspended_us": 0, "integrated_uj": 0}]
\.

COPY sjoule_data.part_work (part_id, step, hardware, cpu_flops, gpu_flops, fp64, fp32, fp16, cpu_us, cpu_blind_us, gpu_us, gpu_blind_us, declared, declared_precision) FROM stdin;
100	0	H100	10000000000000	2e+15	2e+15	0	0	4000000000	0	30000000	0	0	\N
101	0	H100	10000000000000	2e+15	2e+15	0	0	4000000000	0	30000000	0	0	\N
102	0	H100	10000000000000	2e+15	2e+15	0	0	4000000000	0	30000000	0	0	\N
\.

COPY sjoule_data.parts (id, run_id, node, cpus, start_time, until_time, ended, lost, paused, interval_us, used, first_quarter, last_quarter, thinned) FROM stdin;
100	1	g1	8	2023-09-06 11:45:00+00	2023-09-06 11:55:00+00	t	f	f	1000000	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	2023-09-06 11:45:00+00	2023-09-06 11:45:00+00	f
101	3	g1	8	2023-09-07 11:45:00+00	2023-09-07 11:55:00+00	t	f	f	1000000	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	2023-09-07 11:45:00+00	2023-09-07 11:45:00+00	f
102	4	g1	8	2023-10-05 10:00:00+00	2023-10-05 10:10:00+00	f	f	f	1000000	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	2023-10-05 10:00:00+00	2023-10-05 10:00:00+00	f
1	5	a	\N	2023-11-14 22:13:20+00	2023-11-14 22:14:20+00	t	f	f	\N	(5,,,,,,,,60000000,)	2023-11-14 22:00:00+00	2023-11-14 22:00:00+00	f
2	5	b	\N	2023-11-14 22:13:20+00	2023-11-14 22:14:20+00	t	f	f	\N	(5,,,,,,,,60000000,)	2023-11-14 22:00:00+00	2023-11-14 22:00:00+00	f
3	6	a	\N	2023-11-15 23:13:20+00	2023-11-15 23:14:20+00	t	f	f	\N	(5,,,,,,,,60000000,)	2023-11-15 23:00:00+00	2023-11-15 23:00:00+00	f
4	6	b	\N	2023-11-15 23:13:20+00	2023-11-15 23:14:20+00	t	f	f	\N	(5,,,,,,,,60000000,)	2023-11-15 23:00:00+00	2023-11-15 23:00:00+00	f
\.

COPY sjoule_data.permits (cluster, action, granted_at) FROM stdin;
sandbox	reset-clocks	2026-12-31 05:30:25.88028+00
\.

COPY sjoule_data.power_samples (cluster, node, slot, node_type, scope, workload, time_s, user_pct, system_pct, iowait_pct, ctx_per_s, clock_ghz, power_w) FROM stdin;
sandbox	g1	1	xeon-8	node	solve	1696500000	80	2	\N	\N	\N	530
\.

COPY sjoule_data.refused (received_at, reason, body) FROM stdin;
2026-12-31 05:30:27.320333+00	PostgreSQL: invalid input syntax for type integer: "two"	{"stream":103,"seq":1,"cluster":"sandbox","node":"a","quarter_s":1696500000,"ledger":{"metered_uj":7,"idle_uj":2,"estimated_uj":0,"span_us":60000000,"covered_us":60000000},"steps":[{"part":103,"step":-1,"used":{"cpu_uj":5}}],"pages":[{"part":103,"offset_us":0,"adopted_at":0,"width_us":60000000,"uj":[5]}],"jobs":[{"part":103,"job_id":103,"restart":0,"uid":61001,"nodes_hash":1,"nnodes":"two","start_us":1696500000000000,"until_us":1696500060000000,"ended":true,"facts":{"user_name":"old-name"},"used":{"cpu_uj":5,"covered_us":60000000}}]}
\.

COPY sjoule_data.run_cei (run_id, flops, flops_source, "precision", hardware, cei, bin) FROM stdin;
1	2.01e+15	estimated	FP64	H100	6.28125	184
3	2.01e+15	estimated	FP64	H100	6.28125	184
\.

COPY sjoule_data.run_notes (run_id, holder_id, hour, saved_uj, eligible_time, limit_min, step_lines) FROM stdin;
1	5	2023-09-06 11:00:00+00	9000000000	\N	60	.(0,solve,,0,1,8,1694000700,1694001300,600,320000,estimated)
2	6	2023-09-07 15:00:00+00	0	\N	\N	.(-3,batch,FAILED,256,1,,1694100000,1694103600,3600,900000,imported)
3	5	2023-09-07 11:00:00+00	9000000000	\N	60	.(0,solve,,0,1,8,1694087100,1694087700,600,320000,estimated)
4	5	2023-10-05 10:00:00+00	0	\N	\N	\N
5	7	2023-11-14 22:00:00+00	0	\N	\N	.(-1,,,,2,,,,60,0,measured)
6	7	2023-11-15 23:00:00+00	0	\N	\N	.(-1,,,,2,,,,60,0,measured)
7	8	2023-11-14 22:00:00+00	0	\N	\N	
8	8	2023-11-14 23:00:00+00	0	\N	\N	
\.

COPY sjoule_data.run_runtimes (run_id, cluster, node_type, app, basis, cores, clock_ghz, ideal_s, elapsed_s, efficiency, core_imbalance, node_imbalance, pred_s, pred_low_s, pred_high_s, model_version, slow_cause, slow_detail, not_judged, teaches) FROM stdin;
1	sandbox	xeon-8	solve	cycles	8	2.5	500	600	0.6944444444444445	0.09090909090909094	0	588.2352941176471	500	1500	default	\N	\N	\N	t
3	sandbox	xeon-8	solve	cycles	8	2.5	500	600	0.6944444444444445	0.09090909090909094	0	588.2352941176471	500	1500	default	\N	\N	\N	t
\.

COPY sjoule_data.runs (id, cluster, job_id, restart, uid, nodes_hash, nnodes, user_name, gid, account, partition, nodelist, comment, tag, job_name, qos, array_job_id, array_task_id, het_job_id, het_job_offset, slurm_cpus, submit_time, slurm_start, slurm_end, slurm_elapsed_s, state, state_rank, status, start_time, until_time, ended, lost, paused, nodes_reported, nodes_ended, node_cpus, used, suspended_us, expected_us, heard_at, give_up_at, imported, doubt) FROM stdin;
1	sandbox	100	0	70001	2	1	ann	70001	chem-a	main	g1	größe "2"	trial	solver	normal	\N	\N	\N	\N	8	2023-09-06 11:44:30+00	2023-09-06 11:45:00+00	2023-09-06 11:55:00+00	600	COMPLETED	2	0	2023-09-06 11:45:00+00	2023-09-06 11:55:00+00	t	f	f	1	1	8	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	0	600000000	2026-12-31 05:30:26.010742+00	2026-12-31 05:35:26.010742+00	f	\N
2	sandbox	110	0	70002	0	1	bob	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	2023-09-07 15:20:00+00	2023-09-07 16:20:00+00	3600	FAILED	0	\N	2023-09-07 15:20:00+00	2023-09-07 16:20:00+00	t	f	f	0	1	\N	(,,,900000000000,0,0,0,0,,)	0	\N	2026-12-31 05:30:26.550808+00	2026-12-31 05:30:26.550808+00	t	\N
3	sandbox	101	0	70001	2	1	ann	70001	chem-a	main	g1	größe "2"	trial	solver	normal	\N	\N	\N	\N	8	2023-09-07 11:44:30+00	2023-09-07 11:45:00+00	2023-09-07 11:55:00+00	600	COMPLETED	2	0	2023-09-07 11:45:00+00	2023-09-07 11:55:00+00	t	f	f	1	1	8	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	0	600000000	2026-12-31 05:30:27.064605+00	2026-12-31 05:35:27.064605+00	f	\N
4	sandbox	102	0	70001	2	1	ann	70001	chem-a	main	g1	größe "2"	trial	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N	2023-10-05 10:00:00+00	2023-10-05 10:10:00+00	f	f	f	1	0	8	(90000000000,10000000000,200000000000,20000000000,0,20000000000,0,0,600000000,0)	0	600000000	2026-12-31 05:30:27.254834+00	2026-12-31 05:35:27.254834+00	f	\N
5	sandbox	50	0	61001	1	2	old-name	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N	2023-11-14 22:13:20+00	2023-11-14 22:14:20+00	t	f	f	2	2	\N	(10,,,,,,,,120000000,)	\N	120000000	2026-12-31 05:30:27.49319+00	2026-12-31 05:35:27.49319+00	f	\N
6	sandbox	51	0	61001	1	2	old-name	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N	2023-11-15 23:13:20+00	2023-11-15 23:14:20+00	t	f	f	2	2	\N	(10,,,,,,,,120000000,)	\N	120000000	2026-12-31 05:30:27.49319+00	2026-12-31 05:35:27.49319+00	f	\N
7	sandbox	60	0	61002	0	2	user2	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	2023-11-14 22:13:20+00	2023-11-14 23:13:20+00	3600	RESIZING	0	\N	2023-11-14 22:13:20+00	2023-11-14 23:13:20+00	t	f	f	0	2	\N	(,,,900000000000,0,0,0,0,,)	0	\N	2026-12-31 05:30:27.781836+00	2026-12-31 05:30:27.781836+00	t	\N
8	sandbox	60	0	61002	0	1	user2	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	2023-11-14 23:13:20+00	2023-11-15 00:13:20+00	3600	COMPLETED	0	\N	2023-11-14 23:13:20+00	2023-11-15 00:13:20+00	t	f	f	0	1	\N	(,,,900000000000,0,0,0,0,,)	0	\N	2026-12-31 05:30:27.781836+00	2026-12-31 05:30:27.781836+00	t	\N
\.

COPY sjoule_data.runtime_norms (cluster, node_type, basis, recent, quantiles) FROM stdin;
sandbox	xeon-8	cycles	{0.8333333333333334,0.8333333333333334}	{0.8333333333333334,0.8333333333333334,0.8333333333333334}
\.

COPY sjoule_data.settings (name, value) FROM stdin;
CeiTiers	10,5,1
TimeZone	UTC
Currency	EUR
SpreadIdle	no
PartsOverhead	0
\.

COPY sjoule_data.streams (id, last_seq) FROM stdin;
100	1
101	1
102	1
4	1
3	1
1	1
2	1
\.

COPY sjoule_data.tariffs (cluster, valid_from, price, pue, intensity, pue_in_force, cost_rate, carbon_rate) FROM stdin;
sandbox	2023-01-01 00:00:00+00	0.25	1.2	200.0	1.2	0.300	240.00
\.

COPY sjoule_data.uploads (id, part, rows, sent_at) FROM stdin;
2	0	[{"account": "never-loaded"}]	2026-12-31 05:30:25.741656+00
\.

COPY sjoule_data.usage_hours (booked_at, holder_id, hour, jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj) FROM stdin;
2023-09-06 11:00:00+00	3	2023-09-06 11:00:00+00	0	0	15000000000	0	0	0	0
2023-09-06 11:00:00+00	2	2023-09-06 11:00:00+00	0	0	65000000000	0	0	0	0
2023-09-06 11:00:00+00	5	2023-09-06 11:00:00+00	1	600000000	320000000000	20000000000	0	0	9000000000
2023-09-06 11:00:00+00	1	2023-09-06 11:00:00+00	0	900000000	400000000000	20000000000	0	0	0
2023-09-07 15:00:00+00	6	2023-09-07 15:00:00+00	1	2400000000	600000000000	0	0	0	0
2023-09-07 16:00:00+00	6	2023-09-07 16:00:00+00	0	1200000000	300000000000	0	0	0	0
2023-10-01 00:00:00+00	3	2023-09-07 11:00:00+00	0	0	15000000000	0	0	0	0
2023-10-01 00:00:00+00	5	2023-09-07 11:00:00+00	1	600000000	320000000000	20000000000	0	0	9000000000
2023-10-01 00:00:00+00	2	2023-09-07 11:00:00+00	0	0	65000000000	0	0	0	0
2023-10-01 00:00:00+00	1	2023-09-07 11:00:00+00	0	900000000	400000000000	20000000000	0	0	0
2023-10-05 10:00:00+00	3	2023-10-05 10:00:00+00	0	0	15000000000	0	0	0	0
2023-10-05 10:00:00+00	1	2023-10-05 10:00:00+00	0	900000000	400000000000	20000000000	0	0	0
2023-10-05 10:00:00+00	5	2023-10-05 10:00:00+00	1	600000000	320000000000	20000000000	0	0	0
2023-10-05 10:00:00+00	2	2023-10-05 10:00:00+00	0	0	65000000000	0	0	0	0
2023-11-15 23:00:00+00	2	2023-11-15 23:00:00+00	0	0	4	0	0	0	0
2023-11-15 23:00:00+00	7	2023-11-15 23:00:00+00	1	120000000	10	0	0	0	0
2023-11-14 22:00:00+00	1	2023-11-14 22:00:00+00	0	120000000	14	0	0	0	0
2023-11-14 22:00:00+00	2	2023-11-14 22:00:00+00	0	0	4	0	0	0	0
2023-11-14 22:00:00+00	7	2023-11-14 22:00:00+00	1	120000000	10	0	0	0	0
2023-11-15 23:00:00+00	1	2023-11-15 23:00:00+00	0	120000000	14	0	0	0	0
2023-11-15 00:00:00+00	8	2023-11-15 00:00:00+00	0	800000000	200000000000	0	0	0	0
2023-11-14 23:00:00+00	8	2023-11-14 23:00:00+00	1	4400000000	900000000000	0	0	0	0
2023-11-14 22:00:00+00	8	2023-11-14 22:00:00+00	1	5600000000	700000000000	0	0	0	0
\.

COPY sjoule_data.usage_spans (span, start, holder_id, late, jobs, node_us, uj, estimated_uj, parts_uj, shared_uj, saved_uj, priced, emitted) FROM stdin;
day	2023-09-06 00:00:00+00	3	f	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
month	2023-09-01 00:00:00+00	3	f	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
day	2023-09-06 00:00:00+00	1	f	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
day	2023-09-06 00:00:00+00	2	f	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
day	2023-09-06 00:00:00+00	5	f	1	600000000	320000000000	20000000000	0	0	9000000000	96000000000.000	76800000000000.00
month	2023-09-01 00:00:00+00	1	f	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
month	2023-09-01 00:00:00+00	2	f	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
month	2023-09-01 00:00:00+00	5	f	1	600000000	320000000000	20000000000	0	0	9000000000	96000000000.000	76800000000000.00
day	2023-09-07 00:00:00+00	6	f	1	3600000000	900000000000	0	0	0	0	270000000000.000	216000000000000.00
month	2023-09-01 00:00:00+00	6	f	1	3600000000	900000000000	0	0	0	0	270000000000.000	216000000000000.00
day	2023-10-01 00:00:00+00	3	t	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
month	2023-10-01 00:00:00+00	3	t	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
day	2023-10-01 00:00:00+00	1	t	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
day	2023-10-01 00:00:00+00	2	t	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
day	2023-10-01 00:00:00+00	5	t	1	600000000	320000000000	20000000000	0	0	9000000000	96000000000.000	76800000000000.00
month	2023-10-01 00:00:00+00	1	t	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
month	2023-10-01 00:00:00+00	2	t	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
month	2023-10-01 00:00:00+00	5	t	1	600000000	320000000000	20000000000	0	0	9000000000	96000000000.000	76800000000000.00
day	2023-10-05 00:00:00+00	3	f	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
month	2023-10-01 00:00:00+00	3	f	0	0	15000000000	0	0	0	0	4500000000.000	3600000000000.00
day	2023-10-05 00:00:00+00	1	f	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
day	2023-10-05 00:00:00+00	2	f	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
day	2023-10-05 00:00:00+00	5	f	1	600000000	320000000000	20000000000	0	0	0	96000000000.000	76800000000000.00
month	2023-10-01 00:00:00+00	1	f	0	900000000	400000000000	20000000000	0	0	0	120000000000.000	96000000000000.00
month	2023-10-01 00:00:00+00	2	f	0	0	65000000000	0	0	0	0	19500000000.000	15600000000000.00
month	2023-10-01 00:00:00+00	5	f	1	600000000	320000000000	20000000000	0	0	0	96000000000.000	76800000000000.00
day	2023-11-14 00:00:00+00	1	f	0	120000000	14	0	0	0	0	4.200	3360.00
day	2023-11-14 00:00:00+00	2	f	0	0	4	0	0	0	0	1.200	960.00
day	2023-11-14 00:00:00+00	7	f	1	120000000	10	0	0	0	0	3.000	2400.00
day	2023-11-15 00:00:00+00	1	f	0	120000000	14	0	0	0	0	4.200	3360.00
day	2023-11-15 00:00:00+00	2	f	0	0	4	0	0	0	0	1.200	960.00
day	2023-11-15 00:00:00+00	7	f	1	120000000	10	0	0	0	0	3.000	2400.00
month	2023-11-01 00:00:00+00	1	f	0	240000000	28	0	0	0	0	8.400	6720.00
month	2023-11-01 00:00:00+00	2	f	0	0	8	0	0	0	0	2.400	1920.00
month	2023-11-01 00:00:00+00	7	f	2	240000000	20	0	0	0	0	6.000	4800.00
day	2023-11-14 00:00:00+00	8	f	2	10000000000	1600000000000	0	0	0	0	480000000000.000	384000000000000.00
day	2023-11-15 00:00:00+00	8	f	0	800000000	200000000000	0	0	0	0	60000000000.000	48000000000000.00
month	2023-11-01 00:00:00+00	8	f	2	10800000000	1800000000000	0	0	0	0	540000000000.000	432000000000000.00
\.

SELECT pg_catalog.setval('sjoule_data.decisions_id_seq', 3, true);

SELECT pg_catalog.setval('sjoule_data.holders_id_seq', 8, true);

SELECT pg_catalog.setval('sjoule_data.models_id_seq', 2, true);

SELECT pg_catalog.setval('sjoule_data.runs_id_seq', 8, true);

ALTER TABLE ONLY sjoule_data.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (cluster, account);

ALTER TABLE ONLY sjoule_data.cei_counts
    ADD CONSTRAINT cei_counts_pkey PRIMARY KEY (hardware, "precision", bin);

ALTER TABLE ONLY sjoule_data.closed_months
    ADD CONSTRAINT closed_months_pkey PRIMARY KEY (cluster, month);

ALTER TABLE ONLY sjoule_data.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (part_id, id);

ALTER TABLE ONLY sjoule_data.episodes
    ADD CONSTRAINT episodes_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.holders
    ADD CONSTRAINT holders_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.imported_steps
    ADD CONSTRAINT imported_steps_pkey PRIMARY KEY (run_id, step);

ALTER TABLE ONLY sjoule_data.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);

ALTER TABLE ONLY sjoule_data.models
    ADD CONSTRAINT models_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.node_days
    ADD CONSTRAINT node_days_pkey PRIMARY KEY (day, cluster, node);

ALTER TABLE ONLY sjoule_data.node_gpus
    ADD CONSTRAINT node_gpus_pkey PRIMARY KEY (cluster, node, meter);

ALTER TABLE ONLY sjoule_data.node_lives
    ADD CONSTRAINT node_lives_pkey PRIMARY KEY (cluster, node);

ALTER TABLE ONLY sjoule_data.node_quarters
    ADD CONSTRAINT node_quarters_pkey PRIMARY KEY (cluster, node, quarter);

ALTER TABLE ONLY sjoule_data.node_quarters_2023_09
    ADD CONSTRAINT node_quarters_2023_09_pkey PRIMARY KEY (cluster, node, quarter);

ALTER TABLE ONLY sjoule_data.node_quarters_2023_10
    ADD CONSTRAINT node_quarters_2023_10_pkey PRIMARY KEY (cluster, node, quarter);

ALTER TABLE ONLY sjoule_data.node_quarters_2023_11
    ADD CONSTRAINT node_quarters_2023_11_pkey PRIMARY KEY (cluster, node, quarter);

ALTER TABLE ONLY sjoule_data.node_types
    ADD CONSTRAINT node_types_pkey PRIMARY KEY (cluster, node);

ALTER TABLE ONLY sjoule_data.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (cluster, node);

ALTER TABLE ONLY sjoule_data.pages
    ADD CONSTRAINT pages_pkey PRIMARY KEY (part_id, offset_us, adopted_at);

ALTER TABLE ONLY sjoule_data.part_counters
    ADD CONSTRAINT part_counters_pkey PRIMARY KEY (part_id, name);

ALTER TABLE ONLY sjoule_data.part_dvfs
    ADD CONSTRAINT part_dvfs_pkey PRIMARY KEY (part_id);

ALTER TABLE ONLY sjoule_data.part_gpus
    ADD CONSTRAINT part_gpus_pkey PRIMARY KEY (part_id, gpu_index);

ALTER TABLE ONLY sjoule_data.part_phases
    ADD CONSTRAINT part_phases_pkey PRIMARY KEY (part_id, name);

ALTER TABLE ONLY sjoule_data.part_profiles
    ADD CONSTRAINT part_profiles_pkey PRIMARY KEY (part_id);

ALTER TABLE ONLY sjoule_data.part_quarters
    ADD CONSTRAINT part_quarters_pkey PRIMARY KEY (part_id, quarter);

ALTER TABLE ONLY sjoule_data.part_quarters_2023_09
    ADD CONSTRAINT part_quarters_2023_09_pkey PRIMARY KEY (part_id, quarter);

ALTER TABLE ONLY sjoule_data.part_quarters_2023_10
    ADD CONSTRAINT part_quarters_2023_10_pkey PRIMARY KEY (part_id, quarter);

ALTER TABLE ONLY sjoule_data.part_quarters_2023_11
    ADD CONSTRAINT part_quarters_2023_11_pkey PRIMARY KEY (part_id, quarter);

ALTER TABLE ONLY sjoule_data.part_spans
    ADD CONSTRAINT part_spans_pkey PRIMARY KEY (part_id, start_us);

ALTER TABLE ONLY sjoule_data.part_steps
    ADD CONSTRAINT part_steps_pkey PRIMARY KEY (part_id, step);

ALTER TABLE ONLY sjoule_data.part_stretches
    ADD CONSTRAINT part_stretches_pkey PRIMARY KEY (part_id, from_us);

ALTER TABLE ONLY sjoule_data.part_work
    ADD CONSTRAINT part_work_pkey PRIMARY KEY (part_id, step);

ALTER TABLE ONLY sjoule_data.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.parts
    ADD CONSTRAINT parts_run_id_node_key UNIQUE (run_id, node);

ALTER TABLE ONLY sjoule_data.power_samples
    ADD CONSTRAINT power_samples_pkey PRIMARY KEY (cluster, node, slot);

ALTER TABLE ONLY sjoule_data.run_cei
    ADD CONSTRAINT run_cei_pkey PRIMARY KEY (run_id);

ALTER TABLE ONLY sjoule_data.run_notes
    ADD CONSTRAINT run_notes_pkey PRIMARY KEY (run_id);

ALTER TABLE ONLY sjoule_data.run_runtimes
    ADD CONSTRAINT run_runtimes_pkey PRIMARY KEY (run_id);

ALTER TABLE ONLY sjoule_data.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.runtime_norms
    ADD CONSTRAINT runtime_norms_pkey PRIMARY KEY (cluster, node_type, basis);

ALTER TABLE ONLY sjoule_data.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);

ALTER TABLE ONLY sjoule_data.streams
    ADD CONSTRAINT streams_pkey PRIMARY KEY (id);

ALTER TABLE ONLY sjoule_data.tariffs
    ADD CONSTRAINT tariffs_pkey PRIMARY KEY (cluster, valid_from);

ALTER TABLE ONLY sjoule_data.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id, part);

ALTER TABLE ONLY sjoule_data.usage_hours
    ADD CONSTRAINT usage_hours_pkey PRIMARY KEY (booked_at, holder_id, hour);

ALTER TABLE ONLY sjoule_data.usage_spans
    ADD CONSTRAINT usage_spans_pkey PRIMARY KEY (span, start, holder_id, late);

CREATE INDEX actions_episode_id_idx ON sjoule_data.actions USING btree (episode_id);

CREATE INDEX episodes_cluster_node_idx ON sjoule_data.episodes USING btree (cluster, node) WHERE (ended_by IS NULL);

CREATE INDEX episodes_run_id_idx ON sjoule_data.episodes USING btree (run_id);

CREATE INDEX holders_kind_idx ON sjoule_data.holders USING btree (kind) WHERE (kind = 'imported'::text);

CREATE INDEX holders_uid_tag_user_name_idx ON sjoule_data.holders USING btree (uid, tag, user_name);

CREATE INDEX holders_user_name_idx ON sjoule_data.holders USING btree (user_name);

CREATE INDEX late_node_sums_moment_idx ON sjoule_data.late_node_sums USING btree (moment);

CREATE INDEX late_pieces_moment_idx ON sjoule_data.late_pieces USING btree (moment);

CREATE INDEX models_cluster_kind_node_type_basis_id_idx ON sjoule_data.models USING btree (cluster, kind, node_type, basis, id);

CREATE INDEX part_quarters_cluster_node_quarter_idx ON ONLY sjoule_data.part_quarters USING btree (cluster, node, quarter);

CREATE INDEX part_quarters_2023_09_cluster_node_quarter_idx ON sjoule_data.part_quarters_2023_09 USING btree (cluster, node, quarter);

CREATE INDEX part_quarters_2023_10_cluster_node_quarter_idx ON sjoule_data.part_quarters_2023_10 USING btree (cluster, node, quarter);

CREATE INDEX part_quarters_2023_11_cluster_node_quarter_idx ON sjoule_data.part_quarters_2023_11 USING btree (cluster, node, quarter);

CREATE INDEX parts_start_time_idx ON sjoule_data.parts USING btree (start_time) WHERE (NOT thinned);

CREATE INDEX run_runtimes_cluster_node_type_basis_run_id_idx ON sjoule_data.run_runtimes USING btree (cluster, node_type, basis, run_id) WHERE teaches;

CREATE INDEX runs_array_job_id_idx ON sjoule_data.runs USING btree (array_job_id) WHERE (array_job_id IS NOT NULL);

CREATE INDEX runs_het_job_id_idx ON sjoule_data.runs USING btree (het_job_id) WHERE (het_job_id IS NOT NULL);

CREATE INDEX runs_job_id_id_idx ON sjoule_data.runs USING btree (job_id, id);

CREATE INDEX runs_queued_at_idx ON sjoule_data.runs USING btree (queued_at);

CREATE INDEX runs_seen_until_queued_at_idx ON sjoule_data.runs USING btree (seen_until, queued_at);

CREATE INDEX runs_tag_start_time_idx ON sjoule_data.runs USING btree (tag, start_time) WHERE (tag IS NOT NULL);

CREATE INDEX runs_uid_seen_until_queued_at_idx ON sjoule_data.runs USING btree (uid, seen_until, queued_at);

ALTER INDEX sjoule_data.node_quarters_pkey ATTACH PARTITION sjoule_data.node_quarters_2023_09_pkey;

ALTER INDEX sjoule_data.node_quarters_pkey ATTACH PARTITION sjoule_data.node_quarters_2023_10_pkey;

ALTER INDEX sjoule_data.node_quarters_pkey ATTACH PARTITION sjoule_data.node_quarters_2023_11_pkey;

ALTER INDEX sjoule_data.part_quarters_cluster_node_quarter_idx ATTACH PARTITION sjoule_data.part_quarters_2023_09_cluster_node_quarter_idx;

ALTER INDEX sjoule_data.part_quarters_pkey ATTACH PARTITION sjoule_data.part_quarters_2023_09_pkey;

ALTER INDEX sjoule_data.part_quarters_cluster_node_quarter_idx ATTACH PARTITION sjoule_data.part_quarters_2023_10_cluster_node_quarter_idx;

ALTER INDEX sjoule_data.part_quarters_pkey ATTACH PARTITION sjoule_data.part_quarters_2023_10_pkey;

ALTER INDEX sjoule_data.part_quarters_cluster_node_quarter_idx ATTACH PARTITION sjoule_data.part_quarters_2023_11_cluster_node_quarter_idx;

ALTER INDEX sjoule_data.part_quarters_pkey ATTACH PARTITION sjoule_data.part_quarters_2023_11_pkey;

CREATE TRIGGER ghost_moved AFTER UPDATE OF ghost_uj ON sjoule_data.node_quarters FOR EACH ROW WHEN ((old.ghost_uj <> new.ghost_uj)) EXECUTE FUNCTION sjoule_data.book_ghost_move();

CREATE TRIGGER time_zone_set AFTER INSERT OR UPDATE ON sjoule_data.settings FOR EACH ROW WHEN ((new.name = 'TimeZone'::text)) EXECUTE FUNCTION sjoule_data.follow_time_zone();

ALTER TABLE ONLY sjoule_data.actions
    ADD CONSTRAINT actions_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id);

ALTER TABLE ONLY sjoule_data.decisions
    ADD CONSTRAINT decisions_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.episodes
    ADD CONSTRAINT episodes_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id);

ALTER TABLE ONLY sjoule_data.imported_steps
    ADD CONSTRAINT imported_steps_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id) ON DELETE CASCADE;

ALTER TABLE ONLY sjoule_data.pages
    ADD CONSTRAINT pages_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_counters
    ADD CONSTRAINT part_counters_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_dvfs
    ADD CONSTRAINT part_dvfs_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_gpus
    ADD CONSTRAINT part_gpus_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_phases
    ADD CONSTRAINT part_phases_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_profiles
    ADD CONSTRAINT part_profiles_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE sjoule_data.part_quarters
    ADD CONSTRAINT part_quarters_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_spans
    ADD CONSTRAINT part_spans_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_steps
    ADD CONSTRAINT part_steps_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_stretches
    ADD CONSTRAINT part_stretches_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.part_work
    ADD CONSTRAINT part_work_part_id_fkey FOREIGN KEY (part_id) REFERENCES sjoule_data.parts(id);

ALTER TABLE ONLY sjoule_data.parts
    ADD CONSTRAINT parts_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id);

ALTER TABLE ONLY sjoule_data.run_cei
    ADD CONSTRAINT run_cei_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id);

ALTER TABLE ONLY sjoule_data.run_notes
    ADD CONSTRAINT run_notes_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id) ON DELETE CASCADE;

ALTER TABLE ONLY sjoule_data.run_runtimes
    ADD CONSTRAINT run_runtimes_run_id_fkey FOREIGN KEY (run_id) REFERENCES sjoule_data.runs(id);

ALTER TABLE sjoule_data.accounts ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.actions ENABLE ROW LEVEL SECURITY;

CREATE POLICY adding ON sjoule_data.accounts FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.actions FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.books FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.cei_counts FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.closed_months FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.coordinators FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.decisions FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.episodes FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.holders FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.imported_steps FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.late_node_sums FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.late_pieces FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.models FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_days FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_gpus FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_lives FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_quarters FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_quarters_2023_09 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_quarters_2023_10 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_quarters_2023_11 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.node_types FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.nodes FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.pages FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_counters FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_dvfs FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_gpus FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_phases FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_profiles FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_quarters FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_quarters_2023_09 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_quarters_2023_10 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_quarters_2023_11 FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_spans FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_steps FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_stretches FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.part_work FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.parts FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.permits FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.power_samples FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.refused FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.run_cei FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.run_notes FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.run_runtimes FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.runs FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.runtime_norms FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.settings FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.streams FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.tariffs FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.uploads FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.usage_hours FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY adding ON sjoule_data.usage_spans FOR INSERT WITH CHECK (( SELECT sjoule_data.sees_all() AS sees_all));

ALTER TABLE sjoule_data.books ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.cei_counts ENABLE ROW LEVEL SECURITY;

CREATE POLICY changing ON sjoule_data.accounts FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.actions FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.books FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.cei_counts FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.closed_months FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.coordinators FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.decisions FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.episodes FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.holders FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.imported_steps FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.late_node_sums FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.late_pieces FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.models FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_days FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_gpus FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_lives FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_quarters FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_quarters_2023_09 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_quarters_2023_10 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_quarters_2023_11 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.node_types FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.nodes FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.pages FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_counters FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_dvfs FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_gpus FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_phases FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_profiles FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_quarters FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_quarters_2023_09 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_quarters_2023_10 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_quarters_2023_11 FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_spans FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_steps FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_stretches FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.part_work FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.parts FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.permits FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.power_samples FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.refused FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.run_cei FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.run_notes FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.run_runtimes FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.runs FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.runtime_norms FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.settings FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.streams FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.tariffs FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.uploads FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.usage_hours FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY changing ON sjoule_data.usage_spans FOR UPDATE USING (( SELECT sjoule_data.sees_all() AS sees_all));

ALTER TABLE sjoule_data.closed_months ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.coordinators ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.decisions ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.episodes ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.holders ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.imported_steps ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.late_node_sums ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.late_pieces ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.models ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_days ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_gpus ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_lives ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_09 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_10 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_quarters_2023_11 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.node_types ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.nodes ENABLE ROW LEVEL SECURITY;

CREATE POLICY own ON sjoule_data.accounts FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.actions FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = actions.run_id)))));

CREATE POLICY own ON sjoule_data.books FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.cei_counts FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.closed_months FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.coordinators FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR ((uid = ( SELECT sjoule_data.viewer_uid() AS viewer_uid)) OR (user_name = ( SELECT sjoule_data.viewer_name() AS viewer_name)))));

CREATE POLICY own ON sjoule_data.decisions FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = decisions.part_id)))));

CREATE POLICY own ON sjoule_data.episodes FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = episodes.run_id)))));

CREATE POLICY own ON sjoule_data.holders FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR ((kind = ANY (ARRAY['job'::text, 'imported'::text])) AND ((uid = ( SELECT sjoule_data.viewer_uid() AS viewer_uid)) OR (user_name = ( SELECT sjoule_data.viewer_name() AS viewer_name)) OR ((cluster, account) IN ( SELECT coordinators.cluster,
    coordinators.account
   FROM sjoule_data.coordinators))))));

CREATE POLICY own ON sjoule_data.imported_steps FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = imported_steps.run_id)))));

CREATE POLICY own ON sjoule_data.late_node_sums FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.late_pieces FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = late_pieces.run_id)))));

CREATE POLICY own ON sjoule_data.models FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.node_days FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_gpus FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_lives FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_quarters FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_quarters_2023_09 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_quarters_2023_10 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_quarters_2023_11 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.node_types FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.nodes FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.pages FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = pages.part_id)))));

CREATE POLICY own ON sjoule_data.part_counters FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_counters.part_id)))));

CREATE POLICY own ON sjoule_data.part_dvfs FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_dvfs.part_id)))));

CREATE POLICY own ON sjoule_data.part_gpus FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_gpus.part_id)))));

CREATE POLICY own ON sjoule_data.part_phases FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_phases.part_id)))));

CREATE POLICY own ON sjoule_data.part_profiles FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_profiles.part_id)))));

CREATE POLICY own ON sjoule_data.part_quarters FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_quarters.part_id)))));

CREATE POLICY own ON sjoule_data.part_quarters_2023_09 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.part_quarters_2023_10 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.part_quarters_2023_11 FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.part_spans FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_spans.part_id)))));

CREATE POLICY own ON sjoule_data.part_steps FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_steps.part_id)))));

CREATE POLICY own ON sjoule_data.part_stretches FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_stretches.part_id)))));

CREATE POLICY own ON sjoule_data.part_work FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.parts
  WHERE (parts.id = part_work.part_id)))));

CREATE POLICY own ON sjoule_data.parts FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = parts.run_id)))));

CREATE POLICY own ON sjoule_data.permits FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.power_samples FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.refused FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.run_cei FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = run_cei.run_id)))));

CREATE POLICY own ON sjoule_data.run_notes FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = run_notes.run_id)))));

CREATE POLICY own ON sjoule_data.run_runtimes FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (EXISTS ( SELECT
   FROM sjoule_data.runs
  WHERE (runs.id = run_runtimes.run_id)))));

CREATE POLICY own ON sjoule_data.runs FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (uid = ( SELECT sjoule_data.viewer_uid() AS viewer_uid)) OR (user_name = ( SELECT sjoule_data.viewer_name() AS viewer_name)) OR ((cluster, account) IN ( SELECT coordinators.cluster,
    coordinators.account
   FROM sjoule_data.coordinators))));

CREATE POLICY own ON sjoule_data.runtime_norms FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.settings FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.streams FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.tariffs FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR true));

CREATE POLICY own ON sjoule_data.uploads FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR false));

CREATE POLICY own ON sjoule_data.usage_hours FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (holder_id IN ( SELECT holders.id
   FROM sjoule_data.holders))));

CREATE POLICY own ON sjoule_data.usage_spans FOR SELECT USING ((( SELECT sjoule_data.sees_all() AS sees_all) OR (holder_id IN ( SELECT holders.id
   FROM sjoule_data.holders))));

ALTER TABLE sjoule_data.pages ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_counters ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_dvfs ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_gpus ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_phases ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_profiles ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_09 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_10 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_quarters_2023_11 ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_spans ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_steps ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_stretches ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.part_work ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.parts ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.permits ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.power_samples ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.refused ENABLE ROW LEVEL SECURITY;

CREATE POLICY removing ON sjoule_data.accounts FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.actions FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.books FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.cei_counts FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.closed_months FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.coordinators FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.decisions FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.episodes FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.holders FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.imported_steps FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.late_node_sums FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.late_pieces FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.models FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_days FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_gpus FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_lives FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_quarters FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_quarters_2023_09 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_quarters_2023_10 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_quarters_2023_11 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.node_types FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.nodes FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.pages FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_counters FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_dvfs FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_gpus FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_phases FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_profiles FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_quarters FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_quarters_2023_09 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_quarters_2023_10 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_quarters_2023_11 FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_spans FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_steps FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_stretches FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.part_work FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.parts FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.permits FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.power_samples FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.refused FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.run_cei FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.run_notes FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.run_runtimes FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.runs FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.runtime_norms FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.settings FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.streams FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.tariffs FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.uploads FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.usage_hours FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

CREATE POLICY removing ON sjoule_data.usage_spans FOR DELETE USING (( SELECT sjoule_data.sees_all() AS sees_all));

ALTER TABLE sjoule_data.run_cei ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.run_notes ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.run_runtimes ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.runs ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.runtime_norms ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.settings ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.streams ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.tariffs ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.uploads ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.usage_hours ENABLE ROW LEVEL SECURITY;

ALTER TABLE sjoule_data.usage_spans ENABLE ROW LEVEL SECURITY;

GRANT USAGE ON SCHEMA sjoule TO sjoule_reader;
GRANT USAGE ON SCHEMA sjoule TO sjoule_user;

GRANT USAGE ON SCHEMA sjoule_data TO sjoule_reader;
GRANT USAGE ON SCHEMA sjoule_data TO sjoule_user;

REVOKE ALL ON FUNCTION sjoule.erase_user(departed text) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.book(entries sjoule_data.entry[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.book_ghost_move() FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.book_nodes(gains sjoule_data.node_gain[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.candidates(filter jsonb, since timestamp with time zone, until timestamp with time zone, after bigint[], OUT ids bigint[], OUT last bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.chosen_holders(filter jsonb, parents jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.chosen_runs(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.close_month(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.describe_site(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.draw_power(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.drop_imported(run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.end_forgotten(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.explain_job(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.explain_view(view text, about text, VARIADIC columns text[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.find_missing(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.find_repeats(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.fleet_us(clusters text[], since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.follow_time_zone() FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.footprint(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.gpu_use(ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.grant_views() FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.health(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.import_jobs(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.import_long_job(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.ingest(records jsonb, patience interval, checkpoint interval) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.install_model(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.job_extras(run bigint, more text[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.judge_runs(run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.late_moves(of_cluster text, quarter timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.latest_run(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.ledger_entries(cluster text, hour timestamp with time zone, metered_uj numeric, idle_uj numeric, ghost_uj numeric, estimated_uj numeric, span_us numeric, covered_us numeric) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.ledger_holder(of_cluster text, of_kind text) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_bill(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_decisions(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_dvfs(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_ghosts(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_jobs(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_names(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_node_types(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_nodes(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_phase_runs(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_phase_spans(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_phases(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_power_rows(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_runtime_rows(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_steps(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_tariffs(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_timeline(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_trend(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.list_waste(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.load_accounts(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.load_tariffs(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.make_partitions(moment timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.match_jobs(rows jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.measure_runs(run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.metrics() FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.named_runs(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.node_report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.node_sums(of_cluster text, since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.note_runs(run_ids bigint[], answers jsonb, OUT entries sjoule_data.entry[], OUT holders jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.parents(clusters text[], since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.permit(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.place_parts(jobs sjoule_data.job_news[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.power_slices(ids bigint[], most integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.protect(name text, also text) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.rate_runs(run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.rebuild_books() FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.recall_models(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.recall_node(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.report(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.report_sums(filter jsonb, parents jsonb, since timestamp with time zone, until timestamp with time zone, per text) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.respan(of_cluster text, since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.roll_up(run_ids bigint[], patience interval, checkpoint interval) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.run_counters(run bigint) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.run_entries(run bigint, holder integer, sign integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.standing(of_cluster text, month timestamp with time zone, own_uj numeric) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.step_lines(run bigint, after bigint, more text[], most integer) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_accounts(of_cluster text, rows jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_billing(records jsonb, ledgers sjoule_data.node_gain[], run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_facts(jobs sjoule_data.job_news[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_ghosts(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_late_pieces(records jsonb, closed_until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_models(records jsonb, run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_names(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_nodes(records jsonb, ledgers sjoule_data.node_gain[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_phases(records jsonb, run_ids bigint[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_steering(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_usage(records jsonb, jobs sjoule_data.job_news[]) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.store_work(records jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.summarise(filter jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.take_upload(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.tariff_note(clusters text[], since timestamp with time zone, until timestamp with time zone) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.thin_timelines(retention interval) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.upload(request jsonb) FROM PUBLIC;

REVOKE ALL ON FUNCTION sjoule_data.wanted_uids(filter jsonb) FROM PUBLIC;

GRANT SELECT ON TABLE sjoule.accounts TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.accounts TO sjoule_user;

GRANT SELECT ON TABLE sjoule.auto_phases TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.auto_phases TO sjoule_user;

GRANT SELECT ON TABLE sjoule.bills TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.bills TO sjoule_user;

GRANT SELECT ON TABLE sjoule.cluster_ledger TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.cluster_ledger TO sjoule_user;

GRANT SELECT ON TABLE sjoule.dvfs_decisions TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.dvfs_decisions TO sjoule_user;

GRANT SELECT ON TABLE sjoule.ghost_actions TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.ghost_actions TO sjoule_user;

GRANT SELECT ON TABLE sjoule.ghost_events TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.ghost_events TO sjoule_user;

GRANT SELECT ON TABLE sjoule.gpu_watch TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.gpu_watch TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_cei TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_cei TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_cei_rank TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_cei_rank TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_costs TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_costs TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_counters TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_counters TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_dvfs TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_dvfs TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_estimate TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_estimate TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_gpus TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_gpus TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_node_dvfs TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_node_dvfs TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_nodes TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_nodes TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_timeline TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_timeline TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_peaks TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_peaks TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_quarters TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_quarters TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_runtime TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_runtime TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_usage TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_usage TO sjoule_user;

GRANT SELECT ON TABLE sjoule.jobs TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.jobs TO sjoule_user;

GRANT SELECT ON TABLE sjoule.job_waste TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.job_waste TO sjoule_user;

GRANT SELECT ON TABLE sjoule.models TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.models TO sjoule_user;

GRANT SELECT ON TABLE sjoule.node_estimates TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.node_estimates TO sjoule_user;

GRANT SELECT ON TABLE sjoule.node_ledger TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.node_ledger TO sjoule_user;

GRANT SELECT ON TABLE sjoule.phase_spans TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.phase_spans TO sjoule_user;

GRANT SELECT ON TABLE sjoule.phases TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.phases TO sjoule_user;

GRANT SELECT ON TABLE sjoule.refused_records TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.refused_records TO sjoule_user;

GRANT SELECT ON TABLE sjoule.step_cei TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.step_cei TO sjoule_user;

GRANT SELECT ON TABLE sjoule.steps TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.steps TO sjoule_user;

GRANT SELECT ON TABLE sjoule.tariffs TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.tariffs TO sjoule_user;

GRANT SELECT ON TABLE sjoule.user_summary TO sjoule_reader;
GRANT SELECT ON TABLE sjoule.user_summary TO sjoule_user;

-- PostgreSQL database dump complete

