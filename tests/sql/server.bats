#!/usr/bin/env bats
# Running the server for years: reload, retention, backup, and its limits.

load helper
load ../system/faults

setup_file() {
    start_server
    cp "$BOX/etc/sjoule.conf" "$BOX/etc/sjoule.conf.good"
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    release >/dev/null
    cmp -s "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf" && return
    cp "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf"
    restart_server
}

reload() { box kill -HUP "$(service_pid sjouledbd)"; }
lists() { same "$(box "${@:2}" sjoule -X -n -P -j "$1" -o jobid)" "$1"; }
timeline() { sql "SELECT count(*), sum(energy_j), sum(duration_s) FROM job_timeline WHERE job_id = $1"; }

@test "each month gets its partitions as its records arrive, under a reader's feet" {
    hold 'SELECT count(*) FROM job_quarters, node_ledger'
    store "$(part 1 a 1001 1706745540)" "$(part 2 b 1001 1706745600)" # either side of February
    is_held
    release
    same "$(superuser -c "SELECT string_agg(DISTINCT tableoid::regclass::text, ' ')
                          FROM sjoule_data.part_quarters")" \
        "sjoule_data.part_quarters_2024_01 sjoule_data.part_quarters_2024_02"
    books_balance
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

@test "a client that hoards connections or requests starves nobody" {
    need_users
    store "$(part 8 a 1006 1700000000)"
    # shellcheck disable=SC2016 # the inner shell expands it
    box bash -c 'ulimit -n 4096; for i in {1..1500}; do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; done
                 sjoule -X -n -P -j 1006 -o jobid' "$(server_port)" | grep -x 1006

    # While this lock is held, every listing waits, and a status does not.
    hold 'LOCK sjoule_data.runs'
    box -u user1 bash -c 'for i in {1..80}; do sjoule -j 1006 & done; wait' >"$BOX/greedy" 2>&1 3>&- &
    greedy=$!
    eventually grep -q "too many requests waiting" "$BOX/greedy"
    box -u user2 sjoule-ask server status '{}' | jq -e '.rows[0].schema'
    is_held
    release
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
    store "$(part 3 a 1002 1700000000)"
    lists 1002
}

@test "a dump restores whole, and a record that comes again is not stored twice" {
    store "$(part 9 a 1007 1700000000)"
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

serve_metrics() {
    metrics_port=$(($(server_port) + 2))
    configure "MetricsListen=127.0.0.1:$metrics_port"
    restart_server
    eventually server_said "serving metrics"
}
fetch() { box curl -s --noproxy '*' -m 120 "${@:2}" "http://127.0.0.1:$metrics_port$1"; }

@test "a scrape is answered while earlier callers are still connected and silent" {
    serve_metrics
    # A server that waited for the silent callers would have hung up on them before the scrape.
    # shellcheck disable=SC2016 # the inner shell expands it
    run -0 box bash -c 'for fd in 5 6 7; do eval "exec $fd<>/dev/tcp/127.0.0.1/$0"; done
        curl -sf --noproxy "*" "http://127.0.0.1:$0/metrics?x=1" | grep "^sjoule_database_up"
        for fd in 5 6 7; do printf "GET /metrics HTTP/1.0\r\n\r\n" >&$fd; grep "^sjoule_database_up" <&$fd; done' \
        "$metrics_port"
    same "$(uniq -c <<<"$output" | xargs)" "4 sjoule_database_up 1"
}

@test "the metrics' port goes on serving while a scrape waits for the database, or gives up" {
    serve_metrics
    hold 'LOCK sjoule_data.usage_spans'
    fetch /metrics -i >"$BATS_TEST_TMPDIR/scraped" 3>&- &
    scrape=$!
    eventually waiting_for_locks 1
    same "$(fetch /other)" "This port serves only GET /metrics."
    same "$(fetch /metrics -d x -o /dev/null -w '%{http_code}')" 404
    run -28 fetch /metrics -m 0.1
    release
    wait $scrape
    contains "$(cat "$BATS_TEST_TMPDIR/scraped")" "Content-Type: text/plain; version=0.0.4; charset=utf-8"
    contains "$(cat "$BATS_TEST_TMPDIR/scraped")" "sjoule_database_up 1"
    sandbox down postgres
    is_down() { contains "$(fetch /metrics)" "sjoule_database_up 0"; }
    eventually is_down
    sandbox up postgres
}

@test "callers of the metrics cannot use up the descriptors that collectors need" {
    serve_metrics
    # shellcheck disable=SC2016 # the inner shell expands it
    box bash -c 'for i in {1..400}; do exec {fd}<>"/dev/tcp/127.0.0.1/$0"; done
                 touch connected; until [ -e counted ]; do sleep 0.1; done' "$metrics_port" 3>&- &
    callers=$!
    descriptors() { box -u "$(server_user)" ls "/proc/$(service_pid sjouledbd)/fd" | wc -l; }
    is_full() { [ -e "$BOX/work/connected" ] && holds "$(descriptors) > 128"; }
    eventually is_full
    box sjoule-ask server status '{}'
    count=$(descriptors)
    touch "$BOX/work/counted"
    wait $callers
    holds "$count < 250"
    contains "$(fetch /metrics)" "sjoule_database_up 1"
}

@test "the server tells its options and version, and bad usage exits with 2" {
    contains "$(sjouledbd -h)" "--config"
    same "$(sjouledbd --version)" "sjouledbd $(sjoule --version | cut -d' ' -f2)"
    run -2 sjouledbd --frobnicate
    same "${lines[1]} ${#lines[@]}" "Try 'sjouledbd --help'. 2"
    run -2 sjouledbd -f
    run -2 sjouledbd extra
    contains "$output" 'unexpected argument "extra"'
    run -1 sjouledbd --config "$BATS_TEST_TMPDIR/absent.conf"
    contains "$output" absent.conf
}

@test "two batches that wait for each other make one run of a job, at any default isolation level" {
    superuser -c "ALTER ROLE sjoule SET default_transaction_isolation = 'repeatable read'"
    restart_server
    eventually store "$(part 7001 a 7001 1700000000)"
    hold 'LOCK sjoule_data.streams IN EXCLUSIVE MODE'
    senders=()
    for n in 1 2; do
        store "$(part 701$n n$n 7002 1700000000)" 3>&- &
        senders+=($!)
        eventually waiting_for_locks $n
    done
    release
    superuser -c 'ALTER ROLE sjoule RESET default_transaction_isolation'
    for sender in "${senders[@]}"; do wait "$sender"; done
    sql_is 'SELECT nodes_reported, energy_j FROM jobs WHERE job_id = 7002' '2|0.000010'
    restart_server
    eventually lists 7002
}
