#include "accounting/models/runtime_fit.h"

#include "common/util.h"

#include <gsl/gsl_rng.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_APPS = 4, LEAST_JOBS = 3, MOST_FOLDS = 32, NONE = -1 };
enum { OVERHEAD_STEPS = 24, OVERHEAD_JOBS = 2048 };

#define SIGNIFICANCE 0.05
/* Shares of the constant's error. On real runs, smaller gains did not carry over to other work. */
#define MARGIN 0.75
#define DECISIVE_MARGIN 0.6
/* A model that gains only in the tail may be this much worse at the median. */
#define MEDIAN_SLACK 1.02
/* An overhead never stands for more than this share of a job's time. */
#define MOST_OVERHEAD 0.9
/* The least interval of a model that could hardly be scored. */
#define UNSCORED_FACTOR 3.0

struct study {
    const struct runtime_table *table;
    struct runtime_fit *fit;
    int width;
    double *features;
    int group_of[MOST_FEATURES];
    struct forest_bins *bins;

    size_t *rows; /* to learn from */
    size_t row_count;
    double *scratch;
    double *misses[RUNTIME_METHODS]; /* log(real / predicted) of each job, held out */
    float *shuffled_misses;          /* the same for each group */
    gsl_rng *random;
};

static const char *group_name(const struct feature *feature)
{
    static const char *const hints[][2] = {
        {"cores", "scale"}, {"branch", "branches"}, {"stall", "stalls"}, {"flop", "flops"},
        {"tlb", "tlb"},     {"cache", "cache"},     {"llc", "cache"},    {"l1", "cache"},
        {"l2", "cache"},    {"l3", "cache"},
    };

    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        if (strstr(feature->of, hints[i][0]))
            return hints[i][1];
    }
    return feature->of;
}

/* A ratio is of use if half of the jobs have it and it varies. */
static void offer_feature(struct study *study, int of, int per)
{
    const struct runtime_table *table = study->table;
    struct runtime_fit *fit = study->fit;
    struct feature feature = {.of_column = of, .per_column = per};
    size_t known = 0;
    int group = 0;

    for (size_t i = 0; i < table->count; i++) {
        study->scratch[known] = feature_value(&feature, runtime_figures(table, i));
        known += isnan(study->scratch[known]) ? 0 : 1;
    }
    feature.typical = stats_quantile(study->scratch, known, 0.5);
    if (2 * known < table->count || study->width == MOST_FEATURES ||
        study->scratch[known - 1] - study->scratch[0] <= 1e-9 * fabs(feature.typical))
        return;
    memcpy(feature.of, table->names[of], FIGURE_NAME);
    memcpy(feature.per, table->names[per], FIGURE_NAME);
    while (group < fit->group_count && strcmp(fit->groups[group].group, group_name(&feature)) != 0)
        group++;
    format_into(fit->groups[group].group, FIGURE_NAME, "%s", group_name(&feature));
    fit->group_count = MAX(fit->group_count, group + 1);
    study->group_of[study->width] = group;
    fit->model.features[study->width++] = feature;
}

/* The ideal time is no feature: a forest would learn from it to expect idle jobs to be slow. */
static void make_features(struct study *study)
{
    const struct runtime_table *table = study->table;

    offer_feature(study, FIGURE_CORES, FIGURE_ONE);
    offer_feature(study, FIGURE_INSTRUCTIONS, FIGURE_CYCLES);
    for (int column = FIRST_COUNTER; column < table->width; column++)
        offer_feature(study, column, FIGURE_CYCLES);
    for (int column = FIRST_COUNTER; column < table->width; column++) {
        if (!strstr(table->names[column], "cycles"))
            offer_feature(study, column, FIGURE_INSTRUCTIONS);
    }
    study->fit->model.feature_count = study->width;
    study->features = xcalloc(table->count * (size_t)study->width, sizeof *study->features);
    for (size_t i = 0; i < table->count; i++)
        runtime_features(&study->fit->model, runtime_figures(table, i),
                         &study->features[i * (size_t)study->width]);
    if (study->width > 0)
        study->bins = forest_bins_create(study->features, table->count, study->width);
}

static double ideal_of(const struct study *study, size_t job)
{
    return runtime_figures(study->table, job)[FIGURE_IDEAL_S];
}

static double efficiency_of(const struct study *study, size_t job, double overhead_s)
{
    double time_s = study->table->time_s[job];

    return ideal_of(study, job) / (time_s - fmin(overhead_s, MOST_OVERHEAD * time_s));
}

static double median_efficiency(const struct study *study, double overhead_s, size_t stride)
{
    size_t count = 0;

    for (size_t i = 0; i < study->row_count; i += stride)
        study->scratch[count++] = efficiency_of(study, study->rows[i], overhead_s);
    return stats_quantile(study->scratch, count, 0.5);
}

/* Tries overheads from the time of a short job downwards, and none at all. */
static double fit_overhead(const struct study *study)
{
    size_t stride = study->row_count / OVERHEAD_JOBS + 1;
    double least_loss = INFINITY;
    double best = 0;
    size_t count = 0;

    for (size_t i = 0; i < study->row_count; i += stride)
        study->scratch[count++] = study->table->time_s[study->rows[i]];

    double short_s = stats_quantile(study->scratch, count, 0.1);

    for (int step = OVERHEAD_STEPS; step >= 0; step--) {
        double overhead_s = step == OVERHEAD_STEPS ? 0 : MOST_OVERHEAD * short_s * pow(0.8, step);
        double efficiency = median_efficiency(study, overhead_s, stride);
        double loss = 0;

        for (size_t i = 0; i < study->row_count; i += stride) {
            size_t job = study->rows[i];

            loss += fabs(
                log((ideal_of(study, job) / efficiency + overhead_s) / study->table->time_s[job]));
        }
        if (loss < least_loss) {
            least_loss = loss;
            best = overhead_s;
        }
    }
    return best;
}

static void leave_out(struct study *study, int fold)
{
    study->row_count = 0;
    for (size_t i = 0; i < study->table->count; i++) {
        if (study->table->app[i] % MOST_FOLDS != fold)
            study->rows[study->row_count++] = i;
    }
}

static void train(const struct study *study, enum runtime_method method,
                  struct runtime_model *model)
{
    model->method = method;
    model->overhead_s = method == METHOD_CONSTANT ? 0 : fit_overhead(study);
    model->efficiency = median_efficiency(study, model->overhead_s, 1);
    if (method != METHOD_FOREST)
        return;
    for (size_t i = 0; i < study->row_count; i++)
        study->scratch[study->rows[i]] =
            log(efficiency_of(study, study->rows[i], model->overhead_s));
    forest_grow(&model->forest, study->bins, study->scratch, study->rows, study->row_count);
}

static double miss_of(const struct study *study, const struct runtime_model *model, size_t job,
                      const double *features)
{
    return log(study->table->time_s[job] / runtime_predict(model, ideal_of(study, job), features));
}

/* The values come from any job: those of one application are too alike to show a loss. */
static void shuffle_groups(const struct study *study, const struct runtime_model *model, size_t job)
{
    size_t width = (size_t)study->width;
    double features[MOST_FEATURES];

    for (int group = 0; group < study->fit->group_count; group++) {
        size_t other = gsl_rng_uniform_int(study->random, study->table->count);

        for (size_t f = 0; f < width; f++)
            features[f] = study->features[(study->group_of[f] == group ? other : job) * width + f];
        study->shuffled_misses[(size_t)group * study->table->count + job] =
            (float)miss_of(study, model, job, features);
    }
}

static void hold_out(struct study *study, int fold)
{
    struct runtime_model *model = &study->fit->model;

    leave_out(study, fold);
    for (enum runtime_method method = 0; method < RUNTIME_METHODS; method++) {
        if (!study->fit->scores[method].tried)
            continue;
        train(study, method, model);
        for (size_t i = 0; i < study->table->count; i++) {
            if (study->table->app[i] % MOST_FOLDS != fold)
                continue;
            study->misses[method][i] =
                miss_of(study, model, i, &study->features[i * (size_t)study->width]);
            if (method == METHOD_FOREST)
                shuffle_groups(study, model, i);
        }
        forest_clear(&model->forest);
    }
}

/* Runs of one application are no independent evidence, so each application makes one pair. */
static void score_method(const struct study *study, enum runtime_method method)
{
    const struct runtime_table *table = study->table;
    struct runtime_score *score = &study->fit->scores[method];
    AUTO_FREE double *differences = xcalloc((size_t)table->apps, sizeof *differences);
    AUTO_FREE double *jobs = xcalloc((size_t)table->apps, sizeof *jobs);
    AUTO_FREE double *constant = xcalloc((size_t)table->apps, sizeof *constant);
    struct interval quantiles[2];
    double constant_sum = 0;
    double difference_sum = 0;
    int best = 0;

    for (size_t i = 0; i < table->count; i++) {
        double error = fabs(study->misses[method][i]);

        study->scratch[i] = exp(error);
        score->mean_log_error += error / (double)table->count;
        differences[table->app[i]] += error - fabs(study->misses[METHOD_CONSTANT][i]);
        constant[table->app[i]] += fabs(study->misses[METHOD_CONSTANT][i]);
        jobs[table->app[i]]++;
    }
    for (int app = 0; app < table->apps; app++) {
        differences[app] /= jobs[app];
        best = differences[app] < differences[best] ? app : best;
    }
    for (int app = 0; app < table->apps; app++) {
        constant_sum += app == best ? 0 : constant[app] / jobs[app];
        difference_sum += app == best ? 0 : differences[app];
    }
    score->error_share = constant_sum > 0 ? 1 + difference_sum / constant_sum : 1;
    stats_bootstrap(study->scratch, table->app, table->count, table->apps, (double[]){0.5, 0.9},
                    quantiles, COUNT_OF(quantiles));
    score->median = quantiles[0];
    score->p90 = quantiles[1];
    score->ranks = stats_signed_ranks(differences, (size_t)table->apps);
}

static void score_groups(const struct study *study)
{
    size_t count = study->table->count;

    for (int group = 0; group < study->fit->group_count; group++) {
        for (size_t i = 0; i < count; i++)
            study->scratch[i] =
                exp(fabs((double)study->shuffled_misses[(size_t)group * count + i]));
        study->fit->groups[group].median = stats_quantile(study->scratch, count, 0.5);
        study->fit->groups[group].p90 = stats_quantile(study->scratch, count, 0.9);
    }
}

static bool wins_by_ranks(const struct runtime_score *score, const struct runtime_score *constant)
{
    return score->p_holm < SIGNIFICANCE && score->ranks.hodges_lehmann < 0 &&
           score->error_share <= MARGIN && score->median.value <= constant->median.value &&
           score->p90.value <= constant->p90.value;
}

/* Models gain in the tail, where few applications lie, and ranks are blind to a gain's size. */
static bool wins_in_the_tail(const struct runtime_score *score,
                             const struct runtime_score *constant)
{
    return score->error_share <= DECISIVE_MARGIN &&
           score->median.value <= MEDIAN_SLACK * constant->median.value &&
           score->p90.value - 1 <= (constant->p90.value - 1) / 2;
}

static enum runtime_method pick_winner(struct runtime_score scores[RUNTIME_METHODS])
{
    const struct runtime_score *constant = &scores[METHOD_CONSTANT];
    enum runtime_method best = METHOD_CONSTANT;
    double p_values[RUNTIME_METHODS];
    size_t tried = 1;

    for (; tried < RUNTIME_METHODS && scores[tried].tried; tried++)
        p_values[tried] = scores[tried].ranks.p_below;
    stats_holm(p_values + 1, tried - 1);
    for (enum runtime_method method = METHOD_OVERHEAD; method < tried; method++) {
        struct runtime_score *score = &scores[method];

        score->p_holm = p_values[method];
        score->wins = wins_by_ranks(score, constant) || wins_in_the_tail(score, constant);
        if (score->wins && score->mean_log_error < scores[best].mean_log_error)
            best = method;
    }
    return best;
}

static void run_study(struct study *study, progress_fn *progress)
{
    struct runtime_fit *fit = study->fit;
    size_t count = study->table->count;

    for (int fold = 0; fold < fit->folds; fold++) {
        hold_out(study, fold);
        if (progress)
            progress((fold + 1.0) / (fit->folds + 2));
    }
    for (enum runtime_method method = 0; method < RUNTIME_METHODS; method++) {
        if (fit->scores[method].tried)
            score_method(study, method);
    }
    score_groups(study);
    leave_out(study, NONE);
    train(study, pick_winner(fit->scores), &fit->model);

    double *misses = study->misses[fit->model.method];

    /* So few applications say little of how far another may be off. */
    double factor = fit->folds < LEAST_APPS ? UNSCORED_FACTOR : 1;

    fit->model.low = fmin(exp(stats_quantile(misses, count, 0.05)), 1 / factor);
    fit->model.high = fmax(exp(stats_quantile(misses, count, 0.95)), factor);
}

int runtime_fit(const struct runtime_table *table, progress_fn *progress, struct runtime_fit *out,
                struct errmsg *err)
{
    struct study study = {.table = table, .fit = out};

    if (table->count < LEAST_JOBS)
        return errmsg_set(err,
                          "a fit needs %d jobs with cores, clock, cycles and time, and there "
                          "are %zu",
                          LEAST_JOBS, table->count);
    *out = (struct runtime_fit){.folds = table->apps > 1 ? MIN(table->apps, (int)MOST_FOLDS) : 0};
    study.rows = xcalloc(table->count, sizeof *study.rows);
    study.scratch = xcalloc(table->count, sizeof *study.scratch);
    study.random = gsl_rng_alloc(gsl_rng_taus2);
    for (int method = 0; method < RUNTIME_METHODS; method++)
        study.misses[method] = xcalloc(table->count, sizeof(double));
    make_features(&study);
    out->scores[METHOD_CONSTANT].tried = out->folds > 0;
    out->scores[METHOD_OVERHEAD].tried = table->apps >= LEAST_APPS;
    out->scores[METHOD_FOREST].tried = table->apps >= LEAST_APPS && study.bins;
    if (!out->scores[METHOD_FOREST].tried)
        out->group_count = 0;
    study.shuffled_misses = xcalloc(table->count * (size_t)out->group_count, sizeof(float));

    run_study(&study, progress);

    for (int method = 0; method < RUNTIME_METHODS; method++)
        free(study.misses[method]);
    gsl_rng_free(study.random);
    forest_bins_destroy(study.bins);
    free(study.shuffled_misses);
    free(study.features);
    free(study.scratch);
    free(study.rows);
    return 0;
}
