#!/usr/bin/env bats
# sjoule run against meters of known power.
# shellcheck disable=SC2154 # bats sets $stderr

load helper

setup() { begin_without_server; }

field() { jq -cr "$PLAIN | $1" "$BOX/work/report.json"; }
phase() { field ".phases[] | select(.phase == \"$1\") | $2"; }
report_on() { on_node n1 sjoule run --json -o report.json "$@"; }

# measure [OPTION]... SCRIPT: the script is idle at first and at last, for longer than any update.
measure() {
    run -0 --separate-stderr report_on "${@:1:$#-1}" -- \
        sh -c "date +%s.%N; sleep 0.25; ${*: -1}; sleep 0.25"
    began=$output
    pass 0.1
}

# The true joules of some devices in that run.
truly() {
    drawn n1 "$began" "$(awk "BEGIN { printf \"%.6f\", $began + $(field .elapsed_s) }")" "$1"
}

@test "it gives the true energy of each component, with the configured corrections" {
    add_node n1 --profile cray-mi250x --sensor 'accel[02]:offset=30' --sensor '*:delay=400'
    set_config SensorOffset=accel0:30,accel2:30 \
        "SensorDelay=$(printf '%s:400ms,' node cpu memory accel{0..2})accel3:400ms"
    measure "sjoule-sim-load --gpus 0,1,2,3,4 --cores 64 2"
    same "$(field '[.source, .scope, .coverage_pct, .exit_status] | join(" ")')" "measured node 100 0"
    agrees node "$(field .energy_j)" "$(truly '.*')"
    agrees GPUs "$(field .components.gpu_j)" "$(truly 'gpu.*')"
    agrees CPU "$(field .components.cpu_j)" "$(truly 'cpu0|core0')"
    near "$(field '.components | add')" "$(field .energy_j)" 1e-6
}

@test "at 1 ms it reads NVML, and what has no meter is null" {
    add_node n1 --profile h100
    measure --interval 1ms "sjoule-sim-load --gpus 0,1,2,3 2"
    agrees node "$(field .energy_j)" "$(truly '.*')"
    same "$(field '[.scope, .components.other_j]')" '["parts",null]'
}

@test "a counter that is costly to read is read about twice in an update, at any faster pace" {
    add_node n1 --profile h100
    slow_down_nvml n1
    for interval in '' 1ms; do
        before=$(nvml_reads n1)
        measure ${interval:+--interval $interval} "sjoule-sim-load --gpus 0,1,2,3 4"
        agrees node "$(field .energy_j)" "$(truly '.*')"
        holds "$(nvml_reads n1) - $before < 30 * $(field .elapsed_s)"
    done
}

@test "the report names only the parts that had a meter" {
    add_node n1 --profile h100
    set_config Sensors=nvml
    run -0 on_node n1 sjoule run sleep 1
    contains "$output" "measured; GPUs only, without fans"
}

@test "a long interval does not hide a wrap" {
    add_node n1 --idle 10 --per-core 100 --wrap 350
    measure --interval 30s "sjoule-sim-load --cores 4 3"
    holds "$(truly 'cores|uncore') > 3 * 350"
    agrees node "$(field .energy_j)" "$(truly '.*')"
}

@test "a command shorter than one update gets its share of it" {
    add_node n1 --cray --idle 1000
    report_on sleep 0.001
    near "$(field .mean_power_w)" 1000 2
    same "$(field .coverage_pct)" 100
}

@test "meters that vanish, fail or hang are named once, and cost only their own figures" {
    add_node n1 --profile h100
    fault n1 'dram-*' garbage
    measure "sjoule-sim-fault nvml0 hang; sjoule-sim-fault nvml1 vanish; sleep 0.2
             date +%s.%N >broke; sjoule-sim-load --gpus 0,1,2,3 3"
    same "$(field .components.mem_j)" null
    for meter in dram-0 dram-1 gpu0 gpu1; do same "$(grep -c " $meter:" <<<"$stderr")" 1; done
    # Slurm's GPUs 1 and 2 are those two. They count until they break.
    healthy=$(truly 'gpu[03]')
    holds "$(field .components.gpu_j) > 0.995 * $healthy"
    holds "$(field .components.gpu_j) < 1.005 * $healthy + $(drawn n1 "$began" "$(cat "$BOX/work/broke")" 'gpu[12]')"
    near "$(field .components.cpu_j)" "$(truly 'cpu.*')" 3
    holds "$(field .coverage_pct) < 100"
}

@test "the report says how much stands in for a meter that failed" {
    add_node n1 --profile cray
    set_config EstimatePower=idle:100,peak:300
    run -0 on_node n1 sjoule run sh -c "sjoule-sim-load --cores 1 1; sjoule-sim-fault '*' garbage
                                        sjoule-sim-load --cores 1 1"
    contains "$output" "of it is estimated, for time in which a meter was silent"
    lacks "$output" "No meter could be read"
}

@test "a counter that is reset makes no spike" {
    add_node n1 --profile mi300a
    measure "sjoule-sim-fault 'amdgpu*' reset; sjoule-sim-load --gpus 0,1,2,3 2"
    holds "$(field .energy_j) < 1.005 * $(truly '.*') && $(field .energy_j) > 0.97 * $(truly '.*')"
}

@test "a machine without a meter gets an estimate that follows its load" {
    add_node n1 --profile vm
    set_config EstimatePower=idle:100,peak:500
    report_on sjoule-sim-busy sleep 0.2
    same "$(field '[.source, .coverage_pct, .components.cpu_j]')" '["estimated",100,null]'
    # Each busy core-second of four adds at least 50 J.
    holds "$(field '.energy_j - 100 * .elapsed_s') > 0.15 * 50 && $(field .mean_power_w) <= 500"
}

@test "it shows named and automatic phases that add up" {
    add_node n1 --profile h100
    report_on sh -c 'sleep 2.5; sjoule mark train; sjoule-sim-load --gpus 0,1 3; sjoule mark --end; sleep 2.5'
    for kind in phases auto_phases; do
        near "$(field "[.${kind}[].energy_j] | add")" "$(field .energy_j)" 1e-7
    done
    near "$(field '[.auto_phases[] | select(.kind == "GPU").gpu_j] | add')" "$(phase train .gpu_j)" 25
    same "$(field .flops_source)" estimated
    near "$(field .flops)" "2 * 132 * 1980e6 * 4096 * 0.5 * 3" 25
    run -0 --separate-stderr on_node n1 sjoule run sh -c \
        'sjoule mark first; sleep 0.002; sjoule mark --work 4 --unit rows second; sleep 0.002'
    grep -E '^first +1 ' <<<"$stderr"
    contains "$stderr" "first did 4 rows"
}

@test "it counts a CPU's FLOPs by phase" {
    add_node n1 --profile intel_pstate --cpus 1
    report_on sh -c 'sjoule mark a; sleep 0.3; sjoule-sim-work 1; sleep 0.6; sjoule mark b
                     sjoule-sim-busy sleep 0.6; sjoule mark --end'
    same "$(field .flops_source)" estimated
    # A second at 3.5 GHz, with two instructions a cycle and four FLOPs in three.
    near "$(field .flops)" "3.5e9 * 2 * 4 / 3" 25
    near "$(phase a .flops)" "$(field .flops)" 10
    near "$(phase a '.cei_gflop_per_j * .energy_j * 1e9')" "$(phase a .flops)" 1e-6
}
