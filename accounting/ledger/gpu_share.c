#include "accounting/ledger/gpu_share.h"

#include "common/util.h"

/* With no list of GPUs, meters and Slurm's GPUs are laid over each other in order: with four cards
 * of two dies, the second meter covers GPUs 2 and 3. */
static void lay_evenly(const struct ledger *ledger, const struct meter_info *meter,
                       struct gpu_share *out)
{
    int meters = meter->unit < 0 ? 1 : ledger_units_below(ledger, COMPONENT_GPU, IDSET_SIZE);
    int place = meter->unit < 0 ? 0 : ledger_units_below(ledger, COMPONENT_GPU, meter->unit);
    double width = (double)ledger->shape.gpus / meters;

    for (int gpu = 0; gpu < MIN(ledger->shape.gpus, MOST_GPUS); gpu++) {
        double overlap = MIN(gpu + 1, (place + 1) * width) - MAX(gpu, place * width);

        out->slice[gpu] = MAX(overlap, 0) / width;
    }
}

void gpu_share_find(const struct ledger *ledger, int meter, int64_t from, int64_t to,
                    struct gpu_share *out)
{
    *out = (struct gpu_share){.tells_activity = ledger->gpu_count > 0};
    if (ledger->gpu_count == 0)
        lay_evenly(ledger, &ledger->meters[meter].info, out);
    for (int i = 0; i < ledger->gpu_count; i++) {
        const struct ledger_gpu *gpu = &ledger->gpus[i];

        if (gpu->meter != meter)
            continue;
        out->slice[i] = gpu->slice;
        out->busy_us[i] =
            gpu->slice * (double)(series_at(&gpu->busy, to) - series_at(&gpu->busy, from));
        out->tells_activity &= series_knows(&gpu->busy, from);
    }
    for (int i = 0; !out->tells_activity && i < MOST_GPUS; i++)
        out->busy_us[i] = out->slice[i] * (double)(to - from);
}

double gpu_share_load(const struct gpu_share *share, int64_t time)
{
    double busy_us = 0;

    for (int i = 0; i < MOST_GPUS; i++)
        busy_us += share->busy_us[i];
    return busy_us / (double)time;
}

bool gpu_share_meets(const struct gpu_share *share, const struct idset *gpus)
{
    IDSET_EACH (gpu, gpus) {
        if (gpu < MOST_GPUS && share->slice[gpu] > 0)
            return true;
    }
    return false;
}

void gpu_share_count(const struct idset *gpus, unsigned weight, unsigned holders[MOST_GPUS])
{
    IDSET_EACH (gpu, gpus) {
        if (gpu < MOST_GPUS)
            holders[gpu] += weight;
    }
}
