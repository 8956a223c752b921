/* division.h - the weights by which one meter's energy in one interval is divided */
#ifndef SJOULE_DIVISION_H
#define SJOULE_DIVISION_H

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/nesting.h"
#include "accounting/ledger/split.h"

struct division {
    const struct ledger *ledger;
    const struct allocation *allocation;
    int64_t from;
    int64_t time;
    struct split jobs;  /* the last party is idle */
    struct split parts; /* of one job: its steps and then its rest, or its GPUs */

    /* The meter that is being divided. */
    enum component component;
    int zone;
    double cores_weight; /* 1 if it follows cores alone, 0 if GPUs alone */
    struct gpu_share gpus;
    int gpu_end; /* past the last GPU that it covers */
};

void division_open(struct division *division, const struct ledger *ledger,
                   const struct allocation *allocation, int64_t from, int64_t to);
void division_close(struct division *division);

/* Each chooses what is divided, and fills in the weights of `jobs`. */
void division_of_meter(struct division *division, int index, const struct portion *portion);
void division_of_hidden_gpus(struct division *division, const struct hidden_gpus *hidden);

/* Each fills in the weights of `parts`. */
void division_among_steps(struct division *division, const struct job_hold *hold);
void division_among_gpus(struct division *division, const struct job_hold *hold);

/* How long a job's own work kept one of the meter's GPUs busy, or -1 if that cannot be told. */
double division_own_busy_us(const struct division *division, const struct job_hold *hold, int gpu);

#endif
