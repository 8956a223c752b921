/* job_list.h - jobs and steps as sacct lists them, with their energy */
#ifndef SJOULE_JOB_LIST_H
#define SJOULE_JOB_LIST_H

#include "accounting/reports/job_fields.h"
#include "accounting/reports/output.h"

#include <sys/types.h>

enum het_rule { HET_LEADER_BRINGS_ALL, HET_WHOLE, HET_ONLY_NAMED };

struct listing {
    struct output output;
    json_t *filter; /* for list_jobs(): "steps", and what selection.h adds */
    uid_t caller;   /* with no other choice, a user gets their own jobs */
    bool all_users;
    enum het_rule het_rule;
    int64_t limit_min[2]; /* the least and most time limit, or 0 */
    int64_t now;
    int64_t since; /* each is -1 for sacct's default */
    int64_t until; /* once settled, the first second after the window */
    bool truncate;
    bool verbose;
    bool trim; /* as in struct table */
    struct columns columns;
    struct columns keys;
    json_t *selectors; /* set from the filter's "jobs", or NULL; the server knows only their ids */
};

/* job_query.c. Completes the filter and the window, once. Returns 0 or BAD_REQUEST. */
int job_list_settle(struct listing *listing, struct errmsg *err);
/* After that. It writes each page of the server's answer as it comes, unless there are keys. */
int job_list(const struct listing *listing, struct errmsg *err);
void job_list_release(struct listing *listing);

#endif
