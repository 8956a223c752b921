/* trace_log.h - recorded power and energy, and the marks of a load, from CSV */
#ifndef SJOULE_TRACE_LOG_H
#define SJOULE_TRACE_LOG_H

#include "accounting/formats/recording.h"
#include "common/errmsg.h"

enum { MOST_TRACE_DEVICES = 4096, TRACE_NAME = 160 };

struct trace_options {
    const char *columns; /* the header of a log that has none, or NULL */
    const char *power;   /* the column to take power from, or NULL for the best */
    int turns;           /* rows belong to this many unnamed devices in turn, or 0 */
    int64_t interval;    /* between the rows of a log that has no times, or 0 */
    char decimal_mark;   /* 0: as the file shows */
};

/* What a file's times count from. */
enum time_base {
    TIME_ELAPSED, /* some moment that the file does not name */
    TIME_UNIX,
    TIME_LOCAL, /* 1970, in a zone that the file does not name */
};

struct trace_row {
    int device; /* from 0, in the order of their first rows */
    const char *name;
    const char *model; /* or "" */
    enum time_base base;
    struct recorded values;
};

/* What the reader passed over or assumed. */
struct trace_remarks {
    long text_rows;
    long first_text_row;
    long over_limit; /* power readings far above the card's own limit */
    long first_over_limit;
    char power_title[TRACE_NAME]; /* if it is a vendor's own, else "" */
    const char *power_unit;
    bool cut;
    bool assumed_seconds;
    bool clocks_changed;
};

struct trace_log;

struct trace_log *trace_log_open(const char *path, const struct trace_options *options,
                                 struct errmsg *err);
void trace_log_close(struct trace_log *log);

/* Returns 1 with a row, 0 at the end, or -1. A device's times never fall. */
int trace_log_next(struct trace_log *log, struct trace_row *row, struct errmsg *err);
struct trace_remarks trace_log_remarks(const struct trace_log *log);

/* Reads times at which a load went on, off, on and so forth. A repeated time counts once.
 * The caller frees marks->at, also after a failure. */
int trace_read_marks(const char *path, struct marks *marks, enum time_base *base,
                     struct errmsg *err);

#endif
