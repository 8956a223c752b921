/* module.c - keep the node to its share of PowerLimit. docs/power-limit.md has the method.
 * Without that key its state is NULL, and it does nothing. */
#include "accounting/ledger/nesting.h"
#include "accounting/power_limit/devices.h"
#include "accounting/power_limit/lease.h"
#include "common/log.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

#define SAVED_KEY "power_limit"
/* Samples are a second apart, give or take. */
#define SLACK (300 * MILLISECOND)
/* Frequency control waits until the limit has left a job alone for this long. */
#define CALM_AFTER (30 * SECOND)

struct power_limit {
    struct ledger_follower follower;
    struct loop *loop;
    struct devices devices;
    struct node_rule rule;
    struct lease lease;

    /* What the ledger has booked beside the devices. */
    int64_t rest_uj, rest_us;
    bool knows_rest;
    double rest_w, most_rest_w;

    int64_t stepped_at;
    int64_t ask_at;
    bool is_alone;
    bool is_stopped;
};

static void follow_booking(struct ledger_follower *follower, const struct booked_interval *interval)
{
    struct power_limit *limit = (struct power_limit *)follower;
    const struct ledger *ledger = limit->loop->node->ledger;
    const struct nesting *nesting = interval->nesting;

    limit->rest_us += interval->to - interval->from;
    limit->rest_uj += nesting->hidden.portion.known ? nesting->hidden.portion.own_uj : 0;
    for (int i = 0; i < ledger->meter_count; i++) {
        if (!nesting->portions[i].known)
            continue;
        limit->rest_uj += nesting->portions[i].own_uj;
        for (EACH_OF(device, limit->devices.capped, limit->devices.count))
            limit->rest_uj -= device->meter == i ? nesting->portions[i].gross_uj : 0;
    }
    if (limit->rest_us < RULE_PERIOD_S * SECOND - SLACK)
        return;
    limit->rest_w = MAX((double)limit->rest_uj / (double)limit->rest_us, 0.0);
    limit->most_rest_w = MAX(limit->most_rest_w, limit->rest_w);
    limit->rest_uj = limit->rest_us = 0;
    limit->knows_rest = true;
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    (void)slot;
    if (!loop->node->config.power_limit[0] || loop->is_of_last_boot)
        return NULL;

    struct power_limit *limit = xcalloc(1, sizeof *limit);
    const json_t *own = json_object_get(saved, SAVED_KEY);

    limit->follower.booked = follow_booking;
    limit->loop = loop;
    /* Its last share may have gone to others by now. */
    node_rule_take_share(&limit->rule,
                         MIN(jget_number(own, "share_w"), jget_number(own, "fallback_w")),
                         jget_number(own, "fallback_w"));
    LIST_INSERT_HEAD(&loop->node->ledger->followers, &limit->follower, link);
    return limit;
}

static void save_module(void *state, json_t *saved)
{
    const struct power_limit *limit = state;

    if (limit)
        jset_pack(saved, SAVED_KEY, "{sf sf}", "share_w", limit->rule.share_w, "fallback_w",
                  limit->rule.fallback_w);
}

static void stop(void *state)
{
    struct power_limit *limit = state;

    if (!limit)
        return;
    limit->is_stopped = true;
    devices_restore(&limit->devices);
}

static void close_module(void *state)
{
    struct power_limit *limit = state;

    if (!limit)
        return;
    LIST_REMOVE(&limit->follower, link);
    lease_close(&limit->lease);
    devices_close(&limit->devices);
    free(limit);
}

/* A job keeps its totals when the key is removed while it runs. */
static void *open_job(void *state, struct job *job, const json_t *saved)
{
    const json_t *own = json_object_get(saved, SAVED_KEY);

    (void)state;
    job->power_limited_us = jget_int(own, "limited_us");
    job->power_cut_us = jget_int(own, "cut_us");
    return NULL;
}

static json_t *totals_of(const struct job *job)
{
    return json_pack("{sI sI}", "limited_us", (json_int_t)job->power_limited_us, "cut_us",
                     (json_int_t)job->power_cut_us);
}

static void describe_job(void *state, const struct job *job, json_t *answer)
{
    (void)state;
    if (job->power_limited_us > 0)
        json_object_set_new(answer, SAVED_KEY, totals_of(job));
}

static void record_job(void *state, struct job *job, json_t *lists)
{
    (void)state;
    if (job->power_limited_us > 0)
        jset_pack(lists, "power_limits", "[o]", totals_of(job));
}

static bool uses_meter(const struct ledger *ledger, const struct job *job, int meter)
{
    if (ledger->meters[meter].info.component != COMPONENT_GPU || ledger->shape.gpus == 0)
        return true;
    for (int i = 0; i < ledger->gpu_count; i++) {
        if (ledger->gpus[i].meter == meter &&
            (idset_next(&job->held->gpus, i) == i || ledger_job_fills_node(ledger, job->held)))
            return true;
    }
    return false;
}

static void note_job(const struct power_limit *limit, struct job *job, int64_t span, int64_t now)
{
    double deepest = 0;

    for (size_t i = 0; i < limit->devices.count; i++) {
        const struct limited_device *device = &limit->devices.powers[i];
        int meter = limit->devices.capped[i].meter;

        if (meter >= 0 && node_rule_binds(&limit->rule, device) &&
            uses_meter(limit->loop->node->ledger, job, meter))
            deepest = MAX(deepest, 1 - node_rule_limit_w(&limit->rule, device) / device->usual_w);
    }
    if (deepest <= 0)
        return;
    span = MAX(MIN(span, now - job->held->start), 0);
    job->power_limited_us += span;
    job->power_cut_us += llround(deepest * (double)span);
    job->power_limited_until = now + CALM_AFTER;
}

/* Where no CPU has a limit, the host may draw what the model says of its full load. */
static struct node_power power_of(const struct power_limit *limit)
{
    const struct ledger *ledger = limit->loop->node->ledger;
    double host_w = ledger->load_watts[LOAD_STEPS];

    for (EACH_OF(device, limit->devices.capped, limit->devices.count)) {
        if (device->meter >= 0 && ledger->meters[device->meter].info.component == COMPONENT_CPU)
            host_w = 0;
    }
    return (struct node_power){limit->devices.powers, limit->devices.count, limit->rest_w,
                               MAX(limit->most_rest_w, host_w)};
}

static void step(struct power_limit *limit, int64_t now)
{
    const struct node_power power = power_of(limit);
    int64_t span = limit->stepped_at ? now - limit->stepped_at : 0;
    double hold_s = (double)limit->loop->node->config.power_limit_hold / SECOND;

    for (EACH_LINKED(job, &limit->loop->jobs.all)) {
        if (job->held && job_is_running(job) && !ledger_job_paused(job->held, NEVER))
            note_job(limit, job, span, now);
    }
    node_rule_step(&limit->rule, &power, (double)span / SECOND, hold_s);
    devices_order(&limit->devices, &limit->rule);
    limit->stepped_at = now;
    log_fault(&limit->is_alone, "the node's share of PowerLimit",
              limit->rule.silent_s >= hold_s
                  ? "the server does not answer, so the node takes an equal share"
                  : NULL);
}

/* A device that has just been found was booked as part of the rest, so that is measured anew. */
static bool follow_devices(struct power_limit *limit, int64_t now)
{
    size_t known = limit->devices.count;
    bool are_examined = devices_follow(&limit->devices, limit->loop->node, now);

    if (limit->devices.count > known) {
        limit->rest_uj = limit->rest_us = 0;
        limit->most_rest_w = 0;
        limit->knows_rest = false;
    }
    return are_examined;
}

static void sampled(void *state, int64_t now)
{
    struct power_limit *limit = state;

    if (!limit || limit->is_stopped || !follow_devices(limit, now) || !limit->knows_rest)
        return;

    bool had_share = limit->rule.share_w > 0;

    if (lease_take_answer(&limit->lease, &limit->rule) && !had_share)
        limit->loop->save_at = MIN(limit->loop->save_at, now);
    /* Before the step, while the readings are still those of the present limits. */
    if (now >= limit->ask_at && !limit->lease.is_asking &&
        now >= limit->stepped_at + RULE_PERIOD_S * SECOND - SLACK && limit->loop->cluster &&
        limit->loop->cluster[0]) {
        const struct node_power power = power_of(limit);
        const struct power_claim claim = node_rule_claim(&limit->rule, &power);

        lease_ask(&limit->lease, limit->loop, &claim);
        limit->ask_at = now + SHARE_PERIOD_S * SECOND - SLACK;
    }
    if (now >= limit->stepped_at + RULE_PERIOD_S * SECOND - SLACK)
        step(limit, now);
}

static void due(void *state, struct needs *needs)
{
    const struct power_limit *limit = state;

    if (!limit)
        return;
    needs->books_promptly = needs->samples_densely = true;
    if (limit->loop->period > SECOND)
        needs->sample_at = MIN(needs->sample_at, limit->loop->sampled_at + SECOND);
}

const struct module power_limit_module = {
    .needs_server = true,
    .open = open_module,
    .save = save_module,
    .stop = stop,
    .close = close_module,
    .open_job = open_job,
    .save_job = describe_job,
    .sampled = sampled,
    .due = due,
    .record_job = record_job,
    .describe_job = describe_job,
};
