# shellcheck shell=bash
# Importing a year of jobs from a file of sacct's, beside COPY of the resulting rows into the same tables.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

JOBS=${BENCH_JOBS:-1000000}

start_box --nodes 0 --set ClusterName=sandbox --set TimeZone=UTC
sql -c "ALTER SYSTEM SET shared_buffers = '1GB'" -c "ALTER SYSTEM SET max_wal_size = '8GB'" \
    -c 'ALTER SYSTEM SET fsync = on'
sandbox down sjouledbd postgres
sandbox up postgres sjouledbd
wait_for 30 box sjoule -j 1
# Fewer jobs take fewer days, so that they are as dense as a million in a year.
awk -v "jobs=$JOBS" -v "days=$(calc "365 * $JOBS / 1e6")" -v first_s=1735689600 \
    -f "$CHECKOUT/tests/bench/history.awk" >"$BOX/work/history"

began=$EPOCHREALTIME
box sjoule import history >/dev/null
ours_s=$(calc "$EPOCHREALTIME - $began")
energy_j=$(awk -F '|' '$1 ~ /^[0-9]+$/ { sum += $16 } END { printf "%.0f", sum }' "$BOX/work/history")
sql_is "SELECT count(*), sum(energy_j) = $energy_j, (SELECT count(*) FROM steps) FROM jobs" \
    "$JOBS|t|$((3 * JOBS))" || die "the jobs were not stored whole"

sandbox down sjouledbd
TABLES=(holders runs imported_steps run_notes usage_hours usage_spans)
copy() { for table in "${TABLES[@]}"; do echo "COPY sjoule_data.$table $1 '$BOX/postgres/$table.rows';"; done; }
# An ANALYZE during the COPY would see no row, and foreign keys could then be checked by the wrong index.
sql -c 'ALTER SYSTEM SET autovacuum = off' -c 'SELECT pg_reload_conf()' >/dev/null
sql -c "$(copy TO)" -c 'SET client_min_messages = error' \
    -c "TRUNCATE $(IFS=, && echo "${TABLES[*]/#/sjoule_data.}") CASCADE" -c CHECKPOINT
# A foreign key's check that was planned for an empty table would read all of it for each row.
copy_s=$(sql -c 'SET enable_seqscan = off' -c '\timing on' -c "$(copy FROM)" | awk '/^Time:/ { print $2 / 1000 }')
note "COPY of $(cat "$BOX"/postgres/*.rows | wc -l) rows"
echo "import $ours_s $copy_s"
