#!/usr/bin/env bats
# libsjoule in each language, and the phases of sjoule run and sjoule trace. It needs no sandbox.
# shellcheck disable=SC2016,SC2154 # jq expands its own variables; bats sets $stderr

load helper

setup_file() {
    export PKG_CONFIG_PATH=$SJOULE_PREFIX/lib/pkgconfig EXAMPLES=$CHECKOUT/accounting/marks/examples
    read -ra link < <(pkg-config --cflags --libs sjoule)
    cc -O1 -pthread "$CHECKOUT/tests/system/marker.c" "${link[@]}" -o "$BATS_FILE_TMPDIR/marker"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir bare
    export SJOULE_CONF=$PWD/absent.conf PATH=$BATS_FILE_TMPDIR:$PATH
    read -ra link < <(pkg-config --cflags --libs sjoule)
}

measure() { sjoule run --sysroot bare --json -o report.json "$@"; }
report() { jq -cr "$PLAIN | $1" report.json; }
phase() { report ".phases[] | select(.phase == \"$1\") | $2"; }

# series FLOPS COMMAND...: each example calls "terms" six times inside "sum".
series() {
    measure "${@:2}" >/dev/null
    same "$(report '[.flops, .flops_source, [.phases[].phase]]')" \
        "[$1,\"declared\",[\"(unmarked)\",\"sum\",\"sum/terms\"]]"
    same "$(phase sum/terms '[.occurrences, .flops]')" "[6,$1]"
}

@test "C++ marks its phases" {
    command -v c++ >/dev/null || skip "needs a C++ compiler"
    c++ -O1 "$EXAMPLES/series.cpp" "${link[@]}" -o series
    series 333333000 ./series
}

@test "Fortran marks its phases" {
    command -v gfortran >/dev/null || skip "needs gfortran"
    gfortran -O1 "$(pkg-config --variable=fortran sjoule)" "$EXAMPLES/series.f90" "${link[@]}" -o series
    series 333333000 ./series
    same "$(phase sum '[.work, .work_unit]')" '[6,"series"]'
}

@test "Python marks its phases" {
    command -v python3 >/dev/null || skip "needs Python"
    PYTHONPATH=$(pkg-config --variable=pythondir sjoule) series 3333330 python3 -B "$EXAMPLES/series.py"
}

@test "outside a job marks do nothing, whatever the environment names" {
    echo precious >file
    run -0 env SJOULE_MARKS=file SJOULE_MARKS_FD=1:1:0 SJOULE_MARKS_NOTE=file sh -c \
        'marker && sjoule mark --flops 1e9 name && sjoule mark --end'
    same "$output$(cat file)" precious
    run -2 sjoule mark
    run -2 sjoule mark two names
    run -2 sjoule mark --flops many
    contains "$output" '"many" is not a count'
}

@test "a mark does not wait for a pipe that nobody reads" {
    mkfifo pipe
    SJOULE_MARKS=pipe marker flood 20000
}

@test "unbalanced marks end with their thread or process, and dropped ones are counted" {
    measure marker
    same "$(report '[.phases[].phase | select(startswith("d/") | not)] | join(" ")')" \
        "(unmarked) outer outer/(unnamed) d thread child"
    same "$(phase '(unmarked)' .dropped_marks)" 5
    holds "$(phase '(unmarked)' .duration_s) >= 0.3"
}

@test "the end of an outer phase also ends those that were too deep" {
    measure marker leak
    same "$(phase write .occurrences) $(phase '(unmarked)' .dropped_marks)" "1 13"
}

@test "in a flood, each mark is taken or is counted as dropped" {
    cost=$(measure marker flood 200000 drain)
    calls=$(phase tick .occurrences) dropped=$(phase '(unmarked)' .dropped_marks)
    echo "# $cost us of CPU time a mark; $calls phases taken, $dropped marks dropped" >&3
    holds "$calls > 1000 && $calls <= 200000"
    holds "$calls + $dropped >= 200000 && $dropped <= 400000 - $calls"
}

@test "blank gflops cells do not lower a phase's CEI" {
    awk 'BEGIN { print "time_s,power_w,gflops"
        for (t = 0; t < 100; t++) { w = t < 30 ? 100 : 300; print t "," w "," (t > 40 && t < 80 ? "" : 2 * w) } }' |
        sjoule trace --json - >report.json
    same "$(report '[.devices[0].phases[].cei_gflop_per_j * 100 | round]')" '[200,200]'
}

@test "real step traces are idle, load and idle" {
    need_shared
    for card in A100 3090; do
        sjoule trace --json "$SHARED/data/nvidia-smi/step_${card}_nvsmi.csv" >report.json
        same "$(report '[.devices[0].phases[].kind]')" '["idle","GPU","idle"]'
        echo "# $card: $(report '[.devices[0].phases[] | [.start_s, .end_s, .mean_power_w]]')" >&3
        near "$(report '.devices[0].phases[1] | .end_s - .start_s')" 6 10
    done
}

@test "real jobs on Emmy reach 0.99 GFLOP/J at 91% coverage" {
    need_shared
    for job in 1 2; do
        gzip -dc "$SHARED/data/jobs/emmy-timeseries.csv.gz" | awk -F, -v job="$job" '
            NR == 1 { print "device,time_s,power_w,ipc,gflops" }
            $1 == job { print $2 "," 60 * $3 "," $6 "," $7 "," $12 }' |
            sjoule trace --json - >report.json
        cei=$(report '.devices | (map(.cei * .energy_j) | add) / (map(.energy_j) | add)')
        coverage=$(report '.devices | (map(.coverage_pct) | add) / length')
        echo "# job $job: $cei GFLOP/J, $coverage% covered" >&3
        near "$cei" 0.99 2
        near "$coverage" 91 1
    done
}
