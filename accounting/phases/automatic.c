#include "accounting/phases/automatic.h"

#include "accounting/phases/change_points.h"
#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_MPKI 5
#define MEMORY_IPC 0.7
#define BUSY_GPU 0.1
#define BUSY_CORES 0.25
/* Phases are one group if no signal differs by this many times its relevance. */
#define GROUP_REACH 1.5

/* Samples grow twice as wide after so many phases for each place in the window. */
enum { PHASES_PER_PLACE = 2 };

static const char *const kind_names[] = {"phase", "busy", "compute", "memory",
                                         "GPU",   "I/O",  "idle"};

void detector_init(struct detector *detector, size_t window)
{
    *detector = (struct detector){.window = window, .groups.latest = -1, .settled = json_array()};
}

void detector_clear(struct detector *detector)
{
    free(detector->cells);
    free(detector->phases);
    json_decref(detector->settled);
    *detector = (struct detector){0};
}

/* A GPU tells its activity as a mean over the last second, which is the phase before's. */
static double own_gpu_share(const struct phase_groups *groups, const struct stretch *phase)
{
    double share = stretch_mean(phase, SIGNAL_GPU);
    double before =
        groups->latest < 0 ? NAN : stretch_mean(&groups->sums[groups->latest], SIGNAL_GPU);
    double late = MIN((double)SECOND / (double)(phase->to - phase->from), 0.5);

    return before > share ? share - late * (before - share) / (1 - late) : share;
}

static enum phase_kind kind_of(const struct phase_groups *groups, const struct stretch *phase)
{
    double gpu = own_gpu_share(groups, phase);
    double cpu = stretch_mean(phase, SIGNAL_CPU);
    double ipc = stretch_mean(phase, SIGNAL_IPC);
    double mpki = stretch_mean(phase, SIGNAL_MPKI);

    if (gpu >= BUSY_GPU)
        return KIND_GPU;
    if (stretch_mean(phase, SIGNAL_IO) >= 0.5)
        return KIND_IO;
    if (cpu < BUSY_CORES)
        return KIND_IDLE;
    if (!isnan(mpki))
        return mpki >= MEMORY_MPKI ? KIND_MEMORY : KIND_COMPUTE;
    if (!isnan(ipc))
        return ipc < MEMORY_IPC ? KIND_MEMORY : KIND_COMPUTE;
    return !isnan(cpu) ? KIND_BUSY : !isnan(gpu) ? KIND_IDLE : KIND_UNKNOWN;
}

/* How far the mean of a short phase can be off, since a sample at its edge holds some of another.
 */
static double edge_error(const struct phase_groups *groups, const struct stretch *phase,
                         double samples, enum signal signal)
{
    double spread = 0;

    for (int i = 0; i < groups->count; i++)
        spread = fmax(spread,
                      fabs(stretch_mean(&groups->sums[i], signal) - stretch_mean(phase, signal)));
    return 0.75 * spread / MAX(samples, 1);
}

static double distance(const struct phase_groups *groups, const struct stretch *a,
                       const struct stretch *b, enum phase_kind kind)
{
    double most = 0;

    /* The counters of cores that hardly run say nothing. */
    for (enum signal signal = 0; signal <= (kind == KIND_IDLE ? SIGNAL_POWER : SIGNAL_GPU);
         signal++) {
        double first = stretch_mean(a, signal);
        double second = stretch_mean(b, signal);
        double apart =
            fabs(first - second) - edge_error(groups, a, MIN(a->samples, b->samples), signal);

        if (!isnan(apart))
            most = MAX(most, apart / signal_relevance(signal, first, second));
    }
    /* Idle power differs with what came before. */
    return kind == KIND_IDLE ? most / 3 : most;
}

static int join_group(struct phase_groups *groups, const struct stretch *phase)
{
    enum phase_kind kind = kind_of(groups, phase);
    double nearest = groups->count < MOST_GROUPS ? GROUP_REACH : INFINITY;
    int best = groups->count;

    for (int i = 0; i < groups->count; i++) {
        double apart =
            distance(groups, phase, &groups->sums[i], kind) + (groups->kinds[i] != kind) * 1e6;

        if (i != groups->latest && apart < nearest) {
            nearest = apart;
            best = i;
        }
    }
    best = MIN(best, MOST_GROUPS - 1);
    if (best == groups->count) {
        groups->kinds[groups->count] = kind;
        groups->sums[groups->count++] = (struct stretch){0};
    }
    stretch_extend(&groups->sums[best], phase);
    return groups->latest = best;
}

static json_t *describe(struct phase_groups *groups, const struct stretch *phase)
{
    static const char *const keys[] = {
        [SIGNAL_IPC] = "ipc", [SIGNAL_MPKI] = "mpki", [SIGNAL_GPU] = "gpu_busy"};
    int group = join_group(groups, phase);
    enum phase_kind kind = groups->kinds[group];
    json_t *item = usage_save(&phase->used, json_object());
    int number = 0;
    char name[32];

    for (int i = 0; i <= group; i++)
        number += groups->kinds[i] == kind;
    format_into(name, sizeof name, number > 1 || kind == KIND_UNKNOWN ? "%s %d" : "%s",
                kind_names[kind], number);
    jset_int(item, "start_us", phase->from);
    jset_int(item, "end_us", phase->to);
    jset_text(item, "name", name);
    jset_text(item, "kind", kind > KIND_BUSY ? kind_names[kind] : NULL);
    for (enum signal signal = SIGNAL_IPC; signal <= SIGNAL_GPU; signal++) {
        if (phase->levels[signal].weight > 0)
            json_object_set_new(item, keys[signal],
                                json_real(round(1e3 * stretch_mean(phase, signal)) / 1e3));
    }
    return item;
}

static struct stretch joined(const struct stretch *cells, size_t from, size_t to)
{
    struct stretch whole = cells[from];

    for (size_t i = from + 1; i < to; i++)
        stretch_extend(&whole, &cells[i]);
    return whole;
}

static void widen_if_crowded(struct detector *detector)
{
    if (detector->settled_count < (int64_t)(PHASES_PER_PLACE * detector->window))
        return;

    const struct stretch *last = &detector->cells[detector->count - 1];

    detector->width = 2 * MAX(detector->width, last->to - last->from);
    detector->settled_count = 0;
}

/* The newest quarter stays as samples. Before it, the last phase and the one that reaches into it
 * stay as a cell each, since what follows may yet show them to be one. */
static void make_room(struct detector *detector)
{
    struct stretch *cells = detector->cells;
    size_t *starts = xcalloc(detector->count + 1, sizeof *starts);
    size_t segments = segment(cells, detector->count, starts);
    size_t fresh = detector->count - detector->window / 4;
    size_t kept = 0;

    for (size_t i = 0; starts[i] < fresh; i++) {
        struct stretch phase = joined(cells, starts[i], MIN(starts[i + 1], fresh));

        if (i + 2 < segments && starts[i + 2] < fresh) {
            json_array_append_new(detector->settled, describe(&detector->groups, &phase));
            detector->settled_count++;
        } else {
            cells[kept++] = phase;
        }
    }
    memmove(cells + kept, cells + fresh, (detector->count - fresh) * sizeof *cells);
    detector->count = kept + detector->count - fresh;
    widen_if_crowded(detector);
    free(starts);
}

static struct stretch as_sample(const struct stretch *filling)
{
    struct stretch sample = *filling;

    sample.samples = 1;
    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (filling->levels[signal].weight > 0)
            sample.levels[signal] = (struct level){1, stretch_mean(filling, signal), 0};
    }
    return sample;
}

static void append(struct detector *detector, const struct stretch *cell)
{
    if (detector->count == detector->room) {
        detector->room = MAX(2 * detector->room, (size_t)16);
        detector->cells = xrealloc(detector->cells, detector->room, sizeof *detector->cells);
    }
    detector->cells[detector->count++] = *cell;
    free(detector->phases);
    detector->phases = NULL;
}

void detector_add(struct detector *detector, int64_t from, int64_t to, const struct usage *used,
                  const double signals[SIGNAL_COUNT])
{
    struct stretch *filling = &detector->filling;
    struct stretch next = {.from = from, .to = to, .used = *used};
    /* A value that is alone in its sample must come out as it went in, to be seen as repeated. */
    bool is_alone = filling->to == filling->from && 4 * (to - from) >= 3 * detector->width;
    double weight = is_alone ? 1 : (double)(to - from);

    if (to <= from)
        return;
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        if (fabs(signals[i]) < 1e12)
            next.levels[i] = (struct level){weight, weight * signals[i], 0};
    }
    if (filling->to == filling->from)
        *filling = next;
    else
        stretch_extend(filling, &next);
    if (4 * (filling->to - filling->from) < 3 * detector->width)
        return;
    next = as_sample(filling);
    append(detector, &next);
    *filling = (struct stretch){0};
    if (detector->count >= detector->window)
        make_room(detector);
}

/* A busy node saves its jobs many times between two samples. */
static void find_waiting_phases(struct detector *detector)
{
    if (detector->phases)
        return;

    struct stretch *cells = xcalloc(detector->count + 1, sizeof *cells);
    size_t *starts = xcalloc(detector->count + 1, sizeof *starts);

    for (size_t i = 0; i < detector->count; i++)
        cells[i] = detector->cells[i];
    detector->phase_count = segment(cells, detector->count, starts);
    detector->phases = xcalloc(detector->phase_count + 1, sizeof *detector->phases);
    for (size_t i = 0; i < detector->phase_count; i++)
        detector->phases[i] = joined(cells, starts[i], starts[i + 1]);
    free(starts);
    free(cells);
}

json_t *detector_take_settled(struct detector *detector)
{
    json_t *settled = detector->settled;

    detector->settled = json_array();
    return settled;
}

json_t *detector_unsettled(struct detector *detector)
{
    struct phase_groups groups = detector->groups;
    struct stretch rest = as_sample(&detector->filling);
    json_t *list = json_array();

    find_waiting_phases(detector);
    for (size_t i = 0; i < detector->phase_count; i++) {
        struct stretch phase = detector->phases[i];

        /* A sliver's signals would show a meter's steps, so it only adds its time and energy. */
        if (i + 1 == detector->phase_count && rest.to > rest.from) {
            phase.to = rest.to;
            usage_add(&phase.used, &rest.used);
        }
        json_array_append_new(list, describe(&groups, &phase));
    }
    if (detector->phase_count == 0 && rest.to > rest.from)
        json_array_append_new(list, describe(&groups, &rest));
    return list;
}

json_t *detector_finish(struct detector *detector)
{
    json_t *all = detector_take_settled(detector);
    json_t *rest = detector_unsettled(detector);

    json_array_extend(all, rest);
    json_decref(rest);
    return all;
}

json_t *detector_save(struct detector *detector)
{
    json_t *cells = json_array();
    json_t *groups = json_array();

    find_waiting_phases(detector);
    for (size_t i = 0; i < detector->phase_count; i++)
        json_array_append_new(cells, stretch_save(&detector->phases[i]));
    for (int i = 0; i < detector->groups.count; i++) {
        json_t *group = stretch_save(&detector->groups.sums[i]);

        jset_int(group, "kind", detector->groups.kinds[i]);
        json_array_append_new(groups, group);
    }
    return json_pack("{so so so sO sI sI si}", "cells", cells, "groups", groups, "filling",
                     stretch_save(&detector->filling), "settled", detector->settled, "width",
                     (json_int_t)detector->width, "settled_count",
                     (json_int_t)detector->settled_count, "latest", detector->groups.latest);
}

void detector_restore(struct detector *detector, const json_t *saved)
{
    struct phase_groups *groups = &detector->groups;
    const json_t *item;
    size_t index;

    if (!saved)
        return;
    json_array_foreach (json_object_get(saved, "cells"), index, item) {
        struct stretch cell = stretch_restore(item);

        append(detector, &cell);
    }
    json_array_foreach (json_object_get(saved, "groups"), index, item) {
        if (index == MOST_GROUPS)
            break;
        groups->kinds[index] =
            (enum phase_kind)((size_t)jget_int(item, "kind") % COUNT_OF(kind_names));
        groups->sums[groups->count++] = stretch_restore(item);
    }
    groups->latest = (int)jget_int(saved, "latest");
    json_array_extend(detector->settled, json_object_get(saved, "settled"));
    detector->filling = stretch_restore(json_object_get(saved, "filling"));
    detector->width = jget_int(saved, "width");
    detector->settled_count = jget_int(saved, "settled_count");
}
