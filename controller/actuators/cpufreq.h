/* cpufreq.h - cap the frequency of the CPUs that one job owns.
 *
 * Only scaling_max_freq is written. Every driver honours it under every governor, so one file is
 * all that there is to restore. */
#ifndef SJOULE_CPUFREQ_H
#define SJOULE_CPUFREQ_H

#include "common/config.h"
#include "common/idset.h"
#include "controller/actuators/limits.h"
#include "controller/policy/policy.h"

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
struct limits *cpufreq_open(const struct config *config, const struct idset *cpus,
                            struct cpufreq_memory *memory, const char *journal,
                            struct policy_setup *setup, struct errmsg *err);

/* For a command that wants the whole machine. Fails if anything else may be using its CPUs.
 * Otherwise it lists them, and names a journal. */
int cpufreq_claim_machine(const struct config *config, struct idset *cpus, char *journal,
                          size_t size, struct errmsg *err);

#endif
