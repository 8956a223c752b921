#include "accounting/ledger/nesting.h"

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/split.h"
#include "common/util.h"

/* How long a part may run ahead of its whole before the excess is taken for sensor error. */
#define LONGEST_LEAD (2 * SECOND)

double nesting_model_watts(const struct ledger *ledger, double load)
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
    return (int64_t)(nesting_model_watts(ledger, load / MAX(ledger->estimate.threads, 1)) *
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

static bool has_finer_part(const struct ledger *ledger, int index, int64_t from)
{
    for (EACH_OF(part, ledger->meters, ledger->meter_count)) {
        if (part->info.parent == index && series_knows(&part->energy, from) &&
            !bridging_is_coarse(part, from))
            return true;
    }
    return false;
}

/* Between readings that are far apart, nothing says when the energy was drawn. The meters around
 * and inside this one may know better, and so may the jobs' activity. */
static bool has_reading(const struct ledger *ledger, const struct nesting *out, int index,
                        int64_t from)
{
    const struct meter *meter = &ledger->meters[index];
    int container = container_of(ledger, out, index);

    if (meter->doubt.is_unusable || meter->gap.is_open || !series_knows(&meter->energy, from))
        return false;
    if (!bridging_is_coarse(meter, from))
        return true;
    if (container >= 0)
        return bridging_is_coarse(&ledger->meters[container], from);
    return meter->doubt.reason[0] || meter->counter.integrating ||
           !(bridging_spans_jobs(ledger, meter, from) || has_finer_part(ledger, index, from));
}

static void read_meter(struct meter *meter, int64_t from, int64_t to, struct portion *portion)
{
    const struct series *energy = &meter->energy;
    int64_t before = series_at(energy, from);

    portion->is_unsure = meter->doubt.reason[0];
    portion->integrated = series_is_integrated(energy, from);
    if (meter->agreement.disagrees && !portion->integrated) {
        const struct series *power = &meter->microwatts;

        portion->known = power->count > 0 && from - series_last(power)->at <= LONGEST_LEAD;
        portion->integrated = true;
        portion->gross_uj = (int64_t)((double)(series_at(power, from) + series_at(power, to)) /
                                      2e6 * (double)(to - from) * portion->known);
    } else if (meter->info.parent < 0) {
        before = MAX(before, meter->booked_uj);
        meter->booked_uj = MAX(before, series_at(energy, to));
        portion->gross_uj = meter->booked_uj - before;
    } else {
        portion->gross_uj = series_at(energy, to) - before;
    }
}

static void read_meters(struct ledger *ledger, int64_t from, int64_t to, double load,
                        struct nesting *out)
{
    bool complete = true;
    int known = 0;

    for (int i = 0; i < ledger->meter_count; i++) {
        struct meter *meter = &ledger->meters[i];
        struct portion *portion = &out->portions[i];
        int container = container_of(ledger, out, i);

        *portion = (struct portion){
            .known = meter->info.estimated || has_reading(ledger, out, i, from),
            .estimated = meter->info.estimated,
        };
        if (meter->info.estimated)
            portion->gross_uj = estimate_uj(ledger, from, to, load);
        else if (portion->known)
            read_meter(meter, from, to, portion);
        portion->is_unsure |=
            meter->info.parent >= 0 && ledger->meters[meter->info.parent].doubt.is_below_parts;
        if (portion->known && portion->is_unsure && container >= 0) {
            out->portions[container].is_unsure = true;
        } else if (!portion->known && container < 0) {
            bridging_open(ledger, meter, from);
            portion->is_in_gap = meter->gap.is_open;
        } else if (!portion->known && meter->info.component == COMPONENT_CPU &&
                   !nesting_is_host(&ledger->meters[container].info)) {
            out->portions[container].hides_cores = true;
        }
        known += portion->known;
        complete &= portion->known || meter->info.parent >= 0;
        out->whole_node |= portion->known && meter->info.component == COMPONENT_OTHER &&
                           !(portion->estimated && ledger->estimate.parts_only);
    }
    out->silent = ledger->meter_count - known;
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

int nesting_outermost(const struct ledger *ledger, int index)
{
    while (ledger->meters[index].info.parent >= 0)
        index = ledger->meters[index].info.parent;
    return index;
}

double nesting_own_floor_w(const struct ledger *ledger, int index)
{
    double watts = ledger->meters[index].floor.watts;

    for (EACH_OF(meter, ledger->meters, ledger->meter_count))
        watts -= meter->info.parent == index ? meter->floor.watts : 0;
    return MAX(watts, 0);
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
    bool hides_part[MOST_METERS] = {out->hidden.may_work};

    for (int i = ledger->meter_count - 1; i >= 0; i--) {
        struct meter *meter = &ledger->meters[i];

        if (!out->portions[i].known && meter->info.parent >= 0)
            hides_part[meter->info.parent] = true;
        if (out->portions[i].known && !out->portions[i].is_unsure && !hides_part[i] &&
            follows_load(&meter->info))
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

/* A node whose CPUs' meters are all doubted is like one that has none. */
static bool doubts_all_cpus(const struct ledger *ledger, const struct nesting *out)
{
    bool doubts = false;

    for (int i = 0; i < ledger->meter_count; i++) {
        const struct meter *meter = &ledger->meters[i];

        if (meter->info.component == COMPONENT_MEM ||
            (!nesting_is_host(&meter->info) && !meter->info.has_cores))
            continue;
        if (out->portions[i].known)
            return false;
        doubts |= meter->doubt.is_unusable;
    }
    return doubts;
}

/* The silent meters get what the estimate shows beyond those that work, in proportion to their
 * floors. */
static bool guess_by_model(const struct ledger *ledger, const int *silent, size_t count,
                           int64_t missing_uj, int64_t *shares)
{
    double weights[MOST_METERS];

    if (missing_uj <= 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct meter *meter = &ledger->meters[silent[i]];

        weights[i] = meter->floor.known ? MAX(meter->floor.watts, 1.0) : 1;
        shares[i] = 0;
    }
    apportion(missing_uj, weights, count, shares);
    return true;
}

/* A gap that is known to be bridged needs no estimate, unless its beginning had one. */
static bool awaits_counter(const struct meter *meter, int64_t from)
{
    return meter->gap.is_open && !meter->gap.was_filled && series_knows(&meter->energy, from);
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
        else if (container_of(ledger, out, i) < 0 && !awaits_counter(&ledger->meters[i], from))
            silent[count++] = i;
    }
    if (count == 0)
        return;

    bool has_model = (ledger->estimate.fills_gaps && nesting_matches_estimate(ledger)) ||
                     doubts_all_cpus(ledger, out);

    if (!guess_by_gap_fill(ledger, silent, count, to - from, load, shares) &&
        !(has_model && guess_by_model(ledger, silent, count,
                                      estimate_uj(ledger, from, to, load) - shown_uj, shares)))
        return;
    for (size_t i = 0; i < count; i++) {
        struct portion *portion = &out->portions[silent[i]];

        portion->known = portion->estimated = true;
        portion->gross_uj = portion->own_uj = shares[i];
        ledger->meters[silent[i]].gap.was_filled = portion->is_in_gap;
        ledger->meters[nesting_outermost(ledger, silent[i])].filled_uj += shares[i];
        bridging_stand_in(ledger, silent[i], shares[i]);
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
    if (!(nesting_model_watts(ledger, load) > 0))
        return own_uj;
    return (int64_t)((double)own_uj * nesting_model_watts(ledger, 0) /
                     nesting_model_watts(ledger, load));
}

/* A floor is of all that a meter shows, so the baselines of the meters inside it come off. */
static void find_baselines(const struct ledger *ledger, int64_t from, int64_t to, double load,
                           struct nesting *out)
{
    int64_t inside_uj[MOST_METERS] = {out->hidden.portion.known ? out->hidden.portion.baseline_uj
                                                                : 0};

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

static void note_parts(const struct ledger *ledger, struct nesting *out)
{
    struct portion *whole = &out->portions[0];

    if (ledger->meter_count == 0 || ledger->meters[0].info.component != COMPONENT_OTHER)
        return;
    whole->has_gpus = out->hidden.portion.known;
    for (int i = 1; i < ledger->meter_count; i++) {
        const struct meter_info *part = &ledger->meters[i].info;

        whole->has_gpus |= out->portions[i].known && part->component == COMPONENT_GPU;
        whole->has_cpus |=
            out->portions[i].known && (part->component == COMPONENT_CPU || part->has_cores);
    }
    whole->hides_cores = whole->has_gpus && !whole->has_cpus;
}

void nesting_measure(struct ledger *ledger, const struct allocation *allocation, int64_t from,
                     int64_t to, struct nesting *out)
{
    doubt_meters(ledger, from);
    out->whole_node = false;
    out->late_uj = bridging_close(ledger, from);
    read_meters(ledger, from, to, allocation->load, out);
    for (int i = 0; i < ledger->meter_count; i++) {
        struct portion *portion = &out->portions[i];

        if (!portion->known)
            continue;
        fit_parts_into(ledger, i, to - from, out);
        /* If the silent meter around this one bridges its gap later, this much is not new. */
        if (ledger->meters[i].info.parent >= 0 && container_of(ledger, out, i) < 0) {
            ledger->meters[nesting_outermost(ledger, i)].booked_uj += portion->gross_uj;
            bridging_stand_in(ledger, ledger->meters[i].info.parent, portion->gross_uj);
        }
    }
    hidden_gpus_separate(ledger, allocation, from, to, out);
    note_parts(ledger, out);
    if (ledger->estimate.learns_meters)
        learn_meters(ledger, to - from, allocation->load, out);
    fill_gaps(ledger, from, to, allocation->load, out);
    find_baselines(ledger, from, to, allocation->load, out);
    /* What a doubted counter gains is never made up for. */
    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        if (meter->doubt.is_unusable || meter->agreement.disagrees) {
            meter->booked_uj = series_at(&meter->energy, to);
            meter->filled_uj = 0;
        }
    }
}
