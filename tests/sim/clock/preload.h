/* preload.h - what the files of libsjoule-sim-clock.so share */
#ifndef SIM_CLOCK_PRELOAD_H
#define SIM_CLOCK_PRELOAD_H

#undef _FORTIFY_SOURCE /* which defines some of these functions itself */

#include "table.h"

#include <dlfcn.h>
#include <time.h>

/* The function that this library's own of that name stands in for. */
#define REAL(name) \
    (__extension__({ \
        static void *_Atomic found; \
        if (!found) \
            found = dlsym(RTLD_NEXT, #name); \
        (__typeof__(&(name)))found; \
    }))

static inline int64_t true_date_us(const struct table *table)
{
    return table->boot_us + table->now_us;
}

static inline struct timespec timespec_of(int64_t us)
{
    return (struct timespec){us / MILLION, us % MILLION * 1000};
}

/* What a clock shows now. Those of CPU time are not known here. */
int64_t simulated_us(clockid_t clock);
/* The CPU time of the children that a member has waited for. */
int64_t reaped_cpu_us(const struct member *member);

#endif
