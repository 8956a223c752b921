/* burst.h - extra readings just after a mark. They catch each meter's next updates, and so date the
 * energy at a phase's edge to within an update, however slow the usual sampling is. */
#ifndef SJOULE_BURST_H
#define SJOULE_BURST_H

#include "accounting/ledger/ledger.h"

/* All zeros has seen no mark, and has its whole budget. */
struct burst {
    bool is_on;
    int64_t edge;       /* the latest */
    int64_t counted_at; /* the last reading that was charged */
    int64_t paid_until; /* each reading moves this on, and it may be only so far ahead */
};

void burst_note_edge(struct burst *burst, int64_t at);
/* When the reading after one at `sampled_at` is due, or NEVER. */
int64_t burst_due(struct burst *burst, const struct ledger *ledger, int64_t sampled_at);
/* The time from which the burst may still move the meters' points, or NEVER. */
int64_t burst_unsettled_from(const struct burst *burst);

/* How finely the coarsest meter resolves the time at which the ledger is open. */
int64_t burst_resolution(const struct ledger *ledger, int64_t at);

#endif
