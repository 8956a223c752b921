/* module.h - frequency control for each job that asks for it */
#ifndef SJOULE_DVFS_MODULE_H
#define SJOULE_DVFS_MODULE_H

#include "accounting/node/jobs.h"

extern const struct module dvfs_module;

/* The nodes that change frequency in step with this one, itself included, and their seed. */
struct grid {
    int nodes;
    uint64_t seed;
};

struct grid dvfs_grid(const struct job *job);

#endif
