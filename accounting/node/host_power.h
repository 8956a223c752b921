/* host_power.h - the load and the metered power of a node's host, which is all but its GPUs */
#ifndef SJOULE_HOST_POWER_H
#define SJOULE_HOST_POWER_H

#include "accounting/ledger/series.h"
#include "accounting/node/power_model.h"
#include "accounting/sensors/processor.h"
#include "common/meter_info.h"

struct node;

/* One end of a window. */
struct load_mark {
    int64_t at;
    bool known;
    struct os_counts counts;
    int64_t clock_khz; /* or 0 */
};

struct power_mark {
    int meter_count;
    struct point points[MOST_METERS];
};

/* The clock is read only if `cpus` is over 0. */
void load_mark_take(struct load_mark *mark, int root_fd, int cpus, int64_t now);
/* False, with all of *load unknown, if either mark is or no tick has passed. */
bool load_between(const struct load_mark *from, const struct load_mark *to, struct os_load *load);

void power_mark_take(struct power_mark *mark, const struct node *node);
/* The host's mean watts since the mark. NAN unless its meters all worked throughout. */
double host_power_since(const struct node *node, const struct power_mark *mark);
/* The same from the watts of each meter, in the ledger's order. */
double host_power_of(const struct node *node, const double watts[MOST_METERS]);
/* "node" or "parts": what that power covers. */
const char *host_power_scope(const struct node *node);

#endif
