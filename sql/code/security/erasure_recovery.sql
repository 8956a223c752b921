-- Keeping erasures when the database goes back to before them. Each node has a copy of erased_users,
-- as accounting/collector/erasures.h describes.

CREATE OR REPLACE FUNCTION erasure_mark() RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'count', (SELECT count(*) FROM erased_users),
        'last', coalesce((SELECT salt FROM erased_users ORDER BY uid DESC LIMIT 1), ''))
$$;

-- Those after the one with the salt `after`. If that one is unknown, there are none.
CREATE OR REPLACE FUNCTION list_erasures(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET bytea_output = hex AS $$
    SELECT to_jsonb(e) FROM erased_users e
    WHERE filter ->> 'after' = ''
       OR uid > (SELECT max(uid) FROM erased_users WHERE salt = filter ->> 'after')
    ORDER BY uid LIMIT 500
$$;

-- Erases again those of the request's `erasures` that the database does not know.
CREATE OR REPLACE FUNCTION repeat_erasures(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    erasure erased_users;
    names text[];
BEGIN
    IF NOT EXISTS (SELECT FROM jsonb_array_elements(request -> 'erasures') e
                   WHERE e ->> 'salt' NOT IN (SELECT salt FROM erased_users)) THEN
        RETURN;
    END IF;
    LOCK TABLE streams IN EXCLUSIVE MODE; -- as ingest() does
    FOR erasure IN
        SELECT * FROM jsonb_populate_recordset(NULL::erased_users, request -> 'erasures') e
        WHERE e.salt NOT IN (SELECT salt FROM erased_users)
    LOOP
        names := coalesce(names, ARRAY(SELECT DISTINCT * FROM stored_user_names));
        -- An erasure since the restore may have taken its pseudonym.
        IF NOT is_erased_uid(erasure.uid)
           OR EXISTS (SELECT FROM erased_users WHERE uid = erasure.uid) THEN
            erasure.uid := next_erased_uid();
        END IF;
        erasure.alias := erased_name(erasure.uid);
        INSERT INTO erased_users SELECT erasure.*;
        PERFORM apply_erasure(erasure, name) FROM unnest(names) name
        WHERE salted_digest(erasure.salt, name) = ANY (erasure.digests);
    END LOOP;
END
$$;

-- Records that come late, or again, may be about jobs and ghosts of a user who has been erased.
CREATE OR REPLACE FUNCTION store_erasures(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM erased_users) THEN
        RETURN;
    END IF;
    PERFORM erase_runs(array_agg(r.id), e)
    FROM runs r CROSS JOIN LATERAL (
        SELECT e FROM erased_users e
        WHERE e.uid = r.uid
           OR (e.erased_at >= r.start_time
               AND salted_digest(e.salt, coalesce(r.user_name, r.uid::text)) = ANY (e.digests))
        ORDER BY e.uid <> r.uid, e.erased_at LIMIT 1) found
    WHERE r.id = ANY (run_ids) GROUP BY e;

    UPDATE episodes g SET uid = e.uid, user_name = e.alias, command = NULL
    FROM items(records, 'episodes') i, erased_users e
    WHERE g.id = (i.item ->> 'id')::bigint AND e.erased_at >= g.start_time
      AND salted_digest(e.salt, g.user_name) = ANY (e.digests);
END
$$;

CREATE OR REPLACE FUNCTION erase_in_refused() RETURNS trigger
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    erased record;
BEGIN
    FOR erased IN
        SELECT DISTINCT name[1], e.alias
        FROM regexp_matches(new.body, '"user_name": ?"([^"\\]*)"', 'g') name
        JOIN erased_users e ON salted_digest(e.salt, name[1]) = ANY (e.digests)
    LOOP
        new.body := replace(new.body, to_json(erased.name)::text, to_json(erased.alias)::text);
    END LOOP;
    RETURN new;
END
$$;
DROP TRIGGER IF EXISTS record_refused ON refused;
CREATE TRIGGER record_refused BEFORE INSERT ON refused FOR EACH ROW EXECUTE FUNCTION erase_in_refused();

REVOKE ALL ON FUNCTION erasure_mark, list_erasures, repeat_erasures, store_erasures, erase_in_refused
    FROM PUBLIC;

SELECT call_at_ingest('store_erasures');
