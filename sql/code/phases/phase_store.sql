-- Storing phases and FLOPs.

CREATE OR REPLACE FUNCTION store_work(records jsonb) RETURNS void LANGUAGE sql AS $$
    INSERT INTO part_work AS w
    SELECT i.part, j.step, max(j.hardware), sum(j.cpu_flops), sum(j.gpu_flops), sum(j.fp64),
           sum(j.fp32), sum(j.fp16), sum(j.cpu_us), sum(j.cpu_blind_us), sum(j.gpu_us),
           sum(j.gpu_blind_us), sum(j.declared),
           CASE WHEN min(j.declared_precision) <> max(j.declared_precision) THEN 'mixed'
                ELSE min(j.declared_precision) END,
           coalesce(sum(j.cpu_sampled_us), 0)
    FROM items(records, 'work') i
    CROSS JOIN jsonb_populate_record(NULL::part_work, i.item) j
    GROUP BY 1, 2
    ON CONFLICT (part_id, step) DO UPDATE
    SET hardware = coalesce(excluded.hardware, w.hardware),
        cpu_flops = w.cpu_flops + excluded.cpu_flops, gpu_flops = w.gpu_flops + excluded.gpu_flops,
        fp64 = w.fp64 + excluded.fp64, fp32 = w.fp32 + excluded.fp32, fp16 = w.fp16 + excluded.fp16,
        cpu_us = w.cpu_us + excluded.cpu_us, cpu_blind_us = w.cpu_blind_us + excluded.cpu_blind_us,
        gpu_us = w.gpu_us + excluded.gpu_us, gpu_blind_us = w.gpu_blind_us + excluded.gpu_blind_us,
        declared = w.declared + excluded.declared,
        cpu_sampled_us = w.cpu_sampled_us + excluded.cpu_sampled_us,
        declared_precision = CASE WHEN w.declared_precision <> excluded.declared_precision
                                  THEN 'mixed'
                                  ELSE coalesce(w.declared_precision, excluded.declared_precision)
                             END
$$;

-- Late records can change a run's figure, so its old one leaves the counts first.
CREATE OR REPLACE FUNCTION rate_runs(run_ids bigint[]) RETURNS void LANGUAGE sql AS $$
    WITH old AS (DELETE FROM run_cei WHERE run_id = ANY (run_ids) RETURNING *)
    UPDATE cei_counts k SET runs = k.runs - o.runs
    FROM (SELECT hardware, coalesce(precision, '') AS precision, bin, count(*) AS runs
          FROM old GROUP BY 1, 2, 3) o
    WHERE (k.hardware, k.precision, k.bin) = (o.hardware, o.precision, o.bin);

    WITH new AS (
        INSERT INTO run_cei
        SELECT r.id, w.flops, w.flops_source, w.precision, coalesce(w.hardware, r.cluster), c.cei,
               floor(ln(greatest(c.cei, 1e-6)) / ln(1.01))
        FROM runs r
        JOIN run_work w ON w.run_id = r.id AND w.step IS NULL
        CROSS JOIN cei(w.flops, total_uj(r.used), percent((r.used).covered_us, r.expected_us))
            AS c (cei)
        WHERE r.id = ANY (run_ids) AND c.cei IS NOT NULL
          -- A node that has not reported may have declared FLOPs too.
          AND (SELECT count(*) FROM parts WHERE run_id = r.id) >= r.nnodes
        RETURNING *)
    INSERT INTO cei_counts AS k
    SELECT hardware, coalesce(precision, ''), bin, count(*) FROM new GROUP BY 1, 2, 3
    ON CONFLICT (hardware, precision, bin) DO UPDATE SET runs = k.runs + excluded.runs;
$$;

CREATE OR REPLACE FUNCTION store_names(records jsonb) RETURNS void LANGUAGE sql AS $$
    INSERT INTO part_phases AS f
    SELECT i.part, j.name, combined(j.used), sum(j.time_us), sum(j.script_us), sum(j.calls),
           min(j.first_us), sum(j.flops), sum(j.declared), sum(j.work), max(j.unit),
           sum(j.dropped), max(j.markers), max(j.resolution_us)
    FROM items(records, 'phases') i
    CROSS JOIN jsonb_populate_record(NULL::part_phases, i.item) j
    GROUP BY 1, 2
    ON CONFLICT (part_id, name) DO UPDATE
    SET used = plus(f.used, excluded.used), time_us = f.time_us + excluded.time_us,
        script_us = f.script_us + excluded.script_us, calls = f.calls + excluded.calls,
        first_us = least(f.first_us, excluded.first_us), flops = f.flops + excluded.flops,
        declared = f.declared + excluded.declared, work = f.work + excluded.work,
        unit = coalesce(f.unit, excluded.unit), dropped = f.dropped + excluded.dropped,
        markers = greatest(f.markers, excluded.markers),
        resolution_us = greatest(f.resolution_us, excluded.resolution_us);

    INSERT INTO part_spans
    SELECT DISTINCT ON (1, 2) i.part, j.start_us, j.end_us, j.name, j.uj
    FROM items(records, 'spans') i CROSS JOIN jsonb_populate_record(NULL::part_spans, i.item) j
    ORDER BY 1, 2, j.end_us DESC
    ON CONFLICT (part_id, start_us) DO UPDATE SET end_us = excluded.end_us, uj = excluded.uj;
$$;

CREATE OR REPLACE FUNCTION store_phases(records jsonb, run_ids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF records @? '$[*].stretches' THEN
        INSERT INTO part_stretches
        SELECT DISTINCT ON (1, 2) i.part, (i.item ->> 'from_us')::bigint,
               (i.item ->> 'resolution_us')::bigint, i.item -> 'list'
        FROM items(records, 'stretches') i
        ORDER BY 1, 2, i.place DESC
        ON CONFLICT (part_id, from_us) DO UPDATE
        SET list = excluded.list, resolution_us = excluded.resolution_us;
    END IF;
    IF records @? '$[*].phases' OR records @? '$[*].spans' THEN
        PERFORM store_names(records);
    END IF;
    IF records @? '$[*].work' THEN
        PERFORM store_work(records);
        run_ids := run_ids || ARRAY(SELECT p.run_id FROM items(records, 'work') i
                                    JOIN parts p ON p.id = i.part);
    END IF;
    run_ids := ARRAY(SELECT r.id FROM runs r
                     WHERE r.id = ANY (run_ids) AND r.ended
                       AND (SELECT true FROM parts p JOIN part_work w ON w.part_id = p.id
                            WHERE p.run_id = r.id LIMIT 1));
    IF cardinality(run_ids) > 0 THEN
        PERFORM rate_runs(run_ids);
    END IF;
END
$$;

REVOKE ALL ON FUNCTION store_work, rate_runs, store_names, store_phases FROM PUBLIC;

SELECT call_at_ingest('store_phases');
