/* switched_load.h - a load that can be switched on and off */
#ifndef SJOULE_SWITCHED_LOAD_H
#define SJOULE_SWITCHED_LOAD_H

#include "common/errmsg.h"

#include <stdbool.h>
#include <sys/types.h>

/* Its processes have a group of their own, and die with this one. */
struct load {
    const char *const *command; /* NULL: keep the CPUs busy */
    pid_t group;                /* 0 while it is not started */
};

int load_start(struct load *load, struct errmsg *err);
void load_pause(const struct load *load, bool paused);
/* Returns 1 while it runs or is paused, 0 once it has ended well, or -1. */
int load_check(struct load *load, struct errmsg *err);
void load_end(struct load *load);

#endif
