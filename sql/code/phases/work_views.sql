-- FLOPs, and FLOPs per joule. docs/phases.md gives the rules.

-- NULL unless the site has fixed them.
CREATE OR REPLACE VIEW cei_tiers AS
SELECT string_to_array((SELECT value FROM settings WHERE name = 'CeiTiers'), ',')::float8[] AS tiers;

CREATE OR REPLACE FUNCTION cei_tier(cei float8, tiers float8[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN cei > tiers[1] THEN 'Excellent' WHEN cei >= tiers[2] THEN 'Good'
                WHEN cei >= tiers[3] THEN 'Moderate' WHEN cei < tiers[3] THEN 'Poor' END
$$;

-- Work done during a gap in the readings has no joules to go with it, and is left out.
CREATE OR REPLACE FUNCTION cei(flops float8, uj numeric, coverage_pct numeric) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN uj > 0 AND coverage_pct >= 50
                THEN flops * coverage_pct::float8 / 100 / uj::float8 / 1000 END
$$;

-- NULL where too much of the work went unseen. Beside busy GPUs, the CPUs' FLOPs hardly count.
CREATE OR REPLACE FUNCTION flops_source(
    declared float8, all_nodes boolean, cpu_us float8, cpu_blind_us float8, gpu_us float8,
    gpu_blind_us float8, elapsed_us float8)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN declared > 0 THEN 'declared'
                WHEN NOT all_nodes OR gpu_blind_us > 0.1 * gpu_us THEN NULL
                WHEN cpu_blind_us > 0.1 * cpu_us AND gpu_us < 0.1 * elapsed_us THEN NULL
                WHEN gpu_us > 0 THEN 'estimated'
                WHEN cpu_us > 0 THEN 'counted' END
$$;

CREATE OR REPLACE FUNCTION main_precision(flops float8, fp64 float8, fp32 float8, fp16 float8)
RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN fp64 > 0.8 * flops THEN 'FP64' WHEN fp32 > 0.8 * flops THEN 'FP32'
                WHEN fp16 > 0.8 * flops THEN 'FP16' END
$$;

-- A row for each step, and one with a NULL step for the whole run.
CREATE OR REPLACE VIEW run_work AS
SELECT r.id AS run_id, w.step, w.hardware, s.flops_source,
       CASE WHEN s.flops_source = 'declared' THEN w.declared
            WHEN s.flops_source IS NOT NULL THEN w.flops END AS flops,
       CASE WHEN s.flops_source = 'declared' THEN nullif(w.declared_precision, 'mixed')
            WHEN s.flops_source IS NOT NULL THEN main_precision(w.flops, w.fp64, w.fp32, w.fp16)
       END AS precision
FROM runs r
CROSS JOIN LATERAL (
    SELECT k.step, mode() WITHIN GROUP (ORDER BY hardware) AS hardware,
           count(DISTINCT part_id) AS nodes, sum(cpu_flops + gpu_flops) AS flops,
           sum(fp64) AS fp64, sum(fp32) AS fp32, sum(fp16) AS fp16,
           sum(cpu_us) AS cpu_us, sum(cpu_blind_us) AS cpu_blind_us,
           sum(cpu_sampled_us) AS cpu_sampled_us,
           sum(gpu_us) AS gpu_us, sum(gpu_blind_us) AS gpu_blind_us, sum(declared) AS declared,
           CASE WHEN min(declared_precision) = max(declared_precision)
                THEN min(declared_precision) END AS declared_precision,
           max(ps.nnodes) AS step_nodes, max(ps.until_time) - min(ps.start_time) AS step_span
    FROM parts p JOIN part_work k ON k.part_id = p.id
    LEFT JOIN part_steps ps USING (part_id, step)
    WHERE p.run_id = r.id
    GROUP BY ROLLUP (k.step) HAVING count(*) > 0) w
CROSS JOIN LATERAL (
    SELECT flops_source(
        w.declared,
        w.nodes >= CASE WHEN w.step IS NULL THEN r.nnodes ELSE coalesce(w.step_nodes, 1) END,
        w.cpu_us, w.cpu_blind_us, w.gpu_us, w.gpu_blind_us,
        micros(CASE WHEN w.step >= 0 THEN w.step_span
                    ELSE r.until_time - r.start_time END)::float8 * w.nodes) AS source) f
CROSS JOIN LATERAL (
    SELECT CASE WHEN f.source = 'counted' AND w.cpu_sampled_us > 0 THEN 'estimated'
                ELSE f.source END AS flops_source) s;

-- A run's peers are the other runs of its hardware and precision. Fewer than five have no median,
-- which would be unsteady, and would tell of other users' jobs.
CREATE OR REPLACE VIEW sjoule.job_cei_rank AS
SELECT c.run_id, c.hardware, c.precision, n.peers,
       round(100 * n.below / nullif(n.peers, 0), 1) AS above_pct,
       CASE WHEN n.peers >= 5 THEN power(1.01::float8, n.middle + 0.5) END AS median_gflop_per_j
FROM run_cei c
CROSS JOIN LATERAL (
    SELECT sum(runs) AS peers, coalesce(sum(runs) FILTER (WHERE bin < c.bin), 0) AS below,
           (min(bin) FILTER (WHERE 2 * so_far >= in_all)
            + min(bin) FILTER (WHERE 2 * so_far > in_all))::float8 / 2 AS middle
    FROM (SELECT bin, runs, sum(runs) OVER (ORDER BY bin) AS so_far, sum(runs) OVER () AS in_all
          FROM (SELECT k.bin, k.runs - (k.bin = c.bin)::integer AS runs FROM cei_counts k
                WHERE (k.hardware, k.precision) = (c.hardware, coalesce(c.precision, ''))) others) k) n;

-- The tiers that grade a run, its steps and its phases.
CREATE OR REPLACE VIEW run_tiers AS
SELECT r.id AS run_id, coalesce((SELECT tiers FROM cei_tiers), (
           SELECT ARRAY[1.25 * median_gflop_per_j, 0.9 * median_gflop_per_j, 0.5 * median_gflop_per_j]
           FROM sjoule.job_cei_rank WHERE run_id = r.id)) AS tiers
FROM runs r;

CREATE OR REPLACE VIEW sjoule.job_cei AS
SELECT c.run_id, c.flops, c.flops_source, c.precision, c.cei AS cei_gflop_per_j,
       cei_tier(c.cei, (SELECT tiers FROM run_tiers WHERE run_id = c.run_id)) AS cei_tier, c.hardware
FROM run_cei c;

CREATE OR REPLACE VIEW sjoule.step_cei AS
SELECT r.id AS run_id, w.step AS step_order, w.flops, w.flops_source, w.precision,
       c.cei AS cei_gflop_per_j,
       cei_tier(c.cei, (SELECT tiers FROM run_tiers WHERE run_id = r.id)) AS cei_tier
FROM runs r
JOIN run_work w ON w.run_id = r.id
CROSS JOIN LATERAL (
    SELECT cei(w.flops, sum(total_uj(s.used)), percent((r.used).covered_us, r.expected_us)) AS cei
    FROM parts p JOIN part_steps s ON s.part_id = p.id
    WHERE p.run_id = r.id AND s.step = w.step
      AND (SELECT count(*) FROM parts WHERE run_id = r.id) >= r.nnodes) c
WHERE w.step IS NOT NULL AND w.flops IS NOT NULL;

SELECT explain_view(view, about, VARIADIC more || ARRAY[
    'run_id', 'The run, as in jobs.',
    'flops', 'Floating-point operations in all.',
    'flops_source', 'counted (CPU), estimated (sampled on the CPU, or from GPU pipe activity) or declared.',
    'precision', 'The one of over 80% of the FLOPs, or the declared one; else NULL.',
    'cei_gflop_per_j', 'Compute energy intensity: GFLOP for each joule.',
    'cei_tier', 'Excellent, Good, Moderate or Poor, against the median of the run''s peers or by CeiTiers.'])
FROM (VALUES
    ('job_cei', 'One row for each run that has ended and whose FLOPs are known.',
     ARRAY['hardware', 'Its GPUs'' model, or else its processors''.']),
    ('step_cei', 'One row for each step whose FLOPs are known.',
     ARRAY['step_order', 'The step, as in steps.'])) AS views (view, about, more);

SELECT explain_view('job_cei_rank', 'A run''s CEI among the site''s runs.',
    'run_id', 'The run, as in jobs.',
    'hardware', 'What its peers ran on too.',
    'precision', 'Its peers'' precision; NULL is mixed or not known.',
    'peers', 'The number of other such runs.',
    'above_pct', 'The share of them whose CEI is lower, to within 1% of it.',
    'median_gflop_per_j', 'Their median CEI, to within 1%; NULL for fewer than five.');
