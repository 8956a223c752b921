#include "accounting/formats/text/zone.h"

#include "accounting/formats/text/words.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define US_SUMMER ",M3.2.0,M11.1.0"

/* CST and IST are left out, since each stands for several zones. */
static const struct {
    const char *names;
    int minutes;
} offsets[] = {
    {"utc,gmt,z,wet", 0},   {"cet,mez,bst,west", 60},
    {"cest,mesz,eet", 120}, {"eest", 180},
    {"awst", 480},          {"jst,kst", 540},
    {"acst", 570},          {"aest", 600},
    {"aedt", 660},          {"nzst", 720},
    {"nzdt", 780},          {"edt", -240},
    {"est,cdt", -300},      {"mdt", -360},
    {"mst,pdt", -420},      {"pst", -480},
};

/* A title that has one of these words means the clocks of that region, in winter and summer. */
static const struct {
    const char *names;
    struct zone zone;
} regions[] = {
    {"cet,cest,mez,mesz", {"CET/CEST", "CET-1CEST,M3.5.0,M10.5.0/3"}},
    {"eet,eest", {"EET/EEST", "EET-2EEST,M3.5.0/3,M10.5.0/4"}},
    {"wet,bst", {"GMT/BST", "GMT0BST,M3.5.0/1,M10.5.0"}},
    {"ept,edt,eastern", {"EST/EDT", "EST5EDT" US_SUMMER}},
    {"cpt,cdt", {"CST/CDT", "CST6CDT" US_SUMMER}},
    {"mpt,mdt", {"MST/MDT", "MST7MDT" US_SUMMER}},
    {"ppt,pdt,pacific", {"PST/PDT", "PST8PDT" US_SUMMER}},
    {"aedt", {"AEST/AEDT", "AEST-10AEDT,M10.1.0,M4.1.0/3"}},
};

static const char *scan_signed(const char *sign, int32_t *ahead_s)
{
    const char *at = sign + 1;
    uint64_t hours;
    uint64_t minutes = 0;

    if ((*sign != '+' && *sign != '-') || !scan_u64(&at, &hours))
        return NULL;
    if (at - sign == 5) {
        minutes = hours % 100;
        hours /= 100;
    } else if (*at == ':') {
        at++;
        scan_u64(&at, &minutes);
    } else if (*at == '/') {
        return NULL;
    }
    /* After the dash of a span comes a date or a longer time. */
    if (hours > 14 || minutes > 59 || (*at && strchr(".-:", *at)))
        return NULL;
    *ahead_s = (int32_t)(hours * 60 + minutes) * (*sign == '-' ? -60 : 60);
    return at;
}

const char *zone_scan_offset(const char *text, int32_t *ahead_s)
{
    const char *at = text + (*text == '(');
    size_t length = strspn(at, LETTERS);
    const char *end = length ? NULL : scan_signed(at, ahead_s);
    char name[8] = "";

    for (size_t i = 0; i < length && length < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)at[i]);
    for (size_t i = 0; i < COUNT_OF(offsets) && *name && !end; i++) {
        if (!fits_any(name, offsets[i].names))
            continue;
        *ahead_s = offsets[i].minutes * 60;
        end = fits_any(name, "utc,gmt") ? scan_signed(at + length, ahead_s) : NULL;
        end = end ? end : at + length;
    }
    if (!end || *text != '(')
        return end;
    return *end == ')' ? end + 1 : NULL;
}

static void make_fixed(int32_t ahead_s, struct zone *zone)
{
    int minutes = abs(ahead_s) / 60;

    format_into(zone->label, sizeof zone->label, "UTC");
    if (ahead_s != 0)
        format_append(zone->label, sizeof zone->label, "%c%02d:%02d", ahead_s < 0 ? '-' : '+',
                      minutes / 60, minutes % 60);
    /* TZ counts westwards. */
    format_into(zone->tz, sizeof zone->tz, "FIX%c%d:%02d", ahead_s < 0 ? '+' : '-', minutes / 60,
                minutes % 60);
}

/* Such as America/New_York, at the start of text. */
static bool scan_place(const char *text, struct zone *zone)
{
    const char *folder = getenv("TZDIR");
    size_t length = strspn(text, LETTERS "/_-+0123456789");
    char path[512];

    if (length >= ZONE_TEXT || !memchr(text, '/', length) || !isupper((unsigned char)*text) ||
        text[length - 1] == '/')
        return false;
    format_into(path, sizeof path, "%s/%.*s", folder ? folder : "/usr/share/zoneinfo", (int)length,
                text);
    if (access(path, R_OK) < 0)
        return false;
    format_into(zone->label, sizeof zone->label, "%.*s", (int)length, text);
    memcpy(zone->tz, zone->label, sizeof zone->tz);
    return true;
}

static bool find_place(const char *title, struct words *words, struct zone *zone)
{
    struct words own;
    const char *at = title;

    while (*at && !scan_place(at, zone)) {
        at += strspn(at, LETTERS);
        at += strcspn(at, LETTERS);
    }
    if (!*at)
        return false;
    words_split(&own, zone->label);
    for (int i = 0; i < words->count; i++) {
        for (int j = 0; j < own.count; j++)
            words->at[i].used |= strcmp(words->at[i].text, own.at[j].text) == 0;
    }
    return true;
}

/* Such as (London) or (New York time). */
static bool find_city(struct words *words, struct zone *zone)
{
    static const char *const continents[] = {"Europe", "America", "Asia", "Australia", "Africa"};

    for (int i = 0; i < words->count; i++) {
        struct word *word = &words->at[i];
        bool two = i + 1 < words->count && word_is(words, i, "new,los,sao,hong,buenos");

        for (size_t j = 0; j < COUNT_OF(continents) && word->bracket; j++) {
            char place[3 * WORD_SIZE];

            format_into(place, sizeof place, "%s/%c%s", continents[j],
                        toupper((unsigned char)word->text[0]), word->text + 1);
            if (two)
                format_append(place, sizeof place, "_%c%s", toupper((unsigned char)word[1].text[0]),
                              word[1].text + 1);
            /* Australia/North and its like are no cities. */
            if (!word_is(words, i, "north,south,west,center") && scan_place(place, zone)) {
                word->used = word[two].used = true;
                return true;
            }
        }
    }
    return false;
}

/* An offset after UTC or GMT is lost in the words, so it is read from the title. */
static void take_offset(const char *title, struct words *words, int index, struct zone *zone)
{
    const char *name = strcasestr(title, words->at[index].text);
    char joined[16] = "";
    int32_t ahead_s = 0;

    for (size_t length = 0; name && *name && length < sizeof joined - 1; name++) {
        if (*name != ' ')
            joined[length++] = *name;
    }
    if (!word_is(words, index, "utc,gmt") || strlen(joined) < 3 ||
        !scan_signed(joined + 3, &ahead_s))
        zone_scan_offset(words->at[index].text, &ahead_s);
    make_fixed(ahead_s, zone);
    while (++index < words->count && isdigit((unsigned char)words->at[index].text[0]))
        words->at[index].used = true;
}

bool zone_find(const char *title, struct words *words, struct zone *zone)
{
    bool regional = false;

    *zone = (struct zone){0};
    if (strchr(title, '/') && find_place(title, words, zone))
        return true;
    for (int i = 0; i < words->count; i++) {
        struct word *word = &words->at[i];
        int32_t ahead_s;

        for (size_t j = 0; j < COUNT_OF(regions); j++) {
            if (fits_any(word->text, regions[j].names)) {
                *zone = regions[j].zone;
                regional = word->used = true;
            }
        }

        const char *end = zone_scan_offset(word->text, &ahead_s);

        if (!end || *end)
            continue;
        word->used = true;
        if (word_is(words, i + 1, "per"))
            words->at[i + 1].used = true;
        if (!regional)
            take_offset(title, words, i, zone);
    }
    return zone->tz[0] || find_city(words, zone);
}

bool zone_named(const char *text, struct zone *zone)
{
    struct words words;
    int32_t ahead_s;
    const char *end = scan_signed(text, &ahead_s);

    if (end && !*end) {
        make_fixed(ahead_s, zone);
        return true;
    }
    words_split(&words, text);

    bool found = zone_find(text, &words, zone);

    for (int i = 0; i < words.count; i++)
        found &= words.at[i].used;
    return found;
}

char *zone_enter(const struct zone *zone)
{
    const char *now = getenv("TZ");

    if (!zone->tz[0])
        return NULL;

    char *before = now ? xstrdup(now) : NULL;

    setenv("TZ", zone->tz, 1);
    tzset();
    return before;
}

void zone_leave(const struct zone *zone, char *before)
{
    if (before)
        setenv("TZ", before, 1);
    else if (zone->tz[0])
        unsetenv("TZ");
    tzset();
    free(before);
}

static long offset_at(time_t when)
{
    struct tm local = {0};

    localtime_r(&when, &local);
    return local.tm_gmtoff;
}

bool zone_place(int64_t shown, struct moment *moment)
{
    int64_t by_old = shown - offset_at(shown - DAY_S);
    int64_t by_new = shown - offset_at(shown + DAY_S);
    bool old_fits = by_old == by_new || by_old + offset_at(by_old) == shown;
    bool new_fits = by_old == by_new || by_new + offset_at(by_new) == shown;

    *moment = (struct moment){old_fits ? by_old : by_new, new_fits ? by_new : by_old};
    return old_fits || new_fits;
}
