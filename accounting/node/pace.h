/* pace.h - whether a node is so steady that it may be sampled less often. No I/O and no clock.
 * docs/sampling.md gives the rules. */
#ifndef SJOULE_PACE_H
#define SJOULE_PACE_H

#include "accounting/ledger/ledger.h"

/* Two of these, and the lag, are within the time for which a live reading is good. */
#define SPARSE_PERIOD (4500 * MILLISECOND)
/* A sparse sample is booked at once, up to this long before it. Every meter has got so far, and a
 * hook has had the time to leave its event. */
#define SPARSE_LAG (250 * MILLISECOND)

struct pace_level;

/* All zeros is a node that is sampled densely. */
struct pace {
    bool is_sparse;
    bool is_unchanged;    /* it is sparse, and the last two samples were nearly the same */
    int64_t steady_since; /* 0 if nothing is being compared */
    int64_t looked_at;
    struct pace_level *levels;
    size_t count;
};

/* Call it after each sample. It sets `is_sparse`. */
void pace_follow(struct pace *pace, const struct ledger *ledger, int64_t now);
/* Something has happened, so the node must prove steady anew. This frees all that it holds. */
void pace_reset(struct pace *pace);

#endif
