/* period_user.c - one user's summary */
#include "accounting/reports/period_report.h"

#include "accounting/render/chart.h"
#include "accounting/render/job_text.h"
#include "accounting/render/terms.h"
#include "common/util.h"

#include <math.h>

#define TREND_KEYS \
    "cluster,user_name,month,jobs,node_hours,energy_j,estimated_j,imported_j,cost,carbon_g," \
    "median_cei_gflop_per_j,median_run_eff,idle_gpu_j,ghost_j,dvfs_saved_j,site_median_j,above_" \
    "pct"

enum { WORST_OF_USER = 5 };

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
        sheet_add(&sheet, jhas(month, "site_median_j")
                              ? show_rounded(
                                    FIGURE, jget_number(month, "site_median_j") / JOULES_PER_KWH, 2)
                              : "");
        sheet_add_member(&sheet, month, "idle_gpu_j", JOULES_PER_KWH, kwh);
        sheet_add_member(&sheet, month, "ghost_j", JOULES_PER_KWH, kwh);
        sheet_add(&sheet, jhas(month, "median_cei_gflop_per_j")
                              ? show_cei(FIGURE, jget_number(month, "median_cei_gflop_per_j"))
                              : "");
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
    static const char *const fifths[] = {"lowest", "second lowest", "middle", "second highest",
                                         "highest"};
    double median_j = jget_number(month, "site_median_j");
    size_t fifth = MIN((size_t)jget_number(month, "above_pct") / 20, COUNT_OF(fifths) - 1);
    struct phrase note = {0};

    if (median_j > 0 && jhas(month, "energy_j"))
        say(&note,
            "In %.7s this was about %s times the median user's energy, which is in the %s fifth of "
            "the site's users. ",
            jget_text(month, "month"),
            show_rounded(FIGURE, jget_number(month, "energy_j") / median_j, 2), fifths[fifth]);
    else
        say(&note, "The site's median is shown for months with five users or more. ");
    document_note(&report->document,
                  say(&note,
                      "Idle GPU and Ghost are kWh. CEI (compute energy intensity, in GFLOP/J) "
                      "and RunEff (predicted time over real time) are those of the median job."));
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
        report_print_worst(report, worst, false);
    }
    document_terms(&report->document,
                   "CEI,CO2e,Estimated,Ghost,Idle GPU,Node-hours,PUE,RunEff,Waste");
    document_end(&report->document);
}

int report_print_user(struct report *report, struct errmsg *err)
{
    json_auto_t *months = link_ask(&report->link, "trend", json_copy(report->filter), err);
    json_auto_t *worst = months ? report_fetch_worst(report, WORST_OF_USER, err) : NULL;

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
