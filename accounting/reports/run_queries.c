#include "accounting/reports/run_queries.h"

#include "accounting/reports/selection.h"

#include <string.h>

bool names_a_job(const char *text)
{
    json_t *filter = json_object();
    struct errmsg ignored;
    bool is_job =
        text[0] && !text[strspn(text, "0123456789_+")] && select_jobs(filter, text, &ignored) == 0;

    json_decref(filter);
    return is_job;
}

/* Steals the filter. */
static json_t *fetch_runs(struct link *link, json_t *filter, struct errmsg *err)
{
    jset_text(filter, "cluster", link->cluster[0] ? link->cluster : NULL);

    json_t *runs = link_fetch(link, "phase_runs", filter, err);

    json_decref(filter);
    return runs;
}

json_t *fetch_run(struct link *link, const char *job, struct errmsg *err)
{
    json_t *filter = json_object();

    if (select_jobs(filter, job, err) < 0) {
        json_decref(filter);
        return NULL;
    }

    json_t *runs = fetch_runs(link, filter, err);
    json_t *run = json_incref(json_array_get(runs, 0));

    if (runs && !run)
        errmsg_set(err, "job %s is not on record yet, or is not yours to see", job);
    json_decref(runs);
    return run;
}

json_t *fetch_tagged_runs(struct link *link, const char *tag, bool all_users, struct errmsg *err)
{
    json_t *filter = json_pack("{sb}", "all_users", all_users);

    jset_text(filter, "tag", tag);

    json_t *runs = fetch_runs(link, filter, err);

    if (!runs || json_array_size(runs) > 0)
        return runs;
    errmsg_set(err, "no completed job %shas the tag \"%s\"; sbatch --energy-tag gives one",
               all_users ? "" : "of yours ", tag);
    json_decref(runs);
    return NULL;
}

json_t *fetch_of_run(struct link *link, const json_t *run, const char *type, const char *option,
                     struct errmsg *err)
{
    json_t *filter = json_pack("{sI}", "run_id", (json_int_t)jget_int(run, "run_id"));

    if (option)
        jset_bool(filter, option, true);

    json_t *rows = link_fetch(link, type, filter, err);

    json_decref(filter);
    return rows;
}
