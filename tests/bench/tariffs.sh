# shellcheck shell=bash
# Loading one year of quarter-hour prices, ten years, and then a feed's two days, under a year of jobs.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

JOBS=${BENCH_JOBS:-100000}
FIRST_S=1735689600 # 2025-01-01
END_S=1767225600   # 2026-01-01

start_box --nodes 0 --set ClusterName=sandbox --set TimeZone=UTC
note "loading $JOBS jobs"
sql -v "jobs=$JOBS" -v "first_s=$FIRST_S" -v user=u0 -v uid=70000 -v first_year=true \
    <"$CHECKOUT/tests/bench/year.sql" >/dev/null

seconds() {
    local began=$EPOCHREALTIME
    box "$@" >/dev/null || die "it failed: $*"
    calc "$EPOCHREALTIME - $began"
}

# load_days DAYS: prints the seconds for the prices of so many days before the end of the year.
load_days() {
    jq -rn --argjson first $((END_S - $1 * 86400)) --argjson last $END_S '"from,price",
        (range($first; $last; 900) | "\(todate),\((. + $first / 86400) % 997 / 1000)")' >"$BOX/work/prices.csv"
    seconds sjoule tariff load prices.csv
}

year_s=$(load_days 365)
sql -c 'TRUNCATE sjoule_data.tariffs'
decade_s=$(load_days 3650)
echo "tariff_growth $decade_s $year_s"
note "two days of new prices: $(load_days 2) s"
note "a year's report: $(seconds sjoule report --by account -S 2025-01-01 -E 2026-01-01) s"
note "a month's bill: $(seconds sjoule bill 2025-12) s"
