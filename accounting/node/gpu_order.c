#include "accounting/node/gpu_order.h"

#include "accounting/sensors/sysfs.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What each value of AutoDetect finds. "full" tries them in this order. */
static const struct detector {
    const char *name;
    const struct sensor_ops *vendor;
    bool reads_procfs; /* and so knows neither MIG nor the PCI order */
} detectors[] = {
    {"nvml", &sensor_nvml, false},
    {"nvidia", &sensor_nvml, true},
    {"rsmi", &sensor_amdgpu, false},
    {"oneapi", &sensor_intel_gpu, false},
};

static void append(struct gpu_order *order, const struct gpu_device *gpu)
{
    if (order->count < MOST_GRES)
        order->gpus[order->count++] = gpu;
}

/* Lists one vendor's GPUs, or all if that is NULL, in PCI order. Returns their number. */
static int list_gpus(const struct sensor_list *list, const struct sensor_ops *vendor,
                     bool whole_cards, struct gpu_order *order)
{
    order->count = 0;
    for (EACH_OF(gpu, list->gpus, list->gpu_count)) {
        if ((!vendor || list->items[gpu->sensor].ops == vendor) &&
            !(whole_cards ? gpu->is_instance : gpu->has_instances))
            append(order, gpu);
    }
    return order->count;
}

/* The sensors' list is in PCI order. A GPU that was not found comes last. */
static int by_address(const void *left, const void *right)
{
    const struct gpu_device *a = *(const struct gpu_device *const *)left;
    const struct gpu_device *b = *(const struct gpu_device *const *)right;

    return a && b ? (a > b) - (a < b) : !a - !b;
}

static int by_file(const void *left, const void *right)
{
    const struct gpu_device *a = *(const struct gpu_device *const *)left;
    const struct gpu_device *b = *(const struct gpu_device *const *)right;

    if (!a || !b)
        return !a - !b;

    int order = strverscmp(a->file, b->file);

    if (order == 0)
        order = strverscmp(a->alias, b->alias);
    return order ? order : by_address(left, right);
}

/* slurmd sorts by Links, which AutoDetect fills in PCI order, and puts those without after them by
 * file. A MIG instance has none. */
static int by_links(const void *left, const void *right)
{
    const struct gpu_device *a = *(const struct gpu_device *const *)left;
    const struct gpu_device *b = *(const struct gpu_device *const *)right;
    bool a_linked = a && !a->is_instance;
    bool b_linked = b && !b->is_instance;

    if (a_linked != b_linked)
        return b_linked - a_linked;
    return a_linked ? by_address(left, right) : by_file(left, right);
}

/* Where MIG instances do have Links, each GPU's count from 0, and so the GPUs' interleave. */
static int by_slot(const void *left, const void *right)
{
    const struct gpu_device *a = *(const struct gpu_device *const *)left;
    const struct gpu_device *b = *(const struct gpu_device *const *)right;

    return a && b && a->slot != b->slot ? a->slot - b->slot : by_file(left, right);
}

static void sort(struct gpu_order *order, int (*compare)(const void *, const void *))
{
    qsort(order->gpus, (size_t)order->count, sizeof(const struct gpu_device *), compare);
}

static void note_missing(struct gpu_order *order, const char *source, const char *name)
{
    if (!order->fault.text[0])
        errmsg_set(&order->fault, "%s names %s, which is no GPU of this node", source, name);
    text_make_printable(order->fault.text);
}

static bool has_files(const struct gpu_device *gpu, const struct gres_gpu *record)
{
    bool names_instance = strncmp(record->last_file, "nvidia-cap", strlen("nvidia-cap")) == 0;

    if (gpu->is_instance || names_instance)
        return gpu->is_instance && names_instance && strcmp(gpu->alias, record->last_file) == 0;
    return record->file[0] &&
           (strcmp(gpu->file, record->file) == 0 || strcmp(gpu->alias, record->file) == 0);
}

/* Lists the GPUs whose files gres.conf gives. Returns the number that were found. */
static int follow_files(const struct sensor_list *list, const struct gres_conf *conf,
                        struct gpu_order *order)
{
    int found = 0;

    for (EACH_OF(record, conf->gpus, conf->count)) {
        const struct gpu_device *match = NULL;

        for (int i = 0; i < list->gpu_count && !match; i++)
            match = has_files(&list->gpus[i], record) ? &list->gpus[i] : NULL;
        if (!record->file[0])
            continue;
        if (!match)
            note_missing(order, "gres.conf",
                         record->last_file[0] ? record->last_file : record->file);
        append(order, match);
        found += match != NULL;
    }
    return found;
}

static bool is_listed(const struct gpu_order *order, const struct gpu_device *gpu)
{
    for (int i = 0; i < order->count; i++) {
        if (order->gpus[i] == gpu)
            return true;
    }
    return false;
}

/* A GPU that slurm.conf only counts is the first free one by file whose name holds its type. */
static void fill_by_type(const struct gres_conf *conf, const struct gpu_order *detected,
                         struct gpu_order *order)
{
    for (EACH_OF(record, conf->gpus, conf->count)) {
        const struct gpu_device *match = NULL;

        for (int i = 0; i < detected->count && !match; i++) {
            const struct gpu_device *gpu = detected->gpus[i];

            if (!is_listed(order, gpu) && (!gpu->model[0] || strcasestr(gpu->model, record->type)))
                match = gpu;
        }
        if (!record->file[0] && match)
            append(order, match);
        else if (!record->file[0])
            errmsg_set(&order->fault, "slurm.conf counts more GPUs%s%s than this node has",
                       record->type[0] ? " of type " : "", record->type);
    }
}

static bool follow_autodetect(const struct sensor_list *list, const struct gres_conf *conf,
                              struct gpu_order *order)
{
    const struct detector *detector = NULL;
    struct gpu_order detected = {.count = 0};

    for (size_t i = 0; i < COUNT_OF(detectors) && !detector; i++) {
        if ((strcasestr(conf->autodetect, detectors[i].name) ||
             strcasestr(conf->autodetect, "full")) &&
            list_gpus(list, detectors[i].vendor, detectors[i].reads_procfs, &detected) > 0)
            detector = &detectors[i];
    }
    if (!detector)
        return false;
    sort(&detected, by_file);
    follow_files(list, conf, order);
    if (conf->count == 0 || (conf->count == detected.count && order->count == 0))
        *order = detected;
    else
        fill_by_type(conf, &detected, order);
    if (detector->reads_procfs)
        sort(order, by_file);
    else
        sort(order, conf->links_instances && detector->vendor == &sensor_nvml ? by_slot : by_links);
    order->basis = "Slurm's AutoDetect";
    return true;
}

/* Lists the GPUs that are as many as Slurm counts: all, or one vendor's; instances, or cards. */
static bool match_count(const struct sensor_list *list, int count, struct gpu_order *order)
{
    for (int whole_cards = 0; whole_cards < 2; whole_cards++) {
        if (list_gpus(list, NULL, whole_cards, order) == count || count == 0)
            return true;
        for (size_t i = 0; i < COUNT_OF(detectors); i++) {
            if (list_gpus(list, detectors[i].vendor, whole_cards, order) == count)
                return true;
        }
    }
    list_gpus(list, NULL, false, order);
    return false;
}

static bool is_called(const struct gpu_device *gpu, const char *name)
{
    const char *slash = strchr(name, '/');

    if (strcasecmp(gpu->name, name) == 0)
        return true;
    return gpu->pci && gpu->pci == pci_parse(name) && !gpu->is_instance &&
           gpu->partition == (slash ? number_after(slash, "/") : 0);
}

static void follow_names(const struct sensor_list *list, const char *names, struct gpu_order *order)
{
    char name[CONFIG_NAME];

    while (list_next(&names, name, sizeof name)) {
        const struct gpu_device *match = NULL;

        for (int i = 0; i < list->gpu_count && !match; i++)
            match = is_called(&list->gpus[i], name) ? &list->gpus[i] : NULL;
        if (!match)
            note_missing(order, "GpuOrder", name);
        append(order, match);
    }
}

static void follow_slurm(const struct sensor_list *list, const struct gres_conf *conf,
                         struct gpu_order *order)
{
    order->basis = "the files in gres.conf";
    if (follow_autodetect(list, conf, order) || follow_files(list, conf, order) > 0)
        return;
    *order = (struct gpu_order){.basis = "PCI address"};
    if (!match_count(list, conf->count, order)) {
        errmsg_set(&order->fault,
                   "Slurm has %d GPUs here and the hardware %d, and gres.conf does not say which",
                   conf->count, order->count);
        order->count = 0;
    }
}

void gpu_order_decide(const struct sensor_list *list, const struct gres_conf *conf,
                      const char *setting, struct gpu_order *order)
{
    *order = (struct gpu_order){.basis = "GpuOrder"};
    if (list->gpu_count == 0)
        return;
    if (list_contains(setting, "auto")) {
        follow_slurm(list, conf, order);
    } else if (list_contains(setting, "pci") || list_contains(setting, "minor")) {
        /* The rule gives the order, and gres.conf which GPUs are in it. */
        follow_slurm(list, conf, order);
        if (order->count == 0) {
            order->fault.text[0] = '\0';
            list_gpus(list, NULL, false, order);
        }
        sort(order, list_contains(setting, "minor") ? by_file : by_address);
        order->basis = "GpuOrder";
    } else {
        follow_names(list, setting, order);
    }
}
