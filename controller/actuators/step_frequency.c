#include "controller/actuators/step_frequency.h"

#include "common/parse.h"
#include "common/protocol/rundir.h"
#include "common/util.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Slurm takes the nearest frequency that the driver lists. */
enum { NEAR_KHZ = 100000 };

struct search {
    const char *run_dir;
    const char *job;
    struct step_frequencies *found;
};

/* A request is "[MIN-]MAX[:GOVERNOR]", or only a governor. Slurm sets a single frequency through
 * the governor, so only the top of a range is sure to need the limit. */
static void add_request(struct step_frequencies *found, const char *request)
{
    static const char *const names[] = {"low", "medium", "highm1"};
    const char *top = strchr(request, '-') ? strchr(request, '-') + 1 : request;
    uint64_t khz = 0;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        found->has_unknown |= top != request && strncasecmp(top, names[i], strlen(names[i])) == 0;
    if (found->count == MOST_STEP_FREQUENCIES)
        found->has_unknown = true;
    else
        found->khz[found->count++] = scan_u64(&top, &khz) && khz <= INT_MAX ? (int)khz : 0;
}

static void read_step(void *context, const char *name)
{
    struct search *search = context;
    size_t length = strlen(search->job);

    if (strncmp(name, search->job, length) != 0 || name[length] != '.')
        return;

    AUTO_FREE struct hook_event *start = xcalloc(1, sizeof *start);

    if (hook_event_load(start, search->run_dir, "jobs", name) < 0 ||
        !hook_event_int(start, "cpu_freq", 0))
        return;

    const char *request = hook_event_get(start, "cpu_freq_request");

    add_request(search->found, request ? request : "");
}

void step_frequencies_find(const char *run_dir, const char *job, struct step_frequencies *out)
{
    *out = (struct step_frequencies){0};
    rundir_list(run_dir, "jobs", read_step, &(struct search){run_dir, job, out});
}

bool step_frequencies_include(const struct step_frequencies *steps, int khz)
{
    bool included = steps->has_unknown;

    for (int i = 0; i < steps->count; i++)
        included |= steps->khz[i] > 0 && abs(steps->khz[i] - khz) <= NEAR_KHZ;
    return included;
}
