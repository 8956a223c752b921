/* training.h - the files that `sjoule model` learns from and predicts for */
#ifndef SJOULE_TRAINING_H
#define SJOULE_TRAINING_H

#include "accounting/formats/bad_rows.h"
#include "accounting/models/power_fit.h"
#include "accounting/models/runtime.h"

struct training_file {
    const char *path;
    char decimal_mark; /* 0: as the file shows */
    /* To fit, the answer's column is needed and rows that lack something are left out. Otherwise
     * that column is not read, and every row is kept. */
    bool to_fit;
    json_t *notes; /* an array, which gets sentences for the user */
};

int power_table_read(const struct training_file *file, struct power_table *table,
                     struct errmsg *err);
void power_table_clear(struct power_table *table);

/* Rows that hold one job's rotated sets of counters are merged: to fit, into one row. */
int runtime_table_read(const struct training_file *file, struct runtime_table *table,
                       struct errmsg *err);
void runtime_table_clear(struct runtime_table *table);

/* For the two readers. */

struct training_column {
    const char *title;
    bool needed;
    double most; /* values run from 0 to this */
    const struct csv_unit *units;
};

/* Numbers each different text from 0 up, whatever its case and Unicode form. `seen` is an object.
 */
int training_number_of(json_t *seen, const char *text);
/* Fails if a needed column is absent. */
int training_check_header(const struct csv *csv, const struct training_column *columns, int count,
                          const char *wanted, struct errmsg *err);
/* Calls read_row for each row but a spreadsheet's total, which the column `label` tells. The last
 * may fail if it was cut short, and a few may give BAD_ROW. Both get a note. */
int training_read_rows(const struct training_file *file, struct csv *csv, int label,
                       int (*read_row)(void *reader, struct errmsg *err), void *reader,
                       struct errmsg *err);
/* Stores the cell's value, or NAN if it has none or is negative, as loggers mark a failed reading.
 * Gives BAD_ROW if it is too large or no number. */
int training_value(struct csv *csv, int column, const struct training_column *rule, double *value,
                   struct errmsg *err);

#endif
