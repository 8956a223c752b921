/* settling.h - how long a change of clock takes, and so how much of the next sample is no evidence.
 *
 * The first sample after a change is read in two parts. The clock that the first part shows lies
 * between the old one and the new one, which tells when the change came. */
#ifndef SJOULE_SETTLING_H
#define SJOULE_SETTLING_H

#include "controller/policy/policy.h"

struct settling {
    double delay_s;  /* the recent mean */
    double spread_s; /* and the mean distance from it */
    double weight;
    double last_khz; /* delivered in the last settled sample; NAN if unknown */
};

void settling_start(struct settling *settling);
/* When to read the first part. */
int64_t settling_time(const struct settling *settling);
/* Whether too little of a slot is left once a change has settled. */
bool settling_is_too_slow(const struct settling *settling);

/* Takes each settled sample. `first` is the part before it, unless `first_s` is 0.
 * `expected_khz` is the clock that the order should give, or NAN. */
void settling_note(struct settling *settling, const struct policy_sample *first, double first_s,
                   const struct policy_sample *settled, double expected_khz);

#endif
