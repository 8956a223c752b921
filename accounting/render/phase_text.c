#include "accounting/render/phase_text.h"

#include "accounting/render/job_text.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCREEN = 80, WIDEST_NAME = 32, LONGEST_PATH = 320 };
enum { KEY, NAME, COUNT, TIME, ENERGY, SHARE, POWER, CPU, MEMORY, GPU, CEI, COLUMNS };

static const char *const titles[COLUMNS] = {"",      "Phase", "Count", "Time", "Energy", "Share",
                                            "Power", "CPU",   "Mem",   "GPU",  "GFLOP/J"};

struct line {
    char cells[COLUMNS][LONGEST_PATH];
};

const char *show_span(char out[FIGURE_SIZE], double seconds)
{
    if (seconds >= 600)
        return show_elapsed(out, llround(seconds));
    if (seconds >= 0.9995)
        format_into(out, FIGURE_SIZE, seconds < 9.995 ? "%.2f s" : "%.1f s", seconds);
    else
        format_into(out, FIGURE_SIZE, seconds < 0.01 ? "%.1f ms" : "%.0f ms", 1e3 * seconds);
    return out;
}

/* The row of the nearest phase that this one is inside, or NULL. */
static const json_t *parent_of(const json_t *rows, const json_t *row)
{
    const char *name = jget_text(row, "phase");
    const char *slash = jhas(row, "inclusive_s") && !jtext_is(row, "origin", "automatic")
                            ? strrchr(name, '/')
                            : NULL;

    for (EACH_ITEM(other, rows)) {
        const char *outer = jget_text(other, "phase");

        if (slash && strlen(outer) == (size_t)(slash - name) &&
            strncmp(outer, name, strlen(outer)) == 0)
            return other;
    }
    return NULL;
}

static int by_start(const void *a, const void *b)
{
    const json_t *first = *(json_t *const *)a;
    const json_t *second = *(json_t *const *)b;
    double start[] = {jhas(first, "start_s") ? jget_number(first, "start_s") : INFINITY,
                      jhas(second, "start_s") ? jget_number(second, "start_s") : INFINITY};

    if (start[0] != start[1])
        return start[0] < start[1] ? -1 : 1;
    return strcmp(jget_text(first, "phase"), jget_text(second, "phase"));
}

void sort_phases(json_t *rows)
{
    size_t count = json_array_size(rows);
    AUTO_FREE json_t **sorted = xcalloc(count + 1, sizeof(json_t *));
    AUTO_FREE const json_t **parents = xcalloc(count + 1, sizeof(json_t *));
    AUTO_FREE size_t *path = xcalloc(count + 1, sizeof *path);

    for (size_t i = 0; i < count; i++)
        sorted[i] = json_incref(json_array_get(rows, i));
    qsort(sorted, count, sizeof(json_t *), by_start);
    for (size_t i = 0; i < count; i++)
        parents[i] = parent_of(rows, sorted[i]);
    json_array_clear(rows);
    for (size_t depth = 0, next = 0; next < count || depth > 0;) {
        if (next == count) {
            next = path[--depth] + 1;
        } else if (parents[next] == (depth ? sorted[path[depth - 1]] : NULL)) {
            json_array_append_new(rows, sorted[next]);
            path[depth++] = next;
            next = 0;
        } else {
            next++;
        }
    }
}

static double inclusive(const json_t *row, const char *key, const char *own_key)
{
    return jget_number(row, jhas(row, key) ? key : own_key);
}

/* The energy of one component, with that of the phases inside. */
static double component_j(const json_t *rows, const json_t *row, const char *key)
{
    const char *name = jget_text(row, "phase");
    double joules = NAN;

    for (EACH_ITEM(other, rows)) {
        const char *inner = jget_text(other, "phase");

        if (jhas(other, key) && (other == row || (strncmp(inner, name, strlen(name)) == 0 &&
                                                  inner[strlen(name)] == '/')))
            joules = (isnan(joules) ? 0 : joules) + jget_number(other, key);
    }
    return joules;
}

static bool is_blurred(const json_t *row)
{
    return json_is_false(json_object_get(row, "resolved")) && jhas(row, "occurrences");
}

static void fill_line(struct line *line, const json_t *rows, const json_t *row, double all_j)
{
    static const char *const parts[] = {[CPU] = "cpu_j", [MEMORY] = "mem_j", [GPU] = "gpu_j"};
    const char *name = jget_text(row, "phase");
    double joules = inclusive(row, "inclusive_j", "energy_j");
    double seconds = inclusive(row, "inclusive_s", "duration_s");
    double count = jget_number(row, "occurrences");
    int depth = 0;

    for (const json_t *outer = row; (outer = parent_of(rows, outer));)
        depth++;
    format_into(line->cells[KEY], LONGEST_PATH, "%s", text_or(row, "key", ""));
    format_into(line->cells[NAME], LONGEST_PATH, "%*s%s", depth, "",
                depth ? strrchr(name, '/') + 1 : name);
    if (count >= 1e5)
        show_scaled(line->cells[COUNT], count);
    else if (count > 0)
        format_into(line->cells[COUNT], LONGEST_PATH, "%.0f", count);
    show_span(line->cells[TIME], seconds);
    if (!jhas(row, "energy_j") && !jhas(row, "inclusive_j"))
        return;
    line->cells[ENERGY][0] = '~';
    show_energy_like(line->cells[ENERGY] + is_blurred(row), joules, all_j);
    if (all_j > 0)
        format_into(line->cells[SHARE], LONGEST_PATH, "%.0f%%", 100 * joules / all_j);
    if (seconds > 0)
        show_power(line->cells[POWER],
                   jhas(row, "inclusive_j") ? joules / seconds : jget_number(row, "mean_power_w"));
    for (int i = CPU; i <= GPU; i++) {
        double share = component_j(rows, row, parts[i]) / joules;

        if (isfinite(share))
            format_into(line->cells[i], LONGEST_PATH, "%.0f%%", 100 * share);
    }
    if (jhas(row, "cei_gflop_per_j"))
        show_cei(line->cells[CEI], jget_number(row, "cei_gflop_per_j"));
}

/* A column with no figures gets no width, and the names get what the others leave. */
static int fit_columns(const struct line *lines, size_t count, int widths[COLUMNS])
{
    int room = SCREEN;
    int last = NAME;

    for (int column = 0; column < COLUMNS; column++) {
        for (size_t i = 0; i < count; i++)
            widths[column] = MAX(widths[column], (int)strlen(lines[i].cells[column]));
        if (widths[column] == 0)
            continue;
        widths[column] = MAX(widths[column], (int)strlen(titles[column]));
        room -= column == NAME ? 0 : widths[column] + 1;
        last = column;
    }
    widths[NAME] = -MIN(widths[NAME], MIN(MAX(room, 8), (int)WIDEST_NAME));
    return last;
}

static void print_notes(FILE *out, const json_t *rows)
{
    double resolution_s = 0;

    for (EACH_ITEM(row, rows)) {
        double work = jget_number(row, "work");

        if (is_blurred(row))
            resolution_s = MAX(resolution_s, jget_number(row, "resolution_s"));
        if (work > 0 && jhas(row, "inclusive_j")) {
            print_folded(out, "",
                         SAY("%s did %.6g %s, at %.3g J each.", jget_text(row, "phase"), work,
                             text_or(row, "work_unit", "units"),
                             jget_number(row, "inclusive_j") / work));
        }
        if (jget_int(row, "dropped_marks") > 0)
            fprintf(out, "Marks dropped: %lld. libsjoule(3) says why a mark can be.\n",
                    (long long)jget_int(row, "dropped_marks"));
    }
    if (resolution_s > 0)
        print_folded(
            out, "~ ",
            SAY("Shorter than the readings resolve (%s apart): the time is right, but the power "
                "is that of its surroundings.",
                show_span(FIGURE, resolution_s)));
}

void print_phases(FILE *out, json_t *rows)
{
    const struct table table = {.out = out, .trim = true};
    size_t count = json_array_size(rows);
    AUTO_FREE struct line *lines = xcalloc(count + 1, sizeof *lines);
    int widths[COLUMNS] = {0};
    double all_j = 0;

    sort_phases(rows);
    for (size_t i = 0; i < count; i++)
        all_j += jget_number(json_array_get(rows, i), "energy_j");
    for (size_t i = 0; i < count; i++)
        fill_line(&lines[i], rows, json_array_get(rows, i), all_j);

    int last = fit_columns(lines, count, widths);

    for (size_t i = 0; i < count + 2; i++) {
        int end = last;

        while (i >= 2 && end > NAME && !lines[i - 2].cells[end][0])
            end--;
        for (int column = 0; column <= end; column++) {
            if (widths[column] && i == 0)
                table_title(&table, titles[column], widths[column], column == end);
            else if (widths[column] && i == 1)
                table_rule(&table, widths[column], column == end);
            else if (widths[column])
                table_cell(&table, lines[i - 2].cells[column], widths[column], column == end);
        }
    }
    print_notes(out, rows);
}
