#include "accounting/node/estimator.h"

#include "accounting/ledger/nesting.h"
#include "accounting/node/lookup.h"
#include "accounting/node/node.h"
#include "accounting/node/power_prior.h"
#include "common/log.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

/* /proc/stat counts in ticks, and shorter intervals would show those and not the load. */
#define SHORTEST_WINDOW (200 * MILLISECOND)
/* Vector code can draw half as much again as what a model has seen at the same load. */
#define DOUBT_FACTOR 2.0
/* The prior knows nothing of fans, disks and memory, nor of how little a package idles at. */
#define PRIOR_DOUBT_FACTOR 4.0
#define CHASSIS_W 300.0
/* A virtual machine's meters may be those of its whole host. */
#define MOST_VIRTUAL_HOST_W 4000.0
#define LEAST_BUSY_SHARE 0.05
#define LEAST_BUSY_OVER_IDLE 1.05

_Static_assert((int)ESTIMATE_POINTS == LOAD_STEPS + 1, "the ledger takes the estimate's curve");

const char *estimator_basis_name(const struct node *node)
{
    static const char *const names[BASES] = {"size", "tdp", "configured", "twins", "file"};
    const struct ledger *ledger = node->ledger;

    return ledger->meters[0].info.estimated || ledger->estimate.fills_gaps
               ? names[node->estimator.basis]
               : "history";
}

void estimator_open(struct node *node)
{
    const struct processor *processor = &node->processor;
    const char *configured = node->config.estimate_power;
    struct ledger *ledger = node->ledger;
    double tdp_w = node->limits.tdp_w;

    config_watts(configured, "tdp", &tdp_w);

    double peak_w = tdp_w > 0 ? estimate_peak_from_tdp(tdp_w)
                              : estimate_peak_watts(processor->cores, processor->sockets,
                                                    processor->is_virtual);
    double prior_w = peak_w;
    bool has_peak = config_watts(configured, "peak", &peak_w);
    double idle_w = estimate_idle_watts(peak_w);
    bool has_both = config_watts(configured, "idle", &idle_w) && has_peak;

    estimate_curve(idle_w, peak_w, ledger->load_watts);
    ledger->estimate.error = has_both ? ESTIMATE_CURVE_ERROR : ESTIMATE_PRIOR_ERROR;
    ledger->estimate.fills_gaps = has_both;
    ledger->estimate.learns_meters = true;
    ledger->estimate.most_host_w = fmax(PRIOR_DOUBT_FACTOR * fmax(prior_w, peak_w) + CHASSIS_W,
                                        processor->is_virtual ? MOST_VIRTUAL_HOST_W : 0);
    node->estimator.basis = has_peak ? BASIS_CONFIGURED : tdp_w > 0 ? BASIS_TDP : BASIS_SIZE;
    estimator_read_again(node);
}

void estimator_close(struct node *node)
{
    lookup_abandon(node->estimator.lookup);
    json_decref(node->estimator.body);
}

void estimator_read_again(struct node *node)
{
    if (node->config.power_model[0] && !node->estimator.lookup)
        node->estimator.lookup = lookup_model_start(node->config.power_model);
}

void estimator_collect(struct node *node, int64_t deadline)
{
    struct estimator *estimator = &node->estimator;
    json_auto_t *body = NULL;

    if (!estimator->lookup ||
        !lookup_model_finish(estimator->lookup, deadline, &body, &estimator->fault))
        return;

    bool refused = !body || estimator_offer(node, body, BASIS_FILE, 1, &estimator->fault) < 0;

    log_fault(&estimator->failing, "PowerModel", refused ? estimator->fault.text : NULL);
    estimator->lookup = NULL;
}

int estimator_offer(struct node *node, json_t *body, enum estimate_basis basis, double scale,
                    struct errmsg *err)
{
    struct estimator *estimator = &node->estimator;
    struct ledger *ledger = node->ledger;

    if (basis < estimator->basis)
        return 0;
    if (power_model_restore(&estimator->model, body, err) < 0)
        return -1;
    json_incref(body);
    json_decref(estimator->body);
    estimator->body = body;
    estimator->basis = basis;
    estimator->scale = scale;
    for (int i = 0; i <= LOAD_STEPS; i++)
        ledger->load_watts[i] =
            fmax(scale * power_simple(&estimator->model, (double)i / LOAD_STEPS),
                 i > 0 ? ledger->load_watts[i - 1] : 0);
    /* A slice of a host depends on its neighbours, which no calibration saw. */
    ledger->estimate.error = fmax(estimator->model.error, scale == 1 ? 0 : ESTIMATE_CURVE_ERROR);
    ledger->estimate.most_host_w =
        fmax(ledger->estimate.most_host_w, DOUBT_FACTOR * ledger->load_watts[LOAD_STEPS]);
    ledger->estimate.fills_gaps = true;
    ledger->estimate.parts_only = estimator->model.parts_only;
    ledger->estimate.threads = node->processor.cpus / node->processor.cores;
    return 0;
}

/* Moves the history on by the model's own steps, whatever the pace of the samples. */
static void step_history(struct estimator *estimator, int64_t now)
{
    struct power_row *present = &estimator->history[POWER_HISTORY - 1];
    int64_t step = (int64_t)fmax(fmin(estimator->model.step_s, 1e6) * SECOND, 1);

    if (estimator->model.tau == 0 || now - estimator->stepped_at > POWER_HISTORY * step) {
        present->depth = 0;
        estimator->stepped_at = now;
    }
    for (; now - estimator->stepped_at >= step; estimator->stepped_at += step) {
        memmove(estimator->history, estimator->history + 1, (POWER_HISTORY - 1) * sizeof *present);
        present->depth = MIN(present->depth + 1, (size_t)POWER_HISTORY - 1);
    }
}

void estimator_sample(struct node *node, int64_t now)
{
    struct estimator *estimator = &node->estimator;
    struct series *uj = &node->ledger->estimate.uj;

    if (!estimator->body || !node->ledger->meters[0].info.estimated ||
        now - estimator->mark.at < SHORTEST_WINDOW)
        return;

    const struct load_mark before = estimator->mark;
    struct power_row *present = &estimator->history[POWER_HISTORY - 1];
    struct os_load load;
    double gain_uj = 0;

    load_mark_take(&estimator->mark, node->sensors.root_fd,
                   estimator->model.weights[TERM_CLOCK] != 0 ? node->processor.cpus : 0, now);

    bool known = load_between(&before, &estimator->mark, &load);

    if (known) {
        load.ctx_per_s /= estimator->scale;
        power_terms(&load, present->terms);
        gain_uj = estimator->scale * power_predict(&estimator->model, present) *
                  (double)(now - before.at);
        step_history(estimator, now);
    }
    series_add(uj, now, series_at(uj, NEVER) + (int64_t)gain_uj, !known);
}

bool estimator_doubts(const struct node *node, double watts, double u, struct errmsg *why)
{
    const struct ledger *ledger = node->ledger;
    const double *curve = ledger->load_watts;
    double least_w = u > 0.5 ? LEAST_BUSY_SHARE * curve[LOAD_STEPS] : 0;
    double most_w = ledger->estimate.most_host_w;

    if (ledger->estimate.fills_gaps && nesting_matches_estimate(ledger)) {
        double factor = fmax(DOUBT_FACTOR, 1 + 2 * ledger->estimate.error);
        double place = LOAD_STEPS * fmin(fmax(u, 0), 1);

        /* At a low clock, a busy node can draw far less than it did when it was calibrated. */
        least_w = u > 0.5 ? LEAST_BUSY_OVER_IDLE * curve[0] : curve[0] / factor;
        most_w = curve[isnan(u) ? LOAD_STEPS : (int)ceil(place)] * factor;
    } else if (node->processor.is_virtual || ledger->estimate.parts_only) {
        least_w = 0;
    }
    most_w += doubt_gpu_allowance_w(ledger);
    if (!(watts < least_w || watts > most_w))
        return false;
    errmsg_set(why, "the meters show %.0f W for the host, where %.0f to %.0f W is plausible", watts,
               least_w, most_w);
    return true;
}

void estimator_set_doubt(struct node *node, const char *why, double watts)
{
    struct ledger_estimate *estimate = &node->ledger->estimate;
    double peak_w = node->ledger->load_watts[LOAD_STEPS];

    /* EstimatePower may be meant for other nodes, and no model knows what GPUs add to their host.
     */
    estimate->outranks_meters = node->estimator.basis != BASIS_CONFIGURED &&
                                doubt_gpu_allowance_w(node->ledger) == 0 &&
                                (watts > peak_w || watts < LEAST_BUSY_SHARE * peak_w);
    estimate->doubt[0] = '\0';
    if (why)
        format_into(estimate->doubt, sizeof estimate->doubt, "%s, so %s", why,
                    estimate->outranks_meters ? "they are not used"
                                              : "their readings count as an estimate");
}
