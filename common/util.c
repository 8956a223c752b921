#include "common/util.h"

#include "common/clock.h"
#include "common/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("sjoule: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), size));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, MAX(count, 1), size));
}

/* The room doubles whenever the count reaches a power of two, so nobody need remember it. */
void *xgrow(void *items, size_t count, size_t size)
{
    enum { FIRST_ROOM = 8 };

    if (!items)
        return xrealloc(NULL, FIRST_ROOM, size);
    return count >= FIRST_ROOM && !(count & (count - 1)) ? xrealloc(items, 2 * count, size) : items;
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

void free_at(void *pointer)
{
    int saved = errno;

    free(*(void **)pointer);
    errno = saved;
}

void fclose_at(FILE **stream)
{
    int saved = errno;

    if (*stream)
        fclose(*stream);
    errno = saved;
}

bool format_into(char *out, size_t size, const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    int length = vsnprintf(out, size, fmt, args);
    va_end(args);
    return length >= 0 && (size_t)length < size;
}

bool format_append(char *out, size_t size, const char *fmt, ...)
{
    size_t used = strlen(out);
    va_list args;

    va_start(args, fmt);
    int length = vsnprintf(out + used, size - used, fmt, args);
    va_end(args);
    return length >= 0 && (size_t)length < size - used;
}

int usage_error(const char *command, const char *fmt, ...)
{
    struct errmsg complaint;
    va_list args;

    if (fmt) {
        va_start(args, fmt);
        vsnprintf(complaint.text, sizeof complaint.text, fmt, args);
        va_end(args);
        text_make_printable(complaint.text);
        fprintf(stderr, "%s: %s\n", command, complaint.text);
    }
    fprintf(stderr, "Try '%s --help'.\n", command);
    return EXIT_USAGE;
}

int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_doubles(double *values, size_t count)
{
    enum { LONGEST_TO_INSERT = 24 };

    if (count > LONGEST_TO_INSERT) {
        qsort(values, count, sizeof *values, ascending);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        double value = values[i];
        size_t at = i;

        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
}

void raise_file_limit(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int64_t random_id(void)
{
    uint64_t bits;

    /* A node that has just booted may have no entropy yet, and a job must not wait for it. */
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = (uint64_t)wall_us() * 0x9e3779b97f4a7c15U ^ (uint64_t)mono_us() << 22 ^
               (uint64_t)getpid();
    return (int64_t)(bits >> 1);
}
