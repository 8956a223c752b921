/* tariff.c - sjoule tariff: the dated table of price, PUE and grid intensity */
#include "accounting/cli/commands.h"
#include "accounting/formats/series/tariff_file.h"
#include "accounting/reports/selection.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COLUMN = OPTION_OWN, SERIES, UNIT, ZONE, DATES, FIRST_HOUR };

static const struct argp_option options[] = {
    {.doc = "For load, where the file leaves a choice:"},
    {"column", COLUMN, "TITLE",
     .doc = "load this column: its title, a part of that, or its number"},
    {"series", SERIES, "NAME", .doc = "load the rows of this area or series"},
    {"unit", UNIT, "UNIT", .doc = "the unit of the values, such as EUR/MWh or g/kWh"},
    {"zone", ZONE, "ZONE", .doc = "the zone of the times, such as UTC or Europe/Oslo"},
    {"dates", DATES, "ORDER", .doc = "day-first or month-first"},
    {"first-hour", FIRST_HOUR, "0|1", .doc = "the number of the hour that begins at midnight"},
    {0},
};

/* The first three may be given several times. */
static int take_option(void *request, int key, const char *value, struct errmsg *err)
{
    struct tariff_options *chosen = request;
    const char **list = key == COLUMN   ? chosen->columns
                        : key == SERIES ? chosen->series
                                        : chosen->units;

    if (key < COLUMN || key > UNIT)
        return 0;
    for (int i = 0; i < MOST_CHOICES; i++) {
        if (!list[i]) {
            list[i] = value;
            return 0;
        }
    }
    return errmsg_set(err, "an option may be given %d times at most", MOST_CHOICES);
}

static const struct syntax syntax = {
    .forms = "\nload FILE\nclear TIME\nfetch",
    .help = "List the tariffs, load them from CSV, such as a provider's download, or remove those "
            "from TIME on. \"sjoule tariff fetch --help\" describes feeds. "
            "Each value holds from its row's time until the next that has one, but a series of "
            "hours or days ends with its last row:\n\n"
            "  from,price [EUR/kWh],pue,intensity [g/kWh]\n"
            "  2026-01-01,0.25,1.20,200\n"
            "  2026-07-01T06:00,0.31,,",
    .options = options,
    .take = take_option,
    .shared = WITH_JSON | WITH_RECORDS | WITH_CLUSTER | WITH_DECIMAL,
};

struct tariff {
    struct link link;
    struct output output;
    struct tariff_options options;
    json_t *site; /* its zone and currency */
};

static const struct {
    const char *key;
    const char *until_key;
    const char *name;
} kinds[] = {{"price", "price_until", "prices"},
             {"pue", "pue_until", "PUEs"},
             {"intensity", "intensity_until", "intensities"}};

static void print_end(size_t kind, const char *until)
{
    if (until)
        printf("A series of %s ends at %s.\n", kinds[kind].name, until);
}

static void print_sheet(const struct tariff *tariff, const json_t *rows)
{
    static const char *const keys[] = {"price_per_kwh", "pue", "intensity_g_per_kwh"};
    struct sheet sheet = {0};
    bool any_estimated = false;

    sheet_column(&sheet, SAY("From (%s)", jget_text(tariff->site, "zone")), SHEET_LABEL);
    sheet_column(&sheet, SAY("%s/kWh", jget_text(tariff->site, "currency")), SHEET_FIGURE);
    sheet_column(&sheet, "PUE", SHEET_FIGURE);
    sheet_column(&sheet, "g CO2e/kWh", SHEET_FIGURE);
    for (EACH_ITEM(row, rows)) {
        sheet_add(&sheet, jget_text(row, "from"));
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            bool estimated = jget_bool(row, SAY("%s_estimated", kinds[i].key));

            sheet_add(&sheet, jhas(row, keys[i])
                                  ? SAY("%s%g", estimated ? "~" : "", jget_number(row, keys[i]))
                                  : "");
            any_estimated |= estimated;
        }
    }
    sheet_print(&sheet, stdout);
    sheet_clear(&sheet);
    if (any_estimated)
        puts("A value with ~ is a forecast or an estimate.");
    for (EACH_ITEM(row, rows)) {
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            print_end(i, jget_text(row, kinds[i].until_key));
    }
}

static int list(struct tariff *tariff, struct errmsg *err)
{
    json_auto_t *filter = json_pack("{ss}", "cluster", tariff->link.cluster);
    json_t *rows = link_fetch(&tariff->link, "tariffs", filter, err);

    if (!rows)
        return -1;
    json_object_set_new(tariff->site, "tariffs", rows);
    if (tariff->output.form == FORM_JSON)
        print_json_line(stdout, tariff->site);
    else if (tariff->output.form == FORM_RECORDS)
        output_records(&tariff->output, rows, "from,price_per_kwh,pue,intensity_g_per_kwh");
    else if (json_array_size(rows))
        print_sheet(tariff, rows);
    if (!json_array_size(rows))
        fputs("sjoule: there are no tariffs, so cost and carbon are blank; see sjoule tariff -h\n",
              stderr);
    return 0;
}

/* Adds the zone that the file's times were read in, and its first and last times as the site's. */
static void complete_file(const struct tariff *tariff, json_t *file)
{
    static const char *const keys[] = {"from", "last", "until"};

    if (!jhas(file, "zone"))
        jset_text(file, "zone", jget_text(tariff->site, "zone"));
    for (EACH_ITEM(column, json_object_get(file, "columns"))) {
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            time_t when = jget_int(column, SAY("%s_s", keys[i]));
            struct tm local;
            char text[32];

            if (when && localtime_r(&when, &local) && strftime(text, sizeof text, "%FT%R", &local))
                jset_text(column, keys[i], text);
        }
    }
}

static void print_file(const struct tariff *tariff, const json_t *file)
{
    const char *zone = jget_text(tariff->site, "zone");

    for (EACH_ITEM(column, json_object_get(file, "columns"))) {
        const char *unit = jget_text(column, "unit");
        double count = jget_number(column, "values");
        bool price = jtext_is(column, "kind", "price");

        print_folded(stdout,
                     price  ? "Price      "
                     : unit ? "Intensity  "
                            : "PUE        ",
                     SAY("the column \"%s\"%s%s", jget_text(column, "title"),
                         unit ? ", read as " : "", unit ? unit : ""));
        print_folded(stdout, "  Span     ",
                     SAY("%.0f value%s from %s %s %s (%s)", count, plural(count),
                         jget_text(column, "from"), jhas(column, "until") ? "until" : "to",
                         text_or(column, "until", jget_text(column, "last")), zone));
        printf("  Mean     %.5g%s\n", jget_number(column, "mean"),
               price  ? SAY(" %s/kWh", tariff->options.currency)
               : unit ? " g CO2e/kWh"
                      : "");
    }
    print_folded(stdout, "Zone       ",
                 SAY("%s%s", jget_text(file, "zone"),
                     jtext_is(file, "zone", zone) ? ", the site's own" : ""));
    for (EACH_ITEM(note, json_object_get(file, "notes")))
        print_folded(stdout, "", json_string_value(note));
    putchar('\n');
}

/* Steals the request and the rows. `file` is what the reader understood, or NULL. */
static int change(struct tariff *tariff, json_t *request, json_t *rows, json_t *file,
                  struct errmsg *err)
{
    jset_text(request, "cluster", tariff->link.cluster);

    json_auto_t *reply = link_upload(&tariff->link, "load_tariffs", request, rows, err);
    double changed = jget_number(reply, "changed");

    json_decref(rows);
    if (!reply)
        return errmsg_prefix(err, "no tariff was changed");
    if (file) {
        jset_int(reply, "rows", jget_int(file, "lines"));
        json_object_del(file, "lines");
        json_object_update(reply, file);
    }
    if (tariff->output.form == FORM_JSON) {
        print_json_line(stdout, reply);
        return 0;
    }
    if (file)
        print_file(tariff, file);

    const json_t *ends = json_object_get(reply, "ends");

    printf("Changed %.0f row%s of the tariffs%s.\n", changed, plural(changed),
           changed > 0 ? ", and priced the energy anew" : "");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        print_end(i, jget_text(json_object_get(ends, kinds[i].key), "at"));
    if (json_object_size(ends) > 0)
        print_folded(stdout, "",
                     "Later energy has no such rate until more rows are loaded. A row that has a "
                     "date and no time of day begins a flat rate, which holds until the next.");
    return 0;
}

static int load(struct tariff *tariff, const char *path, struct errmsg *err)
{
    tariff->options.currency = jget_text(tariff->site, "currency");

    json_auto_t *file = tariff_file_read(path, &tariff->options, err);
    json_t *rows = json_incref(json_object_get(file, "rows"));

    if (!file)
        return errmsg_prefix(err, "no tariff was changed");
    json_object_del(file, "rows");
    complete_file(tariff, file);
    return change(tariff, json_object(), rows, file, err);
}

static int act(struct tariff *tariff, const char *action, const char *argument, struct errmsg *err)
{
    time_t since;

    use_time_zone(jget_text(tariff->site, "zone"));
    if (strcmp(action, "list") == 0)
        return list(tariff, err);
    if (strcmp(action, "clear") == 0) {
        if (parse_time(argument, time(NULL), &since, err) < 0)
            return -1;
        return change(tariff, json_pack("{sI}", "clear_s", (json_int_t)since), json_array(), NULL,
                      err);
    }
    return load(tariff, argument, err);
}

/* `fetch` is a program with options of its own, which gets all arguments but that word. */
static void run_fetch_if_asked(int argc, char **argv)
{
    int at = 1;

    while (at < argc && argv[at][0] == '-')
        at += list_contains("-M, --cluster", argv[at]) ? 2 : 1;
    if (at >= argc || strcmp(argv[at], "fetch") != 0)
        return;
    memmove(argv + at, argv + at + 1, (size_t)(argc - at) * sizeof *argv);
    execv(FETCH_PATH, argv);
    fprintf(stderr, "sjoule: cannot run %s, which is in the package sjoule-server: %s\n",
            FETCH_PATH, strerror(errno));
    exit(EXIT_FAILURE);
}

int tariff_main(int argc, char **argv)
{
    run_fetch_if_asked(argc, argv);

    struct tariff tariff = {0};
    const struct command_line line = read_command_line(&syntax, argc, argv, &tariff.options);
    const char *action = line.count > 0 ? line.operands[0] : "list";
    bool changes = strcmp(action, "load") == 0 || strcmp(action, "clear") == 0;
    struct errmsg err;

    tariff.output = line.output;
    tariff.options.decimal_mark = line.decimal_mark;
    tariff.options.zone = line.given[ZONE];
    tariff.options.dates = line.given[DATES];
    tariff.options.first_hour = line.given[FIRST_HOUR];
    if (changes ? line.count != 2 : line.count > 1 || strcmp(action, "list") != 0)
        return usage_error(argv[0], "give no argument, or load FILE, clear TIME or fetch");
    for (int key = COLUMN; key <= FIRST_HOUR; key++) {
        if (line.given[key] && strcmp(action, "load") != 0)
            return usage_error(argv[0], "--%s is only for load", option_name(&syntax, key));
    }

    bool good = link_open(&tariff.link, &err) == 0 &&
                link_choose_cluster(&tariff.link, line.given['M'], &err) == 0 &&
                (tariff.site = link_ask(&tariff.link, "site", json_object(), &err)) &&
                act(&tariff, action, line.operands[changes], &err) == 0;

    json_decref(tariff.site);
    return good ? EXIT_SUCCESS : fail(&err);
}
