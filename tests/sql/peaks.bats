#!/usr/bin/env bats
# The cluster's 15-minute peak, and its headroom.
# shellcheck disable=SC2016 # jq expands these

load helper
load made_up_runs

setup_file() { start_server --set TimeZone=Asia/Kolkata --set DemandLimit=4kW --set MetricsListen=127.0.0.1:9477; }
teardown_file() { stop_box; }
teardown() { show_logs; }

# drew STREAM NODE QUARTER_S WATTS [ESTIMATED_SHARE]
drew() {
    jq -nc --argjson stream "$1" --arg node "$2" --argjson at "$3" --argjson w "$4" --argjson part "${5:-0}" \
        '{stream: $stream, seq: 1, cluster: "sandbox", node: $node, quarter_s: $at,
          ledger: {metered_uj: ($w * 900e6), idle_uj: ($w * 900e6), estimated_uj: ($part * $w * 900e6),
                   span_us: 900e6, covered_us: 900e6}}'
}

@test "the peak is the highest sum over nodes in one quarter-hour, and not the sum of their peaks" {
    store "$(drew 1 n1 "$MARCH" 3000; drew 2 n2 "$MARCH" 100
             drew 3 n1 $((MARCH + 900)) 1700; drew 4 n2 $((MARCH + 900)) 1800
             drew 5 n1 $((MARCH + 1800)) 100; drew 6 n2 $((MARCH + 1800)) 3200)"
    same "$(json '.peak | [.power_w, .start, .headroom_w]' report --month 2026-03)" '[3500,"2026-03-01T17:45",500]'
    contains "$(said report --month 2026-03)" \
        "15-minute peak was 3.50 kW, from 2026-03-01T17:45. That is 500 W under the limit of 4.00 kW."
    same "$(json .peak.power_w report -S 2026-03-01T18:00 -E 2026-03-02)" 3300
    sql_is "SELECT max(power_w)::integer, min(headroom_w)::integer, count(*) FROM cluster_demand" "3500|500|3"
    same "$(json .peak report --month 2026-02)" null
}

@test "a peak over the limit, or partly estimated, says so" {
    store "$(drew 7 n1 $((MARCH + 40 * 86400)) 4500 0.2)"
    contains "$(said report --month 2026-04)" "(20% of that hour is estimated). That is 500 W OVER the limit"
}

@test "the peak of any period and of any clusters is the earliest highest of its quarter-hours" {
    store "$(jq -nc --argjson first $((MARCH - 400 * 86400)) 'range(300) as $i
        | {stream: (100 + $i), seq: 1, cluster: ["east", "west"][$i % 2], node: "n\($i)",
           quarter_s: ($first + 900 * ($i * 7919 % 577)),
           ledger: ((1 + $i * 31 % 5) * 9e10 | {metered_uj: ., idle_uj: ., estimated_uj: 0, span_us: 900e6, covered_us: 900e6})}')"
    run -0 superuser -c 'SET search_path = sjoule_data' -c "
        SELECT count(wanted.quarter) > 300, count(*) FILTER (
            WHERE ((peak ->> 'start_s')::bigint, (peak ->> 'power_w')::numeric)
                  IS DISTINCT FROM (whole_s(wanted.quarter), wanted.power_w))
        FROM (VALUES ('{east}'::text[]), ('{east,west}')) c (clusters), generate_series(0, 160, 5) hours,
             unnest('{1,7,30,200}'::integer[]) length,
             LATERAL (SELECT date_trunc('hour', to_timestamp($MARCH - 400 * 86400), zone())
                             + (hours - 10) * interval '1 h' AS since) s,
             unnest('{0,2}'::integer[]) more,
             LATERAL (SELECT since + (length + more) * interval '1 h' AS until) u,
             find_peak(clusters, since, until) peak
        LEFT JOIN LATERAL (SELECT quarter, sum(power_w) AS power_w FROM sjoule.cluster_demand
                           WHERE cluster = ANY (clusters) AND quarter >= since AND quarter < until AND power_w > 0
                           GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1) wanted ON true"
    same "$output" "t|0"
}

@test "a closed month keeps its peak" {
    box sjoule bill 2026-03 --close --force >/dev/null
    store "$(drew 8 n3 "$MARCH" 9000)"
    same "$(json .peak.power_w report --month 2026-03)" 3500
    same "$(json .peak.power_w report --month 2026-04)" 4500
}

@test "this month's peak is in the portal and the metrics, and hidden from a user" {
    need_users
    now=$(date +%s)
    store "$(drew 9 n1 $((now - now % 900)) 2500)"
    metrics=$(box curl -s --noproxy '*' http://127.0.0.1:9477/metrics)
    contains "$metrics" 'sjoule_cluster_month_peak_watts{cluster="sandbox"} 2500'
    contains "$metrics" 'sjoule_demand_limit_watts 4000'
    contains "$(box env REQUEST_METHOD=GET PATH_INFO=/cluster sjoule web --cgi)" \
        "<b>1.50 kW</b><small>headroom under the limit of 4.00 kW"
    same "$(box -u user1 sjoule report --by cluster --json | jq .peak)" null
    same "$(box -u user1 sjoule-ask server peak '{}' | jq -c .rows)" '[{"peak":null}]'
}

@test "an hour counts from its first moment" {
    store "$(drew 10 n1 "$(date -d '2025-06-10 12:00 +0530' +%s)" 1200)"
    peak_until() {
        superuser -c "SET search_path = sjoule_data;
                      SELECT (find_peak('{sandbox}', '2025-06-01', '2025-06-10 $1+05:30') ->> 'power_w')::float"
    }
    same "$(peak_until 12:00:00)" ""
    same "$(peak_until 12:00:00.5)" 1200
}

@test "PowerLimit stands in for DemandLimit" {
    sed -i 's/^DemandLimit=.*/PowerLimit=5kW/' "$BOX/etc/sjoule.conf"
    restart_server
    same "$(json .peak.headroom_w report --month 2026-03)" 1500
}
