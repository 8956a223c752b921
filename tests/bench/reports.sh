# shellcheck shell=bash
# How a report by day and a listing as JSON grow, and the JSON beside the table.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

JOBS=${BENCH_REPORT_JOBS:-20000}
export TZ=UTC

start_box --nodes 0 --set ClusterName=sandbox --set TimeZone=UTC
wait_for 30 box sjoule -j 1
load_prices 1704067200 1767225600
note "loading $JOBS measured jobs, and as many imported ones"
sql -v "jobs=$JOBS" -v first_s=1735689600 -v user=u0 -v uid=70000 -v first_year=true \
    <"$CHECKOUT/tests/bench/year.sql" >/dev/null
# January 2024 has a tenth of March's jobs and accounts. Each account has a job on each of 20 days.
for month in "1704067200 $((JOBS / 10))" "1709251200 $JOBS"; do
    awk -v first_s="${month% *}" -v jobs="${month#* }" -v accounts=$((${month#* } / 20)) -v days=20 \
        -f "$CHECKOUT/tests/bench/history.awk" | box sjoule import - >/dev/null
done
sql -c 'VACUUM ANALYZE'

pair() { box bench-timer pairs 7 true \; "$@" | cut -d' ' -f1,2; }
DAYS=(sjoule report --by account --per day --csv --month)
[ "$(box "${DAYS[@]}" 2024-03 | grep -c ^row)" -ge "$JOBS" ] || die "the report lacks rows"
echo "report_days_growth $(pair "${DAYS[@]}" 2024-03 \; "${DAYS[@]}" 2024-01)"

FEW=(sjoule -a -S 2024-01-01 -E 2024-02-01)
IMPORTED=(sjoule -a -S 2024-03-01 -E 2024-04-01)
# shellcheck disable=SC2034 # it is read by name
MEASURED=(sjoule -a -S 2025-01-01 -E 2026-01-01)
is_whole() { box "$@" --json | jq -e "[.jobs[] | select(.cost > 0).steps[]] | length == 3 * $JOBS" >/dev/null; }
for kind in IMPORTED MEASURED; do
    declare -n listing=$kind
    is_whole "${listing[@]}" || die "the JSON lacks jobs, steps or costs"
    echo "json_${kind,,} $(pair "${listing[@]}" --json \; "${listing[@]}")"
done
echo "json_growth $(pair "${IMPORTED[@]}" --json \; "${FEW[@]}" --json)"
