/* powercap.c - Intel and AMD RAPL, through /sys/class/powercap */
#include "accounting/sensors/processor.h"
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/util.h"

#include <string.h>

#define CLASS "sys/class/powercap"

enum { DRAM_CEILING_W = 300 };

static bool has_package(const struct sensor_list *list, const struct sensor *sensor)
{
    for (const struct sensor *other = list->items; other < sensor; other++) {
        if (other->ops == sensor->ops && other->info.component == COMPONENT_CPU &&
            other->info.unit == sensor->info.unit && sensor_is_used(other))
            return true;
    }
    return false;
}

static void judge_zone(const struct sensor_list *list, struct sensor *sensor, const char *zone,
                       const char *name, bool is_child)
{
    struct processor processor;

    if (strncmp(name, "psys", strlen("psys")) == 0) {
        errmsg_set(&sensor->unused, "it overlaps the packages, and is no dependable node total");
    } else if (is_child && strcmp(name, "dram") != 0) {
        errmsg_set(&sensor->unused, "its package contains it");
    } else if (sensor->info.unit < 0) {
        errmsg_set(&sensor->unused, "it belongs to no package");
    } else if (!sysfs_number(list->root_fd, zone, "max_energy_range_uj", &sensor->info.range_uj)) {
        sensor->info.range_uj = 0; /* each wrap will be a short gap */
    }
    /* Intel's dies have a counter each. Older kernels list AMD's one counter once for each die. */
    if (!is_child && sensor_is_used(sensor) && has_package(list, sensor)) {
        processor_describe(list->root_fd, &processor);
        if (!processor.is_intel)
            errmsg_set(&sensor->unused, "it repeats the counter of its package's first die");
    }
}

static void add_zone(void *context, const char *zone)
{
    struct sensor_list *list = context;
    const char *second_colon = strchr(strchr(zone, ':') + 1, ':');
    char top_zone[SENSOR_PATH];
    char top_name[32];
    char name[32];
    char label[80];

    format_into(top_zone, sizeof top_zone, "%.*s",
                (int)(second_colon ? (size_t)(second_colon - zone) : strlen(zone)), zone);
    if (!sysfs_text(list->root_fd, zone, "name", name, sizeof name) ||
        !sysfs_text(list->root_fd, top_zone, "name", top_name, sizeof top_name))
        return;

    /* The directory's index is not the socket's number: only the name has that. */
    int socket = number_after(top_name, "package-");
    bool is_dram = strcmp(name, "dram") == 0;

    format_into(label, sizeof label, "%s%s", name,
                second_colon && socket >= 0 ? strchr(top_name, '-') : "");

    /* A dram zone is listed under its package, but is no part of the package's figure. */
    struct sensor *sensor = sensor_add(list, is_dram ? COMPONENT_MEM : COMPONENT_CPU, socket, label,
                                       PATH_OF("%s/energy_uj", zone));

    if (!sensor)
        return;
    sensor->info.ceiling_w = is_dram ? DRAM_CEILING_W : SOCKET_CEILING_W;
    judge_zone(list, sensor, zone, name, second_colon != NULL);
}

static void powercap_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    /* Children show in this flat list too, so nothing below it is walked. */
    sysfs_each(list->root_fd, CLASS, "intel-rapl:*", add_zone, list);
    /* This is another view of the same packages. */
    if (list->count == 0)
        sysfs_each(list->root_fd, CLASS, "intel-rapl-mmio:*", add_zone, list);
}

const struct sensor_ops sensor_powercap = {
    .name = "powercap",
    .component = COMPONENT_CPU,
    .find = powercap_find,
    .read = sensor_read_microjoules,
};
