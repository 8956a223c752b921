/* summing.h - make an energy counter of a power meter whose window is shorter than a sample. Read
 * once a second, a mean over 50 ms misses most of a load that comes in bursts. */
#ifndef SJOULE_SUMMING_H
#define SJOULE_SUMMING_H

#include "accounting/sensors/sensor.h"

struct summing;

/* Takes a copy of the sensor. From the second read on, a thread reads it in each of its windows. */
struct summing *summing_create(const struct sensor *sensor);
/* Never waits. Accepts NULL. */
void summing_release(struct summing *summing);

/* As the sensor's own `read`, and can block like it. The power is the mean since the last call. */
int summing_read(struct summing *summing, struct reading *reading, struct errmsg *err);

#endif
