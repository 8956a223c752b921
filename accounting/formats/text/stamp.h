/* stamp.h - a date and a time of day as one cell writes them */
#ifndef SJOULE_STAMP_H
#define SJOULE_STAMP_H

#include <stdbool.h>
#include <stdint.h>

enum day_order { MONTH_FIRST, DAY_FIRST, EITHER_FIRST };

struct stamp {
    int64_t time_us; /* since midnight */
    /* The date in each order, with 1970-01-01 as 1; or 0 if it cannot be read in that order. They
     * differ only for such as 01/02/2024. */
    int32_t day_as[2];
    int32_t ahead_s;
    bool timed;
    bool zoned;
    bool from_number; /* a spreadsheet's, in which midnight and a bare date are the same */
    bool whole_month; /* it names no day, and stands for the first */
};

bool stamp_dated(const struct stamp *stamp);

/* Reads a date, a time of day or both at the start of text, and any zone after the time. Dates
 * have the year first or last, and the month as a number or a name. Returns the end, or NULL. */
const char *stamp_scan(const char *text, struct stamp *stamp);

/* As day_as counts them; 0 if there is no such date. */
int32_t stamp_day(int64_t year, int64_t month, int64_t day);

/* The month that the whole text names or numbers, from 1; or 0. */
int stamp_month(const char *text);

#endif
