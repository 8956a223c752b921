#include "accounting/cli/trace/trace_ghost.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* Readings within this share of each other are one level. It is half of a ghost's margin. */
#define SAME_LEVEL 0.15

enum { MOST_KEPT = 1000, MOST_SHOWN = 10, MOST_SEGMENTS = 4096 };

static struct gpu_watch new_watch(int64_t settle, double configured_w)
{
    return (struct gpu_watch){.settle = settle,
                              .counts_gaps = true,
                              .floors_w = {[FLOOR_CONFIGURED] = configured_w},
                              .looked_at = NEVER,
                              .idle_from = INT64_MIN};
}

void trace_ghost_init(struct trace_ghost *ghost, const char *name, const char *model,
                      double floor_w, int64_t settle)
{
    *ghost = (struct trace_ghost){
        .watch = new_watch(settle, isnan(floor_w) ? 0 : floor_w),
        .last = {.joules = NAN},
        .anomalies = json_array(),
    };
    ghost->watch.floors_w[FLOOR_TABLE] = MAX(gpu_table_floor(name), gpu_table_floor(model));
    ghost->looks_back = ghost->is_unknown_model = isnan(trace_ghost_floor(ghost));
}

void trace_ghost_release(struct trace_ghost *ghost)
{
    json_decref(ghost->anomalies);
    free(ghost->stretches);
}

static void take_episodes(struct trace_ghost *ghost, enum episode_state least)
{
    for (int kind = 0; kind < ANOMALY_KINDS; kind++) {
        struct episode *episode = &ghost->watch.episodes[kind];

        if (episode->state < least)
            continue;
        if (json_array_size(ghost->anomalies) == MOST_KEPT)
            ghost->left_out++;
        else
            jappend_pack(
                ghost->anomalies, "{ss sf sf sf sf sf}", "kind", anomaly_names[kind], "start_s",
                (double)episode->start / SECOND, "end_s", (double)episode->until / SECOND,
                "excess_j", (double)episode->excess_uj / 1e6, "excess_w",
                round(1e3 * (double)episode->excess_uj / (double)MAX(episode->counted_us, 1)) / 1e3,
                "floor_w", round(1e3 * episode->floor_w) / 1e3);
        episode_clear(episode);
    }
}

static void take_look(struct trace_ghost *ghost, const struct gpu_look *look)
{
    gpu_watch_look(&ghost->watch, look);
    take_episodes(ghost, EPISODE_ENDED);
}

static bool continues(const struct stretch *stretch, const struct gpu_look *look)
{
    const struct gpu_look *mean = &stretch->mean;

    if (mean->busy > 0 || look->busy > 0)
        return mean->busy > 0 && look->busy > 0;
    return look->from - mean->to <= HOUR &&
           fabs(look->watts - mean->watts) <= SAME_LEVEL * mean->watts;
}

static void remember(struct trace_ghost *ghost, const struct gpu_look *look)
{
    size_t count = ghost->stretch_count;

    /* A pause in the work that is shorter than the settle time can hold no anomaly. */
    if (look->busy > 0 && count > ghost->since_work &&
        look->to - ghost->stretches[ghost->since_work].mean.from < ghost->watch.settle)
        count = ghost->since_work;
    if (count > 0 && continues(&ghost->stretches[count - 1], look)) {
        struct stretch *last = &ghost->stretches[count - 1];

        last->mean.to = look->to;
        last->mean.watts += (look->watts - last->mean.watts) / (double)++last->looks;
    } else if (count < MOST_SEGMENTS) {
        ghost->stretches = xrealloc(ghost->stretches, count + 1, sizeof *ghost->stretches);
        ghost->stretches[count++] = (struct stretch){*look, 1};
    } else {
        ghost->looks_back = false;
    }
    ghost->stretch_count = count;
    if (look->busy > 0)
        ghost->since_work = count;
}

/* Of the idle levels that lasted, the lowest, if the first was well above it; else 0. */
static double later_floor(const struct trace_ghost *ghost)
{
    double first_w = 0;
    double lowest_w = INFINITY;

    for (size_t i = 0; i < ghost->stretch_count; i++) {
        const struct gpu_look *mean = &ghost->stretches[i].mean;

        if (mean->busy > 0 || mean->to - mean->from < ghost->watch.settle)
            continue;
        first_w = first_w > 0 ? first_w : mean->watts;
        lowest_w = MIN(lowest_w, mean->watts);
    }
    return first_w > (1 + 2 * SAME_LEVEL) * lowest_w ? lowest_w : 0;
}

/* A GPU that was a ghost when it first idled taught a false floor, so it is judged again. */
static void look_back(struct trace_ghost *ghost)
{
    double floor_w = later_floor(ghost);

    if (floor_w == 0)
        return;
    ghost->watch = new_watch(ghost->watch.settle, floor_w);
    json_array_clear(ghost->anomalies);
    ghost->left_out = 0;
    for (size_t i = 0; i < ghost->stretch_count; i++)
        take_look(ghost, &ghost->stretches[i].mean);
}

void trace_ghost_add(struct trace_ghost *ghost, const struct recorded *row)
{
    const struct recorded *last = &ghost->last;
    struct gpu_look look = {row->at, row->at, row->watts, row->busy, false, 0, false};

    /* With only a counter, power is known over a second or more of it. */
    if (isnan(row->watts) && !(row->busy > 0)) {
        if (isnan(row->joules) || (row->joules >= last->joules && row->at - last->at < SECOND))
            return;
        look.from = last->at;
        look.watts = (row->joules - last->joules) * 1e6 / (double)MAX(row->at - last->at, 1);
    }
    ghost->last = *row;
    /* Without utilisation, a log cannot tell a ghost from work. */
    if (isnan(row->busy))
        return;
    if (!(look.watts >= 0 && look.watts < 1e6))
        look = (struct gpu_look){row->at, row->at, -1, row->busy, false, 0, false};
    take_look(ghost, &look);
    if (ghost->looks_back && (look.busy > 0 || look.watts > 0))
        remember(ghost, &look);
}

void trace_ghost_finish(struct trace_ghost *ghost)
{
    if (ghost->looks_back)
        look_back(ghost);
    take_episodes(ghost, EPISODE_OPEN);
}

double trace_ghost_floor(const struct trace_ghost *ghost)
{
    enum floor_source source;
    double watts = gpu_watch_floor(&ghost->watch, &source);

    return watts > 0 ? watts : NAN;
}

const char *trace_ghost_floor_source(const struct trace_ghost *ghost)
{
    enum floor_source source;

    if (gpu_watch_floor(&ghost->watch, &source) == 0)
        return NULL;
    return ghost->is_unknown_model ? "unconfirmed" : floor_source_names[source];
}

void trace_ghost_print(const struct trace_ghost *ghost)
{
    size_t count = json_array_size(ghost->anomalies);

    if (ghost->is_unknown_model && !isnan(trace_ghost_floor(ghost)))
        print_fact("Idle floor",
                   "%s, going by this log alone. A ghost at that level would look the same, so "
                   "give --idle-floor if you know this GPU's idle power.",
                   show_power(FIGURE, trace_ghost_floor(ghost)));
    for (size_t i = 0; i < MIN(count, MOST_SHOWN); i++) {
        const json_t *item = json_array_get(ghost->anomalies, i);

        print_fact(jtext_is(item, "kind", "ghost") ? "Ghost" : "Desync",
                   "%s to %s: %s above the floor, %s",
                   show_elapsed(FIGURE, (int64_t)jget_number(item, "start_s")),
                   show_elapsed(FIGURE, (int64_t)jget_number(item, "end_s")),
                   show_power(FIGURE, jget_number(item, "excess_w")),
                   show_energy(FIGURE, jget_number(item, "excess_j")));
    }
    if (count > MOST_SHOWN)
        print_fact("", "and %ld more; --json has the first %d",
                   (long)(count - MOST_SHOWN) + ghost->left_out, MOST_KEPT);
}
