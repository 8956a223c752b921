#!/usr/bin/env bats
# The check of includes that tests/lint runs, on the tree and on copies with one mistake each.

load helper

setup() {
    cp -r "$CHECKOUT"/{accounting,common,controller,spank} "$BATS_TEST_TMPDIR"
    cd "$BATS_TEST_TMPDIR" || return
}

# refuses FILE HEADER MESSAGE
refuses() {
    echo "#include \"$2\"" >>"$1"
    run -1 "$CHECKOUT/tests/layers" .
    contains "$output" "$3"
}

@test "the tree has no upward include and no circle, nor has a new feature that uses the node" {
    mkdir accounting/fresh
    echo '#include "accounting/node/loop.h"' >accounting/fresh/module.c
    run -0 "$CHECKOUT/tests/layers" .
    same "$output" ""
}

@test "the ledger may not include a feature" {
    refuses accounting/ledger/ledger.c accounting/ghost/detector.h "not in a layer below it"
}

@test "a feature may not include another" {
    refuses accounting/dvfs/module.c accounting/phases/work.h "not in a layer below it"
}

@test "a relative path cannot hide an include" {
    refuses accounting/ledger/ledger.c ../ghost/detector.h "not a path from the top"
}

@test "headers may not include each other" {
    refuses accounting/node/node.h accounting/node/loop.h "headers include each other in a circle"
    contains "$output" "  accounting/node/loop.h"
}

@test "folders may not include each other" {
    refuses common/file.c common/protocol/rundir.h "folders include each other in a circle"
}
