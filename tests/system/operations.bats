#!/usr/bin/env bats
# Running the server for years: failover, reload, retention, backup, and its limits.

load helper
load records
load faults

setup_file() {
    start_box --nodes 3 --set Sensors=none --set ClusterName=sandbox --set CheckpointInterval=1s \
        --slurm SlurmctldParameters=enable_configless
    cp "$BOX/etc/sjoule.conf" "$BOX/etc/sjoule.conf.good"
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    cmp -s "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf" && return
    cp "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf"
    restart_server
}

configure() { printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"; }
superuser() { box psql -X -qAt -v ON_ERROR_STOP=1 -U postgres "$@"; }
reload() { box kill -HUP "$(service_pid sjouledbd)"; }
server_said() { grep -q "$1" "$BOX/log/sjouledbd.out"; }
lists() { same "$(box "${@:2}" sjoule -X -n -P -j "$1" -o jobid)" "$1"; }
timeline() { sql "SELECT count(*), sum(energy_j), sum(duration_s) FROM job_timeline WHERE job_id = $1"; }

@test "each month gets its partitions as its records arrive, under a reader's feet" {
    superuser -c 'BEGIN; SELECT count(*) FROM job_quarters, node_ledger; SELECT pg_sleep(60)' 3>&- &
    reader="FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    is_reading() { same "$(superuser -c "SELECT count(*) $reader")" 1; }
    eventually is_reading
    store "$(part 1 a 1001 1706745540)" "$(part 2 b 1001 1706745600)" # either side of February
    is_reading
    superuser -c "SELECT pg_cancel_backend(pid) $reader"
    same "$(superuser -c "SELECT string_agg(DISTINCT tableoid::regclass::text, ' ')
                          FROM sjoule_data.part_quarters")" \
        "sjoule_data.part_quarters_2024_01 sjoule_data.part_quarters_2024_02"
    books_balance
}

@test "a collector of the first release, and one of a later, are both understood" {
    store "$(part 3 a 1002 1700000000)" \
        "$(part 4 b 1002 1700000000 '.novelties = [{part: 4}] | .jobs[0].colour = "red"')"
    job_is 1002 'nodes_reported, energy_j::float' '2|1e-05'
}

@test "a job whose only node fell silent has no known coverage, until the node is back" {
    store "$(part 73 d 7300 1700000000 '.jobs[0] += {nnodes: 1, ended: false}')"
    job_is 7300 'state, coverage_pct' 'RUNNING|100.00'
    superuser -c 'UPDATE sjoule_data.runs SET give_up_at = now() WHERE job_id = 7300'
    job_is 7300 'state, coverage_pct' 'UNKNOWN|'
    store '{"stream": 74, "seq": 1, "cluster": "sandbox", "node": "d", "quarter_s": 1700000100,
            "forgotten": [{"job_id": 7300, "end_us": 1700000240000000}]}'
    job_is 7300 'elapsed_s::float, coverage_pct' '240|25.00'
}

@test "retention thins old timelines, and every total stays" {
    # shellcheck disable=SC2016 # jq expands it
    pages='.jobs[0].until_us += 580e6 | .pages = [range(18) as $n | {part: 5, adopted_at: 0,
        offset_us: (if $n < 16 then $n * 32e6 else ($n - 8) * 64e6 end),
        width_us: (if $n < 16 then 1e6 else 2e6 end), uj: [range(32) | $n]}]
        | .jobs[0].used.cpu_uj = 4896 | .steps[0].used.cpu_uj = 4896 | .ledger.metered_uj = 4898'
    store "$(part 5 c 1003 1700000000 "$pages")"
    same "$(timeline 1003)" '576|0.004896|640.000000'
    configure TimelineRetention=1s
    reload
    is_thin() { same "$(timeline 1003)" '32|0.004896|640.000000'; }
    eventually is_thin
    books_balance
}

@test "erasing a user leaves their name nowhere, and every total as it was" {
    ending='.jobs[0] += {nnodes: 1, uid: 61002, slurm: {state: "COMPLETED", rank: 2, name: "leaver-run"},
                         facts: {user_name: "leaver", comment: "by leaver", account: "physics"}}
            | .steps[0] += {step: 0, name: "leaver-app"}'
    store "$(part 71 n1 7100 1700000000 "$ending")" "$(part 72 n1 7200 1700000100 "$ending")"
    totals() { box sjoule report --by "$1" -S 2023-11-01 -E 2023-12-01 -P; }
    before=$(totals account)
    contains "$(totals user)" leaver
    run -1 sql "SELECT erase_user('leaver')"
    contains "$output" "permission denied"
    run -1 box psql -XqAt -U postgres -c "SELECT erase_user('nobody')"
    contains "$output" 'no record has the user name "nobody"'

    same "$(box psql -XqAt -U sjoule -c "SELECT erase_user('leaver')")" erased-1
    lacks "$(box pg_dump -U postgres --data-only)" leaver
    same "$(totals account)" "$before"
    contains "$(totals user)" erased-1
    same "$(box sjoule -nXP -u erased-1 -S 2023-11-01 -o JobID | xargs)" "7100 7200"
    need_users
    same "$(box -u user2 sjoule -nP -j 7100 2>/dev/null)" ""
}

@test "a new collector takes over from the running one, in mid-job" {
    id=$(submit -w n1 --wrap 'until [ -e taken ]; do sleep 0.1; done')
    eventually slurm_state_is "$id" RUNNING
    eventually has_collector n1
    eventually test -e "$BOX/nodes/n1/run/ready"
    old=$(supervisor n1)
    box sjouled --daemon --replace
    [ "$(supervisor n1)" != "$old" ]
    eventually is_dead "$old"
    touch "$BOX/work/taken"
    eventually is_whole "$id"
}

@test "a reload takes a good configuration, and keeps the old one for a bad" {
    need_users
    store "$(part 6 a 1004 1700000000)"
    configure PrivateJobs=maybe
    reload
    eventually server_said "PrivateJobs must be yes or no.*the old configuration stays"
    run ! lists 1004 -u user2
    cp "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf"
    configure PrivateJobs=no
    reload
    eventually lists 1004 -u user2
}

@test "with two servers, collectors and users go on when either is down" {
    need_users
    second=127.0.0.1:$(($(server_port) + 5))
    configure "Server=127.0.0.1:$(server_port),$second"
    { cat "$BOX/etc/sjoule.conf" && echo "Listen=$second"; } >"$BOX/etc/second.conf"
    box -u sjoule sjouledbd -f "$BOX/etc/second.conf" >"$BOX/log/sjouledbd-second.out" 2>&1 3>&- &
    eventually grep -q listening "$BOX/log/sjouledbd-second.out"
    id=$(submit -w 'n[1-2]' --wrap 'until [ -e failed-over ]; do sleep 0.2; done')
    eventually job_is "$id" nodes_reported 2
    kill_service sjouledbd
    eventually job_is "$id" "elapsed_s > $(job "$id" elapsed_s) + 1" t
    lists "$id"
    sandbox up sjouledbd
    box pkill -KILL -f second.conf
    touch "$BOX/work/failed-over"
    eventually is_whole "$id"
    books_balance
}

@test "doctor --cluster names the silent, the unheard and the outdated" {
    box srun --quiet -w 'n[1-2]' true
    nodes() { box sjoule doctor --cluster --json | jq -c '[.checks[] | select(.nodes) | [.status, .nodes]]'; }
    nodes_are() { same "$(nodes)" "$1"; }
    eventually nodes_are '[["warn",["n3"]]]'
    kill_collector n2
    eventually nodes_are '[["fail",["n2"]],["warn",["n3"]]]'
    says_so() { contains "$(box sjoule doctor --cluster)" "1 up, but silent for over 3 s: n2"; }
    eventually says_so
    run -1 box sjoule doctor --cluster
    holds "$(wc -L <<<"$output") <= 80"

    box scontrol update nodename=n2 state=down reason=test
    is_outdated() {
        store "$(part 7 n3 1005 1700000000 ".seq = $SECONDS | .version = \"0.0.1\" | .floors = {}
                                            | del(.jobs, .steps, .pages, .ledger)")"
        contains "$(box sjoule doctor --cluster | xargs -0 | tr -s ' \n' ' ')" "not at the server's version" &&
            nodes_are '[["warn",["n3"]]]'
    }
    eventually is_outdated
    box scontrol update nodename=n2 state=resume
    box id user1 || return 0
    run -1 box -u user1 sjoule doctor --cluster
    contains "$output" "only root, SlurmUser"
}

@test "a configless node needs only the plugin's arguments" {
    need_namespaces
    plugin=$(cut -d' ' -f2 "$BOX/etc/plugstack.conf")
    cp "$BOX/etc/plugstack.conf" "$BOX/etc/plugstack.conf.good"
    echo "optional $plugin Sensors=none EstimatePower=idle:777,peak:777" \
        "$(grep -E '^(Server|ServerUser|MungeSocket|RunDir|SpoolDir|LogFile)=' "$BOX/etc/sjoule.conf" | xargs)" \
        >"$BOX/etc/plugstack.conf"
    sed -i '/^PlugStackConfig=/d' "$BOX/etc/slurm.conf"
    sandbox down n3 slurmctld
    sandbox up slurmctld
    box mkdir -p /run/slurm /run/munge # the sandbox has a /run of its own
    box ln -s "$BOX/munge/socket" /run/munge/munge.socket.2
    # shellcheck disable=SC2016 # the inner shell expands it
    box env -u SLURM_CONF -u SJOULE_CONF unshare --uts sh -c 'hostname n3 && exec slurmd -N n3 --conf-server "$0"' \
        "127.0.0.1:$(($(server_port) - 1))" 3>&-
    id=$(submit -W -w n3 --exclusive --energy-report --export=NONE --wrap 'sleep 1')
    eventually is_whole "$id"
    job_is "$id" 'round(mean_power_w)' 777
    contains "$(cat "$BOX/work/slurm-$id.out")" "mean 777 W"
    lists "$id" env -u SLURM_CONF -u SJOULE_CONF

    echo "optional $plugin Sever=x" >"$BOX/etc/plugstack.conf"
    run -1 box env -u SJOULE_CONF sjoule
    cp "$BOX/etc/plugstack.conf.good" "$BOX/etc/plugstack.conf"
    contains "$output" 'plugstack.conf: unknown key "Sever"; did you mean Server?'
}

@test "a client that hoards connections or requests starves nobody" {
    need_users
    store "$(part 8 a 1006 1700000000)"
    # shellcheck disable=SC2016 # the inner shell expands it
    box bash -c 'ulimit -n 4096; for i in {1..1500}; do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; done
                 sjoule -X -n -P -j 1006 -o jobid' "$(server_port)" | grep -x 1006

    # While this lock is held, every listing waits, and a status does not.
    superuser -c 'BEGIN; LOCK sjoule_data.runs; SELECT pg_sleep(45)' 3>&- &
    is_locked() { same "$(superuser -c "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")" 1; }
    eventually is_locked
    box -u user1 bash -c 'for i in {1..80}; do sjoule -j 1006 & done; wait' >"$BOX/greedy" 2>&1 3>&- &
    greedy=$!
    eventually grep -q "too many requests waiting" "$BOX/greedy"
    box -u user2 sjoule-ask server status '{}' | jq -e '.rows[0].schema'
    is_locked
    superuser -c "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait "$greedy"
}

@test "a message that is too long, too deep or no message at all is refused with its cause" {
    # shellcheck disable=SC2016 # the inner shell expands it
    send() { box bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$0"; cat >&3; tail -c +5 <&3' "$(server_port)"; }
    frame() { printf "$(printf '\\x%02x' 0 $((${#1} >> 16)) $((${#1} >> 8 & 255)) $((${#1} & 255)))%s" "$1"; }
    contains "$(printf '\x7f\0\0\0' | send)" "the message is too long"
    contains "$(frame rubbish | send)" "NOTICE:munge"
    deep="{\"a\":$(printf '[%.0s' {1..5000})$(printf ']%.0s' {1..5000})}"
    contains "$(frame "$(box munge -S "$BOX/munge/socket" -s "$deep")" | send)" "2048 levels"
    lists 1002
}

@test "a dump restores whole, and a record that comes again is not stored twice" {
    store "$(part 9 a 1007 1700000000)"
    for node in n1 n2 n3; do ! has_collector $node || kill_collector $node; done
    books() { sql 'TABLE jobs ORDER BY run_id' && sql 'TABLE node_ledger ORDER BY 1, 2, 3'; }
    # The views must not change with the time.
    superuser -c "UPDATE sjoule_data.runs SET give_up_at = now()"
    before=$(books)
    box pg_dump -U postgres --format=custom --file=sjoule.dump sjoule
    sandbox down sjouledbd
    superuser -d postgres -c 'DROP DATABASE sjoule'
    box pg_restore -U postgres --exit-on-error --create --dbname=postgres sjoule.dump
    sandbox up sjouledbd
    store "$(part 9 a 1007 1700000000)"
    same "$(books)" "$before"
    lacks "$(sql 'EXPLAIN TABLE jobs')" JIT
    store "$(part 10 a 1008 1800000000)"
    books_balance
    box id user1 || return 0
    same "$(box -u user2 psql -XqAt -c 'SELECT count(*) FROM jobs')" 0
}
