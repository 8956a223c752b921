#!/usr/bin/env bats
# Who pays when a meter is silent or wrong, and when jobs or steps share a GPU.

load helper

start_node() {
    add_node n1 "$@"
    start_settled_collector n1
}

step_j() { sql "SELECT $3 FROM steps WHERE job_id = $1 AND step_id = '$2'"; }
gpu_is() { sql_is "SELECT $2 FROM job_gpus WHERE job_id = $1" "$3"; }
phases_add_up() { job_is "$1" "energy_j = (SELECT sum(energy_j) FROM phases WHERE job_id = $1)" t; }

cluster_doctor() {
    printf '#!/bin/sh\necho "n1|main|idle"\n' | install /dev/stdin "$WORLD/bin/sinfo"
    box sjoule doctor --cluster | tr -s ' \n' ' '
}

silence_first_card() {
    fault n1 accel0 vanish
    fault n1 amdgpu0 vanish
}

# The host idles at 220 W, of which each job's core has half.
gpu_job_beside_cpu_job() {
    gpu=$(submit --gpus=2 --wrap 'sjoule-sim-load 10')
    cpu=$(submit --wrap 'sleep 10')
    await_final "$gpu" "$cpu"
    agrees "the GPU job" "$(job "$gpu" energy_j)" "$(job_drew "$gpu" 'gpu[01]') + 110 * $(job "$gpu" elapsed_s)" "$1"
    near "$(job "$cpu" mean_power_w)" 110 "$1"
    job_is "$gpu" 'source, gpu_j > 5000' 'estimated|t'
    job_is "$cpu" gpu_j 0.000000
    gpu_is "$gpu" 'DISTINCT source' estimated
    books_balance
}

@test "a silent GPU meter inside the node's is charged to the GPU's holder, as an estimate" {
    start_node --profile cray-mi250x
    silence_first_card
    pass 3
    gpu_job_beside_cpu_job 2
    contains "$(cluster_doctor)" "1 with a GPU whose meter cannot be read: n1"
}

@test "a GPU's work that a slow node meter shows late is not charged to a CPU job" {
    start_node --profile cray-mi250x --sensor node:delay=5000
    cpu=$(submit --wrap 'sjoule-sim-busy sleep 60')
    submit --gpus=4 --wrap 'for burst in 1 2; do sjoule-sim-load 15; sleep 15; done'
    await_final "$cpu"
    holds "$(job "$cpu" mean_power_w) < 1.1 * 113.5"
    books_balance
}

@test "and so it is if the collector has never seen that meter work" {
    add_node n1 --profile cray-mi250x
    silence_first_card
    gpu_job_beside_cpu_job 10
}

@test "a sleeping shard pays for its part of the idle GPU, and is not busy" {
    add_node n1 --profile h100
    echo shard_total=32 >>"$BOX/nodes/n1/slurm"
    start_settled_collector n1
    works=$(submit --gres=shard:7 --wrap 'sjoule-sim-load --gpus 0 12')
    sleeps=$(submit --gres=shard:1 --wrap 'sleep 10')
    await_final "$works" "$sleeps"
    agrees "the sleeper" "$(job "$sleeps" gpu_j)" "70 / 8 * $(job "$sleeps" elapsed_s)" 2
    gpu_is "$sleeps" 'busy_pct, never_used' '0.0|t'
    gpu_is "$works" 'busy_pct > 90' t
    books_balance
}

@test "steps get a GPU's work by what their processes did" {
    start_node --profile h100
    id=$(submit --gpus=1 --wrap 'srun --gres=none sleep 6 & sjoule-sim-load 6; wait
                                 srun sleep 6 & sleep 0.1; srun sjoule-sim-load 6; wait')
    await_final "$id"
    same "$(step_j "$id" 0 'gpu_j = 0')" t
    holds "$(step_j "$id" batch gpu_j) > 4100"
    holds "$(step_j "$id" 1 gpu_j) < 6 * 70"
    books_balance
}

@test "a job that follows a busy one at once is seen never to use its GPU" {
    start_node --profile h100
    box sh -c 'sbatch -W --gpus=1 --wrap "sjoule-sim-load 3.5"; sbatch -W --gpus=1 --wrap "sleep 8"'
    await_final 1 2
    gpu_is 2 'busy_pct, never_used' '0.0|t'
    job_is 1 ghost_j 0
    job_is 2 'coalesce(flops, 0)' 0
    box sh -c 'sbatch -W --gpus=1 --wrap "sjoule-sim-load 3.5"
               sbatch -W --gpus=1 --wrap "sjoule-sim-load 0.8; sleep 3"'
    await_final 3 4
    gpu_is 4 never_used f
}

@test "a counter that returns after more than a minute pays the job, also across a restart" {
    start_node --profile h100
    id=$(submit --exclusive --gpus=4 --wrap "$(idle_around 'srun sjoule-sim-load 85')")
    pass 4
    fault n1 'nvml*' vanish
    pass 70
    kill_worker n1
    pass 5
    fault n1 'nvml*' none
    await_final "$id"
    agrees "the job" "$(job "$id" energy_j)" "$(job_drew "$id")"
    job_is "$id" 'source, coverage_pct' 'measured|100.00'
    job_is "$id" "gpu_j = (SELECT sum(energy_j) FROM job_gpus)" t
    phases_add_up "$id"
    books_balance
}

@test "it pays a job that has long ended, in that job's own quarter-hour" {
    start_node --profile h100
    fault n1 'nvml*' vanish
    id=$(submit --gpus=1 --wrap 'sjoule-sim-load 20')
    await_final "$id"
    job_is "$id" 'gpu_j IS NULL, coverage_pct < 60' 't|t'
    pass 900
    fault n1 'nvml*' none
    eventually job_is "$id" 'gpu_j > 0' t
    agrees "its GPU" "$(job "$id" gpu_j)" "$(job_drew "$id" gpu0)" 3
    job_is "$id" 'source, coverage_pct, state, estimate_error_j' 'estimated|100.00|COMPLETED|'
    sql_is "SELECT bool_and(quarter <= (SELECT end_time FROM jobs)) FROM job_quarters" t
    phases_add_up "$id"
    books_balance
}

# doubted REASON SIMULATOR_OPTION...: the collector starts with the job.
doubted() {
    add_node n1 "${@:2}"
    id=$(submit --exclusive --wrap 'sleep 40')
    await_final "$id"
    contains "$(job "$id" energy_doubt)" "on n1, $1"
    contains "$(sql 'SELECT meter_doubt FROM node_estimates')" "$1"
    books_balance
}

@test "a node meter that shows 50 kW is not billed, and doctor names it" {
    doubted "the meter node shows 50" --profile cray-mi250x --sensor node:offset=50000
    agrees "its parts" "$(job "$id" energy_j)" "$(job_drew "$id" 'gpu.*|cpu0|core0|mem0')" 1
    job_is "$id" scope parts
    contains "$(cluster_doctor)" "on n1, the meter node shows 50"
}

@test "nor is it on a virtual processor" {
    doubted "the meter node shows 50" --profile cray --sensor node:offset=50000
    holds "$(job "$id" energy_j) <= $(job_drew "$id")"
}

@test "nor is one that shows less than its parts" {
    add_node n1 --profile cray-mi250x --sensor node:gain=0.03
    rm "$BOX"/nodes/n1/sim/sys/cray/pm_counters/power
    job_id=$(submit --exclusive --wrap 'sleep 20')
    await_final "$job_id"
    contains "$(job "$job_id" energy_doubt)" "meter node"
    holds "$(job "$job_id" energy_j) > 0.83 * $(job_drew "$job_id")"
    books_balance
}

@test "a counter that disagrees with its power reading gives way to that" {
    doubted "the counter of the meter gpu0 gains" --profile h100 --sensor nvml0:gain=0.1
    agrees "the job" "$(job "$id" energy_j)" "$(job_drew "$id")" 1
    job_is "$id" source estimated
}

@test "a job outside Partitions that began before the collector is not billed to its neighbour" {
    set_config Partitions=main
    add_node n1
    other=$(submit -p debug --wrap 'sjoule-sim-busy sleep 600')
    pass 3
    same "$(ls "$BOX/nodes/n1/run/inbox")" ""
    id=$(submit --wrap 'sjoule-sim-busy sleep 1; sleep 9')
    await_final "$id"
    # Its core's half of 100 W, and a second of work. No idle power is known yet.
    holds "$(job "$id" energy_j) < 600"
    kill_collector n1
    box scancel "$other"
    await_end "$other"
    alone=$(submit --exclusive --wrap 'sleep 10')
    await_final "$alone"
    is_true "$alone"
    sql_is "SELECT count(*) FROM jobs" 2
    books_balance
}
