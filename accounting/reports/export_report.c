#include "accounting/reports/export_report.h"

#include "accounting/formats/job_export.h"
#include "accounting/render/phase_text.h"
#include "accounting/reports/server_link.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PHASE_COLUMNS \
    "origin,phase,parent,kind,occurrences,start_s,duration_s,energy_j,cpu_j,mem_j,gpu_j,other_j," \
    "mean_power_w,inclusive_s,inclusive_j,flops,flops_source,cei_gflop_per_j,cei_tier,work," \
    "work_unit,resolution_s,resolved,source,coverage_pct,dropped_marks"

enum { TIMELINE, PHASES, AUTO_PHASES, SPANS };

static const struct csv_table {
    const char *name;
    const char *columns;
} tables[] = {
    {"timeline", "node,start_s,duration_s,energy_j,power_w,source"},
    {"phases", PHASE_COLUMNS},
    {"auto_phases", PHASE_COLUMNS},
    {"spans", "origin,node,phase,kind,start_s,end_s,energy_j,ipc,mpki,gpu_busy_pct,source"},
};

/* The server sends each node's buckets in pages of [start_s, duration_s, energy_j]. */
static json_t *join_pages(const json_t *pages)
{
    json_t *timelines = json_array();
    json_t *timeline = NULL;

    for (EACH_ITEM(page, pages)) {
        if (!jtext_is(timeline, "node", jget_text(page, "node"))) {
            timeline = json_pack("{ss s[]}", "node", jget_text(page, "node"), "buckets");
            json_array_append_new(timelines, timeline);
        }
        for (EACH_ITEM(bucket, json_object_get(page, "buckets"))) {
            json_t *seconds = json_array_get(bucket, 1);
            json_t *joules = json_array_get(bucket, 2);

            jappend_pack(json_object_get(timeline, "buckets"), "{sO sO sO so?}", "start_s",
                         json_array_get(bucket, 0), "duration_s", seconds, "energy_j", joules,
                         "power_w",
                         json_is_number(joules)
                             ? json_real(json_number_value(joules) / json_number_value(seconds))
                             : NULL);
        }
    }
    return timelines;
}

/* Makes a run's times count from the start of the whole job. */
static void shift(const json_t *rows, double seconds)
{
    static const char *const keys[] = {"start_s", "end_s"};

    for (EACH_ITEM(row, rows)) {
        for (size_t i = 0; i < COUNT_OF(keys) && jhas(row, keys[i]); i++)
            jset_real(row, keys[i], round(1e6 * (jget_number(row, keys[i]) + seconds)) / 1e6);
    }
}

/* Adds one run's timelines or spans to the job's. Those of a job with several runs say whose they
 * are. */
static int fetch_series(struct link *link, json_t *job, const json_t *run, bool timelines,
                        struct errmsg *err)
{
    json_auto_t *rows = fetch_of_job(link, run, timelines ? "timeline" : "phase_spans", NULL, err);
    json_auto_t *items = timelines ? join_pages(rows) : json_incref(rows);
    double later_s = jget_number(run, "start_time") - jget_number(job, "start_time");

    for (EACH_ITEM(item, run == job ? NULL : items)) {
        jset_text(item, "job", jget_text(run, "id"));
        jset_text(item, "source", jget_text(run, "source"));
        shift(json_object_get(item, "buckets"), later_s);
    }
    if (run != job && !timelines)
        shift(items, later_s);
    json_array_extend(jlist(job, timelines ? "timelines" : "spans"), items);
    return rows ? 0 : -1;
}

static int by_start(const void *a, const void *b)
{
    double later_s = jget_number(*(json_t *const *)a, "start_time") -
                     jget_number(*(json_t *const *)b, "start_time");

    return (later_s > 0) - (later_s < 0);
}

static int fetch_all_series(struct link *link, json_t *job, bool timelines, struct errmsg *err)
{
    if (jhas(job, "run_id"))
        return fetch_series(link, job, job, timelines, err);

    json_auto_t *list = fetch_of_job(link, job, "phase_runs", "each", err);
    size_t count = json_array_size(list);
    AUTO_FREE json_t **runs = xcalloc(count + 1, sizeof(json_t *));
    int result = list ? 0 : -1;

    for (size_t i = 0; i < count; i++)
        runs[i] = json_array_get(list, i);
    qsort(runs, count, sizeof(json_t *), by_start);
    jlist(job, timelines ? "timelines" : "spans");
    for (size_t i = 0; i < count && result == 0; i++) {
        if (!jtext_is(runs[i], "source", "imported"))
            result = fetch_series(link, job, runs[i], timelines, err);
    }
    return result;
}

static int fetch_parts(struct link *link, json_t *job, const struct csv_table *only,
                       struct errmsg *err)
{
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (only && only != &tables[i])
            continue;
        if (i == TIMELINE || i == SPANS) {
            if (fetch_all_series(link, job, i == TIMELINE, err) < 0)
                return -1;
            continue;
        }

        json_t *rows =
            fetch_of_job(link, job, "phases", i == AUTO_PHASES ? "automatic" : NULL, err);

        if (!rows)
            return -1;
        sort_phases(rows);
        json_object_set_new(job, tables[i].name, rows);
    }
    return 0;
}

/* In a trace, each task or component has tracks of its own, since they may share a node. */
static void name_tracks(const json_t *items)
{
    for (EACH_ITEM(item, items)) {
        if (jhas(item, "job"))
            jset_text(item, "node",
                      jhas(item, "node")
                          ? SAY("%s on %s", jget_text(item, "job"), jget_text(item, "node"))
                          : SAY("%s, automatic phases", jget_text(item, "job")));
    }
}

/* A job that was requeued on the same node has one track there. */
static void join_tracks(json_t *job)
{
    json_auto_t *tracks = json_object();
    json_t *joined = json_array();

    name_tracks(json_object_get(job, "spans"));
    name_tracks(json_object_get(job, "timelines"));
    for (EACH_ITEM(timeline, json_object_get(job, "timelines"))) {
        json_t *buckets = json_object_get(timeline, "buckets");

        if (json_array_extend(json_object_get(tracks, jget_text(timeline, "node")), buckets) < 0) {
            json_object_set(tracks, jget_text(timeline, "node"), buckets);
            json_array_append(joined, timeline);
        }
    }
    json_object_set_new(job, "timelines", joined);
}

/* A row's cell may also be a member of what it belongs to. */
static void write_csv_rows(const struct table *csv, const char *columns, const json_t *rows,
                           const json_t *owner)
{
    char column[32];

    for (EACH_ITEM(row, rows)) {
        for (const char *rest = columns; list_next(&rest, column, sizeof column);) {
            const json_t *value =
                json_object_get(json_object_get(row, column) ? row : owner, column);
            bool is_last = strcmp(column, strrchr(columns, ',') + 1) == 0;
            char text[FIGURE_SIZE] = "";

            if (json_is_number(value))
                format_into(text, sizeof text, "%.15g", json_number_value(value));
            if (json_is_boolean(value))
                format_into(text, sizeof text, "%s", json_is_true(value) ? "true" : "false");
            if (json_is_string(value))
                table_cell(csv, json_string_value(value), 0, is_last);
            else
                table_number(csv, text, 0, is_last);
        }
    }
}

static void write_csv(FILE *out, json_t *run, const struct csv_table *table)
{
    const struct table csv = {.out = out, .style = TABLE_CSV, .delimiter = ","};
    bool of_runs = !jhas(run, "run_id") && (table == &tables[TIMELINE] || table == &tables[SPANS]);
    struct phrase columns = {0};

    fprintf(out, "%s\n", say(&columns, "%s%s", table->columns, of_runs ? ",job" : ""));
    write_csv_rows(&csv, columns.text, json_object_get(run, table->name), run);
    for (EACH_ITEM(timeline, json_object_get(run, "timelines"))) {
        if (!of_runs)
            json_object_set(timeline, "source", json_object_get(run, "source"));
        write_csv_rows(&csv, columns.text, json_object_get(timeline, "buckets"), timeline);
    }
}

static int write_run(const struct export_request *request, const struct csv_table *table,
                     json_t *run, struct errmsg *err)
{
    char folder[64];

    if (list_contains("otf2,perfetto", request->format))
        join_tracks(run);
    if (strcmp(request->format, "otf2") == 0) {
        format_into(folder, sizeof folder, "sjoule-%s", request->job);
        if (write_otf2(request->path ? request->path : folder, run, err) < 0)
            return -1;
        if (!request->path)
            fprintf(request->out, "%s/traces.otf2\n", folder);
        return 0;
    }

    FILE *out = request->path ? fopen(request->path, "we") : request->out;

    if (!out)
        return errmsg_set(err, "cannot write %s: %s", request->path, strerror(errno));
    if (table)
        write_csv(out, run, table);
    else if (strcmp(request->format, "perfetto") == 0)
        write_perfetto(out, run);
    else
        print_json_line(out, run);
    if (request->path && (ferror(out) | fclose(out)) != 0)
        return errmsg_set(err, "cannot write %s: %s", request->path, strerror(errno));
    return 0;
}

int export_report(const struct export_request *request, struct errmsg *err)
{
    bool is_csv = strcmp(request->format, "csv") == 0;
    const struct csv_table *table = NULL;
    struct link link;

    for (size_t i = 0; is_csv && i < COUNT_OF(tables); i++) {
        if (strcmp(request->table ? request->table : "timeline", tables[i].name) == 0)
            table = &tables[i];
    }
    if (!list_contains("csv,json,perfetto,otf2", request->format)) {
        errmsg_set(err, "--format is \"%s\", not csv, json, perfetto or otf2", request->format);
        return BAD_REQUEST;
    }
    if (request->table && !table) {
        if (is_csv)
            errmsg_set(err, "--table is \"%s\", not timeline, phases, auto_phases or spans",
                       request->table);
        else
            errmsg_set(err, "--table is for csv; the other formats hold everything");
        return BAD_REQUEST;
    }
    if (link_open_to(&link, request->cluster, err) < 0)
        return -1;

    json_auto_t *run = fetch_job(&link, request->job, err);

    return run && fetch_parts(&link, run, table, err) == 0 ? write_run(request, table, run, err)
                                                           : -1;
}
