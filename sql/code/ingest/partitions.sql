-- The monthly partitions of the quarter-hour tables.

-- Makes sure of the month's partitions. They are attached, not created in place, since that would
-- wait for every reader.
CREATE OR REPLACE FUNCTION make_partitions(moment timestamptz) RETURNS void
LANGUAGE plpgsql SET search_path = sjoule_data SET timezone = 'UTC' SET datestyle = 'ISO' AS $$
DECLARE
    month timestamptz := date_trunc('month', moment);
    parent text;
    child text;
BEGIN
    FOREACH parent IN ARRAY '{node_quarters,part_quarters}'::text[] LOOP
        child := parent || to_char(month, '_YYYY_MM');
        CONTINUE WHEN to_regclass(quote_ident(child)) IS NOT NULL;
        EXECUTE format('CREATE TABLE %I (LIKE %I INCLUDING DEFAULTS INCLUDING CONSTRAINTS)',
                       child, parent);
        EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                       parent, child, month, month + interval '1 month');
        PERFORM protect(child, 'false');
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION make_partitions FROM PUBLIC;
