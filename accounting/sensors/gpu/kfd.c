#include "accounting/sensors/gpu/kfd.h"

#include "accounting/sensors/sysfs.h"
#include "common/file.h"
#include "common/meter_info.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

#define KFD "sys/class/kfd/kfd"

struct search {
    int root_fd;
    const uint64_t *dies;
    uint64_t gpu_ids[MOST_DIES * MOST_PARTITIONS];
    size_t gpu_count;
    bool has_queue;
    pid_t *pids;
    int count;
    int room;
};

static unsigned long property(const char *properties, const char *line_start)
{
    const char *found = strstr(properties, line_start);

    return found ? strtoul(found + strlen(line_start), NULL, 10) : 0;
}

/* A partition's number is in the bits of the PCI function, so those are left out. */
static void take_node(void *context, const char *path)
{
    struct search *search = context;
    char properties[4096];
    uint64_t gpu_id = 0;

    if (!sysfs_number(search->root_fd, path, "gpu_id", &gpu_id) || gpu_id == 0 ||
        file_read_at(search->root_fd, PATH_OF("%s/properties", path), properties,
                     sizeof properties) <= 0)
        return;

    unsigned long location = property(properties, "\nlocation_id ");
    uint64_t address = pci_parse(PATH_OF("%04lx:%02lx:%02lx.0", property(properties, "\ndomain "),
                                         location >> 8 & 0xff, location >> 3 & 0x1f));

    for (int i = 0; i < MOST_DIES && search->gpu_count < COUNT_OF(search->gpu_ids); i++) {
        if (address && search->dies[i] == address)
            search->gpu_ids[search->gpu_count++] = gpu_id;
    }
}

static void take_queue(void *context, const char *path)
{
    struct search *search = context;
    uint64_t gpu_id = 0;

    sysfs_number(search->root_fd, path, "gpuid", &gpu_id);
    for (size_t i = 0; i < search->gpu_count; i++)
        search->has_queue |= search->gpu_ids[i] == gpu_id;
}

/* A process has a vram file for every GPU that it can see, also for those that it leaves alone. */
static void take_process(void *context, const char *path)
{
    struct search *search = context;
    bool has_memory = false;
    uint64_t bytes;
    char name[32];

    for (size_t i = 0; i < search->gpu_count; i++) {
        format_into(name, sizeof name, "vram_%llu", (unsigned long long)search->gpu_ids[i]);
        has_memory |= sysfs_number(search->root_fd, path, name, &bytes) && bytes > 0;
    }
    search->has_queue = false;
    if (!has_memory)
        sysfs_each(search->root_fd, PATH_OF("%s/queues", path), "*", take_queue, search);
    if ((has_memory || search->has_queue) && search->count < search->room)
        search->pids[search->count++] = (pid_t)strtol(strrchr(path, '/') + 1, NULL, 10);
}

int kfd_processes(int root_fd, const uint64_t dies[MOST_DIES], pid_t *pids, int room)
{
    struct search search = {.root_fd = root_fd, .dies = dies, .room = room};

    search.pids = pids;
    sysfs_each(root_fd, KFD "/topology/nodes", "*", take_node, &search);
    if (search.gpu_count == 0)
        return -1;
    sysfs_each(root_fd, KFD "/proc", "[0-9]*", take_process, &search);
    return search.count;
}
