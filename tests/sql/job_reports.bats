#!/usr/bin/env bats
# What the commands say of jobs whose records are made up: arrays, reused ids, waste and grades.
# shellcheck disable=SC2016,SC2154 # inner shells and jq expand these; bats sets $stderr

load helper
load made_up_runs

setup_file() {
    start_server --set TimeZone=UTC
    printf '%s\n' from,price,pue,intensity 2026-01-01,0.25,1.2,200 | box sjoule tariff load -
    box sjoule-ask server upload '{"upload": 1, "part": 0, "rows": [{"account": "physics"},
        {"account": "chem"}, {"account": "ml", "parent": "physics"},
        {"account": "physics", "user_name": "user2", "uid": 61002}]}' >/dev/null
    box sjoule-ask server load_accounts '{"upload": 1, "parts": 1, "cluster": "sandbox"}' >/dev/null
}
teardown_file() { stop_box; }
teardown() { show_logs; }

sum_of() { awk -F, -v column="$1" 'NR > 1 { sum += $column } END { print sum }'; }

# The energy that each command gives a job.
energies() {
    {
        for command in eff summary phases dvfs export; do json .energy_j "$command" "$1"; done
        json .a.energy_j compare "$1" "$1"
        json '[.phases[].energy_j] | add' phases "$1"
        box sjoule export "$1" | sum_of 4
        box sjoule -XD -j "$1" -S "${2:-2026-01-01}" --csv -o ConsumedEnergy | sum_of 1
    } | uniq -c | xargs
}

STEERED='phase("load"; 0.25) | .dvfs = [{part: .stream, mode: "on", keep: 0.98, applied: true,
    saved_j: 100, saved_low_j: 80, saved_high_j: 120, lost_s: 0.1, lost_low_s: 0, lost_high_s: 0.2}]'

@test "an array's id means all its tasks to every command, and a task's id that task" {
    submitted="slurm(.submit_s = $MARCH) | $STEERED"
    store "$(ran 107 107 0 20 100 "task(105; 0) | $submitted"
             ran 108 108 5 20 200 "task(105; 1) | $submitted"
             ran 105 105 60 20 400 "task(105; 2) | $submitted")"
    same "$(energies 105)" "9 14000"
    same "$(energies 105_2)" "9 8000"
    same "$(energies 107)" "9 2000"
    same "$(json '[.saved_j, .lost_s, (.nodes | map(.job))]' dvfs 105)" '[300,0.3,["105_0","105_1","105_2"]]'
    same "$(json '.phases | map([.phase, .occurrences, .energy_j])' phases 105)" \
        '[["load",3,3500],["(unmarked)",null,10500]]'
    same "$(box sjoule export 105 | cut -d, -f2,7 | xargs)" "start_s,job 0,105_0 5,105_1 60,105_2"
    same "$(box sjoule export -f perfetto 105 | jq '[.traceEvents[] | select(.ph == "C").pid] | unique | length')" 3
    contains "$(said compare 105 107)" "job 105, sum of 3 tasks: 14.00 kJ"
    contains "$(said summary 107)" "sjoule: job 105_0 "
    contains "$(said summary 105)" "sjoule: job 105 (job105), 3 tasks, 00:01:00 in all"
    contains "$(said summary 105)" "Footprint 0.0012 EUR"
    # Between its tasks it drew nothing, which is not the same as a gap in the readings.
    lacks "$(said phases 105)$(said eff 105)" '?'
    # The plugin names the last task by the array's own number.
    contains "$(said summary --at-end 105)" "sjoule: job 105_2 (job105), 1 node, 00:00:20 Energy 8.00 kJ"
    contains "$(said summary --at-end 105)" "More sjoule eff 105_2"
}

@test "so does the id of a heterogeneous job, and of a requeued one" {
    store "$(ran 110 110 0 20 100 "slurm(.het_job_id = 110 | .het_job_offset = 0) | $STEERED"
             ran 111 111 1 20 300 "slurm(.het_job_id = 110 | .het_job_offset = 1) | $STEERED"
             ran 120 120 0 10 100 "slurm(.state = \"REQUEUED\") | $STEERED"
             ran 121 120 600 20 100 "job(.restart = 1) | $STEERED")"
    same "$(energies 110)" "9 8000"
    same "$(energies 110+0)" "9 2000"
    same "$(energies 120)" "9 3000"
}

@test "an id that was used again names its latest submission" {
    # In the second of each pair, slurmctld never told when the job was submitted.
    for array in 200 300; do
        told=$([ $array = 200 ] && echo . || echo 'del(.submit_s)')
        store "$(for task in 1 2 3 4 5; do
                     ran $((array + task)) $((array + task % 5)) $((task * 30)) 20 100 \
                         "task($array; $task) | slurm(.submit_s = $MARCH | $told) | $STEERED"
                 done
                 for task in 1 2; do
                     ran $((array + 10 + task)) $((array + task % 2)) $((86400 + task * 30)) 20 50 \
                         "task($array; $task) | slurm(.submit_s = $MARCH + 86400 | $told) | $STEERED"
                 done)"
        same "$(energies $array 2026-03-02)" "9 2000"
        contains "$(said eff $array)" "2 of 2 tasks"
        same "$(box sjoule -nPX -j $array -o JobID | xargs)" "${array}_1 ${array}_2"
        same "$(box sjoule -nPXD -j $array -o JobID | wc -l)" 7
    done
    store "$(ran 401 400 0 20 100 "$STEERED"; ran 402 400 86400 20 50 "$STEERED")"
    same "$(energies 400 2026-03-02)" "9 1000"
}

@test "the GPUs of an array are not said to be unallocated" {
    store "$(for task in 0 1; do
        ran $((500 + task)) $((501 - task)) 0 20 500 "task(500; $task) | gpu($task; 400; 1; true)"
    done)"
    contains "$(said eff 500)" "GPUs 16.00 kJ 80% busy 100% of the time"
    lacks "$(said eff 500 --html)" "not allocated"
}

@test "a job has one duration, and says what time its mean power is of" {
    store "$(ran 510 510 0 8 500 'slurm(.state = "CANCELLED" | .elapsed_s = 6 | .end_s -= 2)')"
    same "$(box sjoule -nPX -j 510 -o Elapsed,AvePower)" "00:00:06|500"
    for command in eff summary phases; do
        contains "$(said $command 510)" ", 00:00:06 "
        contains "$(said $command 510)" "4.00 kJ, mean 500 W over the 8.0 s from prolog to epilog"
    done
}

@test "a job that is mostly metered says how much is estimated, and a doubt shows everywhere" {
    store "$(ran 520 520 0 100 1000 'job(.used.estimated_uj = 2e9) | .steps[0].used.estimated_uj = 2e9')"
    for command in eff summary phases "compare 520" "eff --html"; do
        # shellcheck disable=SC2086
        contains "$(said $command 520)" "98% measured, 2% estimated"
    done
    same "$(box sjoule -n -j 520 | grep -c ' 2% est.$')" 2
    same "$(box sjoule -nPX -j 520 -o Source,EstimatedPct)" "estimated|2.00"

    doubt='The meter of n1 showed 50 kW.'
    superuser -c "UPDATE sjoule_data.runs SET doubt = '$doubt' WHERE job_id = 520"
    for command in eff summary phases "compare 520" "eff --html" "-PX -o EnergyDoubt -j"; do
        # shellcheck disable=SC2086
        contains "$(said $command 520)" "$doubt"
    done
    run -0 --separate-stderr box sjoule -nX -j 520
    contains "$output" "2% est.?"
    contains "$stderr" "the energy of 1 job is in doubt"
}

@test "CSV and kWhRaw have every digit, and carbon has its unit" {
    store "$(ran 530 530 0 1 144871.123456)"
    same "$(box sjoule -nX -j 530 --csv -o kWh,ConsumedEnergy,CPUEnergy,Cost)" \
        "0.0402419787377778,144871.123456,144871.123456,0.012072593621"
    same "$(box sjoule -nPX -j 530 -o kWh,kWhRaw,Carbon,CarbonKg)" "0.040|0.0402419787377778|0.0097|0.0097"
    same "$(box sjoule -nX -j 530 -o Carbon | xargs)" "9.66 g"
    store "$(ran 531 531 0 1 1 'job(.facts.tag = "tiny")')"
    same "$(box sjoule report --tag tiny --month 2026-03 --csv -n | cut -d, -f7 | uniq)" 0.000000277777777777778
}

@test "waste is summed by user and account, in money, and a time limit is none" {
    # In April, each draws 1 kWh. Only the last wastes under 5% of that.
    april=$((31 * 86400)) chem='job(.uid = 70003 | .facts += {user_name: "carol", account: "chem"})'
    store "$(ran 601 601 $april 600 6000 'slurm(.state = "FAILED")'
             ran 602 602 $april 600 6000 'slurm(.state = "TIMEOUT")'
             ran 603 603 $april 600 6000 'slurm(.state = "TIMEOUT") | gpu(0; 1200; 0; true)'
             ran 604 604 $april 600 6000 "$chem | gpu(0; 3000; 0; false)"
             ran 605 605 $april 600 6000 "$chem | gpu(0; 2000; 0.875; true)")"
    waste() { json "$1" report --waste --month 2026-04 "${@:2}"; }
    same "$(waste '.jobs | map([.job_id, .cause, .waste_cost])')" \
        '[[601,"FAILED",0.3],[604,"blocked GPUs",0.15],[603,"idle GPUs",0.06]]'
    rows='.rows | map([.name, .wasteful_jobs, .waste_kwh, .waste_cost])'
    same "$(waste "$rows" --by user)" '[["user1",2,1.2,0.36],["carol",1,0.5,0.15]]'
    same "$(waste "$rows" --by account)" '[["physics",2,1.2,0.36],["ml",2,1.2,0.36],["chem",1,0.5,0.15]]'
    same "$(waste '.rows | map([.period, .waste_kwh])' --per day)" '[["2026-04-01",1.7]]'
    contains "$(said report --waste --month 2026-04 --by user)" "All jobs 3 1.70 34% 0.51 0.41 FAILED"
    run -2 box sjoule report --waste --by node
    # The list and each job's advice agree.
    for id in 601 603 604; do same "$(json '.advice | length' eff $id)" 1; done
    for id in 602 605; do same "$(json .advice eff $id)" '[]'; done

    cp -r "$SJOULE_PREFIX/share/sjoule/cookbook" "$BOX/work"
    same "$(box psql -XqAt -v month=2026-04 -f cookbook/unused-gpus.sql)" "user1|1|1|0.20"
}

@test "CEI is graded against jobs of the same hardware and precision" {
    store "$(for n in 1 2 3 4 5 6; do
                 ran $((700 + n)) $((700 + n)) 0 10 100 "work(\"h100\"; \"FP16\"; $n * 100)"
                 ran $((710 + n)) $((710 + n)) 0 10 100 "work(\"xeon\"; \"FP64\"; $n / 100)"
             done
             ran 720 720 0 10 100 'work("h100"; "FP64"; 40)')"
    grades() { sql "SELECT string_agg(coalesce(cei_tier, '-'), ' ' ORDER BY job_id) FROM jobs
                    WHERE job_id BETWEEN $1 AND $2"; }
    same "$(grades 701 706 | cut -d' ' -f1,3,6) $(grades 720 720)" "Poor Moderate Excellent -"
    same "$(grades 711 716 | cut -d' ' -f1,3,6)" "Poor Moderate Excellent"
    for command in eff phases; do
        contains "$(said $command 701)" "compute energy intensity of 100 GFLOP/J (declared FP16 FLOPs). \
Poor: 0.25 times the median of 5 other FP16 jobs on h100, and above 0% of them."
    done
    contains "$(said eff 720)" "no grade yet"

    configure CeiTiers=10,5,1
    restart_server
    eventually same_grades
}
same_grades() { sql_is "SELECT string_agg(DISTINCT cei_tier, ' ') FROM jobs WHERE job_id BETWEEN 701 AND 706" Excellent; }

@test "a coordinator is told what they see, and -A includes sub-accounts" {
    need_users
    store "$(ran 800 800 $((61 * 86400)) 10 100)"
    as_leader() { box -u user2 sjoule "$@" 2>&1 | tr -s ' \n' ' '; }
    same "$(as_leader -nPXa -A physics -S 2026-05-01 -o JobID)" "800 "
    contains "$(as_leader -X -A physics -S 2026-05-01)" "-a adds those in or below the account physics"
    contains "$(as_leader -Xa -A chem -S 2026-01-01)" "you see your own, and those in or below the account physics"
    contains "$(as_leader report --month 2026-05)" "You also coordinate the account physics: see sjoule report -A physics."
    contains "$(as_leader report -A physics --month 2026-05)" "No job in or below the account physics is hidden from you."
    contains "$(as_leader report -A physics,chem --month 2026-05)" "Other jobs are hidden from you"
    contains "$(box -u user1 sjoule -Xa -A chem -S 2026-01-01 2>&1)" "you see only your own"
}

@test "a period's title names its last day" {
    contains "$(said report -S 2026-03-01 -E 2026-04-30)" "2026-03-01 to 2026-04-29 inclusive"
}

@test "pages have dates, separators and terms, and a job's has its advice first and its phases" {
    store "$(ran 900 900 $((92 * 86400)) 800 5e7 'slurm(.state = "FAILED") | phase("<solve>"; 0.5)')"
    page=$(TZ=UTC box sjoule eff 900 --html)
    contains "$page" "<b>11,111 kWh</b>"
    contains "$page" "from 2026-06-01 12:00 UTC"
    contains "$page" "&#60;solve&#62;"
    grep -q 'Written on 2[0-9]*-' <<<"$page"
    same "$(grep -oP '(?<=<h2>)\w+' <<<"$page" | xargs)" "Advice Power Where Phases Details Terms"
    page=$(box sjoule report -u user1 --month 2026-06 --html)
    for term in Ghost CEI RunEff PUE; do contains "$page" "<dt>$term</dt>"; done
    lacks "$page" "sjoule eff"
    box sjoule compare 900 900 --html=compare.html
    contains "$(cat "$BOX/work/compare.html")" "<h2>By phase</h2>"
    lacks "$(cat "$BOX/work/compare.html")" "<solve>"
}

@test "a job's source names only the parts that had a meter" {
    parts='job(.used.parts_uj = $uj)'
    store "$(ran 951 951 9500000 100 100 "$parts")" "$(ran 952 952 9600000 100 100 "$parts | gpu(0; 50; 1; true)")" \
        "$(ran 953 953 9700000 100 100 "$parts | job(.used.cpu_uj -= 1e6 | .used.mem_uj = 1e6)")" \
        "$(ran 954 954 9800000 100 100 "$parts | gpu(0; 50; 1; true) | job(.used.cpu_uj -= 1e6 | .used.mem_uj = 1e6)")"
    contains "$(box sjoule eff 951)" "measured; CPU only, without fans"
    contains "$(box sjoule eff 952)" "measured; CPU and GPUs only, without fans"
    contains "$(box sjoule eff 953)" "measured; CPU and memory only, without fans"
    contains "$(box sjoule eff 954)" "measured; CPU, memory and GPUs, without fans"
}

@test "a job's timeline has its components, also once thinned, unless it was recorded without them" {
    pages='.pages = [{part: .stream, offset_us: 0, adopted_at: 0, width_us: 1e6, uj: [1e8, 1e8],
                      cpu_share: [10000, 5000]},
                     {part: .stream, offset_us: 2e6, adopted_at: 0, width_us: 1e6, uj: [1e8, 1e8],
                      cpu_share: [2000, 2000], gpu_share: [7000, 8000]}]'
    store "$(ran 950 950 0 4 100 "$pages"; ran 951 951 0 4 100 "$pages | del(.pages[0].cpu_share)")"
    wanted='[[100,100,100,100],[100,50,20,20],null,[null,null,70,80]]'
    same "$(json '.timeline | [.power_w, .cpu_w, .mem_w, .gpu_w]' eff 950)" "$wanted"
    contains "$(said eff 950 --html)" "</i>GPUs</span>"
    same "$(json '.timeline | keys' eff 951)" '["duration_s","power_w"]'
    superuser -c "SELECT sjoule_data.thin_timelines('0 s')" >/dev/null
    same "$(superuser -c 'SELECT count(*) FROM sjoule_data.pages WHERE part_id = 950')" 1
    same "$(json '.timeline | [.power_w, .cpu_w, .mem_w, .gpu_w]' eff 950)" "$wanted"
    same "$(json '.timeline | keys' eff 951)" '["duration_s","power_w"]'
}

@test "eff waits anew for a job's last record once its first has come" {
    running 977 n1 977 | jq -c "$PLAIN | {records: [.]}" >"$BOX/work/first"
    jq -c ".records[0] |= (.seq = 2 | .jobs[0] += {ended: true, slurm: {state: \"COMPLETED\", rank: 2}}) | $PLAIN" \
        "$BOX/work/first" >"$BOX/work/last"
    # Each question to Slurm lets the next record arrive.
    install /dev/stdin "$BOX/bin/squeue" <<'END'
#!/bin/sh
if [ -e asked ]; then record=last; else record=first; fi
touch asked
setsid -f sjoule-ask server store "$(cat $record)" >/dev/null 2>&1
echo COMPLETED
END
    answer=$(box env "PATH=$BOX/bin:$(box printenv PATH)" sjoule eff 977 --json)
    rm "$BOX/bin/squeue"
    same "$(jq .final <<<"$answer")" true
}
