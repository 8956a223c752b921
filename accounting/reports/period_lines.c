/* period_lines.c - the lines of a report, put in order */
#include "accounting/reports/period_report.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct order {
    const char *size; /* the member that rows fall by; NULL orders them by name */
};

static int by_period_and_size(const void *a, const void *b, void *context)
{
    const char *size = ((const struct order *)context)->size;
    const json_t *first = *(json_t *const *)a;
    const json_t *second = *(json_t *const *)b;
    double more = size ? jget_number(second, size) - jget_number(first, size) : 0;
    int order = strcmp(text_or(first, "period", ""), text_or(second, "period", ""));

    if (order == 0)
        order = (more > 0) - (more < 0);
    return order ? order : strverscmp(text_or(first, "name", ""), text_or(second, "name", ""));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree of accounts, and no row comes twice */
static void place_row(struct report *report, json_t *row, const json_t *children, int depth,
                      bool shown)
{
    if (jhas(row, "depth"))
        return;
    jset_int(row, "depth", depth);
    if (shown)
        json_array_append(report->rows, row);
    else
        report->left_out++;
    for (EACH_ITEM(child, json_object_get(children, text_or(row, "name", ""))))
        place_row(report, child, children, depth + 1, shown);
}

/* One period's rows. Each account is followed by those below it. */
static void place_period(struct report *report, json_t **rows, size_t count)
{
    json_auto_t *children = json_object();
    size_t roots = 0;

    for (size_t i = 0; i < count; i++)
        json_object_set_new(children, text_or(rows[i], "name", ""), json_array());
    for (size_t i = 0; i < count; i++) {
        if (jhas(rows[i], "parent"))
            json_array_append(json_object_get(children, jget_text(rows[i], "parent")), rows[i]);
    }
    /* The second round is for accounts whose parents are not in sight. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < count; i++) {
            if (!jhas(rows[i], "depth") && (round || !jhas(rows[i], "parent")))
                place_row(report, rows[i], children, 0, !report->top || roots++ < report->top);
        }
    }
}

void report_place_rows(struct report *report, const json_t *list, const char *size)
{
    size_t count = json_array_size(list);
    AUTO_FREE json_t **rows = xcalloc(count + 1, sizeof(json_t *));

    for (size_t i = 0; i < count; i++)
        rows[i] = json_array_get(list, i);
    json_array_clear(report->rows);
    report->left_out = 0;
    qsort_r(rows, count, sizeof(json_t *), by_period_and_size,
            &(struct order){report->by_name ? NULL : size});
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count &&
               !strcmp(text_or(rows[next], "period", ""), text_or(rows[first], "period", "")))
            next++;
        place_period(report, rows + first, next - first);
    }
}

/* By the same 1% rule as a job's. */
static void label(json_t *line)
{
    double all_j = jget_number(line, "energy_j");
    bool of_jobs = jtext_is(line, "line", "row") || jtext_is(line, "line", "jobs");
    bool imported = 100 * jget_number(line, "imported_j") > all_j;
    bool estimated = 100 * jget_number(line, "estimated_j") > all_j;

    if (jtext_is(line, "line", "idle") || jtext_is(line, "line", "ghost"))
        json_object_del(line, "estimated_j"); /* the ledger has it only for the whole */
    if (!of_jobs) {
        json_object_del(line, "parts_j");
        json_object_del(line, "shared_j");
    }
    if (all_j == 0)
        return;
    jset_real(line, "energy_kwh", all_j / JOULES_PER_KWH);
    if (jhas(line, "estimated_j"))
        jset_real(line, "estimated_pct",
                  round(1e4 * jget_number(line, "estimated_j") / all_j) / 100);
    if (!jhas(line, "parts_j") || all_j < 0)
        return;
    jset_text(line, "source",
              imported                                      ? "imported"
              : estimated                                   ? "estimated"
              : 100 * jget_number(line, "shared_j") > all_j ? "shared"
                                                            : "measured");
    if (100 * jget_number(line, "parts_j") > all_j)
        jset_text(line, "scope", "parts");
    else if (!imported)
        jset_text(line, "scope", "node");
}

static void sort_out(struct report *report, json_t *line, json_t *rows)
{
    label(line);
    report_price_dvfs(line);
    if (jtext_is(line, "line", "row")) {
        if (jhas(line, "period") == jhas(report->head, "per"))
            json_array_append(rows, line);
    } else if (jhas(line, "period")) {
        json_array_append(report->period_totals, line);
    } else {
        json_object_set(report->totals, text_or(line, "line", ""), line);
    }
}

/* The time of the fleet's nodes is with readings, without, or off. */
static void account_for_time(const struct report *report)
{
    const json_t *total = json_object_get(report->totals, "total");
    double read = jget_number(total, "node_hours") - jget_number(total, "imported_node_hours");
    double unread = jget_number(json_object_get(report->totals, "unread"), "node_hours");
    double fleet = MAX(jget_number(report->head, "fleet_node_hours"), read + unread);

    json_object_del(report->totals, "unread");
    if (!(read + unread > 0))
        return;
    jset_real(report->head, "fleet_node_hours", fleet);
    jset_real(report->head, "unread_node_hours", unread);
    jset_real(report->head, "down_node_hours", round(1e6 * (fleet - read - unread)) / 1e6);
    jset_real(report->head, "coverage_pct", floor(1e4 * read / (read + unread) + 1e-6) / 100);
}

void report_forget(struct report *report)
{
    json_decref(report->head);
    json_decref(report->rows);
    json_decref(report->totals);
    json_decref(report->period_totals);
    report->head = report->rows = report->totals = report->period_totals = NULL;
    report->left_out = 0;
}

int report_fetch(struct report *report, struct errmsg *err)
{
    json_auto_t *request = json_copy(report->filter);

    jset_bool(request, "long_reply", true);

    json_auto_t *pages = link_fetch(&report->link, "report", request, err);

    if (!pages)
        return -1;

    json_auto_t *rows = json_array();

    report_forget(report);
    report->head = json_incref(json_array_get(pages, 0));
    report->rows = json_array();
    report->totals = json_object();
    report->period_totals = json_array();
    for (size_t page = 1; page < json_array_size(pages); page++) {
        for (EACH_ITEM(line, json_object_get(json_array_get(pages, page), "lines")))
            sort_out(report, line, rows);
    }
    report_place_rows(report, rows, "energy_j");
    account_for_time(report);
    if (!jget_text(report->head, "zone") || !jget_text(report->head, "since") ||
        !jget_text(report->head, "until") || !jget_text(report->head, "by"))
        return errmsg_set(err, "the server's answer makes no sense; it may need an upgrade");
    return 0;
}

json_t *report_as_json(const struct report *report)
{
    json_t *all = json_copy(report->head);

    json_object_set(all, "rows", report->rows);
    json_object_set(all, "totals", report->totals);
    if (jhas(report->head, "per"))
        json_object_set(all, "period_totals", report->period_totals);
    return all;
}
