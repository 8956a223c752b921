/* grace.c - the module, socket and rail meters of NVIDIA Grace and Vera, told apart by their labels
 */
#include "accounting/sensors/backends/power_meter.h"
#include "accounting/sensors/sysfs.h"

#include "common/text.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

static const struct kind {
    const char *label;
    const char *name;
    enum component component;
    const char *unused;
} kinds[] = {
    {"Module Power Socket ", "module", COMPONENT_GPU, ""},
    {"Grace Power Socket ", "grace", COMPONENT_CPU, ""},
    {"CPU Power Socket ", "grace-cores", COMPONENT_CPU, "its Grace socket contains it"},
    {"SysIO Power Socket ", "grace-io", COMPONENT_CPU, "its Grace socket contains it"},
    /* Vera's. It also has energy and throttling figures that pose as power meters. */
    {"Total Power in uW socket ", "grace", COMPONENT_CPU, ""},
    {"Total Input Power in uW socket ", "grace", COMPONENT_CPU, ""},
    {"CPU Rail Power in uW socket ", "grace-cores", COMPONENT_CPU, "its socket contains it"},
    {"SOC Rail Power in uW socket ", "grace-io", COMPONENT_CPU, "its socket contains it"},
};

static void add_meter(void *context, const char *hwmon)
{
    struct sensor_list *list = context;
    const struct kind *kind = NULL;
    struct power_meter meter;
    char name[32];

    if (!power_meter_describe(list->root_fd, hwmon, &meter) || meter.socket < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (number_after(meter.label, kinds[i].label) >= 0)
            kind = &kinds[i];
    }
    if (kind)
        format_into(name, sizeof name, "%s-%d", kind->name, meter.socket);
    for (int i = 0; kind && i < list->count; i++)
        kind = strcmp(list->items[i].info.name, name) == 0 ? NULL : kind;
    if (!kind)
        format_into(name, sizeof name, "%s", strrchr(hwmon, '/') + 1);

    struct sensor *sensor =
        power_meter_add(list, &meter, kind ? kind->component : COMPONENT_CPU, name);

    if (!sensor)
        return;
    text_make_printable(meter.label);
    if (!kind)
        errmsg_set(&sensor->unused, "what \"%s\" overlaps is not known", meter.label);
    else if (kind->unused[0])
        errmsg_set(&sensor->unused, "%s", kind->unused);
    else if (kind->component == COMPONENT_GPU)
        sensor->reach = REACH_MODULE;
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct sensor *)a)->info.name, ((const struct sensor *)b)->info.name);
}

static void grace_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    power_meter_each(list, add_meter);
    /* The numbers of hwmon devices need not follow the sockets'. */
    qsort(list->items, (size_t)list->count, sizeof list->items[0], by_name);
}

const struct sensor_ops sensor_grace = {
    .name = "grace",
    .component = COMPONENT_CPU,
    .asks_firmware = true,
    .find = grace_find,
    .read = sensor_read_microwatts,
};
