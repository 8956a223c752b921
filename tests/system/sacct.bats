#!/usr/bin/env bats
# sjoule beside a real slurmdbd that saw the same jobs.

load helper

# sacct's window ends before the present second.
accounted() {
    same "$(box sacct -anPXD -S 2020-01-01 -o state | grep -cE 'COMPLETED|FAILED|CANCELLED|REQUEUED')" 9 &&
        [ "$(box sacct -anPD -S 2020-01-01 -o end | sort | tail -n 1)" \< "$(date +%FT%T)" ]
}

setup_file() {
    start_box --nodes 2 --slurmdbd --set Sensors=none --set CheckpointInterval=1s
    box id user1 >/dev/null 2>&1 || return 0
    box sacctmgr -iQ add account chem,ml
    box sacctmgr -iQ add account chem-a parent=chem
    box sacctmgr -iQ add user user1 account=chem-a
    box sacctmgr -iQ add user user2 account=ml
    box sacctmgr -iQ add coordinator account=chem names=user2
    BEGAN=$(date +%s)
    as() { box -u "$1" sbatch --parsable -o /dev/null "${@:2}"; }
    SOLVER=$(as user1 -J a-long-solver-name -A chem-a -N2 -t 30 --comment=hello \
        --wrap 'srun sleep 2; srun -N1 -n1 -J part false; exit 3')
    ARRAY=$(as user2 -J sweep -A ml -p debug -t 1-0 --array=1-2,7 --wrap 'srun true')
    HET=$(submit -J pair -n1 -o /dev/null : -J pair -n1 --wrap true)
    HALTED=$(as user1 -J halted -A chem-a --exclusive --begin=now+2 --wrap 'sleep 1000')
    AGAIN=$(submit -J again -o /dev/null --wrap "[ -n \"\$SLURM_RESTART_COUNT\" ] || sleep 1000")
    for id in "$HALTED" "$AGAIN"; do
        eventually same_output RUNNING box sacct -nP -j "$id.batch" -o state
        eventually job_is "$id" 'slurm_start_time IS NOT NULL' t
    done
    box -u user1 scancel "$HALTED"
    box scontrol requeue "$AGAIN"
    await_final "$AGAIN"
    eventually slurm_state_is "$AGAIN" PENDING
    eventually box scontrol update "job=$AGAIN" StartTime=now+2
    eventually queue_is_empty
    eventually sql_is "SELECT count(*) FILTER (WHERE final) FROM jobs" 9
    eventually accounted
    export BEGAN SOLVER ARRAY HET HALTED AGAIN
}
teardown_file() { stop_box; }
setup() { need_users; }
teardown() { show_logs; }

sacct_has() { box sacct --helpformat | grep -qw "$1"; }
# From then on a job's nodes are told its SLUID.
nodes_know_sluids() { [ "$(box sacct -V | tr -dc 0-9 | cut -c1-4)" -ge 2511 ]; }
same_output() { same "$("${@:2}")" "$1"; }

# Each line of the input has options, after any NAME=VALUE. One entry into the sandbox runs all.
compare() {
    cat >"$BOX/work/lines"
    chmod 644 "$BOX/work/lines"
    # shellcheck disable=SC2016 # the inner shell expands these
    box "$@" bash -c 'set -f; while read -r line; do
        env=; [[ $line != [A-Z]* ]] || env=${line%% *} line=${line#* }
        theirs=$(env $env sacct $line; echo .) ours=$(env $env sjoule $line; echo .)
        [ "$theirs" != . ] || { echo "sacct printed nothing for $line"; bad=1; }
        [ "$theirs" = "$ours" ] || { echo "$line"; diff <(echo "$theirs") <(echo "$ours"); bad=1; }
    done <lines; exit ${bad:-0}'
}

# Only slurmdbd knows who cancelled a job, so State is compared on the other jobs and on all steps.
@test "the same command lines give sacct's bytes" {
    local from="-S uts$((BEGAN - 5))" f=jobid,jobname,exitcode
    local others="-j $SOLVER,$ARRAY,$HET,$AGAIN"
    local waits=reserved,resvcpu
    ! sacct_has Planned || waits=planned,plannedcpu,plannedcpuraw
    start=$(SLURM_TIME_FORMAT=%s box sacct -nPX -j "$SOLVER" -o start)
    compare <<END
$others -o jobid,jobname,partition,account,alloccpus,state,exitcode
$others -b
$others -X -b -n
$others -D -o jobid,state%3
-j $HALTED.batch,$HALTED.extern -b
$from -D -X -o jobid,jobidraw,submit,eligible,start
$from -X -o jobid,end,elapsed,elapsedraw
$from -P -o jobid,jobidraw,user,uid,group,gid,cluster,qos,nnodes,ncpus,nodelist
$from -p -o $f
$from -P --delimiter=:: -o $f
$from -X -o jobid%-20,jobname%30,user%-4,account%2
$from -X -o JOBID,jobn,part,elap,cput,cputimeraw,susp,allocn,comm
$from -X --format=jobid --format=timelimit,timelimitraw,$waits
$from -D -P -o jobid,$waits
$from -u user1 -o $f
$from --uid 61002,user1 -X -o $f
$from -g user2 -X -o $f
$from -A ml -o $f
$from -A CHEM-A,ml -X -o $f
$from -r debug -X -o $f
$from -q normal -X -o $f
$from --name sweep,halted -X -o $f
$from -N n2 -X -o $f,nodelist
$from -N n[1-2] -o $f
$from -i 2 -o $f
$from -I 2-8 -X -o $f
$from -k 30 -X -o $f
$from -k 10 -K 2-0 -X -o $f
$from -E now+1hours -s CD -X -o $f
$from -E now+1hours -s failed,ca -X -o $f
$from -E now+1hours -s RQ -D -X -o $f
$from -M sandbox -X -o cluster,$f
$from -L -X --units=M --noconvert -o $f
-S now-1days -E tomorrow -a -X -o $f
-S $(date -d yesterday +%m/%d/%y) -X -n -o $f
-j $SOLVER -o $f,nnodes,nodelist
-j $SOLVER.1,$HALTED.batch -o $f
-j $ARRAY -X -o jobid,jobidraw
-j ${ARRAY}_7 -o $f
-j ${ARRAY}_2.0 -j $HALTED -o $f
-j $HET -o $f
-j $HET+1 -X -o $f
-j $((HET + 1)) --whole-hetjob=yes -X -o $f
-j $AGAIN -o $f
-j $AGAIN -D -o $f
-j $SOLVER -X -T -S uts$((start + 1)) -E uts$((start + 2)) -o jobid,start,end,elapsed
SLURM_TIME_FORMAT=relative $from -X -o jobid,submit,start,end
SLURM_TIME_FORMAT=%s $from -X -P -o jobid,start,end
TZ=Asia/Kathmandu $from -X -o jobid,start%25
END
    # For a time that its column cannot hold, later releases print number signs.
    same "$(box sjoule -nX -j "$SOLVER" -o start%16)" "$(box sacct -nX -j "$SOLVER" -o start | cut -c1-16) "
    compare -u user1 <<END
$from -o $f,user
END
    same "$(box sjoule -nPX -j "$HALTED" -o state)" CANCELLED
    same "$(box sjoule -nP -S now-1days -o reserved,resvcpu,resvcpuraw)" \
        "$(box sjoule -nP -S now-1days -o planned,plannedcpu,plannedcpuraw)"
}

@test "restarts and SLUIDs are sacct's, and a SLUID selects its run" {
    same "$(box sjoule -nPXD -j "$AGAIN" -o restarts | xargs)" "0 1"
    sacct_has SLUID || skip "this sacct has no SLUID"
    if ! nodes_know_sluids; then
        sql_is "SELECT count(sluid) FROM jobs" 0
        box sjoule import -S now-1days
    fi
    compare <<END
-S now-1days -D -o jobid,planned,restarts,sluid
-S now-1days -X -p -o jobid,restarts,sluid
-j $ARRAY -o sluid%20,restarts%-3
-j $ARRAY -o sluid%-20,plannedcpuraw%20
-j $ARRAY -o sluid%5,planned%3
END
    read -r first second < <(box sacct -nPXD -j "$AGAIN" -o sluid | xargs)
    same "$(box sjoule -nPX -j "$first" -o jobid,state)" "$AGAIN|REQUEUED"
    sacct_has OriginalSLUID || return 0
    f=jobid,restarts,sluid,originalsluid
    compare <<END
-j $first -o $f
-j ${second,,} -D -o $f
-j $first.batch,$SOLVER -o $f
-j $first,$second -X -o $f
-j $first,$second -D -X -o $f
-j $(box sacct -nPX -j "${ARRAY}_7" -o sluid) -o $f
-j $(box sacct -nPX -j "$HET+0" -o sluid) -o $f
END
}

@test "what sjoule cannot serve or does not know is named, and an empty result says why" {
    run -2 box sjoule --wckeys x
    contains "$output" "cannot serve sacct's --wckeys"
    run -1 box sjoule -o jobid,MaxRSS
    contains "$output" "does not record sacct's field MaxRSS"
    run -1 box sjoule -u usr1
    contains "$output" "did you mean user1?"
    run -2 box sjoule -S yesterday
    contains "$output" "did you mean now-1days?"
    run -0 --separate-stderr box sjoule -n -S now-1days -A chem-z
    same "$output" ""
    # shellcheck disable=SC2154 # run sets it
    contains "$stderr" 'no job has the account "chem-z"; did you mean chem-a?'
    same "$(box sjoule -S now-1days -nX --csv --sort=-nnodes,jobname -o jobname | uniq | xargs)" \
        "a-long-solver-name again halted pair sweep"
}

@test "the server reads sacctmgr's tree, and a coordinator sees the accounts below theirs" {
    sandbox down sjouledbd
    sandbox up sjouledbd
    eventually sql_is "SELECT parent FROM accounts WHERE account = 'chem-a'" chem
    seen() { box -u "$1" sjoule report --by account -S now-1days -nP | grep ^row | cut -d'|' -f3,5 | sort | xargs; }
    same "$(seen user1)" "chem-a|2 chem|2"
    same "$(seen user2)" "chem-a|2 chem|2 ml|3"
    same "$(box -u user2 sjoule -anPX -S now-1days -o user | sort -u | xargs)" "user1 user2"
    box -u user2 sjoule eff "$SOLVER"
    run -1 box -u user2 sjoule eff "$AGAIN"

    run -1 box -u user1 sjoule accounts sync
    contains "$output" "only root, SlurmUser"
    box sacctmgr -iQ remove coordinator account=chem names=user2
    box sjoule accounts sync
    same "$(seen user2)" "ml|3"
}

@test "real sacct output imports once, lists as sacct does, and leaves measured jobs alone" {
    before=$(sql 'SELECT sum(energy_j) FROM jobs')
    box sjoule import -S now-1days --json | jq -e '.imported == 0 and .measured == 9'
    sql_is 'SELECT sum(energy_j) FROM jobs' "$before"

    # Slurm has no meter here, so each row is given what one would: all of its nodes' energy.
    # They draw a steady 1000 W, so that a share is less however the jobs happened to overlap.
    f=JobID,JobIDRaw,JobName,User,Account,Partition,State,ExitCode,Submit,Start,End,ElapsedRaw,NCPUS,NodeList,NNodes
    ! sacct_has SLUID || newer=,Restarts,SLUID
    box sacct -aDP -S now-1days -o "$f,ConsumedEnergyRaw${newer:-}" |
        awk -F'|' -v OFS='|' '$1 !~ /\./ { seconds = $12 ? $12 : 1 }
            NR > 1 { $16 = 1000 * $15 * seconds * ($1 ~ /\.[0-9]+$/ ? 0.75 : 1) } 1' >"$BOX/work/history"
    box sjoule import -M old history --json | jq -e '.imported == 9'
    box sjoule import -M old history --json | jq -e '.imported == 0 and .repeated == 9'
    # Some of these jobs ran side by side, and those alone have less than their nodes' energy.
    sql_is "SELECT DISTINCT source, (energy_j < 1000 * nnodes * greatest(slurm_elapsed_s, 1)) = EXISTS (
                SELECT FROM jobs o WHERE o.cluster = 'old' AND o.run_id <> j.run_id
                AND tstzrange(o.start_time, o.end_time) && tstzrange(j.start_time, j.end_time)
                AND (o.nodelist = j.nodelist OR o.nnodes + j.nnodes > 2))
            FROM jobs j WHERE cluster = 'old'" 'imported|t'
    imported=$(sql "SELECT sum(energy_j) FROM jobs WHERE cluster = 'old'")
    sql_is "SELECT sum(energy_j) FROM steps WHERE cluster = 'old'" "$imported"
    box sjoule report -M old -S now-1days --json | jq -e ".totals.jobs.imported_j == $imported"
    f+=${newer:-}
    diff <(box sjoule -M old -aDP -S now-1days -o "$f") <(box sacct -aDP -S now-1days -o "$f" | sed 's/ by 61001//')
    contains "$(box sjoule eff -M old "$ARRAY")" "Source     imported from sacct"
    run -1 box -u user1 sjoule import -M old history
    contains "$output" "only root, SlurmUser"
}

@test "real sacct output in each layout and time format gives the same jobs" {
    f=JobID,JobIDRaw,JobName,Account,User,Comment,Start,End,State,SubmitLine,NNodes,AllocTRES,NodeList,ConsumedEnergyRaw
    id=$(submit -J $'a | b\nc, d' --comment 'x | y; z' -o /dev/null --wrap $'true | cat\ntrue')
    # slurmdbd may hear of a short job's end before its name.
    is_whole() { box sacct -nPX -j "$id" -o state,jobname | grep -x 'COMPLETED|a | b'; }
    eventually is_whole
    await_final "$id"
    load_as() {
        local cluster=$1 format=$2
        shift 2
        SLURM_TIME_FORMAT=$format box sacct -aD -S now-1days -E now+1hours "$@" | box sjoule import -M "$cluster" - >&2 &&
            sql "SELECT job_id, user_name, account, start_time, end_time, nnodes, state FROM jobs
                 WHERE cluster = '$cluster' ORDER BY 1, 4"
    }
    wanted=$(load_as layout1 %s -P -o "${f/,Comment/}")
    contains "$wanted" "$id|root|"
    same "$(load_as layout2 standard -P -o "$f")" "$wanted"
    box sacct -aDP -S now-1days -E now+1hours -o ALL | box sjoule import --dry-run --json - | jq -e ".read == $(wc -l <<<"$wanted")"
    same "$(load_as layout3 %F-%T -p --delimiter='^|^' -o "$f")" "$wanted"
    same "$(load_as layout4 %Y%m%d%H%M%S -P --delimiter=';' -o "$f")" "$wanted"
    same "$(load_as layout5 '%d.%m.%Y %T' -o "$f")" "$wanted"
    sql_is "SELECT job_name FROM jobs WHERE cluster = 'layout1' AND job_id = $id" 'a | b?c, d'
}

@test "the bill lists a job that only sacct has, and import loads it whatever its name" {
    contains "$(box sjoule bill this --missing)" "sjoule has every job that sacct has"
    echo Enabled=no >>"$BOX/etc/sjoule.conf"
    id=$(submit -J $'a|b\n99|99|sandbox|user1' -o /dev/null --wrap true)
    has_ended() { box sacct -nPX -j "$id" -o state | grep COMPLETED; }
    eventually has_ended
    month=$(box sacct -nPX -j "$id" -o start | cut -c1-7)
    is_missing() { same "$(box sjoule bill "$month" --missing -nP | cut -d'|' -f1,2)" "$id|root"; }
    eventually is_missing
    is_imported() { box sjoule import -S now-1days && job_is "$id" 'job_name, source' 'a|b?99|99|sandbox|user1|imported'; }
    eventually is_imported
    job_is 99 job_id ""
    contains "$(box sjoule bill "$month" --missing)" "sjoule has every job that sacct has"
}

@test "a job that gave back a node is imported as one, though the window ends before that" {
    at() { SLURM_TIME_FORMAT=%s box sacct -nPXD -j "$shrunk" -o "$1" | xargs; }
    is_past() { [ "$EPOCHSECONDS" -gt "$1" ]; }
    shrunk=$(submit -N2 -J shrunk -o /dev/null --wrap 'srun true; until [ -e leave ]; do sleep 0.2; done')
    eventually same_output COMPLETED box sacct -nP -j "$shrunk.0" -o state
    start=$(at start)
    eventually is_past $((start + 2))
    box scontrol update "job=$shrunk" NumNodes=1
    eventually same_output "RESIZING RUNNING" at state
    read -r resize _ < <(at end)
    eventually is_past "$resize"
    box sjoule import -S "uts$start" -E "uts$((start + 1))" --json | jq -e '.running == 1'
    touch "$BOX/work/leave"
    eventually same_output "RESIZING COMPLETED" at state
    read -r _ end < <(at end)

    is_missing_once() { same "$(box sjoule bill this --missing -nP | cut -d'|' -f1 | xargs)" "$shrunk"; }
    eventually is_missing_once
    box sjoule import -S "uts$start" -E "uts$((start + 1))" --json | jq -e '.imported == 1'
    box sjoule import -S "uts$((resize + 1))" -E "uts$((end + 1))" --json | jq -e '.imported == 0 and .repeated == 1'
    same "$(SLURM_TIME_FORMAT=%s box sjoule -nPXD -j "$shrunk" -o state,nnodes,start,end,elapsedraw)" \
        "COMPLETED|2|$start|$end|$((end - start))"
    same "$(box sjoule -nPX -s RS -S "uts$start" -E now -o jobid)" "$shrunk"
    sacct_has SLUID || return 0
    for sluid in $(at sluid); do same "$(box sjoule -nPX -j "$sluid" -o jobid)" "$shrunk"; done
}

@test "a month that lacks one of sacct's jobs closes only by force" {
    printf '%s\n' from,price 2020-01-01,0.25 | box sjoule tariff load -
    printf '%s\n' 'JobID|User|Start|End|NNodes|ConsumedEnergyRaw' '900|ann|1742000000|1742003600|1|900000' |
        box sjoule import -
    # Slurm cannot run a job in the past, so its record of one is moved there.
    box mariadb --no-defaults slurm_acct_db -e "UPDATE sandbox_job_table
        SET time_submit = 1742100000, time_eligible = 1742100000, time_start = 1742100000, time_end = 1742100060
        WHERE job_name = 'a-long-solver-name'"
    run -1 box sjoule bill 2025-03 --close
    contains "$output" "Jobs that sacct has and sjoule lacks: 1"
    contains "$output" "it lacks 1 of the jobs that sacct has"
    sql_is 'SELECT count(closed_at) FROM bills' 0
    # A job outside Partitions= is not missed.
    echo Partitions=debug >>"$BOX/etc/sjoule.conf"
    contains "$(box sjoule bill 2025-03 --missing)" "sjoule has every job that sacct has"
    sed -i '$d' "$BOX/etc/sjoule.conf"
    contains "$(box sjoule bill 2025-03 --close --force)" "Jobs that sacct has and sjoule lacks: 1"
    sql_is 'SELECT count(closed_at) FROM bills' 1
}
