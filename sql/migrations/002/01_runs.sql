-- A run's SLUIDs, the CPUs that it asked for, and its resizes.

-- An imported run's restart is -1 where sacct did not tell it.
ALTER TABLE runs
    ADD req_cpus integer,
    ADD resize_times timestamptz[],
    ADD node_s bigint; -- what an imported run held, if it was resized

-- The first is the run's own, which Slurm's commands use. sacct has another for each resize.
CREATE TABLE run_sluids (
    run_id bigint REFERENCES runs ON DELETE CASCADE,
    sluid text COLLATE "C",
    place integer NOT NULL,
    PRIMARY KEY (run_id, sluid)
);
CREATE INDEX ON run_sluids (sluid);
SELECT protect('run_sluids', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)');

ALTER TYPE sacct_job
    ADD ATTRIBUTE req_cpus integer, ADD ATTRIBUTE sluids text[], ADD ATTRIBUTE resizes_s bigint[],
    ADD ATTRIBUTE node_s bigint;
