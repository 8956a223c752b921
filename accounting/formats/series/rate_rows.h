/* rate_rows.h - one rate of a file's rows, as the server takes it: in whole quarter-hours */
#ifndef SJOULE_RATE_ROWS_H
#define SJOULE_RATE_ROWS_H

#include "accounting/formats/series/periods.h"

/* What a blank cell of a rate means. */
enum blanks {
    BLANKS_KEEP,      /* the value before it goes on */
    BLANKS_IN_SERIES, /* there is no value, if the rate has one at least every day */
    BLANKS_END,       /* there is no value */
};

struct rate_rows {
    const char *key;
    enum rate rate;
    enum blanks blanks;
    const struct csv *csv;
    json_t *rows; /* these three are added to, as tariff_file.h describes them */
    json_t *column;
    json_t *notes;
};

int rate_rows_make(const struct periods *periods, const struct rate_rows *out, struct errmsg *err);

#endif
