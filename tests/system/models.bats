#!/usr/bin/env bats
# Runs' predicted times and slow causes. tests/scenario has the power of nodes without a meter.
# shellcheck disable=SC2016 # jq expands these

load helper
load records

setup_file() { start_box --nodes 1 --set ClusterName=sandbox; }

teardown_file() { stop_box; }
teardown() { show_logs; }

runtime() { sql "SELECT $2 FROM job_runtime WHERE run_id = (SELECT run_id FROM jobs WHERE job_id = $1)"; }
runtime_is() { same "$(runtime "$1" "$2")" "$3"; }

# A node's record of a whole run: four 2 GHz cores, busy for `busy` of its `elapsed` seconds.
RUN='def run($id; $node; $elapsed; $busy):
    ($id * 10 + $node) as $part | (1700000000 + $id * 100000) as $start
    | {stream: $part, seq: 1, cluster: "sandbox", node: "x\($node)", quarter_s: ($start - $start % 900),
       jobs: [{part: $part, job_id: $id, restart: 0, uid: 61001, nodes_hash: 1, nnodes: 1,
               start_us: ($start * 1e6), until_us: (($start + $elapsed) * 1e6 | round), ended: true,
               facts: {user_name: "user1"}}],
       counters: [{part: $part, counted: {cycles: ($busy * 8e9 | round)}}],
       profiles: [{part: $part, node_type: "type\($id / 1000 | floor)", peak_khz: 2000000, cores: 4,
                   app: "solver", cpu_us: ($busy * 4e6 | round), busiest_us: ($busy * 1e6 | round),
                   queued_us: 0, blocked_us: 0, whole: true}]};
    def of_two: .jobs[0].nnodes = 2;'
store_runs() { store "$(jq -nc "$RUN $1" "${@:2}")"; }

@test "a job through Slurm gets its application and a prediction from its CPU time" {
    id=$(submit --wrap 'ulimit -t 3; sha256sum /dev/zero; true')
    eventually runtime_is "$id" 'app, basis, pred_elapsed_s > 0' 'sha256sum|cpu_time|t'
}

@test "a run's elapsed time alone leaves its prediction unchanged" {
    store_runs 'run(1001; 1; 100; 85), run(1002; 1; 400; 85)'
    runtime_is 1001 'basis, efficiency, pred_elapsed_s, run_eff, model_version, slow_cause' \
        'cycles|0.8500|100.000|1.000|default|'
    runtime_is 1002 'efficiency, pred_elapsed_s, run_eff, slow_cause' '0.2125|100.000|0.250|idle cores'
}

@test "I/O and slow or idle nodes are named; a chosen clock, GPU work and crowding are not blamed" {
    store_runs '(run(2001; 1; 100; 30) | .profiles[0].blocked_us = 6e7),
        (run(2002; 1; 100; 100), run(2002; 2; 100; 10) | of_two),
        (run(2003; 1; 100; 100), run(2003; 2; 100; 0.1) | of_two),
        (run(2004; 1; 100; 100) | .counters[0].counted.cycles *= 0.25 | of_two),
        (run(2004; 2; 100; 100) | .counters[0].counted.cycles *= 0.75 | of_two),
        (run(2005, 2006; 1; 100; 100) | .counters[0].counted.cycles /= 2
         | .dvfs = [{part: .stream, mode: "on", keep: 0.9, applied: (.stream == 20051),
                     time_at: [{khz: 1000000, seconds: 100}]}]),
        (run(2007; 1; 100; 5) | .gpus = [{part: .stream, index: 0, uj: 0, shared_uj: 0, span_us: 1e8,
                                          told_us: 1e8, busy_us: 9e7, idle_uj: 0}])'
    store_runs '(run(2008; 1; 100; 30) | .profiles[0] += {queued_us: 28e7, busiest_us: 1e8}),
        (run(2009; 1; 100; 30) | .steps = [.jobs[0] | {part, step: -3, start_us: (.until_us - 31e6),
                                                       until_us, ended}])'
    runtime_is 2009 'slow_cause, not_judged' '|' # a long prolog
    runtime_is 2008 'slow_cause, not_judged' '|other work kept it off its CPUs'
    runtime_is 2001 slow_cause 'I/O wait'
    runtime_is 2002 'slow_cause, node_imbalance' 'slow node|0.450'
    runtime_is 2003 slow_detail 'it worked on x1 and left its other nodes idle'
    runtime_is 2004 slow_detail "x1 ran at 33% of the fastest node's clock"
    runtime_is 2005 'slow_cause, clock_ghz, efficiency' '|1.000|0.5000'
    runtime_is 2006 slow_cause 'low clock'
    runtime_is 2007 'slow_cause, pred_elapsed_s, not_judged' '||the job is GPU-bound'
}

@test "the median of a node type gives way to a forest that the site's own runs taught" {
    # Efficiency falls with cache misses.
    misses='def missing($id; $elapsed): ($id * 7 % 40) as $mpki
        | run($id; 1; $elapsed * (1 + $mpki / 12); 45) | .profiles[0].app = "app\($id % 8)"
        | .counters[0].counted += {instructions: 1e11, cache_misses: ($mpki * 1e8)};'
    for first in 3000 3060; do store_runs "$misses missing(range($first; $first + 60); 50)"; done
    store_runs "$misses missing(3200; 50) | .node_types = [{node_type: \"type3\", cpus: 4}]"
    runtime_is 3200 'model_version, run_eff > 2' 'median|t'

    box sjoule model runtime fit --node-type type3 -o model.json --export rows.csv
    version=$(jq -r 'select(.method == "forest").checksum' "$BOX/work/model.json")
    contains "$(box sjoule model list)" "forest, version $version"
    store_runs "$misses missing(3203; 50), missing(3243; 500)"
    runtime_is 3203 'model_version, abs(run_eff - 1) < 0.1, pred_low_s < pred_high_s' "$version|t|t"
    runtime_is 3243 pred_elapsed_s "$(runtime 3203 pred_elapsed_s)"
    # The database walks the forest as the command does.
    printf '%s\n' cores,peak_ghz,cycles,instructions,cache_misses 4,2,36e10,1e11,21e8 >"$BOX/work/one.csv"
    holds "abs($(box sjoule model runtime predict model.json one.csv) - $(runtime 3203 pred_elapsed_s)) < 0.001"

    jq '.overhead_s += 9' "$BOX/work/model.json" >"$BOX/work/damaged.json"
    run -1 box sjoule model runtime install damaged.json --node-type type3
    sed 1s/cache_misses/l3_misses/ "$BOX/work/rows.csv" >"$BOX/work/foreign.csv"
    box sjoule model runtime fit foreign.csv -o foreign.json
    run -1 box sjoule model runtime install foreign.json --node-type type3
    contains "$output" "l3_misses, which nodes do not record"
    sql_is "SELECT version FROM models WHERE in_use" "$version"
}

@test "users see only their own runs' verdicts, and cannot learn or install" {
    need_users
    same "$(box -u user1 psql -XqAt -c 'SELECT count(*) > 100 FROM job_runtime')" t
    same "$(box -u user2 psql -XqAt -c 'SELECT count(*) FROM job_runtime' \
        -c 'SELECT count(*) FROM job_estimate' | xargs)" "0 0"
    run -1 box -u user2 sjoule model runtime fit
    run -1 box -u user2 sjoule model runtime install model.json --node-type type3
    sql_is "SELECT count(*) FROM models" 1
}

@test "a job that waited is told to ask for fewer cores only if it had several" {
    store_runs '(run(9001; 1; 400; 40) | .jobs[0].cpus = 4), (run(9002; 1; 400; 40) | .jobs[0].cpus = 1)
        | .jobs[0].used = {cpu_uj: 4e10, covered_us: 4e8}'
    remedy() { box sjoule eff "$1" --json | jq -r '.advice[] | select(.kind == "slow") | .try'; }
    same "$(remedy 9001)" "Move the waiting out of the job, as with --dependency. Or ask for fewer cores."
    same "$(remedy 9002)" "Move the waiting out of the job, as with --dependency."
}
