#include "accounting/reports/phase_report.h"

#include "accounting/render/job_text.h"
#include "accounting/render/phase_text.h"
#include "accounting/render/plot.h"
#include "accounting/reports/server_link.h"
#include "common/util.h"

static const char keys[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

enum { PLOT_HEIGHT = 7, KEY_COUNT = sizeof keys - 1 };

/* Gives the phases a letter each, and finds the one that has most of each column of the plot. */
static void draw_strip(json_t *phases, const json_t *spans, double duration_s,
                       char strip[PLOT_COLUMNS + 1])
{
    double seconds[PLOT_COLUMNS][KEY_COUNT + 1] = {{0}};
    double width = duration_s / PLOT_COLUMNS;
    const char *origin = jget_text(json_array_get(phases, 0), "origin");
    json_auto_t *places = json_object();

    for (EACH_ITEM(item, phases)) {
        if (!jhas(item, "start_s"))
            continue;
        jset_int(places, jget_text(item, "phase"), (int64_t)MIN(INDEX_OF(item), (size_t)KEY_COUNT));
        if (INDEX_OF(item) < KEY_COUNT)
            jset_text(item, "key", (const char[]){keys[INDEX_OF(item)], '\0'});
    }
    for (EACH_ITEM(item, spans)) {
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
}

static void print_head(FILE *out, const json_t *job)
{
    struct phrase title = {0};

    say(&title, "Job %s (%.100s), ", jget_text(job, "id"), text_or(job, "job_name", "unnamed"));
    if (jhas(job, "state"))
        say(&title, "%s, ", jget_text(job, "state"));
    if (jget_int(job, "runs") > 1)
        say_members(&title, job);
    else
        say(&title, "%.0f node%s", jget_number(job, "nnodes"), plural(jget_number(job, "nnodes")));
    say(&title, ", ");
    print_folded(out, "", say_elapsed(&title, job));
    print_folded(out, "Energy     ",
                 jhas(job, "energy_j") ? say_energy(&(struct phrase){0}, job) : "unknown");
    if (jhas(job, "energy_j"))
        print_folded(out, "Source     ", say_basis(&(struct phrase){0}, job));
    if (jhas(job, "energy_doubt"))
        print_folded(out, "In doubt   ", say_doubt(&(struct phrase){0}, job));
    if (jhas(job, "cei"))
        print_folded(out, "CEI        ", say_cei(&(struct phrase){0}, json_object_get(job, "cei")));
}

static void print_report(FILE *out, const json_t *run, json_t *phases, const json_t *spans,
                         const json_t *power)
{
    char strip[PLOT_COLUMNS + 1];

    print_head(out, run);
    fputc('\n', out);
    if (json_array_size(phases) == 0) {
        plot_power(out, power, PLOT_HEIGHT, NULL);
        fputs("It has no phases on record. A running job's come with its nodes' checkpoints.\n",
              out);
        return;
    }
    /* Runs that go side by side are in different phases at once. */
    if (jhas(run, "run_id"))
        draw_strip(phases, spans, jget_number(power, "duration_s"), strip);
    plot_power(out, power, PLOT_HEIGHT, jhas(run, "run_id") ? strip : NULL);
    fputc('\n', out);
    print_phases(out, phases);
    if (jtext_is(json_array_get(phases, 0), "origin", "automatic"))
        fputs("These were found in the job's signals. To name your own, see sjoule mark --help.\n",
              out);
}

int phase_report(const struct phase_request *request, struct errmsg *err)
{
    FILE *out = request->output.out;
    struct link link;

    if (link_open_to(&link, request->cluster, err) < 0)
        return -1;

    json_auto_t *run = fetch_job(&link, request->job, err);
    json_auto_t *phases =
        run ? fetch_of_job(&link, run, "phases", request->automatic ? "automatic" : NULL, err)
            : NULL;
    json_auto_t *spans = !phases ? NULL
                         : jhas(run, "run_id")
                             ? fetch_of_job(&link, run, "phase_spans", "first_node", err)
                             : json_array();
    json_auto_t *power = spans ? fetch_of_job(&link, run, "power", NULL, err) : NULL;

    sort_phases(phases);
    if (power && request->output.form == FORM_JSON) {
        json_object_set(run, "phases", phases);
        print_json_line(out, run);
    } else if (power) {
        print_report(out, run, phases, spans, json_array_get(power, 0));
    }
    return power ? 0 : -1;
}
