/* run_queries.h - what `sjoule phases`, `compare` and `export` ask the server about a run */
#ifndef SJOULE_RUN_QUERIES_H
#define SJOULE_RUN_QUERIES_H

#include "accounting/reports/server_link.h"

/* Whether it has the form of one job: 123, 123_4 or 123+1. */
bool names_a_job(const char *text);

/* The job's latest run, or NULL. */
json_t *fetch_run(struct link *link, const char *job, struct errmsg *err);
/* The latest completed runs with this tag, of which there is at least one; or NULL. */
json_t *fetch_tagged_runs(struct link *link, const char *tag, bool all_users, struct errmsg *err);

/* Sends a request about one run, with the switch `option` set unless that is NULL. Returns all
 * rows, or NULL. */
json_t *fetch_of_run(struct link *link, const json_t *run, const char *type, const char *option,
                     struct errmsg *err);

#endif
