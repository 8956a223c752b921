/* cray.c - HPE Cray's node and component counters in /sys/cray/pm_counters */
#include "accounting/sensors/sensor.h"
#include "accounting/sensors/sysfs.h"

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <errno.h>
#include <string.h>

#define COUNTERS "sys/cray/pm_counters"

enum { MOST_UNITS = 8, CEILING_W = 10000, UJ_PER_J = 1000000 };

static bool add_counter(struct sensor_list *list, enum component component, int unit,
                        const char *name)
{
    char stem[32] = "";
    char energy[48];
    char power[48];

    if (component != COMPONENT_OTHER)
        format_into(stem, sizeof stem, "%s_", name);
    format_into(energy, sizeof energy, "%senergy", stem);
    format_into(power, sizeof power, "%spower", stem);

    bool has_energy = sysfs_has(list->root_fd, COUNTERS, energy);

    if (!has_energy && !sysfs_has(list->root_fd, COUNTERS, power))
        return false;

    struct sensor *sensor = sensor_add(list, component, unit, name,
                                       PATH_OF(COUNTERS "/%s", has_energy ? energy : power));

    if (sensor) {
        sensor->info.ceiling_w = MAX(sensor->info.ceiling_w, CEILING_W);
        format_into(sensor->companion, sizeof sensor->companion, "%s", has_energy ? power : "");
    }
    return true;
}

/* Takes the numbered files of a component if there are any, else its one file. */
static void add_component(struct sensor_list *list, enum component component, const char *stem)
{
    bool numbered = false;
    char name[32];

    for (int unit = 0; unit < MOST_UNITS; unit++) {
        format_into(name, sizeof name, "%s%d", stem, unit);
        numbered |= add_counter(list, component, unit, name);
    }
    if (!numbered)
        add_counter(list, component, -1, stem);
}

static void cray_find(struct sensor_list *list, const struct config *config)
{
    (void)config;
    add_counter(list, COMPONENT_OTHER, -1, "node");
    add_component(list, COMPONENT_CPU, "cpu");
    add_component(list, COMPONENT_MEM, "memory");
    add_component(list, COMPONENT_GPU, "accel");
}

/* "598732067 J" or "85 W", with " 1784929200280410 us" after it from version 3 on. */
static bool scan_value(const char *text, char unit, uint64_t *value, int64_t *stamp_us)
{
    uint64_t stamp;

    if (!scan_u64(&text, value) || text[0] != ' ' || text[1] != unit ||
        *value > INT64_MAX / UJ_PER_J)
        return false;
    text += 2 + strspn(text + 2, " ");
    if (scan_u64(&text, &stamp) && strncmp(text, " us", 3) == 0 && stamp <= INT64_MAX)
        *stamp_us = (int64_t)stamp;
    return true;
}

static int cray_read(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    bool is_counter = sensor->companion[0];
    char text[64];
    uint64_t value;
    int64_t power_stamp_us;

    *reading = (struct reading){.has_energy = is_counter};
    if (sensor_read_file(sensor, text, sizeof text, err) < 0)
        return -1;
    if (!scan_value(text, is_counter ? 'J' : 'W', &value, &reading->stamp_us)) {
        text[strcspn(text, "\n")] = '\0';
        text_make_printable(text);
        errno = EBADMSG;
        return errmsg_set(err, "/%s holds \"%s\", not %s", sensor->path, text,
                          is_counter ? "joules" : "watts");
    }
    if (is_counter) {
        reading->raw_uj = value * UJ_PER_J;
        sysfs_number(sensor->root_fd, COUNTERS, "startup", &reading->epoch);
        if (!sysfs_text(sensor->root_fd, COUNTERS, sensor->companion, text, sizeof text) ||
            !scan_value(text, 'W', &value, &power_stamp_us))
            return 0;
    }
    reading->has_power = value > 0;
    reading->watts = (double)value;
    return 0;
}

/* A node without an accelerator may have its files all the same. */
static void cray_judge(struct sensor_list *list)
{
    for (EACH_OF(sensor, list->items, list->count)) {
        const struct reading *first = &sensor->first.reading;

        if (sensor->info.component == COMPONENT_GPU && sensor_is_used(sensor) &&
            !sensor->first.error && first->raw_uj == 0 && !first->has_power)
            errmsg_set(&sensor->unused, "it reads 0, so the node has no such accelerator");
    }
}

const struct sensor_ops sensor_cray = {
    .name = "cray",
    .component = COMPONENT_OTHER,
    .find = cray_find,
    .judge = cray_judge,
    .read = cray_read,
};
