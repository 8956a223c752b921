#include "accounting/ledger/floor.h"

#include "common/clock.h"
#include "common/util.h"

#define WINDOW (1900 * MILLISECOND)

enum { SUGGESTION_WEIGHT = 5 };

static void add_window(struct floor *floor, double watts)
{
    double *oldest = &floor->windows[floor->seen % FLOOR_WINDOWS];
    double *sorted = floor->sorted;
    size_t count = MIN(floor->seen + 1, FLOOR_WINDOWS);
    size_t gap = count - 1;

    /* The new window takes the place of the oldest, and moves from there to its rank. */
    if (floor->seen >= FLOOR_WINDOWS)
        while (gap > 0 && sorted[gap] > *oldest)
            gap--;
    for (; gap > 0 && sorted[gap - 1] > watts; gap--)
        sorted[gap] = sorted[gap - 1];
    for (; gap + 1 < count && sorted[gap + 1] < watts; gap++)
        sorted[gap] = sorted[gap + 1];
    sorted[gap] = watts;
    *oldest = watts;
    floor->seen++;
    floor->watts = sorted[(count - 1) / 2];
    floor->known = true;
}

void floor_configure(struct floor *floor, double watts)
{
    *floor = (struct floor){.known = true, .configured = true, .watts = watts};
}

void floor_suggest(struct floor *floor, double watts)
{
    if (floor->known || !(watts > 0))
        return;
    for (int i = 0; i < SUGGESTION_WEIGHT; i++)
        add_window(floor, watts);
}

void floor_observe(struct floor *floor, int64_t uj, int64_t us)
{
    if (floor->configured)
        return;
    floor->open_uj += uj;
    floor->open_us += us;
    if (floor->open_us < WINDOW)
        return;
    add_window(floor, (double)floor->open_uj / (double)floor->open_us);
    floor->open_uj = 0;
    floor->open_us = 0;
}
