# shellcheck shell=bash
# These tests need no Slurm. Their sandbox has only PostgreSQL, sjouledbd and munge.

load ../system/helper
load ../system/records

start_server() { start_box --nodes 0 --set ClusterName=sandbox "$@"; }

superuser() { box psql -X -qAt -v ON_ERROR_STOP=1 -U postgres "$@"; }
configure() { printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"; }
server_user() { sed -n 's/^ServerUser=//p' "$BOX/etc/sjoule.conf"; }
server_said() { grep -q "$1" "$BOX/log/sjouledbd.out"; }
server_has_left() { sql_is "SELECT count(*) FROM pg_stat_activity WHERE usename = 'sjoule'" 0; }

# Leaves the server down, and the database as setup.sql makes it.
empty_database() {
    sandbox down sjouledbd
    eventually server_has_left
    superuser -c 'SET client_min_messages = error; DROP SCHEMA sjoule, sjoule_data CASCADE'
}

# hold STATEMENT: keeps the statement's locks, in another session, until release.
hold() {
    superuser -c "BEGIN; $1; SELECT pg_sleep(45)" >/dev/null 2>&1 3>&- &
    eventually is_held
}
is_held() { same "$(superuser -c "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")" 1; }
release() { superuser -c "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"; }
waiting_for_locks() { same "$(superuser -c "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")" "$1"; }
