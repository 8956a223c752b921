#!/usr/bin/env bats
# Seeded faults of every kind at once, under a stream of jobs. See docs/scenarios.md.
# The long run: FAULTS=1250, with each FAULT_SEED from 11 to 18

load helper

NODES=(n1 n2 n3)

setup() {
    begin_scenario CheckpointInterval=3s PowerLimit=2000 GpuOrder=pci
    add_node n1 --profile xeon --update 100
    add_node n2 --profile h100-pstate --update 100 --gres-order nvml
    add_node n3 --profile cray
    for node in "${NODES[@]}"; do preload_faults "$node"; done
}

has_stopped() { flock -n "$BOX/nodes/$1/run/lock" true; }
# The simulator has no file for a GPU's limit until that is first set, to 700 W or less.
settings() (
    cd "$BOX/nodes" || exit
    grep -H '' n1/sim/sys/class/powercap/*/constraint_0_power_limit_uw \
        n2/sim/sys/devices/system/cpu/cpufreq/*/scaling_max_freq
    find n2/sim/state -name 'locked*' -print -o -name 'limit?' -exec grep -Hvx 700000 {} \;
)

save() { sql "SELECT json_agg(t) FROM ($2) t" >"$BOX/work/$1.json"; }

@test "seeded faults lose and double nothing, and leave no clock or limit set" {
    originals=$(settings)
    beside_clock python3 "$BATS_TEST_DIRNAME/seeded_faults.py" "$CHECKOUT/contrib/sandbox" \
        "${FAULTS:-150}" "${FAULT_SEED:-41}" history.json >"$BOX/work/said"
    sed 's/^/# /' "$BOX/work/said" >&3
    count=$(jq '.jobs | length' "$BOX/work/history.json")
    PATIENCE=300 eventually sql_is "SELECT count(*), count(DISTINCT job_id) FROM jobs WHERE final" "$count|$count"
    for node in "${NODES[@]}"; do eventually is_drained "$node"; done
    now >"$BOX/work/stopped"
    for node in "${NODES[@]}"; do box kill "$(supervisor "$node")"; done
    for node in "${NODES[@]}"; do eventually has_stopped "$node"; done
    pass 1
    same "$(settings)" "$originals"

    save ledger "SELECT node, extract(epoch FROM hour) AS hour, metered_j, idle_j + ghost_j AS idle_j,
                        estimated_j, watched_s FROM node_ledger"
    save parts "SELECT job_id, node, elapsed_s, energy_j, cpu_j, mem_j, gpu_j, other_j, source, coverage_pct
                FROM job_nodes"
    python3 "$BATS_TEST_DIRNAME/seeded_faults_check.py" "$BOX" >&3
    sql_is "SELECT job_id, state, nodes_reported FROM jobs
            WHERE (state, nodes_reported) IS DISTINCT FROM ('COMPLETED', nnodes)" ""
    sql_is "SELECT * FROM lost_records" ""
    books_balance
    no_node_drained
    # Whether a short run meets a lowered setting is up to the controllers.
    [ "${FAULTS:-0}" -lt 1000 ] ||
        jq -e '.faults | any(.low_clock) and any(.low_limit)' "$BOX/work/history.json"
}
