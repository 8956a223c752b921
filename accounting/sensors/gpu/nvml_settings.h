/* nvml_settings.h - find a GPU's settings that last only because sjoule has NVML open.
 *
 * Without persistence mode, the driver drops a GPU's power limit, compute mode and application
 * clocks when its last client leaves. */
#ifndef SJOULE_NVML_SETTINGS_H
#define SJOULE_NVML_SETTINGS_H

#include "accounting/sensors/sensor.h"

/* These take any sensor, and any thread may call them. The first has the next read look. */
void nvml_settings_look(const struct sensor *sensor);
/* Whether that found settings which differ from those of this process's first read, with no
 * persistence mode and no process on the GPU. It answers true only once. */
bool nvml_settings_are_left(const struct sensor *sensor);

/* For the back end's read. */
void nvml_settings_read(const struct sensor *sensor, void *device);

#endif
