# shellcheck shell=bash
# A sandbox of simulated nodes, and their log of true energy.

start_simulated() {
    local options=$1
    shift
    new_box
    start_box "--simulate=--idle 100 --per-core 60 --truth $BOX/log/truth-%n $options" "$@"
}

# truth NODE FROM TO [COLUMN]: joules between two Unix times. Column 3 is the dynamic part.
truth() {
    awk -v from="$2" -v to="$3" -v column="${4:-2}" '
        function at(time) { return joules + ($column - joules) * (time - when) / ($1 - when) }
        NF < 3 { next }
        when && when <= from && from < $1 { first = at(from); found++ }
        when && when <= to && to < $1 { last = at(to); found++ }
        { when = $1; joules = $column }
        END { if (found != 2) exit 1; printf "%.6f\n", last - first }' "$BOX/log/truth-$1"
}

# job_truth JOB [COLUMN]: what the job's nodes drew while it held them.
job_truth() {
    local node from to sum=0
    while IFS='|' read -r node from to; do
        eventually truth "$node" "$from" "$to" || return
        sum="$sum + $(truth "$node" "$from" "$to" "${2:-2}")"
    done < <(sql "SELECT node, extract(epoch FROM start_time), extract(epoch FROM end_time)
                  FROM job_nodes WHERE job_id = $1")
    awk "BEGIN { printf \"%.6f\", $sum }"
}

collector() { box sjoule-ask collector status '{}' | jq -r "$1"; }
knows_floors() { same "$(collector '[.meters[].floor_w > 0] | all')" true; }

# A job that computes, or sleeps, until the test makes a file.
spin_until() { echo "touch $1.began; until [ -e $1 ]; do :; done"; }
sleep_until() { echo "touch $1.began; until [ -e $1 ]; do sleep 0.5; done"; }
await_began() { eventually test -e "$BOX/work/$1.began"; }
has_run_for() { job_is "$1" "elapsed_s >= $2" t; }

# The most energy that one of the simulator's updates has held.
one_update() {
    awk 'FNR > 1 && NF > 2 && $2 - last > most { most = $2 - last } { last = $2 }
         END { print most }' "$BOX"/log/truth-*
}

# is_true JOB: within 1% of the truth, plus one meter update.
is_true() {
    local true_j got_j
    true_j=$(job_truth "$1") && got_j=$(job "$1" energy_j) || return
    echo "# job $1: $got_j J, truly $true_j J (simulated)" >&3
    holds "$true_j > 0 && abs($got_j - $true_j) <= 0.01 * $true_j + $(one_update)"
}
