#!/usr/bin/env bats
# sjoule sensors on simulated machines.

load helper
load simulator

teardown() { end_simulation; }

list() { listing=$(sjoule sensors --json "$@"); }
meter() { jq -r ".meters[] | select(.name == \"$1\") | $2" <<<"$listing"; }

@test "it shows what contains each meter, its power, and why one is unused" {
    simulate --profile cray-mi250x
    list
    same "$(meter accel2 '[.used, .inside, .measures] | @json')" '[true,"node","gpu"]'
    holds "$(meter accel2 .power_w) > 0"
    same "$(meter core-0 '[.used, .power_w, .note] | @json')" '[false,null,"its package contains it"]'
    same "$(jq -r '[.gpus[] | "\(.meter)/\(.share)"] | join(" ")' <<<"$listing")" \
        "$(echo accel{0,0,1,1,2,2,3,3}/0.5)"
}

@test "a stamped counter's power does not depend on when its values show" {
    counters=$BATS_TEST_TMPDIR/sys/cray/pm_counters
    mkdir -p "$counters"
    # Each value is 50 J and a second on from the last, and shows far sooner than that.
    for ((second = 1; ; second++)); do
        echo "$((50 * second)) J ${second}000000 us" >"$counters/next"
        mv "$counters/next" "$counters/energy"
        sleep 0.02
    done 3>&- &
    export SIMULATOR=$! # for teardown
    eventually test -e "$counters/energy"
    SJOULE_CONF=$BATS_TEST_TMPDIR/absent.conf list --sysroot "$BATS_TEST_TMPDIR"
    same "$(meter node '.power_w * 1')" 50
}

@test "it lists GPUs in Slurm's order, and fits 80 columns" {
    simulate --profile h100-mig
    echo GpuOrder=minor >>"$SJOULE_CONF"
    list
    same "$(jq -r '[.gpus[] | "\(.name[:3])/\(.meter)/\(.share * 7 | round)"] | join(" ")' <<<"$listing")" \
        "MIG/gpu3/4 MIG/gpu3/3 GPU/gpu0/7 GPU/gpu1/7 GPU/gpu2/7"
    for profile in h100-mig cray-mi250x gh200; do
        simulate --profile $profile
        holds "$({ sjoule sensors && sjoule sensors --help; } | wc -L) <= 80"
    done
}

@test "a broken meter has a reason and no power" {
    simulate --profile h100
    sjoule-sim-fault dram-0 garbage
    sjoule-sim-fault dram-1 freeze
    sjoule-sim-fault nvml2 hang
    list
    for name in dram-0 dram-1 gpu2; do
        same "$(meter $name '[.power_w, (.note | length > 0)] | @json')" '[null,true]'
    done
    contains "$(meter dram-0 .note)" "not a number"
    holds "$(meter gpu3 .power_w) > 0 && $(meter package-0 .power_w) > 0"
}

@test "it needs no config file, but one that is named must exist" {
    simulate --profile vm
    SJOULE_CONF=/no/such/file run -0 sjoule sensors --sysroot "$SJOULE_SIM"
    contains "$output" "power is estimated"
    echo EstimatePower=idle:11,peak:44 >>"$SJOULE_CONF"
    mv "$SJOULE_CONF" "$SJOULE_SIM/other.conf"
    list --config "$SJOULE_SIM/other.conf"
    same "$(jq -c "$PLAIN"' | [(.meters | map(select(.used))), .gpus, .estimate]' <<<"$listing")" \
        '[[],[],{"idle_w":11,"peak_w":44,"error_pct":20,"basis":"configured"}]'
    run -1 sjoule sensors --config /no/such/file
    run -2 sjoule sensors stray
    run -2 sjoule sensors --characterize --cycles 0
}

@test "--capture saves a tree that lists the same meters" {
    simulate --profile cray-mi250x
    names() { jq -c '[.meters[] | [.name, .used, .inside]], .gpus' <<<"$listing"; }
    list
    live=$(names)
    sjoule sensors --capture "$BATS_TEST_TMPDIR/saved"
    list --sysroot "$BATS_TEST_TMPDIR/saved"
    same "$(names)" "$live"
    near "$(meter node .power_w)" 580 1
    run -1 sjoule sensors --capture "$BATS_TEST_TMPDIR/saved"
}
