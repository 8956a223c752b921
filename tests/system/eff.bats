#!/usr/bin/env bats
# sjoule eff and the mail at a job's end, on simulated GPU nodes; and the shell's completion.
# shellcheck disable=SC2016 # the jobs' and the mailer's shells expand these

load helper
load faults

setup_file() {
    new_box
    start_box --nodes 1 --simulate --set CheckpointInterval=1s
    printf '#!/bin/sh\n{ cat; echo "to $3"; } >"%s/$3.new" && mv "%s/$3.new" "%s/$3"\n' \
        "$BOX/work" "$BOX/work" "$BOX/work" >"$BOX/etc/mailer"
    printf '#!/bin/sh\nSLURM_CONF=%s SJOULE_CONF=%s SJOULE_MAILER=%s exec %s "$@"\n' "$BOX/etc/slurm.conf" \
        "$(box printenv SJOULE_CONF)" "$BOX/etc/mailer" "$(box sh -c 'command -v sjoule-mail')" >"$BOX/etc/mailprog"
    chmod 755 "$BOX/etc/mailer" "$BOX/etc/mailprog"
    sed -i "s|^MailProg=.*|MailProg=$BOX/etc/mailprog|" "$BOX/etc/slurm.conf"
    sandbox down slurmctld
    sandbox up slurmctld
    printf '%s\n' from,price,pue,intensity 2025-01-01,0.25,1.2,200 | box sjoule tariff load -
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    [ -z "${stopped:-}" ] || box kill -CONT "${stopped[@]}" || :
}

mail_to() { eventually test -e "$BOX/work/$1" && cat "$BOX/work/$1"; }

@test "a job with an unused GPU is told so, while it runs, in its mail and on its page" {
    id=$(submit -J train --gpus=2 --energy-report --mail-type=END --mail-user=owner \
        --wrap 'sjoule-sim-load --gpus "${SLURM_JOB_GPUS%%,*}" 2; until [ -e done ]; do sleep 0.2; done')
    is_running() { contains "$(box sjoule eff "$id")" "busy"; }
    eventually is_running
    contains "$(box sjoule eff "$id")" "RUNNING, 00:00:"
    eventually job_is "$id" 'elapsed_s > 3' t
    # A job's end waits only 0.3 s for its price, so the server must have planned that query before.
    box sjoule summary "$id" >/dev/null
    touch "$BOX/work/done"
    await_final "$id"

    page=$(box sjoule eff "$id")
    holds "$(wc -L <<<"$page") <= 80"
    contains "$page" "Held       2 GPUs and 1 CPU on n1"
    contains "$page" "% measured, "
    contains "$(xargs <<<"${page//\'/}")" "CPU, memory and GPUs, without fans and power supply"
    contains "$page" "never used"
    contains "$page" " W |#"
    box sjoule eff "$id" --json | jq -e --argjson sql "$(job "$id" energy_j)" '
        (.advice[] | select(.kind == "unused_gpus")) as $advice
        | $advice.try == "Ask for --gpus=1."
          and $advice.at_stake_j == (.gpus.each[] | select(.never_used) | .energy_j)
          and .energy_j == $sql and (.cost / .energy_j * 3.6e6 - 0.3 | fabs) < 1e-6
          and ((.timeline | (.power_w | add / length) * .duration_s) / $sql - 1 | fabs) < 0.01'
    box sjoule eff "$id" --html=page.html
    contains "$(cat "$BOX/work/page.html")" "<svg"
    same "$(mail_to owner | head -n 3)" "$(head -n 3 <<<"$page")"
    contains "$(cat "$BOX/work/slurm-$id.out")" "g CO2e (with PUE 1.20)"
    contains "$(cat "$BOX/work/slurm-$id.out")" "More       sjoule eff $id"
}

@test "an array's tasks and a requeued job's runs are summed" {
    array=$(submit --array=1-3 --mail-type=END --mail-user=sweeper -J "$(printf %070d 0) ~!id" \
        --wrap 'exit $((SLURM_ARRAY_TASK_ID == 2))')
    eventually sql_is "SELECT count(*) FROM jobs WHERE array_job_id = $array AND final" 3
    contains "$(box sjoule eff "$array")" "Runs       3 of 3 tasks: 2 COMPLETED, 1 FAILED"
    box sjoule eff "$array" --json |
        jq -e ".energy_j == $(sql "SELECT sum(energy_j) FROM jobs WHERE array_job_id = $array")"
    contains "$(box sjoule eff "${array}_2")" "FAILED (exit code 1)"
    contains "$(mail_to sweeper)" "3 of 3 tasks"
    contains "$(mail_to sweeper)" $'\n ~!id'

    id=$(submit --gpus=2 --wrap '[ -n "$SLURM_RESTART_COUNT" ] || sjoule-sim-load 1000')
    eventually job_is "$id" 'energy_j > 1000' t
    box scontrol requeue "$id"
    await_final "$id"
    eventually slurm_state_is "$id" PENDING
    eventually box scontrol update "job=$id" StartTime=now+2
    eventually job_is "$id" 'state, final' $'REQUEUED|t\nCOMPLETED|t'
    box sjoule eff "$id" --json | jq -e "
        .runs == 2 and .energy_j == $(sql "SELECT sum(energy_j) FROM jobs WHERE job_id = $id")
        and any(.advice[]; .evidence == \"1 of its 2 runs had to start again\")"
}

@test "no view, export, request or rank shows user1 the phases, work or runtime of user2's job" {
    need_users
    work() {
        box -u "$1" sbatch --parsable -o /dev/null -J "$2-name" --energy-tag="$2-tag" --wrap "
            cp /bin/sha256sum $2-app; sjoule mark $2-phase; sjoule mark --flops $3 --precision fp32
            timeout 2 ./$2-app /dev/zero; true"
    }
    ours=$(work user1 own 1e15) theirs=$(work user2 secret 7e9)
    await_final "$ours" "$theirs"
    run_id=$(job "$theirs" run_id)
    eventually sql_is "SELECT count(*) FROM job_runtime JOIN job_cei_rank USING (run_id)
                       JOIN jobs USING (run_id) WHERE job_id IN ($ours, $theirs)" 2

    views=$(sql "SELECT string_agg(format('SELECT %1\$L FROM %1\$I WHERE run_id = $run_id LIMIT 1;', table_name), ' ')
                 FROM information_schema.columns WHERE (table_schema, column_name) = ('sjoule', 'run_id')")
    seen=$(box psql -XAt -v ON_ERROR_STOP=1 <<<"$views" | xargs)
    for view in jobs steps phases phase_spans job_timeline job_cei job_cei_rank job_runtime job_waste; do
        contains " $seen " " $view "
    done
    run -0 box -u user1 psql -XAt -v ON_ERROR_STOP=1 <<<"$views"
    same "$output" ""

    # Each line names what gave an answer.
    asks='ours=$0 theirs=$1 run=$2
        for command in eff summary phases "phases --auto" export "export -t phases" "export -f perfetto" \
            "compare $ours"; do
            sjoule $command $theirs >/dev/null 2>&1 && echo "$command"
        done
        sjoule compare -a own-tag secret-tag >/dev/null 2>&1 && echo tags
        for request in phases phase_spans timeline power; do
            sjoule-ask server $request "{\"run_id\": $run}" | jq -e ".rows[0]" >/dev/null && echo $request
        done
        for command in "-a -S now-1days --json" "report -a --by tag -S now-1days"; do
            sjoule $command 2>&1 | grep -q secret- && echo "$command"
        done; :'
    same "$(box bash -c "$asks" "$ours" "$theirs" "$run_id" | wc -l)" 15
    same "$(box -u user1 bash -c "$asks" "$ours" "$theirs" "$run_id")" ""

    page=$(box -u user1 sjoule eff "$ours" --json)
    jq -e '.cei | .peers == 1 and .above_pct == 100' <<<"$page"
    lacks "$page" secret
}

@test "a mail at a job's start stays empty, and eff --user keeps out another's job of that id" {
    send() { box env SLURM_JOB_ID=1 SLURM_JOB_UID="$1" SLURM_JOB_MAIL_TYPE="$2" "$BOX/etc/mailprog" -s Job "$2"; }
    send "$(id -u)" Began
    same "$(mail_to Began)" "to Began"
    run -1 box sjoule eff --user 4242 1
    contains "$output" "is not that user's"
}

@test "a job that is unknown or misspelt gets the cause" {
    run -1 box sjoule eff 9999
    contains "$output" "job 9999 has not started under sjoule"
    run -2 box sjoule eff 1.batch
    contains "$output" "give one whole job"
    run -2 box sjoule eff train
    contains "$output" "Bad job/step specified: train"
}

complete_line() {
    box bash -c '. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _sjoule; echo "${COMPREPLY[*]}"' \
        "$BOX/etc/completion" sjoule "$@"
}

@test "bash completes commands, options, fields and jobs" {
    cp "$SJOULE_PREFIX/share/bash-completion/completions/sjoule" "$BOX/etc/completion"
    same "$(complete_line rep)" report
    same "$(complete_line report --wa)" --waste
    same "$(complete_line report --by = ac)" account
    same "$(complete_line -o jobid,gpuenergyr)" jobid,GPUEnergyRaw
    contains " $(complete_line eff '') " " 1 "
}

@test "an array's mail waits for a last task of which the server has not heard" {
    array=$(submit --array=1-3 --hold --mail-type=END --mail-user=patient --wrap true)
    box scancel "${array}_3"
    box scontrol release "${array}_1"
    eventually sql_is "SELECT count(*) FROM jobs WHERE array_job_id = $array AND final" 1
    stopped=("$(supervisor n1)" "$(worker n1)")
    box kill -STOP "${stopped[@]}"
    box scontrol release "${array}_2"
    has_asked() { [ -e "$BOX/work/patient" ] || box pgrep -f "sjoule ef[f] .* ${array}_2"; }
    eventually has_asked
    box kill -CONT "${stopped[@]}"
    contains "$(mail_to patient)" "2 of 2 tasks"
}

@test "every command has a man page that has each of its options, and every field is described" {
    page() { sed 's/\\-/-/g' "$SJOULE_PREFIX/share/man/man1/$1.1"; }
    for command in '' $(sjoule --help | awk '/^Commands/ { on = 1; next } !NF { on = 0 } on { print $1 }'); do
        text=$(page "sjoule${command:+-$command}")
        for option in $(sjoule ${command:+"$command"} --help | grep -oE '(^| )--[a-z][a-z-]+' | grep -v -- --help); do
            [[ $text == *"$option"* ]] || { echo "sjoule $command: $option" && false; }
        done
    done
    text=$(page sjoule)
    for field in $(sjoule --helpformat); do contains "$text" "${field%Raw}"; done
}

@test "eff waits for the record of a job that has just ended, and not for one that runs" {
    for _ in 1 2 3; do
        page=$(box sh -c 'sjoule eff "$(srun --gpus=1 printenv SLURM_JOB_ID)"')
        contains "$page" "COMPLETED"
        lacks "$page" "so far"
    done

    id=$(submit --gpus=1 --wrap 'sleep 600')
    has_power() { contains "$(box sjoule eff "$id")" " s ago)"; }
    eventually has_power
    # Had it waited, it would have seen the end that follows Slurm's answer.
    printf '#!/bin/sh\n%s "$@"; scancel %s\n' "$(box sh -c 'command -v squeue')" "$id" >"$BOX/bin/squeue"
    chmod 755 "$BOX/bin/squeue"
    page=$(box env "PATH=$BOX/bin:$PATH" sjoule eff "$id")
    rm "$BOX/bin/squeue"
    contains "$page" "RUNNING"
    await_final "$id"
}
