#!/usr/bin/env bats
# Power now, against the simulator's truth; and what is said of a job that has only just begun.

load helper

power() { box sjoule -nPX -j "$1" -o Power; }
said() { box sjoule "$@" 2>&1 | tr -s ' \n' ' '; }
has_power() { [ -n "$(power "$1")" ]; }

# true_watts NODE [DEVICES]: over the second before the last.
true_watts() {
    local at
    at=$(now)
    drawn "$1" "$(awk "BEGIN { printf \"%.6f\", $at - 2 }")" "$(awk "BEGIN { printf \"%.6f\", $at - 1 }")" "${2:-.*}"
}

# follows_steps PROFILE GPUS: the steps fall at different moments between the node's readings.
follows_steps() {
    local id step before=1 watts
    add_node n1 --profile "$1"
    start_settled_collector n1
    id=$(submit --exclusive "--gpus=$2" --wrap 'sleep 10.7; for _ in 1 2 3; do sjoule-sim-load 10.7; sleep 10.7; done; sleep 9')
    pass 10
    for step in 0 1 2 3 4 5 6; do
        watts=$(power "$id")
        near "$watts" "$(true_watts n1)" 1
        near "$(sql 'SELECT power_w FROM cluster_power')" "$(true_watts n1)" 5
        holds "abs($watts / $before - 1) > 0.3"
        echo "# step $step: $watts W, truly $(true_watts n1) W (simulated)" >&3
        before=$watts
        pass 10.7
    done
    await_final "$id"
    same "$(power "$id")" ""
    is_true "$id"
}

@test "Power is within 1% ten seconds after each step in load" { follows_steps h100 4; }

@test "a reading is never older than ten seconds, and never reaches the spool" {
    add_node n1 --profile h100
    start_settled_collector n1
    id=$(submit --gpus=2 --wrap 'sjoule mark solve; sjoule-sim-load --gpus 0 200')
    pass 7
    for _ in $(seq 20); do
        sql_is "SELECT j.age_s < 10 AND j.power_w > 0 AND j.power_w < n.power_w
                FROM job_power j, node_power n" t
        pass 0.9
    done
    near "$(sql 'SELECT power_w FROM job_gpu_power WHERE gpu_index = 0')" "$(true_watts n1 gpu0)" 5
    near "$(sql 'SELECT power_w FROM gpu_power WHERE gpu_index = 3')" "$(true_watts n1 gpu3)" 5
    same "$(box sjoule top --json | jq -c "$PLAIN"' | .jobs[0] | [.phase, .gpu_busy_pct, .source, (.gpus | length)]')" \
        '["solve",50,"shared",2]'

    # The job's tallies are emptied at its checkpoint.
    pass 35
    for _ in $(seq 6); do
        near "$(sql 'SELECT power_w FROM job_gpu_power WHERE gpu_index = 0')" "$(true_watts n1 gpu0)" 5
        pass 2
    done

    sandbox down sjouledbd
    pass 15
    same "$(collector .backlog)" 0
    sql_is 'SELECT power_w IS NULL, age_s > 15 FROM job_power' 't|t'
    sandbox up sjouledbd
    PATIENCE=8 eventually has_power "$id"
}

@test "readings share a connection, and none is lost when the server has closed it" {
    add_node n1
    start_settled_collector n1
    port=$(sed -n 's/^Listen=.*://p' "$BOX/etc/sjoule.conf")
    connections() { box ss -Htn state established "dport = :$port" | awk '{ print $3 }'; }
    is_kept() {
        local before
        before=$(connections)
        pass 13
        [ -n "$before" ] && same "$(connections)" "$before"
    }
    eventually is_kept
    sandbox down sjouledbd
    sandbox up sjouledbd
    for _ in $(seq 14); do
        pass 1
        sql_is 'SELECT age_s < 10 AND power_w > 0 FROM node_power' t
    done
}

@test "a job with a silent node has no power, and the cluster says how many nodes it sums" {
    add_node n1 --profile h100
    add_node n2 --profile h100
    id=$(submit -w n1,n2 --exclusive --gpus=4 --wrap 'srun sjoule-sim-load 200')
    pass 12
    near "$(power "$id")" "$(true_watts n1) + $(true_watts n2)" 5
    kill_collector n2
    pass 10
    same "$(power "$id")" ""
    box sjoule top --json | jq -e '(.jobs[0] | .power_w == null and .age_s > 10 and .nodes_heard == 1
                                               and .gpu_busy_pct == null and .recent_w[-1] == null)
                                   and (.cluster | .nodes == 2 and .nodes_heard == 1)'
    contains "$(said eff "$id")" "Power now not known: only 1 of its 2 nodes has a fresh reading"
    start_collector n2
    pass 10
    near "$(power "$id")" "$(true_watts n1) + $(true_watts n2)" 5
}

@test "jobs that share a node get their own parts, and a node without meters an estimate" {
    add_node n1
    start_settled_collector n1
    asleep=$(submit --wrap 'sleep 60')
    busy=$(submit --wrap 'srun sjoule-sim-busy sleep 60')
    pass 10
    near "$(power "$asleep")" 50 5
    near "$(power "$busy")" "$(true_watts n1) - 50" 5
    sql_is 'SELECT DISTINCT source FROM job_power' shared

    configure n1 "SysRoot=$HERE/work"
    pass 80
    sql_is 'SELECT source, power_w > 0 FROM node_power' 'estimated|t'
}

@test "a job that has only just begun is told the truth" {
    add_node n1 --profile h100
    start_settled_collector n1
    id=$(submit --gpus=4 --echo-dvfs --wrap 'sjoule-sim-load 200')
    pass 1
    contains "$(said dvfs "$id")" "job $id is running, and next to none of it is on record yet"
    contains "$(said summary "$id")" "Energy not known yet"
    contains "$(said eff "$id" --wait 0s)" "any GPUs are yet to be reported"

    pass 14
    page=$(said eff "$id" --wait 0s)
    contains "$page" "RUNNING, $(box sjoule -nPX -j "$id" -o Elapsed) so far"
    contains "$page" "Held 4 GPUs and"
    contains "$page" "Power now "
    contains "$page" "Control now: "
    contains "$(said dvfs "$id")" " Now "
    for command in dvfs summary eff; do
        lacks "$(said $command "$id")" "did not ask"
        lacks "$(said $command "$id")" "no meter"
    done

    pass 80
    age=$(box sjoule -nPX -j "$id" -o EnergyAge)
    holds "$age >= 3 && $age <= 63"
    contains "$(said -X -j "$id")" "ago); its energy above is $age s old"
    contains "$(said eff "$id" --wait 0s)" ", as of $age s ago"
    same "$(box sjoule -XP -j "$id" 2>&1 >/dev/null)" ""
}

@test "a running job that did not ask for control is told so" {
    add_node n1
    id=$(submit --wrap 'sleep 60')
    pass 10
    run -1 box sjoule dvfs "$id"
    contains "$output" "job $id did not ask for --echo-dvfs"
}

tells_gpu_limit() {
    local told
    told=$(sql 'SELECT control FROM job_power')
    [[ $told == GPUs* ]] && same "$told" "GPUs $(gpu_ranges n1 | awk 'NR == 1 { print $3 }') MHz"
}

@test "what control is doing is the limit that the GPUs have" {
    add_node n1 --profile h100
    start_collector n1
    submit --gpus=4 --echo-dvfs=0.7 --wrap 'sjoule-sim-work --gpu --memory 1 3000'
    pass 30
    PATIENCE=200 eventually tells_gpu_limit
}

@test "a node that is sampled seldom keeps its figure until the next, with its age" {
    set_config SampleInterval=15s
    add_node n1 --profile h100
    id=$(submit --exclusive --gpus=4 --wrap 'sjoule-sim-load 300')
    pass 60
    for _ in $(seq 8); do
        near "$(power "$id")" "$(true_watts n1)" 5
        sql_is 'SELECT age_s BETWEEN 15 AND 31 FROM job_power' t
        pass 3
    done
}

@test "a node with no meter for what a job holds adds nothing to its power, and hides none" {
    set_config Sensors=nvml,cray
    add_node n1 --profile cray
    add_node n2 --profile h100
    both=$(submit -w n1,n2 -n 1 --wrap 'sleep 100')
    alone=$(submit -w n2 -n 1 --wrap 'sleep 100')
    pass 20
    eventually sql_is "SELECT job_id, nodes_heard, power_w > 0, scope FROM job_power ORDER BY 1" \
        "$both|2|t|parts
$alone|1||"
    contains "$(box sjoule eff "$both")" " W (shared, "
    contains "$(box sjoule eff "$alone")" "Power now  not known: what it holds has no meter"
}
