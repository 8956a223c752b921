/* series.h - a total that grows, known at some times and linear between them */
#ifndef SJOULE_SERIES_H
#define SJOULE_SERIES_H

#include "common/json.h"

#include <stddef.h>

struct point {
    int64_t at;
    int64_t value;
    bool after_gap;  /* nothing is known between the point before and this one */
    bool integrated; /* the gain since the point before is from power readings, not a counter */
};

/* All zeros is the empty series. */
struct series {
    struct point *points;
    size_t count;
    size_t room;
};

void series_clear(struct series *series);

/* A time that is not later than the last point's becomes one microsecond later. */
void series_add(struct series *series, int64_t at, int64_t value, bool after_gap);

/* The same, for a gain that was worked out from power readings. */
void series_add_integrated(struct series *series, int64_t at, int64_t value);

/* NULL if the series is empty. */
const struct point *series_last(const struct series *series);
/* The last point at or before `at`, or NULL. */
const struct point *series_before(const struct series *series, int64_t at);

/* Flat before the first point and after the last. Differences of this value add up exactly. */
int64_t series_at(const struct series *series, int64_t at);

/* Whether the time just after `at` lies between two points with no gap. */
bool series_knows(const struct series *series, int64_t at);
/* Whether the gain just after `at` is an integrated one. */
bool series_is_integrated(const struct series *series, int64_t at);
/* The first time after `at` where series_knows() changes, or NEVER. */
int64_t series_next_edge(const struct series *series, int64_t at);
/* The time of the first point after `at`, or NEVER. */
int64_t series_next_point(const struct series *series, int64_t at);

/* Drops the points that no question about `at` or later needs. */
void series_forget(struct series *series, int64_t at);

json_t *series_save(const struct series *series);
void series_restore(struct series *series, const json_t *saved);

#endif
