/* sacct_split.h - every way to split a row of sacct's into cells.
 *
 * sacct quotes nothing, so a delimiter may be a part of what a user typed. A split counts if each
 * cell has the shape of its field. A cell that differs between two such splits is in doubt. */
#ifndef SJOULE_SACCT_SPLIT_H
#define SJOULE_SACCT_SPLIT_H

#include "accounting/formats/sacct_layout.h"

enum fit { FITS_NOT, FITS_LOOSELY, FITS };

struct sacct_cell {
    const char *text; /* inside the row; NULL if there is none */
    size_t length;
    bool quoted;
    bool in_doubt;
};

struct sacct_split {
    enum fit fit;
    bool may_go_on; /* the row may end inside a user's text */
    struct sacct_cell cells[MOST_SACCT_CELLS];
};

/* The row's lines are joined by '\n'. Each cell that is tried lowers *patience, and nothing fits
 * once that is used up. */
enum fit sacct_split(const struct sacct_layout *layout, const char *row, size_t length,
                     struct sacct_split *split, long *patience);

bool sacct_same_cell(const struct sacct_cell *a, const struct sacct_cell *b);
/* Puts each cell in doubt that another split has otherwise, apart from users' text. */
void sacct_compare_splits(const struct sacct_layout *layout, struct sacct_split *split,
                          const struct sacct_split *other);

/* A cell of a line and the number of them, if every delimiter ends one. */
struct sacct_cell sacct_plain_cell(const struct sacct_layout *layout, int column, const char *line,
                                   size_t length);
int sacct_count_cells(const struct sacct_layout *layout, const char *line, size_t length);
/* Whether a line that does not fit is more like a damaged row than like a user's text. */
bool sacct_is_like_row(const struct sacct_layout *layout, const char *line, size_t length);
/* Says why a line does not fit, and returns -1. */
int sacct_explain_misfit(const struct sacct_layout *layout, const char *line, size_t length,
                         struct errmsg *err);

#endif
