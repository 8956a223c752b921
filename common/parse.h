/* parse.h - numbers, durations, switches and lists as people type them */
#ifndef SJOULE_PARSE_H
#define SJOULE_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads decimal digits at *cursor and moves past them. False if there are none, or too many. */
bool scan_u64(const char **cursor, uint64_t *value);
/* The same for digits with an optional decimal point, in any locale. */
bool scan_decimal(const char **cursor, double *value);

/* These take the whole text or nothing. */
bool parse_u64(const char *text, uint64_t *value);
bool parse_switch(const char *text, bool *value);   /* on, off, yes, no, true, false, 1, 0 */
bool parse_keep(const char *text, double *keep);    /* from 0.5 to 1, or from 50% to 100% */
bool parse_duration(const char *text, int64_t *us); /* 500ms, 2s, 1.5min, 1h, 7d; bare is seconds */
bool parse_size(const char *text,
                int64_t *bytes); /* 500K, 64MB, 1.5 GiB; bare is MB, as in Slurm */

/* Copies the next item of a comma list, without the blanks around it, and moves *cursor past it.
 * False at the end. An item too long for `item` comes back empty. */
bool list_next(const char **cursor, char *item, size_t size);
bool list_contains(const char *list, const char *wanted);

#endif
