#!/usr/bin/env bats
# What a job's events cost its neighbours, and what becomes of those that find no room.

load helper

setup() {
    begin_scenario
    INBOX=$BOX/nodes/n1/run/inbox
    add_node n1
    start_settled_collector n1
}

# Files that count as waiting events, and that the collector leaves alone.
fill_inbox() { seq -f "$INBOX/.waiting-event-%g" "$1" | xargs touch; }
empty_inbox() { find "$INBOX" -name '.waiting-*' -delete; }

@test "a neighbour that was saved only in short keeps every joule, and its phases, across a crash" {
    quiet=$(submit --wrap 'sjoule mark solve; sjoule-sim-busy sleep 40')
    pass 12
    await_final "$(submit --wrap 'srun sleep 3; srun sleep 3')"
    holds "$(sqlite3 -readonly "$BOX/nodes/n1/spool/spool.db" 'SELECT count(*) FROM changes') > 0"
    job_is "$quiet" 'coalesce(elapsed_s, 0) < 12' t
    books_balance
    kill_worker n1
    await_final "$quiet"
    is_whole "$quiet"
    agrees "its work" "$(job "$quiet" 'energy_j - elapsed_s * 50')" "$(job_drew "$quiet" dynamic)"
    near "$(sql "SELECT duration_s FROM phases WHERE job_id = $quiet AND phase = 'solve'")" 40 1
    phases_add_up "$quiet"
    books_balance
}

@test "a job that ends beside a neighbour has its efficiency, with the work of all its steps" {
    submit --wrap 'sleep 100'
    pass 5
    id=$(submit --wrap 'srun sjoule-sim-busy sleep 5; srun sjoule-sim-busy sleep 5; sleep 10')
    await_final "$id"
    near "$(sql "SELECT r.efficiency FROM job_runtime r JOIN jobs USING (run_id) WHERE job_id = $id")" 0.5 15
}

@test "with 20,000 events waiting, a job is still accounted, and the loss of its steps is told" {
    fill_inbox 20000
    id=$(submit --wrap 'srun sleep 1')
    await_final "$id"
    job_is "$id" 'state, coverage_pct' 'COMPLETED|100.00'
    contains "$(job "$id" energy_doubt)" "starts of jobs or steps were dropped"
    sql_is "SELECT node, cause, l.start_time < j.end_time AND l.end_time > j.start_time
            FROM lost_records l, jobs j" 'n1|events|t'
    contains "$(doctor_findings)" "n1: 1 that dropped starts of jobs or steps"
    books_balance
}

@test "the end of a job and of its step always find room" {
    id=$(submit --exclusive --wrap 'srun sleep 5')
    pass 2
    fill_inbox 30000
    await_final "$id"
    is_whole "$id"
    sql_is "SELECT state FROM steps WHERE job_id = $id AND step_id = '0'" COMPLETED
    sql_is 'TABLE lost_records' ""
}

@test "a job whose start was dropped is taken up, and its neighbour is not charged for its work" {
    neighbour=$(submit --wrap 'sleep 30')
    pass 2
    fill_inbox 30000
    id=$(submit --wrap 'sjoule-sim-busy sleep 100')
    pass 1
    empty_inbox
    await_final "$neighbour" "$id"
    sql_is 'SELECT node, cause FROM lost_records' 'n1|events'
    job_is "$neighbour" 'energy_doubt IS NOT NULL' t
    near "$(job "$neighbour" mean_power_w)" 50 5
    job_is "$id" 'state, coverage_pct > 95' 'COMPLETED|t'
    books_balance
}
