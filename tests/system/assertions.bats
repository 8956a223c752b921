#!/usr/bin/env bats
# The helpers that all other tests rest on must be able to fail.

load helper

@test "holds takes numbers in any form that jq and psql print" {
    holds "abs(-1.5e-3 - -2) < 2 && .5 * 4 == 2 && 3 - 1 > 0"
    run ! holds "2 < 1"
}

@test "holds fails on a missing figure, on either side of a bound" {
    local figure
    for figure in null nan NaN '' '"3"'; do
        run ! holds "$figure <= 5"
        run ! holds "-5 <= $figure"
        run ! holds "$figure - 3 < 1"
        run ! holds "abs($figure - 3) < 9"
        run ! holds "abs(3 - $figure) < 9"
        run ! holds "abs($figure) < 9"
        run ! holds "2 * $figure + 1 < 9"
    done
}

# bats ends a test at a failed command, but not at one that stands before && in a list.
@test "no test goes on after a service failed to stop" {
    run ! grep -nE '^[^#]*sandbox down [^;]*&& *sandbox up' "$BATS_TEST_DIRNAME"/[b-z]*.bats
}
