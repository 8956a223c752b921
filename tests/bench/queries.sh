# shellcheck shell=bash
# sjoule beside sacct and sreport on the same year of jobs, and then on ten times as many.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

JOBS=${BENCH_JOBS:-1000000}
FIRST_S=1735689600 # 2025-01-01
export TZ=UTC

start_box --nodes 1 --set TimeZone=UTC \
    --slurmdbd="--innodb-buffer-pool-size=4G --innodb-log-file-size=1G --innodb-doublewrite=0"
sql -c "ALTER SYSTEM SET shared_buffers = '4GB'" -c "ALTER SYSTEM SET max_wal_size = '4GB'" \
    -c 'ALTER SYSTEM SET wal_level = minimal' -c 'ALTER SYSTEM SET max_wal_senders = 0' \
    -c "ALTER SYSTEM SET maintenance_work_mem = '1GB'" -c 'ALTER SYSTEM SET full_page_writes = off'
wait_for 30 box sjoule -j 1
load_prices $FIRST_S 1767225600
sandbox down sjouledbd postgres
sandbox up postgres

# An ordinary user asks for their jobs, where the sandbox has one.
user=$(box id -un user1 2>/dev/null || id -un)
uid=$(box id -u "$user")
load() {
    sql -v "jobs=$JOBS" -v "first_s=$FIRST_S" -v "user=$user" -v "uid=$uid" -v "$1" \
        <"$CHECKOUT/tests/bench/year.sql" >/dev/null
}

note "loading $JOBS jobs"
load first_year=true &
loader=$!
{
    echo "Cluster - sandbox" && echo "Parent - root"
    for ((i = 0; i < 50; i++)); do echo "Account - a$i"; done
    for ((i = 0; i < 500; i++)); do
        printf 'Parent - a%d\nUser - %s:DefaultAccount=a%d\n' $((i % 50)) \
            "$([ $i = 0 ] && echo "$user" || echo "u$i")" $((i % 50))
    done
} >"$BOX/work/tree"
box sacctmgr -i load tree >/dev/null
sandbox down slurmctld slurmdbd
{
    echo "SET @jobs = $JOBS, @first_s = $FIRST_S, @user = '$user', @uid = $uid;"
    sed "s/seq_JOBS/seq_1_to_$JOBS/" "$CHECKOUT/tests/bench/year-slurmdbd.sql"
} | box mariadb --no-defaults -S "$BOX/mariadb/socket" slurm_acct_db >/dev/null
wait $loader
sandbox up slurmdbd slurmctld sjouledbd
wait_for 30 box sjoule -j 1

FIELDS=JobID,JobName,State,Elapsed,NNodes,ConsumedEnergyRaw
JOB=(-P -o "$FIELDS" -j $((JOBS / 2 - JOBS / 2 % 500)))
MONTH=(-P -o "$FIELDS" -u "$user" -S 2025-06-01 -E 2025-07-01)
DAY=(-P -o "$FIELDS" -u "$user" -S 2025-06-01 -E 2025-06-02)
as_user() { box -u "$user" "$@"; }
# pair RUNS OURS... \; PEER...: prints their median seconds.
pair() { as_user bench-timer pairs "$1" true \; "${@:2}" | cut -d' ' -f1,2; }
same_jobs() {
    local ours
    ours=$(as_user sjoule -X "$@")
    [[ $ours == *COMPLETED* && $ours == "$(as_user sacct -X "$@")" ]] || die "the answers differ: $*"
}

same_jobs "${JOB[@]}"
same_jobs "${MONTH[@]}"
note "the month has $(as_user sjoule -n "${MONTH[@]}" | wc -l) lines, and sacct's $(as_user sacct -n "${MONTH[@]}" | wc -l)"
echo "query_job $(pair 100 sjoule "${JOB[@]}" \; sacct "${JOB[@]}")"
echo "query_user_month $(pair 100 sjoule "${MONTH[@]}" \; sacct "${MONTH[@]}")"

OURS=(sjoule report --by account -S 2025-01-01 -E 2026-01-01)
PEER=(sreport cluster AccountUtilizationByUser -T energy start=2025-01-01 end=2026-01-01)
[[ $(box "${OURS[@]}") == *a49* && $(box "${PEER[@]}") == *a49* ]] || die "a report lacks an account"
box "${OURS[@]}" --json | jq -e 'any(.rows[]; .name == "a49" and .cost > 0)' >/dev/null || die "the year has no cost"
echo "report_year $(box bench-timer pairs 15 true \; "${OURS[@]}" \; "${PEER[@]}" | cut -d' ' -f1,2)"

note "bytes a row, with indexes: $(sql -F = <<'END' | xargs
SELECT format('SELECT %1$L, sum(pg_total_relation_size(oid))::bigint / (SELECT count(*) FROM sjoule_data.%1$I)
               FROM pg_class WHERE relkind = ''r'' AND relname ~ ''^%1$s(_[0-9_]+)?$''', name)
FROM unnest('{runs,run_notes,parts,part_steps,part_quarters,node_quarters,usage_hours}'::text[]) name \gexec
END
)"

# The two sizes cannot be asked in turns. Each is timed in turns with the same empty command, and
# scaled by that, so that a change in the machine's speed drops out.
growth() {
    local job day
    job=$(pair 200 sjoule "${JOB[@]}" \; sjoule --version)
    day=$(pair 200 sjoule "${DAY[@]}" \; sjoule --version)
    echo "$(calc "${job% *} + ${day% *}") $(calc "${job#* } + ${day#* }")"
}
read -r small_s small_empty_s < <(growth)
sandbox down slurmctld slurmdbd mariadb sjouledbd
note "loading nine earlier years"
load 'tables={runs,run_notes}' &
loader=$!
load 'tables={parts,part_steps}'
wait $loader
sql -c CHECKPOINT
sandbox up sjouledbd
wait_for 30 box sjoule -j 1
sql_is 'SELECT count(*) FROM sjoule_data.runs' $((10 * JOBS)) || die "the years were not loaded"
read -r large_s large_empty_s < <(growth)
echo "query_growth $(calc "$large_s * $small_empty_s / $large_empty_s") $small_s"
