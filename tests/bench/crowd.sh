# shellcheck shell=bash
# Two hard cases with no peer: 256 jobs on a 256-CPU node, and sampling every millisecond.
# shellcheck source=tests/bench/lib.sh
. "$CHECKOUT/tests/bench/lib.sh"

start_box --nodes 1 --set FastestInterval=1ms
make_meters 1
box sbatch -Q --exclusive --energy-interval=1ms --wrap 'touch fast; while :; do :; done'
wait_for 30 test -e "$BOX/work/fast"
sleep 3
before=$(cpu_s "$(worker n1)") began=$EPOCHREALTIME
note "at 1 ms, under a busy job: $(box bench-timer reads 20000 "${ZONES[0]}")"
note "and the collector takes $(calc "100 * ($(cpu_s "$(worker n1)") - $before) / ($EPOCHREALTIME - $began)")% of a core"
box scancel --me

sed -i 's/CPUs=[0-9]* Sockets=1 CoresPerSocket=[0-9]*/CPUs=256 Sockets=2 CoresPerSocket=128/' "$BOX/etc/slurm.conf"
box kill "$(supervisor n1)"
sandbox down n1 slurmctld && sandbox up slurmctld n1
mkdir "$BOX/work/crowd"

all_run() { [ "$(find "$BOX/work/crowd" -type f | wc -l)" = "$1" ]; }

# add_jobs MORE TOTAL
add_jobs() {
    # shellcheck disable=SC2016 # the job's shell expands it
    box sbatch -Q "--array=1-$1" -o /dev/null --wrap 'touch crowd/$SLURM_JOB_ID; exec sleep 100000'
    wait_for 300 all_run "$2" || die "the $2 jobs did not start"
}

# The collector's milliseconds for the start or end of a step, less what it takes with no events.
event_cost() {
    local pid job first second third began took
    pid=$(worker n1) job=$(box squeue -h -o %A | sed -n 1p)
    first=$(cpu_s "$pid") began=$EPOCHREALTIME
    box sh -c "for _ in \$(seq 20); do srun --quiet --overlap --jobid=$job sleep 0.3 && sleep 0.3; done"
    second=$(cpu_s "$pid") took=$(calc "$EPOCHREALTIME - $began")
    sleep "$took"
    third=$(cpu_s "$pid")
    calc "1000 * (($second - $first) - ($third - $second)) / 40"
}

add_jobs 2 2
note "with 2 jobs, the start or end of a step takes $(event_cost) ms of CPU time"
add_jobs 254 256
sleep 20
before=$(cpu_s "$(worker n1)") began=$EPOCHREALTIME
sleep 120
note "with 256 jobs, commits included, it takes" \
    "$(calc "1000 * ($(cpu_s "$(worker n1)") - $before) / ($EPOCHREALTIME - $began)") ms of CPU time a second," \
    "and $(($(resident "$(worker n1)") / 1024)) kB"
sql_is "SELECT count(*) FROM jobs WHERE state = 'RUNNING' AND energy_j > 0" 256 || die "some were not accounted"
note "with 256 jobs, the start or end of a step takes $(event_cost) ms of CPU time"
