-- What frequency control would save. The nodes work it out: see docs/dvfs-estimate.md.

CREATE OR REPLACE FUNCTION store_estimates(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF records @? '$[*].dvfs_estimates' THEN
        INSERT INTO part_estimates AS kept
        SELECT DISTINCT ON (i.part) e.*
        FROM items(records, 'dvfs_estimates') i
        CROSS JOIN jsonb_populate_record(NULL::part_estimates,
                                         i.item || jsonb_build_object('part_id', i.part)) e
        ORDER BY i.part, i.place DESC
        ON CONFLICT (part_id) DO UPDATE
        SET (reason, basis, whole_j, unmetered_w, saving_j, saving_low_j, saving_high_j, saving_95_j,
             saving_95_low_j, saving_95_high_j)
            = (excluded.reason, excluded.basis, excluded.whole_j, excluded.unmetered_w, excluded.saving_j,
               excluded.saving_low_j, excluded.saving_high_j, excluded.saving_95_j,
               excluded.saving_95_low_j, excluded.saving_95_high_j)
        WHERE kept IS DISTINCT FROM excluded;
    END IF;
END
$$;

SELECT call_at_ingest('store_estimates');

CREATE OR REPLACE VIEW sjoule.job_dvfs_estimates AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, r.account, r.partition, r.start_time,
       e.nodes_estimated, e.basis, e.reason, e.whole_j, e.unmetered_w,
       e.saving_j, e.saving_low_j, e.saving_high_j,
       e.saving_95_j, e.saving_95_low_j, e.saving_95_high_j
FROM runs r
CROSS JOIN LATERAL (
    SELECT count(basis) AS nodes_estimated, mode() WITHIN GROUP (ORDER BY basis) AS basis,
           mode() WITHIN GROUP (ORDER BY reason) AS reason, sum(whole_j) AS whole_j,
           sum(unmetered_w) AS unmetered_w, sum(saving_j) AS saving_j,
           sum(saving_low_j) AS saving_low_j, sum(saving_high_j) AS saving_high_j,
           sum(saving_95_j) AS saving_95_j, sum(saving_95_low_j) AS saving_95_low_j,
           sum(saving_95_high_j) AS saving_95_high_j
    FROM parts p JOIN part_estimates ON part_id = p.id
    WHERE p.run_id = r.id HAVING count(*) > 0) e
-- The counters of a run that was steered are not those of full speed.
WHERE NOT EXISTS (SELECT FROM parts p JOIN part_dvfs d ON d.part_id = p.id
                  WHERE p.run_id = r.id AND was_tried(d.mode, d.applied, d.probe_s));

SELECT explain_view('job_dvfs_estimates',
    'An estimate of what frequency control would save each run whose clock it did not change.',
    'nodes_estimated', 'How many of its nodes have an estimate. The figures are of those.',
    'basis', 'What it rests on: gpu-activity, gpu-utilisation, ipc-and-misses or ipc.',
    'reason', 'Why some or all of its nodes have no estimate.',
    'whole_j', 'Its energy on those nodes, with their estimated unmetered rest.',
    'saving_j', 'What --echo-dvfs would save of whole_j; below 0 if trying would cost more.',
    'saving_low_j', 'The lower end of saving_j''s range.',
    'saving_high_j', 'The upper end of saving_j''s range.',
    'saving_95_j', 'What --echo-dvfs=0.95 would save.',
    'saving_95_low_j', 'The lower end of saving_95_j''s range.',
    'saving_95_high_j', 'The upper end of saving_95_j''s range.');

-- The figures of job_dvfs_estimates for several runs, or NULL. `nodes` have sent an estimate or a
-- reason. A summary leaves out the batch node, whose collector knows better.
CREATE OR REPLACE FUNCTION summed_estimate(ids bigint[], without_part bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT jsonb_strip_nulls(to_jsonb(s)) FROM (
            SELECT count(*) AS nodes, count(e.basis) AS nodes_estimated,
                   mode() WITHIN GROUP (ORDER BY e.basis) AS basis,
                   mode() WITHIN GROUP (ORDER BY e.reason) AS reason, sum(e.whole_j) AS whole_j,
                   max(e.unmetered_w) > 0 AS counts_unmetered, sum(e.saving_j) AS saving_j,
                   sum(e.saving_low_j) AS saving_low_j, sum(e.saving_high_j) AS saving_high_j,
                   sum(e.saving_95_j) AS saving_95_j, sum(e.saving_95_low_j) AS saving_95_low_j,
                   sum(e.saving_95_high_j) AS saving_95_high_j
            FROM parts p JOIN part_estimates e ON e.part_id = p.id
            WHERE p.run_id = ANY (ARRAY(SELECT run_id FROM sjoule.job_dvfs_estimates
                                        WHERE run_id = ANY (ids)))
              AND p.id IS DISTINCT FROM without_part
            HAVING count(*) > 0) s);
END
$$;

REVOKE ALL ON FUNCTION store_estimates, summed_estimate FROM PUBLIC;
