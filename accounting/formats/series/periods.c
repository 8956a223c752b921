#include "accounting/formats/series/periods.h"

#include "accounting/formats/series/day_order.h"
#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* The hour that comes twice is looked for among this many rows. */
enum { NEARBY_ROWS = 300 };

#define OTHER_ZONE "if the file's times are in another zone, name it with --zone"

struct settling {
    struct period *rows;
    size_t count;
    const struct period_rules *rules;
    enum day_order order;
    bool ending;
    bool newest_first;
};

const char *period_text(const struct period *period, char text[TITLE_SIZE])
{
    time_t shown = period->shown_s;
    struct tm clock = {0};

    gmtime_r(&shown, &clock);
    strftime(text, TITLE_SIZE, period->dated ? "%F" : "%FT%R", &clock);
    return text;
}

static int64_t midnight_of(const struct settling *all, const struct stamp *stamp)
{
    return (int64_t)(stamp->day_as[all->order] - 1) * DAY_S;
}

static bool is_blank(const struct period *row)
{
    return isnan(row->values[RATE_PRICE]) && isnan(row->values[RATE_PUE]) &&
           isnan(row->values[RATE_INTENSITY]);
}

/* 04:00-05:00 may be a time and its zone. It is a span if every row looks like one. */
static void settle_dashes(struct settling *all)
{
    for (EACH_OF(row, all->rows, all->count)) {
        const struct stamp *from = &row->time.from;
        int64_t length = (DAY_S - from->ahead_s - from->time_us / SECOND) % DAY_S;

        if (!row->time.until.timed && !(from->zoned && from->ahead_s <= 0 && length > 0 &&
                                        length <= HOUR_S && all->count > 1))
            return;
    }
    for (EACH_OF(row, all->rows, all->count)) {
        if (row->time.until.timed)
            continue;
        row->time.until =
            (struct stamp){.timed = true, .time_us = -row->time.from.ahead_s * SECOND};
        row->time.from.zoned = false;
        row->time.from.ahead_s = 0;
    }
}

/* A spreadsheet's whole number is midnight beside a row with a time of day, and else a date. */
static void settle_midnights(struct settling *all)
{
    for (size_t i = 0; i < all->count; i++) {
        struct row_time *time = &all->rows[i].time;

        for (size_t j = i - (i > 0); j <= i + 1 && j < all->count && time->from.from_number; j++) {
            const struct stamp *other = &all->rows[j].time.from;

            time->from.timed |=
                other->time_us > 0 && abs(other->day_as[0] - time->from.day_as[0]) <= 1;
        }
        time->until.timed |= time->until.from_number && time->from.timed;
    }
}

/* Times from 01:00 to 24:00 are ends, as hours from 1 to 24 are. */
static bool times_are_ends(const struct settling *all)
{
    bool has_24 = false;

    for (EACH_OF(row, all->rows, all->count)) {
        if (!row->time.from.timed || row->time.from.time_us == 0 || row->time.until.timed)
            return false;
        has_24 |= row->time.from.time_us == DAY;
    }
    return has_24;
}

/* The first moment at which the clocks showed that, or at which they skipped it. */
static int64_t first_moment(int64_t shown_s)
{
    struct moment moment;

    return zone_place(shown_s, &moment) ? moment.early : MAX(moment.early, moment.late);
}

/* The rows of one day that have a number. */
struct numbered_day {
    size_t first;
    size_t end;
    int64_t midnight; /* as shown */
    int least;
    int most;
    int last_with_value;
    bool repeats;
    bool fills_skipped[2]; /* counted from 0 or from 1, an hour with a value is a skipped one */
};

static struct numbered_day survey_day(const struct settling *all, size_t first)
{
    struct numbered_day day = {first, first, midnight_of(all, &all->rows[first].time.from),
                               .least = INT32_MAX};
    bool short_day = first_moment(day.midnight + DAY_S) - first_moment(day.midnight) < DAY_S;
    struct moment moment;

    for (; day.end < all->count && all->rows[day.end].time.number >= 0 &&
           midnight_of(all, &all->rows[day.end].time.from) == day.midnight;
         day.end++) {
        const struct period *row = &all->rows[day.end];
        int number = row->time.number;

        day.repeats |= day.end > first && number == row[-1].time.number;
        day.least = MIN(day.least, number);
        day.most = MAX(day.most, number);
        day.last_with_value = MAX(day.last_with_value, is_blank(row) ? 0 : number);
        for (int from = 0; from < 2 && short_day && !is_blank(row); from++)
            day.fills_skipped[from] |=
                !zone_place(day.midnight + (int64_t)(number - from) * HOUR_S, &moment);
    }
    return day;
}

/* The length of a period, if a whole day has that many; else 0. */
static int length_of(int periods)
{
    static const int lengths[] = {HOUR_S, 2 * QUARTER_S, QUARTER_S, 5 * MINUTE_S};

    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        if (abs(periods * lengths[i] - DAY_S) <= HOUR_S)
            return lengths[i];
    }
    return 0;
}

/* Counted from 1, a day of 23 or 25 hours has its periods in a row, or else by the clock. */
static int place_day(struct settling *all, const struct numbered_day *day, int first_number,
                     int length, struct errmsg *err)
{
    const struct stamp *date = &all->rows[day->first].time.from;
    int64_t start = date->zoned ? day->midnight - date->ahead_s : first_moment(day->midnight);
    int64_t day_s = date->zoned ? DAY_S : first_moment(day->midnight + DAY_S) - start;
    int64_t last_s = (int64_t)(day->last_with_value - first_number + 1) * length;
    bool in_a_row = day_s < DAY_S   ? last_s <= day_s && (length < HOUR_S || day->fills_skipped[1])
                    : day_s > DAY_S ? !day->repeats
                                    : true;

    if (first_number == 0 && length == HOUR_S)
        in_a_row = day_s > DAY_S && last_s == day_s;
    for (EACH_OF(row, all->rows + day->first, day->end - day->first)) {
        int64_t since = (int64_t)(row->time.number - first_number) * length;
        bool odd = since >= day_s || (day_s > DAY_S && last_s == DAY_S);

        if (since < 0 || (in_a_row && odd && !is_blank(row)))
            return csv_fail_at(
                all->rules->csv, row->line, err,
                "this day has %d hours, and its rows are numbered from %d to %d; " OTHER_ZONE,
                (int)(day_s / HOUR_S), day->least, day->most);
        row->time.from.timed = row->time.until.timed = true;
        row->time.from.time_us = since * SECOND;
        row->time.until.time_us = (since + length) * SECOND;
        /* A sheet with a row for hour 25 leaves it blank on other days. */
        if (is_blank(row) && since >= (in_a_row ? day_s : DAY_S))
            row->line = 0;
        if (!in_a_row)
            continue;
        row->time.from.zoned = true;
        row->time.from.ahead_s = (int32_t)(day->midnight - start);
    }
    return 0;
}

static int settle_numbers(struct settling *all, struct errmsg *err)
{
    bool periods = all->rules->traits & TITLE_PERIODS;
    int least = INT32_MAX;
    int most = -1;
    long line = 0;
    bool from_1 = periods;

    for (size_t i = 0; i < all->count; i++) {
        if (all->rows[i].time.number < 0)
            continue;

        struct numbered_day day = survey_day(all, i);

        line = line ? line : all->rows[i].line;
        least = MIN(least, day.least);
        most = MAX(most, day.most);
        from_1 |= day.most >= 24 || day.fills_skipped[0];
        i = day.end - 1;
    }
    if (most < 0)
        return 0;

    int first = all->rules->first_hour >= 0 ? all->rules->first_hour : least > 0;
    int length = length_of(most - first + 1);

    if (all->rules->first_hour < 0 && least > 0 && !from_1)
        return csv_fail_at(all->rules->csv, line, err,
                           "the hours go from %d to %d, so hour %d may begin at %02d:00 or at "
                           "%02d:00; give --first-hour=0 or --first-hour=1",
                           least, most, least, least, least - 1);
    if (!length && most < 24 && (!periods || all->ending || all->rules->first_hour >= 0))
        length = HOUR_S;
    if (!length)
        return csv_fail_at(all->rules->csv, line, err,
                           "the periods go up to %d, which does not show how long each is; load "
                           "whole days",
                           most);
    add_note(all->rules->notes, "The %s of each day are numbered from %d, which begins at 00:00.",
             length == HOUR_S ? "hours" : "periods", first);
    all->ending = false;

    bool finest_seen = false;

    for (size_t i = 0; i < all->count; i++) {
        if (all->rows[i].time.number < 0)
            continue;

        struct numbered_day day = survey_day(all, i);
        int own = length_of(day.most - first + 1);

        /* A market may go over to shorter periods within the file. */
        finest_seen |= own == length;
        if (place_day(all, &day, first, own && finest_seen == all->newest_first ? own : length,
                      err) < 0)
            return -1;
        i = day.end - 1;
    }
    return 0;
}

/* Of a time that comes twice, the first in the file's own direction is meant first. */
static int64_t choose_moment(const struct settling *all, size_t index, struct moment moment)
{
    for (size_t back = 1; back <= MIN(index, (size_t)NEARBY_ROWS); back++) {
        const struct period *other = &all->rows[index - back];

        if (other->shown_s == all->rows[index].shown_s)
            return other->from_s == moment.early ? moment.late : moment.early;
    }
    return (index ? all->rows[index - 1].from_s >= moment.late : all->newest_first) ? moment.late
                                                                                    : moment.early;
}

static int place_start(struct settling *all, size_t index, struct errmsg *err)
{
    struct period *row = &all->rows[index];
    const struct stamp *from = &row->time.from;
    struct moment moment;
    char text[TITLE_SIZE];

    row->dated = !from->timed;
    row->shown_s = midnight_of(all, from) + from->time_us / SECOND;
    if (from->zoned || row->dated) {
        row->from_s = from->zoned ? row->shown_s - from->ahead_s : first_moment(row->shown_s);
        return 0;
    }
    /* An end is on the clock of the period that it ends. */
    if (all->ending && zone_place(row->shown_s - 1, &moment)) {
        moment = (struct moment){moment.early + 1, moment.late + 1};
    } else if (!zone_place(row->shown_s, &moment)) {
        if (!is_blank(row))
            return csv_fail_at(all->rules->csv, row->line, err,
                               "the clocks skipped %s; " OTHER_ZONE, period_text(row, text));
        row->line = 0;
    }
    row->from_s = moment.early == moment.late ? moment.early : choose_moment(all, index, moment);
    return 0;
}

/* Whether an end that is a date is the last day of its period, or the first day after it. */
static bool ends_are_last_days(const struct settling *all)
{
    bool only_firsts = true;

    for (size_t i = 0; i < all->count; i++) {
        const struct row_time *time = &all->rows[i].time;
        time_t end = midnight_of(all, &time->until);
        struct tm date = {0};

        if (!stamp_dated(&time->until) || time->until.timed)
            continue;
        if (time->until.day_as[all->order] == time->from.day_as[all->order])
            return true;
        if (i + 1 < all->count && all->rows[i + 1].shown_s == end)
            return false;
        gmtime_r(&end, &date);
        only_firsts &= date.tm_mday == 1 && !time->until.whole_month;
    }
    return !only_firsts;
}

static int64_t end_of(const struct settling *all, const struct period *row, bool last_days)
{
    const struct stamp *until = &row->time.until;
    int64_t shown = midnight_of(all, stamp_dated(until) ? until : &row->time.from);
    int64_t ahead = row->shown_s - row->from_s;
    struct moment moment;

    if (!until->timed) {
        struct tm date = {0};

        gmtime_r(&(time_t){shown}, &date);
        *(until->whole_month ? &date.tm_mon : &date.tm_mday) += last_days;
        return first_moment(timegm(&date));
    }
    shown += until->time_us / SECOND;
    /* 00:59 and 00:59:59 are the last minute and second of a period. */
    if (shown % QUARTER_S >= QUARTER_S - MINUTE_S && shown - row->shown_s > MINUTE_S)
        shown += QUARTER_S - shown % QUARTER_S;
    if (until->zoned && stamp_dated(until))
        return shown - until->ahead_s;
    if (shown > row->shown_s && shown - row->shown_s <= HOUR_S)
        return shown - ahead;
    if (!row->time.from.zoned && zone_place(shown, &moment) && moment.late > row->from_s)
        return moment.early > row->from_s ? moment.early : moment.late;
    if (!stamp_dated(until) && shown <= row->shown_s)
        shown += DAY_S;
    return row->time.from.zoned ? shown - ahead : first_moment(shown);
}

static int by_start(const void *a, const void *b)
{
    const struct period *first = a;
    const struct period *second = b;

    if (first->from_s != second->from_s)
        return first->from_s < second->from_s ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

static bool has_same_values(const struct period *a, const struct period *b)
{
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        if (a->values[rate] != b->values[rate] &&
            !(isnan(a->values[rate]) && isnan(b->values[rate])))
            return false;
    }
    return true;
}

/* Also leaves out the rows whose line has been set to 0. */
static int sort_rows(struct settling *all, struct errmsg *err)
{
    size_t kept = 0;
    size_t repeats = 0;
    char text[TITLE_SIZE];

    qsort(all->rows, all->count, sizeof *all->rows, by_start);
    for (EACH_OF(row, all->rows, all->count)) {
        if (row->line == 0)
            continue;
        if (kept == 0 || row->from_s != all->rows[kept - 1].from_s)
            all->rows[kept++] = *row;
        else if (has_same_values(row, &all->rows[kept - 1]))
            repeats++;
        else
            return csv_fail_at(all->rules->csv, row->line, err,
                               "%s is also on line %ld, with another value; if the file has "
                               "several series, choose one with --series",
                               period_text(row, text), all->rows[kept - 1].line);
    }
    if (repeats)
        add_note(all->rules->notes, "Rows that repeat another are left out: %zu.", repeats);
    all->count = kept;
    return 0;
}

/* A period is as long as the step before it, unless rows are missing there. */
static int turn_ends_into_starts(struct settling *all, struct errmsg *err)
{
    int64_t last_length = 0;

    for (size_t i = 0; i < all->count; i++) {
        struct period *row = &all->rows[i];
        int64_t before = i > 0 ? row->from_s - row[-1].until_s : INT64_MAX;
        int64_t after = i + 1 < all->count ? row[1].from_s - row->from_s : INT64_MAX;
        int64_t length = before == last_length ? before : MIN(before, after);

        if (last_length)
            length = MIN(length, before == after ? length : last_length);
        if (length > HOUR_S)
            return csv_fail_at(all->rules->csv, row->line, err,
                               "the file gives only the end of each period, and its rows do not "
                               "show when this one begins; add a column from");
        row->until_s = row->from_s;
        row->from_s -= last_length = length;
        row->shown_s -= length;
    }
    add_note(all->rules->notes, "The time of each row is the end of its period.");
    return 0;
}

static int place_ends(struct settling *all, struct errmsg *err)
{
    bool last_days = ends_are_last_days(all);
    bool any_date = false;

    for (size_t i = 0; i < all->count; i++) {
        struct period *row = &all->rows[i];

        if (!row->time.until.timed && !stamp_dated(&row->time.until))
            continue;
        any_date |= !row->time.until.timed;
        row->until_s = end_of(all, row, last_days);
        if (row->until_s <= row->from_s)
            return csv_fail_at(all->rules->csv, row->line, err, "the row ends before it begins");
        if (i + 1 < all->count && row->until_s > row[1].from_s)
            return csv_fail_at(all->rules->csv, row->line, err,
                               "the row ends after that on line %ld begins", row[1].line);
    }
    if (any_date)
        add_note(all->rules->notes, "A date in the column of ends is the %s.",
                 last_days ? "last day of its period" : "first day after its period");
    return 0;
}

int periods_settle(struct periods *periods, const struct period_rules *rules, struct errmsg *err)
{
    struct settling all = {periods->at, periods->count, rules, .ending = rules->ending};
    int order = day_order_settle(periods, rules, err);

    if (order < 0)
        return -1;
    all.order = (enum day_order)order;

    const struct stamp *first = &all.rows[0].time.from;
    const struct stamp *last = &all.rows[all.count - 1].time.from;

    all.newest_first = midnight_of(&all, first) + first->time_us / SECOND >
                       midnight_of(&all, last) + last->time_us / SECOND;
    settle_midnights(&all);
    settle_dashes(&all);
    all.ending |= times_are_ends(&all);
    if (settle_numbers(&all, err) < 0)
        return -1;
    for (size_t i = 0; i < all.count; i++) {
        if (place_start(&all, i, err) < 0)
            return -1;
    }
    if (sort_rows(&all, err) < 0)
        return -1;
    periods->count = all.count;
    return all.ending ? turn_ends_into_starts(&all, err) : place_ends(&all, err);
}
