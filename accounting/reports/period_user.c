/* period_user.c - one user's summary, and the jobs that wasted most */
#include "accounting/reports/period_report.h"

#include "accounting/render/chart.h"
#include "common/util.h"

#include <math.h>

#define WASTE_KEYS \
    "cluster,job_id,job_name,user_name,account,state,energy_j,waste_j,cause,failed_j,idle_gpu_j," \
    "slow_j,ghost_j,source"
#define TREND_KEYS \
    "cluster,user_name,month,jobs,node_hours,energy_j,estimated_j,imported_j,cost,carbon_g," \
    "median_cei_gflop_per_j,median_run_eff,idle_gpu_j,ghost_j,dvfs_saved_j,site_median_j,above_" \
    "pct"

enum { WORST_OF_SITE = 10, WORST_OF_USER = 5 };

static json_t *fetch_waste(struct report *report, size_t usual, struct errmsg *err)
{
    json_t *request = json_copy(report->filter);

    jset_int(request, "top", (int64_t)(report->top ? report->top : usual));
    return link_ask(&report->link, "waste", request, err);
}

static void print_waste(const struct report *report, const json_t *jobs, bool with_users)
{
    double kwh = jget_number(json_array_get(jobs, 0), "waste_j") / JOULES_PER_KWH;
    struct sheet sheet = {0};
    char figure[FIGURE_SIZE];

    sheet_column(&sheet, "JobID", SHEET_LABEL);
    if (with_users)
        sheet_column(&sheet, "User", SHEET_NAME);
    sheet_column(&sheet, "JobName", SHEET_NAME);
    sheet_column(&sheet, "kWh", SHEET_FIGURE);
    sheet_column(&sheet, "Wasted", SHEET_FIGURE);
    sheet_column(&sheet, "Source", SHEET_LABEL);
    sheet_column(&sheet, "Cause", SHEET_LABEL);
    for (EACH_ITEM(job, jobs)) {
        if (jhas(job, "array_task_id"))
            format_into(figure, sizeof figure, "%.0f_%.0f", jget_number(job, "array_job_id"),
                        jget_number(job, "array_task_id"));
        else
            format_into(figure, sizeof figure, "%.0f", jget_number(job, "job_id"));
        sheet_add(&sheet, figure);
        if (with_users)
            sheet_add(&sheet, jget_text(job, "user_name"));
        sheet_add(&sheet, jget_text(job, "job_name"));
        sheet_add_member(&sheet, job, "energy_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, job, "waste_j", JOULES_PER_KWH, kwh);
        sheet_add(&sheet, jget_text(job, "source"));
        sheet_add(&sheet, jget_text(job, "cause"));
    }
    document_sheet(&report->document, &sheet);
    sheet_clear(&sheet);
    document_note(&report->document, "sjoule eff JOB shows the evidence, and what to try.");
}

int report_print_waste(struct report *report, struct errmsg *err)
{
    json_auto_t *jobs = fetch_waste(report, WORST_OF_SITE, err);

    if (!jobs)
        return -1;
    if (report->output.form == FORM_JSON) {
        json_auto_t *all = json_copy(report->head);

        json_object_set(all, "jobs", jobs);
        print_json_line(report->output.out, all);
    } else if (report->output.form == FORM_RECORDS) {
        output_records(&report->output, jobs, WASTE_KEYS);
    } else {
        report_begin(report, "Worst wastes");
        if (json_array_size(jobs))
            print_waste(report, jobs, true);
        document_end(&report->document);
    }
    if (!json_array_size(jobs))
        explain_empty(&report->output, &report->link, report->filter,
                      "no job that began in this period is known to have wasted energy");
    return 0;
}

static void draw_trend(const struct report *report, const json_t *months)
{
    json_auto_t *columns = json_array();

    for (EACH_ITEM(month, months))
        jappend_pack(columns, "[sf]", SAY("%.7s", jget_text(month, "month")),
                     jget_number(month, "energy_j"));
    chart_columns(report->document.out, columns, "Jobs");
}

static void print_trend(const struct report *report, const json_t *months)
{
    static const char *const titles[] = {"Jobs",  "kWh", "Site median", "Idle GPU",
                                         "Ghost", "CEI", "RunEff",      "Estimated"};
    bool several = json_array_size(json_object_get(report->head, "clusters")) != 1;
    struct sheet sheet = {0};
    double kwh = 0;

    for (EACH_ITEM(month, months))
        kwh = MAX(kwh, jget_number(month, "energy_j") / JOULES_PER_KWH);
    sheet_column(&sheet, "Month", SHEET_LABEL);
    if (several)
        sheet_column(&sheet, "Cluster", SHEET_NAME);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        sheet_column(&sheet, titles[i], SHEET_FIGURE);
    for (EACH_ITEM(month, months)) {
        sheet_add(&sheet, SAY("%.7s", jget_text(month, "month")));
        if (several)
            sheet_add(&sheet, jget_text(month, "cluster"));
        sheet_add_member(&sheet, month, "jobs", 1, INFINITY);
        sheet_add_member(&sheet, month, "energy_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, month, "site_median_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, month, "idle_gpu_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, month, "ghost_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, month, "median_cei_gflop_per_j", 1, 0);
        sheet_add_member(&sheet, month, "median_run_eff", 1, 1);
        sheet_add(&sheet, show_share(FIGURE, jget_number(month, "estimated_j"),
                                     jget_number(month, "energy_j")));
    }
    document_heading(&report->document, "Trend");
    if (report->document.html && !several && json_array_size(months) > 1)
        draw_trend(report, months);
    document_sheet(&report->document, &sheet);
    sheet_clear(&sheet);
}

static void print_standing(const struct report *report, const json_t *month)
{
    double median_j = jget_number(month, "site_median_j");
    struct phrase note = {0};

    if (median_j > 0 && jhas(month, "energy_j"))
        say(&note,
            "In %.7s this was %s times the median user's energy, and more than that of "
            "%.0f to %.0f%% of the users. ",
            jget_text(month, "month"),
            show_amount(FIGURE, jget_number(month, "energy_j") / median_j),
            MIN(jget_number(month, "above_pct"), 80.0),
            MIN(jget_number(month, "above_pct"), 80.0) + 20);
    else
        say(&note, "The site's median is shown for months with five users or more. ");
    document_note(&report->document, say(&note, "CEI (GFLOP/J) and RunEff are medians of jobs."));
}

static void print_summary(const struct report *report, const json_t *months, const json_t *worst)
{
    const json_t *users = json_object_get(report->filter, "users");

    report_begin(report, SAY("User %s", jat_text(users, 0)));
    if (report->document.html)
        report_draw_tiles(report);
    report_print_table(report);
    report_print_notes(report);
    if (json_array_size(months)) {
        print_trend(report, months);
        print_standing(report, json_array_get(months, json_array_size(months) - 1));
    }
    if (json_array_size(worst)) {
        document_heading(&report->document, "Worst jobs");
        print_waste(report, worst, false);
    }
    document_end(&report->document);
}

int report_print_user(struct report *report, struct errmsg *err)
{
    json_auto_t *months = link_ask(&report->link, "trend", json_copy(report->filter), err);
    json_auto_t *worst = months ? fetch_waste(report, WORST_OF_USER, err) : NULL;

    if (worst && report->output.form == FORM_JSON) {
        json_auto_t *all = report_as_json(report);

        json_object_set(all, "months", months);
        json_object_set(all, "worst_jobs", worst);
        print_json_line(report->output.out, all);
    } else if (worst && report->output.form == FORM_RECORDS) {
        output_records(&report->output, months, TREND_KEYS);
    } else if (worst) {
        print_summary(report, months, worst);
    }
    return worst ? 0 : -1;
}
