/* sacct_rows.h - the rows of a file of sacct's, which may each take several lines */
#ifndef SJOULE_SACCT_ROWS_H
#define SJOULE_SACCT_ROWS_H

#include "accounting/formats/sacct_layout.h"

struct sacct_rows;

/* Reads up to the header. "-" is stdin. Every error names the file, and the line if there is one.
 */
struct sacct_rows *sacct_rows_open(const char *path, struct errmsg *err);
void sacct_rows_close(struct sacct_rows *rows);
/* Returns 1 with the next row, 0 at the end, or -1. */
int sacct_rows_next(struct sacct_rows *rows, struct errmsg *err);

/* These are about the present row. A field is one of sacct_fields.h. */
const struct sacct_layout *sacct_rows_layout(const struct sacct_rows *rows);
long sacct_rows_line(const struct sacct_rows *rows);
long sacct_rows_last_line(const struct sacct_rows *rows);
/* Trimmed and unquoted, with '?' for a line end. "" if there is no such cell, or it is in doubt. */
const char *sacct_rows_text(const struct sacct_rows *rows, int field);
/* Whether the row can be split in two ways that differ in this field. */
bool sacct_rows_in_doubt(const struct sacct_rows *rows, int field);
/* Whether sacct has cut the cell to its column's width, and ended it with '+'. */
bool sacct_rows_is_cut(const struct sacct_rows *rows, int field);

/* Shows `visit` the times of this row and of later ones, until it returns true. */
void sacct_rows_visit_times(struct sacct_rows *rows, bool (*visit)(void *context, const char *text),
                            void *context);

/* Puts the file and the line before the error, and returns -1. */
int sacct_rows_cause(const struct sacct_rows *rows, long line, struct errmsg *err);

#endif
