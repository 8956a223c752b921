#include "accounting/sensors/backends/power_meter.h"

#include "accounting/sensors/sysfs.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/util.h"

#include <string.h>

#define SHORTEST_WINDOW (50 * MILLISECOND)

/* A mean over more than this would smear one job into the next. */
enum { LONGEST_MEAN_MS = 30000 };

bool power_meter_describe(int root_fd, const char *hwmon, struct power_meter *meter)
{
    char device[SENSOR_PATH];

    /* Older kernels keep the files, the name too, with the ACPI device. */
    format_into(device, sizeof device, "%s/device", hwmon);
    if (!sysfs_text_is(root_fd, hwmon, "name", "power_meter") &&
        !sysfs_text_is(root_fd, device, "name", "power_meter"))
        return false;
    format_into(meter->folder, sizeof meter->folder, "%s",
                sysfs_has(root_fd, hwmon, "power1_average") ? hwmon : device);
    if (!sysfs_text(root_fd, meter->folder, "power1_oem_info", meter->label, sizeof meter->label))
        sysfs_text(root_fd, device, "power1_oem_info", meter->label, sizeof meter->label);

    const char *socket = strcasestr(meter->label, "socket ");

    meter->socket = socket ? number_after(socket + strlen("socket"), " ") : -1;
    return sysfs_has(root_fd, meter->folder, "power1_average");
}

struct census {
    int root_fd;
    bool found;
};

static void note_meter(void *context, const char *hwmon)
{
    struct census *census = context;
    struct power_meter meter;

    census->found |= power_meter_describe(census->root_fd, hwmon, &meter);
}

/* The driver puts all of its meters in the hwmon class. Where that is not to be seen, as in some
 * containers, the files are still with the ACPI devices. */
void power_meter_each(struct sensor_list *list, void (*visit)(void *list, const char *folder))
{
    struct census census = {list->root_fd, false};

    sysfs_each(list->root_fd, HWMON_CLASS, "hwmon*", note_meter, &census);
    if (census.found)
        sysfs_each(list->root_fd, HWMON_CLASS, "hwmon*", visit, list);
    else
        sysfs_each(list->root_fd, ACPI_METERS, "*:*", visit, list);
}

struct sensor *power_meter_add(struct sensor_list *list, const struct power_meter *meter,
                               enum component component, const char *name)
{
    uint64_t mean_ms;

    struct sensor *sensor = sensor_add(list, component, meter->socket, name,
                                       PATH_OF("%s/power1_average", meter->folder));

    if (!sensor || !sysfs_number(list->root_fd, meter->folder, "power1_average_interval", &mean_ms))
        return sensor;
    if (mean_ms > LONGEST_MEAN_MS) {
        errmsg_set(&sensor->unused, "it gives a mean over %.0f s, too long to tell jobs apart",
                   (double)mean_ms / 1000);
        return sensor;
    }

    int64_t window = (int64_t)mean_ms * MILLISECOND;

    sensor->info.delay_us = window / 2;
    if (window > SECOND)
        sensor->info.update_us = window;
    /* A whole node's meter asks the BMC, which cannot be asked so often. */
    else if (window > 0 && window < SECOND && meter->socket >= 0)
        sensor->window_us = MAX(window, SHORTEST_WINDOW);
    return sensor;
}
