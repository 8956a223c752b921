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

# place ROW...: each is ID|START|END|NODES|CPUS|JOULES, with hours of the day that DAY names.
place() {
    local row id start end nodes cpus joules count
    for row in "$@"; do
        IFS='|' read -r id start end nodes cpus joules count <<<"$row"
        echo "$id|u$id|${DAY}T$start:00:00|${DAY}T$end:00:00|${count:-1}|$cpus|$nodes|$joules"
    done | cat <(echo 'JobID|User|Start|End|NNodes|NCPUS|NodeList|ConsumedEnergyRaw') - | box sjoule import -
}
shares() {
    sql "SELECT string_agg(format('%s=%s/%s', job_id, energy_j::float, estimated_j::float), ' ' ORDER BY job_id)
         FROM jobs WHERE start_time::date = '$DAY' AND source = 'imported'"
}
billed() { box sjoule bill "${DAY%-*}" --json | jq -c '.total | [.total_j, .estimated_j]'; }

@test "jobs that shared a node divide its energy by their CPUs, whichever import brings them" {
    DAY=2024-01-10
    restart_server # it divides imports too, at its start and then each minute
    place '201|10|11|n07|6|1800000' '202|11|12|n07|8|1800000' '203|10|11|n08|8|1800000'
    same "$(shares)" "201=1800000/0 202=1800000/0 203=1800000/0"
    contains "$(place '204|10|11|n07|2|1800000')" "Divided the energy of shared nodes among 2 jobs"
    same "$(shares)" "201=1350000/1350000 202=1800000/0 203=1800000/0 204=450000/450000"
    same "$(billed)" '[5400000,1800000]'
    contains "$(job 204 energy_doubt)" "sacct's 1800000 J is for whole nodes"
    lacks "$(place '204|10|11|n07|2|1800000')" Divided
    superuser -c "SET search_path = sjoule_data; SELECT rebuild_books()"
    same "$(billed)" '[5400000,1800000]'
}

@test "a node that was shared for a part of a job is billed once" {
    DAY=2024-02-10
    # Each node draws 200 W, but r1n09 draws 600 W while job 212 is on it. Job 213 has no energy.
    place '211|10|12|r[1-2]n[09-10]|16|7200000|4' '212|11|12|r1n09|4|2160000' '213|10|11|r2n10,z1|8|0|2'
    same "$(billed | jq '.[0] + 360000 - 7200000 | fabs < 100000')" true
    holds "$(job 212 energy_j) > 900000 && $(job 212 energy_j) <= 1080000"

    DAY=2024-03-10
    place '221|10|12|n1||2880000' '222|11|12|n1||2160000'
    # The node draws 560 W while it is shared, by the weighted mean of the two jobs.
    same "$(shares) $(billed)" "221=2880000/2016000 222=2016000/2016000 [864000,0]"
    contains "$(job 222 energy_doubt)" "2016000 J of it is for whole nodes, which it shared, and is on no bill"
    contains "$(box sjoule bill 2024-03 | xargs -d '\n')" "2 imported jobs shared nodes"
    place '221|10|12|n1|1|2880000' '222|11|12|n1|3|2160000'
    same "$(shares) $(billed)" "221=1368000/1368000 222=1512000/1512000 [2880000,2880000]"
    lacks "$(box sjoule bill 2024-03)" "shared nodes"
}

@test "an imported job shares with a measured one, and its steps still add up" {
    DAY=2024-04-10
    store "$(part 231 m1 231 1712743200 '.jobs[0] += {cpus: 1, nnodes: 1, until_us: 1712746800e6}')"
    box sjoule import - <<END
JobID|User|Start|End|NNodes|NCPUS|NodeList|ConsumedEnergyRaw
232|ann|1712743200|1712746800|1|2|m1|1000000
232.batch||1712743200|1712746800|1|2|m1|1000000
232.0||1712743200|1712745000|1|2|m1|500000
END
    same "$(shares)" "232=666667/666667"
    sql_is "SELECT sum(energy_j)::float, min(energy_j)::float FROM steps WHERE job_id = 232" "666667|333333"
}

@test "a node that a resized job gave back is not shared with the next job" {
    DAY=2024-05-10
    box sjoule import - <<END
JobID|User|State|Start|End|NNodes|NodeList|ConsumedEnergyRaw
241|ann|RESIZING|${DAY}T10:00:00|${DAY}T11:00:00|2|n[1-2]|0
241|ann|COMPLETED|${DAY}T11:00:00|${DAY}T12:00:00|1|n1|3000000
242|bob|COMPLETED|${DAY}T11:00:00|${DAY}T12:00:00|1|n2|1000000
END
    same "$(shares)" "241=3000000/0 242=1000000/0"
}

@test "a file without nodes says what it cannot tell, and a second import mends that" {
    DAY=2024-06-10
    contains "$(place '251|10|11|||900000' '252|10|11|||900000' 2>&1)" "there is no NodeList for 2 jobs"
    place '251|10|11|n1|1|900000' '252|10|11|n1|2|900000'
    same "$(shares)" "251=300000/300000 252=600000/600000"
}

@test "the option that settles a doubtful decimal mark exists" {
    file=$'JobID|User|Start|End|NNodes|ConsumedEnergy\n260|ann|1720000000|1720003600|1|1,234M'
    run -1 box sjoule import - <<<"$file"
    contains "$output" "--decimal=comma"
    box sjoule import --decimal=comma - <<<"$file"
    job_is 260 'energy_j::float' 1234000
}

@test "an endless line of NULs is refused at once" {
    for command in import 'tariff load' trace curve 'model power fit -o model.json' 'model runtime fit -o model.json'; do
        # shellcheck disable=SC2086
        run -1 box timeout 60 sjoule $command /dev/zero
        contains "$output" "line 1: the line is longer than 65536 bytes, and most of them are NULs"
    done
}

@test "a task of an array without JobIDRaw is found without reading the others" {
    awk 'BEGIN { print "JobID|User|Start|End|NNodes|ConsumedEnergyRaw"
                 for (i = 0; i < 600; i++) printf "77000_%d|user1|%d|%d|1|4000\n", i, 1.6e9 + i, 1.6e9 + i + 10 }' \
        >"$BOX/work/array"
    same "$(box sjoule import --json array | jq .imported)" 600
    same "$(box sjoule import --json array | jq -c '[.imported, .repeated]')" '[0,600]'
    same "$(box sjoule -anX -j 77000 | wc -l)" 600
    # The rows that a statement reads, as the server's own role.
    reads() {
        superuser -c "BEGIN; SET ROLE sjoule; SET sjoule.viewer = 'all'; SELECT count(*) FROM sjoule_data.$1" \
            -c "SELECT idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'runs'" | tail -1
    }
    [ "$(reads "find_missing('{\"rows\": [{\"cluster\": \"sandbox\", \"job_id\": 77000,
        \"array_job_id\": 77000, \"array_task_id\": 5, \"start_s\": 1600000005}]}')")" -lt 10 ]
    [ "$(reads "list_jobs('{\"job_ids\": [77000]}')")" -lt $((20 * 600)) ]
}
