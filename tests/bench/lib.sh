# shellcheck shell=bash
# What the parts of the benchmark share. tests/bench/run sets CHECKOUT, WORK and SJOULE_PREFIX.
set -euo pipefail
export LC_ALL=C

# shellcheck source=contrib/lib/common.sh
. "$CHECKOUT/contrib/lib/common.sh"

BOX=$(mktemp -d "$WORK/box-XXXXXX")

sandbox() { "$CHECKOUT/contrib/sandbox" "$1" "$BOX" "${@:2}"; }
box() { sandbox run "$@"; }
sql() { box psql -X -qAt -v ON_ERROR_STOP=1 -U postgres "$@"; }
sql_is() { [ "$(sql -c "$1")" = "$2" ]; }
note() { echo "  $*" >&2; }
calc() { awk "BEGIN { printf \"%.9g\", $* }"; }

start_box() {
    trap 'sandbox stop; rm -rf "$BOX"' EXIT
    sandbox start --prefix "$SJOULE_PREFIX" "$@"
}

# load_prices SINCE_S UNTIL_S: a price and an intensity for each quarter-hour.
load_prices() {
    jq -rn --argjson since "$1" --argjson until "$2" '"from,price,intensity",
        (range($since; $until; 900) | "\(todate),\(0.1 + . % 997 / 5000),\(100 + . % 397)")' >"$BOX/work/prices.csv"
    box sjoule tariff load prices.csv >/dev/null
}

# cpu_s PID: the CPU time of all its threads, dead ones too, by the kernel's precise clock.
cpu_s() { box bench-timer cpu "$1"; }
resident() { box cat "/proc/$1/status" | awk '/^VmRSS:/ { print $2 * 1024 }'; }
supervisor() { cat "$BOX/nodes/$1/run/lock"; }
worker() { box pgrep -P "$(supervisor "$1")"; }

# make_meters MS [NAME]: four RAPL zones as a two-socket node has them, in plain files, which a loop
# keeps counting. They go into etc/NAME.conf. Their range is so wide that no run sees a wrap.
make_meters() {
    local zone folder
    METERS=$BOX/meters-${2:-sjoule}
    for zone in 0:package-0 0:0:dram 1:package-1 1:0:dram; do
        folder=$METERS/sys/class/powercap/intel-rapl:${zone%:*}
        mkdir -p "$folder"
        echo "${zone##*:}" >"$folder/name"
        echo 26214332885000 >"$folder/max_energy_range_uj"
        echo 100000000000 >"$folder/energy_uj"
    done
    mkdir -p "$METERS/sys/devices/system/cpu/cpu0"
    ZONES=("$METERS"/sys/class/powercap/*/energy_uj)
    box bench-timer count "$1" "${ZONES[@]}"
    echo "SysRoot=$METERS" >>"$BOX/etc/${2:-sjoule}.conf"
}
