#include "accounting/formats/series/rate_columns.h"

#include "accounting/formats/number.h"
#include "common/parse.h"
#include "common/util.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define CHOOSE_COLUMN "choose one with --column"

/* In a currency the size of the euro, the mean price of a kWh is below the first, and that of a
 * MWh is between the next two. In grams, a grid's highest intensity is above the last. */
#define DEAREST_KWH 2.0
#define CHEAPEST_MWH 5.0
#define DEAREST_MWH 2000.0
#define LEAST_GRAMS 2.0

const char *const rate_keys[RATE_COUNT] = {"price", "pue", "intensity"};

static const struct {
    enum meaning meaning;
    enum rate_kind kind;
    double least;
    double most;
    const char *wanted;
} rates[RATE_COUNT] = {
    {MEANS_PRICE, RATE_MONEY, -MOST_PRICE, MOST_PRICE, "the price of a kWh"},
    {MEANS_PUE, RATE_UNNAMED, 1, 5, "a PUE, from 1 to 5"},
    {MEANS_INTENSITY, RATE_MASS, 0, MOST_INTENSITY, "an intensity, from 0 to 2000 g/kWh"},
};

static bool is_whole(const struct rate_unit *unit)
{
    return unit->amount && unit->kwh;
}

static enum meaning meaning_of(const struct rate_unit *unit)
{
    return unit->kind == RATE_MASS ? MEANS_INTENSITY : MEANS_PRICE;
}

static bool is_rate(enum meaning meaning)
{
    return meaning >= MEANS_PRICE && meaning <= MEANS_FORECAST;
}

/* Whether the cell has a number or stands for none. */
static bool may_be_value(const char *text)
{
    struct number number;
    struct stamp stamp;
    const char *digit = strpbrk(text, "0123456789");

    return number_is_absent(text) ||
           (digit && digit - text <= 6 && !stamp_scan(text, &stamp) && number_scan(digit, &number));
}

void rate_columns_take_units(struct rate_columns *columns)
{
    struct time_series *series = columns->series;

    for (int cell = 0; cell < series->width; cell++) {
        struct title *title = &series->titles[cell];
        const char *text = csv_cell(series->csv, cell);
        struct title below;

        title_read(text, SERIES_OF_RATES, columns->options->currency, &below);
        if (below.zone.tz[0] && !below.usual_zone && !title->zone.tz[0])
            title->zone = below.zone;
        if (number_is_absent(text) || !text[strspn(text, "-=: ")] || title->meaning == MEANS_PUE)
            continue;
        /* What the title has in brackets is then no unit. */
        if (is_whole(&below.rate) && !title->rate.amount && !title->rate.kwh)
            title->rate.unknown = false;
        if (is_rate(title->meaning) && !below.rate.amount && !below.rate.kwh)
            below.rate.unknown = !is_whole(&title->rate);
        title->rate.unknown |= !rate_unit_complete(&title->rate, &below.rate) || below.rate.unknown;
        if (title->meaning == MEANS_NOTHING && is_whole(&title->rate))
            title->meaning = meaning_of(&title->rate);
    }
}

/* The unit of --unit for that kind of rate, or the first for RATE_UNNAMED. Returns 1, 0 or -1. */
static int chosen_unit(const struct rate_columns *columns, enum rate_kind kind,
                       struct rate_unit *unit, struct errmsg *err)
{
    const struct tariff_options *options = columns->options;

    for (int i = 0; i < MOST_CHOICES && options->units[i]; i++) {
        rate_unit_read(options->units[i], options->currency, unit);
        if (unit->unknown || !is_whole(unit) || unit->foreign)
            return errmsg_set(err,
                              "--unit wants one such as %s/MWh, ct/kWh or g/kWh, not \"%.40s\"",
                              options->currency, options->units[i]);
        if (kind == RATE_UNNAMED || unit->kind == kind)
            return 1;
    }
    return 0;
}

/* The unit that the file or an option gives for columns whose titles say nothing. */
static int general_unit(const struct rate_columns *columns, struct rate_unit *unit,
                        struct errmsg *err)
{
    const struct time_series *series = columns->series;
    int got = chosen_unit(columns, RATE_UNNAMED, unit, err);

    if (got == 0)
        rate_unit_read(csv_text(series->csv, MEANS_UNIT), columns->options->currency, unit);
    if (got == 0 && !is_whole(unit))
        *unit = series->above.rate;
    return got < 0 ? -1 : is_whole(unit);
}

/* By its number, its title, or a part of that. Returns -1 unless exactly one fits. */
static int find_named(const struct time_series *series, const char *name, struct errmsg *err)
{
    char titles[560] = "";
    uint64_t number;
    int found = -1;
    int count = 0;

    for (int cell = 0; cell < series->width; cell++) {
        if (strcasecmp(series->titles[cell].text, name) == 0)
            return cell;
        if (strcasestr(series->titles[cell].text, name)) {
            found = cell;
            count++;
        }
    }
    if (parse_u64(name, &number) && number >= 1 && number <= (uint64_t)series->width)
        return (int)number - 1;
    if (count == 1)
        return found;
    for (int cell = 0; cell < series->width; cell++) {
        if (count == 0 || strcasestr(series->titles[cell].text, name))
            format_append(titles, sizeof titles, "%s\"%.60s\"", *titles ? ", " : "",
                          series->titles[cell].text);
    }
    return csv_fail_at(series->csv, series->header_line, err, "--column \"%.40s\" fits %s of %s",
                       name, count ? "each" : "none", titles);
}

static int place_named(struct rate_columns *columns, const char *name, struct errmsg *err)
{
    struct time_series *series = columns->series;
    int cell = find_named(series, name, err);
    struct rate_unit unit;

    if (cell < 0)
        return -1;

    struct title *title = &series->titles[cell];
    enum meaning meaning = title->meaning == MEANS_FORECAST ? MEANS_INTENSITY : title->meaning;

    if (!is_rate(meaning)) {
        int got = general_unit(columns, &unit, err);

        if (got < 0)
            return -1;
        if (got == 0)
            return csv_fail_at(series->csv, series->header_line, err,
                               "nothing says what \"%s\" holds; give its unit with --unit",
                               title->text);
        meaning = meaning_of(&unit);
    }
    if (series->cells[meaning] >= 0)
        return errmsg_set(err, "--column names two columns of one kind, \"%s\" and \"%s\"",
                          time_series_title(series, meaning)->text, title->text);
    time_series_place(series, meaning, cell);
    return 0;
}

/* If no title names a rate, every column of numbers may be the one that has the general unit. */
static int find_untitled(struct rate_columns *columns, struct errmsg *err)
{
    struct time_series *series = columns->series;
    struct rate_unit unit;
    int got = general_unit(columns, &unit, err);

    for (EACH_OF(title, series->titles, series->width)) {
        if (is_rate(title->meaning))
            return MIN(got, 0);
    }
    for (int cell = 0; cell < series->width && got >= 0; cell++) {
        struct title *title = &series->titles[cell];
        const char *text = csv_cell(series->csv, cell);
        struct rate_unit own;

        if (title->meaning != MEANS_NOTHING || cell == series->cells[MEANS_DATE] || !title->text[0])
            continue;
        rate_unit_read(text + strspn(text, "-+0123456789.,"), columns->options->currency, &own);
        if (got || is_whole(&own))
            title->meaning = meaning_of(got ? &unit : &own);
    }
    return MIN(got, 0);
}

/* Another currency makes a column the last choice. Of two that fit equally, one with no unit and
 * words in its first cell is a remark, such as "Price source". */
static int place_best(struct rate_columns *columns, enum meaning meaning, struct errmsg *err)
{
    enum { LAST_CHOICE = 100000 };
    struct time_series *series = columns->series;
    char others[300] = "";

    for (int cell = 0; cell < series->width; cell++) {
        struct title *title = &series->titles[cell];
        bool remark =
            !title->rate.amount && !title->rate.kwh && !may_be_value(csv_cell(series->csv, cell));

        if (title->meaning == meaning)
            title->rank += LAST_CHOICE * title->rate.foreign + remark;
    }
    time_series_place(series, meaning, time_series_best(series, meaning));
    if (time_series_check_rivals(series, meaning, CHOOSE_COLUMN, err) < 0)
        return -1;
    for (int cell = 0; cell < series->width; cell++) {
        const struct title *title = &series->titles[cell];

        if (title->meaning == meaning && cell != series->cells[meaning] &&
            title->rank < LAST_CHOICE && *csv_cell(series->csv, cell))
            format_append(others, sizeof others, "%s\"%s\"", *others ? " or " : "", title->text);
    }
    if (*others)
        add_note(columns->notes, "To load %s instead, name it with --column.", others);
    return 0;
}

static int refuse_currency(const struct rate_columns *columns, long line, const char *text,
                           struct errmsg *err)
{
    return csv_fail_at(columns->series->csv, line, err,
                       "\"%.80s\" is not in the site's currency, which is %s; convert the prices, "
                       "or change Currency in sjoule.conf",
                       text, columns->options->currency);
}

static int refuse_unit(const struct rate_columns *columns, enum rate rate, long line,
                       const char *text, struct errmsg *err)
{
    bool money = rate == RATE_PRICE;

    return csv_fail_at(columns->series->csv, line, err,
                       "the unit of \"%s\" is not understood; give it as in --unit=%s/%s%s", text,
                       money ? columns->options->currency : "g", money ? "MWh" : "kWh",
                       strchr(text, '?') ? ", or save the file as UTF-8"
                                         : ", or load other columns with --column");
}

/* Beside a column of kWh, a cost is what those came to. */
static bool is_sum(const struct time_series *series, const struct rate_column *column)
{
    if (!(column->title.traits & TITLE_MAY_BE_SUM) || column->unit.kwh)
        return false;
    for (EACH_OF(title, series->titles, series->width)) {
        if (title->rate.kwh && !title->rate.amount)
            return true;
    }
    return false;
}

static int take_unit(struct rate_columns *columns, enum rate rate, struct errmsg *err)
{
    const struct time_series *series = columns->series;
    const struct title *above = &series->above;
    struct rate_column *column = &columns->at[rate];
    struct rate_unit *unit = &column->unit;
    struct rate_unit other;
    int got = chosen_unit(columns, rates[rate].kind, unit, err);

    column->unit_chosen = got > 0;
    if (got != 0)
        return MIN(got, 0);
    *unit = column->title.rate;
    if (!is_whole(unit) && above->rate.kind == rates[rate].kind) {
        if (above->rate.unknown || !rate_unit_complete(unit, &above->rate))
            return refuse_unit(columns, rate, series->header_line, above->text, err);
        if (unit->foreign && !column->title.rate.foreign)
            return refuse_currency(columns, series->header_line, above->text, err);
    }
    if (column->title.usual_unit && !unit->amount && !csv_has(series->csv, MEANS_UNIT)) {
        rate_unit_read(column->title.usual_unit, columns->options->currency, &other);
        rate_unit_complete(unit, &other);
    }
    if (unit->foreign)
        return refuse_currency(columns, series->header_line, column->title.text, err);
    if (is_sum(series, column))
        return csv_fail_at(series->csv, series->header_line, err,
                           "\"%s\" may be the cost of each row's energy; if it is the price of a "
                           "kWh, give --unit=%s/kWh",
                           column->title.text, columns->options->currency);
    if (unit->unknown || (unit->kind && unit->kind != rates[rate].kind) ||
        ((column->title.traits & TITLE_NEEDS_UNIT) && !unit->kwh))
        return refuse_unit(columns, rate, series->header_line, column->title.text, err);
    return 0;
}

static int place_all(struct rate_columns *columns, struct errmsg *err)
{
    struct time_series *series = columns->series;
    const char *const *named = columns->options->columns;

    for (enum meaning meaning = MEANS_CURRENCY; meaning <= MEANS_ESTIMATED; meaning++)
        time_series_place(series, meaning, time_series_best(series, meaning));
    for (int i = 0; i < MOST_CHOICES && named[i]; i++) {
        if (place_named(columns, named[i], err) < 0)
            return -1;
    }
    if (named[0])
        return 0;
    if (find_untitled(columns, err) < 0)
        return -1;
    for (enum meaning meaning = MEANS_PRICE; meaning <= MEANS_FORECAST; meaning++) {
        if (place_best(columns, meaning, err) < 0)
            return -1;
    }
    if (series->cells[MEANS_INTENSITY] < 0) {
        time_series_place(series, MEANS_INTENSITY, series->cells[MEANS_FORECAST]);
        time_series_place(series, MEANS_FORECAST, -1);
    }
    return 0;
}

int rate_columns_choose(struct rate_columns *columns, struct errmsg *err)
{
    struct time_series *series = columns->series;
    bool again = false;
    bool any = false;

    if (place_all(columns, err) < 0)
        return -1;
    columns->own_times = time_series_title(series, MEANS_DATE)->traits & TITLE_OWN;
    for (EACH_OF(title, series->titles, series->width))
        columns->traits |= title->traits;
    for (EACH_OF(column, columns->at, RATE_COUNT))
        again |= column->present;
    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        const struct title *title = time_series_title(series, rates[rate].meaning);
        struct rate_column *column = &columns->at[rate];

        if (again && strcasecmp(title ? title->text : "", column->title.text) != 0)
            return csv_fail_at(series->csv, series->header_line, err,
                               "this header has other rates than the first; load each part of "
                               "the file by itself");
        any |= title != NULL;
        if (!title || again)
            continue;
        *column = (struct rate_column){.present = true, .title = *title};
        if (rate != RATE_PUE && take_unit(columns, rate, err) < 0)
            return -1;
        column->seen = column->unit;
    }
    return any ? 0
               : csv_fail_at(series->csv, series->header_line, err,
                             "the header has none of the columns price, pue and intensity; name "
                             "a column with --column, and its unit with --unit");
}

/* Splits such as -$1.50, EUR 0.25, (0.25) and 12.5p into a number and the text around it. */
static bool split_value(const char *text, struct number *number, char unit[TITLE_SIZE])
{
    size_t lead = strcspn(text, "0123456789");
    size_t length = 0;
    bool negative = false;
    bool bracketed = *text == '(' && text[strlen(text) - 1] == ')';

    /* The dot of "kr. 5" is no decimal mark. */
    lead -= lead > 0 && strchr(".,", text[lead - 1]) &&
            (lead == 1 || !isalpha((unsigned char)text[lead - 2]));
    if (strlen(text) >= TITLE_SIZE - 1 || !number_scan(text + lead, number))
        return false;
    for (size_t i = bracketed; i < lead; i++) {
        bool dash = strncmp(text + i, "\xe2\x80\x93", 3) == 0;

        if (negative && (dash || text[i] == '-'))
            return false;
        negative |= dash || text[i] == '-';
        i += dash ? 2 : 0;
        if (!dash && !strchr("-+ ", text[i]))
            unit[length++] = text[i];
    }
    format_into(unit + length, TITLE_SIZE - length, "%s%.*s", length && *number->rest ? " " : "",
                (int)strlen(number->rest) - bracketed, number->rest);
    number->value *= negative || bracketed ? -1 : 1;
    return !strpbrk(unit, "<>~-+");
}

/* Adds what a cell of the row says of the unit. */
static int add_unit(struct rate_columns *columns, enum rate rate, const char *said,
                    const char *text, struct rate_unit *unit, struct errmsg *err)
{
    const struct csv *csv = columns->series->csv;
    struct rate_unit own;

    if (!*said)
        return 0;
    rate_unit_read(said, columns->options->currency, &own);
    if (own.foreign)
        return refuse_currency(columns, csv_line(csv), text, err);
    if (own.unknown || rate == RATE_PUE || (own.kind && own.kind != rates[rate].kind))
        return csv_fail(csv, err, "\"%.40s\" has no unit that is understood for %s", text,
                        rate == RATE_PRICE ? "a price"
                        : rate == RATE_PUE ? "a PUE"
                                           : "an intensity");
    if (!rate_unit_complete(unit, &own))
        return csv_fail(csv, err, "\"%.40s\" is not in the unit of its column, \"%s\"", text,
                        columns->at[rate].title.text);
    return 0;
}

/* Such as a column "Currency" or "Unit". */
static int add_unit_columns(struct rate_columns *columns, enum rate rate, struct rate_unit *unit,
                            struct errmsg *err)
{
    const struct csv *csv = columns->series->csv;
    const char *currency = rate == RATE_PRICE ? csv_text(csv, MEANS_CURRENCY) : "";
    const char *named = csv_text(csv, MEANS_UNIT);
    struct rate_unit own;

    if (rate == RATE_PUE || columns->at[rate].unit_chosen)
        return 0;
    /* With two rates in a row, it is the unit of one. */
    if (*named && columns->at[RATE_PRICE].present && columns->at[RATE_INTENSITY].present) {
        rate_unit_read(named, columns->options->currency, &own);
        named = own.kind && own.kind != rates[rate].kind ? "" : named;
    }
    if (unit->amount && strcasecmp(currency, columns->options->currency) == 0)
        currency = "";
    if (add_unit(columns, rate, named, named, unit, err) < 0)
        return -1;
    return add_unit(columns, rate, currency, currency, unit, err);
}

/* What some providers write where they have no value. */
static bool is_placeholder(double value)
{
    return trunc(value) == -9999 || trunc(value) == -99999 || trunc(value) == -999999;
}

static int read_value(struct rate_columns *columns, enum rate rate, const char *text,
                      struct period *row, struct errmsg *err)
{
    struct csv *csv = columns->series->csv;
    struct rate_column *column = &columns->at[rate];
    struct rate_unit unit = column->unit;
    struct number number;
    char said[TITLE_SIZE];

    /* A spreadsheet's #DIV/0! is a fault, and no gap in the data. */
    if (number_is_absent(text) && *text != '#') {
        row->missing[rate] |= *text != '\0';
        return 0;
    }
    if (*text == '#')
        return csv_fail(csv, err, "%.40s is not %s", text, rates[rate].wanted);
    if (!split_value(text, &number, said))
        return csv_fail(csv, err, "\"%.40s\" is not %s", text, rates[rate].wanted);
    if (add_unit(columns, rate, said, text, &unit, err) < 0 ||
        add_unit_columns(columns, rate, &unit, err) < 0 ||
        csv_settle_mark(csv, text, &number, err) < 0)
        return -1;
    if (is_placeholder(number.value)) {
        row->missing[rate] = true;
        return 0;
    }
    row->values[rate] = number.value * (unit.amount ? unit.amount : 1) / (unit.kwh ? unit.kwh : 1);
    row->lacks_energy |= rate == RATE_PRICE && !unit.kwh;
    if (unit.amount || unit.kwh)
        column->seen = unit;
    return 0;
}

int rate_columns_read(struct rate_columns *columns, struct period *row, struct errmsg *err)
{
    const struct csv *csv = columns->series->csv;
    bool estimated = false;

    if (!parse_switch(csv_text(csv, MEANS_ESTIMATED), &estimated))
        estimated = strcasestr(csv_text(csv, MEANS_ESTIMATED), "forecast") ||
                    strcasestr(csv_text(csv, MEANS_ESTIMATED), "estimate") ||
                    strcasestr(csv_text(csv, MEANS_ESTIMATED), "provisional");
    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        const char *text = csv_text(csv, (int)rates[rate].meaning);

        row->values[rate] = NAN;
        row->estimated[rate] = estimated || columns->at[rate].title.meaning == MEANS_FORECAST ||
                               (columns->at[rate].title.traits & TITLE_FORECAST);
        if (rate == RATE_INTENSITY && number_is_absent(text) && *csv_text(csv, MEANS_FORECAST)) {
            text = csv_text(csv, MEANS_FORECAST);
            row->estimated[rate] = true;
        }
        if (read_value(columns, rate, text, row, err) < 0)
            return -1;
    }
    return 0;
}

bool rate_columns_own(const struct rate_columns *columns, enum rate rate)
{
    return columns->own_times && (columns->at[rate].title.traits & TITLE_OWN);
}

/* A price is for a kWh, unless its size or the file's titles speak against that. */
static int settle_energy(struct rate_columns *columns, struct periods *periods, struct errmsg *err)
{
    struct rate_column *column = &columns->at[RATE_PRICE];
    const char *currency = columns->options->currency;
    bool market = columns->traits & TITLE_MARKET;
    double sum = 0;
    double count = 0;

    for (EACH_OF(row, periods->at, periods->count)) {
        sum += row->lacks_energy ? fabs(row->values[RATE_PRICE]) : 0;
        count += row->lacks_energy;
    }
    if (count == 0)
        return 0;

    double size = sum / count / currency_size(currency);
    bool own = rate_columns_own(columns, RATE_PRICE);
    bool cents = column->seen.amount && column->seen.amount != 1;

    if (own && size > DEAREST_KWH)
        add_note(columns->notes,
                 "These prices are very high for a kWh. If they are for a MWh, "
                 "load them again with --unit=%s/MWh.",
                 currency);
    if (own || (!(size > DEAREST_KWH) && (!market || cents)))
        return 0;
    if (cents || !column->seen.amount || !(size >= CHEAPEST_MWH && size <= DEAREST_MWH) ||
        (column->title.traits & TITLE_MAY_BE_SUM))
        return csv_fail_at(columns->series->csv, columns->series->header_line, err,
                           "\"%s\" has a mean of %.4g, and does not say for how much energy; give "
                           "--unit=%s/MWh, --unit=%s/kWh or --unit=ct/kWh",
                           column->title.text, sum / count / (cents ? column->seen.amount : 1),
                           currency, currency);
    for (EACH_OF(row, periods->at, periods->count))
        row->values[RATE_PRICE] /= row->lacks_energy ? 1000 : 1;
    column->seen.kwh = 1000;
    column->seen.energy_name = "MWh";
    add_note(columns->notes,
             "The file names no amount of energy. Prices of this size are for a MWh.");
    return 0;
}

int rate_columns_finish(struct rate_columns *columns, struct periods *periods, struct errmsg *err)
{
    const struct csv *csv = columns->series->csv;
    const struct rate_column *intensity = &columns->at[RATE_INTENSITY];
    double highest = 0;

    if (settle_energy(columns, periods, err) < 0)
        return -1;
    for (EACH_OF(row, periods->at, periods->count)) {
        for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
            if (row->values[rate] < rates[rate].least || row->values[rate] > rates[rate].most)
                return csv_fail_at(csv, row->line, err, "%g is not %s", row->values[rate],
                                   rates[rate].wanted);
        }
        highest = fmax(highest, row->values[RATE_INTENSITY]);
    }
    if (highest > 0 && highest <= LEAST_GRAMS && !intensity->seen.amount &&
        !rate_columns_own(columns, RATE_INTENSITY))
        return csv_fail_at(csv, columns->series->header_line, err,
                           "\"%s\" has no unit, and no value above %g; give --unit=kg/kWh or "
                           "--unit=g/kWh",
                           intensity->title.text, highest);
    return 0;
}

const char *rate_columns_unit(const struct rate_columns *columns, enum rate rate,
                              char text[TITLE_SIZE])
{
    const struct rate_unit *unit = &columns->at[rate].seen;
    const char *currency = columns->options->currency;
    bool cents = rate == RATE_PRICE && unit->amount && unit->amount != 1;

    if (rate == RATE_PUE)
        return NULL;
    format_into(text, TITLE_SIZE, "%s%s/%s", cents ? "0.01 " : "",
                rate == RATE_PRICE ? currency
                : unit->amount     ? unit->amount_name
                                   : "g",
                unit->kwh ? unit->energy_name : "kWh");
    return text;
}
