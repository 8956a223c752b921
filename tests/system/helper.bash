# shellcheck shell=bash
# Each file of system tests has a sandbox of its own, on the installation in $SJOULE_PREFIX.

bats_require_minimum_version 1.5.0

CHECKOUT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PATH=${SJOULE_PREFIX:?tests/run sets this to an installation}/bin:$SJOULE_PREFIX/sbin:$PATH
SHARED=${SJOULE_SHARED:-$CHECKOUT/../shared}

# From 1.7, jq keeps a number's spelling until it does arithmetic. A filter can begin with this.
# shellcheck disable=SC2034 # the tests use it
PLAIN='walk(if type == "number" then . + 0 else . end)'

need_shared() { [ -d "$SHARED/fixtures" ] || skip "there is no $SHARED"; }

sandbox() { "$CHECKOUT/contrib/sandbox" "$1" "$BOX" "${@:2}"; }

# A real meter never waits for a disk. A simulated one that did would show a dip and then a spike,
# so the simulator's files are in memory where there is room.
quick_folder() {
    local place=/tmp
    if [ -w /dev/shm ] && [ "$(df --output=avail /dev/shm | tail -n 1)" -gt 4194304 ] &&
        [[ ,$(findmnt -no OPTIONS -T /dev/shm), != *,noexec,* ]]; then
        place=/dev/shm
    fi
    mktemp -d "$place/sjoule-$1-XXXXXX"
}

# new_box names the folder, so that options can refer to it; start_box OPTION... fills it.
new_box() {
    BOX=$(quick_folder box)
    export BOX
}

# tests/run builds the simulator once for all files. Otherwise it is built once for each run of bats.
need_simulator() {
    [ -z "${SJOULE_SIMULATOR:-}" ] || return 0
    export SJOULE_SIMULATOR=$BATS_RUN_TMPDIR/simulator
    [ -x "$SJOULE_SIMULATOR/slurm/sbatch" ] || "$CHECKOUT/tests/scenario/build" "$SJOULE_SIMULATOR"
}

start_box() {
    [ -n "${BOX:-}" ] || new_box
    [[ $* != *--simulate* ]] || need_simulator
    sandbox start --prefix "$SJOULE_PREFIX" "$@"
    # Other users may not be able to reach the build folder.
    [ -z "${SJOULE_BUILD:-}" ] || install -D "$SJOULE_BUILD/tests/sjoule-ask" "$BOX/bin/sjoule-ask"
}

stop_box() {
    [ ! -f "${BOX:-}/etc/sandbox" ] || sandbox stop
    [ -n "${KEEP_BOXES:-}" ] || rm -rf "$BOX"
}

show_logs() {
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail -n 8 "$BOX"/log/sjoule* || :
}

box() { PATH=$BOX/bin:$PATH sandbox run "$@"; }
sql() { box psql -X -qAt -v ON_ERROR_STOP=1 -c "$*"; }
submit() { box sbatch --parsable "$@"; }

# ASan maps terabytes, and holds freed memory back.
need_plain_memory() { [ -z "${ASAN_OPTIONS:-}" ] || skip "the sanitizers have their own allocator"; }

# need_slurm RELEASE: that one or a later.
need_slurm() {
    local release
    release=$(PATH=$PATH:/usr/sbin slurmd -V)
    printf '%s\n' "$1" "${release##* }" | sort -CV || skip "needs Slurm $1 or later"
}

need_cgroups() { grep -q proctrack/cgroup "$BOX/etc/slurm.conf" || skip "needs root, for cgroups"; }
need_users() { sandbox run id user1 >/dev/null 2>&1 || skip "needs root, for other users"; }
need_namespaces() { grep -q 'NAMESPACES="yes"' "$BOX/etc/sandbox" || skip "needs root, for namespaces"; }

# eventually CMD...: waits for a condition, and shows its last output if it never holds.
eventually() {
    local deadline=$((SECONDS + ${PATIENCE:-60})) said tries=0
    until said=$("$@" 2>&1); do
        if [ "$SECONDS" -ge "$deadline" ]; then
            printf 'never true: %s\n%s\n' "$*" "$said" >&2
            return 1
        fi
        # Each try starts several processes, which a long wait would take from the other tests.
        if [ $((++tries)) -lt 10 ]; then sleep 0.1; else sleep 0.3; fi
    done
}

# await_time_left S PERIOD: until at least S seconds of this quarter-hour (900) or day (86400) remain.
await_time_left() { PATIENCE=$(($1 + 60)) eventually has_time_left "$@"; }
has_time_left() { ((EPOCHSECONDS % $2 + $1 <= $2)); }

same() { [ "$1" = "$2" ] || { printf 'got:    %s\nwanted: %s\n' "$1" "$2" >&2 && false; }; }
contains() { [[ $1 == *"$2"* ]] || { printf 'got:    %s\nlacks:  %s\n' "$1" "$2" >&2 && false; }; }
lacks() { [[ $1 != *"$2"* ]] || { printf 'got:    %s\nhas:    %s\n' "$1" "$2" >&2 && false; }; }
sql_is() { same "$(sql "$1")" "$2"; }

# holds EXPRESSION: arithmetic on real numbers. awk would take a missing figure for 0, so any word
# but a function's name is refused, and so is an operator with nothing before it.
holds() {
    local rest
    rest=$(sed -E 's/(abs|sqrt|exp|log|int)\(/(/g; s/[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?/0/g' <<<"$1")
    if [[ $rest =~ [[:alpha:]_\"] || $rest =~ (^|[-+*/\(,\<\>=\&\|?:])[[:space:]]*[-+]([[:space:]]|\)|$) ||
        $rest =~ \([[:space:]]*\) ]]; then
        echo "a figure is missing: $1" >&2
        return 1
    fi
    awk "function abs(x) { return x < 0 ? -x : x } BEGIN { exit !($1) }" ||
        { echo "false: $1" >&2 && false; }
}

# near GOT WANTED PERCENT
near() { holds "$2 > 0 && abs(($1) / ($2) - 1) <= $3 / 100"; }

job() { sql "SELECT $2 FROM jobs WHERE job_id = $1 ORDER BY restart_count"; }
job_is() { same "$(job "$1" "$2")" "$3"; }
await_final() {
    local id
    for id in "$@"; do
        eventually sql_is "SELECT bool_and(final) FROM jobs WHERE job_id = $id" t || return
    done
}

slurm_state_is() { same "$(box squeue -h -t all -j "$1" -o %T)" "$2"; }
queue_is_empty() { same "$(box squeue -h)" ""; }
no_node_drained() { same "$(box sinfo -h -R)" ""; }

# The ledger balances to the microjoule, and every kind of part adds up to its job.
books_balance() {
    sql_is "SELECT count(*) FROM node_ledger WHERE metered_j <> job_j + idle_j + ghost_j" 0 &&
        sql_is "SELECT coalesce((SELECT sum(job_j) FROM node_ledger), 0)
                     = coalesce((SELECT sum(energy_j) FROM jobs), 0)" t &&
        sql_is "SELECT string_agg(job_id::text, ',') FROM jobs j WHERE NOT (energy_j IS NULL OR (
            energy_j = coalesce(cpu_j, 0) + coalesce(mem_j, 0) + coalesce(gpu_j, 0)
                       + coalesce(other_j, 0)
            AND energy_j = (SELECT sum(energy_j) FROM steps WHERE run_id = j.run_id)
            AND energy_j = (SELECT sum(energy_j) FROM job_nodes WHERE run_id = j.run_id)
            AND energy_j = (SELECT sum(energy_j) FROM job_quarters WHERE run_id = j.run_id)
            AND energy_j = (SELECT sum(energy_j) FROM job_timeline WHERE run_id = j.run_id))
            IS TRUE)" "" &&
        sql_is "SELECT reason FROM refused_records" ""
}

# Both kinds of phase, in each component, to the microjoule.
phases_add_up() {
    local view
    for view in phases auto_phases; do
        sql_is "SELECT (sum(p.energy_j), sum(p.cpu_j), sum(p.mem_j), sum(p.gpu_j))
                       IS NOT DISTINCT FROM (j.energy_j, j.cpu_j, j.mem_j, j.gpu_j)
                FROM jobs j JOIN $view p USING (run_id) WHERE j.job_id = $1
                GROUP BY j.energy_j, j.cpu_j, j.mem_j, j.gpu_j" t || return
    done
}
