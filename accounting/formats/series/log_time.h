/* log_time.h - the time of each row of a log, which may be elapsed, Unix or local time */
#ifndef SJOULE_LOG_TIME_H
#define SJOULE_LOG_TIME_H

#include "accounting/formats/datetime.h"
#include "accounting/formats/series/time_series.h"
#include "accounting/formats/series/trace_log.h"

/* All zeros before the first row. */
struct time_column {
    struct datetime_column dates;
    enum time_base base;
    double scale; /* for numbers without a unit; 0 before the first */
    bool assumed_seconds;
    struct zone zone; /* that the title names, and which is the process's own meanwhile */
    char *zone_before;
    int64_t last_s;
    int64_t last_shown_s; /* of local times in a zone that the file does not name */
    int64_t shift_s;      /* undoes the changes of the clocks since the first row */
    bool clocks_changed;
};

/* Makes the zone that the header names the process's own, until zone_leave(). */
void log_time_enter_zone(const struct time_series *series, struct time_column *column);
/* Returns 1 with the row's time, 0 if it has words or nothing there, or -1. */
int log_time_read(struct time_series *series, struct time_column *column, int64_t *at,
                  struct errmsg *err);

#endif
