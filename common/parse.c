#include "common/parse.h"

#include "common/clock.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool scan_u64(const char **cursor, uint64_t *value)
{
    const char *at = *cursor;
    uint64_t sum = 0;

    if (!isdigit((unsigned char)*at))
        return false;
    for (; isdigit((unsigned char)*at); at++) {
        unsigned digit = (unsigned)(*at - '0');

        if (sum > (UINT64_MAX - digit) / 10)
            return false;
        sum = sum * 10 + digit;
    }
    *cursor = at;
    *value = sum;
    return true;
}

bool scan_decimal(const char **cursor, double *value)
{
    const char *at = *cursor;
    uint64_t whole = 0;
    double scale = 1;

    if (!scan_u64(&at, &whole) && !(at[0] == '.' && isdigit((unsigned char)at[1])))
        return false;
    *value = (double)whole;
    if (*at == '.') {
        for (at++; isdigit((unsigned char)*at); at++) {
            scale /= 10;
            *value += scale * (*at - '0');
        }
    }
    *cursor = at;
    return true;
}

bool parse_u64(const char *text, uint64_t *value)
{
    return scan_u64(&text, value) && *text == '\0';
}

bool parse_switch(const char *text, bool *value)
{
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

bool parse_keep(const char *text, double *keep)
{
    double share;

    if (!scan_decimal(&text, &share))
        return false;
    if (*text == '%') {
        share /= 100;
        text++;
    }
    if (*text || share < 0.5 || share > 1)
        return false;
    *keep = share;
    return true;
}

bool parse_duration(const char *text, int64_t *us)
{
    static const struct {
        const char *name;
        int64_t us;
    } units[] = {
        {"", SECOND},       {"ms", MILLISECOND}, {"s", SECOND}, {"sec", SECOND},
        {"second", SECOND}, {"seconds", SECOND}, {"m", MINUTE}, {"min", MINUTE},
        {"minute", MINUTE}, {"minutes", MINUTE}, {"h", HOUR},   {"hour", HOUR},
        {"hours", HOUR},    {"d", DAY},          {"day", DAY},  {"days", DAY},
    };
    double amount;

    if (!scan_decimal(&text, &amount) || amount > 1e9)
        return false;
    text += strspn(text, " \t");
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(text, units[i].name) == 0 && amount * (double)units[i].us < 4e18) {
            *us = (int64_t)(amount * (double)units[i].us + 0.5);
            return true;
        }
    }
    return false;
}

bool parse_size(const char *text, int64_t *bytes)
{
    static const char *const units[] = {"k,kb,kib", "m,mb,mib", "g,gb,gib"};
    char unit[8];
    double amount;

    if (!scan_decimal(&text, &amount) || amount > 1e9)
        return false;
    text += strspn(text, " \t");
    if (!format_into(unit, sizeof unit, "%s", *text ? text : "m"))
        return false;
    for (char *at = unit; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        amount *= 1024;
        if (list_contains(units[i], unit)) {
            *bytes = (int64_t)amount;
            return true;
        }
    }
    return false;
}

bool list_next(const char **cursor, char *item, size_t size)
{
    const char *start = *cursor + strspn(*cursor, ", \t");
    size_t length = strcspn(start, ",");

    if (length == 0)
        return false;
    *cursor = start + length;
    while (isblank((unsigned char)start[length - 1]))
        length--;
    format_into(item, size, "%.*s", length < size ? (int)length : 0, start);
    return true;
}

bool list_contains(const char *list, const char *wanted)
{
    char item[256];

    while (list_next(&list, item, sizeof item)) {
        if (strcmp(item, wanted) == 0)
            return true;
    }
    return false;
}
