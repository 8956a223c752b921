#!/usr/bin/env bats
# Ways in which particular meters and drivers behave.

load helper

@test "bursts that keep step with the samples are not lost on Grace's meters" {
    add_node n1 --profile cppc
    start_settled_collector n1
    id=$(submit --exclusive --energy-counters=off --wrap \
        "$(idle_around 'for i in {1..20}; do sjoule-sim-load --cores 20 0.25; sleep 0.75; done')")
    await_final "$id"
    is_true "$id"
    is_whole "$id"
    books_balance
}

@test "the collector lets go of a GPU without persistence mode after a job that changed its limit" {
    local state=$BOX/nodes/n1/sim/state before
    add_node n1 --profile h100
    touch "$state"/unpersistent{0,1,2}
    start_settled_collector n1
    before=$(worker n1)
    # set_limit GPU
    set_limit() {
        await_final "$(submit --gpus=4 --wrap "echo 300000 >$HERE/nodes/n1/sim/state/limit$1; sleep 1")"
        pass 2
    }
    set_limit 3
    same "$(worker n1)" "$before"
    set_limit 0
    eventually was_replaced n1 "$before"
    has_logged n1 "gpu0, which has no persistence mode"
    books_balance
}
