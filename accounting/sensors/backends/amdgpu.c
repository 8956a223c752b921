/* amdgpu.c - AMD's GPUs and APUs: the gpu_metrics table, else hwmon */
#include "accounting/sensors/gpu/gpu_metrics.h"
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>

enum { VENDOR_AMD = 0x1002, MI250X = 0x7408, MI250 = 0x740c, MI300A = 0x74a0 };

/* The ledger takes 0 W for no reading. */
#define ASLEEP_W 0.001

static unsigned read_partitions(const struct sensor *sensor)
{
    static const char *const modes[] = {"SPX", "DPX", "TPX", "QPX"};
    char mode[16];

    sysfs_text(sensor->root_fd, sensor->folder, "current_compute_partition", mode, sizeof mode);
    for (unsigned i = 0; i < COUNT_OF(modes); i++) {
        if (strcmp(mode, modes[i]) == 0)
            return i + 1;
    }
    /* One for each compute die. */
    return strcmp(mode, "CPX") != 0 ? 1 : sensor->model == MI300A ? 6 : 8;
}

static void add_card(void *context, const char *card)
{
    struct sensor_list *list = context;
    char device[SENSOR_PATH];
    char hwmon[32];
    uint64_t id;

    /* A connector is named like card0-DP-1. A partition's card has no vendor. */
    format_into(device, sizeof device, "%s/device", card);
    if (strchr(strrchr(card, '/'), '-') || !sysfs_number(list->root_fd, device, "vendor", &id) ||
        id != VENDOR_AMD)
        return;

    uint64_t pci = pci_of_device(list->root_fd, device);

    for (int i = 0; i < list->count; i++) {
        if (pci && list->items[i].pci == pci)
            return;
    }

    struct sensor *sensor =
        sensor_add(list, COMPONENT_GPU, 0, "", PATH_OF("%s/gpu_metrics", device));

    if (!sensor)
        return;
    sensor->pci = pci;
    format_into(sensor->folder, sizeof sensor->folder, "%s", device);
    if (sysfs_first(list->root_fd, device, "hwmon", "hwmon*", hwmon, sizeof hwmon))
        format_into(sensor->companion, sizeof sensor->companion, "hwmon/%s", hwmon);
    if (sysfs_number(list->root_fd, device, "device", &id))
        sensor->model = (unsigned)id;
    if (sensor->model == MI300A)
        sensor->reach = REACH_APU;
    sensor->partitions = read_partitions(sensor);
}

static void amdgpu_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    sysfs_each(list->root_fd, "sys/class/drm", "card[0-9]*", add_card, list);
    sensors_number_gpus(list, "amdgpu");
}

static bool has_figure(const struct reading *reading)
{
    return reading->has_energy || reading->has_power;
}

/* Each model has either the present power or a mean. */
static void read_hwmon(const struct sensor *sensor, struct reading *reading)
{
    static const char *const files[] = {"power1_input", "power1_average"};
    char folder[2 * SENSOR_PATH];
    uint64_t microwatts = 0;

    format_into(folder, sizeof folder, "%s/%s", sensor->folder, sensor->companion);
    for (size_t i = 0; i < COUNT_OF(files) && !reading->has_power; i++)
        reading->has_power =
            sysfs_number(sensor->root_fd, folder, files[i], &microwatts) && microwatts > 0;
    reading->watts = reading->has_power ? (double)microwatts / 1e6 : 0;
    reading->has_energy =
        sysfs_number(sensor->root_fd, folder, "energy1_input", &reading->raw_uj) &&
        reading->raw_uj > 0;
    /* This counter is not the table's. */
    reading->epoch = ~sensor->pci >> 1;
    reading->stamp_us = 0;
}

/* The driver powers an idle Radeon off, and refuses all reads until it has work again. */
static bool is_asleep(const struct sensor *sensor)
{
    return sysfs_text_is(sensor->root_fd, sensor->folder, "power/runtime_status", "suspended");
}

static int amdgpu_read(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    unsigned char table[GPU_METRICS_ROOM];
    int size = sensor_read_file(sensor, (char *)table, sizeof table, err);
    int failure = size < 0 ? errno : 0;
    uint64_t percent;

    *reading = (struct reading){0};
    if (size < 0 && is_asleep(sensor)) {
        *reading = (struct reading){.has_power = true, .watts = ASLEEP_W, .busy_count = 1};
        return 0;
    }
    if (size >= 0 &&
        gpu_metrics_decode(table, (size_t)size, (int)sensor->partitions, reading, err) < 0) {
        failure = errno;
        errmsg_prefix(err, "/%s", sensor->path);
    }
    if (reading->has_energy && !gpu_metrics_counts_energy(table, (size_t)size, sensor->model)) {
        reading->has_energy = false;
        reading->raw_uj = 0;
    }
    if (size >= 0 && gpu_metrics_is_integrated(table, (size_t)size))
        sensor->reach = REACH_INTEGRATED;
    reading->epoch = sensor->pci;
    if (!has_figure(reading) && sensor->companion[0])
        read_hwmon(sensor, reading);
    if (reading->busy_count == 0 &&
        sysfs_number(sensor->root_fd, sensor->folder, "gpu_busy_percent", &percent) &&
        percent <= 100) {
        reading->busy_count = 1;
        reading->busy[0] = (double)percent / 100;
    }

    /* A card that never had a table can still tell its activity. */
    if (!failure || has_figure(reading) || (failure == ENOENT && reading->busy_count > 0))
        return 0;
    errno = failure;
    return -1;
}

static bool shows_power(const struct sensor *sensor)
{
    return !sensor->first.error && has_figure(&sensor->first.reading);
}

static bool is_blank(const struct sensor *sensor)
{
    return !sensor->first.error && !has_figure(&sensor->first.reading);
}

/* Whether `second` may be the die without a meter on the card of `first`, its neighbour. */
static bool are_dies_of_a_card(const struct sensor *first, const struct sensor *second)
{
    return (first->model == MI250X || first->model == MI250) && first->model == second->model &&
           !is_blank(first) && !shows_power(second);
}

/* The die with the meter usually comes first, so that order is tried on all cards first. */
static void pair_dies(const struct sensor_list *list, int *partners)
{
    for (int step = 1; step >= -1; step -= 2) {
        for (int first = 0; first < list->count; first++) {
            int second = first + step;

            if (second >= 0 && second < list->count && partners[first] < 0 &&
                partners[second] < 0 &&
                are_dies_of_a_card(&list->items[first], &list->items[second]))
                partners[first] = partners[second] = first;
        }
    }
}

static void add_gpus(struct sensor_list *list, const struct sensor *sensor, int card_meter)
{
    int partitions = sensor->first.reading.busy_count > 1 ? sensor->first.reading.busy_count
                                                          : (int)sensor->partitions;

    for (int i = 0; i < partitions; i++) {
        struct gpu_device *gpu = sensor_add_drm_gpu(list, sensor, i);

        if (!gpu)
            return;
        if (partitions > 1)
            format_append(gpu->name, sizeof gpu->name, "/%d", i);
        gpu->partitions = partitions;
        gpu->slice = (card_meter < 0 ? 1.0 : 0.5) / partitions;
        if (card_meter >= 0)
            gpu->meter = card_meter;
    }
}

static void amdgpu_judge(struct sensor_list *list)
{
    int card_meters[MOST_METERS];

    for (int i = 0; i < MOST_METERS; i++)
        card_meters[i] = -1;
    pair_dies(list, card_meters);
    for (int i = 0; i < list->count; i++) {
        struct sensor *sensor = &list->items[i];

        if (card_meters[i] >= 0 && card_meters[i] != i)
            errmsg_set(&sensor->unused, "%s measures both dies of its card",
                       list->items[card_meters[i]].info.name);
        else if (is_blank(sensor))
            errmsg_set(&sensor->unused, "it reports neither energy nor power");
        add_gpus(list, sensor, card_meters[i]);
    }
}

const struct sensor_ops sensor_amdgpu = {
    .name = "amdgpu",
    .component = COMPONENT_GPU,
    .asks_firmware = true,
    .find = amdgpu_find,
    .judge = amdgpu_judge,
    .read = amdgpu_read,
};
