#!/usr/bin/env bats
# Old, steady jobs and empty nodes are sampled less often, and their figures stay right.

load helper

setup() { begin_scenario CheckpointInterval=15min; }

# A job is sampled sparsely from 2,100 s on, or a few seconds later.
OLD=2120

is_dense() { same "$(collector .sparse)" false; }
power() { sql "SELECT power_w FROM job_power WHERE job_id = $1"; }
plus() { awk "BEGIN { printf \"%.6f\", $1 + $2 }"; }
true_watts() { drawn n1 "$(plus "$(now)" -2)" "$(plus "$(now)" -1)"; }
ledgers_sent() { zcat -f "$BOX"/nodes/n1/spool/archive/* | grep -c '"ledger"'; }

# stays_fresh SECONDS
stays_fresh() {
    for _ in $(seq "$1"); do
        sql_is 'SELECT age_s < 10 AND power_w > 0 FROM node_power' t
        pass 1
    done
}

@test "an old job keeps its energy, its live reading and its phases" {
    add_node n1 --profile h100
    start_settled_collector n1
    # The loads begin at different moments between two sparse samples.
    id=$(submit --exclusive --gpus=4 --wrap "sleep $OLD; sleep 20
        for _ in 1 2; do date +%s.%6N >>steps; sjoule-sim-load 151.3; date +%s.%6N >>steps; sleep 151.3; done
        sjoule mark last; date +%s.%6N >marked; sjoule-sim-load 5; sleep 2")
    pass 2000
    is_dense
    pass $((OLD - 2000))
    stays_fresh 19
    for _ in 1 2 3 4; do
        is_sparse
        pass 1
        stays_fresh 10
        near "$(power "$id")" "$(true_watts)" 1
        is_dense
        pass 140.3
    done
    await_final "$id"
    agrees "the job" "$(job "$id" energy_j)" "$(job_drew "$id")" 0.01
    is_whole "$id"
    agrees "the marked phase" "$(sql "SELECT energy_j FROM phases WHERE phase = 'last'")" \
        "$(drawn n1 "$(cat "$BOX/work/marked")" "$(job "$id" 'extract(epoch FROM end_time)')")"
    books_balance

    mapfile -t found < <(sql "SELECT extract(epoch FROM start_time) + unnest(ARRAY[start_s, end_s])
                              FROM phase_spans JOIN jobs USING (job_id) WHERE kind = 'GPU' ORDER BY 1")
    mapfile -t steps <"$BOX/work/steps"
    for i in "${!steps[@]}"; do
        echo "# a boundary of a phase is $(plus "${found[i]}" "-${steps[i]}") s from the truth (simulated)" >&3
        holds "abs(${found[i]} - ${steps[i]}) <= 4.5"
    done
    sql_is "SELECT max(resolution_s) = 4.5 FROM auto_phases WHERE kind = 'GPU'" t
}

@test "old jobs keep their shares when work passes between them, and when one is suspended" {
    add_node n1
    start_settled_collector n1
    first=$(submit --wrap "sjoule-sim-busy sleep $OLD; sleep 140")
    second=$(submit --wrap "sleep $OLD; sjoule-sim-busy sleep 140; sleep 300")
    pass $((OLD - 1))
    is_sparse
    pass 11
    # The node draws the same as before.
    is_dense
    near "$(power "$first")" 50 1
    near "$(power "$second")" 110 1
    await_final "$first"
    agrees "the first job" "$(job "$first" energy_j)" "50 * ($OLD + 140) + 60 * $OLD" 0.01

    pass 135
    is_sparse
    box scontrol suspend "$second"
    other=$(submit -n 2 --wrap 'sjoule-sim-busy sleep 7')
    await_final "$other"
    box scontrol resume "$second"
    is_true "$other"

    pass 135
    is_sparse
    before=$(now)
    box scontrol suspend "$second"
    pass 20
    is_dense
    box scontrol resume "$second"
    alone=$(plus "$(now)" "-$before")
    await_final "$second"
    holds "abs($(job "$second" suspended_s) - $(job "$other" elapsed_s) - $alone) <= 7"
    books_balance
}

@test "an empty node is sampled sparsely until a job comes, a meter fails or a ghost appears" {
    add_node n1 --profile h100
    start_settled_collector n1
    pass 302
    is_sparse
    id=$(submit --exclusive --gpus=4 --wrap 'sjoule-sim-load 2; sleep 1.3')
    pass 0.1
    is_dense
    await_final "$id"
    is_true "$id"

    pass 310
    is_sparse
    fault n1 package-0 freeze
    pass 10
    is_dense
    fault n1 package-0 none
    pass 140
    is_sparse

    await_final "$(submit --gpus=1 --wrap 'sjoule-sim-load --lock 1')"
    pass 320
    sql_is 'SELECT state FROM ghost_events' open
    is_dense
    books_balance
}

@test "sparse samples make checkpoints no rarer, and the live reading no older" {
    add_node n1
    set_config CheckpointInterval=1min
    start_settled_collector n1
    pass 400
    is_sparse
    stays_fresh 70
    first=$(ledgers_sent)
    pass 3600
    is_sparse
    # Each of the four quarter-hours ends with a record of its own.
    holds "abs($(ledgers_sent) - $first - 64) <= 1"
    books_balance
}

@test "the live reading stays fresh, whenever in its cycle samples become sparse" {
    add_node n1
    start_settled_collector n1
    # Each pause moves the node's last reading against the moment at which it has been steady enough.
    for pause in 0 1 2 3 4 5; do
        await_final "$(submit --wrap "sleep $((20 + pause))")"
        pass 290
        is_dense
        stays_fresh 24
        is_sparse
    done
}

@test "a set SampleInterval and a power limit each keep their pace" {
    add_node n1
    start_collector n1
    pass 310
    is_sparse
    for setting in SampleInterval=1s PowerLimit=4000; do
        sed -i '/^SampleInterval=/d' "$BOX/etc/sjoule.conf"
        configure n1 $setting
        pass 310
        is_dense
    done
}

@test "an old job under frequency control is sampled densely" {
    add_node n1 --profile amd-pstate
    submit --exclusive --echo-dvfs --wrap 'sleep 2400'
    pass $OLD
    is_dense
}
