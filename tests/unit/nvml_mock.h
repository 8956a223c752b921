/* nvml_mock.h - the table behind a stand-in NVML library. A test fills it in, and may change it. */
#ifndef SJOULE_NVML_MOCK_H
#define SJOULE_NVML_MOCK_H

#include <stdatomic.h>
#include <stdbool.h>

enum { MOCK_GPUS = 8, MOCK_INSTANCES = 7 };

struct mock_device {
    char uuid[96];
    char name[96];

    /* A GPU. A figure of 0 is not supported. */
    char bus_id[32];
    unsigned minor;
    atomic_ullong millijoules;
    unsigned mean_mw, instant_mw, module_mw;
    unsigned busy_percent;
    atomic_uint limit_mw;
    int core_reset_error, memory_reset_error;
    double pipe_percent[16]; /* by GPM metric; negative for one that is not supported */
    unsigned pids[2];
    atomic_int error; /* that every call gives */
    atomic_bool hangs;
    atomic_int hung_calls;

    /* A MIG instance. */
    unsigned gpu_instance;
    unsigned slices;
};

struct nvml_mock {
    atomic_int init_error;
    atomic_bool init_hangs;
    unsigned count;
    struct mock_device gpus[MOCK_GPUS];
    struct mock_device instances[MOCK_GPUS][MOCK_INSTANCES]; /* those with slices exist */
};

#endif
