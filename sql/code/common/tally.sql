-- Arithmetic on the type tally.

CREATE OR REPLACE FUNCTION plus(a numeric, b numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS 'SELECT coalesce(a + b, a, b)';

CREATE OR REPLACE FUNCTION plus(a tally, b tally) RETURNS tally
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ROW(sjoule_data.plus(a.cpu_uj, b.cpu_uj),
               sjoule_data.plus(a.mem_uj, b.mem_uj),
               sjoule_data.plus(a.gpu_uj, b.gpu_uj),
               sjoule_data.plus(a.other_uj, b.other_uj),
               sjoule_data.plus(a.shared_uj, b.shared_uj),
               sjoule_data.plus(a.estimated_uj, b.estimated_uj),
               sjoule_data.plus(a.parts_uj, b.parts_uj),
               sjoule_data.plus(a.integrated_uj, b.integrated_uj),
               sjoule_data.plus(a.covered_us, b.covered_us),
               sjoule_data.plus(a.suspended_us, b.suspended_us))::sjoule_data.tally
$$;

-- Being strict, it is not called for a group of one row. Where rows are many, sum the members.
CREATE OR REPLACE FUNCTION plus_known(a tally, b tally) RETURNS tally
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS 'SELECT sjoule_data.plus(a, b)';

CREATE OR REPLACE AGGREGATE combined(tally) (SFUNC = plus_known, STYPE = tally);

CREATE OR REPLACE FUNCTION total_uj(t tally) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN coalesce(t.cpu_uj, t.mem_uj, t.gpu_uj, t.other_uj) IS NOT NULL THEN
        coalesce(t.cpu_uj, 0) + coalesce(t.mem_uj, 0) + coalesce(t.gpu_uj, 0)
            + coalesce(t.other_uj, 0)
    END
$$;

-- These two follow the rules in accounting/ledger/tally.h.
CREATE OR REPLACE FUNCTION source(t tally) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN sjoule_data.total_uj(t) IS NULL THEN NULL
                WHEN 100 * t.estimated_uj > sjoule_data.total_uj(t) THEN 'estimated'
                WHEN 100 * t.shared_uj > sjoule_data.total_uj(t) THEN 'shared'
                ELSE 'measured' END
$$;

CREATE OR REPLACE FUNCTION scope(t tally) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN sjoule_data.total_uj(t) IS NULL THEN NULL
                WHEN 100 * t.parts_uj > sjoule_data.total_uj(t) THEN 'parts'
                ELSE 'node' END
$$;

CREATE OR REPLACE FUNCTION used_in(item jsonb) RETURNS tally LANGUAGE sql STABLE AS $$
    SELECT jsonb_populate_record(NULL::sjoule_data.tally, item -> 'used')
$$;
