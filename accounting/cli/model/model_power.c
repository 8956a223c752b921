/* model_power.c - fit a power model and report its scores, or predict with one */
#include "accounting/cli/model/model.h"

#include "accounting/node/model_file.h"
#include "accounting/render/table.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

#define LEAST_R2 0.3

static json_t *describe(const struct power_score *score)
{
    return json_pack("{ss so so so so so}", "method", score->method, "r2", model_number(score->r2),
                     "mae_w", model_number(score->mae_w), "workload_mae_w",
                     model_number(score->workload_mae_w), "energy_error_pct",
                     model_number(100 * score->energy_error), "p_holm",
                     model_number(score->p_value));
}

static json_t *make_report(const struct power_table *table, const struct power_fit *fit)
{
    json_t *candidates = json_array();

    for (int i = 0; i < POWER_CANDIDATES; i++) {
        if (fit->candidates[i].tried)
            json_array_append_new(candidates, describe(&fit->candidates[i]));
    }
    return json_pack("{sI si si ss so so sf sf sf ss}", "rows", (json_int_t)table->count,
                     "workloads", table->workloads, "folds", fit->folds, "method",
                     fit->overall.method, "candidates", candidates, "score",
                     describe(&fit->overall), "idle_w", fit->model.idle_w, "peak_w",
                     fit->model.peak_w, "error_pct", 100 * fit->model.error, "scope",
                     table->parts_only ? "parts" : "node");
}

static json_t *fit_power(const struct training_file *file, json_t **report, struct errmsg *err)
{
    struct power_table table;
    struct power_fit fit;
    json_t *model = NULL;

    if (power_table_read(file, &table, err) < 0)
        return NULL;
    if (power_fit(&table, model_progress, &fit, err) == 0) {
        *report = make_report(&table, &fit);
        model = power_model_save(&fit.model);
        jset_text(model, "method", fit.overall.method);
        if (!fit.by_workload)
            add_note(file->notes, "With fewer than three workloads, only the simple model is "
                                  "tried, and its score on stretches of them flatters it.");
        jset_bool(*report, "weak", !fit.spans_loads || fit.overall.r2 < LEAST_R2);
        if (jget_bool(*report, "weak"))
            add_note(file->notes,
                     "%s. Record longer, with more kinds of work, from idle to full load.",
                     fit.spans_loads ? "The load explains little of this power"
                                     : "These rows cover a narrow range of load");
    }
    power_table_clear(&table);
    return model;
}

static void print_score(const char *name, const json_t *score, bool compares)
{
    printf("%-18s %7.2f %8.1f %8.1f %7.1f%%", name, jget_number(score, "r2"),
           jget_number(score, "mae_w"), jget_number(score, "workload_mae_w"),
           jget_number(score, "energy_error_pct"));
    if (compares)
        printf(" %7.3f", jget_number(score, "p_holm"));
    putchar('\n');
}

static void print_power(const json_t *report)
{
    printf("Rows: %lld. Workloads: %d. Held-out parts that were scored: %d.\n\n"
           "                           Mean error in W   Energy  Holm's\n"
           "Candidate              R^2   by row  by work    error       p\n"
           "------------------ ------- -------- -------- -------- -------\n",
           (long long)jget_int(report, "rows"), (int)jget_int(report, "workloads"),
           (int)jget_int(report, "folds"));
    for (EACH_ITEM(score, json_object_get(report, "candidates")))
        print_score(jget_text(score, "method"), score, INDEX_OF(score) > 0);
    puts("------------------ ------- -------- -------- -------- -------");
    print_score("Choice, held out", json_object_get(report, "score"), false);
    printf("\nModel      %s; from %.0f to %.0f W, %s\n", jget_text(report, "method"),
           jget_number(report, "idle_w"), jget_number(report, "peak_w"),
           jtext_is(report, "scope", "node") ? "whole node" : "CPU and memory only");
    printf("Error bar  +-%.0f%% of a workload's energy, nine times in ten\n",
           jget_number(report, "error_pct"));
}

static int check_power(const json_t *body, struct errmsg *err)
{
    struct power_model model;

    return power_model_restore(&model, body, err);
}

static double *predict_power(const json_t *body, const struct training_file *file, size_t *count,
                             struct errmsg *err)
{
    struct power_model model;
    struct power_table table;

    if (power_model_restore(&model, body, err) < 0 || power_table_read(file, &table, err) < 0)
        return NULL;

    double *watts = xcalloc(table.count, sizeof *watts);
    /* Delays that were learnt at another pace mean something else. */
    bool off_pace = model.tau > 0 && !(fabs(log(table.step_s / model.step_s)) < log(2));

    if (off_pace)
        add_note(file->notes, "The model wants rows %g s apart, so its simple form stands in.",
                 model.step_s);
    for (size_t i = 0; i < table.count; i++)
        watts[i] = off_pace ? power_simple(&model, table.rows[i].terms[TERM_U])
                            : power_predict(&model, &table.rows[i]);
    *count = table.count;
    power_table_clear(&table);
    return watts;
}

const struct model_kind power_kind = {"power",     fit_power,     print_power,
                                      check_power, predict_power, "power_w"};
