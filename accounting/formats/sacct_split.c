#include "accounting/formats/sacct_split.h"

#include "common/util.h"

#include <stdlib.h>
#include <string.h>

enum { UNTRIED, LEADS_NOWHERE, LEADS_TO_END };

struct attempt {
    const struct sacct_layout *layout;
    const char *row;
    size_t length;
    struct sacct_split *split;
    long *patience;
    bool loosely;

    size_t *ends; /* where a cell can end: at each delimiter, and at the row's end */
    size_t end_count;
    unsigned char *tried; /* for each column and each of those */
};

static struct sacct_cell trimmed(const char *text, size_t length)
{
    for (; length > 0 && (*text == ' ' || *text == '\t'); length--)
        text++;
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    return (struct sacct_cell){.text = text, .length = length};
}

bool sacct_same_cell(const struct sacct_cell *a, const struct sacct_cell *b)
{
    return a->length == b->length &&
           (a->length == 0 || a->text == b->text || memcmp(a->text, b->text, a->length) == 0);
}

/* Notes a cell of a split that fits. */
static void keep(const struct attempt *attempt, int column, struct sacct_cell cell)
{
    struct sacct_cell *kept = &attempt->split->cells[column];

    if (!kept->text)
        *kept = cell;
    else if (!kept->in_doubt)
        kept->in_doubt = !sacct_same_cell(kept, &cell);
}

/* Whether a row may stop before this column, as where a spreadsheet leaves out empty cells. */
static bool may_stop(const struct attempt *attempt, int column)
{
    const struct sacct_layout *layout = attempt->layout;

    if (column < layout->count && (!attempt->loosely || column < layout->least))
        return false;
    for (int i = column; i < layout->count; i++) {
        if (!layout->may_quote && layout->at[i].shape != SHAPE_TEXT &&
            layout->at[i].shape != SHAPE_NONE)
            return false;
    }
    for (int i = column; i < layout->count; i++)
        keep(attempt, i, trimmed("", 0));
    return true;
}

static bool has_only_empty_cells(const struct attempt *attempt, size_t from)
{
    while (from < attempt->length && strchr(attempt->layout->delimiter, attempt->row[from]))
        from++;
    return from == attempt->length;
}

static bool is_always_filled(const struct sacct_layout *layout, int column)
{
    return column == layout->place[START] || column == layout->place[END] ||
           column == layout->place[NNODES] || column == layout->place[STATE];
}

/* Splits the rest of the row, where `first` is the first of the ends that the column may have. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes one column deeper each time */
static bool split_from(const struct attempt *attempt, int column, size_t first)
{
    const struct sacct_layout *layout = attempt->layout;

    if (first == attempt->end_count || column == layout->count)
        return first == attempt->end_count && column == layout->count;

    unsigned char *tried = &attempt->tried[(size_t)column * attempt->end_count + first];
    size_t start = first ? attempt->ends[first - 1] + strlen(layout->delimiter) : 0;
    enum shape shape = layout->at[column].shape;
    bool may_hold = shape_may_hold(shape, layout->delimiter);

    if (*tried != UNTRIED)
        return *tried == LEADS_TO_END;
    *tried = LEADS_NOWHERE;
    attempt->split->may_go_on |= shape == SHAPE_TEXT;
    for (size_t last = first; last < attempt->end_count && --*attempt->patience > 0; last++) {
        if (attempt->ends[last] < start)
            continue;

        struct sacct_cell whole = {.text = attempt->row + start,
                                   .length = attempt->ends[last] - start};
        struct sacct_cell cell = trimmed(whole.text, whole.length);
        const struct sacct_cell *judged = layout->padded || attempt->loosely ? &cell : &whole;

        if ((cell.length > 0 || !is_always_filled(layout, column)) &&
            shape_fits(shape, judged->text, judged->length, attempt->loosely) &&
            split_from(attempt, column + 1, last + 1)) {
            keep(attempt, column, cell);
            *tried = LEADS_TO_END;
        }
        /* Only a list of partitions, of a job that waits, is a name with commas. */
        if (!may_hold || (shape == SHAPE_NAME && column != layout->place[PARTITION]))
            break;
    }
    return *tried == LEADS_TO_END;
}

static bool split_at_delimiters(struct attempt *attempt)
{
    const char *delimiter = attempt->layout->delimiter;
    const char *end = attempt->row + attempt->length;
    AUTO_FREE size_t *ends = xcalloc(attempt->length + 1, sizeof *ends);
    size_t count = 0;

    /* Text that ends like the delimiter's start makes two of them overlap. */
    for (const char *at = attempt->row;
         (at = memmem(at, (size_t)(end - at), delimiter, strlen(delimiter))); at++)
        ends[count++] = (size_t)(at - attempt->row);
    ends[count++] = attempt->length;

    AUTO_FREE unsigned char *tried = xcalloc(count, (size_t)attempt->layout->count);
    struct attempt with_ends = *attempt;

    with_ends.ends = ends;
    with_ends.end_count = count;
    with_ends.tried = tried;
    return split_from(&with_ends, 0, 0);
}

/* Reads a spreadsheet's cell at *at, and moves to the delimiter after it. False if its quotes are
 * not in order. */
static bool scan_cell(const struct attempt *attempt, size_t *at, struct sacct_cell *cell)
{
    const char *start = attempt->row + *at;
    const char *end = attempt->row + attempt->length;
    const char *quote = trimmed(start, (size_t)(end - start)).text;
    const char *stop = memchr(start, attempt->layout->delimiter[0], (size_t)(end - start));
    const char *close = NULL;

    /* ="007" is how a spreadsheet is told to keep text as it is. */
    quote += end - quote > 1 && quote[0] == '=' && quote[1] == '"';
    if (attempt->layout->may_quote && quote < (stop ? stop : end) && *quote == '"') {
        for (close = quote + 1;
             close < end && (*close != '"' || (close + 1 < end && close[1] == '"')); close++)
            close += *close == '"';
        attempt->split->may_go_on |= close == end;
        if (close == end)
            return false;
        stop = memchr(close, attempt->layout->delimiter[0], (size_t)(end - close));
    }
    stop = stop ? stop : end;
    *at = (size_t)(stop - attempt->row);
    *cell = close ? trimmed(quote + 1, (size_t)(close - quote - 1))
                  : trimmed(start, (size_t)(stop - start));
    cell->quoted = close != NULL;
    return close ? trimmed(close + 1, (size_t)(stop - close - 1)).length == 0
                 : !memchr(cell->text, '\n', cell->length);
}

/* Every delimiter outside quotes ends a cell, and empty cells at the end may come and go. */
static bool split_as_saved(struct attempt *attempt)
{
    const struct sacct_layout *layout = attempt->layout;
    struct sacct_cell cell;
    int column = 0;

    for (size_t at = 0; at <= attempt->length; at++, column++) {
        if (column == layout->count)
            return attempt->loosely && has_only_empty_cells(attempt, at);
        if (!scan_cell(attempt, &at, &cell) ||
            !shape_fits(layout->at[column].shape, cell.text, cell.length, true))
            return false;
        if (cell.length == 0 && is_always_filled(layout, column) && !attempt->loosely)
            return false;
        keep(attempt, column, cell);
    }
    return may_stop(attempt, column);
}

static bool is_blank_at(const struct attempt *attempt, size_t at)
{
    return at >= attempt->length || attempt->row[at] == ' ';
}

static struct sacct_cell cell_between(const struct attempt *attempt, size_t start, size_t end)
{
    start = MIN(start, attempt->length);
    return trimmed(attempt->row + start, MIN(end, attempt->length) - start);
}

/* Where a cell that is no text ends. sacct prints a long number whole, which moves the rest. */
static size_t figure_end(const struct attempt *attempt, int column, size_t start)
{
    size_t end = start + attempt->layout->at[column].width;
    enum shape shape = attempt->layout->at[column].shape;

    if ((shape == SHAPE_NUMBER || shape == SHAPE_DURATION || shape == SHAPE_SLUID ||
         shape == SHAPE_OTHER) &&
        end < attempt->length && !memchr(attempt->row + start, ' ', end - start)) {
        while (!is_blank_at(attempt, end))
            end++;
    }
    return end;
}

/* Widths count bytes, so text beyond ASCII may have shrunk or grown since sacct printed it. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes one column deeper each time */
static bool split_by_widths_from(const struct attempt *attempt, int column, size_t start)
{
    const struct sacct_layout *layout = attempt->layout;

    if (column == layout->count)
        return cell_between(attempt, start, attempt->length).length == 0 &&
               (attempt->loosely || !layout->full_length || start <= attempt->length + 1);

    enum shape shape = layout->at[column].shape;
    size_t least = figure_end(attempt, column, start);
    size_t most = least;
    bool fits = false;

    attempt->split->may_go_on |= shape == SHAPE_TEXT && least >= attempt->length;
    if (shape == SHAPE_TEXT && attempt->loosely) {
        for (size_t i = start; i < MIN(most, attempt->length); i++)
            most += ((unsigned char)attempt->row[i] & 0xc0) == 0x80;
        least = least < attempt->length || column + 1 < layout->count ? start : least;
    }
    for (size_t end = least; end <= most && --*attempt->patience > 0; end++) {
        struct sacct_cell cell = cell_between(attempt, start, end);
        bool flush = !is_blank_at(attempt, start) || !is_blank_at(attempt, end - 1);

        if (!is_blank_at(attempt, end) || (cell.length == 0 && is_always_filled(layout, column)) ||
            (shape != SHAPE_TEXT && cell.length > 0 && !flush))
            continue;
        if (shape_fits(shape, cell.text, cell.length, true) &&
            split_by_widths_from(attempt, column + 1, end + 1)) {
            keep(attempt, column, cell);
            fits = true;
        }
    }
    return fits;
}

static bool split_by_widths(struct attempt *attempt)
{
    return cell_between(attempt, 0, attempt->layout->indent).length == 0 &&
           split_by_widths_from(attempt, 0, attempt->layout->indent);
}

static enum fit try_splits(struct attempt attempt, bool (*split_row)(struct attempt *attempt))
{
    struct sacct_split *split = attempt.split;

    split->may_go_on = false;
    for (split->fit = FITS; split->fit > FITS_NOT; split->fit--) {
        memset(split->cells, 0, (size_t)attempt.layout->count * sizeof *split->cells);
        *attempt.patience -= (long)attempt.length / 8;
        attempt.loosely = split->fit == FITS_LOOSELY;
        if (split_row(&attempt) && *attempt.patience > 0)
            break;
    }
    return split->fit;
}

void sacct_compare_splits(const struct sacct_layout *layout, struct sacct_split *split,
                          const struct sacct_split *other)
{
    for (int i = 0; i < layout->count; i++) {
        if (layout->at[i].shape != SHAPE_TEXT)
            split->cells[i].in_doubt |=
                other->cells[i].in_doubt || !sacct_same_cell(&split->cells[i], &other->cells[i]);
    }
}

enum fit sacct_split(const struct sacct_layout *layout, const char *row, size_t length,
                     struct sacct_split *split, long *patience)
{
    struct attempt attempt = {.layout = layout, .row = row, .length = length, .split = split};
    struct sacct_split saved;

    attempt.patience = patience;
    if (!layout->delimiter[0])
        return try_splits(attempt, split_by_widths);
    if (layout->quotes)
        return try_splits(attempt, split_as_saved);

    bool has_quote = layout->may_quote && memchr(row, '"', length);

    if ((try_splits(attempt, split_at_delimiters) && !has_quote) || layout->delimiter[1])
        return split->fit;

    /* Quotes may be a spreadsheet's, or a user's in the output of sacct --delimiter=, */
    attempt.split = &saved;
    try_splits(attempt, split_as_saved);
    saved.may_go_on = split->may_go_on = split->may_go_on || saved.may_go_on;
    if (!has_quote)
        saved.fit = saved.fit ? FITS_LOOSELY : FITS_NOT;
    if (saved.fit < split->fit)
        return split->fit;
    if (split->fit == FITS)
        sacct_compare_splits(layout, &saved, split);
    *split = saved;
    return split->fit;
}

/* The cell at *at if each delimiter or width ends one, and moves past it. */
static struct sacct_cell next_plain_cell(const struct sacct_layout *layout, int column,
                                         const char *line, size_t length, size_t *at)
{
    size_t start = MIN(*at, length);
    size_t size = strlen(layout->delimiter);
    const char *found = size ? memmem(line + start, length - start, layout->delimiter, size) : NULL;
    size_t end = found  ? (size_t)(found - line)
                 : size ? length
                        : MIN(start + layout->at[column].width, length);

    *at = end + MAX(size, (size_t)1);
    return trimmed(line + start, end - start);
}

struct sacct_cell sacct_plain_cell(const struct sacct_layout *layout, int column, const char *line,
                                   size_t length)
{
    size_t at = layout->indent;

    for (int i = 0; i < column; i++)
        next_plain_cell(layout, i, line, length, &at);
    return next_plain_cell(layout, column, line, length, &at);
}

int sacct_count_cells(const struct sacct_layout *layout, const char *line, size_t length)
{
    int count = 0;

    for (size_t at = layout->indent;
         at <= length && (layout->delimiter[0] || count < layout->count); count++)
        next_plain_cell(layout, count, line, length, &at);
    return count;
}

bool sacct_is_like_row(const struct sacct_layout *layout, const char *line, size_t length)
{
    size_t at = layout->indent;
    int telling = 0;

    for (int i = 0; i < layout->count && at <= length; i++) {
        struct sacct_cell cell = next_plain_cell(layout, i, line, length, &at);
        enum shape shape = layout->at[i].shape;

        if (cell.length > 0 && shape_fits(SHAPE_TIME, cell.text, cell.length, true))
            telling += shape == SHAPE_TIME ? 2 : 1;
        else if (shape == SHAPE_ID && shape_fits(shape, cell.text, cell.length, true))
            telling++;
    }
    return telling >= 3 ||
           (telling > 0 && sacct_count_cells(layout, line, length) >= layout->count);
}

int sacct_explain_misfit(const struct sacct_layout *layout, const char *line, size_t length,
                         struct errmsg *err)
{
    int count = sacct_count_cells(layout, line, length);
    size_t at = layout->indent;

    for (int i = 0; i < layout->count && (count == layout->count || !layout->delimiter[0]); i++) {
        struct sacct_cell cell = next_plain_cell(layout, i, line, length, &at);

        if (layout->may_quote && cell.length > 1 && *cell.text == '"')
            cell = trimmed(cell.text + 1, cell.length - 2);
        if (!shape_fits(layout->at[i].shape, cell.text, cell.length, true))
            return errmsg_set(err, "\"%.*s\" is not %s, in column %d, %s",
                              (int)MIN(cell.length, (size_t)40), cell.text,
                              shape_in_words(layout->at[i].shape), i + 1, layout->at[i].title);
    }
    if (!layout->delimiter[0])
        return errmsg_set(err, "the row's cells are not below their titles; run sacct with -P");
    return errmsg_set(err,
                      "the row has %d cell%s and the header has %d, and there is no way to split "
                      "it so that each cell fits its title",
                      count, count == 1 ? "" : "s", layout->count);
}
