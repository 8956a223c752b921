#!/usr/bin/env bats
# What a job is told of GPUs that it did and did not ask for, and the ids in its own output.
# shellcheck disable=SC2016 # the jobs' shells expand these

load helper

setup_file() { start_box --nodes 1 --simulate=h100; }
teardown_file() { stop_box; }
teardown() { show_logs; }

said() { box sjoule "$@" | tr -s ' \n' ' '; }
advice() { box sjoule eff "$1" --json | jq -r '.advice[] | select(.kind | test("unused|blocked")) | "\(.evidence). \(.try)"'; }
gpus() { sql "SELECT count(*) FILTER (WHERE asked_for), count(*) FROM job_gpus WHERE job_id = $1"; }
USE_ONE='sjoule-sim-load --gpus "${SLURM_JOB_GPUS%%,*}" 1; sleep 1'

@test "a job whose cores block GPUs is not told to ask for what it asked for" {
    cores=$(box sinfo -h -n n1 -o %c)
    none=$(submit -c "$cores" --wrap 'sleep 2')
    one=$(submit -c "$cores" --gpus=1 --wrap "$USE_ONE")
    await_final "$none" "$one"
    same "$(gpus "$none") $(gpus "$one")" "0|4 1|4"
    same "$(advice "$none")" \
        "Its cores blocked 4 GPUs that it did not ask for. Ask for fewer cores, or use a CPU partition."
    contains "$(said eff "$none")" "Held $cores CPU"
    contains "$(advice "$one")" "Its cores blocked 3 GPUs that it did not ask for. Ask for fewer cores"
    contains "$(said eff "$one")" "Held 1 GPU and"
    lacks "$(said eff "$one")" --gpus
}

@test "nor is one that got its GPUs with --exclusive" {
    for ask in --gpus=1 --gres=gpu:1 --gpus-per-task=1 --mincpus=1; do
        id=$(submit --exclusive -n1 "$ask" --wrap "$USE_ONE")
        await_final "$id"
        asked=$([ "$ask" = --mincpus=1 ] && echo 0 || echo 1)
        same "$(gpus "$id")" "$asked|4"
        contains "$(advice "$id")" "It had whole nodes to itself, which blocked"
        lacks "$(advice "$id")" --gpus
    done
    id=$(submit --exclusive --gpus=4 --wrap "$USE_ONE")
    await_final "$id"
    contains "$(advice "$id")" "ran no work. Ask for --gpus=1."
}

@test "a task's output names the task, and says that its figures are provisional" {
    array=$(submit --array=0-1 --energy-report --wrap true)
    eventually sql_is "SELECT count(*) FROM jobs WHERE array_job_id = $array AND final" 2
    for task in "${array}_0" "${array}_1"; do
        summary=$(tr -s ' \n' ' ' <"$BOX/work/slurm-$task.out")
        contains "$summary" "sjoule: job $task ("
        contains "$summary" " so far Energy "
        contains "$summary" "More sjoule eff $task will have the final figures. These are provisional"
    done
}
