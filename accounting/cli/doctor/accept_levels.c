/* accept_levels.c - a recorded meter's power in one phase, by its counter and by its readings */
#include "accounting/cli/doctor/accept_judge.h"

#include "accounting/ledger/counter.h"
#include "common/clock.h"
#include "common/util.h"

#include <math.h>

/* Cray counts in whole joules, and several meters show whole watts. */
#define COARSEST_UJ 1e6
#define COARSEST_W 1
#define STANDARD_ERRORS 3
#define LONGEST_SILENCE (2 * SECOND)
/* Beyond any hardware, and low enough for the sums. */
#define MOST_W 1e6

struct window {
    int64_t start, from, to;
};

static int64_t bounded_time(int64_t time)
{
    return MIN(MAX(time, 0), DAY);
}

static int64_t time_of(const json_t *readings, size_t index)
{
    return bounded_time(jat_int(json_array_get(readings, index), READING_AT));
}

static struct meter_info info_of(const json_t *meter)
{
    return (struct meter_info){
        .range_uj = (uint64_t)MAX(jget_int(meter, "range_uj"), 0),
        .ceiling_w = MIN(MAX(jget_number(meter, "ceiling_w"), 1), MOST_W),
        .update_us = MIN(bounded_time(jget_int(meter, "update_us")), 10 * MINUTE),
        .delay_us = bounded_time(jget_int(meter, "delay_us")),
        .offset_w = MIN(MAX(jget_number(meter, "offset_w"), -MOST_W), MOST_W),
    };
}

/* As the collector counts, but with no power reading to stand in for the counter. */
static void count_energy(const json_t *readings, const struct meter_info *info,
                         struct series *energy)
{
    struct counter counter = {0};
    int64_t last = -1;

    for (size_t i = 0; i < json_array_size(readings); i++) {
        const json_t *values = json_array_get(readings, i);
        const struct reading reading = {.has_energy = true,
                                        .raw_uj = (uint64_t)jat_int(values, READING_UJ),
                                        .epoch = (uint64_t)jat_int(values, READING_EPOCH),
                                        .stamp_us = jat_int(values, READING_STAMP)};

        if (!json_is_integer(json_array_get(values, READING_UJ)) || time_of(readings, i) <= last)
            continue;
        last = time_of(readings, i);
        counter_update(&counter, info, &reading, last, energy);
    }
}

/* The time between the two reads around a moment, which is how well a value can be dated. */
static int64_t spacing_at(const json_t *readings, int64_t at)
{
    for (size_t i = 1; i < json_array_size(readings); i++) {
        if (time_of(readings, i) >= at)
            return time_of(readings, i) - time_of(readings, i - 1);
    }
    return 0;
}

/* From the updates that lie wholly in the window, so that no other phase shows in it. */
static void count_level(const json_t *readings, const struct meter_info *info,
                        const struct series *energy, const struct window *window,
                        struct level *level)
{
    const struct point *first = NULL;
    const struct point *last = NULL;

    for (size_t i = 0; i < energy->count && energy->points[i].at <= window->to; i++) {
        if (energy->points[i].at < window->from)
            continue;
        last = &energy->points[i];
        level->has_gap |= first && last->after_gap;
        first = first ? first : last;
    }
    level->counted = (struct mean){NAN, NAN};
    if (first == last)
        return;
    level->has_gap |=
        window->to - last->at > LONGEST_SILENCE + 2 * info->update_us + info->delay_us;

    double time = (double)(last->at - first->at);
    double watts = (double)(last->value - first->value) / time;
    int64_t spacing = MAX(spacing_at(readings, first->at + info->delay_us),
                          spacing_at(readings, last->at + info->delay_us));

    level->counted = (struct mean){watts, (COARSEST_UJ + watts * (double)spacing) / time};
}

/* A value that is read again is no new evidence. */
static struct mean read_level(const json_t *readings, const struct meter_info *info,
                              const struct window *window)
{
    double count = 0, changes = 0, sum = 0, squares = 0, before = NAN;

    for (size_t i = 0; i < json_array_size(readings); i++) {
        double watts = jat_number(json_array_get(readings, i), READING_WATTS);
        int64_t at = time_of(readings, i) - info->delay_us;

        if (!(watts > 0) || at < window->from || at > window->to)
            continue;
        watts = MIN(watts, MOST_W);
        count++;
        changes += watts != before;
        sum += watts;
        squares += watts * watts;
        before = watts;
    }
    if (count == 0)
        return (struct mean){NAN, NAN};

    double variance = MAX(squares / count - pow(sum / count, 2), 0);

    return (struct mean){sum / count - info->offset_w,
                         COARSEST_W + STANDARD_ERRORS * sqrt(variance / changes)};
}

void levels_find(const json_t *record, const json_t *meter, struct levels *levels)
{
    const json_t *readings = json_object_get(meter, "readings");
    const struct meter_info info = info_of(meter);
    struct series energy = {0};

    count_energy(readings, &info, &energy);
    *levels = (struct levels){.has_counter = energy.count > 0};
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        const json_t *times = json_object_get(record, accept_phases[phase].name);
        const struct window window = {bounded_time(jget_int(times, "start_us")),
                                      bounded_time(jget_int(times, "from_us")),
                                      bounded_time(jget_int(times, "to_us"))};
        struct level *level = &levels->phases[phase];

        count_level(readings, &info, &energy, &window, level);
        level->read = read_level(readings, &info, &window);
        levels->has_power |= !isnan(level->read.watts);
        levels->is_too_slow |= window.from - window.start < 2 * (info.update_us + info.delay_us);
    }
    series_clear(&energy);
}

struct mean levels_mean(const struct levels *levels, enum phase phase)
{
    return levels->has_counter ? levels->phases[phase].counted : levels->phases[phase].read;
}
