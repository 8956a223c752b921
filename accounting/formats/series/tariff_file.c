#include "accounting/formats/series/tariff_file.h"

#include "accounting/formats/label.h"
#include "accounting/formats/series/rate_columns.h"
#include "accounting/formats/series/rate_rows.h"
#include "common/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first counts the rows of other series too. */
enum { MOST_LINES = 5 * MOST_TARIFF_ROWS, MOST_TEXT_LINES = 1000, MOST_NAMED = 8 };

/* The first column that tells several series apart, and its names for them. */
struct series_names {
    json_t *first; /* by cell, what the first row that was kept has */
    int cell;      /* or -1 */
    long line;
    json_t *names;
};

struct reader {
    const struct tariff_options *options;
    struct time_series *series;
    struct rate_columns columns;
    struct periods periods;
    struct period_rules rules;
    struct series_names several;
    struct zone zone;
    long unzoned_rows;
    long text_lines;
    long first_text_line;
};

static int take_options(struct reader *reader, struct errmsg *err)
{
    const struct tariff_options *options = reader->options;
    const char *dates = options->dates;
    const char *hour = options->first_hour;

    if (dates && strcmp(dates, "day-first") != 0 && strcmp(dates, "month-first") != 0)
        return errmsg_set(err, "--dates wants day-first or month-first, not \"%.40s\"", dates);
    if (hour && strcmp(hour, "0") != 0 && strcmp(hour, "1") != 0)
        return errmsg_set(err, "--first-hour wants 0 or 1, not \"%.40s\"", hour);
    if (options->zone && !zone_named(options->zone, &reader->zone))
        return errmsg_set(err, "--zone wants one such as UTC, +01:00 or Europe/Oslo, not \"%.40s\"",
                          options->zone);
    reader->rules.order = !dates ? EITHER_FIRST : *dates == 'd' ? DAY_FIRST : MONTH_FIRST;
    reader->rules.first_hour = hour ? *hour - '0' : -1;
    return 0;
}

static const struct title *title_or_blank(const struct time_series *series, enum meaning meaning)
{
    static const struct title blank;
    const struct title *title = time_series_title(series, meaning);

    return title ? title : &blank;
}

/* A zone that the file names comes before one that its provider always uses. */
static int choose_zone(struct reader *reader, struct errmsg *err)
{
    const struct time_series *series = reader->series;
    const struct title *titles[] = {title_or_blank(series, MEANS_TIME),
                                    title_or_blank(series, MEANS_DATE), &series->above,
                                    title_or_blank(series, MEANS_PRICE)};
    struct zone zone = {0};

    if (reader->options->zone)
        return 0;
    for (int usual = 0; usual < 2; usual++) {
        for (size_t i = 0; i < COUNT_OF(titles) && !zone.tz[0]; i++) {
            if (titles[i]->unknown_zone)
                return csv_fail_at(series->csv, series->header_line, err,
                                   "the zone in \"%s\" is not understood; name it with --zone",
                                   titles[i]->text);
            if (titles[i]->usual_zone == usual)
                zone = titles[i]->zone;
        }
    }
    if (reader->periods.count > 0 && strcmp(zone.tz, reader->zone.tz) != 0 &&
        !csv_has(series->csv, MEANS_ZONE))
        return csv_fail_at(series->csv, series->header_line, err,
                           "this header has another zone than the first; load each part of the "
                           "file by itself");
    reader->zone = zone;
    return 0;
}

static int begin_rows(struct reader *reader, struct errmsg *err)
{
    struct time_series *series = reader->series;
    const struct title *date = time_series_title(series, MEANS_DATE);
    const struct title *clock = time_series_title(series, MEANS_TIME);

    series->new_header = false;
    json_array_clear(reader->several.first);
    reader->rules.traits = date->traits | (clock ? clock->traits : 0);
    reader->rules.ending = (clock ? clock : date)->meaning == MEANS_END;
    return rate_columns_choose(&reader->columns, err) < 0 ? -1 : choose_zone(reader, err);
}

static bool is_ascii(const char *text)
{
    while (*text && isascii(*text))
        text++;
    return !*text;
}

static bool is_same_name(const char *a, const char *b)
{
    if (is_ascii(a) || is_ascii(b) || strcmp(a, b) == 0)
        return strcasecmp(a, b) == 0;

    AUTO_FREE char *first = label_in_form(a, LABEL_CASELESS);
    AUTO_FREE char *second = label_in_form(b, LABEL_CASELESS);

    return strcmp(first, second) == 0;
}

/* DE-LU also stands for BZN|DE-LU. */
static bool has_cell(const struct time_series *series, const char *name)
{
    for (int cell = 0; cell < series->width; cell++) {
        const char *text = csv_cell(series->csv, cell);
        const char *bar = strchr(text, '|');

        if (is_same_name(text, name) || (bar && is_same_name(bar + 1, name)))
            return true;
    }
    return false;
}

static bool is_chosen(const struct reader *reader)
{
    for (int i = 0; i < MOST_CHOICES && reader->options->series[i]; i++) {
        if (!has_cell(reader->series, reader->options->series[i]))
            return false;
    }
    return true;
}

static void note_series(struct reader *reader)
{
    const struct time_series *series = reader->series;
    struct series_names *several = &reader->several;
    bool is_first = json_array_size(several->first) == 0;

    for (int cell = 0; cell < series->width; cell++) {
        const char *text = csv_cell(series->csv, cell);
        const char *first = jat_text(several->first, (size_t)cell);

        if (is_first)
            json_array_append_new(several->first, json_string_nocheck(text));
        if (is_first || series->titles[cell].meaning != MEANS_SERIES || !*text || !*first)
            continue;
        if (several->cell < 0 && !is_same_name(text, first)) {
            several->cell = cell;
            several->line = csv_line(series->csv);
            json_object_set_new_nocheck(several->names, first, json_null());
        }
        if (cell == several->cell && json_object_size(several->names) <= MOST_NAMED)
            json_object_set_new_nocheck(several->names, text, json_null());
    }
}

static int refuse_several(const struct reader *reader, struct errmsg *err)
{
    char names[400] = "";
    int count = 0;

    for (EACH_MEMBER(name, reader->several.names)) {
        if (count++ < MOST_NAMED)
            format_append(names, sizeof names, "%s\"%.40s\"", *names ? ", " : "", KEY_OF(name));
    }
    return csv_fail_at(reader->series->csv, reader->several.line, err,
                       "the file has several series: %s%s; choose one with --series", names,
                       count > MOST_NAMED ? " and more" : "");
}

/* A sheet may have a row with the mean or the sum of each column. */
static bool is_summary(const struct time_series *series)
{
    struct words words;

    for (int cell = 0; cell < series->width; cell++) {
        words_split(&words, csv_cell(series->csv, cell));
        if (words.count > 0)
            return fits_any(words.at[0].text, "total*,subtotal,grand,sum,summe,average,avg,mean,"
                                              "median,min,minimum,max,maximum,count,mittelwert,"
                                              "durchschnitt,moyenne,base,peak,offpeak,off");
    }
    return false;
}

static int pass_text(struct reader *reader, const char *text, struct errmsg *err)
{
    const struct time_series *series = reader->series;

    for (int meaning = MEANS_PRICE; meaning <= MEANS_INTENSITY && !is_summary(series); meaning++) {
        if (strpbrk(csv_text(series->csv, meaning), "0123456789") &&
            strcspn(csv_text(series->csv, meaning), "0123456789") < 5)
            return *text ? csv_fail(series->csv, err,
                                    "\"%.60s\" is not a time such as 2024-01-31T14:05", text)
                         : csv_fail(series->csv, err, "the row has a value, and no time");
    }
    if (reader->text_lines++ == 0)
        reader->first_text_line = csv_line(series->csv);
    return reader->text_lines <= MOST_TEXT_LINES
               ? 0
               : csv_fail_at(series->csv, reader->first_text_line, err,
                             "this line has no time, and nor have over %d others", MOST_TEXT_LINES);
}

/* Between the header and the first row with a date, a row has units or words. */
static int pass_above_rows(struct reader *reader, struct errmsg *err)
{
    const struct time_series *series = reader->series;
    const char *time = NULL;
    bool has_number = false;

    for (int cell = 0; cell < series->width; cell++) {
        const char *text = csv_cell(series->csv, cell);
        enum meaning meaning = series->titles[cell].meaning;

        has_number |= isdigit((unsigned char)*text) != 0;
        if (!time && (meaning == MEANS_TIME || meaning == MEANS_DATE || meaning == MEANS_MONTH))
            time = text;
    }
    if (!has_number)
        rate_columns_take_units(&reader->columns);
    if (!has_number || is_summary(series) || time_series_may_be_title(series))
        return pass_text(reader, "", err);
    if (time)
        return csv_fail(series->csv, err,
                        "\"%.60s\" is not a date such as 2024-01-31, and the row has no other",
                        time);
    return csv_fail_at(series->csv, series->header_line, err,
                       "the header lacks the column from, with each row's first day or hour");
}

/* A column may give each row's offset, or the name of the zone of all. */
static int take_zone_cell(struct reader *reader, struct stamp *from, struct errmsg *err)
{
    const struct csv *csv = reader->series->csv;
    const char *text = csv_text(csv, MEANS_ZONE);
    struct zone zone;
    int32_t ahead_s;

    if (!*text || from->zoned || reader->options->zone || strcmp(text, reader->zone.label) == 0)
        return 0;

    const char *end = zone_scan_offset(text, &ahead_s);

    if (end && !*end) {
        from->zoned = true;
        from->ahead_s = ahead_s;
    } else if (zone_named(text, &zone) &&
               (reader->periods.count == 0 || strcmp(zone.tz, reader->zone.tz) == 0)) {
        reader->zone = zone;
    } else {
        return csv_fail(csv, err, "the zone \"%.40s\" is not understood; name it with --zone",
                        text);
    }
    return 0;
}

static int read_row(struct reader *reader, struct errmsg *err)
{
    struct time_series *series = reader->series;
    struct periods *periods = &reader->periods;
    struct period row = {.line = csv_line(series->csv)};
    char text[TITLE_SIZE];

    if (periods->count == MOST_TARIFF_ROWS || row.line > MOST_LINES)
        return csv_fail(series->csv, err, "a file may have %d rows; load it in parts",
                        MOST_TARIFF_ROWS);
    if (series->new_header && !time_series_place_times(series))
        return pass_above_rows(reader, err);
    if (!is_chosen(reader))
        return 0;
    if (series->new_header && begin_rows(reader, err) < 0)
        return -1;

    int got = time_series_read_time(series, &row.time, text, err);

    if (got <= 0)
        return got < 0 && !is_summary(series) ? -1 : pass_text(reader, text, err);
    note_series(reader);
    if (reader->several.cell >= 0)
        return json_object_size(reader->several.names) > MOST_NAMED ? refuse_several(reader, err)
                                                                    : 0;
    if (take_zone_cell(reader, &row.time.from, err) < 0 ||
        rate_columns_read(&reader->columns, &row, err) < 0)
        return -1;
    reader->unzoned_rows += !row.time.from.zoned;
    periods->at = xgrow(periods->at, periods->count, sizeof *periods->at);
    periods->at[periods->count++] = row;
    return 0;
}

static int read_rows(struct reader *reader, struct errmsg *err)
{
    struct csv *csv = reader->series->csv;
    int got;

    while ((got = csv_next(csv, err)) > 0) {
        if (read_row(reader, err) < 0)
            return -1;
    }
    if (got < 0)
        return -1;
    if (reader->several.cell >= 0)
        return refuse_several(reader, err);
    if (csv_was_cut(csv))
        return csv_fail_at(csv, 0, err, "the file is cut short");
    if (reader->periods.count == 0)
        return csv_fail_at(csv, 0, err, "there are no rows%s",
                           reader->options->series[0] ? " with the name that --series gives"
                           : reader->text_lines       ? " with a date such as 2024-01-31"
                                                      : "");
    if (reader->text_lines)
        add_note(reader->rules.notes, "Lines without a time are left out: %ld, from line %ld.",
                 reader->text_lines, reader->first_text_line);
    return 0;
}

static int settle_times(struct reader *reader, struct errmsg *err)
{
    char *before = zone_enter(&reader->zone);
    int status = periods_settle(&reader->periods, &reader->rules, err);

    zone_leave(&reader->zone, before);
    return status;
}

static enum blanks blanks_of(const struct reader *reader, enum rate rate)
{
    int others = 0;

    for (enum rate other = 0; other < RATE_COUNT; other++)
        others += other != rate && reader->columns.at[other].present;
    if (rate == RATE_PUE || rate_columns_own(&reader->columns, rate))
        return BLANKS_KEEP;
    return others ? BLANKS_IN_SERIES : BLANKS_END;
}

static int make_rows(const struct reader *reader, json_t *result, struct errmsg *err)
{
    const struct csv *csv = reader->series->csv;
    char unit[TITLE_SIZE];

    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        json_auto_t *column = json_pack("{ss}", "kind", rate_keys[rate]);
        const struct rate_rows out = {rate_keys[rate],       rate,   blanks_of(reader, rate), csv,
                                      jlist(result, "rows"), column, reader->rules.notes};

        jset_text(column, "title", reader->columns.at[rate].title.text);
        jset_pack(column, "unit", "s?", rate_columns_unit(&reader->columns, rate, unit));
        if (rate_rows_make(&reader->periods, &out, err) < 0)
            return -1;
        if (jhas(column, "values"))
            json_array_append(jlist(result, "columns"), column);
    }
    if (!jhas(result, "columns"))
        return csv_fail_at(csv, 0, err, "no row has a value");
    jset_int(result, "lines", (int64_t)reader->periods.count);
    if (!reader->unzoned_rows || reader->zone.tz[0])
        jset_text(result, "zone", reader->unzoned_rows ? reader->zone.label : "as in each row");
    return 0;
}

json_t *tariff_file_read(const char *path, const struct tariff_options *options, struct errmsg *err)
{
    const struct series_request request = {
        .kind = SERIES_OF_RATES,
        .wanted = "from, and any of price, pue and intensity",
        .decimal_mark = options->decimal_mark,
        .currency = options->currency,
    };
    json_auto_t *result = json_object();
    json_auto_t *first = json_array();
    json_auto_t *names = json_object();
    json_t *notes = jlist(result, "notes");
    struct reader reader = {
        .options = options, .rules = {.notes = notes}, .several = {first, -1, 0, names}};

    if (take_options(&reader, err) < 0 || !(reader.series = time_series_open(path, &request, err)))
        return NULL;
    reader.columns = (struct rate_columns){reader.series, options, .notes = notes};
    reader.rules.csv = reader.series->csv;

    bool good = read_rows(&reader, err) == 0 &&
                rate_columns_finish(&reader.columns, &reader.periods, err) == 0 &&
                settle_times(&reader, err) == 0 && make_rows(&reader, result, err) == 0;

    free(reader.periods.at);
    time_series_close(reader.series);
    return good ? json_incref(result) : NULL;
}
