#!/usr/bin/env bats
# Jobs that share a node, under each way that Slurm tracks processes.

load helper
load truth
load sharing

export HAS_SCENARIO=yes

teardown() {
    show_logs
    stop_box
}

start_node() {
    start_simulated "" --nodes 1 --set CheckpointInterval=1s "$@"
    # shellcheck disable=SC2034 # sharing.bash reads it
    cores=$(box sinfo -h -p main -o %c)
    box srun true
    eventually knows_floors
}

@test "with cgroups, work and suspension are charged to the right job" {
    start_node
    need_cgroups
    busy_beside_sleeper
    suspended_for_another
    books_balance
}

@test "the same without cgroups" {
    start_node --no-cgroups
    busy_beside_sleeper
    suspended_for_another
    books_balance
}
