/* noise.c - how much a signal varies where nothing changes, judged from samples that have steps */
#include "accounting/phases/change_points.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The median of a normal variable's size, in standard deviations. */
#define MEDIAN_SIZE 0.6745
/* A value that stands for no longer is the sensor's pace, whatever else it looks like. */
#define SURELY_HELD (300 * MILLISECOND)
#define LONGEST_HOLD (5 * SECOND)
/* A difference of this many standard deviations is a step, and no noise. */
#define JUMP 4
#define SPIKE 4
#define LONGEST_MEMORY 0.97

enum { NEAR = 12, LEAST_RUNS = 6, LEAST_SLOW_RUNS = 12, FAR_LAG = 10, LEAST_FOR_MEMORY = 16 };

static bool is_sample(const struct segment *cell, enum signal signal)
{
    return cell->samples == 1 && cell->levels[signal].weight > 0;
}

/* Sorts the values. */
static double median(double *values, size_t count)
{
    sort_doubles(values, count);
    return count ? values[(count - 1) / 2] : 0;
}

/* Stores every `hold`th sample's value, and returns their number. */
static size_t gather(const struct segment *cells, size_t count, enum signal signal, size_t hold,
                     double *values)
{
    size_t seen = 0;

    for (size_t i = 0; i < count; i++) {
        if (is_sample(&cells[i], signal) && seen++ % hold == 0)
            values[(seen - 1) / hold] = cells[i].levels[signal].sum;
    }
    return (seen + hold - 1) / hold;
}

/* A flat signal repeats its values too, but unevenly, for long, or going back to the same few. */
static size_t find_hold(const double *values, size_t count, int64_t spacing, double *lengths)
{
    double earlier[2] = {NAN, NAN};
    size_t runs = 0;
    size_t returns = 0;
    size_t regular = 0;

    for (size_t i = 1, start = 0; i < count; i++) {
        if (values[i] == values[start])
            continue;
        returns += values[i] == earlier[0] || values[i] == earlier[1];
        earlier[runs % 2] = values[start];
        lengths[runs++] = (double)(i - start);
        start = i;
    }

    double hold = median(lengths, runs);
    double time = hold * (double)spacing;

    for (size_t i = 0; i < runs; i++)
        regular += fabs(lengths[i] - hold) <= MAX(1.0, 0.25 * hold);
    if (runs >= LEAST_RUNS && time <= SURELY_HELD)
        return (size_t)hold;
    if (runs >= LEAST_SLOW_RUNS && time <= LONGEST_HOLD && 10 * regular >= 7 * runs &&
        2 * returns < runs)
        return (size_t)hold;
    return 1;
}

/* First differences are misled by ramps and second ones by many steps, so the lesser counts. */
static double deviation(const double *values, size_t count, double *scratch)
{
    if (count < 3)
        return 0;
    for (size_t i = 1; i < count; i++)
        scratch[i - 1] = fabs(values[i] - values[i - 1]);

    double first = median(scratch, count - 1) / sqrt(2);

    for (size_t i = 2; i < count; i++)
        scratch[i - 2] = fabs(values[i] - 2 * values[i - 1] + values[i - 2]);
    return MIN(first, 1.2 * median(scratch, count - 2) / sqrt(6)) / MEDIAN_SIZE;
}

/* The median of five values follows steps and ramps, and passes over a spike of one or two. */
static double without_spike(const double *values, size_t count, size_t at, double deviation)
{
    double five[5];

    if (count < COUNT_OF(five))
        return values[at];
    memcpy(five, values + MIN(MAX(at, (size_t)2) - 2, count - COUNT_OF(five)), sizeof five);

    double middle = median(five, COUNT_OF(five));

    return fabs(values[at] - middle) > SPIKE * deviation ? middle : values[at];
}

size_t noise_judge(struct segment *cells, size_t count, enum signal signal)
{
    AUTO_FREE double *values = xcalloc(2 * count, sizeof *values);
    double *scratch = values + count;
    size_t known = gather(cells, count, signal, 1, values);
    size_t timed = 0;

    for (size_t i = 0; i < count; i++) {
        if (is_sample(&cells[i], signal))
            scratch[timed++] = (double)(cells[i].to - cells[i].from);
    }

    size_t hold = find_hold(values, known, (int64_t)median(scratch, timed), scratch);

    known = gather(cells, count, signal, hold, values);

    double usual = deviation(values, known, scratch);
    double here = usual;

    /* Load is often noisier than idle. */
    for (size_t i = 0, seen = 0; i < count; i++) {
        if (!is_sample(&cells[i], signal))
            continue;
        if (seen % (hold * NEAR / 2) == 0 && known > 2 * NEAR) {
            size_t middle = MIN(MAX(seen / hold + NEAR / 4, (size_t)NEAR), known - NEAR);

            here = MAX(usual, deviation(values + middle - NEAR, 2 * NEAR, scratch));
        }
        if (cells[i].levels[signal].sum == values[seen / hold])
            cells[i].levels[signal].sum = without_spike(values, known, seen / hold, here);
        cells[i].levels[signal].noise = here * here * (double)hold;
        seen++;
    }
    return hold;
}

/* Whether one sample's departure from its segment's mean foretells the next one's. */
static bool residuals_linger(const struct segment *cells, const size_t *starts, size_t segments,
                             enum signal signal, size_t hold, double *values)
{
    double together = 0;
    double squares = 0;
    double pairs = 0;

    for (size_t k = 0; k < segments; k++) {
        size_t count = gather(cells + starts[k], starts[k + 1] - starts[k], signal, hold, values);
        double mean = 0;

        for (size_t i = 0; i < count; i++)
            mean += values[i] / (double)count;
        for (size_t i = 1; i < count; i++) {
            double a = values[i - 1] - mean;
            double b = values[i] - mean;

            /* Taking off the mean makes any two look a little opposed. */
            together += a * b + (a * a + b * b) / 2 / (double)(count - 1);
            squares += (a * a + b * b) / 2;
            pairs++;
        }
    }
    return pairs >= LEAST_FOR_MEMORY && together > squares * MAX(0.15, 2 / sqrt(pairs));
}

/* The usual square difference at this lag, between samples with no jump between them. The largest
 * fifth is left out, since small steps are among them. */
static double variogram(const double *values, size_t count, size_t lag, double jump,
                        double *squares)
{
    double sum = 0;
    size_t pairs = 0;

    for (size_t i = 1, smooth = 0; i < count; i++) {
        smooth = fabs(values[i] - values[i - 1]) > jump ? 0 : smooth + 1;
        if (smooth >= lag)
            squares[pairs++] = pow(values[i] - values[i - lag], 2);
    }
    if (pairs < LEAST_FOR_MEMORY)
        return 0;
    sort_doubles(squares, pairs);
    pairs -= pairs / 5;
    for (size_t i = 0; i < pairs; i++)
        sum += squares[i];
    return sum / (double)pairs;
}

bool noise_allow_for_memory(struct segment *cells, const size_t *starts, size_t segments,
                            enum signal signal, size_t hold)
{
    size_t count = starts[segments];
    double *values = xcalloc(2 * count, sizeof *values);

    if (!residuals_linger(cells, starts, segments, signal, hold, values)) {
        free(values);
        return false;
    }

    size_t known = gather(cells, count, signal, hold, values);
    double jump = JUMP * sqrt(2) * deviation(values, known, values + count);
    double near = variogram(values, known, 1, jump, values + count);
    double far = variogram(values, known, FAR_LAG, jump, values + count);
    double memory = 0;

    free(values);
    if (!(near > 0) || far <= near)
        return false;
    /* If each value keeps a share m of the last, far / near is 1 + m + m^2 and so on. */
    while (memory < LONGEST_MEMORY && (1 - pow(memory, FAR_LAG)) / (1 - memory) < far / near)
        memory += 0.01;
    for (size_t i = 0; i < count; i++) {
        if (is_sample(&cells[i], signal))
            cells[i].levels[signal].noise *= (1 + memory) / ((1 - memory) * (1 - memory));
    }
    return true;
}
