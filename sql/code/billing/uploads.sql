-- What commands need in order to load a file: the site's zone and currency, and long lists.

CREATE OR REPLACE FUNCTION describe_site(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS
    $$ SELECT jsonb_build_object('zone', zone(), 'currency', setting('Currency')) $$;

CREATE OR REPLACE FUNCTION upload(request jsonb) RETURNS SETOF jsonb
LANGUAGE sql SET search_path = sjoule_data AS $$
    DELETE FROM uploads WHERE sent_at < now() - interval '1 day';
    INSERT INTO uploads VALUES ((request ->> 'upload')::bigint, (request ->> 'part')::integer,
                                request -> 'rows') ON CONFLICT DO NOTHING;
    SELECT '{}'::jsonb;
$$;

CREATE OR REPLACE FUNCTION take_upload(request jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    wanted bigint := request ->> 'upload';
    rows jsonb;
BEGIN
    IF (SELECT count(*) FROM uploads WHERE id = wanted) <> (request ->> 'parts')::integer THEN
        RAISE 'a part of the upload is missing; try again';
    END IF;
    rows := (SELECT jsonb_agg(item) FROM uploads u, jsonb_array_elements(u.rows) item
             WHERE u.id = wanted);
    DELETE FROM uploads WHERE id = wanted;
    RETURN coalesce(rows, '[]');
END
$$;

REVOKE ALL ON FUNCTION describe_site, upload, take_upload FROM PUBLIC;
