#!/usr/bin/env bats
# No CPU or GPU stays limited when the collector dies and its spool is lost. The hardware is simulated.

load helper
load faults

setup_file() {
    # Without cgroups, a process can outlive its job.
    start_box --nodes 2 --no-cgroups --simulate='h100,intel_pstate --update 5' \
        --set GhostSettle=3s --set GhostAction=cap-power --set Partitions=main
}

teardown_file() { stop_box; }

teardown() {
    show_logs
    box scancel --me
    [ ! -e "$BOX/work/left" ] || box kill "$(cat "$BOX/work/left")" || :
    rm -f "$BOX/work/left"
    eventually queue_is_empty
}

gpu_limit_is() { same "$(cat "$BOX"/nodes/n1/sim/state/limit*)" "$1"; }
has_no_journal() { same "$(ls "$BOX/nodes/n1/run/cpufreq")" ""; }
cpu_limits() { sort -u "$BOX"/nodes/n2/sim/sys/devices/system/cpu/cpufreq/policy*/scaling_max_freq; }
cpu_limits_are() { same "$(cpu_limits)" "$1"; }

# Only a ghost above the lowest limit, of 200 W, is capped. Above 220 W it would count as a load.
# This one draws 208 W, so neither its start nor a counter's coarse updates may be in the mean.
cap_a_gpu() {
    rm -f "$BOX/work/left"
    # shellcheck disable=SC2016 # the job expands it
    box sbatch -W -w n1 --gpus=1 --wrap 'setsid -f sh -c '\''echo $$ >left; exec sjoule-sim-load --hidden --busy 0.22 600'\''
                                         until [ -s left ]; do sleep 0.1; done; sleep 1'
    eventually gpu_limit_is 200000
    box kill "$(cat "$BOX/work/left")"
}

# Stops the worker at a moment when the CPUs are slow.
catch_slow_cpus() {
    box kill -STOP "$1"
    eventually is_stopped "$1"
    ! cpu_limits_are 3500000 || { box kill -CONT "$1" && false; }
}
is_stopped() { box ps -o stat= -p "$1" | grep -q T; }

lose_spool() { rm -r "$BOX/nodes/$1/spool/spool.db"*; }

@test "the supervisor lifts a dead worker's cap on a GPU" {
    cap_a_gpu
    pid=$(worker n1)
    box kill -STOP "$pid"
    lose_spool n1
    box kill -KILL "$pid"
    eventually gpu_limit_is 700000
}

@test "after a whole collector has died, --restore or any next job lifts its cap on a GPU" {
    for mend in 'sjouled --restore --node n1' 'srun -w n1 true' 'srun -w n1 -p debug true'; do
        cap_a_gpu
        kill_collector n1
        lose_spool n1
        gpu_limit_is 200000
        # shellcheck disable=SC2086 # it is a command and its arguments
        box $mend
        eventually gpu_limit_is 700000
    done
    eventually has_no_journal
}

@test "after a whole collector has died, the epilog gives the CPUs their speed back" {
    id=$(submit -w n2 --exclusive --echo-dvfs=0.9 --wrap 'sjoule-sim-work --memory 0.9 600')
    eventually catch_slow_cpus "$(worker n2)"
    kill_collector n2
    lose_spool n2
    box scancel "$id"
    eventually cpu_limits_are 3500000
}

@test "the next job leaves alone a limit that an admin set after the cap" {
    cap_a_gpu
    echo 450000 | tee "$BOX"/nodes/n1/sim/state/limit*
    id=$(submit -w n1 --gpus=4 --wrap true)
    await_final "$id"
    eventually has_no_journal
    gpu_limit_is 450000
}
