-- `sjoule report`. Its filter has since_s, until_s, `by`, `per` and lists of what to take in.

CREATE OR REPLACE FUNCTION is_filtered(filter jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS
    $$ SELECT filter ?| '{users,uids,accounts,partitions,tags,jobs,names}' $$;

-- Each account's parent. A closed month keeps the tree that it had.
CREATE OR REPLACE FUNCTION parents(clusters text[], since timestamptz, until timestamptz)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT c.parents FROM closed_months c
         WHERE ARRAY[c.cluster] = clusters AND c.month <= since AND parents.until <= c.until),
        (SELECT jsonb_object_agg(account, parent ORDER BY cluster) FROM accounts
         WHERE parent IS NOT NULL AND (clusters IS NULL OR cluster = ANY (clusters))), '{}');
END
$$;

-- The holders that a filter takes in, each with the name of its row.
CREATE OR REPLACE FUNCTION chosen_holders(filter jsonb, parents jsonb)
RETURNS TABLE (id integer, kind text, name text) LANGUAGE plpgsql STABLE ROWS 2000 AS $$
DECLARE
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
    accounts text[] := texts(lower(filter ->> 'accounts')::jsonb);
    partitions text[] := texts(lower(filter ->> 'partitions')::jsonb);
    tags text[] := texts(filter -> 'tags');
    axis text := filter ->> 'by';
    filtered boolean := is_filtered(filter);
BEGIN
    RETURN QUERY
    SELECT h.id, h.kind, CASE
        WHEN axis = 'cluster' THEN h.cluster WHEN h.kind NOT IN ('job', 'imported') THEN ''
        WHEN axis = 'user' THEN coalesce(nullif(h.user_name, ''), nullif(h.uid, -1)::text, '')
        WHEN axis = 'account' THEN coalesce(h.account, '')
        WHEN axis = 'partition' THEN coalesce(h.partition, '')
        WHEN axis = 'tag' THEN coalesce(h.tag, '') ELSE '' END
    FROM holders h
    WHERE (clusters IS NULL OR h.cluster = ANY (clusters))
      AND (NOT filtered OR h.kind IN ('job', 'imported'))
      AND ((uids IS NULL AND users IS NULL) OR h.uid = ANY (uids) OR h.user_name = ANY (users))
      AND (accounts IS NULL OR lineage(lower(h.account), parents) && accounts)
      AND (partitions IS NULL OR lower(h.partition) = ANY (partitions))
      AND (tags IS NULL OR h.tag = ANY (tags));
END
$$;

-- Whole months come from the months' sums, the whole days beside them from the days', and the rest
-- from the hours'.
CREATE OR REPLACE FUNCTION report_sums(
    filter jsonb, parents jsonb, since timestamptz, until timestamptz, per text)
RETURNS SETOF report_sum LANGUAGE plpgsql STABLE AS $$
DECLARE
    zone text := zone();
    first_day timestamptz := least(date_ceil('day', since, zone), until);
    last_day timestamptz := greatest(date_trunc('day', until, zone), first_day);
    first_month timestamptz := date_ceil('month', since, zone);
    last_month timestamptz := date_trunc('month', until, zone);
BEGIN
    IF has_job_set(filter) THEN
        RETURN QUERY SELECT * FROM job_set_sums(filter, parents, since, until, per);
        RETURN;
    END IF;
    IF per IN ('day', 'week') OR first_month >= last_month THEN
        first_month := last_day;
        last_month := last_day;
    END IF;
    RETURN QUERY
    SELECT h.kind, h.name, date_trunc(per, u.start, zone), u.late, sum(u.jobs), sum(u.node_us),
           sum(u.uj), sum(u.estimated_uj), sum(u.parts_uj), sum(u.shared_uj), sum(u.saved_uj),
           sum(u.priced), sum(u.emitted)
    FROM (SELECT s.start, s.holder_id, s.late, s.jobs, s.node_us, s.uj, s.estimated_uj, s.parts_uj,
                 s.shared_uj, s.saved_uj, s.priced, s.emitted
          FROM (VALUES ('month', first_month, last_month), ('day', first_day, first_month),
                       ('day', last_month, last_day)) piece (span, low, high)
          CROSS JOIN LATERAL (SELECT * FROM usage_spans WHERE span = piece.span
                              AND start >= piece.low AND start < piece.high OFFSET 0) s
          UNION ALL
          SELECT s.booked_at, s.holder_id, s.booked_at <> s.hour, s.jobs, s.node_us, s.uj,
                 s.estimated_uj, s.parts_uj, s.shared_uj, s.saved_uj, s.priced, s.emitted
          FROM (VALUES (since, first_day), (last_day, until)) piece (low, high)
          CROSS JOIN LATERAL (SELECT DISTINCT cluster FROM holders WHERE piece.low < piece.high) c
          CROSS JOIN priced_hours(c.cluster, piece.low, piece.high) s) u
    JOIN chosen_holders(filter, parents) h ON h.id = u.holder_id
    GROUP BY 1, 2, 3, 4;
END
$$;

-- The same by node. The ledger has that for all jobs; a choice of jobs is summed from their own rows.
CREATE OR REPLACE FUNCTION node_report_sums(
    filter jsonb, parents jsonb, since timestamptz, until timestamptz, per text)
RETURNS SETOF report_sum LANGUAGE plpgsql STABLE AS $$
DECLARE
    zone text := zone();
    clusters text[] := coalesce(texts(filter -> 'clusters'), ARRAY(SELECT DISTINCT cluster FROM holders));
    first_day timestamptz := least(date_ceil('day', since, zone), until);
    last_day timestamptz := greatest(date_trunc('day', until, zone), first_day);
BEGIN
    IF sees_all() AND NOT is_filtered(filter) THEN
        RETURN QUERY
        SELECT k.kind, d.node, d.period, false, NULL::numeric, k.node_us, k.uj,
               -- The ledger knows a node's estimated share only of the whole.
               round(k.uj * d.estimated_uj / nullif(d.job_uj + d.idle_uj + d.ghost_uj, 0)),
               NULL::numeric, NULL::numeric, NULL::numeric, k.priced, k.emitted
        FROM (SELECT CASE WHEN cardinality(clusters) > 1 THEN cluster || '/' ELSE '' END || node AS node,
                     date_trunc(per, day, zone) AS period, sum(covered_us) AS covered_us,
                     sum(job_uj) AS job_uj, sum(idle_uj) AS idle_uj, sum(ghost_uj) AS ghost_uj,
                     sum(estimated_uj) AS estimated_uj, sum(priced) AS priced, sum(emitted) AS emitted
              FROM (SELECT * FROM node_days
                    WHERE cluster = ANY (clusters) AND day >= first_day AND day < last_day
                    UNION ALL
                    SELECT s.* FROM unnest(clusters) c,
                         (VALUES (since, first_day), (last_day, until)) piece (low, high),
                         node_sums(c, low, high) s WHERE low < high) days
              GROUP BY 1, 2) d
        CROSS JOIN LATERAL (VALUES ('job', d.covered_us, d.job_uj, d.priced, d.emitted),
                                   ('idle', 0, d.idle_uj, 0, 0), ('ghost', 0, d.ghost_uj, 0, 0))
            k (kind, node_us, uj, priced, emitted);
        RETURN;
    END IF;
    RETURN QUERY
    SELECT 'job', s.node, date_trunc(per, s.hour, zone), false, NULL::numeric, sum(s.node_us),
           sum(s.uj), sum(s.estimated_uj), sum(s.parts_uj), sum(s.shared_uj), NULL::numeric,
           sum(s.priced), sum(s.emitted)
    FROM (SELECT p.node, p.hour, p.node_us, p.uj, p.estimated_uj, p.parts_uj, p.shared_uj,
                 rated(p.uj, t.cost_rate) AS priced, rated(p.uj, t.carbon_rate) AS emitted
          FROM chosen_runs(filter, parents, since, until) r
          CROSS JOIN LATERAL (SELECT * FROM run_pieces WHERE run_id = r.id OFFSET 0) p
          LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = r.cluster AND valid_from <= p.quarter
                             ORDER BY valid_from DESC LIMIT 1) t ON true
          WHERE p.node IS NOT NULL AND p.hour >= since AND p.hour < until
          UNION ALL
          SELECT l.node, l.moment, l.node_us, l.uj, l.estimated_uj, l.parts_uj, l.shared_uj, l.priced,
                 l.emitted
          FROM late_pieces l
          WHERE l.moment >= since AND l.moment < until AND NOT has_job_set(filter)
            AND (SELECT holder_id FROM run_notes WHERE run_id = l.run_id)
                IN (SELECT h.id FROM chosen_holders(filter, parents) h)) s
    GROUP BY 2, 3;
END
$$;

-- The runs of a filter's holders, and of its set of jobs if it has one, that may reach into a period.
CREATE OR REPLACE FUNCTION chosen_runs(
    filter jsonb, parents jsonb, since timestamptz, until timestamptz)
RETURNS TABLE (id bigint, cluster text, start_time timestamptz)
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    uids bigint[] := wanted_uids(filter);
    ids bigint[] := CASE WHEN has_job_set(filter) THEN job_set(filter) END;
BEGIN
    RETURN QUERY
    SELECT r.id, r.cluster, r.start_time FROM runs r
    WHERE (uids IS NULL OR r.uid = ANY (uids)) AND r.seen_until >= since
      AND r.queued_at < until + '1 hour' AND (ids IS NULL OR r.id = ANY (ids))
      AND (SELECT holder_id FROM run_notes WHERE run_id = r.id)
          IN (SELECT h.id FROM chosen_holders(filter, parents) h);
END
$$;

-- The time for which a cluster had its nodes. A closed month keeps its own.
CREATE OR REPLACE FUNCTION fleet_us(clusters text[], since timestamptz, until timestamptz)
RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(
        (SELECT c.fleet_us FROM closed_months c
         WHERE (ARRAY[c.cluster], c.month, c.until) = (clusters, since, fleet_us.until) AND sees_all()),
        node_time_us(clusters, since, until));
END
$$;

-- The first row is about the report. The others each hold a list of its lines: the rows, and then
-- `jobs`, `idle`, `ghost`, `unread` and `total`. With `per`, lines without a period are for all of it.
CREATE OR REPLACE FUNCTION report(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql STABLE SET search_path = sjoule_data SET jit = off SET work_mem = '32MB'
SET plan_cache_mode = force_generic_plan SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    zone text := zone();
    since timestamptz := date_trunc('hour', to_timestamp((filter ->> 'since_s')::bigint), zone);
    until timestamptz := date_ceil('hour', to_timestamp((filter ->> 'until_s')::bigint), zone);
    per text := filter ->> 'per';
    axis text := filter ->> 'by';
    clusters text[] := texts(filter -> 'clusters');
    parents jsonb := parents(clusters, since, until);
    one_month boolean := (since, until) = (date_trunc('month', since, zone),
                                           date_ceil('month', since + '1 hour', zone));
    ledger boolean := sees_all() AND NOT is_filtered(filter);
    sums report_sum[];
    nodes report_sum[];
    before report_sum[];
BEGIN
    IF filter ? 'tags' THEN
        filter := filter || jsonb_strip_nulls(jsonb_build_object('late_tags', nullif(has_late_tags(filter), false)));
    END IF;
    sums := ARRAY(SELECT report_sums(filter, parents, since, until, per));
    IF axis = 'node' THEN
        nodes := ARRAY(SELECT node_report_sums(filter, parents, since, until, per));
    ELSIF one_month AND per IS NULL AND until <= now() AND NOT has_job_set(filter) THEN
        before := ARRAY(SELECT report_sums(filter, parents,
                                           date_trunc('month', since - interval '1 day', zone), since, NULL));
    END IF;
    IF NOT filter ? 'after' THEN
        RETURN NEXT jsonb_build_object(
            'place', 0, 'clusters', clusters, 'zone', zone, 'since', local_text(since, zone),
            'until', local_text(until, zone), 'since_s', whole_s(since), 'until_s', whole_s(until),
            'one_month', one_month, 'by', axis, 'per', per, 'ledger', ledger, 'sees_all', sees_all(),
            'coordinates', coordinated_accounts(),
            -- Whether the viewer sees every job of the accounts that the filter names.
            'sees_accounts', (SELECT bool_and(name IN (SELECT account FROM coordinators
                                                       WHERE clusters IS NULL OR cluster = ANY (clusters)))
                              FROM unnest(texts(lower(filter ->> 'accounts')::jsonb)) name),
            'closed', (SELECT left(local_text(closed_at, zone), 10) FROM closed_months c
                       WHERE one_month AND NOT has_job_set(filter)
                         AND (ARRAY[c.cluster], c.month) = (clusters, since)),
            'currency', coalesce((SELECT currency FROM closed_months c WHERE one_month
                                  AND (ARRAY[c.cluster], c.month) = (clusters, since)),
                                 setting('Currency')),
            'peak', CASE WHEN ledger THEN find_peak(clusters, since, until) END,
            'fleet_node_hours', CASE WHEN ledger THEN round(fleet_us(clusters, since, until) / 3.6e9, 6) END)
            || tariff_note(clusters, since, until);
    END IF;
    RETURN QUERY
    WITH figures AS (
        SELECT l.line, l.name, s.period, s.late, s.kind, s.now, s.jobs, s.node_us, s.uj,
               s.estimated_uj, s.parts_uj, s.shared_uj, s.saved_uj, s.priced, s.emitted
        FROM (SELECT true AS now, * FROM unnest(sums) UNION ALL SELECT false, * FROM unnest(before)) s
        CROSS JOIN LATERAL (
            SELECT 'row', unnest(CASE WHEN axis = 'account' THEN lineage(s.name, parents)
                                      ELSE ARRAY[s.name] END)
            WHERE axis <> 'node' AND (s.kind IN ('job', 'imported')
                                    OR (axis = 'cluster' AND s.kind IN ('idle', 'ghost')))
            UNION ALL SELECT 'jobs', '' WHERE s.kind IN ('job', 'imported')
            UNION ALL SELECT s.kind, '' WHERE s.kind IN ('idle', 'ghost', 'unread')
            UNION ALL SELECT 'total', '' WHERE ledger AND s.kind IN ('metered', 'imported', 'overlap')
        ) l (line, name)
        UNION ALL
        SELECT 'row', name, period, late, kind, true, jobs, node_us, uj, estimated_uj, parts_uj,
               shared_uj, saved_uj, priced, emitted
        FROM unnest(nodes)
    ), lines AS (
        SELECT line, name, period,
               sum(jobs) FILTER (WHERE own AND line IN ('row', 'jobs')) AS jobs,
               sum(node_us) FILTER (WHERE own) AS node_us, sum(uj) FILTER (WHERE own) AS uj,
               sum(estimated_uj) FILTER (WHERE own) AS estimated_uj,
               sum(parts_uj) FILTER (WHERE own) AS parts_uj,
               sum(shared_uj) FILTER (WHERE own) AS shared_uj,
               sum(saved_uj) FILTER (WHERE own) AS saved_uj,
               sum(priced) FILTER (WHERE own) AS priced, sum(emitted) FILTER (WHERE own) AS emitted,
               sum(uj) FILTER (WHERE own AND kind = 'imported') AS imported_uj,
               sum(node_us) FILTER (WHERE own AND kind IN ('imported', 'overlap')) AS imported_us,
               sum(uj) FILTER (WHERE own AND late) AS late_uj,
               sum(uj) FILTER (WHERE now AND beside AND kind = 'idle') AS idle_uj,
               sum(uj) FILTER (WHERE now AND beside AND kind = 'ghost') AS ghost_uj,
               sum(uj) FILTER (WHERE NOT now AND NOT beside) AS before_uj
        FROM figures
        CROSS JOIN LATERAL (SELECT line = 'row' AND kind IN ('idle', 'ghost') AS beside) b
        CROSS JOIN LATERAL (SELECT now AND NOT beside AS own) o
        GROUP BY GROUPING SETS ((line, name, period), (line, name))
        HAVING (per IS NOT NULL OR grouping(period) = 1)
           AND bool_or(now AND (jobs <> 0 OR node_us <> 0 OR uj <> 0))
    ), numbered AS (
        SELECT row_number() OVER (ORDER BY period NULLS FIRST, line, name) AS number,
               jsonb_strip_nulls(jsonb_build_object(
                   'line', line, 'name', CASE WHEN line = 'row' THEN left(name, 100) END,
                   'parent', CASE WHEN axis = 'account' THEN left(parents ->> name, 100) END,
                   'period', left(local_text(period, zone), 10), 'jobs', jobs,
                   'node_hours', round(node_us / 3.6e9, 6),
                   'imported_node_hours', round(imported_us / 3.6e9, 6),
                   'energy_j', joules(nullif(uj, 0)), 'estimated_j', joules(estimated_uj),
                   'parts_j', joules(parts_uj), 'shared_j', joules(shared_uj),
                   'imported_j', joules(imported_uj), 'adjustment_j', joules(late_uj),
                   'cost', CASE WHEN uj <> 0 THEN amount(priced) END,
                   'carbon_g', CASE WHEN uj <> 0 THEN amount(emitted) END,
                   'dvfs_saved_j', joules(nullif(saved_uj, 0)), 'idle_j', joules(idle_uj),
                   'ghost_j', joules(ghost_uj), 'before_j', joules(nullif(before_uj, 0)),
                   'dvfs', dvfs)) AS line
        FROM lines
        LEFT JOIN dvfs_lines(filter, parents, since, until)
            ON (dvfs_line, dvfs_name, coalesce(dvfs_period, 'infinity'))
               = (line, name, coalesce(period, 'infinity')))
    SELECT jsonb_build_object('place', max(number), 'lines', jsonb_agg(line ORDER BY number))
    FROM numbered WHERE number > coalesce((filter ->> 'after')::bigint, 0)
    GROUP BY (number - 1) / 100 ORDER BY max(number)
    LIMIT CASE WHEN filter @> '{"long_reply": true}' THEN 1000 ELSE 50 END;
END
$$;

-- The PUE in force during a period, the day on which the tariffs begin if that is within it, and
-- which rates are estimated.
CREATE OR REPLACE FUNCTION tariff_note(clusters text[], since timestamptz, until timestamptz)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    clusters := coalesce(clusters, ARRAY(SELECT DISTINCT cluster FROM holders));
    RETURN (
        SELECT jsonb_build_object(
            'pue_low', min(pue_in_force), 'pue_high', max(pue_in_force),
            'prices_end', local_text(min(valid_from) FILTER (WHERE 'price' = ANY (ends)), zone()),
            'tariffs_from', CASE WHEN min(valid_from) > since
                                 THEN left(local_text(min(valid_from), zone()), 10) END,
            'estimated_rates', estimated_rates(clusters, since, until))
        FROM unnest(clusters) c
        CROSS JOIN LATERAL (
            SELECT coalesce((SELECT max(valid_from) FROM tariffs WHERE cluster = c AND valid_from <= since),
                            (SELECT min(valid_from) FROM tariffs WHERE cluster = c)) AS first OFFSET 0) f
        -- No other row changes the PUE, and a year has 35,000 prices.
        CROSS JOIN LATERAL (
            SELECT * FROM tariffs WHERE cluster = c AND valid_from = first AND valid_from < until
            UNION ALL
            SELECT * FROM tariffs WHERE cluster = c AND valid_from > first AND valid_from < until
                                    AND pue IS NOT NULL
            UNION ALL
            SELECT * FROM tariffs WHERE cluster = c AND valid_from > first AND valid_from < until
                                    AND ends <> '{}') t);
END
$$;

-- The site's median user in a month, and the share of users below some energy. It sees past
-- row-level security, so it answers only for five users or more, and only roughly: to two
-- digits of kWh, and in fifths.
CREATE OR REPLACE FUNCTION standing(of_cluster text, month timestamptz, own_uj numeric)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    viewer text := current_setting('sjoule.viewer');
    answer jsonb;
BEGIN
    PERFORM set_config('sjoule.viewer', 'all', true);
    SELECT jsonb_build_object('site_median_j', 3600000 * round(median, 1 - floor(log(median))::integer),
                              'above_pct', 20 * floor(5.0 * below / users)) INTO answer
    FROM (SELECT joules(percentile_cont(0.5) WITHIN GROUP (ORDER BY uj)::numeric) / 3600000 AS median,
                 count(*) AS users, count(*) FILTER (WHERE uj < own_uj) AS below
          FROM (SELECT sum(u.uj) AS uj FROM usage_spans u JOIN holders h ON h.id = u.holder_id
                WHERE (u.span, u.start, h.cluster) = ('month', month, of_cluster)
                  AND h.kind IN ('job', 'imported')
                GROUP BY h.uid, h.user_name HAVING sum(u.uj) > 0) totals) site
    WHERE users >= 5;
    PERFORM set_config('sjoule.viewer', viewer, true);
    RETURN coalesce(answer, '{}');
END
$$;

-- One user's rows of user_summary, for the period and the five months before its end.
CREATE OR REPLACE FUNCTION list_trend(filter jsonb) RETURNS SETOF jsonb
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    zone text := zone();
    last date := date_trunc('month', to_timestamp((filter ->> 'until_s')::bigint - 1) AT TIME ZONE zone);
    first date := least(last - interval '5 months', date_trunc(
        'month', to_timestamp((filter ->> 'since_s')::bigint) AT TIME ZONE zone));
    clusters text[] := texts(filter -> 'clusters');
    uids bigint[] := texts(filter -> 'uids');
    users text[] := texts(filter -> 'users');
BEGIN
    RETURN QUERY
    SELECT coalesce(jsonb_agg(
               to_jsonb(s) || standing(s.cluster, s.month::timestamp AT TIME ZONE zone, s.energy_j * 1000000)
               ORDER BY s.month, s.cluster), '[]')
    FROM (SELECT * FROM sjoule.user_summary s
          WHERE (s.uid = ANY (uids) OR s.user_name = ANY (users)) AND s.month BETWEEN first AND last
            AND (clusters IS NULL OR s.cluster = ANY (clusters))
          ORDER BY s.month DESC LIMIT 120) s;
END
$$;

REVOKE ALL ON FUNCTION parents, chosen_holders, report_sums, node_report_sums, chosen_runs,
    fleet_us, report, tariff_note, standing, list_trend FROM PUBLIC;
