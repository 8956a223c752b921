/* titles.h - what the title of a column in a time series means */
#ifndef SJOULE_TITLES_H
#define SJOULE_TITLES_H

#include "accounting/formats/csv.h"
#include "accounting/formats/series/rate_unit.h"
#include "accounting/formats/text/zone.h"

enum series_kind { SERIES_OF_POWER, SERIES_OF_RATES };

enum meaning {
    MEANS_NOTHING,
    /* In any series. */
    MEANS_TIME,
    MEANS_DATE,
    MEANS_END,
    /* In a log of power. */
    MEANS_POWER,
    MEANS_POWER_AVERAGE,
    MEANS_POWER_INSTANT,
    MEANS_ENERGY,
    MEANS_DRIVER_ENERGY, /* its unit depends on the vendor */
    MEANS_LIMIT,
    MEANS_ENFORCED_LIMIT,
    MEANS_GFLOPS,
    MEANS_IPC,
    MEANS_MPKI,
    MEANS_UTILISATION,
    MEANS_HOST,
    MEANS_DEVICE,
    MEANS_INDEX,
    MEANS_MODEL,
    MEANS_CPU,       /* turbostat has a row for each, below their sum */
    MEANS_PARTITION, /* amd-smi has a row for each, and the power in the first */
    /* In a table of rates. */
    MEANS_PRICE,
    MEANS_PUE,
    MEANS_INTENSITY,
    MEANS_FORECAST, /* of intensity */
    MEANS_YEAR,
    MEANS_MONTH,
    MEANS_DAY,
    MEANS_ZONE,
    MEANS_END_CLOCK, /* beside a column with the end's date */
    MEANS_MINUTE,
    MEANS_QUARTER, /* of an hour, from 1 to 4 */
    MEANS_SERIES,  /* an area, or whatever else tells the rows of one time apart */
    MEANS_CURRENCY,
    MEANS_UNIT,
    MEANS_ESTIMATED,
    MEANS_OTHER_FIGURE, /* it is like a rate's title, and is none */
    MEANING_COUNT
};

enum title_trait {
    TITLE_OWN = 1 << 0,        /* of sjoule's own header */
    TITLE_MARKET = 1 << 1,     /* of an exchange, whose prices are for a MWh */
    TITLE_NEEDS_UNIT = 1 << 2, /* without a whole unit it may be a sum, and no rate */
    TITLE_DAY_FIRST = 1 << 3,
    TITLE_PERIODS = 1 << 4,    /* its numbers count the day's periods from 1 */
    TITLE_AMD = 1 << 5,        /* of amd-smi, whose counter is in joules */
    TITLE_VENDOR = 1 << 6,     /* the report names the column */
    TITLE_MAY_BE_SUM = 1 << 7, /* large values are no sign of a price for a MWh */
    TITLE_PART = 1 << 8,       /* the power of one part among several */
    TITLE_FORECAST = 1 << 9,
    TITLE_RECORDED = 1 << 10, /* when the row was made, and not when it holds */
};

enum { TITLE_SIZE = 120 };

struct title {
    char text[TITLE_SIZE]; /* printable */
    enum meaning meaning;
    int rank; /* of two with one meaning, the lower is taken */
    unsigned traits;
    const struct csv_unit *unit; /* in a log, or NULL */
    struct rate_unit rate;
    const char *usual_unit; /* the provider's, or NULL */
    struct zone zone;
    bool usual_zone;   /* it is the provider's, and not in the title */
    bool unknown_zone; /* such as IST */
};

/* `currency` is the site's, for a series of rates. */
void title_read(const char *text, enum series_kind kind, const char *currency, struct title *title);

/* The units that the cells of such a column in a log may have, or NULL. */
const struct csv_unit *meaning_units(enum meaning meaning);

#endif
