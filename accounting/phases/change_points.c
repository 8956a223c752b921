#include "accounting/phases/change_points.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* In values that the sensor gave. */
#define SHORTEST_PHASE 2.5
#define SHORTEST_JUMBLE 16
/* After a step, a device or its sensor may take this long to get within a small share of it. */
#define SETTLING (4 * SECOND)
#define SETTLING_SHARE 0.15
/* A GPU keeps its clocks up for a while after its last work, and tells its activity late. */
#define GPU_AFTERGLOW (30 * SECOND)
#define GPU_LAG (1500 * MILLISECOND)
#define GPU_IDLE 0.05

enum { MERGE_ROUNDS = 10, EVERY_SIGNAL = -1 };

struct sums {
    double samples;
    struct level levels[SIGNAL_COUNT];
};

struct cutting {
    struct segment *cells;
    size_t cell_count;
    struct sums *before; /* each cell, and the end */
    size_t *starts;
    size_t count;
    double sure; /* standard errors that chance does not reach */
    size_t hold;
};

/* Cells from one index up to another. */
struct range {
    size_t from;
    size_t to;
};

static struct range range_of(const struct cutting *cutting, size_t index)
{
    return (struct range){cutting->starts[index], cutting->starts[index + 1]};
}

static struct level level_of(const struct cutting *cutting, struct range range, int signal)
{
    const struct level *from = &cutting->before[range.from].levels[signal];
    const struct level *to = &cutting->before[range.to].levels[signal];

    return (struct level){to->weight - from->weight, to->sum - from->sum,
                          MAX(to->noise - from->noise, 0.0)};
}

static double mean_of(const struct cutting *cutting, struct range range, int signal)
{
    struct level level = level_of(cutting, range, signal);

    return level.weight > 0.5 ? level.sum / level.weight : NAN;
}

static double values_in(const struct cutting *cutting, struct range range)
{
    return (cutting->before[range.to].samples - cutting->before[range.from].samples) /
           (double)cutting->hold;
}

static int64_t time_of(const struct cutting *cutting, struct range range)
{
    return cutting->cells[range.to - 1].to - cutting->cells[range.from].from;
}

static double standard_error(const struct cutting *cutting, struct range a, struct range b,
                             int signal)
{
    struct level first = level_of(cutting, a, signal);
    struct level second = level_of(cutting, b, signal);

    return sqrt(first.noise / (first.weight * first.weight) +
                second.noise / (second.weight * second.weight));
}

/* From 1 up, the difference is both beyond chance and large enough to matter. */
static double contrast_in(const struct cutting *cutting, struct range a, struct range b, int signal)
{
    double first = mean_of(cutting, a, signal);
    double second = mean_of(cutting, b, signal);

    if (isnan(first - second))
        return 0;
    return fabs(first - second) / MAX(signal_relevance((enum signal)signal, first, second),
                                      cutting->sure * standard_error(cutting, a, b, signal));
}

/* The signal that differs most, leaving one out. */
static int clearest(const struct cutting *cutting, struct range a, struct range b, int but,
                    double *contrast)
{
    int best = SIGNAL_POWER;

    *contrast = 0;
    for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
        double here = signal == but ? 0 : contrast_in(cutting, a, b, signal);

        if (here > *contrast) {
            *contrast = here;
            best = signal;
        }
    }
    return best;
}

static double contrast_of(const struct cutting *cutting, struct range a, struct range b, int but)
{
    double contrast;

    clearest(cutting, a, b, but, &contrast);
    return contrast;
}

static void merge_below(struct cutting *cutting, double limit)
{
    size_t *starts = cutting->starts;
    size_t kept = 0;

    for (size_t i = 0; i < cutting->count; i++) {
        size_t end = starts[i + 1];

        starts[kept++] = starts[i];
        while (kept > 1 && contrast_of(cutting, (struct range){starts[kept - 2], starts[kept - 1]},
                                       (struct range){starts[kept - 1], end}, EVERY_SIGNAL) < limit)
            kept--;
    }
    starts[kept] = cutting->cell_count;
    cutting->count = kept;
}

/* Moves each boundary to where it explains most of its two segments. */
static void refine(struct cutting *cutting)
{
    for (size_t i = 1; i < cutting->count; i++) {
        struct range both = {cutting->starts[i - 1], cutting->starts[i + 1]};
        double scales[SIGNAL_COUNT];
        double best = 0;

        for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
            struct level level = level_of(cutting, both, signal);
            double mean = mean_of(cutting, both, signal);
            bool counts =
                contrast_in(cutting, range_of(cutting, i - 1), range_of(cutting, i), signal) >= 0.5;

            scales[signal] = counts ? level.noise / level.weight +
                                          pow(signal_relevance((enum signal)signal, mean, 0) / 4, 2)
                                    : 0;
        }
        for (size_t at = both.from + 1; at < both.to; at++) {
            double explained = 0;

            for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
                struct level a = level_of(cutting, (struct range){both.from, at}, signal);
                struct level b = level_of(cutting, (struct range){at, both.to}, signal);

                if (scales[signal] > 0 && a.weight > 0.5 && b.weight > 0.5)
                    explained += pow(a.sum / a.weight - b.sum / b.weight, 2) * a.weight * b.weight /
                                 (a.weight + b.weight) / scales[signal];
            }
            if (explained > best) {
                best = explained;
                cutting->starts[i] = at;
            }
        }
    }
}

/* From single cells up, the most alike first. */
static void find_levels(struct cutting *cutting)
{
    for (size_t i = 0; i < cutting->cell_count; i++) {
        const struct segment *cell = &cutting->cells[i];
        struct sums *next = &cutting->before[i + 1];

        *next = cutting->before[i];
        next->samples += cell->samples;
        for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
            next->levels[signal].weight += cell->levels[signal].weight;
            next->levels[signal].sum += cell->levels[signal].sum;
            next->levels[signal].noise += cell->levels[signal].noise;
        }
        cutting->starts[i] = i;
    }
    cutting->count = cutting->starts[cutting->cell_count] = cutting->cell_count;
    for (int round = 1; round <= MERGE_ROUNDS; round++) {
        if (round > MERGE_ROUNDS / 2)
            refine(cutting);
        merge_below(cutting, (double)round / MERGE_ROUNDS);
    }
    refine(cutting);
    merge_below(cutting, 1);
}

/* Whether it is on its way from the level before to the next one. */
static bool is_slope(const struct cutting *cutting, struct range last, struct range here,
                     struct range next)
{
    double contrast;
    int signal = clearest(cutting, here, next, EVERY_SIGNAL, &contrast);
    struct range early = {here.from, (here.from + here.to) / 2};
    struct range late = {early.to, here.to};
    double in = mean_of(cutting, here, signal) - mean_of(cutting, last, signal);
    double out = mean_of(cutting, next, signal) - mean_of(cutting, here, signal);
    double rise = mean_of(cutting, late, signal) - mean_of(cutting, early, signal);

    return in * out > 0 && rise / out > 0.3 &&
           fabs(rise) > standard_error(cutting, early, late, signal);
}

static bool is_settling(const struct cutting *cutting, struct range last, struct range here,
                        struct range next)
{
    double watts = mean_of(cutting, here, SIGNAL_POWER);
    double left = fabs(mean_of(cutting, next, SIGNAL_POWER) - watts) /
                  fabs(watts - mean_of(cutting, last, SIGNAL_POWER));
    int64_t time = time_of(cutting, here);

    if (time <= GPU_LAG && (contrast_of(cutting, last, here, SIGNAL_GPU) < 1 ||
                            contrast_of(cutting, here, next, SIGNAL_GPU) < 1))
        return true;
    if (contrast_of(cutting, here, next, SIGNAL_POWER) >= 1)
        return false;
    if (time <= SETTLING && time < time_of(cutting, next) && left < SETTLING_SHARE)
        return true;
    return time <= GPU_AFTERGLOW && left < 1 && isnan(mean_of(cutting, here, SIGNAL_CPU)) &&
           mean_of(cutting, last, SIGNAL_GPU) > 4 * GPU_IDLE &&
           mean_of(cutting, here, SIGNAL_GPU) < GPU_IDLE &&
           mean_of(cutting, next, SIGNAL_GPU) < GPU_IDLE;
}

/* Spikes, ramps and tails are no phases, and join the level that follows them. */
static void drop_passages(struct cutting *cutting)
{
    struct range last = {0, 0}; /* the latest level that stays */
    size_t begun = 0;           /* where what followed it began */
    size_t kept = 0;
    AUTO_FREE size_t *stays = xcalloc(cutting->count + 1, sizeof *stays);

    for (size_t i = 0; i < cutting->count; i++) {
        struct range here = range_of(cutting, i);
        bool is_inner = kept > 0 && i + 1 < cutting->count;

        if (values_in(cutting, here) < SHORTEST_PHASE ||
            (is_inner && (is_slope(cutting, last, here, range_of(cutting, i + 1)) ||
                          is_settling(cutting, last, here, range_of(cutting, i + 1)))))
            continue;

        struct range passage = {begun, here.from};

        /* A long jumble or climb is neither of its neighbours. */
        if (values_in(cutting, passage) >= SHORTEST_JUMBLE &&
            time_of(cutting, passage) > SETTLING &&
            2 * time_of(cutting, passage) > time_of(cutting, here)) {
            stays[kept++] = begun;
            begun = here.from;
        }
        stays[kept++] = begun;
        last = here;
        begun = here.to;
    }
    if (kept == 0 ||
        values_in(cutting, (struct range){begun, cutting->cell_count}) >= SHORTEST_JUMBLE)
        stays[kept++] = begun;
    for (size_t i = 0; i < kept; i++)
        cutting->starts[i] = stays[i];
    cutting->starts[kept] = cutting->cell_count;
    cutting->count = kept;
}

/* A filtered sensor shows a step as a ramp, and the step was where that begins. */
static void move_to_onsets(struct cutting *cutting)
{
    for (size_t i = 1; i < cutting->count; i++) {
        struct range last = range_of(cutting, i - 1);
        struct range late = {(last.from + last.to) / 2, last.to};
        double contrast;
        int signal = clearest(cutting, last, range_of(cutting, i), EVERY_SIGNAL, &contrast);
        double level = mean_of(cutting, late, signal);
        double step = mean_of(cutting, range_of(cutting, i), signal) - level;

        for (; cutting->starts[i] > late.from + 1; cutting->starts[i]--) {
            const struct segment *cell = &cutting->cells[cutting->starts[i] - 1];
            double moved = segment_mean(cell, (enum signal)signal) - level;
            double noise = sqrt(cell->levels[signal].noise / (double)cutting->hold);

            if (!(cell->samples == 1 && moved / step > 0.08 &&
                  fabs(moved) > MIN(2 * noise, 0.25 * fabs(step))))
                break;
        }
    }
}

size_t find_change_points(struct segment *cells, size_t count, size_t *starts)
{
    struct cutting cutting = {.cells = cells, .cell_count = count, .starts = starts};
    size_t holds[SIGNAL_COUNT];
    bool again = false;

    starts[0] = 0;
    starts[count > 0] = count;
    if (count < 2)
        return count;
    cutting.before = xcalloc(count + 1, sizeof *cutting.before);
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        holds[signal] = noise_judge(cells, count, (enum signal)signal);
    cutting.hold = holds[SIGNAL_POWER];
    /* The noise is itself an estimate, and a poor one from few samples. */
    cutting.sure = (2 + sqrt(2 * log((double)count))) * (1 + 1.5 / sqrt((double)count));
    find_levels(&cutting);
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        again |= noise_allow_for_memory(cells, starts, cutting.count, (enum signal)signal,
                                        holds[signal]);
    if (again)
        find_levels(&cutting);
    drop_passages(&cutting);
    merge_below(&cutting, 1);
    move_to_onsets(&cutting);
    free(cutting.before);
    return cutting.count;
}
