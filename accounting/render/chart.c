#include "accounting/render/chart.h"

#include "accounting/render/document.h"
#include "accounting/render/units.h"
#include "common/parse.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum { MOST_LABELS = 6 };

static double size_at(const json_t *list, size_t index)
{
    return MAX(jat_number(list, index), 0.0);
}

static void span(FILE *out, const char *text)
{
    fputs("<span>", out);
    html_text(out, text);
    fputs("</span>", out);
}

void chart_tiles(FILE *out, const json_t *tiles)
{
    fputs("<div class=\"tiles\">\n", out);
    for (size_t i = 0; i < json_array_size(tiles); i++) {
        fputs("<div><b>", out);
        html_figure(out, jat_text(json_array_get(tiles, i), 0));
        fputs("</b><small>", out);
        html_text(out, jat_text(json_array_get(tiles, i), 1));
        fputs("</small></div>\n", out);
    }
    fputs("</div>\n", out);
}

void chart_bars(FILE *out, const json_t *bars)
{
    double most = 1e-9;

    for (EACH_ITEM(bar, bars))
        most = MAX(most, size_at(bar, 1));
    fputs("<div class=\"bars\">\n", out);
    for (EACH_ITEM(bar, bars)) {
        span(out, jat_text(bar, 0));
        fprintf(out, "<span><i class=\"c%d\" style=\"width:%.1f%%\"></i></span>",
                json_is_true(json_array_get(bar, 3)) ? 2 : 0, 100 * size_at(bar, 1) / most);
        fputs("<span>", out);
        html_figure(out, jat_text(bar, 2));
        fputs("</span>\n", out);
    }
    fputs("</div>\n", out);
}

/* The least value above `most` that is round, and whose half is too. */
static double round_top(double most)
{
    static const double steps[] = {1, 1.2, 1.6, 2, 3, 4, 5, 6, 8};
    double power = pow(10, floor(log10(MAX(most, 1e-12))));

    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (steps[i] * power >= most)
            return steps[i] * power;
    }
    return 10 * power;
}

/* The shapes that follow have x from 0 to `width`, and y from 100 for nothing up to 0 for `top`. */
static void begin_plot(FILE *out, const char *about, size_t width, double top, const char *unit)
{
    fprintf(out,
            "<div class=\"plot\"><div class=\"scale\"><span>%g %s</span><span>%g</span>"
            "<span>0</span></div>\n<svg role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %zu 100\""
            " preserveAspectRatio=\"none\">\n",
            top, unit, top / 2, about, width);
    for (int y = 0; y <= 100; y += 50)
        fprintf(out, "<line x1=\"0\" x2=\"%zu\" y1=\"%d\" y2=\"%d\"/>\n", width, y, y);
}

static void draw_column(FILE *out, const json_t *column, size_t place, double top_j)
{
    double y = 100;

    for (size_t layer = 1; layer < json_array_size(column); layer++) {
        double height = 100 * size_at(column, layer) / top_j;

        if (height <= 0)
            continue;
        y -= height;
        fprintf(out, "<rect class=\"c%zu\" x=\"%zu.1\" y=\"%.2f\" width=\".8\" height=\"%.2f\">",
                layer - 1, place, y, height);
        fputs("<title>", out);
        html_text(out, jat_text(column, 0));
        fprintf(out, ": %s</title></rect>\n", show_energy(FIGURE, size_at(column, layer)));
    }
}

void chart_columns(FILE *out, const json_t *columns, const char *layers)
{
    size_t count = json_array_size(columns);
    double most_j = 0;
    char name[32];

    for (EACH_ITEM(column, columns))
        most_j = MAX(most_j, size_at(column, 1) + size_at(column, 2) + size_at(column, 3));

    bool large = most_j >= 1e4 * JOULES_PER_KWH;
    double unit_j = JOULES_PER_KWH * (large ? 1000 : 1);
    double top = round_top(most_j / unit_j);

    begin_plot(out, "Energy over time", count, top, large ? "MWh" : "kWh");
    for (EACH_ITEM(column, columns))
        draw_column(out, column, INDEX_OF(column), top * unit_j);
    fprintf(out, "</svg>\n<div class=\"axis%s\">", count <= MOST_LABELS ? " each" : "");
    for (EACH_ITEM(column, columns)) {
        if (count <= MOST_LABELS || INDEX_OF(column) == 0 || INDEX_OF(column) == count / 2 ||
            INDEX_OF(column) == count - 1)
            span(out, jat_text(column, 0));
    }
    fputs("</div></div>\n", out);
    if (strchr(layers, ',')) {
        fputs("<p class=\"legend\">", out);
        for (int layer = 0; list_next(&layers, name, sizeof name); layer++)
            fprintf(out, "<i class=\"c%d\"></i>%s", layer, name);
        fputs("</p>\n", out);
    }
}

void chart_power(FILE *out, const json_t *power)
{
    const json_t *watts = json_object_get(power, "power_w");
    double seconds = jget_number(power, "duration_s");
    size_t count = json_array_size(watts);
    char label[FIGURE_SIZE];
    double most = 0;

    for (size_t i = 0; i < count; i++)
        most = MAX(most, size_at(watts, i));

    double unit_w = most >= 2000 ? 1000 : 1;
    double top = round_top(most / unit_w);

    begin_plot(out, "Power over time", count, top, unit_w > 1 ? "kW" : "W");
    fputs("<path class=\"c0\" opacity=\".8\" d=\"M0 100", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "V%.1fh1", 100 - 100 * size_at(watts, i) / unit_w / top);
    fputs("V100z\"/>\n</svg>\n<div class=\"axis\">", out);
    for (int half = 0; half <= 2; half++)
        span(out, show_elapsed(label, llround(seconds * half / 2)));
    fputs("</div></div>\n", out);
}
