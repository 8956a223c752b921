/* gpus.c - the GPUs that are watched: which they are, and their saved state */
#include "accounting/ghost/ghosts.h"

#include "common/util.h"
#include "controller/actuators/journal.h"

#include <string.h>

/* The keys of the saved state. A GPU's energy is beside its meter's. */
#define SAVED_KEY "warden"
#define ENERGY_KEY "haunt"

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

const struct sensor *gpu_sensor(const struct node *node, int meter)
{
    const struct gpu_device *device = device_of(node, meter);

    return device ? &node->sensors.items[device->sensor] : node->meters[meter].sensor;
}

void gpu_dies(const struct node *node, int meter, uint64_t dies[MOST_DIES])
{
    dies[0] = gpu_sensor(node, meter)->pci;
    dies[1] = 0;
    for (EACH_OF(device, &node->sensors.gpus[0], node->sensors.gpu_count)) {
        if (device->meter >= 0 &&
            &node->sensors.items[device->meter] == node->meters[meter].sensor &&
            device->pci != dies[0])
            dies[1] = device->pci;
    }
}

/* A GPU that Slurm does not allocate may be the display's, or in use by whoever owns it. */
bool gpu_is_watched(const struct node *node, int meter)
{
    return node->ledger->meters[meter].info.component == COMPONENT_GPU &&
           node->meters[meter].sensor &&
           (node->ledger->gpu_count == 0 || first_gres(node, meter) >= 0) &&
           (device_of(node, meter) || node->ledger->meters[meter].energy.count > 0);
}

const char *gpu_name(const struct node *node, int meter)
{
    const struct gpu_device *device = device_of(node, meter);

    return device ? device->name : node->ledger->meters[meter].info.name;
}

/* Different meters show one model differently, so the fleet is compared meter by like meter. */
void gpu_kind(const struct node *node, int meter, char *kind, size_t size)
{
    const struct gpu_device *device = device_of(node, meter);
    const struct sensor *sensor = gpu_sensor(node, meter);

    kind[0] = '\0';
    if (device && device->model[0])
        format_into(kind, size, "%s%s", device->model, device->has_instances ? "+mig" : "");
    else if (device && sensor->model)
        format_into(kind, size, "%s:%04x", sensor->ops->name, sensor->model);
    if (kind[0] && sensor != node->meters[meter].sensor)
        format_into(kind + strlen(kind), size - strlen(kind), "+%s",
                    node->meters[meter].sensor->ops->name);
}

json_t *gpu_describe(const struct node *node, int meter)
{
    json_t *item = json_object();

    jset_text(item, "meter", node->ledger->meters[meter].info.name);
    jset_text(item, "gpu", gpu_name(node, meter));
    if (first_gres(node, meter) >= 0)
        jset_int(item, "gpu_index", first_gres(node, meter));
    return item;
}

struct ghost_gpu *gpus_add(struct ghosts *ghosts, const char *meter)
{
    struct ghost_gpu *gpu = xcalloc(1, sizeof *gpu);
    char journal[64];

    format_into(gpu->meter, sizeof gpu->meter, "%s", meter);
    gpu->held_since = NEVER;
    gpu->may_be_capped = journal_exists(ghosts->config->run_dir, cap_journal(gpu, journal));
    TAILQ_INSERT_TAIL(&ghosts->gpus, gpu, link);
    return gpu;
}

/* A GPU's meter gets another name when a GPU appears before it, so its address counts first. */
struct ghost_gpu *gpus_find(const struct ghosts *ghosts, int meter)
{
    const struct node *node = ghosts->loop->node;
    const char *name = node->ledger->meters[meter].info.name;
    uint64_t pci = node->meters[meter].sensor ? node->meters[meter].sensor->pci : 0;
    struct ghost_gpu *named = NULL;

    if (node->ledger->meters[meter].info.component != COMPONENT_GPU)
        return NULL;
    for (EACH_LINKED(gpu, &ghosts->gpus)) {
        if (pci && gpu->pci == pci)
            return gpu;
        if (!(pci && gpu->pci) && strcmp(gpu->meter, name) == 0)
            named = gpu;
    }
    return named;
}

static const struct struct_member progress_members[] = {
    MEMBERS(action_progress, acted_on, acted, act_at, was_untried), {0}};

static const struct struct_member pending_members[] = {
    MEMBER_AS(action_progress, pending.action, "action"),
    MEMBER_AS(action_progress, pending.episode, "id"),
    MEMBER_AS(action_progress, pending.part, "part"),
    MEMBER_AS(action_progress, pending.at_us, "at_us"),
    MEMBERS(action_progress, done_at),
    {0}};

void gpus_save(const struct ghosts *ghosts, json_t *saved)
{
    json_t *meters = json_object_get(json_object_get(saved, "ledger"), "meters");
    json_t *cases = json_object();

    for (EACH_LINKED(gpu, &ghosts->gpus)) {
        json_t *item =
            struct_save(progress_members, &gpu->progress, gpu_history_save(&gpu->history));

        for (int kind = 0; kind < ANOMALY_KINDS; kind++) {
            if (gpu->facts[kind].id)
                json_object_set_new(item, anomaly_names[kind],
                                    episode_facts_save(&gpu->facts[kind], json_object()));
        }
        if (gpu->progress.done_at)
            json_object_set_new(item, "pending",
                                struct_save(pending_members, &gpu->progress, json_object()));
        if (gpu->uncapped_mw)
            json_object_set_new(item, "limits",
                                json_pack("{sI}", "limit_mw", (json_int_t)gpu->uncapped_mw));
        json_object_set_new(cases, gpu->meter, item);
        json_object_set_new(json_object_get(meters, gpu->meter), ENERGY_KEY,
                            ghost_energy_save(&gpu->energy));
    }
    json_object_set_new(saved, SAVED_KEY,
                        json_pack("{so sO}", "cases", cases, "news", ghosts->news));
}

static void restore_facts(struct episode_facts *facts, const json_t *saved)
{
    *facts = (struct episode_facts){jget_int(saved, "id"),
                                    jget_int(saved, "start_us"),
                                    {ABSENT, ABSENT},
                                    cause_by_name(jget_text(saved, "cause")),
                                    gpu_inspection_empty()};
    struct_load(blamed_job_members, &facts->job, saved);
    struct_load(gpu_inspection_members, &facts->evidence, saved);
}

void gpus_restore(struct ghosts *ghosts, const json_t *saved)
{
    const json_t *meters = json_object_get(json_object_get(saved, "ledger"), "meters");
    const json_t *own = json_object_get(saved, SAVED_KEY);
    const char *meter;
    const json_t *item;

    json_object_update(ghosts->news, json_object_get(own, "news"));
    json_object_foreach (json_object_get(own, "cases"), meter, item) {
        if (!meter[0]) /* format version 1 has a case without a GPU */
            continue;

        struct ghost_gpu *gpu = gpus_add(ghosts, meter);

        ghost_energy_restore(&gpu->energy,
                             json_object_get(json_object_get(meters, meter), ENERGY_KEY));
        gpu_history_restore(&gpu->history, item);
        for (int kind = 0; kind < ANOMALY_KINDS; kind++)
            restore_facts(&gpu->facts[kind], json_object_get(item, anomaly_names[kind]));
        gpu->progress.pending.part = ABSENT;
        struct_load(progress_members, &gpu->progress, item);
        struct_load(pending_members, &gpu->progress, json_object_get(item, "pending"));
        gpu->uncapped_mw = jget_int(json_object_get(item, "limits"), "limit_mw");
        gpu->may_be_capped |= gpu->uncapped_mw > 0;
    }
}
