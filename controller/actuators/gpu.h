/* gpu.h - the power limit and the clocks of NVIDIA's GPUs. Every call on them can block. */
#ifndef SJOULE_ACTUATORS_GPU_H
#define SJOULE_ACTUATORS_GPU_H

#include "controller/actuators/actuator.h"

/* The one value of actuator_gpu_clocks. It is the default state, so it needs no journal.
 * actuator_gpu_power counts in milliwatts. */
enum { GPU_CLOCKS_UNLOCKED = 0 };

/* `library` is NvmlLibrary. Returns `target`. */
const char *gpu_target(char target[TARGET_SIZE], const struct actuator *actuator, const char *uuid,
                       const char *library);

#endif
