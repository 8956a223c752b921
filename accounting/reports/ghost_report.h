/* ghost_report.h - GPUs that draw power for nothing: where, why, after which job, and the cost */
#ifndef SJOULE_GHOST_REPORT_H
#define SJOULE_GHOST_REPORT_H

#include "accounting/reports/output.h"

struct ghost_request {
    struct output output;
    json_t *filter;    /* "since_s", and optionally "open" and what select_users() adds */
    const char *nodes; /* a host list, or NULL for all */
    const char *by;    /* node, user or cause for sums; NULL for the episodes */
};

int ghost_report(const struct ghost_request *request, struct errmsg *err);

#endif
