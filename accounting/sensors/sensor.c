#include "accounting/sensors/sensor.h"

#include "accounting/sensors/sysfs.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sensor_is_used(const struct sensor *sensor)
{
    return !sensor->unused.text[0];
}

bool sensor_is_same(const struct sensor *a, const struct sensor *b)
{
    /* A GPU's number changes when another appears before it. */
    return a->ops == b->ops &&
           (a->pci && b->pci ? a->pci == b->pci : strcmp(a->info.name, b->info.name) == 0);
}

void sensor_release(struct sensor *sensor)
{
    if (sensor->fd >= 0)
        close(sensor->fd);
    sensor->fd = -1;
}

struct sensor *sensor_add(struct sensor_list *list, enum component component, int unit,
                          const char *name, const char *path)
{
    static const double ceilings_w[COMPONENT_COUNT] = {SOCKET_CEILING_W, SOCKET_CEILING_W,
                                                       GPU_CEILING_W, NODE_CEILING_W};

    if (list->count == MOST_METERS)
        return NULL;

    struct sensor *sensor = &list->items[list->count++];

    *sensor = (struct sensor){
        .info = {.component = component,
                 .parent = -1,
                 .unit = unit,
                 .ceiling_w = ceilings_w[component]},
        .ops = list->searching,
        .root_fd = list->root_fd,
        .fd = -1,
    };
    format_into(sensor->info.name, sizeof sensor->info.name, "%s", name);
    format_into(sensor->path, sizeof sensor->path, "%s", path);
    return sensor;
}

struct gpu_device *sensor_add_gpu(struct sensor_list *list, const struct sensor *sensor)
{
    if (list->gpu_count == MOST_DEVICES)
        return NULL;

    struct gpu_device *gpu = &list->gpus[list->gpu_count++];
    int index = (int)(sensor - list->items);

    *gpu = (struct gpu_device){
        .pci = sensor->pci, .sensor = index, .meter = index, .slice = 1, .partitions = 1};
    if (sensor->pci)
        pci_format(sensor->pci, gpu->name, sizeof gpu->name);
    else
        format_into(gpu->name, sizeof gpu->name, "%s", sensor->info.name);
    return gpu;
}

/* The kernel numbers a device's further partitions straight after it. */
static void name_drm_file(const struct sensor *sensor, const char *stem, int partition, char *name,
                          size_t size)
{
    if (sysfs_first(sensor->root_fd, sensor->folder, "drm", PATH_OF("%s[0-9]*", stem), name, size))
        format_into(name, size, "%s%d", stem, number_after(name, stem) + partition);
}

struct gpu_device *sensor_add_drm_gpu(struct sensor_list *list, const struct sensor *sensor,
                                      int partition)
{
    struct gpu_device *gpu = sensor_add_gpu(list, sensor);

    if (gpu) {
        name_drm_file(sensor, "renderD", partition, gpu->file, sizeof gpu->file);
        name_drm_file(sensor, "card", partition, gpu->alias, sizeof gpu->alias);
        gpu->partition = partition;
    }
    return gpu;
}

static int by_address(const void *left, const void *right)
{
    const struct sensor *a = left;
    const struct sensor *b = right;

    return a->pci == b->pci ? strverscmp(a->path, b->path) : a->pci < b->pci ? -1 : 1;
}

void sensors_number_gpus(struct sensor_list *list, const char *stem)
{
    qsort(list->items, (size_t)list->count, sizeof list->items[0], by_address);
    for (int i = 0; i < list->count; i++) {
        struct meter_info *info = &list->items[i].info;

        info->unit = i;
        format_into(info->name, sizeof info->name, "%s%d", stem, i);
    }
}

static uint64_t digest_of(const char *text, ssize_t length)
{
    uint64_t digest = 0;

    for (ssize_t i = 0; i < length; i++)
        digest = digest * 257 + (unsigned char)text[i];
    return digest;
}

/* Outside the kernel's sysfs, a file may be replaced under its name. The old one then stands still.
 */
static bool was_replaced(struct sensor *sensor, const char *text, ssize_t length)
{
    uint64_t before = sensor->digest;
    struct stat status;

    if (!sensor->inode)
        return false;
    sensor->digest = digest_of(text, length);
    return sensor->digest == before && (fstatat(sensor->root_fd, sensor->path, &status, 0) < 0 ||
                                        status.st_ino != sensor->inode);
}

int sensor_read_file(struct sensor *sensor, char *text, size_t size, struct errmsg *err)
{
    ssize_t length = sensor->fd < 0 ? -1 : pread(sensor->fd, text, size - 1, 0);
    int failure = errno;
    bool keeps = true;
    struct stat status;

    if (sensor->fd < 0 || was_replaced(sensor, text, length)) {
        sensor_release(sensor);
        sensor->fd = openat(sensor->root_fd, sensor->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        length = sensor->fd < 0 ? -1 : pread(sensor->fd, text, size - 1, 0);
        failure = errno;
        keeps = length >= 0 && sysfs_is_local(sensor->fd) && fstat(sensor->fd, &status) == 0;
        sensor->inode = keeps && !sysfs_holds(sensor->fd) ? status.st_ino : 0;
        sensor->digest = digest_of(text, length);
    }
    if (length < 0 || !keeps)
        sensor_release(sensor);
    text[MAX(length, 0)] = '\0';
    if (length >= 0)
        return (int)length;
    errno = failure;
    if (failure == EACCES)
        return errmsg_set(err, "cannot read /%s as uid %u: permission denied", sensor->path,
                          (unsigned)geteuid());
    return errmsg_set(err, "cannot read /%s: %s", sensor->path, strerror(failure));
}

static int read_number(struct sensor *sensor, uint64_t *number, struct errmsg *err)
{
    char text[32];
    const char *cursor = text;

    if (sensor_read_file(sensor, text, sizeof text, err) < 0)
        return -1;
    if (scan_u64(&cursor, number) && !cursor[strspn(cursor, " \r\n")])
        return 0;
    text[strcspn(text, "\n")] = '\0';
    text_make_printable(text);
    errno = EBADMSG;
    return errmsg_set(err, "/%s holds \"%s\", not a number", sensor->path, text);
}

int sensor_read_microjoules(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    *reading = (struct reading){.has_energy = true, .epoch = sensor->pci};
    return read_number(sensor, &reading->raw_uj, err);
}

int sensor_read_microwatts(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    uint64_t microwatts = 0;

    if (read_number(sensor, &microwatts, err) < 0)
        return -1;
    if (microwatts == 0) {
        errno = ENOTSUP;
        return errmsg_set(err, "/%s reads 0 W, so it is not measuring", sensor->path);
    }
    *reading = (struct reading){.has_power = true, .watts = (double)microwatts / 1e6};
    return 0;
}
