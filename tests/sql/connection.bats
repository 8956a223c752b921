#!/usr/bin/env bats
# The server behind PgBouncer in transaction mode, and a database host that vanishes.
# shellcheck disable=SC2016 # inner shells expand these

load helper
load ../system/faults

# The pool has one session, so every transaction of every client follows another's there.
setup_file() {
    start_server
    empty_database
    export POOL_PORT=$(($(server_port) + 5))
    echo '"sjoule" ""' >"$BOX/etc/pool.users"
    cat >"$BOX/etc/pool.ini" <<END
[databases]
sjoule = host=$BOX/postgres port=5432
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $POOL_PORT
unix_socket_dir =
auth_type = trust
auth_file = $BOX/etc/pool.users
pool_mode = transaction
default_pool_size = 1
END
    box -u "$(server_user)" sh -c 'echo $$ >pool.pid; exec "$0" ../etc/pool.ini' \
        "$(PATH=$PATH:/usr/sbin command -v pgbouncer)" >"$BOX/log/pgbouncer.out" 2>&1 3>&- &
    eventually pooled 'SELECT 1'
    sed -i "s/^Database=.*/Database=host=127.0.0.1 port=$POOL_PORT dbname=sjoule user=sjoule/" "$BOX/etc/sjoule.conf"
    sandbox up sjouledbd
    for n in 1 2; do
        store "$(part $n a $n 1700000000 ".jobs[0] += {uid: 6100$n, facts: {user_name: \"user$n\"}}")"
    done
}
teardown_file() {
    box kill "$(cat "$BOX/work/pool.pid")" || :
    stop_box
}
teardown() { show_logs; }

pooled() { box psql -XqAt -h 127.0.0.1 -p "$POOL_PORT" -U sjoule -c "$1"; }

@test "the server leaves no setting behind in a pooled session" {
    box sjoule -j 1
    same "$(pooled 'SELECT count(*) FROM jobs')" 0
    same "$(pooled "SELECT string_agg(name, ' ') FROM pg_settings
                    WHERE source = 'session' AND name <> 'application_name'")" ""
}

@test "users who share a pooled session with each other and with root see only their own jobs" {
    need_users
    pooled "SET sjoule.viewer = 'all'"
    askers=()
    for user in root user1 user2; do
        box -u $user bash -c 'for i in {1..40}; do sjoule -nPX -j 1,2 -o user | xargs; done' \
            >"$BATS_TEST_TMPDIR/$user" 3>&- &
        askers+=($!)
    done
    wait "${askers[@]}"
    same "$(uniq -c "$BATS_TEST_TMPDIR/user1" | xargs)" "40 user1"
    same "$(uniq -c "$BATS_TEST_TMPDIR/user2" | xargs)" "40 user2"
    same "$(uniq -c "$BATS_TEST_TMPDIR/root" | xargs)" "40 user1 user2"
}

@test "a failed query leaves its connection fit for the next" {
    for _ in {1..8}; do
        run -1 box sjoule-ask server bill '{"cluster": "sandbox", "month": "never"}'
        contains "$output" "invalid input syntax"
    done
    same "$(box sjoule -nPX -j 1 -o user)" user1
}

@test "a database host that vanishes under a query is given up before the client's patience ends" {
    need_namespaces
    hold 'LOCK sjoule_data.runs'
    box sjoule -j 1 >"$BATS_TEST_TMPDIR/answer" 2>&1 3>&- &
    asker=$!
    eventually waiting_for_locks 1
    box nft "table ip cut { chain in { type filter hook input priority 0;
        tcp dport $POOL_PORT drop; tcp sport $POOL_PORT drop; }; }"
    wait $asker || :
    mend_network
    release
    # Only a server that gave up the old connection can report that a new one failed.
    contains "$(cat "$BATS_TEST_TMPDIR/answer")" "port $POOL_PORT failed: timeout expired"
    eventually box sjoule -j 1
}
