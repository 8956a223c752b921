/* phase_report.c - where one job's energy went, under its power over time */
#include "accounting/cli/commands.h"

#include "accounting/render/phase_text.h"
#include "accounting/render/plot.h"
#include "accounting/render/table.h"
#include "accounting/reports/run_queries.h"
#include "common/text.h"
#include "common/util.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: sjoule phases [OPTION]... JOB\n"
    "Show a job's power over time, and the time and energy of each of its phases:\n"
    "those that it named (see sjoule mark), or else those found in its signals.\n\n"
    "      --auto            the automatic phases, even if it has named ones\n"
    "  -M, --cluster NAME    a job of that cluster\n"
    "      --json            as JSON\n"
    "  -h, --help            show this text\n";

static const char keys[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

enum { PLOT_HEIGHT = 7, KEY_COUNT = sizeof keys - 1 };

struct request {
    const char *job;
    const char *cluster;
    bool automatic;
    bool json;
};

/* Gives the phases a letter each, and finds the one that has most of each column of the plot. */
static void draw_strip(json_t *phases, const json_t *spans, double duration_s,
                       char strip[PLOT_COLUMNS + 1])
{
    double seconds[PLOT_COLUMNS][KEY_COUNT + 1] = {{0}};
    double width = duration_s / PLOT_COLUMNS;
    const char *origin = jget_text(json_array_get(phases, 0), "origin");
    json_t *places = json_object();
    json_t *item;
    size_t index;

    json_array_foreach (phases, index, item) {
        if (!jhas(item, "start_s"))
            continue;
        jset_int(places, jget_text(item, "phase"), (int64_t)MIN(index, (size_t)KEY_COUNT));
        if (index < KEY_COUNT)
            jset_text(item, "key", (const char[]){keys[index], '\0'});
    }
    json_array_foreach (spans, index, item) {
        if (!jtext_is(item, "origin", origin) || !jhas(places, jget_text(item, "phase")))
            continue;
        for (int column = 0; column < PLOT_COLUMNS; column++)
            seconds[column][jget_int(places, jget_text(item, "phase"))] +=
                MAX(MIN(jget_number(item, "end_s"), (column + 1) * width) -
                        MAX(jget_number(item, "start_s"), column * width),
                    0);
    }
    for (int column = 0; column < PLOT_COLUMNS; column++) {
        double most = width;

        for (int i = 0; i <= KEY_COUNT; i++)
            most -= seconds[column][i];
        strip[column] = '.';
        for (int i = 0; i <= KEY_COUNT; i++) {
            if (seconds[column][i] > MAX(most, 0)) {
                most = seconds[column][i];
                strip[column] = (char)(i < KEY_COUNT ? keys[i] : '+');
            }
        }
    }
    strip[PLOT_COLUMNS] = '\0';
    json_decref(places);
}

static void print_head(const json_t *run)
{
    char text[512];
    char figures[3][FIGURE_SIZE];

    format_into(text, sizeof text, "Job %lld (%s), %s, %d node%s, %s",
                (long long)jget_int(run, "job_id"),
                jhas(run, "job_name") ? jget_text(run, "job_name") : "unnamed",
                jhas(run, "state") ? jget_text(run, "state") : "state unknown",
                (int)jget_int(run, "nnodes"), jget_int(run, "nnodes") == 1 ? "" : "s",
                show_span(figures[0], jget_number(run, "elapsed_s")));
    text_make_printable(text);
    print_folded(stdout, "", text);
    if (jhas(run, "energy_j"))
        format_into(text, sizeof text, "%s, mean %s (%s, %s, %s%% covered)",
                    show_energy(figures[0], jget_number(run, "energy_j")),
                    show_power(figures[1], jget_number(run, "mean_power_w")),
                    jget_text(run, "source"),
                    jtext_is(run, "scope", "node") ? "whole nodes" : "parts only",
                    show_percent(figures[2], jget_number(run, "coverage_pct")));
    print_folded(stdout, "Energy     ", jhas(run, "energy_j") ? text : "unknown");
    if (jhas(run, "cei"))
        print_cei(stdout, "CEI        ", json_object_get(run, "cei"));
}

static void print_report(const json_t *run, json_t *phases, const json_t *spans,
                         const json_t *power)
{
    char strip[PLOT_COLUMNS + 1];

    print_head(run);
    putchar('\n');
    if (json_array_size(phases) == 0) {
        plot_power(stdout, power, PLOT_HEIGHT, NULL);
        puts("It has no phases on record. A running job's come with its nodes' checkpoints.");
        return;
    }
    draw_strip(phases, spans, jget_number(power, "duration_s"), strip);
    plot_power(stdout, power, PLOT_HEIGHT, strip);
    putchar('\n');
    print_phases(stdout, phases);
    if (jtext_is(json_array_get(phases, 0), "origin", "automatic"))
        puts("These were found in the job's signals. To name your own, see sjoule mark --help.");
}

static int show(const struct request *request, struct errmsg *err)
{
    struct link link;

    if (link_open(&link, err) < 0 ||
        (request->cluster && link_choose_cluster(&link, request->cluster, err) < 0))
        return -1;

    json_t *run = fetch_run(&link, request->job, err);
    json_t *phases =
        run ? fetch_of_run(&link, run, "phases", request->automatic ? "automatic" : NULL, err)
            : NULL;
    json_t *spans = phases ? fetch_of_run(&link, run, "phase_spans", "first_node", err) : NULL;
    json_t *power = spans ? fetch_of_run(&link, run, "power", NULL, err) : NULL;
    int result = power ? 0 : -1;

    sort_phases(phases);
    if (power && request->json) {
        json_object_set(run, "phases", phases);
        print_json(stdout, run);
        putchar('\n');
    } else if (power) {
        print_report(run, phases, spans, json_array_get(power, 0));
    }
    json_decref(power);
    json_decref(spans);
    json_decref(phases);
    json_decref(run);
    return result;
}

int phases_main(int argc, char **argv)
{
    static const struct option options[] = {
        {"auto", no_argument, NULL, 'a'},
        {"cluster", required_argument, NULL, 'M'},
        {"json", no_argument, NULL, 'J'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {0};
    struct errmsg err;
    int option;

    while ((option = getopt_long(argc, argv, "M:h", options, NULL)) != -1) {
        if (option == '?')
            return usage_error(argv[0], NULL);
        if (option == 'h') {
            fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        request.automatic |= option == 'a';
        request.json |= option == 'J';
        request.cluster = option == 'M' ? optarg : request.cluster;
    }
    if (optind + 1 != argc || !names_a_job(argv[optind]))
        return usage_error(argv[0], "give one job, such as 123, 123_4 or 123+1");
    request.job = argv[optind];
    return show(&request, &err) < 0 ? fail(&err) : EXIT_SUCCESS;
}
