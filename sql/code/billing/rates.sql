-- Energy at the rates of its hour, and the tree of accounts.

CREATE OR REPLACE VIEW closed_spans AS
SELECT cluster, min(month) AS since, max(until) AS until FROM closed_months GROUP BY cluster;

-- An account, and those above it.
CREATE OR REPLACE FUNCTION lineage(account text, parents jsonb) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    line text[] := ARRAY[account];
BEGIN
    LOOP
        account := parents ->> account;
        EXIT WHEN account IS NULL OR account = ANY (line);
        line := line || account;
    END LOOP;
    RETURN line;
END
$$;

CREATE OR REPLACE FUNCTION rated(uj numeric, rate numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT coalesce(uj * rate, CASE WHEN uj = 0 THEN 0 ELSE 'NaN'::numeric END) $$;

-- A sum of rated() as money or grams.
CREATE OR REPLACE FUNCTION amount(rated numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    $$ SELECT round(nullif(rated, 'NaN') / 3.6e12, 12) $$;

CREATE OR REPLACE VIEW priced_hours AS
SELECT u.booked_at, u.holder_id, u.hour, u.jobs, u.node_us, u.uj, u.estimated_uj, u.parts_uj,
       u.shared_uj, u.saved_uj,
       rated(u.uj, t.cost_rate) AS priced, rated(u.uj, t.carbon_rate) AS emitted, h.cluster
FROM usage_hours u
JOIN holders h ON h.id = u.holder_id
LEFT JOIN LATERAL (SELECT cost_rate, carbon_rate FROM tariffs
                   WHERE cluster = h.cluster AND valid_from <= u.hour
                   ORDER BY valid_from DESC LIMIT 1) t ON true;
