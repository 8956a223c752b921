#!/usr/bin/env bats
# Databases and model files that an earlier release wrote, under this one. tests/released has them.

load helper
load ../system/faults

RELEASED=$CHECKOUT/tests/released/1

setup_file() {
    # Release 1 graded every CEI on this scale.
    start_server --set TimeZone=UTC --set CeiTiers=10,5,1
    as_server "SELECT make_partitions(unnest('{2023-09-15,2023-10-15,2023-11-15}'::timestamptz[]))"
    schema >"$BOX/fresh"
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    release >/dev/null
}

as_server() { superuser -c "SET ROLE sjoule; SET sjoule.viewer = 'all'; SET search_path = sjoule_data; $1"; }

# Tables, indexes, types, functions, views, policies, triggers, owners, grants and comments.
# PostgreSQL 18 names each NOT NULL after the table that first had it, which an older dump cannot tell.
schema() {
    box pg_dump -U postgres --schema-only | sed -E '/^\\(un)?restrict /d; s/CONSTRAINT \w+ NOT NULL/NOT NULL/'
    superuser -c 'SELECT version FROM sjoule_data.migrations ORDER BY 1' -c "$REVISION" \
        -c 'TABLE sjoule_data.feature_stores ORDER BY place'
}

REVISION='SELECT max(code_revision) FROM sjoule_data.migrations'
built_revision() { sed -n '$s/ .*//p' "$CHECKOUT/sql/revisions"; }
is_served() { box sjoule-ask server status '{}' | jq -e '.rows[0].schema'; }
start_again() {
    restart_server
    eventually is_served
}

# Leaves the server down. The records count as an hour old, whenever the test runs.
restore_released() {
    empty_database
    superuser -1 -f - -c "UPDATE sjoule_data.runs
                          SET heard_at = now() - interval '1 hour', give_up_at = now() - interval '1 min';
                          UPDATE sjoule_data.node_gpus SET heard_at = now();
                          UPDATE sjoule_data.nodes SET heard_at = now()" <"$RELEASED/database.sql" >/dev/null
    : >"$BOX/log/sjouledbd.out"
}

# every_row SCHEMA: prints the statements that show its tables or views, in the columns that they have now.
every_row() {
    superuser -c "SELECT format('SELECT %2\$L, * FROM (SELECT %3\$s FROM %1\$I.%2\$I) v ORDER BY v::text;', '$1',
                                table_name, string_agg(quote_ident(column_name), ',' ORDER BY ordinal_position))
                  FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
                  WHERE table_schema = '$1' AND (table_type = 'VIEW') = (table_schema = 'sjoule')
                    AND table_name NOT IN ('migrations', 'settings') GROUP BY table_name"
}

shapes() {
    sql "SELECT attrelid::regclass, attnum, attname, atttypid::regtype, col_description(attrelid, attnum) IS NULL
         FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
         WHERE relnamespace = 'sjoule'::regnamespace AND attnum > 0" | sort
}

@test "schema 1 is upgraded whole, under a site's own view" {
    restore_released
    superuser -c 'CREATE VIEW public.ours AS SELECT * FROM sjoule.jobs; GRANT SELECT ON public.ours TO sjoule_reader'
    views=$(every_row sjoule) tables=$(every_row sjoule_data)
    rows() {
        box psql -XAt -v ON_ERROR_STOP=1 <<<"$views SELECT * FROM ours ORDER BY run_id" && superuser <<<"$tables"
    }
    before=$(rows)
    # No table or view is empty, but for the partitions of months in which it has nothing.
    while read -r name; do
        contains "$before" "$name|"
    done < <(cut -d"'" -f2 <<<"$views"$'\n'"$tables" | grep -v _2023_)
    shapes_before=$(shapes)
    sql_is 'SELECT count(*), sum(energy_j) FROM ours WHERE job_id < 100' '4|1800000.000020'

    sandbox up sjouledbd
    newest=$(basename "$(printf '%s\n' "$CHECKOUT"/sql/migrations/* | tail -n 1)")
    box sjoule-ask server status '{}' | jq -e ".rows[0].schema == $((10#$newest))"
    same "$(rows)" "$before"
    # The sums of frequency control take in the ended runs that were steered before.
    same "$(as_server "SELECT sum(saved_j), sum(saved_low_j) FROM dvfs_spans WHERE span = 'month'")" "18000|14000"
    sql_is "SELECT sum(dvfs_saved_j)::float FROM job_usage" 18000
    same "$(as_server "SELECT (find_peak(NULL, '2020-01-01', '2030-01-01') ->> 'power_w')::numeric = max(watts)
                       FROM (SELECT sum(power_w) AS watts FROM sjoule.cluster_demand GROUP BY quarter) q")" t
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

@test "an upgrade ends old series and divides old imports, and a closed month keeps its figures" {
    restore_released
    as_server "INSERT INTO tariffs VALUES ('sandbox', '2023-08-01 00:00Z', 0.2, NULL, NULL, 1.2, 0.24, 240),
                                          ('sandbox', '2023-08-01 01:00Z', 0.25, NULL, NULL, 1.2, 0.3, 240);
               UPDATE tariffs SET price = 0.1, cost_rate = 0.12 WHERE pue IS NOT NULL;
               SELECT import_jobs(jsonb_build_object('rows', jsonb_agg(jsonb_build_object(
                   'cluster', 'sandbox', 'job_id', id, 'nnodes', 1, 'ncpus', 4, 'nodelist', 'x1', 'start_s', 1702000000,
                   'end_s', 1702003600, 'elapsed_s', 3600, 'energy_j', 800000)))) FROM generate_series(901, 902) id"
    september() {
        sql "SELECT * FROM bills WHERE month = '2023-09-01' ORDER BY account;
             SELECT job_id, cost FROM jobs WHERE end_time < '2023-10-01' ORDER BY run_id"
    }
    before=$(september)
    start_again
    eventually sql_is "SELECT job_j::float, cost FROM bills WHERE month = '2023-12-01'" "800000|"
    sql_is 'SELECT max(price_until) FROM tariffs' "2023-10-01 00:00:00+00"
    same "$(september)" "$before"
    box sjoule bill 2023-09 --json | jq -e '.total.core_hours > 0'
}

@test "hours that release 1 booked are priced by their quarters, and a closed month keeps its figures" {
    restore_released
    # Two jobs of 1 kWh from 00:15 to 00:45. The price from 00:30 was loaded under another TimeZone.
    as_server "DELETE FROM closed_months;
        INSERT INTO tariffs VALUES ('sandbox', '2023-09-20 00:30Z', 0.5, NULL, NULL, 1.2, 0.6, 240);
        SELECT import_jobs(jsonb_build_object('rows', jsonb_agg(jsonb_build_object(
            'cluster', 'sandbox', 'job_id', s / 1000, 'nnodes', 1, 'start_s', s, 'end_s', s + 1800,
            'elapsed_s', 1800, 'energy_j', 3600000)))) FROM unnest('{1695168900,1702167300}'::bigint[]) s;
        SELECT rebuild_books(); SELECT close_month('{\"cluster\": \"sandbox\", \"month\": \"2023-09\"}')"
    september() {
        sql "SELECT * FROM bills WHERE month = '2023-09-01' ORDER BY account;
             SELECT job_id, cost FROM jobs WHERE end_time < '2023-10-01' ORDER BY run_id"
    }
    before=$(september)
    start_again
    box sjoule-ask server upload '{"upload": 1, "part": 0, "rows": [{"from_s": 1702166400, "price": 9, "pue": 1},
        {"from_s": 1702167300, "price": 0.2}, {"from_s": 1702168200, "price": 0.6}]}'
    box sjoule-ask server load_tariffs '{"upload": 1, "parts": 1, "cluster": "sandbox"}'
    sql_is "SELECT cost::float FROM bills WHERE month = '2023-12-01'" 0.4
    same "$(september)" "$before"
    hours() { as_server "SELECT * FROM usage_hours WHERE uj <> 0 OR uj_15 <> 0 OR uj_30 <> 0 ORDER BY 1, 2, 3"; }
    split=$(hours)
    as_server 'SELECT rebuild_books()'
    same "$(hours)" "$split"
}

@test "old imports of a closed month are corrected in the first open month, and in no other" {
    restore_released
    # Two jobs shared a node whose collector took them for idle, and then their month was closed.
    as_server "DELETE FROM closed_months; UPDATE settings SET value = 'yes' WHERE name = 'SpreadIdle';
        INSERT INTO node_quarters VALUES ('sandbox', 'x1', to_timestamp(1694001600), 9e11, 9e11, 0, 0, 9e8, 9e8);
        SELECT import_jobs(jsonb_build_object('rows', jsonb_agg(jsonb_build_object(
            'cluster', 'sandbox', 'job_id', id, 'nnodes', 1, 'ncpus', 4, 'nodelist', 'x1', 'start_s', 1694001600,
            'end_s', 1694002500, 'elapsed_s', 900, 'energy_j', 800000)))) FROM generate_series(901, 902) id;
        SELECT rebuild_books(); SELECT close_month('{\"cluster\": \"sandbox\", \"month\": \"2023-09\"}')"
    sums=$(every_row sjoule | sed -nE "/^SELECT '(bills|user_summary)'/s/ ORDER/ WHERE month < '2023-10-01'&/p
                                       /^SELECT '(job_usage|cluster_ledger)'/s/ ORDER/ WHERE day < '2023-10-01'&/p")
    september() { box psql -XAt -v ON_ERROR_STOP=1 <<<"$sums"; }
    before=$(september)
    sql_is "SELECT sum(imported_j)::float FROM bills WHERE closed_at IS NOT NULL" $((900000 + 2 * 800000))
    idle_j=$(sql 'SELECT sum(idle_j) FROM cluster_ledger')

    start_again
    eventually sql_is "SELECT day, imported_j::float FROM cluster_ledger WHERE imported_j <> 0" "2023-10-01|800000"
    same "$(september)" "$before"
    sql_is "SELECT ($idle_j - sum(idle_j))::float FROM cluster_ledger" 800000
    sql_is "SELECT sum(imported_j)::float FROM bills WHERE month = '2023-10-01'" -800000
}

@test "an upgraded schema equals a fresh one, and so does one whose code has run twice" {
    restore_released
    start_again
    diff "$BOX/fresh" <(schema)
    superuser -c 'UPDATE sjoule_data.migrations SET code_revision = 0'
    start_again
    diff "$BOX/fresh" <(schema)
    contains "$(cat "$BOX/fresh")" "CREATE POLICY own ON sjoule_data.runs"
}

@test "a job that began before the upgrade ends after it, and the installed forest judges it" {
    restore_released
    start_again
    store "$(part 102 g1 102 1696500000 '.seq = 2 | del(.pages)
        | .jobs[0] += {uid: 70001, nnodes: 1, until_us: 1696500660e6, slurm: {state: "COMPLETED", rank: 2}}
        | .counters = [{part: 102, counted: {cache_misses: 1e10, branches: 1e12, stalled_cycles: 4e12}}]
        | .profiles = [{part: 102, node_type: "xeon-8", peak_khz: 3000000, cores: 8, app: "solve",
                        cpu_us: 4e9, queued_us: 0, busiest_us: 55e7, blocked_us: 0, whole: true}]')"
    job_is 102 'state, energy_j, elapsed_s::float' 'COMPLETED|320000.000005|660'
    sql_is 'SELECT model_version FROM job_runtime JOIN jobs USING (run_id) WHERE job_id = 102' \
        "$(jq -r .checksum "$RELEASED/runtime-model.json")"
    contains "$(box sjoule-ask server hello '{"cluster": "sandbox", "node": "g1"}')" \
        "$(jq -r .checksum "$RELEASED/power-model.json")"
}

@test "the released model files predict what they did, and can be installed" {
    restore_released
    start_again
    for kind in power runtime; do
        sjoule model $kind predict "$RELEASED/$kind-model.json" "$RELEASED/$kind-rows.csv" |
            diff "$RELEASED/$kind-predicted.txt" -
        box sjoule model $kind install "$RELEASED/$kind-model.json" --node-type xeon-8
    done
    sql_is 'SELECT count(*), count(DISTINCT version), sum(in_use::integer) FROM models' '4|2|2'
}

@test "a site's views, policies and grants survive, even a view in sjoule's own schema" {
    restore_released
    # Without a schema's name, a view goes to the first of the search path, which is sjoule.
    superuser -c "CREATE VIEW dear AS SELECT job_id, cost FROM jobs WHERE cost > 0.07;
        CREATE TABLE public.notes AS SELECT 100 AS job_id;
        CREATE POLICY ours ON notes USING (sjoule_data.sees_all() OR job_id IN (SELECT job_id FROM jobs));
        CREATE POLICY ours ON sjoule_data.runs FOR SELECT TO user2 USING (account = 'chem-a');
        GRANT SELECT ON job_peaks TO pg_monitor"
    site() {
        superuser -c 'TABLE sjoule.dear ORDER BY 1' -c "SELECT * FROM pg_policies WHERE policyname = 'ours' ORDER BY 1" \
            -c "SELECT relacl, col_description(oid, 1) FROM pg_class WHERE relname IN ('dear', 'job_peaks') ORDER BY relname"
    }
    before=$(site)
    contains "$before" "110|0.075"
    start_again
    same "$(superuser -c "$REVISION")" "$(built_revision)"
    same "$(site)" "$before"
    superuser -c 'DROP TABLE notes'
}

spoil_code() {
    superuser -c "CREATE OR REPLACE FUNCTION sjoule_data.metrics() RETURNS text LANGUAGE sql AS 'SELECT ''other''';
        COMMENT ON COLUMN jobs.job_id IS 'Other.';
        UPDATE sjoule_data.migrations SET code_revision = $1 WHERE code_revision > 0"
}

@test "a server replaces the code of an earlier revision, and leaves that of a later one" {
    empty_database
    start_again
    fresh=$(schema)
    spoil_code 9999
    later=$(schema)
    start_again
    store "$(part 1 a 50 1700000000 'del(.ledger, .quarter_s, .jobs[0].used)')"
    job_is 50 nodes_reported 1
    same "$(schema)" "$later"

    spoil_code $(($(built_revision) - 1))
    : >"$BOX/log/sjouledbd.out"
    start_again
    same "$(schema)" "$fresh"
    eventually server_said "the database now has revision $(built_revision) "
}

@test "an upgrade that fails names its file, and changes nothing" {
    restore_released
    superuser -c 'ALTER FUNCTION sjoule_data.metrics OWNER TO postgres'
    dump() { box pg_dump -U postgres | grep -Ev '^\\(un)?restrict '; }
    before=$(dump)
    sandbox up sjouledbd
    run -1 box sjoule
    contains "$output" "sql/code/reports/metrics.sql: PostgreSQL: must be owner of function metrics"
    sandbox down sjouledbd
    eventually server_has_left
    same "$(dump)" "$before"
}

@test "of servers that start at once, one upgrades, after the records that are being stored" {
    restore_released
    hold 'LOCK sjoule_data.streams IN EXCLUSIVE MODE'
    sandbox up sjouledbd
    for n in 2 3; do
        sed -E "s/^(Listen|Server)=.*/\1=127.0.0.1:$(($(server_port) + n))/" "$BOX/etc/sjoule.conf" >"$BOX/etc/$n.conf"
        # shellcheck disable=SC2016 # the inner shell expands it
        box -u "$(server_user)" sh -c 'echo $$ >$0.pid; exec sjouledbd -f ../etc/$0.conf' $n \
            >>"$BOX/log/sjouledbd.out" 2>&1 3>&- &
    done
    eventually waiting_for_locks 3
    release
    eventually is_served
    for n in 2 3; do
        box env SJOULE_CONF=../etc/$n.conf sjoule-ask server store "{\"records\": [$(part 1$n a 7$n 1700000000)]}"
        job_is 7$n energy_j 0.000005
        box kill "$(cat "$BOX/work/$n.pid")"
    done
    same "$(grep -c 'now has schema' "$BOX/log/sjouledbd.out") $(grep -c 'now has revision' "$BOX/log/sjouledbd.out")" "1 1"
    lacks "$(cat "$BOX/log/sjouledbd.out")" error
    diff "$BOX/fresh" <(schema)
}

@test "a query that deadlocks with another server's upgrade is run again" {
    empty_database
    superuser -c "ALTER ROLE sjoule SET deadlock_timeout = '2s'"
    start_again
    # A status reads these two tables in the other order.
    superuser -c "SET deadlock_timeout = '1h'" -c "DO 'BEGIN
        LOCK sjoule_data.refused;
        WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.01); END LOOP;
        LOCK sjoule_data.migrations;
    END'" 3>&- &
    upgrade=$!
    eventually sql_is "SELECT mode FROM pg_locks WHERE relation = 'sjoule_data.refused'::regclass" AccessExclusiveLock
    is_served
    wait $upgrade
    grep "deadlock detected" "$BOX/log/postgres.out"
}

@test "a feature's store function gets each new record once, with the runs that it changed" {
    empty_database
    start_again
    as_server "CREATE TABLE colours (job_id bigint, colour text);
        CREATE FUNCTION store_colours(records jsonb, run_ids bigint[]) RETURNS void LANGUAGE sql AS '
            INSERT INTO colours SELECT job_id, item ->> ''colour'' FROM items(records, ''colours''), runs
            WHERE runs.id = ANY (run_ids)';
        SELECT call_at_ingest('store_colours')"
    record=$(part 1 a 50 1700000000 '.colours = [{colour: "red"}]')
    store "$record"
    store "$record"
    same "$(superuser -c 'TABLE sjoule_data.colours')" "50|red"
}

@test "a migration sees the rows that it has to change" {
    empty_database
    superuser -c "CREATE FUNCTION public.check_sight() RETURNS event_trigger LANGUAGE plpgsql AS '
        BEGIN
            IF to_regproc(''sjoule_data.sees_all'') IS NOT NULL THEN
                ASSERT sjoule_data.sees_all(), ''row-level security hides all rows'';
            END IF;
        END';
        CREATE EVENT TRIGGER sight ON ddl_command_end EXECUTE FUNCTION public.check_sight()"
    sandbox up sjouledbd
    eventually box sjoule
    superuser -c 'DROP FUNCTION public.check_sight CASCADE'
}
