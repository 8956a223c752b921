#include "accounting/ledger/counter.h"

#include "common/clock.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

/* Turbo can pass a meter's ceiling for a while, but not several times over. */
#define IMPOSSIBLE_FACTOR 4
/* A counter that updates slowly shows up to this much more time than passed between two reads. */
#define UPDATE_SLACK SECOND
/* Longer than one update, and shorter than the ledger waits for a meter. */
#define STALE_AFTER (1500 * MILLISECOND)
#define STALE_READS 2
/* No device idles at less than this share of its power. */
#define LEAST_SHARE 0.05
/* Power is taken as linear across a silence this long, or a few times the usual spacing. */
#define SHORT_SILENCE (5 * SECOND)
#define SILENT_SPACINGS 3
#define SPACING_MEMORY 16
/* A larger stamp is a filler such as all ones, and would overflow the sums. */
#define LARGEST_STAMP (INT64_MAX / 4)

/* One call's arguments. */
struct update {
    struct counter *counter;
    const struct meter_info *meter;
    struct series *energy;
};

int64_t counter_safe_gap(const struct meter_info *meter)
{
    return meter->range_uj ? (int64_t)((double)meter->range_uj / meter->ceiling_w) : NEVER;
}

static int64_t longest_silence(const struct update *update)
{
    int64_t spacing = update->counter->power.spacing;

    if (update->counter->longest_silence)
        return update->counter->longest_silence;
    if (spacing == 0)
        spacing = MINUTE / SILENT_SPACINGS;
    return MAX(SHORT_SILENCE, SILENT_SPACINGS * MAX(spacing, update->meter->update_us));
}

/* Returns whether the figure is one that the hardware can draw. */
static bool note_power(const struct update *update, double watts, int64_t at)
{
    struct power_integral *power = &update->counter->power;
    int64_t time = at - power->last.at;
    int64_t limit = longest_silence(update);

    if (!(watts > 0 && watts <= IMPOSSIBLE_FACTOR * update->meter->ceiling_w))
        return false;
    if (power->last.stretch && time <= 0)
        return false;

    int64_t microwatts = llround(watts * 1e6);

    if (power->last.stretch && time <= limit) {
        power->last.integral_uj +=
            llround((double)(power->microwatts + microwatts) / 2e6 * (double)time);
        power->spacing = MAX(time, power->spacing - power->spacing / SPACING_MEMORY);
    } else {
        /* If this is the new spacing and no outage, the next readings will be joined. */
        if (power->last.stretch)
            power->spacing = MIN(time, limit);
        power->last.stretch++;
        power->last.integral_uj = 0;
        power->since = at;
    }
    power->last.at = at;
    power->microwatts = microwatts;
    return true;
}

/* For a time near the last power reading. */
static struct counter_moment moment_at(const struct update *update, int64_t at)
{
    const struct power_integral *power = &update->counter->power;
    int64_t ahead = at - power->last.at;

    if (ahead > longest_silence(update))
        return (struct counter_moment){.at = at};
    return (struct counter_moment){at, power->last.stretch,
                                   power->last.integral_uj +
                                       llround((double)power->microwatts / 1e6 * (double)ahead)};
}

/* A coarse counter can gain less than the offset in one interval, and makes it up in the next. */
static int64_t less_offset(const struct update *update, int64_t gain, int64_t time)
{
    struct counter *counter = update->counter;
    double offset_w = update->meter->offset_w;

    gain -= llround(offset_w * (double)MAX(time, 0)) + counter->owed_uj;
    counter->owed_uj = MAX(MIN(-gain, (int64_t)(offset_w * SECOND)), 0);
    return MAX(gain, 0);
}

enum origin { FROM_GAP, FROM_COUNTER, FROM_POWER };

static void extend(const struct update *update, const struct counter_moment *to, int64_t gain,
                   enum origin origin)
{
    int64_t total = series_last(update->energy) ? series_last(update->energy)->value : 0;
    int64_t at = to->at - MAX(update->meter->delay_us, 0);

    if (origin != FROM_GAP)
        total += less_offset(update, gain, to->at - update->counter->end.at);
    if (origin == FROM_POWER)
        series_add_integrated(update->energy, at, total);
    else
        series_add(update->energy, at, total, origin == FROM_GAP);
    update->counter->end = *to;
}

/* Brings the series up to a moment without the counter: by power as far as that is known. */
static void extend_by_power(const struct update *update, const struct counter_moment *to)
{
    const struct power_integral *power = &update->counter->power;
    const struct counter_moment *end = &update->counter->end;

    if (to->stretch && to->stretch != end->stretch && to->stretch == power->last.stretch &&
        power->since < to->at && power->since > end->at && update->energy->count > 0)
        extend(update, &(struct counter_moment){power->since, to->stretch, 0}, 0, FROM_GAP);
    if (to->stretch && to->stretch == end->stretch)
        extend(update, to, to->integral_uj - end->integral_uj, FROM_POWER);
    else
        extend(update, to, 0, FROM_GAP);
}

/* The energy from one mark to a later one, or -1 if the counter cannot have gone that way. */
static int64_t energy_between(const struct meter_info *meter, const struct counter_mark *from,
                              const struct counter_mark *to, int64_t repeated_at)
{
    int64_t time = MAX(to->moment.at - from->moment.at, 0);
    /* A counter that was seen to wait for its next update hid no wrap meanwhile. One that stood
     * for longer is stale, and may have. */
    int64_t waited =
        repeated_at == NEVER ? 0 : MIN(MAX(repeated_at - from->moment.at, 0), STALE_AFTER);
    uint64_t gain = to->raw_uj - from->raw_uj;

    if (!from->set || from->epoch != to->epoch || time - waited > counter_safe_gap(meter))
        return -1;
    if (to->raw_uj < from->raw_uj) {
        if (meter->range_uj < from->raw_uj)
            return -1;
        gain += meter->range_uj;
    }
    time += UPDATE_SLACK + meter->update_us;
    if ((double)gain > IMPOSSIBLE_FACTOR * meter->ceiling_w * (double)time)
        return -1;
    return (int64_t)gain;
}

/* Makes the interval that ends at point `index` last `time`, if it is the first after a gap. Its
 * first value was already old when it was read, and would otherwise make a spike. */
static void widen_first_interval(const struct update *update, size_t index, int64_t time)
{
    struct point *to = &update->energy->points[index];
    struct point *from = to - 1;

    if (!from->after_gap || to->after_gap || to->integrated ||
        time - (to->at - from->at) > UPDATE_SLACK + update->meter->update_us)
        return;
    from->at = MIN(from->at, to->at - time);
    if (index > 1)
        from->at = MAX(from->at, from[-1].at + 1);
}

static void date_first_value(const struct update *update, const struct counter_mark *mark,
                             bool repeated)
{
    const struct counter_mark *before = &update->counter->trusted;
    size_t count = update->energy->count;
    const struct point *last = series_last(update->energy);

    if (count >= 2 && before->stamp && mark->stamp) {
        widen_first_interval(update, count - 1, mark->stamp - before->stamp);
    } else if (count >= 3 && repeated && last->value > last[-1].value) {
        /* The second interval is one whole update, and the first cannot have been less. */
        int64_t time = last->at - last[-1].at;
        double share =
            (double)(last[-1].value - last[-2].value) / (double)(last->value - last[-1].value);

        if (time <= UPDATE_SLACK + update->meter->update_us)
            widen_first_interval(update, count - 2, (int64_t)((double)time * MIN(share, 1)));
    }
}

/* A read after a pause shows a value of unknown age. If reads then come thick and fast, the next
 * two values tell the time between updates, and so when that one was taken. */
static void date_value_after_pause(const struct cadence *cadence, struct series *energy)
{
    /* The time up to the second point may be booked already, so the first two stay. */
    if (energy->count < 5)
        return;

    struct point *lone = &energy->points[energy->count - 3];
    int64_t update = lone[2].at - lone[1].at;
    int64_t taken = lone[1].at - update;

    for (int i = 0; i < 3; i++) {
        if (lone[i].after_gap || lone[i].integrated)
            return;
    }
    if (update > UPDATE_SLACK / 4 || llabs(taken - lone->at) > update * 3 / 2 ||
        2 * cadence->polls[2] <= update || 3 * MAX(cadence->polls[0], cadence->polls[1]) > update)
        return;
    /* The value before it may have been dated late as well. */
    if (energy->count > 5 && !lone[-1].integrated)
        lone[-1].at = MIN(lone[-1].at, MAX(taken - update, lone[-2].at + update));
    if (taken - lone[-1].at >= update / 2)
        lone->at = taken;
}

static void trust(struct counter *counter, const struct counter_mark *mark)
{
    counter->trusted = *mark;
    counter->doubted.set = false;
    counter->integrating = false;
    counter->stalls = 0;
}

/* Whether a counter that stood still has gone on from where it stopped, without what it missed. */
static bool slept(const struct update *update, const struct counter_mark *mark, int64_t gain,
                  int64_t repeated_at)
{
    const struct counter *counter = update->counter;
    int64_t time = mark->moment.at - counter->trusted.moment.at;

    return repeated_at < mark->moment.at &&
           repeated_at - counter->trusted.moment.at > STALE_AFTER + 2 * update->meter->update_us &&
           (double)gain < LEAST_SHARE * (double)counter->microwatts / 1e6 * (double)time;
}

/* `repeated_at` is the time of the read before, if that showed no change; else NEVER. */
static void take_new_value(const struct update *update, const struct counter_mark *mark,
                           int64_t repeated_at)
{
    struct counter *counter = update->counter;
    const struct counter_mark doubted = counter->doubted;

    /* Whatever a counter gained while it was stale is in the series already. */
    if (counter->integrating && mark->moment.at <= counter->end.at) {
        counter->trusted = *mark;
        return;
    }
    if (counter->integrating || !counter->trusted.set) {
        extend_by_power(update, &mark->moment);
        trust(counter, mark);
        return;
    }

    int64_t gain = energy_between(update->meter, &counter->trusted, mark, repeated_at);

    if (gain < 0) {
        gain = energy_between(update->meter, &doubted, mark, repeated_at);
        if (gain < 0) {
            counter->doubted = *mark;
            return;
        }
        extend_by_power(update, &doubted.moment);
        trust(counter, &doubted);
    } else if (slept(update, mark, gain, repeated_at)) {
        extend(update, &(struct counter_moment){.at = repeated_at}, 0, FROM_GAP);
    }
    counter->microwatts =
        llround(MIN((double)gain / (double)MAX(mark->moment.at - counter->end.at, 1),
                    update->meter->ceiling_w) *
                1e6);
    extend(update, &mark->moment, gain, FROM_COUNTER);
    date_first_value(update, mark, repeated_at != NEVER);
    if (repeated_at != NEVER && !mark->stamp)
        date_value_after_pause(&counter->cadence, update->energy);
    trust(counter, mark);
}

static bool repeats(const struct counter_mark *old, const struct reading *reading)
{
    return old->set && old->raw_uj == reading->raw_uj && old->epoch == reading->epoch;
}

/* `stamp` is 0 unless it is new, and `taken` is its host time. */
static void note_energy(const struct update *update, const struct reading *reading, int64_t stamp,
                        int64_t taken, int64_t at)
{
    struct counter *counter = update->counter;
    int64_t repeated_at = counter->cadence.repeats ? counter->cadence.read_at : NEVER;

    if (repeats(&counter->trusted, reading) || repeats(&counter->doubted, reading)) {
        cadence_repeat(&counter->cadence, at);
        return;
    }

    int64_t guess = at;

    if (counter->trusted.set)
        guess = cadence_change(&counter->cadence, at, update->meter->update_us);
    else
        counter->cadence.read_at = at;

    const struct counter_mark mark = {true, reading->raw_uj, reading->epoch, stamp,
                                      moment_at(update, stamp ? taken : guess)};

    take_new_value(update, &mark, repeated_at);
}

static bool is_stale(const struct update *update, int64_t at)
{
    const struct counter *counter = update->counter;
    int64_t period = MAX(update->meter->update_us, cadence_period(&counter->cadence));
    /* After a silence, the counter gets its chance to bridge it. */
    int64_t since = MAX(counter->end.at, counter->power.since);

    return !counter->trusted.set ||
           (counter->stalls >= STALE_READS && at - since > STALE_AFTER + period * 3 / 2);
}

void counter_update(struct counter *counter, const struct meter_info *meter,
                    const struct reading *reading, int64_t at, struct series *energy)
{
    const struct update update = {counter, meter, energy};
    bool stamped = reading->stamp_us > 0 && reading->stamp_us < LARGEST_STAMP;
    int64_t stamp = stamped && reading->stamp_us != counter->clock.stamp ? reading->stamp_us : 0;
    int64_t taken = stamped ? sensor_clock_place(&counter->clock, reading->stamp_us, at) : at;
    bool has_power = reading->has_power;

    /* Beside a counter, the stamp is the counter's, and freezes with it. */
    if (reading->has_energy || counter->trusted.set)
        has_power = has_power && note_power(&update, reading->watts, at);
    else
        has_power = has_power && (stamp || !stamped) && note_power(&update, reading->watts, taken);

    counter->stalls++;
    if (reading->has_energy)
        note_energy(&update, reading, stamp, taken, at);
    if (has_power && (counter->integrating || is_stale(&update, at))) {
        counter->integrating = true;
        extend_by_power(&update, &counter->power.last);
    }
}
