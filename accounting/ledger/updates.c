#include "accounting/ledger/updates.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>

enum { LEAST_INTERVALS = 3, REFINEMENTS = 4 };

/* A sensor's own jitter, as a share of its interval. */
#define JITTER 0.15
/* Shares of all intervals. */
#define MANY 0.15
#define FEW 0.02

void updates_note(struct updates *updates, int64_t at, double value)
{
    if (updates->reads++ > 0 && value != updates->value) {
        int64_t time = at - updates->changed_at;

        /* The first value's age is not known. */
        if (updates->changes++ > 0 && time > 0) {
            int bin = MIN((int)(log2((double)time) * UPDATE_BINS_PER_OCTAVE), UPDATE_BINS - 1);

            updates->bins[bin].count++;
            updates->bins[bin].time += time;
            updates->bins[bin].poll += at - updates->read_at;
        }
        updates->changed_at = at;
    }
    updates->value = value;
    updates->read_at = at;
}

/* Of the intervals from `least` to `most`. */
struct cluster {
    double count;
    double mean;
    double poll;
};

static struct cluster cluster_of(const struct updates *updates, double least, double most)
{
    struct cluster sums = {0};

    for (int i = 0; i < UPDATE_BINS; i++) {
        double count = (double)updates->bins[i].count;
        double time = (double)updates->bins[i].time;

        if (time >= least * count && time <= most * count) {
            sums.count += count;
            sums.mean += time;
            sums.poll += (double)updates->bins[i].poll;
        }
    }
    return (struct cluster){sums.count, sums.mean / MAX(sums.count, 1),
                            sums.poll / MAX(sums.count, 1)};
}

/* An update that repeats the value makes a multiple of the interval, and a late read makes one
 * long and one short. So start from the lower quartile, and take the mean of what lies within one
 * poll of it: the reads round each interval up or down by that much, and the mean undoes it. */
struct update_interval updates_interval(const struct updates *updates)
{
    struct cluster all = cluster_of(updates, 0, (double)NEVER);
    struct cluster usual = all;
    double reach = 0;
    int64_t count = 0;

    for (int i = 0; (double)count * 4 < all.count; i++) {
        count += updates->bins[i].count;
        usual.mean = (double)updates->bins[i].time / (double)MAX(updates->bins[i].count, 1);
    }
    for (int round = 0; round < REFINEMENTS; round++) {
        reach = usual.poll + JITTER * usual.mean;
        usual = cluster_of(updates, usual.mean - reach, usual.mean + reach);
    }
    if (usual.count < LEAST_INTERVALS)
        return (struct update_interval){NAN, false};

    /* A fast sensor with coarse steps repeats its value by chance: for one read, or for many. */
    struct cluster single = cluster_of(updates, 0, 1.5 * all.poll);
    struct cluster several = cluster_of(updates, 2.5 * all.poll, (double)NEVER);

    if (single.count > MANY * all.count && several.count > FEW * all.count)
        return (struct update_interval){single.mean / 1e6, true};
    return (struct update_interval){usual.mean / 1e6, usual.mean < (1 + 2 * JITTER) * usual.poll};
}
