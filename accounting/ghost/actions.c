/* actions.c - the site's answers to a ghost or to a job that leaves its GPUs idle.
 * A ghost gets those of GhostAction one at a time, each only if the last did not end it. */
#include "accounting/ghost/module.h"

#include "common/log.h"
#include "common/parse.h"
#include "common/util.h"

#include <string.h>

/* The slot that jobs share. No meter has an empty name. */
#define JOBS ""
#define LIFT_AGAIN (10 * SECOND)
/* In settle times, so that a fleet of ghosts does not besiege the server. */
#define ASK_AGAIN 5

static void start(struct warden *warden, const char *meter, const struct sensor *sensor,
                  json_t *order, const char *action)
{
    jset_text(order, "action", action);
    jset_text(order, "cluster", warden->cluster);
    jset_text(order, "node", warden->config->node);
    *warden_slot(warden, meter) = action_run_start(warden->config, sensor, order);
    json_decref(order);
}

static void record(struct warden *warden, const json_t *order, const char *outcome)
{
    json_t *item =
        json_pack("{sO? sO? sO? sO? ss sO?}", "episode", json_object_get(order, "id"), "part",
                  json_object_get(order, "part"), "at_us", json_object_get(order, "at_us"),
                  "action", json_object_get(order, "action"), "outcome", outcome, "detail",
                  json_object_get(order, "refused"));

    log_info("action %s: %s%s%s", jget_text(order, "action"), outcome,
             jhas(order, "refused") ? ": " : "",
             jhas(order, "refused") ? jget_text(order, "refused") : "");
    warden_tell(warden, "actions", item);
}

/* The index-th of GhostAction. False past the last. */
static bool action_at(const struct config *config, int64_t index, char *action, size_t size)
{
    const char *list = config->ghost_action;

    while (list_next(&list, action, size)) {
        if (index-- == 0)
            return true;
    }
    return false;
}

void actions_give_way(struct warden *warden, const struct node *node, int meter)
{
    const char *name = node->ledger->meters[meter].info.name;
    json_t *gpu_case = warden_case(warden, name);
    char slot[sizeof warden->at_work[0].meter];

    for (size_t i = 0; i < COUNT_OF(warden->at_work); i++) {
        if (warden->at_work[i].action_run && strcmp(warden->at_work[i].meter, name) == 0 &&
            !action_run_call_off(warden->at_work[i].action_run))
            return;
    }
    /* A slot of its own, since the job must not wait for a slow program. */
    format_into(slot, sizeof slot, "%s lift", name);
    if (!jhas(gpu_case, "limits") || mono_us() < jget_int(gpu_case, "lift_at") ||
        !warden_slot(warden, slot))
        return;

    json_t *order = json_deep_copy(json_object_get(gpu_case, "limits"));

    jset_text(order, "meter", name);
    jset_int(gpu_case, "lift_at", mono_us() + LIFT_AGAIN);
    start(warden, slot, warden_sensor(node, meter), order, "set-limit");
}

bool actions_advance(struct warden *warden, const struct node *node, int meter,
                     const json_t *episode_facts)
{
    const char *name = node->ledger->meters[meter].info.name;
    const struct sensor *sensor = warden_sensor(node, meter);
    json_t *gpu_case = warden_case(warden, name);
    json_t *limits = json_object_get(gpu_case, "limits");
    char action[32];
    char message[160];

    if (jhas(gpu_case, "pending"))
        return false;
    if (jget_int(gpu_case, "acted_on") != jget_int(episode_facts, "id")) {
        jset_int(gpu_case, "acted", 0);
        jset_int(gpu_case, "act_at", 0);
        jset_bool(gpu_case, "was_untried", false);
    }
    jset_int(gpu_case, "acted_on", jget_int(episode_facts, "id"));
    if (mono_us() < jget_int(gpu_case, "act_at") ||
        !action_at(warden->config, jget_int(gpu_case, "acted"), action, sizeof action))
        return false;

    json_t *order = json_deep_copy(episode_facts);

    jset_int(order, "at_us", wall_us());
    /* The limit to come back to is committed with the state before the cap is set. */
    if (strcmp(action, "cap-power") == 0 && !limits) {
        start(warden, name, sensor, order, "read-limit");
        return true;
    }
    if (strcmp(action, "cap-power") == 0 && warden->has_news) {
        json_decref(order);
        return false;
    }
    jset_int(gpu_case, "acted", jget_int(gpu_case, "acted") + 1);
    jset_int(order, "least_mw", jget_int(limits, "least_mw"));
    format_into(message, sizeof message, "sjoule: GPU %d draws %.0f W idle, not %.0f W (%s)",
                (int)jget_int(order, "gpu_index"), jget_number(order, "watts"),
                jget_number(order, "floor_w"),
                jhas(order, "cause") ? jget_text(order, "cause") : "cause unknown");
    jset_text(order, "message", message);
    start(warden, name, sensor, order, action);
    return true;
}

/* A step without a permit is asked for again, so that the limit never hastens a harsher one. */
static void put_off(struct warden *warden, json_t *gpu_case, const json_t *outcome, int64_t now)
{
    bool untried = jget_bool(outcome, "untried");

    if (!untried || !jget_bool(gpu_case, "was_untried"))
        record(warden, outcome, "refused");
    jset_bool(gpu_case, "was_untried", untried);
    jset_int(gpu_case, "acted", jget_int(gpu_case, "acted") - untried);
    jset_int(gpu_case, "act_at", now + (untried ? ASK_AGAIN : 1) * warden->config->ghost_settle);
}

void actions_take_outcome(struct warden *warden, const char *slot, json_t *outcome, int64_t now)
{
    const char *meter = jhas(outcome, "meter") ? jget_text(outcome, "meter") : slot;
    json_t *gpu_case = warden_case(warden, meter);
    bool refused = jhas(outcome, "refused");

    if (strcmp(slot, JOBS) == 0) {
        record(warden, outcome, refused ? "refused" : "done");
        jset_int(gpu_case, "told", refused ? 0 : jget_int(outcome, "part"));
    } else if (jtext_is(outcome, "action", "set-limit")) {
        if (refused)
            log_error("%s is still capped: %s", meter, jget_text(outcome, "refused"));
        else
            json_object_del(gpu_case, "limits");
    } else if (jtext_is(outcome, "action", "read-limit") && !refused) {
        json_object_set_new(gpu_case, "limits",
                            json_pack("{sO sO}", "limit_mw", json_object_get(outcome, "limit_mw"),
                                      "least_mw", json_object_get(outcome, "least_mw")));
        json_object_del(gpu_case, "lift_at");
        warden->has_news = true;
    } else if (jtext_is(outcome, "action", "read-limit")) {
        jset_int(gpu_case, "acted", jget_int(gpu_case, "acted") + 1);
        jset_text(outcome, "action", "cap-power");
        put_off(warden, gpu_case, outcome, now);
    } else if (refused) {
        put_off(warden, gpu_case, outcome, now);
    } else if (jtext_is(outcome, "action", "drain")) {
        record(warden, outcome, "done");
        jset_int(gpu_case, "act_at", now + warden->config->ghost_settle);
    } else {
        jset_int(outcome, "done_at", now);
        json_object_set(gpu_case, "pending", outcome);
    }
}

void actions_judge(struct warden *warden, const char *meter, const struct episode *ghost,
                   int64_t closed)
{
    json_t *gpu_case = warden_case(warden, meter);
    const json_t *pending = json_object_get(gpu_case, "pending");

    /* It has had no effect if the ghost is still seen a settle time later. */
    if (!pending ||
        (ghost->state == EPISODE_OPEN &&
         MIN(closed, ghost->until) < jget_int(pending, "done_at") + warden->config->ghost_settle))
        return;
    record(warden, pending,
           ghost->state == EPISODE_OPEN                                        ? "no effect"
           : ghost->state == EPISODE_ENDED && ghost->ending == ENDED_BY_ITSELF ? "worked"
                                                                               : "not measured");
    json_object_del(gpu_case, "pending");
}

/* Such a GPU is at work, whatever its utilisation reads. */
static bool has_desync(const struct ledger *ledger, const struct ledger_job *job)
{
    for (int i = 0; i < ledger->gpu_count; i++) {
        int meter = ledger->gpus[i].meter;

        if (meter >= 0 && idset_next(&job->gpus, i) == i &&
            ledger->meters[meter].ghost_energy.watch.episodes[ANOMALY_DESYNC].state != EPISODE_NONE)
            return true;
    }
    return false;
}

/* Only a warning that was delivered counts, and the grace runs from it. */
void actions_for_jobs(struct warden *warden, struct jobs *jobs)
{
    const struct config *config = warden->config;
    int64_t just_told = jget_int(warden_case(warden, JOBS), "told");
    struct job *job;
    char message[160];

    json_object_del(warden_case(warden, JOBS), "told");
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!config->idle_gpu_action[0] || !job_is_running(job) || job->held->unbilled)
            continue;
        if (has_desync(jobs->ledger, job->held))
            job->held->gpus_idle_us = 0;
        if (job->held->gpus_idle_us < config->idle_gpu_time)
            json_object_del(job->facts, "idle_gpus");

        json_t *idle = json_object_get(job->facts, "idle_gpus");
        int64_t told = jget_int(idle, "told") + (just_told == jget_int(job->identity, "part"));
        /* A node sees only its own GPUs, so it cancels no job that has others. */
        bool may_cancel = strcmp(config->idle_gpu_action, "cancel") == 0 &&
                          jget_int(job->identity, "nnodes") == 1 && !jhas(job->facts, "het_job_id");

        if (idle)
            jset_int(idle, "told", told);
        if (told > may_cancel || (told && !jget_bool(idle, "threatened")) ||
            job->held->gpus_idle_us < MAX(jget_int(idle, "due_us"), config->idle_gpu_time) ||
            !warden_slot(warden, JOBS))
            continue;

        json_t *order = json_deep_copy(job->identity);

        format_into(message, sizeof message,
                    "sjoule: this job's GPUs on %s have been idle for %.0f s%s", config->node,
                    (double)job->held->gpus_idle_us / SECOND,
                    told         ? ", so it is cancelled"
                    : may_cancel ? "; after as long again it is cancelled"
                                 : "");
        jset_text(order, "message", message);
        jset_int(order, "at_us", wall_us());
        json_object_set_new(job->facts, "idle_gpus",
                            json_pack("{sI sI sb}", "told", (json_int_t)told, "due_us",
                                      (json_int_t)job->held->gpus_idle_us + config->idle_gpu_time,
                                      "threatened", may_cancel));
        start(warden, JOBS, NULL, order, told ? "cancel" : "warn");
    }
}
