#!/usr/bin/env bats
# Running a cluster for years: a new collector, failover, silent nodes, and configless Slurm.

load helper
load records
load faults

setup_file() {
    start_box --nodes 3 --set Sensors=none --set ClusterName=sandbox --set CheckpointInterval=1s \
        --slurm SlurmctldParameters=enable_configless
    cp "$BOX/etc/sjoule.conf" "$BOX/etc/sjoule.conf.good"
}
teardown_file() { stop_box; }
teardown() {
    show_logs
    cmp -s "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf" && return
    cp "$BOX/etc/sjoule.conf.good" "$BOX/etc/sjoule.conf"
    restart_server
}

configure() { printf '%s\n' "$@" >>"$BOX/etc/sjoule.conf"; }
lists() { same "$(box "${@:2}" sjoule -X -n -P -j "$1" -o jobid)" "$1"; }

@test "a new collector takes over from the running one, in mid-job" {
    id=$(submit -w n1 --wrap 'until [ -e taken ]; do sleep 0.1; done')
    eventually slurm_state_is "$id" RUNNING
    eventually has_collector n1
    eventually test -e "$BOX/nodes/n1/run/ready"
    old=$(supervisor n1)
    box sjouled --daemon --replace
    [ "$(supervisor n1)" != "$old" ]
    eventually is_dead "$old"
    touch "$BOX/work/taken"
    eventually is_whole "$id"
}

@test "a user can start or end no job" {
    need_users
    box srun --quiet -w n1 true
    eventually test -S "$BOX/nodes/n1/run/socket"
    run -1 box -u user1 sjoule-ask collector status '{}'
    contains "$output" "Permission denied"
    run ! box -u user1 touch "$BOX/nodes/n1/run/inbox/1"
    chmod 666 "$BOX/nodes/n1/run/socket"
    run -1 box -u user1 sjoule-ask collector job '{"job_id": 1}'
    lacks "$output" "does not know the job"
    run -1 box sjoule-ask collector job_end '{"job_id": 1}'
    contains "$output" "takes only"
}

@test "with two servers, collectors and users go on when either is down" {
    need_users
    second=127.0.0.1:$(($(server_port) + 5))
    configure "Server=127.0.0.1:$(server_port),$second"
    { cat "$BOX/etc/sjoule.conf"; echo "Listen=$second"; } >"$BOX/etc/second.conf"
    box -u sjoule sjouledbd -f "$BOX/etc/second.conf" >"$BOX/log/sjouledbd-second.out" 2>&1 3>&- &
    eventually grep -q listening "$BOX/log/sjouledbd-second.out"
    id=$(submit -w 'n[1-2]' --wrap 'until [ -e failed-over ]; do sleep 0.2; done')
    eventually job_is "$id" nodes_reported 2
    kill_service sjouledbd
    eventually job_is "$id" "elapsed_s > $(job "$id" elapsed_s) + 1" t
    lists "$id"
    sandbox up sjouledbd
    box pkill -KILL -f second.conf
    touch "$BOX/work/failed-over"
    eventually is_whole "$id"
    books_balance
}

@test "doctor --cluster names the silent, the unheard and the outdated" {
    box srun --quiet -w 'n[1-2]' true
    nodes() { box sjoule doctor --cluster --json | jq -c '[.checks[] | select(.nodes) | [.status, .nodes]]'; }
    nodes_are() { same "$(nodes)" "$1"; }
    eventually nodes_are '[["warn",["n3"]]]'
    kill_collector n2
    eventually nodes_are '[["fail",["n2"]],["warn",["n3"]]]'
    says_so() { contains "$(box sjoule doctor --cluster)" "1 up, but silent for over 3 s: n2"; }
    eventually says_so
    run -1 box sjoule doctor --cluster
    holds "$(wc -L <<<"$output") <= 80"

    box scontrol update nodename=n2 state=down reason=test
    is_outdated() {
        echo >>"$BOX/work/sent"
        seq=$(wc -l <"$BOX/work/sent")
        store "$(part 7 n3 1005 1700000000 ".seq = $seq | .version = \"0.0.1\" | .floors = {}
                                            | del(.jobs, .steps, .pages, .ledger)")"
        contains "$(box sjoule doctor --cluster | xargs -0 | tr -s ' \n' ' ')" "not at the server's version" &&
            nodes_are '[["warn",["n3"]]]'
    }
    eventually is_outdated
    box scontrol update nodename=n2 state=resume
    box id user1 || return 0
    run -1 box -u user1 sjoule doctor --cluster
    contains "$output" "only root, SlurmUser"
}

@test "a configless node needs only the plugin's arguments" {
    need_namespaces
    plugin=$(cut -d' ' -f2 "$BOX/etc/plugstack.conf")
    cp "$BOX/etc/plugstack.conf" "$BOX/etc/plugstack.conf.good"
    echo "optional $plugin Sensors=none EstimatePower=idle:777,peak:777" \
        "$(grep -E '^(Server|ServerUser|MungeSocket|RunDir|SpoolDir|LogFile)=' "$BOX/etc/sjoule.conf" | xargs)" \
        >"$BOX/etc/plugstack.conf"
    sed -i '/^PlugStackConfig=/d' "$BOX/etc/slurm.conf"
    sandbox down n3 slurmctld
    sandbox up slurmctld
    box mkdir -p /run/slurm /run/munge # the sandbox has a /run of its own
    box ln -s "$BOX/munge/socket" /run/munge/munge.socket.2
    # shellcheck disable=SC2016 # the inner shell expands it
    box env -u SLURM_CONF -u SJOULE_CONF unshare --uts sh -c 'hostname n3 && exec slurmd -N n3 --conf-server "$0"' \
        "127.0.0.1:$(($(server_port) - 1))" 3>&-
    id=$(submit -W -w n3 --exclusive --energy-report --export=NONE --wrap 'sleep 1')
    eventually is_whole "$id"
    job_is "$id" 'round(mean_power_w)' 777
    contains "$(cat "$BOX/work/slurm-$id.out")" "mean 777 W"
    lists "$id" env -u SLURM_CONF -u SJOULE_CONF

    echo "optional $plugin Sever=x" >"$BOX/etc/plugstack.conf"
    run -1 box env -u SJOULE_CONF sjoule
    cp "$BOX/etc/plugstack.conf.good" "$BOX/etc/plugstack.conf"
    contains "$output" 'plugstack.conf: unknown key "Sever"; did you mean Server?'
}
