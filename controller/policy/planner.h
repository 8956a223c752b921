/* planner.h - what to hold and what to probe in the next frame */
#ifndef SJOULE_PLANNER_H
#define SJOULE_PLANNER_H

#include "controller/policy/behaviour.h"
#include "controller/policy/budget.h"
#include "controller/policy/schedule.h"

struct planner {
    const struct ladder *ladder;
    const struct budget *budget;
    double reference_variance; /* of the logarithm of the rate that one reference slot shows */
    uint64_t seed;
    int nodes;
    double owed_slots; /* to the slower state of an alternation */
    bool metered;
};

/* Plans the frame that has the slot in it. `age_s` is the job's. */
struct frame planner_plan(struct planner *planner, const struct phase *phase, int64_t slot,
                          double age_s);

#endif
