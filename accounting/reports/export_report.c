#include "accounting/reports/export_report.h"

#include "accounting/formats/job_export.h"
#include "accounting/render/phase_text.h"
#include "accounting/reports/server_link.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>

#define PHASE_COLUMNS \
    "origin,phase,parent,kind,occurrences,start_s,duration_s,energy_j,cpu_j,mem_j,gpu_j,other_j," \
    "mean_power_w,inclusive_s,inclusive_j,flops,flops_source,cei_gflop_per_j,cei_tier,work," \
    "work_unit,resolution_s,resolved,source,coverage_pct,dropped_marks"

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

static int fetch_parts(struct link *link, json_t *run, const struct csv_table *only,
                       struct errmsg *err)
{
    static const char *const requests[COUNT_OF(tables)][2] = {
        {"timeline"}, {"phases"}, {"phases", "automatic"}, {"phase_spans"}};

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (only && only != &tables[i])
            continue;

        json_auto_t *rows = fetch_of_run(link, run, requests[i][0], requests[i][1], err);

        if (!rows)
            return -1;
        if (strcmp(requests[i][0], "phases") == 0)
            sort_phases(rows);
        if (i == 0)
            json_object_set_new(run, "timelines", join_pages(rows));
        else
            json_object_set(run, tables[i].name, rows);
    }
    return 0;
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

    fprintf(out, "%s\n", table->columns);
    write_csv_rows(&csv, table->columns, json_object_get(run, table->name), run);
    for (EACH_ITEM(timeline, json_object_get(run, "timelines"))) {
        json_object_set(timeline, "source", json_object_get(run, "source"));
        write_csv_rows(&csv, table->columns, json_object_get(timeline, "buckets"), timeline);
    }
}

static int write_run(const struct export_request *request, const struct csv_table *table,
                     json_t *run, struct errmsg *err)
{
    char folder[64];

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

    json_auto_t *run = fetch_run(&link, request->job, err);

    return run && fetch_parts(&link, run, table, err) == 0 ? write_run(request, table, run, err)
                                                           : -1;
}
