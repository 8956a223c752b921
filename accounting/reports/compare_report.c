/* compare_report.c - why one job, or one tag's jobs, took more energy than another */
#include "accounting/cli/commands.h"

#include "accounting/render/compare_text.h"
#include "accounting/render/phase_text.h"
#include "accounting/render/table.h"
#include "accounting/reports/comparison.h"
#include "accounting/reports/run_queries.h"
#include "common/util.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: sjoule compare [OPTION]... A B\n"
    "Split the difference in energy into the part due to runtime and the part due to\n"
    "power: overall, by component and by phase. A and B are each a job, or a tag that\n"
    "jobs got with --energy-tag. Write tag:NAME for a tag that looks like a job.\n\n"
    "      --auto          by automatic phase, even if both have named ones\n"
    "  -a, --allusers      a tag takes in other users' jobs too\n"
    "  -M, --cluster NAME  jobs of that cluster\n"
    "      --json          as JSON\n"
    "  -h, --help          show this text\n";

struct request {
    char **names;
    const char *cluster;
    bool automatic;
    bool all_users;
    bool json;
};

static json_t *fetch_job(struct link *link, const char *job, struct errmsg *err)
{
    json_t *run = fetch_run(link, job, err);

    if (jhas(run, "energy_j"))
        return json_pack("[o]", run);
    if (run)
        errmsg_set(err, "the energy of job %s is not known", job);
    json_decref(run);
    return NULL;
}

static json_t *fetch_side(struct link *link, const char *text, bool all_users, struct errmsg *err)
{
    bool is_job = names_a_job(text);
    const char *name = strncmp(text, "tag:", strlen("tag:")) == 0 ? text + strlen("tag:") : text;
    json_t *runs =
        is_job ? fetch_job(link, name, err) : fetch_tagged_runs(link, name, all_users, err);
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
    json_t *run;
    size_t index;

    for (int pass = automatic; pass < 2; pass++) {
        named = lacking = 0;
        json_array_foreach (runs, index, run) {
            json_t *phases = fetch_of_run(link, run, "phases", pass ? "automatic" : NULL, err);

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
    for (index = 0; lacking > 0 && index < json_array_size(runs); index++)
        json_object_del(json_array_get(runs, index), "phases");
    return 0;
}

static int compare(const struct request *request, struct errmsg *err)
{
    struct link link;

    if (link_open(&link, err) < 0 ||
        (request->cluster && link_choose_cluster(&link, request->cluster, err) < 0))
        return -1;

    json_t *a = fetch_side(&link, request->names[0], request->all_users, err);
    json_t *b = a ? fetch_side(&link, request->names[1], request->all_users, err) : NULL;
    json_t *runs = json_array();

    json_array_extend(runs, json_object_get(a, "runs"));
    json_array_extend(runs, json_object_get(b, "runs"));

    int result = b ? fetch_phases(&link, runs, request->automatic, err) : -1;

    if (result == 0) {
        json_t *comparison = comparison_make(a, b);

        (request->json ? print_json : print_comparison)(stdout, comparison);
        fputs(request->json ? "\n" : "", stdout);
        json_decref(comparison);
    }
    json_decref(runs);
    json_decref(a);
    json_decref(b);
    return result;
}

int compare_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"auto", no_argument, NULL, 'A'},          {"allusers", no_argument, NULL, 'a'},
        {"cluster", required_argument, NULL, 'M'}, {"json", no_argument, NULL, 'J'},
        {"help", no_argument, NULL, 'h'},          {0},
    };
    struct request request = {0};
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "aM:h", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        request.automatic |= option == 'A';
        request.all_users |= option == 'a';
        request.json |= option == 'J';
        request.cluster = option == 'M' ? optarg : request.cluster;
    }
    if (optind + 2 != argc)
        return usage_error(argv[0], "give two jobs or tags");
    request.names = argv + optind;
    return compare(&request, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
