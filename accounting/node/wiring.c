#include "accounting/node/wiring.h"

#include "accounting/ledger/snapshot.h"
#include "accounting/sensors/reader.h"
#include "accounting/sensors/survey.h"
#include "common/log.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

/* A node around a module around a socket. */
enum { DEEPEST = 2 };

_Static_assert((int)MOST_GRES <= MOST_GPUS, "the ledger has room for each of Slurm's GPUs");

/* The node's sources as they were. */
struct before {
    struct node_meter sources[MOST_METERS + 1];
    struct sensor sensors[MOST_METERS + 1];
    int count;
    char faulty[MOST_METERS][sizeof(((struct meter_info *)NULL)->name)];
};

static int depth_of(const struct sensor_list *list, int index)
{
    int depth = 0;

    while ((index = list->items[index].info.parent) >= 0)
        depth++;
    return depth;
}

/* The index among the node's first `count` sources of the one that reads a sensor, or -1. */
static int source_of(const struct node *node, int count, int sensor)
{
    for (int i = 0; i < count && sensor >= 0; i++) {
        if (node->meters[i].sensor == &node->sensors.items[sensor])
            return i;
    }
    return -1;
}

/* Whether a remembered meter is gone, with nothing new in its place. */
static bool is_absent(const struct node *node, const char *name, const json_t *saved)
{
    const json_t *remembered = json_object_get(node->remembered, "meters");

    if (json_array_size(json_object_get(saved, "energy")) == 0)
        return false;
    for (EACH_OF(sensor, node->sensors.items, node->sensors.count)) {
        if (strcmp(sensor->info.name, name) == 0
                ? sensor_is_used(sensor) || !sensor->faulty
                : sensor_is_used(sensor) && sensor->ops != &sensor_awaited &&
                      sensor->info.component == jget_int(saved, "component") &&
                      !jhas(remembered, sensor->info.name))
            return false;
    }
    return true;
}

/* A meter that the last collector read and this one cannot find stays in the ledger, silent. Its
 * time then lowers coverage, and its counter can still bridge the gap. */
static int add_absent(const struct node *node, bool whole_node, struct meter_info *infos, int count)
{
    if (!jget_bool(node->remembered, "same_sensors"))
        return count;
    for (EACH_MEMBER(saved, json_object_get(node->remembered, "meters"))) {
        enum component component = (enum component)(jget_int(saved, "component") % COMPONENT_COUNT);

        if (count == MOST_METERS || (component == COMPONENT_OTHER) != whole_node ||
            !is_absent(node, KEY_OF(saved), saved))
            continue;
        infos[count] = (struct meter_info){
            .component = component, .parent = -1, .unit = (int)jget_int(saved, "unit")};
        format_into(infos[count].name, sizeof infos[count].name, "%s", KEY_OF(saved));
        count++;
    }
    return count;
}

/* Lists the meters in use, each after the one that contains it. */
static int choose_meters(struct node *node, struct meter_info *infos)
{
    int count = add_absent(node, true, infos, 0);

    for (int depth = 0; depth <= DEEPEST; depth++) {
        for (int i = 0; i < node->sensors.count; i++) {
            struct sensor *sensor = &node->sensors.items[i];

            if (count == MOST_METERS || !sensor_is_used(sensor) ||
                depth_of(&node->sensors, i) != depth)
                continue;
            /* The back end may know its model's delay. */
            if (!config_time(node->config.sensor_delay, sensor->info.name, &sensor->info.delay_us))
                config_time(node->config.sensor_delay, "ALL", &sensor->info.delay_us);
            config_watts(node->config.sensor_offset, sensor->info.name, &sensor->info.offset_w);
            node->meters[count].sensor = sensor;
            infos[count] = sensor->info;
            infos[count].parent = source_of(node, count, sensor->info.parent);
            count++;
        }
    }
    count = add_absent(node, false, infos, count);
    for (int i = 1; i < count && infos[0].component == COMPONENT_OTHER; i++) {
        if (infos[i].parent < 0 && (!node->meters[0].sensor || !node->meters[i].sensor))
            infos[i].parent = 0;
    }
    if (count == 0)
        infos[count++] = (struct meter_info){.name = "estimate",
                                             .component = COMPONENT_OTHER,
                                             .parent = -1,
                                             .unit = -1,
                                             .estimated = true};
    return count;
}

static void lay_gpus(struct node *node, int meter_count)
{
    struct ledger *ledger = node->ledger;

    gpu_order_decide(&node->sensors, &node->gres, node->config.gpu_order, &node->order);
    log_fault(&node->order_failing, "numbering the GPUs",
              node->order.fault.text[0] ? node->order.fault.text : NULL);
    ledger->gpu_count = node->order.count;
    for (int i = 0; i < node->order.count; i++) {
        const struct gpu_device *device = node->order.gpus[i];
        struct ledger_gpu *gpu = &ledger->gpus[i];

        if (!device || strcmp(gpu->name, device->name) != 0)
            series_clear(&gpu->busy);
        format_into(gpu->name, sizeof gpu->name, "%s", device ? device->name : "");
        gpu->meter = device ? source_of(node, meter_count, device->meter) : -1;
        gpu->slice = device ? device->slice : 0;
        gpu->parts = device ? gres_conf_parts(&node->gres, device->file) : 0;
        if (gpu->meter >= 0 && device && device->partitions > 0 &&
            source_of(node, node->source_count, device->sensor) < 0)
            node->meters[node->source_count++].sensor = &node->sensors.items[device->sensor];
    }
}

static int find_before(const struct before *before, const struct sensor *sensor)
{
    for (int i = 0; i < before->count; i++) {
        if (before->sources[i].sensor && sensor_is_same(&before->sensors[i], sensor))
            return i;
    }
    return -1;
}

static bool reads_alike(const struct sensor *a, const struct sensor *b)
{
    return strcmp(a->path, b->path) == 0 && strcmp(a->companion, b->companion) == 0 &&
           a->pci == b->pci && a->reach == b->reach && a->model == b->model &&
           a->partitions == b->partitions && a->window_us == b->window_us;
}

/* Moves a source's past from `before`, and its meter's from the ledger into `fresh`. */
static void carry_over(struct node *node, struct before *before, int index, struct ledger *fresh)
{
    struct node_meter *source = &node->meters[index];
    struct sensor *sensor = source->sensor;
    int old = find_before(before, sensor);

    if (old >= 0) {
        *source = before->sources[old];
        source->sensor = sensor;
        if (reads_alike(&before->sensors[old], sensor))
            before->sources[old].reader = NULL;
        else
            source->reader = NULL;
    }
    if (!source->reader)
        source->reader = reader_create(sensor);
    if (old >= 0 && old < node->ledger->meter_count && index < fresh->meter_count) {
        struct meter blank = fresh->meters[index];

        fresh->meters[index] = node->ledger->meters[old];
        fresh->meters[index].info = blank.info;
        node->ledger->meters[old] = blank;
    }
}

static void swap_meters(struct ledger *a, struct ledger *b)
{
    struct meter *meters = a->meters;
    int count = a->meter_count;

    a->meters = b->meters;
    a->meter_count = b->meter_count;
    b->meters = meters;
    b->meter_count = count;
}

static void note_before(struct node *node, struct before *before)
{
    before->count = node->source_count;
    for (int i = 0; i < before->count; i++) {
        before->sources[i] = node->meters[i];
        if (node->meters[i].sensor)
            before->sensors[i] = *node->meters[i].sensor;
        node->meters[i] = (struct node_meter){0};
    }
    for (int i = 0; i < node->sensors.count; i++) {
        if (node->sensors.items[i].faulty)
            memcpy(before->faulty[i], node->sensors.items[i].info.name, sizeof before->faulty[i]);
    }
}

/* Those that node_open() finds are for its caller to report. */
static void log_late_faults(const struct sensor_list *list, const struct before *before)
{
    for (EACH_OF(sensor, list->items, list->count)) {
        bool is_news = sensor->faulty && before->count > 0;

        for (int i = 0; i < MOST_METERS && is_news; i++)
            is_news = strcmp(before->faulty[i], sensor->info.name) != 0;
        if (is_news)
            log_error("%s is not used: %s", sensor->info.name, sensor->unused.text);
    }
}

/* A meter that is absent, or whose sensor is found anew, has no source to be carried over by. */
static void remember_meters(struct node *node)
{
    json_auto_t *now = jhas(node->remembered, "meters") ? snapshot_ledger(node->ledger) : NULL;

    for (int i = 0; now && i < node->ledger->meter_count; i++) {
        const char *name = node->ledger->meters[i].info.name;

        if (!node->meters[i].sensor || node->ledger->meters[i].energy.count > 0)
            json_object_set(json_object_get(node->remembered, "meters"), name,
                            json_object_get(json_object_get(now, "meters"), name));
    }
}

void wiring_update(struct node *node)
{
    AUTO_FREE struct before *before = xcalloc(1, sizeof *before);
    struct meter_info infos[MOST_METERS];
    double idle_w;

    remember_meters(node);
    note_before(node, before);
    survey_list(node->survey, &node->sensors);
    log_late_faults(&node->sensors, before);
    node->source_count = choose_meters(node, infos);

    /* Its jobs point to the node's ledger, so only the meters are taken from the new one. */
    struct ledger *fresh = ledger_create(infos, node->source_count, 0);

    if (node->remembered)
        restore_ledger(fresh, node->remembered);
    lay_gpus(node, fresh->meter_count);
    for (int i = 0; i < node->source_count; i++) {
        if (node->meters[i].sensor)
            carry_over(node, before, i, fresh);
    }
    for (int i = 0; i < fresh->meter_count; i++) {
        if (config_watts(node->config.idle_power, infos[i].name, &idle_w))
            floor_configure(&fresh->meters[i].floor, idle_w);
    }
    swap_meters(node->ledger, fresh);
    ledger_destroy(fresh);
    for (int i = 0; i < before->count; i++)
        reader_destroy(before->sources[i].reader);
}
