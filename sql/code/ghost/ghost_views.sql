-- The views of ghost power. See docs/ghost.md.

CREATE OR REPLACE VIEW sjoule.gpu_watch AS
SELECT cluster, node, gpu, gpu_index, meter, model, round(floor_w, 1) AS floor_w, floor_source,
       CASE WHEN heard_at < now() - interval '20 min' THEN 'silent'
            WHEN fault IS NOT NULL THEN 'unreadable'
            WHEN floor_w IS NULL THEN 'without a floor'
            ELSE 'watched' END AS state,
       fault, heard_at
FROM node_gpus;

SELECT explain_view('gpu_watch', 'One row for each GPU that a node has told of.',
    'meter', 'Its meter''s name on the node.',
    'model', 'Its product name.',
    'state', 'watched, without a floor, unreadable or silent.',
    'fault', 'Why it cannot be read.',
    'heard_at', 'When its node last told of it.');

CREATE OR REPLACE VIEW sjoule.ghost_events AS
SELECT e.id AS episode_id, e.cluster, e.node, e.gpu, e.gpu_index, e.kind, s.state, e.ended_by,
       e.start_time,
       CASE WHEN s.state = 'ended' THEN e.until_time END AS end_time,
       seconds(e.until_time - e.start_time, 0) AS duration_s,
       round(e.watts, 1) AS power_w, round(e.floor_w, 1) AS floor_w, e.floor_source,
       round(e.watts - e.floor_w, 1) AS excess_w, joules(e.excess_uj) AS excess_j,
       CASE WHEN s.state = 'open' AND e.kind = 'ghost'
            THEN round((e.watts - e.floor_w) * 24 / 1000, 3) END AS kwh_per_day,
       CASE WHEN s.state = 'open' AND e.kind = 'ghost'
            THEN round((e.watts - e.floor_w) * 24 / 1000 * present.cost_rate, 4) END AS cost_per_day,
       CASE WHEN e.kind = 'ghost' THEN amount(e.excess_uj * rates.cost_rate) END AS cost,
       CASE WHEN e.kind = 'ghost' THEN amount(e.excess_uj * rates.carbon_rate) END AS carbon_g,
       e.run_id, r.job_id, r.uid, r.user_name,
       coalesce(e.cause, 'unknown') AS cause, p.pid, p.uid AS process_uid,
       p.user_name AS process_user, p.command, e.sm_mhz, e.mem_mhz
FROM episodes e
LEFT JOIN runs r ON r.id = e.run_id
LEFT JOIN LATERAL (SELECT max(cost_rate) AS cost_rate FROM (
    SELECT cost_rate FROM tariffs WHERE cluster = e.cluster AND valid_from <= now()
    ORDER BY valid_from DESC LIMIT 1) latest) present ON true
-- A ghost's power is steady, so each quarter-hour's rates count by the time that it lasted then.
LEFT JOIN LATERAL (
    SELECT sum(rated(w.us, t.cost_rate)) / sum(w.us) AS cost_rate,
           sum(rated(w.us, t.carbon_rate)) / sum(w.us) AS carbon_rate
    FROM generate_series(quarter_of(e.start_time),
                         greatest(e.until_time - interval '1 microsecond', e.start_time), '15 min') quarter
    CROSS JOIN LATERAL (SELECT greatest(micros(least(quarter + '15 min', e.until_time)
                                               - greatest(quarter, e.start_time)), 1) AS us) w
    LEFT JOIN LATERAL (SELECT * FROM tariffs WHERE cluster = e.cluster AND valid_from <= quarter
                       ORDER BY valid_from DESC LIMIT 1) t ON true) rates ON true
-- The job's owner is not shown another user's process.
LEFT JOIN LATERAL (SELECT e.pid, e.uid, e.user_name, e.command
                   WHERE e.uid = r.uid OR (SELECT sees_all())) p ON true
CROSS JOIN LATERAL (
    SELECT CASE WHEN e.ended_by IS NOT NULL THEN 'ended'
                WHEN e.until_time < now() - interval '20 min' THEN 'lost'
                ELSE 'open' END AS state) s;

SELECT explain_view('ghost_events', 'One row for each episode of a GPU that drew power while idle.',
    'kind', 'ghost, or desync for a GPU that draws a working power and shows no utilisation.',
    'state', 'open, ended, or lost if its node is silent.',
    'ended_by', 'What ended it.',
    'power_w', 'What the GPU drew.',
    'excess_w', 'Power above the floor.',
    'excess_j', 'Energy above the floor. It is charged to no job.',
    'kwh_per_day', 'What an open ghost burns in a day.',
    'cost_per_day', 'What that costs at the present tariff.',
    'run_id', 'The run before it on that GPU.',
    'cause', 'What keeps the GPU awake.',
    'pid', 'The process that holds the GPU. A user is shown only their own.',
    'process_uid', 'That process''s uid.',
    'process_user', 'That process''s user.',
    'command', 'That process''s name.',
    'sm_mhz', 'The GPU''s clock.',
    'mem_mhz', 'Its memory''s clock.');

CREATE OR REPLACE VIEW sjoule.ghost_actions AS
SELECT a.cluster, a.node, a.episode_id, a.run_id, r.job_id, a.acted_at, a.action, a.outcome, a.detail
FROM actions a
LEFT JOIN runs r ON r.id = a.run_id;

SELECT explain_view('ghost_actions', 'What was done about ghosts and idle GPUs.',
    'acted_at', 'When it was done.',
    'outcome', 'Whether it was done, and whether it worked.');
