-- Whose stream it is and how far it has come, so that a database that is behind can ask for the rest.
ALTER TABLE streams ADD cluster text, ADD node text, ADD until_time timestamptz,
                    ADD heard_at timestamptz, SET (fillfactor = 50);
CREATE INDEX ON streams (node, cluster);

-- What this database has been: a restore and a promotion each give it another identity.
CREATE TABLE database_identities (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    identity text NOT NULL,
    noticed_at timestamptz NOT NULL DEFAULT now(),
    heard_until timestamptz -- the last record that it had from before
);

-- Times of a node for which records or events are beyond recovery.
CREATE TABLE losses (
    cluster text NOT NULL,
    node text NOT NULL,
    cause text NOT NULL,
    since timestamptz,
    until timestamptz NOT NULL,
    noticed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON losses (node, cluster, until);

SELECT protect('database_identities', 'false'), protect('losses', 'false');

-- A record's place in its batch and among its node's records.
CREATE TYPE arrival AS (
    place bigint,
    stream bigint,
    seq bigint,
    cluster text,
    node text,
    since timestamptz,
    until timestamptz,
    is_new boolean,
    is_early boolean, -- its node has a record before it that the database lacks
    loss text -- why records before it will never come, or may not
);

DROP FUNCTION IF EXISTS find_repeats(jsonb), ingest(jsonb, interval, interval);
