/* cpufreq.h - cap the frequency of the CPUs that one job owns.
 *
 * Only scaling_max_freq is written. Every driver honours it under every governor, so one file is
 * all that there is to restore. */
#ifndef SJOULE_CPUFREQ_H
#define SJOULE_CPUFREQ_H

#include "common/config.h"
#include "common/idset.h"
#include "controller/policy/policy.h"

struct cpufreq;

/* The highest limit that each CPU's policy has shown. A limit reads as what the kernel now allows,
 * so one that is lower may be a passing throttle, which restoring it would make permanent.
 * All zeros is none seen. */
struct cpufreq_memory {
    int khz[IDSET_SIZE];
};

void cpufreq_remember(const char *sys_root, struct cpufreq_memory *memory);

/* All the CPUs that are online. */
void cpufreq_online_cpus(const char *sys_root, struct idset *cpus);

/* Fails, with a reason for the job's user, unless `cpus` is whole policies and whole cores with a
 * choice of frequencies. errno is EAGAIN if it may work later. Fills in setup's states. `journal`
 * names the file for journal_restore(). Writes nothing. */
struct cpufreq *cpufreq_open(const struct config *config, const struct idset *cpus,
                             struct cpufreq_memory *memory, const char *journal,
                             struct policy_setup *setup, struct errmsg *err);
/* Restores nothing. */
void cpufreq_close(struct cpufreq *cpufreq);

int cpufreq_set(struct cpufreq *cpufreq, int khz, struct errmsg *err);
/* Puts all back and drops the journal. The next cpufreq_set() begins a new one. */
int cpufreq_restore(struct cpufreq *cpufreq, struct errmsg *err);
/* Another controller has begun. Lifts only the caps that are still ours, and leaves the journal,
 * since the other will put back what it found when it ends. */
void cpufreq_give_way(struct cpufreq *cpufreq);

#endif
