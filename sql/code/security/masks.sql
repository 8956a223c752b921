-- Keeps a user's own conditions away from other users' rows.
--
-- Row-level security hides rows, but PostgreSQL applies plain comparisons before it: in indexes, and
-- to the tables' statistics. EXPLAIN would then tell whether a hidden row has some tag or job id. So
-- for roles that do not see all, each column of a public view passes through opaque(). No index or
-- statistic fits the result, and a condition on it is tested only on the rows that the policy allows.

-- It is declared IMMUTABLE so that the planner settles it, and others' plans have no trace of the
-- masks. PostgreSQL plans anew when the role changes, and no row's visibility depends on this.
CREATE OR REPLACE FUNCTION may_see_plans() RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN pg_catalog.has_schema_privilege('sjoule_data', 'CREATE') OR sjoule_data.sees_all();
END
$$;

-- It must not be inlined, STRICT or LEAKPROOF.
CREATE OR REPLACE FUNCTION opaque(value anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN value; END';

-- Moves the definition of each public view V to the private view unmasked_V, and makes V a masked
-- copy of that. The private views read each other, so their joins still use indexes.
CREATE OR REPLACE FUNCTION mask_views() RETURNS void
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    views jsonb := (SELECT jsonb_object_agg(viewname, definition) FROM pg_views
                    WHERE schemaname = 'sjoule' AND viewowner = current_user
                      AND definition !~ ('FROM unmasked_' || viewname || ';$'));
    mention text := format('(?<!::)\msjoule\.(%s)\M',
                           (SELECT string_agg(key, '|') FROM jsonb_object_keys(views) key));
    name text;
    definition text;
BEGIN
    FOR name, definition IN SELECT * FROM jsonb_each_text(views) LOOP
        EXECUTE format('CREATE OR REPLACE VIEW %I AS %s', 'unmasked_' || name, definition);
    END LOOP;
    FOR name, definition IN SELECT * FROM jsonb_each_text(views) LOOP
        -- A view that has no alias gets its old name as one.
        definition := regexp_replace(definition, mention || '(?! [a-z"])', 'unmasked_\1 \1', 'g');
        definition := regexp_replace(definition, mention, 'unmasked_\1', 'g');
        EXECUTE format('CREATE OR REPLACE VIEW %I AS %s', 'unmasked_' || name, definition);
    END LOOP;
    FOR name IN SELECT jsonb_object_keys(views) LOOP
        EXECUTE format('CREATE OR REPLACE VIEW sjoule.%I AS SELECT %s FROM %I', name, (
            SELECT string_agg(
                format('CASE WHEN may_see_plans() THEN %1$I ELSE opaque(%1$I)::%2$s END AS %1$I',
                       attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = format('sjoule.%I', name)::regclass),
            'unmasked_' || name);
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION mask_views FROM PUBLIC;
