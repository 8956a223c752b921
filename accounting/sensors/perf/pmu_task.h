/* pmu_task.h - count one process as a user's `perf stat` does, to see whether that gets its turn */
#ifndef SJOULE_PMU_TASK_H
#define SJOULE_PMU_TASK_H

#include <sys/types.h>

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
