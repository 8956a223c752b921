-- Jobs from sacct. accounting/formats/sacct_file.h describes a job's JSON. A step's `same` stands for
-- what it has in common with its job: 1 is how it ended, 2 its size and nodes, and 4 its times.

-- The stored runs that have a job's id.
CREATE OR REPLACE FUNCTION namesakes(j sacct_job) RETURNS SETOF runs LANGUAGE sql STABLE AS $$
    SELECT *
    FROM (SELECT * FROM runs WHERE job_id = j.job_id AND (j.raw_id OR j.array_job_id IS NULL)
          UNION ALL
          -- Without JobIDRaw, a task's own id is not known, and it is stored under its array's.
          SELECT * FROM runs WHERE (array_job_id, array_task_id) = (j.array_job_id, j.array_task_id)
                               AND j.array_job_id IS NOT NULL
                               AND (j.raw_id IS NULL OR job_id = j.job_id
                                    OR (runs.imported AND job_id = j.array_job_id)) OFFSET 0) r
    WHERE r.cluster = j.cluster
$$;

-- Each job of a list, and whether its stored run is imported: NULL if it has none, and false if it
-- has a measured one. sacct's own times are exact, so an imported run is the same only if it began
-- with the job. Of a resized job, either may lack the first rows, and the job the last.
CREATE OR REPLACE FUNCTION match_jobs(rows jsonb)
RETURNS TABLE (place bigint, job sacct_job, imported boolean) LANGUAGE sql STABLE AS $$
    SELECT e.place, j, (
        SELECT bool_and(r.imported) FROM namesakes(j) r
        WHERE r.slurm_start = to_timestamp(j.start_s)
           OR CASE WHEN r.imported THEN to_timestamp(j.end_s) = ANY (r.slurm_end || r.resize_times)
                                        AND j.start_s < j.end_s AND r.slurm_start < r.slurm_end
                   ELSE same_run(r.start_time, r.until_time, to_timestamp(j.start_s),
                                 coalesce(to_timestamp(j.end_s), now())) END)
    FROM jsonb_array_elements(rows) WITH ORDINALITY AS e (item, place)
    CROSS JOIN jsonb_populate_record(NULL::sacct_job, e.item) j
$$;

-- The places in the list of those jobs that are not stored.
CREATE OR REPLACE FUNCTION find_missing(request jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off SET enable_seqscan = off AS $$
    SELECT jsonb_build_object('missing', coalesce(jsonb_agg(place - 1 ORDER BY place), '[]'))
    FROM match_jobs(request -> 'rows') WHERE imported IS NULL
$$;

-- The imported runs that are only some rows of the list's resized jobs, as a window that began after
-- a resize gives them.
CREATE OR REPLACE FUNCTION partial_runs(rows jsonb) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(
        SELECT DISTINCT unnest(stored.ids)
        FROM jsonb_array_elements(rows) item
        CROSS JOIN jsonb_populate_record(NULL::sacct_job, item) j
        CROSS JOIN LATERAL (
            SELECT array_agg(r.id) AS ids FROM namesakes(j) r
            WHERE r.imported AND whole_s(r.slurm_start) < j.end_s AND whole_s(r.slurm_end) > j.start_s
            HAVING bool_and(coalesce(cardinality(r.resize_times), 0) < cardinality(j.resizes_s)
                            AND whole_s(r.slurm_end) = ANY (j.end_s || j.resizes_s))) stored
        WHERE item ? 'resizes_s')
$$;

-- Gives the jobs' runs, old or new, what only sacct may know. No figure of theirs changes.
CREATE OR REPLACE FUNCTION complete_runs(rows jsonb) RETURNS void LANGUAGE sql AS $$
    WITH known AS MATERIALIZED (
        SELECT DISTINCT ON (r.id) r.id, j.restart, j.req_cpus, j.sluids,
               in_order(r.resize_times || ARRAY(SELECT to_timestamp(unnest(j.resizes_s))))
                   AS resize_times
        FROM jsonb_array_elements(rows) item
        CROSS JOIN jsonb_populate_record(NULL::sacct_job, item) j
        CROSS JOIN namesakes(j) r
        WHERE r.slurm_start = to_timestamp(j.start_s)
        ORDER BY r.id, cardinality(j.resizes_s) DESC NULLS LAST
    ), named AS (
        INSERT INTO run_sluids
        SELECT k.id, s.sluid, min(s.place)
        FROM known k CROSS JOIN unnest(k.sluids) WITH ORDINALITY AS s (sluid, place)
        GROUP BY 1, 2
        ON CONFLICT DO NOTHING)
    UPDATE runs r
    SET restart = CASE WHEN r.imported THEN coalesce(k.restart, r.restart) ELSE r.restart END,
        req_cpus = coalesce(r.req_cpus, k.req_cpus), resize_times = k.resize_times
    FROM known k
    WHERE r.id = k.id AND ((r.imported AND r.restart <> k.restart)
                           OR (r.req_cpus IS NULL AND k.req_cpus IS NOT NULL)
                           OR r.resize_times IS DISTINCT FROM k.resize_times)
$$;

-- Gives imported runs the nodes and size that an earlier file lacked, and returns those runs.
CREATE OR REPLACE FUNCTION complete_sizes(rows jsonb) RETURNS bigint[] LANGUAGE sql AS $$
    WITH completed AS (
        UPDATE runs r
        SET nodelist = coalesce(r.nodelist, k.nodelist), slurm_cpus = coalesce(r.slurm_cpus, k.ncpus),
            sacct_gpus = coalesce(r.sacct_gpus, k.gpus),
            sacct_sizes = CASE WHEN r.nodelist IS NULL THEN k.sizes ELSE r.sacct_sizes END
        FROM (SELECT r.id, j.nodelist, j.ncpus, j.gpus, j.sizes
              FROM jsonb_array_elements(rows) item
              CROSS JOIN jsonb_populate_record(NULL::sacct_job, item) j
              CROSS JOIN namesakes(j) r
              WHERE r.imported
                AND (r.slurm_start, r.slurm_end) = (to_timestamp(j.start_s), to_timestamp(j.end_s))
                AND ((r.nodelist IS NULL AND j.nodelist IS NOT NULL)
                     OR (r.slurm_cpus IS NULL AND j.ncpus IS NOT NULL)
                     OR (r.sacct_gpus IS NULL AND j.gpus IS NOT NULL))) k
        WHERE r.id = k.id
        RETURNING r.id)
    SELECT ARRAY(SELECT id FROM completed)
$$;

CREATE OR REPLACE FUNCTION import_jobs(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET enable_seqscan = off
SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan SET work_mem = '64MB' AS $$
DECLARE
    ids regclass := pg_get_serial_sequence('runs', 'id');
    rows jsonb;
    partial bigint[];
    tagged runs[];
    withdrawn entry[];
    completed bigint[];
    added bigint[];
    answers jsonb;
    measured integer;
    known jsonb; -- the rows that were imported before
    unsettled jsonb; -- those that may tell more of a run than has just been stored
    noted record;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    rows := keep_erased(request -> 'rows');
    IF rows @? '$[*].resizes_s' THEN
        partial := partial_runs(rows);
        tagged := retagged_runs(partial);
        withdrawn := drop_imported(partial);
    END IF;
    WITH matched AS MATERIALIZED (
        SELECT place, (job).*, imported FROM match_jobs(rows)
    ), resized AS MATERIALIZED (
        SELECT cluster, job_id, array_task_id, end_s, resizes_s FROM matched
        WHERE resizes_s IS NOT NULL
    ), fresh AS MATERIALIZED (
        -- Files of windows that overlap have a job twice, or a resized job's later rows.
        SELECT nextval(ids) AS id, *
        FROM (SELECT DISTINCT ON (cluster, coalesce(array_job_id, job_id), array_task_id, start_s) *
              FROM matched m
              WHERE imported IS NULL AND NOT EXISTS (
                  SELECT FROM resized w
                  WHERE (w.cluster, w.job_id, w.end_s) = (m.cluster, m.job_id, m.end_s)
                    AND w.array_task_id IS NOT DISTINCT FROM m.array_task_id
                    AND cardinality(w.resizes_s) > coalesce(cardinality(m.resizes_s), 0))
              ORDER BY cluster, coalesce(array_job_id, job_id), array_task_id, start_s, place) firsts
        ORDER BY place
    ), stored AS (
        INSERT INTO runs (
            id, imported, cluster, job_id, restart, uid, nodes_hash, nnodes, user_name, gid, account,
            partition, nodelist, comment, job_name, qos, array_job_id, array_task_id, het_job_id,
            het_job_offset, slurm_cpus, submit_time, slurm_start, slurm_end, slurm_elapsed_s, state,
            status, start_time, until_time, ended, nodes_ended, used, suspended_us, doubt, req_cpus,
            node_s, sacct_gpus, sacct_sizes)
        OVERRIDING SYSTEM VALUE
        SELECT j.id, true, j.cluster, j.job_id, coalesce(j.restart, -1), coalesce(j.uid, -1), 0,
               j.nnodes, j.user_name, j.gid, j.account, j.partition, j.nodelist, j.comment, j.name,
               j.qos, j.array_job_id, j.array_task_id, j.het_job_id, j.het_job_offset, j.ncpus,
               to_timestamp(j.submit_s), to_timestamp(j.start_s), to_timestamp(j.end_s), j.elapsed_s,
               coalesce(j.state, 'UNKNOWN'), j.status, to_timestamp(j.start_s), to_timestamp(j.end_s),
               true, j.nnodes,
               ROW(NULL, NULL, NULL, round(j.energy_j * 1000000), 0, 0, 0, 0, NULL, NULL)::tally,
               greatest(j.end_s - j.start_s - j.elapsed_s, 0) * 1000000, j.doubt, j.req_cpus,
               j.node_s, j.gpus, j.sizes
        FROM fresh j
    ), steps AS (
        INSERT INTO imported_steps
        SELECT j.id, s.step, s.name, coalesce(CASE WHEN s.same & 1 > 0 THEN j.state ELSE s.state END, 'UNKNOWN'),
               CASE WHEN s.same & 1 > 0 THEN j.status ELSE s.status END,
               CASE WHEN s.same & 2 > 0 THEN j.nnodes ELSE s.nnodes END,
               CASE WHEN s.same & 2 > 0 THEN j.ncpus ELSE s.ncpus END,
               CASE WHEN s.same & 2 > 0 THEN j.nodelist ELSE s.nodelist END,
               to_timestamp(CASE WHEN s.same & 4 > 0 THEN j.start_s ELSE s.start_s END),
               to_timestamp(CASE WHEN s.same & 4 > 0 THEN j.end_s ELSE s.end_s END),
               CASE WHEN s.same & 4 > 0 THEN j.elapsed_s ELSE s.elapsed_s END, round(s.energy_j * 1000000)
        FROM fresh j
        CROSS JOIN jsonb_to_recordset(j.steps) AS s (
            step bigint, name text, state text, status integer, nnodes integer, ncpus integer,
            nodelist text, start_s bigint, end_s bigint, elapsed_s bigint, energy_j numeric, same integer)
    ), named AS (
        INSERT INTO run_sluids
        SELECT j.id, s.sluid, min(s.place)
        FROM fresh j CROSS JOIN unnest(j.sluids) WITH ORDINALITY AS s (sluid, place)
        WHERE j.resizes_s IS NULL GROUP BY 1, 2)
    SELECT coalesce(array_agg(id), '{}'),
           jsonb_object_agg(id, jsonb_build_object('limit_min', limit_min, 'eligible_s', eligible_s)),
           (SELECT count(*) FROM matched WHERE NOT imported),
           (SELECT jsonb_agg(rows -> (place - 1)::integer ORDER BY place) FROM matched
            WHERE resizes_s IS NOT NULL OR place NOT IN (SELECT place FROM fresh)),
           (SELECT jsonb_agg(rows -> (place - 1)::integer ORDER BY place) FROM matched WHERE imported)
    INTO added, answers, measured, unsettled, known FROM fresh;

    IF known IS NOT NULL THEN
        completed := complete_sizes(known);
    END IF;
    IF unsettled IS NOT NULL THEN
        PERFORM complete_runs(unsettled);
    END IF;
    noted := note_runs(added, answers);
    PERFORM book(withdrawn || noted.entries || ARRAY(
        SELECT ROW(holder, quarter, 0, node_us, uj, 0, 0, 0, 0)::entry
        FROM (SELECT id, (noted.holders ->> id::text)::integer AS holder FROM unnest(added) id OFFSET 0) a
        CROSS JOIN LATERAL (SELECT quarter, node_us, uj FROM run_pieces WHERE run_id = id OFFSET 0) p));
    PERFORM pass_on_tags(tagged, added);
    PERFORM note_undivided(added || completed);
    RETURN NEXT jsonb_build_object(
        'imported', cardinality(added), 'measured', measured,
        'repeated', jsonb_array_length(rows) - cardinality(added) - measured);
END
$$;

-- One job with more steps than a message holds.
CREATE OR REPLACE FUNCTION import_long_job(request jsonb) RETURNS SETOF jsonb
LANGUAGE sql SET search_path = sjoule_data AS $$
    SELECT import_jobs(jsonb_build_object('rows', jsonb_build_array(
        (request -> 'job') || jsonb_build_object('steps', take_upload(request)))))
$$;

REVOKE ALL ON FUNCTION namesakes, match_jobs, find_missing, partial_runs, complete_runs,
    complete_sizes, import_jobs, import_long_job FROM PUBLIC;
