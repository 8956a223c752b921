#!/usr/bin/env bats
# Ghost power, on simulated H100s that idle at 70 W and at 120 W when held up.
# shellcheck disable=SC2016 # jobs and programs expand their own variables

load helper

SETTLE=4

setup() { begin_scenario GhostSettle=${SETTLE}s CheckpointInterval=10s "GhostProgram=$WORLD/program"; }

teardown() {
    [ -n "${BATS_TEST_COMPLETED:-}" ] ||
        sql 'SELECT job_id, gpu, state, cause, start_time, duration_s FROM ghost_events' || :
    end_scenario
}

# start_node [Key=Value]...
start_node() {
    printf '#!/bin/sh\nprintf "%%s\\n" "$SJOULE_GHOST_COMMAND" >>%s/work/told\n' "$HERE" |
        install /dev/stdin "$WORLD/program"
    set_config "$@"
    if [[ $* == *ActionLimit* ]]; then
        sandbox down sjouledbd
        sandbox up sjouledbd
    fi
    # Without cgroups, a process can outlive its job.
    add_node n1 --no-cgroups ${GRES_GPUS:+--gpus "$GRES_GPUS"} --profile h100
    start_collector n1
    pass 21
    sql_is "SELECT count(*) FROM gpu_watch WHERE floor_source = 'learnt'" 4
}

ghost_is() { sql_is "SELECT $2 FROM ghost_events WHERE job_id = $1" "$3"; }
actions_are() {
    sql_is "SELECT string_agg(action || ' ' || outcome, ', ' ORDER BY acted_at) FROM ghost_actions
            WHERE job_id = $1" "$2"
}
gpu_of() { sql "SELECT gpu FROM job_gpus WHERE job_id = $1"; }
left() { cat "$BOX/work/left"; }

# The program's name, and so the process's, is NAME.
leave_process() {
    cp "$WORLD/bin/sjoule-sim-load" "$BOX/work/$1"
    NAME=$1 submit --gpus=1 --wrap 'setsid -f sh -c '\''echo $$ >left; exec "./$NAME" --busy 0 600'\''; sleep 1'
}

@test "a job that comes and goes between two readings is not let off as if it had found a ghost" {
    start_node
    stopped=$(worker n1)
    box kill -STOP "$stopped"
    pass 1
    id=$(submit --exclusive --gpus=4 --wrap 'sjoule-sim-load 0.6; sleep 1.4')
    await_end "$id"
    box kill -CONT "$stopped"
    await_final "$id"
    # The readings are at most 4 s apart, and the job has at least half of what was drawn above idle.
    holds "$(job "$id" gpu_j) >= ($(job_drew "$id" 'gpu.') + 4 * 70 * 2) / 2 - 20"
}

@test "a job that begins just after a sample is not taken for a ghost that was there before it" {
    start_node
    for pause in 0.01 0.03 0.1; do
        pass "$(awk "BEGIN { printf \"%.6f\", 12 + $pause - $(now) % 1 }")"
        id=$(submit --gpus=1 --wrap 'sjoule-sim-load --busy 0 0.7; sleep 0.25')
        await_final "$id"
        sql_is "SELECT source FROM job_gpus WHERE job_id = $id" measured
        # One update of the counter is a tenth of so short a job.
        agrees "after $pause s" "$(job "$id" gpu_j)" "$(job_drew "$id" gpu0)" 10
    done
}

@test "nor is it where Slurm allocates no GPUs, so that any job can use them" {
    GRES_GPUS=0 start_node
    for pause in 0.01 0.03 0.1; do
        pass "$(awk "BEGIN { printf \"%.6f\", 12 + $pause - $(now) % 1 }")"
        id=$(submit --wrap 'sjoule-sim-load --gpus 0,1,2,3 --busy 0 0.7; sleep 0.25')
        await_final "$id"
        # It holds one of the node's two cores, and so half of every GPU.
        agrees "after $pause s" "$(job "$id" gpu_j)" "$(job_drew "$id" 'gpu.' | awk '{ print $1 / 2 }')" 10
    done
}

@test "a ghost is seen to come and go while a neighbour's marks cut time into short intervals" {
    start_node
    id=$(submit --gpus=1 --wrap 'setsid -f sh -c "sleep 6; exec sjoule-sim-load --busy 0 25"; sleep 1')
    await_end "$id"
    pass 2
    await_final "$(submit -n 1 --wrap 'for i in $(seq 150); do sjoule mark a$((i % 2)); sleep 0.3; done')"
    pass 25
    sql_is "SELECT count(*), abs(sum(duration_s) - 25) < 2, abs(max(excess_w) - 50) < 2 FROM ghost_events" '1|t|t'
}

@test "a process that a job leaves is flagged, survives a restart, and ends with that process" {
    start_node
    other=$(submit --gpus=1 --wrap 'sjoule-sim-load 2')
    name='$(id);x'$'\e''[2J'
    id=$(leave_process "$name")
    await_final "$id" "$other"
    pass $SETTLE
    PATIENCE=30 eventually ghost_is "$id" 'state, cause, pid, gpu, command' \
        "open|process|$(left)|$(gpu_of "$id")|$name"
    pass 15
    eventually ghost_is "$id" 'duration_s > 15' t
    ghost_is "$id" 'abs(excess_w - 50) < 2, abs(floor_w - 70) < 1' 't|t'
    sql_is "SELECT abs(extract(epoch FROM g.start_time - j.end_time)) < 0.1
            FROM ghost_events g JOIN jobs j USING (run_id) WHERE j.job_id = $id" t

    run -0 box sjoule ghost
    contains "$output" " W above idle, 1.2 kWh a day."
    contains "$output" "Watching 4 of 4 GPUs."
    same "$(box sjoule ghost --csv | cut -d, -f2,6,18 | xargs)" "node,state,cause n1,open,process"
    holds "abs($(sed -n 's/^1 open: \([0-9]*\) W.*/\1/p' <<<"$output") - 50) <= 2"
    lacks "$output" $'\e'
    holds "$(wc -L <<<"$output") <= 80"
    same "$(box sjoule ghost --by cause --json | jq -c '.sums[] | [.cause, .open]')" '["process",1]'
    if outside id user1; then same "$(box -u user1 sjoule ghost --json | jq -c .episodes)" '[]'; fi

    seen=$(sql "SELECT duration_s FROM ghost_events")
    kill_worker n1
    eventually ghost_is "$id" "state, duration_s > $seen + 2" 'open|t'
    next=$(submit --gpus=4 --wrap "kill $(left); sleep 1")
    await_final "$next"
    eventually ghost_is "$id" 'state, ended_by' 'ended|power fell'

    ghost_is "$id" 'abs(excess_j / duration_s - 50) < 2' t
    job_is "$id" 'ghost_j = (SELECT sum(ghost_j) FROM node_ledger), gpu_j < 130 * elapsed_s' 't|t'
    job_is "$other" ghost_j 0
    sql_is 'SELECT count(*) FROM ghost_events' 1
    books_balance
}

@test "a process is laid to the job that started it, though it wakes after a later one" {
    start_node
    id=$(submit --gpus=1 --wrap 'mkfifo wake; setsid -f sh -c '\''echo $$ >left; read _ <wake
        exec sjoule-sim-load --busy 0 600'\''; sleep 1')
    await_end "$id"
    innocent=$(submit --gpus=4 --wrap true)
    await_final "$id" "$innocent"
    box sh -c 'echo >wake'
    pass $SETTLE
    eventually ghost_is "$id" 'state, cause, pid' "open|process|$(left)"
    box kill "$(left)"
    eventually ghost_is "$id" 'state, ended_by' 'ended|power fell'
    job_is "$innocent" ghost_j 0
    books_balance
}

@test "clocks that a job leaves locked are flagged, and resetting them ends the episode" {
    start_node
    id=$(submit --gpus=1 --wrap 'sjoule-sim-load --lock 1')
    await_final "$id"
    pass $SETTLE
    PATIENCE=30 eventually ghost_is "$id" 'state, cause, gpu' "open|core clocks|$(gpu_of "$id")"
    actions_are "$id" ""
    innocent=$(submit --gpus=4 --wrap 'sleep 3; sjoule-sim-load 3; sleep 3')
    await_final "$innocent"
    endings() { ghost_is "$id" "string_agg(coalesce(ended_by, state), ', ' ORDER BY start_time)" "$1"; }
    pass $SETTLE
    eventually endings open
    job_is "$innocent" ghost_j 0
    configure n1 GhostAction=reset-clocks,drain
    pass $SETTLE
    eventually endings 'power fell'
    eventually actions_are "$id" "reset-clocks worked"
    no_node_drained
    books_balance
}

@test "a job that takes a locked GPU at once is not blamed, and does not pay the excess" {
    start_node
    configure n1 GhostSettle=60s
    box sh -c 'sbatch -W --gpus=4 --wrap "sjoule-sim-load --lock 2"; sbatch -W --gpus=4 --wrap "sleep 8"'
    pass 65
    eventually ghost_is 1 "count(*), min(state), min(cause)" '4|open|core clocks'
    job_is 2 ghost_j 0
    agrees "the next job's GPUs" "$(job 2 gpu_j)" "4 * 70 * $(job 2 elapsed_s)" 2
    job_is 1 'ghost_j = (SELECT sum(ghost_j) FROM node_ledger)' t
    books_balance
}

@test "a locked GPU stays its job's ghost while it cannot be read" {
    start_node
    id=$(submit --gpus=1 --wrap 'sjoule-sim-load --lock 1')
    pass $((3 * SETTLE))
    fault n1 'nvml*' vanish
    await_final "$(submit --gpus=4 --wrap 'sleep 10')"
    pass 70
    fault n1 'nvml*' none
    pass $((4 * SETTLE))
    sql_is "SELECT job_id, state, cause FROM ghost_events" "$id|open|core clocks"
}

@test "clocks that show once a process has gone become the episode's cause" {
    start_node
    id=$(submit --gpus=1 --wrap 'setsid -f sh -c '\''echo $$ >left; exec sjoule-sim-load --lock --busy 0 600'\''; sleep 1')
    pass $((2 * SETTLE))
    eventually ghost_is "$id" 'state, cause' 'open|process'
    box kill "$(left)"
    eventually ghost_is "$id" 'state, cause, pid IS NULL' 'open|core clocks|t'
}

@test "a process that holds either die of an AMD card is found, over the table's floor" {
    add_node n1 --no-cgroups --profile mi250x
    id=$(submit --gpus=2 --wrap 'setsid -f sh -c '\''echo $$ >left; exec sjoule-sim-load --gpus 1 --busy 0 600'\''; sleep 1')
    pass $((6 * SETTLE))
    eventually ghost_is "$id" 'state, cause, pid, floor_source' "open|process|$(left)|table"
    books_balance
}

@test "a locked memory clock is told from the cores', and is reset too" {
    start_node GhostAction=reset-clocks
    id=$(submit --gpus=1 --wrap 'sjoule-sim-load --lock-memory 1')
    pass $((3 * SETTLE))
    eventually actions_are "$id" "reset-clocks worked"
    eventually ghost_is "$id" 'cause, sm_mhz, mem_mhz, ended_by' 'memory clocks|345|2619|power fell'
}

@test "a load that shows no utilisation is a desync, and stays on its job's bill" {
    start_node GhostAction=reset-clocks
    id=$(submit --gpus=1 --wrap 'sjoule-sim-load --hidden 600')
    pass $((2 * SETTLE))
    eventually ghost_is "$id" 'kind, state' 'desync|open'
    box scancel "$id"
    await_final "$id"
    eventually ghost_is "$id" 'kind, state' 'desync|ended'
    job_is "$id" ghost_j 0
    actions_are "$id" ""
    books_balance
}

@test "a ghost above its GPU's lowest limit is capped, and the cap is lifted for the next job" {
    start_node GhostAction=cap-power
    id=$(submit --gpus=1 --wrap 'setsid -f sjoule-sim-load --hidden --busy 0.22 600; sleep 1')
    pass $((3 * SETTLE))
    eventually actions_are "$id" "cap-power no effect"
    limit_is() { same "$(cat "$BOX"/nodes/n1/sim/state/limit*)" "$1"; }
    limit_is 200000
    submit --gpus=4 --wrap 'sleep 600'
    PATIENCE=2 eventually limit_is 700000
}

@test "actions follow each other while the ghost stays, but a cap that cannot help is skipped" {
    start_node GhostAction=cap-power,program,drain
    id=$(leave_process '`touch x`')
    pass $((4 * SETTLE))
    eventually actions_are "$id" "cap-power refused, program no effect, drain done"
    contains "$(sql "SELECT detail FROM ghost_actions")" "lowest limit is 200 W, and it draws only 1"
    same "$(find "$BOX/nodes/n1/sim/state" -name 'limit?')" ""
    same "$(cat "$BOX/work/told")" '`touch x`'
    reason=$(cat "$BOX/nodes/n1/drained")
    read -r draws floor < <(awk '{ print $5, $9 }' <<<"$reason")
    contains "$reason" "sjoule: GPU 0 draws $draws W idle, not $floor W (process)"
    holds "abs($draws - 120) <= 3 && abs($floor - 70) <= 1"
}

@test "past the cluster's limit an action is refused, and no harsher one follows" {
    start_node GhostAction=program ActionLimit=1
    first=$(leave_process python)
    pass $((2 * SETTLE))
    eventually actions_are "$first" "program no effect"
    box kill "$(left)"
    eventually ghost_is "$first" state ended

    configure n1 GhostAction=program,drain
    id=$(leave_process python3)
    pass $((2 * SETTLE))
    eventually actions_are "$id" "program refused"
    pass $((3 * SETTLE))
    eventually ghost_is "$id" "duration_s > 3 * $SETTLE" t
    actions_are "$id" "program refused"
    contains "$(sql "SELECT detail FROM ghost_actions WHERE job_id = $id")" ActionLimit
    no_node_drained
}

@test "a job's idle GPUs are counted, and a job that uses none is warned and then cancelled" {
    start_node IdleGpuAction=cancel IdleGpuTime=3s ActionLimit=1
    half=$(submit --gpus=2 --wrap 'sjoule-sim-load --gpus 0 8')
    idle=$(submit --gpus=1 --wrap 'sleep 60')
    await_final "$half" "$idle"
    job_is "$half" state COMPLETED
    sql_is "SELECT string_agg(never_used::text, ',' ORDER BY gpu_index) FROM job_gpus
            WHERE job_id = $half" false,true
    job_is "$half" 'idle_gpu_j / elapsed_s BETWEEN 65 AND 100' t
    job_is "$idle" state CANCELLED
    eventually actions_are "$idle" "warn done, cancel done"
    contains "$(output_of "$idle")" "GPUs on n1 have been idle"

    # That was the hour's one warning, and a job that has had none is not cancelled.
    unwarned=$(submit --gpus=1 --wrap 'sleep 600')
    pass 6
    eventually actions_are "$unwarned" "warn refused, warn refused"
    job_is "$unwarned" state RUNNING
}

@test "a lost GPU is reported as that, and the collector lets go of GPUs on request" {
    start_node
    fault n1 nvml1 vanish
    eventually sql_is "SELECT count(*) FROM gpu_watch WHERE state = 'unreadable'" 1
    contains "$(box sjoule ghost | xargs)" "Watching 3 of 4 GPUs. For 1 on n1, the meter cannot be read."
    fault n1 nvml1 none

    has_nvml() { outside grep -q libnvidia-ml "/proc/$(worker n1)/maps"; }
    has_nvml
    on_node n1 sjouled --release-gpus
    run -1 has_nvml
    on_node n1 sjouled --resume-gpus
    eventually has_nvml
    eventually sql_is "SELECT count(*) FROM gpu_watch WHERE state = 'watched'" 4
    sql_is 'SELECT count(*) FROM ghost_events' 0
    books_balance
}
