/* perf_counters.h - each job's performance counters. Its cycles divide the node's dynamic power,
 * and modules read the rest from here. */
#ifndef SJOULE_PERF_COUNTERS_H
#define SJOULE_PERF_COUNTERS_H

#include "accounting/sensors/perf/pmu.h"

struct job;
struct jobs;
struct node;
struct step;

/* All zeros is a job that wants none. */
struct perf_counters {
    bool are_wanted;
    bool steer;       /* frequency control goes by them, so it needs more of them all the time */
    int64_t tried_at; /* when they were opened or found impossible; 0 until then */
    struct pmu *pmu;  /* or NULL */
    struct errmsg failure; /* why not */
    struct idset cpus;
    bool is_confined; /* the job runs only on those CPUs */

    struct pmu_counts counts;
    int64_t read_at;
    bool are_its_own; /* the gains at the last read were the job's alone */

    bool is_settled;              /* whatever can be opened has been */
    bool counts_cpus;             /* and so counts whatever else runs on them */
    int64_t cgroup_inode;         /* of the folder that it counts otherwise */
    struct pmu_counts unrecorded; /* `is_sampled` if any of the gain was */

    int64_t look_at;      /* for a profiler among the job's processes */
    int64_t yields_until; /* since one was seen */
};

void perf_counters_note_step(struct job *job, const struct step *step);
/* At each sample. Those that are open are read only if `reads` is set. */
void perf_counters_sample(struct jobs *jobs, const struct node *node, int64_t now, bool reads);
/* At each turn of the loop. Returns when the sampled events next need one, or NEVER. */
int64_t perf_counters_take_turns(struct jobs *jobs, int64_t now);
/* The last read, at the job's end. */
void perf_counters_finish(struct job *job, int64_t now);
void perf_counters_close(struct perf_counters *counters);

/* The gains that are not yet on record, by name. */
json_t *perf_counters_save(const struct perf_counters *counters);
/* The names of those that are estimates, as an array. */
json_t *perf_counters_sampled(const struct perf_counters *counters);
void perf_counters_restore(struct perf_counters *counters, const json_t *saved);

#endif
