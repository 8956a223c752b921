#include "accounting/ledger/sensor_response.h"

#include "common/util.h"

#include <math.h>
#include <stdlib.h>

enum { STEPS = 1000, BLOCKS = 5, LEAST_UPDATES_PER_PHASE = 4 };
enum { LOADED, IDLE };

/* A step must stand out from the level, and from the scatter within and between phases. */
#define LEAST_STEP 0.05
#define LEAST_STANDARD_ERRORS 3
/* The share of the step by which the last two quarters of a phase may differ. */
#define MOST_CREEP 0.1

/* The phases of one kind, laid over each other from their starts. */
struct overlay {
    int64_t length;
    int count;
    bool counted; /* from a counter, not from power readings */
    double watts[STEPS];
    int64_t lead; /* a counter spreads a change over its update, and so up to this far back */
    double lead_w;
    double level;    /* over the last quarter */
    double variance; /* of that mean */
};

void marks_add(struct marks *marks, int64_t at)
{
    marks->at = xgrow(marks->at, marks->count, sizeof *marks->at);
    marks->at[marks->count++] = at;
}

/* The series from its last point at or before `at`, so that look-ups there are short. */
static struct series rest_from(struct series series, int64_t at)
{
    while (series.count > 1 && series.points[1].at <= at) {
        series.points++;
        series.count--;
    }
    return series;
}

/* The load stays off after its last mark, for as long as it was on. */
static int64_t marked_length(const struct marks *marks, size_t index)
{
    if (index + 1 < marks->count)
        return marks->at[index + 1] - marks->at[index];
    return index % 2 == IDLE ? marks->at[index] - marks->at[index - 1] : 0;
}

/* Without its last update, whose gain has some of the next phase spread over it. */
static int64_t phase_length(const struct series *energy, const struct marks *marks, size_t index,
                            int64_t update)
{
    int64_t marked = marked_length(marks, index);

    return MIN(marked - MIN(update, marked / LEAST_UPDATES_PER_PHASE),
               series_last(energy)->at - marks->at[index]);
}

static int by_size(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* A length that the longer phases of a kind all reach, or 0. */
static int64_t common_length(const struct series *energy, const struct marks *marks, size_t kind,
                             int64_t update)
{
    AUTO_FREE int64_t *lengths = xcalloc(marks->count + 1, sizeof *lengths);
    size_t count = 0;

    for (size_t i = kind; i < marks->count; i += 2) {
        lengths[count] = phase_length(energy, marks, i, update);
        count += lengths[count] > 0 && marks->at[i] >= energy->points[0].at;
    }
    lengths[count] = 0;
    qsort(lengths, count, sizeof *lengths, by_size);

    int64_t length = lengths[count * 3 / 4] / 20 * 19;

    return length;
}

static double mean_of(const double *values, int from, int to)
{
    double sum = 0;

    for (int i = from; i < to; i++)
        sum += values[i];
    return sum / (to - from);
}

/* Fills in the power at each step of one phase. False if the readings have a gap there. */
static bool sample_phase(struct series rest, int64_t start, int64_t length, double *watts)
{
    for (int step = 0; step < STEPS; step++) {
        int64_t from = start + length * step / STEPS;
        int64_t to = start + length * (step + 1) / STEPS;

        rest = rest_from(rest, from);
        if (!series_knows(&rest, from))
            return false;
        watts[step] = (double)(series_at(&rest, to) - series_at(&rest, from)) / (double)(to - from);
    }
    return true;
}

/* Of the mean over the last quarter, from its parts. A few phases can agree by chance. */
static double variance_within(const struct overlay *overlay)
{
    int size = STEPS / 4 / BLOCKS;
    double squares = 0;

    for (int from = STEPS * 3 / 4; from < STEPS; from += size)
        squares += pow(mean_of(overlay->watts, from, from + size) - overlay->level, 2);
    return squares / (BLOCKS * (BLOCKS - 1));
}

static void lay_over(const struct series *energy, const struct marks *marks, size_t kind,
                     int64_t update, struct overlay *overlay)
{
    struct series rest = *energy;
    double squares = 0;
    int leads = 0;

    *overlay =
        (struct overlay){.length = common_length(energy, marks, kind, update), .lead = update};
    for (size_t i = kind; i < marks->count && overlay->length >= STEPS; i += 2) {
        double watts[STEPS];

        rest = rest_from(rest, marks->at[i] - update);
        if (phase_length(energy, marks, i, update) < overlay->length ||
            !sample_phase(rest, marks->at[i], overlay->length, watts))
            continue;
        overlay->count++;
        overlay->counted = !series_is_integrated(&rest, marks->at[i]);
        if (overlay->counted && update > 0 && series_knows(&rest, marks->at[i] - update)) {
            int64_t gain = series_at(&rest, marks->at[i]) - series_at(&rest, marks->at[i] - update);

            overlay->lead_w += ((double)gain / (double)update - overlay->lead_w) / ++leads;
        }
        for (int step = 0; step < STEPS; step++)
            overlay->watts[step] += (watts[step] - overlay->watts[step]) / overlay->count;
        squares += pow(mean_of(watts, STEPS * 3 / 4, STEPS), 2);
    }
    overlay->level = mean_of(overlay->watts, STEPS * 3 / 4, STEPS);
    if (leads == 0)
        overlay->lead = 0;
    if (overlay->count > 1)
        overlay->variance =
            MAX(squares / overlay->count - pow(overlay->level, 2), 0) / (overlay->count - 1);
    overlay->variance = MAX(overlay->variance, variance_within(overlay));
}

struct edge {
    bool settled;
    double lag_s;
    double tenth_s; /* when 10% of the step is done */
    double width_s;
    double level_w; /* over all that follows it */
};

static struct edge measure_edge(const struct overlay *overlay, double from_w)
{
    double step_s = (double)overlay->length / STEPS / 1e6;
    double done[STEPS];
    int half = 0;

    for (int i = 0; i < STEPS; i++) {
        done[i] = (overlay->watts[i] - from_w) / (overlay->level - from_w);
        half += done[i] < 0.5;
    }

    /* Search outwards from the middle of the edge, so that noise elsewhere cannot pass for it. */
    int first = half;
    int last = half;

    while (first > 0 && done[first - 1] > 0.1)
        first--;
    while (last < STEPS && done[last] < 0.9)
        last++;

    /* The area above the curve. Its end is left out where it could add only noise. */
    int end = MIN(last + 2 * (last - first) + STEPS / 50, STEPS);
    double early_s =
        (overlay->lead_w - from_w) / (overlay->level - from_w) * (double)overlay->lead / 1e6;

    return (struct edge){
        .settled =
            last < STEPS * 3 / 4 && fabs(1 - mean_of(done, STEPS / 2, STEPS * 3 / 4)) < MOST_CREEP,
        .lag_s = (1 - mean_of(done, 0, end)) * end * step_s - early_s,
        .tenth_s = first * step_s,
        .width_s = (last - first) * step_s,
        .level_w = mean_of(overlay->watts, MIN(end, STEPS * 3 / 4), STEPS),
    };
}

static void measure_edges(const struct overlay phases[2], struct response *response)
{
    struct edge rise = measure_edge(&phases[LOADED], phases[IDLE].level);
    struct edge fall = measure_edge(&phases[IDLE], phases[LOADED].level);
    double update_s = isnan(response->update.seconds) ? 0 : response->update.seconds;
    double lag_s = (rise.lag_s + fall.lag_s) / 2;
    double tenth_s = (rise.tenth_s + fall.tenth_s) / 2;

    response->verdict = rise.settled && fall.settled ? RESPONSE_MEASURED : RESPONSE_UNSETTLED;
    if (response->verdict != RESPONSE_MEASURED)
        return;
    /* A counter in whole joules needs all the time that it can get. */
    response->loaded_w = rise.level_w;
    response->idle_w = fall.level_w;
    /* A counter's gain is spread over its update, so it seems to begin half of one early. */
    if (phases[LOADED].counted)
        tenth_s += update_s / 2;
    response->lag_s = MAX(lag_s, 0);
    response->delay_s = MIN(tenth_s, response->lag_s);
    /* No edge can be seen to be sharper than a straight line through one update. */
    response->rise_s = MAX(rise.width_s, 0.8 * update_s);
    response->fall_s = MAX(fall.width_s, 0.8 * update_s);
    response->shortest_phase_s = MAX(2 * update_s, MAX(response->rise_s, response->fall_s));
}

struct response characterize(const struct series *energy, struct update_interval update,
                             const struct marks *marks)
{
    /* Only a phase of two updates is sure to hold a whole one. */
    struct response response = {RESPONSE_NO_READINGS, update, NAN, NAN, NAN, NAN,
                                2 * update.seconds,   NAN,    NAN};
    int64_t update_us = isnan(update.seconds) ? 0 : llround(update.seconds * 1e6);
    struct overlay phases[2];

    if (energy->count < 2)
        return response;
    lay_over(energy, marks, LOADED, update_us, &phases[LOADED]);
    lay_over(energy, marks, IDLE, update_us, &phases[IDLE]);
    if (phases[LOADED].count == 0 || phases[IDLE].count == 0)
        return response;

    double shorter_s = (double)MIN(phases[LOADED].length, phases[IDLE].length) / 1e6;
    double step_w = phases[LOADED].level - phases[IDLE].level;
    double error_w = sqrt(phases[LOADED].variance + phases[IDLE].variance);

    /* One update was left off each phase. */
    if (shorter_s < (LEAST_UPDATES_PER_PHASE - 1) * update.seconds) {
        response.verdict = RESPONSE_ALIASED;
        return response;
    }
    response.idle_w = phases[IDLE].level;
    response.loaded_w = phases[LOADED].level;
    if (step_w <= MAX(LEAST_STEP * response.loaded_w, LEAST_STANDARD_ERRORS * error_w))
        response.verdict = RESPONSE_FLAT;
    else
        measure_edges(phases, &response);
    return response;
}
