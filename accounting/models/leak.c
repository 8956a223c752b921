/* leak.c - tell a column that was worked out from the elapsed time, whatever its title */
#include "accounting/models/runtime_fit.h"

#include "common/util.h"

#include <math.h>

enum { LEAST_JOBS = 8, MOST_JOBS = 256 };

/* A ratio is fixed if it varies by less than this, and by far less than times and efficiencies. */
#define MOST_SPREAD 0.03
#define MOST_SHARE 0.1

/* Of log(figure `of` / figure `per` x time to that power), from the 10th to the 90th percentile.
 * NAN if too few jobs have both. */
static double spread(const struct runtime_table *table, int of, int per, int power)
{
    double logs[MOST_JOBS];
    size_t count = 0;

    for (size_t job = 0; job < table->count; job += table->count / MOST_JOBS + 1) {
        const double *figures = runtime_figures(table, job);

        logs[count] = log(figures[of] / figures[per]) + power * log(table->time_s[job]);
        count += isfinite(logs[count]) ? 1 : 0;
    }
    if (count < LEAST_JOBS)
        return NAN;
    return stats_quantile(logs, count, 0.9) - stats_quantile(logs, count, 0.1);
}

bool leak_shows_time(const struct runtime_table *table, int column)
{
    double most =
        fmin(MOST_SPREAD, MOST_SHARE * fmin(spread(table, FIGURE_ONE, FIGURE_ONE, 1),
                                            spread(table, FIGURE_ONE, FIGURE_IDEAL_S, 1)));

    if (spread(table, column, FIGURE_ONE, -1) < most ||
        spread(table, column, FIGURE_CORES, -1) < most)
        return true;
    for (int other = 0; other < table->width; other++) {
        if (spread(table, column, other, 1) < most)
            return true;
    }
    return false;
}
