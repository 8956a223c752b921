-- FLOPs, and FLOPs per joule. docs/phases.md gives the rules.

-- As in accounting/phases/work.h. A node that knows nothing of a job's FLOPs sends no row.
CREATE TABLE part_work (
    part_id bigint REFERENCES parts,
    step bigint,
    hardware text,
    cpu_flops float8 NOT NULL,
    gpu_flops float8 NOT NULL,
    fp64 float8 NOT NULL, -- these three are parts of those two
    fp32 float8 NOT NULL,
    fp16 float8 NOT NULL,
    cpu_us float8 NOT NULL, -- CPU time whose FLOPs were counted
    cpu_blind_us float8 NOT NULL,
    gpu_us float8 NOT NULL, -- GPUs' busy time whose FLOPs were estimated
    gpu_blind_us float8 NOT NULL,
    declared float8 NOT NULL,
    declared_precision text,
    PRIMARY KEY (part_id, step)
);

-- Written when a run has ended.
CREATE TABLE run_cei (
    run_id bigint PRIMARY KEY REFERENCES runs,
    flops float8 NOT NULL,
    flops_source text NOT NULL,
    precision text,
    hardware text NOT NULL,
    cei float8 NOT NULL,
    bin integer NOT NULL
);

-- How many runs have each CEI, in steps of 1%. A rank needs no sight of other users' jobs.
CREATE TABLE cei_counts (
    hardware text,
    precision text, -- empty if not known
    bin integer,
    runs bigint NOT NULL,
    PRIMARY KEY (hardware, precision, bin)
);

SELECT protect('part_work', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
       protect('run_cei', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
       protect('cei_counts', 'true');
