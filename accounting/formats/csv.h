/* csv.h - a table as people save it, read a row at a time in bounded memory.
 *
 * It finds the header below any title, and the delimiter: comma, semicolon, tab, bar or blanks.
 * It passes over blank rows, comments, repeated headers and a last row that lacks cells
 * and a line end, and takes units from
 * the header, from a row below it, or from each cell. See text_lines.h and number.h too. */
#ifndef SJOULE_CSV_H
#define SJOULE_CSV_H

#include "common/errmsg.h"
#include "common/json.h"

struct csv_unit {
    const char *name; /* NULL ends a list; case counts only between such as mW and MW */
    double scale;
};

extern const struct csv_unit csv_seconds[], csv_watts[], csv_joules[], csv_gigahertz[];
/* A number in this unit is refused. */
extern const struct csv_unit csv_unknown_unit;

struct csv_column {
    /* A comma list, best first, in lower-case letters and digits. Headers are compared without
     * their other characters, so "power" with csv_watts takes power_w and "Power [mW]". */
    const char *names;
    const struct csv_unit *units; /* or NULL */
};

struct cells;
struct csv;

/* For a reader that knows its columns by more than their names. */
struct csv_finder {
    /* How well the cells fit as a header. The layout's `least` is enough. */
    int (*score)(void *context, const struct cells *cells);
    /* Sees each header, and says where the columns are with csv_place(). */
    void (*take_header)(void *context, struct csv *csv, int width);
    /* Sees each line above the first header. */
    void (*take_title)(void *context, const char *line);
    /* Whether the cells at this place in a row never have decimals. */
    bool (*is_whole)(void *context, int cell);
    void *context;
};

struct csv_layout {
    const struct csv_finder *finder; /* or NULL */
    const struct csv_column *columns;
    int count;
    int least;          /* a header names at least this many of them */
    const char *wanted; /* for the message if none does: "time_s and power_w" */
    const char *header; /* a comma list that stands in if the rows start without one; or NULL */
    char decimal_mark;  /* 0: as the file shows */
    bool whole;         /* the file is no log, so a short last row is not taken to be cut */
};

/* Reads up to the header. "-" is stdin. The path and the columns must outlive the reader.
 * Every error names the file, and the line if there is one. */
struct csv *csv_open(const char *path, const struct csv_layout *layout, struct errmsg *err);
void csv_close(struct csv *csv);

/* Returns 1 with the next row, 0 at the end, or -1. A number such as 1,234 that the rest of the
 * file does not explain fails here, at the end. */
int csv_next(struct csv *csv, struct errmsg *err);

/* Makes a column of each title in the header that the layout does not name. Call it once, before
 * the first row. Returns the number of columns, of which the layout's come first. */
int csv_add_other_columns(struct csv *csv);
/* The title of such a column. */
const char *csv_other_title(const struct csv *csv, int column);

/* `column` counts in the layout's columns. */
bool csv_has(const struct csv *csv, int column);
bool csv_has_unit(const struct csv *csv, int column);
/* Trimmed and unquoted, with blanks for line ends; "" if there is no such cell. */
const char *csv_text(const struct csv *csv, int column);
/* Returns 1 and the value in the unit of scale 1, 0 if the cell has none, or -1. */
int csv_number(struct csv *csv, int column, double *value, struct errmsg *err);

/* These are for a finder. `cell` counts in the row, and may be -1 for none. */
void csv_place(struct csv *csv, int column, int cell, const struct csv_unit *unit);
const char *csv_cell(const struct csv *csv, int cell);
/* Gives a number that was scanned from `text` the file's decimal mark. */
struct number;
int csv_settle_mark(struct csv *csv, const char *text, struct number *number, struct errmsg *err);

long csv_line(const struct csv *csv);
/* Puts the file and the line before the error, and returns -1. */
int csv_cause(const struct csv *csv, long line, struct errmsg *err);
/* The same with a new error, about a given line or the present one. */
#define csv_fail_at(csv, line, err, ...) (errmsg_set(err, __VA_ARGS__), csv_cause(csv, line, err))
#define csv_fail(csv, err, ...) csv_fail_at(csv, csv_line(csv), err, __VA_ARGS__)

/* Whether the file ends in this row with no line end, so that a fault in it may be a cut. */
bool csv_row_unfinished(const struct csv *csv);
/* Whether a cut row was passed over, or the file's gzip stream ended early. */
bool csv_was_cut(const struct csv *csv);

/* Appends a sentence for the user, such as what a reader left out, to an array. */
void add_note(json_t *notes, const char *fmt, ...) PRINTF_LIKE(2, 3);

#endif
