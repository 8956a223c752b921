#include "accounting/render/sheet.h"

#include "accounting/render/units.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SCREEN_COLUMNS = 80, NARROWEST_NAME = 8 };

void sheet_column(struct sheet *sheet, const char *title, enum sheet_kind kind)
{
    if (sheet->columns == SHEET_COLUMNS)
        abort();
    sheet->kinds[sheet->columns++] = kind;
    sheet_add(sheet, title);
}

void sheet_add(struct sheet *sheet, const char *text)
{
    sheet->cells = xgrow(sheet->cells, sheet->count, sizeof *sheet->cells);
    sheet->cells[sheet->count] = xstrdup(text ? text : "");
    text_make_printable(sheet->cells[sheet->count++]);
}

void sheet_begin_footer(struct sheet *sheet)
{
    sheet->footer = sheet_rows(sheet);
}

void sheet_clear(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->count; i++)
        free(sheet->cells[i]);
    free(sheet->cells);
    *sheet = (struct sheet){0};
}

size_t sheet_rows(const struct sheet *sheet)
{
    return sheet->columns ? sheet->count / sheet->columns : 0;
}

const char *sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
    return sheet->cells[row * sheet->columns + column];
}

static void measure(const struct sheet *sheet, int widths[SHEET_COLUMNS])
{
    int total = -1;

    for (size_t column = 0; column < sheet->columns; column++) {
        for (size_t row = 0; row < sheet_rows(sheet); row++) {
            size_t used;

            text_fit(sheet_cell(sheet, row, column), INT_MAX, &used);
            widths[column] = MAX(widths[column], (int)used);
        }
        total += widths[column] + 1;
    }
    for (; total > SCREEN_COLUMNS; total--) {
        int *widest = NULL;

        for (size_t column = 0; column < sheet->columns; column++) {
            if (sheet->kinds[column] == SHEET_NAME &&
                widths[column] > (widest ? *widest : NARROWEST_NAME))
                widest = &widths[column];
        }
        if (!widest)
            break;
        --*widest;
    }
}

static void print_row(const struct sheet *sheet, const struct table *table, const int *widths,
                      size_t row)
{
    size_t count = sheet->columns;

    while (count > 1 && !sheet_cell(sheet, row, count - 1)[0])
        count--;
    for (size_t column = 0; column < count; column++) {
        const char *text = sheet_cell(sheet, row, column);
        bool last = column + 1 == count;
        size_t used;

        text_fit(text, INT_MAX, &used);
        if (sheet->kinds[column] == SHEET_FIGURE)
            table_cell(table, text, widths[column], last);
        else
            table_cell(table, text, last && (int)used <= widths[column] ? 0 : -widths[column],
                       last);
    }
}

void sheet_print(const struct sheet *sheet, FILE *out)
{
    const struct table table = {.out = out, .trim = true};
    int widths[SHEET_COLUMNS] = {0};

    measure(sheet, widths);
    for (size_t row = 0; row < sheet_rows(sheet); row++) {
        bool ruled = row == 1 || (row > 0 && row == sheet->footer);

        for (size_t column = 0; ruled && column < sheet->columns; column++)
            table_rule(&table, widths[column], column + 1 == sheet->columns);
        print_row(sheet, &table, widths, row);
    }
}

static const char *show_member(char out[FIGURE_SIZE], const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    if (!json_is_number(value))
        return json_is_string(value) ? json_string_value(value) : "";
    return show_exact(out, json_number_value(value));
}

void print_records(const struct table *table, const json_t *objects, const char *keys, bool header)
{
    char key[64];

    for (const char *left = keys; header && list_next(&left, key, sizeof key);)
        table_cell(table, key, 0, !*left);
    for (size_t i = 0; i < json_array_size(objects); i++) {
        for (const char *left = keys; list_next(&left, key, sizeof key);) {
            const json_t *value = json_object_get(json_array_get(objects, i), key);

            table_cell(table, show_member(FIGURE, value), 0, !*left);
        }
    }
}
