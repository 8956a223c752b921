#include "accounting/ledger/gap_fill.h"

#include "common/clock.h"
#include "common/util.h"

#define LEAST_SEEN (1500 * MILLISECOND)
#define LEAST_LOADED (3 * SECOND)
/* Older readings at the same load fade over this time. */
#define MEMORY (10 * MINUTE)

static int level_of(double load)
{
    return (int)(MIN(MAX(load, 0), 1) * (GAP_FILL_LEVELS - 1) + 0.5);
}

void gap_fill_observe(struct gap_fill *gap_fill, double load, int64_t uj, int64_t time_us)
{
    struct gap_fill_level *level = &gap_fill->levels[level_of(load)];

    if (time_us <= 0)
        return;
    level->seen_us = (double)time_us + MIN(level->seen_us, (double)MEMORY);

    double weight = (double)time_us / level->seen_us;

    level->load += weight * (load - level->load);
    level->watts += weight * ((double)uj / (double)time_us - level->watts);
}

bool gap_fill_watts(const struct gap_fill *gap_fill, double load, double *watts)
{
    const struct gap_fill_level *below = NULL;
    const struct gap_fill_level *above = NULL;
    double loaded_us = 0;

    for (int i = 0; i < GAP_FILL_LEVELS; i++) {
        const struct gap_fill_level *level = &gap_fill->levels[i];

        loaded_us += i > 0 ? level->seen_us : 0;
        if (level->seen_us < LEAST_SEEN)
            continue;
        if (level->load <= load)
            below = level;
        else if (!above)
            above = level;
    }
    if (loaded_us < LEAST_LOADED || (!below && above != &gap_fill->levels[level_of(load)]))
        return false;
    *watts = (below ? below : above)->watts;
    if (below && above)
        *watts +=
            (above->watts - below->watts) * (load - below->load) / (above->load - below->load);
    return true;
}
