-- Small functions that the views, the requests and the ingest share.

CREATE OR REPLACE FUNCTION joules(uj numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT uj * 0.000001';

-- A float has every microsecond of 130 years, and takes a fraction of the time of extract().
CREATE OR REPLACE FUNCTION micros(span interval) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT (date_part('epoch', span) * 1000000)::bigint::numeric $$;

CREATE OR REPLACE FUNCTION seconds(span interval, suspended_us numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    'SELECT greatest(sjoule_data.micros(span) - coalesce(suspended_us, 0), 0) * 0.000001';

-- Rounded down, so that 100 means all.
CREATE OR REPLACE FUNCTION percent(part numeric, whole numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    'SELECT CASE WHEN whole > 0 THEN trunc(least(100 * coalesce(part, 0) / whole, 100), 2) END';

-- With a fixed zone the body is immutable too, and only then is it inlined.
CREATE OR REPLACE FUNCTION unix(moment timestamptz) RETURNS numeric LANGUAGE sql IMMUTABLE AS
    $$ SELECT trunc(extract(epoch FROM moment AT TIME ZONE interval '0')::numeric, 3) $$;

CREATE OR REPLACE FUNCTION numbers(list jsonb) RETURNS bigint[] LANGUAGE sql IMMUTABLE AS
    'SELECT array_agg(item::bigint) FROM jsonb_array_elements_text(list) item';

CREATE OR REPLACE FUNCTION from_us(us bigint) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT to_timestamp(us / 1000000) + us % 1000000 * interval '1 microsecond'
$$;

-- The items of one list in each record, in the order in which they were sent.
CREATE OR REPLACE FUNCTION items(records jsonb, list text)
RETURNS TABLE (place bigint, cluster text, node text, quarter timestamptz, part bigint, item jsonb)
LANGUAGE sql STABLE AS $$
    SELECT r.place, r.record ->> 'cluster', r.record ->> 'node',
           to_timestamp((r.record ->> 'quarter_s')::bigint), (i.item ->> 'part')::bigint, i.item
    FROM jsonb_array_elements(records) WITH ORDINALITY AS r (record, place)
    CROSS JOIN jsonb_array_elements(r.record -> list) AS i (item)
    WHERE records @? ('$[*].' || list)::jsonpath -- most lists are in no record of a batch
$$;

CREATE OR REPLACE FUNCTION setting(wanted text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE AS
    'SELECT value FROM sjoule_data.settings WHERE name = wanted';

-- Views cannot call this: a function reads tables with its caller's rights.
CREATE OR REPLACE FUNCTION zone() RETURNS text LANGUAGE plpgsql STABLE AS
    'BEGIN RETURN (SELECT zone FROM sjoule_data.books); END';

-- So many days or months on, by the zone's calendar.
CREATE OR REPLACE FUNCTION shifted(moment timestamptz, span interval, zone text) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT (moment AT TIME ZONE zone + span) AT TIME ZONE zone';

-- Slurm's compressed form, as in n[01-03,07].
CREATE OR REPLACE FUNCTION hostlist(names text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    WITH hosts AS (
        SELECT coalesce(m[1], name) AS stem, m[2] AS digits, m[2]::bigint AS number
        FROM unnest(names) name CROSS JOIN regexp_match(name, '^(.*[^0-9])([0-9]{1,9})$') m
    ), ranges AS (
        SELECT stem, min(number) AS first, count(*) AS hosts,
               (array_agg(digits ORDER BY number))[1] || CASE WHEN count(*) > 1
                   THEN '-' || (array_agg(digits ORDER BY number DESC))[1] ELSE '' END AS range
        FROM (SELECT *, number - row_number() OVER (PARTITION BY stem ORDER BY number) AS island
              FROM hosts) numbered
        GROUP BY stem, island
    )
    SELECT string_agg(list, ',' ORDER BY list) FROM (
        SELECT stem || coalesce(CASE WHEN sum(hosts) = 1 THEN min(range)
                                     ELSE '[' || string_agg(range, ',' ORDER BY first) || ']' END, '')
               AS list
        FROM ranges GROUP BY stem) stems
$$;

CREATE OR REPLACE FUNCTION texts(list jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE STRICT AS
    'BEGIN RETURN ARRAY(SELECT jsonb_array_elements_text(list)); END';

CREATE OR REPLACE FUNCTION whole_s(moment timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT floor(date_part('epoch', moment - '1970-01-01 UTC'))::bigint $$;

CREATE OR REPLACE FUNCTION unix_us(moment timestamptz) RETURNS bigint
LANGUAGE sql STABLE PARALLEL SAFE AS
    $$ SELECT sjoule_data.micros(moment - timestamptz 'epoch')::bigint $$;

CREATE OR REPLACE FUNCTION in_order(list jsonb) RETURNS float8[] LANGUAGE sql IMMUTABLE AS $$
    SELECT array_agg(item::float8 ORDER BY place)
    FROM jsonb_array_elements_text(list) WITH ORDINALITY AS items (item, place)
$$;

-- The first start of an hour, day or month at or after a moment.
CREATE OR REPLACE FUNCTION date_ceil(unit text, moment timestamptz, zone text) RETURNS timestamptz
LANGUAGE sql STABLE AS $$
    SELECT date_trunc(unit, date_trunc(unit, moment - interval '1 microsecond', zone) + CASE unit
        WHEN 'hour' THEN interval '1 hour' WHEN 'day' THEN '30 hours' ELSE '800 hours' END, zone)
$$;

CREATE OR REPLACE FUNCTION local_text(moment timestamptz, zone text) RETURNS text
LANGUAGE sql STABLE AS
    $$ SELECT to_char(moment AT TIME ZONE zone, 'YYYY-MM-DD"T"HH24:MI') $$;

CREATE OR REPLACE FUNCTION refusal(why text, VARIADIC details text[] DEFAULT '{}') RETURNS jsonb
LANGUAGE sql STABLE AS $$ SELECT jsonb_build_object('refused', format(why, VARIADIC details)) $$;

CREATE OR REPLACE FUNCTION in_order(moments timestamptz[]) RETURNS timestamptz[]
LANGUAGE sql IMMUTABLE AS
    'SELECT array_agg(DISTINCT m ORDER BY m) FROM unnest(moments) m WHERE m IS NOT NULL';
