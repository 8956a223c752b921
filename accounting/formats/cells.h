/* cells.h - split a line of a table, and compare the titles of its columns */
#ifndef SJOULE_CELLS_H
#define SJOULE_CELLS_H

#include "accounting/formats/csv.h"
#include "accounting/formats/text_lines.h"

enum { MOST_CELLS = 2048 };

struct cells {
    int count;
    int filled; /* the count without the empty cells at the end */
    bool open_quote;
    const char *at[MOST_CELLS];
    char text[LONGEST_TEXT_LINE + MOST_CELLS + 4];
};

/* A blank as the delimiter stands for any run of them. Cells past the most are left out. */
void cells_split(struct cells *cells, const char *line, char delimiter);

/* Makes one cell of a cell and the next, with `between` in the middle. */
void cells_join(struct cells *cells, int cell, char between);

/* The unit that text names, as in "W" or "[mW]"; or NULL. One that is in doubt has a scale of NAN,
 * and its name is the reason. */
const struct csv_unit *cell_unit(const char *text, const struct csv_unit *units);

/* The place of a title among the column's names, or -1. Stores its unit, or NULL. */
int cell_names_column(const char *title, const struct csv_column *column,
                      const struct csv_unit **unit);

#endif
