#include "accounting/formats/series/log_time.h"

#include "accounting/formats/number.h"
#include "common/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Unix time passed this in 1973, and no log is that long. */
#define LEAST_UNIX_S 1e8
#define LATEST_TIME_S 1e11

enum { MOST_STEP_OVER_CHANGE_S = 900 };

/* A Unix time shows its unit by its size. */
static int choose_scale(struct time_column *column, const char *text, double value,
                        struct errmsg *err)
{
    column->scale = 1;
    while (value * column->scale >= LATEST_TIME_S)
        column->scale /= 1000;
    column->assumed_seconds = value < LEAST_UNIX_S;
    if (value > 36526 && value < 73051)
        return errmsg_set(err,
                          "\"%.40s\" may be seconds or a spreadsheet's date; name the column "
                          "time_s, or save the dates as text",
                          text);
    return 0;
}

/* Of a time that comes twice, the second is meant once the log has come back to it. */
static int place_in_zone(struct time_column *column, const char *text, int64_t *at,
                         struct errmsg *err)
{
    struct moment moment;

    if (!zone_place(*at / SECOND, &moment))
        return errmsg_set(err, "the clocks skipped %.40s in %s", text, column->zone.label);
    column->last_s = moment.early < column->last_s ? moment.late : moment.early;
    column->base = TIME_UNIX;
    *at = column->last_s * SECOND + *at % SECOND;
    return 0;
}

/* The log is taken to be in this host's zone only where its times jump just as the clocks did. */
static void follow_clocks(struct time_column *column, int64_t *at)
{
    int64_t shown = *at / SECOND;
    int64_t step = shown - column->last_shown_s;
    struct moment before;
    struct moment after;

    if (column->last_shown_s && llabs(step) > MOST_STEP_OVER_CHANGE_S) {
        int64_t passed = zone_place(column->last_shown_s, &before) && zone_place(shown, &after)
                             ? after.late - before.early
                             : -1;

        if (passed >= 0 && passed <= MOST_STEP_OVER_CHANGE_S) {
            column->shift_s += passed - step;
            column->clocks_changed = true;
        } else if (step < 0) {
            column->shift_s = 0; /* another device's rows begin */
        }
    }
    column->last_shown_s = shown;
    *at += column->shift_s * SECOND;
}

static int read_date(struct time_series *series, struct time_column *column, int64_t *at,
                     struct errmsg *err)
{
    struct row_time time;
    char text[TITLE_SIZE];
    int got = time_series_read_time(series, &time, text, err);

    if (got <= 0)
        return got;
    if (datetime_follow(&column->dates, &time.from, text, at, err) < 0)
        return csv_cause(series->csv, csv_line(series->csv), err);
    column->base = column->dates.guessed ? TIME_ELAPSED
                   : column->dates.zoned ? TIME_UNIX
                                         : TIME_LOCAL;
    if (column->base == TIME_LOCAL && !column->zone.tz[0])
        follow_clocks(column, at);
    if (column->base == TIME_LOCAL && column->zone.tz[0] &&
        place_in_zone(column, text, at, err) < 0)
        return csv_cause(series->csv, csv_line(series->csv), err);
    return 1;
}

void log_time_enter_zone(const struct time_series *series, struct time_column *column)
{
    const struct title *title = time_series_title(series, MEANS_TIME);

    if (!title || !title->zone.tz[0])
        title = time_series_title(series, MEANS_DATE);
    if (!title || column->zone.tz[0])
        return;
    column->zone = title->zone;
    column->zone_before = zone_enter(&column->zone);
}

int log_time_read(struct time_series *series, struct time_column *column, int64_t *at,
                  struct errmsg *err)
{
    struct csv *csv = series->csv;
    const char *text = csv_text(csv, MEANS_TIME);
    struct number number;
    struct stamp stamp;
    double value;

    if (datetime_like(text) || (*csv_text(csv, MEANS_DATE) && !*text) ||
        (strpbrk(text, " T") && stamp_scan(text, &stamp)))
        return read_date(series, column, at, err);
    if (!number_scan(text, &number))
        return 0;
    if (csv_number(csv, MEANS_TIME, &value, err) < 0)
        return -1;
    if (!csv_has_unit(csv, MEANS_TIME) && !*number.rest) {
        if (column->scale == 0 && choose_scale(column, text, value, err) < 0)
            return csv_cause(csv, csv_line(csv), err);
        value *= column->scale;
    }
    if (fabs(value) >= LATEST_TIME_S || column->dates.started)
        return csv_fail(csv, err, "the time \"%.40s\" %s", text,
                        column->dates.started ? "is a number, unlike those before it"
                                              : "is too large for its unit");
    column->base = value >= LEAST_UNIX_S ? TIME_UNIX : TIME_ELAPSED;
    *at = llround(value * 1e6);
    return 1;
}
