/* cgroup.h - what a step's control groups tell, on cgroup v1 and v2 */
#ifndef SJOULE_CGROUP_H
#define SJOULE_CGROUP_H

#include "common/file.h"

#include <stdint.h>

#define MOUNT_TABLE "/proc/self/mounts"

enum { CGROUP_PATH = 384 };

/* One line of /proc/PID/cgroup. */
struct cgroup_line {
    char controllers[64]; /* empty on v2 */
    char group[CGROUP_PATH];
};

/* Reads the line at *membership and moves past it. False at the end. */
bool cgroup_next_line(const char **membership, struct cgroup_line *line);
/* Finds a group's folder, wherever its hierarchy is mounted. */
bool cgroup_folder(const char *mount_table, const char *controllers, const char *group,
                   char folder[CGROUP_PATH]);

/* What a slurmstepd says of its step. */
struct step_membership {
    const char *lines; /* those of /proc/PID/cgroup, for itself and then for a task */
    bool is_extern;
    bool freezes; /* Slurm suspends it with the freezer; a group may exist without that */
};

/* Files of the step, each empty if Slurm keeps no such group for it. */
struct step_cgroup {
    char usage[CGROUP_PATH];   /* cpu.stat or cpuacct.usage */
    char freezer[CGROUP_PATH]; /* cgroup.events or freezer.state */
    char procs[CGROUP_PATH];   /* v1's list of processes */
    char tasks[CGROUP_PATH];   /* v2's folder, whose leaves list them */
    char cpus[CGROUP_PATH];    /* the job's cpuset, which is empty if Slurm does not confine it */
    char memory[CGROUP_PATH];  /* the job's limit */
    char job[CGROUP_PATH];     /* the job's folder, on v2 */
    int64_t job_inode;         /* Slurm may remove that folder between steps, and make it anew */

    /* These are read at each sample, and stay open until cgroup_close(). */
    struct held_file usage_file;
    struct held_file freezer_file;
};

/* The paths are never built from the job's id, since Slurm's naming differs between releases. */
void cgroup_locate(const char *mount_table, const struct step_membership *membership,
                   struct step_cgroup *out);

bool cgroup_cpu_time(struct step_cgroup *cgroup, int64_t *cpu_us);
bool cgroup_is_frozen(struct step_cgroup *cgroup);
/* In bytes, or 0 if there is none. */
int64_t cgroup_memory_limit(const struct step_cgroup *cgroup);
/* Calls visit for each of the step's processes, on v1 in rising order. Unlike a walk down from
 * slurmstepd, this also finds orphans and adopted sessions. False if Slurm keeps no list. */
bool cgroup_list(const struct step_cgroup *cgroup, void (*visit)(pid_t pid, void *context),
                 void *context);
void cgroup_close(struct step_cgroup *cgroup);

#endif
