/* module.c - watch each GPU for power that it draws for nothing */
#include "accounting/ghost/ghosts.h"

#include "accounting/ledger/gpu_share.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

/* A job that is sampled every millisecond must not pay for a round each time. */
#define ROUND_PERIOD (100 * MILLISECOND)
#define LIFT_PATIENCE (1500 * MILLISECOND)

static int64_t look(struct ledger_follower *follower, const struct booked_interval *interval,
                    int meter)
{
    const struct ghosts *ghosts = (struct ghosts *)follower;
    struct ghost_gpu *gpu = gpus_find(ghosts, meter);

    return gpu && gpu->energy.watch.settle
               ? ghost_energy_look(&gpu->energy, ghosts->loop->node->ledger, meter, interval)
               : 0;
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct ghosts *ghosts = xcalloc(1, sizeof *ghosts);

    *ghosts = (struct ghosts){.follower.withhold = look,
                              .loop = loop,
                              .config = &loop->node->config,
                              .slot = slot,
                              .news = json_object(),
                              .learnt = json_object()};
    TAILQ_INIT(&ghosts->gpus);
    LIST_INSERT_HEAD(&loop->node->ledger->followers, &ghosts->follower, link);
    gpus_restore(ghosts, saved);
    return ghosts;
}

static void save(void *ghosts, json_t *saved)
{
    gpus_save(ghosts, saved);
}

static void close_module(void *state)
{
    struct ghosts *ghosts = state;

    for (struct ghost_gpu *gpu = TAILQ_FIRST(&ghosts->gpus), *next; gpu; gpu = next) {
        next = TAILQ_NEXT(gpu, link);
        action_run_abandon(gpu->run);
        action_run_abandon(gpu->lift);
        free(gpu);
    }
    action_run_abandon(ghosts->job_run);
    LIST_REMOVE(&ghosts->follower, link);
    json_decref(ghosts->news);
    json_decref(ghosts->learnt);
    free(ghosts);
}

static void take_greeting(void *ghosts, const json_t *rows)
{
    json_object_update(((struct ghosts *)ghosts)->learnt, json_array_get(rows, 0));
}

static bool may_use(const struct ledger *ledger, const struct job *job, int meter)
{
    struct gpu_share gpus;

    gpu_share_find(ledger, meter, ledger->closed, ledger->closed + 1, &gpus);
    return gpu_share_meets(&gpus, &job->held->gpus) ||
           (ledger->shape.gpus == 0 && idset_count(&job->held->gpus) == 0);
}

/* Gives a GPU's watch its settings and floors, and notes who holds it. That includes jobs that have
 * come and gone since the last round. */
static void prepare(struct ghosts *ghosts, int meter, int64_t now)
{
    const struct node *node = ghosts->loop->node;
    const struct meter_info *info = &node->ledger->meters[meter].info;
    struct ghost_gpu *gpu = gpus_find(ghosts, meter);
    char kind[160];

    gpu = gpu ? gpu : gpus_add(ghosts, info->name);
    gpu->pci = node->meters[meter].sensor->pci;
    if (!gpu->may_be_capped) /* its journal has that name */
        format_into(gpu->meter, sizeof gpu->meter, "%s", info->name);
    for (EACH_LINKED(job, &ghosts->loop->jobs.all)) {
        if (job->held && (info->has_cores || may_use(node->ledger, job, meter)))
            cause_note_tenant(&gpu->history,
                              &(struct tenant){{job->identity.part, job->identity.job_id},
                                               job->identity.uid,
                                               job->held->start,
                                               MIN(job->held->end, now)});
    }

    struct gpu_watch *watch = &gpu->energy.watch;

    if (!watch->settle)
        watch->idle_from = node->ledger->closed + ghosts->config->ghost_settle;
    watch->settle = ghosts->config->ghost_settle;
    actions_take_outcomes(ghosts, gpu, now);
    watch->suspect = !gpu->history.is_inspected || cause_found(&gpu->history) || gpu->is_steered;
    gpu_kind(node, meter, kind, sizeof kind);
    watch->floors_w[FLOOR_FLEET] = jget_number(json_object_get(ghosts->learnt, "fleet"), kind);
    watch->floors_w[FLOOR_TABLE] = strchr(kind, '+') ? 0 : gpu_table_floor(kind);
    floor_suggest(&watch->own,
                  jget_number(json_object_get(ghosts->learnt, "gpus"), gpu_name(node, meter)));
}

static void sampled(void *state, int64_t now)
{
    struct ghosts *ghosts = state;

    if (now - ghosts->prepared_at < ROUND_PERIOD)
        return;
    ghosts->prepared_at = now;
    for (int i = 0; i < ghosts->loop->node->ledger->meter_count; i++) {
        if (gpu_is_watched(ghosts->loop->node, i))
            prepare(ghosts, i, now);
    }
}

/* Notes whether a running job holds one of a meter's GPUs now, which the ledger learns only later.
 */
static void follow_holders(const struct jobs *jobs, struct ghost_gpu *gpu, int meter)
{
    gpu->held_since = NEVER;
    for (EACH_LINKED(job, &jobs->all)) {
        if (job_is_running(job) && may_use(jobs->ledger, job, meter))
            gpu->held_since = MIN(gpu->held_since, job->held->start);
    }
}

/* A GPU is inspected as its job ends, before the next one can have touched it. */
static void take_event(void *state, const struct job_event *event, struct job *job,
                       struct step *step)
{
    struct ghosts *ghosts = state;
    const struct node *node = ghosts->loop->node;

    (void)step;
    ghosts->prepared_at = ghosts->followed_at = 0;
    for (int i = 0; event->kind == JOB_END && i < node->ledger->meter_count; i++) {
        struct ghost_gpu *gpu = gpu_is_watched(node, i) ? gpus_find(ghosts, i) : NULL;

        if (!gpu || !may_use(node->ledger, job, i))
            continue;
        actions_take_outcomes(ghosts, gpu, loop_now(ghosts->loop));
        gpu->history.is_inspected = false;
        gpu->left_at = job->held->end;
        actions_advance(ghosts, gpu, i, loop_now(ghosts->loop));
    }
}

static void tend(struct ghosts *ghosts, struct ghost_gpu *gpu, int meter, int64_t now)
{
    if (gpu->held_since != NEVER)
        actions_give_way(ghosts, gpu, meter, now);
    if (gpu->energy.watch.episodes[ANOMALY_GHOST].state == EPISODE_NONE &&
        gpu->history.is_inspected && !cause_found(&gpu->history))
        cause_note_rest(&gpu->history);
    actions_advance(ghosts, gpu, meter, now);
}

static void booked(void *state, int64_t now)
{
    struct ghosts *ghosts = state;
    const struct node *node = ghosts->loop->node;

    if (now - ghosts->followed_at < ROUND_PERIOD)
        return;
    ghosts->followed_at = now;
    sampled(ghosts, now); /* a job may have come and gone since the last sample */
    for (int i = 0; i < node->ledger->meter_count; i++) {
        struct ghost_gpu *gpu = gpus_find(ghosts, i);

        if (!gpu)
            continue;
        follow_holders(&ghosts->loop->jobs, gpu, i);
        actions_take_outcomes(ghosts, gpu, now);
        actions_judge(ghosts, gpu);
        episode_follow(ghosts, gpu, i, ANOMALY_GHOST, false);
        episode_follow(ghosts, gpu, i, ANOMALY_DESYNC, false);
        if (gpu_is_watched(node, i))
            tend(ghosts, gpu, i, now);
    }
    idle_jobs_act(ghosts);
}

static void due(void *state, struct needs *needs)
{
    const struct ghosts *ghosts = state;

    needs->books_promptly |= ghosts->loop->node->sensors.gpu_count > 0;
    for (EACH_LINKED(gpu, &ghosts->gpus)) {
        for (EACH_OF(episode, gpu->energy.watch.episodes, ANOMALY_KINDS))
            needs->samples_densely |= episode->state != EPISODE_NONE;
        needs->samples_densely |= gpu->may_be_capped;
    }
}

static void report_gpu(struct ghosts *ghosts, const struct ghost_gpu *gpu, int meter)
{
    const struct node *node = ghosts->loop->node;
    const struct node_meter *source = &node->meters[meter];
    json_t *item = gpu_describe(node, meter);
    enum floor_source floor_source;
    double floor_w = gpu_watch_floor(&gpu->energy.watch, &floor_source);
    char kind[160];

    gpu_kind(node, meter, kind, sizeof kind);
    jset_text(item, "model", kind[0] ? kind : NULL);
    jset_text(item, "fault", source->failing ? source->fault.text : NULL);
    if (floor_source != FLOOR_UNKNOWN) {
        json_object_set_new(item, "floor_w", json_real(floor_w));
        /* A GPU that tells of no processes may have been a ghost while it learnt. */
        jset_text(item, "floor_source",
                  gpu_watch_floor_is_unchecked(&gpu->energy.watch) &&
                          gpu->history.found.processes == ABSENT
                      ? "unconfirmed"
                      : floor_source_names[floor_source]);
    }
    ghosts_tell(ghosts, "gpu_states", item);
}

static void record(void *state, json_t *lists)
{
    struct ghosts *ghosts = state;
    const struct loop *loop = ghosts->loop;

    for (int i = 0; i < loop->node->ledger->meter_count; i++) {
        struct ghost_gpu *gpu = gpus_find(ghosts, i);

        for (enum anomaly_kind kind = 0; gpu && kind < ANOMALY_KINDS; kind++) {
            struct episode *episode = &gpu->energy.watch.episodes[kind];

            if (loop->is_of_last_boot && episode->state == EPISODE_OPEN) {
                episode->state = EPISODE_ENDED;
                episode->ending = ENDED_UNREADABLE;
            }
            episode_follow(ghosts, gpu, i, kind, true);
        }
        if (gpu && gpu_is_watched(loop->node, i) && loop->node->ledger->tally.span_us > 0)
            report_gpu(ghosts, gpu, i);
    }
    json_object_update(lists, ghosts->news);
    json_object_clear(ghosts->news);
}

static void lift_caps(void *state)
{
    struct ghosts *ghosts = state;
    const struct node *node = ghosts->loop->node;
    int64_t deadline = mono_us() + LIFT_PATIENCE;

    for (bool capped = true; capped && mono_us() < deadline;
         sleep_us(capped ? 10 * MILLISECOND : 0)) {
        capped = false;
        for (int i = 0; i < node->ledger->meter_count; i++) {
            struct ghost_gpu *gpu = gpu_is_watched(node, i) ? gpus_find(ghosts, i) : NULL;

            if (!gpu)
                continue;
            actions_take_outcomes(ghosts, gpu, loop_now(ghosts->loop));
            actions_give_way(ghosts, gpu, i, loop_now(ghosts->loop));
            capped |= gpu->may_be_capped;
        }
    }
}

const struct module ghost_module = {
    .needs_server = true,
    .open = open_module,
    .save = save,
    .stop = lift_caps,
    .close = close_module,
    .open_job = idle_job_open,
    .save_job = idle_job_save,
    .close_job = idle_job_close,
    .event = take_event,
    .greeting = take_greeting,
    .sampled = sampled,
    .booked = booked,
    .due = due,
    .record = record,
};
