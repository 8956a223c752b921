/* period_methods.c - a paragraph for a paper, on how a report's figures came about */
#include "accounting/reports/period_report.h"

#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* By the names of common/back_ends.h. */
static const char *const meter_names[][2] = {
    {"cray", "HPE Cray pm_counters"},
    {"ipmi", "the nodes' management controllers (IPMI)"},
    {"acpi", "ACPI power meters"},
    {"powercap", "the CPUs' RAPL counters"},
    {"amd_energy", "AMD's CPU energy counters"},
    {"amd_hsmp", "AMD's HSMP interface"},
    {"nvml", "NVIDIA's NVML"},
    {"amdgpu", "AMD's GPU driver"},
    {"intel_gpu", "Intel's GPU driver"},
    {"grace", "NVIDIA Grace's power sensors"},
};

/* What goes before an item of "a, b and c". */
static const char *joint(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 == count ? " and " : ", ";
}

/* Three significant digits, and every digit before the point. */
static const char *show_figure(char out[FIGURE_SIZE], double value)
{
    return show_rounded(out, value, value < 1000 ? 3 : (int)log10(value) + 1);
}

/* "1 job" or "3 jobs". */
static const char *show_jobs(char out[FIGURE_SIZE], const json_t *facts, const char *key)
{
    double count = jget_number(facts, key);

    format_into(out, FIGURE_SIZE, "%.0f job%s", count, plural(count));
    return out;
}

static const char *show_part(char out[FIGURE_SIZE], const json_t *facts, const char *key)
{
    return show_share(out, jget_number(facts, key), jget_number(facts, "energy_j"));
}

static void write_jobs(FILE *out, const json_t *facts)
{
    const json_t *clusters = json_object_get(facts, "clusters");
    const char *first = text_or(facts, "first_day", "");
    double requeues = jget_number(facts, "runs") - jget_number(facts, "jobs");

    fprintf(out, "This work ran %s", show_jobs(FIGURE, facts, "jobs"));
    if (requeues > 0)
        fprintf(out, " (%.0f runs, with restarts)", jget_number(facts, "runs"));
    fprintf(out, " on the cluster%s ", plural((double)json_array_size(clusters)));
    for (size_t i = 0; i < json_array_size(clusters); i++)
        fprintf(out, "%s%s", joint(i, json_array_size(clusters)), jat_text(clusters, i));
    if (jtext_is(facts, "last_day", first))
        fprintf(out, " on %s", first);
    else
        fprintf(out, " from %s to %s", first, text_or(facts, "last_day", ""));
    fprintf(out, ", for %s node-hours", show_figure(FIGURE, jget_number(facts, "node_hours")));
    if (jget_number(facts, "gpu_hours") > 0)
        fprintf(out, " and %s GPU-hours", show_figure(FIGURE, jget_number(facts, "gpu_hours")));
    fputs(". ", out);
    if (jget_int(facts, "jobs_without_gpu_count"))
        fprintf(out, "Any use of GPUs by %s is not known. ",
                show_jobs(FIGURE, facts, "jobs_without_gpu_count"));
    if (jget_int(facts, "cut_jobs"))
        fprintf(out, "For %s, only the part within the report's period is counted. ",
                show_jobs(FIGURE, facts, "cut_jobs"));
    if (jget_int(facts, "running_jobs"))
        fprintf(out, "The figures are provisional, as %s had not ended. ",
                show_jobs(FIGURE, facts, "running_jobs"));
}

/* Slurm spells a GPU's model as nvidia_h100_80gb_hbm3. */
static void write_model(FILE *out, const char *model, bool is_gpu)
{
    for (const char *at = model; *at; at++)
        fputc(!is_gpu ? *at : *at == '_' ? ' ' : toupper((unsigned char)*at), out);
}

static void write_models(FILE *out, const json_t *models, bool is_gpu)
{
    size_t count = json_array_size(models);
    const char *subject = is_gpu ? "GPUs" : "CPUs";

    if (count == 0)
        return;
    if (!jhas(json_array_get(models, 0), "model")) {
        fprintf(out, "The model of the %s was not recorded. ", subject);
        return;
    }
    fprintf(out, "The %s were ", subject);
    for (EACH_ITEM(item, models)) {
        fputs(joint(INDEX_OF(item), count), out);
        if (jhas(item, "model"))
            write_model(out, text_or(item, "model", ""), is_gpu);
        else
            fputs("others whose model was not recorded", out);
        if (count > 1)
            fprintf(out, " (%s %s-hours)", show_figure(FIGURE, jget_number(item, "hours")),
                    is_gpu ? "GPU" : "node");
    }
    fputs(". ", out);
}

static void write_energy(FILE *out, const json_t *facts)
{
    static const char *const sources[][2] = {
        {"measured_j", "was measured"},
        {"shared_j", "was apportioned from meters shared with other work"},
        {"estimated_j", "was estimated by a model"},
        {"imported_j", "was imported from Slurm's accounting"},
    };
    size_t count = 0;
    size_t written = 0;

    fprintf(out, "The job%s used %s kWh, of which ", plural(jget_number(facts, "jobs")),
            show_figure(FIGURE, jget_number(facts, "energy_j") / JOULES_PER_KWH));
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        count += jget_number(facts, sources[i][0]) > 0;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (jget_number(facts, sources[i][0]) > 0)
            fprintf(out, "%s%s %s", joint(written++, count),
                    count == 1 ? "all" : show_part(FIGURE, facts, sources[i][0]), sources[i][1]);
    }
    fputs(". ", out);
    if (jget_int(facts, "jobs_without_energy"))
        fprintf(out, "The energy of %s is not known, and is left out. ",
                show_jobs(FIGURE, facts, "jobs_without_energy"));
    if (jget_int(facts, "doubted_jobs"))
        fprintf(out, "The readings of %s are in doubt. ", show_jobs(FIGURE, facts, "doubted_jobs"));
}

static const char *meter_name(const char *kind)
{
    for (size_t i = 0; i < COUNT_OF(meter_names); i++) {
        if (strcmp(kind, meter_names[i][0]) == 0)
            return meter_names[i][1];
    }
    return kind;
}

static void write_meters(FILE *out, const json_t *facts)
{
    const json_t *kinds = json_object_get(facts, "meters");
    size_t count = json_array_size(kinds);

    if (jget_number(facts, "measured_j") + jget_number(facts, "shared_j") <= 0)
        return;
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%s%s", i ? joint(i, count) : "The readings came from ",
                meter_name(jat_text(kinds, i)), i + 1 == count ? ". " : "");
    if (jget_int(facts, "jobs_without_meter_kinds"))
        fprintf(out, "The kinds of meter were not recorded for %s. ",
                show_jobs(FIGURE, facts, "jobs_without_meter_kinds"));
}

static void write_scope(FILE *out, const json_t *facts)
{
    double own_j = jget_number(facts, "energy_j") - jget_number(facts, "imported_j");
    const char *subject = jhas(facts, "imported_j") ? "The directly recorded energy" : "The energy";

    if (jhas(facts, "coverage_pct"))
        fprintf(out, "The records cover %g%% of the %sjobs' time on their nodes. ",
                floor(10 * jget_number(facts, "coverage_pct")) / 10,
                jhas(facts, "imported_j") ? "directly recorded " : "");
    fputs(say_meters_scope(&(struct phrase){0}, facts, subject, "it", own_j), out);
    if (jhas(facts, "imported_j"))
        fputs("Slurm's accounting does not say what its meters include. ", out);
    fputs("Idle nodes, the network, storage and the making of the hardware are left out. ", out);
}

static void write_rates(FILE *out, const json_t *facts)
{
    double all_j = jget_number(facts, "energy_j");

    if (!jhas(facts, "pue")) {
        fputs("No power usage effectiveness (PUE) is on record, so cooling is left out too. ", out);
    } else {
        fprintf(out, "The facility's mean power usage effectiveness (PUE) was %s%.2f",
                jget_bool(facts, "pue_estimated") ? "an estimated " : "",
                jget_number(facts, "pue"));
        if (jget_number(facts, "with_pue_j") < all_j)
            fprintf(out, " for %s of the energy, and is not known for the rest",
                    show_part(FIGURE, facts, "with_pue_j"));
        fputs(". ", out);
    }
    if (!jhas(facts, "carbon_g")) {
        fputs("No carbon intensity of the grid is on record, so the emissions are not known. ",
              out);
        return;
    }
    fprintf(out, "With %sa mean grid intensity of %s g CO2e/kWh%s, the emissions were %s kg CO2e",
            jhas(facts, "pue") ? "that PUE and " : "",
            show_figure(FIGURE, jget_number(facts, "intensity_g_per_kwh")),
            jget_bool(facts, "intensity_estimated") ? ", which rests on forecasts or estimates"
                                                    : "",
            show_figure(FIGURE, jget_number(facts, "carbon_g") / 1e3));
    if (jget_number(facts, "with_intensity_j") < all_j)
        fprintf(out, " for %s of the energy; the intensity is not known for the rest",
                show_part(FIGURE, facts, "with_intensity_j"));
    fputs(". ", out);
}

/* Adds it as the member "text". */
static void write_paragraph(json_t *facts)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    if (!out)
        return;
    write_jobs(out, facts);
    write_models(out, json_object_get(facts, "cpus"), false);
    write_models(out, json_object_get(facts, "gpus"), true);
    if (jhas(facts, "energy_j")) {
        write_energy(out, facts);
        write_meters(out, facts);
        write_scope(out, facts);
        write_rates(out, facts);
    } else {
        fputs("The energy and the emissions are not known. ", out);
    }
    fputs("These figures are from sjoule " PACKAGE_VERSION ".", out);
    fclose(out);
    text_make_printable(text);
    jset_text(facts, "text", text);
}

/* The paragraph is to be pasted, so what it may lack is said apart from it. */
static void warn_of_limits(const struct report *report, const struct report_request *request)
{
    struct phrase note = {0};

    if (report_has_job_set(report->filter))
        return;
    if (!request->month && !request->year && !request->since && !request->until)
        say(&note, "This covers only this month; --year or -S gives another period. ");
    report_say_sight(&note, report);
    fflush(report->output.out);
    if (note.text[0])
        print_folded(report->output.notes, "sjoule: ", note.text);
}

int report_print_methods(struct report *report, const struct report_request *request,
                         struct errmsg *err)
{
    json_auto_t *facts = link_ask(&report->link, "methods", json_copy(report->filter), err);

    if (!facts)
        return -1;

    bool found = jget_int(facts, "runs") > 0;

    jset_text(facts, "version", PACKAGE_VERSION);
    if (found)
        write_paragraph(facts);
    if (report->output.form == FORM_JSON) {
        json_auto_t *all = report_as_json(report);

        json_object_set(all, "methods", found ? facts : json_null());
        print_json_line(report->output.out, all);
    } else {
        if (report->document.html)
            report_begin(report, "Methods");
        document_note(&report->document, text_or(facts, "text", ""));
        document_end(&report->document);
    }
    if (found)
        warn_of_limits(report, request);
    else
        explain_empty(&report->output, &report->link, report->filter,
                      SAY("no such jobs ran from %s to %s", jget_text(report->head, "since"),
                          jget_text(report->head, "until")));
    return 0;
}
