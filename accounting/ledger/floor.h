/* floor.h - learn what a meter shows while its node is empty */
#ifndef SJOULE_FLOOR_H
#define SJOULE_FLOOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FLOOR_WINDOWS = 63 };

/* All zeros is a floor that is not known. */
struct floor {
    bool known;
    bool configured;
    double watts;

    /* The mean power of the latest windows of empty time. Their median is the floor, so a health
     * check or a cool-down does not move it. */
    double windows[FLOOR_WINDOWS];
    double sorted[FLOOR_WINDOWS];
    size_t seen;
    int64_t open_uj;
    int64_t open_us;
};

void floor_configure(struct floor *floor, double watts);
/* Offers a value learnt earlier. It is taken only if nothing is known. */
void floor_suggest(struct floor *floor, double watts);
void floor_observe(struct floor *floor, int64_t uj, int64_t us);

#endif
