/* accept_trial.h - run the acceptance test's stages on a node, and leave it as it was */
#ifndef SJOULE_ACCEPT_TRIAL_H
#define SJOULE_ACCEPT_TRIAL_H

#include "accounting/cli/shared/switched_load.h"
#include "accounting/node/node.h"
#include "controller/actuators/cpufreq.h"

struct trial {
    const struct config *config;
    json_t *record; /* accept_judge.h describes it */
    struct node *node;
    struct idset cpus;

    struct load spinners;
    struct load command;
    int cleaner_fd;

    struct limits *cpufreq; /* or NULL, with the reason in `no_cpufreq` */
    struct policy_setup states;
    struct errmsg no_cpufreq;
};

/* Fails, and says what to do, if a job is running on the node. */
int trial_check_idle(const struct config *config, struct errmsg *err);
/* Returns the record, or NULL. `command` may be NULL. It comes before any thread is started. */
json_t *trial_run(const struct config *config, int64_t duration, const char *const *command,
                  struct errmsg *err);

/* `folder` must be new or empty. The record's messages lose their paths. */
int accept_save(const struct config *config, json_t *record, const char *folder,
                struct errmsg *err);
json_t *accept_load(const char *folder, struct errmsg *err);

/* For the stages. */
int trial_start_load(struct trial *trial, struct errmsg *err);
/* Keeps the load going meanwhile. Fails if it breaks, a signal comes or a job begins. */
int trial_wait(struct trial *trial, int64_t time, struct errmsg *err);

/* The stages, in order. Each takes about `time` and adds to the record. The first starts the load
 * half way. What is wrong with the node is recorded, so they fail only as trial_wait() does. */
int trial_meters(struct trial *trial, int64_t time, struct errmsg *err);
int trial_clock(struct trial *trial, int64_t time, struct errmsg *err);
int trial_perf(struct trial *trial, int64_t time, struct errmsg *err);

#endif
