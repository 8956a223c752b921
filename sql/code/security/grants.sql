-- What the roles of setup.sql may read. The policies on the tables choose the rows.

-- Called at each start of sjouledbd, since the roles may be made after the schema.
CREATE OR REPLACE FUNCTION grant_views() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    role name;
BEGIN
    FOR role IN SELECT rolname FROM pg_roles WHERE rolname IN ('sjoule_reader', 'sjoule_user') LOOP
        -- The views call functions in sjoule_data. No table there is granted.
        EXECUTE format('GRANT USAGE ON SCHEMA sjoule, sjoule_data TO %I', role);
        EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA sjoule TO %I', role);
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION grant_views FROM PUBLIC;
