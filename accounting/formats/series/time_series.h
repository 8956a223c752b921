/* time_series.h - the one reader of tables that have a row for each time: logs and rates.
 *
 * It finds the header, knows each column by what its title means, and reads each row's time as it
 * is written. A column is then a meaning: csv_text(series->csv, MEANS_POWER). */
#ifndef SJOULE_TIME_SERIES_H
#define SJOULE_TIME_SERIES_H

#include "accounting/formats/series/titles.h"
#include "accounting/formats/text/stamp.h"

struct series_request {
    enum series_kind kind;
    bool one_is_enough; /* a header may have only one known title */
    const char *wanted; /* these three are as in csv_layout */
    const char *header;
    char decimal_mark;
    const char *currency; /* the site's, for rates */
    const char *power;    /* or NULL: the title of a log's only column of power or energy */
};

struct time_series {
    struct csv *csv;
    struct title *titles;
    int width;
    long header_line;
    bool new_header;          /* for the caller to clear, once it has checked the columns */
    int cells[MEANING_COUNT]; /* where each column is, or -1 */
    struct title above;       /* the unit and the zone that lines above the rows give */

    struct series_request request;
    struct csv_finder finder;
    struct csv_column columns[MEANING_COUNT];
    struct stamp last_date;
};

/* A row's time. Which of day and month comes first, and which hour has the number 1, may take the
 * whole file to settle: see periods.h. */
struct row_time {
    struct stamp from;
    struct stamp until; /* of a span; it has no date or time if the row has no end */
    int number;         /* of the hour or period in the day, or -1 */
};

/* Reads up to the header. In a log, it also places the columns. */
struct time_series *time_series_open(const char *path, const struct series_request *request,
                                     struct errmsg *err);
void time_series_close(struct time_series *series);

/* Whether so little of the header is known that it may be a line of words above the real one. */
bool time_series_may_be_title(const struct time_series *series);

/* Or NULL, if no column with that meaning is placed. */
const struct title *time_series_title(const struct time_series *series, enum meaning meaning);
void time_series_place(struct time_series *series, enum meaning meaning, int cell);

/* The cell whose title has that meaning and the best rank, or -1. */
int time_series_best(const struct time_series *series, enum meaning meaning);
/* Fails if other titles fit a placed column as well as its own. It names them, and `remedy`. */
int time_series_check_rivals(const struct time_series *series, enum meaning meaning,
                             const char *remedy, struct errmsg *err);

/* Places the columns of a table of rates that give the time, by what the present row has in them.
 * False if the row has no date. */
bool time_series_place_times(struct time_series *series);

/* Returns 1, 0 if the row has words or nothing where its time belongs, or -1. Stores its text. */
int time_series_read_time(struct time_series *series, struct row_time *time, char text[TITLE_SIZE],
                          struct errmsg *err);

#endif
