#include "accounting/render/dvfs_text.h"

#include "accounting/render/table.h"
#include "accounting/render/units.h"
#include "common/util.h"

#include <math.h>

enum { MOST_CLOCKS = 4 };

static double percent_of(const json_t *evidence, const char *key, double whole)
{
    return 100 * jget_number(evidence, key) / MAX(whole, 1e-6);
}

static void say_saving(struct phrase *phrase, const json_t *evidence, double energy_j)
{
    double saved_j = jget_number(evidence, "saved_j");
    double sign = saved_j < 0 ? -1 : 1;
    double without_j = energy_j + saved_j;
    double low = sign * percent_of(evidence, sign < 0 ? "saved_high_j" : "saved_low_j", without_j);
    double high = sign * percent_of(evidence, sign < 0 ? "saved_low_j" : "saved_high_j", without_j);

    if (!jhas(evidence, "saved_j")) {
        say(phrase, "its saving was not measured.");
        return;
    }
    say(phrase, "%s %s, which is %.0f%%", saved_j < 0 ? "cost" : "saved",
        show_energy(FIGURE, fabs(saved_j)), sign * percent_of(evidence, "saved_j", without_j));
    if (jhas(evidence, "saved_low_j"))
        say(phrase, " (between %.0f%% and %.0f%%)", floor(low) + 0.0, ceil(high) + 0.0);
    say(phrase, ".");
}

static bool was_tried(const json_t *evidence)
{
    return jget_bool(evidence, "applied") || jget_number(evidence, "probe_s") > 0;
}

const char *say_dvfs(struct phrase *phrase, const json_t *evidence, double energy_j,
                     double elapsed_s)
{
    double without_s = elapsed_s - jget_number(evidence, "lost_s");
    double limit_pct = 100 / MAX(jget_number(evidence, "keep"), 0.5) - 100 + 1e-9;
    const char *reason = text_or(evidence, "reason", "no reason is known");

    if (!was_tried(evidence))
        return say(phrase, "not applied: %s", reason);
    if (!jget_bool(evidence, "applied"))
        say(phrase, "tried, but not applied: %s. %s", reason,
            jhas(evidence, "saved_j") ? "Trying " : "As for energy, ");
    say_saving(phrase, evidence, energy_j);
    say(phrase, " The job ran %.1f%% slower", percent_of(evidence, "lost_s", without_s));
    if (jhas(evidence, "lost_low_s"))
        say(phrase, " (between %.1f%% and %.1f%%)", percent_of(evidence, "lost_low_s", without_s),
            percent_of(evidence, "lost_high_s", without_s));
    return say(phrase, ", with a limit of %.*g%%.", limit_pct < 99 ? 2 : 3, limit_pct);
}

void print_dvfs(FILE *out, const json_t *evidence, double energy_j, double elapsed_s)
{
    struct phrase line = {0};

    if (!evidence)
        return;
    say_dvfs(&line, evidence, energy_j, elapsed_s);
    if (was_tried(evidence))
        say(&line, " It lost %.1f s, going by its %s a second with and without the lower clock.",
            jget_number(evidence, "lost_s"),
            jtext_is(evidence, "signal", "flops") ? "FLOPs" : "instructions");
    print_folded(out, "  echo-dvfs  ", line.text);
    if (jget_bool(evidence, "applied") && jhas(evidence, "stopped_by"))
        print_folded(out, "             ",
                     SAY("ended early: %s", jget_text(evidence, "stopped_by")));
}

void print_dvfs_overhead(FILE *out, const json_t *evidence)
{
    if (jhas(evidence, "watched_s"))
        print_folded(out, "  Overhead   ",
                     SAY("The job worked on through %.1f s of probes, which try other clocks; the "
                         "slowdown includes them. The controller used %.3f CPU seconds.",
                         jget_number(evidence, "probe_s"), jget_number(evidence, "cpu_s")));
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
