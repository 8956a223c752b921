#!/usr/bin/env bats
# A database that an earlier release filled, under this server.

load helper
load records

setup_file() { start_box --nodes 1 --set Sensors=none --set ClusterName=sandbox; }
teardown_file() { stop_box; }
teardown() { show_logs; }

as_server() { box psql -XqAt -U sjoule -v ON_ERROR_STOP=1 -1 -c "SET sjoule.viewer = 'all'" -f - >/dev/null; }

# Prints the statement that shows every row of every view, in the columns that it has now.
all_rows() {
    sql "SELECT string_agg(format('SELECT %L, %s FROM sjoule.%I v ORDER BY v::text;',
                                  table_name, columns, table_name), ' ')
         FROM (SELECT table_name, string_agg(quote_ident(column_name), ',' ORDER BY ordinal_position) AS columns
               FROM information_schema.columns WHERE table_schema = 'sjoule' GROUP BY 1) views"
}

shapes() {
    sql "SELECT attrelid::regclass, attnum, attname, atttypid::regtype, col_description(attrelid, attnum) IS NULL
         FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
         WHERE relnamespace = 'sjoule'::regnamespace AND attnum > 0" | sort
}

@test "schema 1 is upgraded whole, under a site's own view" {
    sandbox down sjouledbd
    eventually sql_is "SELECT count(*) FROM pg_stat_activity WHERE usename = 'sjoule'" 0
    settings=$(box psql -XAt -U postgres -c "SELECT string_agg(format('(%L, %L)', name, value), ',')
                                             FROM sjoule_data.settings")
    box psql -Xq -U postgres -c 'DROP SCHEMA sjoule, sjoule_data CASCADE' 2>/dev/null
    records=$(jq -sc . <<<"$(part 1 a 50 1700000000) $(part 2 b 50 1700000000) $(part 3 a 51 1700090000)
                           $(part 4 b 51 1700090000)")
    # The first release stored each of a resized job's rows as a job.
    row='{cluster: "sandbox", job_id: 60, user_name: "user2", uid: 61002, steps: []}'
    rows=$(jq -nc "{rows: [$row + {state: \"RESIZING\", nnodes: 2, start_s: 1700000000, energy_j: 900000},
                           $row + {state: \"COMPLETED\", nnodes: 1, start_s: 1700003600, energy_j: 900000}
                           | .end_s = .start_s + 3600 | .elapsed_s = 3600]}")
    cat "$CHECKOUT"/sql/001/*.sql - <<END | as_server
INSERT INTO migrations VALUES (1);
INSERT INTO settings VALUES $settings;
SELECT grant_views();
SELECT ingest('$records', '0s', '1min');
SELECT import_jobs('$rows');
END
    box psql -Xq -U postgres -v ON_ERROR_STOP=1 -c 'CREATE VIEW public.ours AS SELECT * FROM sjoule.jobs;
        GRANT SELECT ON public.ours TO sjoule_reader'
    statement=$(all_rows)
    before=$(box psql -XAt -v ON_ERROR_STOP=1 <<<"$statement SELECT * FROM ours ORDER BY run_id")
    shapes_before=$(shapes)
    sql_is 'SELECT count(*), sum(energy_j) FROM ours' '4|1800000.000020'

    sandbox up sjouledbd
    newest=$(basename "$(printf '%s\n' "$CHECKOUT"/sql/[0-9]* | tail -n 1)")
    box sjoule-ask server status '{}' | jq -e ".rows[0].schema == $((10#$newest))"
    same "$(box psql -XAt -v ON_ERROR_STOP=1 <<<"$statement SELECT * FROM ours ORDER BY run_id")" "$before"
    same "$(comm -23 <(echo "$shapes_before") <(shapes))" ""
    same "$(shapes | grep '|t$')" ""
    sql_is "SELECT string_agg(relname, ' ') FROM pg_class WHERE relkind IN ('r', 'p')
            AND relnamespace = 'sjoule_data'::regnamespace AND NOT relforcerowsecurity" migrations

    store "$(part 1 a 50 1700000000)" "$(part 5 a 52 1700180000 '.jobs[0].facts.sluid = "s8FKPZ3N4J5D00"')"
    same "$(box sjoule -nPX -j 50,52 -o jobid,sluid | xargs)" "50| 52|s8FKPZ3N4J5D00"
    job_is 50 energy_j 0.000010
    box sjoule import --json - <<END | jq -e '.imported == 1'
JobID|User|State|Start|End|NNodes|ConsumedEnergyRaw
60|user2|RESIZING|1700000000|1700003600|2|0
60.extern||COMPLETED|1700000000|1700007200|2|900000
60|user2|COMPLETED|1700003600|1700007200|1|900000
END
    box sjoule report --by user --month 2023-11 --json |
        jq -e '.totals.jobs | [.jobs, .imported_j, .imported_node_hours] == [4, 900000, 3]'

    need_users
    same "$(box -u user1 sjoule -anPX -S 2023-01-01 -o jobid,sluid | xargs)" "50| 51| 52|s8FKPZ3N4J5D00"
    same "$(box -u user2 psql -XAt -c 'SELECT job_id, sluid FROM jobs')" "60|"
    same "$(box -u user2 sjoule -n -j s8FKPZ3N4J5D00)" ""
}
