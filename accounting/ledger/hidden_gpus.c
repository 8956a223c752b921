/* hidden_gpus.c - estimate the part of a node's meter that is due to GPUs without a reading */
#include "accounting/ledger/nesting.h"

#include "accounting/ledger/allocation.h"
#include "common/util.h"

#include <math.h>

struct search {
    const struct ledger *ledger;
    const struct nesting *nesting;
    int whole;
    int64_t from;
    int64_t time;
};

static int count_gpus(const struct gpu_share *share)
{
    int count = 0;

    for (int i = 0; i < MOST_GPUS; i++)
        count += share->slice[i] > 0;
    return count;
}

/* The idle power of one GPU, going by those that have a reading; or 0. */
static double sibling_watts(const struct search *search)
{
    double least_w = INFINITY;
    struct gpu_share share;

    for (int i = 0; i < search->ledger->meter_count; i++) {
        const struct meter *meter = &search->ledger->meters[i];
        const struct portion *portion = &search->nesting->portions[i];

        if (nesting_is_host(&meter->info) || !portion->known)
            continue;
        gpu_share_find(search->ledger, i, search->from, search->from + search->time, &share);
        least_w =
            MIN(least_w, (meter->floor.known ? meter->floor.watts
                                             : (double)portion->gross_uj / (double)search->time) /
                             MAX(count_gpus(&share), 1));
    }
    return isinf(least_w) ? 0 : least_w;
}

/* Whether Slurm's GPU has no meter. While some meter has no GPU, it may be under that one. */
static bool is_unmetered(const struct ledger *ledger, int gpu)
{
    if (gpu < ledger->gpu_count && ledger->gpus[gpu].meter >= 0)
        return false;
    for (int i = 0; i < ledger->meter_count; i++) {
        bool has_gpu = nesting_is_host(&ledger->meters[i].info);

        for (int k = 0; k < ledger->gpu_count; k++)
            has_gpu |= ledger->gpus[k].meter == i;
        if (!has_gpu)
            return false;
    }
    return true;
}

/* Lists the GPUs with their slices, and returns their idle power. */
static double list_hidden(const struct search *search, struct hidden_gpus *out)
{
    const struct ledger *ledger = search->ledger;
    struct gpu_share share;
    double idle_w = 0;
    int without_floor = 0;

    for (int i = search->whole + 1; i < ledger->meter_count; i++) {
        const struct meter *meter = &ledger->meters[i];

        if (nesting_is_host(&meter->info) || search->nesting->portions[i].known)
            continue;
        gpu_share_find(ledger, i, search->from, search->from + search->time, &share);
        for (int k = 0; k < MOST_GPUS; k++)
            out->gpus.slice[k] += share.slice[k];
        out->has_cores |= meter->info.has_cores;
        idle_w += meter->floor.known ? meter->floor.watts : 0;
        without_floor += meter->floor.known ? 0 : count_gpus(&share);
    }
    for (int i = 0; i < MIN(ledger->shape.gpus, MOST_GPUS); i++) {
        if (is_unmetered(ledger, i)) {
            out->gpus.slice[i] = 1;
            without_floor++;
        }
    }
    return idle_w + (without_floor ? without_floor * sibling_watts(search) : 0);
}

/* A GPU that does not tell its activity counts as busy while a job holds it. */
static void find_activity(const struct search *search, const struct allocation *allocation,
                          struct hidden_gpus *out)
{
    double slices = 0;

    for (int i = 0; i < MOST_GPUS; i++)
        slices += out->gpus.slice[i];
    out->gpus.tells_activity = true;
    for (int i = 0; i < MOST_GPUS; i++) {
        const struct series *busy = &search->ledger->gpus[i].busy;
        bool tells = series_knows(busy, search->from);

        if (!(out->gpus.slice[i] > 0))
            continue;
        out->gpus.slice[i] /= slices;
        out->gpus.tells_activity &= tells;
        out->gpus.busy_us[i] =
            out->gpus.slice[i] * (double)(tells ? series_at(busy, search->from + search->time) -
                                                      series_at(busy, search->from)
                                          : allocation->gpu_holders[i] ? search->time
                                                                       : 0);
        out->may_work |= out->gpus.busy_us[i] > 0 || (out->has_cores && allocation->job_count > 0);
    }
}

/* What the node's meter would show beyond its working parts, if it had none of these GPUs. */
static double host_watts(const struct search *search, double load, double hidden_idle_w)
{
    const struct ledger *ledger = search->ledger;
    const struct meter *whole = &ledger->meters[search->whole];
    double floor_w = whole->floor.watts - hidden_idle_w;
    double parts_w = 0;
    bool has_cpus = false;
    bool lacks_part = false;
    double watts;

    for (int i = search->whole + 1; i < ledger->meter_count; i++) {
        const struct meter *meter = &ledger->meters[i];
        const struct portion *portion = &search->nesting->portions[i];
        double now_w = (double)portion->gross_uj / (double)search->time;

        lacks_part |= !portion->known && nesting_is_host(&meter->info);
        has_cpus |=
            portion->known && (meter->info.component == COMPONENT_CPU || meter->info.has_cores);
        if (portion->known && meter->info.parent == search->whole) {
            parts_w += now_w;
            floor_w -= meter->floor.known ? meter->floor.watts : now_w;
        }
    }
    if (!lacks_part && gap_fill_watts(&whole->gap_fill, load, &watts))
        return watts;
    watts = has_cpus && !lacks_part ? 0 : nesting_model_watts(ledger, load);
    if (!whole->floor.known)
        return watts + USUAL_OVERHEAD * parts_w;
    return MAX(floor_w, 0) + MAX(watts - nesting_model_watts(ledger, 0), 0);
}

void hidden_gpus_separate(const struct ledger *ledger, const struct allocation *allocation,
                          int64_t from, int64_t to, struct nesting *nesting)
{
    const struct search search = {ledger, nesting, 0, from, to - from};
    struct hidden_gpus *out = &nesting->hidden;
    struct portion *whole = &nesting->portions[search.whole];

    out->portion.known = out->may_work = false;
    if (ledger->meter_count == 0 ||
        ledger->meters[search.whole].info.component != COMPONENT_OTHER || !whole->known ||
        whole->estimated || (ledger->shape.gpus == 0 && !allocation->has_gpus))
        return;
    *out = (struct hidden_gpus){.has_cores = false};

    double idle_w = list_hidden(&search, out);

    if (count_gpus(&out->gpus) == 0)
        return;
    /* A job that has the node to itself gets all of the meter, and needs no estimate. */
    if (allocation->job_count == 1 && allocation->jobs[0].whole_node) {
        out->may_work = true;
        return;
    }
    find_activity(&search, allocation, out);

    double time = (double)search.time;
    int64_t baseline_uj = MIN((int64_t)(idle_w * time), whole->own_uj);
    int64_t beyond_uj =
        whole->own_uj - (int64_t)(host_watts(&search, allocation->load, idle_w) * time);

    out->portion = (struct portion){
        .known = true,
        .estimated = true,
        .own_uj = out->may_work ? MAX(beyond_uj, baseline_uj) : baseline_uj,
        .baseline_uj = baseline_uj,
    };
    whole->own_uj -= out->portion.own_uj;
    whole->is_unsure |= out->may_work;
}
