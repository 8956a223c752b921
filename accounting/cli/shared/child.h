/* child.h - run the user's command as if nothing stood between it and the shell */
#ifndef SJOULE_CLI_CHILD_H
#define SJOULE_CLI_CHILD_H

#include "common/errmsg.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct child {
    pid_t pid;
    int status; /* as a shell gives it: 128 + a signal, 126 if it cannot run, 127 if not found */

    sigset_t caught;
    sigset_t first_mask;
    struct sigaction first_action; /* of SIGCHLD */
};

/* Holds back the signals that the command is to get. It comes before any thread is started. */
void child_prepare(struct child *child);
/* A signal since child_prepare() is a failure too. On failure, child->status is set. */
int child_start(struct child *child, char *const argv[], struct errmsg *err);
/* Passes signals on until the mono_us() deadline. True as soon as the command has ended. */
bool child_wait(struct child *child, int64_t deadline);

#endif
