#include "accounting/formats/series/rate_rows.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_DAY_S = 25 * HOUR_S };

struct value {
    const struct period *row;
    int64_t until_s; /* or 0 */
};

/* The values that fall into one quarter-hour. */
struct quarter {
    int64_t from_s;
    int64_t covered_s;
    double sum;
    bool estimated;
};

struct making {
    const struct rate_rows *out;
    struct value *values;
    size_t count;
    int64_t step_s; /* the usual one, or 0 */
    struct quarter quarter;
};

static void find_step(struct making *making)
{
    AUTO_FREE double *steps = xcalloc(making->count, sizeof *steps);
    size_t count = making->count - 1;

    for (size_t i = 0; i < count; i++)
        steps[i] = (double)(making->values[i + 1].row->from_s - making->values[i].row->from_s);
    qsort(steps, count, sizeof *steps, ascending);
    making->step_s = count ? (int64_t)steps[(count - 1) / 2] : 0;
}

/* Ends each value at a row after it that has none. Blank rows within the usual step do not count,
 * since some files have a row for each quarter-hour and a value for each half. Returns the number
 * of holes. */
static size_t find_holes(struct making *making, const struct periods *periods)
{
    const struct rate_rows *out = making->out;
    bool series = making->count > 2 && making->step_s <= LONGEST_DAY_S;
    bool blanks_end = out->blanks == BLANKS_END || (out->blanks == BLANKS_IN_SERIES && series);
    size_t holes = 0;

    for (size_t i = 0; i < making->count; i++) {
        struct value *value = &making->values[i];
        const struct period *end =
            i + 1 < making->count ? value[1].row : periods->at + periods->count;

        for (const struct period *row = value->row + 1; row < end; row++) {
            bool due = !series || 10 * (row->from_s - value->row->from_s) >= 9 * making->step_s;

            if (!value->row->until_s && !row->missing[out->rate] && !(blanks_end && due))
                continue;
            value->until_s = value->until_s ? value->until_s : row->from_s;
            holes += i + 1 < making->count;
            break;
        }
    }
    return holes;
}

static void add_row(const struct making *making, int64_t from_s, int64_t until_s, double value,
                    bool estimated, bool dated)
{
    json_t *row = json_object();

    jset_int(row, "from_s", from_s);
    jset_real(row, making->out->key, value);
    if (until_s)
        jset_int(row, "until_s", until_s);
    if (estimated)
        jset_bool(row, "estimated", true);
    if (dated)
        jset_bool(row, "dated", true);
    json_array_append_new(making->out->rows, row);
}

/* The mean of a part of a quarter-hour is an estimate for all of it. */
static void close_quarter(struct making *making)
{
    struct quarter *quarter = &making->quarter;

    if (quarter->covered_s > 0)
        add_row(making, quarter->from_s, quarter->from_s + QUARTER_S,
                quarter->sum / (double)quarter->covered_s,
                quarter->estimated || quarter->covered_s < QUARTER_S, false);
    *quarter = (struct quarter){0};
}

static void average(struct making *making, const struct value *value)
{
    struct quarter *quarter = &making->quarter;
    double figure = value->row->values[making->out->rate];
    bool estimated = value->row->estimated[making->out->rate];

    for (int64_t at = value->row->from_s, next; at < value->until_s; at = next) {
        int64_t start = at - at % QUARTER_S;

        if (start != quarter->from_s)
            close_quarter(making);
        next = MIN(start + QUARTER_S, value->until_s);
        if (next - at == QUARTER_S) {
            next = value->until_s - value->until_s % QUARTER_S;
            add_row(making, at, next, figure, estimated, false);
            continue;
        }
        quarter->from_s = start;
        quarter->covered_s += next - at;
        quarter->sum += figure * (double)(next - at);
        quarter->estimated |= estimated;
    }
}

/* The shorter of the steps to its neighbours, or the length that the file gives. */
static int64_t own_step(const struct making *making, size_t index)
{
    const struct value *value = &making->values[index];
    int64_t step = value->row->until_s ? value->row->until_s - value->row->from_s : INT32_MAX;

    if (index > 0)
        step = MIN(step, value->row->from_s - value[-1].row->from_s);
    if (index + 1 < making->count)
        step = MIN(step, value[1].row->from_s - value->row->from_s);
    return step;
}

/* Returns the number of values that were averaged, or -1. */
static long add_rows(struct making *making, struct errmsg *err)
{
    enum rate rate = making->out->rate;
    long averaged = 0;
    char text[TITLE_SIZE];

    for (size_t i = 0; i < making->count; i++) {
        struct value *value = &making->values[i];
        const struct period *row = value->row;
        int64_t next = i + 1 < making->count ? value[1].row->from_s : INT64_MAX;
        int64_t step = making->step_s && making->step_s < QUARTER_S
                           ? MIN(making->step_s, own_step(making, i))
                           : own_step(making, i);
        bool aligned =
            row->dated || (row->from_s % QUARTER_S == 0 && value->until_s % QUARTER_S == 0);

        if (step >= QUARTER_S && !aligned)
            return csv_fail_at(making->out->csv, row->line, err,
                               "the row of %s does not begin and end on a quarter-hour",
                               period_text(row, text));
        if (step >= QUARTER_S || (aligned && own_step(making, i) >= QUARTER_S)) {
            close_quarter(making);
            add_row(making, row->from_s, value->until_s, row->values[rate], row->estimated[rate],
                    row->dated);
            continue;
        }
        if (!value->until_s)
            value->until_s = next - row->from_s <= QUARTER_S ? next : row->from_s + step;
        average(making, value);
        averaged++;
    }
    close_quarter(making);
    return averaged;
}

/* The mean is over time. A last value without an end counts for the usual step. */
static void describe(const struct making *making)
{
    const struct value *last = &making->values[making->count - 1];
    json_t *column = making->out->column;
    double sum = 0;
    double time = 0;

    for (EACH_OF(value, making->values, making->count)) {
        int64_t until = value->until_s ? value->until_s
                        : value < last ? value[1].row->from_s
                                       : value->row->from_s + MAX(making->step_s, (int64_t)1);

        sum += value->row->values[making->out->rate] * (double)(until - value->row->from_s);
        time += (double)(until - value->row->from_s);
    }
    jset_int(column, "values", (int64_t)making->count);
    jset_int(column, "from_s", making->values[0].row->from_s);
    jset_int(column, "last_s", last->row->from_s);
    if (last->until_s)
        jset_int(column, "until_s", last->until_s);
    jset_real(column, "mean", sum / time);
}

int rate_rows_make(const struct periods *periods, const struct rate_rows *out, struct errmsg *err)
{
    AUTO_FREE struct value *values = xcalloc(periods->count + 1, sizeof *values);
    struct making making = {.out = out, .values = values};

    for (EACH_OF(row, periods->at, periods->count)) {
        if (!isnan(row->values[out->rate]))
            values[making.count++] = (struct value){row, row->until_s};
    }
    if (making.count == 0)
        return 0;
    find_step(&making);

    size_t holes = find_holes(&making, periods);
    long averaged = add_rows(&making, err);

    if (averaged < 0)
        return -1;
    if (holes)
        add_note(out->notes, "The %s is missing in %zu place%s, and energy there has none.",
                 out->key, holes, holes == 1 ? "" : "s");
    if (averaged)
        add_note(out->notes,
                 "%ld values of the %s hold for less than a quarter-hour, and are averaged over "
                 "each quarter-hour.",
                 averaged, out->key);
    describe(&making);
    return 0;
}
