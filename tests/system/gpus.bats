#!/usr/bin/env bats
# GPU jobs and ghosts through real Slurm. tests/scenario holds their figures against the truth.

load helper

setup_file() {
    # Without cgroups, a process can outlive its job. With the floors given, none has to be learnt.
    start_box --no-cgroups --simulate=h100,h100-mig --set CheckpointInterval=1s --set GhostSettle=4s \
        --set IdlePower=gpu0:70,gpu1:70,gpu2:70,gpu3:70
}

teardown_file() { stop_box; }

teardown() {
    show_logs
    box scancel --me
    [ ! -s "$BOX/work/left" ] || box kill "$(cat "$BOX/work/left")" || :
    rm -f "$BOX/work/left"
    eventually queue_is_empty
}

worker() { box sjoule-ask collector status '{}' | jq .pid; }
was_replaced() { [ "$(worker)" -ne "$1" ]; }

configure() {
    local old
    box sjouled --daemon
    old=$(worker)
    printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"
    box kill -HUP "$(cat "$BOX/nodes/n1/run/lock")"
    eventually was_replaced "$old"
}

gpu_is() { sql_is "SELECT $2 FROM job_gpus WHERE job_id = $1" "$3"; }
actions_are() {
    sql_is "SELECT string_agg(action || ' ' || outcome, ', ' ORDER BY acted_at) FROM ghost_actions
            WHERE job_id = $1" "$2"
}

@test "a job has the GPU or the MIG instance that Slurm gave it, and the energy of its load" {
    for node in n1 n2; do
        ids+=("$(submit -w $node --gpus=1 --wrap 'sleep 600')")
        ids+=("$(submit -w $node --gpus=1 --wrap 'srun sjoule-sim-load 600')")
    done
    # An H100 idles at 70 W, and draws 700 W under this load.
    eventually job_is "${ids[1]}" 'gpu_j > 300 * elapsed_s AND elapsed_s > 3' t
    eventually job_is "${ids[3]}" 'gpu_j > 100 * elapsed_s AND elapsed_s > 3' t
    box scancel "${ids[@]}"
    await_final "${ids[@]}"
    job_is "${ids[0]}" 'gpu_j < 150 * elapsed_s' t
    # Slurm counts GPUs by their minor numbers, and these two are NVML's fourth and first.
    gpu_is "${ids[0]}" 'gpu_index, left(gpu, 8), source' '0|GPU-5e03|measured'
    gpu_is "${ids[1]}" 'gpu_index, left(gpu, 8), source' '1|GPU-5e00|measured'
    gpu_is "${ids[2]}" 'gpu_index, source' '0|shared'
    gpu_is "${ids[3]}" 'gpu_index, source' '1|shared'
    books_balance
}

@test "a job that uses none of its GPUs is warned, and then cancelled" {
    configure IdleGpuAction=cancel IdleGpuTime=3s
    id=$(submit -w n1 --gpus=1 --wrap 'sleep 600')
    await_final "$id"
    job_is "$id" state CANCELLED
    eventually actions_are "$id" "warn done, cancel done"
    contains "$(cat "$BOX/work/slurm-$id.out")" "GPUs on n1 have been idle"
}

@test "a job that is queued behind one that locks its GPUs is neither blamed nor charged" {
    configure IdleGpuAction= GhostAction=
    # On a busy machine the reading between the jobs can be late, and would spread a load over both.
    # tests/scenario/ghost.bats has a job that works to its very end.
    locks=$(submit -w n1 --gpus=4 -n1 --wrap 'sjoule-sim-load --lock 2; sleep 2')
    next=$(submit -w n1 --gpus=4 -n1 --wrap 'sleep 8')
    await_final "$locks" "$next"
    eventually sql_is "SELECT count(*) FROM ghost_events WHERE job_id = $locks AND state = 'open'" 4
    # Four GPUs idle at 280 W, and at 480 W when locked.
    job_is "$next" 'ghost_j, gpu_j < 330 * elapsed_s' '0|t'
    rm "$BOX"/nodes/n1/sim/state/locked*
    eventually sql_is "SELECT count(*) FROM ghost_events WHERE state = 'open'" 0
    books_balance
}

# It leaves n1 drained, so it comes last.
@test "a process that a job leaves is laid to that job, and drains the node" {
    configure IdleGpuAction= GhostAction=drain
    # shellcheck disable=SC2016 # the job expands it
    id=$(submit -w n1 --gpus=1 --wrap 'setsid -f sh -c '\''echo $$ >left; exec sjoule-sim-load --busy 0 600'\''
                                       until [ -s left ]; do sleep 0.1; done')
    eventually actions_are "$id" "drain done"
    eventually sql_is "SELECT cause, pid FROM ghost_events WHERE job_id = $id AND state = 'open'" \
        "process|$(cat "$BOX/work/left")"
    grep -E '^sjoule: GPU 0 draws [0-9]+ W idle, not 70 W \(process\)' <(box sinfo -h -R -o %E)
    books_balance
}
