#!/usr/bin/env bats
# What Slurm itself does when a collector or a node fails. tests/scenario has the other faults.

load helper
load truth
load faults

setup_file() { start_simulated "" --set CheckpointInterval=1s --set FinalTimeout=4s; }
teardown_file() { stop_box; }
teardown() { show_logs; }

@test "a frozen collector and server hold up no job" {
    box srun -w n1 true
    frozen=("$(worker n1)" "$(cut -d' ' -f1 "$BOX/pid/sjouledbd")")
    box kill -STOP "${frozen[@]}"
    id=$(submit -W -w n1 --exclusive --energy-report --wrap 'srun sleep 1')
    contains "$(cat "$BOX/work/slurm-$id.out")" "no figures yet"
    eventually queue_is_empty
    box kill -CONT "${frozen[@]}"
    eventually is_whole "$id"
    books_balance
    no_node_drained
}

# It leaves n1 down, so it comes last.
@test "when the first node fails, the second tells the job's state" {
    id=$(submit -N2 --exclusive --no-requeue --wrap 'srun sleep 1000')
    eventually sql_is "SELECT count(*) FROM job_nodes WHERE job_id = $id AND energy_j > 0" 2
    kill_collector n1
    sandbox down n1
    box scontrol update nodename=n1 state=down reason=test
    eventually job_is "$id" 'state, final, coverage_pct < 100' 'NODE_FAIL|t|t'

    # The node boots again, with its disk and an empty RunDir.
    rm -r "$BOX/nodes/n1/run"
    sqlite3 "$BOX/nodes/n1/spool/spool.db" \
        "UPDATE state SET body = json_set(body, '$.boot', 'the last one')"
    box sjouled --daemon
    eventually sql_is "SELECT count(end_time) FROM job_nodes WHERE job_id = $id" 2
    job_is "$id" 'state, coverage_pct < 100' 'NODE_FAIL|t'
    books_balance
}
