/* busy.c - sjoule-sim-busy CMD...: become a command that keeps one simulated core busy while it
 * lives. That shows in its CPU time, in its step's cgroup and in its node's power. */
#include "table.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *cgroup = getenv("SJOULE_SIM_CGROUP");

    if (argc < 2 || !clock_table())
        errx(2, "usage: sjoule-sim-busy CMD..., on simulated time");

    struct member *self = member_self();

    if (cgroup) {
        char path[sizeof self->cgroup_usage];

        snprintf(self->cgroup_usage, sizeof self->cgroup_usage, "%s/cpu.stat", cgroup);
        snprintf(path, sizeof path, "%s/user/cgroup.procs", cgroup);

        FILE *members = fopen(path, "ae");

        if (!members || fprintf(members, "%d\n", getpid()) < 0 || fclose(members) != 0)
            err(EXIT_FAILURE, "%s", path);
    }
    member_use_core();
    execvp(argv[1], argv + 1);
    err(EXIT_FAILURE, "%s", argv[1]);
}
