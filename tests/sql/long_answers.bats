#!/usr/bin/env bats
# Listings and reports that take more than one message.
# shellcheck disable=SC2016 # jq expands these

load helper
load made_up_runs

JOBS=3000
JANUARY=1767225600

setup_file() {
    start_server --set TimeZone=UTC
    printf '%s\n' from,price,pue,intensity 2026-01-01,0.25,1.2,200 | box sjoule tariff load -
    awk -v jobs=$JOBS -v accounts=150 -v days=20 -v first_s=$JANUARY \
        -f "$BATS_TEST_DIRNAME/../bench/history.awk" | box sjoule import -
}
teardown_file() { stop_box; }
teardown() { show_logs; }

# The jobs that begin from some time on, as the views have them.
from_views() {
    sql "SELECT to_jsonb(j) || jsonb_build_object('steps', ARRAY(
             SELECT to_jsonb(s) - '{run_id,cluster,job_id,user_name,step_order}'::text[]
                    || jsonb_build_object('cei_gflop_per_j', (
                           SELECT cei_gflop_per_j FROM step_cei c
                           WHERE (c.run_id, c.step_order) = (s.run_id, s.step_order)))
             FROM steps s WHERE s.run_id = j.run_id ORDER BY step_order))
         FROM jobs j WHERE start_time >= '$1' ORDER BY job_id" |
        jq -cS 'def times: with_entries(if (.key | test("_time$|_until$")) and .value
                    then .value |= (.[:19] + "Z" | fromdate) else . end);
                times | .steps[] |= times | . + {power_w: null, power_age_s: null, power_source: null}'
}

@test "the listing as JSON has every column of jobs and steps, for any text and any number of steps" {
    store "$(ran 9001 9001 0 10 100 'work("xeon"; "FP64"; 2) | gpu(0; 50; 0.5; true)
                 | job(.facts += {job_name: "a \"b\", (c) \\ é", comment: "+:.", tag: "t"})
                 | .dvfs = [{part: .stream, mode: "on", keep: 0.98, applied: true, saved_j: 100, lost_s: 0.1}]')"
    for seq in 1 2 3; do
        store "$(ran 9002 9002 60 1000 1 ".seq = $seq"' | .steps += [range(500 * .seq - 500; 500 * .seq) as $n
            | {part: 9002, step: $n, name: ("x" * 60), start_us: $start, until_us: ($start + 1e6),
               ended: true, status: 256}]')"
    done
    box sjoule -a -S 2026-03-01 --json | jq -cS '.jobs[]' >"$BATS_TEST_TMPDIR/listed"
    same "$(jq -c '[.job_id, (.steps | length), .steps[0].cei_gflop_per_j]' "$BATS_TEST_TMPDIR/listed" | xargs)" \
        "[9001,1,2] [9002,1501,null]"
    from_views 2026-03-01 | diff - "$BATS_TEST_TMPDIR/listed"
}

@test "a listing of many pages has each job once, in order, with its own steps" {
    same "$(json '[(.jobs | map(.job_id) == [range(1; '$JOBS' + 1)]),
                   all(.jobs[]; .cost > 0 and .energy_j == (.steps | map(.energy_j) | add))]' \
        -a -S 2026-01-01 -E 2026-02-01)" '[true,true]'
    same "$(json '.jobs | [length, (map(.steps[]) | length)]' -aX -S 2026-01-01 -E 2026-02-01)" "[$JOBS,0]"
    same "$(json '.jobs | map([.job_id, (.steps | length)])[:2]' -a -N n7 -S 2026-01-01)" '[[7,3],[107,3]]'
}

@test "a report of many messages is computed once, and an earlier client still gets it in pages" {
    ask() {
        box sjoule-ask server report "{\"since_s\": $JANUARY, \"until_s\": $((JANUARY + 31 * 86400)),
            \"by\": \"account\", \"per\": \"day\", \"long_reply\": $1}" |
            jq -c "[.more, ([.rows[].lines[]? | select(.period and .name)] | length >= $JOBS)]"
    }
    same "$(ask true)" '[false,true]'
    same "$(ask false)" '[true,false]'
    same "$(json '.rows | map(.jobs) | add' report --by account --per day --month 2026-01)" $JOBS
}
