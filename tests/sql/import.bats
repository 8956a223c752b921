#!/usr/bin/env bats
# Files of sacct up to 26.05, with SLUIDs, restarts, every state and resized jobs.

load helper

setup_file() { start_server --set TimeZone=UTC; }
teardown_file() { stop_box; }
teardown() { show_logs; }

HEADER='JobID|User|State|Start|End|NNodes|ReqCPUS|Planned|Restarts|SLUID|ConsumedEnergyRaw'

# import ROW...: prints the counts that are not 0.
import() {
    printf '%s\n' "$HEADER" "$@" | box sjoule import --json - 2>"$BATS_TEST_TMPDIR/said" |
        jq -r 'del(.read, .energy_j) | to_entries | map(select(.value > 0) | "\(.key)=\(.value)") | sort | join(" ")'
}
list() { box sjoule -nP "$@" | xargs; }
books() {
    box sjoule report --by user --month "$1" --json | jq -c '.totals.jobs | [.jobs, .node_hours, .energy_j] | map(. + 0)'
}

@test "each run of a requeued job has its restart count and its SLUID, which selects it" {
    same "$(import '7|ann|REQUEUED|2025-01-02T10:00:00|2025-01-02T11:00:00|1|3|00:01:40|0|s8FKPZ3N4J5D00|900000' \
        '7.batch||CANCELLED|2025-01-02T10:00:00|2025-01-02T11:00:00|1|3|||s8FKPZ3N4J5D00|900000' \
        '7|ann|COMPLETED|2025-01-02T12:00:00|2025-01-02T13:00:00|1|3|1-00:00:00|1|s8FKPZ3N4J5E10|900000')" imported=2
    same "$(list -D -j 7 -o jobid,restarts,sluid,planned,plannedcpuraw,reserved)" \
        "7|0|s8FKPZ3N4J5D00|00:01:40|300|00:01:40 7.batch||s8FKPZ3N4J5D00||| 7|1|s8FKPZ3N4J5E10|1-00:00:00|259200|1-00:00:00"
    same "$(list -j s8FKPZ3N4J5D00 -o jobid,state)" "7|REQUEUED 7.batch|CANCELLED"
    same "$(list -j s8fkpz3n4j5doo.batch -o jobid)" 7.batch
    same "$(list -j s8FKPZ3N4J5D00,s8FKPZ3N4J5E10 -o restarts)" 1
    same "$(box sjoule -X -j 7 -o sluid%6,originalsluid | tail -n 1)" "s8FKPZ3N4J5E10 s8FKPZ3N4J5E10 "
    box sjoule --json -j 7 | jq -e '.jobs[0].sluid == "s8FKPZ3N4J5E10"'
    run -2 box sjoule eff s8FKPZ3N4J5D00
    contains "$output" "sjoule -j s8FKPZ3N4J5D00 shows the job's id"
}

@test "what a first import or the nodes did not know is blank, until an import tells it" {
    same "$(import '8|ann|COMPLETED|1735812000|1735815600|1|||||900000')" imported=1
    store "$(part 1 a 9 1735812000 '.jobs[0].slurm = {start_s: 1735812000} | .jobs[0].facts.sluid = "s0000000000000"')"
    same "$(list -X -j 8,9 -o jobid,restarts,sluid)" "8|| 9|0|"
    same "$(import '8|ann|COMPLETED|1735812000|1735815600|1|||2|s8FKPZ3N4J5F00|800000' \
        '9|ann|COMPLETED|1735812000|1735812060|2|||0|s8FKPZ3N4J5G00|80000')" "measured=1 repeated=1"
    same "$(list -X -j 8,9 -o jobid,restarts,sluid,consumedenergyraw)" "8|2|s8FKPZ3N4J5F00|900000 9|0|s8FKPZ3N4J5G00|0"
}

# Four nodes for an hour, two for the next, and one for the third. Slurm 26.05 has the energy twice.
# resized JOB DAY [HOUR]: the last row may have the job's own start.
resized() {
    FIRST="$1|bob|RESIZING|$2T10:00:00|$2T11:00:00|4|4|00:00:05|0|s8FKPZ3N4J${1}10|0
$1.extern||COMPLETED|$2T10:00:00|$2T13:00:00|4|||||7000000"
    SECOND="$1|bob|RESIZING|$2T11:00:00|$2T12:00:00|2|2|00:00:00|0|s8FKPZ3N4J${1}20|0"
    THIRD="$1|bob|TIMEOUT|$2T${3:-12}:00:00|$2T13:00:00|1|1|00:00:00|0|s8FKPZ3N4J${1}30|7000000"
}

@test "a resized job counts once, in whatever windows and order its rows come" {
    resized 20 2025-02-02
    same "$(import "$FIRST" "$SECOND")" unfinished=1
    contains "$(cat "$BATS_TEST_TMPDIR/said")" "line 2, job 20: it was resized"
    same "$(import "$FIRST" "$SECOND" "$FIRST" "$SECOND" "$THIRD" "$SECOND" "$THIRD" "$THIRD")" "imported=1 repeated=2"
    same "$(import "$THIRD" "$SECOND" "$THIRD" "$FIRST" "$SECOND" "$THIRD")" repeated=3
    same "$(books 2025-02)" "[1,7,7000000]"

    resized 30 2025-03-02
    same "$(import "$THIRD")" imported=1
    same "$(import "$SECOND" "$THIRD")" imported=1
    same "$(import "$FIRST" "$SECOND" "$THIRD")" imported=1
    same "$(books 2025-03)" "[1,7,7000000]"
    same "$(list -D -j s8FKPZ3N4J3020 -o jobid,state,elapsed,nnodes,planned,sluid,consumedenergyraw)" \
        "30|TIMEOUT|03:00:00|4|00:00:05|s8FKPZ3N4J3010|7000000 30.extern|COMPLETED|03:00:00|4||s8FKPZ3N4J3010|7000000"
    same "$(list -X -s RS -S 2025-03-02T10:30 -E 2025-03-02T11:30 -o jobid)" 30
    same "$(list -X -s RS -S 2025-03-02T12:30 -E 2025-03-03 -o jobid)" ""

    resized 40 2025-05-02 10
    same "$(import "$THIRD")" imported=1
    same "$(import "$SECOND" "$THIRD" "$THIRD")" "imported=1 repeated=1"
    same "$(import "$THIRD" "$FIRST" "$SECOND" "$THIRD")" "imported=1 repeated=1"
    same "$(import "$THIRD" "$SECOND" "$THIRD")" repeated=2
    same "$(books 2025-05) $(list -X -j 40 -o elapsed)" "[1,7,7000000] 03:00:00"
}

@test "every state of Slurm's is imported or passed over, and -s takes it" {
    ended=(BOOT_FAIL CANCELLED COMPLETED DEADLINE EXPEDITING FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED
        REQUEUED REQUEUE_FED REQUEUE_HOLD SPECIAL_EXIT TIMEOUT)
    others=(COMPLETING CONFIGURING RUNNING SIGNALING STAGE_OUT STOPPED SUSPENDED PENDING RESV_DEL_HOLD
        REVOKED RESIZING)
    rows=()
    for state in "${ended[@]}" "${others[@]}"; do
        rows+=("$((100 + ${#rows[@]}))|cy|$state|2025-04-02T10:00:00|2025-04-02T11:00:00|1|||||900000")
    done
    same "$(import "${rows[@]}")" "imported=14 never_started=3 running=7 unfinished=1"
    same "$(list -S 2025-04-01 -E 2025-05-01 -s "$(IFS=, && echo "${ended[*]},${others[*]}")" -o state)" "${ended[*]}"
    same "$(list -S 2025-04-01 -E 2025-05-01 -s se,RF,rh,CF,RD,SI,SO,ST,RV -o state)" \
        "REQUEUE_FED REQUEUE_HOLD SPECIAL_EXIT"
}
