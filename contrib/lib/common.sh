# shellcheck shell=bash
# What contrib/sandbox, contrib/quickstart and tests/run share. CHECKOUT is the source tree.

PATH=$PATH:/usr/sbin:/sbin

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

is_root() { [ "$(id -u)" = 0 ]; }

# Where the Slurm in PATH is installed, unless that is /usr.
own_slurm_prefix() {
    local slurmd
    slurmd=$(command -v slurmd) && slurmd=$(readlink -f "$slurmd") || return 0
    [ "${slurmd%/*/*}" = /usr ] || echo "${slurmd%/*/*}"
}

slurm_is_at_least() { printf '%s\n' "$1" "$(slurmd -V | cut -d' ' -f2)" | sort -CV; }

# wait_for SECONDS CMD...
wait_for() {
    local deadline=$((SECONDS + $1))
    shift
    until "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$deadline" ] || return 1
        sleep 0.05
    done
}

# logged FILE CMD...: keeps the command's output in FILE, and shows its end only on failure.
logged() {
    local log=$1
    shift
    "$@" >>"$log" 2>&1 && return
    tail -n 30 "$log" >&2
    die "$1 failed"
}

# copy_source DIR: builds work on a copy of the checkout, which may be read-only or configured.
copy_source() {
    mkdir -p "$1"
    tar -C "$CHECKOUT" -c --exclude='*.[oa]' --exclude='*.l[oa]' --exclude=.deps --exclude=.libs \
        --exclude=.dirstamp --exclude=m4 configure.ac Makefile.am README.md CHANGELOG.md COPYING LICENSE.md \
        CONTRIBUTING.md .clang-format .clang-tidy accounting build-aux common contrib controller docs \
        spank sql tests |
        tar -C "$1" -x --no-same-owner --no-same-permissions
    chmod -R u+w "$1"
}

# build_into DIR PREFIX [CONFIGURE_OPTION...]: builds in DIR/build and installs.
build_into() {
    local dir=$1 prefix=$2 slurm
    shift 2
    slurm=$(own_slurm_prefix)
    copy_source "$dir"
    mkdir -p "$dir/build"
    (
        cd "$dir" || exit
        logged build.log autoreconf -i
        cd build || exit
        logged build.log ../configure "--prefix=$prefix" --disable-dependency-tracking \
            ${slurm:+"--with-slurm=$slurm"} "$@"
        logged build.log make -j "$(nproc)" install
    )
}
