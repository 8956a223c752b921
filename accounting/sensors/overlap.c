/* overlap.c - what contains what, so that no joule is counted twice. docs/hardware.md has the
 * rules.
 */
#include "accounting/sensors/survey.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `each` */
#define EACH_USED(each, list) \
    struct sensor *each = next_used(list, NULL); \
    each; \
    each = next_used(list, each)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct sensor *next_used(struct sensor_list *list, struct sensor *after)
{
    for (struct sensor *next = after ? after + 1 : list->items; next < list->items + list->count;
         next++) {
        if (sensor_is_used(next))
            return next;
    }
    return NULL;
}

static struct sensor *first_of(struct sensor_list *list, enum component component)
{
    for (EACH_USED(sensor, list)) {
        if (sensor->info.component == component && sensor->ops != &sensor_awaited)
            return sensor;
    }
    return NULL;
}

static void give_way(struct sensor *sensor, const struct sensor *better)
{
    errmsg_set(&sensor->unused, "%s measures the same", better->ops->name);
}

static void keep_best_back_end(struct sensor_list *list, enum component component)
{
    const struct sensor *best = first_of(list, component);

    for (EACH_USED(sensor, list)) {
        if (sensor->info.component == component && sensor->ops != best->ops)
            give_way(sensor, best);
    }
}

static void drop_second_views_of_gpus(struct sensor_list *list)
{
    const struct sensor *better = NULL;

    for (EACH_USED(sensor, list)) {
        if (sensor->info.component != COMPONENT_GPU)
            continue;
        if (sensor->reach == REACH_INTEGRATED && first_of(list, COMPONENT_CPU))
            errmsg_set(&sensor->unused, "the CPU's package contains it");
        else if (sensor->ops == &sensor_grace && better)
            give_way(sensor, better);
        else if (sensor->ops == &sensor_nvml)
            better = sensor;
    }
}

/* Cray's accelN is the Nth of AMD's cards in PCI order. With other counts, or with several of
 * another maker's, nothing says which is whose, and the chips' own meters serve. */
static void match_cray_accelerators(struct sensor_list *list)
{
    struct sensor *accels[MOST_METERS];
    struct sensor *chips[MOST_METERS];
    int accel_count = 0;
    int chip_count = 0;

    for (EACH_USED(sensor, list)) {
        if (sensor->info.component == COMPONENT_GPU && sensor->ops == &sensor_cray)
            accels[accel_count++] = sensor;
        else if (sensor->info.component == COMPONENT_GPU)
            chips[chip_count++] = sensor;
    }
    for (int i = 0; i < accel_count && chip_count > 0; i++) {
        if (accel_count != chip_count) {
            errmsg_set(&accels[i]->unused,
                       "Cray's %d accelerators cannot be matched to the %d cards that %s measures",
                       accel_count, chip_count, chips[0]->ops->name);
            continue;
        }
        if (chip_count > 1 && chips[0]->ops != &sensor_amdgpu) {
            errmsg_set(&accels[i]->unused, "nothing says which GPU it is, and %s measures each",
                       chips[0]->ops->name);
            continue;
        }
        errmsg_set(&chips[i]->unused, "cray's %s measures the same", accels[i]->info.name);
        /* Cray lists a module's CPU beside its accelerator. */
        if (chips[i]->reach == REACH_APU)
            accels[i]->reach = REACH_APU;
        for (int k = 0; k < list->gpu_count; k++) {
            if (&list->items[list->gpus[k].meter] == chips[i])
                list->gpus[k].meter = (int)(accels[i] - list->items);
        }
    }
}

static void drop_parts_of_apus(struct sensor_list *list)
{
    bool has_apu = false;

    for (EACH_USED(sensor, list))
        has_apu |= sensor->reach == REACH_APU;
    for (EACH_USED(sensor, list)) {
        enum component component = sensor->info.component;

        if (has_apu && (component == COMPONENT_CPU || component == COMPONENT_MEM))
            errmsg_set(&sensor->unused, "the APU's socket figure contains it");
    }
}

void overlap_resolve(struct sensor_list *list)
{
    int unit = 0;

    keep_best_back_end(list, COMPONENT_OTHER);
    keep_best_back_end(list, COMPONENT_CPU);
    keep_best_back_end(list, COMPONENT_MEM);
    drop_second_views_of_gpus(list);
    match_cray_accelerators(list);
    drop_parts_of_apus(list);

    /* Each vendor counts from 0. */
    for (EACH_USED(sensor, list)) {
        if (sensor->info.component == COMPONENT_GPU && sensor->info.unit >= 0)
            sensor->info.unit = unit++;
    }
}

/* Modules and sockets are numbered alike. */
static struct sensor *module_around(struct sensor_list *list, const struct sensor *socket)
{
    struct sensor *found = NULL;
    int modules = 0;

    for (EACH_USED(sensor, list)) {
        if (sensor->reach == REACH_MODULE &&
            modules++ == (socket->info.unit < 0 ? 0 : socket->info.unit))
            found = sensor;
    }
    return socket->info.unit < 0 && modules > 1 ? NULL : found;
}

void overlap_nest(struct sensor_list *list)
{
    const struct sensor *whole = first_of(list, COMPONENT_OTHER);

    for (EACH_USED(sensor, list)) {
        sensor->info.parent = whole && sensor != whole ? (int)(whole - list->items) : -1;
        sensor->info.has_cores = sensor->reach != REACH_GPU;
    }
    for (EACH_USED(sensor, list)) {
        bool is_socket = sensor->info.component == COMPONENT_CPU && sensor->ops != &sensor_awaited;
        struct sensor *module = is_socket ? module_around(list, sensor) : NULL;

        if (module) {
            sensor->info.parent = (int)(module - list->items);
            module->info.has_cores = false;
        }
    }
}
