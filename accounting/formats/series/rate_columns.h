/* rate_columns.h - which columns of a table have the rates, in what units, and their values */
#ifndef SJOULE_RATE_COLUMNS_H
#define SJOULE_RATE_COLUMNS_H

#include "accounting/formats/series/periods.h"
#include "accounting/formats/series/tariff_file.h"

struct rate_column {
    bool present;
    struct title title;
    struct rate_unit unit; /* from an option, the title, or a line above the rows */
    bool unit_chosen;      /* by an option */
    struct rate_unit seen; /* the same, with what the last row added */
};

struct rate_columns {
    struct time_series *series;
    const struct tariff_options *options;
    json_t *notes;
    struct rate_column at[RATE_COUNT];
    unsigned traits; /* of all the titles */
    bool own_times;
};

/* Such as "price". */
extern const char *const rate_keys[RATE_COUNT];

/* Takes the present row as one of units, below the header. */
void rate_columns_take_units(struct rate_columns *columns);
/* At the first row below a header. */
int rate_columns_choose(struct rate_columns *columns, struct errmsg *err);
/* Reads the present row's values. */
int rate_columns_read(struct rate_columns *columns, struct period *row, struct errmsg *err);
/* After the last row: settles a unit that only the values show, and checks them. */
int rate_columns_finish(struct rate_columns *columns, struct periods *periods, struct errmsg *err);

/* Whether the rate and the time have the titles of sjoule's own header. */
bool rate_columns_own(const struct rate_columns *columns, enum rate rate);
/* The unit in which the file has that rate. */
const char *rate_columns_unit(const struct rate_columns *columns, enum rate rate,
                              char text[TITLE_SIZE]);

#endif
