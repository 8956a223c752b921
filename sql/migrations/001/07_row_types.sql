-- The rows that functions pass to each other.

CREATE TYPE entry AS (
    holder_id integer,
    hour timestamptz,
    jobs bigint,
    node_us numeric,
    uj numeric,
    estimated_uj numeric,
    parts_uj numeric,
    shared_uj numeric,
    saved_uj numeric
);

CREATE TYPE node_gain AS (
    cluster text,
    node text,
    quarter timestamptz,
    metered_uj numeric,
    idle_uj numeric,
    ghost_uj numeric,
    estimated_uj numeric,
    span_us bigint,
    covered_us bigint
);

CREATE TYPE report_sum AS (
    kind text,
    name text,
    period timestamptz,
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

CREATE TYPE sacct_job AS (
    cluster text, job_id bigint, raw_id boolean, restart integer, uid bigint, nnodes integer,
    user_name text, gid bigint, account text, partition text, nodelist text, comment text, name text,
    qos text, array_job_id bigint, array_task_id bigint, het_job_id bigint, het_job_offset integer,
    ncpus integer, submit_s bigint, eligible_s bigint, start_s bigint, end_s bigint, elapsed_s bigint,
    limit_min bigint, state text, status integer, energy_j numeric, doubt text, steps jsonb
);

-- An item of a record's "jobs". Reading JSON is most of the cost, so these are read only once.
CREATE TYPE job_news AS (
    place bigint, cluster text, node text, quarter timestamptz,
    part bigint, job_id bigint, restart integer, uid bigint, nodes_hash bigint, nnodes integer,
    cpus integer, start_us bigint, until_us bigint, ended boolean, lost boolean, paused boolean,
    interval_us bigint, used tally, facts jsonb, slurm jsonb
);
