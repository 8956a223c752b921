#include "accounting/formats/sacct_rows.h"

#include "accounting/formats/sacct_split.h"
#include "accounting/formats/text_lines.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TITLE_LINES = 1000,
    MOST_ROW_LINES = 2000,
    MOST_LEADING_FILLERS = 50, /* of a row whose first cells are empty */
    MOST_FILLERS = 1 << 20,    /* between two rows; a spreadsheet has no more */
    LONGEST_ROW = 4 * LONGEST_TEXT_LINE,
    MOST_READ_AHEAD = 256 << 20,
    PATIENCE = 20000000, /* cells tried for one row */
    NARROWEST_NAME = 9,  /* User, as sacct prints it by default */
};

struct sacct_rows {
    const char *name;
    struct lines *lines;
    int last_got; /* from lines_next() */
    struct errmsg failure;

    /* The lines that have been read, each ended by '\n'. Those before `first` are done with. */
    char *text;
    size_t room;
    size_t *starts; /* one more than there are lines */
    size_t starts_room;
    size_t count;
    size_t first;
    long first_number;

    struct sacct_layout layout;
    struct sacct_layout former; /* of the file's first header */
    long header_line;           /* of a later one, or 0 */
    long patience;
    bool start_in_doubt; /* the next row's first lines may belong to the last */

    long line;
    long last_line;
    char *cells[COLUMNS];
    bool in_doubt[COLUMNS];
};

int sacct_rows_cause(const struct sacct_rows *rows, long line, struct errmsg *err)
{
    return line ? errmsg_prefix(err, "%s, line %ld", rows->name, line)
                : errmsg_prefix(err, "%s", rows->name);
}

static void add_line(struct sacct_rows *rows, const char *line)
{
    size_t start = rows->starts[rows->count];
    size_t end = start + strlen(line) + 1;

    if (end > rows->room)
        rows->text = xrealloc(rows->text, rows->room = 2 * end, 1);
    if (rows->count + 2 > rows->starts_room)
        rows->starts = xrealloc(rows->starts, rows->starts_room *= 2, sizeof *rows->starts);
    *stpcpy(rows->text + start, line) = '\n';
    rows->starts[++rows->count] = end;
}

/* Lines count from the first that is not done with. Reading one moves the text of the others. */
static bool has_line(struct sacct_rows *rows, size_t index)
{
    char *line;

    while (rows->first + index >= rows->count && rows->last_got > 0) {
        rows->last_got = lines_next(rows->lines, &line, &rows->failure);
        if (rows->last_got > 0)
            add_line(rows, line);
    }
    return rows->first + index < rows->count;
}

static const char *text_at(const struct sacct_rows *rows, size_t index)
{
    return rows->text + rows->starts[rows->first + index];
}

static size_t length_of(const struct sacct_rows *rows, size_t from, size_t to)
{
    return rows->starts[rows->first + to] - rows->starts[rows->first + from] - 1;
}

static char *copy_line(struct sacct_rows *rows, size_t index)
{
    size_t length = has_line(rows, index) ? length_of(rows, index, index + 1) : 0;
    char *copy = xcalloc(length + 1, 1);

    return length ? memcpy(copy, text_at(rows, index), length) : copy;
}

static void drop_lines(struct sacct_rows *rows, size_t count)
{
    rows->first += count;
    rows->first_number += (long)count;
    if (2 * rows->first < rows->count)
        return;

    size_t done = rows->starts[rows->first];

    memmove(rows->text, rows->text + done, rows->starts[rows->count] - done);
    rows->count -= rows->first;
    for (size_t i = 0; i <= rows->count; i++)
        rows->starts[i] = rows->starts[rows->first + i] - done;
    rows->first = 0;
}

static int cannot_read(const struct sacct_rows *rows, struct errmsg *err)
{
    *err = rows->failure;
    return sacct_rows_cause(rows, lines_number(rows->lines), err);
}

/* A blank line, a spreadsheet's empty row or total, a comment, the dashes, the fence of a pasted
 * block, or a complaint of sacct's. */
static bool says_nothing(struct sacct_rows *rows, size_t index)
{
    AUTO_FREE char *line = copy_line(rows, index);
    const char *at = line;
    size_t size = strlen(rows->layout.delimiter);

    for (at += strspn(at, " \t\""); size && strncmp(at, rows->layout.delimiter, size) == 0;)
        at += size + strspn(at + size, " \t\"");
    return !*at || *line == '#' || strncmp(line, "```", 3) == 0 || strncmp(at, "Total", 5) == 0 ||
           strncmp(line, "sacct: ", 7) == 0 || sacct_is_ruler(line);
}

/* A spreadsheet's empty row has all of its delimiters, so a line with a few is a part of a row. */
static bool has_few_delimiters(const struct sacct_rows *rows, size_t index)
{
    int cells =
        sacct_count_cells(&rows->layout, text_at(rows, index), length_of(rows, index, index + 1));

    return rows->layout.delimiter[0] && cells > 1 && cells < rows->layout.count - 1 &&
           *text_at(rows, index) != '#';
}

static int read_header(struct sacct_rows *rows, size_t index, struct sacct_layout *layout,
                       struct errmsg *err)
{
    AUTO_FREE char *line = copy_line(rows, index);
    AUTO_FREE char *below = copy_line(rows, index + 1);

    return sacct_layout_read(layout, line, below, err);
}

static int find_header(struct sacct_rows *rows, struct errmsg *err)
{
    struct errmsg fault;
    long blamed = 0;
    bool near_miss = false;

    errmsg_set(err, "there are no rows");
    for (; rows->first_number <= MOST_TITLE_LINES && has_line(rows, 0); drop_lines(rows, 1)) {
        int got = read_header(rows, 0, &rows->layout, &fault);

        if (got > 0) {
            rows->former = rows->layout;
            drop_lines(rows, 1);
            return 0;
        }
        if (got < 0 && !near_miss)
            *err = fault;
        else if (!blamed && length_of(rows, 0, 1) > 0)
            errmsg_set(err,
                       "\"%.*s\" is not a header, and none follows; wanted sacct's, with JobID, "
                       "User, Start, End, NNodes and ConsumedEnergyRaw",
                       (int)MIN(length_of(rows, 0, 1), (size_t)79), text_at(rows, 0));
        else
            continue;
        near_miss = got < 0;
        blamed = rows->first_number;
    }
    return rows->last_got < 0 ? cannot_read(rows, err) : sacct_rows_cause(rows, blamed, err);
}

struct sacct_rows *sacct_rows_open(const char *path, struct errmsg *err)
{
    struct sacct_rows *rows = xcalloc(1, sizeof *rows);

    rows->name = strcmp(path, "-") == 0 ? "standard input" : path;
    rows->last_got = 1;
    rows->first_number = 1;
    rows->starts = xcalloc(rows->starts_room = 16, sizeof *rows->starts);
    rows->lines = lines_open(path, err);
    if (rows->lines ? find_header(rows, err) == 0 : sacct_rows_cause(rows, 0, err) == 0)
        return rows;
    sacct_rows_close(rows);
    return NULL;
}

void sacct_rows_close(struct sacct_rows *rows)
{
    if (!rows)
        return;
    lines_close(rows->lines);
    for (int field = 0; field < COLUMNS; field++)
        free(rows->cells[field]);
    free(rows->text);
    free(rows->starts);
    free(rows);
}

static enum fit split_lines(struct sacct_rows *rows, size_t from, size_t to,
                            struct sacct_split *split)
{
    return sacct_split(&rows->layout, text_at(rows, from), length_of(rows, from, to), split,
                       &rows->patience);
}

static bool may_add_line(struct sacct_rows *rows, size_t from, size_t index)
{
    return index - from < MOST_ROW_LINES && rows->patience > 0 && has_line(rows, index) &&
           length_of(rows, from, index + 1) <= LONGEST_ROW;
}

static bool is_like_row(const struct sacct_rows *rows, size_t index)
{
    return sacct_is_like_row(&rows->layout, text_at(rows, index),
                             length_of(rows, index, index + 1));
}

/* Whether the line has the look of a row, and fits at least so well. */
static bool is_row(struct sacct_rows *rows, size_t index, enum fit least)
{
    struct sacct_split split;

    return is_like_row(rows, index) && split_lines(rows, index, index + 1, &split) >= least;
}

static bool is_damaged_row(const struct sacct_rows *rows, size_t index)
{
    return is_like_row(rows, index) &&
           sacct_count_cells(&rows->layout, text_at(rows, index),
                             length_of(rows, index, index + 1)) >= rows->layout.count;
}

/* The fewest lines from this one on that make a row, or 0. */
static size_t lines_of_row(struct sacct_rows *rows, size_t from)
{
    struct sacct_split split = {.may_go_on = true};
    size_t loosely = 0;

    for (size_t to = from + 1; split.may_go_on && may_add_line(rows, from, to - 1); to++) {
        /* A damaged or shortened row must not take the next for the rest of its text. */
        if (to > from + 1 && (loosely || is_damaged_row(rows, from)) &&
            is_row(rows, to - 1, loosely ? FITS_LOOSELY : FITS))
            break;
        if (split_lines(rows, from, to, &split) == FITS)
            return to - from;
        loosely = !loosely && split.fit ? to - from : loosely;
    }
    return loosely;
}

static bool is_header(struct sacct_rows *rows, size_t index, bool after_whole_row)
{
    AUTO_FREE struct sacct_layout *layout = xcalloc(1, sizeof *layout);
    struct errmsg unused;

    return read_header(rows, index, layout, &unused) > 0 &&
           (after_whole_row || strcmp(layout->delimiter, rows->layout.delimiter) == 0);
}

static bool is_text(const struct sacct_layout *layout, int place)
{
    return layout->at[place].shape == SHAPE_TEXT;
}

/* A row has at least `least` lines, and the lines up to `most` start no other. It takes as many of
 * them as fit best. Returns their number. */
static size_t choose_lines(struct sacct_rows *rows, size_t least, size_t most,
                           struct sacct_split *split)
{
    struct sacct_split longer;
    size_t taken = least;
    bool said = false; /* whether a line after those taken says something */

    split_lines(rows, 0, least, split);
    for (size_t count = least + 1; count <= most; count++) {
        said |= !says_nothing(rows, count - 1) || has_few_delimiters(rows, count - 1);
        if (split_lines(rows, 0, count, &longer) < split->fit)
            continue;
        if (longer.fit == split->fit && !said) {
            sacct_compare_splits(&rows->layout, split, &longer);
            continue;
        }
        if (longer.fit == split->fit)
            sacct_compare_splits(&rows->layout, &longer, split);
        *split = longer;
        taken = count;
        said = false;
    }
    return taken;
}

/* The row's last lines may be a row themselves, after text of the row before or a broken row. */
static void compare_later_starts(struct sacct_rows *rows, size_t count, struct sacct_split *split)
{
    const struct sacct_layout *layout = &rows->layout;
    struct sacct_split later;

    for (size_t from = 1; from < count; from++) {
        if (split_lines(rows, from, count, &later) <
            (layout->delimiter[0] && is_like_row(rows, from) ? FITS_LOOSELY : split->fit))
            continue;
        sacct_compare_splits(layout, split, &later);
    }
}

/* The first lines of the next row may be the end of this one. Returns
 * whether they may. */
static bool compare_later_ends(struct sacct_rows *rows, size_t from, size_t to,
                               struct sacct_split *split)
{
    struct sacct_split longer;
    bool may = false;

    for (size_t count = from + 1; count < to; count++) {
        if (!split_lines(rows, count, to, &longer) ||
            split_lines(rows, 0, count, &longer) < split->fit)
            continue;
        for (int i = 0; i < rows->layout.count; i++)
            split->cells[i].in_doubt |=
                longer.cells[i].in_doubt || !sacct_same_cell(&split->cells[i], &longer.cells[i]);
        may = true;
    }
    return may;
}

/* A user's text can hold a header too, which must not give the rows below it another meaning. */
static bool differs_by_first_header(struct sacct_rows *rows, size_t count,
                                    const struct sacct_split *split)
{
    struct sacct_split other;

    if (!rows->header_line ||
        sacct_split(&rows->former, text_at(rows, 0), length_of(rows, 0, count), &other,
                    &rows->patience) < split->fit)
        return false;
    for (int field = 0; field < COLUMNS; field++) {
        int now = rows->layout.place[field];
        int before = rows->former.place[field];

        if (before >= 0 && !is_text(&rows->former, before) &&
            (now < 0 || !sacct_same_cell(&split->cells[now], &other.cells[before])))
            return true;
    }
    return false;
}

/* The caller frees it. */
static char *copy_cell(const struct sacct_cell *cell)
{
    char *copy = xcalloc(cell->length + 1, 1);
    char *out = copy;

    for (size_t i = 0; i < cell->length && !cell->in_doubt; i++) {
        *out++ = (char)(cell->text[i] != '\n' ? cell->text[i] : cell->quoted ? ' ' : '?');
        i += cell->quoted && cell->text[i] == '"';
    }
    return copy;
}

static void keep_cells(struct sacct_rows *rows, const struct sacct_split *split)
{
    rows->line = rows->first_number;
    for (int field = 0; field < COLUMNS; field++) {
        int place = rows->layout.place[field];

        free(rows->cells[field]);
        rows->cells[field] = place < 0 ? NULL : copy_cell(&split->cells[place]);
        rows->in_doubt[field] = place >= 0 && split->cells[place].in_doubt;
    }
}

/* Whether the file ends in this line, and inside a row. */
static bool is_cut_short(struct sacct_rows *rows, size_t index)
{
    const struct sacct_layout *layout = &rows->layout;
    int cells = layout->count - (layout->at[layout->count - 1].shape == SHAPE_NONE);

    return !has_line(rows, index + 1) && lines_unfinished(rows->lines) &&
           sacct_count_cells(layout, text_at(rows, index), length_of(rows, index, index + 1)) <
               cells;
}

static int refuse_cut(const struct sacct_rows *rows, struct errmsg *err)
{
    errmsg_set(err, "a row seems cut short; if it is the last and is whole, end its line");
    return sacct_rows_cause(rows, lines_number(rows->lines), err);
}

static int refuse_line(struct sacct_rows *rows, size_t index, struct errmsg *err)
{
    if (is_cut_short(rows, index))
        return refuse_cut(rows, err);
    if (rows->last_got < 0)
        return cannot_read(rows, err);
    if (rows->patience <= 0 && !is_like_row(rows, index))
        errmsg_set(err, "no row starts here, or it has too many lines or delimiters in its text");
    else
        sacct_explain_misfit(&rows->layout, text_at(rows, index), length_of(rows, index, index + 1),
                             err);
    return sacct_rows_cause(rows, rows->first_number + (long)index, err);
}

static bool has_doubt(const struct sacct_layout *layout, const struct sacct_split *split)
{
    for (int i = 0; i < layout->count; i++) {
        if (split->cells[i].in_doubt && !is_text(layout, i))
            return true;
    }
    return false;
}

static int take_row(struct sacct_rows *rows, size_t least, struct errmsg *err)
{
    const struct sacct_layout *layout = &rows->layout;
    struct sacct_split split;
    bool whole = split_lines(rows, 0, least, &split) == FITS;
    size_t most = least;
    size_t next = 0;

    while (may_add_line(rows, 0, most) && !(next = lines_of_row(rows, most)) &&
           !is_header(rows, most, whole))
        most++;

    /* No line is read from here on, so the cells stay where they are. */
    bool is_last = !has_line(rows, most);
    size_t count = choose_lines(rows, least, most, &split);

    if (is_last && count == most && (count > least || !whole) &&
        split.fit == (whole ? FITS : FITS_LOOSELY) && is_cut_short(rows, count - 1))
        return refuse_cut(rows, err);
    for (size_t i = least; whole && i < count; i++) {
        if (!has_doubt(layout, &split) && is_like_row(rows, i))
            return refuse_line(rows, i, err);
    }
    compare_later_starts(rows, count, &split);
    for (int i = 0; rows->start_in_doubt && i < layout->count; i++)
        split.cells[i].in_doubt |= is_text(layout, i);
    rows->start_in_doubt = compare_later_ends(rows, most, most + next, &split);
    if (differs_by_first_header(rows, count, &split)) {
        errmsg_set(err,
                   "the row fits both the first header and the one on line %ld, which differ; "
                   "import the two parts of the file one at a time",
                   rows->header_line);
        return sacct_rows_cause(rows, rows->first_number, err);
    }
    if (rows->patience <= 0)
        return refuse_line(rows, MIN(least, most - 1), err);
    keep_cells(rows, &split);
    rows->last_line = rows->line + (long)count - 1;
    drop_lines(rows, count);
    return 1;
}

/* Files that were joined have a header each. */
static int take_later_header(struct sacct_rows *rows, struct errmsg *err)
{
    AUTO_FREE struct sacct_layout *layout = xcalloc(1, sizeof *layout);
    int got = read_header(rows, 0, layout, err);

    if (got > 0) {
        rows->layout = *layout;
        rows->header_line = rows->first_number;
    }
    return got < 0 ? sacct_rows_cause(rows, rows->first_number, err) : got;
}

/* A line that says nothing may still start a row whose first cells are empty. */
static bool is_filler(struct sacct_rows *rows, long fillers_before)
{
    struct sacct_split split;

    if (!says_nothing(rows, 0))
        return false;

    size_t count =
        fillers_before > MOST_LEADING_FILLERS && !is_like_row(rows, 0) ? 0 : lines_of_row(rows, 0);

    if (count < 2 || has_few_delimiters(rows, 0))
        return count == 0;

    enum fit with_it = split_lines(rows, 0, count, &split);

    return split_lines(rows, 1, count, &split) >= with_it;
}

/* Someone may have typed units below the header. Only sacct's own, the joule, is passed over. */
static bool is_row_of_units(struct sacct_rows *rows)
{
    AUTO_FREE char *line = copy_line(rows, 0);
    const struct sacct_layout *layout = &rows->layout;
    struct sacct_cell unit = sacct_plain_cell(layout, layout->place[ENERGY], line, strlen(line));

    return rows->line == 0 && !strpbrk(line, "0123456789") &&
           sacct_count_cells(layout, line, strlen(line)) == layout->count &&
           (unit.length == 0 || (unit.length == 1 && strchr("J-", *unit.text)));
}

int sacct_rows_next(struct sacct_rows *rows, struct errmsg *err)
{
    for (long passed = 0; has_line(rows, 0); drop_lines(rows, 1), passed++) {
        struct sacct_split split;

        rows->patience = PATIENCE;
        if (passed > MOST_FILLERS) {
            errmsg_set(err, "there has been no job for over a million lines");
            return sacct_rows_cause(rows, rows->first_number, err);
        }
        if (is_filler(rows, passed))
            continue;

        size_t least = is_text(&rows->layout, 0) && !split_lines(rows, 0, 1, &split) &&
                               is_header(rows, 0, true)
                           ? 0
                           : lines_of_row(rows, 0);
        int got = least ? 0 : take_later_header(rows, err);

        if (least)
            return take_row(rows, least, err);
        if (got < 0 || (got == 0 && !is_row_of_units(rows)))
            return got < 0 ? -1 : refuse_line(rows, 0, err);
    }
    if (rows->last_got < 0)
        return cannot_read(rows, err);
    return lines_truncated(rows->lines) ? refuse_cut(rows, err) : 0;
}

const struct sacct_layout *sacct_rows_layout(const struct sacct_rows *rows)
{
    return &rows->layout;
}

long sacct_rows_line(const struct sacct_rows *rows)
{
    return rows->line;
}

long sacct_rows_last_line(const struct sacct_rows *rows)
{
    return rows->last_line;
}

const char *sacct_rows_text(const struct sacct_rows *rows, int field)
{
    return rows->cells[field] ? rows->cells[field] : "";
}

bool sacct_rows_in_doubt(const struct sacct_rows *rows, int field)
{
    return rows->in_doubt[field];
}

bool sacct_rows_is_cut(const struct sacct_rows *rows, int field)
{
    const char *text = sacct_rows_text(rows, field);
    size_t length = strlen(text);

    /* A table of fixed widths may have been through a spreadsheet or awk. */
    return length > 0 && text[length - 1] == '+' &&
           (rows->layout.delimiter[0]
                ? rows->layout.may_quote && length >= NARROWEST_NAME
                : length >= MIN(rows->layout.at[rows->layout.place[field]].width,
                                (size_t)NARROWEST_NAME));
}

void sacct_rows_visit_times(struct sacct_rows *rows, bool (*visit)(void *context, const char *text),
                            void *context)
{
    const struct sacct_layout *layout = &rows->layout;
    struct sacct_split split;

    for (int field = 0; field < COLUMNS; field++) {
        if (layout->place[field] >= 0 && layout->at[layout->place[field]].shape == SHAPE_TIME &&
            visit(context, rows->cells[field]))
            return;
    }
    for (size_t index = 0; rows->starts[rows->count] < MOST_READ_AHEAD && has_line(rows, index);
         index++) {
        rows->patience = PATIENCE;
        for (int i = split_lines(rows, index, index + 1, &split) ? 0 : layout->count;
             i < layout->count; i++) {
            AUTO_FREE char *text =
                layout->at[i].shape == SHAPE_TIME ? copy_cell(&split.cells[i]) : NULL;

            if (text && visit(context, text))
                return;
        }
    }
}
