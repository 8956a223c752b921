/* amd_hsmp.c - an EPYC socket's power, from its management processor */
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/util.h"

static void add_socket(void *context, const char *hwmon)
{
    struct sensor_list *list = context;
    char name[32];

    if (!sysfs_text_is(list->root_fd, hwmon, "name", "amd_hsmp_hwmon"))
        return;
    /* No file names the socket. The driver registers them in order. */
    format_into(name, sizeof name, "hsmp-%d", list->count);
    sensor_add(list, COMPONENT_CPU, list->count, name, PATH_OF("%s/power1_input", hwmon));
}

static void amd_hsmp_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    sysfs_each(list->root_fd, HWMON_CLASS, "hwmon*", add_socket, list);
}

const struct sensor_ops sensor_amd_hsmp = {
    .name = "amd_hsmp",
    .component = COMPONENT_CPU,
    .asks_firmware = true,
    .find = amd_hsmp_find,
    .read = sensor_read_microwatts,
};
