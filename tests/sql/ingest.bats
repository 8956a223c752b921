#!/usr/bin/env bats
# What the server stores of the records that collectors send.

load helper

setup_file() { start_server; }
teardown_file() { stop_box; }
teardown() { show_logs; }

@test "random job mixes, sent with repeats, balance in SQL and match the truth" {
    for seed in 1 2 3 4 5 6; do
        true_uj=$(box sjoule-ask mix $seed)
        [ "$true_uj" -lt 0 ] || sql_is "SELECT (sum(metered_j) * 1000000)::bigint FROM node_ledger
                                        WHERE node = 'node$seed'" "$true_uj"
    done
    holds "$(sql 'SELECT count(*) FROM jobs') > 100"
    sql_is "SELECT count(*) FROM jobs j
            WHERE gpu_j > 0 AND gpu_j <> (SELECT sum(energy_j) FROM job_gpus WHERE run_id = j.run_id)" 0
    books_balance
}

@test "a job id that is used twice makes two runs, in whatever order nodes report" {
    store "$(part 101 b 50 1700086400)" "$(part 102 a 50 1700000000)"
    store "$(part 103 b 50 1700000001)"
    store "$(part 104 a 50 1700086401)"
    sql_is "SELECT nodes_reported, energy_j, coverage_pct, user_name FROM jobs WHERE job_id = 50" \
        $'2|0.000010|100.00|old-name\n2|0.000010|100.00|old-name'
    same "$(box sjoule -nP -X -D -u old-name -S uts1700000030 -E uts1700000040 -o jobid)" 50
}

@test "a long listing comes whole, across pages" {
    # shellcheck disable=SC2016 # jq expands it
    store "$(part 110 a 60 1700200000 '.steps += [range(700) as $n | {part: 110, step: $n,
        start_us: .jobs[0].start_us, until_us: .jobs[0].until_us, ended: true, status: 0}]')"
    # shellcheck disable=SC2016
    store "$(part 111 a 0 1700200000 '.jobs += [range(250) as $n | .jobs[0]
        | .part = 200 + $n | .job_id = 70 + $n | del(.used)]')"
    box sjoule -nP -a -S uts1700200000 -E uts1700200001 -o jobid >"$BATS_TEST_TMPDIR/ids"
    same "$(wc -l <"$BATS_TEST_TMPDIR/ids") $(sort -u "$BATS_TEST_TMPDIR/ids" | wc -l)" "954 954"
    same "$(box sjoule --json -j 60,70 | jq -c '[.jobs[].steps | length]')" '[701,0]'
}

@test "a collector of the first release, and one of a later, are both understood" {
    store "$(part 140 a 910 1700000000)" \
        "$(part 141 b 910 1700000000 '.novelties = [{part: 141}] | .jobs[0].colour = "red"')"
    job_is 910 'nodes_reported, energy_j::float' '2|1e-05'
}

@test "a job whose only node fell silent has no known coverage, until the node is back" {
    store "$(part 73 d 7300 1700000000 '.jobs[0] += {nnodes: 1, ended: false}')"
    job_is 7300 'state, coverage_pct' 'RUNNING|100.00'
    superuser -c 'UPDATE sjoule_data.runs SET give_up_at = now() WHERE job_id = 7300'
    job_is 7300 'state, coverage_pct' 'UNKNOWN|'
    store '{"stream": 74, "seq": 1, "cluster": "sandbox", "node": "d", "quarter_s": 1700000100,
            "forgotten": [{"job_id": 7300, "end_us": 1700000240000000}]}'
    job_is 7300 'elapsed_s::float, coverage_pct' '240|25.00'
}

@test "a record that the database refuses is kept, and holds up no other" {
    store "$(part 130 a 900 1700300000)" "$(part 131 a 901 1700300000 '.jobs[0].nnodes = "two"')" \
        "$(part 132 a 902 1700300000)"
    sql_is "SELECT string_agg(job_id::text, ',' ORDER BY job_id) FROM jobs
            WHERE job_id BETWEEN 900 AND 902" 900,902
    contains "$(sql 'SELECT reason FROM refused_records')" '"two"'
}

@test "the nodes of two runs of a job id, all in one message, each find their own run" {
    store "$(part 150 a 920 1700400000)" "$(part 151 b 920 1700400001)" "$(part 152 c 920 1700486400)" \
        "$(part 153 d 920 1700486401)"
    # Here the runs overlap in time, and only their nodes tell them apart.
    store "$(part 154 a 921 1700400000)" "$(part 155 b 921 1700400001)" "$(part 156 b 921 1700400090)" \
        "$(part 157 c 921 1700400091)"
    sql_is "SELECT job_id, nodes_reported FROM jobs WHERE job_id IN (920, 921) ORDER BY job_id, start_time" \
        $'920|2\n920|2\n921|2\n921|2'
}

@test "brackets, quotes and accents in a record's texts are stored as they were sent" {
    job=930
    for name in '"}]},{["' '"a\"}],\\"' '"café"'; do
        job=$((job + 1))
        store "$(part $job a $job 1700500000 ".jobs[0].facts.job_name = $name")" "$(part 1$job b $job 1700500000)"
        job_is $job 'job_name, nodes_reported' "$(jq -r . <<<"$name")|2"
    done
}

@test "records that name their own last as their forerunner do not hide what the database lacks" {
    first=$(part 9001 looped 9001 1700900000 '. + {stream: 9001, seq: 1, after: [9002, 1]}')
    last=$(part 9002 looped 9002 1700900100 '. + {stream: 9002, seq: 1, after: [9001, 1]}')
    contains "$(box sjoule-ask server store "{\"records\": [$first, $last]}")" behind
    sql_is "SELECT count(*) FROM jobs WHERE job_id IN (9001, 9002)" 0
}
