#include "accounting/models/stats.h"

#include "common/util.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_rng.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EXACT = 50, RESAMPLES = 1000, HALVINGS = 100 };

static int by_size(const void *a, const void *b)
{
    return ascending(&(double){fabs(*(const double *)a)}, &(double){fabs(*(const double *)b)});
}

double stats_quantile(double *values, size_t count, double share)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    return gsl_stats_quantile_from_sorted_data(values, 1, count, share);
}

/* The mean of a pair that has this place among all pairs' means. Bisection finds it without
 * listing the pairs. */
static double pair_mean_at(const double *sorted, size_t count, size_t place)
{
    double low = sorted[0] - 1;
    double high = sorted[count - 1];

    for (int halving = 0; halving < HALVINGS; halving++) {
        double middle = (low + high) / 2;
        size_t at_most = 0;

        for (size_t i = 0, end = count; i < end; i++) {
            while (end > i && (sorted[i] + sorted[end - 1]) / 2 > middle)
                end--;
            at_most += end - i;
        }
        *(at_most > place ? &high : &low) = middle;
    }
    return fabs(high) < 1e-15 ? 0 : high;
}

static double hodges_lehmann(double *values, size_t count)
{
    size_t pairs = count * (count + 1) / 2;

    if (count == 0)
        return 0;
    qsort(values, count, sizeof *values, ascending);
    return (pair_mean_at(values, count, (pairs - 1) / 2) + pair_mean_at(values, count, pairs / 2)) /
           2;
}

/* The chance that the ranks with a positive sign sum to `sum` or less. Both are doubled, so that
 * shared ranks are whole. */
static double chance_of_at_most(const size_t *ranks, size_t count, size_t sum)
{
    if (count > MOST_EXACT) {
        double mean = 0;
        double variance = 0;

        for (size_t i = 0; i < count; i++) {
            mean += (double)ranks[i] / 2;
            variance += (double)ranks[i] * (double)ranks[i] / 4;
        }
        return gsl_cdf_gaussian_P((double)sum + 1 - mean, sqrt(variance));
    }

    double chance[MOST_EXACT * (MOST_EXACT + 1) + 1] = {1};
    double total = 0;

    for (size_t i = 0; i < count; i++) {
        for (size_t s = sum + 1; s-- > 0;)
            chance[s] = (chance[s] + (s >= ranks[i] ? chance[s - ranks[i]] : 0)) / 2;
    }
    for (size_t s = 0; s <= sum; s++)
        total += chance[s];
    return total;
}

struct signed_ranks stats_signed_ranks(const double *differences, size_t count)
{
    struct signed_ranks result = {0};
    AUTO_FREE double *kept = xcalloc(count, sizeof *kept);
    AUTO_FREE size_t *ranks = xcalloc(count, sizeof *ranks);
    size_t positive = 0;
    size_t n = 0;

    for (size_t i = 0; i < count; i++) {
        if (differences[i] != 0)
            kept[n++] = differences[i];
    }
    qsort(kept, n, sizeof *kept, by_size);
    for (size_t first = 0, end = 0; first < n; first = end) {
        while (end < n && fabs(kept[end]) == fabs(kept[first]))
            end++;
        for (size_t i = first; i < end; i++) {
            ranks[i] = first + 1 + end;
            positive += kept[i] > 0 ? ranks[i] : 0;
            result.above += kept[i] > 0;
        }
    }
    result.below = n - result.above;
    result.positive_sum = (double)positive / 2;
    result.p_below = chance_of_at_most(ranks, n, positive);
    result.p_two_sided =
        fmin(1, 2 * chance_of_at_most(ranks, n, MIN(positive, n * (n + 1) - positive)));
    memcpy(kept, differences, count * sizeof *kept);
    result.hodges_lehmann = hodges_lehmann(kept, count);
    return result;
}

void stats_holm(double *p_values, size_t count)
{
    AUTO_FREE size_t *order = xcalloc(count, sizeof *order);
    double highest = 0;

    gsl_sort_index(order, p_values, 1, count);
    for (size_t i = 0; i < count; i++) {
        highest = fmax(highest, fmin(1, (double)(count - i) * p_values[order[i]]));
        p_values[order[i]] = highest;
    }
}

struct grouped {
    double value; /* first, for ascending() */
    int group;
};

/* The quantile of the values when each group is there `times` over, and there are `total` in all.
 */
static double repeated_quantile(const struct grouped *sorted, const size_t *times, size_t total,
                                double share)
{
    double place = share * (double)(total - 1);
    size_t passed = times[sorted->group];

    while (passed <= (size_t)place)
        passed += times[(++sorted)->group];

    double below = sorted->value;

    while (passed <= (size_t)ceil(place))
        passed += times[(++sorted)->group];
    return below + (sorted->value - below) * (place - floor(place));
}

void stats_bootstrap(const double *values, const int *group_of, size_t count, int groups,
                     const double *shares, struct interval *out, size_t share_count)
{
    AUTO_FREE struct grouped *sorted = xcalloc(count, sizeof *sorted);
    AUTO_FREE size_t *sizes = xcalloc((size_t)groups, sizeof *sizes);
    AUTO_FREE size_t *times = xcalloc((size_t)groups, sizeof *times);
    AUTO_FREE double *draws = xcalloc(share_count * RESAMPLES, sizeof *draws);
    gsl_rng *random = gsl_rng_alloc(gsl_rng_taus2);

    for (size_t i = 0; i < count; i++) {
        sorted[i] = (struct grouped){values[i], group_of[i]};
        sizes[group_of[i]]++;
        times[group_of[i]] = 1;
    }
    qsort(sorted, count, sizeof *sorted, ascending);
    for (size_t k = 0; k < share_count; k++)
        out[k].value = repeated_quantile(sorted, times, count, shares[k]);
    for (size_t draw = 0; draw < RESAMPLES;) {
        size_t total = 0;

        memset(times, 0, (size_t)groups * sizeof *times);
        for (int i = 0; i < groups; i++) {
            size_t group = gsl_rng_uniform_int(random, (unsigned long)groups);

            times[group]++;
            total += sizes[group];
        }
        for (size_t k = 0; total > 0 && k < share_count; k++)
            draws[k * RESAMPLES + draw] = repeated_quantile(sorted, times, total, shares[k]);
        draw += total > 0;
    }
    for (size_t k = 0; k < share_count; k++) {
        out[k].low = stats_quantile(&draws[k * RESAMPLES], RESAMPLES, 0.025);
        out[k].high = stats_quantile(&draws[k * RESAMPLES], RESAMPLES, 0.975);
    }
    gsl_rng_free(random);
}
