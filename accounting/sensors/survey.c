#include "accounting/sensors/survey.h"

#include "accounting/sensors/search.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TABLE_OF(name) &sensor_##name,

static const struct sensor_ops *const back_ends[] = {EACH_BACK_END(TABLE_OF)};

struct branch {
    struct search *search; /* NULL between searches */
    bool has_answered;
    struct sensor_list *found; /* NULL if nothing was */
};

struct survey {
    const struct config *config;
    int root_fd;
    struct branch branches[COUNT_OF(back_ends)];
};

static int awaited_read(struct sensor *sensor, struct reading *reading, struct errmsg *err)
{
    (void)sensor;
    (void)reading;
    errno = EINPROGRESS;
    return errmsg_set(err, "the search for its meters has not ended");
}

const struct sensor_ops sensor_awaited = {.name = "awaited", .read = awaited_read};

struct survey *survey_create(const struct config *config, int root_fd)
{
    struct survey *survey = xcalloc(1, sizeof *survey);

    survey->config = config;
    survey->root_fd = root_fd;
    return survey;
}

void survey_destroy(struct survey *survey)
{
    for (size_t i = 0; survey && i < COUNT_OF(back_ends); i++) {
        search_abandon(survey->branches[i].search);
        search_free(survey->branches[i].found);
    }
    free(survey);
}

void survey_start(struct survey *survey)
{
    const char *wanted = survey->config->sensors;

    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        if (!survey->branches[i].search &&
            (list_contains(wanted, "auto") || list_contains(wanted, back_ends[i]->name)))
            survey->branches[i].search =
                search_start(back_ends[i], survey->config, survey->root_fd);
    }
}

static bool loses_a_meter(const struct sensor_list *old, const struct sensor_list *found)
{
    for (EACH_OF(was, old->items, old->count)) {
        bool kept = false;

        /* One that never gave a reading may turn out to be no meter. */
        for (EACH_OF(is, found->items, found->count))
            kept |= sensor_is_same(was, is) &&
                    (sensor_is_used(is) || (was->first.error && !is->faulty));
        if (sensor_is_used(was) && !kept)
            return true;
    }
    return found->gpu_count < old->gpu_count && found->count < old->count;
}

static bool differ(const struct sensor_list *a, const struct sensor_list *b)
{
    bool differs = a->count != b->count || a->gpu_count != b->gpu_count;

    for (int i = 0; i < a->count && !differs; i++) {
        const struct sensor *x = &a->items[i];
        const struct sensor *y = &b->items[i];

        differs = strcmp(x->path, y->path) != 0 || strcmp(x->companion, y->companion) != 0 ||
                  strcmp(x->unused.text, y->unused.text) != 0 || x->reach != y->reach ||
                  x->info.range_uj != y->info.range_uj || (x->first.error && !y->first.error);
    }
    for (int i = 0; i < a->gpu_count && !differs; i++) {
        const struct gpu_device *x = &a->gpus[i];
        const struct gpu_device *y = &b->gpus[i];

        differs =
            strcmp(x->name, y->name) != 0 || strcmp(x->file, y->file) != 0 || x->meter != y->meter;
    }
    return differs;
}

static bool is_news(const struct branch *branch, const struct sensor_list *found)
{
    const struct sensor_list *old = branch->found;

    if (!old)
        return found->count > 0 || !branch->has_answered;
    return (old->is_partial || !found->is_partial) && !loses_a_meter(old, found) &&
           differ(old, found);
}

bool survey_collect(struct survey *survey, int64_t deadline)
{
    bool changed = false;

    for (EACH_OF(branch, survey->branches, COUNT_OF(back_ends))) {
        struct sensor_list *found = branch->search ? search_finish(branch->search, deadline) : NULL;

        if (!found)
            continue;
        if (is_news(branch, found)) {
            changed = true;
            search_free(branch->found);
            branch->found = found->count > 0 ? found : NULL;
        }
        if (branch->found != found)
            search_free(found);
        branch->search = NULL;
        branch->has_answered = true;
    }
    return changed;
}

static bool is_awaited(const struct branch *branch)
{
    return branch->search && !branch->has_answered;
}

bool survey_is_awaited(const struct survey *survey)
{
    bool awaited = false;

    for (size_t i = 0; i < COUNT_OF(back_ends); i++)
        awaited |= is_awaited(&survey->branches[i]);
    return awaited;
}

/* `spare` is the room for sensors that are listed only to say why they are not used. */
static void append(struct sensor_list *list, const struct sensor_list *found, int *spare)
{
    int places[MOST_METERS];

    for (int i = 0; i < found->count; i++) {
        bool wanted = sensor_is_used(&found->items[i]) || found->gpu_count > 0 || (*spare)-- > 0;

        places[i] = wanted && list->count < MOST_METERS ? list->count++ : -1;
        if (places[i] >= 0) {
            list->items[places[i]] = found->items[i];
            list->items[places[i]].root_fd = list->root_fd;
        }
    }
    for (int i = 0; i < found->gpu_count && list->gpu_count < MOST_DEVICES; i++) {
        struct gpu_device gpu = found->gpus[i];

        gpu.sensor = places[gpu.sensor];
        gpu.meter = places[gpu.meter];
        if (gpu.sensor >= 0 && gpu.meter >= 0)
            list->gpus[list->gpu_count++] = gpu;
    }
}

static void add_awaited(struct sensor_list *list, const struct sensor_ops *ops)
{
    list->searching = &sensor_awaited;

    /* Without its node meter a node still has its parts, and says so in its scope. */
    struct sensor *sensor = ops->component == COMPONENT_OTHER
                                ? NULL
                                : sensor_add(list, ops->component, -1, ops->name, "");

    if (sensor)
        sensor->is_prompt = true;
}

void survey_list(const struct survey *survey, struct sensor_list *list)
{
    int spare = MOST_METERS;

    for (int i = 0; i < list->count; i++)
        sensor_release(&list->items[i]);
    list->count = list->gpu_count = 0;
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        const struct sensor_list *found = survey->branches[i].found;

        for (int k = 0; found && k < found->count; k++)
            spare -= sensor_is_used(&found->items[k]) || found->gpu_count > 0;
    }
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        if (survey->branches[i].found)
            append(list, survey->branches[i].found, &spare);
    }
    overlap_resolve(list);
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        if (is_awaited(&survey->branches[i]))
            add_awaited(list, back_ends[i]);
    }
    overlap_nest(list);
}
