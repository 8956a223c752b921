#include "accounting/render/dvfs_text.h"

#include "accounting/render/table.h"
#include "accounting/render/units.h"
#include "common/util.h"

#include <math.h>

enum { MOST_CLOCKS = 4 };

/* The longer arm of an interval. */
static double margin(const json_t *evidence, const char *low, const char *middle, const char *high)
{
    return MAX(jget_number(evidence, high) - jget_number(evidence, middle),
               jget_number(evidence, middle) - jget_number(evidence, low));
}

const char *show_dvfs(char line[DVFS_LINE], const json_t *evidence, double energy_j,
                      double elapsed_s)
{
    double saved_j = jget_number(evidence, "saved_j");
    double lost_s = jget_number(evidence, "lost_s");
    double without_j = MAX(energy_j + saved_j, 1e-6);
    double without_s = MAX(elapsed_s - lost_s, 1e-6);
    double limit_pct = 100 / MAX(jget_number(evidence, "keep"), 0.5) - 100 + 1e-9;
    char saving[96] = "saving not measured";

    if (!jget_bool(evidence, "applied")) {
        format_into(line, DVFS_LINE, "not applied: %s",
                    text_or(evidence, "reason", "no reason is known"));
        return line;
    }
    if (jhas(evidence, "saved_j"))
        format_into(
            saving, sizeof saving, "%s %s (%.0f%% +-%.0f)", saved_j < 0 ? "cost" : "saved",
            show_energy(FIGURE, fabs(saved_j)), 100 * fabs(saved_j) / without_j,
            ceil(100 * margin(evidence, "saved_low_j", "saved_j", "saved_high_j") / without_j));
    format_into(line, DVFS_LINE, "%s, %.1f%% +-%.1f slower (limit %.*g%%)", saving,
                100 * lost_s / without_s,
                100 * margin(evidence, "lost_low_s", "lost_s", "lost_high_s") / without_s,
                limit_pct < 99 ? 2 : 3, limit_pct);
    return line;
}

void print_dvfs(FILE *out, const json_t *evidence, double energy_j, double elapsed_s)
{
    char line[DVFS_LINE];

    if (!evidence)
        return;
    print_folded(out, "  echo-dvfs  ", show_dvfs(line, evidence, energy_j, elapsed_s));
    if (!jget_bool(evidence, "applied"))
        return;
    format_into(line, sizeof line, "%.1f s lost, judged by %s against full-speed slots",
                jget_number(evidence, "lost_s"),
                jtext_is(evidence, "signal", "flops") ? "FLOPs" : "instructions");
    print_folded(out, "             ", line);
    if (jhas(evidence, "stopped_by")) {
        format_into(line, sizeof line, "ended early: %s", jget_text(evidence, "stopped_by"));
        print_folded(out, "             ", line);
    }
}

void print_dvfs_overhead(FILE *out, const json_t *evidence)
{
    if (!jhas(evidence, "watched_s"))
        return;
    fprintf(out, "  Overhead   %.1f s of probes (%.1f%%); the controller used %.3f CPU seconds\n",
            jget_number(evidence, "probe_s"),
            100 * jget_number(evidence, "probe_s") / MAX(jget_number(evidence, "watched_s"), 1e-6),
            jget_number(evidence, "cpu_s"));
}

/* acpi-cpufreq's entry for the whole turbo range is 1 MHz above the base clock. */
static const char *show_cap(char text[FIGURE_SIZE], int64_t khz)
{
    format_into(text, FIGURE_SIZE, "%.2f GHz", (double)khz / 1e6);
    return khz % 100000 == 1000 ? "turbo" : text;
}

void print_dvfs_clocks(FILE *out, const json_t *evidence)
{
    json_auto_t *left = json_copy(json_object_get(evidence, "time_at"));
    double total = 0;
    char line[200] = "";

    for (EACH_ITEM(item, left))
        total += jget_number(item, "seconds");
    for (int shown = 0; total > 0 && shown < MOST_CLOCKS && json_array_size(left); shown++) {
        const json_t *most = NULL;
        size_t place = 0;

        for (EACH_ITEM(item, left)) {
            if (!most || jget_number(item, "seconds") > jget_number(most, "seconds")) {
                most = item;
                place = INDEX_OF(item);
            }
        }
        if (jget_number(most, "seconds") < 0.005 * total)
            break;
        format_append(line, sizeof line, "%s%s %.0f%%", shown ? ", " : "",
                      show_cap(FIGURE, jget_int(most, "khz")),
                      100 * jget_number(most, "seconds") / total);
        json_array_remove(left, place);
    }
    if (line[0])
        print_folded(out, "  Clock cap  ", line);
}
