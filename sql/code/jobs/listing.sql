-- `sjoule` with no subcommand. Every statement is static, so that a connection plans it once.
--
-- A job travels as one string: the text of a row, and then "." and a row for each step.
-- accounting/reports/job_rows.h names the cells. What is costly to find is in a last cell of JSON, and
-- only if the filter's `more` asks for it. Only release 1 puts "all" there; see listing_json.sql.

-- An ended run's steps, as run_notes keeps them. The client fills in the job's times where a step
-- has none, and COMPLETED for no state.
CREATE OR REPLACE VIEW brief_steps AS
SELECT run_id, step,
       '.' || ROW(step, name, nullif(coalesce(state, step_end_state(step, status)), 'COMPLETED'),
                  status, nnodes, ncpus,
                  CASE WHEN step >= 0 OR state IS NOT NULL THEN whole_s(start_time) END,
                  CASE WHEN step >= 0 OR state IS NOT NULL THEN whole_s(until_time) END,
                  trim_scale(elapsed_s), trim_scale(joules(uj)), source, NULL,
                  trim_scale(joules(nullif(estimated_uj, 0))))::text
           AS line
FROM step_sums;

-- Up to `most` steps of any run, and then "+" if there are others.
CREATE OR REPLACE FUNCTION step_lines(run bigint, after bigint, more text[], most integer)
RETURNS text LANGUAGE plpgsql STABLE AS $$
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
            step.elapsed_s, step.energy_j, step.source, extra, nullif(step.estimated_j, 0))::text);
        bytes := bytes + octet_length(to_json(lines[cardinality(lines)])::text);
    END LOOP;
    RETURN array_to_string(lines, '');
END
$$;

CREATE OR REPLACE FUNCTION list_steps(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT jsonb_build_object('lines', CASE WHEN filter ? 'fields'
        THEN some_step_fields(run, after, filter @> '{"more": ["steps"]}', 190000)
        ELSE step_lines(run, after, texts(filter -> 'more'), 1000) END)
    FROM (SELECT (filter ->> 'run_id')::bigint, (filter ->> 'after')::bigint) wanted (run, after)
$$;

CREATE OR REPLACE FUNCTION job_extras(run bigint, more text[]) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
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
        extra := extra || coalesce((
            SELECT jsonb_build_object('power_w', power_w, 'power_age_s', age_s, 'power_source', source)
            FROM sjoule.job_power WHERE run_id = run AND extra -> 'end_time' = 'null'),
            '{"power_w": null, "power_age_s": null, "power_source": null}');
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

-- The uids that a filter's users have had. NULL if it names nobody and the viewer sees others' jobs.
CREATE OR REPLACE FUNCTION wanted_uids(filter jsonb) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    names text[] := texts(filter -> 'users');
    uids bigint[] := texts(filter -> 'uids');
BEGIN
    IF names IS NOT NULL THEN
        -- With a plain uid, the planner would read all holders, for the order of another index.
        RETURN uids || ARRAY(SELECT DISTINCT uid + 0 FROM holders WHERE user_name = ANY (names));
    ELSIF uids IS NULL AND NOT sees_all() THEN
        RETURN (SELECT ARRAY[viewer_uid()] WHERE NOT EXISTS (SELECT FROM coordinators));
    END IF;
    RETURN uids;
END
$$;

-- The runs that a page is chosen from. A small selection is found whole, by its window. A large one
-- is walked in the listing's order, and `last` is then where this stretch ends.
CREATE OR REPLACE FUNCTION candidates(
    filter jsonb, since timestamptz, until timestamptz, after bigint[], OUT ids bigint[],
    OUT last bigint[])
LANGUAGE plpgsql STABLE AS $$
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

CREATE OR REPLACE FUNCTION with_subaccounts(names text[], clusters text[]) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    tree jsonb;
BEGIN
    IF names IS NULL THEN
        RETURN NULL;
    END IF;
    tree := parents(clusters, 'infinity', 'infinity');
    RETURN names || ARRAY(SELECT a FROM jsonb_object_keys(tree) a WHERE lineage(a, tree) && names);
END
$$;

-- The accounts that the viewer coordinates, without those that lie below another of them.
CREATE OR REPLACE FUNCTION coordinated_accounts() RETURNS text[] LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT DISTINCT c.account FROM coordinators c JOIN accounts a USING (cluster, account)
        WHERE NOT sees_all() AND NOT EXISTS (
            SELECT FROM coordinators above WHERE (above.cluster, above.account) = (a.cluster, a.parent))
        ORDER BY 1 LIMIT 100);
END
$$;

-- Of some runs, the tasks and components whose owner has since been given the same id again.
CREATE OR REPLACE FUNCTION outdated_runs(ids bigint[], numbers bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        WITH members AS (
            SELECT r.id AS run_id, r.cluster, r.uid, coalesce(r.array_job_id, r.het_job_id) AS number
            FROM runs r WHERE r.id = ANY (ids) AND coalesce(r.array_job_id, r.het_job_id) = ANY (numbers))
        SELECT run_id FROM members
        EXCEPT
        SELECT unnest(named_runs(to_jsonb(whole)))
        FROM (SELECT DISTINCT cluster, uid, number AS id FROM members) whole);
END
$$;

-- One page, in sacct's order: by submission, array, task and id. `next` goes into the next filter.
CREATE OR REPLACE FUNCTION list_jobs(filter jsonb) RETURNS SETOF text
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    after bigint[] := coalesce(texts(filter -> 'after'), '{0}');
    since timestamptz := to_timestamp(coalesce((filter ->> 'since_s')::bigint, 0));
    until timestamptz := coalesce(to_timestamp((filter ->> 'until_s')::bigint), 'infinity');
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
    gids bigint[] := texts(filter -> 'gids');
    accounts text[] := with_subaccounts(texts(lower(filter ->> 'accounts')::jsonb), clusters);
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
    with_sluids boolean := 'sluids' = ANY (cells);
    with_request boolean := 'request' = ANY (cells);
    with_steps boolean := filter @> '{"steps": true}';
    duplicates boolean := filter @> '{"duplicates": true}';
    full_steps boolean := coalesce(more && '{all,steps,cei}', false);
    chosen record := candidates(filter, since, until, after);
    ids bigint[] := chosen.ids;
    by_sluid bigint[] := '{}';
    next bigint[] := chosen.last;
    -- These three are by run id. As subqueries, they would take time to start in every listing.
    sluids jsonb;
    req_cpus jsonb;
    on_hosts jsonb;
    job record;
    line text;
    lines text[] := '{}';
    bytes integer := 0;
    started timestamptz := clock_timestamp();
BEGIN
    -- With a window, or with a task's index, the earlier use of an id may be the one that is meant.
    IF filter ? 'job_ids' AND NOT duplicates AND tasks IS NULL AND (since, until) = ('epoch', 'infinity')
    THEN
        ids := ARRAY(SELECT unnest(ids)
                     EXCEPT SELECT unnest(outdated_runs(ids, texts(filter -> 'job_ids')::bigint[])));
    END IF;
    IF filter ? 'sluids' THEN
        by_sluid := ARRAY(SELECT run_id FROM unnest(texts(filter -> 'sluids')) AS wanted (sluid)
                          JOIN run_sluids USING (sluid));
        ids := ARRAY(SELECT DISTINCT unnest(ids || by_sluid));
    END IF;
    IF with_sluids THEN
        sluids := (SELECT jsonb_object_agg(run_id, list) FROM (
                       SELECT run_id, string_agg(sluid, ' ' ORDER BY place, sluid) AS list
                       FROM run_sluids WHERE run_id = ANY (ids) GROUP BY run_id) lists);
    END IF;
    IF with_request THEN
        req_cpus := (SELECT jsonb_object_agg(id, r.req_cpus) FROM runs r WHERE id = ANY (ids));
    END IF;
    IF hosts IS NOT NULL THEN
        on_hosts := (SELECT jsonb_object_agg(id, true) FROM unnest(ids) candidate (id)
                     WHERE (SELECT bool_or(node = ANY (hosts)) FROM parts WHERE run_id = candidate.id));
    END IF;
    FOR job IN
        SELECT r.place, r.id, r.step_lines, ROW(
            r.id, r.job_id, r.array_job_id, r.array_task_id, r.het_job_id, r.het_job_offset,
            r.job_name, r.shown_state, r.status, r.nnodes, r.ncpus,
            whole_s(coalesce(r.slurm_start, r.start_time)),
            whole_s(coalesce(r.slurm_end, r.end_time)), r.slurm_elapsed_s,
            nullif(round(r.suspended_us * 0.000001), 0), r.elapsed_s, r.energy_j, r.source,
            CASE WHEN with_owner THEN ROW(
                r.cluster, nullif(r.uid, -1), r.user_name, r.gid, r.account, r.partition, r.qos,
                nullif(r.restart, -1), whole_s(r.queued_at), whole_s(r.eligible_time), r.limit_min,
                r.tag, r.comment, r.nodelist, sluids ->> r.id::text, req_cpus ->> r.id::text) END,
            CASE WHEN with_parts AND NOT r.imported THEN ROW(
                joules((r.used).cpu_uj), joules((r.used).mem_uj), joules((r.used).gpu_uj),
                joules((r.used).other_uj), r.scope, r.coverage_pct) END,
            CASE WHEN more IS NOT NULL THEN job_extras(r.id, more) END,
            joules(nullif((r.used).estimated_uj, 0)), r.doubt,
            CASE WHEN r.end_time IS NULL THEN (
                SELECT ROW(age_of(r.until_time), n.power_w, n.age_s, n.source)::text
                FROM sjoule.job_power n WHERE n.run_id = r.id) END)::text AS line
        FROM (
            SELECT r.*, n.eligible_time, n.limit_min, n.step_lines, k.place
            FROM run_facts r
            LEFT JOIN run_notes n ON n.run_id = r.id
            CROSS JOIN LATERAL (
                SELECT ARRAY[micros(r.queued_at - 'epoch')::bigint, coalesce(r.array_job_id, 0),
                             coalesce(r.array_task_id, 0), r.job_id, r.id] AS place,
                       coalesce(n.eligible_time, r.queued_at) AS eligible,
                       coalesce(r.slurm_start, r.start_time) AS began,
                       coalesce(r.slurm_end, r.end_time, 'infinity') AS over,
                       (r.job_id = r.array_job_id AND r.array_task_id >= 0) IS TRUE AS has_array_id) k
            WHERE r.id = ANY (ids) AND k.place > after AND k.over >= since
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
              AND (hosts IS NULL OR r.nodes_reported < r.nnodes OR on_hosts ? r.id::text)
              AND (states IS NULL
                   OR (r.shown_state = ANY (states) AND k.over <= until)
                   OR ('RUNNING' = ANY (states) AND k.began < until AND k.over > since)
                   OR ('PENDING' = ANY (states) AND k.began > since)
                   OR ('RESIZING' = ANY (states) AND (
                       SELECT bool_or(resized BETWEEN since AND until)
                       FROM runs, unnest(resize_times) resized WHERE id = r.id))
                   OR ('SUSPENDED' = ANY (states) AND k.began < until
                       AND (r.paused OR r.suspended_us > 0)))
              AND (duplicates OR (
                   SELECT count(*) = 0
                   -- All tasks that were imported without JobIDRaw have their array's id.
                   FROM (SELECT * FROM runs WHERE job_id = r.job_id AND NOT k.has_array_id
                         UNION ALL
                         SELECT * FROM runs WHERE (array_job_id, array_task_id) = (r.job_id, r.array_task_id)
                                              AND k.has_array_id OFFSET 0) later
                   WHERE (later.job_id = r.job_id AND later.id <> r.id
                          AND (later.cluster, later.uid) = (r.cluster, r.uid)
                          AND later.array_task_id IS NOT DISTINCT FROM r.array_task_id
                          AND later.start_time > r.start_time AND later.queued_at < until
                          AND (r.id <> ALL (by_sluid) OR later.id = ANY (ids))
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

-- The users, accounts, partitions, tags or clusters in the viewer's sight, for suggestions; or
-- the accounts that the viewer coordinates.
CREATE OR REPLACE FUNCTION list_names(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS $$
    SELECT to_jsonb(coordinated_accounts()) WHERE filter ->> 'of' = 'coordinated'
    UNION ALL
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
    HAVING filter ->> 'of' IS DISTINCT FROM 'coordinated'
$$;

REVOKE ALL ON FUNCTION step_lines, list_steps, job_extras, wanted_uids, candidates, with_subaccounts,
    coordinated_accounts, outdated_runs, list_jobs, list_names FROM PUBLIC;
