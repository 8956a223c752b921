#include "accounting/ledger/doubt.h"

#include "accounting/ledger/nesting.h"
#include "common/util.h"

#include <math.h>

#define LOOK_AHEAD (2 * SECOND)
#define SHORTEST_LOOK (100 * MILLISECOND)
#define PROBATION (3 * SECOND)
/* A slow node meter shows an earlier power, so it is held only to the least of this long. */
#define PARTS_MEMORY (30 * SECOND)
/* Meters of different makes differ by several percent, and by far more over a fraction of a second.
 */
#define LEAST_SHARE_OF_PARTS 0.8
#define LEAST_SHARE_FOR_A_MOMENT 0.4
/* A module of two GPUs and a CPU is rated at 2.7 kW. */
#define MOST_GPU_W 3500.0
#define USUAL_MOST_GPU_W 1500.0
#define HOST_W_PER_GPU 500.0
#define UNMETERED_GPU_W 1500.0

struct look {
    double watts; /* NAN if there are no readings, or they are not used */
    int64_t span;
};

static struct look look_ahead(const struct series *energy, int64_t from)
{
    int64_t span =
        series_knows(energy, from) ? MIN(series_next_edge(energy, from) - from, LOOK_AHEAD) : 0;

    if (span < SHORTEST_LOOK)
        return (struct look){NAN, 0};
    return (struct look){
        (double)(series_at(energy, from + span) - series_at(energy, from)) / (double)span, span};
}

double doubt_gpu_allowance_w(const struct ledger *ledger)
{
    int meters = 0;
    int unmetered = 0;

    for (EACH_OF(meter, ledger->meters, ledger->meter_count))
        meters += !nesting_is_host(&meter->info);
    for (int i = 0; i < ledger->gpu_count; i++)
        unmetered += ledger->gpus[i].meter < 0;
    return HOST_W_PER_GPU * meters + UNMETERED_GPU_W * (meters ? unmetered : ledger->shape.gpus);
}

/* 0 if nothing is known. */
static double most_watts(const struct ledger *ledger, int index, const struct look *looks)
{
    const struct meter_info *info = &ledger->meters[index].info;
    double most_w = ledger->estimate.most_host_w;

    /* Of a GPU beyond any usual rating and a whole that shows less, the GPU is the odd one. */
    if (!nesting_is_host(info) && info->parent >= 0 &&
        looks[info->parent].watts < looks[index].watts)
        return info->unit < 0 ? 0 : USUAL_MOST_GPU_W;
    if (!nesting_is_host(info))
        return info->unit < 0 ? 0 : MOST_GPU_W;
    if (info->component != COMPONENT_OTHER || most_w == 0)
        return most_w;
    for (int i = index + 1; i < ledger->meter_count; i++) {
        if (!nesting_is_host(&ledger->meters[i].info))
            most_w += isnan(looks[i].watts) ? UNMETERED_GPU_W : looks[i].watts;
    }
    return most_w + doubt_gpu_allowance_w(ledger);
}

/* Returns the least that the meters inside this one have lately shown together. */
static double follow_parts(struct ledger *ledger, int index, int64_t from, const struct look *looks)
{
    struct doubt *doubt = &ledger->meters[index].doubt;
    double watts = 0;

    for (int i = index + 1; i < ledger->meter_count; i++) {
        if (ledger->meters[i].info.parent == index && !isnan(looks[i].watts))
            watts += looks[i].watts;
    }
    if (watts == 0)
        return 0;
    if (from - doubt->parts_since >= PARTS_MEMORY || doubt->parts_w[0] == 0) {
        doubt->parts_w[1] = doubt->parts_w[0] > 0 ? doubt->parts_w[0] : watts;
        doubt->parts_w[0] = watts;
        doubt->parts_since = from;
    }
    doubt->parts_w[0] = MIN(doubt->parts_w[0], watts);
    return MIN(doubt->parts_w[0], doubt->parts_w[1]);
}

static bool is_impossible(struct ledger *ledger, int index, int64_t from, const struct look *looks)
{
    struct meter *meter = &ledger->meters[index];
    const struct look *look = &looks[index];
    double most_w = most_watts(ledger, index, looks);
    double parts_w = follow_parts(ledger, index, from, looks);

    if (most_w > 0 && look->watts > most_w)
        format_into(meter->doubt.reason, DOUBT_SIZE,
                    "the meter %s shows %.0f W, where %.0f W is the most that is plausible, so it "
                    "is not used",
                    meter->info.name, look->watts, most_w);
    else if (look->watts <
             parts_w * (look->span < SECOND ? LEAST_SHARE_FOR_A_MOMENT : LEAST_SHARE_OF_PARTS))
        format_into(meter->doubt.reason, DOUBT_SIZE,
                    "the meter %s shows %.0f W, but the meters inside it show %.0f W, so those are "
                    "used as an estimate",
                    meter->info.name, look->watts, parts_w);
    else
        return false;
    meter->doubt.is_below_parts = !(most_w > 0 && look->watts > most_w);
    return true;
}

static void give_lesser_reason(const struct ledger *ledger, struct meter *meter)
{
    const struct ledger_estimate *estimate = &ledger->estimate;
    struct doubt *doubt = &meter->doubt;

    doubt->reason[0] = '\0';
    if (meter->agreement.disagrees) {
        format_into(
            doubt->reason, DOUBT_SIZE,
            "the counter of the meter %s gains %.0f W while its power reading is %.0f W, so "
            "that reading is used",
            meter->info.name, meter->agreement.counter_w, meter->agreement.reading_w);
    } else if (estimate->doubt[0] && nesting_is_host(&meter->info) && meter->info.parent < 0) {
        doubt->is_unusable = estimate->outranks_meters;
        format_into(doubt->reason, DOUBT_SIZE, "%s", estimate->doubt);
        if (doubt->is_unusable) /* it learnt from these readings */
            meter->gap_fill = (struct gap_fill){0};
    }
}

void doubt_meters(struct ledger *ledger, int64_t from)
{
    struct look looks[MOST_METERS];

    for (int i = 0; i < MOST_METERS; i++)
        looks[i] = i < ledger->meter_count ? look_ahead(&ledger->meters[i].energy, from)
                                           : (struct look){NAN, 0};
    for (int i = ledger->meter_count - 1; i >= 0; i--) {
        struct meter *meter = &ledger->meters[i];
        struct doubt *doubt = &meter->doubt;

        if (meter->agreement.disagrees && meter->microwatts.count > 0)
            looks[i].watts = (double)series_at(&meter->microwatts, from + looks[i].span / 2) / 1e6;
        if (is_impossible(ledger, i, from, looks) || (doubt->until && isnan(looks[i].watts)))
            doubt->until = from + PROBATION;
        else if (from >= doubt->until)
            doubt->until = 0;
        doubt->is_unusable = doubt->until != 0;
        doubt->is_below_parts &= doubt->is_unusable;
        if (!doubt->is_unusable)
            give_lesser_reason(ledger, meter);
        if (doubt->is_unusable)
            looks[i].watts = NAN;
    }
}

const char *doubt_of_node(const struct ledger *ledger)
{
    for (EACH_OF(meter, ledger->meters, ledger->meter_count)) {
        if (meter->doubt.reason[0])
            return meter->doubt.reason;
    }
    return NULL;
}
