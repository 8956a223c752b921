#!/usr/bin/env bats
# What a newcomer runs first, and the examples in the docs.

load helper

teardown() { stop_box; }

@test "the quickstart runs an MPI job and two that share a node, and prints their energy" {
    await_time_left 180 86400 # its listing begins at midnight
    run -0 "$CHECKOUT/contrib/quickstart" --prefix "$SJOULE_PREFIX"
    contains "$output" "pi is about 3.1"
    contains "$output" "Covers     2 of 2 nodes"
    for name in pi busy asleep; do
        grep -Eq "^[0-9]+ +$name +COMPLETED .* 0\.0*[1-9][0-9]* " <<<"$output"
    done
    holds "$(grep -v '^Installing' <<<"$output" | wc -L) <= 80"
}

@test "the example configuration works" {
    start_box --nodes 1
    sed 's/^#\([A-Z][A-Za-z]*=\)/\1/' "$CHECKOUT/contrib/sjoule.conf.example" >"$BOX/example.conf"
    echo Server=127.0.0.1:1 >>"$BOX/example.conf"
    run box sjoule doctor --json -f "$BOX/example.conf"
    same "$(jq -r '.checks[0].status' <<<"$output")" ok
}
