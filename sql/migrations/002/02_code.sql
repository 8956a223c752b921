-- What the files of sql/code need in order to run again at each upgrade.

-- The revision of the code that was last run over this version of the tables.
ALTER TABLE migrations ADD code_revision integer NOT NULL DEFAULT 0;

-- The functions that store the features' lists of a record. See call_at_ingest().
CREATE TABLE feature_stores (
    place integer PRIMARY KEY,
    name text NOT NULL UNIQUE
);
SELECT protect('feature_stores', 'false');

-- A new database never had these.
DROP FUNCTION IF EXISTS store_steering(jsonb), store_ghosts(jsonb);
