#!/usr/bin/env bats
# Why runs are slow, and the power of nodes whose meters are missing.
# shellcheck disable=SC2016 # jq expands these

load helper
load ../system/records

setup() {
    begin_scenario CheckpointInterval=5s
    add_node n1
}

runtime_is() {
    sql_is "SELECT $2 FROM job_runtime WHERE run_id = (SELECT run_id FROM jobs WHERE job_id = $1)" "$3"
}

# A program with a name of its own, which computes for so many seconds.
spin() { echo "sjoule-sim-busy ./solver $1"; }

@test "jobs that sleep half the time or use one of two cores get their causes; a busy one none" {
    cp /bin/sleep "$BOX/work/solver"
    serial=$(submit -W -n 2 --wrap "$(spin 5)")
    asleep=$(submit --wrap "$(spin 3); sleep 3")
    busy=$(submit --wrap "$(spin 3)")
    await_final "$serial" "$asleep" "$busy"
    runtime_is "$serial" 'app, slow_cause' 'solver|imbalance'
    runtime_is "$asleep" 'slow_cause, basis, run_eff < 0.6' 'idle cores|cpu_time|t'
    runtime_is "$busy" 'slow_cause IS NULL, pred_elapsed_s > 0' 't|t'
    runtime_is "$serial" 'core_imbalance BETWEEN 0.4 AND 0.6, efficiency < 0.55' 't|t'
    same "$(box sjoule -nP -X -j "$asleep" -o PredElapsed,RunEff | grep -cE '^00:00:0[0-9]\|0\.[0-5]')" 1
}

@test "a node without a meter learns from its metered twins, and its jobs carry the error bar" {
    # n2 is n1's twin without a meter.
    add_node n2
    fault n2 '*' vanish
    rm -r "$BOX/nodes/n2/sim/sys/class/powercap"
    submit -w n1 --wrap "sjoule-sim-busy sleep 3; sleep 3"
    first=$(submit -w n2 --exclusive --wrap 'sleep 0.5')
    await_final "$first"
    job_is "$first" 'source, round(100 * estimate_error_j / energy_j)' 'estimated|42'
    contains "$(box sjoule summary "$first")" "estimated (the total may be 42% off)"
    type=$(sql "SELECT DISTINCT node_type FROM node_estimates WHERE node IN ('n1', 'n2')")
    has_samples() { box sjoule model list --json | jq -e 'any(.node_types[]; .samples.parts > 0)'; }
    eventually has_samples

    # Whole-node samples are preferred to n1's, which take longer to cover every load.
    store_samples() {
        store "$(jq -nc '{stream: $most, seq: 1, cluster: "sandbox", node: "twin", quarter_s: 1700000100,
            power_samples: [range($most) as $n | {slot: $n, node_type: $type, scope: "node", time_s: $n,
                workload: "w\($n % 4)", user_pct: $n, system_pct: 0, power_w: (500 + $n)}]}' \
            --arg type "$type" --argjson most "$1")"
    }
    store_samples 20
    contains "$(box sjoule model power fit)" "narrow range of load"
    sql_is "SELECT count(*) FROM models WHERE kind = 'power'" 0
    store_samples 80
    box sjoule model power fit
    configure n2
    eventually sql_is "SELECT estimate_basis FROM node_estimates WHERE node = 'n2'" twins
    second=$(submit -w n2 --exclusive --wrap 'sleep 1')
    await_final "$second"
    job_is "$second" 'source, mean_power_w BETWEEN 499 AND 530, round(100 * estimate_error_j / energy_j)' \
        'estimated|t|1'
}

@test "a meter that fails in a job is stood in for, and the job says so" {
    cp /bin/sleep "$BOX/work/solver"
    start_settled_collector n1
    id=$(submit --exclusive --wrap "$(spin 7); sjoule-sim-fault '*' vanish; $(spin 2)")
    await_final "$id"
    echo "# $(job "$id" "format('%s +-%s J', round(energy_j), round(estimate_error_j))")," \
        "truly $(job_drew "$id") J (simulated)" >&3
    job_is "$id" 'source, coverage_pct < 99, estimate_error_j > 0' 'estimated|t|t'
    holds "abs($(job "$id" energy_j) - $(job_drew "$id")) <= $(job "$id" estimate_error_j)"
    books_balance
}
