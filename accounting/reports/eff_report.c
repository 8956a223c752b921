/* eff_report.c - sjoule eff: seff, for energy */
#include "accounting/reports/eff_report.h"

#include "accounting/cli/commands.h"
#include "accounting/render/plot.h"
#include "accounting/reports/advice.h"
#include "accounting/reports/selection.h"
#include "accounting/reports/server_link.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/slurm/site.h"
#include "common/util.h"

#include <getopt.h>
#include <stdlib.h>

#define POLL_PAUSE (500 * MILLISECOND)

enum { PAGE_SLICES = 400 };

static const char usage[] =
    "Usage: sjoule eff [OPTION]... JOB\n"
    "Show where a job's energy went, and what could save some. JOB is 123, 123_4 or\n"
    "123+1, and may be running. An array's tasks and a requeued job's runs are summed.\n\n"
    "      --html[=FILE]   as one page with plots\n"
    "      --json          as JSON\n"
    "  -M, --cluster NAME  a job of another cluster\n"
    "  -u, --user USER     only if it is this user's\n"
    "      --wait TIME     wait this long for the job's last records\n"
    "  -h, --help          show this text\n";

struct wish {
    struct output output;
    const char *job;
    const char *cluster;
    const char *user;
    int64_t patience;
};

static int narrow(json_t *request, struct link *link, const struct wish *wish, struct errmsg *err)
{
    uid_t uid;

    if (link_open(link, err) < 0 ||
        (wish->cluster && link_choose_cluster(link, wish->cluster, err) < 0) ||
        (wish->user && user_lookup(wish->user, &uid, err) < 0))
        return -1;
    if (wish->user)
        jset_int(request, "uid", uid);
    jset_text(request, "cluster", link->cluster[0] ? link->cluster : NULL);
    jset_int(request, "slices", wish->output.form == FORM_TEXT ? PLOT_COLUMNS : PAGE_SLICES);
    return 0;
}

static json_t *fetch(json_t *request, const struct wish *wish, struct errmsg *err)
{
    int64_t deadline = mono_us() + wish->patience;
    struct link link;
    json_t *job;

    if (narrow(request, &link, wish, err) < 0)
        return NULL;
    while ((job = link_ask(&link, "eff", json_copy(request), err)) && !jget_bool(job, "final") &&
           mono_us() + POLL_PAUSE < deadline) {
        json_decref(job);
        sleep_us(POLL_PAUSE);
    }
    if (!json_is_null(job))
        return job;
    errmsg_set(err, "job %s has not started under sjoule%s", wish->job,
               wish->user      ? ", or is not that user's"
               : link.sees_all ? ""
                               : ", or is not yours");
    return NULL;
}

static int explain(json_t *request, const struct wish *wish)
{
    struct document document;
    struct errmsg err;
    json_t *job = fetch(request, wish, &err);
    bool good = job && output_open(&wish->output, &document, &err) == 0;

    if (good) {
        jset_text(job, "id", wish->job);
        json_object_set_new(job, "advice", advise(job));
        if (wish->output.form == FORM_JSON)
            output_json(job);
        else
            eff_print(&document, job);
    }
    json_decref(job);
    return good ? EXIT_SUCCESS : fail(&err);
}

int eff_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"html", optional_argument, NULL, OUTPUT_HTML},
        {"json", no_argument, NULL, OUTPUT_JSON},
        {"jobs", required_argument, NULL, 'j'},
        {"cluster", required_argument, NULL, 'M'},
        {"user", required_argument, NULL, 'u'},
        {"wait", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct wish wish = {0};
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "hj:M:u:", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        if (option == 'w' && (!parse_duration(optarg, &wish.patience) || wish.patience > DAY))
            return usage_error(argv[0], "--wait takes a time of up to a day, such as 20s");
        wish.job = option == 'j' ? optarg : wish.job;
        wish.cluster = option == 'M' ? optarg : wish.cluster;
        wish.user = option == 'u' ? optarg : wish.user;
        output_option(&wish.output, option, optarg);
    }
    if (!wish.job && optind < argc)
        wish.job = argv[optind++];
    if (!wish.job || optind < argc)
        return usage_error(argv[0], "give one job%s",
                           wish.output.form == FORM_HTML ? ", and any file as --html=FILE" : "");

    json_t *filter = json_object();
    int status = select_jobs(filter, wish.job, &err) < 0 ? usage_error(argv[0], "%s", err.text) : 0;
    const json_t *jobs = json_object_get(filter, "jobs");

    if (status == 0 && (json_array_size(jobs) != 1 || jhas(json_array_get(jobs, 0), "step")))
        status = usage_error(argv[0], "give one whole job; sjoule -j %.40s lists these", wish.job);
    if (status == 0)
        status = explain(json_array_get(jobs, 0), &wish);
    json_decref(filter);
    return status;
}
