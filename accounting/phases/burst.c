#include "accounting/phases/burst.h"

#include "common/util.h"

#include <stdlib.h>

/* The longer a meter takes to show its updates, the less exactly they need to be dated. */
#define SHORTEST_PERIOD (3 * MILLISECOND / 2)
#define LONGEST_PERIOD (8 * MILLISECOND)
#define PERIODS_IN_A_WAIT 16
/* Three updates of NVML's or Cray's. */
#define LONGEST_WAIT (350 * MILLISECOND)
#define LONGEST_DELAY SECOND
/* In the long run a job gets 50 readings a second, and it can save up 5,000. */
#define PRICE (20 * MILLISECOND)
#define CREDIT (100 * SECOND)

/* The age of the first shows only from the two that follow. */
enum { POINTS_WANTED = 3 };

void burst_note_edge(struct burst *burst, int64_t at)
{
    burst->is_on = true;
    burst->edge = at;
}

/* The time until this meter wants its next reading, or NEVER. */
static int64_t period_for(const struct meter *meter, int64_t edge, int64_t now)
{
    const struct series *energy = &meter->energy;
    int64_t waited = now - edge - MIN(meter->info.delay_us, LONGEST_DELAY);

    if (meter->info.estimated || meter->info.update_us || waited > LONGEST_WAIT ||
        (energy->count >= POINTS_WANTED &&
         energy->points[energy->count - POINTS_WANTED].at >= edge))
        return NEVER;
    return MIN(MAX(llabs(waited) / PERIODS_IN_A_WAIT, SHORTEST_PERIOD), LONGEST_PERIOD);
}

int64_t burst_due(struct burst *burst, const struct ledger *ledger, int64_t sampled_at)
{
    int64_t period = sampled_at < burst->edge ? SHORTEST_PERIOD : NEVER;

    if (!burst->is_on)
        return NEVER;
    if (sampled_at > burst->counted_at) {
        burst->counted_at = sampled_at;
        burst->paid_until =
            MIN(MAX(burst->paid_until, sampled_at) + PRICE, sampled_at + CREDIT + PRICE);
    }
    for (int i = 0; i < ledger->meter_count; i++)
        period = MIN(period, period_for(&ledger->meters[i], burst->edge, sampled_at));
    burst->is_on = period != NEVER;
    if (!burst->is_on)
        return NEVER;
    return MAX(sampled_at + period, burst->paid_until - CREDIT);
}

int64_t burst_unsettled_from(const struct burst *burst)
{
    return burst->is_on ? burst->counted_at - 2 * LONGEST_WAIT : NEVER;
}

/* A reading just after the edge is as good as the readings that follow it are close. */
static int64_t spacing_at(const struct series *series, int64_t at)
{
    const struct point *before = series_before(series, at);
    int64_t next = series_next_point(series, at);
    int64_t later = series_next_point(series, next);

    if (!before || next == NEVER)
        return 0;
    return MIN(next - before->at, later == NEVER ? NEVER : MAX(later - next, next - at));
}

int64_t burst_resolution(const struct ledger *ledger, int64_t at)
{
    /* An estimate follows CPU time, which is read no more often. */
    const int64_t finest_estimate = 100 * MILLISECOND;
    int64_t coarsest = 0;

    for (EACH_OF(meter, ledger->meters, ledger->meter_count))
        coarsest = MAX(coarsest, meter->info.estimated
                                     ? MAX(spacing_at(&ledger->samples, at), finest_estimate)
                                     : MAX(spacing_at(&meter->energy, at), meter->info.update_us));
    return coarsest;
}
