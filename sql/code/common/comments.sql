-- What \d+ shows of the public views.

CREATE FUNCTION explain_view(view text, about text, VARIADIC columns text[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COMMENT ON VIEW sjoule.%I IS %L', view, about);
    FOR i IN 1 .. cardinality(columns) BY 2 LOOP
        EXECUTE format('COMMENT ON COLUMN sjoule.%I.%I IS %L', view, columns[i], columns[i + 1]);
    END LOOP;
END
$$;

REVOKE ALL ON FUNCTION explain_view FROM PUBLIC;
