-- Row-level security. It is forced, so that it also binds the views and their owner, sjouledbd.
--
-- sjouledbd says whom it acts for in the setting sjoule.viewer: a uid, or "all". Any role can set
-- that, so it counts for sjouledbd's role alone. Without it, sjouledbd sees nothing.
--
-- These functions fix their search path, or a role could have its own types stand for built-in ones.
-- They are PL/pgSQL, which keeps its plans: every statement calls them for every table.

CREATE FUNCTION is_server() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT current_user = pg_get_userbyid(nspowner)
            FROM pg_namespace WHERE nspname = 'sjoule_data');
END
$$;

CREATE FUNCTION sees_all() RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF sjoule_data.is_server() THEN
        RETURN coalesce(current_setting('sjoule.viewer', true) = 'all', false);
    END IF;
    RETURN EXISTS (SELECT FROM pg_roles
                   WHERE (rolname = 'sjoule_reader' AND pg_has_role(oid, 'USAGE'))
                      OR (rolname = current_user AND rolsuper));
END
$$;

CREATE FUNCTION viewer_uid() RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN sjoule_data.is_server()
        THEN substring(current_setting('sjoule.viewer', true) FROM '^[0-9]+$')::bigint END;
END
$$;

CREATE FUNCTION viewer_name() RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN CASE WHEN NOT sjoule_data.is_server() THEN current_user::text END;
END
$$;

-- Those who see all may do anything to the table. Others may read the rows where `also` holds.
CREATE FUNCTION protect(name text, also text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', name);
    EXECUTE format('CREATE POLICY adding ON %I FOR INSERT WITH CHECK ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY changing ON %I FOR UPDATE USING ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY removing ON %I FOR DELETE USING ((SELECT sees_all()))', name);
    EXECUTE format('CREATE POLICY own ON %I FOR SELECT USING ((SELECT sees_all()) OR (%s))',
                   name, also);
END
$$;
REVOKE ALL ON FUNCTION protect FROM PUBLIC;

SELECT count(protect(name, also)) FROM (VALUES
    ('runs', 'uid = (SELECT viewer_uid()) OR user_name = (SELECT viewer_name())'),
    ('parts', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('part_quarters', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('part_steps', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('part_gpus', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('part_counters', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('part_dvfs', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('decisions', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('pages', 'EXISTS (SELECT FROM parts WHERE parts.id = part_id)'),
    ('episodes', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('actions', 'EXISTS (SELECT FROM runs WHERE runs.id = run_id)'),
    ('permits', 'false'),
    ('node_gpus', 'false'),
    ('node_quarters', 'false'),
    ('nodes', 'false'),
    ('refused', 'false'),
    ('streams', 'false'),
    ('settings', 'true')) AS tables (name, also);
