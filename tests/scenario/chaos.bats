#!/usr/bin/env bats
# Faults at random moments, under a stream of jobs. None destroys what a node has stored, so the
# books must hold all that the meters counted. tests/system/chaos.bats does this with real Slurm.

load helper

NODES=(n1 n2)
KINDS=(worker collector server postgres munged frozen_collector)

setup() { begin_scenario CheckpointInterval=2s; }

a_while() { pass "$((RANDOM % 2)).$((RANDOM % 900 + 100))"; }
service_pid() { cut -d' ' -f1 "$BOX/pid/$1"; }

# strike KIND NODE
strike() {
    local pid
    case $1 in
    worker) kill_worker "$2" ;;
    collector) kill_collector "$2"; a_while; start_collector "$2" ;;
    server) outside kill -KILL "$(service_pid sjouledbd)"; a_while; sandbox down sjouledbd; sandbox up sjouledbd ;;
    postgres | munged) sandbox down "$1"; a_while; sandbox up "$1" ;;
    frozen_collector) pid=$(worker "$2"); box kill -STOP "$pid"; a_while; box kill -CONT "$pid" ;;
    esac
}

start_job() {
    local shapes=(n1 n2 'n1,n2') works=(sleep 'sjoule-sim-busy sleep')
    local nodes=${shapes[RANDOM % 3]} work=${works[RANDOM % 2]} length=$((RANDOM % 3)).$((RANDOM % 9 + 1))
    submit -w "$nodes" --wrap "srun $work $length" >"$BOX/work/last"
    ids+=("$(<"$BOX/work/last")")
}

has_stopped() { has_logged "$1" "stopped; 0 records"; }

@test "random faults lose and repeat nothing" {
    RANDOM=${CHAOS_SEED:-1} ids=()
    for node in "${NODES[@]}"; do add_node "$node"; done
    before=$(now)
    for node in "${NODES[@]}"; do start_collector "$node"; done
    started=$(now)
    ids+=("$(submit -w n1,n2 --wrap true)") # so that each collector has a commit to go on from
    await_final 1

    for ((fault = 0; fault < ${CHAOS_FAULTS:-${#KINDS[@]}}; fault++)); do
        start_job
        start_job
        a_while
        # Each kind comes once before chance takes over.
        strike "${KINDS[fault < ${#KINDS[@]} ? fault : RANDOM % ${#KINDS[@]}]}" "${NODES[RANDOM % 2]}"
        await_end "${ids[@]: -2}"
    done
    eventually sql_is "SELECT count(*), count(DISTINCT job_id) FROM jobs WHERE final" "${#ids[@]}|${#ids[@]}"
    eventually sql_is "SELECT job_id, state, nodes_reported, coverage_pct FROM jobs
        WHERE (state, nodes_reported, coverage_pct) IS DISTINCT FROM ('COMPLETED', nnodes, 100)" ""
    no_node_drained

    for node in "${NODES[@]}"; do eventually is_drained "$node"; done
    stopping=$(now)
    for node in "${NODES[@]}"; do box kill "$(supervisor "$node")"; done
    for node in "${NODES[@]}"; do eventually has_stopped "$node"; done
    after=$(now)
    pass 0.1
    books_balance
    for node in "${NODES[@]}"; do
        IFS='|' read -r metered_j watched_s < <(sql "SELECT sum(metered_j), sum(watched_s)
                                                     FROM node_ledger WHERE node = '$node'")
        # A meter's last update may be up to a second old.
        holds "$watched_s >= $stopping - $started - 1 && $watched_s <= $after - $before"
        # The node idles at 100 W before and after its jobs.
        true_j="$(drawn "$node" "$before" "$after" dynamic) + 100 * $watched_s"
        holds "abs($metered_j - ($true_j)) <= 50"
        agrees "$node" "$metered_j" "$true_j"
    done
}
