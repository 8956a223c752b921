#!/usr/bin/env bats
# Rates that end, closing a month, and checking a bill by hand. The tests follow each other.
# shellcheck disable=SC2016 # jq expands these

load helper
load autumn

setup_file() { start_server --set TimeZone=UTC --set SpreadIdle=yes; }
teardown_file() { stop_box; }
teardown() { show_logs; }

LONG=project_2001234_climate_modelling

at() { date -ud "$1" +%s; }
words() { xargs -d '\n' | tr -s ' '; }

# run_job ID USER ACCOUNT START HOURS WATTS [CPUS GPUS]: on a node of its own, which then idles an hour.
run_job() {
    local start request
    start=$(at "$4")
    request=$(quarters "$1" "[[$1, \"n$1\", 6100${2#user}, \"$2\", \"$3\", $start, $5, $6, \"COMPLETED\", {}]]" \
        "[[\"n$1\", $start, $(($5 + 1))]]" | jq -c --argjson cpus "${7:-4}" --argjson gpus "${8:-0}" "$PLAIN"'
        | (.records[].ledger | select(.idle_uj > 0)) += {metered_uj: 9e10, idle_uj: 9e10}
        | (.records[] | select(.jobs)) |= (.jobs[0].cpus = $cpus | .gpus = [range($gpus) as $index
            | {part: .jobs[0].part, $index, uj: 0, shared_uj: 0, span_us: 9e8, told_us: 0, busy_us: 0, idle_uj: 0}])')
    box sjoule-ask server store "$(jq -c "$PLAIN" <<<"$request")" >/dev/null
}
total() { box sjoule bill "$1" --json | jq -c ".total | $2 | map(if . then . * 1e6 | round / 1e6 else . end)"; }

# ends ROW...: loads prices for a cluster of their own, and prints where their series end.
ends() {
    local cluster
    cluster=c$(cksum <<<"$*" | cut -d' ' -f1)
    printf '%s\n' from,price "$@" | box sjoule tariff -M "$cluster" load - >/dev/null || return
    box sjoule tariff -M "$cluster" --json | jq -r '[.tariffs[].price_until // empty] | join(" ")'
}

@test "a series ends with its last row, and a flat rate holds until the next" {
    same "$(ends 2025-02-01T00:00,8 2025-02-01T01:00,9)" 2025-02-01T02:00
    same "$(ends 2025-02-0{1,2,3},8)" 2025-02-04T00:00
    same "$(ends 2025-02-0{1,2}T{06:00\,9,22:00\,8})" 2025-02-03T06:00
    # A day is missing from a feed.
    same "$(ends 2025-02-01T2{2,3}:00,8 2025-02-03T0{0,1}:00,9)" "2025-02-02T00:00 2025-02-03T02:00"
    same "$(ends 2025-01-01,7 2025-02-01T0{0,1}:00,8)" 2025-02-01T02:00

    same "$(ends 2025-02-01T06:00,8)" ""
    same "$(ends 2025-0{1,2,3,4}-01,8)" ""
    same "$(ends 2025-01-01,8 2025-07-01T06:00,9)" ""
    same "$(ends 2025-02-01T2{2,3}:00,8 2025-02-02,9)" ""
    same "$(ends 2025-01-01,7 2025-02-01T17:00,9 2025-02-01T18:00,7)" ""
}

@test "a feed that loads a row at a time, in any order, makes one series" {
    for hour in 02 00 03 01; do
        printf 'from,price\n2025-02-01T%s:00,1%s\n' $hour $hour | box sjoule tariff -M feed load -
    done
    sql_is "SELECT string_agg(price_until::text, ' ') FROM tariffs WHERE cluster = 'feed'" "2025-02-01 04:00:00+00"
    box sjoule tariff -M feed clear 2025-02-01T02:00
    contains "$(box sjoule tariff -M feed)" "A series of prices ends at 2025-02-01T02:00."
}

@test "hourly prices do not price later months, and the bill and the doctor say so" {
    run_job 1 user1 chem 2025-02-01 2 1000
    run_job 2 user1 chem 2025-03-10 2 1000
    run -0 load_tariffs 'from,price [EUR/MWh]' 2025-02-01T00:00,80 2025-02-01T01:00,900
    contains "$output" "A series of prices ends at 2025-02-01T02:00."
    job_is 1 'cost::float' 0.98
    job_is 2 cost ""
    same "$(total 2025-03 '[.cost, .price_per_kwh]')" '[null,null]'
    contains "$(box sjoule bill 2025-03 | words)" "There is no price for 2.10 kWh, the first of it at 2025-03-10T00:00"
    contains "$(box sjoule bill 2025-03 | words)" "The last price is from 2025-02-01T01:00."
    run_job 5 user2 ml 2025-01-10 1 1000
    contains "$(box sjoule bill 2025-01 | words)" "There is no price for 1.10 kWh, the first"
    run_job 6 user1 chem 2025-01-11 1 1000
    contains "$(box sjoule bill 2025-01 -A ml | words)" "no price for 2.20 kWh (not all of it on this bill)"
    contains "$(box sjoule report --month 2025-03 | words)" "A series of prices ends at 2025-02-01T02:00"
    run box sjoule doctor --cluster
    contains "$(words <<<"$output")" "the series in the column price ended at 2025-02-01T02:00"
    contains "$(words <<<"$output")" "some energy has no price in 2025-01 2025-02 2025-03"
}

@test "a month without a price closes only by force, and its blank rates can be filled" {
    run_job 3 user1 chem 2024-12-10 1 1000
    run -1 box sjoule bill 2025-02 --close
    contains "$output" "some of its energy has no price, the first at 2025-02-01T02:00"
    sql_is "SELECT count(closed_at) FROM bills" 0
    run -2 box sjoule bill 2025-02 --force
    box sjoule bill 2025-02 --close --force
    box sjoule bill 2025-03 --close --force
    run_job 4 user2 ml 2025-03-20 1 500
    same "$(total 2025-04 '[.adjustment_j, .cost]')" '[1800000,null]'

    # Neither a known price nor its PUE can change.
    for file in 'from,price 2025-02-01T01:00,0.5' 'from,pue 2025-01-01,1.5'; do
        # shellcheck disable=SC2086
        run -1 load_tariffs $file
        contains "$output" "the books are closed until 2025-04-01"
    done
    load_tariffs from,price,intensity 2024-01-01,0.1,100
    load_tariffs from,price 2025-02-01T02:00,0.2 2025-02-02,0.3
    same "$(total 2024-12 '[.cost, .carbon_g]')" '[0.11,110]'
    same "$(total 2025-02 '[.cost, .carbon_g]')" '[1,210]'
    same "$(total 2025-03 '[.cost, .carbon_g]')" '[0.63,210]'
    same "$(total 2025-04 '[.cost, .carbon_g]')" '[0.18,60]'
    for choice in '--month 2025-04' '--month 2025-04 -A ml'; do
        # shellcheck disable=SC2086
        box sjoule report --by node $choice --json | jq -e '[.rows[] | [.name, .cost]] == [["n4", 0.15]]'
    done
    box sjoule report --by node --month 2025-03 --json | jq -e '[.rows[] | [.name, .cost]] == [["n2", 0.6]]'
    run -1 load_tariffs from,price 2025-03-01,0.4
    run box sjoule doctor --cluster
    contains "$output" "all energy has a price"
    box sjoule bill 2025-04 --close
}

@test "a bill shows what its cost is worked out from, for each account and each user" {
    load_tariffs from,price,pue 2025-05-01,0.25,1.2 2025-05-20,0.5,1.5
    run_job 10 user1 $LONG 2025-05-05 4 1000 64 4
    run_job 11 user2 $LONG 2025-05-25 2 500 8 1
    run_job 12 user2 ml 2025-05-31T23:00 2 1000 16
    printf '%s\n' 'JobID|User|Account|Start|End|NNodes|NCPUS|AllocTRES|NodeList|ConsumedEnergyRaw' \
        '13|user1|ml-a|2025-05-06T00:00:00|2025-05-06T03:00:00|2|10|cpu=10,gres/gpu:a=2,gres/gpu=2|x[1-2]|7200000' |
        box sjoule import -
    box sjoule-ask server upload '{"upload": 1, "part": 0, "rows": [{"account": "ml"},
        {"account": "ml-a", "parent": "ml"}, {"account": "ml", "user_name": "user2", "uid": 61002}]}'
    box sjoule-ask server load_accounts '{"upload": 1, "parts": 1, "cluster": "sandbox"}'
    sed -i '/^SpreadIdle/d' "$BOX/etc/sjoule.conf"
    restart_server

    # 4 kWh * 1.2 * 0.25, and 1 kWh * 1.5 * 0.5.
    run -0 box sjoule bill 2025-05 -A $LONG
    holds "$(wc -L <<<"$output") <= 80"
    contains "$(words <<<"$output")" "Bill of cluster sandbox, account $LONG, May 2025"
    contains "$(words <<<"$output")" "kWh PUE EUR/kWh EUR kg CO2e"
    contains "$(words <<<"$output")" "$LONG 5.000 1.260 0.30952 1.95 0.630 user1 4.000 1.200 0.25000 1.20 0.480 user2 1.000 1.500 0.50000 0.75 0.150"
    contains "$(words <<<"$output")" "$LONG 2 6.00 272 18.0 0% user1 1 4.00 256 16.0 0% user2 1 2.00 16 2.0 0%"
    same "$(total 2025-05 '[.core_hours, .gpu_hours, .cost, .total_j / 3.6e6 * .pue * .price_per_kwh]')" '[318,24,3.3,3.3]'
    same "$(box sjoule bill 2025-05 -A ML -P | cut -d'|' -f1,2,13,15,16 | xargs)" \
        "account|user_name|cost|core_hours|gpu_hours ml|user2|0.75|16|0 ml-a|user1|0.6|30|6"
    contains "$(box sjoule eff 13 | words)" "Held 2 GPUs and 10 CPUs on 2 nodes"
    page=$(box sjoule bill 2025-05 --html)
    contains "$page" "power usage effectiveness"
    contains "$page" "<b>3.30 EUR</b>"

    box sjoule bill 2025-05 --close
    closed=$(box sjoule bill 2025-05 --csv)
    run_job 14 user2 ml 2025-05-07 1 1000 100 1
    same "$(box sjoule bill 2025-05 --csv)" "$closed"

    need_users
    contains "$(box -u user2 sjoule bill 2025-05 -A ml | words)" "their lines have every user's jobs"
    contains "$(box -u user2 sjoule bill 2025-05 | words)" "These have only your own: $LONG."
    same "$(box -u user1 sjoule bill 2025-05 -A $LONG -nP | cut -d'|' -f2,15)" "user1|256"
}

@test "the hours of a job that comes late are on the next bill, and on no other" {
    hours() { total "$1" '[.jobs, .core_hours, .gpu_hours]'; }
    # Job 14 came after May was closed, and job 12 has an hour in June.
    same "$(hours 2025-06)" '[1,116,1]'
    printf '%s\n' 'JobID|User|Start|End|NNodes|NCPUS|AllocTRES|NodeList|ConsumedEnergyRaw' \
        '15|ann|2025-04-30T23:00:00|2025-05-01T02:00:00|1|10|gres/gpu=2|x1|7200000' | box sjoule import -
    same "$(hours 2025-06)" '[2,146,7]'
    contains "$(box sjoule bill 2025-06 | words)" "hours include those that came late"
    box sjoule bill 2025-06 --close
    run_job 16 user2 ml 2025-05-08 1 1000 7 3
    same "$(hours 2025-05) $(hours 2025-06) $(hours 2025-07)" '[4,318,24] [2,146,7] [1,7,3]'
    box sjoule bill 2025-07 --close

    need_users
    same "$(box -u user2 sjoule bill 2025-06 --json | jq .total.core_hours | cut -d. -f1)" 116
}

@test "a bill's CSV has every digit of the database's figures" {
    store "$(part 20 big 20 "$(at 2025-11-01)" '.jobs[0].used.cpu_uj = 9e15')" \
        "$(part 21 big 21 "$(at 2025-11-02)" '.jobs[0].used.cpu_uj = 9e15')" \
        "$(part 22 big 22 "$(at 2025-11-03)" '.jobs[0].used.cpu_uj = 7001')"
    same "$(box sjoule bill 2025-11 --csv -n | cut -d, -f8,12)" 18000000000.007001,3750.000000001459
}

# import_on ID NODE START END JOULES
import_on() {
    printf '%s\n' 'JobID|User|Start|End|NNodes|NCPUS|NodeList|ConsumedEnergyRaw' "$1|ann|$3|$4|1|4|$2|$5" |
        box sjoule import -
}
# Prints a month's energy of jobs, idle and in all, and its node-hours.
reported() {
    box sjoule report --by user --month "$1" --json |
        jq -c '.totals | [.jobs.energy_j, .idle.energy_j, .total.energy_j, .total.node_hours] | map(. + 0)'
}
ledgers() {
    local sums='sum(metered_j)::float, sum(job_j)::float, sum(idle_j)::float, sum(imported_j)::float'
    sql_is "SELECT $sums FROM cluster_ledger WHERE to_char(day, 'YYYY-MM') = '$1'" "$2"
    sql_is "SELECT $sums FROM node_ledger WHERE to_char(hour, 'YYYY-MM') = '$1'" "$2"
}

@test "an imported job's energy that a collector took for idle counts once" {
    configure SpreadIdle=yes
    restart_server
    run_job 40 user1 chem 2025-08-01 1 1000
    same "$(total 2025-08 '[.idle_j, .total_j]')" '[360000,3960000]'
    import_on 41 n40 2025-08-01T01:15:00 2025-08-01T01:45:00 180000
    for _ in before after; do
        same "$(total 2025-08 '[.idle_j, .total_j]')" '[180000,3960000]'
        same "$(reported 2025-08)" '[3780000,180000,3960000,2]'
        ledgers 2025-08 '3960000|3780000|180000|180000'
        box sjoule report --by node --month 2025-08 --json |
            jq -e '.rows[0] | [.energy_j, .idle_j] == [3780000, 180000]'
        superuser -c "SET search_path = sjoule_data; SELECT rebuild_books()"
    done
    contains "$(box psql -XAt -v month=2025-08 -f "$CHECKOUT/sql/cookbook/yearly-carbon.sql")" "2025-08|1.1|0.2|0.1"
}

@test "imports claim no more idle energy than there is, whenever the node reports it" {
    import_on 43 n42 2025-09-01T01:00:00 2025-09-01T02:00:00 900000
    import_on 44 n42 2025-09-01T01:00:00 2025-09-01T02:00:00 900000
    run_job 42 user1 chem 2025-09-01 1 1000
    box sjoule-ask server divide_imports '{}'
    same "$(reported 2025-09)" '[4500000,0,4500000,2]'
    ledgers 2025-09 '3960000|3960000|0|360000'

    # A node's own records replace job 44, and its claim with it.
    store "$(part 44 n44 44 "$(at 2025-09-01T01:00)" 'del(.ledger, .quarter_s, .jobs[0].used, .steps, .pages)')"
    sql_is "SELECT count(*) FROM jobs WHERE job_id = 44 AND source = 'imported'" 0
    sql_is "SELECT sum(metered_j - job_j - idle_j)::float, sum(imported_j)::float FROM node_ledger WHERE node = 'n42'" '0|180000'
}

@test "an import into a closed month's idle time changes only the next month" {
    box sjoule bill 2025-08 --close
    box sjoule bill 2025-09 --close
    run_job 45 user1 chem 2025-10-01 1 1000
    august() { box sjoule bill 2025-08 --csv && reported 2025-08 && box sjoule report --by node --month 2025-08 --csv; }
    closed=$(august)
    import_on 46 n40 2025-08-01T01:00:00 2025-08-01T01:15:00 90000
    same "$(august)" "$closed"
    same "$(reported 2025-10)" '[3690000,270000,3960000,2]'
    same "$(total 2025-10 '[.adjustment_j, .idle_j, .total_j]')" '[90000,270000,3960000]'
}

@test "a measured job whose meter was doubted is billed, and is neither missing nor imported again" {
    start=$(at 2025-12-01)
    store "$(part 50 d1 50 "$start" '.jobs[0] += {doubt: "its meter read too high"} | .jobs[0].used.cpu_uj = 36e11')"
    contains "$(job 50 energy_doubt)" "its meter read too high"
    contains "$(import_on 50 d1 "$start" $((start + 60)) 9000)" "sjoule has measured itself"
    same "$(total 2025-12 '[.jobs, .job_j, .cost]')" '[1,3600000,0.75]'
    same "$(reported 2025-12 | jq '.[0]')" 3600000
}

@test "nodes that were never off have no time powered down" {
    # These records count as those of live nodes only until this quarter-hour ends.
    await_time_left 30 900
    start=$((EPOCHSECONDS / 900 * 900 - 900))
    for node in 31 32; do
        store "$(part $node p$node $node $start '.cluster = "new" | del(.jobs, .steps, .pages)')"
    done
    box sjoule report -M new -S now-1days --json | jq -e '.down_node_hours == 0 and .fleet_node_hours < 0.034'
}
