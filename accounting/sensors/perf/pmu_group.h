/* pmu_group.h - events on one CPU that the kernel schedules together, and that one read gives */
#ifndef SJOULE_PMU_GROUP_H
#define SJOULE_PMU_GROUP_H

#include "accounting/sensors/perf/pmu_events.h"

enum { PMU_GROUP_SIZE = 10 };

/* Starts as zeros. */
struct pmu_group {
    int size;
    bool waits; /* it counts only once it is switched on; set this before the first event */
    int fds[PMU_GROUP_SIZE];
    uint64_t enabled_ns, running_ns, values[PMU_GROUP_SIZE]; /* when it was last seen to run */
};

/* Since the group was last seen to run. */
struct pmu_gain {
    double enabled_us;
    bool is_starved;               /* it has not been on the counters, so there are no values */
    double values[PMU_GROUP_SIZE]; /* scaled to the whole of enabled_us */
};

/* cgroup_fd is -1 to count all that runs on the CPU. Returns 0, or -1 with errno. */
int pmu_group_add(struct pmu_group *group, const struct pmu_term *term, int cgroup_fd, int cpu);
void pmu_group_read(struct pmu_group *group, struct pmu_gain *gain);
/* The next read leaves out the time of this one, in which it was starved. */
void pmu_group_pass_over(struct pmu_group *group, const struct pmu_gain *gain);
void pmu_group_switch(const struct pmu_group *group, bool on);
void pmu_group_close(struct pmu_group *group);

#endif
