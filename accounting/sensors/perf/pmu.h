/* pmu.h - a job's hardware performance counters, through perf_event_open */
#ifndef SJOULE_PMU_H
#define SJOULE_PMU_H

#include "common/errmsg.h"
#include "common/idset.h"

#include <sys/types.h>

/* The first four are counted all the time. The others take turns on the spare counters. */
enum pmu_event {
    PMU_CYCLES,
    PMU_INSTRUCTIONS,
    PMU_CACHE_MISSES,
    PMU_FLOPS,
    PMU_STALLED_CYCLES,
    PMU_L1D_MISSES,
    PMU_CACHE_REFERENCES,
    PMU_BRANCHES,
    PMU_BRANCH_MISSES,
    PMU_FLOPS_DOUBLE,
    PMU_FLOPS_SINGLE,
    PMU_EVENT_COUNT,
};

/* "cycles" and so on: the names in the database. */
extern const char *const pmu_event_names[PMU_EVENT_COUNT];

struct pmu_target {
    int root_fd;        /* where proc/cpuinfo tells the processor */
    const char *cgroup; /* the job's cgroup v2 folder; NULL counts all that runs on `cpus` */
    const int *cpus;    /* the kernel's numbers */
    int cpu_count;
};

/* Totals since pmu_open(), scaled for the time that each counter did not run. None ever falls. */
struct pmu_counts {
    bool known[PMU_EVENT_COUNT];
    double value[PMU_EVENT_COUNT];
    double running_us; /* the CPU time that the cycles were counted in; negative if not known */
};

struct pmu;

/* NULL if not even cycles and instructions can be counted. The error is short and for users. */
struct pmu *pmu_open(const struct pmu_target *target, struct errmsg *err);
struct pmu *pmu_open_on(int root_fd, const struct idset *cpus, const char *cgroup,
                        struct errmsg *err);
void pmu_close(struct pmu *pmu);
/* Goes on counting, with the same totals, in a cgroup that has taken the first one's place. */
int pmu_follow(struct pmu *pmu, const char *cgroup);

/* Also moves the rotating sets on, when their turn is over. An event that others kept off the
 * counters since the last call is not known, and catches up when it is counted again. */
void pmu_read(struct pmu *pmu, int64_t now, struct pmu_counts *counts);

enum { PMU_TASK_EVENTS = 4 };

/* The hardware events that `perf stat` counts by default, as it spells them. */
extern const char *const pmu_task_names[PMU_TASK_EVENTS];

struct pmu_task {
    int fds[PMU_TASK_EVENTS]; /* -1 for an event that the kernel refused */
};

void pmu_task_open(struct pmu_task *task, pid_t pid);
/* Stores the share of the process's running time in which each event counted, from 0 to 1. It is
 * NAN for an event that was refused, and if the process never ran. */
void pmu_task_close(struct pmu_task *task, double shares[PMU_TASK_EVENTS]);

#endif
