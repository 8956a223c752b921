/* accept.h - `sjoule doctor --accept`: a test of one idle node's meters, clock and counters.
 * A trial measures and writes a record, and the verdicts come from that record alone. So a saved
 * record gives them again on any machine. */
#ifndef SJOULE_ACCEPT_H
#define SJOULE_ACCEPT_H

#include <stdbool.h>

/* As they were typed. Each may be NULL. */
struct accept_options {
    const char *duration;
    const char *capture;
    const char *replay;
    const char *const *command; /* ended by NULL */
};

/* Prints the report or the error, and returns the exit status. */
int accept_main(const struct accept_options *options, const char *config_path, const char *node,
                const char *sys_root, bool json);

#endif
