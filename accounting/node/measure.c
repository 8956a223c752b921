#include "accounting/node/measure.h"

#include "accounting/dvfs/job_control.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/util.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* An update is dated to within one period, so this keeps that error at 0.2% of the time. */
#define PERIODS_IN_A_RUN 500
#define EAGER_PERIOD (5 * MILLISECOND)
/* /proc/stat counts in ticks, and shorter intervals would show those and not the load. */
#define BOOKING_PERIOD (250 * MILLISECOND)
/* The date of a meter's first value is corrected once two more have come. */
#define HINDSIGHT (2500 * MILLISECOND)
#define DATED_POINTS 3
#define OPEN_POINTS 32
#define PATIENCE SECOND
/* NVML takes seconds to wake GPUs that are not in persistence mode. */
#define DRIVER_PATIENCE (10 * SECOND)
#define POWER_WINDOW (600 * MILLISECOND)

struct node *measure_open_node(const struct config *config, struct errmsg *err)
{
    struct node *node = node_open(config, mono_us(), err);

    if (node)
        node_await_meters(node, DRIVER_PATIENCE);
    return node;
}

/* The time that all CPUs have been busy since boot, or 0. */
static int64_t machine_cpu_us(void)
{
    enum { IDLE = 3, IO_WAIT = 4, STEAL = 7 };
    char text[256];
    const char *cursor = text + strlen("cpu");
    uint64_t busy = 0;
    uint64_t ticks;

    if (file_read("/proc/stat", text, sizeof text) < (ssize_t)strlen("cpu"))
        return 0;
    for (int field = 0; field < STEAL; field++) {
        cursor += strspn(cursor, " ");
        if (scan_u64(&cursor, &ticks) && field != IDLE && field != IO_WAIT)
            busy += ticks;
    }
    return (int64_t)busy * (SECOND / sysconf(_SC_CLK_TCK));
}

/* Whether a working meter may yet show `points` points, the last of them at `at` or later. */
static bool awaits_a_meter(const struct node *node, int64_t since, int64_t at, size_t points)
{
    for (int i = 0; i < node->ledger->meter_count; i++) {
        const struct meter *meter = &node->ledger->meters[i];
        const struct point *last = series_last(&meter->energy);

        if (meter->info.estimated || node->meters[i].failing ||
            mono_us() - since > PATIENCE + meter->info.update_us + meter->info.delay_us)
            continue;
        if (!last || last->at < at || (meter->energy.count < points && !meter->info.update_us))
            return true;
    }
    return false;
}

/* Reads the meters until they have passed `at`, and returns the time of the last read. */
static int64_t read_past(struct node *node, int64_t at, size_t points)
{
    int64_t since = mono_us();
    int64_t now = node_read_meters(node);

    while (awaits_a_meter(node, since, at, points)) {
        sleep_us(EAGER_PERIOD);
        now = node_read_meters(node);
    }
    return now;
}

static void schedule(struct measure *measure, int64_t now)
{
    int64_t period = measure->interval;

    if (!period)
        period = MIN(MAX((now - measure->job->start) / PERIODS_IN_A_RUN, EAGER_PERIOD), SECOND);
    if (measure->node->ledger->meters[0].info.estimated)
        period = BOOKING_PERIOD;
    period = MAX(MIN(period, node_safe_gap(measure->node) / 4), MILLISECOND);
    measure->sample_at += period;
    if (measure->sample_at <= now)
        measure->sample_at = now + period;
}

void measure_start(struct measure *measure, struct node *node, int64_t interval)
{
    struct ledger *ledger = node->ledger;

    *measure =
        (struct measure){.node = node, .interval = interval, .first_cpu_us = machine_cpu_us()};
    read_past(node, INT64_MIN, 1);
    measure->sample_at = measure->booked_at = mono_us();
    measure->job = ledger_start_job(ledger, measure->booked_at);
    measure->job->cpus = ledger->shape.cores * ledger->shape.threads;
    measure->step = ledger_start_step(ledger, measure->job, measure->booked_at, true);
    schedule(measure, measure->booked_at);
}

static void note_load(struct measure *measure, int64_t now)
{
    ledger_note_cpu(measure->step, now, machine_cpu_us() - measure->first_cpu_us);
}

/* Only the job's total is wanted, so all that the ledger would hand on is dropped. */
static void book(struct measure *measure, const struct closing *closing)
{
    struct ledger *ledger = measure->node->ledger;

    ledger_note_sample(ledger, closing->now);
    for (;;) {
        int64_t stop = measure->job_control ? job_control_boundary(measure->job_control) : NEVER;
        struct closing stage = closing_up_to(closing, stop);

        while (ledger_advance(ledger, &stage) == ADVANCE_NEW_QUARTER)
            ledger->tally = (struct node_tally){0};
        if (ledger->closed < stop)
            break;
        job_control_note_closed(measure->job_control);
    }
    timeline_forget(&measure->job->timeline);
    measure->booked_at = closing->now;
}

/* Fast meters need less, and the points that they keep stay few at any pace. */
static int64_t settled_until(const struct ledger *ledger, int64_t now)
{
    int64_t until = now - BOOKING_PERIOD;

    for (int i = 0; i < ledger->meter_count; i++) {
        const struct series *energy = &ledger->meters[i].energy;

        until =
            MIN(until,
                energy->count > OPEN_POINTS ? energy->points[energy->count - OPEN_POINTS].at : 0);
    }
    return MAX(until, now - HINDSIGHT);
}

void measure_sample(struct measure *measure)
{
    int64_t now = node_read_meters(measure->node);

    bool steers = measure->job_control && now >= job_control_due(measure->job_control);

    if (steers || now - measure->booked_at >= BOOKING_PERIOD) {
        note_load(measure, now);
        book(measure,
             &(struct closing){.now = now, .until = settled_until(measure->node->ledger, now)});
    }
    if (steers) {
        measure->wall_offset = follow_wall_clock(measure->wall_offset);
        job_control_step(measure->job_control, now, measure->wall_offset);
        json_decref(job_control_take_log(measure->job_control));
    }
    schedule(measure, now);
    if (measure->job_control)
        measure->sample_at = MIN(measure->sample_at, job_control_due(measure->job_control));
}

const struct tally *measure_end(struct measure *measure)
{
    int64_t end = mono_us();

    if (measure->job_control)
        job_control_stop(measure->job_control, NULL, false);
    note_load(measure, end);
    ledger_end_job(measure->node->ledger, measure->job, end);

    int64_t now = read_past(measure->node, end, DATED_POINTS);

    book(measure, &(struct closing){.now = now, .urgent = end, .force = true});
    return &measure->job->total;
}

/* Over the latest stretch without a gap, less its first value, whose age may not be known. */
static double mean_watts(const struct series *energy)
{
    size_t first = energy->count;

    while (first > 0 && !energy->points[first - 1].after_gap)
        first--;
    if (first + 1 >= energy->count)
        return NAN;

    const struct point *from = &energy->points[first];
    const struct point *to = series_last(energy);

    return (double)(to->value - from->value) / (double)(to->at - from->at);
}

/* The sensor's clock is still being aligned to the host's in so short a time, which squeezes the
 * series. Its own stamps need no aligning. NAN if it has none, or the counter was interrupted. */
static double stamped_watts(const struct meter *meter, const struct counter_mark *from)
{
    const struct counter_mark *to = &meter->counter.trusted;

    if (!from->stamp || to->stamp <= from->stamp || to->epoch != from->epoch ||
        to->raw_uj <= from->raw_uj)
        return NAN;
    for (size_t i = 1; i < meter->energy.count; i++) {
        if (meter->energy.points[i].after_gap || meter->energy.points[i].integrated)
            return NAN;
    }
    return MAX((double)(to->raw_uj - from->raw_uj) / (double)(to->stamp - from->stamp) -
                   meter->info.offset_w,
               0);
}

void measure_power(struct node *node, double watts[MOST_METERS])
{
    struct counter_mark first[MOST_METERS] = {0};

    node_read_meters(node);
    for (int i = 0; i < node->ledger->meter_count; i++)
        first[i] = node->ledger->meters[i].counter.trusted;
    read_past(node, mono_us() + POWER_WINDOW, DATED_POINTS);
    for (int i = 0; i < node->ledger->meter_count; i++) {
        const struct meter *meter = &node->ledger->meters[i];
        const struct reading *reading = &node->meters[i].reading;

        watts[i] = stamped_watts(meter, &first[i]);
        if (isnan(watts[i]))
            watts[i] = mean_watts(&meter->energy);
        if (isnan(watts[i]) && reading->has_power && reading->watts > 0)
            watts[i] = reading->watts - meter->info.offset_w;
        if (node->meters[i].failing)
            watts[i] = NAN;
    }
}
