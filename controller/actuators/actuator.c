#include "controller/actuators/actuator.h"

#include "common/util.h"

#include <string.h>

static const struct actuator *find(const char *target)
{
    static const struct actuator *const all[] = {&actuator_cpufreq, &actuator_gpu_clocks,
                                                 &actuator_gpu_power};
    static const struct actuator unknown = {0};

    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (strncmp(target, all[i]->prefix, strlen(all[i]->prefix)) == 0)
            return all[i];
    }
    return &unknown;
}

#define CALL(operation, target, value, err) \
    (find(target)->operation ? find(target)->operation(target, value, err) \
                             : errmsg_set(err, "sjoule cannot control %s", target))

int actuator_levels(const char *target, struct levels *levels, struct errmsg *err)
{
    return CALL(levels, target, levels, err);
}

int actuator_read(const char *target, int *value, struct errmsg *err)
{
    return CALL(read, target, value, err);
}

int actuator_set(const char *target, int value, struct errmsg *err)
{
    return CALL(set, target, value, err);
}
