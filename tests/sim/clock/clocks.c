/* clocks.c - tell a member the simulated time */
#include "preload.h"

#include <sys/time.h>
#include <unistd.h>

int64_t simulated_us(clockid_t clock)
{
    const struct table *table = clock_table();

    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        return true_date_us(table) + table->wall_step_us;
    return table->now_us;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int clock_gettime(clockid_t clock, struct timespec *out)
{
    /* A sanitizer asks before there is an environment. */
    if (!clock_table())
        return REAL(clock_gettime)(clock, out);
    if (clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID) {
        *out = timespec_of(simulated_us(clock));
        return 0;
    }

    /* The kernel makes the id of another process's CPU clock from its pid. */
    const struct member *member =
        member_find(clock < 0 && ~(clock >> 3) ? ~(clock >> 3) : getpid());

    *out = timespec_of(member ? member->own_cpu_us : 0);
    return 0;
}

int gettimeofday(struct timeval *restrict out, void *restrict zone)
{
    struct timespec now;

    (void)zone;
    clock_gettime(CLOCK_REALTIME, &now);
    *out = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *out)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    if (out)
        *out = now.tv_sec;
    return now.tv_sec;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
