#include "accounting/ledger/gap_fill.h"

#include "common/clock.h"
#include "common/util.h"

#define LEAST_SEEN (1500 * MILLISECOND)
#define LEAST_LOADED (3 * SECOND)
/* Older readings at the same load fade over this time. */
#define MEMORY (10 * MINUTE)

static int level_of(double load)
{
    return (int)(MIN(MAX(load, 0), 1) * (HABIT_LEVELS - 1) + 0.5);
}

void habit_observe(struct habit *habit, double load, int64_t uj, int64_t time_us)
{
    struct habit_level *level = &habit->levels[level_of(load)];

    if (time_us <= 0)
        return;
    level->seen_us = (double)time_us + MIN(level->seen_us, (double)MEMORY);

    double weight = (double)time_us / level->seen_us;

    level->load += weight * (load - level->load);
    level->watts += weight * ((double)uj / (double)time_us - level->watts);
}

bool habit_watts(const struct habit *habit, double load, double *watts)
{
    const struct habit_level *below = NULL;
    const struct habit_level *above = NULL;
    double loaded_us = 0;

    for (int i = 0; i < HABIT_LEVELS; i++) {
        const struct habit_level *level = &habit->levels[i];

        loaded_us += i > 0 ? level->seen_us : 0;
        if (level->seen_us < LEAST_SEEN)
            continue;
        if (level->load <= load)
            below = level;
        else if (!above)
            above = level;
    }
    if (loaded_us < LEAST_LOADED || (!below && above != &habit->levels[level_of(load)]))
        return false;
    *watts = (below ? below : above)->watts;
    if (below && above)
        *watts +=
            (above->watts - below->watts) * (load - below->load) / (above->load - below->load);
    return true;
}
