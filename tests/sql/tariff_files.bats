#!/usr/bin/env bats
# sjoule tariff load and sjoule trace, on files as providers and vendors' tools write them.

load helper

setup_file() { start_server --set TimeZone=Europe/Berlin --set Currency=EUR; }
teardown_file() { stop_box; }
setup() { box sjoule tariff clear 2000-01-01 >/dev/null; }
teardown() { show_logs; }

DOWNLOAD='Start (UTC),End (UTC),Area,Day-ahead Price [EUR/MWh]
2025-01-02 00:00,2025-01-02 00:15,North,80
2025-01-02 00:15,2025-01-02 00:30,North,n/e
2025-01-02 00:30,2025-01-02 00:45,North,100
2025-01-02 00:00,2025-01-02 00:15,South,5'

# cases KIND: the shared inputs of that kind, each as one line of JSON.
cases() { jq -c --arg kind "$1" '.[] | select(.kind == $kind)' "$SHARED/faults/files/cases.json"; }
need_cases() { [ -f "$SHARED/faults/files/cases.json" ] || skip "the shared inputs are absent"; }

# run_case CASE: its command, with the file on standard input.
run_case() {
    local words
    mapfile -t words < <(jq -r .command <<<"$1" | xargs printf '%s\n')
    "${@:2}" "${words[@]:0:${#words[@]}-1}" - <"$SHARED/faults/files/${words[-1]}"
}

# is_right CASE VALUE
is_right() {
    jq -r --arg got "$2" '"\(.name): \($got), wanted \(.expected.value)"' <<<"$1"
    jq -e --argjson got "${2:-null}" '.expected | ($got - .value | fabs) <= .tolerance' <<<"$1" >/dev/null
}

@test "a load says which column, unit, zone, span and mean it understood" {
    run -0 box sjoule tariff load --series north - <<<"$DOWNLOAD"
    contains "$output" 'the column "Day-ahead Price [EUR/MWh]", read as EUR/MWh'
    contains "$output" "2 values from 2025-01-02T01:00 until 2025-01-02T01:45"
    contains "$output" "0.09 EUR/kWh"
    contains "$output" "Zone       UTC"
    same "$(box sjoule tariff load --json --series north - <<<"$DOWNLOAD" |
        jq -c '[.rows, .changed, .zone, (.columns[] | .kind, .unit, .from, .until, .mean)]')" \
        '[3,0,"UTC","price","EUR/MWh","2025-01-02T01:00","2025-01-02T01:45",0.09]'
}

@test "a hole in a download has no price, and several areas store nothing" {
    run -1 box sjoule tariff load - <<<"$DOWNLOAD"
    contains "$output" '"North", "South"; choose one with --series'
    sql_is 'SELECT count(*) FROM tariffs' 0
    box sjoule tariff load --series North - <<<"$DOWNLOAD"
    same "$(box sjoule tariff --json | jq -r '[.tariffs[].price_until // empty] | join(" ")')" \
        "2025-01-02T01:15 2025-01-02T01:45"
}

@test "endless input is refused" {
    for row in '' words 2025-01-01,1; do
        # shellcheck disable=SC2016 # the inner shell expands it
        run -1 box timeout 120 bash -c '{ echo from,price; yes "$1"; } | sjoule tariff load -' - "$row"
        contains "$output" "no tariff was changed"
    done
}

@test "readings far above the card's own limit are left out and counted" {
    printf '%s\n' 'time_s,power.draw [W],enforced.power.limit [W]' 0,900,100 1,150,100 2,150,100 >"$BATS_TEST_TMPDIR/log"
    sjoule trace --json "$BATS_TEST_TMPDIR/log" | jq -e '.devices[0].peak_power_w == 150
        and (.notes[0] | contains("power limit are left out: 1, from line 2"))'
}

@test "each shared download gives its right value" {
    need_cases
    mapfile -t all < <(cases tariff)
    holds "${#all[@]} > 0"
    for case in "${all[@]}"; do
        box sjoule tariff clear 2000-01-01 >/dev/null
        run_case "$case" box
        is_right "$case" "$(sql "$(jq -r .expected.sql <<<"$case")")"
    done
}

@test "each shared log gives its right value" {
    need_cases
    mapfile -t all < <(cases trace)
    holds "${#all[@]} > 0"
    for case in "${all[@]}"; do
        is_right "$case" "$(run_case "$case" env | jq "$(jq -r .expected.path <<<"$case")")"
    done
}
