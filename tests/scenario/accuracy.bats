#!/usr/bin/env bats
# Whole-node jobs against meters of known power. A node idles at 100 W, and a core adds 60 W.

load helper

setup() { begin_scenario FastestInterval=1ms; }

@test "RAPL: a job of two seconds gets its true energy, though it starts the collector" {
    add_node n1 --wrap 300
    id=$(submit --exclusive --wrap 'sleep 2')
    await_final "$id"
    is_true "$id"
    job_is "$id" 'state, source, scope, coverage_pct, gpu_j, other_j' \
        'COMPLETED|measured|parts|100.00||'
    books_balance
}

@test "RAPL: a job of two nodes gets its true energy across wraps, and its steps their power" {
    add_node n1 --wrap 300
    add_node n2 --wrap 300
    id=$(submit -w n1,n2 --exclusive --wrap 'srun sleep 1; srun sjoule-sim-busy sleep 5')
    await_final "$id"
    is_true "$id"
    holds "$(job "$id" cpu_j) > 3 * 300"
    # A job's power is the sum of its nodes', not their mean.
    holds "$(job "$id" mean_power_w) > 2 * 100"
    peak=$(box sjoule -nP -X -j "$id" -o maxpower)
    holds "$peak > $(job "$id" mean_power_w) && $peak <= 2 * (100 + 60 * 2)"
    sql_is "SELECT string_agg(step_id, ',' ORDER BY step_order) FROM steps WHERE job_id = $id
            AND step_id <> 'extern'" batch,0,1
    sql_is "SELECT max(mean_power_w) FILTER (WHERE step_id = '1')
                   > 1.1 * max(mean_power_w) FILTER (WHERE step_id = '0')
            FROM steps WHERE job_id = $id" t
    books_balance
}

@test "a job that has its node is sampled as fast as it asks, and any other once a second" {
    add_node n1 --wrap 300
    # Each load has a power of its own. Sampled once a second, all buckets of a second would be alike.
    # shellcheck disable=SC2016 # the job expands it
    fast=$(submit --exclusive --energy-interval=2ms --wrap \
        'for cores in $(seq 0.1 0.1 2); do sjoule-sim-load --cores $cores 0.1; done')
    await_final "$fast"
    is_true "$fast"
    sql_is "SELECT max(duration_s), count(*) > 1000 FROM job_timeline WHERE job_id = $fast" \
        '0.002000|t'
    sql_is "SELECT count(DISTINCT round(power_w, 1)) > 10 FROM job_timeline WHERE job_id = $fast" t

    partial=$(submit --energy-interval=2ms --energy-report --wrap 'sleep 1')
    await_final "$partial"
    sql_is "SELECT resolution_s FROM job_nodes WHERE job_id = $partial" 1.000000
    contains "$(output_of "$partial")" "every 1000 ms: 2 ms needs"
    books_balance
}

@test "a job that Slurm ends has its true energy" {
    add_node n1
    id=$(submit --exclusive --wrap 'sleep 1000')
    pass 30
    box scancel "$id"
    await_final "$id"
    is_true "$id"
    books_balance
}

@test "Cray: the node's meter is the total, and its parts and GPUs are inside it" {
    add_node n1 --gpus 4 --cray
    whole=$(submit --exclusive --wrap 'sleep 2')
    await_final "$whole"
    is_true "$whole"
    job_is "$whole" 'source, scope, coverage_pct, other_j > 0' 'measured|node|100.00|t'
    holds "abs($(job "$whole" 'gpu_j / energy_j') - 0.6) < 0.03"

    none=$(submit --wrap 'sleep 3')
    first_card=$(submit --gpus=2 --wrap 'sleep 3')
    await_final "$none" "$first_card"
    job_is "$none" gpu_j 0.000000
    holds "abs($(job "$first_card" 'gpu_j / elapsed_s') - 20) < 1"
    books_balance
}

@test "a node with no meter gets an estimate that says so" {
    set_config Sensors=none EstimatePower=idle:100,peak:300
    add_node n1 --profile vm
    asleep=$(submit --exclusive --wrap 'sleep 2')
    await_final "$asleep"
    busy=$(submit --exclusive --wrap 'sjoule-sim-busy sleep 2')
    await_final "$busy"
    job_is "$asleep" 'source, scope, coverage_pct, cpu_j' 'estimated|node|100.00|'
    holds "abs($(job "$asleep" mean_power_w) - 100) < 5"
    holds "$(job "$busy" mean_power_w) > $(job "$asleep" mean_power_w) + 5"
    books_balance
}
