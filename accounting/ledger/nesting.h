/* nesting.h - the energy of each meter in an interval, with nothing counted twice */
#ifndef SJOULE_NESTING_H
#define SJOULE_NESTING_H

#include "accounting/ledger/ledger.h"

struct portion {
    bool known;
    bool estimated;      /* by the model, for want of a meter or of its reading */
    bool integrated;     /* from power readings, not from a counter */
    int64_t gross_uj;    /* with the meters inside it */
    int64_t own_uj;      /* without them; these add up to the node */
    int64_t baseline_uj; /* the part of own_uj that the node draws when idle */
};

struct nesting {
    struct portion portions[MOST_METERS];
    bool whole_node; /* a figure for the whole node is among them */
    int64_t covered_us;
    int64_t late_uj; /* a counter has just bridged time that was closed without it */
};

/* Whether a meter's own energy is the host's, which the estimate is of, and not an accelerator's.
 */
bool nesting_is_host(const struct meter_info *meter);
/* Whether the node's meters cover what its estimate does, so that one can stand for the other. */
bool nesting_matches_estimate(const struct ledger *ledger);

/* `load` is the busy share of the node's cores, from 0 to 1. Moves the meters' marks on, so it is
 * called once for each interval, in order. */
void nesting_measure(struct ledger *ledger, int64_t from, int64_t to, double load,
                     struct nesting *out);

/* interval.c, for ledger.c alone: books one interval in which no holder changes. */
void interval_book(struct ledger *ledger, int64_t from, int64_t to);

#endif
