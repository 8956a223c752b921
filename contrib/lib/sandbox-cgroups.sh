# shellcheck shell=bash
# The sandbox has one cgroup in each hierarchy that it uses, and its Slurm takes that for the root.
# CGROUPS is v1, v2 or no. No cgroup of the machine's is changed.

CGROUP_ROOT=/sys/fs/cgroup

# Slurm refuses v2 while the kernel has any v1 hierarchy.
usable_cgroups() {
    if [ -w $CGROUP_ROOT/freezer/tasks ] && [ -w $CGROUP_ROOT/cpuacct/tasks ]; then
        echo v1
    elif [ -w $CGROUP_ROOT/cgroup.procs ] && ! grep -qv '^0::' /proc/self/cgroup; then
        echo v2
    else
        echo no
    fi
}

# Slurm confines jobs to the machine's own CPUs, so a node must have just those, numbered from 0.
can_have_cpusets() {
    [ "$(nproc)" -ge 2 ] && [ "$(nproc)" -le 64 ] && [ "$(nproc)" = "$(nproc --all)" ] || return 1
    case $CGROUPS in
    v1) [ -w $CGROUP_ROOT/cpuset/tasks ] && [ -e $CGROUP_ROOT/cpuset/cpuset.cpus ] ;;
    v2) grep -qw cpuset $CGROUP_ROOT/cgroup.subtree_control ;;
    *) false ;;
    esac
}

cgroup_name() {
    local sum
    sum=$(cksum <<<"$DIR")
    echo "sjoule-sandbox-${sum%% *}"
}

# Not memory, so that on v1 jobs stay under the caller's limit.
v1_controllers() {
    echo freezer cpuacct
    [ "$CONFINED" = no ] || echo cpuset
}

own_cgroups() {
    local controller name
    [ "$CGROUPS" = no ] || name=$(cgroup_name)
    case $CGROUPS in
    v1) for controller in $(v1_controllers); do echo "$CGROUP_ROOT/$controller/$name"; done ;;
    v2) echo "$CGROUP_ROOT/$name" ;;
    esac
}

# Before the cgroup namespace is made: these groups become its root.
make_cgroups() {
    local group file
    for group in $(own_cgroups); do
        mkdir -p "$group"
        # On v1 a new cpuset is empty, and takes no process.
        if [[ $group == */cpuset/* ]]; then
            for file in cpuset.cpus cpuset.mems; do cat "$group/../$file" >"$group/$file"; done
        fi
        echo $$ >"$group/cgroup.procs"
    done
}

# On v2 only leaves hold processes, and Slurm takes the parent of pid 1's group for the root.
join_cgroups() {
    local group
    for group in $(own_cgroups); do
        [ "$CGROUPS" = v1 ] || { group+=/init.scope && mkdir -p "$group"; }
        echo $$ >"$group/cgroup.procs"
    done
}

remove_cgroups() {
    local group
    for group in $(own_cgroups); do
        [ -d "$group" ] || continue
        # On v1 a frozen process does not die until it is thawed.
        find "$group" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
        find "$group" -depth -type d -delete || return 1
    done
}

mount_v1() {
    local controller names=()
    # cpuacct may share a hierarchy, as "cpu,cpuacct".
    for controller in $(v1_controllers); do
        names+=("$(basename "$(readlink -f "$CGROUP_ROOT/$controller")")")
    done
    mount -t tmpfs -o mode=755 none $CGROUP_ROOT
    for controller in "${names[@]}"; do
        mkdir "$CGROUP_ROOT/$controller"
        mount -t cgroup -o "$controller" none "$CGROUP_ROOT/$controller"
    done
    [ -e $CGROUP_ROOT/cpuacct ] || ln -s "${names[1]}" $CGROUP_ROOT/cpuacct
    mkdir $CGROUP_ROOT/systemd # Slurm looks here to tell v1 from v2
    mount --bind $CGROUP_ROOT/freezer $CGROUP_ROOT/systemd
}

mount_v2() {
    local group
    umount $CGROUP_ROOT
    mount -t cgroup2 none $CGROUP_ROOT
    mkdir $CGROUP_ROOT/system.slice
    for group in $CGROUP_ROOT $CGROUP_ROOT/system.slice; do
        [ "$CONFINED" = no ] || echo +cpuset >"$group/cgroup.subtree_control"
    done
}

mount_cgroups() { [ "$CGROUPS" = no ] || "mount_$CGROUPS"; }

# On v2 slurmd wants a group to itself, as its unit would give it.
slurmd_cgroup() {
    [ "$CGROUPS" = v2 ] || return 0
    mkdir -p "$CGROUP_ROOT/system.slice/slurmd-$1"
    echo "$CGROUP_ROOT/system.slice/slurmd-$1/cgroup.procs"
}

write_cgroup_config() {
    if [ "$CGROUPS" != no ]; then
        printf '%s\n' "CgroupPlugin=cgroup/$CGROUPS" IgnoreSystemd=yes "ConstrainCores=$CONFINED"
    elif slurm_is_at_least 24.05; then
        echo CgroupPlugin=disabled
    else
        # It starts on a cgroup v2 machine only if it is told v1, which it then never uses.
        echo CgroupPlugin=cgroup/v1
    fi >"$DIR/etc/cgroup.conf"
}
