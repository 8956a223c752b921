/* sacct_history.h - sacct's jobs, checked whole and then sent to the server in batches */
#ifndef SJOULE_SACCT_HISTORY_H
#define SJOULE_SACCT_HISTORY_H

#include "accounting/reports/server_link.h"

#include <stdio.h>

/* Runs sacct on the link's cluster, and makes its output this process's stdin. `jobs` is a
 * comma list, or NULL for all. */
int history_from_sacct(const struct link *link, int64_t since, int64_t until, bool steps,
                       const char *jobs, struct errmsg *err);

/* Jobs wait in a temporary file, so that nothing is stored before all are read. */
FILE *history_open(struct errmsg *err);
int history_add(FILE *history, const json_t *job, struct errmsg *err);
/* Calls `take` with lists of jobs that fit a message. A job that fits none comes alone. */
int history_each_batch(FILE *history,
                       int (*take)(json_t *jobs, bool fits, void *context, struct errmsg *err),
                       void *context, struct errmsg *err);

#endif
