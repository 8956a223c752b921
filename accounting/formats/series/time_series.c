#include "accounting/formats/series/time_series.h"

#include "accounting/formats/cells.h"
#include "accounting/formats/number.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A spreadsheet's numbers for 1970-01-01, 2000-01-01 and 2100-01-01. */
enum { SHEET_1970 = 25569, SHEET_2000 = 36526, SHEET_2100 = 73051 };
enum { MOST_PERIODS = 300, MOST_NAMED = 8 };

/* Whether the rest of a title is its unit, as in gpu_mw or "Board (kW)". */
static bool is_unit(const char *rest)
{
    return *rest == '[' || (!isalnum((unsigned char)*rest) && cell_unit(rest, csv_watts));
}

/* The name leaves the unit out, so that the header's counts. */
static void choose_power(const char *chosen, const char *text, struct title *title)
{
    char name[TITLE_SIZE] = "";
    const struct csv_unit *unit = NULL;

    for (size_t length = 0; *chosen && !is_unit(chosen) && length < sizeof name - 1; chosen++) {
        if (isalnum((unsigned char)*chosen))
            name[length++] = (char)tolower((unsigned char)*chosen);
    }

    bool is_power = title->meaning >= MEANS_POWER && title->meaning <= MEANS_POWER_INSTANT;
    const char *last = strrchr(text, '_') ? strrchr(text, '_') : strpbrk(text, "([");

    if (cell_names_column(text, &(struct csv_column){name, csv_watts}, &unit) >= 0) {
        title->traits |= is_power ? 0 : TITLE_PART;
        title->meaning = MEANS_POWER;
        title->unit = !unit && last && cell_unit(last, csv_joules) ? &csv_unknown_unit : unit;
        title->rank = !unit;
    } else if (title->meaning >= MEANS_POWER && title->meaning <= MEANS_DRIVER_ENERGY) {
        title->meaning = MEANS_NOTHING;
    }
}

static void read_title(const struct time_series *series, const char *text, struct title *title)
{
    title_read(text, series->request.kind, series->request.currency, title);
    if (series->request.power)
        choose_power(series->request.power, text, title);
}

static bool tells_time(enum meaning meaning)
{
    return (meaning >= MEANS_TIME && meaning <= MEANS_END) ||
           (meaning >= MEANS_YEAR && meaning <= MEANS_DAY);
}

static bool has_time_title(const struct time_series *series)
{
    for (EACH_OF(title, series->titles, series->width)) {
        if (tells_time(title->meaning))
            return true;
    }
    return false;
}

/* Each meaning counts 2. In a table of rates one may do, since the rows can show what a second
 * column is. A sentence with a comma looks the same, so that is so only above the rows. */
static int score_header(void *context, const struct cells *cells)
{
    const struct time_series *series = context;
    bool seen[MEANING_COUNT] = {[MEANS_NOTHING] = true, [MEANS_OTHER_FIGURE] = true};
    bool has_rate = false;
    bool has_time = false;
    bool has_figure = false;
    int score = 0;

    for (int i = 0; i < cells->filled; i++) {
        struct title title;
        struct stamp stamp;

        if (stamp_scan(cells->at[i], &stamp) && stamp_dated(&stamp))
            return 0;
        read_title(series, cells->at[i], &title);
        score += seen[title.meaning] ? 0 : 2;
        seen[title.meaning] = true;
        has_time |= tells_time(title.meaning);
        has_rate |= title.meaning >= MEANS_PRICE && title.meaning <= MEANS_FORECAST;
        has_figure |= isdigit((unsigned char)cells->at[i][0]) != 0;
    }
    if (series->request.kind != SERIES_OF_RATES || has_figure || cells->filled < 2)
        return score;
    if (stamp_dated(&series->last_date) || (!has_time && has_time_title(series)))
        return has_time ? score : 0;
    return score + (has_time || has_rate);
}

bool time_series_may_be_title(const struct time_series *series)
{
    int known = 0;

    for (EACH_OF(title, series->titles, series->width))
        known += title->meaning != MEANS_NOTHING;
    return known < 2;
}

/* Such as "Prices in EUR/MWh" or "All times are UTC". A line with a time of day says when the file
 * was made, so its zone is not that of the rows. */
static void take_title(void *context, const char *line)
{
    struct time_series *series = context;
    struct title *above = &series->above;
    struct title title;
    struct words words;
    struct zone zone;
    bool has_clock = false;

    if (series->request.kind != SERIES_OF_RATES)
        return;
    title_read(line, SERIES_OF_RATES, series->request.currency, &title);
    if (title.rate.amount && title.rate.kwh) {
        title.rate.unknown |= !rate_unit_complete(&title.rate, &above->rate);
        above->rate = title.rate;
        memcpy(above->text, title.text, sizeof above->text);
    }
    if (title.usual_zone && title.meaning == MEANS_PRICE && !above->zone.tz[0]) {
        above->zone = title.zone;
        above->usual_zone = true;
    }
    for (const char *at = line; (at = strchr(at, ':')); at++)
        has_clock |= at > line && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)at[1]);
    words_split(&words, line);
    for (int i = 0; i < words.count; i++) {
        if ((word_is(&words, i, "timezone,zeitzone") || word_is(&words, i, "zone") ||
             (!has_clock && word_is(&words, i, "time,times,timestamps,hours,zeiten"))) &&
            zone_find(line, &words, &zone)) {
            above->zone = zone;
            above->usual_zone = false;
        }
    }
}

void time_series_place(struct time_series *series, enum meaning meaning, int cell)
{
    series->cells[meaning] = cell;
    csv_place(series->csv, (int)meaning, cell, cell >= 0 ? series->titles[cell].unit : NULL);
}

const struct title *time_series_title(const struct time_series *series, enum meaning meaning)
{
    return series->cells[meaning] >= 0 ? &series->titles[series->cells[meaning]] : NULL;
}

int time_series_best(const struct time_series *series, enum meaning meaning)
{
    int best = -1;

    for (int cell = 0; cell < series->width; cell++) {
        const struct title *title = &series->titles[cell];

        if (title->meaning == meaning && (best < 0 || title->rank < series->titles[best].rank))
            best = cell;
    }
    return best;
}

static void take_header(void *context, struct csv *csv, int width)
{
    struct time_series *series = context;
    bool log = series->request.kind == SERIES_OF_POWER;

    /* What passed for a header was a title, if no row came after it. */
    for (int cell = 0; cell < series->width && series->new_header; cell++)
        take_title(series, series->titles[cell].text);
    series->csv = csv;
    series->header_line = csv_line(csv);
    series->new_header = true;
    series->width = width;
    series->titles = xrealloc(series->titles, (size_t)width + 1, sizeof *series->titles);
    for (int cell = 0; cell < width; cell++)
        read_title(series, csv_cell(csv, cell), &series->titles[cell]);
    for (enum meaning meaning = MEANS_NOTHING; meaning < MEANING_COUNT; meaning++)
        time_series_place(series, meaning, log && meaning ? time_series_best(series, meaning) : -1);
    if (log && series->cells[MEANS_TIME] < 0)
        time_series_place(series, MEANS_TIME, series->cells[MEANS_END]);
    if (log)
        time_series_place(series, MEANS_END, -1);
}

static bool is_whole(void *context, int cell)
{
    const struct time_series *series = context;
    enum meaning meaning = cell < series->width ? series->titles[cell].meaning : MEANS_NOTHING;

    return (meaning >= MEANS_HOST && meaning <= MEANS_PARTITION) ||
           (tells_time(meaning) && series->request.kind == SERIES_OF_RATES);
}

struct time_series *time_series_open(const char *path, const struct series_request *request,
                                     struct errmsg *err)
{
    struct time_series *series = xcalloc(1, sizeof *series);
    const struct csv_layout layout = {
        .finder = &series->finder,
        .columns = series->columns,
        .count = MEANING_COUNT,
        .least = request->one_is_enough ? 2 : 3,
        .wanted = request->wanted,
        .header = request->header,
        .decimal_mark = request->decimal_mark,
        .whole = request->kind == SERIES_OF_RATES,
    };

    series->request = *request;
    series->finder = (struct csv_finder){score_header, take_header, take_title, is_whole, series};
    for (enum meaning meaning = MEANS_NOTHING; meaning < MEANING_COUNT; meaning++)
        series->columns[meaning] = (struct csv_column){"", meaning_units(meaning)};
    series->csv = csv_open(path, &layout, err);
    if (series->csv)
        return series;
    time_series_close(series);
    return NULL;
}

void time_series_close(struct time_series *series)
{
    if (!series)
        return;
    csv_close(series->csv);
    free(series->titles);
    free(series);
}

int time_series_check_rivals(const struct time_series *series, enum meaning meaning,
                             const char *remedy, struct errmsg *err)
{
    const struct title *own = time_series_title(series, meaning);
    int rivals[MOST_NAMED];
    char numbers[64] = "";
    char titles[560] = "";
    int count = 0;

    for (int cell = 0; own && cell < series->width; cell++) {
        if (series->titles[cell].meaning == own->meaning &&
            series->titles[cell].rank == own->rank && count++ < MOST_NAMED)
            rivals[count - 1] = cell;
    }
    if (count < 2)
        return 0;
    for (int i = 0; i < MIN(count, MOST_NAMED); i++) {
        const char *before = i == 0 ? "" : i == count - 1 ? " and " : ", ";

        format_append(numbers, sizeof numbers, "%s%d", before, rivals[i] + 1);
        format_append(titles, sizeof titles, "%s\"%.60s\"", before, series->titles[rivals[i]].text);
    }
    return csv_fail_at(series->csv, series->header_line, err, "columns %s, %s, %sfit equally; %s",
                       numbers, titles, count > MOST_NAMED ? "and more " : "", remedy);
}

static const char *pass_dash(const char *text)
{
    static const char *const dashes[] = {"-", "\xe2\x80\x93", "\xe2\x80\x94", "/", "to ", "bis "};

    text += strspn(text, " ");
    for (size_t i = 0; i < COUNT_OF(dashes); i++) {
        const char *end = text + strlen(dashes[i]);

        if (strncasecmp(text, dashes[i], strlen(dashes[i])) == 0)
            return end + strspn(end, " ");
    }
    return NULL;
}

/* The end of a span: a date, a time of day or an hour. */
static bool read_end(const char *text, struct stamp *until)
{
    const char *end = stamp_scan(text, until);
    uint64_t hour;

    if (end)
        return !*end;
    if (!parse_u64(text, &hour) || hour > 24)
        return false;
    *until = (struct stamp){.timed = true, .time_us = (int64_t)hour * HOUR};
    return true;
}

/* An hour's or a period's number, OMIE's H3Q2, or two hours as in "00 - 01". */
static bool read_hour(const char *text, struct row_time *time)
{
    const char *at = text + (*text == 'H');
    uint64_t number;
    uint64_t quarter;

    if (!scan_u64(&at, &number) || number > MOST_PERIODS)
        return false;
    if (pass_dash(at)) {
        time->from.timed = true;
        time->from.time_us = (int64_t)number * HOUR;
        return number < 24 && read_end(pass_dash(at), &time->until);
    }
    time->number = (int)number;
    if (*at == 'Q' && parse_u64(at + 1, &quarter) && quarter >= 1 && quarter <= 4 && number >= 1 &&
        number <= 25) {
        time->number = (int)(4 * (number - 1) + quarter);
        return true;
    }
    /* A mark may tell the two hours apart when the clocks go back. */
    return !*at || strcmp(at, ".0") == 0 || (strchr("aAbB*h", *at) && !at[1]);
}

/* A year, a month as 202502, a spreadsheet's day number, or Unix time in seconds or less. */
static bool read_number(const char *text, struct stamp *stamp)
{
    struct number number;

    if (!number_scan(text, &number) || *number.rest || number.in_doubt)
        return false;

    double value = number.value;
    int64_t whole = value >= 0 && value < 1e13 ? (int64_t)value : 0;
    int64_t us;

    *stamp = (struct stamp){0};
    if (strlen(text) == 4 || strlen(text) == 6) {
        stamp->day_as[0] = stamp->day_as[1] =
            text[4] ? stamp_day(whole / 100, whole % 100, 1) : stamp_day(whole, 1, 1);
        return whole < (text[4] ? 210000 : 2100) && stamp_dated(stamp);
    }
    if (value >= SHEET_2000 && value < SHEET_2100) {
        us = llround((value - SHEET_1970) * 24 * 60) * MINUTE;
    } else {
        while (value >= 1e12)
            value /= 1000;
        /* From 2033 on, Unix time looks like 2025010100. */
        if (value < 1e8 || value >= 2e9)
            return false;
        us = llround(value) * SECOND;
        stamp->zoned = true;
    }
    stamp->day_as[0] = stamp->day_as[1] = (int32_t)(us / DAY + 1);
    stamp->time_us = us % DAY;
    stamp->timed = stamp->zoned || stamp->time_us > 0;
    stamp->from_number = !stamp->zoned;
    return true;
}

/* A time or a span, with a date or without. */
static bool read_cell(const char *text, struct row_time *time)
{
    const char *end = stamp_scan(text, &time->from);

    time->until = (struct stamp){0};
    time->number = -1;
    if (!end && read_number(text, &time->from))
        return true;
    if (!end) {
        time->from = (struct stamp){0};
        return read_hour(text, time);
    }
    if (!*end)
        return true;
    if (pass_dash(end))
        return read_end(pass_dash(end), &time->until);
    return !time->from.timed && *end == ' ' && read_hour(end + 1, time);
}

/* How well a cell of the present row gives the date: 0 for not at all. */
static int date_merit(const struct time_series *series, int cell)
{
    const struct title *title = &series->titles[cell];
    struct row_time time;

    if (!read_cell(csv_cell(series->csv, cell), &time) || !stamp_dated(&time.from))
        return 0;
    if (title->meaning == MEANS_YEAR)
        return 1;
    /* Under a title that is not known, a number is more likely a value, and a date after the first
     * cell may be that of a line such as "Exported,2025-03-04". */
    if (!tells_time(title->meaning))
        return title->meaning == MEANS_NOTHING &&
               stamp_scan(csv_cell(series->csv, cell), &time.from) &&
               (cell == 0 || !title->text[0] || !time_series_may_be_title(series) ||
                (series->titles[0].traits & TITLE_RECORDED));
    if (title->meaning == MEANS_END)
        return 2;
    return 3 + !time.from.whole_month + 4 * time.from.timed +
           2 * (time.from.timed && (time.from.zoned || (title->zone.tz[0] && !title->usual_zone)));
}

/* The best column with that meaning, other than the date's, whose cell has no date. */
static int find_clock(const struct time_series *series, enum meaning meaning)
{
    int best = -1;

    for (int cell = 0; cell < series->width; cell++) {
        if (series->titles[cell].meaning == meaning && date_merit(series, cell) == 0 &&
            (best < 0 || series->titles[cell].rank < series->titles[best].rank))
            best = cell;
    }
    return best;
}

/* The end that belongs to a start: of two, the one in the same zone. */
static int find_end(const struct time_series *series, const struct title *start)
{
    for (int cell = 0; cell < series->width; cell++) {
        const struct title *title = &series->titles[cell];

        if (title->meaning == MEANS_END && !(title->traits & TITLE_PERIODS) &&
            (!title->zone.tz[0] || strcmp(title->zone.tz, start->zone.tz) == 0))
            return cell;
    }
    return -1;
}

/* A cell such as UTC or Europe/Oslo gives the zone under any title. PT or EST may be a country. */
static int find_zone(const struct time_series *series)
{
    int best = time_series_best(series, MEANS_ZONE);
    struct zone zone;

    for (int cell = 0; cell < series->width && best < 0; cell++) {
        const char *text = csv_cell(series->csv, cell);

        if (fits_any(text, "UTC*,GMT*,CEST,MESZ,*/*") && zone_named(text, &zone))
            best = cell;
    }
    return best;
}

bool time_series_place_times(struct time_series *series)
{
    int date = -1;
    int most = 0;
    struct row_time time;

    for (int cell = 0; cell < series->width; cell++) {
        int merit = date_merit(series, cell);

        if (merit > most ||
            (merit && merit == most && series->titles[cell].rank < series->titles[date].rank)) {
            date = cell;
            most = merit;
        }
    }
    if (date < 0)
        return false;

    enum meaning meaning = series->titles[date].meaning;
    int clock = find_clock(series, MEANS_TIME);

    read_cell(csv_cell(series->csv, date), &time);
    /* A spreadsheet may have added midnight to a date. */
    if (time.from.timed && (meaning == MEANS_TIME || time.from.time_us > 0))
        clock = -1;
    else if (clock < 0)
        clock = time.from.timed && meaning == MEANS_END ? -1 : find_clock(series, MEANS_END);
    /* Beside the number of a period, a settlement date is just a date. */
    if (clock >= 0 && meaning == MEANS_END && series->titles[date].usual_zone)
        series->titles[date].zone = (struct zone){0};
    time_series_place(series, MEANS_DATE, date);
    time_series_place(series, MEANS_TIME, clock);
    time_series_place(series, MEANS_MONTH,
                      meaning == MEANS_YEAR ? time_series_best(series, MEANS_MONTH) : -1);
    time_series_place(series, MEANS_DAY,
                      meaning == MEANS_YEAR ? time_series_best(series, MEANS_DAY) : -1);
    time_series_place(series, MEANS_ZONE, find_zone(series));
    time_series_place(series, MEANS_MINUTE, time_series_best(series, MEANS_MINUTE));
    time_series_place(series, MEANS_QUARTER, time_series_best(series, MEANS_QUARTER));

    const struct title *start = &series->titles[clock >= 0 ? clock : date];
    int end = start->meaning == MEANS_END ? -1 : find_end(series, start);

    /* A rate that has no last day yet has a blank end, which is no time of day. */
    if (clock >= 0 && start->meaning == MEANS_END && !*csv_cell(series->csv, clock) &&
        !(start->traits & TITLE_PERIODS)) {
        time_series_place(series, MEANS_TIME, -1);
        end = clock;
    }
    time_series_place(series, MEANS_END, end == date ? -1 : end);
    time_series_place(series, MEANS_END_CLOCK,
                      clock >= 0 && end >= 0 && date_merit(series, end) > 0 &&
                              start->meaning != MEANS_END
                          ? find_clock(series, MEANS_END)
                          : -1);
    return true;
}

static bool join_date_and_clock(struct time_series *series, const char *date, const char *clock,
                                struct row_time *time)
{
    struct row_time day = {.from = series->last_date, .number = -1};
    bool of_rates = series->request.kind == SERIES_OF_RATES;

    if (*clock && !read_cell(clock, time))
        return false;
    if (*clock && (stamp_dated(&time->from) || (!*date && !of_rates)))
        return time->number < 0 || of_rates;
    /* A sheet may give the date only in the first row of each day. */
    if (*date && !read_cell(date, &day))
        return false;
    if (!stamp_dated(&day.from)) {
        *time = day;
        return !of_rates && day.from.timed && !*clock;
    }
    series->last_date = day.from;
    if (!*clock || day.from.time_us > 0)
        *time = day;
    else
        memcpy(time->from.day_as, day.from.day_as, sizeof day.from.day_as);
    return true;
}

/* An hour's number, with the minute or the quarter that another column gives. */
static const char *add_part_of_hour(const struct csv *csv, const char *clock, char text[TITLE_SIZE])
{
    uint64_t hour;
    uint64_t part;

    if (!parse_u64(clock, &hour) || hour > 25)
        return clock;
    if (parse_u64(csv_text(csv, MEANS_MINUTE), &part) && part < 60)
        format_into(text, TITLE_SIZE, "%02d:%02d", (int)hour, (int)part);
    else if (*csv_text(csv, MEANS_QUARTER))
        format_into(text, TITLE_SIZE, "H%dQ%s", (int)hour, csv_text(csv, MEANS_QUARTER));
    else
        return clock;
    return text;
}

int time_series_read_time(struct time_series *series, struct row_time *time, char text[TITLE_SIZE],
                          struct errmsg *err)
{
    const struct csv *csv = series->csv;
    const char *date = csv_text(csv, MEANS_DATE);
    const char *clock = csv_text(csv, MEANS_TIME);
    const char *end = csv_text(csv, MEANS_END);
    char joined[TITLE_SIZE];
    char with_colon[8];
    char within_hour[TITLE_SIZE];
    struct stamp stamp;

    if (csv_has(csv, MEANS_MONTH) && *date) {
        format_into(joined, sizeof joined, "%s-%02d%s%s", date,
                    stamp_month(csv_text(csv, MEANS_MONTH)), csv_has(csv, MEANS_DAY) ? "-" : "",
                    csv_text(csv, MEANS_DAY));
        date = joined;
    }
    /* 0815 and 8.15 */
    if (*date && isdigit((unsigned char)*clock) &&
        (fits_any(clock, "?.??,??.??") ||
         (strlen(clock) == 4 && strspn(clock, "0123456789") == 4))) {
        format_into(with_colon, sizeof with_colon, "%.*s:%s", clock[1] == '.' ? 1 : 2, clock,
                    clock + strlen(clock) - 2);
        clock = with_colon;
    }
    clock = add_part_of_hour(csv, clock, within_hour);
    format_into(text, TITLE_SIZE, "%s%s%s", date, *date && *clock ? " " : "", clock);
    if (!*text)
        return 0;
    if (!join_date_and_clock(series, date, clock, time)) {
        bool begins_as_one = series->request.kind == SERIES_OF_RATES
                                 ? stamp_scan(text, &stamp) || isdigit((unsigned char)*text)
                                 : isdigit((unsigned char)*text);

        return begins_as_one
                   ? csv_fail(csv, err, "\"%.60s\" is not a time such as 2024-01-31T14:05", text)
                   : 0;
    }
    if (!number_is_absent(end) && !strchr(end, ':') &&
        strchr(csv_text(csv, MEANS_END_CLOCK), ':')) {
        format_into(joined, sizeof joined, "%s %s", end, csv_text(csv, MEANS_END_CLOCK));
        end = joined;
    }
    if (!number_is_absent(end) && !read_end(end, &time->until) && !read_number(end, &time->until))
        return csv_fail(csv, err, "the end \"%.60s\" is not a time such as 2024-01-31T14:05", end);
    return 1;
}
