/* tariff_file.h - a dated table of price, PUE and grid intensity. See docs/billing.md. */
#ifndef SJOULE_TARIFF_FILE_H
#define SJOULE_TARIFF_FILE_H

#include "common/errmsg.h"
#include "common/json.h"

enum { MOST_TARIFF_ROWS = 200000 };

/* Returns a list of {from_s} with any of price (for a kWh), pue and intensity (g/kWh), or
 * NULL. A row has "dated" if it gave a day and no time of day. Times without a zone are local.
 * `decimal_mark` is as in csv.h. */
json_t *tariff_file_read(const char *path, const char *currency, char decimal_mark,
                         struct errmsg *err);

#endif
