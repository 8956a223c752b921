#!/usr/bin/env bats
# sjoule doctor --accept, on simulated nodes that are sound and on ones with a known fault.
# shellcheck disable=SC2016 # the inner shells expand their own variables

load helper

setup() {
    begin_without_server
    SIM=$BOX/nodes/n1/sim RUN=$BOX/nodes/n1/run
}

# It has endless loops of its own, as a load and for the test of the counters.
accept() { on_node "${NODE:-n1}" env SJOULE_SIM_SPINS=yes sjoule doctor --accept --duration 3s "$@"; }
# judged STATUS OPTION...: the report goes into $REPORT.
judged() {
    run "-$1" --separate-stderr accept --json "${@:2}"
    REPORT=$output
}
reported() { jq -r "$1" <<<"$REPORT"; }
verdict() { reported ".back_ends[] | select(.name == \"$1\") | .verdict"; }
# with STATUS CHECK: the meters, or else the back ends, that have such a finding.
with() {
    reported "[.back_ends[] | .name as \$back_end | .checks[]
               | select(.status == \"$1\" and .check == \"$2\")
               | if .meters == [] then \$back_end else .meters[] end] | unique | join(\" \")"
}
message() { reported ".back_ends[].checks[] | select(.check == \"$1\") | .message"; }
limits() { sort -u "$SIM"/sys/devices/system/cpu/cpufreq/policy*/scaling_max_freq; }
is_restored() { same "$(limits)" 3500000 && same "$(ls "$RUN/cpufreq")" ""; }
has_ended() { ! outside grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# Leaves a test in $TESTER, at a moment when the limit is low. Its load has a child of its own.
run_to_a_low_limit() {
    rm -f "$BOX/work/status"
    on_node n1 sh -c '{
        SJOULE_SIM_SPINS=yes sjoule doctor --accept --duration 3s -- \
            sh -c "sjoule-sim-work 1000 & echo \$! >child; wait" &
        echo $! >tester
        wait $!
        echo $? >status
    } >said 2>&1 &
    until grep -q ^2 "$0"; do
        [ ! -e status ] || exit 1
        sleep 0.1
    done' "$HERE/nodes/n1/sim/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq"
    TESTER=$(<"$BOX/work/tester")
}

@test "a sound node passes, and its capture gives the same report in 80 columns" {
    add_node n1 --profile intel_pstate --counters 16
    judged 0 --capture saved -- sjoule-sim-work 1000
    same "$(verdict cpufreq) $(verdict pmu)" "pass pass"
    contains "$(message limit)" "A limit of 2.40 GHz took the clock from 3.50 to 2.40 GHz"
    contains "$(message perf_stat)" "for 100% without them"
    same "$(with pass perf_stat) $(with pass yield)" "pmu pmu"
    is_restored
    # RAPL alone has nothing to vouch for its watts.
    same "$(verdict powercap) $(with not_checked comparison)" "partly_checked package-0"

    same "$(sjoule doctor --accept --json --replay "$BOX/work/saved")" "$REPORT"
    run -0 sjoule doctor --accept --replay "$BOX/work/saved"
    contains "$output" "cpufreq: pass"
    holds "$(wc -L <<<"$output") <= 80"
}

@test "Cray's meters agree with the chips', and an idle GPU is checked only at idle" {
    add_node n1 --profile cray-mi250x
    set_config Counters=no
    judged 0 -- sjoule-sim-load --gpus 0,1,3 --cores 64 1000
    contains "$(with pass power)" "accel0 accel1"
    contains "$(with pass nesting)" "amdgpu0 amdgpu2"
    same "$(with pass load)" "accel0 accel1 amdgpu0 amdgpu2 cpu node"
    same "$(with not_checked load)" "accel2 accel3 amdgpu4 amdgpu6"
    same "$(verdict powercap) $(verdict cpufreq) $(verdict pmu)" "not_checked not_checked not_checked"
    near "$(reported '.meters[] | select(.name == "accel0") | .loaded.counter_w')" 560 5
}

@test "a counter that disagrees with its power fails, as does a frozen one; the capture is anonymous" {
    local saved=$BOX/work/saved tree=$BOX/nodes/secret-node/sim word
    add_node secret-node --profile h100 --sensor nvml1:gain=0.25
    NODE=secret-node
    set_config Counters=no
    fault secret-node dram-1 freeze
    mkdir -p "$tree/sys/class/hwmon/hwmon9/device"
    echo SN-4711 >"$tree/sys/class/hwmon/hwmon9/device/power1_serial_number"
    echo NVME_TRADDR=192.0.2.7 >"$tree/sys/class/hwmon/hwmon9/device/uevent"
    printf 'Serial\t\t: 00c0ffee\n' >>"$tree/proc/cpuinfo"
    judged 1 --node secret-node --capture saved -- sjoule-sim-load --gpus 0,1,2,3 --cores 64 1000
    same "$(with fail power), $(with fail readings)" "gpu1, dram-1"
    same "$(reported .totals.fail)" 2

    on_node secret-node sjoule sensors --capture plain
    for word in SN-4711 192.0.2.7 00c0ffee GPU- "$HERE"; do
        grep -rqF -- "$word" "$BOX/work/plain"
        run -1 grep -rF -- "$word" "$saved"
    done
    run -1 grep -rE 'secret-node|pid [0-9]|sjoule-sim' "$saved"

    host_meters() {
        on_node secret-node sjoule sensors --json "$@" | jq -c '[.meters[] | select(.used) | .name]'
    }
    same "$(host_meters --sysroot saved)" "$(host_meters)"
    run -1 sjoule doctor --accept --json --replay "$saved"
    same "$output" "$REPORT"
    run -1 sjoule doctor --accept --replay "$saved"
    contains "$output" "nvml: FAIL"
    holds "$(wc -L <<<"$output") <= 80"
}

@test "a part above its whole fails; the built-in load moves the CPU's meter" {
    add_node n1 --profile cray --per-core 400 --sensor accel0:offset=400
    set_config Counters=no
    judged 1
    contains "$(with fail nesting)" "accel0"
    contains "$(message nesting)" "at idle, but the meters inside it"
    contains "$(with pass load)" cpu
}

@test "a frozen power meter, a clock that ignores its limit and a starved perf stat each fail" {
    add_node n1 --profile cppc --counters 3
    fault n1 grace freeze
    fault n1 cpufreq freeze
    judged 1 -- sjoule-sim-work 1000
    same "$(with fail load), $(with fail limit), $(with fail perf_stat)" "grace-0, cpufreq, pmu"
    contains "$(message limit)" "ran at 3.40 GHz under a limit of 2.30 GHz"
    grep -q 'for [0-9]% of the time' <<<"$(message perf_stat)"
    same "$(limits | xargs)" "3366000 3400000"
}

@test "perf stat counts on a processor with few counters" {
    add_node n1 --profile amd-pstate
    judged 0 -- sjoule-sim-work 1000
    same "$(with pass perf_stat) $(with pass yield)" "pmu pmu"
}

@test "a node with no PMU fails, and its clock is not checked" {
    add_node n1 --profile intel_pstate
    fault n1 pmu vanish
    judged 1 -- sjoule-sim-work 0.4 # which is started again and again
    same "$(with fail counters), $(with not_checked perf_stat)" "pmu, pmu"
    same "$(verdict cpufreq)" not_checked
    [ ! -s "$SIM/limits" ]
}

@test "the clock is restored and the load ended after SIGKILL" {
    add_node n1 --profile intel_pstate
    run_to_a_low_limit
    same "$(ls "$RUN/cpufreq")" "run-$TESTER"
    box kill -KILL "$TESTER"
    eventually is_restored
    eventually has_ended "$(<"$BOX/work/child")"
}

@test "a signal ends it, and so does a job that begins; the clock is restored" {
    local cause
    add_node n1 --profile intel_pstate
    for cause in "interrupted" "a job began"; do
        run_to_a_low_limit
        if [ "$cause" = interrupted ]; then box kill "$TESTER"; else install -D /dev/null "$RUN/jobs/7"; fi
        eventually test -s "$BOX/work/status"
        holds "$(<"$BOX/work/status") != 0"
        contains "$(<"$BOX/work/said")" "$cause"
        is_restored
    done
}
