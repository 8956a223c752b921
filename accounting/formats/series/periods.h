/* periods.h - when each row of a table of rates begins and ends, as the whole file settles it */
#ifndef SJOULE_PERIODS_H
#define SJOULE_PERIODS_H

#include "accounting/formats/series/time_series.h"

enum rate { RATE_PRICE, RATE_PUE, RATE_INTENSITY, RATE_COUNT };

struct period {
    struct row_time time;
    long line;
    int64_t shown_s; /* what the file's clock said at its start, as if that were UTC */
    int64_t from_s;
    int64_t until_s;          /* or 0, if the file does not say */
    bool dated;               /* it has a date and no time of day */
    bool missing[RATE_COUNT]; /* the cell says that there is no value, and is not just blank */
    bool estimated[RATE_COUNT];
    bool lacks_energy;         /* nothing in the row says whether its price is for a kWh or a MWh */
    double values[RATE_COUNT]; /* or NAN */
};

struct periods {
    struct period *at;
    size_t count;
};

struct period_rules {
    enum day_order order; /* as an option gives it */
    int first_hour;       /* likewise: 0, 1, or -1 */
    unsigned traits;      /* of the titles of the time */
    bool ending;          /* a row's time is the end of its period */
    const struct csv *csv;
    json_t *notes;
};

/* Fills from_s and until_s, sorts the rows, and leaves out those that only repeat another. Times
 * without a zone are local. */
int periods_settle(struct periods *periods, const struct period_rules *rules, struct errmsg *err);

/* What the file's clock said, for a message. */
const char *period_text(const struct period *period, char text[TITLE_SIZE]);

#endif
