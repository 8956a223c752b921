/* command_report.h - the marks and the phases of a command that `sjoule run` measures */
#ifndef SJOULE_COMMAND_REPORT_H
#define SJOULE_COMMAND_REPORT_H

#include "accounting/ledger/tally.h"

/* Makes a pipe for its marks, and puts that in the environment, so it comes before any thread is
 * started. Returns the end to read, or -1. */
int command_open_marks(void);

/* From the lists of a job that began at `start`: "phases" and "auto_phases", with the columns of
 * the views of those names, and "flops", "flops_source", "cei_gflop_per_j" and "cei_tier". */
json_t *command_report(const json_t *lists, const struct tally *used, int64_t start,
                       const char *cei_tiers);

#endif
