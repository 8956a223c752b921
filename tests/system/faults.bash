# shellcheck shell=bash
# Breaks the parts of a sandbox, and mends them.

supervisor() { cat "$BOX/nodes/$1/run/lock"; }
worker() { box pgrep -P "$(supervisor "$1")"; }
is_dead() { ! box ps -o stat= -p "$1" | grep -qv Z; }
has_backlog() { holds "$(collector .backlog) >= $1"; }
was_replaced() { [ "$(collector .pid)" -ne "$1" ]; }
is_whole() { job_is "$1" 'state, nodes_reported = nnodes, coverage_pct, final' 'COMPLETED|t|100.00|t'; }

# kill_family PID: with its children. It is stopped first, or it could start another meanwhile.
kill_family() {
    local pid pids
    box kill -STOP "$1"
    mapfile -t pids < <(box pgrep -P "$1")
    box kill -KILL "${pids[@]}" "$1" || : # a worker that outlived its supervisor would stop in order
    for pid in "$1" "${pids[@]}"; do eventually is_dead "$pid"; done
}

kill_collector() { kill_family "$(supervisor "$1")"; }
kill_service() { kill_family "$(service_pid "$1")"; }

service_pid() { cut -d' ' -f1 "$BOX/pid/$1"; }
server_port() { sed -n 's/^Listen=.*://p' "$BOX/etc/sjoule.conf" | head -n 1; }
has_collector() { [ -e "$BOX/nodes/$1/run/lock" ] && ! flock -n "$BOX/nodes/$1/run/lock" true; }
start_collector() { box sjouled --daemon --node "$1"; }

# Packets to and from the server vanish. The sandbox has a network of its own.
cut_network() {
    box nft "table ip cut { chain in { type filter hook input priority 0;
        tcp dport $(server_port) drop; tcp sport $(server_port) drop; }; }"
}
mend_network() { box nft delete table ip cut; }

# The next four need a spool that small_spool has made.
small_spool() {
    mkdir -p "$BOX/nodes/$1/spool"
    box mount -t tmpfs -o size=8m,mode=700 none "$BOX/nodes/$1/spool"
}
fill_spool() { ! box cp /dev/zero "$BOX/nodes/$1/spool/filler" 2>/dev/null; }
free_spool() { box rm "$BOX/nodes/$1/spool/filler"; }

try_to_lock_spool() {
    ! has_collector "$1" || kill_collector "$1"
    box mount -o remount,ro "$BOX/nodes/$1/spool"
}
# Linux keeps a file system writable while a file is open for writing, so the collector has to go.
lock_spool() { eventually try_to_lock_spool "$1"; }
unlock_spool() { box mount -o remount,rw "$BOX/nodes/$1/spool"; }

need_namespaces() { grep -q 'NAMESPACES="yes"' "$BOX/etc/sandbox" || skip "needs root, for namespaces"; }
