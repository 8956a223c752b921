-- Tariffs, the tree of accounts, bills, and closing a month. A refusal is a row with `refused`.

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

-- For each kind of value that the rows have, they replace what was stored between their first and
-- last dates. With clear_s, all that was stored from then on goes.
CREATE OR REPLACE FUNCTION load_tariffs(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    of_cluster text := request ->> 'cluster';
    rows jsonb := take_upload(request);
    frozen timestamptz;
    changed tariffs[];
    first timestamptz;
    last timestamptz;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    frozen := (SELECT until FROM closed_spans WHERE cluster = of_cluster);
    changed := ARRAY(
        WITH given AS (
            SELECT to_timestamp(from_s) AS valid_from, price, pue, intensity
            FROM jsonb_to_recordset(rows) AS g (from_s bigint, price numeric, pue numeric,
                                                intensity numeric)
        ), reach AS (
            SELECT min(valid_from) FILTER (WHERE price IS NOT NULL) AS price_from,
                   max(valid_from) FILTER (WHERE price IS NOT NULL) AS price_to,
                   min(valid_from) FILTER (WHERE pue IS NOT NULL) AS pue_from,
                   max(valid_from) FILTER (WHERE pue IS NOT NULL) AS pue_to,
                   min(valid_from) FILTER (WHERE intensity IS NOT NULL) AS intensity_from,
                   max(valid_from) FILTER (WHERE intensity IS NOT NULL) AS intensity_to,
                   to_timestamp((request ->> 'clear_s')::bigint) AS clear
            FROM given)
        SELECT ROW(of_cluster, valid_from, n.price, n.pue, n.intensity, NULL, NULL, NULL)::tariffs
        FROM given g
        FULL JOIN (SELECT * FROM tariffs WHERE cluster = of_cluster) t USING (valid_from)
        CROSS JOIN reach
        CROSS JOIN LATERAL (SELECT
            CASE WHEN valid_from BETWEEN price_from AND price_to OR valid_from >= clear
                 THEN g.price ELSE t.price END AS price,
            CASE WHEN valid_from BETWEEN pue_from AND pue_to OR valid_from >= clear
                 THEN g.pue ELSE t.pue END AS pue,
            CASE WHEN valid_from BETWEEN intensity_from AND intensity_to OR valid_from >= clear
                 THEN g.intensity ELSE t.intensity END AS intensity) n
        WHERE (n.price, n.pue, n.intensity) IS DISTINCT FROM (t.price, t.pue, t.intensity));
    SELECT min(valid_from) INTO first FROM unnest(changed);
    IF first < frozen THEN
        RETURN NEXT refusal('this would change the tariffs from %s on, but the books are closed '
                            'until %s', local_text(first, zone()), local_text(frozen, zone()));
        RETURN;
    END IF;
    INSERT INTO tariffs SELECT * FROM unnest(changed)
    ON CONFLICT (cluster, valid_from) DO UPDATE
    SET (price, pue, intensity, pue_in_force, cost_rate, carbon_rate)
        = (excluded.price, excluded.pue, excluded.intensity, NULL, NULL, NULL);
    WITH counted AS (
        SELECT *, count(price) OVER so_far AS prices, count(pue) OVER so_far AS pues,
               count(intensity) OVER so_far AS intensities
        FROM tariffs WHERE cluster = of_cluster WINDOW so_far AS (ORDER BY valid_from)
    ), in_force AS (
        SELECT valid_from, max(price) OVER (PARTITION BY prices) AS price,
               max(pue) OVER (PARTITION BY pues) AS pue,
               max(intensity) OVER (PARTITION BY intensities) AS intensity
        FROM counted
    ), updated AS (
        UPDATE tariffs t
        SET pue_in_force = f.pue, cost_rate = f.price * coalesce(f.pue, 1),
            carbon_rate = f.intensity * coalesce(f.pue, 1)
        FROM in_force f
        WHERE (t.cluster, t.valid_from) = (of_cluster, f.valid_from)
          AND (t.pue_in_force, t.cost_rate, t.carbon_rate) IS DISTINCT FROM
              (f.pue, f.price * coalesce(f.pue, 1), f.intensity * coalesce(f.pue, 1))
        RETURNING t.valid_from)
    SELECT greatest(max(valid_from), (SELECT max(valid_from) FROM unnest(changed))) INTO last
    FROM updated;
    DELETE FROM tariffs WHERE cluster = of_cluster AND coalesce(price, pue, intensity) IS NULL;
    IF first IS NOT NULL THEN
        PERFORM respan(of_cluster, first, coalesce(
            (SELECT min(valid_from) FROM tariffs WHERE cluster = of_cluster AND valid_from > last),
            'infinity'));
    END IF;
    RETURN NEXT jsonb_build_object('rows', jsonb_array_length(rows), 'changed', cardinality(changed));
END
$$;

CREATE OR REPLACE FUNCTION list_tariffs(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data AS $$
    SELECT jsonb_build_object('place', whole_s(valid_from), 'from', local_text(valid_from, zone()),
                              'price_per_kwh', price, 'pue', pue, 'intensity_g_per_kwh', intensity)
    FROM tariffs
    WHERE cluster = filter ->> 'cluster'
      AND valid_from > coalesce(to_timestamp((filter ->> 'after')::bigint), '-infinity')
    ORDER BY valid_from LIMIT 1000
$$;

-- Rows of {account, parent} and of {account, user_name, uid} replace a cluster's. An account that
-- sacctmgr no longer has keeps its place, for the sake of its old jobs.
CREATE OR REPLACE FUNCTION store_accounts(of_cluster text, rows jsonb) RETURNS jsonb
LANGUAGE plpgsql SET search_path = sjoule_data AS $$
DECLARE
    parents jsonb;
BEGIN
    LOCK TABLE accounts IN EXCLUSIVE MODE;
    INSERT INTO accounts AS a
    SELECT DISTINCT ON (account) of_cluster, account, nullif(nullif(parent, 'root'), '')
    FROM jsonb_to_recordset(rows) AS r (account text, parent text, user_name text)
    WHERE user_name IS NULL
    ON CONFLICT (cluster, account) DO UPDATE SET parent = excluded.parent
    WHERE a.parent IS DISTINCT FROM excluded.parent;
    parents := parents(ARRAY[of_cluster], 'infinity', 'infinity');
    DELETE FROM coordinators WHERE cluster = of_cluster;
    INSERT INTO coordinators
    SELECT DISTINCT of_cluster, a.account, r.uid, r.user_name
    FROM accounts a
    CROSS JOIN unnest(lineage(a.account, parents) || 'root'::text) above
    JOIN jsonb_to_recordset(rows) AS r (account text, user_name text, uid bigint) ON r.account = above
    WHERE a.cluster = of_cluster AND r.user_name IS NOT NULL;
    RETURN jsonb_build_object(
        'accounts', (SELECT count(*) FROM jsonb_array_elements(rows) r WHERE NOT r ? 'user_name'),
        'coordinators', (SELECT count(DISTINCT user_name) FROM coordinators WHERE cluster = of_cluster));
END
$$;

CREATE OR REPLACE FUNCTION load_accounts(request jsonb) RETURNS SETOF jsonb
LANGUAGE sql SET search_path = sjoule_data AS
    $$ SELECT store_accounts(request ->> 'cluster', take_upload(request)) $$;

-- The first row is about the month, which is given as YYYY-MM; the others are lists of accounts.
CREATE OR REPLACE FUNCTION list_bill(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    zone text := zone();
    of_cluster text := filter ->> 'cluster';
    first date := (filter ->> 'month') || '-01';
    since timestamptz := first::timestamp AT TIME ZONE zone;
    until timestamptz := date_ceil('month', since + '1 hour', zone);
    closed closed_months := (SELECT c FROM closed_months c
                             WHERE (c.cluster, c.month) = (of_cluster, since));
BEGIN
    IF NOT filter ? 'after' THEN
        RETURN NEXT jsonb_build_object(
            'place', 0, 'cluster', of_cluster, 'zone', zone, 'month', filter ->> 'month',
            'since_s', whole_s(since), 'until_s', whole_s(until), 'sees_all', sees_all(),
            'closed', left(local_text(closed.closed_at, zone), 10),
            'currency', coalesce(closed.currency, setting('Currency')),
            'overhead_pct', coalesce(closed.overhead_pct, setting('PartsOverhead')::numeric),
            'spread_idle', CASE WHEN closed.month IS NULL THEN setting('SpreadIdle') = 'yes'
                                ELSE closed.idle_share IS NOT NULL END)
            || tariff_note(ARRAY[of_cluster], since, until);
    END IF;
    RETURN QUERY
    SELECT jsonb_build_object('place', max(number), 'lines', jsonb_agg(line ORDER BY number))
    FROM (SELECT row_number() OVER (ORDER BY b.account) AS number,
                 to_jsonb(b) - '{cluster,month,closed_at,currency}'::text[] AS line
          FROM sjoule.bills b WHERE (b.cluster, b.month) = (of_cluster, first)) numbered
    WHERE number > coalesce((filter ->> 'after')::bigint, 0)
    GROUP BY (number - 1) / 100 ORDER BY max(number) LIMIT 50;
END
$$;

CREATE OR REPLACE FUNCTION close_month(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    zone text := zone();
    of_cluster text := request ->> 'cluster';
    name text := request ->> 'month';
    first timestamptz := (name || '-01')::timestamp AT TIME ZONE zone;
    next timestamptz := date_ceil('month', first + '1 hour', zone);
    closed closed_spans;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    SELECT * INTO closed FROM closed_spans WHERE cluster = of_cluster;
    IF first >= closed.since AND first < closed.until THEN
        RETURN NEXT '{"closed": false}';
    ELSIF next > now() THEN
        RETURN NEXT refusal('%s is not over yet', name);
    ELSIF first <> closed.until THEN
        RETURN NEXT refusal('months close in order, and the next is %s',
                            left(local_text(closed.until, zone), 7));
    ELSIF closed.until IS NULL
          AND NOT EXISTS (SELECT FROM open_terms WHERE (cluster, month) = (of_cluster, first)) THEN
        RETURN NEXT refusal('cluster %s has no records for %s', of_cluster, name);
    ELSE
        INSERT INTO closed_months
        SELECT of_cluster, first, next, now(), setting('Currency'),
               coalesce(setting('PartsOverhead')::numeric, 0), t.idle_share, t.idle_priced,
               t.idle_emitted, fleet_us(ARRAY[of_cluster], first, next),
               parents(ARRAY[of_cluster], first, next)
        FROM (SELECT) one LEFT JOIN open_terms t ON (t.cluster, t.month) = (of_cluster, first);
        RETURN NEXT '{"closed": true}';
    END IF;
END
$$;

REVOKE ALL ON FUNCTION describe_site, upload, take_upload, load_tariffs, list_tariffs,
    store_accounts, load_accounts, list_bill, close_month FROM PUBLIC;
