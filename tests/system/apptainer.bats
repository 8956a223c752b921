#!/usr/bin/env bats
# An ordinary user's jobs inside Apptainer, on simulated meters.
# shellcheck disable=SC2016 # the jobs expand their own variables

load helper
load simulator

# The image is a folder with some of this machine's programs, and the libraries that they need.
build_image() {
    local image=$BOX/work/files file link
    read -ra link < <(PKG_CONFIG_PATH=$SJOULE_PREFIX/lib/pkgconfig pkg-config --cflags sjoule)
    mkdir -p "$image"/{bin,dev,etc,home,proc,sys,tmp,var/tmp}
    touch "$image"/etc/{passwd,group}
    # It has no path to libsjoule, which is bound in.
    cc -O1 -pthread "$CHECKOUT/tests/system/marker.c" "${link[@]}" "-L$SJOULE_PREFIX/lib" -lsjoule \
        -o "$image/bin/marker"
    cp -L "$SJOULE_PREFIX/bin/sjoule" /bin/{sh,bash,sleep} "$image/bin"
    ldd "$image"/bin/{sjoule,bash,sleep} | grep -oE '[[:space:]]/[^ ]+' | sort -u | while read -r file; do
        install -D "$file" "$image$file"
    done
    apptainer --silent build --sandbox "$BOX/work/image" "$image"
    chmod -R a+rX "$BOX/work/image"
}

can_run() { command -v apptainer >/dev/null && [ "$(id -u)" = 0 ]; }

# Older releases of bats cannot skip here.
setup_file() {
    can_run || return 0
    new_box
    start_box --nodes 2 --set RunDir=/run/sjoule/%n "--simulate=rapl --truth $BOX/log/truth-%n"
    build_image
    install -m 644 "$SJOULE_PREFIX/lib/libsjoule.so.0" "$BOX/work"
    export APPTAINER_BIND=$BOX/work/libsjoule.so.0:/.singularity.d/libs/libsjoule.so.0
    # Homes are under /dev/shm here, and --contain replaces /dev.
    export APPTAINER_NO_MOUNT=home APPTAINER_PWD=/
}

teardown_file() { ! can_run || stop_box; }
teardown() { ! can_run || show_logs; }

setup() {
    can_run || skip "needs apptainer in PATH, and root"
    need_users
    box -u user1 unshare --user --map-root-user --mount true || skip "users cannot make namespaces here"
}

as_user() { box -u user1 sbatch --parsable "$@"; }
names() { sql "SELECT string_agg(phase, ' ' ORDER BY phase COLLATE \"C\") FROM phases WHERE job_id = $1"; }
phase() { sql "SELECT $3 FROM phases WHERE job_id = $1 AND phase = '$2'"; }

ends_quietly() {
    await_final "$1"
    same "$(cat "$BOX/work/slurm-$1.out")" ""
    job_is "$1" 'state, coverage_pct' 'COMPLETED|100.00'
}

@test "a container's energy is its job's, and its marks arrive however it is isolated" {
    # The simulator finds a node's load by the processes' environment.
    spin='end=$((SECONDS + 2)); while [ $SECONDS -lt $end ]; do :; done'
    busy=$(as_user -w n1 --exclusive --wrap "$(idle_around "apptainer exec --containall \
        --env SJOULE_SIM_TASK=n1 image bash -c 'sjoule mark spin; $spin; sjoule mark --end'")")
    marking=$(as_user -w n2 --exclusive --wrap 'for option in "" --cleanenv --contain --containall --pid; do
        apptainer exec $option image sh -c "sjoule mark --work 3 --unit rows with$option && marker leak" || exit
    done')
    ends_quietly "$busy"
    agrees "in a container" "$(job "$busy" energy_j)" "$(job_drew "$busy" '.*')"
    same "$(names "$busy")" "(unmarked) spin"
    holds "$(phase "$busy" spin 'energy_j / duration_s') > 1.1 * $(phase "$busy" '(unmarked)' 'energy_j / duration_s')"

    ends_quietly "$marking"
    for option in "" --cleanenv --contain --containall --pid; do
        same "$(phase "$marking" "with$option/write" occurrences)" 1
    done
    sql_is "SELECT sum(work) FROM phases WHERE job_id = $marking AND parent IS NULL" 15
    books_balance
}

@test "marks get past a launcher that closes descriptors, and a container's phase reaches other nodes" {
    cat >"$BOX/work/job" <<'END'
#!/bin/bash
# As Python's subprocess does, and so torchrun.
closing='(for fd in /proc/self/fd/*; do fd=${fd##*/}; [ $fd -le 2 ] || exec {fd}>&-; done; exec "$@"); exit'
apptainer exec --containall image bash -c "$closing" bash sjoule mark outer
srun -w n2 -N1 apptainer exec --containall image bash -c "$closing" bash marker leak
sjoule mark bound
bash -c "$closing" bash apptainer exec --containall --bind "$SJOULE_MARKS" image marker leak
END
    id=$(as_user -N2 job)
    ends_quietly "$id"
    same "$(phase "$id" outer/write occurrences) $(phase "$id" bound/write occurrences)" "1 1"
    sql_is "SELECT phase FROM phases WHERE job_id = $id AND parent IS NULL ORDER BY 1" $'(unmarked)\nbound\nouter'
}
