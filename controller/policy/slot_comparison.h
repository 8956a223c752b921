/* slot_comparison.h - measure loss and saving by comparing slots with the hold around them.
 *
 * Samples gather into a stretch: a frame, or the part of one that lay in one phase. Its time is
 * booked when it closes, and its energy when the last of that has come. */
#ifndef SJOULE_SLOT_COMPARISON_H
#define SJOULE_SLOT_COMPARISON_H

#include "controller/policy/behaviour.h"
#include "controller/policy/budget.h"

/* A frame, and the 40 seconds for which its energy is awaited. */
enum { MOST_SPANS = 256 };

enum role {
    ROLE_HOLD,
    ROLE_TEST,    /* a probe or a reference slot */
    ROLE_WAITED,  /* in the phase, but no evidence */
    ROLE_UNKNOWN, /* in no phase, or across a change */
};

struct span {
    int64_t to;
    double seconds;
    double settled_s; /* its last part, after a change of clock has taken effect */
    double rate;      /* in that part */
    double whole_rate;
    double joules; /* NAN until they come */
    double lost_s;
    int rung;
    int phase;
    enum role role;
    bool ends_stretch;
};

struct slot_comparison {
    struct phases *phases;
    struct budget *budget;
    struct span spans[MOST_SPANS];
    /* These count spans from the job's start, and never decrease in this order. */
    int64_t energy_from;
    int64_t open_from;
    int64_t count;
    int64_t noted; /* the first that may yet get its energy */
    struct noise power_noise;
    double misfit; /* the recent mean square of surprises: above 1 if noise is understated */
    bool metered;
    double watts; /* the latest */
};

void slot_comparison_start(struct slot_comparison *comparison, struct phases *phases,
                           struct budget *budget);
void slot_comparison_add(struct slot_comparison *comparison, struct span span);
/* Returns whether the stretch contradicted its phase's curves, which then start again. */
bool slot_comparison_close(struct slot_comparison *comparison);
/* A phase has begun. The span across the change was booked at its worst case, and is now known to
 * have lost something between what the two phases lose. */
void slot_comparison_bridge(struct slot_comparison *comparison, struct phase *next);
void slot_comparison_note_energy(struct slot_comparison *comparison, int64_t from, int64_t to,
                                 double joules);

/* The budget, with what is not yet booked taken from the curves. */
struct budget slot_comparison_outlook(const struct slot_comparison *comparison);

#endif
