#!/usr/bin/env bats
# Phases, CEI, compare and export through real Slurm, on simulated H100 nodes.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own variables; bats sets $stderr

load helper
load faults
load records

setup_file() {
    start_box --simulate=h100
    export PKG_CONFIG_PATH=$SJOULE_PREFIX/lib/pkgconfig
}

teardown() { show_logs; }
teardown_file() { stop_box; }

phase() { sql "SELECT $3 FROM phases WHERE job_id = $1 AND phase = '$2'"; }
names() { sql "SELECT string_agg(phase, ' ' ORDER BY phase COLLATE \"C\") FROM phases WHERE job_id = $1"; }

@test "an MPI program's phases and FLOPs show in the report, in SQL and in each export" {
    command -v mpicc >/dev/null || skip "needs MPI"
    read -ra link < <(pkg-config --cflags --libs sjoule)
    mpicc -O1 "$CHECKOUT/accounting/marks/examples/stencil.c" "${link[@]}" -o "$BOX/work/stencil"
    launch='srun --mpi=pmix'
    [[ $(box srun --mpi=list 2>&1) == *pmix* ]] || launch='mpirun -N 1'
    id=$(submit -N2 --exclusive --wrap "sjoule mark run; $launch ./stencil 100")
    await_final "$id"
    cat "$BOX/work/slurm-$id.out" # shown if the test fails
    same "$(names "$id")" "(unmarked) run run/setup run/solve run/solve/halo"
    same "$(phase "$id" run/solve/halo 'parent, dropped_marks, resolved')" 'run/solve||f'
    # Once on each node.
    same "$(phase "$id" run/solve/halo occurrences)" 100
    flops=$((2 * 100 * 4 << 20))
    same "$(phase "$id" run/solve 'flops, flops_source, work, work_unit')" "$flops|declared|100|sweeps"
    job_is "$id" "flops, flops_source, precision, cei_tier,
                  abs(cei_gflop_per_j * energy_j * 1e9 / flops - 1) < 0.001" "$flops|declared|FP64||t"
    sql_is "SELECT step_order, flops FROM step_cei WHERE run_id = $(job "$id" run_id)" "0|$flops"
    sql_is "SELECT count(DISTINCT node) FROM phase_spans WHERE job_id = $id AND phase = 'run/setup'" 2
    phases_add_up "$id"

    run -0 box sjoule phases "$id"
    printf '# %s\n' "${lines[@]}" >&3
    contains "$output" "GFLOP/J (declared FP64"
    contains "$output" "run/solve did 100 sweeps"
    grep -E '^[a-z] +halo +100 .* ~' <<<"$output"
    holds "$(wc -L <<<"$output") <= 80"

    energy=$(job "$id" energy_j)
    near "$(box sjoule export "$id" | awk -F, 'NR > 1 { sum += $4 } END { printf "%.6f", sum }')" "$energy" 1e-4
    near "$(box sjoule export -t phases "$id" | awk -F, 'NR > 1 { sum += $8 } END { printf "%.6f", sum }')" "$energy" 1e-4
    near "$(box sjoule export --json "$id" | jq '[.timelines[].buckets[].energy_j] | add')" "$energy" 1e-4
    same "$(box sjoule export -f perfetto "$id" | jq -c '.traceEvents | [
        (map(select(.ph == "B")) | length) == (map(select(.ph == "E")) | length),
        (map(select(.ph == "B" and .name == "setup")) | length),
        (map(select(.ph == "C").pid) | unique)]')" '[true,2,[2,3]]'

    run box sjoule export -f otf2 -o trace "$id"
    [[ $output != *"built without"* ]] || skip "built without OTF2"
    run -0 --separate-stderr otf2-print -Werror "$BOX/work/trace/traces.otf2"
    same "$(grep -c '^ENTER .*"setup"' <<<"$output") $stderr" "2 "
    grep '^METRIC .*"power"' <<<"$output"
    run -1 box sjoule export -f otf2 -o trace "$id"
    contains "$output" "File exists"
}

@test "a job whose GPU work is unknown has no CEI, and others are ranked among their like" {
    blind=$(submit --gpus=1 --energy-counters=off --wrap 'sjoule-sim-load 2')
    for flops in 1e9 4e9 1e18; do
        ids+=("$(submit --wrap "sjoule mark --flops $flops --precision fp32; sleep 1")")
    done
    await_final "$blind" "${ids[@]}"
    job_is "$blind" 'flops, cei_gflop_per_j, gpu_j > 0' '||t'
    contains "$(box sjoule phases "${ids[2]}" | tr -s ' \n' ' ')" \
        "the site has 2 other FP32 jobs on"
    sql_is "SELECT above_pct FROM job_cei_rank WHERE run_id = $(job "${ids[2]}" run_id)" 100.0
    same "$(box sjoule phases --json "${ids[2]}" | jq -r '.phases[0].origin')" automatic
}

@test "marks survive the collector's death, a container's mounts and a flood, and stay in their job" {
    need_users
    need_namespaces
    read -ra link < <(pkg-config --cflags --libs sjoule)
    cc -O1 "$CHECKOUT/tests/system/marker.c" "${link[@]}" -o "$BOX/work/marker"
    neighbour=$(box -u user1 sbatch --parsable -w n1 -o /dev/null --wrap 'sjoule mark mine
        until [ -e finish ]; do sleep 0.3; done')
    id=$(submit -w n1 --wrap 'sjoule mark before; echo "$SJOULE_MARKS" >pipe
        until [ -e dead ]; do sleep 0.2; done
        sjoule mark meanwhile; ./marker flood 50000; touch flooded
        until [ -e alive ]; do sleep 0.2; done
        echo nonsense >"$SJOULE_MARKS"; sjoule mark "$(printf "\033[2J%0100d" 0)"
        sbatch -w n2 -o /dev/null --parsable --wrap "sjoule mark child" >child
        unshare -m sh -c "mount -t tmpfs none ${SJOULE_MARKS%/*} && sjoule mark inherited"
        touch mounted; unshare -m sh -c "mount --bind $SJOULE_MARKS mounted &&
            SJOULE_MARKS=mounted SJOULE_MARKS_FD= sjoule mark mounted"')
    eventually test -s "$BOX/work/pipe"
    run -1 box -u user1 test -w "$(cat "$BOX/work/pipe")"
    eventually is_saved before
    eventually is_saved mine
    kill_collector n1
    touch "$BOX/work/dead"
    eventually test -e "$BOX/work/flooded"
    start_collector n1
    eventually is_saved meanwhile/tick
    touch "$BOX/work/alive" "$BOX/work/finish"
    await_final "$id" "$neighbour"
    await_final "$(cat "$BOX/work/child")"

    job_is "$id" state COMPLETED
    same "$(names "$id")" "(unmarked) ?[2J$(printf %059d 0) before inherited meanwhile meanwhile/tick mounted"
    same "$(names "$neighbour") / $(names "$(cat "$BOX/work/child")")" "(unmarked) mine / (unmarked) child"
    holds "$(phase "$id" meanwhile/tick occurrences) > 1000 && $(phase "$id" '(unmarked)' dropped_marks) >= 1"
    contains "$(box sjoule phases "$id")" "Marks dropped: "
    phases_add_up "$id"
    phases_add_up "$neighbour"
    same "$(box -u user1 sjoule phases --json "$neighbour" | jq -r '.phases[0].phase')" mine
    run -1 box -u user2 sjoule export "$neighbour"
    for type in phases phase_spans timeline power; do
        same "$(box -u user2 sjoule-ask server $type "{\"run_id\": $(job "$neighbour" run_id)}" |
            jq -c .rows)" '[]'
    done
    run -1 box test -e "$(cat "$BOX/work/pipe")"
}

is_saved() { grep -qaF "\"name\":\"$1\"" "$BOX"/nodes/n1/spool/spool.db*; }

# known JOB TAG SECONDS CPU_W GPU_W: a run on one node that spends its first 10 s in "load".
known() {
    part "$1" n1 "$1" 1700000000 "def uj(w; s): w * s * 1e6;
        def phase(name; s): {part: $1, name: name, time_us: (s * 1e6), script_us: 0, calls: 1,
            first_us: (17e14 + if name == \"load\" then 0 else 1e7 end), flops: 0, declared: 0,
            work: 0, dropped: 0, markers: 1, resolution_us: 1,
            used: {cpu_uj: uj($4; s), gpu_uj: uj($5; s), covered_us: (s * 1e6)}};
        del(.ledger, .steps, .pages) | .phases = [phase(\"load\"; 10), phase(\"solve\"; $3 - 10)]
        | .jobs[0] += {nnodes: 1, uid: $(id -u), until_us: (17e14 + $3 * 1e6), facts: {tag: \"$2\"},
                       slurm: {state: \"COMPLETED\", rank: 9}, used: phase(\"\"; $3).used}"
}

@test "compare splits the difference into runtime and power, and tells it from noise" {
    store "$(known 901 old 100 100 200; known 902 old 102 100 200; known 903 old 98 100 200
             known 911 new 80 100 250; known 912 new 81 100 250; known 913 new 79 100 250
             known 921 same 101 100 200; known 922 same 98 100 200)"
    parts='[.runtime_j, .power_j, .difference_j]'
    for pair in '901 911' 'old new'; do
        read -r a b <<<"$pair"
        same "$(box sjoule compare --json "$a" "$b" | jq -c "[.total, .components[],
                .phases[] | $parts | map(. * 1000 | round / 1000 + 0)]")" \
            '[[-6500,4500,-2000],[-2000,0,-2000],[-4500,4500,0],[0,500,500],[-6500,4000,-2500]]'
    done
    run -0 box sjoule compare old new
    printf '# %s\n' "${lines[@]}" >&3
    contains "$output" "exceeds the noise"
    holds "$(wc -L <<<"$output") <= 80"
    contains "$(box sjoule compare old same)" "is within the noise"
    contains "$(box sjoule compare 901 911)" "One run each"
}

@test "a job that claims more dropped marks than SQL counts is still stored" {
    claim='.phases[0] += {name: "", dropped: 5e18}'
    for seq in 1 2; do
        store "$(known 931 claims 20 100 100 | jq -c "$claim | .seq = $seq")"
    done
    same "$(phase 931 '(unmarked)' dropped_marks)" 1000000000000000000
}

@test "declared FLOPs give no CEI until every node has reported" {
    declares='.work = [{part: .stream, step: -1, cpu_flops: 0, gpu_flops: 0, fp64: 0, fp32: 0, fp16: 0,
        cpu_us: 0, cpu_blind_us: 0, gpu_us: 0, gpu_blind_us: 0, declared: 1e4}] | del(.ledger)'
    cei="SELECT coalesce(max(c.cei_gflop_per_j), 0) FROM job_cei c JOIN jobs USING (run_id) WHERE job_id = 941"
    store "$(part 941 n1 941 1700000000 "$declares | .jobs[0].slurm = {state: \"COMPLETED\", rank: 9}")"
    same "$(sql "$cei")" 0
    store "$(part 942 n2 941 1700000000 'del(.ledger)')"
    same "$(sql "$cei")" 1
}

@test "an automatic phase has its true power though the nodes see its edge apart" {
    for node in 1 2; do
        store "$(part "95$node" "n$node" 951 1700000000 "del(.ledger) | def phase(name; a; b; w):
            {name: name, start_us: (17e14 + a * 1e6), end_us: (17e14 + b * 1e6), cpu_uj: (w * (b - a) * 1e6)};
            .stretches = [{part: .stream, from_us: 17e14, resolution_us: 1e6,
                           list: [phase(\"low\"; 0; 54 + $node; 100), phase(\"high\"; 54 + $node; 60; 500)]}]")"
    done
    same "$(sql "SELECT string_agg(duration_s::float8 || ' s ' || mean_power_w::float8, ', ' ORDER BY start_s)
                 FROM auto_phases WHERE job_id = 951")" "55.5 s 200, 4.5 s 1000"
}

@test "mistakes name their cause" {
    run -1 box sjoule phases 77777
    contains "$output" "job 77777 is not on record"
    run -1 box sjoule compare absent 77777
    contains "$output" 'has the tag "absent"'
    run -2 box sjoule phases 12.0
    run -2 box sjoule export --format xml 1
    run -2 box sjoule export --json --table phases 1
    run -2 box sjoule compare 1
}
