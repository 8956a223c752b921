#include "accounting/models/power_fit.h"

#include "accounting/node/power_prior.h"
#include "common/util.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>

enum { LEAST_ROWS = 10, LEAST_WORKLOADS = 3, STRETCHES = 5, MOST_FOLDS = 20, NONE = -1 };
enum { TAUS = 4, SIDE = POWER_INPUTS + 1 /* the watts come last */ };

#define LEAST_LOAD_RANGE 0.02
#define TRUSTED_LOAD_RANGE 0.4
/* A richer model must cut the error by this factor, and win on most workloads. */
#define MARGIN 0.95
#define SIGNIFICANCE 0.05
/* Stretches of one workload say little of other workloads. */
#define UNTESTED_ERROR 0.2
#define LEAST_ERROR 0.01
/* Power at this load or less is taken for idle power. */
#define IDLE_LOAD 0.02

#define BIT(term) (1U << TERM_##term)
#define SIMPLE (BIT(U) | BIT(ROOT_U))
#define OS_METRICS (BIT(SYSTEM) | BIT(IOWAIT) | BIT(LOG_CTX))

static const int taus[TAUS] = {0, 1, 4, 8};

static const struct candidate {
    const char *method;
    unsigned terms;
    int delays;    /* an index into taus */
    bool balanced; /* each workload weighs the same, however long it ran */
} candidates[POWER_CANDIDATES] = {
    {"u, sqrt(u)", SIMPLE, 0, false},
    {"u", BIT(U), 0, false},
    {"balanced", SIMPLE, 0, true},
    {"+ u^2", SIMPLE | BIT(U_SQUARED), 0, true},
    {"+ system", SIMPLE | BIT(SYSTEM), 0, true},
    {"+ iowait", SIMPLE | BIT(IOWAIT), 0, true},
    {"+ switches", SIMPLE | BIT(LOG_CTX), 0, true},
    {"+ all three", SIMPLE | OS_METRICS, 0, true},
    {"+ clock", SIMPLE | BIT(CLOCK), 0, true},
    {"25 delays, tau 1", SIMPLE | OS_METRICS, 1, true},
    {"25 delays, tau 4", SIMPLE | OS_METRICS, 2, true},
    {"25 delays, tau 8", SIMPLE | OS_METRICS, 3, true},
};

struct misfit {
    double absolute_w;
    double squared_w;
    double predicted_w;
};

struct fold {
    size_t *rows;
    size_t count;
    double sum_w;
    double idle_w;
    double peak_w;
    bool idles;
    double products[TAUS][SIDE][SIDE]; /* sums over its rows; the lower triangle */
};

struct study {
    const struct power_table *table;
    struct fold *folds;
    int fold_count;
    bool tried[POWER_CANDIDATES];
    double mean[POWER_TERMS]; /* stands in for an unknown term while fitting */
    double load_range;
    double spread_w; /* the sum of squares about the mean */
};

static void add_products(const struct study *study, struct fold *fold, int delays, size_t row)
{
    double inputs[POWER_INPUTS];
    int count = power_inputs(&study->table->rows[row], taus[delays], inputs);

    for (int i = 0; i < count; i++) {
        if (isnan(inputs[i]))
            inputs[i] =
                study->mean[i < POWER_TERMS ? i : TERM_USER + (i - POWER_TERMS) % DELAYED_TERMS];
        for (int k = 0; k <= i; k++)
            fold->products[delays][i][k] += inputs[i] * inputs[k];
        fold->products[delays][SIDE - 1][i] += inputs[i] * study->table->watts[row];
    }
}

static void sum_fold(const struct study *study, struct fold *fold)
{
    const struct power_table *table = study->table;
    AUTO_FREE double *watts = xcalloc(fold->count, sizeof *watts);

    for (size_t i = 0; i < fold->count; i++) {
        watts[i] = table->watts[fold->rows[i]];
        fold->sum_w += watts[i];
        fold->idles |= table->rows[fold->rows[i]].terms[TERM_U] <= IDLE_LOAD;
    }
    for (int delays = 0; delays < TAUS; delays++) {
        bool wanted = delays == 0 || study->tried[POWER_CANDIDATES - TAUS + delays];

        for (size_t i = 0; wanted && i < fold->count; i++)
            add_products(study, fold, delays, fold->rows[i]);
    }
    fold->idle_w = stats_quantile(watts, fold->count, 0.01);
    fold->peak_w = stats_quantile(watts, fold->count, 0.999);
}

/* A term is of use if nine rows in ten have it and it varies. */
static unsigned survey_terms(struct study *study)
{
    const struct power_table *table = study->table;
    unsigned usable = 0;

    for (int term = 0; term < POWER_TERMS; term++) {
        double least = INFINITY;
        double most = -INFINITY;
        size_t known = 0;

        for (size_t i = 0; i < table->count; i++) {
            double value = table->rows[i].terms[term];

            known += isnan(value) ? 0 : 1;
            study->mean[term] += isnan(value) ? 0 : value;
            least = fmin(least, value);
            most = fmax(most, value);
        }
        study->mean[term] /= (double)MAX(known, (size_t)1);
        if (term == TERM_U)
            study->load_range = most - least;
        if (10 * known >= 9 * table->count &&
            most - least > (term == TERM_U ? LEAST_LOAD_RANGE : 0))
            usable |= 1U << term;
    }
    return usable;
}

static void choose_what_to_try(struct study *study, unsigned usable, bool by_workload)
{
    const struct power_table *table = study->table;

    for (int c = 0; c < POWER_CANDIDATES; c++) {
        size_t needs = (size_t)taus[candidates[c].delays] * (DELAYS - 1);
        unsigned extra = candidates[c].terms & ~SIMPLE;
        /* A constant or absent column gets no weight, so it spoils no candidate that has more. */
        bool adds = extra == 0 || (extra & usable) != 0 || needs > 0;
        size_t deep = 0;

        for (size_t i = 0; i < table->count; i++)
            deep += table->rows[i].depth >= needs;
        study->tried[c] = c == 0 || (by_workload && adds && 2 * deep >= table->count);
    }
}

static void make_folds(struct study *study, bool by_workload)
{
    const struct power_table *table = study->table;

    study->fold_count = by_workload ? MIN(table->workloads, (int)MOST_FOLDS) : STRETCHES;
    study->folds = xcalloc((size_t)study->fold_count, sizeof *study->folds);
    for (int f = 0; f < study->fold_count; f++) {
        struct fold *fold = &study->folds[f];

        fold->rows = xcalloc(table->count, sizeof *fold->rows);
        for (size_t i = 0; i < table->count; i++) {
            if (f == (by_workload ? table->workload[i] % MOST_FOLDS
                                  : (int)(i * STRETCHES / table->count)))
                fold->rows[fold->count++] = i;
        }
    }
}

/* Least squares on centred and scaled inputs. The ridge keeps duplicate columns solvable, and holds
 * the many delayed ones back. `sums` has the constant first and the watts last. */
static void solve(const gsl_matrix *sums, const int *input_of, double *weights)
{
    size_t count = sums->size1 - 2;
    double total = gsl_matrix_get(sums, 0, 0);
    gsl_matrix *system = gsl_matrix_calloc(count, count);
    gsl_vector *answer = gsl_vector_calloc(count);
    double mean[SIDE] = {0};
    double scale[SIDE] = {0};

    for (size_t i = 0; i <= count; i++) {
        mean[i] = gsl_matrix_get(sums, i + 1, 0) / total;

        double square = i < count ? gsl_matrix_get(sums, i + 1, i + 1) / total : 0;
        double variance = square - mean[i] * mean[i];

        scale[i] = variance > 1e-7 * square ? 1 / sqrt(variance) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < i; k++) {
            double covariance = gsl_matrix_get(sums, i + 1, k + 1) / total - mean[i] * mean[k];

            gsl_matrix_set(system, i, k, covariance * scale[i] * scale[k]);
        }
        gsl_matrix_set(system, i, i, 1 + (input_of[i + 1] < POWER_TERMS ? 1e-6 : 0.1));
        gsl_vector_set(answer, i,
                       (gsl_matrix_get(sums, count + 1, i + 1) / total - mean[i] * mean[count]) *
                           scale[i]);
    }
    gsl_linalg_cholesky_decomp1(system);
    gsl_linalg_cholesky_svx(system, answer);
    weights[TERM_ONE] = mean[count];
    for (size_t i = 0; i < count; i++) {
        weights[input_of[i + 1]] = gsl_vector_get(answer, i) * scale[i];
        weights[TERM_ONE] -= weights[input_of[i + 1]] * mean[i];
    }
    gsl_vector_free(answer);
    gsl_matrix_free(system);
}

static void fit_weights(const struct study *study, const struct candidate *candidate, int without,
                        int also_without, double *weights)
{
    int input_of[SIDE] = {TERM_ONE};
    size_t count = 1;

    for (int i = 1; i < POWER_INPUTS; i++) {
        if (i < POWER_TERMS ? candidate->terms >> i & 1 : candidate->delays > 0)
            input_of[count++] = i;
    }
    input_of[count++] = SIDE - 1;

    gsl_matrix *sums = gsl_matrix_calloc(count, count);

    for (int f = 0; f < study->fold_count; f++) {
        const struct fold *fold = &study->folds[f];
        double weight = candidate->balanced ? 1 / (double)fold->count : 1;

        for (size_t i = 0; f != without && f != also_without && i < count; i++) {
            for (size_t k = 0; k <= i; k++)
                *gsl_matrix_ptr(sums, i, k) +=
                    weight * fold->products[candidate->delays][input_of[i]][input_of[k]];
        }
    }
    solve(sums, input_of, weights);
    gsl_matrix_free(sums);
}

static void fit_model(const struct study *study, int candidate, int without, int also_without,
                      struct power_model *model)
{
    bool saw_idle = false;

    *model = (struct power_model){
        .tau = taus[candidates[candidate].delays],
        .step_s = study->table->step_s,
        .idle_w = INFINITY,
        .parts_only = study->table->parts_only,
    };
    fit_weights(study, &candidates[0], without, also_without, model->simple);
    fit_weights(study, &candidates[candidate], without, also_without, model->weights);
    for (int f = 0; f < study->fold_count; f++) {
        if (f == without || f == also_without)
            continue;
        model->idle_w = fmin(model->idle_w, study->folds[f].idle_w);
        model->peak_w = fmax(model->peak_w, study->folds[f].peak_w);
        saw_idle |= study->folds[f].idles;
    }

    /* The workloads at hand may all stop short of peak power, or never idle. Those are then where
     * the simple curve leads, up to twice what was seen and down to the prior's idle power. */
    double least_w = model->idle_w;
    double most_w = model->peak_w;

    model->peak_w *= 2;
    if (!saw_idle)
        model->idle_w = fmin(least_w, estimate_idle_watts(most_w));
    model->peak_w = fmax(most_w, power_simple(model, 1));
    model->idle_w = fmin(least_w, power_simple(model, 0));
}

static struct misfit misfit_on(const struct study *study, const struct power_model *model, int f)
{
    const struct fold *fold = &study->folds[f];
    struct misfit misfit = {0};

    for (size_t i = 0; i < fold->count; i++) {
        double watts = power_predict(model, &study->table->rows[fold->rows[i]]);
        double error = watts - study->table->watts[fold->rows[i]];

        misfit.absolute_w += fabs(error);
        misfit.squared_w += error * error;
        misfit.predicted_w += watts;
    }
    return misfit;
}

static struct power_score score(const struct study *study, const struct misfit *misfits,
                                const struct misfit *simple, int without)
{
    struct power_score out = {.tried = true, .r2 = 1};
    double differences[MOST_FOLDS];
    size_t folds = 0;
    size_t rows = 0;

    for (int f = 0; f < study->fold_count; f++) {
        const struct fold *fold = &study->folds[f];

        if (f == without)
            continue;
        rows += fold->count;
        out.r2 -= misfits[f].squared_w / study->spread_w;
        out.mae_w += misfits[f].absolute_w;
        out.workload_mae_w += misfits[f].absolute_w / (double)fold->count;
        out.energy_error += fabs(misfits[f].predicted_w / fold->sum_w - 1);
        differences[folds++] = (misfits[f].absolute_w - simple[f].absolute_w) / (double)fold->count;
    }
    out.mae_w /= (double)rows;
    out.workload_mae_w /= (double)folds;
    out.energy_error /= (double)folds;
    out.p_value = stats_signed_ranks(differences, folds).p_below;
    return out;
}

static bool cuts_error(const struct power_score *rich, const struct power_score *simple,
                       double margin)
{
    return rich->mae_w < margin * simple->mae_w &&
           rich->workload_mae_w < margin * simple->workload_mae_w &&
           rich->energy_error <= simple->energy_error;
}

/* A few workloads can show no significance, so a deep cut needs less of it. On real servers, one of
 * so many rivals may halve the error on three workloads by chance, but not on six. */
static bool cuts_deeply(const struct power_score *rich, const struct power_score *simple)
{
    return (rich->p_value <= 0.02 && cuts_error(rich, simple, 0.6)) ||
           (rich->p_value <= 0.125 && cuts_error(rich, simple, 0.25));
}

/* Scores each candidate on all folds but `without`, and returns the one to use. */
static int choose(const struct study *study, int without,
                  struct misfit misfits[POWER_CANDIDATES][MOST_FOLDS], struct power_score *scores)
{
    struct power_model model;
    double p_values[POWER_CANDIDATES];
    size_t tests = 0;
    int best = 0;

    for (int c = 0; c < POWER_CANDIDATES; c++) {
        scores[c] = (struct power_score){.method = candidates[c].method};
        if (!study->tried[c])
            continue;
        for (int f = 0; f < study->fold_count; f++) {
            if (f == without)
                continue;
            fit_model(study, c, f, without, &model);
            misfits[c][f] = misfit_on(study, &model, f);
        }
        scores[c] = score(study, misfits[c], misfits[0], without);
        scores[c].method = candidates[c].method;
        p_values[tests++] = scores[c].p_value;
    }
    /* Among so many, one would often win by chance. */
    stats_holm(p_values + 1, tests - 1);
    for (int c = 1, test = 1; c < POWER_CANDIDATES; c++) {
        if (!study->tried[c])
            continue;

        bool wins = (p_values[test] < SIGNIFICANCE && cuts_error(&scores[c], scores, MARGIN)) ||
                    cuts_deeply(&scores[c], scores);

        scores[c].p_value = p_values[test++];
        if (wins && scores[c].workload_mae_w < scores[best].workload_mae_w)
            best = c;
    }
    return best;
}

/* What the error of a new workload stays within, nine times in ten. It is as likely to have any
 * rank among these as another, but under nine ranks cannot tell that, so Student's t is asked too.
 */
static double error_bar(double *errors, int count)
{
    double place = fmin(0.9 * (count + 1), count) - 1;
    double squares = 0;

    for (int i = 0; i < count; i++)
        squares += errors[i] * errors[i];
    return fmax(stats_quantile(errors, (size_t)count, place / (count - 1)),
                gsl_cdf_tdist_Pinv(0.95, count - 1) * sqrt(squares / count));
}

static void run_study(const struct study *study, progress_fn *progress, struct power_fit *out)
{
    struct misfit misfits[POWER_CANDIDATES][MOST_FOLDS] = {0};
    struct misfit inner[POWER_CANDIDATES][MOST_FOLDS] = {0};
    struct power_score inner_scores[POWER_CANDIDATES];
    struct misfit overall[MOST_FOLDS] = {0};
    double errors[MOST_FOLDS];

    out->chosen = choose(study, NONE, misfits, out->candidates);
    for (int f = 0; f < study->fold_count; f++) {
        overall[f] = misfits[choose(study, f, inner, inner_scores)][f];
        errors[f] = fabs(study->folds[f].sum_w / overall[f].predicted_w - 1);
        if (progress)
            progress(0.3 + 0.7 * (f + 1) / study->fold_count);
    }
    out->overall = score(study, overall, misfits[0], NONE);
    out->overall.method = candidates[out->chosen].method;
    fit_model(study, out->chosen, NONE, NONE, &out->model);
    out->model.error =
        fmax(error_bar(errors, study->fold_count), out->by_workload ? LEAST_ERROR : UNTESTED_ERROR);
    out->spans_loads = study->load_range >= TRUSTED_LOAD_RANGE;
    if (!out->spans_loads)
        out->model.error = fmax(out->model.error, ESTIMATE_PRIOR_ERROR);
}

int power_fit(const struct power_table *table, progress_fn *progress, struct power_fit *out,
              struct errmsg *err)
{
    struct study study = {.table = table};
    unsigned usable = survey_terms(&study);
    double mean_w = 0;

    if (table->count < LEAST_ROWS)
        return errmsg_set(err, "a fit needs %d rows with load and power, and there are %zu",
                          LEAST_ROWS, table->count);
    if (!(usable & BIT(U)))
        return errmsg_set(err, "the CPU load is the same in every row, so power cannot be fitted "
                               "to it; user_pct and system_pct run from 0 to 100");
    for (size_t i = 0; i < table->count; i++)
        mean_w += table->watts[i] / (double)table->count;
    for (size_t i = 0; i < table->count; i++)
        study.spread_w += (table->watts[i] - mean_w) * (table->watts[i] - mean_w);
    if (study.spread_w < 1e-12 * mean_w * mean_w * (double)table->count)
        return errmsg_set(err,
                          "power_w is %g in every row while the load changes: the meter is "
                          "stuck",
                          mean_w);

    *out = (struct power_fit){.by_workload = table->workloads >= LEAST_WORKLOADS};
    choose_what_to_try(&study, usable, out->by_workload);
    make_folds(&study, out->by_workload);
    out->folds = study.fold_count;
    for (int f = 0; f < study.fold_count; f++) {
        sum_fold(&study, &study.folds[f]);
        if (progress)
            progress(0.3 * (f + 1) / study.fold_count);
    }
    run_study(&study, progress, out);
    for (int f = 0; f < study.fold_count; f++)
        free(study.folds[f].rows);
    free(study.folds);
    return 0;
}
