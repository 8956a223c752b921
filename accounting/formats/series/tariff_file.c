#include "accounting/formats/series/tariff_file.h"

#include "accounting/formats/csv.h"
#include "accounting/formats/datetime.h"
#include "common/parse.h"
#include "common/util.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DATE, HOUR_OF_DAY, PRICE, PUE, INTENSITY, COLUMNS };
enum { PRICE_UNITS = 32, UNIT_NAME = 32 };

static const struct csv_unit intensities[] = {
    {"g", 1},
    {"gkwh", 1},
    {"gperkwh", 1},
    {"gco2kwh", 1},
    {"gco2ekwh", 1},
    {"gco2eqkwh", 1},
    {"gco2perkwh", 1},
    {"gco2eperkwh", 1},
    {"gco2eqperkwh", 1},
    {"kgmwh", 1},
    {"kgpermwh", 1},
    {"kgco2emwh", 1},
    {"kgkwh", 1000},
    {"kgperkwh", 1000},
    {"kgco2kwh", 1000},
    {"kgco2ekwh", 1000},
    {0},
};

static const struct {
    const char *key;
    double least;
    double most;
    const char *wanted;
} values[COLUMNS] = {
    [PRICE] = {"price", -1e5, 1e5, "the price of a kWh"},
    [PUE] = {"pue", 1, 5, "a PUE, from 1 to 5"},
    [INTENSITY] = {"intensity", 0, 2000, "an intensity, from 0 to 2000 g/kWh"},
};

struct price_units {
    struct csv_unit units[PRICE_UNITS];
    char names[PRICE_UNITS][UNIT_NAME];
};

struct reader {
    struct csv *csv;
    json_t *rows;
    json_t *lines; /* by from_s */
    int64_t last_s;
};

/* Such as EUR/MWh, ct per kWh, or /kWh after a currency's sign. */
static void list_price_units(struct price_units *list, const char *currency)
{
    static const struct csv_unit amounts[] = {
        {"kwh", 1}, {"perkwh", 1}, {"mwh", 1e-3}, {"permwh", 1e-3}, {"", 1}};
    const struct csv_unit coins[] = {
        {currency, 1}, {"", 1}, {"ct", 0.01}, {"cents", 0.01}, {"p", 0.01}};
    size_t count = 0;

    *list = (struct price_units){0};
    for (size_t i = 0; i < COUNT_OF(coins) * COUNT_OF(amounts); i++) {
        const struct csv_unit *coin = &coins[i / COUNT_OF(amounts)];
        const struct csv_unit *amount = &amounts[i % COUNT_OF(amounts)];
        char *name = list->names[count];

        format_into(name, UNIT_NAME, "%s%s", coin->name, amount->name);
        if (name[0])
            list->units[count++] = (struct csv_unit){name, coin->scale * amount->scale};
    }
}

/* A column with a unit that is not understood must not be passed over. */
static int check_header(struct csv *csv, const char *currency, struct errmsg *err)
{
    static const char *const words[] = {"price", "cost", "pue", "intensity", "carbon", "co2"};
    static const int meant[] = {PRICE, PRICE, PUE, INTENSITY, INTENSITY, INTENSITY};
    int count = csv_add_other_columns(csv);

    for (int column = COLUMNS; column < count; column++) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            if (strcasestr(csv_other_title(csv, column), words[i]) && !csv_has(csv, meant[i]))
                return errmsg_set(err,
                                  "the column \"%s\" is not understood; call it price [%s/kWh], "
                                  "price [%s/MWh], pue or intensity [g/kWh]",
                                  csv_other_title(csv, column), currency, currency);
        }
    }
    if (!csv_has(csv, DATE) && !csv_has(csv, HOUR_OF_DAY))
        return errmsg_set(err,
                          "the header lacks the column from, with each row's first day or hour");
    if (!csv_has(csv, PRICE) && !csv_has(csv, PUE) && !csv_has(csv, INTENSITY))
        return errmsg_set(err, "the header has none of the columns price, pue and intensity");
    return 0;
}

static int64_t line_of(const struct reader *reader, int64_t from_s, char key[UNIT_NAME])
{
    format_into(key, UNIT_NAME, "%" PRId64, from_s);
    return jget_int(reader->lines, key);
}

static int read_time(struct reader *reader, json_t *row, struct errmsg *err)
{
    const char *date = csv_text(reader->csv, DATE);
    const char *hour = csv_text(reader->csv, HOUR_OF_DAY);
    struct moment moment;
    struct tm local;
    uint64_t number;
    char text[128];
    char key[UNIT_NAME];

    format_into(text, sizeof text, "%s%s%s%s", date, date[0] && hour[0] ? " " : "", hour,
                date[0] && parse_u64(hour, &number) ? ":00" : "");
    if (moment_parse(text, &moment, err) < 0)
        return -1;

    /* Of an hour that comes twice, the first in the file's own order is meant first. */
    bool late = reader->last_s >= moment.late ? !line_of(reader, moment.late, key)
                                              : line_of(reader, moment.early, key) > 0;
    time_t when = late ? moment.late : moment.early;

    localtime_r(&when, &local);
    if (local.tm_min || local.tm_sec)
        return errmsg_set(err, "%s is not on the hour in the site's zone; give each hour's mean",
                          text);
    if (line_of(reader, when, key))
        return errmsg_set(err, "%s is also on line %" PRId64, text, line_of(reader, when, key));
    jset_int(reader->lines, key, csv_line(reader->csv));
    reader->last_s = when;
    jset_int(row, "from_s", when);
    if (local.tm_hour == 0 && !strchr(text, ':') && !parse_u64(text, &number))
        jset_bool(row, "dated", true);
    return 0;
}

static int read_row(struct reader *reader, struct errmsg *err)
{
    struct csv *csv = reader->csv;

    if (json_array_size(reader->rows) == MOST_TARIFF_ROWS)
        return csv_fail(csv, err, "a file may have %d rows; load it in parts", MOST_TARIFF_ROWS);

    json_t *row = json_object();

    json_array_append_new(reader->rows, row);
    if (read_time(reader, row, err) < 0)
        return csv_cause(csv, csv_line(csv), err);
    for (int column = PRICE; column < COLUMNS; column++) {
        double value;
        int got = csv_number(csv, column, &value, err);

        if (got < 0)
            return -1;
        /* A blank keeps the earlier value, which a spreadsheet's #DIV/0! must not. */
        if (got ? !(value >= values[column].least && value <= values[column].most)
                : csv_text(csv, column)[0] != '\0')
            return csv_fail(csv, err, "%.40s is not %s", csv_text(csv, column),
                            values[column].wanted);
        if (got)
            jset_real(row, values[column].key, value);
    }
    return 0;
}

json_t *tariff_file_read(const char *path, const char *currency, char decimal_mark,
                         struct errmsg *err)
{
    struct price_units prices;

    list_price_units(&prices, currency);

    const struct csv_column columns[COLUMNS] = {
        [DATE] = {"from,validfrom,since,start,starttime,datetime,timestamp,date,day,month", NULL},
        [HOUR_OF_DAY] = {"time,hour", NULL},
        [PRICE] = {"price,cost,tariff", prices.units},
        [PUE] = {"pue", NULL},
        [INTENSITY] = {"intensity,carbonintensity,gridintensity,carbon,co2e,co2", intensities},
    };
    const struct csv_layout layout = {.columns = columns,
                                      .count = COLUMNS,
                                      .least = 1,
                                      .decimal_mark = decimal_mark,
                                      .whole = true,
                                      .wanted = "from, and any of price, pue and intensity"};
    json_auto_t *rows = json_array();
    json_auto_t *lines = json_object();
    struct reader reader = {csv_open(path, &layout, err), rows, lines, 0};
    int got = reader.csv ? 1 : -1;

    if (got > 0 && check_header(reader.csv, currency, err) < 0)
        got = csv_cause(reader.csv, csv_line(reader.csv), err);
    while (got > 0 && (got = csv_next(reader.csv, err)) > 0)
        got = read_row(&reader, err) < 0 ? -1 : 1;
    if (got == 0 && (csv_was_cut(reader.csv) || !json_array_size(reader.rows))) {
        errmsg_set(err, csv_was_cut(reader.csv) ? "the file is cut short" : "there are no rows");
        got = csv_cause(reader.csv, 0, err);
    }
    csv_close(reader.csv);
    return got == 0 ? json_incref(rows) : NULL;
}
