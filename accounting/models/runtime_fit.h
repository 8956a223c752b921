/* runtime_fit.h - fit the runtime models, and keep one only if it beats the constant on
 * applications that it never saw. An error factor is the larger of predicted / real and its
 * inverse. */
#ifndef SJOULE_RUNTIME_FIT_H
#define SJOULE_RUNTIME_FIT_H

#include "accounting/models/runtime.h"
#include "accounting/models/stats.h"

struct runtime_score {
    bool tried;
    struct interval median; /* of the error factor */
    struct interval p90;
    double mean_log_error;

    /* Against the constant, over applications' mean logarithms of the error factor. */
    struct signed_ranks ranks;
    double p_holm;
    double error_share; /* of the constant's, leaving out the application that gains most */
    bool wins;
};

/* The forest's error factors when one group of features is shuffled among the jobs. */
struct importance {
    char group[FIGURE_NAME];
    double median;
    double p90;
};

struct runtime_fit {
    struct runtime_model model;
    struct runtime_score scores[RUNTIME_METHODS];
    struct importance groups[MOST_FEATURES];
    int group_count;
    int folds; /* 0 if there is one application, and so no score */
};

/* Every job has its ideal and its real time. `progress` may be NULL. The caller clears the
 * model's forest. */
int runtime_fit(const struct runtime_table *table, progress_fn *progress, struct runtime_fit *out,
                struct errmsg *err);

/* Whether a column is a time, a core-time, or another figure per second, whatever its title. A
 * model that learnt from it would score well, and would never find a job slow. */
bool leak_shows_time(const struct runtime_table *table, int column);

#endif
