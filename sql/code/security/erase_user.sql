-- Erasing the name of a user who has left.

-- Gives a departed user's records to a pseudonym, and clears the free text in them. The new uid is
-- beyond any real one, so whoever gets the old one sees none of these jobs.
CREATE OR REPLACE FUNCTION sjoule.erase_user(departed text) RETURNS text
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    first_uid CONSTANT bigint := 4294967296;
    new_uid bigint;
    alias text;
    ids bigint[];
BEGIN
    PERFORM set_config('sjoule.viewer', 'all', true);
    LOCK TABLE streams IN EXCLUSIVE MODE; -- as ingest() does
    ids := ARRAY(SELECT id FROM runs WHERE user_name = departed);
    IF ids = '{}' AND NOT EXISTS (SELECT FROM episodes WHERE user_name = departed)
       AND NOT EXISTS (SELECT FROM coordinators WHERE user_name = departed) THEN
        RAISE 'no record has the user name "%"', departed;
    END IF;
    IF EXISTS (SELECT FROM run_facts WHERE id = ANY (ids) AND NOT final) THEN
        RAISE 'a job of % is not final yet', departed;
    END IF;
    new_uid := greatest((SELECT max(uid) FROM holders), (SELECT max(uid) FROM episodes), first_uid) + 1;
    alias := 'erased-' || new_uid - first_uid;

    UPDATE runs SET uid = new_uid, user_name = alias, gid = NULL, job_name = NULL, comment = NULL
    WHERE id = ANY (ids);
    UPDATE holders SET uid = new_uid, user_name = alias WHERE user_name = departed;
    UPDATE part_steps SET name = NULL
    WHERE step >= 0 AND part_id IN (SELECT id FROM parts WHERE run_id = ANY (ids));
    UPDATE imported_steps SET name = NULL WHERE step >= 0 AND run_id = ANY (ids);
    UPDATE episodes SET uid = new_uid, user_name = alias, command = NULL WHERE user_name = departed;
    UPDATE refused SET body = replace(body, to_json(departed)::text, to_json(alias)::text)
    WHERE strpos(body, to_json(departed)::text) > 0;
    DELETE FROM coordinators WHERE user_name = departed;
    PERFORM book((note_runs(ids, NULL)).entries);
    RETURN alias;
END
$$;
COMMENT ON FUNCTION sjoule.erase_user IS
    'Replaces a departed user''s name and uid with a pseudonym, which it returns. Totals stay.';

REVOKE ALL ON FUNCTION sjoule.erase_user FROM PUBLIC;
