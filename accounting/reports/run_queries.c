/* run_queries.c - what `sjoule phases`, `compare` and `export` ask the server about a run */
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

static json_t *fetch_runs(struct link *link, json_t *filter, struct errmsg *err)
{
    jset_text(filter, "cluster", link->cluster[0] ? link->cluster : NULL);
    return link_fetch(link, "phase_runs", filter, err);
}

json_t *fetch_run(struct link *link, const char *job, struct errmsg *err)
{
    json_auto_t *filter = json_object();

    if (select_jobs(filter, job, err) < 0)
        return NULL;

    json_auto_t *runs = fetch_runs(link, filter, err);
    json_t *run = json_incref(json_array_get(runs, 0));

    if (runs && !run)
        errmsg_set(err, "job %s is not on record yet, or is not yours to see", job);
    return run;
}

json_t *fetch_tagged_runs(struct link *link, const char *tag, bool all_users, struct errmsg *err)
{
    json_auto_t *filter = json_pack("{sb}", "all_users", all_users);

    jset_text(filter, "tag", tag);

    json_auto_t *runs = fetch_runs(link, filter, err);

    if (!runs || json_array_size(runs) > 0)
        return json_incref(runs);
    return errmsg_null(err, "no completed job %shas the tag \"%s\"; sbatch --energy-tag gives one",
                       all_users ? "" : "of yours ", tag);
}

json_t *fetch_of_run(struct link *link, const json_t *run, const char *type, const char *option,
                     struct errmsg *err)
{
    json_auto_t *filter = json_pack("{sI}", "run_id", (json_int_t)jget_int(run, "run_id"));

    if (option)
        jset_bool(filter, option, true);

    return link_fetch(link, type, filter, err);
}
