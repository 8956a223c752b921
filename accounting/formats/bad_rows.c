#include "accounting/formats/bad_rows.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/number.h"

enum { ALWAYS_FEW = 2, MOST_PCT = 10 };

int bad_rows_number(struct csv *csv, int column, const struct csv_unit *units, double *value,
                    struct errmsg *err)
{
    const char *text = csv_text(csv, column);
    struct number number;

    if (number_is_absent(text) ||
        (number_scan(text, &number) && (!*number.rest || cell_unit(number.rest, units))))
        return csv_number(csv, column, value, err);
    errmsg_set(err, "\"%.40s\" is not a number%s", text,
               number_scan(text, &number) ? " in a unit of its column" : "");
    return BAD_ROW;
}

void bad_rows_add(struct bad_rows *bad, long line, const struct errmsg *cause)
{
    if (bad->count++ > 0 && line > bad->first_line)
        return;
    bad->first_line = line;
    bad->first_cause = *cause;
}

int bad_rows_check(const struct bad_rows *bad, const struct csv *csv, long rows, struct errmsg *err)
{
    if (bad->count == 0 ||
        (bad->count < rows && (bad->count <= ALWAYS_FEW || 100 * bad->count <= MOST_PCT * rows)))
        return 0;
    return csv_fail_at(
        csv, bad->first_line, err,
        "%s. Rows with an impossible value: %ld of %ld, which is too many to leave out",
        bad->first_cause.text, bad->count, rows);
}

void bad_rows_note(const struct bad_rows *bad, json_t *notes, const char *fate)
{
    if (bad->count > 0)
        add_note(notes,
                 "Rows with an impossible value: %ld. They %s. The first is on line %ld: %s.",
                 bad->count, fate, bad->first_line, bad->first_cause.text);
}
