#include "accounting/reports/bill_report.h"

#include "common/util.h"

#include <math.h>

static const struct {
    const char *title;
    const char *key;
} extras[] = {{"Late", "adjustment_j"}, {"Idle", "idle_j"}, {"Overhead", "overhead_j"}};

static bool has_extra(const json_t *bill, const char *key)
{
    for (EACH_ITEM(account, json_object_get(bill, "accounts"))) {
        if (jget_number(account, key) != 0)
            return true;
    }
    return false;
}

static void add_line(struct sheet *sheet, const json_t *bill, const json_t *line, const char *name,
                     const bool shown[COUNT_OF(extras) + 1])
{
    const json_t *total = json_object_get(bill, "total");
    double kwh = jget_number(total, "total_j") / JOULES_PER_KWH;

    sheet_add(sheet, name ? name : "(none)");
    if (shown[COUNT_OF(extras)]) {
        sheet_add_member(sheet, line, "job_j", JOULES_PER_KWH, kwh);
    } else {
        sheet_add_member(sheet, line, "jobs", 1, INFINITY);
        sheet_add_member(sheet, line, "node_hours", 1, 10 * jget_number(total, "node_hours"));
    }
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (shown[i])
            sheet_add_member(sheet, line, extras[i].key, JOULES_PER_KWH, kwh);
    }
    sheet_add(sheet, jget_number(line, "total_j") != 0
                         ? show_member_in(FIGURE, line, "total_j", JOULES_PER_KWH, kwh)
                         : "");
    sheet_add_member(sheet, line, "cost", 1, MIN(jget_number(total, "cost"), 1.0));
    sheet_add_member(sheet, line, "carbon_g", 1000, jget_number(total, "carbon_g") / 1000);
    sheet_add(sheet, show_share(FIGURE, jget_number(line, "estimated_j"),
                                jget_number(line, "job_j") + jget_number(line, "adjustment_j")));
}

static void print_accounts(const struct document *document, const json_t *bill)
{
    bool shown[COUNT_OF(extras) + 1] = {0}; /* the last says whether any is */
    struct sheet sheet = {0};

    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        shown[i] = has_extra(bill, extras[i].key);
        shown[COUNT_OF(extras)] |= shown[i];
    }
    sheet_column(&sheet, "Account", SHEET_NAME);
    sheet_column(&sheet, shown[COUNT_OF(extras)] ? "Job kWh" : "Jobs", SHEET_FIGURE);
    if (!shown[COUNT_OF(extras)])
        sheet_column(&sheet, "Node-hours", SHEET_FIGURE);
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (shown[i])
            sheet_column(&sheet, extras[i].title, SHEET_FIGURE);
    }
    sheet_column(&sheet, "kWh", SHEET_FIGURE);
    sheet_column(&sheet, jget_text(bill, "currency"), SHEET_FIGURE);
    sheet_column(&sheet, "kg CO2e", SHEET_FIGURE);
    sheet_column(&sheet, "Estimated", SHEET_FIGURE);
    for (EACH_ITEM(line, json_object_get(bill, "accounts")))
        add_line(&sheet, bill, line, jget_text(line, "account"), shown);
    sheet_begin_footer(&sheet);
    add_line(&sheet, bill, json_object_get(bill, "total"), "Total", shown);
    document_sheet(document, &sheet);
    sheet_clear(&sheet);
}

static void print_terms(const struct document *document, const json_t *bill)
{
    struct phrase notes = {0};

    say_scope(&notes, json_object_get(bill, "total"));
    say_tariffs(&notes, bill);
    if (has_extra(bill, "adjustment_j"))
        say(&notes, "Late energy is for closed months, at their tariffs. ");
    if (has_extra(bill, "idle_j"))
        say(&notes, "Idle energy is spread in proportion to the jobs' own. ");
    else if (jget_bool(bill, "spread_idle") && !jhas(bill, "closed") &&
             !jget_bool(bill, "sees_all"))
        say(&notes, "A share of idle energy is added when the month closes. ");
    if (has_extra(bill, "overhead_j"))
        say(&notes, "Overhead is not measured: it is %g%% on energy from meters of parts. ",
            jget_number(bill, "overhead_pct"));
    if (!jget_bool(bill, "sees_all"))
        say(&notes, "These are only the jobs that you may see.");
    document_note(document, notes.text);
}

void bill_print_missing(const struct document *document, const json_t *bill)
{
    static const char *const columns[][2] = {{"JobID", "id"},
                                             {"User", "user_name"},
                                             {"Account", "account"},
                                             {"Start", "start"},
                                             {"NodeList", "nodelist"}};
    const json_t *missing = json_object_get(bill, "missing");
    struct sheet sheet = {0};

    if (!json_array_size(missing)) {
        document_note(document, "sjoule has every job that sacct has for this month.");
        return;
    }
    document_heading(document,
                     SAY("Jobs that sacct has and sjoule lacks: %zu", json_array_size(missing)));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        sheet_column(&sheet, columns[i][0], i == 0 || i == 3 ? SHEET_LABEL : SHEET_NAME);
    for (EACH_ITEM(job, missing)) {
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            sheet_add(&sheet, jget_text(job, columns[i][1]));
    }
    document_sheet(document, &sheet);
    sheet_clear(&sheet);
    document_note(document, SAY("sjoule import -S %s-01 loads them%s.", jget_text(bill, "month"),
                                jhas(bill, "closed") ? ", as late energy on the next bill" : ""));
}

void bill_print(const struct document *document, const json_t *bill)
{
    document_begin(document, SAY("Bill of cluster %s", jget_text(bill, "cluster")),
                   SAY("%s (%s), %s%s",
                       show_slurm_time(FIGURE, jget_int(bill, "since_s"), "%B %Y", 0),
                       jget_text(bill, "zone"), jhas(bill, "closed") ? "closed " : "still open",
                       text_or(bill, "closed", "")));
    if (json_array_size(json_object_get(bill, "accounts"))) {
        print_accounts(document, bill);
        print_terms(document, bill);
    }
    if (jhas(bill, "missing"))
        bill_print_missing(document, bill);
    document_end(document);
}
