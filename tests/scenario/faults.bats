#!/usr/bin/env bats
# Whatever fails, jobs run, no node drains, and each joule is stored once.

load helper

setup() {
    begin_scenario CheckpointInterval=2s FinalTimeout=4s
    add_node n1
}

@test "with PostgreSQL stopped and the collector killed in mid-job, each job arrives once and whole" {
    add_node n2
    long=$(submit -w n1,n2 --exclusive --wrap 'sleep 16; srun sleep 1; sleep 0.5')
    pass 4
    eventually job_is "$long" 'elapsed_s >= 0.5' t
    sandbox down postgres
    pass 5
    holds "$(collector .backlog) >= 2"

    kill_worker n1
    pass 1
    # This time its parent dies too, and a whole step passes with nobody listening.
    kill_collector n1
    kill_collector n2
    await_end "$long"
    short=$(submit -W -w n1,n2 --exclusive --energy-report --wrap 'srun sleep 1')
    contains "$(output_of "$short")" "Covers     1 of 2 nodes"
    kill_collector n1
    start_collector n1
    sandbox up postgres

    eventually is_whole "$long"
    eventually is_whole "$short"
    is_true "$long"
    is_true "$short"
    sql_is "SELECT state, nnodes FROM steps WHERE job_id = $long AND step_id = '0'" 'COMPLETED|2'
    books_balance
    no_node_drained
}

@test "a job that runs while the collector is frozen still gets its true energy" {
    start_collector n1
    pass 2
    frozen=$(worker n1)
    box kill -STOP "$frozen"
    sandbox down sjouledbd
    id=$(submit -W --exclusive --energy-report --wrap 'srun sleep 1')
    contains "$(output_of "$id")" "no figures yet"
    sandbox up sjouledbd
    box kill -CONT "$frozen"
    eventually is_whole "$id"
    is_true "$id"
    books_balance
    no_node_drained
}

@test "a job with a node that never reports becomes final, and late records still count" {
    add_node n2
    touch "$BOX/nodes/n2/spool" # its collector cannot start
    id=$(submit -W -w n1,n2 --exclusive --wrap 'srun sleep 1')
    eventually job_is "$id" 'state, final, nodes_reported, coverage_pct' 'COMPLETED|t|1|50.00'
    has_logged n2 "is not a directory"
    no_node_drained

    rm "$BOX/nodes/n2/spool"
    start_collector n2
    # It knows when the job ran, but has no readings of that time.
    eventually job_is "$id" 'nodes_reported, coverage_pct < 60' '2|t'
    sql_is "SELECT energy_j, coverage_pct FROM job_nodes WHERE job_id = $id AND node = 'n2'" '|0.00'
    books_balance
}

@test "a diskless node gets its floors back, and adopts the job that it was running" {
    start_settled_collector n1
    id=$(submit --wrap 'sjoule-sim-busy sleep 12')
    pass 4
    kill_collector n1
    rm -r "$BOX/nodes/n1/spool"
    start_collector n1
    PATIENCE=2 eventually knows_floors
    # Its work is still its own, and not its neighbour's.
    light=$(submit --wrap 'for i in 1 2 3 4 5 6; do sleep 0.3; done')
    await_final "$light"
    near "$(job "$light" mean_power_w)" 50 5
    await_end "$id"
    eventually job_is "$id" 'state, final, coverage_pct < 100' 'COMPLETED|t|t'
    sql_is "SELECT state FROM steps WHERE job_id = $id AND step_id = 'batch'" COMPLETED
    books_balance
}

@test "meters that are absent when the collector restarts still bridge their gap" {
    id=$(submit --exclusive --wrap 'sleep 20')
    pass 4
    # The simulator goes on in its folder under the new name.
    mv "$BOX/nodes/n1/sim" "$BOX/nodes/n1/hidden"
    mkdir "$BOX/nodes/n1/sim"
    for _ in first second; do
        kill_worker n1
        pass 1
    done
    ln -s ../hidden/sys "$BOX/nodes/n1/sim/sys"
    await_end "$id"
    eventually is_whole "$id"
    job_is "$id" source measured
    is_true "$id"
    books_balance
}

@test "a suspension while the collector was dead is not dated back to its death" {
    id=$(submit --exclusive --wrap 'srun sleep 7; until [ -e end ]; do sleep 0.5; done')
    pass 3.5
    kill_collector n1
    pass 4
    box scontrol suspend "$id"
    submit -W --exclusive --wrap 'sleep 3'
    box scontrol resume "$id"
    touch "$BOX/work/end"
    eventually is_whole "$id"
    holds "$(job "$id" elapsed_s) >= 6.5 && $(job "$id" energy_j) >= 650"
    books_balance
}
