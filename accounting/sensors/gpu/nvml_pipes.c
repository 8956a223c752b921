#include "accounting/sensors/gpu/nvml_pipes.h"

#include "accounting/sensors/gpu/dcgm_pipes.h"
#include "accounting/sensors/gpu/pipe_flops.h"
#include "common/blocking_call.h"
#include "common/clock.h"
#include "common/nvml_library.h"
#include "common/util.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* NVML refuses samples that are under 100 ms apart. */
#define SHORTEST_SPAN (200 * MILLISECOND)
#define LONGEST_SPAN MINUTE
#define DESCRIBE_PATIENCE (3 * SECOND)

enum { CLOCK_SM = 1, GPM_VERSION = 1, MIG_IS_ON = 1 };
enum source { SOURCE_UNKNOWN, SOURCE_NONE, SOURCE_GPM, SOURCE_DCGM };

/* In the order of enum active. FP64 tensor work is DFMA (6), and from NVML 13.2 also DMMA (8). */
static const unsigned metric_ids[ACTIVE_COUNT] = {10, 5, 11, 12, 13, 7, 9, 6, 8};

static struct counter_of_pipes {
    atomic_bool is_wanted;
    atomic_bool is_busy; /* a read that hung may outlive its reader */
    int unwanted_reads;

    enum source source;
    char uuid[NVML_TEXT + 1];
    struct pipe_rates rates;
    void *samples[2]; /* GPM's last, and room for the next */
    struct dcgm_pipes *dcgm;
    int64_t sampled_at;
    unsigned mhz; /* at that time */
} counters[MOST_METERS];

void nvml_pipes_want(const struct sensor *sensor, bool is_wanted)
{
    if (sensor->ops == &sensor_nvml && sensor->index < MOST_METERS)
        atomic_store(&counters[sensor->index].is_wanted, is_wanted);
}

static enum source source_of(const struct nvml *nvml, void *device, char uuid[NVML_TEXT + 1])
{
    struct nvml_gpm_support support = {.version = GPM_VERSION};
    unsigned mode = 0;
    unsigned pending = 0;

    if (NVML_CALL(nvml, uuid, device, uuid, NVML_TEXT) != NVML_OK)
        return SOURCE_UNKNOWN;
    if (NVML_CALL(nvml, gpm_support, device, &support) == NVML_OK && support.is_supported)
        return SOURCE_GPM;
    NVML_CALL(nvml, mig_mode, device, &mode, &pending);
    return mode == MIG_IS_ON ? SOURCE_NONE : SOURCE_DCGM;
}

static void examine(const struct nvml *nvml, void *device, struct counter_of_pipes *counter)
{
    char name[NVML_TEXT + 1] = "";
    unsigned cores = 0;

    counter->source = source_of(nvml, device, counter->uuid);
    NVML_CALL(nvml, name, device, name, NVML_TEXT);
    NVML_CALL(nvml, cores, device, &cores);
    counter->rates = pipe_rates_of(name, cores);
    if (counter->source == SOURCE_GPM &&
        (NVML_CALL(nvml, gpm_allocate, &counter->samples[0]) != NVML_OK ||
         NVML_CALL(nvml, gpm_allocate, &counter->samples[1]) != NVML_OK))
        counter->source = SOURCE_NONE;
}

/* Asks for the first `count` metrics. False unless all the basic pipes are told. */
static bool ask_metrics(const struct nvml *nvml, void *const samples[2], unsigned count,
                        double shares[ACTIVE_COUNT])
{
    AUTO_FREE struct nvml_gpm_request *request = xcalloc(1, sizeof *request);

    request->version = GPM_VERSION;
    request->count = count;
    memcpy(request->samples, samples, sizeof request->samples);
    for (unsigned i = 0; i < count; i++)
        request->metrics[i].id = metric_ids[i];
    if (NVML_CALL(nvml, gpm_metrics, request) != NVML_OK)
        return false;
    for (unsigned i = 0; i < ACTIVE_COUNT; i++) {
        bool is_told =
            i < count && request->metrics[i].result == NVML_OK && request->metrics[i].value >= 0;

        shares[i] = is_told ? MIN(request->metrics[i].value / 100, 1) : NAN;
    }
    return !isnan(shares[ACTIVE_TENSOR] + shares[ACTIVE_FP64] + shares[ACTIVE_FP32] +
                  shares[ACTIVE_FP16]);
}

/* A failure leaves the older sample, so that the next try bridges it. */
static void read_gpm(const struct nvml *nvml, void *device, struct counter_of_pipes *counter,
                     struct pipe_activity *activity)
{
    void *older = counter->samples[0];
    int64_t now = mono_us();

    if (NVML_CALL(nvml, gpm_sample, device, counter->samples[1]) != NVML_OK)
        return;
    if (counter->sampled_at && now - counter->sampled_at <= LONGEST_SPAN) {
        if (!ask_metrics(nvml, counter->samples, ACTIVE_COUNT, activity->shares) &&
            !ask_metrics(nvml, counter->samples, ACTIVE_FP64_MATRIX, activity->shares))
            return;
        activity->since = counter->sampled_at;
    }
    activity->at = now;
    counter->samples[0] = counter->samples[1];
    counter->samples[1] = older;
}

static void read_dcgm(struct counter_of_pipes *counter, struct pipe_activity *activity)
{
    if (!counter->dcgm && !dcgm_pipes_hang(counter->uuid))
        counter->dcgm = dcgm_pipes_create(counter->uuid);
    if (counter->dcgm)
        dcgm_pipes_take(counter->dcgm, activity);
}

/* A GPU that woke or went to sleep between two reads did its work at the higher clock. */
static double working_mhz(unsigned before, unsigned after)
{
    return MIN(before, after) < MAX(before, after) / 2 ? MAX(before, after)
                                                       : (before + after) / 2.0;
}

static void count(const struct nvml *nvml, void *device, struct counter_of_pipes *counter,
                  struct pipe_reading *out)
{
    struct pipe_activity activity = {0};
    const double *shares = activity.shares;
    unsigned mhz = 0;

    if (NVML_CALL(nvml, clock, device, CLOCK_SM, &mhz) != NVML_OK || mhz == 0)
        return;
    if (counter->source == SOURCE_GPM)
        read_gpm(nvml, device, counter, &activity);
    else
        read_dcgm(counter, &activity);
    if (!activity.at)
        return;
    *out = (struct pipe_reading){
        .since = activity.since, .at = activity.at, .lacks_flops = !counter->rates.model};
    if (activity.since) {
        double cycles = working_mhz(counter->mhz, mhz) * (double)(activity.at - activity.since);

        out->has_activity = !isnan(shares[ACTIVE_MEMORY]);
        out->memory = out->has_activity ? shares[ACTIVE_MEMORY] : 0;
        out->pipes = shares[ACTIVE_FP64] + shares[ACTIVE_FP32] + shares[ACTIVE_TENSOR];
        out->lacks_flops = !pipe_flops(&counter->rates, shares, cycles, out->flops);
    }
    counter->sampled_at = activity.at;
    counter->mhz = mhz;
}

void nvml_pipes_read(const struct sensor *sensor, void *device, struct reading *reading)
{
    struct counter_of_pipes *counter = &counters[sensor->index % MOST_METERS];

    /* Each stretch of activity is told once, so a trial would take it from the job. */
    if (sensor->is_on_trial || atomic_exchange(&counter->is_busy, true))
        return;
    /* Whoever wants GPUs first lets go of them all, so one read can fall between. */
    counter->unwanted_reads =
        atomic_load(&counter->is_wanted) ? 0 : MIN(counter->unwanted_reads + 1, 2);
    if (counter->unwanted_reads == 2) {
        dcgm_pipes_destroy(counter->dcgm);
        counter->dcgm = NULL;
    } else if (counter->unwanted_reads == 0) {
        if (counter->source == SOURCE_UNKNOWN)
            examine(sensor->handle, device, counter);
        if (counter->source >= SOURCE_GPM && mono_us() - counter->sampled_at >= SHORTEST_SPAN)
            count(sensor->handle, device, counter, &reading->pipes);
    }
    atomic_store(&counter->is_busy, false);
}

struct inquiry {
    const struct nvml *nvml;
    atomic_bool is_needed;
    bool is_used;
    struct errmsg why;
};

static void inquire(void *argument)
{
    struct inquiry *inquiry = argument;
    char uuid[NVML_TEXT + 1] = "";
    unsigned gpus = 0;
    void *device = NULL;

    NVML_CALL(inquiry->nvml, count, &gpus);
    for (unsigned i = 0; i < gpus && !inquiry->is_needed; i++) {
        inquiry->is_needed = NVML_CALL(inquiry->nvml, device, i, &device) == NVML_OK &&
                             source_of(inquiry->nvml, device, uuid) == SOURCE_DCGM;
    }
    inquiry->is_used = inquiry->is_needed && dcgm_pipes_check(uuid, &inquiry->why) == 0;
}

struct dcgm_use nvml_pipes_describe(const struct sensor_list *list)
{
    struct inquiry *inquiry = xcalloc(1, sizeof *inquiry);

    for (EACH_OF(sensor, list->items, list->count)) {
        if (sensor->ops == &sensor_nvml && sensor->handle)
            inquiry->nvml = sensor->handle;
    }
    if (!inquiry->nvml) {
        free(inquiry);
        return (struct dcgm_use){0};
    }

    struct blocking_call *call = blocking_call_create("DCGM", inquire, free, inquiry);

    blocking_call_start(call);

    bool answered = blocking_call_wait(call, mono_us() + DESCRIBE_PATIENCE);
    struct dcgm_use use = {.is_needed = inquiry->is_needed,
                           .is_used = answered && inquiry->is_used};

    if (use.is_used)
        errmsg_set(&use.text, "The activity of the GPUs' pipes and memory is read from DCGM.");
    else
        errmsg_set(&use.text,
                   "The activity of the GPUs' pipes and memory is not known, because %s.",
                   answered ? inquiry->why.text : "DCGM does not answer");
    blocking_call_release(call);
    return use;
}
