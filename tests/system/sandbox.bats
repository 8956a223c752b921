#!/usr/bin/env bats
# The sandbox in awkward places, and what it leaves behind.

load helper

setup() {
    PARENT=$(mktemp -d /tmp/sjoule-private-XXXXXX)
    BOX="$PARENT/a box"
    AS=()
}

teardown() {
    [ ! -f "$BOX/etc/sandbox" ] || sandbox stop
    rm -rf "$PARENT"
}

sandbox() {
    "${AS[@]}" env -C / "SJOULE_TEST_MARK=$PARENT" "$CHECKOUT/contrib/sandbox" "$1" "$BOX" "${@:2}"
}
processes() { "${AS[@]}" grep -lszxF "SJOULE_TEST_MARK=$PARENT" /proc/[0-9]*/environ || :; }
cgroups() { find /sys/fs/cgroup -maxdepth 2 -name "sjoule-sandbox-$(cksum <<<"$BOX" | cut -d' ' -f1)"; }
nothing_runs() { same "$(processes)" ""; }

runs_and_leaves_nothing() {
    sandbox start --prefix "$SJOULE_PREFIX" --nodes 1 --simulate=gh200
    box srun --gpus=1 sjoule-sim-load 0.1
    submit --wrap 'setsid sleep 600 & touch began; sleep 600'
    eventually test -e "$BOX/work/began"
    eventually job_is 1 "gpu_j > 0" t
    [ -n "$(processes)" ]
    inside=$(box printenv PWD)
    sandbox stop
    eventually nothing_runs
    same "$(cgroups)" ""
    lacks "$(cat /proc/mounts)" "$PARENT"
    [ ! -e "$inside" ]
}

@test "it works in a private folder with a blank in its name" {
    runs_and_leaves_nothing
}

@test "it works for an ordinary user" {
    [ "$(id -u)" = 0 ] || skip "the other tests show this"
    # Not nobody, whom newer releases of Slurm refuse.
    AS=(setpriv --reuid=daemon --regid=daemon --clear-groups)
    "${AS[@]}" test -x "$CHECKOUT/contrib/sandbox" -a -x "$SJOULE_PREFIX/bin/sjoule" ||
        skip "other users cannot reach the checkout or the installation"
    chown daemon "$PARENT"
    runs_and_leaves_nothing
}

@test "it works where cgroup v2 is mounted" {
    AS=(unshare --mount sh -c 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"' sh)
    "${AS[@]}" true 2>/dev/null || skip "needs root, to mount cgroup2 over cgroup v1"
    runs_and_leaves_nothing
}

@test "the simulated quickstart shows a GPU job, and says first and last that it is simulated" {
    await_time_left 180 86400 # its listing begins at midnight
    run -0 "$CHECKOUT/contrib/quickstart" --simulate --prefix "$SJOULE_PREFIX"
    contains "${lines[0]}" SIMULATED
    contains "${lines[-2]}" SIMULATED
    contains "$output" GPUEnergy
    # Four seconds at 700 W.
    grep -E '^ +4 +train +COMPLETED +[0-9.]+K +[2-4][0-9.]*K ' <<<"$output"
}

@test "the quickstart can keep its cluster, with a portal that says that its history is made up" {
    run -0 "$CHECKOUT/contrib/quickstart" --simulate --keep --prefix "$SJOULE_PREFIX"
    address=$(grep -o -m 1 'http://127.0.0.1:.*' <<<"$output") || :
    page=$(curl -s --noproxy '*' "$address") || :
    dir=$(grep -oP 'contrib/sandbox stop \K.*' <<<"$output")
    "$CHECKOUT/contrib/sandbox" stop "$dir"
    rm -r "$dir"
    contains "$page" "its history is made up"
    contains "$page" "What would save most"
    contains "$page" finetune-llm
    run -7 curl -s --noproxy '*' "$address"
}
