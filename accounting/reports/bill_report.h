/* bill_report.h - a month's charges by account */
#ifndef SJOULE_BILL_REPORT_H
#define SJOULE_BILL_REPORT_H

#include "accounting/reports/server_link.h"

struct bill_request {
    struct output output;
    struct link *link;      /* with its cluster chosen */
    const char *month;      /* as 2026-11 */
    const json_t *accounts; /* a list of those to show by user, or NULL for all by account */
    json_t *missing;        /* the jobs that only sacct has, or NULL if they were not looked for */
    bool lists_missing;     /* records are of those jobs, in place of the accounts */
};

/* The month's own zone must be the local one. */
int bill_report(const struct bill_request *request, struct errmsg *err);

/* bill_page.c. A bill is the first row of list_bill(), with its "accounts" and their "total". It
 * has "users" if some accounts were chosen, and the "missing" jobs if those were looked for. */
void bill_print(const struct document *document, const json_t *bill);
void bill_print_missing(const struct document *document, const json_t *bill);

#endif
