/* server_link.h - questions to the server, whose messages each hold at most a page */
#ifndef SJOULE_SERVER_LINK_H
#define SJOULE_SERVER_LINK_H

#include "accounting/reports/output.h"
#include "common/config.h"

struct link {
    struct config config;
    char cluster[CONFIG_NAME]; /* this machine's; empty if it is not known */
    bool local_only;           /* no other cluster was asked for */
    bool sees_all;             /* by the server's last reply */
};

/* Reads sjoule.conf. */
int link_open(struct link *link, struct errmsg *err);
/* The same, and then chooses `cluster` unless that is NULL. */
int link_open_to(struct link *link, const char *cluster, struct errmsg *err);
/* Gives the filter's "clusters" this cluster if it has none, and removes it if it has "all". */
void link_choose_clusters(struct link *link, json_t *filter);
/* For commands on one cluster: takes `chosen` if that is not NULL, and fails if there is none. */
int link_choose_cluster(struct link *link, const char *chosen, struct errmsg *err);

/* Returns the first row, JSON's null if there is none, or NULL. A row with "refused" is an error.
 * Steals the request. */
json_t *link_ask(struct link *link, const char *type, json_t *request, struct errmsg *err);
/* Returns the rows of one reply, or NULL. Steals the request. */
json_t *link_ask_rows(struct link *link, const char *type, json_t *request, struct errmsg *err);
/* Returns all rows, or NULL. */
json_t *link_fetch(struct link *link, const char *type, const json_t *filter, struct errmsg *err);
/* Sends a list of any length, and then asks as link_ask() does for it to be taken up. */
json_t *link_upload(struct link *link, const char *type, json_t *request, const json_t *rows,
                    struct errmsg *err);

/* Work with the server on a thread of its own, so that the command and the database need not take
 * turns. It steals `input`, of which the caller may keep no part. */
typedef json_t *link_work(struct link *link, json_t *input, struct errmsg *err);
struct link_task *link_task_start(const struct link *link, link_work *work, json_t *input);
/* Waits for the work's result, and frees the task. */
json_t *link_task_finish(struct link_task *task, struct errmsg *err);

/* Reads sjoule.conf, and asks about this cluster. Returns all rows, or NULL. */
json_t *fetch_pages(const char *type, const json_t *filter, struct errmsg *err);

/* run_queries.c. Whether it has the form of one job: 123, 123_4 or 123+1. */
bool names_a_job(const char *text);

/* A request for named_runs() in sql/code/jobs/named_jobs.sql, or NULL. */
json_t *job_request(const struct link *link, const char *job, struct errmsg *err);
/* The sums of all the job's runs, or NULL. */
json_t *fetch_job(struct link *link, const char *job, struct errmsg *err);
/* The latest completed runs with this tag, of which there is at least one; or NULL. */
json_t *fetch_tagged_runs(struct link *link, const char *tag, bool all_users, struct errmsg *err);

/* Sends a request about a job or a run that those two gave, with the switch `option` set unless
 * that is NULL. Returns all rows, or NULL. */
json_t *fetch_of_job(struct link *link, const json_t *job, const char *type, const char *option,
                     struct errmsg *err);

/* Fails for a user whom neither this machine nor the server knows. */
int check_users(struct link *link, const json_t *filter, struct errmsg *err);

/* Appends "the account a" or "the accounts a, b and c". */
const char *say_accounts(struct phrase *phrase, const json_t *names);

/* Writes to the notes that `what`, and why that may be. */
void explain_empty(const struct output *output, struct link *link, const json_t *filter,
                   const char *what);

#endif
