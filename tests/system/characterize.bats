#!/usr/bin/env bats
# sjoule sensors --characterize when it is cut short. Its figures are checked in tests/scenario.

load helper
load simulator

teardown() { end_simulation; }

@test "an interrupt leaves no load behind" {
    simulate --profile rapl
    # shellcheck disable=SC2016 # the inner shell expands these
    sjoule sensors --characterize -- sh -c 'sleep 1000 & echo $! >"$0"; wait' \
        "$BATS_TEST_TMPDIR/child" 3>&- &
    local driver=$!
    eventually test -s "$BATS_TEST_TMPDIR/child"
    kill "$driver"
    if wait "$driver"; then false; fi
    has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }
    eventually has_ended "$(<"$BATS_TEST_TMPDIR/child")"
}

@test "a failure names its cause" {
    simulate --profile rapl
    run -1 sjoule sensors --characterize -- /nonexistent
    contains "$output" "cannot run /nonexistent"
    run -1 sjoule sensors --characterize -- sh -c 'exit 3'
    contains "$output" "sh failed with status 3"
    simulate --profile vm
    run -1 sjoule sensors --characterize
    contains "$output" "no meter that can be used"
}
