#include "accounting/formats/sacct_layout.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/sacct_file.h"
#include "common/util.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_FIELD_NAME = 20, ID_WIDTH = 12, LONGEST_HEADER = 8192 };

bool sacct_is_ruler(const char *line)
{
    return strstr(line, "- -") && !line[strspn(line, "- ")];
}

static void add_title(struct sacct_layout *layout, const char *text, size_t length, size_t width)
{
    for (; length > 0 && strchr(" \t\"", *text); length--)
        text++;
    while (length > 0 && strchr(" \t\"", text[length - 1]))
        length--;
    if (layout->count == MOST_SACCT_CELLS)
        return;

    char *title = layout->at[layout->count].title;

    format_into(title, sizeof layout->at->title, "%.*s", (int)length, text);
    /* A narrow column cuts its title, as in TimelimitR. */
    if (length > 0 && length == width && sacct_complete_title(title) != title)
        format_into(title, sizeof layout->at->title, "%s", sacct_complete_title(title));
    layout->at[layout->count++].width = width;
}

/* Returns how well the titles match sacct's. A title that is spelt just so counts most. */
static int split_titles(struct sacct_layout *layout, const char *line, const char *delimiter)
{
    int score = 0;

    layout->count = 0;
    for (const char *end; line; line = end ? end + strlen(delimiter) : NULL) {
        end = strstr(line, delimiter);
        add_title(layout, line, end ? (size_t)(end - line) : strlen(line), 0);
    }
    for (int i = 0; i < layout->count; i++) {
        const char *title = layout->at[i].title;

        score += sacct_is_field(title, strlen(title))
                     ? 2
                     : *title && sacct_shape_of(title) != SHAPE_TEXT;
    }
    return score;
}

static void try_delimiter(struct sacct_layout *layout, const char *line, const char *text,
                          size_t length, int *best)
{
    char delimiter[LONGEST_DELIMITER + 1];

    format_into(delimiter, sizeof delimiter, "%.*s", (int)length, text);

    int score = strstr(line, delimiter) ? split_titles(layout, line, delimiter) : 0;

    if (score > *best) {
        *best = score;
        memcpy(layout->delimiter, delimiter, sizeof delimiter);
    }
}

static bool starts_with_field(const char *text)
{
    for (size_t length = 1; length <= LONGEST_FIELD_NAME && text[length - 1]; length++) {
        if (sacct_is_field(text, length))
            return true;
    }
    return false;
}

/* --delimiter takes any text, which then stands between the first two titles. */
static bool find_delimiter(struct sacct_layout *layout, const char *line)
{
    int best = 1;

    for (const char *usual = "|;\t,"; *usual; usual++)
        try_delimiter(layout, line, usual, 1, &best);
    for (size_t first = 1; first <= LONGEST_FIELD_NAME && line[first - 1]; first++) {
        const char *after = line + first;

        if (!sacct_is_field(line, first))
            continue;
        for (size_t length = 1; length <= LONGEST_DELIMITER && after[length - 1]; length++) {
            if (starts_with_field(after + length))
                try_delimiter(layout, line, after, length, &best);
        }
    }
    try_delimiter(layout, line, " ", 1, &best);
    return best > 1 && split_titles(layout, line, layout->delimiter) > 1;
}

static void take_ruler(struct sacct_layout *layout, const char *line, const char *ruler)
{
    size_t length = strlen(line);

    layout->indent = strspn(ruler, " ");
    layout->full_length = ruler[strlen(ruler) - 1] == ' ' ? strlen(ruler) : 0;
    for (size_t at = layout->indent; ruler[at] == '-' && at < length;) {
        size_t width = strspn(ruler + at, "-");

        add_title(layout, line + at, MIN(width, length - at), width);
        at += width + (ruler[at + width] == ' ');
    }
}

/* Whether each title starts where something starts in the row, as `column -t` leaves them. */
static bool is_flush_left(const char *line, const char *row)
{
    for (size_t i = 1; line[i - 1] && line[i] && i < strlen(row); i++) {
        if (line[i - 1] == ' ' && line[i] != ' ' && row[i - 1] != ' ')
            return false;
    }
    return true;
}

/* Without the dashes, the titles show the widths. sacct puts all but the ids to the right. */
static void guess_widths(struct sacct_layout *layout, const char *line, const char *row)
{
    bool all_left = *line != ' ' && is_flush_left(line, row);

    layout->count = 0;
    layout->delimiter[0] = '\0';
    for (const char *at = line; at[strspn(at, " ")];) {
        const char *title = at + strspn(at, " ");
        size_t length = strcspn(title, " ");
        size_t blanks = strspn(title + length, " ");
        size_t width = (size_t)(title - at) + length;

        if (all_left)
            width = title[length + blanks] ? length + blanks - 1 : LONGEST_HEADER;
        else if (title == at && strncasecmp(title, "JobID", 5) == 0 && blanks > 0)
            width = MAX(length, MIN((size_t)ID_WIDTH, length + blanks - 1));
        add_title(layout, title, length, width);
        at += MIN(width + 1, strlen(at));
    }
}

static int place_fields(struct sacct_layout *layout, struct errmsg *err)
{
    for (int field = 0; field < COLUMNS; field++) {
        int *place = &layout->place[field];
        int best = -1;
        int rival = -1;

        *place = -1;
        for (int i = 0; i < layout->count; i++) {
            const struct csv_unit *unit;
            int rank = cell_names_column(layout->at[i].title, &sacct_columns[field], &unit);

            if (rank < 0 || (best >= 0 && rank > best))
                continue;
            rival = rank == best ? *place : -1;
            best = rank;
            *place = i;
            layout->energy_unit = field == ENERGY ? unit : layout->energy_unit;
        }
        if (rival >= 0)
            return errmsg_set(
                err, "columns %d and %d, \"%s\" and \"%s\", mean the same; rename or remove one",
                rival + 1, *place + 1, layout->at[rival].title, layout->at[*place].title);
    }
    return 0;
}

/* Returns as sacct_layout_read() does. */
static int check_fields(const struct sacct_layout *layout, struct errmsg *err)
{
    const int *place = layout->place;
    const struct {
        bool there;
        const char *name;
    } needed[] = {
        {place[ID] >= 0 || place[RAW_ID] >= 0, "JobID"},
        {place[USER] >= 0 || place[UID] >= 0, "User"},
        {place[START] >= 0, "Start"},
        {place[END] >= 0 || (place[START] >= 0 && place[ELAPSED] >= 0 && place[STATE] >= 0), "End"},
        {place[NNODES] >= 0, "NNodes"},
        {place[ENERGY] >= 0, "ConsumedEnergyRaw"},
    };
    char lacking[128] = "";
    int known = 0;

    for (int field = 0; field < COLUMNS; field++)
        known += place[field] >= 0;
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!needed[i].there)
            format_append(lacking, sizeof lacking, "%s%s", lacking[0] ? ", " : "", needed[i].name);
    }
    if (known < 2 || !lacking[0])
        return known >= 2;
    return errmsg_set(err,
                      "it lacks the column%s %s. Make it with: sacct -aDP -S START -o " SACCT_FIELDS
                      ",JobName",
                      strchr(lacking, ',') ? "s" : "", lacking);
}

static void note_delimiter(struct sacct_layout *layout, const char *line)
{
    const char *delimiter = layout->delimiter;
    const char *first = strstr(line, delimiter);

    layout->quotes = !delimiter[1] && *delimiter != '"' && strchr(line, '"');
    layout->may_quote = layout->quotes || (!delimiter[1] && strchr(",;\t ", *delimiter));
    layout->padded =
        *line == ' ' || (first > line && first[-1] == ' ') || first[strlen(delimiter)] == ' ';
    for (int i = layout->count - 1; i > 0 && !layout->at[i].title[0]; i--)
        layout->at[i].shape = SHAPE_NONE;
}

int sacct_layout_read(struct sacct_layout *layout, const char *line, const char *below,
                      struct errmsg *err)
{
    static const int always_filled[] = {ID, RAW_ID, USER, UID, START, END, NNODES};

    memset(layout, 0, sizeof *layout);
    /* The command that made the file may stand above it, and it names the fields too. */
    if (strlen(line) > LONGEST_HEADER || strstr(line, "sacct -"))
        return 0;
    if (sacct_is_ruler(below))
        take_ruler(layout, line, below);
    else if (!find_delimiter(layout, line))
        return 0;
    if (layout->delimiter[0] == ' ' && !layout->delimiter[strspn(layout->delimiter, " ")] &&
        (*line == ' ' || strstr(line, "   ") || (!layout->delimiter[1] && strstr(line, "  "))))
        guess_widths(layout, line, below);
    for (int i = 0; i < layout->count; i++)
        layout->at[i].shape = sacct_shape_of(layout->at[i].title);
    if (layout->delimiter[0])
        note_delimiter(layout, line);
    if (place_fields(layout, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(always_filled); i++)
        layout->least = MAX(layout->least, layout->place[always_filled[i]] + 1);
    return check_fields(layout, err);
}
