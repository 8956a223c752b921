#!/usr/bin/env bats
# Random faults at random moments, under a stream of jobs. None of these faults destroys what a node
# has stored, so nothing may be lost; tests/scenario has those that do.
# Two nodes also run GPU jobs, under frequency control and a power limit. What those controllers
# decide on real time depends on the machine's load, so the short run expects nothing of them but
# that they put every setting back.
# The long run: CHAOS_FAULTS=200 CHAOS_JOBS=500 CHAOS_SEED=N

load helper
load truth
load faults
load gpu_dvfs

NODES=(n1 n2 n3 n4)
GPU_NODES=(n3 n4)
KINDS=(worker collector server postgres munged stepd frozen_collector frozen_server network
    full_spool locked_spool)

setup() {
    new_box
    start_box "--simulate=rapl,rapl,h100,h100 --truth $BOX/log/truth-%n" --nodes ${#NODES[@]} \
        --set CheckpointInterval=1s --set PowerLimit=4000 --slurm UnkillableStepTimeout=120
    need_namespaces
}

teardown() {
    show_logs
    stop_box
}

# The length of a fault, and the time to the next.
a_while() { sleep "0.$((RANDOM % 900 + 100))"; }

# Slurm's own jobs fail without munged, whatever sjoule does, so sjoule gets a second one.
start_munged() {
    box rm -f "$BOX/munge/second"
    box munged -f "--socket=$BOX/munge/second" "--key-file=$BOX/munge/key" "--log-file=$BOX/log/second" \
        "--pid-file=$BOX/munge/second.pid" "--seed-file=$BOX/munge/second.seed" 3>&-
}

has_worker() { start_collector "$1" && worker "$1"; }

frozen_for_a_while() {
    box kill -STOP "$1"
    a_while
    box kill -CONT "$1"
}

kill_a_step() {
    local pid
    pid=$(box pgrep -n -f '^slurmstepd: \[[0-9]+\.0\]') || return 1
    box kill -KILL "$pid"
}

# strike KIND NODE
strike() {
    eventually has_worker "$2"
    case $1 in
    worker) box kill -KILL "$(worker "$2")" ;;
    collector) kill_collector "$2"; a_while ;;
    server) kill_service sjouledbd; a_while; sandbox up sjouledbd ;;
    postgres) kill_service postgres; a_while; sandbox up postgres ;;
    munged) kill_family "$(cat "$BOX/munge/second.pid")"; a_while; start_munged ;;
    stepd) submit_job 2; eventually kill_a_step ;;
    frozen_collector) frozen_for_a_while "$(worker "$2")" ;;
    frozen_server) frozen_for_a_while "$(service_pid sjouledbd)" ;;
    network) cut_network; a_while; mend_network ;;
    full_spool) fill_spool "$2"; a_while; free_spool "$2" ;;
    locked_spool) lock_spool "$2"; a_while; unlock_spool "$2" ;;
    esac
}

# submit_job [SECONDS]. Its script outlives a step that is killed.
submit_job() {
    local work=sleep shapes=(-N1 -N1 '-N1 --exclusive' -N2 '-N2 --exclusive')
    local length=${1:-0.$((RANDOM % 9 + 1))} shape=${shapes[RANDOM % ${#shapes[@]}]}
    ((RANDOM % 4)) || work='timeout 0.2 sha256sum /dev/zero; sleep'
    # shellcheck disable=SC2086 # a shape is several options
    submit $shape -o /dev/null --wrap "timeout -k 1 30 srun sh -c '$work $length'; true" >>"$BOX/submitted"
}

# n3's job is worth slowing, and n4's would draw more than its share of the limit.
keep_gpus_busy() {
    local running work='sjoule-sim-work --gpu --until end'
    running=$(box squeue -h -o %j)
    [[ $running == *slowed* ]] || submit -J slowed -w n3 --gpus=1 --echo-dvfs=0.5 -o /dev/null \
        --wrap "$work --memory 1 60" >>"$BOX/gpu_jobs"
    [[ $running == *limited* ]] || submit -J limited -w n4 --gpus=4 -o /dev/null \
        --wrap "$work 60" >>"$BOX/gpu_jobs"
}

lowered_limits() { find "$BOX/nodes/$1/sim/state" -name 'limit?' -exec grep -vx 700000 {} + || :; }
is_long_run() { [ "$faults" -ge 100 ]; }

has_room() { holds "$(box squeue -h -t pending | wc -l) < 4"; }
is_drained() { same "$(box env "SJOULE_NODE=$1" sjoule-ask collector status '{}' | jq .backlog)" 0; }

@test "random faults lose and repeat nothing, and leave no clock or limit set" {
    faults=${CHAOS_FAULTS:-${#KINDS[@]}} jobs=${CHAOS_JOBS:-24} met_clock=0 met_limit=0
    RANDOM=${CHAOS_SEED:-1}
    start_munged
    echo "MungeSocket=$BOX/munge/second" >>"$BOX/etc/sjoule.conf"
    sandbox down sjouledbd
    sandbox up sjouledbd
    before=$EPOCHREALTIME
    # A GPU's counter shows the energy of up to 0.2 s before.
    for node in "${NODES[@]}"; do eventually truth "$node" "$before" $((${before%.*} + 2)); done
    for node in "${NODES[@]}"; do small_spool "$node"; start_collector "$node"; done
    box srun --quiet -N ${#NODES[@]} true # so that each collector has a commit to go on from
    await_final 1
    started=$EPOCHREALTIME

    : >"$BOX/submitted"
    for ((fault = 1; fault <= faults; fault++)); do
        keep_gpus_busy
        while [ "$(wc -l <"$BOX/submitted")" -lt $((jobs * fault / faults)) ]; do submit_job; done
        a_while
        # Each kind comes once before chance takes over.
        kind=${KINDS[fault <= ${#KINDS[@]} ? fault - 1 : RANDOM % ${#KINDS[@]}]}
        node=${NODES[RANDOM % ${#NODES[@]}]}
        echo "$EPOCHREALTIME fault $fault: $kind, $node"
        ! gpus_are_slowed "$node" || met_clock=$((met_clock + 1))
        [ -z "$(lowered_limits "$node")" ] || met_limit=$((met_limit + 1))
        strike "$kind" "$node"
        PATIENCE=180 eventually has_room
    done
    touch "$BOX/work/end"
    PATIENCE=180 eventually queue_is_empty
    for node in "${NODES[@]}"; do eventually has_worker "$node"; done

    count=$(($(cat "$BOX"/{submitted,gpu_jobs} | wc -l) + 1))
    no_node_drained
    same "$(grep -o 'JobState=[A-Z_]*' "$BOX/log/jobcomp.txt" | sort | uniq -c | xargs)" "$count JobState=COMPLETED"
    PATIENCE=180 eventually sql_is "SELECT count(*), count(DISTINCT job_id) FROM jobs WHERE final" "$count|$count"
    eventually sql_is "SELECT job_id, state, nodes_reported FROM jobs
        WHERE (state, nodes_reported) IS DISTINCT FROM ('COMPLETED', nnodes)" ""
    # On a busy machine a simulated GPU's meter can stall. seeded_faults.bats has their figures in CI.
    judged=(n1 n2)
    ! is_long_run || judged=("${NODES[@]}")
    for node in "${judged[@]}"; do
        eventually sql_is "SELECT job_id, coverage_pct FROM job_nodes
                           WHERE node = '$node' AND coverage_pct IS DISTINCT FROM 100" ""
    done

    for node in "${NODES[@]}"; do eventually is_drained "$node"; done
    stopping=$EPOCHREALTIME
    for node in "${NODES[@]}"; do eventually truth "$node" "$stopping" "$stopping"; done
    for node in "${NODES[@]}"; do
        pid=$(supervisor "$node")
        box kill "$pid"
        eventually is_dead "$pid"
    done
    after=$EPOCHREALTIME
    books_balance
    for node in "${GPU_NODES[@]}"; do
        gpus_are_as_they_were "$node"
        same "$(lowered_limits "$node")" ""
    done
    for node in "${NODES[@]}"; do
        IFS='|' read -r metered_j watched_s < <(sql "SELECT sum(metered_j), sum(watched_s)
                                                     FROM node_ledger WHERE node = '$node'")
        eventually truth "$node" "$before" "$after"
        # The collectors ran for all of the inner span, and only within the outer. A meter's last
        # update may be up to a second old, and the node then idled, as it did in its first second.
        idle_j=$(truth "$node" "$before" "$((${before%.*} + 1)).${before#*.}")
        holds "$watched_s >= $stopping - $started - 1 && $watched_s <= $after - $before"
        [[ " ${judged[*]} " == *" $node "* ]] || continue
        holds "$metered_j >= $(truth "$node" "$started" "$stopping") - $idle_j"
        holds "$metered_j <= $(truth "$node" "$before" "$after")"
    done
    echo "# $faults faults over $count jobs; $met_clock met a lowered clock, and $met_limit a lowered limit" >&3
    ! is_long_run || holds "$met_clock > 0 && $met_limit > 0"
}
