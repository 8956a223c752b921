/* table.h - rows in sacct's layouts, printed as they come */
#ifndef SJOULE_TABLE_H
#define SJOULE_TABLE_H

#include "common/json.h"

#include <stdio.h>

enum table_style { TABLE_ALIGNED, TABLE_PARSABLE, TABLE_PARSABLE2, TABLE_CSV };

struct table {
    FILE *out;
    enum table_style style;
    const char *delimiter;
    bool trim; /* leave out the blank that sacct puts after the last cell too */
};

/* A negative width aligns left, and 0 is as wide as the text. `last` ends the line.
 * Control characters are shown as '?'. In CSV, text that a spreadsheet would run gets a leading '.
 */
void table_cell(const struct table *table, const char *text, int width, bool last);
void table_title(const struct table *table, const char *text, int width, bool last);
/* Too long a number is not cut: it pushes the rest of its line along. */
void table_number(const struct table *table, const char *text, int width, bool last);
void table_rule(const struct table *table, int width, bool last);
/* A line of cells, of which NULL is blank; and a line of titles with its rule. */
void table_row(const struct table *table, const char *const *cells, const int *widths,
               size_t count);
void table_header(const struct table *table, const char *const *titles, const int *widths,
                  size_t count);

/* On one line, in ASCII, so that no string in it can act on a terminal. */
void print_json(FILE *out, const json_t *value);
/* The same, and ends the line. */
void print_json_line(FILE *out, const json_t *value);

/* Prints text after `label`, folded to 80 columns with its lines aligned. */
void print_folded(FILE *out, const char *label, const char *text);

#endif
