/* compare_text.c - the report of `sjoule compare`, from its JSON */
#include "accounting/render/phase_text.h"

#include "accounting/render/chart.h"
#include "accounting/render/job_text.h"
#include "accounting/render/terms.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum { NAME_WIDTH = 24 };

static const char *const keys[] = {"a_j", "b_j", "difference_j", "runtime_j", "power_j"};

/* Every energy of a comparison has the unit of the larger total. */
static double largest_of(const json_t *total)
{
    return MAX(jget_number(total, "a_j"), jget_number(total, "b_j"));
}

static const char *show_change(char out[FIGURE_SIZE], double joules, double largest_j)
{
    /* What rounding leaves of a part that is nothing. */
    if (fabs(joules) < 1e-6)
        return show_energy_like(out, 0, largest_j);
    format_into(out, FIGURE_SIZE, "%c%s", joules < 0 ? '-' : '+',
                show_energy_like(FIGURE, fabs(joules), largest_j));
    return out;
}

static void print_side(const struct document *document, const char *label, const json_t *side,
                       double largest_j)
{
    size_t runs = json_array_size(json_object_get(side, "job_ids"));
    struct phrase line = {0};

    say(&line, "%s", jget_text(side, "name"));
    if (runs > 1)
        say(&line, ", mean of %zu runs", runs);
    else if (jget_int(side, "runs") > 1)
        say(&line, ", sum of %s", say_members(&(struct phrase){0}, side));
    say(&line, ": %s over %s at %s (%s)",
        show_energy_like(FIGURE, jget_number(side, "energy_j"), largest_j),
        show_span(FIGURE, jget_number(side, "elapsed_s")),
        show_power(FIGURE, jget_number(side, "mean_power_w")),
        say_sources(&(struct phrase){0}, side));
    if (document->html)
        document_fact(document, label, line.text);
    else
        print_folded(document->out, SAY("%s  ", label), line.text);
}

static void print_verdict(const struct document *document, const json_t *total, const json_t *noise)
{
    double difference = jget_number(total, "difference_j");
    double before = jget_number(total, "a_j");
    double largest_j = largest_of(total);
    struct phrase line = {0};

    say(&line, "B took %s %s", show_energy_like(FIGURE, fabs(difference), largest_j),
        difference > 0 ? "more" : "less");
    if (before > 0)
        say(&line, " (%+.1f%%)", 100 * difference / before);
    say(&line, ": %s by its runtime, and %s by its power.",
        show_change(FIGURE, jget_number(total, "runtime_j"), largest_j),
        show_change(FIGURE, jget_number(total, "power_j"), largest_j));
    if (document->html)
        document_fact(document, "Result",
                      difference == 0 ? "Both took the same energy." : line.text);
    else
        document_note(document, difference == 0 ? "Both took the same energy." : line.text);
    document_note(document,
                  json_is_object(noise)
                      ? SAY("That %s the noise between runs, of +-%s at 95%% confidence.",
                            jget_bool(noise, "exceeded") ? "exceeds" : "is within",
                            show_energy_like(FIGURE, jget_number(noise, "margin_j"), largest_j))
                      : "One run each cannot tell that from noise: repeat them with --energy-tag.");
}

static void print_cautions(const struct document *document, const json_t *a, const json_t *b)
{
    double coverage = MIN(jget_number(a, "coverage_pct"), jget_number(b, "coverage_pct"));

    if (!jtext_is(a, "scope", jget_text(b, "scope")))
        document_note(document,
                      "Caution: only one side's figures include fans and power supplies.");
    if (jtext_is(a, "source", "estimated") != jtext_is(b, "source", "estimated"))
        document_note(document, "Caution: only one side has estimated energy.");
    if (coverage < 99)
        document_note(document, SAY("Caution: readings cover only %s%% of a run's time, and the "
                                    "rest of its energy is missing.",
                                    show_percent(FIGURE, coverage)));
    if (jhas(a, "energy_doubt") || jhas(b, "energy_doubt"))
        document_note(document, SAY("Caution: a run's energy is in doubt: %s",
                                    jget_text(jhas(a, "energy_doubt") ? a : b, "energy_doubt")));
    if (jget_bool(a, "running") || jget_bool(b, "running"))
        document_note(document, "Caution: a job is still running.");
}

static void begin_sheet(struct sheet *sheet, const char *first)
{
    static const char *const titles[] = {"A", "B", "B - A", "By runtime", "By power"};

    sheet_column(sheet, first, SHEET_NAME);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        sheet_column(sheet, titles[i], SHEET_FIGURE);
}

static void add_row(struct sheet *sheet, const char *name, const json_t *row, double largest_j)
{
    sheet_add(sheet, name);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        sheet_add(sheet, (i < 2 ? show_energy_like : show_change)(FIGURE, jget_number(row, keys[i]),
                                                                  largest_j));
}

static void end_sheet(const struct document *document, struct sheet *sheet, const char *heading)
{
    if (document->html)
        document_heading(document, heading);
    else
        fputc('\n', document->out);
    document_sheet(document, sheet);
    sheet_clear(sheet);
}

static void print_components(const struct document *document, const json_t *comparison)
{
    static const char *const parts[][2] = {
        {"cpu", "CPU"}, {"mem", "Memory"}, {"gpu", "GPU"}, {"other", "Other"}};
    const json_t *total = json_object_get(comparison, "total");
    struct sheet sheet = {0};

    begin_sheet(&sheet, "Component");
    for (EACH_ITEM(row, json_object_get(comparison, "components"))) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            if (jtext_is(row, "name", parts[i][0]))
                add_row(&sheet, parts[i][1], row, largest_of(total));
        }
    }
    sheet_begin_footer(&sheet);
    add_row(&sheet, "Total", total, largest_of(total));
    end_sheet(document, &sheet, "By component");
}

static void print_phase_rows(const struct document *document, const json_t *comparison)
{
    const json_t *rows = json_object_get(comparison, "phases");
    struct sheet sheet = {0};

    if (!json_array_size(rows))
        return;
    begin_sheet(&sheet,
                jtext_is(comparison, "phase_origin", "named") ? "Phase" : "Automatic phase");
    for (EACH_ITEM(row, rows)) {
        const char *name = jget_text(row, "name");
        const char *dots = "";

        /* The end of a path says more than its start. */
        while (!document->html && strlen(dots) + strlen(name) > NAME_WIDTH && strchr(name, '/')) {
            name = strchr(name, '/') + 1;
            dots = "../";
        }
        add_row(&sheet, SAY("%s%s", dots, name), row,
                largest_of(json_object_get(comparison, "total")));
    }
    end_sheet(document, &sheet, "By phase");
}

static void draw_totals(FILE *out, const json_t *total)
{
    json_auto_t *bars = json_array();

    for (size_t i = 0; i < 2; i++)
        jappend_pack(bars, "[sfs]", i ? "B" : "A", jget_number(total, keys[i]),
                     show_energy_like(FIGURE, jget_number(total, keys[i]), largest_of(total)));
    chart_bars(out, bars);
}

void print_comparison(const struct document *document, const json_t *comparison)
{
    const json_t *total = json_object_get(comparison, "total");
    const json_t *a = json_object_get(comparison, "a");
    const json_t *b = json_object_get(comparison, "b");

    if (document->html)
        document_begin(document, "Comparison",
                       SAY("%s against %s", jget_text(b, "name"), jget_text(a, "name")));
    print_side(document, "A", a, largest_of(total));
    print_side(document, "B", b, largest_of(total));
    print_verdict(document, total, json_object_get(comparison, "noise"));
    print_cautions(document, a, b);
    if (document->html) {
        document_heading(document, "Energy");
        draw_totals(document->out, total);
    }
    print_components(document, comparison);
    print_phase_rows(document, comparison);
    document_terms(document, "By runtime,By power,Estimated,Shared");
    document_end(document);
}
