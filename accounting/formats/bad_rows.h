/* bad_rows.h - rows with an impossible value, of which a long log may have a few */
#ifndef SJOULE_BAD_ROWS_H
#define SJOULE_BAD_ROWS_H

#include "accounting/formats/csv.h"

/* What a reader returns for such a row, with the cause in its error. */
enum { BAD_ROW = -2 };

struct bad_rows {
    long count;
    long first_line;
    struct errmsg first_cause;
};

/* As csv_number(), but a cell that is no number gives BAD_ROW. `units` are the column's. */
int bad_rows_number(struct csv *csv, int column, const struct csv_unit *units, double *value,
                    struct errmsg *err);
void bad_rows_add(struct bad_rows *bad, long line, const struct errmsg *cause);
/* Fails if they are so many of all `rows` that the file's units or columns must be wrong. */
int bad_rows_check(const struct bad_rows *bad, const struct csv *csv, long rows,
                   struct errmsg *err);
/* Adds a note if there are any. `fate` is like "are left out". */
void bad_rows_note(const struct bad_rows *bad, json_t *notes, const char *fate);

#endif
