/* model_runtime.c - fit a runtime model and report its scores, or predict with one */
#include "accounting/cli/model/model.h"

#include "accounting/models/runtime_fit.h"
#include "accounting/node/model_file.h"
#include "accounting/render/document.h"
#include "common/util.h"

#include <math.h>

static json_t *describe_interval(const struct interval *interval)
{
    return json_pack("{so so so}", "value", model_number(interval->value), "low",
                     model_number(interval->low), "high", model_number(interval->high));
}

static json_t *describe(enum runtime_method method, const struct runtime_score *score)
{
    json_t *described =
        json_pack("{ss so so}", "method", runtime_method_names[method], "median_factor",
                  describe_interval(&score->median), "p90_factor", describe_interval(&score->p90));

    if (method != METHOD_CONSTANT)
        jset_pack(described, "against_constant", "{sI sI sf sf sf sf sb}", "apps_better",
                  (json_int_t)score->ranks.below, "apps_worse", (json_int_t)score->ranks.above,
                  "hodges_lehmann_pct", 100 * expm1(score->ranks.hodges_lehmann), "p_value",
                  score->ranks.p_below, "p_holm", score->p_holm, "error_share", score->error_share,
                  "wins", score->wins);
    return described;
}

static json_t *make_report(const struct runtime_table *table, const struct runtime_fit *fit)
{
    const struct runtime_model *model = &fit->model;
    json_t *candidates = json_array();
    json_t *groups = json_array();

    for (enum runtime_method method = 0; method < RUNTIME_METHODS; method++) {
        if (fit->scores[method].tried)
            json_array_append_new(candidates, describe(method, &fit->scores[method]));
    }
    for (EACH_OF(g, fit->groups, fit->group_count))
        jappend_pack(groups, "{ss so so}", "group", g->group, "median_rise",
                     model_number(g->median - fit->scores[METHOD_FOREST].median.value), "p90_rise",
                     model_number(g->p90 - fit->scores[METHOD_FOREST].p90.value));
    return json_pack("{sI si si ss so so sf sf sf sf}", "jobs", (json_int_t)table->count, "apps",
                     table->apps, "folds", fit->folds, "method",
                     runtime_method_names[model->method], "candidates", candidates, "groups",
                     groups, "efficiency", model->efficiency, "overhead_s", model->overhead_s,
                     "low_factor", model->low, "high_factor", model->high);
}

static json_t *fit_runtime(const struct training_file *file, json_t **report, struct errmsg *err)
{
    struct runtime_table table;
    struct runtime_fit fit;
    json_t *model = NULL;

    if (runtime_table_read(file, &table, err) < 0)
        return NULL;
    if (runtime_fit(&table, model_progress, &fit, err) == 0) {
        *report = make_report(&table, &fit);
        model = runtime_model_save(&fit.model);
        forest_clear(&fit.model.forest);
        if (!fit.scores[METHOD_OVERHEAD].tried)
            add_note(file->notes, "It takes four applications to show that a model beats the "
                                  "constant, so none is tried.");
    }
    runtime_table_clear(&table);
    return model;
}

static void print_interval(const json_t *interval)
{
    printf(" %19s", SAY("%.2f (%.2f-%.2f)", jget_number(interval, "value"),
                        jget_number(interval, "low"), jget_number(interval, "high")));
}

static void print_candidates(const json_t *candidates)
{
    puts("\n               Error factor, with 95% interval      Against the constant\n"
         "Model                  Median     90th percentile Apps won   Shift Holm's p\n"
         "--------- ------------------- ------------------- -------- ------- --------");
    for (EACH_ITEM(score, candidates)) {
        const json_t *test = json_object_get(score, "against_constant");

        printf("%-9s", jget_text(score, "method"));
        print_interval(json_object_get(score, "median_factor"));
        print_interval(json_object_get(score, "p90_factor"));
        if (test)
            printf(" %8s %+6.1f%% %8.2g",
                   SAY("%d/%d", (int)jget_int(test, "apps_better"),
                       (int)(jget_int(test, "apps_better") + jget_int(test, "apps_worse"))),
                   jget_number(test, "hodges_lehmann_pct"), jget_number(test, "p_holm"));
        putchar('\n');
    }
    if (json_array_size(candidates) > 1)
        puts("Shift is the Hodges-Lehmann change in error factor; p is from Wilcoxon's test.");
}

static void print_groups(const json_t *groups)
{
    puts("\nThe forest's error factor rises by this when a group of counters is shuffled:\n"
         "Group                  Median     90th\n"
         "-------------------- -------- --------");
    for (EACH_ITEM(group, groups))
        printf("%-20.20s %+8.2f %+8.2f\n", jget_text(group, "group"),
               jget_number(group, "median_rise"), jget_number(group, "p90_rise"));
}

static void print_runtime(const json_t *report)
{
    const json_t *candidates = json_object_get(report, "candidates");

    printf("Jobs: %lld. Applications: %d. Held-out parts that were scored: %d.\n",
           (long long)jget_int(report, "jobs"), (int)jget_int(report, "apps"),
           (int)jget_int(report, "folds"));
    if (json_array_size(candidates) > 0)
        print_candidates(candidates);
    if (json_array_size(json_object_get(report, "groups")) > 0)
        print_groups(json_object_get(report, "groups"));
    printf("\nModel      %s", jget_text(report, "method"));
    if (!jtext_is(report, "method", "forest"))
        printf(": efficiency %.3f", jget_number(report, "efficiency"));
    if (jtext_is(report, "method", "constant"))
        puts(json_array_size(candidates) > 1 ? "; no other model beats it" : "");
    else
        printf(", plus %.3g s; it beats the constant\n", jget_number(report, "overhead_s"));
    printf("Interval   %.2f to %.2f times the prediction, %s\n", jget_number(report, "low_factor"),
           jget_number(report, "high_factor"),
           json_array_size(candidates) > 1 ? "for nine held-out jobs in ten" : "assumed");
}

static int check_runtime(const json_t *body, struct errmsg *err)
{
    struct runtime_model model;
    int result = runtime_model_restore(&model, body, err);

    forest_clear(&model.forest);
    return result;
}

static double *predict_table(struct runtime_model *model, const struct runtime_table *table,
                             json_t *notes)
{
    const char *lacking = runtime_bind(model, table);
    double *seconds = xcalloc(table->count, sizeof *seconds);
    double features[MOST_FEATURES];
    size_t partial = 0;
    size_t unknown = 0;

    for (size_t i = 0; i < table->count; i++) {
        const double *figures = runtime_figures(table, i);

        partial += runtime_features(model, figures, features) > 0;
        seconds[i] = runtime_predict(model, figures[FIGURE_IDEAL_S], features);
        unknown += isfinite(seconds[i]) ? 0 : 1;
    }
    if (lacking)
        add_note(notes, "There is no %s column, so a typical value stands in.", lacking);
    else if (partial > unknown)
        add_note(notes, "Rows that lack a counter: %zu. A typical value stands in.", partial);
    if (unknown > 0)
        add_note(notes, "Rows with no cores, clock or cycles: %zu. They get no prediction.",
                 unknown);
    return seconds;
}

static double *predict_runtime(const json_t *body, const struct training_file *file, size_t *count,
                               struct errmsg *err)
{
    struct runtime_model model;
    struct runtime_table table;
    double *seconds = NULL;

    if (runtime_model_restore(&model, body, err) == 0 &&
        runtime_table_read(file, &table, err) == 0) {
        seconds = predict_table(&model, &table, file->notes);
        *count = table.count;
        runtime_table_clear(&table);
    }
    forest_clear(&model.forest);
    return seconds;
}

const struct model_kind runtime_kind = {"runtime",     fit_runtime,     print_runtime,
                                        check_runtime, predict_runtime, "time_s"};
