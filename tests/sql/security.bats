#!/usr/bin/env bats
# Who may see and change what.

load helper

setup_file() { start_server; }
teardown_file() { stop_box; }
teardown() { show_logs; }

@test "users see only their own jobs" {
    need_users
    mine=1 theirs=2
    for n in $mine $theirs; do
        store "$(part "$n" a "$n" $((EPOCHSECONDS - 60)) ".jobs[0] += {nnodes: 1, uid: 6100$n,
            facts: {user_name: \"user$n\"}, slurm: {state: \"COMPLETED\", rank: 2}}")"
    done
    await_final "$mine" "$theirs"
    same "$(box -u user1 sjoule -nP -X -S now-1hours -o jobid,user)" "$mine|user1"
    same "$(box -u user1 sjoule -nP -X -S now-1hours -a -o jobid)" "$mine"
    same "$(box -u user1 sjoule -nP -S now-1hours -u user2)$(box -u user1 sjoule -nP -j "$theirs")" ""
    run -1 box -u user1 sjoule summary "$theirs"
    same "$(box sjoule -nP -X -S now-1hours -o user | xargs)" "user1 user2"

    for view in jobs steps job_nodes job_quarters job_timeline; do
        same "$(box -u user1 psql -XqAt -c "SET sjoule.viewer = 'all'" \
            -c "SELECT DISTINCT job_id FROM $view")" "$mine"
    done
    # A type of the user's own must not stand in for the one that a policy means.
    box psql -X -U postgres -c 'GRANT TEMPORARY ON DATABASE sjoule TO user1'
    same "$(box -u user1 psql -XqAt -v ON_ERROR_STOP=1 -c "CREATE TYPE pg_temp.text AS (x int);
        CREATE FUNCTION pg_temp.a(name) RETURNS pg_temp.text LANGUAGE sql AS 'SELECT 1';
        CREATE FUNCTION pg_temp.b(pg_temp.text) RETURNS pg_catalog.text LANGUAGE sql
            AS 'SELECT ''user2''::pg_catalog.text';
        CREATE CAST (name AS pg_temp.text) WITH FUNCTION pg_temp.a(name);
        CREATE CAST (pg_temp.text AS pg_catalog.text) WITH FUNCTION pg_temp.b AS ASSIGNMENT;
        SELECT job_id FROM jobs WHERE job_id IN ($mine, $theirs)")" "$mine"
    same "$(box -u user1 psql -XqAt -c 'SELECT count(*) FROM node_ledger')" 0
    run ! box -u user1 psql -X -c 'SELECT * FROM sjoule_data.runs'
    contains "$output" "permission denied"
}

# plans VIEW CONDITION...: user2's plans for each condition, less the condition itself.
plans() {
    local condition way
    for condition in "${@:2}"; do
        for way in enable_seqscan enable_indexscan enable_hashjoin; do
            echo "SET $way = off; EXPLAIN (ANALYZE, TIMING off, SUMMARY off) SELECT * FROM $1 WHERE $condition; RESET $way;"
        done
    done | box -u user2 psql -XqAt -v ON_ERROR_STOP=1 | sed -E "/(Filter|Cond): .*[(']/d; /Buffers|Planning/d"
}

@test "a user's plans are the same whether or not another user's job fits the condition" {
    need_users
    for n in 11 12 13 14; do
        store "$(part $n node-$n 70$n 1600000000 '.jobs[0].facts += {tag: "merger", account: "secret"}')"
    done
    superuser -c ANALYZE
    run=$(job 7011 run_id)
    for view in jobs steps job_nodes job_gpus job_quarters job_timeline job_waste job_costs phases ghost_events; do
        hit=$(plans $view 'job_id = 7011' "run_id = $run" 'job_id BETWEEN 7000 AND 7099')
        contains "$hit" "actual rows"
        same "$hit" "$(plans $view 'job_id = 8011' 'run_id = 99999' 'job_id BETWEEN 8000 AND 8099')"
    done
    for view in jobs job_usage; do
        same "$(plans $view "tag = 'merger'" "tag >= 'm' AND tag < 'n'" "account = 'secret'" 'uid = 61001')" \
            "$(plans $view "tag = 'nobody'" "tag >= 'x' AND tag < 'y'" "account = 'public'" 'uid = 61009')"
    done
    same "$(plans node_ledger "node = 'node-11'")" "$(plans node_ledger "node = 'node-99'")"

    # Every column of every view is masked, and a reader's queries still use the indexes.
    sql_is "SELECT string_agg(table_name || '.' || column_name, ' ') FROM information_schema.columns
            WHERE table_schema = 'sjoule' AND pg_get_viewdef(format('sjoule.%I', table_name)::regclass)
                  !~ format('opaque\((\w+\.)?\"?%s\"?\)', column_name)" ""
    contains "$(sql "SET enable_seqscan = off; EXPLAIN SELECT run_id FROM jobs WHERE tag = 'merger'")" "Index Cond: (tag ="
    lacks "$(sql 'EXPLAIN VERBOSE SELECT * FROM jobs JOIN steps USING (run_id)')" opaque
}

@test "SlurmUser, the admin group, and everyone on an open site see all" {
    need_users
    for line in SlurmUser=user1 AdminGroup=user1 PrivateJobs=no; do
        echo "$line" >>"$BOX/etc/sjoule.conf"
        restart_server
        same "$(box -u user1 sjoule -nP -X -S now-1hours -a -o user | xargs)" "user1 user2"
        [ $line = PrivateJobs=no ] || same "$(box -u user2 sjoule -nP -X -S now-1hours -a -o user)" user2
        sed -i '$d' "$BOX/etc/sjoule.conf"
    done
    restart_server
}

@test "a user can store no record" {
    need_users
    run -1 box -u user1 sjoule-ask server store "{\"records\": [$(part 120 a 999 1700000000)]}"
    contains "$output" "uid 61001 is not CollectorUser"
    job_is 999 job_id ""
}

@test "the admins' role changes nothing, and the server's sees nothing by default" {
    for statement in 'DELETE FROM refused_records' 'DELETE FROM sjoule_data.runs' \
        "SELECT sjoule_data.ingest('[]', '1s', '1s')" 'CREATE TABLE sjoule.mine ()'; do
        run ! sql "$statement"
        contains "$output" "permission denied"
    done
    same "$(box psql -XAt -U sjoule -c 'SELECT count(*) FROM jobs')" 0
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

@test "an erased user's other jobs are erased as they are imported" {
    box sjoule import - <<END
JobID|User|UID|Start|End|NNodes|ConsumedEnergyRaw|Comment|JobName
7300|leaver|61002|1690000000|1690003600|1|900000|by leaver|leaver-run
7300.0|||1690000000|1690003600|1|900000||leaver-app
7400||61002|1690010000|1690013600|1|900000||leaver-run
7500|stayer|61002|1690020000|1690023600|1|900000||kept
END
    lacks "$(box pg_dump -U postgres --data-only)" leaver
    same "$(box sjoule -nXP -S 2023-07-01 -E 2023-08-01 -o JobID,User,JobName,ConsumedEnergyRaw | xargs)" \
        "7300|erased-1||900000 7400|erased-1||900000 7500|stayer|kept|900000"

    # Whoever gets the name later keeps it.
    superuser -c "UPDATE sjoule_data.erased_users SET erased_at = '2024-01-01'"
    printf '%s\n' 'JobID|User|Start|End|NNodes|ConsumedEnergyRaw' '7600|leaver|1710000000|1710003600|1|900000' |
        box sjoule import -
    job_is 7600 user_name leaver
}

@test "the server leaves a newer schema alone, and will not connect as a superuser" {
    box psql -X -U postgres -c 'INSERT INTO sjoule_data.migrations VALUES (99)'
    restart_server
    run -1 box sjoule
    contains "$output" "the database has schema 99"
    box psql -X -U postgres -c 'ALTER ROLE sjoule SUPERUSER'
    run -1 box sjoule
    contains "$output" "bypasses row-level security"
}
