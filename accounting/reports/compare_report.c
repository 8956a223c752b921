#include "accounting/reports/compare_report.h"

#include "accounting/render/phase_text.h"
#include "accounting/reports/server_link.h"
#include "common/util.h"

#include <string.h>

static json_t *fetch_known_job(struct link *link, const char *job, struct errmsg *err)
{
    json_auto_t *run = fetch_job(link, job, err);

    if (jhas(run, "energy_j"))
        return json_pack("[O]", run);
    if (run)
        errmsg_set(err, "the energy of job %s is not known", job);
    return NULL;
}

static json_t *fetch_side(struct link *link, const char *text, bool all_users, struct errmsg *err)
{
    bool is_job = names_a_job(text);
    const char *name = strncmp(text, "tag:", strlen("tag:")) == 0 ? text + strlen("tag:") : text;
    json_t *runs =
        is_job ? fetch_known_job(link, name, err) : fetch_tagged_runs(link, name, all_users, err);
    json_t *side = runs ? json_pack("{so}", "runs", runs) : NULL;
    char title[300];

    format_into(title, sizeof title, "%s %s", is_job ? "job" : "tag", name);
    if (side)
        jset_text(side, "name", title);
    return side;
}

/* Names are of use only if every run has them, and phases only if every run has some. */
static int fetch_phases(struct link *link, json_t *runs, bool automatic, struct errmsg *err)
{
    size_t named = 0;
    size_t lacking = 0;

    for (int pass = automatic; pass < 2; pass++) {
        named = lacking = 0;
        for (EACH_ITEM(run, runs)) {
            json_t *phases = fetch_of_job(link, run, "phases", pass ? "automatic" : NULL, err);

            if (!phases)
                return -1;
            sort_phases(phases);
            named += jtext_is(json_array_get(phases, 0), "origin", "named");
            lacking += json_array_size(phases) == 0;
            json_object_set_new(run, "phases", phases);
        }
        if (named == 0 || named == json_array_size(runs))
            break;
    }
    for (size_t index = 0; lacking > 0 && index < json_array_size(runs); index++)
        json_object_del(json_array_get(runs, index), "phases");
    return 0;
}

int compare_report(const struct compare_request *request, struct errmsg *err)
{
    struct document document;
    struct link link;

    if (link_open_to(&link, request->cluster, err) < 0)
        return -1;

    json_auto_t *a = fetch_side(&link, request->names[0], request->all_users, err);
    json_auto_t *b = a ? fetch_side(&link, request->names[1], request->all_users, err) : NULL;
    json_auto_t *runs = json_array();

    json_array_extend(runs, json_object_get(a, "runs"));
    json_array_extend(runs, json_object_get(b, "runs"));
    if (!b || fetch_phases(&link, runs, request->automatic, err) < 0)
        return -1;

    json_auto_t *comparison = comparison_make(a, b);

    if (output_open(&request->output, &document, err) < 0)
        return -1;
    if (request->output.form == FORM_JSON)
        print_json_line(document.out, comparison);
    else
        print_comparison(&document, comparison);
    return 0;
}
