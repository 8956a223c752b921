#include "accounting/ledger/timing.h"

#include "common/clock.h"
#include "common/util.h"

/* Two crystals differ by less than one part in this many. */
#define DRIFT_PARTS 5000
/* The time that a driver may take to show a value that the sensor has stamped. */
#define STAMP_TRANSIT (20 * MILLISECOND)
/* Fewer late stamps in a row are put down to the host. */
#define LATE_STAMPS 3

/* A counter that sticks now and then must not pass for a slow one. */
#define EVIDENCE_NEEDED 4
#define MOST_UNREPEATED 2
#define PERIOD_MEMORY 64
#define PHASE_MEMORY 8

/* A read is never earlier than the value that it shows, so the smallest difference between the
 * clocks is the truest. It may creep up, in case the sensor's clock is the slower one. */
static void align(struct sensor_clock *clock, int64_t stamp, int64_t at)
{
    clock->offset = MIN(at - stamp, clock->offset + (stamp - clock->stamp) / DRIFT_PARTS);

    int64_t age = at - stamp - clock->offset;

    if (age <= at - clock->read_at + STAMP_TRANSIT) {
        clock->late = 0;
        return;
    }
    /* A value that old would have shown in the read before: the clock has lost time. */
    clock->least_age = clock->late ? MIN(clock->least_age, age) : age;
    if (++clock->late == LATE_STAMPS) {
        clock->offset += clock->least_age;
        clock->late = 0;
    }
}

int64_t sensor_clock_place(struct sensor_clock *clock, int64_t stamp, int64_t at)
{
    if (!clock->stamp || stamp < clock->stamp) {
        clock->offset = at - stamp;
        clock->late = 0;
    } else if (stamp > clock->stamp) {
        align(clock, stamp, at);
    }
    clock->stamp = stamp;
    clock->read_at = at;
    return MIN(stamp + clock->offset, at);
}

void cadence_repeat(struct cadence *cadence, int64_t at)
{
    cadence->read_at = at;
    cadence->repeats++;
}

int64_t cadence_period(const struct cadence *cadence)
{
    return cadence->evidence >= EVIDENCE_NEEDED ? cadence->period_ns / 1000 : 0;
}

/* The errors of successive intervals cancel, so their mean is far finer than the polling. */
static void learn_period(struct cadence *cadence, int64_t elapsed, int64_t poll)
{
    int64_t period = cadence->period_ns / 1000;

    if (period == 0 || elapsed + 2 * poll < period * 3 / 4) {
        cadence->period_ns = elapsed * 1000;
        cadence->changes = 1;
        return;
    }
    if (elapsed > period * 3 / 2 + poll)
        elapsed /= (elapsed + period / 2) / period;
    cadence->changes = MIN(cadence->changes + 1, PERIOD_MEMORY);
    cadence->period_ns += (elapsed * 1000 - cadence->period_ns) / cadence->changes;
}

/* The update lies between two reads, and within one period of the later. The rhythm says where. */
static int64_t follow_rhythm(const struct cadence *cadence, int64_t at, int64_t period)
{
    int64_t earliest = MAX(cadence->read_at, at - period);
    int64_t middle = earliest + (at - earliest) / 2;
    int64_t updates = MAX((middle - cadence->updated_at + period / 2) / period, 1);
    int64_t due = cadence->updated_at + updates * period;

    return MIN(MAX(due + (middle - due) / PHASE_MEMORY, earliest), at);
}

int64_t cadence_change(struct cadence *cadence, int64_t at, int64_t update_us)
{
    int64_t poll = MAX(at - cadence->read_at, 0);
    int64_t period = cadence_period(cadence);

    cadence->unrepeated = cadence->repeats ? 0 : cadence->unrepeated + 1;
    if (cadence->unrepeated > MOST_UNREPEATED)
        cadence->evidence = 0;
    if (cadence->evidence == 0)
        cadence->period_ns = 0;
    else if (at - cadence->changed_at > cadence->polls[0] / 2 && (period == 0 || poll < period))
        learn_period(cadence, at - cadence->changed_at, poll);
    if (cadence->repeats)
        cadence->evidence = MIN(cadence->evidence + 1, EVIDENCE_NEEDED);

    period = cadence_period(cadence);
    cadence->updated_at =
        period ? follow_rhythm(cadence, at, period) : at - MIN(update_us, poll) / 2;
    cadence->changed_at = cadence->read_at = at;
    cadence->polls[2] = cadence->polls[1];
    cadence->polls[1] = cadence->polls[0];
    cadence->polls[0] = poll;
    cadence->repeats = 0;
    return cadence->updated_at;
}
