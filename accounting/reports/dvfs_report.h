/* dvfs_report.h - what frequency control did for one job */
#ifndef SJOULE_DVFS_REPORT_H
#define SJOULE_DVFS_REPORT_H

#include "accounting/reports/output.h"

struct dvfs_query {
    struct output output;
    const char *job;
    const char *cluster; /* NULL for this one */
    bool log;            /* its decisions, in place of the summary */
};

int dvfs_report(const struct dvfs_query *query, struct errmsg *err);

#endif
