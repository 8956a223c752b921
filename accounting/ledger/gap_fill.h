/* gap_fill.h - what a meter has lately shown at each load, which stands in for it when it fails */
#ifndef SJOULE_GAP_FILL_H
#define SJOULE_GAP_FILL_H

#include <stdbool.h>
#include <stdint.h>

enum { GAP_FILL_LEVELS = 11 };

/* All zeros is a meter that has shown nothing. */
struct gap_fill {
    struct gap_fill_level {
        double seen_us;
        double load;
        double watts;
    } levels[GAP_FILL_LEVELS];
};

/* `load` is the busy share of the node's cores, from 0 to 1. */
void gap_fill_observe(struct gap_fill *gap_fill, double load, int64_t uj, int64_t time_us);
/* Interpolates between the loads that were seen, and never exceeds the highest of them. False if
 * the meter was never seen under load, or never at a load this low. */
bool gap_fill_watts(const struct gap_fill *gap_fill, double load, double *watts);

#endif
