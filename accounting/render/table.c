#include "accounting/render/table.h"

#include "common/text.h"
#include "common/util.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { SCREEN_COLUMNS = 80 };

enum overflow { CUT_AND_MARK, CUT, RUN_OVER };

static void print_blanks(FILE *out, size_t count)
{
    while (count-- > 0)
        putc_unlocked(' ', out);
}

static bool is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

static size_t fit(const char *text, bool plain, size_t columns, size_t *used)
{
    return plain ? (*used = strnlen(text, columns)) : text_fit(text, columns, used);
}

static void print_aligned(FILE *out, const char *text, bool plain, int width,
                          enum overflow overflow)
{
    size_t columns = (size_t)abs(width);
    size_t used;
    size_t length = fit(text, plain, width && overflow != RUN_OVER ? columns : INT_MAX, &used);
    bool marked = overflow == CUT_AND_MARK && text[length];

    if (marked)
        length = fit(text, plain, columns - 1, &used);

    size_t padding = columns - MIN(columns, used + marked);

    print_blanks(out, width > 0 ? padding : 0);
    fwrite_unlocked(text, 1, length, out);
    if (marked)
        putc_unlocked('+', out);
    print_blanks(out, width < 0 ? padding : 0);
}

static void print_csv(FILE *out, const char *text)
{
    const char *start = text + strspn(text, " ");
    bool negative = *text == '-' && text[1] && !text[1 + strspn(text + 1, "0123456789.")];
    bool formula = *start && strchr("=+-@", *start) && !negative;

    if (!formula && start == text && !strpbrk(text, "\",;")) {
        fputs(text, out);
        return;
    }
    fputs(formula ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

static void end_cell(const struct table *table, bool last)
{
    bool aligned = table->style == TABLE_ALIGNED;
    const char *gap = aligned ? " " : table->style == TABLE_CSV ? "," : table->delimiter;

    if (!last || (aligned ? !table->trim : table->style == TABLE_PARSABLE))
        fputs_unlocked(gap, table->out);
    if (last)
        putc_unlocked('\n', table->out);
}

static void print_cell(const struct table *table, const char *text, int width, bool last,
                       enum overflow overflow)
{
    AUTO_FREE char *safe = is_plain(text) ? NULL : xstrdup(text);

    if (safe) {
        text_make_printable(safe);
        text = safe;
    }
    if (table->style == TABLE_ALIGNED)
        print_aligned(table->out, text, !safe, width, overflow);
    else if (table->style == TABLE_CSV)
        print_csv(table->out, text);
    else
        fputs_unlocked(text, table->out);
    end_cell(table, last);
}

void table_cell(const struct table *table, const char *text, int width, bool last)
{
    print_cell(table, text, width, last, CUT_AND_MARK);
}

void table_title(const struct table *table, const char *text, int width, bool last)
{
    print_cell(table, text, width, last, CUT);
}

void table_number(const struct table *table, const char *text, int width, bool last)
{
    print_cell(table, text, width, last, RUN_OVER);
}

void table_rule(const struct table *table, int width, bool last)
{
    if (table->style != TABLE_ALIGNED)
        return;
    for (int i = abs(width); i > 0; i--)
        fputc('-', table->out);
    end_cell(table, last);
}

void table_row(const struct table *table, const char *const *cells, const int *widths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_cell(table, cells[i] ? cells[i] : "", widths[i], i + 1 == count);
}

void table_header(const struct table *table, const char *const *titles, const int *widths,
                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_title(table, titles[i], widths[i], i + 1 == count);
    for (size_t i = 0; i < count; i++)
        table_rule(table, widths[i], i + 1 == count);
}

void print_json(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_PLAIN | JSON_ENSURE_ASCII);
}

void print_json_line(FILE *out, const json_t *value)
{
    print_json(out, value);
    fputc('\n', out);
}

void print_folded(FILE *out, const char *label, const char *text)
{
    AUTO_FREE char *safe = xstrdup(text);
    size_t indent = strlen(label);
    size_t column = indent;

    text_make_printable(safe);
    fputs(label, out);
    for (const char *word = safe + strspn(safe, " "); *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");

        if (column > indent && column + 1 + length > SCREEN_COLUMNS) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%.*s", column > indent ? " " : "", (int)length, word);
        word += length;
    }
    fputc('\n', out);
}
