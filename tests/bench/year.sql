-- A made-up year of jobs, written straight into the tables: 500 users in 50 accounts on 100 nodes.
-- Each job has one node, three steps and 400 W. year-slurmdbd.sql makes the same jobs for Slurm.
-- Without first_year, it copies that year's rows of `tables` into nine earlier years.
SET search_path = sjoule_data;
SET session_replication_role = replica;
SET timezone = 'UTC';
SET work_mem = '512MB';
SET jit = off;

\if :{?first_year}
\set tables '{runs,parts}'
\endif

-- Building an index is quicker than adding to it.
CREATE TEMP TABLE dropped AS
SELECT indexrelid::regclass AS name, pg_get_indexdef(indexrelid) AS definition FROM pg_index
WHERE indrelid = ANY (:'tables'::regclass[]) AND NOT indisunique;
SELECT 'DROP INDEX ' || name FROM dropped \gexec

\if :{?first_year}
CREATE TEMP TABLE made AS
SELECT i, i % 500 AS u, 'n' || i % 100 AS node, to_timestamp(start_s) AS began,
       to_timestamp(start_s + s) AS ended, s
FROM generate_series(1::bigint, :jobs) i,
     LATERAL (SELECT :first_s + i * 31500000 / :jobs AS start_s, 60 + i * 7919 % 1801 AS s) t;

CREATE FUNCTION pg_temp.spent(s numeric) RETURNS tally LANGUAGE sql IMMUTABLE AS
    'SELECT ROW(s * 3e8, s * 1e8, NULL, NULL, 0, 0, s * 4e8, 0, s * 1e6, 0)::tally';

INSERT INTO runs (cluster, job_id, restart, uid, nodes_hash, nnodes, user_name, gid, account,
                  partition, nodelist, job_name, qos, slurm_cpus, submit_time, slurm_start, slurm_end,
                  slurm_elapsed_s, state, state_rank, status, start_time, until_time, ended,
                  nodes_reported, nodes_ended, node_cpus, used, suspended_us, expected_us, heard_at,
                  give_up_at)
SELECT 'sandbox', i, 0, CASE u WHEN 0 THEN :uid ELSE 70000 + u END, 1, 1,
       CASE u WHEN 0 THEN :'user' ELSE 'u' || u END, 100, 'a' || u % 50, 'main', node, 'job' || i % 97,
       'normal', 64, began, began, ended, s, 'COMPLETED', 2, 0, began, ended, true, 1, 1, 64,
       pg_temp.spent(s), 0, s * 1e6, ended, ended
FROM made ORDER BY i;

SELECT make_partitions(month)
FROM generate_series(to_timestamp(:first_s), to_timestamp(:first_s) + '1 year', '1 month') month;
INSERT INTO parts (id, run_id, node, cpus, start_time, until_time, ended, used, first_quarter,
                   last_quarter)
SELECT i, i, node, 64, began, ended, true, pg_temp.spent(s),
       to_timestamp(whole_s(began) / 900 * 900), to_timestamp((whole_s(ended) - 1) / 900 * 900)
FROM made;
INSERT INTO part_steps
SELECT i, step, CASE step WHEN 0 THEN 'app' END, 1, 64, began, ended, true, 0,
       pg_temp.spent(CASE step WHEN 0 THEN s - 2 ELSE 1 END)
FROM made, unnest('{-3,-1,0}'::integer[]) step;
INSERT INTO part_quarters
SELECT id, quarter, 'sandbox', node,
       pg_temp.spent(whole_s(least(until_time, quarter + '15 min')) - whole_s(greatest(start_time, quarter)))
FROM parts, generate_series(first_quarter, last_quarter, '15 min') quarter;
INSERT INTO node_quarters
SELECT cluster, node, quarter, sum(total_uj(used)) + 1e10, 1e10, 0, 0, 9e8, 9e8
FROM part_quarters GROUP BY 1, 2, 3;
ANALYZE;
RESET session_replication_role;
SELECT rebuild_books();
\else
-- Copies of the year, with what a listing reads: jobs, their nodes and their steps.
CREATE TEMP TABLE years AS
SELECT n * :jobs::bigint AS ids, n * interval '365 days' AS ago FROM generate_series(1, 9) n;

SELECT format('INSERT INTO %I (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM years, %1$I WHERE %4$s <= %5$s',
              table_name, string_agg(quote_ident(column_name), ',' ORDER BY ordinal_position),
              string_agg(quote_ident(column_name) || CASE
                  WHEN column_name IN ('id', 'run_id', 'part_id', 'job_id') THEN ' + ids'
                  WHEN data_type LIKE 'timestamp%' THEN ' - ago' ELSE '' END,
                  ',' ORDER BY ordinal_position),
              min(column_name) FILTER (WHERE ordinal_position = 1), :jobs)
FROM information_schema.columns
WHERE table_schema = 'sjoule_data' AND table_name = ANY (:'tables'::text[])
  AND is_generated = 'NEVER'
GROUP BY table_name \gexec
\endif

SELECT definition FROM dropped \gexec
\if :{?first_year}
VACUUM ANALYZE;
CHECKPOINT;
\else
SELECT 'VACUUM ANALYZE ' || unnest(:'tables'::text[]) \gexec
\endif
