#include "accounting/formats/sweep_file.h"

#include "accounting/formats/csv.h"
#include "common/util.h"

#include <math.h>

#define LEAST_GHZ 0.01
#define MOST_GHZ 100.0
/* Inside these, no ratio of two figures overflows. */
#define LEAST_FIGURE 1e-12
#define MOST_FIGURE 1e30
/* A run that is this many times faster or slower than another is of other work, or in other units.
 */
#define WIDEST_SPREAD 1000.0

enum { FREQUENCY = SWEEP_FIGURES, COLUMNS };

static const struct csv_column columns[COLUMNS] = {
    [SWEEP_TIME_S] = {"time,runtime,elapsed,duration", csv_seconds},
    [SWEEP_ENERGY_J] = {"energy", csv_joules},
    [SWEEP_INSTRUCTIONS] = {"instructions", NULL},
    [SWEEP_CYCLES] = {"cycles", NULL},
    [SWEEP_FLOPS] = {"flops", NULL},
    [FREQUENCY] = {"freq,frequency,clock", csv_gigahertz},
};

static const char *const titles[COLUMNS] = {"time_s", "energy_j", "instructions",
                                            "cycles", "flops",    "freq_ghz"};

static bool is_required(int column)
{
    return column == FREQUENCY || column == SWEEP_TIME_S || column == SWEEP_ENERGY_J;
}

static int check_value(int column, double value, struct errmsg *err)
{
    if (column == FREQUENCY && (value < LEAST_GHZ || value > MOST_GHZ))
        return errmsg_set(err, "%g GHz is no CPU's frequency; name the unit, as in freq_mhz",
                          value);
    if (is_required(column) ? value <= 0 : value < 0)
        return errmsg_set(err, "%s is %g, but must be %s", titles[column], value,
                          is_required(column) ? "above 0" : "0 or more");
    if (value != 0 && (value < LEAST_FIGURE || value > MOST_FIGURE))
        return errmsg_set(err, "%s of %g is out of range", titles[column], value);
    return 0;
}

/* Returns 1 if the row is a whole run, 0 if it lacks something, or -1. */
static int read_run(struct csv *csv, double values[COLUMNS], struct errmsg *err)
{
    bool whole = true;

    for (int i = 0; i < COLUMNS; i++) {
        int got = csv_number(csv, i, &values[i], err);

        if (got < 0)
            return -1;
        if (got == 0) {
            values[i] = NAN;
            whole &= !is_required(i);
        } else if (check_value(i, values[i], err) < 0) {
            return csv_cause(csv, csv_line(csv), err);
        }
    }
    return whole;
}

static int read_runs(struct csv *csv, struct sweep *sweep, struct sweep_remarks *remarks,
                     struct errmsg *err)
{
    double values[COLUMNS];
    int got;

    while ((got = csv_next(csv, err)) > 0) {
        got = read_run(csv, values, err);
        if (got < 0 && !csv_row_unfinished(csv))
            return -1;
        remarks->cut |= got < 0;
        if (got == 0 && remarks->partial_rows++ == 0)
            remarks->first_partial_row = csv_line(csv);
        if (got > 0 && !sweep_add_run(sweep, (int)lround(values[FREQUENCY] * 1e6), values))
            return csv_fail(csv, err,
                            "there are more than %d frequencies; give the ones that were set, "
                            "not the ones delivered",
                            MOST_STATES);
    }
    remarks->cut |= csv_was_cut(csv);
    return got;
}

static int check_sweep(const struct sweep *sweep, const char *path, struct errmsg *err)
{
    if (sweep->count < 2)
        return errmsg_set(err, "%s: a curve needs runs at two frequencies or more, and this has %d",
                          path, sweep->count);
    for (int i = 0; i < sweep->count; i++)
        if (fabs(log1p(sweep_slowdown(sweep, i))) > log(WIDEST_SPREAD))
            return errmsg_set(err,
                              "%s: the times at %g and %g GHz differ over %g-fold; give runs of "
                              "the same work, in one unit",
                              path, sweep->points[i].khz / 1e6,
                              sweep->points[sweep->count - 1].khz / 1e6, WIDEST_SPREAD);
    return 0;
}

int sweep_file_read(const char *path, char decimal_mark, struct sweep *sweep,
                    struct sweep_remarks *remarks, struct errmsg *err)
{
    const struct csv_layout layout = {.columns = columns,
                                      .count = COLUMNS,
                                      .least = 2,
                                      .decimal_mark = decimal_mark,
                                      .wanted = "freq_ghz, time_s and energy_j"};
    struct csv *csv = csv_open(path, &layout, err);
    int status = 0;

    if (!csv)
        return -1;
    sweep->count = 0;
    *remarks = (struct sweep_remarks){0};
    for (int i = 0; i < COLUMNS; i++)
        if (is_required(i) && !csv_has(csv, i))
            status = errmsg_set(err, "%s: there is no %s column; a sweep has %s", path, titles[i],
                                layout.wanted);
    if (status == 0)
        status = read_runs(csv, sweep, remarks, err);
    csv_close(csv);
    return status < 0 ? -1 : check_sweep(sweep, path, err);
}
