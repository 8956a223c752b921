-- The tables are private and may change. The views in schema sjoule are the interface.
CREATE SCHEMA sjoule;
CREATE SCHEMA sjoule_data;

CREATE TABLE migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- The keys of sjoule.conf that the views need. sjouledbd writes them whenever it connects.
CREATE TABLE settings (
    name text PRIMARY KEY,
    value text
);

-- Energy and time, as in accounting/ledger/tally.h. A component without a meter is NULL.
-- Sums are numeric: bigint microjoules overflow after eleven days at 10 MW.
CREATE TYPE tally AS (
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

-- A collector sends its records in order, so the last number stored tells a repeat from news.
CREATE TABLE streams (
    id bigint PRIMARY KEY,
    last_seq bigint NOT NULL
);

-- Records that the database would not take. They are kept, and hold up no others.
CREATE TABLE refused (
    received_at timestamptz NOT NULL DEFAULT now(),
    reason text NOT NULL,
    body text NOT NULL
);

-- What a diskless node would forget.
CREATE TABLE nodes (
    cluster text,
    node text,
    version text,
    floors jsonb NOT NULL,
    heard_at timestamptz NOT NULL,
    PRIMARY KEY (cluster, node)
);

CREATE TABLE node_quarters (
    cluster text,
    node text,
    quarter timestamptz,
    metered_uj numeric NOT NULL CHECK (metered_uj >= 0),
    idle_uj numeric NOT NULL CHECK (idle_uj >= 0),
    ghost_uj numeric NOT NULL DEFAULT 0,
    estimated_uj numeric NOT NULL,
    span_us bigint NOT NULL,
    covered_us bigint NOT NULL,
    PRIMARY KEY (cluster, node, quarter)
) PARTITION BY RANGE (quarter);

-- One run of a job. A requeued job has several, and so has an id that is used again.
CREATE TABLE runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text NOT NULL,
    job_id bigint NOT NULL,
    restart integer NOT NULL,
    uid bigint NOT NULL,
    nodes_hash bigint NOT NULL,
    nnodes integer NOT NULL CHECK (nnodes > 0),

    -- From the prolog.
    user_name text,
    gid bigint,
    account text,
    partition text,
    nodelist text,
    comment text,
    tag text,

    -- From slurmctld. Of two answers on the state, the one with the higher rank stands.
    job_name text,
    qos text,
    array_job_id bigint,
    array_task_id bigint,
    het_job_id bigint,
    het_job_offset integer,
    slurm_cpus integer,
    submit_time timestamptz,
    slurm_start timestamptz,
    slurm_end timestamptz,
    slurm_elapsed_s bigint,
    state text,
    state_rank integer NOT NULL DEFAULT 0,
    status integer,

    -- Rolled up from its parts.
    start_time timestamptz NOT NULL,
    until_time timestamptz NOT NULL,
    ended boolean NOT NULL DEFAULT false,
    lost boolean NOT NULL DEFAULT false,
    paused boolean NOT NULL DEFAULT false,
    nodes_reported integer NOT NULL DEFAULT 0,
    nodes_ended integer NOT NULL DEFAULT 0,
    node_cpus integer,
    used tally,
    suspended_us numeric,
    expected_us numeric,
    heard_at timestamptz NOT NULL DEFAULT now(),
    give_up_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON runs (job_id, id);
CREATE INDEX ON runs (array_job_id) WHERE array_job_id IS NOT NULL;
CREATE INDEX ON runs (het_job_id) WHERE het_job_id IS NOT NULL;

-- A run on one node. Its prolog chose the id.
CREATE TABLE parts (
    id bigint PRIMARY KEY,
    run_id bigint NOT NULL REFERENCES runs,
    node text NOT NULL,
    cpus integer,
    start_time timestamptz NOT NULL,
    until_time timestamptz NOT NULL,
    ended boolean NOT NULL DEFAULT false,
    lost boolean NOT NULL DEFAULT false, -- the node went down under it
    paused boolean NOT NULL DEFAULT false,
    interval_us bigint,
    used tally,
    -- The span of its part_quarters, so that a look-up can skip the other months' partitions.
    first_quarter timestamptz,
    last_quarter timestamptz,
    thinned boolean NOT NULL DEFAULT false,
    UNIQUE (run_id, node)
) WITH (fillfactor = 70); -- room for a checkpoint's update, which then touches no index
CREATE INDEX ON parts (start_time) WHERE NOT thinned;

-- What bills rest on. It is never thinned. make_partitions() adds each UTC month as it comes.
CREATE TABLE part_quarters (
    part_id bigint REFERENCES parts,
    quarter timestamptz,
    cluster text NOT NULL,
    node text NOT NULL,
    used tally NOT NULL CHECK (least((used).cpu_uj, (used).mem_uj, (used).gpu_uj,
                                     (used).other_uj) >= 0),
    PRIMARY KEY (part_id, quarter)
) PARTITION BY RANGE (quarter);
CREATE INDEX ON part_quarters (cluster, node, quarter);

CREATE TABLE part_steps (
    part_id bigint REFERENCES parts,
    step bigint, -- -3 is batch, -2 interactive, -1 extern
    name text,
    nnodes integer,
    cpus integer,
    start_time timestamptz,
    until_time timestamptz,
    ended boolean NOT NULL,
    status integer,
    used tally,
    PRIMARY KEY (part_id, step)
);

CREATE TABLE part_gpus (
    part_id bigint REFERENCES parts,
    gpu_index integer, -- as in SLURM_JOB_GPUS
    name text,
    uj numeric NOT NULL CHECK (uj >= 0),
    shared_uj numeric NOT NULL,
    covered_us bigint NOT NULL,
    told_us bigint NOT NULL, -- in which it told its activity
    busy_us bigint NOT NULL,
    idle_uj numeric NOT NULL,
    PRIMARY KEY (part_id, gpu_index)
);

CREATE TABLE part_counters (
    part_id bigint REFERENCES parts,
    name text,
    value numeric NOT NULL,
    PRIMARY KEY (part_id, name)
);

-- Frequency control's evidence so far, as in controller/policy/policy.h. Each record replaces it.
CREATE TABLE part_dvfs (
    part_id bigint PRIMARY KEY REFERENCES parts,
    mode text NOT NULL,
    keep numeric NOT NULL,
    overhead boolean, -- the job asked to see it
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

CREATE TABLE decisions (
    id bigint GENERATED ALWAYS AS IDENTITY,
    part_id bigint REFERENCES parts,
    decided_at timestamptz NOT NULL,
    action text,
    khz integer,
    phase integer,
    detail text,
    PRIMARY KEY (part_id, id)
);

-- See accounting/ledger/timeline.h. A collector that lost its state and adopted the job begins
-- its pages anew, beside the old ones.
CREATE TABLE pages (
    part_id bigint REFERENCES parts,
    offset_us bigint,
    adopted_at bigint,
    width_us bigint NOT NULL CHECK (width_us > 0),
    uj bigint[] NOT NULL,
    PRIMARY KEY (part_id, offset_us, adopted_at)
);

-- Each record replaces what the last said of an episode.
CREATE TABLE episodes (
    id bigint PRIMARY KEY,
    cluster text NOT NULL,
    node text NOT NULL,
    kind text NOT NULL,
    gpu text,
    gpu_index integer,
    run_id bigint REFERENCES runs, -- the job before it
    start_time timestamptz NOT NULL,
    until_time timestamptz NOT NULL,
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
CREATE INDEX ON episodes (run_id);
CREATE INDEX ON episodes (cluster, node) WHERE ended_by IS NULL;

CREATE TABLE actions (
    cluster text NOT NULL,
    node text NOT NULL,
    episode_id bigint,
    run_id bigint REFERENCES runs,
    acted_at timestamptz NOT NULL,
    action text NOT NULL,
    outcome text NOT NULL,
    detail text
);
CREATE INDEX ON actions (episode_id);

-- The actions allowed in the last hour.
CREATE TABLE permits (
    cluster text,
    action text,
    granted_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE node_gpus (
    cluster text,
    node text,
    meter text,
    gpu text NOT NULL,
    gpu_index integer,
    model text,
    floor_w numeric,
    floor_source text,
    fault text,
    heard_at timestamptz NOT NULL,
    PRIMARY KEY (cluster, node, meter)
);
