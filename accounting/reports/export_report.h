/* export_report.h - one job's timelines and phases, for other tools */
#ifndef SJOULE_EXPORT_REPORT_H
#define SJOULE_EXPORT_REPORT_H

#include "accounting/reports/output.h"

struct export_request {
    FILE *out;
    const char *path; /* to write in place of `out`, or NULL; OTF2 always makes a folder */
    const char *job;
    const char *cluster; /* NULL for this one */
    const char *format;  /* csv, json, perfetto or otf2 */
    const char *table;   /* for CSV; NULL is the timeline */
};

/* Returns 0, -1 or BAD_REQUEST. */
int export_report(const struct export_request *request, struct errmsg *err);

#endif
