/* sampling.c - read all of a node's sources at one moment */
#include "accounting/node/wiring.h"

#include "accounting/sensors/reader.h"
#include "accounting/sensors/survey.h"
#include "common/log.h"
#include "common/util.h"

/* A sample waits this long for a meter that is usually quick, and so a hang costs it once. */
#define PATIENCE (50 * MILLISECOND)
#define ALWAYS_QUICK (MILLISECOND / 2)
#define STUCK_AFTER (10 * SECOND)
/* Power readings further apart than this, and than three samples, have a gap between them. */
#define LEAST_SILENCE (5 * SECOND)
/* A meter that has failed twice must work this long before the log says so again. */
#define PROBATION MINUTE
#define STEADY_LOAD 0.95
/* NVML updates every 100 ms. Five reads in that time date an update about as well as more would,
 * and two keep its rhythm once that is known. */
#define SPACING_TO_FIND_RHYTHM (20 * MILLISECOND)
#define SPACING_TO_KEEP_RHYTHM (50 * MILLISECOND)
/* A meter that spins is not spared while it takes less than one part in this many of a core. */
#define PARTS_OF_A_CORE 25

static int64_t hung_after(const struct node *node, const struct sensor *sensor)
{
    return node->hung_after + 2 * sensor->info.update_us;
}

static void note_health(struct node_meter *source, int64_t now, const char *fault)
{
    source->failing = fault != NULL;
    if (fault) {
        source->failed_at = now;
        source->logged_faults += !source->logged_as_failing;
        errmsg_set(&source->fault, "%s", fault);
    } else if (source->logged_faults > 1 && now - source->failed_at < PROBATION) {
        return;
    }
    log_fault(&source->logged_as_failing, source->sensor->info.name, fault);
}

static void note_activity(struct node *node, const struct node_meter *source)
{
    for (int i = 0; i < node->order.count; i++) {
        const struct gpu_device *device = node->order.gpus[i];

        if (device && &node->sensors.items[device->sensor] == source->sensor &&
            device->partitions > 0 && device->partitions == source->reading.busy_count) {
            if (source->reading.memory_busy > 0)
                ledger_note_gpu_memory(&node->ledger->gpus[i], source->read_at,
                                       source->reading.memory_busy);
            ledger_note_gpu(&node->ledger->gpus[i], source->read_at,
                            source->reading.busy[device->partition]);
            ledger_note_pipes(&node->ledger->gpus[i], &source->reading.pipes);
        }
    }
}

/* Whether a GPU under a meter is busy for only a part of the time. */
static bool has_bursts(const struct node *node, int index)
{
    const struct ledger *ledger = node->ledger;

    for (EACH_OF(gpu, &ledger->gpus[0], ledger->gpu_count)) {
        const struct point *last = series_last(&gpu->busy);

        if (gpu->busy.count < 2 ||
            (gpu->meter != index && ledger->meters[index].info.component != COMPONENT_OTHER))
            continue;

        int64_t busy_us = last->value - last[-1].value;

        if (busy_us > 0 && (double)busy_us < STEADY_LOAD * (double)(last->at - last[-1].at))
            return true;
    }
    return false;
}

/* Returns the fault, or NULL. */
static const char *use_sample(struct node *node, int index, const struct sample *sample,
                              struct errmsg *err)
{
    struct node_meter *source = &node->meters[index];
    const struct reading *reading = &sample->reading;
    const char *path = source->sensor->path;

    /* The value may be from either end of so long a read. The next one bridges it. */
    if (sample->took_us > hung_after(node, source->sensor)) {
        errmsg_set(err, "/%s does not answer", path);
        return err->text;
    }
    if (!source->changed_at || !reading->has_energy || reading->raw_uj != source->reading.raw_uj)
        source->changed_at = sample->at;
    source->reading = *reading;
    source->read_at = sample->at;
    note_activity(node, source);
    if (index >= node->ledger->meter_count)
        return NULL;

    struct meter *meter = &node->ledger->meters[index];

    meter->counter.longest_silence =
        MAX(3 * node->config.sample_interval, LEAST_SILENCE + node->extra_wait);

    ledger_note_reading(meter, reading, sample->at, !has_bursts(node, index));
    if (!reading->has_energy && !reading->has_power)
        errmsg_set(err, "/%s gives neither energy nor power", path);
    else if (sample->at - source->changed_at > STUCK_AFTER)
        errmsg_set(err, "/%s has stopped counting%s", path,
                   reading->has_power ? ", so its power reading stands in" : "");
    else
        return NULL;
    return err->text;
}

static void take(struct node *node, int index, int64_t deadline)
{
    struct node_meter *source = &node->meters[index];
    struct sample sample;
    struct errmsg err;

    if (!source->reader || !reader_take(source->reader, deadline, &sample, &err))
        return;
    /* A driver that takes a few seconds to start is not at fault. */
    if (source->sensor->ops == &sensor_awaited) {
        if (!source->changed_at)
            source->changed_at = sample.at;
        if (sample.at - source->changed_at <= STUCK_AFTER)
            return;
    }
    note_health(source, sample.at,
                sample.error ? err.text : use_sample(node, index, &sample, &err));
}

/* An H100's counter takes about 4 ms of CPU time to read, so at the pace of a burst each GPU would
 * take most of a core from the job. */
static bool can_wait_until(const struct node *node, int index, int64_t at)
{
    const struct node_meter *source = &node->meters[index];

    if (!source->reader || !source->sensor->ops->spins)
        return false;

    int64_t period = index < node->ledger->meter_count
                         ? cadence_period(&node->ledger->meters[index].counter.cadence)
                         : 0;
    int64_t spacing = period ? MIN(period / 2, SPACING_TO_KEEP_RHYTHM) : SPACING_TO_FIND_RHYTHM;

    return at <= reader_last_asked_at(source->reader) +
                     MIN(spacing, PARTS_OF_A_CORE * reader_pace(source->reader));
}

/* Returns whether a read was started. */
static bool ask(const struct node *node, struct node_meter *source, int64_t now)
{
    struct errmsg err;

    if (!source->reader)
        return false;
    if (reader_ask(source->reader, node->clock))
        return true;
    if (reader_asked_at(source->reader) < now - hung_after(node, source->sensor)) {
        errmsg_set(&err, "/%s does not answer", source->sensor->path);
        note_health(source, now, err.text);
    }
    return false;
}

int64_t sampling_read(struct node *node, bool is_sparing)
{
    bool asked[COUNT_OF(node->meters)] = {false};

    for (int i = 0; i < node->source_count; i++)
        take(node, i, 0);

    int64_t now = node->clock->now();
    int64_t deadline = mono_us() + PATIENCE;
    int64_t period = now - node->sampled_at;
    /* A slower meter would hold up the next sample. Its read starts now all the same, and is taken
     * with its own time later. */
    int64_t quick = MAX(MIN(period / 2, PATIENCE), ALWAYS_QUICK);

    /* The threads first, so that they work while the prompt sensors are read. */
    for (int prompt = 0; prompt < 2; prompt++) {
        for (int i = 0; i < node->source_count; i++) {
            if (node->meters[i].sensor && node->meters[i].sensor->is_prompt == prompt &&
                !(is_sparing && can_wait_until(node, i, now + period)))
                asked[i] = ask(node, &node->meters[i], now);
        }
    }
    for (int i = 0; i < node->source_count; i++) {
        if (asked[i])
            take(node, i, reader_pace(node->meters[i].reader) <= quick ? deadline : 0);
    }
    node->sampled_at = now;
    return now;
}
