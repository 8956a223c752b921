/* inspect.h - ask an NVIDIA GPU what holds it up. That can block. */
#ifndef SJOULE_GPU_INSPECT_H
#define SJOULE_GPU_INSPECT_H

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

    /* The oldest process. */
    int64_t pid;
    int64_t born; /* on mono_us()'s clock */
    int64_t uid;
    char user_name[256];
    char command[64];
};

extern const struct struct_member gpu_inspection_members[];

struct gpu_inspection gpu_inspection_empty(void);
/* It is empty for another vendor's GPU. */
struct gpu_inspection gpu_inspect(const struct sensor *sensor);

bool gpus_are_released(const char *run_dir);

#endif
