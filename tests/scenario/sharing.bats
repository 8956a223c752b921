#!/usr/bin/env bats
# Pairs of jobs on a node of two cores that idles at 100 W, under each way that Slurm tracks them.

load helper

setup() { begin_scenario CheckpointInterval=3s; }

start_node() {
    add_node n1 "$@"
    start_settled_collector n1
}

busy_beside_sleeper() {
    local asleep busy
    asleep=$(submit --wrap 'sleep 6')
    pass 0.7
    busy=$(submit --wrap 'srun sjoule-sim-busy sleep 2.5')
    await_final "$busy" "$asleep"

    job_is "$busy" source shared
    holds "$(job "$asleep" energy_j) + $(job "$busy" energy_j) <= $(job_drew "$asleep")"
    # Each has one core's share of 100 W. The busy one has all the rest.
    near "$(job "$asleep" mean_power_w)" 50 4
    agrees "the busy job's work" "$(job "$busy" 'energy_j - elapsed_s * 50')" \
        "$(job_drew "$busy" dynamic)" 8
    holds "$(job_drew "$busy" dynamic) > 20"
    books_balance
}

# suspended_for_another SECONDS
suspended_for_another() {
    local first second
    first=$(submit -n 2 --wrap 'until [ -e resumed ]; do sleep 0.5; done')
    pass 1.6
    box scontrol suspend "$first"
    second=$(submit -n 2 --wrap "sjoule-sim-busy sleep $1")
    pass "$(($1 - 1)).9"
    job_is "$first" state SUSPENDED
    await_final "$second"
    box scontrol resume "$first"
    touch "$BOX/work/resumed"
    await_final "$first"

    is_true "$second"
    holds "$(job "$first" suspended_s) >= $(job "$second" elapsed_s)"
    holds "$(job "$first" energy_j) <= $(job_drew "$first") - 0.99 * $(job_drew "$second")"
    near "$(job "$first" mean_power_w)" 100 5
    books_balance
}

@test "with cgroups, work is charged to the job that does it" {
    start_node
    busy_beside_sleeper
}

@test "without cgroups, work is charged to the job that does it" {
    start_node --no-cgroups
    busy_beside_sleeper
}

@test "with cgroups, a suspended job pays nothing for the one that has its cores" {
    start_node
    suspended_for_another 7
}

@test "without cgroups, a suspended job pays nothing for the one that has its cores" {
    start_node --no-cgroups
    suspended_for_another 7
}

@test "a suspension is dated by the site's suspend_grace_time" {
    echo PreemptParameters=suspend_grace_time=5 >>"$BOX/etc/slurm.conf"
    start_node
    suspended_for_another 13
}
