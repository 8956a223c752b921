/* power_meter.h - the kernel's ACPI power meters, which the acpi and grace back ends share */
#ifndef SJOULE_POWER_METER_H
#define SJOULE_POWER_METER_H

#include "accounting/sensors/sensor.h"

struct power_meter {
    char folder[SENSOR_PATH];
    char label[64]; /* the firmware's word for what it measures */
    int socket;     /* from a label such as "Grace Power Socket 1"; else -1 */
};

/* Calls visit with the folder of each device that may be a meter, and of each meter once. */
void power_meter_each(struct sensor_list *list, void (*visit)(void *list, const char *folder));
/* False if this hwmon device is of another kind. */
bool power_meter_describe(int root_fd, const char *hwmon, struct power_meter *meter);
/* sensor_add() for it. */
struct sensor *power_meter_add(struct sensor_list *list, const struct power_meter *meter,
                               enum component component, const char *name);

#endif
