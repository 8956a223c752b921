#include "accounting/ledger/gpu_use.h"

#include "common/clock.h"
#include "common/util.h"

#include <string.h>

/* Utilisation lags the work by a second, and a job's end is booked before the next window. */
#define REACH (2 * SECOND)

void gpu_uses_add(struct gpu_uses *uses, const struct gpu_use *use)
{
    uses->items = xrealloc(uses->items, uses->count + 1, sizeof *use);
    uses->items[uses->count++] = *use;
}

struct gpu_uses gpu_uses_at(const struct gpu_uses *uses, int64_t at)
{
    size_t end = uses->count;

    while (end > 0 && uses->items[end - 1].from > at)
        end--;
    if (end == 0 || at >= uses->items[end - 1].to + REACH)
        return (struct gpu_uses){NULL, 0};

    size_t first = end - 1;

    while (first > 0 && uses->items[first - 1].from == uses->items[first].from)
        first--;
    return (struct gpu_uses){uses->items + first, end - first};
}

void gpu_uses_forget(struct gpu_uses *uses, int64_t at)
{
    size_t old = 0;

    while (old < uses->count && uses->items[old].to + REACH <= at)
        old++;
    if (old == 0)
        return;
    uses->count -= old;
    memmove(uses->items, uses->items + old, uses->count * sizeof *uses->items);
}

double gpu_uses_share(const struct gpu_uses *window, int64_t job, const int64_t *step)
{
    double share = 0;

    for (EACH_OF(use, window->items, window->count)) {
        if (use->job == job && (!step || use->step == *step))
            share += use->share;
    }
    return share;
}
