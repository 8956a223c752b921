# shellcheck shell=bash
# A made-up site in Berlin. Its nodes a and b are up for 37 hours around the end of summer time in
# 2025, and for 24 around the start of November. An empty node draws about 100 W.

CHANGE=1761386400 # 2025-10-25T12:00
EDGE=1761908400   # 2025-10-31T12:00
HOSTILE=$'=cmd|\'<script>x</script>"\e[2J\n~!id'

# Job, node, uid, user, account, start, hours, watts, state, and any other facts.
autumn_jobs() {
    jq -nc --argjson c $CHANGE --argjson e $EDGE --arg hostile "$HOSTILE" '[
        [1001, "a", 61001, "user1", "chem-a", $c + 6 * 3600, 20, 1000, "COMPLETED", {}],
        [1002, "b", 61002, "user2", "ml", $c + 3600, 4, 500, "FAILED", {tag: "secret-tag"}],
        [1003, "a", 61001, "user1", "chem-a", $e + 10 * 3600, 4, 1000, "TIMEOUT",
         {tag: $hostile, job_name: $hostile, partition: $hostile}],
        [1004, "b", 70003, "carol", "chem-b", $e + 3600, 2, 250, "COMPLETED", {estimated: true}],
        [1005, "b", 70004, "dave", "ml", $c + 7 * 3600, 1, 400, "COMPLETED", {parts: true}],
        [1006, "b", 70005, "erin", "ml", $c + 9 * 3600, 1, 600, "COMPLETED", {}]]'
}

# quarters STREAM JOBS SPANS: the records of each [node, start, hours], as lines of requests.
quarters() {
    jq -nc --argjson stream "$1" --argjson jobs "$2" --argjson spans "$3" '
        [$spans[] as [$node, $from, $hours] | range($from; $from + 3600 * $hours; 900) as $q
         | ([$jobs[] | select(.[1] == $node and .[5] <= $q and $q < .[5] + 3600 * .[6])][0]) as $job
         | (if $job then 9e8 * $job[7] else 9e10 + $q % 1009 end) as $uj
         | (if $job[9].estimated then $uj else 0 end) as $estimated
         | {cluster: "sandbox", node: $node, quarter_s: $q,
            ledger: {metered_uj: $uj, idle_uj: (if $job then 0 else $uj end),
                     estimated_uj: $estimated, span_us: 9e8, covered_us: 9e8}}
           + if $job then
               $job as [$id, $_, $uid, $user, $account, $start, $length, $_, $state, $facts]
               | ($start + 3600 * $length) as $over
               | {cpu_uj: $uj, covered_us: 9e8, estimated_uj: $estimated,
                  parts_uj: (if $facts.parts then $uj else 0 end)} as $used
               | {steps: [{part: $id, step: -3, used: $used}],
                  pages: [{part: $id, offset_us: (($q - $start) * 1e6), adopted_at: 0,
                           width_us: 9e8, uj: [$uj]}],
                  jobs: [{part: $id, job_id: $id, restart: 0, uid: $uid, nodes_hash: 1, nnodes: 1,
                          start_us: ($start * 1e6), until_us: (($q + 900) * 1e6),
                          ended: ($q + 900 == $over), used: $used,
                          facts: ({user_name: $user, account: $account, partition: "main",
                                   job_name: "job-of-\($user)", nodelist: $node} + $facts)}
                         + if $q + 900 < $over then {} else
                           {slurm: {state: $state, rank: 1, start_s: $start, end_s: $over}} end]}
             else {} end]
        | to_entries | map(.value + {stream: $stream, seq: (.key + 1)})
        | range(0; length; 130) as $first | {records: .[$first:$first + 130]}'
}

store_quarters() {
    local request
    quarters "$@" >"$BOX/requests" || return
    while read -r request; do
        box sjoule-ask server store "$(jq -c "$PLAIN" <<<"$request")" >/dev/null </dev/null || return
    done <"$BOX/requests"
}

start_autumn() {
    start_server --set TimeZone=Europe/Berlin "$@"
    store_quarters 7000 "$(autumn_jobs)" \
        "[[\"a\", $CHANGE, 37], [\"b\", $CHANGE, 37], [\"a\", $EDGE, 24], [\"b\", $EDGE, 24]]"
    box sjoule-ask server upload '{"upload": 1, "part": 0, "rows": [
        {"account": "chem"}, {"account": "ml"}, {"account": "chem-a", "parent": "chem"},
        {"account": "chem-b", "parent": "chem"}]}' >/dev/null
    box sjoule-ask server load_accounts '{"upload": 1, "parts": 1, "cluster": "sandbox"}' >/dev/null
}

# Takes the lines of a file.
load_tariffs() { printf '%s\n' "$@" | box sjoule tariff load -; }
