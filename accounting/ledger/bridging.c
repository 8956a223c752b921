/* bridging.c - open a gap when a meter falls silent, and close it when its counter returns */
#include "accounting/ledger/nesting.h"

#include "accounting/ledger/split.h"
#include "common/util.h"

#define LEAST_SILENCE (5 * SECOND)

bool bridging_is_coarse(const struct meter *meter, int64_t at)
{
    const struct point *before = series_before(&meter->energy, at);

    return series_knows(&meter->energy, at) &&
           before[1].at - before->at >
               MAX(meter->counter.longest_silence, LEAST_SILENCE) + 2 * meter->info.update_us;
}

bool bridging_spans_jobs(const struct ledger *ledger, const struct meter *meter, int64_t at)
{
    int64_t from = at + SECOND;
    int64_t to = series_next_point(&meter->energy, at) - SECOND;
    int count = 0;

    for (EACH_LINKED(job, &ledger->jobs)) {
        if (job->start < to && job->end > from &&
            (++count > 1 || job->start > from || job->end < to))
            return true;
    }
    return false;
}

void bridging_open(const struct ledger *ledger, struct meter *meter, int64_t from)
{
    const struct point *last = series_before(&meter->energy, from);
    bool may_return =
        last && !meter->doubt.reason[0] && !meter->counter.integrating &&
        (series_knows(&meter->energy, from) || from - last->at <= counter_safe_gap(&meter->info));

    if (!may_return) {
        gap_clear(&meter->gap);
    } else if (!meter->gap.is_open) {
        meter->gap.is_open = true;
        meter->gap.from = from;
        /* The interval before may have taken the first moment of the time between two readings. */
        meter->gap.start_at =
            series_knows(&meter->energy, from) && from - last->at <= SECOND ? from : last->at;
        meter->gap.start_uj = series_at(&meter->energy, meter->gap.start_at);
        meter->gap.wall_offset = ledger->wall_offset;
    }
}

void bridging_stand_in(struct ledger *ledger, int index, int64_t uj)
{
    for (; index >= 0; index = ledger->meters[index].info.parent) {
        if (ledger->meters[index].gap.is_open)
            ledger->meters[index].gap.stood_in_uj += uj;
    }
}

/* What the parts showed during a gap is not on the counter, so booking starts anew after it. */
static void pass_gaps(struct meter *meter, int64_t from)
{
    const struct series *energy = &meter->energy;

    for (size_t i = 0; i < energy->count && energy->points[i].at <= from; i++) {
        if (energy->points[i].after_gap && energy->points[i].at > meter->gap_end) {
            meter->gap_end = energy->points[i].at;
            meter->booked_uj = series_at(energy, from);
        }
    }
}

static bool is_inside(const struct ledger *ledger, int index, int whole)
{
    while (index > whole)
        index = ledger->meters[index].info.parent;
    return index == whole;
}

/* A counter also shows the energy of the meters inside it that could not settle their own gaps.
 * They get what it has beyond its own floor, by their activity. */
static void settle(struct ledger *ledger, int whole, int64_t uj, bool is_exact)
{
    double weights[MOST_METERS] = {0};
    int64_t shares[MOST_METERS] = {0};
    int64_t beyond_uj = uj - (int64_t)(nesting_own_floor_w(ledger, whole) *
                                       (double)ledger->meters[whole].gap.time_us);
    bool has_silent = false;

    for (int i = whole + 1; i < ledger->meter_count; i++) {
        if (ledger->meters[i].gap.count > 0 && is_inside(ledger, i, whole)) {
            weights[i] = 1 + (double)gap_busy_us(&ledger->meters[i].gap);
            has_silent = true;
        }
    }
    if (has_silent)
        apportion(MAX(beyond_uj, 0), weights, (size_t)ledger->meter_count, shares);
    for (int i = whole + 1; i < ledger->meter_count; i++) {
        if (weights[i] > 0)
            gap_settle(ledger, i, shares[i], false);
        uj -= shares[i];
    }
    gap_settle(ledger, whole, uj, is_exact && !has_silent);
}

/* An outermost meter is booked by a mark that only moves on, so each joule on its counter enters
 * the ledger once, even if time was closed without it and its parts or an estimate stood in. */
static int64_t catch_up(struct meter *meter, int64_t from)
{
    int64_t late_uj = MAX(series_at(&meter->energy, from) - meter->booked_uj, 0);
    int64_t new_uj = MAX(late_uj - meter->filled_uj, 0);

    meter->booked_uj += late_uj;
    meter->filled_uj = 0;
    return new_uj;
}

/* For part of its silence, an inner meter may have been inside a working one, which booked that
 * time. Its counter then gives only a mean, so the claims wait for the meter around it if they can.
 */
static void settle_inside(struct ledger *ledger, int index, int64_t from)
{
    struct gap *gap = &ledger->meters[index].gap;
    struct meter *outermost = &ledger->meters[nesting_outermost(ledger, index)];
    int64_t gain_uj = series_at(&ledger->meters[index].energy, from) - gap->start_uj;
    bool is_whole = gap->from == gap->start_at && gap->time_us == from - gap->from;

    if (!is_whole && outermost->gap.is_open) {
        gap->is_open = false;
        return;
    }
    if (!is_whole)
        gain_uj =
            (int64_t)((double)gain_uj * (double)gap->time_us / (double)(from - gap->start_at));
    gain_uj = MAX(gain_uj - gap->stood_in_uj, 0);
    bridging_stand_in(ledger, index, gain_uj);
    outermost->booked_uj += outermost->gap.is_open ? gain_uj : 0;
    settle(ledger, index, gain_uj, is_whole);
}

int64_t bridging_close(struct ledger *ledger, int64_t from)
{
    int64_t unclaimed_uj = 0;

    for (int i = ledger->meter_count - 1; i >= 0; i--) {
        struct meter *meter = &ledger->meters[i];
        const struct point *last = series_before(&meter->energy, from);
        bool is_back = meter->gap.is_open && last && last->at > meter->gap.from;
        bool waits_in_vain = meter->gap.count > 0 && !meter->gap.is_open &&
                             !ledger->meters[nesting_outermost(ledger, i)].gap.is_open;

        pass_gaps(meter, from);
        if (meter->doubt.reason[0] || waits_in_vain ||
            (is_back && meter->gap_end > meter->gap.from))
            gap_clear(&meter->gap);
        else if (is_back && meter->info.parent >= 0)
            settle_inside(ledger, i, from);
        else if (is_back)
            settle(ledger, i, catch_up(meter, from), true);
        else if (!meter->gap.is_open && meter->info.parent < 0 &&
                 series_knows(&meter->energy, from))
            unclaimed_uj += catch_up(meter, from);
    }
    return unclaimed_uj;
}
