/* util.h - small helpers that every layer uses */
#ifndef SJOULE_UTIL_H
#define SJOULE_UTIL_H

#include "common/errmsg.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* for (EACH_LINKED(item, head)) is TAILQ_FOREACH() over `link`, and declares its variable. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `item` */
#define EACH_LINKED(item, head) \
    __typeof__(*TAILQ_FIRST(head)) *item = TAILQ_FIRST(head); \
    item; \
    item = TAILQ_NEXT(item, link)
/* for (EACH_OF(item, array, count)) points at each item in turn. An empty array may be NULL. */
#define EACH_OF(item, array, count) \
    __typeof__(*(array)) *item = (array); \
    (item) && (item) < (array) + (count); \
    item++
/* NOLINTEND(bugprone-macro-parentheses) */

/* These evaluate each argument once, so a clock may be one. */
#define DEFINE_EXTREMES(name, type) \
    static inline type lesser_##name(type a, type b) \
    { \
        return a < b ? a : b; \
    } \
    static inline type greater_##name(type a, type b) \
    { \
        return a > b ? a : b; \
    }
DEFINE_EXTREMES(int, int)
DEFINE_EXTREMES(unsigned, unsigned)
DEFINE_EXTREMES(long, long)
DEFINE_EXTREMES(ulong, unsigned long)
DEFINE_EXTREMES(llong, long long)
DEFINE_EXTREMES(double, double)
/* clang-format off */
#define BY_TYPE(pick, a, b) \
    _Generic((a) + (b), int: pick##_int, unsigned: pick##_unsigned, long: pick##_long, \
             unsigned long: pick##_ulong, long long: pick##_llong, double: pick##_double)(a, b)
/* clang-format on */
#undef MIN
#undef MAX
#define MIN(a, b) BY_TYPE(lesser, a, b)
#define MAX(a, b) BY_TYPE(greater, a, b)

enum { EXIT_USAGE = 2 };

/* These end the process when memory runs out, so code inside Slurm's daemons must not call them.
 * New memory from xcalloc() is zeroed. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Makes room for an item after the first `count`, in an array that only this call allocates. */
void *xgrow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));

/* For a local pointer, which must be initialised: it is released when it leaves its scope, unless
 * it is NULL, and errno is kept. The second is for a stream whose close cannot lose data. */
#define AUTO_FREE __attribute__((cleanup(free_at)))
#define AUTO_FCLOSE __attribute__((cleanup(fclose_at)))
void free_at(void *pointer);
void fclose_at(FILE **stream);

/* snprintf() that returns false if the text was cut. */
bool format_into(char *out, size_t size, const char *fmt, ...) PRINTF_LIKE(3, 4);
/* The same after the text that `out` already has. */
bool format_append(char *out, size_t size, const char *fmt, ...) PRINTF_LIKE(3, 4);

/* Prints the complaint, if fmt is not NULL, and where to find help. Returns EXIT_USAGE. */
int usage_error(const char *command, const char *fmt, ...) PRINTF_LIKE(2, 3);

/* Orders doubles, for qsort(). */
int ascending(const void *a, const void *b);
/* Ascending. For a short list it is quicker than qsort(), which would spend its time on calls. */
void sort_doubles(double *values, size_t count);

/* Allows this process as many open files as it may have. */
void raise_file_limit(void);

/* 63 random bits: fits a JSON integer and a bigint. */
int64_t random_id(void);

#endif
