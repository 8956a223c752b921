#include "accounting/formats/sacct_time.h"

#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

enum { ZONE_SIZE = 16, DAYS_TO_1970 = 25569 };

struct shown_time {
    struct tm shown;
    char zone[ZONE_SIZE]; /* as in CEST or +0200, or empty */
};

/* Reads a date and a time of day by strptime()'s formats, with any separator between them. */
static const char *scan_with(const char *text, const char *date_format, struct tm *shown)
{
    static const char *const clocks[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H-%M-%S",
                                         "%H.%M.%S",    "%H_%M_%S", "%H:%M",    "%Hh%M"};
    struct tm date = {0};
    const char *at = strptime(text, date_format, &date);
    struct tm checked = date;

    if (!at || isdigit((unsigned char)*at) || date.tm_year < 70 || timegm(&checked) < 0 ||
        checked.tm_mday != date.tm_mday)
        return NULL;
    at += strspn(at, "Tt _,-:@./");
    for (size_t i = 0; i <= COUNT_OF(clocks); i++) {
        size_t digits = strspn(at, "0123456789");
        const char *format = i < COUNT_OF(clocks) ? clocks[i]
                             : digits == 6        ? "%H%M%S"
                             : digits == 4        ? "%H%M"
                                                  : NULL;

        *shown = date;

        const char *end = format ? strptime(at, format, shown) : NULL;

        if (end)
            return end + (*end == '.' || *end == ',' ? 1 + strspn(end + 1, "0123456789") : 0);
    }
    return NULL;
}

static bool take_zone(const char *rest, struct shown_time *stamp)
{
    return rest && format_into(stamp->zone, ZONE_SIZE, "%s", rest + strspn(rest, " "));
}

/* As %c and date(1) print it, with the year last and perhaps a zone before that. */
static bool scan_year_last(const char *text, struct shown_time *stamp)
{
    const char *at = strptime(text, "%b %d %H:%M:%S ", &stamp->shown);
    size_t zone = at && strchr(at, ' ') ? strcspn(at, " ") : 0;
    const char *end = at ? strptime(at + zone, " %Y", &stamp->shown) : NULL;

    return end && !*end && stamp->shown.tm_year >= 70 &&
           format_into(stamp->zone, ZONE_SIZE, "%.*s", (int)zone, at);
}

/* A spreadsheet may save a time as its count of days since 30 December 1899. */
static bool scan_serial(const char *text, struct shown_time *stamp)
{
    double days;

    return strspn(text, "0123456789") == 5 && text[5] == '.' && scan_decimal(&text, &days) &&
           !*text && days > DAYS_TO_1970 &&
           gmtime_r(&(time_t){llround((days - DAYS_TO_1970) * 86400)}, &stamp->shown);
}

static bool scan_stamp(const char *text, enum sacct_date_order order, struct shown_time *stamp)
{
    static const char *const plain[] = {"%Y-%m-%d",  "%Y/%m/%d", "%Y.%m.%d", "%Y_%m_%d",
                                        "%d.%m.%Y",  "%d.%m.%y", "%d %b %Y", "%d-%b-%Y",
                                        "%d-%b-%y",  "%d/%b/%Y", "%d%b%Y",   "%b %d %Y",
                                        "%b %d, %Y", "%Y-%b-%d", "%Y %b %d"};
    static const char *const either[][2] = {
        {"%m/%d/%Y", "%d/%m/%Y"}, {"%m-%d-%Y", "%d-%m-%Y"}, {"%m/%d/%y", "%d/%m/%y"}};
    const char *after_weekday = strptime(text, "%a", &(struct tm){0});
    size_t digits = strspn(text, "0123456789");
    char spaced[80];

    *stamp = (struct shown_time){0};
    if (after_weekday)
        text = after_weekday + strspn(after_weekday, ", ");
    if (digits == 8 || digits == 12 || digits == 14) {
        format_into(spaced, sizeof spaced, "%.4s-%.2s-%.2s %s", text, text + 4, text + 6, text + 8);
        text = spaced;
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++) {
        if (take_zone(scan_with(text, plain[i], &stamp->shown), stamp))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(either) && order != SACCT_ORDER_UNKNOWN; i++) {
        if (take_zone(scan_with(text, either[i][order == SACCT_DAY_FIRST], &stamp->shown), stamp))
            return true;
    }
    return scan_year_last(text, stamp) || scan_serial(text, stamp);
}

bool sacct_time_needs_order(const char *text)
{
    struct shown_time day_first;
    struct shown_time month_first;

    return strspn(text, "0123456789") <= 2 && scan_stamp(text, SACCT_DAY_FIRST, &day_first) &&
           scan_stamp(text, SACCT_MONTH_FIRST, &month_first) &&
           day_first.shown.tm_mon != month_first.shown.tm_mon;
}

enum sacct_date_order sacct_time_order(const char *text)
{
    struct shown_time stamp;

    if (strspn(text, "0123456789") > 2)
        return SACCT_ORDER_UNKNOWN;

    bool day_first = scan_stamp(text, SACCT_DAY_FIRST, &stamp);

    if (day_first == scan_stamp(text, SACCT_MONTH_FIRST, &stamp))
        return SACCT_ORDER_UNKNOWN;
    return day_first ? SACCT_DAY_FIRST : SACCT_MONTH_FIRST;
}

static bool is_called(int64_t seconds, const char *zone)
{
    struct tm local;

    return localtime_r(&(time_t){seconds}, &local) && strcmp(local.tm_zone, zone) == 0;
}

/* A name such as CST stands for several zones, so it must be that of the local one. */
static int choose_by_name(const char *text, const char *zone, struct moment *moment,
                          struct errmsg *err)
{
    if (is_called(moment->early, zone))
        moment->late = moment->early;
    else if (is_called(moment->late, zone))
        moment->early = moment->late;
    else
        return errmsg_set(err,
                          "\"%.40s\" ends in \"%s\", which is not the local zone; name the zone, "
                          "as in --zone=Europe/Berlin",
                          text, zone);
    return 1;
}

int sacct_time_parse(const char *text, enum sacct_date_order order, struct moment *moment,
                     struct errmsg *err)
{
    struct shown_time stamp;
    uint64_t seconds;
    int64_t ahead_us;
    char plain[32];

    if (strlen(text) >= 9 && parse_u64(text, &seconds) && seconds <= UINT32_MAX) {
        *moment = (struct moment){(int64_t)seconds, (int64_t)seconds};
        return 0;
    }
    if (order == SACCT_ORDER_UNKNOWN && sacct_time_needs_order(text))
        return errmsg_set(
            err,
            "in \"%.40s\" the day or the month may come first, and no other date settles it; give "
            "--dates=day-first or --dates=month-first, or write the dates as YYYY-MM-DD",
            text);
    if (*text == '#')
        return errmsg_set(err, "the column is too narrow for its times; run sacct with -P");
    if (!scan_stamp(text, order == SACCT_ORDER_UNKNOWN ? SACCT_DAY_FIRST : order, &stamp)) {
        if (sacct_time_order(text) != SACCT_ORDER_UNKNOWN)
            return errmsg_set(err,
                              "\"%.40s\" does not have the %s first, as the file's other dates do",
                              text, order == SACCT_DAY_FIRST ? "day" : "month");
        return errmsg_set(err,
                          "\"%.40s\" is not a whole time, with a year, a month, a day and a time "
                          "of day; run sacct with SLURM_TIME_FORMAT=%%s",
                          text);
    }
    if (datetime_parse_zone(stamp.zone, &ahead_us)) {
        moment->early = moment->late = timegm(&stamp.shown) - ahead_us / 1000000;
        return 0;
    }
    strftime(plain, sizeof plain, "%Y-%m-%dT%H:%M:%S", &stamp.shown);
    if (moment_parse(plain, moment, err) < 0)
        return errmsg_set(err,
                          "the local clocks never showed %.40s; if sacct ran in another zone, name "
                          "it, as in --zone=UTC",
                          text);
    return stamp.zone[0] ? choose_by_name(text, stamp.zone, moment, err) : 1;
}
