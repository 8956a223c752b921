/* date.c - libsjoule-sim-date.so: show the simulated date to a program that stays on real time.
 * PostgreSQL has it, so that now() agrees with what the nodes report. */
#include "preload.h"

#include <sys/time.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int gettimeofday(struct timeval *restrict out, void *restrict zone)
{
    int64_t now = true_date_us(clock_table());

    (void)zone;
    *out = (struct timeval){now / MILLION, now % MILLION};
    return 0;
}
