#!/usr/bin/env bats
# sjoule trace, on real recordings and on logs as people save them. It needs no sandbox.

load helper

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    SMI=$SHARED/data/nvidia-smi
    AMD=$SHARED/data/amd-energy
}

# figure KEY ARG...: that figure of the first device.
figure() { sjoule trace --json "${@:2}" | jq -er ".devices[0].$1"; }
near() { holds "abs($1 / $2 - 1) < $3"; }

# convert FILE COLUMN SCALE TITLE: one column, from 1 to 48 s, in the trace format.
convert() {
    gzip -dcf "$AMD/$1" | awk -F, -v column="$2" -v scale="$3" -v title="$4" '
        NR == 1 { for (i = 1; i <= NF; i++) if ($i == column) at = i; print "time_s," title }
        NR > 1 && $1 >= 1 && $1 <= 48 { printf "%s,%.6f\n", $1, $at * scale }'
}

steady() { awk -v rows="$1" 'BEGIN {
    print "time_s,power_w,gflops"
    for (i = 0; i <= rows; i++) print i "," 200 + 2 * (i % 2) ",1005" }'; }

@test "it finds the update intervals of real sensors" {
    need_shared
    for log in "$SMI"/*_nvsmi.csv*; do
        near "$(figure update_interval_s "$log")" 0.1 0.1
    done
    convert frontier_cray_pm.csv.gz craypm_energy 1 energy_j >node.csv
    near "$(figure update_interval_s node.csv)" 0.104 0.1
    convert frontier_rocm_smi.csv.gz energy_count_0 1e-6 energy_j >card.csv
    same "$(figure update_interval_at_most card.csv)" true
}

@test "it gives the totals of real counters" {
    need_shared
    near "$(convert frontier_rocm_smi.csv.gz energy_count_0 1e-6 energy_j | figure energy_j -)" \
        16746 0.005
    near "$(convert frontier_cray_pm.csv.gz craypm_accel0_energy 1 energy_j | figure energy_j -)" \
        17637 0.005
    convert frontier_rocm_smi.csv.gz energy_count_1 1e-6 energy_j >odd-die.csv
    same "$(sjoule trace --json odd-die.csv | jq -c "$PLAIN"' | .devices[0] | [.energy_j, .coverage_pct]')" \
        "[null,0]"
}

@test "integrated power agrees with a real counter" {
    need_shared
    convert mi300_rocm_smi.csv current_socket_power_0 1e-6 power_w >power.csv
    convert mi300_rocm_smi.csv energy_count_0 1e-6 energy_j >counter.csv
    near "$(figure energy_j power.csv)" "$(figure energy_j counter.csv)" 0.005
    same "$(figure method power.csv) $(figure method counter.csv)" "integrated counter"
}

@test "marks show which real sensor filters, and where one aliases" {
    need_shared
    marked() { figure "$1" "$SMI/$2_nvsmi.csv" --marks "$SMI/$2_marks.csv" "${@:3}"; }
    holds "$(marked rise_s step_A100) <= 0.1"
    near "$(marked rise_s step_3090)" 1 0.2
    holds "$(marked rise_s step_3090 --power power.draw.instant) < 0.5"
    same "$(marked response square_A100)" aliased
    run -1 sjoule trace "$SMI/step_A100_nvsmi.csv" --marks "$SMI/step_A100_marks.csv" \
        --utc-offset +02:00
    contains "$output" "no mark falls inside the log"
}

@test "marks that fit two time zones need --utc-offset" {
    awk 'BEGIN { print "timestamp,power_w"
        for (i = 0; i < 3000; i++)
            printf "2024/01/01 02:%02d:%02d,%d\n", i / 60, i % 60,
                (i >= 1203 && i < 1263 ? 300 : 100) + i % 2 }' >log.csv
    printf '%s\n' 1704068400 1704068460 >marks.csv
    run -1 sjoule trace log.csv --marks marks.csv
    contains "$output" "more than one time zone"
    near "$(figure lag_s log.csv --marks marks.csv --utc-offset +02)" 2.5 0.1
}

@test "the report has its figures as JSON, and fits 80 columns" {
    steady 100 >log.csv
    same "$(sjoule trace log.csv --idle-floor 51 --json | jq -c "$PLAIN"' | .devices[0] |
        [.name, .duration_s, .energy_j, .coverage_pct, .cei, .idle_floor_w, .above_idle_j]')" \
        '["device",100,20100,100,5,51,15000]'
    same "$(sjoule trace log.csv --json | jq '.devices[0].idle_floor_w')" null
    run -0 sjoule trace log.csv
    contains "$output" "20.10 kJ, from integrated power"
    holds "$(wc -L <<<"$output") <= 80"
}

@test "a device that starts before the first row keeps its phases and its ghost" {
    # joined START: two hosts' logs, one after the other. The second starts at START.
    joined() { awk -v start="$1" 'BEGIN { print "time_s,host,power_w,util_pct\n1000,a,70,0"
        for (i = 0; i < 600; i++)
            print start + i ",b," (i < 100 ? 72 : i < 200 ? 400 : 125) + i % 2 "," \
                (i >= 100 && i < 200 ? 90 : 0) }'; }
    spans() { joined "$1" | sjoule trace --json - | jq -c --argjson lead $((1000 - $1)) \
        '.devices[1] | [.phases[], .anomalies[] | [.kind, .start_s + $lead, .end_s + $lead]]'; }
    contains "$(spans 1000)" '["ghost",200,599]'
    same "$(spans 700)" "$(spans 1000)"
    contains "$(joined 700 | sjoule trace -)" "-00:01:40 to 00:04:59"
}

@test "a ghost or a desync that comes before the GPU's true idle power is found" {
    # levels SECONDS:WATTS:PERCENT...: a log with a row a second. Work pauses every other row.
    levels() { awk -v list="$*" 'BEGIN { print "time_s,power_w,util_pct"
        for (n = 1; n <= split(list, level, " "); n++)
            for (i = 0; i < (split(level[n], part, ":") ? part[1] : 0); i++)
                print t++ "," part[2] + i % 2 "," part[3] * (i % 2) }'; }
    found() { levels "$@" | sjoule trace --json - | jq -c "$PLAIN"' | .devices[0]
        | [.idle_floor_w, (.anomalies[] | .kind, .start_s, .end_s, .excess_w)]'; }
    same "$(found 600:110:0 100:60:0)" '[60.5,"ghost",0,599,50]'
    same "$(found 20000:300:99 200:300:0 600:110:0 100:60:0)" \
        '[60.5,"desync",20000,20199,240,"ghost",20200,20799,50]'
    # Neither a short dip nor a GPU that cools is a lower floor.
    same "$(found 600:110:0 20:60:0 600:110:0 | jq length)" 1
    same "$(found 600:72:0 600:58:0 | jq length)" 1
}

@test "NVML's energy counter needs its unit" {
    # counter TITLE_UNIT CELL_UNIT: 200 W for 10 s, in millijoules.
    counter() { printf '%s\n' "time_s,power_w,total_energy_consumption$1" "0,190,5000000$2" \
        "10,190,7000000$2"; }
    counter >bare.csv
    run -1 sjoule trace bare.csv
    contains "$output" "add [J] or [mJ]"
    near "$(figure energy_j --power power_w bare.csv)" 1900 1e-9
    near "$(counter " [mJ]" | figure energy_j -)" 2000 1e-9
    near "$(counter "" " mJ" | figure energy_j -)" 2000 1e-9
}

@test "gzip, UTF-16 and a pipe give the same report" {
    steady 5000 >log.csv
    wanted=$(sjoule trace log.csv)
    same "$(gzip <log.csv | sjoule trace -)" "$wanted"
    same "$(iconv -t UTF-16 log.csv | sjoule trace -)" "$wanted"
    gzip <log.csv | head -c 6000 >cut.gz
    near "$(figure mean_power_w cut.gz)" 201 0.001
    contains "$(sjoule trace cut.gz)" "cut short"
}

@test "bytes that are not UTF-8 reach neither JSON nor the terminal" {
    printf 'time_s,power_w,device\n0,5,caf\xe9\x1b\n1,5,caf\xe9\x1b\n' >log.csv
    same "$(sjoule trace --json log.csv | jq -c '.devices[0].name')" '"caf?\u001b"'
    same "$(sjoule trace log.csv | head -n 1)" 'caf??'
    printf 'PK\x03\x04\xff\x9b\n' >book.xlsx
    run -1 sjoule trace book.xlsx
    contains "$output" 'book.xlsx, line 1: "PK????" is not a header'
}

@test "memory does not grow with the log" {
    need_plain_memory
    steady 600000 | (ulimit -d 6000 && sjoule trace --json -) >report.json
    same "$(jq '.devices[0].energy_j + 0' report.json)" 120600000
}

@test "a failure names its cause" {
    run -1 sjoule trace absent.csv
    contains "$output" "absent.csv: cannot open: No such file"
    steady 20 | sed 1s/power_w/energy_j/ >each.csv
    run -1 sjoule trace each.csv
    contains "$output" "not one cumulative counter"
    run -1 sjoule trace - <<<$'time_h,power_kw\n0,20000\n100,20000\n200,20000'
    contains "$output" "over 1 GWh"
    run -2 sjoule trace each.csv --idle-floor much
    run -2 sjoule trace
}

@test "an idle level after a load is a ghost on a known model, and an unconfirmed floor on another" {
    for model in 'NVIDIA A100-SXM4-80GB' 'Mystery GPU'; do
        awk -v name="$model" 'BEGIN { print "time_s,name,power_w,util_pct"
            for (t = 0; t < 960; t++) print t "," name "," (t < 300 ? "390,100" : "147,0") }' \
            >"$BATS_TEST_TMPDIR/${model%% *}.csv"
    done
    facts() { sjoule trace --json "$1" | jq -c '.devices[0] | [.idle_floor_w, .idle_floor_source, .anomalies[].excess_w]'; }
    same "$(facts "$BATS_TEST_TMPDIR/NVIDIA.csv")" '[62,"table",85]'
    same "$(facts "$BATS_TEST_TMPDIR/Mystery.csv")" '[147,"unconfirmed"]'
    contains "$(sjoule trace "$BATS_TEST_TMPDIR/Mystery.csv" | xargs -0 | tr -s ' \n' ' ')" \
        "147 W, going by this log alone. A ghost at that level would look the same"
}
