# shellcheck shell=bash
# Scenarios: the installed programs on simulated nodes and simulated time. See docs/scenarios.md.
# A file shares one sandbox without Slurm. Each test has an empty database and a clock of its own.

load ../system/helper

setup_file() { start_world; }
teardown_file() { stop_world; }
# shellcheck disable=SC2119 # other files give it lines
setup() { begin_scenario; }
teardown() { end_scenario; }

start_world() {
    WORLD=$(quick_folder world)
    chmod 755 "$WORLD"
    need_simulator
    cp -r "$SJOULE_SIMULATOR" "$WORLD/bin"
    export WORLD BOX=$WORLD/box SJOULE_SIM_CLOCK=$WORLD/clock
    "$WORLD/bin/sjoule-sim-clock" reset
    start_box --nodes 0 --no-cgroups --postgres-env "LD_PRELOAD=$WORLD/bin/libsjoule-sim-date.so"
    # shellcheck disable=SC2016 # the inner shell expands it
    HERE=$(outside sh -c 'echo "${PWD%/work}"')
    PSQL=$(outside sh -c 'command -v psql')
    PLUGIN=$(sed 's/^optional \([^ ]*\) .*/\1/' "$BOX/etc/plugstack.conf")
    export HERE PSQL PLUGIN
    set_config "SysRoot=$HERE/nodes/%n/sim" "NvmlLibrary=$HERE/nodes/%n/sim/lib/libnvidia-ml.so.1" \
        "DcgmLibrary=$HERE/nodes/%n/sim/lib/libdcgm.so.4"
    cp "$BOX"/etc/{sjoule,slurm}.conf "$WORLD"
    sandbox down sjouledbd
    as_postgres -c 'CREATE DATABASE empty TEMPLATE sjoule'
}

stop_world() {
    stop_box
    [ -n "${KEEP_BOXES:-}" ] || rm -rf "$WORLD"
}

as_postgres() { "$PSQL" -X -q -v ON_ERROR_STOP=1 -h "$BOX/postgres" -p 5432 -U postgres -d postgres "$@"; }
as_superuser() { "${PSQL%/*}/$1" -h "$BOX/postgres" -p 5432 -U postgres "${@:2}"; }
set_config() { printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"; }

# begin_scenario [Key=Value]...: these lines are added to sjoule.conf.
# shellcheck disable=SC2120
begin_scenario() {
    begin_without_server "$@"
    sandbox down sjouledbd
    { echo 'DROP DATABASE sjoule WITH (FORCE);' &&
        sed -n 's/TEMPLATE template0/TEMPLATE empty/; /^[A-Z].* DATABASE sjoule /p' \
            "$SJOULE_PREFIX/share/sjoule/setup.sql"; } | as_postgres
    sandbox up sjouledbd
}

# For commands that work alone, such as sjoule run.
begin_without_server() {
    rm -rf "$BOX"/{nodes,work}/* "$BOX"/jobs "$BOX"/log/{truth-*,sjouled-*,slurm*}
    : >"$BOX/etc/gres.conf"
    cp "$WORLD"/{sjoule,slurm}.conf "$BOX/etc"
    set_config "$@"
}

end_scenario() {
    show_logs
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail "$BOX"/log/slurm* "$BOX"/work/slurm-*.out || :
    outside "$WORLD/bin/sjoule-sim-clock" reset
    [ -n "${BATS_TEST_COMPLETED:-}" ] || sandbox up munged postgres
}

# A command on real time, in the sandbox.
outside() { PATH=$BOX/bin:$PATH sandbox run "$@"; }

# A command on real time, which can start others on simulated time with sjoule-sim-clock.
beside_clock() {
    # shellcheck disable=SC2016 # the inner shell expands it
    SJOULE_SIM=$HERE/nodes/%n/sim SJOULE_SIM_BOX=$HERE SIM_PLUGIN=$PLUGIN \
        SJOULE_SIM_HELPER=$WORLD/bin/slurm/sjoule-slurm-answers \
        ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
        outside sh -c 'PATH=$0/slurm:$0:$PATH exec "$@"' "$WORLD/bin" "$@"
}

# box [-u USER] CMD...: a command on simulated time, which moves while the command waits.
box() {
    local user=()
    if [ "$1" = -u ]; then user=(setpriv "--reuid=$2" "--regid=$2" --init-groups) && shift 2; fi
    beside_clock sjoule-sim-clock run "${user[@]}" "$@"
}

sql() { "$PSQL" -X -qAt -v ON_ERROR_STOP=1 -h "$BOX/postgres" -p 5432 -U admin -d sjoule -c "$*"; }
pass() { box sleep "$1"; }
now() { box date +%s.%6N; }
submit() { box sbatch "$@"; }

# eventually CMD...: lets simulated time pass until a condition holds, for $PATIENCE seconds at most.
eventually() {
    local passed=0 step said
    until said=$("$@" 2>&1); do
        if [ $passed -ge "${PATIENCE:-60}" ]; then
            printf 'not true after %d s: %s\n%s\n' $passed "$*" "$said" >&2
            return 1
        fi
        step=$((passed < 2 ? 1 : passed < 8 ? 2 : 4))
        pass $step || return
        passed=$((passed + step))
    done
}

await_end() {
    local id
    for id in "$@"; do box scontrol wait_end "$id" || return; done
}

await_final() {
    local id
    await_end "$@" || return
    for id in "$@"; do
        eventually sql_is "SELECT bool_and(final) FROM jobs WHERE job_id = $id" t || return
    done
}

# add_node NAME [--no-cgroups] [--gpus N] [SIMULATOR_OPTION]...: it has two cores. Its collector
# starts with its first job, or by start_collector.
add_node() {
    local name=$1 dir=$BOX/nodes/$1 cgroups=yes files=() counters='' file
    shift
    if [ "${1:-}" = --no-cgroups ]; then cgroups=no && shift; fi
    if [ "${1:-}" = --gpus ]; then
        mapfile -t files < <(seq -f "$HERE/nodes/$name/gpu%g" 0 $(($2 - 1)))
        shift 2
    else
        mapfile -t files < <("$WORLD/bin/sjoule-sim" --gres "$@" | sed "s|dev/|$HERE/nodes/$name/sim/&|g")
    fi
    for file in "${files[@]}"; do
        if [[ $file == *,* ]]; then file=MultipleFiles=$file; else file=File=$file; fi
        echo "NodeName=$name Name=gpu $file"
    done >>"$BOX/etc/gres.conf"

    mkdir -p "$dir"/{cgroup,proc/self,proc/sys/kernel/random}
    echo "cgroup2 $HERE/nodes/$name/cgroup cgroup2 rw 0 0" >"$dir/proc/self/mounts"
    echo 0::/ >"$dir/proc/self/cgroup"
    new_boot_id "$name"
    start_in_background "sim-$name" sjoule-sim "$HERE/nodes/$name/sim" "$name" \
        --truth "$HERE/log/truth-$name" "$@"
    [ -e "$dir/sim/ready" ] || { cat "$BOX/log/sim-$name.out" && return 1; }
    [ ! -e "$dir/sim/state/cores" ] || counters=$WORLD/bin/libsjoule-sim-perf.so
    [ ! -e "$dir/sim/state/amdgpu" ] || counters=$WORLD/bin/libsjoule-sim-sysfs.so${counters:+:$counters}
    printf '%s\n' "cgroups=$cgroups" "gpu_total=${#files[@]}" "counters=$counters" >"$dir/slurm"
}

# The node's collector then obeys the folder `faults`, as tests/sim/collector_faults.c describes.
preload_faults() { sed -i "s|^counters=|&$WORLD/bin/libsjoule-sim-faults.so:|" "$BOX/nodes/$1/slurm"; }

# The GPUs' counters then take as long to read as a real H100's, and count their reads.
slow_down_nvml() { touch "$BOX/nodes/$1"/sim/state/slow{0,1,2,3}; }
nvml_reads() { stat -c %s "$BOX/nodes/$1/sim/state/slow0"; }

new_boot_id() { cat /proc/sys/kernel/random/uuid >"$BOX/nodes/$1/proc/sys/kernel/random/boot_id"; }

# start_in_background NAME CMD...: its output is in log/NAME.out.
start_in_background() {
    # shellcheck disable=SC2016 # the inner shell expands these
    box sh -c '"$@" </dev/null >"$0" 2>&1 &' "$HERE/log/$1.out" "${@:2}"
}

# on_node NODE CMD...: as from a shell on that node.
on_node() {
    # shellcheck disable=SC2016 # the inner shell expands these
    box sh -c '. "$0/slurm"; SJOULE_NODE=${0##*/} SJOULE_SIM_OVERLAY=$0 \
        LD_PRELOAD="$counters $LD_PRELOAD" exec "$@"' "$HERE/nodes/$1" "${@:2}"
}

# There is no slurmctld for sinfo to wait for.
doctor_findings() {
    echo MessageTimeout=1 >>"$BOX/etc/slurm.conf"
    outside sjoule doctor --cluster --json | jq -r '.checks[] | select(.nodes) | "\(.nodes[]): \(.message)"'
}

fault() { on_node "$1" sjoule-sim-fault "${@:2}"; }
output_of() { cat "$BOX/work/slurm-$1.out"; }
no_node_drained() { same "$(find "$BOX/nodes" -maxdepth 2 -name drained -exec cat {} +)" ""; }

# The collector.

start_collector() { on_node "$1" sjouled --daemon; }
collector() { on_node "${2:-n1}" sjoule-ask collector status '{}' | jq -r "$1"; }
knows_floors() { same "$(collector '[.meters[].floor_w > 0] | all' "${1:-n1}")" true; }
is_sparse() { same "$(collector .sparse)" true; }
is_drained() { same "$(collector .backlog "${1:-n1}")" 0; }
supervisor() { cat "$BOX/nodes/$1/run/lock"; }
worker() { collector .pid "$1"; }
has_logged() { grep -q "$2" "$BOX/log/sjouled-$1.log"; }

# A collector that has learnt the node's idle power, as one has that was started with slurmd.
start_settled_collector() {
    start_collector "$1"
    pass "${2:-8}"
    eventually knows_floors "$1"
}

# Both of its processes die at one moment.
kill_collector() {
    local pids=("$(supervisor "$1")" "$(worker "$1")")
    box kill -STOP "${pids[@]}"
    box kill -KILL "${pids[@]}"
}

was_replaced() { [ "$(worker "$1")" -ne "$2" ]; }

kill_worker() {
    local old
    old=$(worker "$1")
    box kill -KILL "$old"
    eventually was_replaced "$1" "$old"
}

# configure NODE Key=Value...: adds lines to sjoule.conf, and has the collector read them.
configure() {
    local old
    old=$(worker "$1")
    set_config "${@:2}"
    box kill -HUP "$(supervisor "$1")"
    eventually was_replaced "$1" "$old"
}

# The truth.

# drawn NODE FROM TO [DEVICES]: the true joules between two Unix times. DEVICES is a regular
# expression, or "dynamic" for all that the node drew above idle.
drawn() {
    awk -v from="$2" -v to="$3" -v devices="${4:-.*}" '
        function at(time) { return before + (sum - before) * (time - then) / ($1 - then) }
        {
            sum = devices == "dynamic" ? $3 : 0
            for (i = 4; i <= NF; i++)
                if ($i ~ "^(" devices ")=") sum += substr($i, index($i, "=") + 1)
            if (then && then <= from && from < $1) { first = at(from); found++ }
            if (then && then < to && to <= $1) { last = at(to); found++; exit }
            then = $1; before = sum
        }
        END { if (found != 2) exit 1; printf "%.6f\n", last - first }' "$BOX/log/truth-$1"
}

# job_drew JOB [DEVICES]: the same for the job's nodes while it held them.
job_drew() {
    local node from to joules sum=0
    while IFS='|' read -r node from to; do
        joules=$(drawn "$node" "$from" "$to" "${2:-.*}") || return
        sum="$sum + $joules"
    done < <(sql "SELECT node, extract(epoch FROM start_time), extract(epoch FROM end_time)
                  FROM job_nodes WHERE job_id = $1")
    [ "$sum" != 0 ] || return
    awk "BEGIN { printf \"%.6f\", $sum }"
}

# agrees WHAT GOT TRUE [PERCENT]: within 0.5%, unless told.
agrees() {
    near "$2" "$3" "${4:-0.5}" || return
    awk -v what="$1" "BEGIN { printf \"# %s: %.3f J, truly %.3f J, %+.3f%% (simulated)\n\", what,
                              $2, $3, 100 * (($2) / ($3) - 1) }" >&3
}

# is_true JOB: its nodes' energy, within 1%.
is_true() { agrees "job $1" "$(job "$1" energy_j)" "$(job_drew "$1")" 1; }
is_whole() { job_is "$1" 'state, nodes_reported = nnodes, coverage_pct, final' 'COMPLETED|t|100.00|t'; }

# No meter can tell where between two samples a load began or ended. A job that is idle for longer
# than that at both ends has an exact figure, however short it is.
idle_around() { echo "sleep 1.3; $1; sleep 1.3"; }

# gpu_ranges NODE: a line such as "gpu0 345 1980" for each GPU whose clock has ever been set, with
# the least and the most MHz that it is set to now.
gpu_ranges() {
    awk '$2 ~ /^gpu/ { range[$2] = $4 / 1000 " " $3 / 1000 } END { for (gpu in range) print gpu, range[gpu] }' \
        "$BOX/nodes/$1/sim/limits" | sort
}

# work_figure NAME: one of the true figures in the output of sjoule-sim-work.
work_figure() { sed -n "s/^simulated:.* $1=\([-0-9.]*\).*/\1/p"; }
