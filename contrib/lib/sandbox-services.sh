# shellcheck shell=bash
# Starts and stops the sandbox's daemons. In a sandbox with namespaces, all this runs inside them.

node_names() { seq -f 'n%g' "$NODES"; }

# A pid file also holds the start time, so that a reused pid is never signalled.
start_time() {
    local line fields
    { read -r line <"/proc/$1/stat"; } 2>/dev/null || return 0
    read -ra fields <<<"${line##*) }"
    [ "${fields[0]}" = Z ] || echo "${fields[19]}"
}

live_pid() {
    local pid born
    [ -f "$DIR/pid/$1" ] && read -r pid born <"$DIR/pid/$1" && [ -n "$born" ] &&
        [ "$(start_time "$pid")" = "$born" ] && echo "$pid"
}

is_down() { ! live_pid "$1"; }

# launch NAME USER CMD...
launch() {
    local name=$1 user=$2 become=()
    shift 2
    [ "$user" = "$(id -un)" ] || become=(setpriv "--reuid=$user" "--regid=$(id -g "$user")" --clear-groups)
    (
        # A caller that waits for its pipes to close must not wait for the daemon.
        for fd in /proc/self/fd/*; do
            [ "${fd##*/}" -le 2 ] || eval "exec ${fd##*/}>&-"
        done
        cd / && exec setsid "${become[@]}" "$@"
    ) </dev/null >>"$DIR/log/$name.out" 2>&1 &
    echo "$! $(start_time $!)" >"$DIR/pid/$name"
}

ready_or_down() {
    local name=$1
    shift
    "$@" || is_down "$name"
}

# await NAME CMD...: waits until the daemon passes a test.
await() {
    wait_for 60 ready_or_down "$@" && live_pid "$1" >/dev/null && return
    tail -n 5 "$DIR/log/$1.out" >&2
    die "$1 did not start; see $DIR/log"
}

listens() { [ -n "$(ss -Hltn "sport = :$1")" ]; }

service_up() {
    local name=$1 me
    me=$(id -un)
    is_down "$name" >/dev/null || return 0
    case $name in
    munged)
        rm -f "$DIR/munge/socket"
        launch munged "$me" munged -F -f "--socket=$HERE/munge/socket" "--key-file=$HERE/munge/key" \
            "--pid-file=$HERE/munge/pid" "--seed-file=$HERE/munge/seed"
        await munged test -S "$DIR/munge/socket"
        ;;
    postgres)
        launch postgres "$POSTGRES_USER" env "${POSTGRES_ENV[@]}" "$POSTGRES_BIN/postgres" \
            -D "$HERE/postgres/data"
        await postgres pg_isready -U postgres -d postgres
        ;;
    sjouledbd)
        launch sjouledbd "$SERVER_USER" "$TOOLS/sbin/sjouledbd"
        await sjouledbd listens $((PORT + 1))
        ;;
    slurmctld)
        launch slurmctld "$me" slurmctld -D -i
        await slurmctld listens "$PORT"
        ;;
    mariadb | slurmdbd) "start_$name" ;;
    sim-n*) start_simulator "${name#sim-}" ;;
    sjouled-n*) start_collector "${name#sjouled-}" ;;
    n[0-9]*)
        if [ "$NAMESPACES" = yes ]; then
            # shellcheck disable=SC2016 # the inner shell expands it
            launch "$name" "$me" unshare --uts sh -c \
                'hostname "$0" && echo $$ >"${1:-/dev/null}" && exec slurmd -D -N "$0"' \
                "$name" "$(slurmd_cgroup "$name")"
        else
            launch "$name" "$me" slurmd -D -N "$name"
        fi
        await "$name" listens $((PORT + 10 + ${name#n}))
        ;;
    *) die "no service is called \"$name\"" ;;
    esac
}

service_down() {
    local pid signal=TERM
    [ -f "$DIR/pid/$1" ] || die "no service is called \"$1\""
    pid=$(live_pid "$1") || return 0
    [ "$1" != postgres ] || signal=INT # TERM would wait for its clients
    kill "-$signal" "$pid" 2>/dev/null || : # it may be dying already
    kill -CONT "$pid" 2>/dev/null || :
    wait_for 10 is_down "$1" || kill -KILL "$pid"
}

create_database() {
    local become=()
    if is_root; then
        chown "$POSTGRES_USER" "$DIR/postgres"
        become=(setpriv "--reuid=$POSTGRES_USER" "--regid=$(id -g "$POSTGRES_USER")" --clear-groups)
    fi
    logged "$DIR/log/initdb.out" env -C / "${become[@]}" "$POSTGRES_BIN/initdb" --no-sync \
        -D "$HERE/postgres/data" -U postgres -E UTF8 --locale=C
    write_postgres_config
    service_up postgres
    logged "$DIR/log/initdb.out" psql -X -v ON_ERROR_STOP=1 -U postgres -d postgres \
        -f "$TOOLS/share/sjoule/setup.sql" -c 'CREATE ROLE admin LOGIN IN ROLE sjoule_reader' \
        -c 'CREATE ROLE user1 LOGIN IN ROLE sjoule_user' \
        -c 'CREATE ROLE user2 LOGIN IN ROLE sjoule_user'
}

all_idle() { [ "$(sinfo -hN -p main -o %t | grep -cx idle)" = "$NODES" ]; }

# Unless a node has simulated CPU clocks or AMD GPUs, the plugin starts its collector with its
# first job.
start_services() {
    local node
    write_slurm_config
    write_sjoule_config
    service_up munged
    create_database
    service_up sjouledbd
    await sjouledbd psql -X -c 'SELECT FROM sjoule.jobs'
    [ "$NODES" != 0 ] || return 0
    [ "$SLURMDBD" = no ] || { service_up mariadb && service_up slurmdbd; }
    service_up slurmctld
    for node in $(node_names); do
        [ "$SIMULATE" = no ] || service_up "sim-$node"
        if has_clocks "$node" || has_amd_gpus "$node"; then service_up "sjouled-$node"; fi
        service_up "$node"
    done
    wait_for 30 all_idle || die "the nodes did not come up; see $DIR/log"
    [ "$SLURMDBD" = no ] || make_server_operator
}

# Collectors, step daemons and jobs are not our children. They are known by this sandbox's
# slurm.conf in their environment.
strays() {
    local environ pid
    grep -lszxF "SLURM_CONF=$HERE/etc/slurm.conf" /proc/[0-9]*/environ | while read -r environ; do
        pid=${environ//[!0-9]/}
        if grep -qsxE "$1" "/proc/$pid/comm" ||
            { [ -n "${2:-}" ] && grep -qsz "^$2=" "$environ"; }; then
            echo "$pid"
        fi
    done
}

no_jobs() { [ -z "$(timeout 2 squeue -h)" ]; }
no_collectors() { [ -z "$(strays sjouled)" ]; }

stop_services() {
    local file
    if live_pid slurmctld >/dev/null && live_pid munged >/dev/null && ! no_jobs; then
        timeout 5 squeue -h -o %A | xargs -r timeout 5 scancel || :
        wait_for 10 no_jobs || :
    fi
    strays sjouled | xargs -r kill -TERM 2>/dev/null || :
    wait_for 5 no_collectors || :
    for file in "$DIR"/pid/{n*,slurmctld,slurmdbd,mariadb,sim-*,sjouledbd,postgres,munged}; do
        [ ! -f "$file" ] || service_down "${file##*/}"
    done
    strays 'sjouled|slurmstepd' SLURM_TASK_PID | xargs -r kill -KILL 2>/dev/null || :
}
