#include "accounting/formats/number.h"

#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum { LONGEST_NUMBER = 64, GROUP = 3 };

static bool is_group(const char *at)
{
    return *at && strchr(".,' _", *at) && strspn(at + 1, DIGITS) == GROUP;
}

static char other_mark(char mark)
{
    return mark == '.' ? ',' : '.';
}

/* Returns the end of the whole part, which starts at `at`. */
static const char *pass_groups(const char *at, struct number *number)
{
    size_t lead = strspn(at, DIGITS);
    const char *end = at + lead;
    char separator = *end;
    int groups = 0;

    if (lead == 0 || lead > GROUP || *at == '0')
        return end;
    for (; *end == separator && is_group(end); end += GROUP + 1)
        groups++;
    if (groups == 0 || (separator != '.' && separator != ','))
        return end;
    if (groups > 1 || *end == other_mark(separator)) {
        number->mark = other_mark(separator);
        return end;
    }
    number->in_doubt = *end != 'e' && *end != 'E';
    return at + lead;
}

bool number_scan(const char *text, struct number *number)
{
    char plain[LONGEST_NUMBER + 1];
    const char *start = text + (*text == '-' || *text == '+');
    const char *mark = NULL;
    size_t length = 0;

    *number = (struct number){0};

    const char *end = pass_groups(start, number);

    if ((*end == '.' || *end == ',') && (!number->mark || number->mark == *end)) {
        mark = end;
        number->mark = *end;
        end += 1 + strspn(end + 1, DIGITS);
    }
    if (end - start == (mark != NULL))
        return false;
    if (*end == 'e' || *end == 'E') {
        const char *digits = end + 1 + (end[1] == '-' || end[1] == '+');

        if (isdigit((unsigned char)*digits))
            end = digits + strspn(digits, DIGITS);
    }
    if (end - text > LONGEST_NUMBER)
        return false;
    for (const char *at = text; at < end; at++) {
        if (at == mark)
            plain[length++] = '.';
        else if (isalnum((unsigned char)*at) || *at == '-')
            plain[length++] = *at;
    }
    plain[length] = '\0';
    number->value = strtod(plain, NULL);
    number->rest = end + strspn(end, " ");
    return isfinite(number->value);
}

bool number_mark_named(const char *name, char *mark)
{
    if (strcmp(name, "point") != 0 && strcmp(name, "comma") != 0)
        return false;
    *mark = name[0] == 'c' ? ',' : '.';
    return true;
}

bool number_is_absent(const char *text)
{
    static const char *const words[] = {
        "",
        "n/a",
        "na",
        "n.a.",
        "nan",
        "-nan",
        "null",
        "none",
        "-",
        "--",
        "?",
        "\\n",
        "<na>",
        "err!",
        "not supported",
        "unknown error",
        "n/e",
        "nd",
        "nm",
        "\xe2\x80\x93",
        "\xe2\x80\x94",
    };

    if (isdigit((unsigned char)*text))
        return false;
    /* nvidia-smi puts every failure in brackets, and spreadsheets put # before theirs. */
    if ((*text == '[' || *text == '#') && isalpha((unsigned char)text[1]))
        return true;
    /* rocm-smi gives the reason: N/A (Secondary die). */
    if (strncasecmp(text, "N/A (", 5) == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return false;
}
