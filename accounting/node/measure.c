#include "accounting/node/measure.h"

#include "common/util.h"

#include <math.h>
#include <unistd.h>

/* An update is dated to within one period, so this keeps that error at 0.2% of the time. */
#define PERIODS_IN_A_RUN 500
#define EAGER_PERIOD (5 * MILLISECOND)
#define WAKE_PERIOD (50 * MILLISECOND)
#define DATED_POINTS 3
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
        now = node_read_meters_sparingly(node);
    }
    return now;
}

/* Only the job's total is wanted, so all that the ledger would hand on is dropped. */
static void drop_tally(void *ledger)
{
    ((struct ledger *)ledger)->tally = (struct node_tally){0};
}

void measure_start(struct measure *measure, struct node *node, const struct module *const *modules,
                   int64_t interval, const struct job_event *flags)
{
    struct loop *loop = &measure->loop;
    struct job_event event = flags ? *flags : job_event_new(JOB_START, 0);

    *measure = (struct measure){.loop = {.node = node,
                                         .is_local = true,
                                         .period_is_fixed = interval > 0,
                                         .at_quarter_hour = drop_tally,
                                         .owner = node->ledger},
                                .interval = interval};
    loop_open(loop, &system_clock, modules, NULL);
    read_past(node, INT64_MIN, 1);
    event.at = event.wall = mono_us();
    event.boot = (char *)boot_id();
    event.identity.job_id = getpid();
    event.identity.cpus = (int64_t)node->ledger->shape.cores * node->ledger->shape.threads;
    loop_take_event(loop, &event);
    event.kind = STEP_START;
    event.step = STEP_BATCH;
    loop_take_event(loop, &event);
    measure->job = TAILQ_FIRST(&loop->jobs.all);
    measure_turn(measure);
}

int64_t measure_turn(struct measure *measure)
{
    struct loop *loop = &measure->loop;
    int64_t now = mono_us();
    int64_t growing = (now - measure->job->held->start) / PERIODS_IN_A_RUN;

    loop->period = loop->node->ledger->meters[0].info.estimated ? LOCAL_WATCH_PERIOD
                   : measure->interval                          ? measure->interval
                                       : MIN(MAX(growing, EAGER_PERIOD), SECOND);
    /* The caller waits for signals and not for descriptors, so those are looked at in passing. */
    if (now >= measure->wake_at) {
        loop_wake(loop);
        measure->wake_at = now + WAKE_PERIOD;
    }
    timeline_forget(&measure->job->held->timeline);
    return MIN(loop_turn(loop), measure->wake_at);
}

void measure_end(struct measure *measure, struct tally *used, json_t *lists)
{
    struct loop *loop = &measure->loop;
    int64_t end = mono_us();

    jobs_watch(&loop->jobs, end);
    job_end(&loop->jobs, measure->job, end);

    int64_t now = read_past(loop->node, end, DATED_POINTS);

    ledger_note_sample(loop->node->ledger, now);
    loop_book(loop, &(struct closing){.now = now,
                                      .until = now,
                                      .urgent = end,
                                      .wall_offset = loop->wall_offset,
                                      .force = true});
    *used = measure->job->held->total;
    tally_add(used, &measure->job->held->late);
    measure->began_at = measure->job->held->start;
    if (lists)
        job_record(&loop->jobs, measure->job, lists);
    loop_close(loop);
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
