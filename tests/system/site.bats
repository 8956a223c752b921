#!/usr/bin/env bats
# A site's switches, and what `sjoule doctor` says of each fault.

load helper
load truth

setup_file() {
    start_simulated "" --nodes 1
    cp "$BOX/etc/sjoule.conf" "$BOX/etc/sjoule.conf.good"
    cp "$BOX/etc/plugstack.conf" "$BOX/etc/plugstack.conf.good"
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    cp "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf"
    cp "$BOX/etc/plugstack.conf.good" "$BOX/etc/plugstack.conf"
}

configure() { printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"; }

# doctor_finds CHECK STATUS WORDS: the finding is there, and comes with its remedy.
doctor_finds() {
    box sjoule doctor --json | tee /dev/stderr | jq -e --arg c "$1" --arg s "$2" --arg w "$3" \
        'any(.checks[]; .check == $c and .status == $s and (.message + .fix | contains($w))
                        and (.fix | length > 0))'
}

@test "switched off, or in another partition, jobs run with their flags and nothing starts" {
    configure Enabled=no
    run -0 box srun --quiet --energy-report --energy-tag=x echo ran
    same "$output" ran
    configure Enabled=yes Partitions=debug
    run -0 box srun --quiet --energy-report echo ran
    same "$output" ran
    eventually queue_is_empty
    [ ! -e "$BOX/nodes/n1/run/socket" ]
}

@test "a trial job does not pay for a neighbour from outside the trial" {
    configure Partitions=debug
    box srun -p debug true
    eventually knows_floors
    trial=$(submit -p debug --wrap "$(sleep_until wake)")
    await_began wake
    # A reading that comes late at the neighbour's end moves some joules, so it runs for long.
    box srun sh -c 'timeout 12 sha256sum /dev/zero; true'
    touch "$BOX/work/wake"
    await_final "$trial"
    sql_is "SELECT DISTINCT partition FROM jobs" debug
    holds "$(job "$trial" mean_power_w) < 1.05 * 100 / $(box sinfo -h -p main -o %c)"
    books_balance
}

@test "the site's default summary can be declined, and stays out of srun's stdout" {
    configure EnergyReport=yes
    box sbatch -W -o default.out --wrap true
    box sbatch -W -o declined.out --energy-report=off --wrap true
    contains "$(cat "$BOX/work/default.out")" "Energy "
    same "$(cat "$BOX/work/declined.out")" ""
    run -0 --separate-stderr box srun echo data
    same "$output" data
    # shellcheck disable=SC2154 # bats sets it
    contains "$stderr" "sjoule: job"
}

@test "a bad line stops the daemons with file, line and cause, and harms no job" {
    configure 'SampleIntervall = 2s'
    place="sjoule.conf:$(wc -l <"$BOX/etc/sjoule.conf"): unknown key"
    for program in sjouled sjouledbd sjoule; do
        run -1 box "$program"
        contains "$output" "$place \"SampleIntervall\"; did you mean SampleInterval?"
    done
    doctor_finds config fail "$place"
    box srun --energy-report true
    eventually queue_is_empty
    no_node_drained
    contains "$(cat "$BOX/log/slurmd-n1.log" "$BOX/log/n1.out")" "$place"
}

@test "doctor passes a good installation, in 80 columns" {
    run -0 box sjoule doctor
    contains "$output" "0 faults, 0 warnings."
    holds "$(wc -L <<<"$output") <= 80"
}

@test "doctor finds a plugin that is missing, or built for another Slurm" {
    : >"$BOX/etc/plugstack.conf"
    doctor_finds plugin fail "optional $SJOULE_PREFIX/lib/slurm/sjoule.so"
    mkdir -p "$BOX/etc/plugstack.d"
    sed 's/plugin for Slurm [0-9.]\{5\}/plugin for Slurm 19.05/' \
        "$SJOULE_PREFIX/lib/slurm/sjoule.so" >"$BOX/sjoule.so"
    echo "optional $BOX/sjoule.so" >"$BOX/etc/plugstack.d/a.conf"
    echo 'include plugstack.d/*.conf' >"$BOX/etc/plugstack.conf"
    doctor_finds plugin fail "built for Slurm 19.05"
    run -1 box sjoule doctor
}

@test "doctor finds meters that are missing, stuck or unreadable" {
    zone=$BOX/stuck/sys/class/powercap/intel-rapl:0
    mkdir -p "$zone"
    echo package-0 >"$zone/name"
    echo 5 >"$zone/energy_uj"
    configure "SysRoot=$BOX/work"
    doctor_finds meters warn estimated
    configure "SysRoot=$BOX/stuck"
    doctor_finds meters fail "does not count"
    chmod 0 "$zone/energy_uj"
    as=()
    ! box id user1 || as=(-u user1)
    run box "${as[@]}" sjoule doctor
    contains "$(xargs <<<"$output")" "permission denied to mend run this check, and sjouled, as root"
}

@test "doctor finds munge, the server and the database down, and an impostor" {
    sandbox down postgres
    doctor_finds schema fail "start PostgreSQL"
    sandbox up postgres
    sandbox down sjouledbd
    doctor_finds server fail "Connection refused"
    sandbox up sjouledbd
    configure ServerUser=12345
    doctor_finds server fail ServerUser
    configure "MungeSocket=$BOX/none"
    doctor_finds munge fail "start munged"
}

@test "doctor finds a wrong clock" {
    # Doctor gives the least lead that fits, which is smaller when the server is slow to answer.
    is_ahead() {
        run -1 box faketime -f +60s sjoule doctor &&
            contains "$output" "FAIL  clock      60 s ahead of the server's"
    }
    eventually is_ahead
}

@test "doctor finds missing PrologFlags" {
    sed -i '/^PrologFlags/d' "$BOX/etc/slurm.conf"
    sandbox down slurmctld
    sandbox up slurmctld
    eventually doctor_finds prolog fail "add PrologFlags="
}
