#!/usr/bin/env bats
# Made-up jobs across changes of price, each against a calculation by hand. Every test has a cluster
# of its own. A closed month fixes the zone, so those tests come last.
# shellcheck disable=SC2016 # jq expands these

load helper

setup_file() { start_server --set TimeZone=Europe/Berlin --set SpreadIdle=yes; }
teardown_file() { stop_box; }
setup() { CLUSTER=c$BATS_TEST_NUMBER; }
teardown() { show_logs; }

at() { date -d "$1" +%s; }
use_zone() { superuser -c "UPDATE sjoule_data.settings SET value = '$1' WHERE name = 'TimeZone'"; }
ours() { box sjoule "$@" -M "$CLUSTER"; }

# rates KIND START VALUE...: one for each quarter-hour.
rates() {
    box sjoule-ask server upload "$(jq -nc --arg kind "$1" --argjson start "$(at "$2")" '{upload: 1, part: 0,
        rows: [$ARGS.positional | to_entries[] | {from_s: ($start + 900 * .key), ($kind): .value}]}' \
        --jsonargs "${@:3}")" >/dev/null
    box sjoule-ask server load_tariffs "{\"upload\": 1, \"parts\": 1, \"cluster\": \"$CLUSTER\"}" |
        jq -e '.rows[0].changed' >/dev/null
}

# run_job ID START KWH...: what it draws in each quarter-hour. Its node draws IDLE_KWH more in each.
run_job() {
    box sjoule-ask server store "$(jq -nc --arg cluster "$CLUSTER" --argjson id "$1" \
        --argjson start "$(at "$2")" --argjson idle "${IDLE_KWH:-0}" '
        ($ARGS.positional | length) as $count
        | {records: [$ARGS.positional | to_entries[] | ($start + 900 * .key) as $quarter
            | {stream: $id, seq: (.key + 1), $cluster, node: "n\($id)", quarter_s: $quarter,
               ledger: {metered_uj: (36e11 * (.value + $idle)), idle_uj: (36e11 * $idle), estimated_uj: 0,
                        span_us: 9e8, covered_us: 9e8},
               jobs: [{part: $id, job_id: $id, restart: 0, uid: 61001, nodes_hash: 1, nnodes: 1,
                       start_us: ($start * 1e6), until_us: (($quarter + 900) * 1e6),
                       ended: (.key + 1 == $count), facts: {user_name: "user1", account: "chem"},
                       slurm: {state: "FAILED", rank: 1},
                       used: {cpu_uj: (36e11 * .value), covered_us: 9e8}}]}]}
        | del(.records[].jobs | select(.[0].used.cpu_uj == 0))
        | '"$PLAIN" --jsonargs "${@:3}")" >/dev/null
}

ROUNDED='map(if . then . * 1e9 | round / 1e9 else . end) | join(" ")'
bill() { ours bill "$1" --json | jq -r ".total | [$2] | $ROUNDED"; }
reported() { ours report "$@" --json | jq -r "[([.rows[].cost] | add), ([.rows[].carbon_g] | add)] | $ROUNDED"; }

# costs MONTH COST CARBON: all that prices the cluster's jobs gives these, also after a rebuild.
costs() {
    local view choice
    for _ in kept rebuilt; do
        for view in jobs job_costs job_usage user_summary; do
            sql_is "SELECT sum(cost)::float, sum(carbon_g)::float FROM $view WHERE cluster = '$CLUSTER'" "$2|$3"
        done
        for choice in "--by user" "--by node" "--by node -A chem"; do
            # shellcheck disable=SC2086
            same "$(reported $choice --month "$1")" "$2 $3"
        done
        superuser -c "SET search_path = sjoule_data; SELECT rebuild_books()"
    done
}

@test "a job across a price change at 00:15" {
    rates price 2025-10-02T00:00+02 0.1 0.4 0.2 0.2
    rates intensity 2025-10-02T00:00+02 100 100 300 300
    IDLE_KWH=0.5 run_job 1 2025-10-02T00:00+02 1 2 3
    # 1 * 0.1 + 2 * 0.4 + 3 * 0.2, and 1 * 100 + 2 * 100 + 3 * 300.
    costs 2025-10 1.5 1200
    same "$(reported --by user -S 2025-10-02T00:00 -E 2025-10-02T01:00)" "1.5 1200"
    same "$(reported --by node -S 2025-10-02T00:00 -E 2025-10-02T01:00)" "1.5 1200"
    sql_is "SELECT waste_cost::float FROM job_waste WHERE job_id = 1" 1.5
    # Idle: 0.5 * (0.1 + 0.4 + 0.2).
    sql_is "SELECT cost::float, idle_cost::float FROM cluster_ledger WHERE cluster = '$CLUSTER'" "1.85|0.35"

    # Now with a PUE: 1 * 0.1 * 1 + 2 * 0.4 * 1.5 + 3 * 0.2 * 2, and 100 + 200 * 1.5 + 900 * 2.
    rates pue 2025-10-02T00:00+02 1 1.5 2 2
    costs 2025-10 2.5 2200
    # With idle: 1.5 * 0.1 + 2.5 * 0.6 + 3.5 * 0.4. The job's mean PUE is (1 + 3 + 6) / 6.
    same "$(bill 2025-10 '.cost, .pue, .total_j / 3.6e6 * .pue * .price_per_kwh')" "3.05 1.666666667 3.05"
}

@test "a job across the hour that the clocks skip" {
    run_job 2 2025-03-30T01:30+01 1 2 3 4
    rates price 2025-03-30T01:30+01 0.1 0.2 0.3 0.5
    rates intensity 2025-03-30T01:30+01 40 30 20 10
    # 01:30, 01:45, 03:00 and 03:15: 0.1 + 0.4 + 0.9 + 2, and 40 + 60 + 60 + 40.
    costs 2025-03 3.4 200
    same "$(reported --by user -S 2025-03-30T03:00 -E 2025-03-30T04:00)" "2.9 100"
}

@test "a job across the hour that comes twice" {
    rates price 2025-10-26T02:00+02 0.1 0.2 0.3 0.4 0.5 0.6 0.7 -0.8
    rates intensity 2025-10-26T02:00+02 10 10 10 10 20 20 20 30
    run_job 3 2025-10-26T02:15+02 1 1 2 3 1 1 1
    # 0.2 + 0.3 + 0.8 in summer time, and 1.5 + 0.6 + 0.7 - 0.8 after it; 4 * 10 + 5 * 20 + 30.
    costs 2025-10 3.3 170
}

@test "a new price changes only its own day, and the month follows" {
    run_job 4 2025-06-10T23:45+02 1 2
    run_job 5 2025-06-20T00:00+02 4
    rates intensity 2025-06-01T00:00+02 10
    rates price 2025-06-01T00:00+02 0.5
    rates price 2025-06-11T00:00+02 0.25
    costs 2025-06 2 70
    rates price 2025-06-10T23:45+02 1 0.25 0.25
    rates price 2025-06-20T00:00+02 0.1
    costs 2025-06 1.9 70
}

@test "an import and a ghost are priced by their time in each quarter-hour" {
    rates price 2025-07-01T00:00+02 0.1 0.4 0.2
    # 3 kWh from 00:10 to 00:40: 0.5 * 0.1 + 1.5 * 0.4 + 1 * 0.2.
    start=$(at 2025-07-01T00:10+02)
    printf '%s\n' 'JobID|Cluster|User|Start|End|NNodes|ConsumedEnergyRaw' \
        "6|$CLUSTER|ann|$start|$((start + 1800))|1|10800000" | box sjoule import -
    sql_is "SELECT cost::float FROM jobs WHERE job_id = 6 UNION SELECT cost FROM bills WHERE cluster = '$CLUSTER'" 0.85
    # 0.07 kWh from 00:10 until the prices end at 00:45: 0.01 * 0.1 + 0.03 * 0.4 + 0.03 * 0.2.
    store "$(jq -nc --arg cluster "$CLUSTER" --argjson start "$start" '{stream: 60, seq: 1, $cluster, node: "g",
        quarter_s: ($start + 1200), episodes: [{id: 1, kind: "ghost", start_us: ($start * 1e6), watts: 190,
            until_us: (($start + 2100) * 1e6), ended_by: "reset", excess_uj: 252e9, floor_w: 70}]}')"
    sql_is "SELECT cost::float FROM ghost_events WHERE cluster = '$CLUSTER'" 0.019
}

@test "imported energy leaves the idle energy of its own quarter-hour" {
    rates price 2025-07-02T00:00+02 0.1 0.4 0.2
    IDLE_KWH=1 run_job 7 2025-07-02T00:00+02 0 0 0
    start=$(at 2025-07-02T00:15+02)
    printf '%s\n' 'JobID|Cluster|User|Start|End|NNodes|NodeList|ConsumedEnergyRaw' \
        "8|$CLUSTER|ann|$start|$((start + 900))|1|n7|1800000" | box sjoule import -
    box sjoule-ask server divide_imports '{}'
    sql_is "SELECT cost::float, idle_cost::float, imported_cost::float FROM cluster_ledger
            WHERE cluster = '$CLUSTER'" "0.7|0.5|0.2"
}

@test "hourly prices in UTC change at half past the hour in India" {
    use_zone Asia/Kolkata
    printf '%s\n' 2025-08-01T00:00Z,0.1,10 2025-08-01T01:00Z,0.3,20 | jq -Rnc '{upload: 1, part: 0, rows: [
        inputs / "," | {from_s: (.[0] | sub("Z"; ":00Z") | fromdate), price: (.[1] | tonumber),
                        intensity: (.[2] | tonumber)}]}' >"$BOX/rows"
    box sjoule-ask server upload "$(<"$BOX/rows")"
    box sjoule-ask server load_tariffs "{\"upload\": 1, \"parts\": 1, \"cluster\": \"$CLUSTER\"}"
    run_job 9 2025-08-01T06:00+05:30 1 2 3 4
    # 3 * 0.1 + 7 * 0.3, and 3 * 10 + 7 * 20.
    costs 2025-08 2.4 170
}

@test "a job across both changes of Lord Howe's clocks, which move by half an hour" {
    use_zone Australia/Lord_Howe
    rates price 2025-04-06T01:15+11 0.1 0.2 0.3 0.4 0.5 0.6
    rates intensity 2025-01-01T00:00+11 10
    run_job 10 2025-04-06T01:15+11 1 2 3 4 5 6
    # 0.1 + 0.4 + 0.9 + 1.6 + 2.5 + 3.6
    costs 2025-04 9.1 210
    CLUSTER+=b
    run_job 11 2025-10-05T01:30+10:30 1 2 3 4 5
    rates price 2025-10-05T01:30+10:30 0.5 0.4 0.3 0.2 0.1
    rates intensity 2025-01-01T00:00+11 10
    # 0.5 + 0.8 + 0.9 + 0.8 + 0.5
    costs 2025-10 3.5 150
}

@test "a job across the end of a month in Nepal, 45 minutes off the hour" {
    use_zone Asia/Kathmandu
    rates price 2025-01-31T23:30+05:45 0.1 0.2 0.3 0.5
    run_job 12 2025-01-31T23:30+05:45 1 2 3 4
    # 0.1 + 0.4 in January, and 0.9 + 2 in February.
    same "$(bill 2025-01 .cost) $(bill 2025-02 '.cost, .price_per_kwh * 7')" "0.5 2.9 2.9"
    sql_is "SELECT cost::float FROM jobs WHERE job_id = 12" 3.4
}

@test "a quarter-hour without a price is named, and can be filled after its month is closed" {
    rates price 2025-05-10T00:00+05:45 0.1 0.2
    run_job 13 2025-05-10T00:00+05:45 1 2 3 4
    ours bill 2025-05 --json |
        jq -e '.without_price | [.energy_j, .first, .last_value] == [25200000, "2025-05-10T00:30", "2025-05-10T00:15"]'
    ours bill 2025-05 --close --force
    run_job 14 2025-05-10T00:15+05:45 10 20
    rates price 2025-05-10T00:30+05:45 0.3 0.5
    # The late job has its own prices in June: 10 * 0.2 + 20 * 0.3.
    for _ in kept rebuilt; do
        same "$(bill 2025-05 .cost) $(bill 2025-06 .cost)" "3.4 8"
        for choice in "--by node" "--by node -A chem"; do
            # shellcheck disable=SC2086
            same "$(reported $choice --month 2025-05), $(reported $choice --month 2025-06)" "3.4 , 8 "
        done
        superuser -c "SET search_path = sjoule_data; SELECT rebuild_books()"
    done
    run ! rates price 2025-05-10T00:45+05:45 0.6
}
