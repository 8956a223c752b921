#!/usr/bin/env bats
# A restore and a failover under real Slurm. tests/scenario/recovery.bats has the harder cases.

load helper
load faults
load recovery

setup_file() { start_box --nodes 2 --set Sensors=none --set CheckpointInterval=2s; }
teardown_file() { stop_box; }
teardown() { show_logs; }

as_superuser() { box "$1" -U postgres "${@:2}"; }

run_jobs() {
    await_final "$(submit -N2 --wrap 'srun sleep 0.5')" "$(submit -N1 --wrap 'srun true; srun true')"
}

# comes_back CMD...: the command takes the database back.
comes_back() {
    local figures query='SELECT job_id, state, start_time, end_time, energy_j, coverage_pct FROM jobs ORDER BY 1'
    figures=$(sql "$query")
    "$@"
    PATIENCE=120 eventually sql_is "$query" "$figures"
    eventually ledger_is_the_archive n1
    eventually ledger_is_the_archive n2
    books_balance
    sql_is 'TABLE lost_records' ""
}

@test "the jobs that ran after a dump come back when it is restored" {
    run_jobs
    dump_database
    run_jobs
    comes_back restore_database
}

@test "the jobs that a replica lacked come back when it is promoted" {
    data=$BOX/postgres/data
    run_jobs
    echo 'local replication all peer map=sandbox' >>"$data/pg_hba.conf"
    as_superuser psql -c 'SELECT pg_reload_conf()'
    eventually as_superuser pg_basebackup --pgdata="$BOX/work/replica" --checkpoint=fast --no-sync
    count=$(sql 'SELECT count(*) FROM jobs')
    run_jobs

    promote() {
        sandbox down postgres
        touch "$BOX/work/replica/standby.signal"
        chown -R --reference="$data" "$BOX/work/replica"
        rm -r "$data"
        mv "$BOX/work/replica" "$data"
        sandbox up postgres
        sql_is 'SELECT count(*) FROM jobs' "$count"
        as_superuser psql -c 'SELECT pg_promote()'
    }
    comes_back promote
}
