/* allocation.h - what each job and step holds and does in one interval */
#ifndef SJOULE_ALLOCATION_H
#define SJOULE_ALLOCATION_H

#include "accounting/ledger/ledger.h"

enum { MOST_ZONES = 16 };

/* A zone is the cores under one socket's meters. With no such meters, the node is one zone. */
struct step_hold {
    struct ledger_step *step;
    double cores[MOST_ZONES]; /* a core that several steps hold counts in part */
    double cpu_us[MOST_ZONES];
};

struct job_hold {
    struct ledger_job *job;
    unsigned gpu_weight;
    bool paused;
    bool whole_node; /* it holds every core, and no other job is there */
    double cores[MOST_ZONES];
    double cpu_us[MOST_ZONES];
    double memory; /* its share of the node's, from 0 to 1 */
    struct step_hold *steps;
    size_t step_count;
};

struct allocation {
    struct job_hold *jobs;
    size_t job_count;
    size_t most_steps; /* of any one job */
    int zones;
    double zone_cores;
    double load;
    unsigned gpu_holders[MOST_GPUS]; /* the sum of its holders' weights */
    unsigned gpu_sizes[MOST_GPUS];   /* the same with the shards that no job holds */
    bool has_gpus;                   /* some job holds one */
};

void allocation_survey(const struct ledger *ledger, int64_t from, int64_t to,
                       struct allocation *out);
void allocation_clear(struct allocation *allocation);

/* The zone that a meter covers, or -1 for all. */
int allocation_zone(const struct ledger *ledger, const struct allocation *allocation,
                    const struct meter_info *meter);
/* values[zone], or the sum of all for -1. */
double in_zone(const double values[MOST_ZONES], int zone);

#endif
