#!/usr/bin/env bats
# The supervisor and its worker, each killed or stuck in turn. These need no Slurm.

load helper

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p run/cpufreq
    ln -s /bin/false run/sjoule-slurm
    export SJOULE_CONF=$PWD/sjoule.conf SLURM_CONF=$PWD/slurm.conf
    echo ClusterName=test >slurm.conf
    printf '%s\n' Sensors=none "RunDir=$PWD/run" "SpoolDir=$PWD/spool" "LogFile=$PWD/log" \
        "MungeSocket=$PWD/none" Server=127.0.0.1:9 ServerUser=0 >sjoule.conf
    : >pids
}

teardown() {
    [ -n "${BATS_TEST_COMPLETED:-}" ] || tail log || :
    xargs -r kill -KILL <pids 2>/dev/null || :
}

has_ended() { ! ps -o stat= -p "$1" | grep -qv Z; }
lock_is() { same "$(cat run/lock)" "$1"; }

# Sets SUPERVISOR and WORKER.
start_collector() {
    LD_PRELOAD=${PRELOAD:-} sjouled "$@" 3>&- &
    SUPERVISOR=$!
    echo $SUPERVISOR >>pids
    eventually lock_is $SUPERVISOR
    eventually pgrep -P $SUPERVISOR
    WORKER=$(pgrep -P $SUPERVISOR)
    echo "$WORKER" >>pids
}

limit_a_cpu() {
    echo 2000000 >limit
    echo "3000000 $PWD/limit" >run/cpufreq/7
}

@test "a worker ends with its supervisor" {
    start_collector
    eventually test -e run/ready
    kill -KILL $SUPERVISOR
    eventually has_ended "$WORKER"
    contains "$(cat log)" stopped
}

@test "--replace takes over from a stopped worker that has lost its supervisor" {
    start_collector
    eventually test -e run/ready
    orphan=$WORKER
    kill -STOP "$orphan"
    kill -KILL $SUPERVISOR
    limit_a_cpu
    start_collector --replace
    has_ended "$orphan"
    same "$(cat limit)" 3000000
}

@test "a worker that hangs at its start does not keep the supervisor from stopping and restoring" {
    cc -shared -fPIC -o hang.so -x c - <<<'int pause(void); int inotify_init1(int flags) { for (;;) pause(); }'
    PRELOAD=$PWD/hang.so start_collector
    limit_a_cpu
    kill -TERM $SUPERVISOR
    eventually has_ended $SUPERVISOR
    has_ended "$WORKER"
    same "$(cat limit)" 3000000
}

@test "a restore that hangs in the GPU's driver does not keep the lock" {
    cc -shared -fPIC -o nvml.so -x c - <<END
int pause(void), creat(const char *, int);
int nvmlInit_v2(void) { creat("$PWD/hanging", 0600); for (;;) pause(); }
END
    start_collector
    eventually test -e run/ready
    echo "700000 gpu-power GPU-0 $PWD/nvml.so" >run/cpufreq/gpu-gpu0
    kill -KILL "$WORKER"
    eventually test -e hanging
    child=$(pgrep -P $SUPERVISOR)
    echo "$child" >>pids
    lacks "$(ls -l "/proc/$child/fd")" run/lock
    kill -KILL $SUPERVISOR
    eventually has_ended "$child"
    eventually flock -n run/lock true
}
