/* characterize.h - `sjoule sensors --characterize`: how the node's meters answer a square wave */
#ifndef SJOULE_CLI_CHARACTERIZE_H
#define SJOULE_CLI_CHARACTERIZE_H

#include "accounting/ledger/sensor_response.h"
#include "accounting/node/node.h"

/* All zeros is the built-in CPU load, at the default pace, reported as text. */
struct characterize_options {
    bool json;
    int64_t phase_us;           /* how long the load stays on, and then off */
    int cycles;                 /* how many times */
    const char *const *command; /* the load, ended by NULL */
};

/* Prints the report or the error, and returns the exit status. */
int characterize_run(const struct config *config, const struct characterize_options *options);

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
