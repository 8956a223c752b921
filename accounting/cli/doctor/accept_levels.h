/* accept_levels.h - a recorded meter's power in one phase, by its counter and by its readings */
#ifndef SJOULE_ACCEPT_LEVELS_H
#define SJOULE_ACCEPT_LEVELS_H

#include "accounting/cli/doctor/accept_judge.h"

/* Watts, NAN if there are none, and how far sampling alone may have put them out. */
struct mean {
    double watts;
    double error_w;
};

struct level {
    struct mean counted;
    struct mean read;
    bool has_gap; /* the counter was reset, jumped or fell silent */
};

struct levels {
    bool has_counter;
    bool has_power;
    bool is_too_slow; /* for phases of this length */
    struct level phases[PHASE_COUNT];
};

void levels_find(const json_t *record, const json_t *meter, struct levels *levels);
/* The figure that sjoule would book. */
struct mean levels_mean(const struct levels *levels, enum phase phase);

#endif
