#include "accounting/sensors/gpu/nvml_pipes.h"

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
#define MOST_UNEXPLAINED 0.1 /* of the tensor pipes' activity */

enum { CORES_IN_AN_SM = 128, CLOCK_SM = 1, GPM_VERSION = 1 };
enum pipe { ANY_TENSOR, FP64_TENSOR, INTEGER_TENSOR, FP64, FP32, FP16, PIPE_COUNT };
/* These only help to tell what the tensor pipes did. */
enum { HALF_TENSOR = PIPE_COUNT, FP64_MATRIX, METRIC_COUNT };

/* FP64 tensor work is DFMA (6), and from NVML 13.2 also DMMA (8). */
static const unsigned metric_ids[METRIC_COUNT] = {5, 6, 9, 11, 12, 13, 7, 8};

/* FLOPs of one SM in one cycle: the vendor's dense peaks over SMs and clock. Tensor work of lower
 * precision cannot be told apart, and counts as 16-bit. docs/phases.md has the sources. */
static const struct rates {
    const char *model;
    double each[PIPE_COUNT];
} known_rates[] = {
    {"H100", {4096, 256, 0, 128, 256, 512}},
    {"H200", {4096, 256, 0, 128, 256, 512}},
    {"B200", {8192, 128, 0, 128, 256, 512}},
};

static struct counter_of_pipes {
    atomic_bool is_wanted;
    atomic_bool is_busy; /* a read that hung may outlive its reader */

    bool is_examined;
    const struct rates *rates; /* NULL if it cannot be estimated */
    unsigned sms;
    void *samples[2]; /* the last, and room for the next */
    int64_t sampled_at;
    unsigned mhz; /* at that time */
} counters[MOST_METERS];

void nvml_pipes_want(const struct sensor *sensor, bool is_wanted)
{
    if (sensor->ops == &sensor_nvml && sensor->index < MOST_METERS)
        atomic_store(&counters[sensor->index].is_wanted, is_wanted);
}

static void examine(const struct nvml *nvml, void *device, struct counter_of_pipes *counter)
{
    struct nvml_gpm_support support = {.version = GPM_VERSION};
    char name[NVML_TEXT + 1] = "";
    unsigned cores = 0;

    counter->is_examined = true;
    if (NVML_CALL(nvml, gpm_support, device, &support) != NVML_OK || !support.is_supported ||
        NVML_CALL(nvml, name, device, name, NVML_TEXT) != NVML_OK ||
        NVML_CALL(nvml, cores, device, &cores) != NVML_OK ||
        NVML_CALL(nvml, gpm_allocate, &counter->samples[0]) != NVML_OK ||
        NVML_CALL(nvml, gpm_allocate, &counter->samples[1]) != NVML_OK)
        return;
    counter->sms = cores / CORES_IN_AN_SM;
    for (size_t i = 0; counter->sms > 0 && i < COUNT_OF(known_rates); i++) {
        if (strstr(name, known_rates[i].model))
            counter->rates = &known_rates[i];
    }
}

/* The first `count` metrics as shares of time from 0 to 1, or NAN for one that is not told. */
static bool ask_metrics(const struct nvml *nvml, void *const samples[2], unsigned count,
                        double shares[METRIC_COUNT])
{
    AUTO_FREE struct nvml_gpm_request *request = xcalloc(1, sizeof *request);

    request->version = GPM_VERSION;
    request->count = count;
    memcpy(request->samples, samples, sizeof request->samples);
    for (unsigned i = 0; i < count; i++)
        request->metrics[i].id = metric_ids[i];
    if (NVML_CALL(nvml, gpm_metrics, request) != NVML_OK)
        return false;
    for (unsigned i = 0; i < METRIC_COUNT; i++) {
        bool is_told =
            i < count && request->metrics[i].result == NVML_OK && request->metrics[i].value >= 0;

        shares[i] = is_told ? MIN(request->metrics[i].value / 100, 1) : NAN;
    }
    return true;
}

/* Leaves the 16-bit work in ANY_TENSOR. False if the FLOPs cannot be told. */
static bool find_activity(const struct nvml *nvml, void *const samples[2],
                          double shares[METRIC_COUNT])
{
    if ((!ask_metrics(nvml, samples, METRIC_COUNT, shares) &&
         !ask_metrics(nvml, samples, FP64_MATRIX, shares)) ||
        isnan(shares[ANY_TENSOR] + shares[FP64] + shares[FP32] + shares[FP16]))
        return false;

    double all = shares[ANY_TENSOR];

    shares[FP64_TENSOR] = fmax(fmax(shares[FP64_TENSOR], shares[FP64_MATRIX]), 0);
    shares[INTEGER_TENSOR] = fmax(shares[INTEGER_TENSOR], 0);
    shares[ANY_TENSOR] = MAX(all - shares[FP64_TENSOR] - shares[INTEGER_TENSOR], 0);
    /* Without DMMA, work that no pipe owns up to may be FP64, which does a sixteenth as much. */
    return !isnan(shares[FP64_MATRIX]) ||
           shares[ANY_TENSOR] - fmax(shares[HALF_TENSOR], 0) <= MAX(MOST_UNEXPLAINED * all, 0.01);
}

static void count(const struct nvml *nvml, void *device, struct counter_of_pipes *counter,
                  int64_t now, struct pipe_reading *out)
{
    static const enum precision precisions[PIPE_COUNT] = {PRECISION_16, PRECISION_64, PRECISION_16,
                                                          PRECISION_64, PRECISION_32, PRECISION_16};
    void *older = counter->samples[0];
    int64_t span = now - counter->sampled_at;
    double shares[METRIC_COUNT];
    unsigned mhz = 0;

    if (NVML_CALL(nvml, gpm_sample, device, counter->samples[1]) != NVML_OK)
        return;
    NVML_CALL(nvml, clock, device, CLOCK_SM, &mhz);

    /* A GPU that has since gone to sleep did its work at the clock before. */
    unsigned working_mhz = mhz < counter->mhz / 2 ? counter->mhz : mhz;

    /* A failure leaves the older sample, so that the next try bridges it. */
    if (counter->sampled_at && span <= LONGEST_SPAN) {
        if (mhz == 0 || !find_activity(nvml, counter->samples, shares))
            return;
        out->since = counter->sampled_at;
        for (int i = 0; i < PIPE_COUNT; i++)
            out->flops[precisions[i]] +=
                shares[i] * counter->rates->each[i] * counter->sms * working_mhz * (double)span;
    }
    out->at = now;
    counter->samples[0] = counter->samples[1];
    counter->samples[1] = older;
    counter->sampled_at = now;
    counter->mhz = mhz;
}

void nvml_pipes_read(const struct sensor *sensor, void *device, struct reading *reading)
{
    struct counter_of_pipes *counter = &counters[sensor->index % MOST_METERS];
    int64_t now = mono_us();

    if (!atomic_load(&counter->is_wanted) || atomic_exchange(&counter->is_busy, true))
        return;
    if (!counter->is_examined)
        examine(sensor->handle, device, counter);
    if (counter->rates && now - counter->sampled_at >= SHORTEST_SPAN)
        count(sensor->handle, device, counter, now, &reading->pipes);
    atomic_store(&counter->is_busy, false);
}
