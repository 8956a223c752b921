#include "accounting/formats/csv.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/number.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* A comma may be a decimal mark, and a blank may be anywhere, so they come last. */
#define DELIMITERS ";\t|, "

enum { MOST_TITLE_LINES = 1000, MOST_ROW_LINES = 1000, MOST_PASSED_LINES = 2000000, SHOWN = 40 };

const struct csv_unit csv_seconds[] = {
    {"s", 1},     {"sec", 1},   {"secs", 1}, {"seconds", 1}, {"ms", 1e-3},
    {"us", 1e-6}, {"ns", 1e-9}, {"min", 60}, {"h", 3600},    {0},
};
const struct csv_unit csv_watts[] = {
    {"W", 1}, {"watt", 1}, {"watts", 1}, {"kW", 1e3}, {"MW", 1e6}, {"mW", 1e-3}, {"uW", 1e-6}, {0},
};
const struct csv_unit csv_joules[] = {
    {"J", 1},     {"joules", 1}, {"kJ", 1e3},    {"MJ", 1e6},    {"mJ", 1e-3}, {"uJ", 1e-6},
    {"Wh", 3600}, {"mWh", 3.6},  {"kWh", 3.6e6}, {"MWh", 3.6e9}, {0},
};
const struct csv_unit csv_gigahertz[] = {
    {"GHz", 1}, {"MHz", 1e-3}, {"kHz", 1e-6}, {"Hz", 1e-9}, {0},
};

const struct csv_unit csv_unknown_unit = {"is not understood", NAN};

struct place {
    int cell; /* or -1 */
    const struct csv_unit *unit;
    char title[2 * SHOWN]; /* these two for a column that the layout does not name */
    char name[2 * SHOWN];
};

struct csv {
    const char *name;
    struct lines *lines;
    struct csv_layout layout;
    struct csv_column *columns; /* the layout's, once others are added */
    struct place *places;
    char *header;
    int width;
    int usual_width; /* of the last row, since some files leave out empty cells at the end */
    char delimiter;
    struct cells cells;
    bool held; /* `cells` is a row that csv_next() has yet to give */
    bool cut;

    char mark; /* the decimal mark that the numbers so far have shown */
    struct {
        long line; /* of the first number that was read before that, or 0 */
        char mark;
        char text[SHOWN];
    } doubt;
};

long csv_line(const struct csv *csv)
{
    return csv->lines ? lines_number(csv->lines) : 0;
}

int csv_cause(const struct csv *csv, long line, struct errmsg *err)
{
    return line ? errmsg_prefix(err, "%s, line %ld", csv->name, line)
                : errmsg_prefix(err, "%s", csv->name);
}

void add_note(json_t *notes, const char *fmt, ...)
{
    char text[400];
    va_list args;

    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    text_make_printable(text);
    json_array_append_new(notes, json_string(text));
}

/* The cell that names a column best, or -1. Stores a second that names it as well, or -1. */
static int find_column(const struct cells *cells, const struct csv_column *column,
                       const struct csv_unit **unit, int *rival)
{
    int found = -1;
    int best = -1;

    *rival = -1;
    *unit = NULL;
    for (int i = 0; i < cells->filled; i++) {
        const struct csv_unit *its_unit;
        int rank = cell_names_column(cells->at[i], column, &its_unit);

        if (rank < 0)
            continue;
        /* Of "time" and "time_s", the second says more. */
        rank = 2 * rank + !its_unit;
        if (rank == best) {
            *rival = i;
        } else if (found < 0 || rank < best) {
            found = i;
            best = rank;
            *unit = its_unit;
            *rival = -1;
        }
    }
    return found;
}

static bool has_figure(const struct cells *cells)
{
    for (int i = 0; i < cells->filled; i++) {
        if (isdigit((unsigned char)cells->at[i][0]))
            return true;
    }
    return false;
}

/* nvidia-smi dmon begins its header with a # that is no column. */
static void split_header(struct csv *csv, const char *line, char delimiter)
{
    cells_split(&csv->cells, line + (delimiter == ' ' && line[0] == '#'), delimiter);
}

static int header_score(const struct csv *csv)
{
    const struct csv_finder *finder = csv->layout.finder;
    const struct csv_unit *unit;
    int known = 0;
    int rival;

    if (finder)
        return finder->score(finder->context, &csv->cells);
    for (int i = 0; i < csv->layout.count; i++)
        known += find_column(&csv->cells, &csv->layout.columns[i], &unit, &rival) >= 0;
    return known;
}

/* The delimiter with which the line is a header, or 0. */
static char header_delimiter(struct csv *csv, const char *line, const char *delimiters)
{
    char best = 0;
    int most = csv->layout.least - 1;

    for (bool tried_whole = false; *delimiters; delimiters++) {
        /* Those that the line lacks all leave it whole. */
        if (*delimiters != ' ' && !strchr(line, *delimiters)) {
            if (tried_whole)
                continue;
            tried_whole = true;
        }
        split_header(csv, line, *delimiters);

        int known = header_score(csv);

        if (known > most && !(*delimiters == ' ' && (best || strpbrk(line, ",;")))) {
            best = *delimiters;
            most = known;
        }
    }
    /* With one column, any delimiter fits. */
    if (best && !strchr(line, best))
        best = ';';
    return best;
}

static int take_header(struct csv *csv, const char *line, char delimiter, struct errmsg *err)
{
    const struct cells *cells = &csv->cells;

    split_header(csv, line, delimiter);
    /* A last column may have no title, unless a decimal comma could fill it. */
    csv->width = csv->usual_width =
        csv->layout.finder && csv->layout.whole && !strchr(", ", delimiter) ? cells->count
                                                                            : cells->filled;
    if (csv->layout.finder)
        csv->layout.finder->take_header(csv->layout.finder->context, csv, csv->width);
    for (int i = 0; i < csv->layout.count && !csv->layout.finder; i++) {
        struct place *place = &csv->places[i];
        int rival;

        place->cell = find_column(cells, &csv->layout.columns[i], &place->unit, &rival);
        if (rival >= 0)
            return errmsg_set(err,
                              "columns %d and %d, \"%.40s\" and \"%.40s\", mean the same; "
                              "rename or remove one",
                              place->cell + 1, rival + 1, cells->at[place->cell], cells->at[rival]);
    }
    free(csv->header);
    csv->header = xstrdup(line);
    csv->delimiter = delimiter;
    return 0;
}

/* Returns 1 if the line is a row that fits the layout's own header. */
static int start_without_header(struct csv *csv, const char *line, struct errmsg *err)
{
    if (take_header(csv, csv->layout.header, ',', err) < 0)
        return -1;
    for (const char *delimiter = DELIMITERS; *delimiter && !csv->held; delimiter++) {
        csv->delimiter = *delimiter;
        cells_split(&csv->cells, line, *delimiter);
        csv->held = csv->cells.filled == csv->width && has_figure(&csv->cells);
    }
    return csv->held;
}

static bool is_comment(const char *line)
{
    return line[0] == '#' && strncmp(line, "#N/A", 4) != 0;
}

/* A logger that was killed and started again puts its header after half a row. */
static bool ends_in_header(const struct csv *csv, const char *line)
{
    return csv->header && strlen(line) >= strlen(csv->header) &&
           strcmp(line + strlen(line) - strlen(csv->header), csv->header) == 0;
}

/* Above the header the delimiter is not known, so there a quote must also lack its pair. */
static bool ends_in_quotes(struct csv *csv, const char *line, bool in_rows)
{
    const char own[] = {csv->delimiter, '\0'};
    size_t quotes = 0;

    for (const char *at = line; (at = strchr(at, '"')); at++)
        quotes++;
    if (quotes == 0 || is_comment(line) || ends_in_header(csv, line) ||
        (!in_rows && quotes % 2 == 0))
        return false;
    for (const char *delimiter = in_rows ? own : ";\t|,"; *delimiter; delimiter++) {
        cells_split(&csv->cells, line, *delimiter);
        if (csv->cells.open_quote)
            return true;
    }
    return false;
}

/* As lines_next(), but a quoted cell goes on over line ends. */
static int next_record(struct csv *csv, bool in_rows, char **line, struct errmsg *err)
{
    int got = lines_next(csv->lines, line, err);
    long first = csv_line(csv);

    if (got <= 0 || lines_unfinished(csv->lines))
        return got;
    while (ends_in_quotes(csv, *line, in_rows)) {
        got = csv_line(csv) - first < MOST_ROW_LINES ? lines_extend(csv->lines, err) : 0;
        if (got == 0)
            return errmsg_set(err, "the quote on line %ld is never closed", first);
        if (got < 0)
            return errmsg_prefix(err, "after the quote on line %ld", first);
    }
    return 1;
}

/* Joins the two halves of a number whose decimal comma has no quotes, if only one pair can be. */
static void join_decimals(struct csv *csv)
{
    const struct csv_finder *finder = csv->layout.finder;
    int found = -1;
    int count = 0;

    for (int cell = 0; cell + 1 < csv->cells.filled; cell++) {
        const char *whole = csv->cells.at[cell] + (csv->cells.at[cell][0] == '-');

        if (*whole && !whole[strspn(whole, "0123456789")] &&
            isdigit((unsigned char)csv->cells.at[cell + 1][0]) &&
            !(finder && finder->is_whole(finder->context, cell))) {
            found = cell;
            count++;
        }
    }
    if (count == 1)
        cells_join(&csv->cells, found, ',');
}

/* Where blanks divide the cells, they also divide a number from its unit, and a date from its
 * time. */
static void join_at_blanks(struct csv *csv)
{
    struct cells *cells = &csv->cells;

    for (int cell = 0; cell + 1 < cells->filled && cells->filled > csv->width; cell++) {
        const char *next = cells->at[cell + 1];

        if (isdigit((unsigned char)cells->at[cell][0]) &&
            (list_contains("W,mW,kW,J,mJ,%,C,\xc2\xb0"
                           "C,MHz,mV,MB,MiB,GB,Mb/s",
                           next) ||
             (strpbrk(cells->at[cell], "-/.") && strchr(next, ':'))))
            cells_join(cells, cell, ' ');
    }
}

static void split_row(struct csv *csv, const char *line, char delimiter)
{
    cells_split(&csv->cells, line, delimiter);
    if (delimiter == ' ' && csv->layout.finder)
        join_at_blanks(csv);
    if (delimiter == ',' && csv->layout.decimal_mark == ',' && csv->cells.filled == csv->width + 1)
        join_decimals(csv);
}

static int find_header(struct csv *csv, struct errmsg *err)
{
    char first[2 * SHOWN] = "";
    long first_line = 0;
    long prose = 0; /* a header split by blanks may be a title, so a later one wins */
    char *line;
    int got = 0;

    while (csv_line(csv) < MOST_TITLE_LINES && (got = next_record(csv, false, &line, err)) > 0) {
        char delimiter = header_delimiter(csv, line, DELIMITERS);

        if (delimiter && (got = take_header(csv, line, delimiter, err)) < 0)
            break;
        if (delimiter && delimiter != ' ')
            return 0;
        if (csv->layout.finder && !(prose && isdigit((unsigned char)line[strspn(line, " ")])))
            csv->layout.finder->take_title(csv->layout.finder->context, line);
        if (delimiter) {
            prose = csv_line(csv);
            continue;
        }
        split_row(csv, line, ' ');
        csv->held = prose && csv->cells.filled == csv->width && has_figure(&csv->cells);
        if (csv->held)
            return 0;
        if (csv->layout.header && !prose && (got = start_without_header(csv, line, err)) != 0)
            return got < 0 ? csv_cause(csv, 0, err) : 0;
        if (!first_line && csv->cells.filled > 0) {
            format_into(first, sizeof first, "%s", line);
            first_line = csv_line(csv);
        }
    }
    if (got < 0)
        return csv_cause(csv, csv_line(csv), err);
    if (first_line)
        errmsg_set(err, "\"%s\" is not a header, and none follows; wanted %s", first,
                   csv->layout.wanted);
    else
        errmsg_set(err, "there are no rows");
    return csv_cause(csv, first_line, err);
}

struct csv *csv_open(const char *path, const struct csv_layout *layout, struct errmsg *err)
{
    struct csv *csv = xcalloc(1, sizeof *csv);

    csv->name = strcmp(path, "-") == 0 ? "standard input" : path;
    csv->layout = *layout;
    csv->mark = layout->decimal_mark;
    csv->places = xcalloc((size_t)layout->count, sizeof *csv->places);
    csv->lines = lines_open(path, err);
    if (csv->lines ? find_header(csv, err) == 0 : csv_cause(csv, 0, err) == 0)
        return csv;
    csv_close(csv);
    return NULL;
}

void csv_close(struct csv *csv)
{
    if (!csv)
        return;
    lines_close(csv->lines);
    free(csv->header);
    free(csv->places);
    free(csv->columns);
    free(csv);
}

int csv_add_other_columns(struct csv *csv)
{
    AUTO_FREE struct cells *header = xcalloc(1, sizeof *header);
    int named = csv->layout.count;

    cells_split(header, csv->header, csv->delimiter);
    csv->places =
        xrealloc(csv->places, (size_t)named + (size_t)header->filled, sizeof *csv->places);
    csv->columns = xcalloc((size_t)named + (size_t)header->filled, sizeof *csv->columns);
    memcpy(csv->columns, csv->layout.columns, (size_t)named * sizeof *csv->columns);
    csv->layout.columns = csv->columns;
    for (int cell = 0; cell < header->filled; cell++) {
        struct place *place = &csv->places[csv->layout.count];
        bool taken = false;
        size_t length = 0;

        *place = (struct place){.cell = cell};
        format_into(place->title, sizeof place->title, "%s", header->at[cell]);
        for (const char *at = place->title; *at; at++) {
            if (isascii(*at) && isalnum((unsigned char)*at))
                place->name[length++] = (char)tolower((unsigned char)*at);
        }
        for (int i = 0; i < named; i++)
            taken |= csv->places[i].cell == cell;
        if (!taken && length > 0)
            csv->columns[csv->layout.count++].names = place->name;
    }
    return csv->layout.count;
}

const char *csv_other_title(const struct csv *csv, int column)
{
    return csv->places[column].title;
}

bool csv_has(const struct csv *csv, int column)
{
    return csv->places[column].cell >= 0;
}

bool csv_has_unit(const struct csv *csv, int column)
{
    return csv->places[column].unit != NULL;
}

void csv_place(struct csv *csv, int column, int cell, const struct csv_unit *unit)
{
    csv->places[column].cell = cell;
    csv->places[column].unit = unit;
}

const char *csv_cell(const struct csv *csv, int cell)
{
    return cell >= 0 && cell < csv->cells.count ? csv->cells.at[cell] : "";
}

const char *csv_text(const struct csv *csv, int column)
{
    return csv_cell(csv, csv->places[column].cell);
}

bool csv_row_unfinished(const struct csv *csv)
{
    return lines_unfinished(csv->lines);
}

bool csv_was_cut(const struct csv *csv)
{
    return csv->cut || lines_truncated(csv->lines);
}

static bool take_units(struct csv *csv)
{
    bool any = false;

    for (int i = 0; i < csv->layout.count; i++) {
        const struct csv_unit *unit = cell_unit(csv_text(csv, i), csv->layout.columns[i].units);

        if (unit)
            csv->places[i].unit = unit;
        any |= unit != NULL;
    }
    for (int i = 0; i < csv->layout.count && any && csv->layout.finder; i++) {
        const struct csv_unit *units = csv->layout.columns[i].units;

        if (units && !number_is_absent(csv_text(csv, i)) && !cell_unit(csv_text(csv, i), units))
            csv->places[i].unit = &csv_unknown_unit;
    }
    return any;
}

/* Returns 1 if the line is a row of data, and leaves it in `cells`. */
static int take_line(struct csv *csv, const char *line, struct errmsg *err)
{
    if (ends_in_header(csv, line)) {
        csv->cut |= strlen(line) > strlen(csv->header);
        return 0;
    }
    split_row(csv, line, csv->delimiter);
    if (csv->cells.filled == 0 || is_comment(line))
        return 0;
    if (!csv->layout.whole && csv_row_unfinished(csv) &&
        (csv->cells.count < csv->usual_width || csv->cells.open_quote)) {
        csv->cut |= has_figure(&csv->cells);
        return 0;
    }
    if (!has_figure(&csv->cells)) {
        char delimiter = header_delimiter(csv, line, csv->delimiter == ' ' ? " " : ";\t|,");

        if (delimiter)
            return take_header(csv, line, delimiter, err);
        cells_split(&csv->cells, line, csv->delimiter);
        return !take_units(csv);
    }
    if (csv->cells.filled > csv->width)
        return errmsg_set(err, "the row has %d cells, but the header has %d%s", csv->cells.filled,
                          csv->width,
                          csv->delimiter == ',' ? "; a cell with a comma in it needs quotes" : "");
    csv->usual_width = MIN(csv->cells.count, csv->width);
    return 1;
}

static int refuse_doubt(const struct csv *csv, struct errmsg *err)
{
    return csv_fail_at(csv, csv->doubt.line, err,
                       "in \"%s\" the '%c' may mark decimals or thousands; give --decimal=point or "
                       "--decimal=comma",
                       csv->doubt.text, csv->doubt.mark);
}

int csv_next(struct csv *csv, struct errmsg *err)
{
    char *line;
    int got;

    if (csv->held) {
        csv->held = false;
        return 1;
    }

    long last = csv_line(csv);

    while ((got = next_record(csv, true, &line, err)) > 0 &&
           (got = take_line(csv, line, err)) == 0) {
        if (csv_line(csv) - last > MOST_PASSED_LINES)
            return csv_fail_at(csv, last, err, "none of the next %d lines is a row",
                               MOST_PASSED_LINES);
    }
    if (got < 0)
        return csv_cause(csv, csv_line(csv), err);
    /* Commas between cells go with decimal points, and semicolons with decimal commas. */
    if (got == 0 && csv->doubt.line && csv->doubt.mark != (csv->delimiter == ';' ? ',' : '.'))
        return refuse_doubt(csv, err);
    return got;
}

int csv_settle_mark(struct csv *csv, const char *text, struct number *number, struct errmsg *err)
{
    if (!number->in_doubt) {
        if (!number->mark || csv->layout.decimal_mark)
            return 0;
        if (csv->doubt.line && csv->doubt.mark != number->mark)
            return refuse_doubt(csv, err);
        csv->doubt.line = 0;
        csv->mark = number->mark;
    } else if (csv->mark) {
        number->value *= csv->mark == number->mark ? 1 : 1000;
    } else if (!csv->doubt.line) {
        csv->doubt.line = csv_line(csv);
        csv->doubt.mark = number->mark;
        format_into(csv->doubt.text, sizeof csv->doubt.text, "%s", text);
    } else if (csv->doubt.mark != number->mark) {
        return refuse_doubt(csv, err);
    }
    return 0;
}

int csv_number(struct csv *csv, int column, double *value, struct errmsg *err)
{
    const char *text = csv_text(csv, column);
    const struct csv_unit *unit = csv->places[column].unit;
    struct number number;

    if (number_is_absent(text))
        return 0;
    if (!number_scan(text, &number))
        return csv_fail(csv, err, "\"%.40s\" in column %d is not a number", text,
                        csv->places[column].cell + 1);
    if (*number.rest && !(unit = cell_unit(number.rest, csv->layout.columns[column].units)))
        return csv_fail(csv, err,
                        "\"%.40s\" in column %d ends in \"%.20s\", which is no unit for it", text,
                        csv->places[column].cell + 1, number.rest);
    if (unit && isnan(unit->scale))
        return csv_fail(csv, err, "the unit of column %d %s", csv->places[column].cell + 1,
                        unit->name);
    if (csv_settle_mark(csv, text, &number, err) < 0)
        return -1;
    *value = number.value * (unit ? unit->scale : 1);
    return 1;
}
