#!/usr/bin/env bats
# sjoule tariff fetch, against the simulated providers of providers.py. Each test has its own cluster.
# shellcheck disable=SC2016,SC2030,SC2031 # jq expands these, and setup() names the cluster anew

load helper
load autumn

TOKEN=made-up-token-4711

setup_file() {
    start_server --set TimeZone=UTC
    export FEEDS=$BOX/work/feeds
    mkdir -m 755 "$FEEDS"
    (umask 077 && echo $TOKEN >"$FEEDS/token")
    box sh -c 'echo $$ >"$1/pid" && exec python3 "$0" "$1"' "$BATS_TEST_DIRNAME/providers.py" "$FEEDS" \
        >/dev/null 2>&1 3>&- &
    eventually test -s "$FEEDS/port"
    cp "$BOX/etc/sjoule.conf" "$FEEDS/sjoule.conf"
}
teardown_file() {
    box sh -c 'kill "$(cat "$0/pid")"' "$FEEDS"
    stop_box
}
setup() {
    cluster=c$BATS_TEST_NUMBER
    url=http://127.0.0.1:$(<"$FEEDS/port")
    cat "$FEEDS/sjoule.conf" >"$BOX/etc/sjoule.conf"
    configure "FeedTokenFile=$FEEDS/token"
    plan '{}'
}
teardown() { show_logs; }

at() { date -ud "$1" +%s; }
words() { xargs -d '\n' | tr -s ' '; }
plan() { jq -n "$1" >"$FEEDS/plan.json" && : >"$FEEDS/requests"; }
asked() { jq -rs "$1" "$FEEDS/requests"; }
fetch() { box sjoule tariff -M "$cluster" fetch --url "$url" "$@"; }
prices() { fetch --price energy-charts:DE-LU "$@"; }
load_rows() { printf '%s\n' "$@" | box sjoule tariff -M "$cluster" load - >/dev/null; }

# rate COLUMN TIME...: what a kWh is charged at each time, or "-".
rate() {
    local column=$1 time
    shift
    for time; do
        superuser -c "SELECT coalesce((SELECT round(${column}_rate, 6)::float8::text FROM sjoule_data.tariffs
            WHERE cluster = '$cluster' AND valid_from <= to_timestamp($(at "$time"))
            ORDER BY valid_from DESC LIMIT 1), '-')"
    done | xargs
}

@test "prices are stored for a kWh, by the hour and then by the quarter-hour, in several pages" {
    run -0 prices -S 2025-03-01 -E 2025-10-02
    same "$(asked length)" 2
    contains "$(words <<<"$output")" "from 2025-03-01T00:00 to 2025-10-02T00:00 (UTC), with a mean of 0.146 EUR/kWh"
    contains "$output" "Licence: CC BY 4.0"
    lacks "$(words <<<"$output")" "no value"
    holds "$(wc -L <<<"$output") <= 80"
    same "$(rate cost 2025-02-28T23:45 2025-03-01T{00:00,00:45,01:00})" "- 0.1 0.1 0.104"
    same "$(rate cost 2025-09-30T{21:00,21:45,22:00,22:15} 2025-10-01T23:45 2025-10-02)" "0.184 0.184 0.188 0.189 0.195 -"
    same "$(prices -S 2025-03-01 -E 2025-10-02 --json | jq '.feeds[0].changed')" 0
}

@test "a null, a missing time and an impossible value stay blank, but 0 and a negative price are stored" {
    plan "{values: {\"$(at 2025-11-03T00:15)\": null, \"$(at 2025-11-03T01:00)\": \"absent\",
        \"$(at 2025-11-03T02:00)\": 0, \"$(at 2025-11-03T02:15)\": -12.5, \"$(at 2025-11-03T03:00)\": 1e12}}"
    run -0 prices -S 2025-11-03 -E 2025-11-04
    contains "$(words <<<"$output")" "It has no value for 0.75 h in between. Left out 1 impossible value."
    same "$(rate cost 2025-11-03T{00:00,00:15,00:30,00:45,01:00,01:15,02:00,02:15,03:00})" \
        "0.1 - 0.102 0.103 - 0.105 0 -0.0125 -"

    # The next reply fills the blanks, and its own null erases nothing.
    plan "{values: {\"$(at 2025-11-03T05:00)\": null}}"
    prices -S 2025-11-03 -E 2025-11-04
    same "$(rate cost 2025-11-03T{00:15,01:00,05:00})" "0.101 0.104 0.12"
}

@test "a revision changes an open month, and leaves a closed one as it is" {
    local start
    cluster=sandbox start=$(at 2025-10-31T23:00)
    box sjoule-ask server store "$(quarters 1 "[[1, \"n1\", 61001, \"user1\", \"a\", $start, 2, 1000, \"COMPLETED\", {}]]" \
        "[[\"n1\", $start, 2]]" | jq -c "$PLAIN")" >/dev/null
    prices -S 2025-10-31 -E 2025-11-02
    box sjoule bill 2025-10 --close --force
    cost() { box sjoule bill "$1" --json | jq '.total.cost * 1e6 | round / 1e6'; }
    # A kWh in each month, at the mean of four prices.
    same "$(cost 2025-10) $(cost 2025-11)" "0.1935 0.1015"

    plan '{shift: 50}'
    run -0 prices -S 2025-10-31 -E 2025-11-02
    contains "$(words <<<"$output")" "that would change a closed month"
    same "$(cost 2025-10) $(cost 2025-11)" "0.1935 0.1515"
}

@test "a new feed begins today, and later runs go back no further than it began" {
    local today
    load_rows from,price 2020-01-01,0.3
    configure PriceFeed=energy-charts:DE-LU
    today=$(fetch --json | jq '.feeds[0].from_s')
    holds "$today % 86400 == 0 && $EPOCHSECONDS - $today < 86400 + 600"
    same "$(rate cost "@$((today - 900))" "@$today" "@$((today + 86400))")" "0.3 0.1 0.1"
    same "$(fetch --json | jq '.feeds[0].from_s')" "$today"

    # Once it has been asked for the past, it takes the revisions of this month and the last.
    fetch -S now-100days
    plan '{shift: 1}'
    run -0 fetch --json
    holds "$(jq '.feeds[0].from_s' <<<"$output") == $(at "$(date -u +%Y-%m-01) -1 month")"
    same "$(rate cost "@$((today - 86400 * 20))" "@$((today - 86400 * 90))")" "0.101 0.1"

    superuser -c "UPDATE sjoule_data.feeds SET fetched_until = to_timestamp($today - 86400 * 80) WHERE cluster = '$cluster'"
    same "$(fetch --json | jq '.feeds[0].from_s')" $((today - 86400 * 80))
    holds "$(fetch --price energy-charts:SE4 --json | jq '.feeds[0].from_s') >= $today"
}

@test "a span that is fetched into a flat rate leaves that rate before and after it" {
    load_rows from,price 2020-01-01,0.3
    prices -S 2025-11-03 -E 2025-11-04
    same "$(rate cost 2025-11-02T23:45 2025-11-03 2025-11-04 2026-01-01)" "0.3 0.1 0.3 0.3"
}

@test "the site's factor and surcharge are applied, and another currency needs the factor" {
    configure PriceFeedFactor=1.19 PriceFeedSurcharge=0.12
    prices -S 2025-11-03 -E 2025-11-04
    same "$(rate cost 2025-11-03)" 0.239

    cat "$FEEDS/sjoule.conf" >"$BOX/etc/sjoule.conf"
    plan '{replies: [{body: {unix_seconds: [1762128000, 1762131600], price: [1, 2], unit: "GBP / MWh"}}]}'
    run -1 prices -S 2025-11-03 -E 2025-11-04
    contains "$output" "the prices are in GBP, but Currency is EUR"
    same "$(rate cost 2025-11-03)" 0.239
}

@test "Electricity Maps is asked in pages of ten days, and its estimates and forecasts are marked" {
    run -0 fetch --intensity electricity-maps:de -S now-25days --json
    same "$(asked 'map(.path | scan("past-range|forecast")) | join(" ")')" "past-range past-range past-range forecast"
    same "$(asked 'map(.token) | unique[]')" $TOKEN
    lacks "$(asked '.[].path')" $TOKEN
    holds "$(jq '.feeds[0] | .estimated >= 73 and .estimated <= 75 and .blank_s == 0 | if . then 1 else 0 end' <<<"$output") == 1"
    same "$(rate carbon "$(date -ud '-12 days' +%F)T02:30" "$(date -ud '+2 days' +%F)T01:00" '+4 days')" "408 404 -"

    fetch --intensity electricity-maps-direct:DE -S 2025-11-03 -E 2025-11-04
    same "$(rate carbon 2025-11-03T02:00)" 358
}

@test "a personal token gets the last day, and the output says so" {
    plan '{personal: true}'
    run -0 fetch --intensity electricity-maps:DE -S now-15days
    contains "$(words <<<"$output")" "gave 24 values"
    contains "$(words <<<"$output")" "The token gives only the last 24 hours. The token gives no forecast."
    run -1 fetch --intensity electricity-maps:DE -S 2025-11-03 -E 2025-11-04
    contains "$output" "since the token gives only the last 24 hours"
}

@test "values for the caller's own zone are not stored in place of those for a mistyped one" {
    run -1 fetch --intensity electricity-maps:Germany
    contains "$output" "the reply is not for the zone GERMANY"
    same "$(rate carbon now)" -
}

@test "the UK's actual value is taken where it has one, else its forecast, which a later actual replaces" {
    plan "{values: {\"$(at 2025-11-20T01:00)\": null}}"
    run -0 fetch --intensity uk -S 2025-11-01 -E 2025-12-01 --json
    same "$(asked length) $(jq -c '.feeds[0] | [.values, .estimated]' <<<"$output")" "3 [1440,1]"
    same "$(rate carbon 2025-10-31T23:45 2025-11-01T00:{00,15,30} 2025-11-20T01:00 2025-12-01)" "- 200 200 202 150 -"

    plan "{values: {\"$(at 2025-11-20T02:00)\": null}}"
    fetch --intensity uk -S 2025-11-01 -E 2025-12-01
    same "$(rate carbon 2025-11-20T0{1,2}:00)" "204 208"
}

@test "a region of the UK has only forecasts, and a wrong postcode is named" {
    run -0 fetch --intensity uk:RG10 --json
    holds "$(jq '.feeds[0] | .values - .estimated' <<<"$output") == 0"
    same "$(rate carbon '+1 day')" 150
    run -1 fetch --intensity uk:ZZ99
    contains "$output" "give the first half of a postcode"
}

@test "Energy-Charts' intensity has its forecast where nothing is measured yet" {
    run -0 fetch --intensity energy-charts:DE -S now-2days --json
    holds "$(jq '.feeds[0].estimated' <<<"$output") >= 96 && $(jq '.feeds[0] | .values - .estimated' <<<"$output") >= 180"
    same "$(rate carbon "$(date -ud '-1 day' +%F)T00:15" "$(date -ud '+1 day' +%F)T00:30")" "301 302"
}

@test "it waits as long as Retry-After says, in seconds or as a date, and gives up on a long wait" {
    plan '{replies: [{status: 429, headers: {"Retry-After": "3"}, times: 1}, {status: 500, times: 1}]}'
    run -0 prices -S 2025-11-03 -E 2025-11-04
    contains "$output" "trying again in 3 s: the reply has HTTP status 429"
    holds "$(asked '.[1].at - .[0].at') >= 3 && $(asked length) == 3"

    plan "{replies: [{status: 503, headers: {\"Retry-After\": \"$(LC_ALL=C date -ud '+2 hours' '+%a, %d %b %Y %T GMT')\"}}]}"
    run -1 prices
    contains "$output" "so try again later"
    same "$(asked length)" 1
}

@test "a failed page keeps those before it, the next run asks for the rest, and the other feed is fetched" {
    plan '{replies: [{match: "/intensity/2025-11-14", status: 400, body: {error: {code: "400", message: "Out of order."}}}]}'
    run -1 fetch --intensity uk -S 2025-11-01
    contains "$output" "later values are missing: the reply has HTTP status 400: Out of order."
    same "$(rate carbon 2025-11-13T12:00 2025-11-15)" "248 -"
    plan '{}'
    run -1 fetch --price energy-charts:Atlantis --intensity uk
    contains "$output" "HTTP status 422: unknown bidding zone"
    same "$(rate carbon 2025-11-15)" 200
}

@test "a reply that is not what the provider documents stores nothing" {
    local reply cause
    while IFS='|' read -r reply cause; do
        plan "{replies: [$reply]}"
        run -1 prices -S 2025-11-03 -E 2025-11-04 </dev/null
        contains "$output" "$cause"
    done <<'END'
{body: "<html>Sign in to the network</html>"}|the reply is not JSON
{body: "{\"unix_seconds\": [1762128000"}|the reply is not JSON
{body: "[", endless: true}|the reply is longer than 16 MiB
{status: 404, body: "no content available"}|the provider has no value from 2025-11-03T00:00
{status: 302, headers: {Location: "/co2eq"}}|HTTP status 302
{body: {unix_seconds: [1762128000], price: [1], unit: "ct / kWh"}}|the reply's unit "ct / kWh" is not understood
{body: {unix_seconds: [1762128000], price: [1, 2], unit: "EUR/MWh"}}|two equally long lists
{body: {unix_seconds: [1762128000000], price: [1], unit: "EUR/MWh"}}|is no such time
{body: {unix_seconds: [1762128000, 1762128900], price: [1, "n/a"], unit: "EUR/MWh"}}|neither a number nor null for 2025-11-03T00:15Z
{body: {unix_seconds: [1762128000, 1762128300], price: [1, 2], unit: "EUR/MWh"}}|not one to four quarter-hours
END
    same "$(rate cost 2025-11-03)" -
}

@test "the token is in no message, comes from no file that all can read, and goes only to its provider" {
    plan "{replies: [{match: \"/v3\", status: 403, body: {message: \"The token $TOKEN has expired.\"}}]}"
    run -1 prices --intensity electricity-maps:DE
    contains "$output" "The token ****************** has expired."
    same "$(asked 'map(.token) | tojson')" "[null,\"$TOKEN\"]"
    run -1 grep -r $TOKEN "$BOX/log"

    plan '{}'
    install -m 644 "$FEEDS/token" "$FEEDS/open"
    run -1 fetch --intensity electricity-maps:DE --token-file "$FEEDS/open"
    contains "$output" "every user can read the token"
    run -1 fetch --intensity electricity-maps:DE --token-file $TOKEN
    lacks "$output" $TOKEN
    (umask 077 && echo "token = $TOKEN" >"$FEEDS/named" && printf '\xef\xbb\xbf%s \r\n\r\n' $TOKEN >"$FEEDS/windows")
    run -1 fetch --intensity electricity-maps:DE --token-file "$FEEDS/named"
    contains "$output" "must hold the token as plain text"
    lacks "$output" $TOKEN
    # This is loopback too, but not by a name that is known to be.
    run -1 fetch --intensity electricity-maps:DE --url "${url/127.0.0.1/127.0.0.2}"
    contains "$output" "must begin with https://"
    same "$(asked length)" 0
    fetch --intensity electricity-maps:DE --token-file "$FEEDS/windows"
}

@test "--dry-run stores nothing, and bad usage names its cause" {
    run -0 prices --dry-run
    contains "$(words <<<"$output")" "Nothing was stored."
    same "$(rate cost now)" -
    run -2 fetch
    contains "$output" "set PriceFeed or IntensityFeed"
    run -2 fetch --price uk
    contains "$output" "write it like energy-charts:DE-LU"
    run -2 fetch --price 'energy-charts:DE&end=1'
    run -2 prices -S 2025-11-04 -E 2025-11-03
    run -0 sjoule tariff fetch --help
    holds "$(wc -L <<<"$output") <= 80"
}

@test "the server's own user may fetch, as the timer does, but may not load a file, and other users may do neither" {
    need_users
    box -u "$(server_user)" sjoule tariff fetch -M "$cluster" --url "$url" --price energy-charts:DE-LU
    run -1 box -u "$(server_user)" sjoule tariff -M "$cluster" clear 2025-01-01
    plan '{}'
    run -1 box -u user1 sjoule tariff fetch -M "$cluster" --url "$url" --price energy-charts:DE-LU
    contains "$output" "only root, SlurmUser and the members of AdminGroup"
    same "$(asked length)" 0
}
