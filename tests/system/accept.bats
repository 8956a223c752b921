#!/usr/bin/env bats
# What sjoule doctor --accept refuses. Its verdicts are checked in tests/scenario.

load helper
load simulator

teardown() { end_simulation; }

accept() { sjoule doctor --accept --duration 3s "$@"; }

@test "it refuses a node with jobs, and bad options" {
    simulate --profile intel_pstate
    RUN=$SJOULE_SIM/run
    echo "RunDir=$RUN" >>"$SJOULE_CONF"
    install -D /dev/null "$RUN/jobs/7"
    run -1 accept --node n7
    contains "$output" "scontrol update NodeName=n7 State=DRAIN"
    rm "$RUN/jobs/7"
    mkdir "$SJOULE_SIM/proc/4242"
    printf 'slurmstepd: [7.batch]\0' >"$SJOULE_SIM/proc/4242/cmdline"
    run -1 accept
    contains "$output" "jobs are running"
    rm -r "$SJOULE_SIM/proc/4242"

    run -1 accept --capture "$SJOULE_SIM"
    contains "$output" "is not empty"
    run -1 accept -- /nonexistent
    contains "$output" "cannot run /nonexistent"
    run -1 sjoule doctor --accept --replay "$SJOULE_SIM"
    contains "$output" "accept.json: No such file"
    echo '{"format":' >"$SJOULE_SIM/accept.json"
    run -1 sjoule doctor --accept --replay "$SJOULE_SIM"
    contains "$output" "is damaged"
    run -2 accept --duration 1s
    run -2 accept --cluster
    run -2 accept --replay "$SJOULE_SIM"
    run -2 sjoule doctor --duration 1min
}
