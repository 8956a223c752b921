/* pmu.h - a job's hardware performance counters, through perf_event_open */
#ifndef SJOULE_PMU_H
#define SJOULE_PMU_H

#include "common/errmsg.h"
#include "common/idset.h"

#include <sys/types.h>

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

/* Which events are counted all the time. The others are sampled in short turns, since the kernel
 * gives a user's perf only the counters that events on a CPU or a cgroup leave. */
enum pmu_need {
    PMU_NEED_CYCLES,   /* cycles and instructions */
    PMU_NEED_PROGRESS, /* also cache misses and FLOPs */
    PMU_NEED_NOTHING,
};

struct pmu_target {
    int root_fd;        /* where proc/cpuinfo tells the processor */
    const char *cgroup; /* the job's cgroup v2 folder; NULL counts all that runs on `cpus` */
    const int *cpus;    /* the kernel's numbers */
    int cpu_count;
    enum pmu_need need;
};

/* Totals since pmu_open(), scaled for the time that each counter did not run. None ever falls. */
struct pmu_counts {
    bool known[PMU_EVENT_COUNT];
    bool is_sampled[PMU_EVENT_COUNT]; /* just now, so that its gains are estimates */
    double value[PMU_EVENT_COUNT];
    double running_us; /* the CPU time that the cycles were counted in; negative if not known */
};

struct pmu;

/* NULL if not even cycles and instructions can be counted. The error is short and for users. */
struct pmu *pmu_open(const struct pmu_target *target, struct errmsg *err);
struct pmu *pmu_open_on(int root_fd, const struct idset *cpus, const char *cgroup,
                        enum pmu_need need, struct errmsg *err);
void pmu_close(struct pmu *pmu);
/* Goes on counting, with the same totals, in a cgroup that has taken the first one's place. */
int pmu_follow(struct pmu *pmu, const char *cgroup);

/* Goes on with the same totals. */
void pmu_set_need(struct pmu *pmu, enum pmu_need need, int64_t now);

/* Begins or ends a turn of the sampled events, if that is due. Returns when to call it again, or
 * NEVER. */
int64_t pmu_take_turns(struct pmu *pmu, int64_t now);
/* An event that others kept off the counters since the last call is not known, and catches up when
 * it is counted again. */
void pmu_read(struct pmu *pmu, int64_t now, struct pmu_counts *counts);

/* Whether a process has counters open, as perf and PAPI do. Adds the number of descriptors that
 * were looked at to *looked. */
bool pmu_is_used_by(pid_t pid, int *looked);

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
