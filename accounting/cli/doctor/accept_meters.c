/* accept_meters.c - record what each meter gives, on an idle node and then on a loaded one */
#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/cli/doctor/accept_judge.h"
#include "accounting/cli/shared/sensor_facts.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#define SHORTEST_POLL (10 * MILLISECOND)
#define USUAL_POLL (100 * MILLISECOND)

enum { WANTED_POLLS = 200, MOST_POLLS = 1200 };

struct recorder {
    struct trial *trial;
    json_t *by_name;
    int64_t start;
};

/* The GPU whose activity this sensor tells, or NULL. */
static const struct gpu_device *gpu_of(const struct node *node, const struct sensor *sensor)
{
    for (int i = 0; i < node->sensors.gpu_count; i++) {
        if (&node->sensors.items[node->sensors.gpus[i].sensor] == sensor)
            return &node->sensors.gpus[i];
    }
    return NULL;
}

/* A chip's own meter that gave way to its board's is still read, and can vouch for the board's. */
static bool is_recorded(const struct node *node, int index)
{
    const struct node_meter *source = &node->meters[index];

    if (!source->sensor || index < node->ledger->meter_count)
        return source->sensor != NULL;
    return (source->reading.has_energy || source->reading.has_power) &&
           source->sensor->reach != REACH_MODULE && gpu_of(node, source->sensor);
}

static json_t *describe(const struct node *node, int index)
{
    const struct sensor *sensor = node->meters[index].sensor;
    const struct meter_info *info = &sensor->info;
    const struct gpu_device *gpu = gpu_of(node, sensor);
    int parent = index >= node->ledger->meter_count && gpu ? gpu->meter : info->parent;
    json_t *meter = json_pack("{ss ss sb sI sf sI sI sf s[]}", "back_end", sensor->ops->name,
                              "measures", accept_components[info->component], "has_cores",
                              info->has_cores, "range_uj", (json_int_t)info->range_uj, "ceiling_w",
                              info->ceiling_w, "update_us", (json_int_t)info->update_us, "delay_us",
                              (json_int_t)info->delay_us, "offset_w", info->offset_w, "readings");

    jset_text(meter, "name", info->name);
    jset_text(meter, "inside", parent < 0 ? NULL : node->sensors.items[parent].info.name);
    return meter;
}

static void add_reading(json_t *readings, int64_t at, const struct reading *reading)
{
    size_t count = json_array_size(readings);

    if (at < 0 || (count > 0 && at <= jat_int(json_array_get(readings, count - 1), READING_AT)))
        return;
    jappend_pack(readings, "[I o o I I]", (json_int_t)at,
                 reading->has_energy ? json_integer((json_int_t)reading->raw_uj) : json_null(),
                 reading->has_power && isfinite(reading->watts)
                     ? json_real(round(reading->watts * 1e3) / 1e3)
                     : json_null(),
                 (json_int_t)reading->epoch, (json_int_t)reading->stamp_us);
}

static void read_meters(struct recorder *recorder)
{
    struct node *node = recorder->trial->node;

    node_read_meters(node);
    for (int i = 0; i < node->source_count; i++) {
        const struct node_meter *source = &node->meters[i];

        if (!is_recorded(node, i))
            continue;

        const char *name = source->sensor->info.name;
        json_t *meter = json_object_get(recorder->by_name, name);

        if (!meter) {
            meter = describe(node, i);
            json_array_append(json_object_get(recorder->trial->record, "meters"), meter);
            json_object_set_new(recorder->by_name, name, meter);
        }
        if (source->failing && !jhas(meter, "fault"))
            jset_text(meter, "fault", source->fault.text);

        struct reading reading = source->reading;

        /* A counter that sjoule sums from the power cannot vouch for that power. */
        reading.has_energy &= !source->sensor->window_us;
        add_reading(json_object_get(meter, "readings"), source->read_at - recorder->start,
                    &reading);
    }
}

/* Of the busiest GPU on a meter's card, or NAN. */
static double gpu_busy(const struct node *node, const struct sensor *sensor, int64_t from,
                       int64_t to)
{
    const struct gpu_device *own = gpu_of(node, sensor);
    int card = own ? own->meter : (int)(sensor - node->sensors.items);
    double most = NAN;

    for (int i = 0; i < node->order.count; i++) {
        const struct series *busy = &node->ledger->gpus[i].busy;

        if (node->order.gpus[i] && node->order.gpus[i]->meter == card && series_knows(busy, from))
            most = fmax(most, (double)(series_at(busy, to) - series_at(busy, from)) /
                                  (double)(to - from));
    }
    return most;
}

/* It lasts for a number of reads, so that a stall makes it longer and no poorer. The first third
 * is for the load and the meters to settle. */
static int run_phase(struct recorder *recorder, enum phase phase, int64_t time, struct errmsg *err)
{
    int64_t poll = MAX(MIN(time / WANTED_POLLS, USUAL_POLL), MAX(time / MOST_POLLS, SHORTEST_POLL));
    int64_t polls = time / poll;
    int64_t start = mono_us();
    const struct node *node = recorder->trial->node;
    struct load_mark from = {0}, to;
    struct os_load load;

    for (int64_t i = 0; i < polls; i++) {
        int64_t due = mono_us() + poll;

        if (i == polls / 3)
            load_mark_take(&from, node->sensors.root_fd, 0, mono_us());
        read_meters(recorder);
        if (trial_wait(recorder->trial, due - mono_us(), err) < 0)
            return -1;
    }
    read_meters(recorder);
    load_mark_take(&to, node->sensors.root_fd, 0, mono_us());
    load_between(&from, &to, &load);

    json_t *window = json_pack("{sI sI sI}", "start_us", (json_int_t)(start - recorder->start),
                               "from_us", (json_int_t)(from.at - recorder->start), "to_us",
                               (json_int_t)(to.at - recorder->start));

    set_figure(window, "cpu_busy", load.user + load.system);
    json_object_set_new(recorder->trial->record, accept_phases[phase].name, window);
    for (int i = 0; i < node->source_count; i++) {
        const struct sensor *sensor = node->meters[i].sensor;

        if (is_recorded(node, i))
            set_figure(json_object_get(recorder->by_name, sensor->info.name),
                       accept_phases[phase].gpu_busy, gpu_busy(node, sensor, from.at, to.at));
    }
    return 0;
}

static json_t *list_unused(const struct recorder *recorder)
{
    const struct sensor_list *list = &recorder->trial->node->sensors;
    json_t *unused = json_array();

    for (EACH_OF(sensor, list->items, list->count)) {
        if (sensor_is_used(sensor) || jhas(recorder->by_name, sensor->info.name))
            continue;

        json_t *item =
            json_pack("{ss sb sb}", "back_end", sensor->ops->name, "faulty", sensor->faulty,
                      "denied", sensor->first.error == EACCES && geteuid() != 0);

        jset_text(item, "name", sensor->info.name);
        jset_text(item, "reason", sensor->unused.text);
        json_array_append_new(unused, item);
    }
    return unused;
}

int trial_meters(struct trial *trial, int64_t time, struct errmsg *err)
{
    struct recorder recorder = {trial, json_object(), mono_us()};

    jset_bool(trial->record, "wants_meters", !list_contains(trial->config->sensors, "none"));
    json_object_set_new(trial->record, "meters", json_array());

    bool ended = run_phase(&recorder, PHASE_IDLE, time / 2, err) == 0 &&
                 trial_start_load(trial, err) == 0 &&
                 run_phase(&recorder, PHASE_LOADED, time / 2, err) == 0;

    json_object_set_new(trial->record, "unused", list_unused(&recorder));
    json_decref(recorder.by_name);
    return ended ? 0 : -1;
}
