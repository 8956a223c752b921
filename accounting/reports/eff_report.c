#include "accounting/reports/eff_report.h"

#include "accounting/render/plot.h"
#include "accounting/reports/forecast_report.h"
#include "accounting/reports/job_wait.h"
#include "accounting/reports/selection.h"
#include "accounting/reports/server_link.h"
#include "common/clock.h"
#include "common/slurm/site.h"

#define POLL_PAUSE (250 * MILLISECOND)

enum { PAGE_SLICES = 400 };

static int narrow(json_t *request, struct link *link, const struct eff_request *wish,
                  struct errmsg *err)
{
    uid_t uid;

    if (link_open_to(link, wish->cluster, err) < 0 ||
        (wish->user && user_lookup(wish->user, &uid, err) < 0))
        return -1;
    if (wish->user)
        jset_int(request, "uid", uid);
    jset_text(request, "cluster", link->cluster[0] ? link->cluster : NULL);
    jset_int(request, "slices", wish->output.form == FORM_TEXT ? PLOT_COLUMNS : PAGE_SLICES);
    return 0;
}

/* Only a page has room for the phases, and only the portal's for automatic ones. */
static json_t *add_phases(struct link *link, json_t *job, const struct eff_request *wish,
                          const json_t *request, struct errmsg *err)
{
    if (wish->output.form != FORM_HTML ||
        (!jget_bool(job, "has_named_phases") && !wish->output.outer) ||
        json_object_set_new(job, "phases", link_fetch(link, "phases", request, err)) == 0)
        return job;
    json_decref(job);
    return NULL;
}

static json_t *fetch(json_t *request, const struct eff_request *wish, struct errmsg *err)
{
    int64_t began = mono_us();
    int64_t patience = wish->patience;
    bool has_asked_slurm = false;
    bool had_record = false;
    struct link link;
    json_t *job;

    if (narrow(request, &link, wish, err) < 0)
        return NULL;
    while ((job = link_ask(&link, "eff", json_copy(request), err)) && !jget_bool(job, "final")) {
        bool has_record = !json_is_null(job);

        /* A job's last records get more time than its first. */
        if (wish->waits_if_ended && (!has_asked_slurm || has_record != had_record))
            patience = patience_for(wish->job, wish->cluster, job);
        has_asked_slurm = true;
        had_record = has_record;
        if (mono_us() + POLL_PAUSE >= began + patience)
            break;
        json_decref(job);
        sleep_us(POLL_PAUSE);
    }
    if (jget_int(job, "runs") == 1)
        json_object_set_new(job, "forecast", forecast_of_run(&link, request));
    if (json_is_object(job))
        json_object_set_new(job, "advice", advise(job));
    if (!json_is_null(job))
        return add_phases(&link, job, wish, request, err);
    return errmsg_null(err, "job %s has not started under sjoule%s", wish->job,
                       wish->user      ? ", or is not that user's"
                       : link.sees_all ? ""
                                       : ", or is not yours");
}

static json_t *select_one_job(const char *text, struct errmsg *err)
{
    json_auto_t *filter = json_object();

    if (select_jobs(filter, text, err) < 0)
        return NULL;

    const json_t *jobs = json_object_get(filter, "jobs");

    if (json_array_size(jobs) != 1 || jhas(json_array_get(jobs, 0), "step"))
        return errmsg_null(err, "give one whole job; sjoule -j %.40s lists these", text);
    return json_incref(json_array_get(jobs, 0));
}

json_t *eff_fetch(const struct eff_request *wish, struct errmsg *err)
{
    json_auto_t *selector = select_one_job(wish->job, err);

    return selector ? fetch(selector, wish, err) : NULL;
}

int eff_report(const struct eff_request *wish, struct errmsg *err)
{
    json_auto_t *selector = select_one_job(wish->job, err);
    struct document document;

    if (!selector)
        return BAD_REQUEST;

    json_auto_t *job = fetch(selector, wish, err);

    if (!job || output_open(&wish->output, &document, err) < 0)
        return -1;
    if (wish->output.form == FORM_JSON)
        print_json_line(document.out, job);
    else
        eff_print(&document, job);
    return 0;
}
