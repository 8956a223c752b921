-- Rates that end, the hours on a bill, imported jobs that shared nodes, and erased users.

-- Both name some of price, pue and intensity. A row that has no value is there only for its `ends`.
ALTER TABLE tariffs
    ADD flat text[] NOT NULL DEFAULT '{}', -- given as a flat rate, and so part of no series
    ADD ends text[] NOT NULL DEFAULT '{}'; -- whose series is over from here on

-- The quarter-hour whose rates a late record has, so that a blank rate can be filled. Its two rows
-- have opposite figures, and the earlier is at that quarter-hour.
ALTER TABLE late_node_sums ADD quarter timestamptz;
ALTER TABLE late_pieces ADD quarter timestamptz;
UPDATE late_node_sums l SET quarter = CASE WHEN job_uj < 0 THEN moment ELSE (
    SELECT max(moment) FROM late_node_sums
    WHERE (cluster, node, job_uj) = (l.cluster, l.node, -l.job_uj) AND moment < l.moment) END
WHERE 'NaN' IN (priced, emitted);
UPDATE late_pieces l SET quarter = CASE WHEN uj < 0 THEN moment ELSE (
    SELECT max(moment) FROM late_pieces
    WHERE (run_id, node, uj) = (l.run_id, l.node, -l.uj) AND moment < l.moment) END
WHERE 'NaN' IN (priced, emitted);

-- The hours of each holder's jobs that are on a closed month's bill.
CREATE TABLE closed_hours (
    month timestamptz,
    holder_id integer,
    core_s numeric,
    gpu_s numeric,
    uncounted_jobs bigint NOT NULL, -- whose CPUs or GPUs are not known
    held_in timestamptz, -- an earlier month, for hours that became known after that was closed
    PRIMARY KEY (month, holder_id, held_in)
);
ALTER TABLE closed_months ADD has_hours boolean NOT NULL DEFAULT false;

-- These are for imported runs. sacct_uj is NULL until the energy has been divided.
ALTER TABLE runs
    ADD sacct_uj numeric,
    ADD unbilled_uj numeric NOT NULL DEFAULT 0, -- the part of `used` that could not be divided
    ADD sacct_gpus integer,
    ADD sacct_sizes jsonb; -- a resized run's rows, as accounting/formats/sacct_file.h describes them
CREATE INDEX ON runs (cluster, start_time) WHERE unbilled_uj > 0;
ALTER TABLE imported_steps ADD sacct_uj numeric;
ALTER TYPE sacct_job ADD ATTRIBUTE gpus integer, ADD ATTRIBUTE sizes jsonb;

-- The imported runs that are yet to be compared with the others on their nodes.
CREATE TABLE undivided_runs (
    run_id bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    cluster text NOT NULL,
    start_time timestamptz NOT NULL
);
CREATE INDEX ON undivided_runs (cluster, start_time);
INSERT INTO undivided_runs
SELECT id, cluster, start_time FROM runs
WHERE imported AND nodelist IS NOT NULL AND (used).other_uj > 0;

-- Salted digests of an erased user's name and uids, by which an import knows their jobs.
CREATE TABLE erased_users (
    uid bigint PRIMARY KEY,
    alias text NOT NULL,
    erased_at timestamptz NOT NULL DEFAULT now(),
    salt text NOT NULL,
    digests bytea[] NOT NULL
);

SELECT protect('closed_hours', 'holder_id IN (SELECT id FROM holders)'),
       protect('undivided_runs', 'false'), protect('erased_users', 'false');
