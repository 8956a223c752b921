/* agreement.h - check a meter's energy counter against its own power readings */
#ifndef SJOULE_AGREEMENT_H
#define SJOULE_AGREEMENT_H

#include "accounting/ledger/series.h"

/* All zeros is a counter that has not been compared. */
struct agreement {
    bool disagrees;
    bool has_agreed;
    double counter_w; /* these two are of the last disagreement */
    double reading_w;

    /* The span that is being compared, and how many in a row went against the verdict. */
    struct point from;
    double least_w;
    double most_w;
    int contrary;

    /* Since the reading last changed. */
    double same_w;
    double first_counter_w;
    bool is_stuck;
};

/* Takes a power reading and the counter's series as it stands after the same read. `is_steady` is
 * false where the load is known to come in bursts, which single readings can miss. */
void agreement_note(struct agreement *agreement, const struct series *energy, double watts,
                    bool is_steady);

#endif
