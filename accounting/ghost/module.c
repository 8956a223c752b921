#include "accounting/ghost/module.h"

#include "accounting/ghost/cause.h"
#include "accounting/ledger/gpu_share.h"
#include "common/log.h"
#include "common/util.h"

#include <string.h>

#define INSPECT_PERIOD (10 * SECOND)

static const char *const endings[] = {"power fell", "job took it", "work began", "unreadable"};

void warden_init(struct warden *warden, const struct config *config, const char *cluster)
{
    *warden = (struct warden){.config = config,
                              .cluster = cluster,
                              .cases = json_object(),
                              .news = json_object(),
                              .learnt = json_object()};
}

json_t *warden_save(const struct warden *warden)
{
    return json_pack("{sO sO}", "cases", warden->cases, "news", warden->news);
}

void warden_restore(struct warden *warden, const json_t *saved)
{
    json_object_update(warden->cases, json_object_get(saved, "cases"));
    json_object_update(warden->news, json_object_get(saved, "news"));
}

json_t *warden_case(struct warden *warden, const char *meter)
{
    if (!jhas(warden->cases, meter))
        json_object_set_new(warden->cases, meter, json_object());
    return json_object_get(warden->cases, meter);
}

void warden_tell(struct warden *warden, const char *list, json_t *item)
{
    if (!jhas(warden->news, list))
        json_object_set_new(warden->news, list, json_array());
    json_array_append_new(json_object_get(warden->news, list), item);
    warden->has_news = true;
}

struct action_run **warden_slot(struct warden *warden, const char *meter)
{
    size_t spare = COUNT_OF(warden->at_work);

    for (size_t i = 0; i < COUNT_OF(warden->at_work); i++) {
        if (!warden->at_work[i].action_run)
            spare = MIN(spare, i);
        else if (strcmp(warden->at_work[i].meter, meter) == 0)
            return NULL;
    }
    if (spare == COUNT_OF(warden->at_work))
        return NULL;
    format_into(warden->at_work[spare].meter, sizeof warden->at_work[spare].meter, "%s", meter);
    return &warden->at_work[spare].action_run;
}

/* The first of Slurm's GPUs under a meter, or -1. */
static int first_gres(const struct node *node, int meter)
{
    for (int i = 0; i < node->ledger->gpu_count; i++) {
        if (node->ledger->gpus[i].meter == meter)
            return i;
    }
    return -1;
}

/* The whole GPU, which is listed before its instances; or NULL. */
static const struct gpu_device *device_of(const struct node *node, int meter)
{
    for (int i = 0; i < node->sensors.gpu_count; i++) {
        const struct gpu_device *device = &node->sensors.gpus[i];

        if (device->meter >= 0 && &node->sensors.items[device->meter] == node->meters[meter].sensor)
            return device;
    }
    return NULL;
}

/* On a Cray, the meter is not the sensor that can be asked about the GPU. */
const struct sensor *warden_sensor(const struct node *node, int meter)
{
    const struct gpu_device *device = device_of(node, meter);

    return device ? &node->sensors.items[device->sensor] : node->meters[meter].sensor;
}

/* A GPU that Slurm does not allocate may be the display's, or in use by whoever owns it. */
static bool is_watched(const struct node *node, int meter)
{
    return node->ledger->meters[meter].info.component == COMPONENT_GPU &&
           node->meters[meter].sensor &&
           (node->ledger->gpu_count == 0 || first_gres(node, meter) >= 0) &&
           (device_of(node, meter) || node->ledger->meters[meter].energy.count > 0);
}

static const char *name_of(const struct node *node, int meter)
{
    const struct gpu_device *device = device_of(node, meter);

    return device ? device->name : node->ledger->meters[meter].info.name;
}

/* Different meters show one model differently, so the fleet is compared meter by like meter. */
static void kind_of(const struct node *node, int meter, char *kind, size_t size)
{
    const struct gpu_device *device = device_of(node, meter);
    const struct sensor *sensor = warden_sensor(node, meter);

    kind[0] = '\0';
    if (device && device->model[0])
        format_into(kind, size, "%s%s", device->model, device->has_instances ? "+mig" : "");
    else if (device && sensor->model)
        format_into(kind, size, "%s:%04x", sensor->ops->name, sensor->model);
    if (kind[0] && sensor != node->meters[meter].sensor)
        format_into(kind + strlen(kind), size - strlen(kind), "+%s",
                    node->meters[meter].sensor->ops->name);
}

static bool may_use(const struct ledger *ledger, const struct job *job,
                    const struct gpu_share *gpus)
{
    return gpu_share_sum(gpus->slice, &job->held->gpus, NULL) > 0 ||
           (ledger->shape.gpus == 0 && idset_count(&job->held->gpus) == 0);
}

/* Also of jobs that have come and gone since the last round. */
static void note_tenants(json_t *gpu_case, const struct jobs *jobs, int meter, int64_t now)
{
    const struct ledger *ledger = jobs->ledger;
    const struct job *job;
    struct gpu_share gpus;

    gpu_share_find(ledger, meter, ledger->closed, ledger->closed + 1, &gpus);
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->held && (ledger->meters[meter].info.has_cores || may_use(ledger, job, &gpus)))
            cause_note_tenant(gpu_case,
                              &(struct tenant){.part = job->held->label,
                                               .job_id = jget_int(job->identity, "job_id"),
                                               .uid = jget_int(job->identity, "uid"),
                                               .from = job->held->start,
                                               .until = MIN(job->held->end, now)});
    }
}

void warden_prepare(struct warden *warden, struct node *node, const struct jobs *jobs, int64_t now)
{
    char kind[160];

    for (int i = 0; i < node->ledger->meter_count; i++) {
        struct gpu_watch *watch = &node->ledger->meters[i].ghost_energy.watch;

        if (!is_watched(node, i))
            continue;

        json_t *gpu_case = warden_case(warden, node->ledger->meters[i].info.name);

        note_tenants(gpu_case, jobs, i, now);
        if (!watch->settle)
            watch->idle_from = node->ledger->closed + warden->config->ghost_settle;
        watch->settle = warden->config->ghost_settle;
        watch->suspect = !jhas(gpu_case, "found") || cause_found(gpu_case);
        kind_of(node, i, kind, sizeof kind);
        watch->floors_w[FLOOR_FLEET] = jget_number(json_object_get(warden->learnt, "fleet"), kind);
        watch->floors_w[FLOOR_TABLE] = strchr(kind, '+') ? 0 : gpu_table_floor(kind);
        floor_suggest(&watch->own,
                      jget_number(json_object_get(warden->learnt, "gpus"), name_of(node, i)));
    }
}

static json_t *describe_gpu(const struct node *node, int meter)
{
    json_t *item = json_object();

    jset_text(item, "meter", node->ledger->meters[meter].info.name);
    jset_text(item, "gpu", name_of(node, meter));
    if (first_gres(node, meter) >= 0)
        jset_int(item, "gpu_index", first_gres(node, meter));
    return item;
}

/* `episode` is what was fixed when it opened, and its evidence. */
static json_t *describe_episode(const struct node *node, int meter, const json_t *episode_facts,
                                enum anomaly_kind kind, int64_t wall_offset)
{
    const struct episode *episode = &node->ledger->meters[meter].ghost_energy.watch.episodes[kind];
    json_t *item = describe_gpu(node, meter);
    json_t *facts = json_deep_copy(episode_facts);

    json_object_update(item, facts);
    json_decref(facts);
    jset_text(item, "kind", anomaly_names[kind]);
    jset_int(item, "until_us", episode->until + wall_offset);
    jset_int(item, "excess_uj", episode->excess_uj);
    jset_text(item, "floor_source",
              floor_source_names[MIN((int)episode->floor_source, FLOOR_TABLE)]);
    jset_text(item, "ended_by", episode->state == EPISODE_ENDED ? endings[episode->ending] : NULL);
    json_object_set_new(item, "floor_w", json_real(episode->floor_w));
    json_object_set_new(item, "watts",
                        json_real(episode->floor_w + (double)episode->excess_uj /
                                                         (double)MAX(episode->counted_us, 1)));
    return item;
}

static void report_episode(struct warden *warden, struct node *node, int meter,
                           enum anomaly_kind kind, int64_t wall_offset)
{
    struct ghost_energy *ghost_energy = &node->ledger->meters[meter].ghost_energy;
    json_t *gpu_case = warden_case(warden, node->ledger->meters[meter].info.name);
    json_t *item = describe_episode(node, meter, json_object_get(gpu_case, anomaly_names[kind]),
                                    kind, wall_offset);

    if (kind == ANOMALY_GHOST) {
        json_object_set_new(item, "moves", ghost_energy_moves(ghost_energy));
        ghost_energy->move_count = 0;
    }
    warden_tell(warden, "episodes", item);
    if (ghost_energy->watch.episodes[kind].state == EPISODE_ENDED) {
        json_object_del(gpu_case, anomaly_names[kind]);
        episode_clear(&ghost_energy->watch.episodes[kind]);
    }
}

/* Returns whether that is news. The first cause found stays. */
static bool note_cause(json_t *episode_facts, json_t *gpu_case, const struct episode *episode,
                       int64_t settle)
{
    if (jhas(episode_facts, "cause") || !cause_found(gpu_case) ||
        jget_int(gpu_case, "found_at") < episode->start)
        return false;
    jset_text(episode_facts, "cause", cause_found(gpu_case));
    json_object_update(episode_facts, json_object_get(gpu_case, "found"));
    json_object_del(episode_facts, "born");
    if (episode_facts == json_object_get(gpu_case, "ghost"))
        blame_by_cause(episode_facts, gpu_case, episode, settle);
    return true;
}

static void follow_episode(struct warden *warden, struct node *node, int meter,
                           enum anomaly_kind kind, int64_t wall_offset)
{
    const struct gpu_watch *watch = &node->ledger->meters[meter].ghost_energy.watch;
    const struct episode *episode = &watch->episodes[kind];
    json_t *gpu_case = warden_case(warden, node->ledger->meters[meter].info.name);
    bool is_new = !jhas(gpu_case, anomaly_names[kind]);

    if (episode->state < EPISODE_OPEN)
        return;
    if (is_new) {
        json_t *episode_facts = json_pack("{sI sI}", "id", (json_int_t)random_id(), "start_us",
                                          (json_int_t)episode->start + wall_offset);

        blame_by_time(episode_facts, gpu_case, watch, kind);
        json_object_set_new(gpu_case, anomaly_names[kind], episode_facts);
        log_info("%s: %s, %.0f W over a floor of %.0f W", name_of(node, meter), anomaly_names[kind],
                 episode->last_w - episode->floor_w, episode->floor_w);
    }

    bool has_new_cause = note_cause(json_object_get(gpu_case, anomaly_names[kind]), gpu_case,
                                    episode, watch->settle);

    if (kind == ANOMALY_GHOST)
        cause_note_ghost(gpu_case, json_object_get(gpu_case, "ghost"), watch);
    if (has_new_cause || is_new || episode->state == EPISODE_ENDED)
        report_episode(warden, node, meter, kind, wall_offset);
}

/* Whether a running job holds one of a meter's GPUs now, which the ledger learns only later. */
static bool is_taken(const struct jobs *jobs, int meter)
{
    const struct ledger *ledger = jobs->ledger;
    const struct job *job;
    struct gpu_share gpus;

    gpu_share_find(ledger, meter, ledger->closed, ledger->closed + 1, &gpus);
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job_is_running(job) && may_use(ledger, job, &gpus))
            return true;
    }
    return false;
}

static void tend(struct warden *warden, struct node *node, int meter, bool taken, int64_t now,
                 int64_t wall_offset)
{
    const char *name = node->ledger->meters[meter].info.name;
    const struct gpu_watch *watch = &node->ledger->meters[meter].ghost_energy.watch;
    const struct episode *ghost = &watch->episodes[ANOMALY_GHOST];
    json_t *gpu_case = warden_case(warden, name);
    const json_t *found = json_object_get(gpu_case, "found");
    struct action_run **slot = warden_slot(warden, name);

    if (taken) {
        json_object_del(gpu_case, "found");
        actions_give_way(warden, node, meter);
    } else if (ghost->state == EPISODE_NONE && found && !cause_found(gpu_case)) {
        cause_note_rest(gpu_case);
    }
    if (!slot || taken)
        return;

    /* An action waits for a look at the cause, which it may be about to remove. */
    bool acts = ghost->state == EPISODE_OPEN && jget_int(gpu_case, "found_at") >= ghost->start;
    json_t *episode_facts = acts ? describe_episode(node, meter, json_object_get(gpu_case, "ghost"),
                                                    ANOMALY_GHOST, wall_offset)
                                 : NULL;
    int64_t period = MIN(INSPECT_PERIOD, watch->settle / 2);

    if (!(acts && actions_advance(warden, node, meter, episode_facts)) &&
        (!jhas(gpu_case, "found") || now - jget_int(gpu_case, "found_at") >= period)) {
        json_t *order = json_pack("{ss}", "action", "inspect");

        *slot = action_run_start(warden->config, warden_sensor(node, meter), order);
        json_decref(order);
    }
    json_decref(episode_facts);
}

static void take_outcomes(struct warden *warden, int64_t now)
{
    for (size_t i = 0; i < COUNT_OF(warden->at_work); i++) {
        json_t *outcome = action_run_finish(warden->at_work[i].action_run);
        const char *meter = warden->at_work[i].meter;

        if (!outcome)
            continue;
        warden->at_work[i].action_run = NULL;
        if (jtext_is(outcome, "action", "inspect"))
            cause_note_inspection(warden_case(warden, meter), json_object_get(outcome, "found"),
                                  now, warden->config->ghost_settle);
        else
            actions_take_outcome(warden, meter, outcome, now);
        json_decref(outcome);
    }
}

void warden_round(struct warden *warden, struct node *node, struct jobs *jobs, int64_t now,
                  int64_t wall_offset)
{
    take_outcomes(warden, now);
    for (int i = 0; i < node->ledger->meter_count; i++) {
        const struct meter *meter = &node->ledger->meters[i];

        if (!meter->ghost_energy.watch.settle)
            continue;
        actions_judge(warden, meter->info.name, &meter->ghost_energy.watch.episodes[ANOMALY_GHOST],
                      node->ledger->closed);
        follow_episode(warden, node, i, ANOMALY_GHOST, wall_offset);
        follow_episode(warden, node, i, ANOMALY_DESYNC, wall_offset);
        if (is_watched(node, i))
            tend(warden, node, i, is_taken(jobs, i), now, wall_offset);
    }
    actions_for_jobs(warden, jobs);
}

void warden_end_all(struct warden *warden, struct node *node, int64_t wall_offset)
{
    for (int i = 0; i < node->ledger->meter_count; i++) {
        for (int kind = 0; kind < ANOMALY_KINDS; kind++) {
            struct episode *episode = &node->ledger->meters[i].ghost_energy.watch.episodes[kind];

            if (episode->state == EPISODE_OPEN) {
                episode->state = EPISODE_ENDED;
                episode->ending = ENDED_UNREADABLE;
            }
            follow_episode(warden, node, i, (enum anomaly_kind)kind, wall_offset);
        }
    }
    json_object_clear(warden->cases);
}

void warden_lift_caps(struct warden *warden, struct node *node, int64_t deadline)
{
    bool capped = true;

    while (capped && mono_us() < deadline) {
        capped = false;
        take_outcomes(warden, mono_us());
        for (int i = 0; i < node->ledger->meter_count; i++) {
            if (!is_watched(node, i))
                continue;
            actions_give_way(warden, node, i);
            capped |= jhas(warden_case(warden, node->ledger->meters[i].info.name), "limits");
        }
        if (capped)
            sleep_us(10 * MILLISECOND);
    }
}

static void report_gpu(struct warden *warden, const struct node *node, int meter)
{
    const struct ghost_energy *ghost_energy = &node->ledger->meters[meter].ghost_energy;
    const struct node_meter *source = &node->meters[meter];
    json_t *item = describe_gpu(node, meter);
    enum floor_source floor_source;
    double floor_w = gpu_watch_floor(&ghost_energy->watch, &floor_source);
    char kind[160];

    kind_of(node, meter, kind, sizeof kind);
    jset_text(item, "model", kind[0] ? kind : NULL);
    jset_text(item, "fault", source->failing ? source->fault.text : NULL);
    if (floor_source != FLOOR_UNKNOWN) {
        json_object_set_new(item, "floor_w", json_real(floor_w));
        jset_text(item, "floor_source", floor_source_names[floor_source]);
    }
    warden_tell(warden, "gpu_states", item);
}

json_t *warden_take_news(struct warden *warden, struct node *node, int64_t wall_offset)
{
    for (int i = 0; i < node->ledger->meter_count; i++) {
        const struct meter *meter = &node->ledger->meters[i];

        for (int kind = 0; meter->ghost_energy.watch.settle && kind < ANOMALY_KINDS; kind++) {
            follow_episode(warden, node, i, (enum anomaly_kind)kind, wall_offset);
            if (meter->ghost_energy.watch.episodes[kind].state == EPISODE_OPEN)
                report_episode(warden, node, i, (enum anomaly_kind)kind, wall_offset);
        }
        if (is_watched(node, i) && node->ledger->tally.span_us > 0)
            report_gpu(warden, node, i);
    }

    json_t *news = warden->news;

    warden->news = json_object();
    warden->has_news = false;
    return news;
}
