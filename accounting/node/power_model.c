#include "accounting/node/power_model.h"

#include "accounting/node/model_file.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

#define MOST_WATTS 1e6

static double as_share(double value)
{
    return isnan(value) ? value : fmin(fmax(value, 0), 1);
}

void power_terms(const struct os_load *load, double terms[POWER_TERMS])
{
    double u = as_share(load->user + (isnan(load->system) ? 0 : load->system));

    terms[TERM_ONE] = 1;
    terms[TERM_U] = u;
    terms[TERM_ROOT_U] = sqrt(u);
    terms[TERM_U_SQUARED] = u * u;
    terms[TERM_CLOCK] = u * load->clock_ghz * load->clock_ghz;
    terms[TERM_USER] = as_share(load->user);
    terms[TERM_SYSTEM] = as_share(load->system);
    terms[TERM_IOWAIT] = as_share(load->iowait);
    terms[TERM_LOG_CTX] = load->ctx_per_s >= 0 ? log1p(load->ctx_per_s) : NAN;
}

int power_inputs(const struct power_row *row, int tau, double inputs[POWER_INPUTS])
{
    int count = POWER_TERMS;

    memcpy(inputs, row->terms, sizeof row->terms);
    for (int delay = 1; tau > 0 && delay < DELAYS; delay++) {
        const struct power_row *earlier = row - MIN((size_t)delay * (size_t)tau, row->depth);

        memcpy(&inputs[count], &earlier->terms[TERM_USER], DELAYED_TERMS * sizeof *inputs);
        count += DELAYED_TERMS;
    }
    return count;
}

static double bounded(const struct power_model *model, double watts)
{
    return isnan(watts) ? watts : fmin(fmax(watts, model->idle_w), model->peak_w);
}

/* A fit on u and its root is a parabola in the root, and may turn beyond the loads that it saw.
 * More load never takes less power, so it is level where it would fall. */
static double rising_curve(const double weights[SIMPLE_TERMS], double u)
{
    double root = sqrt(u);
    double turn = fmin(-weights[TERM_ROOT_U] / (2 * weights[TERM_U]), 1);

    if (weights[TERM_U] < 0 ? turn > 0 && root > turn : turn < 1 && root < turn)
        root = turn;
    return weights[TERM_ONE] + weights[TERM_U] * root * root + weights[TERM_ROOT_U] * root;
}

double power_simple(const struct power_model *model, double u)
{
    return bounded(model, rising_curve(model->simple, u));
}

double power_predict(const struct power_model *model, const struct power_row *row)
{
    double inputs[POWER_INPUTS];
    int count = power_inputs(row, model->tau, inputs);
    bool is_rich = false;
    double watts = 0;

    for (int i = 0; i < count; i++) {
        if (model->weights[i] == 0)
            continue;
        watts += model->weights[i] * inputs[i];
        is_rich |= i >= SIMPLE_TERMS;
    }
    if (!is_rich)
        watts = rising_curve(model->weights, row->terms[TERM_U]);
    return isfinite(watts) ? bounded(model, watts) : power_simple(model, row->terms[TERM_U]);
}

json_t *power_model_save(const struct power_model *model)
{
    return json_pack("{so so si sf sf sf sf ss}", "weights",
                     model_numbers(model->weights, model->tau ? POWER_INPUTS : POWER_TERMS),
                     "simple", model_numbers(model->simple, SIMPLE_TERMS), "tau", model->tau,
                     "step_s", model->step_s, "idle_w", model->idle_w, "peak_w", model->peak_w,
                     "error", model->error, "scope", model->parts_only ? "parts" : "node");
}

int power_model_restore(struct power_model *model, const json_t *body, struct errmsg *err)
{
    int64_t tau = jget_int(body, "tau");
    struct power_model read = {
        .tau = (int)tau,
        .step_s = jget_number(body, "step_s"),
        .idle_w = jget_number(body, "idle_w"),
        .peak_w = jget_number(body, "peak_w"),
        .error = jget_number(body, "error"),
        .parts_only = jtext_is(body, "scope", "parts"),
    };

    if (model_check(body, "power", err) < 0)
        return -1;
    if (tau < 0 || tau > LONGEST_TAU || (tau > 0 && !(read.step_s > 0)) ||
        !(read.idle_w > 0 && read.idle_w <= read.peak_w && read.peak_w <= MOST_WATTS) ||
        read.error < 0 ||
        !model_take_numbers(json_object_get(body, "weights"), read.weights,
                            tau ? POWER_INPUTS : POWER_TERMS) ||
        !model_take_numbers(json_object_get(body, "simple"), read.simple, SIMPLE_TERMS))
        return errmsg_set(err, "the model is damaged: a figure is absent or out of range");
    *model = read;
    return 0;
}
