-- Rates by quarter-hour.

-- The parts of uj in the quarter-hours that begin 15, 30 and 45 minutes into the hour. They are NULL
-- only during an upgrade, until split_hours() has run.
ALTER TABLE usage_hours ADD uj_15 bigint, ADD uj_30 bigint, ADD uj_45 bigint;

ALTER TYPE entry RENAME ATTRIBUTE hour TO quarter;
DROP FUNCTION IF EXISTS
    ledger_entries(text, timestamptz, numeric, numeric, numeric, numeric, numeric, numeric);
DROP VIEW IF EXISTS priced_hours;

-- A row can lie within an hour if TimeZone changed after it was loaded. It used to hold from the next
-- hour, and in a closed month it must go on doing so.
WITH moved AS (
    DELETE FROM tariffs t USING books b, closed_months c
    WHERE c.cluster = t.cluster AND t.valid_from >= c.month AND t.valid_from < c.until
      AND t.valid_from <> date_trunc('hour', t.valid_from, b.zone)
    RETURNING t.*, date_trunc('hour', t.valid_from, b.zone) + interval '1 hour' AS next_hour)
INSERT INTO tariffs AS t
SELECT DISTINCT ON (cluster, next_hour) cluster, next_hour, price, pue, intensity, pue_in_force,
       cost_rate, carbon_rate
FROM moved ORDER BY cluster, next_hour, valid_from DESC
ON CONFLICT (cluster, valid_from) DO UPDATE
SET price = coalesce(t.price, excluded.price), pue = coalesce(t.pue, excluded.pue),
    intensity = coalesce(t.intensity, excluded.intensity);
