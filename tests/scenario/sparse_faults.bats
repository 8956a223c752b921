#!/usr/bin/env bats
# The faults of seeded_faults.bats, one at a time, on a node that is sampled sparsely. The power limit
# of that file keeps its own samples dense.

load helper
load ../system/recovery

setup() {
    begin_scenario CheckpointInterval=30s
    FAULTS=$BOX/nodes/n1/faults
    add_node n1
    preload_faults n1
    mkdir "$FAULTS"
    mkfifo "$BOX/work/end"
}

# It ends between two samples, so that a kill or a step of the date comes there.
await_sparse() {
    is_sparse 2>/dev/null || pass 120
    eventually is_sparse
    pass 1.7
}

@test "two old jobs keep their true energy through crashes, lost messages, a restore and a full disk" {
    start_settled_collector n1
    busy=$(submit --wrap 'sjoule-sim-busy cat end')
    idle=$(submit --wrap 'cat end')
    pass 2120
    dump_database

    for kind in crash_{before,in,after}_commit failed_commit crash_before_sending crash_at_reply \
        lost_message lost_reply repeated_message late_message; do
        await_sparse
        : >"$FAULTS/$kind"
        eventually test ! -e "$FAULTS/$kind"
    done
    await_sparse
    kill_worker n1
    await_sparse
    kill_collector n1
    pass 20
    start_collector n1
    await_sparse
    restore_database
    await_sparse
    : >"$FAULTS/full_disk"
    pass 70
    same "$(collector .spool_failing)" true
    rm "$FAULTS/full_disk"
    for seconds in 18000 -1000 0; do
        await_sparse
        "$WORLD/bin/sjoule-sim-clock" step "$seconds"
        pass 40
    done
    await_sparse

    box sh -c ': >end'
    await_final "$busy" "$idle"
    # The node idles at 100 W, and a busy core takes 60 W more.
    agrees "the busy job" "$(job "$busy" energy_j)" "110 * $(job "$busy" elapsed_s)" 0.01
    agrees "the idle job" "$(job "$idle" energy_j)" "50 * $(job "$idle" elapsed_s)" 0.01
    agrees "both jobs" "$(sql 'SELECT sum(energy_j) FROM jobs')" "$(job_drew "$busy")" 0.01
    is_whole "$busy"
    is_whole "$idle"
    sql_is 'SELECT * FROM lost_records' ''
    ledger_is_the_archive n1
    books_balance
}
