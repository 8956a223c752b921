/* acpi.c - a server's ACPI power meter, as the node's */
#include "accounting/sensors/backends/power_meter.h"

#include "common/util.h"

static void add_meter(void *context, const char *hwmon)
{
    struct sensor_list *list = context;
    struct power_meter meter;
    char name[32];

    format_into(name, sizeof name, "acpi%d", list->count);
    /* A socket's meter is the grace back end's. */
    if (power_meter_describe(list->root_fd, hwmon, &meter) && meter.socket < 0)
        power_meter_add(list, &meter, COMPONENT_OTHER, name);
}

static void acpi_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    power_meter_each(list, add_meter);
    for (int i = 0; i < list->count && list->count > 1; i++)
        errmsg_set(&list->items[i].unused,
                   "the firmware has %d power meters, and does not say which covers the node",
                   list->count);
}

const struct sensor_ops sensor_acpi = {
    .name = "acpi",
    .component = COMPONENT_OTHER,
    .asks_firmware = true,
    .find = acpi_find,
    .read = sensor_read_microwatts,
};
