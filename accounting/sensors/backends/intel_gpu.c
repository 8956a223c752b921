/* intel_gpu.c - Intel's discrete GPUs, through the hwmon devices of i915 and xe */
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/util.h"

/* The driver widens a register of 32 bits, in units of 2^-14 J, but only when it is read. So a gap
 * between two reads can hide a wrap, as with RAPL. */
#define REGISTER_UJ UINT64_C(262144000000)

/* The tiles (i915_gt0) and the package (xe's second channel) are inside the card. The package
 * serves where the card has no counter. */
static void add_card(void *context, const char *hwmon)
{
    struct sensor_list *list = context;
    int root_fd = list->root_fd;
    const char *file =
        sysfs_has(root_fd, hwmon, "energy1_input") ? "energy1_input" : "energy2_input";

    if (!sysfs_text_is(root_fd, hwmon, "name", "i915") &&
        !sysfs_text_is(root_fd, hwmon, "name", "xe"))
        return;

    struct sensor *sensor = sensor_add(list, COMPONENT_GPU, 0, "", PATH_OF("%s/%s", hwmon, file));

    if (!sensor)
        return;
    sensor->info.range_uj = REGISTER_UJ;
    format_into(sensor->folder, sizeof sensor->folder, "%s/device", hwmon);
    sensor->pci = pci_of_device(root_fd, sensor->folder);
    if (!sysfs_has(root_fd, hwmon, file))
        errmsg_set(&sensor->unused, "this model has no energy counter");
}

static void intel_gpu_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    sysfs_each(list->root_fd, HWMON_CLASS, "hwmon*", add_card, list);
    sensors_number_gpus(list, "intelgpu");
    for (int i = 0; i < list->count; i++) {
        struct gpu_device *gpu = sensor_add_drm_gpu(list, &list->items[i], 0);

        if (gpu)
            gpu->partitions = 0; /* sysfs does not tell its activity */
    }
}

const struct sensor_ops sensor_intel_gpu = {
    .name = "intel_gpu",
    .component = COMPONENT_GPU,
    .asks_firmware = true,
    .find = intel_gpu_find,
    .read = sensor_read_microjoules,
};
