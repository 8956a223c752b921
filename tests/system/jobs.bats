#!/usr/bin/env bats
# Every way that a job begins and ends, and the job flags.

load helper
load truth

setup_file() {
    start_simulated "" --nodes 3 --set CheckpointInterval=1s --set FastestInterval=20ms \
        --slurm ScronParameters=enable
    # Slurm looks at time limits only twice a minute, so this one runs beside the other tests.
    LATE=$(submit -J late -w n3 --exclusive --wrap 'sleep 1000')
    eventually slurm_state_is "$LATE" RUNNING
    box scontrol update "job=$LATE" EndTime=now+3
    export LATE
}
teardown_file() { stop_box; }
teardown() { show_logs; }

rows() { box sjoule -nP "$@"; }
output_of() { cat "$BOX/work/slurm-$1.out"; }
last_job() { sql 'SELECT max(job_id) FROM jobs'; }

@test "sbatch: steps, exit codes, the tag and the summary" {
    id=$(submit -J solver -w 'n[1-2]' --exclusive --energy-report --energy-tag='run 7' \
        -e errors --wrap 'srun sleep 1; srun -N1 false; srun true; printf "last words"; exit 3')
    await_final "$id"
    same "$(rows -j "$id" -o jobid,jobname,state,exitcode,nnodes,tag | grep -v extern)" \
        "$id|solver|FAILED|3:0|2|run 7
$id.batch|batch|FAILED|3:0|1|
$id.0|sleep|COMPLETED|0:0|2|
$id.1|false|FAILED|1:0|1|
$id.2|true|COMPLETED|0:0|2|"
    same "$(rows -j "$id.1" -o jobid)" "$id.1"
    same "$(rows -j "$id" -X -o nodelist,partition,user,coverage)" "n[1-2]|main|$(id -un)|100"
    contains "$(output_of "$id")" "last words
sjoule: job $id (solver), 2 nodes, 00:00:0"
    contains "$(output_of "$id")" "Source     measured; CPU, memory and GPUs, without fans and power supply"
    contains "$(output_of "$id")" "Covers     2 of 2 nodes"
    lacks "$(cat "$BOX/work/errors")" sjoule
    box sjoule -j "$id" --json | jq -e '.jobs[0] | .tag == "run 7" and .gpu_j == null and
        (.energy_j - ([.steps[].energy_j] | add) | fabs) < 1e-6'
    holds "$(box sjoule | wc -L) == 80"
}

@test "there is no summary unless asked, and --export=NONE does not lose the flag" {
    quiet=$(submit --wrap 'echo only this')
    bare=$(submit --export=NONE --energy-report --wrap 'true')
    await_final "$quiet" "$bare"
    same "$(output_of "$quiet")" "only this"
    contains "$(output_of "$bare")" "Covers     1 of 1 node"
}

@test "srun and salloc: the job is accounted, and the summary printed once" {
    run -0 --separate-stderr box srun -w 'n[1-2]' --energy-report -J direct sleep 1
    contains "$output" "(direct), 2 nodes"
    await_final "$(last_job)"
    job_is "$(last_job)" 'job_name, state, energy_j > 0' 'direct|COMPLETED|t'

    run -0 --separate-stderr box salloc -w 'n[1-2]' --energy-report -J held \
        sh -c 'srun true; srun -N1 sleep 1'
    same "$(grep -c '^sjoule: job' <<<"$output")" 1
    await_final "$(last_job)"
    job_is "$(last_job)" 'job_name, state, nodes_reported, coverage_pct' 'held|COMPLETED|2|100.00'
}

@test "arrays and heterogeneous jobs have sacct's ids" {
    array=$(submit --array=3-5 --wrap 'srun true')
    eventually sql_is "SELECT count(*) FROM jobs WHERE array_job_id = $array AND final" 3
    same "$(rows -X -j "$array" -o jobid | sort | xargs)" "${array}_3 ${array}_4 ${array}_5"
    same "$(rows -j "${array}_4.0" -o jobid)" "${array}_4.0"

    printf '#!/bin/sh\nsrun --het-group=1 sleep 1\n' >"$BOX/work/het.sh"
    het=$(submit -w n1 : -w n2 het.sh)
    await_final "$het" $((het + 1))
    same "$(rows -X -j "$het" -o jobid,nodelist,state | xargs)" \
        "$het+0|n1|COMPLETED $het+1|n2|COMPLETED"
    contains "$(rows -j "$het+1" -o jobid,jobname)" "$het+1.0|sleep"
}

@test "a running job shows, and a cancelled one still gets its summary" {
    id=$(submit -J endless --energy-report --wrap 'sleep 1000')
    eventually job_is "$id" 'job_name, state, energy_j > 0, end_time' 'endless|RUNNING|t|'
    contains "$(rows -S now -X -o jobid,state,end)" "$id|RUNNING|Unknown"
    box scancel "$id"
    await_final "$id"
    job_is "$id" state CANCELLED
    contains "$(output_of "$id")" "sjoule: job $id (endless)"
}

@test "each run of a requeued job has its own row" {
    # shellcheck disable=SC2016 # the job expands it
    id=$(submit -w 'n[1-2]' --wrap 'touch began; [ -n "$SLURM_RESTART_COUNT" ] || sleep 1000')
    eventually test -e "$BOX/work/began"
    box scontrol requeue "$id"
    await_final "$id"
    eventually slurm_state_is "$id" PENDING
    eventually box scontrol update "job=$id" StartTime=now+2
    eventually job_is "$id" 'restart_count, state, nodes_reported, final' \
        $'0|REQUEUED|2|t\n1|COMPLETED|2|t'
    same "$(rows -X -j "$id" -o state)" COMPLETED
    same "$(rows -X -D -j "$id" -o state | xargs)" "REQUEUED COMPLETED"
}

@test "a bad flag is refused at submission, with the cause" {
    run ! box sbatch --energy-report=maybe --wrap true
    contains "$output" '--energy-report must be on or off, not "maybe"'
    run ! box srun --energy-tag= true
    contains "$output" "--energy-tag needs a name"
    run ! box salloc --energy-tag=$'a\nb' true
    contains "$output" "control character"
    run ! box sbatch --energy-interval=fast --wrap true
    contains "$output" "from 1ms to 1h"
    run ! box sbatch --energy-interval=10ms --wrap true
    contains "$output" "this site allows nothing shorter than 20 ms"
}

@test "a job that has its node is sampled as often as it asks" {
    id=$(submit -w n1 --exclusive --energy-interval=20ms --wrap 'sleep 1')
    await_final "$id"
    sql_is "SELECT max(duration_s), count(*) >= 50 FROM job_timeline WHERE job_id = $id" '0.020000|t'
}

@test "flags can travel in the comment, where a real flag still wins" {
    id=$(submit --comment='sjoule:energy-tag=nightly,sjoule:energy-report' --wrap true)
    other=$(submit --comment='no --energy-report; sjoule:energy-tag=a' --energy-tag=b --wrap true)
    await_final "$id" "$other"
    job_is "$id" tag nightly
    contains "$(output_of "$id")" "sjoule: job $id"
    job_is "$other" tag b
    same "$(output_of "$other")" ""
}

@test "scrontab says that it drops a flag, and what to write in its place" {
    command -v scrontab >/dev/null || skip "this Slurm's packages have no scrontab"
    printf '%s\n' '#SCRON --energy-tag=nightly' '0 3 * * * true' >"$BOX/work/crontab"
    run -0 box scrontab crontab
    box scrontab -r
    contains "$output" "write --comment=sjoule:energy-tag=nightly in its place"
}

@test "names and comments stay text" {
    name=$'x\'); DROP TABLE runs; --\e[2J\xff"\\'
    id=$(submit -J "$name" --comment=$'a\nb\e]0;title\a' --energy-report --wrap true)
    await_final "$id"
    job_is "$id" job_name $'x\'); DROP TABLE runs; --\e[2J?"\\'
    same "$(rows -X -j "$id" -o jobname,comment)" "x'); DROP TABLE runs; --?[2J?\"\\|a?b?]0;title?"
    lacks "$(output_of "$id")$(box sjoule -j "$id" --json)" $'\e'
    same "$(box sjoule -j "$id" --json | jq -r '.jobs[0].comment')" $'a\nb\e]0;title\a'
}

@test "a job that runs out of time says so" {
    await_final "$LATE"
    job_is "$LATE" 'state, coverage_pct, energy_j > 0' 'TIMEOUT|100.00|t'
    books_balance
    no_node_drained
}
