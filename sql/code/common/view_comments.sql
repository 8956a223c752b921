-- What \d+ shows of the views that have no comments beside their own definition.

SELECT count(explain_view(view, about, VARIADIC own::text[])) FROM (VALUES
('jobs', 'One row for each run of a job. Slurm reuses ids, so join on run_id.', ARRAY[
    'restart_count', 'How often it had been requeued before this run.',
    'het_job_id', 'The heterogeneous job that it is a component of.',
    'het_job_offset', 'Its place among those components.',
    'gid', 'The group that it ran as.',
    'qos', 'Its quality of service.',
    'comment', 'From --comment.',
    'final', 'Whether every node has reported its end, or FinalTimeout has passed. Late records still count.',
    'nodes_reported', 'How many of its nodes have sent records.',
    'submit_time', 'When it was submitted, or requeued.',
    'start_time', 'Its first prolog.',
    'end_time', 'Its last epilog; NULL while it runs.',
    'suspended_s', 'Time for which it was suspended.',
    'slurm_start_time', 'Start, as sacct shows it.',
    'slurm_end_time', 'End, as sacct shows it.',
    'slurm_elapsed_s', 'Elapsed, as sacct shows it.',
    'integrated_j', 'The part of the energy from readings of power, in place of a counter.',
    'ghost_j', 'What GPUs that it left awake drew afterwards above their floor. It is not in energy_j.',
    'dvfs_slowdown_pct', 'How much longer frequency control made it take.',
    'estimate_error_j', 'The error bar of estimated_j.',
    'flops', 'Floating-point operations in all.',
    'flops_source', 'counted, estimated or declared.',
    'precision', 'The precision of most of its FLOPs.',
    'cei_gflop_per_j', 'GFLOP for each joule.',
    'cei_tier', 'Excellent, Good, Moderate or Poor, by CeiTiers.',
    'efficiency', 'The share of its cores'' cycles that it used.',
    'pred_elapsed_s', 'The time predicted for its work.',
    'run_eff', 'Predicted / measured time: below 1 is slower than predicted.',
    'slow_cause', 'Why it was far slower than predicted, if it was.',
    'energy_doubt', 'Why an imported job''s energy was left out as implausible.']),
('steps', 'One row for each step of a run. They add up to the run.', ARRAY[
    'step_id', 'A number, batch, extern or interactive.',
    'step_order', 'The same as a number: batch is -3, interactive -2 and extern -1.',
    'step_name', 'From srun -J, or else its program.']),
('job_nodes', 'One row for each node of a run. They add up to the run.', ARRAY[
    'resolution_s', 'How often the node was sampled.']),
('job_gpus', 'One row for each GPU that Slurm gave a run.', ARRAY[
    'idle_j', 'The part of the energy drawn without utilisation.',
    'busy_pct', 'The share of the time with utilisation.',
    'never_used', 'Whether it ran no work at all.']),
('job_quarters', 'A run''s energy on each node in each UTC quarter-hour. It is never thinned.', ARRAY[
    'quarter', 'The start of the quarter-hour.']),
('job_timeline', 'A run''s energy on each node, in buckets that widen as it goes on.', ARRAY[
    'offset_s', 'The bucket''s start, from the run''s start on that node.',
    'power_w', 'Mean power in the bucket.']),
('job_peaks', 'Each run''s peak. It reads whole timelines, so ask for a few runs at a time.', ARRAY[
    'max_power_w', 'The highest power over a second or more, summed over nodes.']),
('job_counters', 'Performance counters, for each run and node.', ARRAY[
    'counter', 'Such as cycles or instructions.',
    'value', 'The count, scaled for the time in which it was not counted.']),
('job_costs', 'Each run''s cost and carbon, by the tariffs of each hour.', ARRAY[
    'pue', 'The mean PUE, weighted by energy.']),
('job_dvfs', 'One row for each run that asked for frequency control.', ARRAY[
    'mode', 'Whether it asked for control or for a dry run.',
    'keep', 'The share of its speed that it asked to keep.',
    'nodes_applied', 'On how many nodes control was applied.',
    'limit_pct', 'The slowdown that keep allows.',
    'slowdown_pct', 'lost_s, as a share of the time without control.',
    'slowdown_low_pct', 'The lower end of the slowdown''s interval.',
    'slowdown_high_pct', 'The upper end of the slowdown''s interval.',
    'saving_pct', 'saved_j, as a share of the energy without control.',
    'saving_low_pct', 'The lower end of the saving''s interval.',
    'saving_high_pct', 'The upper end of the saving''s interval.']),
('job_node_dvfs', 'Frequency control on each node of a run.', ARRAY[
    'time_at', 'Seconds at each frequency.',
    'curves', 'The curves that were fitted to its phases.']),
('dvfs_decisions', 'The log of frequency control, kept for TimelineRetention.', ARRAY[
    'decision_id', 'Rises in the order of storing.',
    'decided_at', 'When it was decided.',
    'khz', 'The frequency in question.',
    'phase', 'The controller''s number for the phase.']),
('job_waste', 'Energy that each run could have done without.', ARRAY[
    'failed_j', 'All its energy, if it failed or ran out of time or memory.',
    'slow_j', 'The energy of its time beyond the prediction, if it was far slower.',
    'ghost_j', 'What GPUs that it left awake drew afterwards above their floor.',
    'waste_j', 'failed_j, or else the larger of idle_gpu_j and slow_j; plus ghost_j.',
    'cause', 'What the largest of those is due to.']),
('job_usage', 'Jobs'' sums for each day, user, account, partition and tag, split at midnight.', ARRAY[
    'imported', 'Whether these jobs came from sacct.',
    'adjustment', 'Whether this came late for a closed month, and was carried to this day.']),
('user_summary', 'One row for each user and month. Medians and GPU figures are of the jobs begun in it.', ARRAY[
    'median_cei_gflop_per_j', 'The median of their jobs'' CEI.',
    'median_run_eff', 'The median of predicted / measured time.',
    'median_efficiency', 'The median share of their cores'' cycles that was used.',
    'ghost_j', 'What GPUs that their jobs left awake drew above their floor.']),
('node_ledger', 'One row for each node and UTC hour: metered_j = job_j + idle_j + ghost_j.', ARRAY[
    'hour', 'The start of the hour.',
    'watched_s', 'How long the collector kept the ledger.']),
('cluster_ledger', 'The ledger of each cluster and day, without imported jobs.', ARRAY[
    'node_hours', 'Time in which nodes had readings.',
    'unread_node_hours', 'Time in which nodes were up and had no readings.',
    'idle_cost', 'The part of cost that is for idle_j.',
    'ghost_cost', 'The part of cost that is for ghost_j.']),
('bills', 'One row for each month and account. A closed month''s rows never change.', ARRAY[
    'closed_at', 'When the month was closed; NULL while it is open.',
    'job_j', 'The energy of its jobs within the month.',
    'adjustment_j', 'Energy of closed months that became known since.',
    'idle_j', 'Its share of idle energy, with SpreadIdle.',
    'overhead_j', 'PartsOverhead percent of parts_j. It is not measured.',
    'total_j', 'The sum of those four, which cost and carbon are for.',
    'currency', 'The currency of cost.']),
('tariffs', 'Each value holds from its row until the next row that has one.', ARRAY[
    'valid_from', 'The first hour for which it holds.',
    'price_per_kwh', 'The price of a kWh from the grid, if this row sets it.',
    'pue', 'The facility''s energy over that of its nodes, if this row sets it.',
    'intensity_g_per_kwh', 'Grams of CO2e for a kWh from the grid, if this row sets it.',
    'cost_per_node_kwh', 'Price times PUE, as in force from here.',
    'carbon_g_per_node_kwh', 'Intensity times PUE, as in force from here.']),
('accounts', 'The tree of accounts, as last read from sacctmgr.', ARRAY[
    'parent', 'The account above it; NULL below root.']),
('ghost_events', 'One row for each episode of a GPU that drew power while idle.', ARRAY[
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
    'mem_mhz', 'Its memory''s clock.']),
('ghost_actions', 'What was done about ghosts and idle GPUs.', ARRAY[
    'acted_at', 'When it was done.',
    'outcome', 'Whether it was done, and whether it worked.']),
('gpu_watch', 'One row for each GPU that a node has told of.', ARRAY[
    'meter', 'Its meter''s name on the node.',
    'model', 'Its product name.',
    'state', 'watched, without a floor, unreadable or silent.',
    'fault', 'Why it cannot be read.',
    'heard_at', 'When its node last told of it.']),
('refused_records', 'Records that the database would not take. It should be empty.', ARRAY[
    'received_at', 'When it came.',
    'reason', 'The database''s error.',
    'body', 'The record, as JSON.'])) AS views (view, about, own);

-- A column that has no comment of its own means what its name does everywhere.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('COMMENT ON COLUMN sjoule.%I.%I IS %L', c.relname, a.attname, usual.words)
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        JOIN (VALUES
            ('account', 'The Slurm account.'),
            ('action', 'What was done.'),
            ('applied', 'Whether frequency control was applied.'),
            ('array_job_id', 'The array that it is a task of.'),
            ('array_task_id', 'Its index in that array.'),
            ('carbon_g', 'Grams of CO2e, with the PUE; NULL if some of the energy has no intensity.'),
            ('cluster', 'The cluster''s name.'),
            ('cost', 'In Currency, with the PUE; NULL if some of the energy has no price.'),
            ('coverage_pct', 'The share of the time that has readings.'),
            ('cpu_j', 'The processors'' part of the energy.'),
            ('cpu_s', 'The controller''s own CPU time.'),
            ('day', 'The day, in TimeZone.'),
            ('detail', 'The circumstances, in words.'),
            ('duration_s', 'How long it lasted.'),
            ('dvfs_saved_j', 'What frequency control saved.'),
            ('elapsed_s', 'From its start until measured_until or its end, without suspension.'),
            ('end_time', 'When it ended; NULL if it has not.'),
            ('energy_j', 'Its energy.'),
            ('episode_id', 'The episode, as in ghost_events.'),
            ('estimated_j', 'The part of the energy that came from a model.'),
            ('exit_code', 'Its exit status.'),
            ('exit_signal', 'The signal that ended it, or 0.'),
            ('floor_source', 'Where that floor comes from.'),
            ('floor_w', 'The GPU''s power when idle.'),
            ('ghost_j', 'Energy of idle GPUs above their floor.'),
            ('gpu', 'The GPU''s UUID or PCI address.'),
            ('gpu_index', 'The GPU''s number, as in SLURM_JOB_GPUS.'),
            ('gpu_j', 'The GPUs'' part of the energy.'),
            ('idle_gpu_j', 'Energy of allocated GPUs without utilisation.'),
            ('idle_j', 'Energy of what no job held.'),
            ('imported_j', 'The part of the energy that came from sacct.'),
            ('job_id', 'Slurm''s JobIDRaw.'),
            ('job_j', 'Energy of jobs.'),
            ('job_name', 'From --job-name.'),
            ('jobs', 'Runs that began in the period.'),
            ('lost_high_s', 'The upper end of lost_s''s interval.'),
            ('lost_low_s', 'The lower end of lost_s''s interval.'),
            ('lost_s', 'Time that frequency control cost.'),
            ('mean_power_w', 'Energy over time, summed over nodes.'),
            ('measured_until', 'How far the figures reach.'),
            ('mem_j', 'The memory''s part of the energy.'),
            ('metered_j', 'All that the nodes drew.'),
            ('month', 'The first day of the month, in TimeZone.'),
            ('ncpus', 'Its CPUs.'),
            ('nnodes', 'Its number of nodes.'),
            ('node', 'The node''s name in Slurm.'),
            ('node_hours', 'Hours with readings on each job''s nodes; a shared node counts for each job.'),
            ('nodelist', 'Its nodes, as Slurm writes them.'),
            ('other_j', 'What a whole-node meter or model shows beyond the other parts.'),
            ('partition', 'The Slurm partition.'),
            ('parts_j', 'The part of the energy from nodes whose meters cover only parts.'),
            ('probe_s', 'Time spent in probes.'),
            ('reason', 'Why frequency control was not applied.'),
            ('run_id', 'The run: one for each start of a job.'),
            ('saved_high_j', 'The upper end of saved_j''s interval.'),
            ('saved_j', 'Energy that frequency control saved.'),
            ('saved_low_j', 'The lower end of saved_j''s interval.'),
            ('scope', 'node for whole nodes, or parts for CPU, memory and GPU meters only.'),
            ('signal', 'What progress was judged by: FLOPs or instructions.'),
            ('source', 'measured, shared, estimated or imported: the weakest that is over 1%.'),
            ('start_time', 'When it began.'),
            ('state', 'Slurm''s state; UNKNOWN if no node could ask.'),
            ('stopped_by', 'What ended frequency control before the job ended.'),
            ('tag', 'From --energy-tag.'),
            ('uid', 'The job owner''s uid.'),
            ('user_name', 'The job owner''s name, as it was when the job began.'),
            ('watched_s', 'Time under frequency control.')) AS usual (name, words)
            ON usual.name = a.attname
        WHERE c.relnamespace = 'sjoule'::regnamespace AND col_description(c.oid, a.attnum) IS NULL
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
