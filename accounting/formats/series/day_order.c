#include "accounting/formats/series/day_order.h"

#include "common/clock.h"
#include "common/util.h"

#include <stdlib.h>
#include <time.h>

/* With this many rows for each date, a series is finer than days. */
enum { ROWS_IN_A_DAY = 3 };

static struct tm date_of(int32_t day)
{
    time_t midnight = (time_t)(day - 1) * (DAY / SECOND);
    struct tm date = {0};

    gmtime_r(&midnight, &date);
    return date;
}

static bool a_month_apart(int32_t first, int32_t second)
{
    struct tm a = date_of(first);
    struct tm b = date_of(second);

    return a.tm_mday == b.tm_mday && abs(12 * (a.tm_year - b.tm_year) + a.tm_mon - b.tm_mon) == 1;
}

/* Whether in that order the dates go on day by day, or month by month. */
static bool is_regular(const struct periods *periods, enum day_order order)
{
    bool daily = true;
    bool monthly = true;
    size_t dates = 1;
    int32_t longest_span = 0;

    for (size_t i = 0; i < periods->count; i++) {
        const struct row_time *time = &periods->at[i].time;
        int32_t day = time->from.day_as[order];
        int32_t before = periods->at[i - (i > 0)].time.from.day_as[order];

        if (stamp_dated(&time->until))
            longest_span = MAX(longest_span, abs(time->until.day_as[order] - day));
        if (day == before)
            continue;
        dates++;
        daily &= abs(day - before) == 1;
        monthly = monthly && a_month_apart(day, before);
    }
    if (periods->count >= ROWS_IN_A_DAY * dates)
        return daily && longest_span <= 1;
    /* Two dates are no series. */
    return dates > 2 && (daily || monthly);
}

static bool fits(const struct row_time *time, enum day_order order)
{
    return time->from.day_as[order] &&
           (!stamp_dated(&time->until) || time->until.day_as[order] >= time->from.day_as[order]);
}

static int refuse_doubt(const struct period *row, const struct period_rules *rules,
                        struct errmsg *err)
{
    char readings[2][32];

    for (int order = 0; order < 2; order++) {
        const struct stamp *from = &row->time.from;
        const struct stamp *stamp = from->day_as[0] != from->day_as[1] ? from : &row->time.until;
        struct tm date = date_of(stamp->day_as[order]);

        strftime(readings[order], sizeof readings[order], "%F", &date);
    }
    return csv_fail_at(rules->csv, row->line, err,
                       "the date may be %s or %s, and the other rows do not settle it; give "
                       "--dates=day-first or --dates=month-first",
                       readings[DAY_FIRST], readings[MONTH_FIRST]);
}

int day_order_settle(const struct periods *periods, const struct period_rules *rules,
                     struct errmsg *err)
{
    static const char *const names[] = {"month", "day"};
    const struct period *doubtful = NULL;
    long against[2] = {0, 0};
    enum day_order order = rules->order;

    for (EACH_OF(row, periods->at, periods->count)) {
        const struct row_time *time = &row->time;

        if (!fits(time, MONTH_FIRST) && !fits(time, DAY_FIRST))
            return csv_fail_at(rules->csv, row->line, err, "the row ends before it begins");
        for (int i = 0; i < 2; i++)
            against[i] = against[i] || fits(time, (enum day_order)i) ? against[i] : row->line;
        if (!doubtful && (time->from.day_as[0] != time->from.day_as[1] ||
                          time->until.day_as[0] != time->until.day_as[1]))
            doubtful = row;
    }
    if (!doubtful)
        return DAY_FIRST;
    if (against[MONTH_FIRST] && against[DAY_FIRST])
        return csv_fail_at(rules->csv, against[DAY_FIRST], err,
                           "the date has the month first, but that on line %ld has the day first",
                           against[MONTH_FIRST]);
    if (order != EITHER_FIRST && against[order])
        return csv_fail_at(rules->csv, against[order], err,
                           "the date does not have the %s first, as --dates says", names[order]);
    if (against[MONTH_FIRST] || against[DAY_FIRST])
        order = against[MONTH_FIRST] ? DAY_FIRST : MONTH_FIRST;
    if (order == EITHER_FIRST && is_regular(periods, DAY_FIRST) != is_regular(periods, MONTH_FIRST))
        order = is_regular(periods, DAY_FIRST) ? DAY_FIRST : MONTH_FIRST;
    if (order == EITHER_FIRST && (rules->traits & TITLE_DAY_FIRST))
        order = DAY_FIRST;
    if (order == EITHER_FIRST)
        return refuse_doubt(doubtful, rules, err);
    add_note(rules->notes, "The dates have the %s first.", names[order]);
    return (int)order;
}
