#!/usr/bin/env bats
# sjoule doctor --accept, on simulated nodes that are sound and on ones with a known fault.
# shellcheck disable=SC2016 # the inner shells expand their own variables

load helper
load simulator
load accept

teardown() {
    [ -z "${TESTER:-}" ] || kill -KILL "$TESTER" 2>/dev/null || :
    end_simulation
}

# node OPTION...: a simulated node with a RunDir of its own.
node() {
    simulate "$@"
    RUN=$SJOULE_SIM/run
    echo "RunDir=$RUN" >>"$SJOULE_CONF"
}

# These profiles have no counters for their CPUs.
node_without_counters() {
    node "$@"
    echo Counters=no >>"$SJOULE_CONF"
}

# It takes the place of its shell, so that $! is its pid.
become_tester() {
    LD_PRELOAD=$BATS_RUN_TMPDIR/simulator/libsjoule-sim-perf.so \
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
        exec sjoule doctor --accept --duration 3s "$@"
}
accept() { (become_tester "$@"); }

limits() { sort -u "$SJOULE_SIM"/sys/devices/system/cpu/cpufreq/policy*/scaling_max_freq; }
is_restored() { same "$(limits)" 3500000 && same "$(ls "$RUN/cpufreq")" ""; }
has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

# Leaves a test in $TESTER, stopped while the limit is low. Its load has a child of its own.
stop_at_a_low_limit() {
    become_tester -- sh -c 'sjoule-sim-work 1000 & echo $! >"$0"; wait' "$BATS_TEST_TMPDIR/child" \
        2>"$BATS_TEST_TMPDIR/said" 3>&- &
    TESTER=$!
    is_low() { [[ $(<"$SJOULE_SIM/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq") == 2* ]]; }
    stopped_while_low() {
        is_low && kill -STOP "$TESTER" || return
        until grep -q '^State:.T' "/proc/$TESTER/status"; do has_ended "$TESTER" && return 1; done
        is_low || { kill -CONT "$TESTER" && false; }
    }
    until stopped_while_low; do
        has_ended "$TESTER" && return 1
        sleep 0.02
    done
}

@test "a sound node passes, and its capture gives the same report in 80 columns" {
    node --profile intel_pstate --counters 16
    judged 0 --capture "$BATS_TEST_TMPDIR/saved" -- sjoule-sim-work 1000
    same "$(verdict cpufreq) $(verdict pmu)" "pass pass"
    contains "$(message limit)" "A limit of 2.40 GHz took the clock from 3.50 to 2.40 GHz"
    contains "$(message perf_stat)" "100% of the time"
    is_restored
    # RAPL alone has nothing to vouch for its watts.
    same "$(verdict powercap) $(with not_checked comparison)" "partly_checked package-0"

    end_simulation
    same "$(sjoule doctor --accept --json --replay "$BATS_TEST_TMPDIR/saved")" "$REPORT"
    run -0 sjoule doctor --accept --replay "$BATS_TEST_TMPDIR/saved"
    contains "$output" "cpufreq: pass"
    holds "$(wc -L <<<"$output") <= 80"
}

@test "Cray's meters agree with the chips', and an idle GPU is checked only at idle" {
    node_without_counters --profile cray-mi250x
    judged 0 -- sjoule-sim-load --gpus 0,1,3 --cores 64 1000
    contains "$(with pass power)" "accel0 accel1"
    contains "$(with pass nesting)" "amdgpu0 amdgpu2"
    same "$(with pass load)" "accel0 accel1 amdgpu0 amdgpu2 cpu node"
    same "$(with not_checked load)" "accel2 accel3 amdgpu4 amdgpu6"
    same "$(verdict powercap) $(verdict cpufreq) $(verdict pmu)" "not_checked not_checked not_checked"
    near "$(reported '.meters[] | select(.name == "accel0") | .loaded.counter_w')" 560 5
}

@test "a counter that disagrees with its power fails, as does a frozen one; the capture is anonymous" {
    local saved=$BATS_TEST_TMPDIR/saved word
    node_without_counters --profile h100 --sensor nvml1:gain=0.25
    sjoule-sim-fault dram-1 freeze
    mkdir -p "$SJOULE_SIM/sys/class/hwmon/hwmon9/device"
    echo SN-4711 >"$SJOULE_SIM/sys/class/hwmon/hwmon9/device/power1_serial_number"
    echo NVME_TRADDR=192.0.2.7 >"$SJOULE_SIM/sys/class/hwmon/hwmon9/device/uevent"
    printf 'Serial\t\t: 00c0ffee\n' >>"$SJOULE_SIM/proc/cpuinfo"
    judged 1 --node secret-node --capture "$saved" -- sjoule-sim-load --gpus 0,1,2,3 --cores 64 1000
    same "$(with fail power), $(with fail readings)" "gpu1, dram-1"
    same "$(reported .totals.fail)" 2

    sjoule sensors --capture "$BATS_TEST_TMPDIR/plain"
    for word in SN-4711 192.0.2.7 00c0ffee GPU- "$SJOULE_SIM"; do
        grep -rqF -- "$word" "$BATS_TEST_TMPDIR/plain"
        run -1 grep -rF -- "$word" "$saved"
    done
    run -1 grep -rE 'secret-node|pid [0-9]|sjoule-sim' "$saved"

    host_meters() { sjoule sensors --json "$@" | jq -c '[.meters[] | select(.used) | .name]'; }
    same "$(host_meters --sysroot "$saved")" "$(host_meters)"
    run -1 sjoule doctor --accept --json --replay "$saved"
    same "$output" "$REPORT"
    run -1 sjoule doctor --accept --replay "$saved"
    contains "$output" "nvml: FAIL"
    holds "$(wc -L <<<"$output") <= 80"
}

@test "a part above its whole fails; the built-in load moves the CPU's meter" {
    node_without_counters --profile cray --per-core 400 --sensor accel0:offset=400
    SJOULE_SIM_TASK=test-$$ judged 1
    contains "$(with fail nesting)" "accel0"
    contains "$(message nesting)" "at idle, but the meters inside it"
    contains "$(with pass load)" cpu
}

@test "a frozen power meter, a clock that ignores its limit and a starved perf stat each fail" {
    node --profile cppc --counters 3
    sjoule-sim-fault grace freeze
    sjoule-sim-fault cpufreq freeze
    judged 1 -- sjoule-sim-work 1000
    same "$(with fail load), $(with fail limit), $(with fail perf_stat)" "grace-0, cpufreq, pmu"
    contains "$(message limit)" "ran at 3.40 GHz under a limit of 2.30 GHz"
    contains "$(message perf_stat)" "for 0% of the time"
    same "$(limits)" 3400000
}

@test "a node with no PMU fails, and its clock is not checked" {
    node --profile intel_pstate
    sjoule-sim-fault pmu vanish
    judged 1 -- sjoule-sim-work 0.4 # which is started again and again
    same "$(with fail counters), $(with not_checked perf_stat)" "pmu, pmu"
    same "$(verdict cpufreq)" not_checked
    [ ! -s "$SJOULE_SIM/limits" ]
}

@test "the clock is restored and the load ended after SIGKILL" {
    node --profile intel_pstate
    stop_at_a_low_limit
    same "$(ls "$RUN/cpufreq")" "run-$TESTER"
    kill -KILL "$TESTER"
    eventually is_restored
    eventually has_ended "$(<"$BATS_TEST_TMPDIR/child")"
}

@test "a signal ends it, and so does a job that begins; the clock is restored" {
    local cause
    node --profile intel_pstate
    for cause in "interrupted" "a job began"; do
        stop_at_a_low_limit
        if [ "$cause" = interrupted ]; then kill "$TESTER"; else install -D /dev/null "$RUN/jobs/7"; fi
        kill -CONT "$TESTER"
        wait "$TESTER" && false
        contains "$(<"$BATS_TEST_TMPDIR/said")" "$cause"
        is_restored
    done
}

@test "it refuses a node with jobs, and bad options" {
    node --profile intel_pstate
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
