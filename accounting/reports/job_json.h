/* job_json.h - a listed job as JSON, from the fields that sql/code/jobs/listing_json.sql sends */
#ifndef SJOULE_REPORTS_JOB_JSON_H
#define SJOULE_REPORTS_JOB_JSON_H

#include "accounting/reports/job_rows.h"
#include "accounting/reports/server_link.h"

#include <stdio.h>

/* Begins to fetch the fields of a page's jobs. The task's result has the fields' names, and the
 * "jobs" as job_rows_parse() takes them. */
struct link_task *ask_for_fields(const struct link *link, const json_t *filter, const json_t *jobs);

/* `page` is that result. */
void print_job_json(FILE *out, const struct job_rows *rows, const json_t *page);

#endif
