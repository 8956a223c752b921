-- A run's phases. docs/phases.md gives the rules.

-- One node's automatic phases, as in accounting/phases/automatic.h, from a Unix time on. The last
-- row is provisional, and a later record replaces it.
CREATE TABLE part_stretches (
    part_id bigint REFERENCES parts,
    from_us bigint,
    resolution_us bigint NOT NULL,
    list jsonb NOT NULL,
    PRIMARY KEY (part_id, from_us)
);

-- Totals by name, without those of the phases inside. The empty name has the unmarked time.
CREATE TABLE part_phases (
    part_id bigint REFERENCES parts,
    name text,
    used tally,
    time_us bigint NOT NULL,
    script_us bigint NOT NULL, -- in which it was the job script's phase
    calls bigint NOT NULL,
    first_us bigint,
    flops float8 NOT NULL,
    declared float8 NOT NULL,
    work float8 NOT NULL,
    unit text,
    dropped numeric NOT NULL, -- a job can claim any number, and its records must still be stored
    markers integer NOT NULL, -- the most threads that were in it at once
    resolution_us bigint NOT NULL,
    PRIMARY KEY (part_id, name)
);

-- When each named phase ran. A node sends only so many.
CREATE TABLE part_spans (
    part_id bigint REFERENCES parts,
    start_us bigint,
    end_us bigint NOT NULL,
    name text NOT NULL,
    uj bigint,
    PRIMARY KEY (part_id, start_us)
);

SELECT count(protect(name, 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'))
FROM unnest('{part_stretches,part_phases,part_spans}'::text[]) AS name;

CREATE INDEX ON runs (tag, start_time) WHERE tag IS NOT NULL;
