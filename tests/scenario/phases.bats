#!/usr/bin/env bats
# The energy of phases and the comparison of runs, on two simulated H100 nodes.
# shellcheck disable=SC2016 # jobs expand their own variables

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

@test "frequent marks give true phases with few reads of a counter that is costly to read" {
    add_node n3 --profile h100 --sensor 'nvml*:lag=0'
    slow_down_nvml n3
    id=$(submit -w n3 --exclusive --gpus=4 --wrap 'sleep 2; for _ in $(seq 12); do
        sjoule mark work; date +%s.%N >>edges; sjoule-sim-load --gpus 0,1,2,3 0.83
        sjoule mark rest; date +%s.%N >>edges; sleep 0.41; done')
    await_final "$id"
    truth=$(while read -r from && read -r to; do drawn n3 "$from" "$to"; done <"$BOX/work/edges" | paste -sd+)
    # Half an update at each end is 9% of so short a phase.
    agrees work "$(phase "$id" work energy_j)" "$truth" 9
    agrees job "$(job "$id" energy_j)" "$(job_drew "$id")"
    holds "$(nvml_reads n3) < 15 * $(job "$id" elapsed_s)"
    phases_add_up "$id"
}
