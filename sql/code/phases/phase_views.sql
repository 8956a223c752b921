-- A run's phases. docs/phases.md gives the rules.

-- What falls between two points of a whole. Parts that join up add up exactly.
CREATE OR REPLACE FUNCTION cut(amount numeric, since numeric, until numeric, whole numeric)
RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE AS
    'SELECT div(amount * until, whole) - div(amount * since, whole)';

-- The nodes' automatic phases, lined up. Of the nodes that saw a change, the one with the median
-- number sets the run's boundaries. Another node's own boundary stands for one of those if it is
-- within two samples; else its energy is divided there by time.
CREATE OR REPLACE VIEW run_stretches AS
SELECT r.id AS run_id, a.*
FROM runs r
CROSS JOIN LATERAL (
    WITH own AS (
        -- Energy that a counter showed late goes to the stretches by the time that they lacked.
        SELECT part_id, node, resolution_us, start_us, end_us, name, kind, flops, ipc, mpki, gpu_busy,
               plus(cpu_uj, cut((late).cpu_uj, upto - lack, upto, whole)) AS cpu_uj,
               plus(mem_uj, cut((late).mem_uj, upto - lack, upto, whole)) AS mem_uj,
               plus(gpu_uj, cut((late).gpu_uj, upto - lack, upto, whole)) AS gpu_uj,
               plus(other_uj, cut((late).other_uj, upto - lack, upto, whole)) AS other_uj,
               plus(covered_us, cut((late).covered_us, upto - lack, upto, whole)) AS covered_us
        FROM (SELECT p.id AS part_id, p.node, p.late, g.resolution_us, s.*, lack,
                     sum(lack) OVER (PARTITION BY p.id ORDER BY s.start_us) AS upto,
                     sum(lack) OVER (PARTITION BY p.id) AS whole
              FROM parts p JOIN part_stretches g ON g.part_id = p.id
              CROSS JOIN jsonb_to_recordset(g.list) AS s (
                  start_us bigint, end_us bigint, name text, kind text, cpu_uj numeric,
                  mem_uj numeric, gpu_uj numeric, other_uj numeric, covered_us numeric,
                  flops float8, ipc float8, mpki float8, gpu_busy float8)
              CROSS JOIN greatest(s.end_us - s.start_us - coalesce(s.covered_us, 0), 1) AS lack
              WHERE p.run_id = r.id AND s.end_us > s.start_us) s
    ), counts AS (
        SELECT part_id, node, count(*) AS stretches, max(count(*)) OVER () AS most
        FROM own GROUP BY 1, 2
    ), leader AS (
        SELECT (array_agg(part_id ORDER BY stretches, node DESC))[count(*) / 2 + 1] AS part_id
        FROM counts WHERE stretches >= least(most, 2)
    ), plan AS (
        SELECT array_agg(start_us ORDER BY start_us) AS edges,
               array_agg(name ORDER BY start_us) AS names,
               array_agg(kind ORDER BY start_us) AS kinds,
               (SELECT min(start_us) FROM own) AS first_us, (SELECT max(end_us) FROM own) AS last_us,
               (SELECT count(*) FROM counts) AS nodes
        FROM own JOIN leader USING (part_id)
    ), sums AS (
        SELECT place, max(o.resolution_us) AS resolution_us,
               sum(cut(o.cpu_uj, c.since, c.until, c.whole)) AS cpu_uj,
               sum(cut(o.mem_uj, c.since, c.until, c.whole)) AS mem_uj,
               sum(cut(o.gpu_uj, c.since, c.until, c.whole)) AS gpu_uj,
               sum(cut(o.other_uj, c.since, c.until, c.whole)) AS other_uj,
               sum(cut(o.covered_us, c.since, c.until, c.whole)) AS covered_us,
               sum(c.until - c.since) AS node_us,
               sum(o.flops * (c.until - c.since) / c.whole) AS flops,
               avg(o.ipc) AS ipc, avg(o.mpki) AS mpki, avg(o.gpu_busy) AS gpu_busy
        FROM own o CROSS JOIN plan
        CROSS JOIN least(2 * o.resolution_us, (o.end_us - o.start_us) / 2) AS slack
        CROSS JOIN LATERAL (
            SELECT greatest(width_bucket(o.start_us + slack, edges), 1) AS low,
                   greatest(width_bucket(greatest(o.end_us - slack - 1, o.start_us + slack),
                                         edges), 1) AS high) b
        CROSS JOIN generate_series(b.low, b.high) AS place
        CROSS JOIN LATERAL (
            SELECT CASE WHEN place = b.low THEN 0 ELSE edges[place] - o.start_us END AS since,
                   CASE WHEN place = b.high THEN o.end_us ELSE edges[place + 1] END - o.start_us
                       AS until,
                   o.end_us - o.start_us AS whole) c
        GROUP BY place)
    SELECT names[place] AS name, kinds[place] AS kind,
           CASE WHEN place = 1 THEN first_us ELSE edges[place] END AS start_us,
           coalesce(edges[place + 1], last_us) AS end_us, nodes, sums.*
    FROM sums CROSS JOIN plan) a;

-- The named phases, summed over the nodes. A job script's marks reach other nodes only with its
-- steps, so their unmarked energy is divided by the time that they missed of each such phase.
CREATE OR REPLACE VIEW run_names AS
SELECT r.id AS run_id, n.*
FROM runs r
CROSS JOIN LATERAL (
    WITH own AS (
        SELECT f.* FROM parts p JOIN part_phases f ON f.part_id = p.id WHERE p.run_id = r.id
    ), unmarked AS (
        -- What the names leave of a part, so that they add up even if a node lost its state.
        SELECT p.id AS part_id,
               ROW((p.used).cpu_uj - coalesce(f.cpu_uj, 0), (p.used).mem_uj - coalesce(f.mem_uj, 0),
                   (p.used).gpu_uj - coalesce(f.gpu_uj, 0),
                   (p.used).other_uj - coalesce(f.other_uj, 0), NULL, NULL, NULL, NULL,
                   (p.used).covered_us - coalesce(f.covered_us, 0), NULL)::tally AS used,
               greatest(micros(p.until_time - p.start_time) - coalesce(f.time_us, 0), 0) AS time_us,
               greatest((SELECT sum(cpu_flops + gpu_flops) FROM part_work w WHERE w.part_id = p.id)
                        - coalesce(f.flops, 0), 0) AS flops
        FROM parts p
        LEFT JOIN (SELECT part_id, sum((used).cpu_uj) AS cpu_uj, sum((used).mem_uj) AS mem_uj,
                          sum((used).gpu_uj) AS gpu_uj, sum((used).other_uj) AS other_uj,
                          sum((used).covered_us) AS covered_us, sum(time_us) AS time_us,
                          sum(flops) AS flops
                   FROM own WHERE name <> '' GROUP BY part_id) f ON f.part_id = p.id
        WHERE p.run_id = r.id
          AND EXISTS (SELECT FROM own WHERE name <> '' OR dropped > 0 OR work > 0)
    ), missed AS (
        SELECT u.part_id, s.name, s.script_us - coalesce(f.script_us, 0) AS missed_us
        FROM unmarked u
        CROSS JOIN (SELECT name, max(script_us) AS script_us FROM own
                    WHERE name <> '' GROUP BY name HAVING max(script_us) > 0) s
        LEFT JOIN own f ON (f.part_id, f.name) = (u.part_id, s.name)
        WHERE s.script_us > coalesce(f.script_us, 0)
        UNION ALL
        SELECT part_id, '', 0 FROM unmarked
    ), shares AS (
        SELECT m.name, u.used, u.time_us, u.flops,
               sum(m.missed_us) OVER so_far - m.missed_us AS since,
               CASE WHEN m.name <> '' THEN sum(m.missed_us) OVER so_far END AS until,
               greatest(sum(m.missed_us) OVER (PARTITION BY part_id), u.time_us, 1) AS whole
        FROM missed m JOIN unmarked u USING (part_id)
        WINDOW so_far AS (PARTITION BY part_id ORDER BY m.name = '', m.name)
    ), pieces AS (
        SELECT name, (used).cpu_uj, (used).mem_uj, (used).gpu_uj, (used).other_uj,
               (used).covered_us, time_us, flops
        FROM own WHERE name <> ''
        UNION ALL
        SELECT name, cut((used).cpu_uj, since, upto, whole), cut((used).mem_uj, since, upto, whole),
               cut((used).gpu_uj, since, upto, whole), cut((used).other_uj, since, upto, whole),
               cut((used).covered_us, since, upto, whole), cut(time_us, since, upto, whole),
               flops * ((upto - since) / whole)::float8
        FROM shares CROSS JOIN coalesce(until, whole) AS upto)
    SELECT name, e.cpu_uj, e.mem_uj, e.gpu_uj, e.other_uj, e.covered_us, e.node_us, e.flops,
           e.node_us / (SELECT count(*) FROM unmarked) AS time_us,
           k.calls, k.first_us, k.declared, k.work, k.unit, k.dropped, k.resolution_us
    FROM (SELECT name, sum(cpu_uj) AS cpu_uj, sum(mem_uj) AS mem_uj, sum(gpu_uj) AS gpu_uj,
                 sum(other_uj) AS other_uj, sum(covered_us) AS covered_us, sum(time_us) AS node_us,
                 sum(flops) AS flops
          FROM pieces GROUP BY name) e
    LEFT JOIN (SELECT name, max(ceil(calls::numeric / greatest(markers, 1))) AS calls,
                      min(first_us) AS first_us, sum(declared) AS declared, sum(work) AS work,
                      max(unit) AS unit, sum(dropped) AS dropped,
                      max(resolution_us) AS resolution_us
               FROM own GROUP BY name) k USING (name)) n;

CREATE OR REPLACE VIEW sjoule.auto_phases AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, 'automatic'::text AS origin,
       g.name AS phase, NULL::text AS parent, 0 AS depth, g.kind, g.occurrences,
       (g.first_us - unix_us(r.start_time)) * 0.000001 AS start_s,
       g.time_us * 0.000001 AS duration_s, joules(e.uj) AS energy_j,
       joules(g.cpu_uj) AS cpu_j, joules(g.mem_uj) AS mem_j, joules(g.gpu_uj) AS gpu_j,
       joules(g.other_uj) AS other_j, round(e.uj / nullif(g.time_us, 0), 3) AS mean_power_w,
       g.time_us * 0.000001 AS inclusive_s, joules(e.uj) AS inclusive_j,
       f.flops, CASE WHEN f.flops IS NOT NULL THEN w.flops_source END AS flops_source,
       c.cei AS cei_gflop_per_j,
       cei_tier(c.cei, (SELECT tiers FROM run_tiers WHERE run_id = r.id)) AS cei_tier,
       NULL::float8 AS work, NULL::text AS work_unit,
       g.resolution_us * 0.000001 AS resolution_s,
       g.time_us >= 2 * g.resolution_us * g.occurrences AS resolved,
       source(r.used) AS source, percent(g.covered_us, g.node_us) AS coverage_pct,
       NULL::bigint AS dropped_marks
FROM runs r
LEFT JOIN LATERAL (
    SELECT flops_source FROM run_work WHERE run_id = r.id AND step IS NULL OFFSET 0) w ON true
CROSS JOIN LATERAL (
    SELECT name, max(kind) AS kind, count(*) AS occurrences, min(start_us) AS first_us,
           round(sum(node_us) / max(nodes)) AS time_us, sum(cpu_uj) AS cpu_uj,
           sum(mem_uj) AS mem_uj, sum(gpu_uj) AS gpu_uj, sum(other_uj) AS other_uj,
           sum(covered_us) AS covered_us, sum(node_us) AS node_us, sum(flops) AS flops,
           max(resolution_us) AS resolution_us
    FROM run_stretches s WHERE s.run_id = r.id GROUP BY name) g
CROSS JOIN plus(plus(g.cpu_uj, g.mem_uj), plus(g.gpu_uj, g.other_uj)) AS e (uj)
CROSS JOIN LATERAL (SELECT CASE WHEN w.flops_source <> 'declared' THEN g.flops END AS flops) f
CROSS JOIN cei(f.flops, e.uj, percent(g.covered_us, g.node_us)) AS c (cei);

CREATE OR REPLACE VIEW named_phases AS
SELECT r.id AS run_id, r.cluster, r.job_id, r.user_name, 'named'::text AS origin,
       coalesce(nullif(g.name, ''), '(unmarked)') AS phase,
       substring(g.name FROM '^(.*)/') AS parent,
       length(g.name) - length(replace(g.name, '/', '')) AS depth, NULL::text AS kind,
       nullif(g.calls, 0)::bigint AS occurrences,
       (g.first_us - unix_us(r.start_time)) * 0.000001 AS start_s,
       round(g.time_us) * 0.000001 AS duration_s, joules(g.uj) AS energy_j,
       joules(g.cpu_uj) AS cpu_j, joules(g.mem_uj) AS mem_j, joules(g.gpu_uj) AS gpu_j,
       joules(g.other_uj) AS other_j, round(g.uj / nullif(g.time_us, 0), 3) AS mean_power_w,
       round(g.all_us) * 0.000001 AS inclusive_s, joules(g.all_uj) AS inclusive_j,
       f.flops, CASE WHEN f.flops IS NOT NULL THEN w.flops_source END AS flops_source,
       c.cei AS cei_gflop_per_j,
       cei_tier(c.cei, (SELECT tiers FROM run_tiers WHERE run_id = r.id)) AS cei_tier,
       nullif(g.work, 0) AS work, g.unit AS work_unit,
       g.resolution_us * 0.000001 AS resolution_s,
       g.all_us >= 2 * g.resolution_us * greatest(g.calls, 1) AS resolved,
       source(r.used) AS source, percent(g.covered_us, g.node_us) AS coverage_pct,
       CASE WHEN g.name = '' AND g.dropped >= 0 THEN least(g.dropped, 1e18)::bigint END
           AS dropped_marks
FROM runs r
LEFT JOIN LATERAL (
    SELECT flops_source FROM run_work WHERE run_id = r.id AND step IS NULL OFFSET 0) w ON true
CROSS JOIN LATERAL (
    WITH names AS (
        SELECT *, plus(plus(cpu_uj, mem_uj), plus(gpu_uj, other_uj)) AS uj
        FROM run_names WHERE run_id = r.id)
    SELECT * FROM names
    JOIN (SELECT array_to_string(path[1 : depth], '/') AS name, sum(uj) AS all_uj,
                 sum(time_us) AS all_us, sum(flops) AS all_flops, sum(declared) AS all_declared,
                 percent(sum(covered_us), sum(node_us)) AS all_pct
          FROM names CROSS JOIN regexp_split_to_array(name, '/') AS path
          CROSS JOIN generate_series(1, cardinality(path)) AS depth
          GROUP BY 1) inclusive USING (name)) g
CROSS JOIN LATERAL (
    SELECT CASE WHEN w.flops_source = 'declared' THEN nullif(g.all_declared, 0)
                WHEN w.flops_source IS NOT NULL THEN g.all_flops END AS flops) f
CROSS JOIN cei(f.flops, g.all_uj, g.all_pct) AS c (cei);

CREATE OR REPLACE VIEW sjoule.phases AS
SELECT * FROM named_phases
UNION ALL
SELECT * FROM sjoule.auto_phases a
WHERE NOT EXISTS (SELECT FROM parts p JOIN part_phases f ON f.part_id = p.id
                  WHERE p.run_id = a.run_id AND (f.name <> '' OR f.dropped > 0 OR f.work > 0));

CREATE OR REPLACE VIEW sjoule.phase_spans AS
SELECT r.id AS run_id, r.cluster, r.job_id, s.origin, s.node, s.name AS phase, s.kind,
       (s.start_us - unix_us(r.start_time)) * 0.000001 AS start_s,
       (s.end_us - unix_us(r.start_time)) * 0.000001 AS end_s, joules(s.uj) AS energy_j,
       round(s.ipc::numeric, 3) AS ipc, round(s.mpki::numeric, 3) AS mpki,
       round(100 * s.gpu_busy::numeric, 1) AS gpu_busy_pct
FROM runs r
CROSS JOIN LATERAL (
    SELECT 'automatic' AS origin, NULL AS node, name, kind, start_us, end_us,
           plus(plus(cpu_uj, mem_uj), plus(gpu_uj, other_uj)) AS uj, ipc, mpki, gpu_busy
    FROM run_stretches WHERE run_id = r.id
    UNION ALL
    SELECT 'named', p.node, n.name, NULL, n.start_us, n.end_us, n.uj, NULL, NULL, NULL
    FROM parts p JOIN part_spans n ON n.part_id = p.id WHERE p.run_id = r.id) s;

SELECT explain_view(view, about,
    'run_id', 'The run, as in jobs.',
    'cluster', 'Its cluster.',
    'job_id', 'Its job id.',
    'user_name', 'Its owner.',
    'origin', 'named or automatic.',
    'phase', 'Its name. A nested phase has its path, such as solve/halo.',
    'parent', 'The phase that it is inside.',
    'depth', 'How many phases it is inside.',
    'kind', 'For an automatic phase: compute, memory, GPU, I/O or idle, if the signals tell.',
    'occurrences', 'How often it ran. Ranks that run it side by side count once.',
    'start_s', 'When it first ran, from the run''s start.',
    'duration_s', 'Its time without the phases inside it, as a mean over the nodes.',
    'energy_j', 'Its energy without the phases inside it. These add up to the run''s.',
    'cpu_j', 'The processors'' part of energy_j.',
    'mem_j', 'The memory''s part.',
    'gpu_j', 'The GPUs'' part.',
    'other_j', 'The rest.',
    'mean_power_w', 'energy_j over duration_s.',
    'inclusive_s', 'Its time with the phases inside it.',
    'inclusive_j', 'Its energy with the phases inside it.',
    'flops', 'Its FLOPs, with those of the phases inside it.',
    'flops_source', 'counted, estimated or declared.',
    'cei_gflop_per_j', 'flops over inclusive_j.',
    'cei_tier', 'Excellent, Good, Moderate or Poor, against the median of the run''s peers or by CeiTiers.',
    'work', 'The units of work that were declared in it.',
    'work_unit', 'What they are.',
    'resolution_s', 'The time between the readings that it rests on.',
    'resolved', 'False if it lasts under two readings, so that its power is that of its surroundings.',
    'source', 'The run''s: measured, shared or estimated.',
    'coverage_pct', 'The share of its time that has readings.',
    'dropped_marks', 'On the row (unmarked): the run''s marks that were dropped.')
FROM (VALUES
    ('phases', 'A run''s named phases if it has any, else its automatic ones. They add up to it.'),
    ('auto_phases', 'A run''s automatic phases, also if it has named ones. They add up to it.'))
    AS views (view, about);

SELECT explain_view('phase_spans', 'Each occurrence of a phase.',
    'run_id', 'The run, as in jobs.',
    'cluster', 'Its cluster.',
    'job_id', 'Its job id.',
    'origin', 'named or automatic.',
    'node', 'Where a named phase ran. An automatic one is the whole run''s.',
    'phase', 'Its name, as in phases.',
    'kind', 'As in phases.',
    'start_s', 'From the run''s start.',
    'end_s', 'Likewise.',
    'energy_j', 'The energy between those times.',
    'ipc', 'Instructions per cycle.',
    'mpki', 'Cache misses per thousand instructions.',
    'gpu_busy_pct', 'How busy the GPUs were.');
