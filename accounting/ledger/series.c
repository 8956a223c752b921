#include "accounting/ledger/series.h"

#include "common/clock.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

void series_clear(struct series *series)
{
    free(series->points);
    *series = (struct series){0};
}

void series_add(struct series *series, int64_t at, int64_t value, bool after_gap)
{
    if (series->count > 0)
        at = MAX(at, series->points[series->count - 1].at + 1);
    if (series->count == series->room) {
        series->room = MAX(8, 2 * series->room);
        series->points = xrealloc(series->points, series->room, sizeof *series->points);
    }
    series->points[series->count++] = (struct point){at, value, after_gap, false};
}

void series_add_integrated(struct series *series, int64_t at, int64_t value)
{
    series_add(series, at, value, false);
    series->points[series->count - 1].integrated = true;
}

const struct point *series_last(const struct series *series)
{
    return series->count ? &series->points[series->count - 1] : NULL;
}

/* The index of the first point after `at`. */
static size_t first_after(const struct series *series, int64_t at)
{
    size_t index = 0;

    while (index < series->count && series->points[index].at <= at)
        index++;
    return index;
}

const struct point *series_before(const struct series *series, int64_t at)
{
    size_t next = first_after(series, at);

    return next ? &series->points[next - 1] : NULL;
}

int64_t series_at(const struct series *series, int64_t at)
{
    size_t next = first_after(series, at);

    if (series->count == 0)
        return 0;
    if (next == 0)
        return series->points[0].value;

    const struct point *from = &series->points[next - 1];

    if (next == series->count)
        return from->value;

    const struct point *to = from + 1;
    double fraction = (double)(at - from->at) / (double)(to->at - from->at);

    return from->value + (int64_t)((double)(to->value - from->value) * fraction);
}

static bool knows_up_to(const struct series *series, size_t next)
{
    return next > 0 && next < series->count && !series->points[next].after_gap;
}

bool series_knows(const struct series *series, int64_t at)
{
    return knows_up_to(series, first_after(series, at));
}

bool series_is_integrated(const struct series *series, int64_t at)
{
    size_t next = first_after(series, at);

    return next < series->count && series->points[next].integrated;
}

int64_t series_next_edge(const struct series *series, int64_t at)
{
    for (size_t next = first_after(series, at); next < series->count; next++) {
        if (knows_up_to(series, next) != knows_up_to(series, next + 1))
            return series->points[next].at;
    }
    return NEVER;
}

int64_t series_next_point(const struct series *series, int64_t at)
{
    size_t next = first_after(series, at);

    return next < series->count ? series->points[next].at : NEVER;
}

void series_forget(struct series *series, int64_t at)
{
    size_t next = first_after(series, at);

    if (next < 2)
        return;
    series->count -= next - 1;
    memmove(series->points, series->points + next - 1, series->count * sizeof *series->points);
}

json_t *series_save(const struct series *series)
{
    json_t *saved = json_array();

    for (size_t i = 0; i < series->count; i++) {
        json_array_append_new(saved, json_integer(series->points[i].at));
        json_array_append_new(saved, json_integer(series->points[i].value));
        json_array_append_new(
            saved, json_integer(series->points[i].after_gap | series->points[i].integrated << 1));
    }
    return saved;
}

void series_restore(struct series *series, const json_t *saved)
{
    series->count = 0;
    for (size_t i = 0; i + 2 < json_array_size(saved); i += 3) {
        series_add(series, jat_int(saved, i), jat_int(saved, i + 1), jat_int(saved, i + 2) & 1);
        series->points[series->count - 1].integrated = jat_int(saved, i + 2) & 2;
    }
}
