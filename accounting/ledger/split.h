/* split.h - divide a baseline by what each party holds, and a dynamic part by how busy each was */
#ifndef SJOULE_SPLIT_H
#define SJOULE_SPLIT_H

#include <stddef.h>
#include <stdint.h>

/* Below this share of one core or one GPU, activity is too little to explain a meter's dynamic
 * part, and allocation takes over by degrees. */
#define LEAST_ACTIVITY 0.05

/* One party more than was asked for comes last, and takes what belongs to nobody. */
struct split {
    size_t count;
    double *held;
    double *busy_us;
    int64_t *baseline_uj;
    int64_t *dynamic_uj;
};

void split_create(struct split *split, size_t most_parties);
void split_destroy(struct split *split);

/* Zeroes all. The caller then fills in `held` and `busy_us`. */
void split_begin(struct split *split, size_t parties);
/* What the parties hold, without the last. */
double split_held(const struct split *split);
void split_run(struct split *split, int64_t baseline_uj, int64_t dynamic_uj, int64_t time);

int64_t split_share(const struct split *split, size_t party);
/* How many parties had a claim, the last included. */
size_t split_claimants(const struct split *split);

/* Adds to each shares[i] its part of amount. The parts add up to amount, and a weight of 0 gets 0.
 * If no weight is positive, the last share gets it all. */
void apportion(int64_t amount, const double *weights, size_t count, int64_t *shares);

#endif
