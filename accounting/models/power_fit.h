/* power_fit.h - choose and fit a power model, judging each only on workloads that it never saw */
#ifndef SJOULE_POWER_FIT_H
#define SJOULE_POWER_FIT_H

#include "accounting/models/stats.h"
#include "accounting/node/power_model.h"

struct power_table {
    size_t count;
    struct power_row *rows;
    double *watts;
    int *workload; /* from 0 up to `workloads` */
    int workloads;
    double step_s; /* the usual time between rows; 0 if they are no series */
    bool parts_only;
};

struct power_score {
    const char *method;
    bool tried;
    double r2;             /* over all held-out rows together */
    double mae_w;          /* likewise */
    double workload_mae_w; /* the mean of each workload's own */
    double energy_error;   /* the mean over workloads, as a share */
    double p_value;        /* against the simple model, with Holm's correction */
};

enum { POWER_CANDIDATES = 12 };

struct power_fit {
    struct power_model model;
    struct power_score candidates[POWER_CANDIDATES]; /* the first is the simple model */
    int chosen;
    struct power_score overall; /* with the choice also made without the held-out workload */
    int folds;
    bool spans_loads; /* else it saw too narrow a range of load to be trusted beyond it */
    bool by_workload; /* else there were too few, and stretches of rows were left out */
};

/* Every row has a u and its watts. `progress` may be NULL. */
int power_fit(const struct power_table *table, progress_fn *progress, struct power_fit *out,
              struct errmsg *err);

#endif
