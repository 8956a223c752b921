/* job_control.h - run the frequency policy for one job: counters in, cpufreq out, and the ledger's
 * energy in between. Times are the ledger's. sjouled and `sjoule run` share this. */
#ifndef SJOULE_JOB_CONTROL_H
#define SJOULE_JOB_CONTROL_H

#include "accounting/ledger/ledger.h"
#include "accounting/sensors/perf/pmu.h"
#include "controller/actuators/cpufreq.h"

struct governor;

struct governor_setup {
    const struct config *config;
    const struct ledger *ledger;
    const struct ledger_job *job;
    struct pmu *pmu; /* stays the caller's, and must outlast governor_stop() */
    const struct idset *cpus;
    struct cpufreq_memory *memory;
    const char *journal;
    double keep;
    bool dry_run;
    int nodes;
    uint64_t seed;
};

/* pmu_open() on a set of CPUs. */
struct pmu *governor_open_counters(int root_fd, const struct idset *cpus, const char *cgroup,
                                   struct errmsg *err);

/* Fails as cpufreq_open() does. */
struct governor *governor_open(const struct governor_setup *setup, struct errmsg *err);
/* Stops it first, if need be. Accepts NULL. */
void governor_close(struct governor *governor);

/* When governor_step() is next due, or NEVER. */
int64_t governor_due(const struct governor *governor);
/* Call it just after the meters were read and ledger_note_sample(now). It does nothing before it
 * is due. A write that fails stops the governor. */
void governor_step(struct governor *governor, int64_t now, int64_t wall_offset);

/* While held, as for a suspension, the CPUs run at full speed. */
void governor_hold(struct governor *governor, bool held);
void governor_set_deadline(struct governor *governor, int64_t unix_us);
/* For good. Restores the CPUs, or with `give_way` leaves them to another controller. The reason,
 * if not NULL, goes into the evidence. */
void governor_stop(struct governor *governor, const char *reason, bool give_way);

/* The ledger must not close past this time, which may be NEVER, without a call of
 * governor_note_closed() when it has reached it. */
int64_t governor_boundary(const struct governor *governor);
void governor_note_closed(struct governor *governor);

/* The policy's, and "cpu_s": the controller's own CPU time. */
json_t *governor_evidence(const struct governor *governor);
json_t *governor_take_log(struct governor *governor);

#endif
