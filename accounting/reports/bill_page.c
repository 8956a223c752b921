#include "accounting/reports/bill_report.h"

#include "accounting/render/chart.h"
#include "accounting/render/terms.h"
#include "common/parse.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *title;
    const char *key;
} extras[] = {{"Late", "adjustment_j"}, {"Idle", "idle_j"}, {"Overhead", "overhead_j"}};

struct page {
    const struct document *document;
    const json_t *bill;
    const json_t *total;
    const json_t *largest; /* by key, the greatest size of any account's figure */
    struct sheet sheet;
};

static json_t *find_largest(const json_t *accounts)
{
    json_t *largest = json_object();

    for (EACH_ITEM(line, accounts)) {
        for (EACH_MEMBER(value, line)) {
            if (fabs(json_number_value(value)) > jget_number(largest, KEY_OF(value)))
                jset_real(largest, KEY_OF(value), fabs(json_number_value(value)));
        }
    }
    return largest;
}

/* At least `decimals`, and more if that would give fewer than `digits` significant digits. */
static int decimals_for(double value, int decimals, int digits)
{
    return value == 0 ? decimals
                      : MIN(MAX(decimals, digits - 1 - (int)floor(log10(fabs(value)))), 9);
}

static const char *show_digits(char out[FIGURE_SIZE], double value, int decimals, int digits)
{
    format_into(out, FIGURE_SIZE, "%.*f", decimals_for(value, decimals, digits), value);
    return out;
}

/* The largest figure under `model_key` chooses the column's decimals. */
static void add_sum(struct page *page, const json_t *line, const char *key, double unit,
                    const char *model_key, int decimals, int digits)
{
    double largest = jget_number(page->largest, model_key);

    sheet_add(&page->sheet, jhas(line, key)
                                ? SAY("%.*f", decimals_for(largest / unit, decimals, digits),
                                      jget_number(line, key) / unit)
                                : "");
}

static void add_kwh(struct page *page, const json_t *line, const char *key)
{
    add_sum(page, line, key, JOULES_PER_KWH, "total_j", 2, 4);
}

static void add_use(struct page *page, const json_t *line)
{
    static const char *const hours[] = {"node_hours", "core_hours", "gpu_hours"};

    sheet_add(&page->sheet, SAY("%.0f", jget_number(line, "jobs")));
    for (size_t i = 0; i < COUNT_OF(hours); i++)
        add_sum(page, line, hours[i], 1, hours[i], 0, 3);
    sheet_add(&page->sheet,
              show_share(FIGURE, jget_number(line, "estimated_j"),
                         jget_number(line, "job_j") + jget_number(line, "adjustment_j")));
}

static void add_energy(struct page *page, const json_t *line)
{
    add_kwh(page, line, "job_j");
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (jhas(page->largest, extras[i].key))
            add_kwh(page, line, extras[i].key);
    }
    add_kwh(page, line, "total_j");
}

static void add_charge(struct page *page, const json_t *line)
{
    bool known = jget_number(line, "total_j") != 0;

    add_kwh(page, known ? line : NULL, "total_j");
    sheet_add(&page->sheet, jhas(line, "pue") ? SAY("%.3f", jget_number(line, "pue")) : "");
    sheet_add(&page->sheet, jhas(line, "price_per_kwh")
                                ? show_digits(FIGURE, jget_number(line, "price_per_kwh"), 2, 5)
                                : "");
    add_sum(page, line, "cost", 1, "cost", 2, 3);
    add_sum(page, line, "carbon_g", 1000, "carbon_g", 2, 3);
}

/* Takes the titles of the figures as a comma list. Each account's users follow it, indented.
 * No name is cut. */
static void print_table(struct page *page, const char *heading, const char *titles,
                        void (*add_figures)(struct page *page, const json_t *line))
{
    const json_t *accounts = json_object_get(page->bill, "accounts");
    const json_t *users = json_object_get(page->bill, "users");
    size_t next = 0;
    char title[64];

    document_heading(page->document, heading);
    sheet_column(&page->sheet, users ? "Account, user" : "Account", SHEET_LABEL);
    while (list_next(&titles, title, sizeof title))
        sheet_column(&page->sheet, title, SHEET_FIGURE);
    for (EACH_ITEM(line, accounts)) {
        sheet_add(&page->sheet, text_or(line, "account", "(none)"));
        add_figures(page, line);
        for (const json_t *user;
             (user = json_array_get(users, next)) &&
             strcmp(text_or(user, "account", ""), text_or(line, "account", "")) == 0;
             next++) {
            sheet_add(&page->sheet, SAY("  %s", text_or(user, "user_name", "(unknown)")));
            add_figures(page, user);
        }
    }
    sheet_begin_footer(&page->sheet);
    sheet_add(&page->sheet, "Total");
    add_figures(page, page->total);
    document_sheet(page->document, &page->sheet);
    sheet_clear(&page->sheet);
}

static void say_unrated(struct phrase *note, const struct page *page, const char *key,
                        const char *rate, const char *figure)
{
    const json_t *gap = json_object_get(page->bill, key);
    bool beyond = jget_number(gap, "energy_j") > jget_number(page->total, "total_j") + 1;

    if (!jhas(gap, "energy_j"))
        return;
    say(note,
        "There is no %s for %s%s, the first of it at %s, so the %s of a line with such energy "
        "is blank. ",
        jget_bool(gap, "pue_ended") ? "PUE" : rate,
        show_energy(FIGURE, jget_number(gap, "energy_j")),
        beyond ? " (not all of it on this bill)" : "", jget_text(gap, "first"), figure);
    if (jhas(gap, "last_value") && !jget_bool(gap, "pue_ended"))
        say(note, "The last %s is from %s. ", rate, jget_text(gap, "last_value"));
}

static void print_charges(struct page *page)
{
    const char *currency = text_or(page->bill, "currency", "");
    double undivided = jget_number(page->bill, "undivided_jobs");
    struct phrase note = {0};

    print_table(page, "Charges", SAY("kWh,PUE,%s/kWh,%s,kg CO2e", currency, currency), add_charge);
    say(&note, "A line's cost is its kWh times its PUE and its price. The PUE (power usage "
               "effectiveness) adds the building's cooling and losses. Both are means, weighted "
               "by the line's energy in each quarter-hour. ");
    if (jhas(page->total, "intensity_g_per_kwh"))
        say(&note, "Carbon is worked out likewise, at a mean of %s g CO2e/kWh.",
            show_digits(FIGURE, jget_number(page->total, "intensity_g_per_kwh"), 0, 4));
    document_note(page->document, note.text);
    note.text[0] = '\0';
    if (!jhas(page->total, "cost"))
        say_unrated(&note, page, "without_price", "price", "cost");
    if (!jhas(page->total, "carbon_g"))
        say_unrated(&note, page, "without_intensity", "carbon intensity", "carbon");
    say_estimated_rates(&note, page->bill);
    if (undivided > 0)
        say(&note,
            "%.0f imported job%s shared nodes, and that energy is not charged, since the import "
            "lacked NCPUS to divide it by.",
            undivided, plural(undivided));
    document_note(page->document, note.text);
}

static void print_energy(struct page *page)
{
    struct phrase titles = {0};
    struct phrase note = {0};

    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        if (jhas(page->largest, extras[i].key))
            say(&titles, "%s,", extras[i].title);
    }
    if (titles.text[0])
        print_table(page, "Energy", SAY("Job kWh,%skWh", titles.text), add_energy);
    if (jhas(page->largest, "adjustment_j"))
        say(&note, "Late energy is for closed months, at their tariffs. ");
    if (jhas(page->largest, "idle_j"))
        say(&note, "Idle energy is spread in proportion to the jobs' own. ");
    else if (jget_bool(page->bill, "spread_idle") && !jhas(page->bill, "closed") &&
             !jget_bool(page->bill, "sees_all"))
        say(&note, "A share of idle energy is added when the month closes. ");
    if (jhas(page->largest, "overhead_j"))
        say(&note,
            "Overhead is not measured: it is %g%% on the energy of nodes that have no whole-node "
            "meter.",
            jget_number(page->bill, "overhead_pct"));
    document_note(page->document, note.text);
}

static void print_use(struct page *page)
{
    double uncounted = jget_number(page->total, "uncounted_jobs");
    struct phrase note = {0};

    print_table(page, "Use", "Jobs,Node-hours,Core-hours,GPU-hours,Estimated", add_use);
    say(&note, "A node or a GPU that jobs shared counts for each of them. ");
    if (jhas(page->largest, "adjustment_j"))
        say(&note, "The jobs and hours include those that came late for closed months. ");
    if (uncounted > 0)
        say(&note, "Core-hours or GPU-hours leave out %.0f job%s whose size is not known. ",
            uncounted, plural(uncounted));
    say(&note, "Estimated is the share of the jobs' energy that was not measured directly. ");
    say_scope(&note, page->total);
    document_note(page->document, note.text);
}

/* Says whether the lines are whole, to someone who does not see every job. */
static void print_sight(const struct page *page)
{
    const json_t *accounts = json_object_get(page->bill, "accounts");
    struct phrase partial = {0};
    size_t count = 0;

    if (jget_bool(page->bill, "sees_all"))
        return;
    for (EACH_ITEM(line, accounts)) {
        if (!jget_bool(line, "whole"))
            say(&partial, "%s%s", count++ ? ", " : "", text_or(line, "account", "(none)"));
    }
    document_note(page->document,
                  count == 0
                      ? "You coordinate these accounts, so their lines have every user's jobs."
                  : count == json_array_size(accounts)
                      ? "This has only your own jobs, and not those of the accounts' other users."
                      : SAY("The accounts that you coordinate have every user's jobs. These have "
                            "only your own: %s.",
                            partial.text));
}

static void draw_tiles(const struct page *page)
{
    const json_t *total = page->total;
    json_auto_t *tiles = json_array();

    if (jhas(total, "cost"))
        jappend_pack(tiles, "[ss]",
                     SAY("%s %s", show_digits(FIGURE, jget_number(total, "cost"), 2, 3),
                         text_or(page->bill, "currency", "")),
                     "cost");
    if (jget_number(total, "total_j") != 0)
        jappend_pack(tiles, "[ss]",
                     SAY("%s kWh",
                         show_digits(FIGURE, jget_number(total, "total_j") / JOULES_PER_KWH, 0, 3)),
                     "energy");
    if (jhas(total, "carbon_g"))
        jappend_pack(tiles, "[ss]", show_mass(FIGURE, jget_number(total, "carbon_g")),
                     "carbon, as CO2 equivalent");
    chart_tiles(page->document->out, tiles);
}

void bill_print_missing(const struct document *document, const json_t *bill)
{
    static const char *const columns[][2] = {{"JobID", "id"},
                                             {"User", "user_name"},
                                             {"Account", "account"},
                                             {"Start", "start"},
                                             {"NodeList", "nodelist"}};
    const json_t *missing = json_object_get(bill, "missing");
    struct sheet sheet = {0};

    if (!json_array_size(missing)) {
        document_note(document, "sjoule has every job that sacct has for this month.");
        return;
    }
    document_heading(document,
                     SAY("Jobs that sacct has and sjoule lacks: %zu", json_array_size(missing)));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        sheet_column(&sheet, columns[i][0], i == 0 || i == 3 ? SHEET_LABEL : SHEET_NAME);
    for (EACH_ITEM(job, missing)) {
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            sheet_add(&sheet, jget_text(job, columns[i][1]));
    }
    document_sheet(document, &sheet);
    sheet_clear(&sheet);
    document_note(document, SAY("They are not on this bill. %s%s.",
                                document->html ? "An administrator can import them"
                                               : SAY("sjoule import -S %s-01 loads them",
                                                     jget_text(bill, "month")),
                                jhas(bill, "closed") ? ", as late energy on the next bill" : ""));
}

void bill_print(const struct document *document, const json_t *bill)
{
    const json_t *chosen = json_object_get(bill, "chosen_accounts");
    struct phrase title = {0};
    bool has_idle = jget_number(json_object_get(bill, "total"), "idle_j") != 0;

    say(&title, "Bill of cluster %s", jget_text(bill, "cluster"));
    for (size_t i = 0; i < json_array_size(chosen); i++)
        say(&title, "%s%s", i ? "," : ", account ", jat_text(chosen, i));
    document_begin(document, title.text,
                   SAY("%s (%s), %s%s",
                       show_slurm_time(FIGURE, jget_int(bill, "since_s"), "%B %Y", 0),
                       jget_text(bill, "zone"), jhas(bill, "closed") ? "closed " : "still open",
                       text_or(bill, "closed", "")));
    if (json_array_size(json_object_get(bill, "accounts"))) {
        json_auto_t *largest = find_largest(json_object_get(bill, "accounts"));
        struct page page = {document, bill, json_object_get(bill, "total"), largest, {0}};

        print_sight(&page);
        if (document->html)
            draw_tiles(&page);
        print_charges(&page);
        print_energy(&page);
        print_use(&page);
    }
    if (jhas(bill, "missing"))
        bill_print_missing(document, bill);
    document_terms(document, has_idle ? "CO2e,Estimated,Idle,Node-hours,PUE"
                                      : "CO2e,Estimated,Node-hours,PUE");
    document_end(document);
}
