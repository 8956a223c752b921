/* characterize.h - `sjoule sensors --characterize`: how the node's meters answer a square wave */
#ifndef SJOULE_CLI_CHARACTERIZE_H
#define SJOULE_CLI_CHARACTERIZE_H

#include "common/config.h"

#include <stdbool.h>
#include <stdint.h>

/* All zeros is the built-in CPU load, at the default pace, reported as text. */
struct characterize_options {
    bool json;
    int64_t phase_us;           /* how long the load stays on, and then off */
    int cycles;                 /* how many times */
    const char *const *command; /* the load, ended by NULL */
};

/* Prints the report or the error, and returns the exit status. */
int characterize_run(const struct config *config, const struct characterize_options *options);

#endif
