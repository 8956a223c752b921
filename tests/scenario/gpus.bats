#!/usr/bin/env bats
# GPU jobs on each simulated machine that has meters.

load helper

LOAD='sjoule-sim-load 6'

start_node() {
    add_node n1 --profile "$1"
    start_settled_collector n1
}

# pair FIRST SECOND: two jobs of one GPU each, whose commands begin together.
pair() {
    first=$(submit --gpus=1 --wrap "$(idle_around "$1")")
    second=$(submit --gpus=1 --wrap "$(idle_around "$2")")
    await_final "$first" "$second"
}

gpu_of() { sql "SELECT gpu_index FROM job_gpus WHERE job_id = $1"; }

# whole_node_is_true PROFILE GPUS SCOPE DEVICES: DEVICES are those under its GPU meters.
whole_node_is_true() {
    local id
    start_node "$1"
    id=$(submit --exclusive "--gpus=$2" --wrap "$(idle_around "srun $LOAD")")
    await_final "$id"
    job_is "$id" "state, source, scope, coverage_pct" "COMPLETED|measured|$3|100.00"
    holds "$(job_drew "$id" 'gpu.*') > 6 * 700"
    agrees "$1, node" "$(job "$id" energy_j)" "$(job_drew "$id")"
    [ -z "${4:-}" ] || agrees "$1, GPUs" "$(job "$id" gpu_j)" "$(job_drew "$id" "$4")"
    sql_is "SELECT sum(energy_j) FROM job_gpus WHERE job_id = $id" "$(job "$id" gpu_j)"
    books_balance
}

@test "4 H100 and their Xeons, whose models and meters go on record" {
    whole_node_is_true h100 4 parts 'gpu.*'
    box sjoule report --methods -j "$(sql 'SELECT max(job_id) FROM jobs')" --json | jq -e '.methods
        | .meters == ["nvml", "powercap"] and [.gpus[].model] == ["nvidia_h100_80gb_hbm3"]
          and (.cpus[0].model | test("Xeon"))'
}
@test "a MIG GPU counts once" { whole_node_is_true h100-mig 5 parts 'gpu.*'; }
@test "Cray's node contains its MI250X cards" { whole_node_is_true cray-mi250x 8 node 'gpu.*'; }
@test "an MI250X card counts once for its two dies" { whole_node_is_true mi250x 8 parts 'gpu.*'; }
@test "RAPL is not added to an MI300A" { whole_node_is_true mi300a 4 parts '.*'; }
@test "Grace is not added to its GH200 module" { whole_node_is_true gh200 1 parts; }

@test "a job gets its own GPU's energy, though minor numbers and NVML's order differ" {
    start_node h100
    pair "$LOAD" "$LOAD --busy 0.6"
    for id in "$first" "$second"; do
        agrees "job $id" "$(job "$id" gpu_j)" "$(job_drew "$id" "gpu$(gpu_of "$id")")"
        sql_is "SELECT source FROM job_gpus WHERE job_id = $id" measured
    done
    holds "$(job "$first" gpu_j) > 1.3 * $(job "$second" gpu_j)"
    books_balance
}

@test "where only GPUs have meters, a job without one has no energy figure, and not 0 J" {
    set_config Sensors=nvml
    start_node h100
    on_gpu=$(submit --gpus=1 --wrap "$(idle_around "$LOAD")")
    on_cpu=$(submit -n 1 --wrap 'sjoule-sim-busy sleep 8')
    await_final "$on_gpu" "$on_cpu"
    agrees "the GPU's job" "$(job "$on_gpu" energy_j)" "$(job_drew "$on_gpu" gpu0)"
    job_is "$on_cpu" 'energy_j, source, scope' '||'
    contains "$(box sjoule eff "$on_cpu")" "Energy     unknown: what it held has no meter"
    books_balance
}

# adds_up PROFILE WATTS: one job loads its GPU by so much and uses no core, and the other does the
# opposite. Sets `share` to what the first got of the energy that it caused.
adds_up() {
    local busy_j other_j
    start_node "$1"
    pair "$LOAD" "sjoule-sim-busy sleep 6"
    same "$(gpu_of "$first") $(gpu_of "$second")" "0 1"
    busy_j=$(job_drew "$first" gpu0)
    other_j=$(job_drew "$second" gpu1)
    agrees "$1, both jobs" "$(job "$first" gpu_j) + $(job "$second" gpu_j)" "$busy_j + $other_j"
    sql_is "SELECT DISTINCT source FROM job_gpus" shared
    share="(1 - ($(job "$second" gpu_j) - $other_j) / (6 * $2))"
    books_balance
}

# Activity is sampled each second, so one of the load's six may be split by slices.
@test "two jobs on one MI250X card add up to it, split by GPU activity" {
    adds_up mi250x "(280 - 45)"
    holds "$share > 1 - 0.5 / 6 - 0.01"
}

@test "and so they do on Cray's meter for that card" {
    adds_up cray-mi250x "(280 - 45)"
    holds "$share > 1 - 0.5 / 6 - 0.01"
}

@test "two jobs on one MIG GPU add up to it, split by slices" {
    adds_up h100-mig "(700 - 70) * 4 / 7"
    holds "abs($share - 4 / 7) < 0.01"
}

@test "two jobs on MI300A sockets each get their own GPU's work" {
    start_node mi300a
    pair "$LOAD" "$LOAD --busy 0.6"
    for id in "$first" "$second"; do
        # Each holds half of the node's cores, and so a part of the other sockets too.
        near "$(job "$id" gpu_j)" "$(job_drew "$id" "gpu$(gpu_of "$id")|cpu[01]")" 3
    done
    books_balance
}
