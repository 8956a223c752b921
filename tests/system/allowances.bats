#!/usr/bin/env bats
# The enforcement of allowances, with a real slurmdbd.

load helper
load truth
load faults
load records

allow() { box sjoule allowance "$@"; }
grp_jobs() { box sacctmgr -nP show associations Accounts="$1" format=User,GrpJobs | sed -n 's/^|//p'; }
grp_jobs_is() { same "$(grp_jobs "$1")" "$2"; }
site_sets() { box sacctmgr -iQ modify account "$1" set "GrpJobs=$2"; }
as_owner() { box psql -X -qAt -v ON_ERROR_STOP=1 -U postgres -c "SET search_path = sjoule_data; $1"; }
last_action_is() { same "$(allow log --json | jq -r '.rows[-1] | "\(.action): \(.detail)"')" "$1"; }
waits() { same "$(box squeue -h -j "$1" -o '%T %r')" "PENDING AssocGrpJobsLimit"; }
doctor_says() { contains "$(box sjoule doctor --cluster --json | jq -r '.checks[] | select(.check == "allowances") | "\(.status) \(.message)"')" "$1"; }
with_key() { echo "EnforceAllowances=$1" >>"$BOX/etc/sjoule.conf" && restart_server && eventually allow; }
kill_server() { kill_service sjouledbd && sandbox down sjouledbd; }
start_again() { sandbox up sjouledbd && eventually allow; }
hold_chem() { allow set chem --kwh 0.00001 && eventually holds_are 1 && grp_jobs_is chem 0; }

# holds_are N: all are confirmed, and no round is under way that could still make or end one.
holds_are() {
    same "$(as_owner 'SELECT count(*), count(confirmed_at),
                             (SELECT lease_until > now() FROM allowance_enforcement)
                      FROM allowance_holds')" "$1|$1|f"
}

# The server has looked at Slurm again, from start to end.
await_round() {
    as_owner "UPDATE allowance_enforcement SET due_at = '-infinity', checked_at = NULL;
              UPDATE allowance_holds SET confirmed_at = confirmed_at - interval '2 min'"
    eventually has_checked
}
has_checked() { same "$(as_owner 'SELECT checked_at IS NOT NULL FROM allowance_enforcement')" t; }

setup_file() {
    start_simulated "" --nodes 1 --slurmdbd --set CheckpointInterval=1s --set EnforceAllowances=yes
    need_users
    box sacctmgr -iQ add account chem,ml
    box sacctmgr -iQ add account chem-a parent=chem
    box sacctmgr -iQ add user user1 account=chem-a
    box sacctmgr -iQ add user user2 account=ml
}
teardown_file() { stop_box; }
setup() { site_sets chem 5; }
teardown() {
    show_logs
    allow remove chem || :
    eventually holds_are 0
}

@test "an account passes its allowance, its next job waits, another's runs, and a raise starts it" {
    allow set chem --kwh 0.00002
    first=$(box -u user1 sbatch --parsable --energy-report -o first.out --wrap "$(sleep_until wake)")
    eventually holds_are 1
    eventually eval "box scontrol show assoc_mgr accounts=chem flags=assoc | grep -q 'GrpJobs=0('"
    next=$(box -u user1 sbatch --parsable -o /dev/null --wrap true)
    eventually waits "$next"
    slurm_state_is "$first" RUNNING
    touch "$BOX/work/wake"
    eventually slurm_state_is "$first" COMPLETED
    contains "$(box -u user1 sjoule summary "$first" | tr -s ' \n' ' ')" "kWh this month; new jobs wait"
    kill_server
    box -u user2 srun true
    start_again
    await_round
    waits "$next"
    doctor_says "ok they are enforced; accounts held: 1"
    allow set chem --kwh 1000
    kill_server
    start_again
    eventually slurm_state_is "$next" COMPLETED
    grp_jobs_is chem 5
    eventually last_action_is "release: GrpJobs is 5 again"
}

@test "a server that died between its record and Slurm, either way, loses nothing" {
    # It had saved the site's value and, in the second case, had set the 0 but not recorded that.
    for found in 5 0; do
        hold_chem
        kill_server
        as_owner 'UPDATE allowance_holds SET confirmed_at = NULL'
        [ $found = 0 ] || site_sets chem $found
        start_again
        eventually holds_are 1
        grp_jobs_is chem 0
        allow remove chem
        eventually holds_are 0
        grp_jobs_is chem 5
    done
}

@test "no limit, the site's own 0, and a value that the site gave meanwhile all come back" {
    for value in -1 0; do
        site_sets chem $value
        hold_chem
        allow remove chem
        eventually holds_are 0
        grp_jobs_is chem "${value/-1/}"
    done
    site_sets chem 5
    hold_chem
    site_sets chem 7
    await_round
    eventually grp_jobs_is chem 0
    allow remove chem
    eventually holds_are 0
    grp_jobs_is chem 7
    hold_chem
    site_sets chem 9
    allow remove chem
    eventually holds_are 0
    grp_jobs_is chem 9
}

@test "a lift lasts over a restart, and a new period ends a hold" {
    hold_chem
    allow lift chem
    eventually holds_are 0
    grp_jobs_is chem 5
    with_key yes
    await_round
    grp_jobs_is chem 5
    contains "$(allow)" lifted
    hold_chem
    as_owner "UPDATE usage_spans SET start = start - interval '2 years' WHERE span = 'month'"
    eventually grp_jobs_is chem 5
    box -u user1 srun sleep 2
    eventually grp_jobs_is chem 0
}

@test "a server that stalled past its lease saves nothing, and its late hold is still undone" {
    late() {
        as_owner "SELECT note_enforcement('{\"cluster\": \"sandbox\", \"token\": 1, \"account\": \"chem\",
                                           \"step\": \"$1\", \"grp_jobs\": $2}') ->> 'lost'"
    }
    same "$(late save 0)" true
    same "$(as_owner 'SELECT count(*) FROM allowance_holds')" 0
    site_sets chem 0
    same "$(late held 5)" true
    eventually grp_jobs_is chem 5
}

@test "a dry run changes nothing, and switching the key off puts the site's value back" {
    with_key dry-run
    allow set chem --kwh 0.00001
    eventually last_action_is "would hold: a dry run; Slurm is unchanged"
    await_round
    same "$(allow log | grep -c 'would hold')" 1
    grp_jobs_is chem 5
    with_key yes
    eventually holds_are 1
    grp_jobs_is chem 0
    with_key no
    eventually holds_are 0
    grp_jobs_is chem 5
    allow remove chem
    with_key yes
}

@test "the doctor names a missing level and missing limits, and the hold follows once they are there" {
    box sacctmgr -iQ modify user sjoule set AdminLevel=None
    allow set chem --kwh 0.00001
    eventually doctor_says "fail the server cannot enforce them: the user sjoule lacks Slurm's Operator level"
    grp_jobs_is chem 5
    box sacctmgr -iQ modify user sjoule set AdminLevel=Operator
    eventually grp_jobs_is chem 0
    sed -i 's/^AccountingStorageEnforce/#&/' "$BOX/etc/slurm.conf"
    doctor_says "fail Slurm ignores limits"
}
