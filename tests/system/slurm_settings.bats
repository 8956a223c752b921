#!/usr/bin/env bats
# Settings of Slurm's that change where and when the hooks run, and what they are told.

load helper
load truth
load sharing
load faults

teardown() {
    show_logs
    stop_box
}

start_node() {
    start_simulated "" --nodes 1 --set CheckpointInterval=1s "$@"
    need_cgroups
    # shellcheck disable=SC2034 # sharing.bash reads it
    cores=$(box sinfo -h -p main -o %c)
    box srun true
    eventually knows_floors
}

# with_gres GRES LINE...: gives n1 of a new sandbox of H100s these resources and this gres.conf.
with_gres() {
    new_box
    start_box --nodes 1 --set CheckpointInterval=1s --simulate="h100 --truth $BOX/log/truth-%n"
    sandbox down n1 slurmctld
    sed -i "s/Gres=gpu:4/Gres=$1/; s/^GresTypes=gpu/&,shard/" "$BOX/etc/slurm.conf"
    printf '%s\n' "${@:2}" | sed "s|File=|&$BOX/nodes/n1/sim/dev/nvidia|" >"$BOX/etc/gres.conf"
    rm -r "$BOX"/state/*
    sandbox up slurmctld n1
    box srun true
    eventually knows_floors
}

@test "with contain_spank, jobs that share a node get their own shares" {
    need_slurm 24.05
    start_node --slurm SlurmdParameters=config_overrides,contain_spank
    busy_beside_sleeper
    sql_is "SELECT DISTINCT state FROM steps" COMPLETED
    books_balance
}

@test "with RunInJob, the collector leaves the job that started it, and the extern step counts" {
    need_slurm 24.05
    start_node --slurm PrologFlags=Contain,RunInJob
    eventually is_whole 1
    sql_is "SELECT state FROM steps WHERE job_id = 1 AND step_id = 'extern'" COMPLETED
    lacks "$(box cat "/proc/$(supervisor n1)/cgroup")" slurm
    busy_beside_sleeper
    books_balance
    no_node_drained
}

@test "with RunInJob, a job keeps its flags, its facts and its runs" {
    need_slurm 24.05
    start_box --simulate --set CheckpointInterval=1s --slurm PrologFlags=Contain,RunInJob
    need_cgroups
    # shellcheck disable=SC2016 # the job expands it
    id=$(submit -N2 -p debug -A physics --comment=note --energy-tag=x --energy-report \
        --wrap 'touch began; [ -n "$SLURM_RESTART_COUNT" ] || sleep 1000; sleep 1')
    eventually test -e "$BOX/work/began"
    box scontrol requeue "$id"
    eventually slurm_state_is "$id" PENDING
    eventually box scontrol update "job=$id" StartTime=now+2
    eventually job_is "$id" 'restart_count, state, nodes_reported, final' $'0|REQUEUED|2|t\n1|COMPLETED|2|t'
    sql_is "SELECT DISTINCT user_name, partition, account, comment, tag, nodelist, ncpus FROM jobs" \
        'root|debug|physics|note|x|n[1-2]|2'
    contains "$(cat "$BOX/work/slurm-$id.out")" "sjoule: job $id"
    books_balance
}

# Before 25.11, with or without any plugin, such a job hangs on its second node.
@test "with RunInJob, a job has its GPUs also on a node where it runs no step" {
    need_slurm 25.11
    start_box --simulate --set CheckpointInterval=1s --slurm PrologFlags=Contain,RunInJob
    need_cgroups
    id=$(submit -N2 --gpus-per-node=2 --wrap 'sleep 1')
    await_final "$id"
    sql_is "SELECT count(DISTINCT gpu_index) FROM job_gpus WHERE node = 'n2'" 2
    books_balance
}

@test "with RunInJob, a job that slurmctld is slow to describe starts, and gets its facts later" {
    need_slurm 24.05
    cp -r "$SJOULE_PREFIX/libexec/sjoule" "$BATS_TEST_TMPDIR/helper"
    start_node --slurm PrologFlags=Contain,RunInJob
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n[ "$1" != facts ] || exec sleep 10\nexec %s "$@"\n' \
        "$BATS_TEST_TMPDIR/helper/sjoule-slurm" | install /dev/stdin "$BOX/slow"
    box mount --bind "$BOX/slow" "$SJOULE_PREFIX/libexec/sjoule/sjoule-slurm"
    id=$(submit -W -p debug -A physics --wrap true)
    eventually job_is "$id" 'state, user_name, partition, account' 'COMPLETED|root|debug|physics'
    contains "$(cat "$BOX/log/slurmd-n1.log")" "job $id begins without slurmctld's answer"
    no_node_drained
}

@test "a job that has only its extern step here is seen to be suspended" {
    start_node
    box salloc --no-shell --exclusive
    eventually has_run_for 2 0.5
    box scontrol suspend 2
    eventually job_is 2 state SUSPENDED
    box scontrol resume 2
    eventually job_is 2 state RUNNING
}

@test "a suspension is dated by the site's suspend_grace_time" {
    need_slurm 23.11
    start_node --slurm PreemptParameters=suspend_grace_time=5
    HAS_SCENARIO=yes SPAN=1 suspended_for_another
    books_balance
}

@test "a job has all of its GPUs when they are of two types" {
    with_gres gpu:big:2,gpu:small:2 'Name=gpu Type=big File=[0-1]' 'Name=gpu Type=small File=[2-3]'
    id=$(submit --gres=gpu:big:1,gpu:small:1 --wrap 'sjoule-sim-load 2')
    await_final "$id"
    sql_is "SELECT count(*) FROM job_gpus WHERE job_id = $id AND energy_j > 700" 2
    books_balance
}

@test "jobs with shards of one GPU pay by their number" {
    with_gres gpu:4,shard:32 'Name=gpu File=[0-3]' 'Name=shard Count=32'
    large=$(submit --gres=shard:6 --wrap "$(sleep_until end)")
    await_began end
    small=$(SLURM_SHARDS_ON_NODE=1000 submit --gres=shard:2 --wrap 'srun --gres=shard:1 sleep 3')
    await_final "$small"
    touch "$BOX/work/end"
    await_final "$large"
    sql_is "SELECT count(DISTINCT gpu_index) FROM job_gpus" 1
    # The GPU idles at 70 W.
    holds "abs($(job "$small" 'gpu_j / elapsed_s') / (70 * 2 / 8) - 1) < 0.1"
    books_balance
}
