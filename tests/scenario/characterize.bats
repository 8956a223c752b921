#!/usr/bin/env bats
# sjoule sensors and its --characterize, on simulated meters whose delay, filter and offset are known.

load helper

setup() { begin_without_server; }

characterize() { REPORT=$(on_node n1 sjoule sensors --characterize --json "$@"); }
reported() { jq -r "$1" <<<"$REPORT"; }
# of METER KEY
of() { reported ".meters[] | select(.name == \"$1\") | .$2"; }

@test "sjoule sensors shows each meter's true power" {
    add_node n1 --profile cray-mi250x
    REPORT=$(on_node n1 sjoule sensors --json)
    near "$(of accel2 power_w)" 90 4
    near "$(reported '[.meters[] | select(.used and .inside == null) | .power_w] | add')" 580 2
}

@test "it finds a meter's update interval and delay" {
    add_node n1 --profile mi250x --sensor package-0:update=50,delay=150
    characterize --phase 500ms --cycles 3 -- sjoule-sim-load --cores 64 0.5
    near "$(of package-0 update_interval_s)" 0.05 10
    holds "$(of package-0 lag_s) > 0.12"
    same "$(of amdgpu0 response)" flat
}

@test "it finds a board's delay and offset, and its lines correct them" {
    add_node n1 --profile cray-mi250x --sensor accel0:delay=200,offset=30
    set_config SensorDelay=accel0:5s
    characterize --phase 1200ms --cycles 2 -- sjoule-sim-load --gpus 0,1,2,3 1.2
    echo "# offsets of $(of accel0 offset_w) W and $(of accel1 offset_w) W, truly 30 W and 0 W" >&3
    near "$(of accel0 update_interval_s)" 0.1 10
    holds "abs($(of accel0 lag_s) - $(of accel1 lag_s) - 0.2) < 0.03"
    holds "abs($(of accel0 offset_w) - 30) < 6 && abs($(of accel1 offset_w)) < 6"
    near "$(of node beyond_parts.idle_w)" 60 25
    same "$(of accel3 response)" flat
    contains "$(reported '.config[0]')" SensorDelay=
    contains "$(reported '.config[1]')" SensorOffset=accel0:

    set_config "$(reported '.config[]')"
    near "$(on_node n1 sjoule sensors --json | jq '.meters[] | select(.name == "accel0") | .power_w')" 90 15
}

@test "it finds a power meter's filter" {
    add_node n1 --profile gh200 --sensor '*:update=20,filter=400'
    set_config Sensors=grace
    characterize --phase 1200ms --cycles 2 -- sjoule-sim-load --gpus 0 1.2
    near "$(of module-0 rise_s)" 0.32 20
    near "$(of module-0 fall_s)" 0.32 20
    near "$(of module-0 lag_s)" 0.21 25
}

@test "the built-in load moves the CPU's meter, and the report fits 80 columns" {
    add_node n1 --profile rapl --per-core 200
    built_in() { on_node n1 env SJOULE_SIM_SPINS=yes sjoule sensors --characterize "$@"; }
    REPORT=$(built_in --json --phase 600ms --cycles 3)
    holds "$(of package-0 loaded_w) > $(of package-0 idle_w) + 5"
    run -0 built_in --phase 50ms --cycles 2
    holds "$(wc -L <<<"$output") <= 80"
}

@test "a command is paused, and started anew if no meter follows that" {
    add_node n1 --profile rapl --per-core 200
    characterize --phase 400ms --cycles 2 -- sh -c \
        'trap "echo continued" CONT; sjoule-sim-load --cores 1 1000 & while :; do wait; done' \
        2>"$BATS_TEST_TMPDIR/said"
    contains "$(<"$BATS_TEST_TMPDIR/said")" continued
    same "$(reported '[.load_restarted, .meters[0].response] | @csv')" 'true,"measured"'
}
