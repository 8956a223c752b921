-- The tables under reports and bills. code/billing/books.sql keeps them, and can rebuild them.

-- Row-level security lets an index serve only plain comparisons, so the listing's window is stored.
ALTER TABLE runs
    ADD imported boolean NOT NULL DEFAULT false, -- from sacct; it has no parts
    ADD doubt text, -- why its imported energy is implausible
    ADD queued_at timestamptz
        GENERATED ALWAYS AS (coalesce(submit_time, slurm_start, start_time)) STORED,
    ADD seen_until timestamptz GENERATED ALWAYS AS (
        greatest(until_time, CASE WHEN ended THEN slurm_end ELSE give_up_at END)) STORED;
CREATE INDEX ON runs (uid, seen_until, queued_at);
CREATE INDEX ON runs (seen_until, queued_at);
CREATE INDEX ON runs (queued_at);

CREATE TABLE imported_steps (
    run_id bigint REFERENCES runs ON DELETE CASCADE,
    step bigint,
    name text,
    state text,
    status integer,
    nnodes integer,
    ncpus integer,
    nodelist text,
    start_time timestamptz,
    until_time timestamptz,
    elapsed_s bigint,
    uj numeric,
    PRIMARY KEY (run_id, step)
);

-- sacctmgr's tree. A coordinator has a row for each account below theirs too.
CREATE TABLE accounts (
    cluster text,
    account text,
    parent text,
    PRIMARY KEY (cluster, account)
);

CREATE TABLE coordinators (
    cluster text NOT NULL,
    account text NOT NULL,
    uid bigint,
    user_name text NOT NULL
);

-- One row: the zone whose hours, days and months the sums below follow.
CREATE TABLE books (
    zone text NOT NULL
);
INSERT INTO books VALUES (current_setting('log_timezone'));

-- Whom energy is booked to. Beside those of jobs, each cluster has one for each line of its ledger;
-- 'unread' has the time in which nodes were up and gave no readings. What is unknown is ''.
CREATE TABLE holders (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cluster text NOT NULL,
    kind text NOT NULL CHECK (kind IN ('job', 'imported', 'metered', 'idle', 'ghost', 'unread')),
    uid bigint NOT NULL DEFAULT -1,
    user_name text DEFAULT '',
    account text DEFAULT '',
    partition text DEFAULT '',
    tag text DEFAULT ''
);
CREATE INDEX ON holders (uid, tag, user_name); -- all imported users who have left have uid -1
CREATE INDEX ON holders (user_name);
CREATE INDEX ON holders (kind) WHERE kind = 'imported';

-- How a run stands in the books, and what makes it quick to list.
CREATE TABLE run_notes (
    run_id bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    holder_id integer NOT NULL,
    hour timestamptz NOT NULL, -- in which it counts as a job
    saved_uj bigint NOT NULL,
    eligible_time timestamptz,
    limit_min bigint, -- -1 is unlimited
    step_lines text -- see brief_steps; NULL until all nodes have ended, and for many steps
) WITH (fillfactor = 90);

-- A late record for a closed month is booked at the first open hour, so closed rows never change.
CREATE TABLE usage_hours (
    booked_at timestamptz,
    holder_id integer,
    hour timestamptz,
    jobs bigint NOT NULL,
    node_us bigint NOT NULL,
    uj bigint NOT NULL,
    estimated_uj bigint NOT NULL,
    parts_uj bigint NOT NULL,
    shared_uj bigint NOT NULL,
    saved_uj bigint NOT NULL,
    PRIMARY KEY (booked_at, holder_id, hour)
);

-- `priced` and `emitted` are microjoules times each hour's rates. They are not yet divided, so that
-- they add up exactly, and are NaN if some of the energy had no rate.
CREATE TABLE usage_spans (
    span text CHECK (span IN ('day', 'month')),
    start timestamptz,
    holder_id integer,
    late boolean,
    jobs bigint NOT NULL,
    node_us numeric NOT NULL,
    uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    parts_uj numeric NOT NULL,
    shared_uj numeric NOT NULL,
    saved_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL,
    PRIMARY KEY (span, start, holder_id, late)
);

-- The rates are applied to job_uj.
CREATE TABLE node_days (
    day timestamptz,
    cluster text,
    node text,
    covered_us bigint NOT NULL,
    job_uj numeric NOT NULL,
    idle_uj numeric NOT NULL,
    ghost_uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL,
    PRIMARY KEY (day, cluster, node)
) WITH (fillfactor = 80);

-- Reports by node read node_quarters and part_quarters, which a late record changes. So it has two
-- rows here: one takes it out of its closed hour, and one puts it into the first open hour.
CREATE TABLE late_node_sums (LIKE node_days);
ALTER TABLE late_node_sums RENAME day TO moment;
CREATE INDEX ON late_node_sums (moment);

CREATE TABLE late_pieces (
    moment timestamptz NOT NULL,
    run_id bigint NOT NULL,
    node text NOT NULL,
    node_us numeric NOT NULL,
    uj numeric NOT NULL,
    estimated_uj numeric NOT NULL,
    parts_uj numeric NOT NULL,
    shared_uj numeric NOT NULL,
    priced numeric NOT NULL,
    emitted numeric NOT NULL
);
CREATE INDEX ON late_pieces (moment);

CREATE TABLE node_lives (
    cluster text,
    node text,
    first_at timestamptz NOT NULL,
    last_day timestamptz NOT NULL,
    PRIMARY KEY (cluster, node)
);

-- Each value holds until the next row that has one.
CREATE TABLE tariffs (
    cluster text,
    valid_from timestamptz,
    price numeric,
    pue numeric,
    intensity numeric,
    -- What is in force from then on. The rates are for a kWh at the node, so they include the PUE.
    pue_in_force numeric,
    cost_rate numeric,
    carbon_rate numeric,
    PRIMARY KEY (cluster, valid_from)
);

-- The parts of a file that is too large for one message, until all of them are here.
CREATE TABLE uploads (
    id bigint,
    part integer,
    rows jsonb NOT NULL,
    sent_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (id, part)
);

-- A cluster's closed months follow each other without a gap. Each keeps the terms of its bill.
CREATE TABLE closed_months (
    cluster text,
    month timestamptz,
    until timestamptz NOT NULL,
    closed_at timestamptz NOT NULL DEFAULT now(),
    currency text,
    overhead_pct numeric NOT NULL,
    -- For each microjoule of a job. NULL unless idle energy is spread.
    idle_share numeric,
    idle_priced numeric,
    idle_emitted numeric,
    fleet_us numeric,
    parents jsonb NOT NULL,
    PRIMARY KEY (cluster, month)
);

SELECT count(protect(name, also)) FROM (VALUES
    ('coordinators', 'uid = (SELECT viewer_uid()) OR user_name = (SELECT viewer_name())'),
    ('holders', 'kind IN (''job'', ''imported'')
                 AND (uid = (SELECT viewer_uid()) OR user_name = (SELECT viewer_name())
                      OR (cluster, account) IN (SELECT cluster, account FROM coordinators))'),
    ('usage_hours', 'holder_id IN (SELECT id FROM holders)'),
    ('usage_spans', 'holder_id IN (SELECT id FROM holders)'),
    ('imported_steps', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('run_notes', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('late_pieces', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('late_node_sums', 'false'),
    ('node_days', 'false'),
    ('node_lives', 'false'),
    ('uploads', 'false'),
    ('accounts', 'true'),
    ('books', 'true'),
    ('tariffs', 'true'),
    ('closed_months', 'true')) AS tables (name, also);

ALTER POLICY own ON runs USING (
    (SELECT sees_all()) OR uid = (SELECT viewer_uid()) OR user_name = (SELECT viewer_name())
    OR (cluster, account) IN (SELECT cluster, account FROM coordinators));
