/* phase_rows.h - one machine's phases, or a command's, with the columns of sjoule.phases */
#ifndef SJOULE_PHASE_ROWS_H
#define SJOULE_PHASE_ROWS_H

#include "accounting/ledger/tally.h"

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

/* Makes a pipe for a command's marks, and puts that in the environment, so it comes before any
 * thread is started. Returns the end to read, or -1. */
int command_open_marks(void);

/* From the lists of a job that began at `start`: "phases" and "auto_phases", with the columns of
 * the views of those names, and "flops", "flops_source", "cei_gflop_per_j" and "cei_tier". */
json_t *command_report(const json_t *lists, const struct tally *used, int64_t start,
                       const char *cei_tiers);

#endif
