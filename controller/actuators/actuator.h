/* actuator.h - every write to hardware goes through one of these tables.
 * A target names a setting in one line of text, so that another process can put it back. */
#ifndef SJOULE_ACTUATOR_H
#define SJOULE_ACTUATOR_H

#include "common/errmsg.h"

#include <stdbool.h>

enum { MOST_LEVELS = 64, TARGET_SIZE = 1200 };

/* The values that a setting can be lowered to, ascending. */
struct levels {
    int values[MOST_LEVELS];
    int count;
};

struct actuator {
    const char *prefix; /* of its targets */
    int (*levels)(const char *target, struct levels *levels, struct errmsg *err);
    int (*read)(const char *target, int *value, struct errmsg *err);
    int (*set)(const char *target, int value, struct errmsg *err);
    bool shows_throttling; /* `read` gives less than was set while something else limits it too */
};

extern const struct actuator actuator_cpufreq;
extern const struct actuator actuator_gpu_clocks;
extern const struct actuator actuator_gpu_power;

/* These call the actuator that the target names. A lower value must be set through limits.h, which
 * writes the journal first. */
int actuator_levels(const char *target, struct levels *levels, struct errmsg *err);
int actuator_read(const char *target, int *value, struct errmsg *err);
int actuator_set(const char *target, int value, struct errmsg *err);
bool actuator_shows_throttling(const char *target);

#endif
