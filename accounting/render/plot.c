#include "accounting/render/plot.h"

#include "accounting/render/document.h"
#include "accounting/render/units.h"
#include "common/util.h"

#include <math.h>
#include <string.h>

enum { LABEL_WIDTH = 10 };

void plot_start(struct plot *plot, double x_least, double x_most, double y_least, double y_most)
{
    *plot = (struct plot){.x_least = x_least,
                          .x_most = x_most > x_least ? x_most : x_least + 1,
                          .y_least = y_least,
                          .y_most = y_most > y_least ? y_most : y_least + 1};
    memset(plot->cells, ' ', sizeof plot->cells);
}

double plot_column_x(const struct plot *plot, int column)
{
    return plot->x_least + (plot->x_most - plot->x_least) * column / (PLOT_COLUMNS - 1);
}

void plot_mark(struct plot *plot, double x, double y, char mark)
{
    double column =
        round((x - plot->x_least) / (plot->x_most - plot->x_least) * (PLOT_COLUMNS - 1));
    double row = round((plot->y_most - y) / (plot->y_most - plot->y_least) * (PLOT_ROWS - 1));

    if (column >= 0 && column < PLOT_COLUMNS && row >= 0 && row < PLOT_ROWS)
        plot->cells[(int)row][(int)column] = mark;
}

void plot_print(const struct plot *plot, FILE *out, const char *x_unit, const char *y_unit)
{
    for (int row = 0; row < PLOT_ROWS; row++) {
        double y = plot->y_most - (plot->y_most - plot->y_least) * row / (PLOT_ROWS - 1);
        int length = PLOT_COLUMNS;

        while (length > 0 && plot->cells[row][length - 1] == ' ')
            length--;
        fprintf(out, "%*s |%.*s\n", LABEL_WIDTH,
                row % 2 ? ""
                        : SAY(fabs(y) < 1e5 ? "%.1f%s" : "%.0e%s", fabs(y) < 0.05 ? 0 : y, y_unit),
                length, plot->cells[row]);
    }
    fprintf(out, "%*s +", LABEL_WIDTH, "");
    for (int column = 0; column < PLOT_COLUMNS; column++)
        fputc('-', out);
    fprintf(out, "\n%*s  %-*g%*s\n", LABEL_WIDTH, "", PLOT_COLUMNS / 2, plot->x_least,
            PLOT_COLUMNS / 2, SAY("%g %s", plot->x_most, x_unit));
}

static const char *show_offset(char out[FIGURE_SIZE], double seconds, double whole)
{
    if (whole >= 120)
        return show_elapsed(out, llround(seconds));
    format_into(out, FIGURE_SIZE, "%.3g s", seconds);
    return out;
}

/* A cell that the bar fills in part shows a dot, and a column without a reading a '?'. */
static char bar_cell(const json_t *watts, double row_w, int row)
{
    double filled = json_number_value(watts) / row_w - row;

    if (!json_is_number(watts))
        return row == 0 ? '?' : ' ';
    return (char)(filled >= 0.75 ? '#' : filled >= 0.25 || row == 0 ? '.' : ' ');
}

void plot_power(FILE *out, const json_t *power, int rows, const char *strip)
{
    const json_t *watts = json_object_get(power, "power_w");
    double seconds = jget_number(power, "duration_s");
    double most = 0;
    char line[PLOT_COLUMNS];

    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        most = MAX(most, jat_number(watts, i));
    if (!(most > 0))
        return;
    for (int row = rows - 1; row >= 0; row--) {
        int length = 0;

        for (int i = 0; i < PLOT_COLUMNS; i++) {
            line[i] = bar_cell(json_array_get(watts, (size_t)i), most / rows, row);
            length = line[i] == ' ' ? length : i + 1;
        }
        fprintf(out, "%*s |%.*s\n", LABEL_WIDTH,
                (rows - row) % 2 ? show_power(FIGURE, most * (row + 1) / rows) : "", length, line);
    }
    if (strip)
        fprintf(out, "%*s |%.*s\n", LABEL_WIDTH, "Phase", PLOT_COLUMNS, strip);
    fprintf(out, "%*s  %-*s", LABEL_WIDTH, "", PLOT_COLUMNS / 2, "0");
    fprintf(out, "%-*s", PLOT_COLUMNS / 4, show_offset(FIGURE, seconds / 2, seconds));
    fprintf(out, "%*s\n", PLOT_COLUMNS / 4, show_offset(FIGURE, seconds, seconds));
}
