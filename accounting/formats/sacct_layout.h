/* sacct_layout.h - how the rows of a file of sacct's are laid out, as its header shows */
#ifndef SJOULE_SACCT_LAYOUT_H
#define SJOULE_SACCT_LAYOUT_H

#include "accounting/formats/sacct_fields.h"

enum { MOST_SACCT_CELLS = 256, LONGEST_DELIMITER = 40 };

struct sacct_layout {
    int count;
    struct {
        char title[48];
        enum shape shape;
        size_t width; /* in bytes, if that is fixed */
    } at[MOST_SACCT_CELLS];
    int place[COLUMNS]; /* of each field that is stored, or -1 */
    int least;          /* the cells of a row that a spreadsheet cannot have left out as empty */
    const struct csv_unit *energy_unit; /* or NULL */

    char delimiter[LONGEST_DELIMITER + 1]; /* empty if the widths are fixed */
    bool may_quote;                        /* a spreadsheet may have saved the file */
    bool quotes;                           /* it has */
    bool padded;                           /* blanks around a cell are no part of it */
    size_t indent;
    size_t
        full_length; /* of a row of fixed widths, or 0 if the file has lost blanks at line ends */
};

/* Whether the line is the row of dashes that sacct prints below a header of fixed widths. */
bool sacct_is_ruler(const char *line);

/* Returns 1 if the line is a header with all that an import needs, 0 if it is no header, or -1 with
 * what is wrong with it. `below` is the next line, or "". */
int sacct_layout_read(struct sacct_layout *layout, const char *line, const char *below,
                      struct errmsg *err);

#endif
