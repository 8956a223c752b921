#include "accounting/formats/training.h"

#include "accounting/formats/label.h"
#include "common/util.h"

#include <math.h>
#include <string.h>
#include <strings.h>

int training_number_of(json_t *seen, const char *text)
{
    AUTO_FREE char *key = label_in_form(text, LABEL_CASELESS);
    size_t length = strlen(key);

    key[length - (length > 0 && key[length - 1] == '.')] = '\0';
    if (!json_object_get(seen, key))
        json_object_set_new_nocheck(seen, key, json_integer((json_int_t)json_object_size(seen)));
    return (int)jget_int(seen, key);
}

int training_check_header(const struct csv *csv, const struct training_column *columns, int count,
                          const char *wanted, struct errmsg *err)
{
    for (int i = 0; i < count; i++) {
        if (columns[i].needed && !csv_has(csv, i))
            return csv_fail_at(csv, 0, err, "there is no %s column; wanted %s", columns[i].title,
                               wanted);
    }
    return 0;
}

int training_read_rows(const struct training_file *file, struct csv *csv, int label,
                       int (*read_row)(void *reader, struct errmsg *err), void *reader,
                       struct errmsg *err)
{
    struct bad_rows bad = {0};
    long rows = 0;
    bool cut = false;
    int got;

    while ((got = csv_next(csv, err)) > 0) {
        if (strcasecmp(csv_text(csv, label), "total") == 0 ||
            strcasecmp(csv_text(csv, label), "grand total") == 0) {
            add_note(file->notes, "The total on line %ld is left out.", csv_line(csv));
            continue;
        }
        got = read_row(reader, err);
        rows++;
        if (got == -1 && csv_row_unfinished(csv))
            cut = true;
        else if (got == BAD_ROW)
            bad_rows_add(&bad, csv_line(csv), err);
        else if (got < 0)
            return -1;
    }
    if (got < 0 || bad_rows_check(&bad, csv, rows, err) < 0)
        return -1;
    bad_rows_note(&bad, file->notes, file->to_fit ? "are left out" : "get no prediction");
    if (cut || csv_was_cut(csv))
        add_note(file->notes, "A row that was cut short is left out.");
    return got;
}

int training_value(struct csv *csv, int column, const struct training_column *rule, double *value,
                   struct errmsg *err)
{
    int got = bad_rows_number(csv, column, rule->units, value, err);

    if (got <= 0 || *value < 0) {
        *value = NAN;
        return MIN(got, 0);
    }
    if (*value <= rule->most)
        return 0;
    errmsg_set(err, "%s is %.10g, but must be from 0 to %.10g", rule->title, *value, rule->most);
    return BAD_ROW;
}
