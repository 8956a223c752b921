/* activity.h - a step's CPU time, its job's memory, and whether Slurm has suspended it.
 * All is found by path, so a collector that has just restarted sees all that the last one saw. */
#ifndef SJOULE_ACTIVITY_H
#define SJOULE_ACTIVITY_H

#include "accounting/sensors/process/cgroup.h"
#include "accounting/sensors/process/process.h"
#include "common/json.h"

struct member {
    pid_t pid;
    struct held_file stat;
};

struct activity_probe {
    pid_t daemon; /* the step's slurmstepd */
    int64_t daemon_born;
    int64_t verified_at; /* when that pid was last seen to be the same, living process */
    int64_t reaped_us;   /* its children's CPU time then */
    struct step_cgroup cgroup;

    /* The processes of a group that keeps no CPU time, as they were when `newest` was. */
    struct member *members;
    size_t member_count;
    pid_t newest;

    /* A sum over processes falls when one dies that nobody of the step waits for. */
    int64_t last_sum_us;
    int64_t cpu_us;

    /* From Slurm 26.05 a running job can give memory back, and only its cgroup's limit shows it. */
    int64_t first_mem_mb;
    int64_t first_limit;
    int64_t shrunk_mem_mb; /* 0 until then */
};

/* What a step's slurmstepd says at its start. */
struct step_origin {
    pid_t daemon;          /* its own pid, as it sees it */
    int64_t pid_namespace; /* the inode of the namespace that this is of, or 0 for ours */
    int64_t mem_mb;        /* the job's, on this node */
    struct step_membership membership;
};

enum motion {
    MOTION_RUNNING,
    MOTION_EMPTY,   /* it has no process, as at its very start and end */
    MOTION_STOPPED, /* no freezer, and all its processes are stopped by a signal */
    MOTION_FROZEN,
    MOTION_GONE, /* its slurmstepd is dead */
};

void activity_open(struct activity_probe *probe, const struct step_origin *origin);
void activity_close(struct activity_probe *probe);
/* Brings probe->cpu_us up to date. */
enum motion activity_read(struct activity_probe *probe, struct process_table *table, int64_t now);
/* Calls visit for each of the step's processes. */
void activity_walk(const struct activity_probe *probe, struct process_table *table, int64_t now,
                   void (*visit)(const struct process *process, void *context), void *context);

json_t *activity_save(const struct activity_probe *probe);
/* The probe must be all zeros. */
void activity_restore(struct activity_probe *probe, const json_t *saved);

#endif
