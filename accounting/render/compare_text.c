/* compare_text.c - the report of `sjoule compare`, from its JSON */
#include "accounting/render/phase_text.h"

#include "accounting/render/table.h"
#include "common/text.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum { NAME_WIDTH = 24, FIGURE_WIDTH = 10, SENTENCE = 512 };

static const char *const keys[] = {"a_j", "b_j", "difference_j", "runtime_j", "power_j"};

static const char *show_change(char out[FIGURE_SIZE], double joules)
{
    /* What rounding leaves of a part that is nothing. */
    if (fabs(joules) < 1e-6)
        return show_energy(out, 0);
    format_into(out, FIGURE_SIZE, "%c%s", joules < 0 ? '-' : '+',
                show_energy(FIGURE, fabs(joules)));
    return out;
}

static void print_side(FILE *out, const char *label, const json_t *side)
{
    size_t runs = json_array_size(json_object_get(side, "job_ids"));
    char count[FIGURE_SIZE] = "";
    char text[SENTENCE];

    if (runs > 1)
        format_into(count, sizeof count, ", mean of %zu runs", runs);
    format_into(text, sizeof text, "%s%s: %s in %s at %s (%s)", jget_text(side, "name"), count,
                show_energy(FIGURE, jget_number(side, "energy_j")),
                show_span(FIGURE, jget_number(side, "elapsed_s")),
                show_power(FIGURE, jget_number(side, "mean_power_w")), jget_text(side, "source"));
    text_make_printable(text);
    print_folded(out, label, text);
}

static void print_verdict(FILE *out, const json_t *total, const json_t *noise)
{
    double difference = jget_number(total, "difference_j");
    double before = jget_number(total, "a_j");
    char share[FIGURE_SIZE] = "";
    char text[SENTENCE];

    if (before > 0)
        format_into(share, sizeof share, " (%+.1f%%)", 100 * difference / before);
    format_into(text, sizeof text, "B took %s %s%s: %s by its runtime, and %s by its power.",
                show_energy(FIGURE, fabs(difference)), difference > 0 ? "more" : "less", share,
                show_change(FIGURE, jget_number(total, "runtime_j")),
                show_change(FIGURE, jget_number(total, "power_j")));
    print_folded(out, "", difference == 0 ? "Both took the same energy." : text);
    if (json_is_object(noise))
        format_into(text, sizeof text,
                    "That %s the noise between runs, of +-%s at 95%% confidence.",
                    jget_bool(noise, "exceeded") ? "exceeds" : "is within",
                    show_energy(FIGURE, jget_number(noise, "margin_j")));
    print_folded(out, "",
                 json_is_object(noise)
                     ? text
                     : "One run each cannot tell that from noise: repeat them with --energy-tag.");
}

static void print_titles(const struct table *table, const char *first)
{
    static const int widths[] = {-NAME_WIDTH,  FIGURE_WIDTH, FIGURE_WIDTH,
                                 FIGURE_WIDTH, FIGURE_WIDTH, FIGURE_WIDTH};
    const char *const titles[] = {first, "A", "B", "B - A", "By runtime", "By power"};

    fputc('\n', table->out);
    table_header(table, titles, widths, COUNT_OF(widths));
}

static void print_row(const struct table *table, const char *name, const json_t *row)
{
    char figure[FIGURE_SIZE];
    char shortened[SENTENCE];
    const char *slash;

    /* The end of a path says more than its start. */
    format_into(shortened, sizeof shortened, "%s", name);
    while (strlen(shortened) > NAME_WIDTH && (slash = strchr(name, '/'))) {
        name = slash + 1;
        format_into(shortened, sizeof shortened, "../%s", name);
    }
    table_cell(table, shortened, -NAME_WIDTH, false);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        table_number(table, (i < 2 ? show_energy : show_change)(figure, jget_number(row, keys[i])),
                     FIGURE_WIDTH, i + 1 == COUNT_OF(keys));
}

static void print_cautions(FILE *out, const json_t *a, const json_t *b)
{
    double coverage = MIN(jget_number(a, "coverage_pct"), jget_number(b, "coverage_pct"));

    if (!jtext_is(a, "scope", jget_text(b, "scope")))
        fputs("Caution: one side's figures are of whole nodes, and the other's of parts only.\n",
              out);
    if (jtext_is(a, "source", "estimated") != jtext_is(b, "source", "estimated"))
        fputs("Caution: one side's energy is estimated, and the other's is not.\n", out);
    if (coverage < 99)
        fprintf(out,
                "Caution: a run is only %s%% covered, and the rest of its energy is missing.\n",
                show_percent(FIGURE, coverage));
    if (jget_bool(a, "running") || jget_bool(b, "running"))
        fputs("Caution: a job is still running.\n", out);
}

void print_comparison(FILE *out, const json_t *comparison)
{
    static const char *const parts[][2] = {
        {"cpu", "CPU"}, {"mem", "Memory"}, {"gpu", "GPU"}, {"other", "Other"}};
    const struct table table = {.out = out, .trim = true};
    const json_t *total = json_object_get(comparison, "total");

    print_side(out, "A  ", json_object_get(comparison, "a"));
    print_side(out, "B  ", json_object_get(comparison, "b"));
    print_verdict(out, total, json_object_get(comparison, "noise"));
    print_cautions(out, json_object_get(comparison, "a"), json_object_get(comparison, "b"));
    print_titles(&table, "Component");
    for (EACH_ITEM(row, json_object_get(comparison, "components"))) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            if (jtext_is(row, "name", parts[i][0]))
                print_row(&table, parts[i][1], row);
        }
    }
    print_row(&table, "Total", total);
    for (EACH_ITEM(row, json_object_get(comparison, "phases"))) {
        if (INDEX_OF(row) == 0)
            print_titles(&table, jtext_is(comparison, "phase_origin", "named") ? "Phase"
                                                                               : "Automatic phase");
        print_row(&table, jget_text(row, "name"), row);
    }
}
