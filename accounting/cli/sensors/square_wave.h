/* square_wave.h - drive a square wave, and watch meters while it runs */
#ifndef SJOULE_SQUARE_WAVE_H
#define SJOULE_SQUARE_WAVE_H

#include "accounting/cli/sensors/characterize.h"
#include "accounting/ledger/sensor_response.h"
#include "accounting/node/node.h"

/* A node's meters, and how each answered. */
struct view {
    struct node *node;
    struct updates updates[MOST_METERS];
    struct response responses[MOST_METERS];
};

/* Fills in the responses of `count` views. A command is paused and continued. If it ends by itself
 * within two phases, or no meter follows the pauses, it is started anew for each phase instead.
 * Returns 1 in that case, else 0, or -1. */
int wave_run(const struct characterize_options *options, struct view *views, int count,
             struct errmsg *err);

#endif
