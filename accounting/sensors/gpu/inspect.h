/* inspect.h - ask a GPU what holds it up. That can block. */
#ifndef SJOULE_GPU_INSPECT_H
#define SJOULE_GPU_INSPECT_H

#include "accounting/sensors/gpu/kfd.h"
#include "accounting/sensors/sensor.h"
#include "common/json_struct.h"

/* While this file in RunDir is less than RELEASE_TIME old, NVML is not opened. */
#define RELEASE_FILE "gpus-released"
#define RELEASE_TIME (10 * MINUTE)

/* Whatever could not be learnt is ABSENT or empty. */
struct gpu_inspection {
    int64_t processes; /* a count */
    int64_t sm_mhz;
    int64_t sm_max_mhz;
    int64_t mem_mhz;
    int64_t last_born; /* when the youngest process began, on mono_us()'s clock */

    /* The oldest process. */
    int64_t pid;
    int64_t born; /* on mono_us()'s clock */
    int64_t uid;
    char user_name[256];
    char command[64];
};

extern const struct struct_member gpu_inspection_members[];

struct gpu_inspection gpu_inspection_empty(void);
/* `dies` are the PCI addresses of an AMD card. That tells no clocks, and a GPU that is neither
 * AMD's nor NVIDIA's tells nothing. */
struct gpu_inspection gpu_inspect(const struct sensor *sensor, const uint64_t dies[MOST_DIES]);

bool gpus_are_released(const char *run_dir);

#endif
