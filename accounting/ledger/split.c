#include "accounting/ledger/split.h"

#include "common/util.h"

#include <stdlib.h>

void apportion(int64_t amount, const double *weights, size_t count, int64_t *shares)
{
    size_t last = count - 1;
    double total = 0;
    double sum = 0;
    int64_t given = 0;

    for (size_t i = 0; i < count; i++) {
        if (weights[i] > 0) {
            total += weights[i];
            last = i;
        }
    }
    /* Rounding the running sum, not each part, keeps errors from adding up. */
    for (size_t i = 0; i < last; i++) {
        if (!(weights[i] > 0))
            continue;
        sum += weights[i];

        int64_t due = MIN(amount, (int64_t)((double)amount * (sum / total) + 0.5));

        shares[i] += due - given;
        given = due;
    }
    shares[last] += amount - given;
}

void split_create(struct split *split, size_t most_parties)
{
    size_t room = most_parties + 1;

    split->held = xcalloc(2 * room, sizeof *split->held);
    split->busy_us = split->held + room;
    split->baseline_uj = xcalloc(2 * room, sizeof *split->baseline_uj);
    split->dynamic_uj = split->baseline_uj + room;
}

void split_destroy(struct split *split)
{
    free(split->held);
    free(split->baseline_uj);
}

void split_begin(struct split *split, size_t parties)
{
    split->count = parties + 1;
    for (size_t i = 0; i < split->count; i++) {
        split->held[i] = split->busy_us[i] = 0;
        split->baseline_uj[i] = split->dynamic_uj[i] = 0;
    }
}

static double sum_of(const double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

double split_held(const struct split *split)
{
    return sum_of(split->held, split->count - 1);
}

void split_run(struct split *split, int64_t baseline_uj, int64_t dynamic_uj, int64_t time)
{
    double held = sum_of(split->held, split->count);
    double lacking = LEAST_ACTIVITY * (double)time - sum_of(split->busy_us, split->count);

    for (size_t i = 0; lacking > 0 && held > 0 && i < split->count; i++)
        split->busy_us[i] += lacking * split->held[i] / held;
    apportion(baseline_uj, split->held, split->count, split->baseline_uj);
    apportion(dynamic_uj, split->busy_us, split->count, split->dynamic_uj);
}

int64_t split_share(const struct split *split, size_t party)
{
    return split->baseline_uj[party] + split->dynamic_uj[party];
}

size_t split_claimants(const struct split *split)
{
    size_t count = 0;

    for (size_t i = 0; i < split->count; i++)
        count += split->held[i] > 0 || split->busy_us[i] > 0;
    return count;
}
