-- Bills, and closing a month. A refusal is a row with `refused`.

-- The CPUs and GPUs that each holder's jobs held within a period, without time in suspension.
CREATE OR REPLACE FUNCTION held_hours(of_cluster text, since timestamptz, until timestamptz)
RETURNS SETOF closed_hours LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT since, (SELECT holder_id FROM run_notes WHERE run_id = r.id), round(sum(h.cpus * t.held_s), 6),
           round(sum(h.gpus * t.held_s), 6), count(DISTINCT r.id) FILTER (WHERE h.cpus + h.gpus IS NULL),
           since
    FROM runs r
    CROSS JOIN LATERAL (
        SELECT p.start_time, p.until_time, (p.used).suspended_us,
               coalesce(p.cpus, r.slurm_cpus::numeric / r.nnodes) AS cpus,
               (SELECT count(*) FROM part_gpus WHERE part_id = p.id)::numeric AS gpus
        FROM parts p WHERE p.run_id = r.id
        UNION ALL
        -- A resized run's counts are for its largest size.
        SELECT r.start_time, r.until_time, r.suspended_us, r.slurm_cpus * size, r.sacct_gpus * size
        FROM coalesce(1e6 * r.node_s / r.nnodes / nullif(micros(r.until_time - r.start_time), 0), 1) size
        WHERE r.imported) h
    CROSS JOIN LATERAL (
        SELECT micros(least(h.until_time, until) - greatest(h.start_time, since))
               * seconds(h.until_time - h.start_time, h.suspended_us)
               / nullif(micros(h.until_time - h.start_time), 0) AS held_s) t
    WHERE r.cluster = of_cluster AND r.seen_until > since AND r.queued_at < until + '1 hour'
      AND h.start_time < until AND h.until_time > since
    GROUP BY 2;
END
$$;

-- The hours of closed months that are on no bill yet, for the first open month, which begins at
-- `since`. Only those who have late records for a closed month can have any.
CREATE OR REPLACE FUNCTION late_hours(of_cluster text, since timestamptz)
RETURNS SETOF closed_hours LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT since, h.holder_id, sum(h.core_s), sum(h.gpu_s), sum(h.uncounted_jobs)::bigint, late.month
    FROM (SELECT c.month, c.until, array_agg(DISTINCT u.holder_id) AS holders
          FROM usage_hours u
          JOIN holders o ON o.id = u.holder_id
          JOIN closed_months c ON c.cluster = o.cluster AND u.hour >= c.month AND u.hour < c.until
          WHERE u.booked_at = since AND u.hour < since AND o.cluster = of_cluster
            AND o.kind IN ('job', 'imported')
          GROUP BY 1, 2) late
    CROSS JOIN LATERAL (
        SELECT holder_id, core_s, gpu_s, uncounted_jobs FROM held_hours(of_cluster, late.month, late.until)
        UNION ALL
        SELECT holder_id, -core_s, -gpu_s, -uncounted_jobs FROM closed_hours WHERE held_in = late.month) h
    WHERE h.holder_id = ANY (late.holders)
    GROUP BY h.holder_id, late.month;
END
$$;

-- Fixes their own hours for the closed months that lack them.
CREATE OR REPLACE FUNCTION keep_hours() RETURNS void LANGUAGE sql AS $$
    WITH marked AS (UPDATE closed_months SET has_hours = true WHERE NOT has_hours RETURNING *)
    INSERT INTO closed_hours
    SELECT h.* FROM marked c CROSS JOIN held_hours(c.cluster, c.month, c.until) h
    WHERE h.holder_id IS NOT NULL
$$;

-- What a bill shows of each holder beside its energy. facility_uj is the energy times its PUE.
CREATE OR REPLACE FUNCTION bill_details(of_cluster text, since timestamptz, until timestamptz)
RETURNS TABLE (holder_id integer, core_s numeric, gpu_s numeric, uncounted_jobs bigint, uj numeric,
               facility_uj numeric)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    closed boolean := EXISTS (SELECT FROM closed_months WHERE (cluster, month) = (of_cluster, since));
BEGIN
    RETURN QUERY
    SELECT h.holder_id, h.core_s, h.gpu_s, h.uncounted_jobs, NULL::numeric, NULL::numeric
    FROM (SELECT * FROM closed_hours WHERE closed AND month = since
          UNION ALL SELECT * FROM held_hours(of_cluster, since, until) WHERE NOT closed
          UNION ALL SELECT * FROM late_hours(of_cluster, since) WHERE NOT closed) h
    UNION ALL
    SELECT u.holder_id, NULL, NULL, NULL, sum(u.uj), sum(u.facility_uj)
    FROM priced_hours(of_cluster, since, until) u
    GROUP BY u.holder_id;
END
$$;

-- A month's lines: the accounts', and if some accounts are `wanted`, only theirs and those below
-- them, and each user's within them. On each line, total_j times pue times price_per_kwh is the cost.
CREATE OR REPLACE FUNCTION month_lines(
    of_cluster text, since timestamptz, until timestamptz, wanted text[])
RETURNS TABLE (by_user boolean, account text, user_name text, line jsonb)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    parents jsonb := parents(ARRAY[of_cluster], since, until);
    everything boolean := sees_all();
BEGIN
    RETURN QUERY
    WITH details AS (
        SELECT k.by_user, h.account, CASE WHEN k.by_user THEN h.owner ELSE '' END AS user_name,
               sum(d.core_s) AS core_s, sum(d.gpu_s) AS gpu_s, sum(d.uncounted_jobs) AS uncounted_jobs,
               sum(d.facility_uj) / nullif(sum(d.uj), 0) AS pue
        FROM bill_details(of_cluster, since, until) d
        JOIN billed_holders h ON h.id = d.holder_id AND h.cluster = of_cluster
        CROSS JOIN (VALUES (false), (true)) k (by_user)
        GROUP BY 1, 2, 3
    ), lines AS (
        SELECT * FROM bill_lines b
        WHERE (b.cluster, b.start) = (of_cluster, since) AND (wanted IS NOT NULL OR NOT b.by_user))
    SELECT b.by_user, b.account, b.user_name,
           to_jsonb(b) - '{cluster,start,month,closed_at,currency,by_user,user_name}'::text[]
           || CASE WHEN b.by_user THEN jsonb_build_object('user_name', nullif(b.user_name, ''))
                   ELSE '{}' END
           || jsonb_build_object(
               'account', nullif(b.account, ''),
               'whole', everything OR EXISTS (SELECT FROM coordinators c
                                              WHERE (c.cluster, c.account) = (of_cluster, b.account)),
               'core_hours', round(d.core_s / 3600, 6), 'gpu_hours', round(d.gpu_s / 3600, 6),
               'uncounted_jobs', coalesce(d.uncounted_jobs, 0), 'pue', round(d.pue, 12),
               'price_per_kwh', round(3.6e6 * b.cost / nullif(b.total_j * d.pue, 0), 12),
               'intensity_g_per_kwh', round(3.6e6 * b.carbon_g / nullif(b.total_j * d.pue, 0), 9))
    FROM lines b
    LEFT JOIN details d ON (d.by_user, d.account, d.user_name) = (b.by_user, b.account, b.user_name)
    WHERE wanted IS NULL OR lineage(lower(b.account), parents) && wanted;
END
$$;

-- An object's numbers as text. A client's floating point would drop the last digits of large ones.
CREATE OR REPLACE FUNCTION spelt_out(line jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT line || coalesce(jsonb_object_agg(key, trim_scale(value::numeric)::text), '{}')
    FROM jsonb_each(line) WHERE jsonb_typeof(value) = 'number'
$$;

-- The filter has a cluster, a month as YYYY-MM, and optionally `accounts` and `spelt_out`.
-- The first row is about the month, and the others are lists of its lines.
CREATE OR REPLACE FUNCTION list_bill(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    zone text := zone();
    of_cluster text := filter ->> 'cluster';
    since timestamptz := ((filter ->> 'month') || '-01')::timestamp AT TIME ZONE zone;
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
                                ELSE closed.idle_share IS NOT NULL END,
            'undivided_jobs', (SELECT count(*) FROM runs WHERE cluster = of_cluster AND unbilled_uj > 0
                                 AND start_time < until AND until_time > since),
            'without_price', unrated(of_cluster, since, until, true),
            'without_intensity', unrated(of_cluster, since, until, false))
            || tariff_note(ARRAY[of_cluster], since, until);
    END IF;
    RETURN QUERY
    SELECT jsonb_build_object('place', max(number), 'lines', jsonb_agg(
               CASE WHEN filter ? 'spelt_out' THEN spelt_out(line) ELSE line END ORDER BY number))
    FROM (SELECT row_number() OVER (ORDER BY nullif(account, ''), by_user, user_name) AS number, line
          FROM month_lines(of_cluster, since, until, texts(lower(filter ->> 'accounts')::jsonb))) numbered
    WHERE number > coalesce((filter ->> 'after')::bigint, 0)
    GROUP BY (number - 1) / 100 ORDER BY max(number) LIMIT 50;
END
$$;

-- `missing` is the number of jobs that only sacct has. Unless `force` is given, a month stays open if
-- there are any, or if some of its energy has no price or an estimated rate.
CREATE OR REPLACE FUNCTION close_month(request jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    zone text := zone();
    of_cluster text := request ->> 'cluster';
    name text := request ->> 'month';
    first timestamptz := (name || '-01')::timestamp AT TIME ZONE zone;
    next timestamptz := date_ceil('month', first + '1 hour', zone);
    closed closed_spans;
    unpriced jsonb;
    estimates jsonb;
BEGIN
    LOCK TABLE streams IN EXCLUSIVE MODE;
    SELECT * INTO closed FROM closed_spans WHERE cluster = of_cluster;
    unpriced := unrated(of_cluster, first, next, true);
    estimates := estimated_rates(ARRAY[of_cluster], first, next);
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
    ELSIF EXISTS (SELECT FROM undivided_runs WHERE cluster = of_cluster AND start_time < next) THEN
        RETURN NEXT refusal('the energy of imported jobs is still being divided; try again later');
    ELSIF (unpriced IS NOT NULL OR estimates IS NOT NULL OR (request ->> 'missing')::bigint > 0)
          AND (request ->> 'force')::boolean IS NOT TRUE THEN
        RETURN NEXT refusal('%s. Mend that first, or give --force to close it as it is', concat_ws(
            ', and ',
            CASE WHEN unpriced IS NOT NULL THEN
                format('some of its energy has no price, the first at %s', unpriced ->> 'first') END,
            (SELECT format('some of its energy has only a forecast or estimated %s, the first at %s',
                           string_agg(replace(key, 'pue', 'PUE'), ' or '), min(value))
             FROM jsonb_each_text(estimates) HAVING count(*) > 0),
            CASE WHEN (request ->> 'missing')::bigint > 0 THEN
                format('it lacks %s of the jobs that sacct has', request ->> 'missing') END));
    ELSE
        INSERT INTO closed_months
        SELECT of_cluster, first, next, now(), setting('Currency'),
               coalesce(setting('PartsOverhead')::numeric, 0), t.idle_share, t.idle_priced,
               t.idle_emitted, fleet_us(ARRAY[of_cluster], first, next),
               parents(ARRAY[of_cluster], first, next)
        FROM (SELECT) one LEFT JOIN open_terms t ON (t.cluster, t.month) = (of_cluster, first);
        INSERT INTO closed_hours SELECT * FROM late_hours(of_cluster, first);
        PERFORM keep_hours();
        RETURN NEXT '{"closed": true}';
    END IF;
END
$$;

REVOKE ALL ON FUNCTION held_hours, late_hours, keep_hours, bill_details, month_lines, spelt_out,
    list_bill, close_month FROM PUBLIC;

SELECT keep_hours();
