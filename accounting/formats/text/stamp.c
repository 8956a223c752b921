#include "accounting/formats/text/stamp.h"

#include "accounting/formats/text/zone.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { NAME_SIZE = 16 };

/* In English, German, French, Spanish, Italian and Dutch, without the letters beyond ASCII. */
static const char *const months[] = {
    "january,januar,janvier,enero,gennaio,januari,jnner",
    "february,februar,fvrier,fevrier,febrero,febbraio,februari",
    "march,mrz,marz,mars,marzo,maart,mrt",
    "april,avril,abril,aprile",
    "may,mai,mayo,maggio,mei",
    "june,juni,juin,junio,giugno",
    "july,juli,juillet,julio,luglio",
    "august,aot,aout,agosto,augustus",
    "september,septembre,septiembre,settembre",
    "october,oktober,octobre,octubre,ottobre",
    "november,novembre,noviembre",
    "december,dezember,dcembre,decembre,diciembre,dicembre",
};

static const char weekdays[] = "monday,tuesday,wednesday,thursday,friday,saturday,sunday,"
                               "montag,dienstag,mittwoch,donnerstag,freitag,samstag,sonntag";

/* A number or a month's name in a date. */
struct part {
    int64_t value;
    int digits; /* 0 for a name */
    char after; /* what divides it from the next */
    const char *end;
};

bool stamp_dated(const struct stamp *stamp)
{
    return stamp->day_as[MONTH_FIRST] || stamp->day_as[DAY_FIRST];
}

int32_t stamp_day(int64_t year, int64_t month, int64_t day)
{
    if (year < 1970 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 31)
        return 0;

    struct tm date = {.tm_year = (int)year - 1900, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    time_t midnight = timegm(&date);

    return date.tm_mday == day ? (int32_t)(midnight / (DAY / SECOND) + 1) : 0;
}

static const char *scan_name(const char *at, char name[NAME_SIZE])
{
    size_t length = 0;

    for (; !isascii(*at) || isalpha((unsigned char)*at); at++) {
        if (isascii(*at) && length < NAME_SIZE - 1)
            name[length++] = (char)tolower((unsigned char)*at);
    }
    name[length] = '\0';
    return at;
}

static bool begins_any(const char *start, const char *list)
{
    char item[NAME_SIZE];

    while (list_next(&list, item, sizeof item)) {
        if (strncmp(item, start, strlen(start)) == 0)
            return true;
    }
    return false;
}

static const char *scan_month(const char *text, int64_t *month)
{
    char name[NAME_SIZE];
    const char *end = scan_name(text, name);
    int found = 0;

    for (int i = 0; i < 12 && end - text >= 3 && strlen(name) >= 2; i++) {
        if (begins_any(name, months[i])) {
            *month = i + 1;
            found++;
        }
    }
    return found == 1 ? end : NULL;
}

int stamp_month(const char *text)
{
    int64_t month = 0;
    uint64_t number;
    const char *end = scan_month(text, &month);

    if (parse_u64(text, &number))
        return number <= 12 ? (int)number : 0;
    return end && !end[*end == '.'] ? (int)month : 0;
}

static const char *pass_weekday(const char *text)
{
    char name[NAME_SIZE];
    const char *end = scan_name(text, name);

    return strlen(name) >= 2 && begins_any(name, weekdays) ? end + strspn(end, "., ") : text;
}

/* Returns their number. It stops before a time of day. */
static int scan_parts(const char *at, struct part parts[3])
{
    int count = 0;

    while (count < 3) {
        struct part *part = &parts[count];
        const char *end = at;
        uint64_t number;

        *part = (struct part){0};
        if (scan_u64(&end, &number)) {
            if (*end == ':' && end - at <= 2)
                break;
            part->digits = (int)MIN(end - at, 99);
            part->value = part->digits <= 8 ? (int64_t)number : 0;
            if (isalpha((unsigned char)*end) && end[1] &&
                list_contains("st,nd,rd,th", (char[]){end[0], end[1], '\0'}))
                end += 2;
        } else if (!(end = scan_month(at, &part->value))) {
            break;
        }
        count++;
        part->end = end;
        part->after = *end;
        if (!*end || !strchr("-/., M", *end) || (*end == ' ' && end[1] == '-'))
            break;
        at = end + 1 + strspn(end + 1, " ");
    }
    return count;
}

static int64_t year_of(const struct part *part)
{
    if (part->digits == 2)
        return part->value + (part->value < 69 ? 2000 : 1900);
    return part->digits == 4 ? part->value : 0;
}

static void set_date(struct stamp *stamp, int64_t year, int64_t month, int64_t day)
{
    stamp->day_as[MONTH_FIRST] = stamp->day_as[DAY_FIRST] = stamp_day(year, month, day);
}

static void take_three(const struct part *a, const struct part *b, const struct part *c,
                       struct stamp *stamp)
{
    bool alike = a->after == b->after && strchr("-/.", a->after);

    if (!c->digits || (!a->digits && !b->digits))
        return;
    if (a->digits == 4 && (alike || !b->digits)) {
        set_date(stamp, a->value, b->value, c->value);
    } else if (!a->digits) {
        set_date(stamp, year_of(c), a->value, b->value);
    } else if (!b->digits || (alike && a->after == '.')) {
        set_date(stamp, year_of(c), b->value, a->value);
    } else if (alike && (c->digits == 4 || a->after == '/')) {
        stamp->day_as[MONTH_FIRST] = stamp_day(year_of(c), a->value, b->value);
        stamp->day_as[DAY_FIRST] = stamp_day(year_of(c), b->value, a->value);
    }
}

/* 2025-02, 2025M02, 02/2025, Feb 2025, or a spreadsheet's Feb-25. */
static void take_month(const struct part *a, const struct part *b, struct stamp *stamp)
{
    if (a->digits == 4 && (!b->digits || (b->digits <= 2 && strchr("-/M", a->after))))
        set_date(stamp, a->value, b->value, 1);
    else if (a->digits ? b->digits == 4 && strchr("-/.", a->after)
                       : b->digits == 4 || a->after == '-')
        set_date(stamp, year_of(b), a->value, 1);
    stamp->whole_month = stamp_dated(stamp);
}

static bool scan_two_digits(const char **cursor, uint64_t *value)
{
    const char *at = *cursor;

    if (!isdigit((unsigned char)at[0]) || !isdigit((unsigned char)at[1]))
        return false;
    *value = (uint64_t)(at[0] - '0') * 10 + (uint64_t)(at[1] - '0');
    *cursor += 2;
    return true;
}

/* `marks` may divide hours from minutes. After a T, they need no mark and no minutes. */
static const char *scan_clock(const char *text, const char *marks, bool after_t,
                              struct stamp *stamp)
{
    const char *at = text;
    uint64_t parts[3] = {0};
    double fraction = 0;
    int count = 0;

    while (after_t && count < 3 && scan_two_digits(&at, &parts[count]))
        count++;
    if (count == 0 && !scan_u64(&at, &parts[count++]))
        return NULL;
    while (count < 3 && *at && strchr(marks, *at) && isdigit((unsigned char)at[1])) {
        at++;
        if (!scan_u64(&at, &parts[count++]))
            return NULL;
    }
    if (count == 3 && (*at == '.' || *at == ',')) {
        for (int place = -1; isdigit((unsigned char)*++at); place--)
            fraction += (*at - '0') * pow(10, place);
    }

    const char *noon = at + strspn(at, " ");
    bool twelve = strncasecmp(noon, "AM", 2) == 0 || strncasecmp(noon, "PM", 2) == 0;

    if ((count < 2 && !after_t && !twelve) || parts[0] > 24 || parts[1] > 59 || parts[2] > 60)
        return NULL;
    if (twelve) {
        parts[0] = parts[0] % 12 + (toupper((unsigned char)*noon) == 'P' ? 12 : 0);
        at = noon + 2;
    }
    stamp->timed = true;
    stamp->time_us =
        (int64_t)(parts[0] * 3600 + parts[1] * 60 + parts[2]) * SECOND + llround(fraction * 1e6);

    const char *end = zone_scan_offset(at + strspn(at, " "), &stamp->ahead_s);

    stamp->zoned = end != NULL;
    if (!end)
        return at;
    /* The zone's name may follow its offset. */
    at = end + strspn(end, " ");
    if (*at == '[' || *at == '(')
        return strpbrk(at, "])") ? strpbrk(at, "])") + 1 : end;
    at = isalpha((unsigned char)*at) ? zone_scan_offset(at, &(int32_t){0}) : NULL;
    return at ? at : end;
}

/* As date(1) prints it: Mar 11 09:00:00 CET 2025. */
static const char *scan_year_last(const struct part parts[2], struct stamp *stamp)
{
    const char *at = scan_clock(parts[1].end + strspn(parts[1].end, " "), ":", false, stamp);
    uint64_t year;

    if (!at)
        return NULL;
    at += strspn(at, " ");
    if (!scan_u64(&at, &year) || year > 9999)
        return NULL;
    set_date(stamp, (int64_t)year, parts[0].value, parts[1].value);
    return stamp_dated(stamp) ? at : NULL;
}

const char *stamp_scan(const char *text, struct stamp *stamp)
{
    struct part parts[3];
    int count = scan_parts(pass_weekday(text), parts);

    *stamp = (struct stamp){0};
    if (count > 0 && parts[0].digits == 8) {
        count = 1;
        set_date(stamp, parts[0].value / 10000, parts[0].value / 100 % 100, parts[0].value % 100);
    } else if (count == 3) {
        take_three(&parts[0], &parts[1], &parts[2], stamp);
    } else if (count == 2) {
        take_month(&parts[0], &parts[1], stamp);
        if (!stamp_dated(stamp) && !parts[0].digits)
            return scan_year_last(parts, stamp);
    }
    if (!stamp_dated(stamp))
        return scan_clock(text, ":h", false, stamp);

    const char *end = parts[count - 1].end;
    size_t between = strspn(end, "Tt _,-");
    const char *after = scan_clock(end + between, memchr(end, '-', between) ? ":" : ":.h",
                                   between == 1 && toupper((unsigned char)*end) == 'T', stamp);

    return after ? after : end;
}
