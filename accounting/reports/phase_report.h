/* phase_report.h - where one job's energy went, under its power over time */
#ifndef SJOULE_PHASE_REPORT_H
#define SJOULE_PHASE_REPORT_H

#include "accounting/reports/output.h"

struct phase_request {
    struct output output;
    const char *job;
    const char *cluster; /* NULL for this one */
    bool automatic;      /* the automatic phases, even if there are named ones */
};

int phase_report(const struct phase_request *request, struct errmsg *err);

#endif
