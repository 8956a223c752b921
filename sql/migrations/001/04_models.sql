-- What the runtime and power models keep. docs/models.md has the method.

-- Each node's hardware and estimate, as its collector last described them.
CREATE TABLE node_types (
    cluster text,
    node text,
    node_type text NOT NULL,
    processor text,
    cpus integer,
    estimate_basis text,
    estimate_error float8,
    meter_doubt text,
    heard_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (cluster, node)
);

-- How a run used its cores on one node, as in accounting/models/core_use.h. It comes at the end.
CREATE TABLE part_profiles (
    part_id bigint PRIMARY KEY REFERENCES parts,
    node_type text,
    peak_khz bigint,
    cores float8,
    app text,
    app_cpu_us bigint,
    cpu_us bigint,
    queued_us bigint,
    busiest_us bigint,
    blocked_us bigint,
    whole boolean, -- it was watched from its start to its end
    estimate_basis text,
    estimate_error float8
);

-- The verdict on a run. It is written once, when the last of its nodes has reported.
CREATE TABLE run_runtimes (
    run_id bigint PRIMARY KEY REFERENCES runs,
    cluster text NOT NULL,
    node_type text,
    app text,
    basis text,
    cores float8,
    clock_ghz float8,
    ideal_s float8, -- the time that its cycles take with every core busy at that clock
    elapsed_s float8,
    efficiency float8,
    core_imbalance float8,
    node_imbalance float8,
    pred_s float8,
    pred_low_s float8,
    pred_high_s float8,
    model_version text,
    slow_cause text,
    slow_detail text,
    not_judged text,
    teaches boolean NOT NULL -- models may learn from it
);
CREATE INDEX ON run_runtimes (cluster, node_type, basis, run_id) WHERE teaches;

-- The efficiencies of a node type's latest runs, and their 5th, 50th and 95th percentiles.
CREATE TABLE runtime_norms (
    cluster text,
    node_type text,
    basis text,
    recent float8[] NOT NULL,
    quantiles float8[],
    PRIMARY KEY (cluster, node_type, basis)
);

-- The latest of each kind, node type and basis is in use.
CREATE TABLE models (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('runtime', 'power')),
    node_type text NOT NULL,
    basis text NOT NULL,
    version text NOT NULL,
    body jsonb NOT NULL, -- the model's file, less its forest
    roots integer[],
    split_on integer[],
    split_at float8[],
    right_child integer[],
    installed_by text,
    installed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON models (cluster, kind, node_type, basis, id);

-- A metered node's load and power. A few slots for each tenth of full load bound their number.
CREATE TABLE power_samples (
    cluster text,
    node text,
    slot integer,
    node_type text NOT NULL,
    scope text NOT NULL,
    workload text NOT NULL,
    time_s bigint NOT NULL,
    user_pct float8 NOT NULL,
    system_pct float8 NOT NULL,
    iowait_pct float8,
    ctx_per_s float8,
    clock_ghz float8,
    power_w float8 NOT NULL,
    PRIMARY KEY (cluster, node, slot)
);

SELECT count(protect(name, also)) FROM (VALUES
    ('node_types', 'true'),
    ('part_profiles', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('run_runtimes', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('runtime_norms', 'true'),
    ('models', 'true'),
    ('power_samples', 'false')) AS tables (name, also);
