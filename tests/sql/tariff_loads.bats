#!/usr/bin/env bats
# What a feed asks of load_tariffs: periods, holes, estimates and closed months.
# shellcheck disable=SC2016 # jq expands these

load helper
load autumn

setup_file() { start_server --set TimeZone=UTC; }
teardown_file() { stop_box; }
setup() { CLUSTER=c$BATS_TEST_NUMBER; }
teardown() { show_logs; }

FEED='open_only: true, keep_between: true'

# send MEMBERS ROW...: a row is "START MINUTES VALUE [estimated]", of the kind KIND. Prints the reply.
send() {
    local rows
    rows=$(printf '%s\n' "${@:2}" | jq -Rnc --arg kind "${KIND:-price}" '[inputs | split(" ")
        | (.[0] + ":00Z" | fromdate) as $from
        | {from_s: $from, ($kind): (.[2] | fromjson), estimated: (.[3] != null)}
          + if .[1] == "-" then {} else {until_s: ($from + 60 * (.[1] | tonumber))} end]')
    box sjoule-ask server upload "{\"upload\": 1, \"part\": 0, \"rows\": $rows}" >/dev/null
    box sjoule-ask server load_tariffs "$(jq -nc "{upload: 1, parts: 1, cluster: \"$CLUSTER\"} + {$1}")" |
        jq -c '.rows[0]'
}

# rates START COUNT: the cost of a kWh in so many quarter-hours, with - for none.
rates() {
    superuser -c "SELECT string_agg(coalesce((
        SELECT cost_rate::float::text FROM sjoule_data.tariffs
        WHERE cluster = '$CLUSTER' AND valid_from <= timestamptz '$1Z' + n * interval '15 min'
        ORDER BY valid_from DESC LIMIT 1), '-'), ' ' ORDER BY n) FROM generate_series(0, $2 - 1) n"
}
estimated() {
    sql "SELECT string_agg(to_char(valid_from AT TIME ZONE 'UTC', 'HH24:MI'), ' ' ORDER BY valid_from)
         FROM tariffs WHERE cluster = '$CLUSTER' AND ${1}_estimated"
}

# job_at ID START: a job that draws 1 kWh in an hour.
job_at() {
    local start
    start=$(date -ud "$2" +%s)
    box sjoule-ask server store "$(quarters "$1" "[[$1, \"n\", 61001, \"user1\", \"chem\", $start, 1, 1000, \"COMPLETED\", {}]]" \
        "[[\"n\", $start, 1]]" | jq -c "$PLAIN | .records[].cluster = \"$CLUSTER\"")" >/dev/null
}
close() { box sjoule-ask server close_month "{\"cluster\": \"$CLUSTER\", \"month\": \"$1\", \"force\": true}"; }

@test "a row with an end prices only its own period, so a null or a hole is blank" {
    send "" "2025-02-01T00:00 30 1" | jq -e '.ends.price.at == "2025-02-01T00:30"'
    same "$(rates 2025-02-01T00:00 3)" "1 1 -"
    send "" "2025-02-01T00:30 15 2" "2025-02-01T00:45 15 null" "2025-02-01T01:00 15 0" "2025-02-01T01:30 15 -3"
    same "$(rates 2025-02-01T00:00 8)" "1 1 2 - 0 - -3 -"
    send "$FEED" "2025-02-01T00:45 15 4" | jq -e '.changed == 1'
    same "$(rates 2025-02-01T00:00 8)" "1 1 2 4 0 - -3 -"
    send "$FEED" "2025-02-01T00:45 15 4" | jq -e '.changed == 0'
}

@test "a row must hold for whole quarter-hours" {
    for row in "2025-02-01T00:05 15 1" "2025-02-01T00:00 5 1" "2025-02-01T00:00 0 1"; do
        contains "$(send "" "$row")" "does not hold for whole quarter-hours"
    done
}

@test "keep_between replaces stored values only within the rows' own periods" {
    send "" 2025-02-01T00:{00,15,30,45}" 15 1" "2025-02-01T01:00 60 2"
    send "$FEED" "2025-02-01T00:00 15 3" "2025-02-01T00:15 15 null" "2025-02-01T00:30 30 4" "2025-02-01T01:15 15 5"
    same "$(rates 2025-02-01T00:00 9)" "3 1 4 4 2 5 2 2 -"
    send "" "2025-02-01T00:00 15 6" "2025-02-01T01:00 15 7"
    same "$(rates 2025-02-01T00:00 9)" "6 - - - 7 5 2 2 -"
}

@test "hourly rows replace all the quarters of their last hour" {
    send "" 2025-02-01T0{0,1}:{00,15,30,45}" - 1"
    send "" "2025-02-01T00:00 - 2" "2025-02-01T01:00 - 3"
    same "$(rates 2025-02-01T00:00 9)" "2 2 2 2 3 3 3 3 -"
}

@test "an estimate gives way to any later value, and replaces only estimates" {
    send "$FEED" "2025-02-01T00:00 30 1" 2025-02-01T00:{30,45}" 15 2 estimated"
    KIND=intensity send "$FEED" "2025-02-01T00:30 15 100"
    same "$(estimated price), $(estimated intensity)" "00:30 00:45, "
    box sjoule tariff -M "$CLUSTER" --json | jq -e '[.tariffs[].price_estimated] == [null, true, true]'
    for members in "$FEED" ""; do
        send "$members" 2025-02-01T00:{00,15,30,45}" 15 3 estimated"
        same "$(rates 2025-02-01T00:00 5)" "1 1 3 3 -"
    done
    send "$FEED" "2025-02-01T00:30 15 3" | jq -e '.changed == 1'
    same "$(estimated price)" 00:45
    send "$FEED" "2025-02-01T00:00 60 4 estimated"
    same "$(rates 2025-02-01T00:00 3)" "1 1 3"
}

@test "a load changes the rates of its own kind and time, and keeps the others in force" {
    KIND=pue send "" "2020-01-01T00:00 - 2"
    send "$FEED" 2025-02-0{1,2,3}"T00:00 1440 1"
    send "$FEED" "2025-02-02T00:00 15 3"
    same "$(rates 2025-02-01T23:45 3)" "2 6 2"
    KIND=pue send "" "2024-01-01T00:00 - 1.5"
    same "$(rates 2025-02-01T23:45 3), $(rates 2025-02-03T23:45 2)" "1.5 4.5 1.5, 1.5 -"
}

@test "open_only leaves out what would change a closed month, and fills what is blank there" {
    job_at 1 2025-01-31T23:00
    send "" 2025-01-31T23:{00,15}" 15 1" "2025-01-31T23:45 15 1"
    close 2025-01
    rows=("2025-01-31T23:00 15 1" 2025-01-31T23:{15,30}" 15 2" "2025-01-31T23:45 30 3" "2025-02-01T00:15 15 4")
    contains "$(send "keep_between: true" "${rows[@]}")" "the books are closed"
    send "$FEED" "${rows[@]}" | jq -e '.closed == 2'
    same "$(rates 2025-01-31T23:00 7)" "1 1 2 1 3 4 -"
    send "open_only: true" "2025-01-31T22:00 15 5" "2025-02-01T00:15 15 6" | jq -e '.closed == 0'
    same "$(rates 2025-01-31T22:45 7)" "- 1 1 2 1 - 6"
    KIND=pue send "$FEED" 2025-01-31T23:{00,15}" 15 1.5" | jq -e '.closed == 2 and .changed == 0'
}

@test "open_only keeps a flat rate through the closed months, with a feed on both sides" {
    job_at 2 2025-01-10
    send "" "2024-01-01T00:00 - 1"
    close 2025-01
    send "$FEED" "2024-12-31T23:45 15 2" "2025-01-01T00:00 15 3" "2025-02-01T00:00 15 4" | jq -e '.closed == 1'
    same "$(rates 2024-12-31T23:30 4), $(rates 2025-01-31T23:45 3)" "1 2 1 1, 1 4 -"
}

@test "bills and reports say which energy rests on estimates, and a month closes on them only by force" {
    job_at 3 2025-03-10T00:00
    send "$FEED" "2025-03-10T00:00 60 1" "2025-03-10T01:00 60 2 estimated"
    box sjoule bill -M "$CLUSTER" 2025-03 --json | jq -e '.total.cost == 1 and .estimated_rates == null'
    KIND=intensity send "$FEED" "2025-03-10T00:00 45 100" "2025-03-10T00:45 15 200 estimated"
    job_at 4 2025-03-10T01:00
    for command in "bill 2025-03" "report --month 2025-03"; do
        # shellcheck disable=SC2086
        contains "$(box sjoule $command -M "$CLUSTER" | xargs -d '\n' | tr -s ' ')" \
            "prices are forecasts or estimates, the first at 2025-03-10T01:00."
    done
    contains "$(box sjoule eff -M "$CLUSTER" 4)" "2.00 EUR, at estimated rates"
    box sjoule report -M "$CLUSTER" -S 2025-03-10T00:00 -E 2025-03-10T01:00 --json |
        jq -e '.estimated_rates == {intensity: "2025-03-10T00:45"}'
    send "$FEED" "2025-03-10T01:00 60 3"
    lacks "$(box sjoule eff -M "$CLUSTER" 4)" "estimated rates"
    run -1 box sjoule bill -M "$CLUSTER" 2025-03 --close
    contains "$output" "only a forecast or estimated intensity, the first at 2025-03-10T00:45"
    close 2025-03
    job_at 5 2025-03-10T00:00
    for month in 2025-03 2025-04; do
        box sjoule bill -M "$CLUSTER" $month --json | jq -e '.estimated_rates == {intensity: "2025-03-10T00:45"}'
    done
}

@test "after any loads, the rates are those that all stored rows give, and a feed's are its latest" {
    superuser <<'SQL'
SET search_path = sjoule_data;
CREATE TEMP TABLE expected (quarter_s bigint PRIMARY KEY, price numeric);
CREATE FUNCTION pg_temp.pick(n integer) RETURNS integer LANGUAGE sql AS 'SELECT floor(random() * n)::integer';
DO $$
DECLARE
    feed boolean;
    of_cluster text;
    kind text;
    step_s integer;
    first_s bigint;
    rows jsonb;
    before tariffs[];
BEGIN
    PERFORM setseed(0.5);
    FOR round IN 1..400 LOOP
        feed := round % 2 = 0;
        of_cluster := CASE WHEN feed THEN 'feed' ELSE 'files' END;
        kind := CASE WHEN feed THEN 'price' ELSE ('{price,pue,intensity}'::text[])[1 + pg_temp.pick(3)] END;
        step_s := ('{900,1800,3600,86400}'::integer[])[1 + pg_temp.pick(CASE WHEN feed THEN 3 ELSE 4 END)];
        first_s := 1735689600 + 900 * pg_temp.pick(CASE WHEN feed THEN 800 ELSE 20000 END);
        SELECT jsonb_agg(jsonb_build_object(
                   'from_s', first_s + n * step_s, kind, nullif(pg_temp.pick(5), 0),
                   'until_s', CASE WHEN feed OR round % 5 = 0 THEN first_s + (n + 1) * step_s END))
        INTO rows FROM generate_series(0, pg_temp.pick(5)) n;
        INSERT INTO uploads VALUES (1, 0, rows);
        PERFORM load_tariffs(jsonb_build_object(
            'upload', 1, 'parts', 1, 'cluster', of_cluster, 'keep_between', feed,
            'clear_s', CASE WHEN round % 98 = 97 THEN first_s END));
        INSERT INTO expected
        SELECT generate_series(from_s, until_s - 1, 900), price
        FROM jsonb_to_recordset(rows) AS r (from_s bigint, until_s bigint, price numeric)
        WHERE feed AND price IS NOT NULL
        ON CONFLICT (quarter_s) DO UPDATE SET price = excluded.price;

        before := ARRAY(SELECT t FROM tariffs t WHERE cluster = of_cluster ORDER BY valid_from);
        PERFORM apply_tariffs(of_cluster, '{price,pue,intensity}', '2020-01-01', '2030-01-01');
        ASSERT (SELECT array_agg((valid_from, ends, cost_rate, carbon_rate) ORDER BY valid_from)::text
                FROM unnest(before)) IS NOT DISTINCT FROM
               (SELECT array_agg((valid_from, ends, cost_rate, carbon_rate) ORDER BY valid_from)::text
                FROM tariffs WHERE cluster = of_cluster), format('round %s left stale rates', round);
    END LOOP;
    ASSERT NOT EXISTS (
        SELECT FROM generate_series(1735689600, 1735689600 + 900 * 830, 900) quarter_s
        LEFT JOIN expected e USING (quarter_s)
        WHERE e.price IS DISTINCT FROM (SELECT cost_rate FROM tariffs
                                        WHERE cluster = 'feed' AND valid_from <= to_timestamp(quarter_s)
                                        ORDER BY valid_from DESC LIMIT 1)), 'a feed has other prices';
    ASSERT (SELECT count(*) FROM expected) > 400;
END
$$;
SQL
}
