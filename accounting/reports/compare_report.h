/* compare_report.h - why one job, or one tag's jobs, took more energy than another */
#ifndef SJOULE_COMPARE_REPORT_H
#define SJOULE_COMPARE_REPORT_H

#include "accounting/reports/output.h"

struct compare_request {
    struct output output;
    const char *names[2]; /* each a job, a tag or tag:NAME */
    const char *cluster;  /* NULL for this one */
    bool automatic;       /* by automatic phase, even if there are named ones */
    bool all_users;
};

int compare_report(const struct compare_request *request, struct errmsg *err);

/* Each side has a "name" and "runs": rows of the request phase_runs that have energy, each with its
 * "phases". docs/phases.md lists the result's members. */
json_t *comparison_make(const json_t *a, const json_t *b);

#endif
