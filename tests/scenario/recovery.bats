#!/usr/bin/env bats
# The database goes back to an earlier state, and the nodes bring it up to date.

load helper
load ../system/records
load ../system/recovery

setup() {
    begin_scenario CheckpointInterval=10s
    ARCHIVE=$BOX/nodes/n1/spool/archive
    add_node n1
    add_node n2
}

has_lost() { sql_is "SELECT node, cause FROM lost_records" "$1"; }

@test "after a restore every job and the ledger are what they were, whatever the collectors have been through" {
    await_final "$(submit -w n1,n2 --wrap 'srun sleep 2')"
    long=$(submit -w n1 --wrap 'until [ -e end ]; do sjoule-sim-busy sleep 1; done')
    pass 15
    dump_database
    await_final "$(submit -w n1,n2 --wrap 'sjoule mark solve; srun sjoule-sim-busy sleep 5')"
    kill_worker n1
    await_final "$(submit -w n2 --wrap 'srun sleep 3')"
    kill_worker n1
    touch "$BOX/work/end"
    await_final "$long"
    "$WORLD/bin/sjoule-sim-clock" step 7200
    pass 25
    earlier="SELECT * FROM node_ledger WHERE hour < now() - interval '90 min' ORDER BY 2, 3"
    figures=$(all_figures) ledger=$(sql "$earlier")

    restore_database
    sql_is 'SELECT count(*) FROM jobs' 2
    pass 12
    figures_are "$figures"
    sql_is "$earlier" "$ledger"
    ledger_is_the_archive n1
    ledger_is_the_archive n2
    books_balance
    has_lost ""
}

@test "records that have expired lower coverage, and the doctor names their node" {
    set_config RecordRetention=1min
    id=$(submit -w n1 --exclusive --wrap 'sleep 200')
    pass 25
    dump_database
    pass 120
    restore_database
    await_final "$id"
    has_lost 'n1|records'
    lost_s=$(sql 'SELECT extract(epoch FROM end_time - start_time) FROM lost_records')
    holds "$lost_s >= 50 && $lost_s <= 80"
    # The node idles at 100 W.
    near "$(job "$id" energy_j)" "100 * ($(job "$id" elapsed_s) - $lost_s)" 0.5
    near "$(job "$id" 'elapsed_s * (100 - coverage_pct) / 100')" "$lost_s" 0.5
    near "$(sql 'SELECT sum(watched_s * (100 - coverage_pct) / 100) FROM node_ledger')" "$lost_s" 0.5
    near "$(sql 'SELECT 3600 * sum(unread_node_hours) FROM cluster_ledger')" "$lost_s" 0.5
    books_balance
    contains "$(doctor_findings)" "n1: 1 whose records are beyond recovery, for 00:0"
}

@test "a gap in the archive is a loss, and what lies on both sides of it is recovered" {
    set_config RecordRetention=5min
    start_collector n1
    pass 15
    dump_database
    pass 100
    segments=("$ARCHIVE"/*.gz)
    rm "${segments[-2]}"
    restore_database
    pass 12
    has_lost 'n1|records'
    ledger_is_the_archive n1
}

@test "a diskless node that reboots is suspected of a loss only after a restore" {
    reboot() { kill_collector n1 && rm -r "$BOX"/nodes/n1/{spool,run} && start_collector n1 && pass 12; }
    start_collector n1
    start_collector n2
    pass 12
    reboot
    has_lost ""
    dump_database
    pass 30
    sandbox down sjouledbd
    reboot
    restore_database
    pass 25
    has_lost 'n1|spool'
    sql_is "SELECT end_time - start_time BETWEEN '25 s' AND '45 s' FROM lost_records" t
    contains "$(doctor_findings)" "n1: 1 that lost their spool"
    reboot
    has_lost 'n1|spool'
}

@test "a reboot that the lost part of the database knew of is a loss too" {
    start_collector n1
    pass 12
    dump_database
    pass 30
    kill_collector n1
    rm -r "$BOX"/nodes/n1/{spool,run}
    start_collector n1
    pass 25
    same "$(collector .backlog)" 0
    restore_database
    pass 25
    has_lost 'n1|spool'
    sql_is "SELECT end_time - start_time BETWEEN '25 s' AND '45 s' FROM lost_records" t
}

@test "on a small disk the archive gives way to the spool" {
    need_namespaces
    set_config CheckpointInterval=1s
    mkdir -p "$BOX/nodes/n1/spool"
    box mount -t tmpfs -o size=8m,mode=700 none "$BOX/nodes/n1/spool"
    box mkdir -m 700 "$ARCHIVE"
    for number in 1 2 3; do box fallocate -l 2200k "$ARCHIVE/000000000$number-60.gz"; done
    start_collector n1
    pass 5
    same "$(box ls "$ARCHIVE" | xargs)" "0000000002-60.gz 0000000003-60.gz 0000000004"

    sandbox down sjouledbd
    kill_worker n1 # so that the collector has never reached the server
    run ! box cp /dev/zero "$ARCHIVE/0000000002-60.gz"
    pass 30
    same "$(box ls "$ARCHIVE" | xargs) $(collector .spool_failing)" "0000000003-60.gz 0000000004 false"
    sandbox up sjouledbd
    eventually is_drained
    id=$(submit -w n1 --exclusive --wrap 'sleep 3')
    await_final "$id"
    is_true "$id"
    sql_is 'SELECT min(coverage_pct) > 99 FROM node_ledger' t
    has_lost ""
    kill_collector n1
    box umount -l "$BOX/nodes/n1/spool"
}

@test "a spool that has filled its disk by itself empties when the server is back" {
    need_namespaces
    set_config CheckpointInterval=1s
    mkdir -p "$BOX/nodes/n1/spool"
    box mount -t tmpfs -o size=3m,mode=700 none "$BOX/nodes/n1/spool"
    mkfifo "$BOX/work/end"
    id=$(submit -w n1 --exclusive --wrap 'read -r <end')
    pass 5
    sandbox down sjouledbd
    for _ in $(seq 40); do
        [ "$(collector .spool_failing)" = false ] || break
        pass 100
    done
    same "$(collector .spool_failing)" true
    holds "$(box df -k --output=avail "$BOX/nodes/n1/spool" | tail -n 1) >= 1450"
    # A collector that stops still stores what it has.
    waiting=$(collector .backlog)
    pass 20
    same "$(collector .backlog)" "$waiting"
    configure n1
    holds "$(collector .backlog) > $waiting"

    sandbox up sjouledbd
    has_recovered() { same "$(collector '"\(.backlog) \(.spool_failing)"')" '0 false'; }
    eventually has_recovered
    box sh -c 'echo >end'
    await_final "$id"
    agrees "the job" "$(job "$id" energy_j)" "$(job_drew "$id")" 0.01
    is_whole "$id"
    has_lost ""
    kill_collector n1
    box umount -l "$BOX/nodes/n1/spool"
}

@test "a file system that tells no size does not count as full" {
    need_namespaces
    set_config CheckpointInterval=1s
    mkdir -p "$BOX/nodes/n1/spool"
    box mount -t ramfs -o mode=700 none "$BOX/nodes/n1/spool"
    box mkdir -m 700 "$ARCHIVE"
    box touch "$ARCHIVE"/000000000{1,2}-60.gz
    start_collector n1
    submit -w n1 --wrap 'sleep 1000'
    pass 5
    sandbox down sjouledbd
    pass 300
    holds "$(box stat -c %s "$BOX/nodes/n1/spool/spool.db") > 600000"
    same "$(box ls "$ARCHIVE" | xargs) $(collector .spool_failing)" \
        "0000000001-60.gz 0000000002-60.gz 0000000003 false"
    kill_collector n1
    box umount -l "$BOX/nodes/n1/spool"
}

@test "records that the archive cannot take are sent all the same, and are still there for a restore" {
    start_collector n1
    pass 15
    dump_database
    pass 20
    segment=("$ARCHIVE"/*)
    mv "${segment[0]}" "$BOX/work/segment"
    ln -s /dev/full "${segment[0]}"
    await_final "$(submit -w n1 --wrap 'srun sleep 3')"
    contains "$(collector .uplink_fault)" "No space left on device"
    figures=$(all_figures)
    sandbox down sjouledbd
    mv "$BOX/work/segment" "${segment[0]}"
    restore_database
    pass 25
    figures_are "$figures"
    same "$(collector .backlog)" 0
    ledger_is_the_archive n1
    has_lost ""
}

@test "a restore does not bring back an erased user's name" {
    run_as_user2() { await_final "$(SIM_USER=user2 submit -w n1,n2 --comment=user2-said --wrap 'srun sleep 2')"; }
    run_as_user2
    dump_database
    run_as_user2
    as_superuser psql -d sjoule -c "SELECT sjoule.erase_user('user2')"
    pass 12
    figures=$(all_figures)
    restore_database
    sql_is 'SELECT user_name FROM jobs' user2
    pass 12
    figures_are "$figures"
    lacks "$(as_superuser pg_dump --data-only sjoule)" user2
    lacks "$(cat "$BOX/nodes/n1/spool/erasures")" user2

    # Whoever gets the name later keeps it.
    run_as_user2
    sql_is 'SELECT user_name, nodes_reported FROM jobs ORDER BY job_id' $'erased-1|2\nerased-1|2\nuser2|2'
    books_balance

    store "$(part 7 n9 70 1700000000 '.jobs[0] |= . + {uid: "none", facts: {user_name: "user2"}}')"
    same "$(as_superuser psql -XAt sjoule -c "SELECT body LIKE '%erased-1%' AND body NOT LIKE '%user2%'
                                              FROM sjoule_data.refused")" t
}
