#!/usr/bin/env bats
# sjoule run, with no Slurm and no server. Its figures are checked in tests/scenario.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own variables; bats sets $stderr

load helper
load simulator

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir bare
    export SJOULE_CONF=$PWD/absent.conf
}

teardown() { end_simulation; }

field() { jq -r "$PLAIN | $1" report.json; }
bare() { sjoule run --sysroot bare "$@"; }

@test "counters that never move give no figure, and not 0 J" {
    simulate
    sjoule-sim-fault '*' freeze
    sjoule run --json true >report.json
    same "$(field '[.energy_j, .source, .coverage_pct, .components[]] | @json')" \
        "[null,null,0,null,null,null,null]"
}

@test "the command keeps its input, output and options" {
    run -0 --separate-stderr bare tr -d x <<<axb
    same "$output" ab
    contains "$stderr" "Source     estimated; "
    run -0 --separate-stderr bare --json -- echo first
    same "${lines[0]}$stderr" first
    jq -e '.elapsed_s > 0' <<<"${lines[1]}"
    run -0 bare -o report.txt ls /proc/self/fd
    same "$output" "$(ls /proc/self/fd)"
    grep Energy report.txt
    same "$(bare grep '^Sig[BI]' /proc/self/status)" "$(grep '^Sig[BI]' /proc/self/status)"
}

@test "it passes on the command's exit status" {
    run -7 bare sh -c 'exit 7'
    run -137 bare sh -c 'kill -KILL $$'
    mkdir -m 0 closed
    PATH=$PWD/closed:$PATH run -127 bare no-such-command
    same "$output" "sjoule: cannot run no-such-command: No such file or directory"
    rmdir closed
    touch plain-file
    PATH=$PWD:$PATH run -126 bare plain-file
    run -7 bash -c "trap '' CHLD; exec sjoule run --sysroot bare sh -c 'exit 7'"
    run -7 bare -o /dev/full sh -c 'exit 7'
    run -1 bare -o /dev/full true
}

@test "it forwards a signal, and still reports" {
    sjoule run --sysroot bare --json -o report.json sh -c 'touch began; exec sleep 60' 3>&- &
    eventually test -e began
    kill -TERM $!
    wait $! || status=$?
    same "$status $(field .exit_status)" "143 143"
}

@test "Ctrl-C ends the command, and the report still comes" {
    command -v script >/dev/null || skip "needs script(1) for a terminal"
    press() { eventually test -e began && printf '\3' && eventually test -s report.json; }
    press | env --default-signal=INT script -qec \
        "exec sjoule run --sysroot bare --json -o report.json sh -c 'touch began; exec sleep 60'" \
        /dev/null || status=$?
    same "$status $(field .exit_status)" "130 130"
}

@test "memory stays flat" {
    need_plain_memory
    simulate --profile mi300a --update 2
    resident='awk "/^RssAnon/ { print \$2 }" /proc/$PPID/status'
    run -0 --separate-stderr sjoule run --interval 1ms sh -c \
        "sleep 3.2; $resident; for i in 1 2 3; do sleep 2; $resident; done"
    # Keeping each update would take 24 bytes x 500 x 4 meters x 2 s = 96 kB.
    # A leak shows in each of the three growths, and a stall on a busy machine in only one.
    holds "$(for i in 1 2 3; do echo $((lines[i] - lines[i - 1])); done | sort -n | sed -n 2p) < 40"
}

@test "mistakes are refused before the command starts" {
    run -2 sjoule run
    run -2 bare --interval 0.5ms touch ran
    contains "$output" "1ms to 30s"
    run -1 bare -o no/such/folder touch ran
    run -1 sjoule run --sysroot absent touch ran
    echo Sensors=wishful >"$SJOULE_CONF"
    run -1 bare touch ran
    contains "$output" absent.conf:1
    [ ! -e ran ]
}
