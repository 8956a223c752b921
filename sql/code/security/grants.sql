-- What the roles of setup.sql may read. The policies on the tables choose the rows.

-- Called at each start of sjouledbd, since the roles may be made after the schema.
CREATE OR REPLACE FUNCTION grant_views() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    role name;
    -- A site may have put views of its own in the schema, which are not the server's to grant.
    views text := (SELECT string_agg(format('sjoule.%I', viewname), ', ') FROM pg_views
                   WHERE schemaname = 'sjoule' AND viewowner = current_user);
BEGIN
    FOR role IN SELECT rolname FROM pg_roles WHERE rolname IN ('sjoule_reader', 'sjoule_user') LOOP
        -- The views call functions in sjoule_data. No table there is granted.
        EXECUTE format('GRANT USAGE ON SCHEMA sjoule, sjoule_data TO %I', role);
        EXECUTE format('GRANT SELECT ON %s TO %I', views, role);
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION grant_views FROM PUBLIC;
