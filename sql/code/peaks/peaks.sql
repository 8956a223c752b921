-- The highest mean power in a quarter-hour of the clock, which is what demand charges go by.
-- A record that comes late for a closed month is left out, so such a month keeps its peak.

CREATE OR REPLACE FUNCTION demand_limit_w() RETURNS numeric LANGUAGE sql STABLE AS
    $$ SELECT sjoule_data.setting('DemandLimit')::numeric $$;

CREATE OR REPLACE VIEW sjoule.cluster_demand AS
SELECT h.cluster, q.quarter, round(q.uj / 900e6, 3) AS power_w,
       (SELECT value::numeric FROM settings WHERE name = 'DemandLimit') - round(q.uj / 900e6, 3)
           AS headroom_w
FROM usage_quarters q JOIN holders h ON h.id = q.holder_id
WHERE h.kind = 'metered' AND q.booked_at <= q.quarter AND (SELECT sees_all());

SELECT explain_view('cluster_demand', 'What each cluster''s nodes drew in each quarter-hour.',
    'quarter', 'The start of the quarter-hour. One that has not ended has only its energy so far.',
    'power_w', 'The metered energy over 15 minutes, without the PUE.',
    'headroom_w', 'DemandLimit less power_w; NULL if no limit is set.');

CREATE OR REPLACE FUNCTION metered_holders(clusters text[]) RETURNS integer[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT id FROM holders WHERE (uid, tag, kind) = (-1, '', 'metered')
                                          AND (clusters IS NULL OR cluster = ANY (clusters)))
$$;

CREATE OR REPLACE FUNCTION highest_quarter_uj(uj numeric, uj_15 numeric, uj_30 numeric, uj_45 numeric)
RETURNS numeric LANGUAGE sql IMMUTABLE AS
    'SELECT greatest(uj - uj_15 - uj_30 - uj_45, uj_15, uj_30, uj_45, 0)';

-- A day's figure never falls. One that is too high only makes find_peak() look at that day.
CREATE OR REPLACE FUNCTION raise_day_peaks() RETURNS trigger
LANGUAGE plpgsql SET search_path = sjoule_data SET jit = off AS $$
DECLARE
    ids integer[] := metered_holders(NULL);
BEGIN
    INSERT INTO day_peaks AS d
    SELECT holder_id, date_trunc('day', hour, 'UTC'), max(highest_quarter_uj(uj, uj_15, uj_30, uj_45))
    FROM written WHERE holder_id = ANY (ids) GROUP BY 1, 2
    ON CONFLICT (holder_id, day) DO UPDATE SET most_uj = excluded.most_uj WHERE excluded.most_uj > d.most_uj;
    RETURN NULL;
END
$$;
DROP TRIGGER IF EXISTS hours_added ON usage_hours;
CREATE TRIGGER hours_added AFTER INSERT ON usage_hours REFERENCING NEW TABLE AS written
FOR EACH STATEMENT EXECUTE FUNCTION raise_day_peaks();
DROP TRIGGER IF EXISTS hours_changed ON usage_hours;
CREATE TRIGGER hours_changed AFTER UPDATE ON usage_hours REFERENCING NEW TABLE AS written
FOR EACH STATEMENT EXECUTE FUNCTION raise_day_peaks();

INSERT INTO day_peaks
SELECT holder_id, date_trunc('day', hour, 'UTC'), max(highest_quarter_uj(uj, uj_15, uj_30, uj_45))
FROM usage_hours WHERE holder_id = ANY ((SELECT metered_holders(NULL))::integer[])
                   AND NOT EXISTS (SELECT FROM day_peaks)
GROUP BY 1, 2;

-- The earliest peak of some clusters together, or NULL. Days are tried from the most promising on,
-- and each hour is looked up by its key, so the time does not grow with the number of users.
CREATE OR REPLACE FUNCTION find_peak(clusters text[], since timestamptz, until timestamptz)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    zone text := zone();
    ids integer[] := metered_holders(clusters);
    first timestamptz := date_trunc('hour', since, zone);
    candidate record;
    best record;
    peak_at timestamptz;
    peak_uj numeric := 0;
    estimated_pct numeric;
BEGIN
    FOR candidate IN
        SELECT day, sum(most_uj) AS most_uj FROM day_peaks
        WHERE holder_id = ANY (ids) AND day > first - interval '24 hours' AND day < until
        GROUP BY day ORDER BY 2 DESC, 1
    LOOP
        EXIT WHEN candidate.most_uj < peak_uj OR (candidate.most_uj = peak_uj AND candidate.day > peak_at);
        SELECT wanted.hour + q.after AS quarter, q.uj, 100 * u.estimated_uj / u.uj AS estimated_pct INTO best
        FROM generate_series(greatest(first, date_ceil('hour', candidate.day, zone)),
                             least(until, candidate.day + interval '24 hours') - interval '1 us',
                             '1 hour') AS wanted (hour)
        CROSS JOIN LATERAL (
            SELECT sum(uj) AS uj, sum(uj_15) AS uj_15, sum(uj_30) AS uj_30, sum(uj_45) AS uj_45,
                   sum(estimated_uj) AS estimated_uj
            FROM unnest(ids) id
            CROSS JOIN LATERAL (SELECT * FROM usage_hours
                                WHERE (booked_at, holder_id, hour) = (wanted.hour, id, wanted.hour)
                                OFFSET 0) h) u
        CROSS JOIN LATERAL (VALUES (interval '0 min', u.uj - uj_15 - uj_30 - uj_45), ('15 min', uj_15),
                                   ('30 min', uj_30), ('45 min', uj_45)) q (after, uj)
        WHERE q.uj > 0 ORDER BY q.uj DESC, 1 LIMIT 1;
        IF best.uj > peak_uj OR (best.uj = peak_uj AND best.quarter < peak_at) THEN
            SELECT best.quarter, best.uj, best.estimated_pct INTO peak_at, peak_uj, estimated_pct;
        END IF;
    END LOOP;
    RETURN (
        SELECT jsonb_strip_nulls(jsonb_build_object(
            'power_w', watts, 'start', local_text(peak_at, zone), 'start_s', whole_s(peak_at),
            'estimated_pct', round(estimated_pct, 1), 'limit_w', demand_limit_w(),
            'headroom_w', demand_limit_w() - watts))
        FROM round(peak_uj / 900e6, 3) watts WHERE peak_at IS NOT NULL);
END
$$;

CREATE OR REPLACE FUNCTION month_peak(of_cluster text) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT find_peak(nullif(ARRAY[of_cluster], '{NULL}'), date_trunc('month', now(), zone()), now())
    WHERE sees_all()
$$;

CREATE OR REPLACE FUNCTION describe_peak(filter jsonb) RETURNS SETOF jsonb
LANGUAGE sql STABLE SET search_path = sjoule_data SET jit = off AS
    $$ SELECT jsonb_build_object('peak', month_peak(filter ->> 'cluster')) $$;

REVOKE ALL ON FUNCTION metered_holders, highest_quarter_uj, raise_day_peaks, find_peak, month_peak,
    describe_peak FROM PUBLIC;
