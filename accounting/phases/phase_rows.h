/* phase_rows.h - one machine's phases as reports show them, with the columns of sjoule.phases */
#ifndef SJOULE_PHASE_ROWS_H
#define SJOULE_PHASE_ROWS_H

#include "common/json.h"

#define UNMARKED_NAME "(unmarked)"

struct phase_view {
    int64_t start;     /* what times count from */
    bool knows_flops;  /* the phases' own figures are complete */
    bool total_only;   /* there are no components */
    const char *tiers; /* as for cei_tier() */
};

/* `tiers` is the value of CeiTiers, or NULL for the default. Returns NULL for NAN. */
const char *cei_tier(double gflop_per_j, const char *tiers);

/* Of what a detector gave: a row for each phase, or for each name. */
json_t *phase_rows_each(const json_t *phases, const struct phase_view *view);
json_t *phase_rows_grouped(const json_t *phases, const struct phase_view *view);
/* Of the totals that marked_take_totals() gave. */
json_t *phase_rows_named(const json_t *totals, const struct phase_view *view);

#endif
