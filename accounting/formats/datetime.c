#include "accounting/formats/datetime.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { MONTH_FIRST, DAY_FIRST };

bool datetime_like(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return strchr(text, ':') || (digits > 0 && text[digits] && strchr("-/", text[digits]));
}

/* The day since 1970 if text starts with such a date, and then moves *end past it; else 0. */
static int64_t scan_day(const char *text, const char *format, const char **end)
{
    struct tm date = {0};
    const char *after = strptime(text, format, &date);
    int day_of_month = date.tm_mday;

    if (!after || isdigit((unsigned char)*after) || date.tm_year < 70)
        return 0;

    time_t midnight = timegm(&date);

    if (date.tm_mday != day_of_month)
        return 0;
    *end = after;
    return midnight / (DAY / SECOND) + 1;
}

/* Fills both readings of the date, counted from 1. They are the same unless it is ambiguous. */
static const char *scan_date(const char *text, int64_t day_as[2])
{
    static const char *const plain[] = {
        "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d",  "%d.%m.%Y", "%d %b %Y",
        "%d-%b-%Y", "%b %d %Y", "%b %d, %Y", "%d.%m.%y", "%a, %d %b %Y",
    };
    static const char *const either[][2] = {
        {"%m/%d/%Y", "%d/%m/%Y"}, {"%m-%d-%Y", "%d-%m-%Y"}, {"%m/%d/%y", "%d/%m/%y"}};
    const char *end = text;

    for (size_t i = 0; i < COUNT_OF(plain) && end == text; i++)
        day_as[MONTH_FIRST] = day_as[DAY_FIRST] = scan_day(text, plain[i], &end);
    for (size_t i = 0; i < COUNT_OF(either) && end == text; i++) {
        for (int order = 0; order < 2; order++)
            day_as[order] = scan_day(text, either[i][order], &end);
    }
    return end;
}

bool datetime_parse_zone(const char *text, int64_t *ahead_us)
{
    bool named = strncasecmp(text, "UTC", 3) == 0 || strncasecmp(text, "GMT", 3) == 0;
    const char *sign = named ? text + 3 : text;
    const char *at = sign + 1;
    uint64_t hours;
    uint64_t minutes = 0;

    *ahead_us = 0;
    if (strcasecmp(text, "Z") == 0 || (named && !*sign))
        return true;
    if ((*sign != '+' && *sign != '-') || !scan_u64(&at, &hours))
        return false;
    if (at - sign == 5) {
        minutes = hours % 100;
        hours /= 100;
    } else if (*at == ':') {
        at++;
        scan_u64(&at, &minutes);
    }
    if (*at || hours > 14 || minutes > 59)
        return false;
    *ahead_us = (int64_t)(hours * 60 + minutes) * (*sign == '-' ? -MINUTE : MINUTE);
    return true;
}

static bool scan_time_of_day(const char **cursor, int64_t *us)
{
    const char *at = *cursor;
    uint64_t parts[3] = {0};
    double fraction = 0;
    int count = 0;

    while (count < 3 && scan_u64(&at, &parts[count]) && ++count < 3 && *at == ':')
        at++;
    if (count < 2 || at[-1] == ':' || parts[0] > 24 || parts[1] > 59 || parts[2] > 60)
        return false;
    if (count == 3 && (*at == '.' || *at == ',')) {
        for (int place = -1; isdigit((unsigned char)*++at); place--)
            fraction += (*at - '0') * pow(10, place);
    }
    at += strspn(at, " ");
    if (strncasecmp(at, "AM", 2) == 0 || strncasecmp(at, "PM", 2) == 0) {
        parts[0] = parts[0] % 12 + (toupper((unsigned char)*at) == 'P' ? 12 : 0);
        at += 2 + strspn(at + 2, " ");
    }
    *us = (int64_t)(parts[0] * 3600 + parts[1] * 60 + parts[2]) * SECOND + llround(fraction * 1e6);
    *cursor = at;
    return true;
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
        else if (steps[MONTH_FIRST] == 1 || steps[DAY_FIRST] == 1)
            day_as[steps[MONTH_FIRST] == 1 ? DAY_FIRST : MONTH_FIRST] = 0;
        else
            return false;
    }
    if (!day_as[MONTH_FIRST] && !day_as[DAY_FIRST])
        return false;
    column->day += steps[day_as[MONTH_FIRST] ? MONTH_FIRST : DAY_FIRST];
    memcpy(column->day_as, day_as, sizeof column->day_as);
    return true;
}

int datetime_parse(struct datetime_column *column, const char *text, int64_t *us,
                   struct errmsg *err)
{
    int64_t day_as[2];
    int64_t time = 0;
    int64_t ahead = 0;
    const char *at = scan_date(text, day_as);
    bool dated = at != text;

    at += strspn(at, "Tt _,");
    if (((*at || !dated) && !scan_time_of_day(&at, &time)) ||
        (*at && !datetime_parse_zone(at, &ahead)))
        return errmsg_set(err, "\"%.40s\" is not a time such as 2024-01-31T14:05:09.5", text);
    if (column->started && column->zoned != (*at != '\0'))
        return errmsg_set(err, "\"%.40s\" %s a time zone, unlike the rows before it", text,
                          *at ? "has" : "lacks");
    if (dated && !follow_date(column, day_as))
        return errmsg_set(err,
                          "in \"%.40s\" the day or the month may come first; write the "
                          "dates as YYYY-MM-DD",
                          text);
    if (!dated) {
        column->guessed = true;
        column->day +=
            !column->started || (column->day - 1) * DAY + time - ahead < column->last_us - DAY / 2;
    }
    column->started = true;
    column->zoned = *at != '\0';
    *us = column->last_us = (column->day - 1) * DAY + time - ahead;
    return 0;
}
