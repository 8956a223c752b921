/* nvml_mock.c - a stand-in NVML library. It writes records by the offsets of NVIDIA's header, so it
 * shares no mistake with the declarations under test. */
#include "tests/unit/nvml_mock.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { OK = 0, INVALID = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, TOO_SMALL = 7 };

struct nvml_mock nvml_mock;

#define ENTER(device) \
    do { \
        int error = enter(device); \
        if (error) \
            return error; \
    } while (0)

static int enter(struct mock_device *device)
{
    device->hung_calls += device->hangs;
    while (device->hangs)
        usleep(1000);
    return device->error;
}

static int put(void *record, size_t offset, unsigned value)
{
    memcpy((char *)record + offset, &value, sizeof value);
    return OK;
}

static struct mock_device *instances_of(const struct mock_device *gpu)
{
    return nvml_mock.instances[gpu - nvml_mock.gpus];
}

int nvmlInit_v2(void)
{
    while (nvml_mock.init_hangs)
        usleep(1000);
    return nvml_mock.init_error;
}

const char *nvmlErrorString(int result)
{
    return result == 15 ? "GPU is lost" : result == 18 ? "version mismatch" : "other";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    return put(count, 0, nvml_mock.count);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct mock_device **gpu)
{
    if (index >= nvml_mock.count)
        return INVALID;
    ENTER(&nvml_mock.gpus[index]);
    *gpu = &nvml_mock.gpus[index];
    return OK;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, struct mock_device **gpu)
{
    for (*gpu = nvml_mock.gpus; *gpu < nvml_mock.gpus + nvml_mock.count; ++*gpu) {
        if (strcmp((*gpu)->uuid, uuid) == 0)
            return OK;
    }
    return NOT_FOUND;
}

int nvmlDeviceSetPowerManagementLimit(struct mock_device *gpu, unsigned milliwatts)
{
    ENTER(gpu);
    gpu->limit_mw = milliwatts;
    return OK;
}

int nvmlDeviceGetPowerManagementLimit(struct mock_device *gpu, unsigned *milliwatts)
{
    return put(milliwatts, 0, gpu->limit_mw);
}

int nvmlDeviceGetPowerManagementLimitConstraints(struct mock_device *gpu, unsigned *least,
                                                 unsigned *most)
{
    (void)gpu;
    put(least, 0, 200000);
    return put(most, 0, 700000);
}

int nvmlDeviceResetGpuLockedClocks(struct mock_device *gpu)
{
    return gpu->core_reset_error;
}

int nvmlDeviceResetMemoryLockedClocks(struct mock_device *gpu)
{
    return gpu->memory_reset_error;
}

/* One SM at 1 GHz. */
int nvmlDeviceGetNumGpuCores(struct mock_device *gpu, unsigned *cores)
{
    (void)gpu;
    return put(cores, 0, 128);
}

int nvmlDeviceGetClockInfo(struct mock_device *gpu, int kind, unsigned *mhz)
{
    (void)gpu, (void)kind;
    return put(mhz, 0, 1000);
}

int nvmlGpmQueryDeviceSupport(struct mock_device *gpu, void *record)
{
    return put(record, 4, gpu->pipe_percent[5] > 0);
}

int nvmlGpmSampleAlloc(void **sample)
{
    *sample = &nvml_mock;
    return OK;
}

int nvmlGpmSampleGet(struct mock_device *gpu, void *sample)
{
    (void)gpu, (void)sample;
    return OK;
}

/* Always of the first GPU. */
int nvmlGpmMetricsGet(char *request)
{
    unsigned count, id;

    memcpy(&count, request + 4, sizeof count);
    for (char *metric = request + 24; count > 0; count--, metric += 40) {
        memcpy(&id, metric, sizeof id);
        put(metric, 4, nvml_mock.gpus->pipe_percent[id] < 0 ? NOT_SUPPORTED : OK);
        memcpy(metric + 8, &nvml_mock.gpus->pipe_percent[id], sizeof(double));
    }
    return OK;
}

int nvmlDeviceGetUUID(struct mock_device *device, char *text, unsigned size)
{
    return snprintf(text, size, "%s", device->uuid) < (int)size ? OK : TOO_SMALL;
}

int nvmlDeviceGetName(struct mock_device *device, char *text, unsigned size)
{
    return snprintf(text, size, "%s", device->name) < (int)size ? OK : TOO_SMALL;
}

int nvmlDeviceGetMinorNumber(struct mock_device *gpu, unsigned *minor)
{
    return put(minor, 0, gpu->minor);
}

int nvmlDeviceGetPciInfo_v3(struct mock_device *gpu, char *record)
{
    memset(record, 0, 68);
    memcpy(record + 36, gpu->bus_id, 32);
    return OK;
}

int nvmlDeviceGetTotalEnergyConsumption(struct mock_device *gpu, unsigned long long *millijoules)
{
    ENTER(gpu);
    *millijoules = gpu->millijoules;
    return *millijoules ? OK : NOT_SUPPORTED;
}

int nvmlDeviceGetPowerUsage(struct mock_device *gpu, unsigned *milliwatts)
{
    return gpu->mean_mw ? put(milliwatts, 0, gpu->mean_mw) : NOT_SUPPORTED;
}

int nvmlDeviceGetFieldValues(struct mock_device *gpu, int count, char *record)
{
    for (; count > 0; count--, record += 40) {
        unsigned asked[2]; /* the field and the scope */

        memcpy(asked, record, sizeof asked);

        unsigned value = asked[0] != 186 ? 0 : asked[1] == 1 ? gpu->module_mw : gpu->instant_mw;

        memset(record + 8, 0x5a, 32);
        put(record, 24, 1);
        put(record, 28, value ? OK : NOT_SUPPORTED);
        put(record, 32, value);
    }
    return OK;
}

int nvmlDeviceGetUtilizationRates(struct mock_device *gpu, void *record)
{
    put(record, 4, 99);
    return instances_of(gpu)->slices ? NOT_SUPPORTED : put(record, 0, gpu->busy_percent);
}

static int list_processes(const struct mock_device *gpu, unsigned *count, char *records,
                          size_t size)
{
    unsigned running = (gpu->pids[0] != 0) + (gpu->pids[1] != 0);

    if (*count < running)
        return TOO_SMALL;
    memset(records, 0, running * size);
    for (unsigned i = 0; i < running; i++) {
        put(records, i * size, gpu->pids[i]);
        put(records, i * size + 8, 1000 * (i + 1));
    }
    return put(count, 0, running);
}

int nvmlDeviceGetComputeRunningProcesses_v2(struct mock_device *gpu, unsigned *count, char *records)
{
    return list_processes(gpu, count, records, 24);
}

/* As drivers 535.43 to 535.86 do. */
int nvmlDeviceGetComputeRunningProcesses_v3(struct mock_device *gpu, unsigned *count, char *records)
{
    return list_processes(gpu, count, records, 32);
}

int nvmlDeviceGetMigMode(struct mock_device *gpu, unsigned *current, unsigned *pending)
{
    put(pending, 0, 0);
    return put(current, 0, instances_of(gpu)->slices > 0);
}

int nvmlDeviceGetMaxMigDeviceCount(struct mock_device *gpu, unsigned *count)
{
    return put(count, 0, instances_of(gpu)->slices ? MOCK_INSTANCES : 0);
}

int nvmlDeviceGetMigDeviceHandleByIndex(struct mock_device *gpu, unsigned slot,
                                        struct mock_device **instance)
{
    if (slot >= MOCK_INSTANCES || !instances_of(gpu)[slot].slices)
        return NOT_FOUND;
    *instance = &instances_of(gpu)[slot];
    return OK;
}

int nvmlDeviceGetGpuInstanceId(struct mock_device *instance, unsigned *id)
{
    return put(id, 0, instance->gpu_instance);
}

int nvmlDeviceGetAttributes_v2(struct mock_device *instance, void *record)
{
    memset(record, 0, 40);
    put(record, 24, instance->slices);
    return put(record, 28, instance->slices);
}
