/* tariff_file.h - a dated table of price, PUE and grid intensity. See docs/time-series.md. */
#ifndef SJOULE_TARIFF_FILE_H
#define SJOULE_TARIFF_FILE_H

#include "common/errmsg.h"
#include "common/json.h"

/* For a kWh, in any currency and in grams. */
enum { MOST_PRICE = 100000, MOST_INTENSITY = 2000 };
enum { MOST_TARIFF_ROWS = 1200000, MOST_CHOICES = 4 };

/* What the user has chosen. NULL or 0 leaves a matter to the file. */
struct tariff_options {
    const char *currency; /* the site's */
    char decimal_mark;
    const char *columns[MOST_CHOICES];
    const char *series[MOST_CHOICES];
    const char *units[MOST_CHOICES];
    const char *zone;
    const char *dates;      /* day-first or month-first */
    const char *first_hour; /* 0 or 1 */
};

/* Returns NULL, or an object with:
 *   rows     a list of {from_s} with one of price (for a kWh), pue and intensity (g/kWh). A row
 *            has "dated" if it gave a day and no time of day, and may have until_s and estimated.
 *   columns  for each of the three that the file has: {kind, title, unit, values, from_s, last_s,
 *            mean}, and until_s if the last value has an end
 *   zone     unless the times are in the local one
 *   lines    the number of rows in the file
 *   notes    sentences on what else was settled or left out */
json_t *tariff_file_read(const char *path, const struct tariff_options *options,
                         struct errmsg *err);

#endif
