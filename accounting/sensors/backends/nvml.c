/* nvml.c - NVIDIA's GPUs, their MIG instances, and Grace Hopper modules */
#include "accounting/sensors/gpu/inspect.h"
#include "accounting/sensors/sysfs.h"
#include "common/blocking_call.h"
#include "common/nvml_library.h"

#include "accounting/sensors/gpu/dcgm_library.h"
#include "accounting/sensors/gpu/nvml_pipes.h"
#include "accounting/sensors/gpu/nvml_settings.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A GPU that has not described itself by then is read all the same, and asked again later. */
#define DESCRIBE_PATIENCE SECOND
/* Measured; see docs/validation.md. */
#define A100_LAG (64 * MILLISECOND)

enum { MOST_INSTANCES = 16, CLOCK_SM = 1 };
/* How the driver numbers /dev/nvidia-caps; /proc/driver/nvidia-caps/mig-minors lists the result. */
enum { FIRST_COMPUTE_CAP = 4, CAPS_PER_GPU = 135, CAPS_PER_GPU_INSTANCE = 9 };
enum model { MODEL_PLAIN, MODEL_COUNTER_OF_UNKNOWN_REACH };

struct description {
    struct nvml *nvml;
    unsigned index;

    int result;
    enum reach reach;
    enum model model;
    struct gpu_device gpus[1 + MOST_INSTANCES]; /* the whole GPU, then its instances */
    int count;
};

static void read_names(const struct nvml *nvml, void *device, struct gpu_device *gpu)
{
    char text[NVML_TEXT + 1] = "";

    if (NVML_CALL(nvml, uuid, device, text, NVML_TEXT) == NVML_OK)
        format_into(gpu->name, sizeof gpu->name, "%s", text);
    if (NVML_CALL(nvml, name, device, text, NVML_TEXT) == NVML_OK)
        format_into(gpu->model, sizeof gpu->model, "%s", text);
    text_make_printable(gpu->name);
    for (char *at = gpu->model; *at; at++)
        *at = (char)(*at == ' ' ? '_' : tolower((unsigned char)*at));
}

static void describe_instance(struct description *out, void *instance, unsigned minor)
{
    const struct nvml *nvml = out->nvml;
    struct gpu_device *gpu = &out->gpus[out->count++];
    struct nvml_attributes attributes = {0};
    unsigned gpu_instance = 0;
    unsigned compute_instance = 0;

    *gpu = out->gpus[0];
    gpu->slot = out->count - 2;
    gpu->is_instance = true;
    gpu->partitions = 0;
    read_names(nvml, instance, gpu);
    NVML_CALL(nvml, attributes, instance, &attributes);
    gpu->slice =
        MAX(attributes.compute_slices ? attributes.compute_slices : attributes.gpu_slices, 1U);
    NVML_CALL(nvml, compute_instance, instance, &compute_instance);
    if (NVML_CALL(nvml, gpu_instance, instance, &gpu_instance) == NVML_OK)
        format_into(gpu->alias, sizeof gpu->alias, "nvidia-cap%u",
                    FIRST_COMPUTE_CAP + minor * CAPS_PER_GPU +
                        gpu_instance * CAPS_PER_GPU_INSTANCE + compute_instance);
}

static void describe_instances(struct description *out, void *device, unsigned minor)
{
    unsigned mode = 0;
    unsigned pending = 0;
    unsigned slots = 0;
    double slices = 0;
    void *instance = NULL;

    if (NVML_CALL(out->nvml, mig_mode, device, &mode, &pending) != NVML_OK || mode != 1 ||
        NVML_CALL(out->nvml, mig_slots, device, &slots) != NVML_OK)
        return;
    for (unsigned slot = 0; slot < MIN(slots, (unsigned)MOST_INSTANCES); slot++) {
        if (NVML_CALL(out->nvml, mig_device, device, slot, &instance) == NVML_OK)
            describe_instance(out, instance, minor);
    }
    /* Slices that are in no instance can be nobody's, so the instances make up the card. */
    for (int i = 1; i < out->count; i++)
        slices += out->gpus[i].slice;
    for (int i = 1; i < out->count; i++)
        out->gpus[i].slice /= slices;
    out->gpus[0].has_instances = out->count > 1;
}

static void describe(void *argument)
{
    struct description *out = argument;
    const struct nvml *nvml = out->nvml;
    struct gpu_device *gpu = &out->gpus[0];
    struct nvml_pci pci = {0};
    void *device = NULL;
    unsigned minor = 0;
    double watts = 0;

    out->result = NVML_CALL(nvml, device, out->index, &device);
    if (out->result == NVML_OK)
        out->result = NVML_CALL(nvml, pci, device, &pci);
    if (!device)
        return;
    pci.id[sizeof pci.id - 1] = '\0';
    *gpu = (struct gpu_device){
        .pci = pci_parse(pci.id), .slice = 1, .partitions = 1, .slot = (int)out->index};
    out->count = 1;
    read_names(nvml, device, gpu);
    if (NVML_CALL(nvml, minor_number, device, &minor) == NVML_OK)
        format_into(gpu->file, sizeof gpu->file, "nvidia%u", minor);

    /* On Grace Hopper the counter is the whole module's. Any other module may have two GPUs, as
     * Grace Blackwell does, and only their power is known to be their own. */
    if (strstr(gpu->model, "gh200"))
        out->reach = REACH_MODULE;
    else if (strstr(gpu->model, "gb200") || strstr(gpu->model, "gb300") ||
             (nvml_watts(nvml, device, NVML_SCOPE_MODULE, &watts) == NVML_OK && watts > 0))
        out->model = MODEL_COUNTER_OF_UNKNOWN_REACH;
    describe_instances(out, device, minor);
}

static void adopt(struct sensor_list *list, struct sensor *sensor, const struct description *found)
{
    list->is_partial |=
        !found || (found->result != NVML_OK && found->result != NVML_NO_PERMISSION &&
                   found->result != NVML_FUNCTION_NOT_FOUND);
    if (!found || found->count == 0) {
        /* It keeps its place, so that the GPUs after it keep their numbers. */
        sensor_add_gpu(list, sensor);
        return;
    }
    sensor->pci = found->gpus[0].pci;
    sensor->reach = found->reach;
    sensor->model = found->model;
    if (strstr(found->gpus[0].model, "_a100") && !strstr(found->gpus[0].model, "_a1000"))
        sensor->info.delay_us = A100_LAG;
    for (int i = 0; i < found->count; i++) {
        struct gpu_device *gpu = sensor_add_gpu(list, sensor);
        struct gpu_device described = found->gpus[i];

        if (!gpu)
            return;
        if (!described.name[0])
            format_into(described.name, sizeof described.name, "%s", gpu->name);
        described.sensor = described.meter = gpu->sensor;
        *gpu = described;
    }
}

/* All GPUs are asked at once, so that one that hangs hides no other. */
static void add_gpus(struct sensor_list *list, struct nvml *nvml, unsigned count)
{
    struct description *descriptions[MOST_METERS] = {NULL};
    struct blocking_call *calls[MOST_METERS] = {NULL};
    int64_t deadline = mono_us() + DESCRIBE_PATIENCE;
    char name[32];

    for (unsigned i = 0; i < count; i++) {
        format_into(name, sizeof name, "gpu%u", i);

        struct sensor *sensor =
            sensor_add(list, COMPONENT_GPU, (int)i, name, PATH_OF("nvml/%u", i));

        sensor->handle = nvml;
        sensor->index = i;
        if (blocking_call_hangs_on(name))
            continue;
        descriptions[i] = xcalloc(1, sizeof *descriptions[i]);
        descriptions[i]->nvml = nvml;
        descriptions[i]->index = i;
        calls[i] = blocking_call_create(name, describe, free, descriptions[i]);
        blocking_call_start(calls[i]);
    }
    for (unsigned i = 0; i < count; i++) {
        bool answered = calls[i] && blocking_call_wait(calls[i], deadline);

        adopt(list, &list->items[i], answered ? descriptions[i] : NULL);
        blocking_call_release(calls[i]);
    }
}

static void nvml_find(struct sensor_list *list, const struct config *config)
{
    /* Until the search ends, the GPUs' time counts as not covered. */
    while (gpus_are_released(config->run_dir))
        sleep_us(200 * MILLISECOND);

    struct errmsg err;
    struct nvml *nvml = nvml_open(config->nvml_library, &err);
    unsigned count = 0;
    int result = nvml ? NVML_CALL(nvml, count, &count) : NVML_OK;

    if (nvml && result == NVML_OK) {
        dcgm_configure(config);
        add_gpus(list, nvml, MIN(count, (unsigned)MOST_METERS));
        return;
    }
    if (nvml)
        nvml_failed(nvml, result, "count the GPUs", &err);

    /* One image, or one sjoule.conf, often serves nodes with GPUs and nodes without. */
    bool is_absent = errno == ENOENT || errno == ENODEV;

    if (errno == ENOENT && config->nvml_library[0] != '/')
        return;

    struct sensor *sensor = sensor_add(list, COMPONENT_GPU, -1, "nvml", "nvml");
    char address[32];

    sensor->unused = err;
    sensor->faulty = !is_absent;
    /* NVML says the same if the driver has GPUs whose device files cannot be made. */
    if (is_absent && sysfs_first(list->root_fd, "sys/bus/pci/drivers", "nvidia", "*:*", address,
                                 sizeof address)) {
        errmsg_set(&sensor->unused, "the driver has a GPU at %s, but %s", address, err.text);
        sensor->faulty = true;
    }
}

static uint64_t address_of(const struct nvml *nvml, void *device)
{
    struct nvml_pci pci = {0};

    NVML_CALL(nvml, pci, device, &pci);
    pci.id[sizeof pci.id - 1] = '\0';
    return pci_parse(pci.id);
}

static int nvml_read(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    const struct nvml *nvml = sensor->handle;
    struct nvml_utilization utilization = {0};
    unsigned long long millijoules = 0;
    unsigned mhz = 0;
    void *device = NULL;

    *reading = (struct reading){.epoch = sensor->pci};
    if (!nvml) {
        errno = ENODEV;
        return errmsg_set(err, "%s", sensor->unused.text);
    }

    int result = NVML_CALL(nvml, device, sensor->index, &device);

    if (result != NVML_OK)
        return nvml_failed(nvml, result, "reach the GPU", err);
    /* A GPU that was lost when it was found still has its old counter when it returns. */
    if (!sensor->pci)
        reading->epoch = address_of(nvml, device);
    if (NVML_CALL(nvml, utilization, device, &utilization) == NVML_OK) {
        reading->busy_count = 1;
        reading->busy[0] = utilization.gpu_percent / 100.0;
    }
    if (NVML_CALL(nvml, clock, device, CLOCK_SM, &mhz) == NVML_OK)
        reading->mhz = mhz;
    nvml_pipes_read(sensor, device, reading);
    nvml_settings_read(sensor, device);
    result =
        nvml_watts(nvml, device, sensor->reach == REACH_MODULE ? NVML_SCOPE_MODULE : NVML_SCOPE_GPU,
                   &reading->watts);
    reading->has_power = result == NVML_OK && reading->watts > 0;

    /* Last, since the reading is dated by its end. Cards before Volta have no counter. */
    int counted = sensor->model == MODEL_PLAIN ? NVML_CALL(nvml, energy, device, &millijoules)
                                               : NVML_NOT_SUPPORTED;

    reading->has_energy = counted == NVML_OK;
    reading->raw_uj = reading->has_energy ? millijoules * 1000 : 0;
    if (reading->has_energy || result == NVML_OK)
        return 0;
    return nvml_failed(nvml, counted == NVML_NOT_SUPPORTED ? result : counted,
                       "read the GPU's power", err);
}

const struct sensor_ops sensor_nvml = {
    .name = "nvml",
    .component = COMPONENT_GPU,
    .asks_firmware = true,
    .spins = true,
    .find = nvml_find,
    .read = nvml_read,
};
