/* run_queries.c - what the commands that take a job ask the server about it */
#include "accounting/reports/server_link.h"

#include "accounting/reports/selection.h"

#include <string.h>

bool names_a_job(const char *text)
{
    json_auto_t *filter = json_object();
    struct errmsg ignored;

    return text[0] && !text[strspn(text, "0123456789_+")] &&
           select_jobs(filter, text, &ignored) == 0;
}

json_t *job_request(const struct link *link, const char *job, struct errmsg *err)
{
    json_auto_t *filter = json_object();

    if (select_jobs(filter, job, err) < 0)
        return NULL;

    json_t *request = json_incref(json_array_get(json_object_get(filter, "jobs"), 0));

    jset_text(request, "cluster", link->cluster[0] ? link->cluster : NULL);
    return request;
}

json_t *fetch_job(struct link *link, const char *job, struct errmsg *err)
{
    json_t *request = job_request(link, job, err);
    json_t *sums = request ? link_ask(link, "phase_runs", request, err) : NULL;

    if (!json_is_null(sums))
        return sums;
    return errmsg_null(err, "job %s is not on record yet, or is not yours to see", job);
}

json_t *fetch_tagged_runs(struct link *link, const char *tag, bool all_users, struct errmsg *err)
{
    json_auto_t *filter = json_pack("{sb}", "all_users", all_users);

    jset_text(filter, "tag", tag);
    jset_text(filter, "cluster", link->cluster[0] ? link->cluster : NULL);

    json_auto_t *runs = link_fetch(link, "phase_runs", filter, err);

    if (!runs || json_array_size(runs) > 0)
        return json_incref(runs);
    return errmsg_null(err, "no completed job %shas the tag \"%s\"; sbatch --energy-tag gives one",
                       all_users ? "" : "of yours ", tag);
}

json_t *fetch_of_job(struct link *link, const json_t *job, const char *type, const char *option,
                     struct errmsg *err)
{
    json_auto_t *filter = jhas(job, "run_id")
                              ? json_pack("{sI}", "run_id", (json_int_t)jget_int(job, "run_id"))
                              : job_request(link, text_or(job, "id", ""), err);

    if (!filter)
        return NULL;
    jset_text(filter, "cluster", jget_text(job, "cluster"));
    if (option)
        jset_bool(filter, option, true);
    return link_fetch(link, type, filter, err);
}
