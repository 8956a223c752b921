/* nvml_pipes.h - estimate an NVIDIA GPU's FLOPs from the activity of its pipes. NVML tells that
 * from Hopper on. A GPU is asked only while somebody wants it, since a profiler needs the same
 * counters. */
#ifndef SJOULE_NVML_PIPES_H
#define SJOULE_NVML_PIPES_H

#include "accounting/sensors/sensor.h"

/* It takes any sensor, and any thread may call it. */
void nvml_pipes_want(const struct sensor *sensor, bool is_wanted);

/* For the back end's read. Fills in the reading's pipes, if it is time to. */
void nvml_pipes_read(const struct sensor *sensor, void *device, struct reading *reading);

#endif
