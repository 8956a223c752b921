/* tariff.c - sjoule tariff: the dated table of price, PUE and grid intensity */
#include "accounting/cli/commands.h"
#include "accounting/formats/series/tariff_file.h"
#include "accounting/reports/selection.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

static const struct syntax syntax = {
    .forms = "\nload FILE\nclear TIME",
    .help = "List the tariffs, load them from CSV, or remove those from TIME on. "
            "Each value holds from its row's time until the next that has one, but a series of "
            "hours or days ends with its last row:\n\n"
            "  from,price [EUR/kWh],pue,intensity [g/kWh]\n"
            "  2026-01-01,0.25,1.20,200\n"
            "  2026-07-01T06:00,0.31,,",
    .shared = WITH_JSON | WITH_RECORDS | WITH_CLUSTER | WITH_DECIMAL,
};

struct tariff {
    struct link link;
    struct output output;
    char decimal_mark;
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

    sheet_column(&sheet, SAY("From (%s)", jget_text(tariff->site, "zone")), SHEET_LABEL);
    sheet_column(&sheet, SAY("%s/kWh", jget_text(tariff->site, "currency")), SHEET_FIGURE);
    sheet_column(&sheet, "PUE", SHEET_FIGURE);
    sheet_column(&sheet, "g CO2e/kWh", SHEET_FIGURE);
    for (EACH_ITEM(row, rows)) {
        sheet_add(&sheet, jget_text(row, "from"));
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            sheet_add(&sheet, jhas(row, keys[i]) ? SAY("%g", jget_number(row, keys[i])) : "");
    }
    sheet_print(&sheet, stdout);
    sheet_clear(&sheet);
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

/* Steals the request and the rows. */
static int change(struct tariff *tariff, json_t *request, json_t *rows, struct errmsg *err)
{
    jset_text(request, "cluster", tariff->link.cluster);

    json_auto_t *reply = link_upload(&tariff->link, "load_tariffs", request, rows, err);
    double changed = jget_number(reply, "changed");

    json_decref(rows);
    if (!reply)
        return errmsg_prefix(err, "no tariff was changed");
    if (tariff->output.form == FORM_JSON) {
        print_json_line(stdout, reply);
        return 0;
    }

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

static int act(struct tariff *tariff, const char *action, const char *argument, struct errmsg *err)
{
    time_t since;

    use_time_zone(jget_text(tariff->site, "zone"));
    if (strcmp(action, "list") == 0)
        return list(tariff, err);
    if (strcmp(action, "clear") == 0) {
        if (parse_time(argument, time(NULL), &since, err) < 0)
            return -1;
        return change(tariff, json_pack("{sI}", "clear_s", (json_int_t)since), json_array(), err);
    }

    json_t *rows =
        tariff_file_read(argument, jget_text(tariff->site, "currency"), tariff->decimal_mark, err);

    return rows ? change(tariff, json_object(), rows, err)
                : errmsg_prefix(err, "no tariff was changed");
}

int tariff_main(int argc, char **argv)
{
    const struct command_line line = read_command_line(&syntax, argc, argv, NULL);
    const char *action = line.count > 0 ? line.operands[0] : "list";
    bool changes = strcmp(action, "load") == 0 || strcmp(action, "clear") == 0;
    struct tariff tariff = {.output = line.output, .decimal_mark = line.decimal_mark};
    struct errmsg err;

    if (changes ? line.count != 2 : line.count > 1 || strcmp(action, "list") != 0)
        return usage_error(argv[0], "give no argument, or load FILE, or clear TIME");

    bool good = link_open(&tariff.link, &err) == 0 &&
                link_choose_cluster(&tariff.link, line.given['M'], &err) == 0 &&
                (tariff.site = link_ask(&tariff.link, "site", json_object(), &err)) &&
                act(&tariff, action, line.operands[changes], &err) == 0;

    json_decref(tariff.site);
    return good ? EXIT_SUCCESS : fail(&err);
}
