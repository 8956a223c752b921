/* inspect.h - ask an NVIDIA GPU what holds it up, and set it right. Every call can block. */
#ifndef SJOULE_GPU_INSPECT_H
#define SJOULE_GPU_INSPECT_H

#include "accounting/sensors/sensor.h"
#include "common/json.h"

/* While this file in RunDir is less than RELEASE_TIME old, NVML is not opened. */
#define RELEASE_FILE "gpus-released"
#define RELEASE_TIME (10 * MINUTE)

/* Whatever it could learn of: processes (a count), sm_mhz, sm_max_mhz, mem_mhz, and the oldest
 * process's pid, born (as mono_us), uid, user_name and command. Empty for another vendor's GPU. */
json_t *gpu_inspect(const struct sensor *sensor);

int gpu_reset_clocks(const struct sensor *sensor, struct errmsg *err);
int gpu_power_limits(const struct sensor *sensor, unsigned *present_mw, unsigned *least_mw,
                     struct errmsg *err);
int gpu_set_power_limit(const struct sensor *sensor, unsigned milliwatts, struct errmsg *err);

bool gpus_are_released(const char *run_dir);

#endif
