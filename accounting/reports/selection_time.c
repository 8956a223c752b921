/* selection_time.c - times and durations as Slurm's commands take them */
#include "accounting/reports/selection.h"

#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool skip(const char **cursor, const char *word)
{
    if (strncasecmp(*cursor, word, strlen(word)) != 0)
        return false;
    *cursor += strlen(word);
    return true;
}

/* Reads from `least` to `most` digits. */
static bool scan_digits(const char **cursor, size_t least, size_t most, int *value)
{
    size_t count = MIN(strspn(*cursor, "0123456789"), most);

    *value = 0;
    for (size_t i = 0; i < count; i++)
        *value = *value * 10 + (*(*cursor)++ - '0');
    return count >= least;
}

/* What follows "now". */
static bool parse_offset(const char *text, time_t *moment)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {
        {"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", 86400}, {"weeks", 604800}};
    int sign = *text == '-' ? -1 : 1;
    int count;

    if (!*text)
        return true;
    if ((!skip(&text, "-") && !skip(&text, "+")) || !scan_digits(&text, 1, 9, &count))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        /* No unit is seconds; "m" alone could be months. */
        if (strncasecmp(text, units[i].name, strlen(text)) == 0 && strcasecmp(text, "m") != 0) {
            *moment += (time_t)sign * count * units[i].seconds;
            return true;
        }
    }
    return false;
}

static bool parse_clock(const char *text, struct tm *when)
{
    if (!scan_digits(&text, 1, 2, &when->tm_hour) || !skip(&text, ":") ||
        !scan_digits(&text, 2, 2, &when->tm_min) ||
        (skip(&text, ":") && !scan_digits(&text, 2, 2, &when->tm_sec)))
        return false;
    text += strspn(text, " ");

    bool afternoon = skip(&text, "PM");

    if (afternoon || skip(&text, "AM")) {
        if (when->tm_hour < 1 || when->tm_hour > 12)
            return false;
        when->tm_hour = when->tm_hour % 12 + (afternoon ? 12 : 0);
    }
    return !*text && when->tm_hour < 24 && when->tm_min < 60 && when->tm_sec < 60;
}

static bool scan_iso_date(const char **cursor, struct tm *when)
{
    const char *text = *cursor;
    int year;
    int month;
    int day;

    if (!scan_digits(&text, 4, 4, &year) || !skip(&text, "-") ||
        !scan_digits(&text, 1, 2, &month) || !skip(&text, "-") || !scan_digits(&text, 1, 2, &day))
        return false;
    when->tm_year = year - 1900;
    when->tm_mon = month - 1;
    when->tm_mday = day;
    *cursor = text;
    return true;
}

/* MMDD[YY], MM/DD[/YY] or MM.DD[.YY]. */
static bool scan_short_date(const char **cursor, struct tm *when)
{
    size_t digits = strspn(*cursor, "0123456789");
    bool packed = digits == 4 || digits == 6;
    const char *mark = packed ? "" : (*cursor)[digits] == '.' ? "." : "/";
    int number;

    if (!scan_digits(cursor, 1, 2, &number) || !skip(cursor, mark) ||
        !scan_digits(cursor, 1, 2, &when->tm_mday))
        return false;
    when->tm_mon = number - 1;
    if (packed ? digits == 4 : !skip(cursor, mark))
        return true;
    if (!scan_digits(cursor, 2, 2, &number))
        return false;
    when->tm_year = 100 + number;
    return true;
}

static bool date_exists(const struct tm *when)
{
    struct tm noon = {
        .tm_year = when->tm_year, .tm_mon = when->tm_mon, .tm_mday = when->tm_mday, .tm_hour = 12};

    timegm(&noon);
    return noon.tm_mon == when->tm_mon && noon.tm_mday == when->tm_mday;
}

static bool parse_calendar(const char *text, struct tm *when)
{
    static const struct {
        const char *name;
        int hour;
    } words[] = {{"today", 0},      {"midnight", 0}, {"tomorrow", 24}, {"noon", 12},
                 {"elevenses", 11}, {"fika", 15},    {"teatime", 16}};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i].name) == 0) {
            when->tm_hour = words[i].hour;
            return true;
        }
    }
    if (text[strspn(text, "0123456789")] == ':')
        return parse_clock(text, when);
    if ((!scan_iso_date(&text, when) && !scan_short_date(&text, when)) || !date_exists(when))
        return false;
    return !*text || (strchr("Tt- ", *text) && parse_clock(text + 1, when));
}

static int refuse_time(const char *text, struct errmsg *err)
{
    size_t length = strlen(text);
    const char *rest = text;
    char guess[64] = "";
    struct tm when = {0};
    int count;

    if (text_distance(text, "yesterday") <= 2) {
        format_into(guess, sizeof guess, "now-1days");
    } else if (length >= 9 && length == strspn(text, "0123456789")) {
        format_into(guess, sizeof guess, "uts%.20s", text);
    } else if (length == 8 && length == strspn(text, "0123456789")) {
        format_into(guess, sizeof guess, "%.4s-%.2s-%.2s", text, text + 4, text + 6);
    } else if (skip(&rest, "now-") && scan_digits(&rest, 1, 4, &count)) {
        char unit[16];

        if (skip(&rest, "mo") || skip(&rest, "y"))
            format_into(guess, sizeof guess, "now-%ddays", count * (rest[-1] == 'y' ? 365 : 30));
        else if (nearest_word(rest, "seconds,minutes,hours,days,weeks", unit, sizeof unit))
            format_into(guess, sizeof guess, "now-%d%s", count, unit);
    } else if (scan_iso_date(&rest, &when) && !date_exists(&when)) {
        return errmsg_set(err, "Invalid time specification: %.60s; there is no such day", text);
    } else if (length > 1 && text[length - 1] == 'Z') {
        return errmsg_set(err, "Invalid time specification: %.60s; times are local, as in %.*s",
                          text, (int)MIN(length - 1, (size_t)60), text);
    } else {
        nearest_word(text, "now,today,midnight,tomorrow,noon,elevenses,fika,teatime", guess,
                     sizeof guess);
    }
    if (guess[0])
        return errmsg_set(err, "Invalid time specification: %.60s; did you mean %s?", text, guess);
    return errmsg_set(err,
                      "Invalid time specification: %.60s; write it as 2026-11-30, "
                      "2026-11-30T14:00, 14:00 or now-2days",
                      text);
}

int parse_time(const char *text, time_t now, time_t *moment, struct errmsg *err)
{
    const char *rest = text;
    struct tm when;
    uint64_t epoch = 0;
    bool good;

    localtime_r(&now, &when);
    when.tm_hour = when.tm_min = when.tm_sec = 0;
    when.tm_isdst = -1;
    if (skip(&rest, "now")) {
        *moment = now;
        good = parse_offset(rest, moment);
    } else if (skip(&rest, "uts")) {
        good = parse_u64(rest, &epoch) && epoch <= UINT32_MAX;
        *moment = (time_t)epoch;
    } else {
        good = parse_calendar(text, &when);
        *moment = mktime(&when);
    }
    if (!good)
        return refuse_time(text, err);
    *moment = MIN(MAX(*moment, 0), (time_t)UINT32_MAX * 2);
    return 0;
}

bool parse_slurm_duration(const char *text, int64_t *seconds)
{
    int parts[3] = {0};
    int days = -1;
    int count = 0;

    if (strchr(text, '-') && (!scan_digits(&text, 1, 6, &days) || !skip(&text, "-")))
        return false;
    do {
        if (!scan_digits(&text, 1, 9, &parts[count++]))
            return false;
    } while (count < 3 && skip(&text, ":"));
    if (days < 0 && count < 3)
        *seconds = (int64_t)parts[0] * 60 + parts[1];
    else
        *seconds = (((int64_t)MAX(days, 0) * 24 + parts[0]) * 60 + parts[1]) * 60 + parts[2];
    return !*text;
}

static time_t month_start(int year, int month)
{
    return mktime(&(struct tm){.tm_year = year, .tm_mon = month, .tm_mday = 1, .tm_isdst = -1});
}

int parse_month(const char *text, time_t now, time_t *since, time_t *until, struct errmsg *err)
{
    const char *rest = text;
    struct tm when;
    int year;
    int month;

    localtime_r(&now, &when);
    if (skip(&rest, "this") || skip(&rest, "last")) {
        when.tm_mon -= strcasecmp(text, "last") == 0;
    } else if (scan_digits(&rest, 4, 4, &year) && skip(&rest, "-") &&
               scan_digits(&rest, 1, 2, &month) && year >= 1970 && month >= 1 && month <= 12) {
        when.tm_year = year - 1900;
        when.tm_mon = month - 1;
    } else {
        rest = "?";
    }
    *since = month_start(when.tm_year, when.tm_mon);
    *until = month_start(when.tm_year, when.tm_mon + 1);
    return *rest ? errmsg_set(err, "\"%.40s\" is not a month; write 2026-11, this or last", text)
                 : 0;
}

int parse_year(const char *text, time_t now, time_t *since, time_t *until, struct errmsg *err)
{
    const char *rest = text;
    struct tm when;
    int year;

    localtime_r(&now, &when);
    if (skip(&rest, "this") || skip(&rest, "last"))
        when.tm_year -= strcasecmp(text, "last") == 0;
    else if (scan_digits(&rest, 4, 4, &year) && year >= 1970)
        when.tm_year = year - 1900;
    else
        rest = "?";
    *since = month_start(when.tm_year, 0);
    *until = month_start(when.tm_year + 1, 0);
    return *rest ? errmsg_set(err, "\"%.40s\" is not a year; write 2026, this or last", text) : 0;
}

void use_time_zone(const char *name)
{
    if (name && name[0])
        setenv("TZ", name, 1);
    tzset();
}
