#!/usr/bin/env bats
# The energy of phases and the comparison of runs, on two simulated H100 nodes.

load helper

setup() {
    begin_scenario
    add_node n1 --profile h100
    add_node n2 --profile h100
}

phase() { sql "SELECT $3 FROM phases WHERE job_id = $1 AND phase = '$2'"; }

@test "a script's phases span its nodes and have their true energy, and GPU FLOPs are estimated" {
    id=$(submit -w n1,n2 --exclusive --gpus=4 --wrap 'sjoule mark wait; sleep 4
        sjoule mark train; date +%s.%N >from; srun sjoule-sim-load 6
        sleep 0.3; date +%s.%N >to; sjoule mark wait; sleep 4')
    await_final "$id"
    sql_is "SELECT string_agg(phase, ' ' ORDER BY phase COLLATE \"C\") FROM phases" "(unmarked) train wait"
    same "$(phase "$id" wait 'occurrences, resolved')" '2|t'
    IFS='|' read -r from to < <(sql "SELECT start + min(start_s), start + max(end_s)
        FROM phase_spans, (SELECT extract(epoch FROM start_time) FROM jobs WHERE job_id = $id) j (start)
        WHERE job_id = $id AND phase = 'train' AND node = 'n1' GROUP BY start")
    holds "$from <= $(cat "$BOX/work/from") + 0.01 && $to >= $(cat "$BOX/work/to") - 0.01"
    agrees train "$(phase "$id" train energy_j)" "$(drawn n1 "$from" "$to") + $(drawn n2 "$from" "$to")" 5
    phases_add_up "$id"

    # Eight GPUs of 132 SMs at 1980 MHz, with their tensor pipes half full for 6 s.
    job_is "$id" 'flops_source, precision, cei_tier' 'estimated|FP16|'
    near "$(job "$id" flops)" "8 * 132 * 1980e6 * 4096 * 0.5 * 6" 25
    near "$(phase "$id" train flops)" "$(job "$id" flops)" 10
    sql_is "SELECT string_agg(kind, ' ' ORDER BY start_s) FROM phase_spans
            WHERE job_id = $id AND origin = 'automatic'" "idle GPU idle"
    run -0 box sjoule phases --auto "$id"
    grep -E '^ +Phase \|a+b+[ac]+$' <<<"$output"
}

@test "two runs differ by their known time and power" {
    slow=$(submit --exclusive -w n1 --gpus=4 --wrap "$(idle_around 'sjoule-sim-load --gpus 0 5')")
    fast=$(submit --exclusive -w n2 --gpus=4 --wrap "$(idle_around 'sjoule-sim-load 2')")
    await_final "$slow" "$fast"
    a_j=$(job_drew "$slow") b_j=$(job_drew "$fast")
    a_s=$(job "$slow" elapsed_s) b_s=$(job "$fast" elapsed_s)
    read -r runtime power sum < <(box sjoule compare --json "$slow" "$fast" | jq -r \
        '[.total.runtime_j, .total.power_j, ([.phases[] | .runtime_j + .power_j] | add)] | @tsv')
    true_runtime=$(awk "BEGIN { print ($b_s - $a_s) * ($a_j / $a_s + $b_j / $b_s) / 2 }")
    true_power=$(awk "BEGIN { print ($b_j / $b_s - $a_j / $a_s) * ($a_s + $b_s) / 2 }")
    echo "# by runtime $runtime J, truly $true_runtime; by power $power J, truly $true_power (simulated)" >&3
    holds "abs($runtime - $true_runtime) < 0.01 * $a_j && abs($power - $true_power) < 0.01 * $a_j"
    difference="$(job "$fast" energy_j) - $(job "$slow" energy_j)"
    holds "abs($runtime + $power - ($difference)) < 1e-6 && abs($sum - ($difference)) < 1e-6"
}
