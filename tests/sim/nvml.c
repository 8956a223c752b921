/* nvml.c - a stand-in for libnvidia-ml.so.1. Loaded as ROOT/lib/libnvidia-ml.so.1, it shows the
 * GPUs of the simulator that runs in ROOT. */
#include "nvml_device.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Static_assert(sizeof(struct nvml_pci) == 68 && sizeof(struct nvml_process) == 24 &&
                   sizeof(struct nvml_field) == 40 && sizeof(struct nvml_attributes) == 40 &&
                   sizeof(struct nvml_gpm_metrics) == 24,
               "the sizes in NVIDIA's header");

enum { MOST_GPUS = 8, WHOLE = -1, TYPE_UNSIGNED = 1, TYPE_ULL = 3 };
enum { FIELD_ENERGY = 83, FIELD_MEAN_POWER = 185, FIELD_INSTANT_POWER = 186, FIELD_ENERGY_2 = 191 };
enum { GPM_GRAPHICS = 1, GPM_SM = 2, GPM_TENSOR = 5, GPM_DFMA = 6, GPM_HMMA = 7 };
enum { GPM_DRAM = 10, GPM_FP64 = 11, GPM_FP32 = 12, GPM_FP16 = 13 };
enum { GPM_LEAST_US = 100000, SLOW_READ_US = 4000 };

/* A GPU, and then its MIG instances. Instance i has the GPU instance id i + 1. */
static const struct handle {
    char unused;
} handles[MOST_GPUS * (1 + MOST_INSTANCES)];

struct gpm_sample {
    int64_t at;
    double activity_us[GPU_ACTIVITIES];
};

static atomic_int users;

unsigned index_of(nvml_device device)
{
    return (unsigned)(device - handles) / (1 + MOST_INSTANCES);
}

static int instance_of(nvml_device device)
{
    return (int)(device - handles) % (1 + MOST_INSTANCES) - 1;
}

const char *path_of(char path[PATH_MAX], const char *stem, unsigned index)
{
    Dl_info self;

    path[0] = '\0';
    if (dladdr(handles, &self) && strchr(self.dli_fname, '/'))
        snprintf(path, PATH_MAX, "%.*s/../%s%u",
                 (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, stem, index);
    return path;
}

static bool load_state(unsigned index, struct nvidia_state *state)
{
    char path[PATH_MAX];
    int fd = open(path_of(path, NVIDIA_STATE, index), O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;

    bool whole = read(fd, state, sizeof *state) == (ssize_t)sizeof *state;

    close(fd);
    return whole;
}

static int look_at(nvml_device device, struct nvidia_state *state)
{
    if (users == 0)
        return NVML_UNINITIALISED;
    if (!device)
        return NVML_INVALID;
    for (;; usleep(20000)) {
        if (!load_state(index_of(device), state) || state->fault == FAULT_VANISH)
            return NVML_LOST;
        if (state->fault != FAULT_HANG)
            break;
    }
    if (state->fault == FAULT_GARBAGE) {
        state->energy_mj = (uint64_t)state->at * UINT64_C(0x9e3779b97f4a7c15) >> 16;
        memset(state->mean_mw, 0xff, sizeof state->mean_mw);
        memset(state->instant_mw, 0xff, sizeof state->instant_mw);
    }
    return NVML_OK;
}

int look_at_gpu(nvml_device device, struct nvidia_state *state)
{
    return device && instance_of(device) != WHOLE ? NVML_INVALID : look_at(device, state);
}

static int look_at_instance(nvml_device device, struct nvidia_state *state)
{
    return device && instance_of(device) == WHOLE ? NVML_UNSUPPORTED : look_at(device, state);
}

int nvmlInit_v2(void)
{
    struct nvidia_state state;

    if (!load_state(0, &state))
        return NVML_NO_DRIVER;
    users++;
    return NVML_OK;
}

int nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

int nvmlShutdown(void)
{
    if (users == 0)
        return NVML_UNINITIALISED;
    users--;
    return NVML_OK;
}

const char *nvmlErrorString(int result)
{
    static const char *const texts[] = {
        [NVML_OK] = "Success",
        [NVML_UNINITIALISED] = "Uninitialized",
        [NVML_INVALID] = "Invalid Argument",
        [NVML_UNSUPPORTED] = "Not Supported",
        [NVML_NO_PERMISSION] = "Insufficient Permissions",
        [NVML_NOT_FOUND] = "Not Found",
        [NVML_TOO_SMALL] = "Insufficient Size",
        [NVML_NO_DRIVER] = "Driver Not Loaded",
        [NVML_LOST] = "GPU is lost",
    };

    return result >= 0 && result <= NVML_LOST && texts[result] ? texts[result] : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    struct nvidia_state state;

    for (*count = 0; *count < MOST_GPUS && load_state(*count, &state);)
        ++*count;
    return users ? NVML_OK : NVML_UNINITIALISED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, nvml_device *device)
{
    struct nvidia_state state;

    if (index >= MOST_GPUS || !load_state(index, &state))
        return NVML_INVALID;

    int result = look_at(&handles[index * (1 + MOST_INSTANCES)], &state);

    if (result == NVML_OK)
        *device = &handles[index * (1 + MOST_INSTANCES)];
    return result;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, nvml_device *device)
{
    char own[96];

    for (unsigned index = 0; index < MOST_GPUS; index++) {
        if (nvmlDeviceGetHandleByIndex_v2(index, device) == NVML_OK &&
            nvmlDeviceGetUUID(*device, own, sizeof own) == NVML_OK && strcmp(own, uuid) == 0)
            return NVML_OK;
    }
    return NVML_NOT_FOUND;
}

int nvmlDeviceGetUUID(nvml_device device, char *out, unsigned size)
{
    struct nvidia_state state;
    int result = look_at(device, &state);

    if (result != NVML_OK)
        return result;

    int length = snprintf(out, size, "%s-5e%02x%04x-0000-4000-8000-000000000000",
                          instance_of(device) == WHOLE ? "GPU" : "MIG", index_of(device),
                          (unsigned)(instance_of(device) + 1));

    return (unsigned)length < size ? NVML_OK : NVML_TOO_SMALL;
}

int nvmlDeviceGetName(nvml_device device, char *out, unsigned size)
{
    struct nvidia_state state;
    int result = look_at(device, &state);
    char profile[32] = "";

    if (result != NVML_OK)
        return result;
    if (instance_of(device) != WHOLE)
        snprintf(profile, sizeof profile, " MIG %ug.40gb", state.parts[instance_of(device)].slices);

    int length = snprintf(out, size, "%s%s", state.model.name, profile);

    return (unsigned)length < size ? NVML_OK : NVML_TOO_SMALL;
}

int nvmlDeviceGetMinorNumber(nvml_device device, unsigned *minor)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result == NVML_OK)
        *minor = state.minor;
    return result;
}

int nvmlDeviceGetPciInfo_v3(nvml_device device, struct nvml_pci *pci)
{
    struct nvidia_state state;
    int result = look_at(device, &state);

    if (result != NVML_OK)
        return result;
    *pci = (struct nvml_pci){
        .domain = state.is_module ? 9 : 0,
        .bus = state.is_module ? 1 : (0x1b + 0x40 * index_of(device)) % 256,
        .device_id = state.model.pci_id << 16 | 0x10de,
    };
    snprintf(pci->legacy, sizeof pci->legacy, "%04X:%02X:00.0", pci->domain, pci->bus);
    snprintf(pci->bus_id, sizeof pci->bus_id, "%08X:%02X:00.0", pci->domain, pci->bus);
    return NVML_OK;
}

static void take_time_if_slow(nvml_device device)
{
    char path[PATH_MAX];
    int fd = open(path_of(path, NVIDIA_SLOW, index_of(device)), O_WRONLY | O_APPEND | O_CLOEXEC);

    if (fd < 0)
        return;
    if (write(fd, ".", 1) == 1)
        usleep(SLOW_READ_US);
    close(fd);
}

int nvmlDeviceGetTotalEnergyConsumption(nvml_device device, uint64_t *mj)
{
    struct nvidia_state state;

    take_time_if_slow(device);

    int result = look_at_gpu(device, &state);

    if (result == NVML_OK)
        *mj = state.energy_mj;
    return result;
}

int nvmlDeviceGetPowerUsage(nvml_device device, unsigned *mw)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result == NVML_OK)
        *mw = state.mean_mw[0];
    return result;
}

static int fill_field(const struct nvidia_state *state, struct nvml_field *field)
{
    field->epoch_us = state->wall_us;
    field->latency_us = 0;
    if (field->id == FIELD_ENERGY || field->id == FIELD_ENERGY_2) {
        field->type = TYPE_ULL;
        field->value.ull = state->energy_mj;
        return NVML_OK;
    }
    if ((field->id != FIELD_MEAN_POWER && field->id != FIELD_INSTANT_POWER) ||
        field->scope > (unsigned)state->is_module)
        return NVML_UNSUPPORTED;
    field->type = TYPE_UNSIGNED;
    field->value.u =
        (field->id == FIELD_MEAN_POWER ? state->mean_mw : state->instant_mw)[field->scope];
    return NVML_OK;
}

int nvmlDeviceGetFieldValues(nvml_device device, int count, struct nvml_field *fields)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    for (int i = 0; result == NVML_OK && i < count; i++)
        fields[i].result = fill_field(&state, &fields[i]);
    return result;
}

int nvmlDeviceGetUtilizationRates(nvml_device device, struct nvml_utilization *rates)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result != NVML_OK || state.has_mig)
        return result == NVML_OK ? NVML_UNSUPPORTED : result;
    *rates = (struct nvml_utilization){state.busy_pct, state.memory_pct};
    return NVML_OK;
}

int nvmlDeviceGetComputeRunningProcesses_v2(nvml_device device, unsigned *count,
                                            struct nvml_process *processes)
{
    struct nvidia_state state;
    int result = look_at(device, &state);
    unsigned room = *count;

    if (result != NVML_OK)
        return result;
    *count = 0;
    for (unsigned part = 0; part < state.part_count; part++) {
        if (instance_of(device) != WHOLE && instance_of(device) != (int)part)
            continue;
        for (unsigned i = 0; i < state.parts[part].user_count; i++, ++*count) {
            if (*count < room)
                processes[*count] = (struct nvml_process){state.parts[part].users[i], 1 << 30,
                                                          state.has_mig ? part + 1 : UINT_MAX,
                                                          state.has_mig ? 0 : UINT_MAX};
        }
    }
    return *count <= room ? NVML_OK : NVML_TOO_SMALL;
}

/* A process that did no work has no sample. */
int nvmlDeviceGetProcessUtilization(nvml_device device, struct nvml_process_sample *samples,
                                    unsigned *count, uint64_t last_seen_us)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);
    unsigned room = samples ? *count : 0;

    if (result != NVML_OK || state.has_mig)
        return result == NVML_OK ? NVML_UNSUPPORTED : result;
    *count = 0;
    for (unsigned i = 0; i < state.parts[0].user_count; i++) {
        unsigned percent = (unsigned)(100 * state.parts[0].user_busy[i] + 0.5);

        if (percent > 0 && (uint64_t)state.wall_us > last_seen_us && (*count)++ < room)
            samples[*count - 1] = (struct nvml_process_sample){
                state.parts[0].users[i], (uint64_t)state.wall_us, percent, percent / 2, 0, 0};
    }
    return *count == 0 ? NVML_NOT_FOUND : *count <= room ? NVML_OK : NVML_TOO_SMALL;
}

int nvmlDeviceGetMigMode(nvml_device device, unsigned *current, unsigned *pending)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result == NVML_OK && state.model.architecture < AMPERE)
        return NVML_UNSUPPORTED;
    if (result == NVML_OK)
        *current = *pending = state.has_mig;
    return result;
}

int nvmlDeviceGetMaxMigDeviceCount(nvml_device device, unsigned *count)
{
    struct nvidia_state state;

    *count = MOST_INSTANCES;
    return look_at_gpu(device, &state);
}

int nvmlDeviceGetMigDeviceHandleByIndex(nvml_device device, unsigned index, nvml_device *instance)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result != NVML_OK)
        return result;
    if (!state.has_mig || index >= state.part_count)
        return NVML_NOT_FOUND;
    *instance = device + 1 + index;
    return NVML_OK;
}

int nvmlDeviceGetGpuInstanceId(nvml_device device, unsigned *id)
{
    struct nvidia_state state;
    int result = look_at_instance(device, &state);

    if (result == NVML_OK)
        *id = (unsigned)(instance_of(device) + 1);
    return result;
}

int nvmlDeviceGetComputeInstanceId(nvml_device device, unsigned *id)
{
    struct nvidia_state state;

    *id = 0;
    return look_at_instance(device, &state);
}

int nvmlDeviceGetAttributes_v2(nvml_device device, struct nvml_attributes *attributes)
{
    struct nvidia_state state;
    int result = look_at_instance(device, &state);

    if (result != NVML_OK)
        return result;

    unsigned slices = state.parts[instance_of(device)].slices;

    *attributes = (struct nvml_attributes){.multiprocessors = 16 * slices,
                                           .gpu_slices = slices,
                                           .compute_slices = slices,
                                           .memory_mib = 40448};
    return NVML_OK;
}

int nvmlDeviceGetNumGpuCores(nvml_device device, unsigned *cores)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result == NVML_OK)
        *cores = state.model.cores;
    return result;
}

int nvmlDeviceGetArchitecture(nvml_device device, unsigned *architecture)
{
    struct nvidia_state state;
    int result = look_at(device, &state);

    if (result == NVML_OK)
        *architecture = state.model.architecture;
    return result;
}

int nvmlGpmQueryDeviceSupport(nvml_device device, struct nvml_gpm_support *support)
{
    struct nvidia_state state;
    int result = support->version == 1 ? look_at(device, &state) : NVML_BAD_VERSION;

    if (result == NVML_OK)
        support->supported = state.model.architecture >= HOPPER;
    return result;
}

int nvmlGpmSampleAlloc(struct gpm_sample **sample)
{
    *sample = calloc(1, sizeof **sample);
    return *sample ? NVML_OK : NVML_UNKNOWN;
}

int nvmlGpmSampleFree(struct gpm_sample *sample)
{
    free(sample);
    return NVML_OK;
}

/* An id of 0 is the whole of a GPU without MIG. */
int nvmlGpmMigSampleGet(nvml_device device, unsigned id, struct gpm_sample *sample)
{
    struct nvidia_state state;
    int result = look_at_gpu(device, &state);

    if (result != NVML_OK)
        return result;
    if (state.model.architecture < HOPPER)
        return NVML_UNSUPPORTED;
    if (state.has_mig != (id > 0) || id > state.part_count)
        return NVML_INVALID;
    sample->at = state.at;
    memcpy(sample->activity_us, state.parts[id ? id - 1 : 0].activity_us,
           sizeof sample->activity_us);
    return NVML_OK;
}

int nvmlGpmSampleGet(nvml_device device, struct gpm_sample *sample)
{
    return nvmlGpmMigSampleGet(device, 0, sample);
}

static double metric_us(const struct gpm_sample *sample, unsigned id)
{
    static const unsigned kinds[GPM_FP16 + 1] = {
        [GPM_GRAPHICS] = 1U << GPU_BUSY,
        [GPM_SM] = 1U << GPU_BUSY,
        [GPM_TENSOR] = 1U << GPU_TENSOR_16 | 1U << GPU_TENSOR_64,
        [GPM_DFMA] = 1U << GPU_TENSOR_64,
        [GPM_HMMA] = 1U << GPU_TENSOR_16,
        [GPM_DRAM] = 1U << GPU_MEMORY,
        [GPM_FP64] = 1U << GPU_FP64,
        [GPM_FP32] = 1U << GPU_FP32,
        [GPM_FP16] = 1U << GPU_FP16,
    };
    double sum = 0;

    for (int kind = 0; id <= GPM_FP16 && kind < GPU_ACTIVITIES; kind++)
        sum += kinds[id] >> kind & 1 ? sample->activity_us[kind] : 0;
    return sum;
}

int nvmlGpmMetricsGet(struct nvml_gpm_metrics *request)
{
    if (request->version != 1)
        return NVML_BAD_VERSION;

    double time = (double)(request->second->at - request->first->at);

    if (time < GPM_LEAST_US)
        return NVML_INVALID;
    for (unsigned i = 0; i < request->count; i++) {
        unsigned id = request->metrics[i].id;

        request->metrics[i].result =
            id >= GPM_GRAPHICS && id <= GPM_FP16 ? NVML_OK : NVML_UNSUPPORTED;
        request->metrics[i].value =
            100 * (metric_us(request->second, id) - metric_us(request->first, id)) / time;
    }
    return NVML_OK;
}
