/* apportion.c - split an integer by weights, with nothing lost to rounding */
#include "accounting/ledger/split.h"

#include "common/util.h"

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
