/* job_json.h - a listed job as JSON, from the fields that sql/code/jobs/listing_json.sql sends */
#ifndef SJOULE_REPORTS_JOB_JSON_H
#define SJOULE_REPORTS_JOB_JSON_H

#include "accounting/reports/job_rows.h"
#include "accounting/reports/server_link.h"

#include <stdio.h>

/* The fields of a page's jobs, which are fetched while the caller goes on. */
struct page_fields;

struct page_fields *page_fields_ask(const struct link *link, const json_t *filter,
                                    const json_t *jobs);
/* Waits for them, and frees `fields`. Returns NULL, or an object with the fields' names, and with
 * the page's "jobs" as job_rows_parse() takes them. */
json_t *page_fields_take(struct page_fields *fields, struct errmsg *err);
/* The same, for fields that are no longer wanted. Accepts NULL. */
void page_fields_cancel(struct page_fields *fields);

/* `page` is from page_fields_take(). */
void print_job_json(FILE *out, const struct job_rows *rows, const json_t *page);

#endif
