-- Storing collectors' records. docs/internals.md has their format.

CREATE OR REPLACE FUNCTION read_jobs(records jsonb) RETURNS job_news[] LANGUAGE sql STABLE AS $$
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

CREATE OR REPLACE FUNCTION read_ledgers(records jsonb) RETURNS node_gain[] LANGUAGE sql STABLE AS $$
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

-- A feature's file calls this with the name of its function (records jsonb, run_ids bigint[]).
-- ingest() calls those functions in the order of their files, with the new records and the runs
-- that these changed. By then the runs are summed, and they are not yet booked.
CREATE OR REPLACE FUNCTION call_at_ingest(store regproc) RETURNS void LANGUAGE sql AS
    'INSERT INTO feature_stores SELECT count(*), store::text FROM feature_stores';

DELETE FROM feature_stores;

-- Stores an array of records. Storing one again changes nothing. If some have come before their
-- forerunners, it stores none, and its answer lists those as `early`.
CREATE OR REPLACE FUNCTION ingest(records jsonb, patience interval, checkpoint interval)
RETURNS jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off SET work_mem = '64MB'
-- A plan for the one call would copy all the records several times. Plans that are kept, as those
-- of foreign keys are, must still be good when a wide job has filled a table that was empty.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    arrivals arrival[];
    early jsonb;
    repeats bigint[];
    jobs job_news[];
    ledgers node_gain[];
    run_ids bigint[];
    store text;
BEGIN
    -- Servers take turns, so that two of them cannot each make a run for the same job. An advisory
    -- lock would not do: any role can take one and keep it.
    LOCK TABLE streams IN EXCLUSIVE MODE;
    PERFORM note_identity();
    arrivals := read_arrivals(records);
    early := find_early(arrivals);
    IF early IS NOT NULL THEN
        RETURN jsonb_build_object('early', early, 'erasures', erasure_mark());
    END IF;
    PERFORM note_losses(arrivals, checkpoint);
    PERFORM advance_streams(arrivals);
    repeats := (SELECT array_agg(place) FROM unnest(arrivals) WHERE NOT is_new);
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
    PERFORM extend_parts(jobs);
    PERFORM store_usage(records, jobs);
    PERFORM store_meter_faults(records);
    PERFORM store_facts(jobs);
    PERFORM store_sluids(jobs);
    PERFORM store_sizes(jobs) WHERE EXISTS (SELECT FROM unnest(jobs) WHERE slurm IS NOT NULL);
    run_ids := ARRAY(SELECT p.run_id FROM unnest(jobs) j JOIN parts p ON p.id = j.part
                     UNION SELECT end_forgotten(records) WHERE records @? '$[*].forgotten');
    PERFORM trim_timelines(run_ids);
    PERFORM roll_up(run_ids, patience, checkpoint);
    FOR store IN SELECT name FROM feature_stores ORDER BY place LOOP
        EXECUTE format('SELECT %I($1, $2)', store) USING records, run_ids;
    END LOOP;
    PERFORM store_billing(records, ledgers, run_ids);
    RETURN jsonb_build_object('erasures', erasure_mark());
END
$$;

REVOKE ALL ON FUNCTION call_at_ingest, ingest FROM PUBLIC;
