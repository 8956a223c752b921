#include "accounting/formats/recording.h"

#include "accounting/ledger/counter.h"
#include "accounting/phases/automatic.h"
#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* A log does not say how often it was written or what its device can draw, so each row is judged
 * by this many on either side of it. */
enum { NEIGHBOURS = 8, WINDOW = 2 * NEIGHBOURS + 1 };
/* counter_update() may still move the last points. */
enum { OPEN_POINTS = 3 };
enum { PHASE_WINDOW = 4096, POINT_ROWS = 8 };

/* A silence is a gap if it is longer than this, and than so many times the usual spacing. */
#define LEAST_GAP (500 * MILLISECOND)
#define GAP_SPACINGS 5
/* A logger may stall. A silence up to the first is bridged, and one up to the second if the
 * readings around it differ by at most that share. */
#define SHORT_STALL (3 * SECOND)
#define LONGEST_STALL (8 * SECOND)
#define STEADY_SHARE 0.2
/* With rows this far apart, one that is missing is too much to make up. */
#define SLOW_LOG (5 * SECOND)
#define LEAST_CEILING_W 1500
#define CEILING_OVER_USUAL 5
/* Over less, a counter's uneven updates would make its peak. */
#define PEAK_WINDOW SECOND
/* Twice this still fits in 64 bits of microjoules. */
#define LARGEST_COUNT_J 4e12
#define LARGEST_CEILING_W 1e9
/* counter_update() takes 0 W for a dead meter. In a log, only one that never shows more is. */
#define NEXT_TO_NOTHING_W 1e-9

struct row {
    struct recorded values;
    double spacing; /* since the row before, or 0 */
    double figure;  /* the power that it claims, or 0 */
    double turn;    /* from the row before to the first without a value, or 0 */
};

struct recording {
    struct meter_info meter;
    struct counter counter;
    struct series energy; /* what is not yet summed */
    const struct marks *marks;
    struct series marked;

    struct row rows[WINDOW];
    int64_t added; /* rows with a reading */
    int64_t taken;
    double figures[WINDOW];
    int64_t figure_count;
    int64_t first_at;
    int64_t last_at;

    struct updates counter_updates;
    struct updates power_updates;
    int64_t counter_falls;
    int64_t counted_us;
    int64_t integrated_us;
    int64_t gaps;
    int64_t stalls;
    int64_t bridged_us;
    double bridged_j;
    struct point peak_start;
    double peak_w;
    double most_joules; /* that the rows so far can add up to */

    /* Work, and the energy and time over which it is known. */
    struct series work;
    struct recorded last_work;
    double gflop;
    double work_joules;

    double turn; /* for the next row */
    double least_spacing;

    struct auto_phases auto_phases;
    int64_t phased_until;
    struct recorded point_rows[POINT_ROWS]; /* the latest that added to `energy` */
    int64_t point_row_count;
};

struct recording *recording_create(const struct marks *marks)
{
    struct recording *recording = xcalloc(1, sizeof *recording);

    recording->meter.ceiling_w = LEAST_CEILING_W;
    recording->marks = marks;
    recording->first_at = NEVER;
    recording->phased_until = INT64_MIN;
    recording->least_spacing = INFINITY;
    recording->last_work.gflops = NAN;
    auto_phases_init(&recording->auto_phases, PHASE_WINDOW);
    return recording;
}

void recording_destroy(struct recording *recording)
{
    if (!recording)
        return;
    series_clear(&recording->energy);
    series_clear(&recording->marked);
    series_clear(&recording->work);
    auto_phases_clear(&recording->auto_phases);
    free(recording);
}

/* Sorts the values. 0 if there are none. */
static double upper_quartile(double *values, int count)
{
    sort_doubles(values, (size_t)count);
    return count ? values[(count - 1) * 3 / 4] : 0;
}

static double usual_spacing(const struct recording *recording, int64_t from, int64_t to)
{
    double spacings[NEIGHBOURS];
    int count = 0;

    for (int64_t i = MAX(from, 1); i < MIN(to, recording->added); i++)
        spacings[count++] = recording->rows[i % WINDOW].spacing;
    return upper_quartile(spacings, count);
}

/* The slower side counts, so that a change of pace is no gap. */
static int64_t longest_silence(const struct recording *recording, int64_t index)
{
    double usual = MAX(usual_spacing(recording, index - NEIGHBOURS, index),
                       usual_spacing(recording, index + 1, index + 1 + NEIGHBOURS));

    return usual > 0 ? MAX(LEAST_GAP, (int64_t)(GAP_SPACINGS * usual)) : NEVER;
}

static void raise_ceiling(struct recording *recording)
{
    double figures[WINDOW];
    int count = (int)MIN(recording->figure_count, WINDOW);

    for (int i = 0; i < count; i++)
        figures[i] = recording->figures[i];

    double ceiling_w = MIN(CEILING_OVER_USUAL * upper_quartile(figures, count), LARGEST_CEILING_W);

    recording->meter.ceiling_w = MAX(recording->meter.ceiling_w, ceiling_w);
}

static void keep_if_marked(struct recording *recording, const struct point *from)
{
    const struct marks *marks = recording->marks;
    struct series *marked = &recording->marked;

    if (!marks || from[1].at < marks->at[0] ||
        from->at > 2 * marks->at[marks->count - 1] - marks->at[marks->count - 2])
        return;
    for (const struct point *point = marked->count ? from + 1 : from; point <= from + 1; point++) {
        series_add(marked, point->at, point->value, point->after_gap);
        marked->points[marked->count - 1].integrated = point->integrated;
    }
}

static void note_peak(struct recording *recording, const struct point *from)
{
    const struct point *to = from + 1;
    struct point *start = &recording->peak_start;

    if (from->after_gap || from->integrated)
        *start = *from;
    if (to->at - start->at < PEAK_WINDOW)
        return;
    recording->peak_w =
        MAX(recording->peak_w, (double)(to->value - start->value) / (double)(to->at - start->at));
    *start = *to;
}

/* Pairs the interval's energy with the work done in it, as far as that is known. */
static void note_work(struct recording *recording, const struct point *from)
{
    const struct point *to = from + 1;
    struct series *work = &recording->work;
    double joules_per_us = (double)(to->value - from->value) / 1e6 / (double)(to->at - from->at);

    for (int64_t at = from->at, next; at < to->at && !to->after_gap; at = next) {
        next = MIN(series_next_edge(work, at), to->at);
        if (series_knows(work, at)) {
            recording->gflop += (double)(series_at(work, next) - series_at(work, at)) / 1e6;
            recording->work_joules += joules_per_us * (double)(next - at);
        }
    }
    series_forget(work, to->at);
}

/* The row that made this point. Its time is the point's, or a little later. */
static const struct recorded *row_of(const struct recording *recording, const struct point *point)
{
    int64_t index = MAX(recording->point_row_count - POINT_ROWS, 0);

    while (index + 1 < recording->point_row_count &&
           recording->point_rows[index % POINT_ROWS].at < point->at)
        index++;
    return &recording->point_rows[index % POINT_ROWS];
}

static double if_positive(double value)
{
    return value >= 0 ? value : NAN;
}

/* A reading stands for the time up to the next, and a counter's gain for the time before it. */
static void note_phase(struct recording *recording, const struct point *from, double gflop,
                       double work_joules)
{
    const struct point *to = from + 1;
    const struct recorded *row = row_of(recording, to->integrated ? from : to);
    int64_t since = MAX(recording->phased_until, recording->first_at);
    struct usage used = {.uj[COMPONENT_OTHER] = to->value - from->value, .flops = 1e9 * gflop};
    double signals[SIGNAL_COUNT] = {NAN, NAN, NAN, NAN, NAN, NAN};

    used.blind_uj = MAX(usage_total(&used) - llround(1e6 * work_joules), 0);
    recording->phased_until = MAX(to->at, since + 1);
    if (!to->after_gap) {
        used.known = 1U << COMPONENT_OTHER;
        used.covered_us = MAX(to->at - MAX(from->at, since), 0);
        signals[SIGNAL_POWER] = (double)usage_total(&used) / (double)(to->at - from->at);
        if (to->integrated && row->at == from->at && row->watts >= 0)
            signals[SIGNAL_POWER] = row->watts;
        signals[SIGNAL_IPC] = if_positive(row->ipc);
        signals[SIGNAL_MPKI] = if_positive(row->mpki);
        signals[SIGNAL_GPU] = if_positive(row->busy);
    }
    auto_phases_add(&recording->auto_phases, since, recording->phased_until, &used, signals);
}

static void sum_points(struct recording *recording, size_t leave)
{
    struct series *energy = &recording->energy;

    for (; energy->count > leave; series_forget(energy, energy->points[1].at)) {
        const struct point *from = energy->points;
        const struct point *to = from + 1;
        int64_t time = MAX(to->at - MAX(from->at, recording->first_at), 0);
        double gflop = recording->gflop;
        double work_joules = recording->work_joules;

        keep_if_marked(recording, from);
        note_work(recording, from);
        note_phase(recording, from, recording->gflop - gflop, recording->work_joules - work_joules);
        if (to->after_gap) {
            recording->gaps++;
        } else if (to->integrated) {
            recording->integrated_us += time;
        } else {
            recording->counted_us += time;
            note_peak(recording, from);
        }
    }
}

static void add_work(struct recording *recording, const struct recorded *row)
{
    const struct recorded *last = &recording->last_work;
    struct series *work = &recording->work;
    int64_t time = row->at - last->at;
    bool joined = !isnan(last->gflops) && time <= recording->counter.longest_silence;
    double total = work->count ? (double)series_last(work)->value : 0;

    if (joined)
        total += (last->gflops + row->gflops) / 2 * (double)time;
    if (!(row->gflops >= 0 && total < (double)(INT64_MAX / 2)))
        return;
    /* While the meter is silent, one point for the whole stretch keeps the memory fixed. */
    if (work->count > 4 * WINDOW && joined && !series_last(work)->after_gap)
        work->count--;
    if (work->count <= 8 * WINDOW)
        series_add(work, row->at, llround(total), !joined);
    recording->last_work = *row;
}

static double most_joules_of(const struct recording *recording, const struct row *row)
{
    const struct counter *counter = &recording->counter;
    int64_t time = MIN(row->values.at - counter->power.last.at, counter->longest_silence);
    double watts = MIN(row->figure, CEILING_OVER_USUAL * recording->meter.ceiling_w);

    if (isnan(row->values.watts) || !counter->power.last.stretch)
        time = (int64_t)row->spacing;
    return MAX(watts, (double)counter->power.microwatts / 1e6) * (double)time / 1e6;
}

static void take_values(struct recording *recording, const struct recorded *values)
{
    struct counter *counter = &recording->counter;
    size_t points = recording->energy.count;
    const struct reading reading = {
        .has_energy = !isnan(values->joules),
        .raw_uj = isnan(values->joules) ? 0 : (uint64_t)round(values->joules * 1e6),
        .has_power = !isnan(values->watts),
        .watts = values->watts == 0 && !recording->counter_updates.changes ? NEXT_TO_NOTHING_W
                                                                           : values->watts,
    };

    counter_update(counter, &recording->meter, &reading, values->at, &recording->energy);
    if (recording->energy.count > points)
        recording->point_rows[recording->point_row_count++ % POINT_ROWS] = *values;
    if (counter->integrating)
        recording->peak_w = MAX(recording->peak_w, (double)counter->power.microwatts / 1e6);
    if (!isnan(values->gflops))
        add_work(recording, values);
    sum_points(recording, OPEN_POINTS);
}

/* The period of a slow log that is written by the clock, if it has missed a turn before this row.
 * Else 0. */
static int64_t missed_period(const struct recording *recording, int64_t index)
{
    double spacing = recording->rows[index % WINDOW].spacing;
    double turn = recording->rows[index % WINDOW].turn;
    double period = spacing;
    int64_t first = MAX(index - NEIGHBOURS, 1);
    int64_t end = MIN(index + 1 + NEIGHBOURS, recording->added);
    int on_time[2] = {0, 0}; /* before it, and after */

    if (spacing < SLOW_LOG || recording->counter_updates.reads > 0)
        return 0;
    /* A blank row shows it, unless the log never has power in two rows running. */
    if (turn >= SLOW_LOG && spacing >= 1.8 * turn && recording->least_spacing <= 1.1 * turn)
        return (int64_t)turn;
    for (int64_t i = first; i < end; i++)
        period = MIN(period, recording->rows[i % WINDOW].spacing);
    for (int64_t i = first; i < end; i++)
        on_time[i > index] += recording->rows[i % WINDOW].spacing <= 1.1 * period;
    /* At a change of pace, all that are on time are on one side. */
    return period >= SLOW_LOG && spacing >= 1.8 * period && (on_time[0] > 0 || index == first) &&
                   (on_time[1] > 0 || index + 1 == end) && on_time[0] + on_time[1] >= 3 &&
                   fabs(remainder(spacing, period)) <= 0.2 * period
               ? (int64_t)period
               : 0;
}

/* Each of the readings around it stands for half a period more, and the rest is a gap. */
static void leave_out_missed(struct recording *recording, int64_t index, int64_t period)
{
    struct recorded before = recording->rows[(index - 1) % WINDOW].values;
    struct recorded after = recording->rows[index % WINDOW].values;

    before.at += period / 2;
    after.at -= period / 2;
    recording->counter.longest_silence = period * 3 / 4;
    take_values(recording, &before);
    take_values(recording, &after);
}

/* A counter goes on through a stall, and needs no bridge. */
static void bridge_stall(struct recording *recording, const struct recorded *row)
{
    struct counter *counter = &recording->counter;
    int64_t silence = row->at - counter->power.last.at;
    double before_w = (double)counter->power.microwatts / 1e6;
    bool steady = fabs(row->watts - before_w) <= STEADY_SHARE * MAX(row->watts, before_w);

    if (!counter->power.last.stretch || recording->counter_updates.changes > 0 ||
        !(row->watts >= 0 && row->watts <= recording->meter.ceiling_w) ||
        silence <= counter->longest_silence || silence > (steady ? LONGEST_STALL : SHORT_STALL))
        return;
    counter->longest_silence = silence;
    recording->stalls++;
    recording->bridged_us += silence;
    recording->bridged_j += (before_w + row->watts) / 2 * (double)silence / 1e6;
}

static void take_row(struct recording *recording)
{
    int64_t index = recording->taken++;
    const struct row *row = &recording->rows[index % WINDOW];
    int64_t period = missed_period(recording, index);

    if (row->figure > recording->meter.ceiling_w)
        raise_ceiling(recording);
    recording->counter.longest_silence = longest_silence(recording, index);
    bridge_stall(recording, &row->values);
    recording->most_joules += most_joules_of(recording, row);
    if (recording->most_joules > LARGEST_COUNT_J)
        return;
    if (period && row->spacing <= (double)recording->counter.longest_silence)
        leave_out_missed(recording, index, period);
    take_values(recording, &row->values);
}

/* Returns the power that the counter claims since it last moved, or 0. */
static double note_counter(struct recording *recording, const struct recorded *row)
{
    struct updates *updates = &recording->counter_updates;
    int64_t time = row->at - (updates->changes ? updates->changed_at : recording->first_at);
    double gain = updates->reads ? row->joules - updates->value : 0;

    recording->counter_falls += gain < 0;
    updates_note(updates, row->at, row->joules);
    return gain > 0 ? gain * 1e6 / (double)time : 0;
}

void recording_add(struct recording *recording, const struct recorded *values)
{
    const struct row *before = &recording->rows[(recording->added + WINDOW - 1) % WINDOW];
    struct row row = {.values = *values};

    recording->first_at = MIN(recording->first_at, values->at);
    recording->last_at = values->at;
    if (!(values->joules >= 0 && values->joules < LARGEST_COUNT_J))
        row.values.joules = NAN;
    if (recording->added > 0 && values->at <= before->values.at)
        return;
    if (recording->added > 0)
        row.spacing = (double)(values->at - before->values.at);
    if (isnan(row.values.joules) && isnan(values->watts)) {
        recording->turn = recording->turn > 0 ? recording->turn : row.spacing;
        return;
    }
    row.turn = recording->turn;
    recording->turn = 0;
    if (recording->added > 0)
        recording->least_spacing = MIN(recording->least_spacing, row.spacing);
    if (!isnan(row.values.joules))
        row.figure = note_counter(recording, values);
    if (!isnan(values->watts)) {
        updates_note(&recording->power_updates, values->at, values->watts);
        row.figure = MAX(row.figure, values->watts);
    }
    if (row.figure > 0)
        recording->figures[recording->figure_count++ % WINDOW] = row.figure;
    recording->rows[recording->added++ % WINDOW] = row;
    if (recording->added - recording->taken > NEIGHBOURS)
        take_row(recording);
}

static struct update_interval update_interval(const struct recording *recording)
{
    bool counted = recording->counted_us > recording->integrated_us;

    return updates_interval(counted ? &recording->counter_updates : &recording->power_updates);
}

/* A counter that waits for its next update when the log ends has missed nothing. */
static int64_t waiting_time(const struct recording *recording)
{
    const struct point *last = series_last(&recording->energy);
    int64_t time = last ? recording->counter_updates.read_at - last->at : 0;
    double update_s = update_interval(recording).seconds;

    if (recording->counter.integrating || recording->counter.doubted.set ||
        recording->counted_us == 0 || time < 0)
        return 0;
    return (double)time <= 2e6 * update_s ? time : 0;
}

struct recording_summary recording_finish(struct recording *recording)
{
    while (recording->taken < recording->added)
        take_row(recording);
    sum_points(recording, 1);

    int64_t duration = recording->last_at - recording->first_at;
    int64_t waiting = waiting_time(recording);
    int64_t covered = recording->counted_us + recording->integrated_us;
    double energy_uj = (double)series_at(&recording->energy, NEVER);
    bool known = covered > 0 && energy_uj > 0;
    double mean_w = known ? energy_uj / (double)covered : NAN;

    return (struct recording_summary){
        .duration_s = (double)duration / 1e6,
        .energy_j = known ? energy_uj / 1e6 : NAN,
        .coverage_pct = known ? MIN(100 * (double)(covered + waiting) / (double)duration, 100) : 0,
        .counted_s = known ? (double)(recording->counted_us + waiting) / 1e6 : 0,
        .integrated_s = known ? (double)recording->integrated_us / 1e6 : 0,
        .mean_w = mean_w,
        .peak_w = known ? MAX(recording->peak_w, mean_w) : NAN,
        .gflop_per_j =
            known && recording->work_joules > 0 ? recording->gflop / recording->work_joules : NAN,
        .update = update_interval(recording),
        .gaps = recording->gaps,
        .stalls = recording->stalls,
        .bridged_s = known ? (double)recording->bridged_us / 1e6 : 0,
        .estimated_j = known ? MIN(recording->bridged_j, energy_uj / 1e6) : NAN,
        .too_large = recording->most_joules > LARGEST_COUNT_J,
        .counter_falls = recording->counter_falls,
        .not_cumulative = recording->counter_falls > 2 &&
                          recording->counter_falls * 4 > recording->counter_updates.changes,
    };
}

json_t *recording_phases(struct recording *recording)
{
    static const double unknown[SIGNAL_COUNT] = {NAN, NAN, NAN, NAN, NAN, NAN};

    if (series_at(&recording->energy, NEVER) <= 0)
        return json_array();
    auto_phases_add(&recording->auto_phases, recording->phased_until, recording->last_at,
                    &(struct usage){0}, unknown);
    return auto_phases_finish(&recording->auto_phases);
}

struct response recording_response(const struct recording *recording)
{
    return characterize(&recording->marked, update_interval(recording), recording->marks);
}
