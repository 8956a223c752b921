#!/usr/bin/env bats
# Frequency control of simulated GPUs through Slurm. tests/scenario has longer jobs, and the rest.

load helper
load faults
load gpu_dvfs

# Slots are drawn from the time of day, so with noisy work or coarse meters a 98% interval would miss
# by chance. The scenarios have both, on a clock that repeats.
setup_file() {
    start_box --nodes 4 --simulate='h100,mi250x --noise 0 --update 10' --set CheckpointInterval=2s
}
teardown_file() { stop_box; }

teardown() {
    show_logs
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail "$BOX"/work/slurm-*.out "$BOX"/nodes/*/sim/limits || :
    box scancel --me
    eventually queue_is_empty
}

# start_on NODE R MEMORY_SHARE SECONDS: a job that has all of the node's GPUs.
start_on() {
    local gpus=4
    [[ $1 == n[13] ]] || gpus=8
    submit -w "$1" --exclusive "--gpus=$gpus" "--echo-dvfs=$2" --wrap "sjoule-sim-work --gpu --memory $3 $4"
}

has_watched() { dvfs_is "$1" "watched_s >= $2" t; }

@test "memory-bound jobs save GPU energy, compute-bound ones keep their budget, and the reports are true" {
    ids=("$(start_on n1 0.9 1 60)" "$(start_on n2 0.9 1 60)" "$(start_on n3 0.9 0 60)" "$(start_on n4 0.9 0 60)")
    for seconds in 15 30 45; do eventually has_watched "${ids[3]}" $seconds; done
    await_final "${ids[@]}"
    for id in "${ids[@]}"; do report_is_true "$id"; done
    for id in "${ids[@]:0:2}"; do
        dvfs_is "$id" applied t
        holds "$(truly "$id" gpu_saving_pct) > 3"
    done
    for node in n1 n2 n3 n4; do gpus_are_as_they_were $node; done
    books_balance
}

@test "a job or a step with --gpu-freq is left alone" {
    local work='sjoule-sim-work --gpu --memory 1 5'
    ids=("$(submit -w n1 --gpus=1 --echo-dvfs=0.5 --gpu-freq=high --wrap "$work")"
        "$(submit -w n3 --gpus=1 --echo-dvfs=0.5 --wrap "srun --gpu-freq=high $work")")
    # Here it is only an argument of the step's command.
    other=$(submit -w n2 --gpus=1 --echo-dvfs=0.5 --wrap "srun echo --gpu-freq=high")
    await_final "${ids[@]}" "$other"
    for id in "${ids[@]}"; do gpus_left_alone "$id" "with --gpu-freq"; done
    gpus_left_alone "$other" ""
}

is_stopped() { box ps -o stat= -p "$1" | grep -q T; }

# Kills both of a node's collector processes at a moment when its GPUs are slow.
kill_while_slowed() {
    local pids
    gpus_are_slowed "$1" || return
    pids=("$(cat "$BOX/nodes/$1/run/lock")" "$(cat "$BOX/nodes/$1/run/worker")")
    box kill -STOP "${pids[@]}"
    eventually is_stopped "${pids[1]}"
    gpus_are_slowed "$1" || { box kill -CONT "${pids[@]}" && return 1; }
    box kill -KILL "${pids[@]}"
}

@test "after kill -9 of the whole collector, the next job finds every clock as it was" {
    ids=("$(start_on n1 0.5 1 600)" "$(start_on n2 0.5 1 600)")
    for node in n1 n2; do
        eventually kill_while_slowed $node
        gpus_are_slowed $node
        # It notes the settings as its script begins.
        next+=("$(submit -w $node --exclusive --wrap "cp -a $BOX/nodes/$node/sim/limits limits-$node")")
    done
    box scancel "${ids[@]}"
    await_final "${next[@]}"
    for node in n1 n2; do
        cmp "$BOX/work/limits-$node" "$BOX/nodes/$node/sim/limits"
        gpus_are_as_they_were $node
        same "$(ls "$BOX/nodes/$node/run/cpufreq")" ""
    done
}
