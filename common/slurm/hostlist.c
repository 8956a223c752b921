#include "common/slurm/hostlist.h"

#include "common/parse.h"
#include "common/util.h"

#include <string.h>

enum { MOST_HOSTS = 1 << 24, MOST_BRACKETS = 8 };

/* The inside of one pair of brackets. */
struct ranges {
    long count;
    long place; /* of the number looked for, or -1 */
};

static size_t digits_of(uint64_t number)
{
    size_t digits = 1;

    for (; number >= 10; number /= 10)
        digits++;
    return digits;
}

/* Reads "01-04,07]" and looks for the number written with the first `length` bytes of wanted. */
static bool scan_ranges(const char **cursor, const char *wanted, size_t length, struct ranges *out)
{
    char copy[24];
    uint64_t number = 0;
    bool usable =
        format_into(copy, sizeof copy, "%.*s", (int)length, wanted) && parse_u64(copy, &number);

    *out = (struct ranges){0, -1};
    do {
        const char *start = *cursor;
        uint64_t low;

        if (!scan_u64(cursor, &low))
            return false;

        size_t width = (size_t)(*cursor - start);
        uint64_t high = low;

        if (**cursor == '-' && (++*cursor, !scan_u64(cursor, &high)))
            return false;
        if (high < low || high - low > MOST_HOSTS || out->count > MOST_HOSTS)
            return false;
        if (usable && number >= low && number <= high && length == MAX(width, digits_of(number)))
            out->place = out->count + (long)(number - low);
        out->count += (long)(high - low) + 1;
    } while (*(*cursor)++ == ',');
    return (*cursor)[-1] == ']';
}

/* Reads one name of the list. Its last bracket varies fastest, as in Slurm. */
static bool scan_name(const char **cursor, const char *host, struct ranges *out)
{
    int brackets = 0;

    *out = (struct ranges){1, 0};
    while (**cursor && **cursor != ',') {
        char letter = *(*cursor)++;
        struct ranges inner;

        if (letter != '[') {
            if (*host == letter)
                host++;
            else
                out->place = -1;
            continue;
        }

        size_t length = strspn(host, "0123456789");
        const char *close = strchr(*cursor, ']');
        size_t literal = close ? strspn(close + 1, "0123456789") : 0;

        length -= MIN(length, literal);
        if (++brackets > MOST_BRACKETS || !scan_ranges(cursor, host, length, &inner) ||
            out->count * inner.count > MOST_HOSTS)
            return false;
        host += length;
        out->place =
            out->place < 0 || inner.place < 0 ? -1 : out->place * inner.count + inner.place;
        out->count *= inner.count;
    }
    if (*host)
        out->place = -1;
    return true;
}

long hostlist_find(const char *list, const char *host, long *count)
{
    long place = -1;

    *count = 0;
    while (*(list += strspn(list, ","))) {
        struct ranges name;

        if (!scan_name(&list, host, &name)) {
            *count = 0;
            return -1;
        }
        if (place < 0 && name.place >= 0)
            place = *count + name.place;
        *count += name.count;
    }
    return place;
}

long repeat_list_at(const char *list, long index)
{
    uint64_t value;

    while (index >= 0 && scan_u64(&list, &value) && value <= MOST_HOSTS) {
        uint64_t repeats = 1;

        if (strncmp(list, "(x", 2) == 0) {
            list += 2;
            if (!scan_u64(&list, &repeats) || *list++ != ')')
                return -1;
        }
        if ((uint64_t)index < repeats)
            return (long)value;
        index -= (long)repeats;
        list += *list == ',';
    }
    return -1;
}
