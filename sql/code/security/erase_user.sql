-- Erasing the name of a user who has left.

CREATE OR REPLACE FUNCTION salted_digest(salt text, name text) RETURNS bytea LANGUAGE sql STABLE AS
    $$ SELECT sha256(convert_to(salt || name, 'UTF8')) $$;

-- sacct's jobs, with those of erased users as erase_user() would leave them. A job that began after
-- the erasure belongs to someone else of that name. sacct may know a departed user only by uid.
CREATE OR REPLACE FUNCTION keep_erased(rows jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM erased_users) THEN
        RETURN rows;
    END IF;
    RETURN (
        WITH jobs AS (
            SELECT job, place, coalesce(job ->> 'user_name', job ->> 'uid') AS name
            FROM jsonb_array_elements(rows) WITH ORDINALITY AS r (job, place)
        ), known AS MATERIALIZED (
            SELECT n.name, e.* FROM (SELECT DISTINCT name FROM jobs) n
            JOIN erased_users e ON salted_digest(e.salt, n.name) = ANY (e.digests))
        SELECT coalesce(jsonb_agg(CASE WHEN e.uid IS NULL THEN job ELSE
            job - '{gid,name,comment}'::text[] || jsonb_build_object(
                'uid', e.uid, 'user_name', e.alias, 'steps', ARRAY(
                    SELECT CASE WHEN (step ->> 'step')::bigint < 0 THEN step ELSE step - 'name' END
                    FROM jsonb_array_elements(job -> 'steps') step)) END ORDER BY place), '[]')
        FROM jobs j
        LEFT JOIN LATERAL (SELECT * FROM known
                           WHERE name = j.name AND whole_s(erased_at) >= (job ->> 'start_s')::bigint
                           ORDER BY erased_at LIMIT 1) e ON true);
END
$$;

-- An erased user's uid is beyond any real one, so whoever gets the old one sees none of their jobs.
CREATE OR REPLACE FUNCTION next_erased_uid() RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT greatest((SELECT max(uid) FROM holders), (SELECT max(uid) FROM episodes),
                    (SELECT max(uid) FROM erased_users), 4294967296) + 1
$$;

CREATE OR REPLACE FUNCTION erased_name(uid bigint) RETURNS text LANGUAGE sql IMMUTABLE AS
    $$ SELECT 'erased-' || uid - 4294967296 $$;

-- Every place that holds a user's name.
CREATE OR REPLACE VIEW stored_user_names AS
SELECT user_name FROM runs UNION ALL SELECT user_name FROM episodes
UNION ALL SELECT user_name FROM coordinators UNION ALL SELECT user_name FROM account_members
UNION ALL SELECT user_name FROM allowance_actions UNION ALL SELECT user_name FROM monthly_mails;

CREATE OR REPLACE FUNCTION erase_runs(ids bigint[], erasure erased_users) RETURNS void
LANGUAGE sql AS $$
    UPDATE runs SET uid = erasure.uid, user_name = erasure.alias, gid = NULL, job_name = NULL,
                    comment = NULL
    WHERE id = ANY (ids);
    UPDATE part_steps SET name = NULL
    WHERE step >= 0 AND part_id IN (SELECT id FROM parts WHERE run_id = ANY (ids));
    UPDATE imported_steps SET name = NULL WHERE step >= 0 AND run_id = ANY (ids);
$$;

-- What began after the erasure belongs to someone else of that name.
CREATE OR REPLACE FUNCTION apply_erasure(erasure erased_users, departed text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := ARRAY(SELECT id FROM runs WHERE user_name = departed);
    alias text := erasure.alias;
BEGIN
    PERFORM erase_runs(ARRAY(SELECT id FROM runs
                             WHERE id = ANY (ids) AND start_time <= erasure.erased_at), erasure);
    UPDATE holders SET uid = erasure.uid, user_name = alias WHERE user_name = departed;
    UPDATE episodes SET uid = erasure.uid, user_name = alias, command = NULL
    WHERE user_name = departed AND start_time <= erasure.erased_at;
    UPDATE refused SET body = replace(body, to_json(departed)::text, to_json(alias)::text)
    WHERE strpos(body, to_json(departed)::text) > 0;
    DELETE FROM coordinators WHERE user_name = departed;
    DELETE FROM account_members WHERE user_name = departed;
    UPDATE allowance_actions SET user_name = alias WHERE user_name = departed;
    DELETE FROM monthly_mails WHERE user_name = departed;
    PERFORM book((note_runs(ids, NULL)).entries);
END
$$;

-- Gives a departed user's records to a pseudonym, and clears the free text in them.
CREATE OR REPLACE FUNCTION sjoule.erase_user(departed text) RETURNS text
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    erasure erased_users;
BEGIN
    PERFORM set_config('sjoule.viewer', 'all', true);
    LOCK TABLE streams IN EXCLUSIVE MODE; -- as ingest() does
    IF NOT EXISTS (SELECT FROM stored_user_names WHERE user_name = departed) THEN
        RAISE 'no record has the user name "%"', departed;
    END IF;
    IF EXISTS (SELECT FROM run_facts WHERE user_name = departed AND NOT final) THEN
        RAISE 'a job of % is not final yet', departed;
    END IF;
    erasure.uid := next_erased_uid();
    erasure.alias := erased_name(erasure.uid);
    erasure.salt := gen_random_uuid();
    -- A node's clock may have been ahead.
    erasure.erased_at := greatest(now(), (SELECT max(start_time) FROM runs WHERE user_name = departed),
                                  (SELECT max(start_time) FROM episodes WHERE user_name = departed));
    erasure.digests := ARRAY(
        SELECT salted_digest(erasure.salt, name)
        FROM (SELECT departed UNION SELECT uid::text FROM runs WHERE user_name = departed AND uid >= 0)
             n (name));
    INSERT INTO erased_users SELECT erasure.*;
    PERFORM apply_erasure(erasure, departed);
    RETURN erasure.alias;
END
$$;
COMMENT ON FUNCTION sjoule.erase_user IS
    'Replaces a departed user''s name and uid with a pseudonym, which it returns. Totals stay.';

REVOKE ALL ON FUNCTION salted_digest, keep_erased, next_erased_uid, erased_name, erase_runs,
    apply_erasure, sjoule.erase_user FROM PUBLIC;
