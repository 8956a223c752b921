-- What `sjoule tariff fetch` asks for, and how its values are stored.

-- A new feed starts today, so that it replaces no tariff of the past unasked. A known one goes back
-- over last month, over older open months for up to half a year, and over what an outage left out.
CREATE OR REPLACE FUNCTION feed_state(request jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object(
        'zone', zone(), 'currency', setting('Currency'), 'feed', request ->> 'feed',
        'start_s', whole_s(CASE WHEN f.since IS NULL THEN date_trunc('day', now(), zone()) ELSE
            greatest(f.since, least(f.fetched_until, greatest(
                coalesce(c.until, shifted(month, '-1 month', zone())),
                shifted(month, '-6 months', zone())))) END))
    FROM date_trunc('month', now(), zone()) month
    LEFT JOIN feeds f ON (f.cluster, f.kind, lower(f.feed))
                         = (request ->> 'cluster', request ->> 'kind', lower(request ->> 'feed'))
    LEFT JOIN closed_spans c ON c.cluster = request ->> 'cluster'
$$;

CREATE OR REPLACE FUNCTION load_feed(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    start timestamptz := to_timestamp((request ->> 'from_s')::bigint);
    parts integer := request ->> 'parts';
    reply jsonb;
    known feeds;
BEGIN
    -- A flat rate goes on after a span with a given end. After an ongoing feed, the rate is blank.
    INSERT INTO uploads
    SELECT (request ->> 'upload')::bigint, parts, jsonb_build_array(jsonb_build_object(
               'from_s', request -> 'until_s', 'dated', true, request ->> 'kind', value))
    FROM value_at(request ->> 'cluster', request ->> 'kind',
                  to_timestamp((request ->> 'until_s')::bigint))
    WHERE NOT (request ->> 'ongoing')::boolean AND value IS NOT NULL AND ended_at IS NULL
      AND covers IS NOT TRUE;
    reply := load_tariffs(request - 'clear_s' || jsonb_build_object(
        'parts', parts + FOUND::integer, 'open_only', true, 'keep_between', true));
    IF NOT reply ? 'refused' AND (request ->> 'ongoing')::boolean THEN
        DELETE FROM feeds WHERE (cluster, kind) = (request ->> 'cluster', request ->> 'kind')
        RETURNING * INTO known;
        IF lower(known.feed) <> lower(request ->> 'feed') THEN
            known := NULL;
        END IF;
        INSERT INTO feeds VALUES (
            request ->> 'cluster', request ->> 'kind', request ->> 'feed', least(known.since, start),
            CASE WHEN (request ->> 'whole')::boolean AND start <= coalesce(known.fetched_until, start)
                 THEN now() ELSE least(known.fetched_until, start) END);
    END IF;
    RETURN NEXT reply;
END
$$;

REVOKE ALL ON FUNCTION feed_state, load_feed FROM PUBLIC;
