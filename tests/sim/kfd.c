/* kfd.c - the files in which AMD's compute driver lists its GPUs and their processes */
#include "sim.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KFD "sys/devices/virtual/kfd/kfd"

enum { FIRST_GPU_ID = 50000 };

static uint32_t listed[MOST_DEVICES][MOST_USERS];

/* Node 0 is the CPU. */
void add_kfd_node(int index, const char *address)
{
    char *end;
    unsigned long domain = strtoul(address, &end, 16);
    unsigned long bus = strtoul(end + 1, &end, 16);
    unsigned long slot = strtoul(end + 1, NULL, 16);

    put_link("sys/class/kfd/kfd", "../../devices/virtual/kfd/kfd");
    put_text(KFD "/topology/nodes/0/gpu_id", "0\n");
    put_text(KFD "/topology/nodes/0/properties",
             "cpu_cores_count 64\nsimd_count 0\nlocation_id 0\ndomain 0\n");
    put_text(text(KFD "/topology/nodes/%d/gpu_id", index + 1), "%d\n", FIRST_GPU_ID + index);
    put_text(text(KFD "/topology/nodes/%d/properties", index + 1),
             "cpu_cores_count 0\nsimd_count 440\nvendor_id 4098\nlocation_id %lu\ndomain %lu\n",
             bus << 8 | slot << 3, domain);
}

void kfd_publish(int index, devices gpus)
{
    uint32_t users[MOST_USERS] = {0};

    control_users(gpus, users, NULL, MOST_USERS);
    if (memcmp(users, listed[index], sizeof users) == 0)
        return;
    for (int i = 0; i < MOST_USERS && listed[index][i]; i++) {
        remove_file(text(KFD "/proc/%u/vram_%d", listed[index][i], FIRST_GPU_ID + index));
        rmdir(text(KFD "/proc/%u", listed[index][i]));
    }
    for (int i = 0; i < MOST_USERS && users[i]; i++)
        put_text(text(KFD "/proc/%u/vram_%d", users[i], FIRST_GPU_ID + index), "%d\n", 1 << 30);
    memcpy(listed[index], users, sizeof users);
}
