/* accept_report.c - the acceptance test's verdicts as text */
#include "accounting/cli/doctor/accept_judge.h"

#include "accounting/render/document.h"
#include "accounting/render/units.h"
#include "common/text.h"
#include "common/util.h"

#include <string.h>

enum { NAME_COLUMNS = 3, COLUMNS = NAME_COLUMNS + 2 * PHASE_COUNT };

static const int widths[COLUMNS] = {-15, -10, -11, 9, 9, 9, 9};

static const char *in_words(const json_t *object, const char *key)
{
    return jtext_is(object, key, "fail")             ? "FAIL"
           : jtext_is(object, key, "not_checked")    ? "not checked"
           : jtext_is(object, key, "partly_checked") ? "partly checked"
                                                     : "pass";
}

static void print_meter(const struct table *table, const json_t *meter)
{
    static const char *const names[NAME_COLUMNS] = {"name", "back_end", "inside"};
    static const char *const figures[] = {"counter_w", "power_w"};

    for (int i = 0; i < NAME_COLUMNS; i++)
        table_cell(table, text_or(meter, names[i], ""), widths[i], false);
    for (int i = 0; i < 2 * PHASE_COUNT; i++) {
        const json_t *level = json_object_get(meter, accept_phases[i / 2].name);
        const char *key = figures[i % 2];

        table_cell(table, jhas(level, key) ? show_power(FIGURE, jget_number(level, key)) : "",
                   widths[NAME_COLUMNS + i], NAME_COLUMNS + i == COLUMNS - 1);
    }
}

static void print_meters(const json_t *meters)
{
    static const char *const titles[][COLUMNS] = {
        {"", "", "", "Idle", "Idle", "Loaded", "Loaded"},
        {"Meter", "Back end", "Inside", "counter", "reading", "counter", "reading"},
    };
    const struct table table = {stdout, TABLE_ALIGNED, NULL, true};

    table_row(&table, titles[0], widths, COLUMNS);
    table_header(&table, titles[1], widths, COLUMNS);
    for (size_t i = 0; i < json_array_size(meters); i++)
        print_meter(&table, json_array_get(meters, i));
    putchar('\n');
}

static void print_check(const json_t *check)
{
    const json_t *meters = json_object_get(check, "meters");
    char text[4096] = "";

    for (size_t i = 0; i < json_array_size(meters); i++)
        format_append(text, sizeof text / 2, "%s%s", jat_text(meters, i),
                      i + 1 < json_array_size(meters) ? ", " : ": ");
    format_append(text, sizeof text, "%s", jget_text(check, "message"));
    print_folded(stdout, SAY("  %-13s", in_words(check, "status")), text);
    if (jhas(check, "fix"))
        print_folded(stdout, "       to mend ", jget_text(check, "fix"));
}

void accept_print(const json_t *report)
{
    const json_t *totals = json_object_get(report, "totals");
    char heading[64];

    if (json_array_size(json_object_get(report, "meters")) > 0)
        print_meters(json_object_get(report, "meters"));
    for (EACH_ITEM(back_end, json_object_get(report, "back_ends"))) {
        format_into(heading, sizeof heading, "%s", jget_text(back_end, "name"));
        text_make_printable(heading);
        printf("%s: %s\n", heading, in_words(back_end, "verdict"));
        for (EACH_ITEM(check, json_object_get(back_end, "checks")))
            print_check(check);
    }
    printf("\nThis node %s: %d passed, %d failed, %d not checked.\n",
           jget_bool(report, "ok")    ? "passes what could be checked"
           : jget_int(totals, "fail") ? "FAILS"
                                      : "could not be tested",
           (int)jget_int(totals, "pass"), (int)jget_int(totals, "fail"),
           (int)jget_int(totals, "not_checked"));
}
