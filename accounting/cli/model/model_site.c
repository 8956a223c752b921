/* model_site.c - learn from the site's database, and install models there */
#include "accounting/cli/model/model.h"

#include "accounting/cli/commands.h"
#include "accounting/sensors/perf/pmu.h"
#include "common/file.h"
#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* One thing to learn: a node type's runs of one basis, or its samples of one scope. */
struct lesson {
    const char *node_type;
    const char *variety;
};

static int fail_with(const char *text)
{
    struct errmsg err;

    errmsg_set(&err, "%s", text);
    return fail(&err);
}

static json_t *fetch_types(const char *wanted, struct errmsg *err)
{
    json_auto_t *filter = json_object();
    json_auto_t *types = fetch_pages("node_types", filter, err);

    for (size_t i = json_array_size(types); wanted && i-- > 0;) {
        if (!jtext_is(json_array_get(types, i), "node_type", wanted))
            json_array_remove(types, i);
    }
    if (!types || !wanted || json_array_size(types) > 0)
        return json_incref(types);
    return errmsg_null(err, "no node is of the type \"%s\"; sjoule model list shows the types",
                       wanted);
}

static void print_type(const json_t *type)
{
    const json_t *jobs = json_object_get(type, "jobs");
    const json_t *samples = json_object_get(type, "samples");

    print_folded(stdout, "", jget_text(type, "node_type"));
    printf("  Nodes    %lld\n  Jobs     %lld with cycles, %lld with CPU time alone\n"
           "  Samples  %lld of whole nodes' power, %lld of CPU and memory\n",
           (long long)jget_int(type, "nodes"), (long long)jget_int(jobs, "cycles"),
           (long long)jget_int(jobs, "cpu_time"), (long long)jget_int(samples, "node"),
           (long long)jget_int(samples, "parts"));
    for (EACH_ITEM(item, json_object_get(type, "models"))) {
        print_folded(stdout, "  Model    ",
                     SAY("%s%s%s: %s, version %s", jget_text(item, "kind"),
                         jhas(item, "basis") ? " from " : "", text_or(item, "basis", ""),
                         jget_text(item, "method"), jget_text(item, "version")));
    }
    for (EACH_ITEM(item, json_object_get(type, "doubts")))
        print_folded(stdout, "  Warning  ", json_string_value(item));
}

static void print_under(const char *name, json_t *value)
{
    json_auto_t *report = json_pack("{sO}", name, value);

    print_json_line(stdout, report);
}

int model_list(const struct model_options *options)
{
    struct errmsg err;
    json_auto_t *types = fetch_types(NULL, &err);

    if (!types)
        return fail(&err);
    if (options->json)
        print_under("node_types", types);
    else if (json_array_size(types) == 0)
        puts("No node has reported yet.");
    for (size_t i = 0; !options->json && i < json_array_size(types); i++)
        print_type(json_array_get(types, i));
    return EXIT_SUCCESS;
}

static int install(const json_t *model, const char *node_type, struct errmsg *err)
{
    json_auto_t *request = json_pack("{sO}", "model", model);

    jset_text(request, "node_type", node_type);

    json_auto_t *rows = fetch_pages("install_model", request, err);

    return rows ? 0 : -1;
}

static void print_installed(const json_t *model)
{
    puts(jtext_is(model, "sjoule_model", "power")
             ? "Installed  collectors take it within six hours, or when they are reloaded"
         : jtext_is(model, "method", "constant")
             ? "Installed  jobs are judged by the median of the latest ones"
             : "Installed  jobs that end from now on are judged by it");
}

static bool nodes_record(const char *figure)
{
    for (int event = 0; event < PMU_EVENT_COUNT; event++) {
        if (strcmp(figure, pmu_event_names[event]) == 0)
            return true;
    }
    return strcmp(figure, "cores") == 0;
}

/* A forest won with its counters. Without them it is an arbitrary constant. */
static int check_features(const json_t *model, struct errmsg *err)
{
    for (EACH_ITEM(feature, json_object_get(model, "features"))) {
        if (!nodes_record(jget_text(feature, "of")))
            return errmsg_set(err,
                              "the model needs the counter %.48s, which nodes do not record; "
                              "man sjoule-model lists those that they do",
                              jget_text(feature, "of"));
    }
    return 0;
}

int model_install(const json_t *model, const struct model_options *options)
{
    struct errmsg err;

    if (check_features(model, &err) < 0)
        return fail(&err);

    json_auto_t *types = fetch_types(options->node_type, &err);

    if (types && json_array_size(types) != 1)
        return fail_with("give --node-type one of the types that sjoule model list shows");
    if (!types || install(model, jget_text(json_array_get(types, 0), "node_type"), &err) < 0)
        return fail(&err);
    if (options->json)
        print_under("version", json_object_get(model, "checksum"));
    else
        print_installed(model);
    return EXIT_SUCCESS;
}

/* The database gives the same CSV that a user would, so one reader and one fit serve both. */
static int write_rows(const struct model_kind *kind, const struct lesson *lesson, FILE *out,
                      struct errmsg *err)
{
    json_t *counters = json_array();
    json_auto_t *filter =
        json_pack("{ss ss ss so}", "node_type", lesson->node_type, "basis", lesson->variety,
                  "scope", lesson->variety, "counters", counters);

    fputs(kind == &power_kind
              ? "workload,user_pct,system_pct,iowait_pct,ctx_per_s,clock_ghz,power_w,scope"
              : "app,cores,peak_ghz,cycles,time_s",
          out);
    for (int event = 0; kind == &runtime_kind && event < PMU_EVENT_COUNT; event++) {
        if (event == PMU_CYCLES)
            continue;
        fprintf(out, ",%s", pmu_event_names[event]);
        json_array_append_new(counters, json_string(pmu_event_names[event]));
    }
    fputc('\n', out);

    json_auto_t *rows =
        fetch_pages(kind == &power_kind ? "power_rows" : "runtime_rows", filter, err);

    if (!rows)
        return -1;
    for (EACH_ITEM(row, rows))
        fprintf(out, "%s\n", jget_text(row, "line"));
    if (fflush(out) != 0 || ferror(out))
        return errmsg_set(err, "cannot write the rows: %s", strerror(errno));
    return 0;
}

/* Returns the report, or NULL. */
static json_t *learn(const struct model_kind *kind, const struct lesson *lesson,
                     const struct model_options *options, struct errmsg *err)
{
    FILE *rows = options->export ? fopen(options->export, "we") : tmpfile();
    json_t *report = NULL;
    json_auto_t *model = NULL;

    if (!rows)
        return errmsg_null(err, "cannot write %s: %s",
                           options->export ? options->export : "a file in /tmp", strerror(errno));
    if (write_rows(kind, lesson, rows, err) == 0)
        model = model_fit_file(
            kind, options->export ? options->export : PATH_OF("/proc/self/fd/%d", fileno(rows)),
            kind == &runtime_kind ? lesson->variety : NULL, options, &report, err);
    fclose(rows);
    if (!model)
        return NULL;
    if (!options->json)
        model_print_report(kind, report);

    bool installs = !options->dry_run && !jget_bool(report, "weak");

    jset_bool(report, "installed", installs);
    if (installs && install(model, lesson->node_type, err) < 0) {
        json_decref(report);
        report = NULL;
    } else if (installs && !options->json) {
        print_installed(model);
    } else if (!options->dry_run && !options->json) {
        puts("Installed  no: it is too weak, so the nodes keep what they have");
    }
    return report;
}

/* Returns their number. Of a type's power samples, those of whole nodes are preferred. */
static size_t list_lessons(const struct model_kind *kind, const json_t *types, struct lesson *out)
{
    size_t count = 0;

    for (EACH_ITEM(type, types)) {
        const json_t *jobs = json_object_get(type, "jobs");
        const json_t *samples = json_object_get(type, "samples");
        const char *name = jget_text(type, "node_type");

        if (kind == &power_kind && json_object_size(samples) > 0)
            out[count++] = (struct lesson){name, jhas(samples, "node") ? "node" : "parts"};
        if (kind == &runtime_kind && jhas(jobs, "cycles"))
            out[count++] = (struct lesson){name, "cycles"};
        if (kind == &runtime_kind && jhas(jobs, "cpu_time"))
            out[count++] = (struct lesson){name, "cpu_time"};
    }
    return count;
}

/* A type with too little to learn from does not hold up the others. */
static int learn_all(const struct model_kind *kind, const struct lesson *lessons, size_t count,
                     const struct model_options *options)
{
    json_auto_t *reports = json_array();
    int status = EXIT_SUCCESS;

    for (EACH_OF(lesson, lessons, count)) {
        struct errmsg err;
        char title[300];

        format_into(title, sizeof title, "%s (%s)", lesson->node_type, lesson->variety);
        if (!options->json) {
            fputs(lesson > lessons ? "\n" : "", stdout);
            print_folded(stdout, "", title);
            fflush(stdout);
        }

        json_t *report = learn(kind, lesson, options, &err);

        if (report) {
            jset_text(report, "node_type", lesson->node_type);
            jset_text(report, kind == &power_kind ? "scope" : "basis", lesson->variety);
            json_array_append_new(reports, report);
        } else {
            errmsg_prefix(&err, "%s", title);
            status = fail(&err);
        }
    }
    if (options->json)
        print_under("fits", reports);
    return status;
}

int model_fit_site(const struct model_kind *kind, const struct model_options *options)
{
    struct errmsg err;
    json_auto_t *types = fetch_types(options->node_type, &err);

    if (!types)
        return fail(&err);

    AUTO_FREE struct lesson *lessons = xcalloc(2 * json_array_size(types), sizeof *lessons);
    size_t count = list_lessons(kind, types, lessons);
    bool to_one_file = options->output || options->export;

    if (count == 0)
        return fail_with(kind == &power_kind ? "no metered node has sent samples of its power yet"
                                             : "no job of ten seconds or more has been judged yet");
    if (to_one_file && lessons[0].node_type != lessons[count - 1].node_type)
        return fail_with("-o and --export hold one type of node; choose it with --node-type");
    return learn_all(kind, lessons, to_one_file ? 1 : count, options);
}
