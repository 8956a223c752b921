#include "accounting/ledger/nesting.h"

#include "accounting/ledger/gpu_share.h"
#include "accounting/ledger/split.h"
#include "common/util.h"

/* How long a part may run ahead of its whole before the excess is taken for sensor error. */
#define LONGEST_LEAD (2 * SECOND)

static double watts_at(const struct ledger *ledger, double load)
{
    double place = MIN(MAX(load, 0), 1) * LOAD_STEPS;
    int below = MIN((int)place, LOAD_STEPS - 1);
    const double *watts = &ledger->load_watts[below];

    return watts[0] + (watts[1] - watts[0]) * (place - below);
}

static int64_t estimate_uj(const struct ledger *ledger, int64_t from, int64_t to, double load)
{
    const struct series *uj = &ledger->estimate.uj;

    if (series_knows(uj, from) && series_next_edge(uj, from) >= to)
        return series_at(uj, to) - series_at(uj, from);
    return (int64_t)(watts_at(ledger, load / MAX(ledger->estimate.threads, 1)) *
                     (double)(to - from));
}

bool nesting_is_host(const struct meter_info *meter)
{
    return meter->component != COMPONENT_GPU;
}

bool nesting_matches_estimate(const struct ledger *ledger)
{
    bool whole_node = false;
    bool has_cpu = false;

    for (int i = 0; i < ledger->meter_count; i++) {
        if (ledger->meters[i].info.has_cores)
            return false;
        whole_node |= ledger->meters[i].info.component == COMPONENT_OTHER;
        has_cpu |= ledger->meters[i].info.component == COMPONENT_CPU;
    }
    return ledger->estimate.parts_only ? has_cpu && !whole_node : whole_node;
}

/* The nearest meter with a reading that contains meter `index`, or -1. */
static int container_of(const struct ledger *ledger, const struct nesting *out, int index)
{
    do
        index = ledger->meters[index].info.parent;
    while (index >= 0 && !out->portions[index].known);
    return index;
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

/* An outermost meter is booked by a mark that only moves on, so each joule on its counter enters
 * the ledger once, even if time was closed without it and its parts stood in. */
static int64_t take_outermost(struct meter *meter, int64_t from, int64_t to, int64_t *late_uj)
{
    const struct series *energy = &meter->energy;
    int64_t before = series_at(energy, from);

    *late_uj += MAX(before - meter->booked_uj, 0);
    before = MAX(before, meter->booked_uj);
    meter->booked_uj = MAX(before, series_at(energy, to));
    return meter->booked_uj - before;
}

static void read_meters(struct ledger *ledger, int64_t from, int64_t to, double load,
                        struct nesting *out)
{
    bool complete = true;
    int known = 0;

    for (int i = 0; i < ledger->meter_count; i++) {
        struct meter *meter = &ledger->meters[i];
        struct portion *portion = &out->portions[i];
        bool outermost = meter->info.parent < 0;

        pass_gaps(meter, from);
        *portion = (struct portion){
            .known = meter->info.estimated || series_knows(&meter->energy, from),
            .estimated = meter->info.estimated,
            .integrated = series_is_integrated(&meter->energy, from),
        };
        if (meter->info.estimated) {
            portion->gross_uj = estimate_uj(ledger, from, to, load);
        } else if (portion->known && outermost) {
            int64_t late_uj = 0;

            portion->gross_uj = take_outermost(meter, from, to, &late_uj);
            /* What was estimated for the gap is not new when the counter bridges it. */
            out->late_uj += MAX(late_uj - meter->filled_uj, 0);
            meter->filled_uj = 0;
        } else if (portion->known) {
            portion->gross_uj = series_at(&meter->energy, to) - series_at(&meter->energy, from);
        }
        known += portion->known;
        complete &= portion->known || !outermost;
        out->whole_node |= portion->known && meter->info.component == COMPONENT_OTHER &&
                           !(portion->estimated && ledger->estimate.parts_only);
    }
    out->covered_us = complete ? to - from : (to - from) * known / ledger->meter_count;
}

/* Meters update at different moments and in coarse steps, so for a moment the parts can show more
 * than their whole. The whole stands, and the parts get the excess in the next intervals. */
static void fit_parts_into(struct ledger *ledger, int whole, int64_t time, struct nesting *out)
{
    double wanted[MOST_METERS] = {0};
    int64_t granted[MOST_METERS] = {0};
    int64_t sum = 0;

    for (int i = whole + 1; i < ledger->meter_count; i++) {
        if (out->portions[i].known && container_of(ledger, out, i) == whole) {
            int64_t want = out->portions[i].gross_uj + ledger->meters[i].owed_uj;

            wanted[i] = (double)want;
            sum += want;
        }
    }
    sum = MIN(sum, out->portions[whole].gross_uj);
    out->portions[whole].own_uj = out->portions[whole].gross_uj - sum;
    apportion(sum, wanted, (size_t)ledger->meter_count, granted);
    for (int i = whole + 1; i < ledger->meter_count; i++) {
        if (wanted[i] > 0) {
            double most = (double)out->portions[i].gross_uj / (double)time * LONGEST_LEAD;

            ledger->meters[i].owed_uj = (int64_t)MAX(MIN(wanted[i] - (double)granted[i], most), 0);
            out->portions[i].gross_uj = granted[i];
        }
    }
}

static int outermost_of(const struct ledger *ledger, int index)
{
    while (ledger->meters[index].info.parent >= 0)
        index = ledger->meters[index].info.parent;
    return index;
}

/* An APU's power does not follow the load of its cores. */
static bool follows_load(const struct meter_info *meter)
{
    return nesting_is_host(meter) && !meter->has_cores && !meter->estimated;
}

/* A meter's own share is what it seems only while all the meters inside it work. */
static void learn_meters(struct ledger *ledger, int64_t time, double load,
                         const struct nesting *out)
{
    bool hides_part[MOST_METERS] = {false};

    for (int i = ledger->meter_count - 1; i >= 0; i--) {
        struct meter *meter = &ledger->meters[i];

        if (!out->portions[i].known && meter->info.parent >= 0)
            hides_part[meter->info.parent] = true;
        if (out->portions[i].known && !hides_part[i] && follows_load(&meter->info))
            gap_fill_observe(&meter->gap_fill, load, out->portions[i].own_uj, time);
    }
}

/* Each silent meter gets what it used to show at this load. False unless all of them can. */
static bool guess_by_gap_fill(const struct ledger *ledger, const int *silent, size_t count,
                              int64_t time, double load, int64_t *shares)
{
    for (size_t i = 0; i < count; i++) {
        double watts;

        if (!gap_fill_watts(&ledger->meters[silent[i]].gap_fill, load, &watts))
            return false;
        shares[i] = (int64_t)(watts * (double)time);
    }
    return true;
}

/* The silent meters get what the calibrated estimate shows beyond those that work, in proportion
 * to their floors. */
static bool guess_by_model(const struct ledger *ledger, const int *silent, size_t count,
                           int64_t missing_uj, int64_t *shares)
{
    double weights[MOST_METERS];

    if (missing_uj <= 0 || !ledger->estimate.fills_gaps || !nesting_matches_estimate(ledger))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct meter *meter = &ledger->meters[silent[i]];

        weights[i] = meter->floor.known ? MAX(meter->floor.watts, 1.0) : 1;
        shares[i] = 0;
    }
    apportion(missing_uj, weights, count, shares);
    return true;
}

/* Estimates the host's energy that no meter shows. The time still counts as having no readings. */
static void fill_gaps(struct ledger *ledger, int64_t from, int64_t to, double load,
                      struct nesting *out)
{
    int64_t shares[MOST_METERS];
    int silent[MOST_METERS];
    size_t count = 0;
    int64_t shown_uj = 0;
    bool gpus_known = true;

    for (int i = 0; i < ledger->meter_count; i++) {
        if (!nesting_is_host(&ledger->meters[i].info))
            gpus_known &= out->portions[i].known;
        else if (out->portions[i].known)
            shown_uj += out->portions[i].own_uj;
        else if (container_of(ledger, out, i) < 0)
            silent[count++] = i;
    }
    if (count == 0 || !(guess_by_gap_fill(ledger, silent, count, to - from, load, shares) ||
                        guess_by_model(ledger, silent, count,
                                       estimate_uj(ledger, from, to, load) - shown_uj, shares)))
        return;
    for (size_t i = 0; i < count; i++) {
        out->portions[silent[i]] = (struct portion){
            .known = true, .estimated = true, .gross_uj = shares[i], .own_uj = shares[i]};
        ledger->meters[outermost_of(ledger, silent[i])].filled_uj += shares[i];
        out->whole_node |=
            gpus_known && ledger->meters[silent[i]].info.component == COMPONENT_OTHER;
    }
}

/* Until a meter's floor is known, its load tells what share of its energy is the baseline. */
static int64_t guess_baseline(const struct ledger *ledger, int index, int64_t from, int64_t to,
                              double load, int64_t own_uj)
{
    struct gpu_share gpus;

    if (ledger->meters[index].info.component == COMPONENT_GPU) {
        gpu_share_find(ledger, index, from, to, &gpus);
        load = gpu_share_load(&gpus, to - from);
    }
    if (!(watts_at(ledger, load) > 0))
        return own_uj;
    return (int64_t)((double)own_uj * watts_at(ledger, 0) / watts_at(ledger, load));
}

/* A floor is of all that a meter shows, so the baselines of the meters inside it come off. */
static void find_baselines(const struct ledger *ledger, int64_t from, int64_t to, double load,
                           struct nesting *out)
{
    int64_t inside_uj[MOST_METERS] = {0};

    for (int i = ledger->meter_count - 1; i >= 0; i--) {
        const struct floor *floor = &ledger->meters[i].floor;
        struct portion *portion = &out->portions[i];
        int container = container_of(ledger, out, i);

        if (!portion->known)
            continue;

        int64_t uj = floor->known ? (int64_t)(floor->watts * (double)(to - from)) - inside_uj[i]
                                  : guess_baseline(ledger, i, from, to, load, portion->own_uj);

        portion->baseline_uj = MAX(0, MIN(uj, portion->own_uj));
        if (container >= 0)
            inside_uj[container] += inside_uj[i] + portion->baseline_uj;
    }
}

void nesting_measure(struct ledger *ledger, int64_t from, int64_t to, double load,
                     struct nesting *out)
{
    out->whole_node = false;
    out->late_uj = 0;
    read_meters(ledger, from, to, load, out);
    for (int i = 0; i < ledger->meter_count; i++) {
        struct portion *portion = &out->portions[i];
        int container = container_of(ledger, out, i);

        if (!portion->known)
            continue;
        fit_parts_into(ledger, i, to - from, out);
        if (container >= 0)
            continue;
        /* If the silent meter around this one bridges its gap later, this much is not new. */
        if (ledger->meters[i].info.parent >= 0)
            ledger->meters[outermost_of(ledger, i)].booked_uj += portion->gross_uj;
    }
    if (ledger->estimate.learns_meters)
        learn_meters(ledger, to - from, load, out);
    fill_gaps(ledger, from, to, load, out);
    find_baselines(ledger, from, to, load, out);
}
