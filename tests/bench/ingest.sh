# shellcheck shell=bash
# The start and the end of a 10,000-node job, with every node's message arriving at once.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

NODES=${BENCH_NODES:-10000}

start_box --nodes 3
make_meters 100
sql -c "ALTER SYSTEM SET shared_buffers = '1GB'" -c "ALTER SYSTEM SET max_wal_size = '8GB'" \
    -c 'ALTER SYSTEM SET fsync = on'

# The messages are copies of what the third node of a real job has spooled.
sandbox down sjouledbd postgres
# The pause keeps the step's end out of the last message, which would otherwise have it by chance.
box sbatch -Q -N3 --exclusive --wrap 'srun sh -c "until [ -e end ]; do sleep 0.2; done"; sleep 1'
records() { sqlite3 -readonly "$BOX/nodes/n3/spool/spool.db" 'SELECT body FROM records'; }
has_spooled() { records | grep -q "$1"; }
wait_for 30 has_spooled '"jobs"'
sleep 5
touch "$BOX/work/end"
has_ended() { records | jq -se 'any(.[].jobs[]?; .ended)'; }
wait_for 30 has_ended
# Each node has reported once before the job. As in delivery.c, a record names the one before it.
records | jq -sc '[.[0] | del(.[] | arrays)] + . | to_entries
    | map(.value + {seq: (.key + 1), stream: 1} + if .key > 0 then {after: [1, .key]} else {} end)' >"$BOX/work/all.json"
# shellcheck disable=SC2016 # jq expands these
for stage in 'idle .[:1]' 'start .[1:$last]' 'end .[$last:$last + 1]'; do
    jq -c "(map(any(.jobs[]?; .ended)) | index(true)) as \$last | ${stage#* }" "$BOX/work/all.json" \
        >"$BOX/work/${stage%% *}.json"
done
for node in n1 n2 n3; do box kill "$(supervisor $node)"; done
sleep 4
sandbox up postgres sjouledbd
wait_for 30 sql -c 'TABLE jobs'

size() { sql -c 'VACUUM FULL' -c "SELECT pg_database_size('sjoule')"; }
box bench-fleet send "$NODES" idle.json >/dev/null
empty=$(size)

# stage FILE NAME: stores the file's records from every node, and prints the ratio's line.
stage() {
    local first ours_s munge_s copies copy_s file
    first=$(sql -c 'SELECT txid_current()')
    ours_s=$(box bench-fleet send "$NODES" "$1")
    munge_s=$(box bench-fleet munge "$NODES" "$1")
    # Each row that the ingest wrote or changed goes into a table with no index or constraint.
    sql <<END
SELECT format('CREATE TABLE public.%1\$I (LIKE sjoule_data.%1\$I)', tablename),
       format('COPY (SELECT * FROM sjoule_data.%1\$I WHERE xmin::text::bigint > $first) TO %2\$L',
              tablename, '$BOX/postgres/' || tablename || '.rows')
FROM pg_tables JOIN pg_class ON oid = (schemaname || '.' || tablename)::regclass
WHERE schemaname = 'sjoule_data' AND relkind = 'r' \gexec
END
    copies=$(for file in "$BOX"/postgres/*.rows; do
        [ ! -s "$file" ] || echo "COPY public.$(basename "$file" .rows) FROM '$file';"
    done)
    copy_s=$(sql -c '\timing on' -c "$copies" | awk '/^Time:/ { print $2 / 1000 }')
    note "$2: $(jq length "$BOX/work/$1") records and $(wc -c <"$BOX/work/$1") bytes a message; munge $munge_s s;" \
        "COPY of $(cat "$BOX"/postgres/*.rows | wc -l) rows $copy_s s"
    echo "$2 $ours_s $(calc "$munge_s + $copy_s")"
    sql <<<"SELECT 'DROP TABLE public.' || tablename FROM pg_tables WHERE schemaname = 'public' \gexec"
}

stage start.json ingest_start
sql -c 'VACUUM ANALYZE' -c CHECKPOINT
stage end.json ingest
energy_uj=$(jq -s '[.[][].jobs[]?.used // {} | .cpu_uj, .mem_uj] | add' "$BOX"/work/{start,end}.json)
sql_is "SELECT nodes_reported, energy_j * 1000000 = $energy_uj::numeric * $NODES, end_time IS NOT NULL FROM jobs" \
    "$NODES|t|t" || die "the job was not stored whole"
sql_is 'SELECT count(*) FROM lost_records' 0 || die "the server took some records for lost"
note "the job takes $((($(size) - empty) / NODES)) bytes a node in the database"
