#include "accounting/formats/datetime.h"

#include "accounting/formats/text/stamp.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

bool datetime_like(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return strchr(text, ':') || (digits > 0 && text[digits] && strchr("-/", text[digits]));
}

bool datetime_parse_zone(const char *text, int64_t *ahead_us)
{
    int32_t ahead_s = 0;
    const char *end = zone_scan_offset(text, &ahead_s);

    *ahead_us = ahead_s * SECOND;
    return end && !*end;
}

/* Moves the column to the day of a new date. A log goes on to the next day rather than to the next
 * month, which settles the order of day and month. False if nothing does. */
static bool follow_date(struct datetime_column *column, int64_t day_as[2])
{
    int64_t steps[2];

    for (int order = 0; order < 2; order++) {
        if (column->started && !column->day_as[order])
            day_as[order] = 0;
        steps[order] = day_as[order] - column->day_as[order];
    }
    if (day_as[MONTH_FIRST] && day_as[DAY_FIRST] && steps[MONTH_FIRST] != steps[DAY_FIRST]) {
        if (!column->started)
            column->guessed = true;
        else if (llabs(steps[MONTH_FIRST]) == 1 || llabs(steps[DAY_FIRST]) == 1)
            day_as[llabs(steps[MONTH_FIRST]) == 1 ? DAY_FIRST : MONTH_FIRST] = 0;
        else
            return false;
    }
    if (!day_as[MONTH_FIRST] && !day_as[DAY_FIRST])
        return false;
    column->day += steps[day_as[MONTH_FIRST] ? MONTH_FIRST : DAY_FIRST];
    memcpy(column->day_as, day_as, sizeof column->day_as);
    return true;
}

int datetime_follow(struct datetime_column *column, const struct stamp *stamp, const char *text,
                    int64_t *us, struct errmsg *err)
{
    int64_t day_as[2] = {stamp->day_as[MONTH_FIRST], stamp->day_as[DAY_FIRST]};
    int64_t time = stamp->time_us - stamp->ahead_s * SECOND;

    if (column->started && column->zoned != stamp->zoned)
        return errmsg_set(err, "\"%.40s\" %s a time zone, unlike the rows before it", text,
                          stamp->zoned ? "has" : "lacks");
    if (stamp_dated(stamp) && !follow_date(column, day_as))
        return errmsg_set(err,
                          "in \"%.40s\" the day or the month may come first; write the "
                          "dates as YYYY-MM-DD",
                          text);
    if (!stamp_dated(stamp)) {
        column->guessed = true;
        column->day +=
            !column->started || (column->day - 1) * DAY + time < column->last_us - DAY / 2;
    }
    column->started = true;
    column->zoned = stamp->zoned;
    *us = column->last_us = (column->day - 1) * DAY + time;
    return 0;
}

int datetime_parse(struct datetime_column *column, const char *text, int64_t *us,
                   struct errmsg *err)
{
    struct stamp stamp;
    const char *end = stamp_scan(text, &stamp);

    if (!end || *end)
        return errmsg_set(err, "\"%.40s\" is not a time such as 2024-01-31T14:05:09.5", text);
    return datetime_follow(column, &stamp, text, us, err);
}
