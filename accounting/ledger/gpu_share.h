/* gpu_share.h - which of Slurm's GPUs a meter covers, and how busy they were in one interval */
#ifndef SJOULE_GPU_SHARE_H
#define SJOULE_GPU_SHARE_H

#include "accounting/ledger/ledger.h"

/* By GRES index. */
struct gpu_share {
    double slice[MOST_GPUS];   /* from 0 to 1; 0 if the meter does not cover it */
    double busy_us[MOST_GPUS]; /* its busy time, weighted by its slice */
    bool tells_activity;       /* if not, each GPU counts as busy throughout */
};

void gpu_share_find(const struct ledger *ledger, int meter, int64_t from, int64_t to,
                    struct gpu_share *out);

/* The busy share, from 0 to 1, of what the meter covers. */
double gpu_share_load(const struct gpu_share *share, int64_t time);

/* Whether the meter covers any of these GPUs. */
bool gpu_share_meets(const struct gpu_share *share, const struct idset *gpus);
void gpu_share_count(const struct idset *gpus, unsigned weight, unsigned holders[MOST_GPUS]);

#endif
