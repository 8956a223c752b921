#!/usr/bin/env bats
# Faults of a node's disk and clock, and of what lies between it and the server. What they destroy
# shows as coverage, and nothing is stored twice.

load helper

setup() {
    begin_scenario CheckpointInterval=1s FinalTimeout=4s
    SPOOL=$BOX/nodes/n1/spool
    add_node n1
    start_collector n1
    id=$(submit --exclusive --wrap 'until [ -e end ]; do sleep 0.5; done')
    pass 5
    job_is "$id" 'elapsed_s >= 0.5' t
}

end_job() {
    touch "$BOX/work/end"
    await_end "$id"
    eventually job_is "$id" 'state, final' "${1:-COMPLETED}|t"
    no_node_drained
}

ends_whole() {
    end_job
    eventually is_whole "$id"
    is_true "$id"
    books_balance
}

# The node idles at 100 W, so its energy tells how much of the time was booked, and how often.
ends_with_a_gap() {
    end_job "$@"
    job_is "$id" 'coverage_pct < 100' t
    agrees "the time that is covered" "$(job "$id" 'elapsed_s * coverage_pct')" "$(job "$id" energy_j)" 3
    books_balance
}

spooled() { sqlite3 -readonly "$SPOOL/spool.db" 'SELECT count(*) FROM records'; }

@test "munged is killed under a running job" {
    outside kill -KILL "$(cut -d' ' -f1 "$BOX/pid/munged")"
    sandbox down munged
    pass 4
    holds "$(collector .backlog) >= 2"
    sandbox up munged
    ends_whole
}

@test "no collector starts on a read-only spool, and the next one loses nothing" {
    need_namespaces
    kill_collector n1
    outside mount --bind -o ro "$SPOOL" "$SPOOL"
    run start_collector n1
    outside umount --lazy "$SPOOL"
    same "$status" 1
    contains "$output" "spool.db is read-only"
    pass 2
    start_collector n1
    ends_whole
}

@test "a spool that has lost its last commits books nothing twice" {
    kill_collector n1
    cp -a "$SPOOL" "$BOX/work/earlier"
    start_collector n1
    pass 4
    kill_collector n1
    rm "$SPOOL"/spool.db*
    cp -a "$BOX"/work/earlier/spool.db* "$SPOOL"
    pass 0.5
    start_collector n1
    has_logged n1 "has lost its last commits"
    pass 4
    ends_with_a_gap
}

@test "a damaged spool is set aside, and the records that can be read are sent" {
    sandbox down sjouledbd
    pass 5
    kill_collector n1
    waiting=$(spooled)
    holds "$waiting >= 3"
    page=$(sqlite3 "$SPOOL/spool.db" "PRAGMA wal_checkpoint(TRUNCATE);
        SELECT rootpage FROM sqlite_master WHERE name = 'state'" | tail -n 1)
    head -c 4096 /dev/zero | tr '\0' x |
        dd "of=$SPOOL/spool.db" bs=4096 seek=$((page - 1)) conv=notrunc status=none
    start_collector n1
    has_logged n1 "$waiting records were saved from it"
    sandbox up sjouledbd
    pass 8
    ends_with_a_gap
}

@test "the clock steps forward and back by hours" {
    for hours in 5 -5 0; do
        "$WORLD/bin/sjoule-sim-clock" step $((hours * 3600))
        pass 5
    done
    ends_whole
    sql_is "SELECT max(quarter) - min(quarter) >= '9 h' FROM job_quarters WHERE job_id = $id" t
    job_is "$id" 'elapsed_s < 600' t
}

@test "a diskless node reboots, and the job's time from then on is not covered" {
    kill_collector n1
    rm -r "$SPOOL" "$BOX/nodes/n1/run"
    start_collector n1
    watched=$(sql 'SELECT sum(watched_s) FROM node_ledger')
    pass 6
    sql_is "SELECT sum(watched_s) > $watched + 2 FROM node_ledger" t
    ends_with_a_gap NODE_FAIL
}
