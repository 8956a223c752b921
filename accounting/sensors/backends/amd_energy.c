/* amd_energy.c - EPYC's socket counters, through the hwmon driver of that name or zenergy */
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

/* Two reads of one counter differ by less than a busy socket's second. */
#define SAME_COUNTER_UJ (SOCKET_CEILING_W * 1e6)

/* The channels of single cores are inside their socket's, and are too many to list. */
static void add_channel(void *context, const char *label_path)
{
    struct sensor_list *list = context;
    char label[32];
    char name[32];

    file_read_at(list->root_fd, label_path, label, sizeof label);

    int socket = number_after(label, "Esocket");

    if (socket < 0)
        return;
    format_into(name, sizeof name, "socket-%d", socket);
    sensor_add(list, COMPONENT_CPU, socket, name,
               PATH_OF("%.*s_input", (int)(strrchr(label_path, '_') - label_path), label_path));
}

static void add_device(void *context, const char *hwmon)
{
    struct sensor_list *list = context;

    if (sysfs_text_is(list->root_fd, hwmon, "name", "amd_energy") ||
        sysfs_text_is(list->root_fd, hwmon, "name", "zenergy"))
        sysfs_each(list->root_fd, hwmon, "energy*_label", add_channel, list);
}

static void amd_energy_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    sysfs_each(list->root_fd, HWMON_CLASS, "hwmon*", add_device, list);
}

/* The package of a NUMA node's first CPU, or -1. */
static int package_of_numa_node(int root_fd, int numa_node)
{
    char cpus[32];
    uint64_t package;

    if (!sysfs_text(root_fd, PATH_OF("sys/devices/system/node/node%d", numa_node), "cpulist", cpus,
                    sizeof cpus))
        return -1;
    return sysfs_number(root_fd,
                        PATH_OF("sys/devices/system/cpu/cpu%d/topology", number_after(cpus, "")),
                        "physical_package_id", &package)
               ? (int)package
               : -1;
}

/* Some versions of the driver read socket N on NUMA node N, which may lie in another socket. */
static bool repeats(const struct sensor *sensor, const struct sensor *other)
{
    return sensor != other && sensor->first.reading.raw_uj && other->first.reading.raw_uj &&
           fabs((double)sensor->first.reading.raw_uj - (double)other->first.reading.raw_uj) <
               SAME_COUNTER_UJ &&
           package_of_numa_node(sensor->root_fd, sensor->info.unit) == other->info.unit;
}

static void amd_energy_judge(struct sensor_list *list)
{
    bool confused = false;

    for (int i = 0; i < list->count; i++) {
        for (int k = 0; k < list->count; k++)
            confused |= repeats(&list->items[i], &list->items[k]);
    }
    /* Half of the sockets would pass for all of the CPU. */
    for (int i = 0; i < list->count && confused; i++) {
        errmsg_set(&list->items[i].unused,
                   "this driver takes NUMA nodes for sockets, and shows one socket's "
                   "counter twice");
        list->items[i].faulty = true;
    }
}

const struct sensor_ops sensor_amd_energy = {
    .name = "amd_energy",
    .component = COMPONENT_CPU,
    .find = amd_energy_find,
    .judge = amd_energy_judge,
    .read = sensor_read_microjoules,
};
