/* hurry.c - preloaded into sjouled, it takes the collector through an hour in about a minute.
 * Each wait between two turns is cut short, and the clock skips the rest. So the collector takes
 * every sample and checkpoint. Once $BENCH_SKIP seconds are skipped, the clock keeps its true pace.
 * The microseconds skipped so far are in the file $BENCH_SKIPPED, for the meters to follow. */
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000)
/* Long enough for the meters to catch up. */
#define SHORT_WAIT (SECOND / 40)

static _Atomic int64_t skipped_us;
static int64_t wanted_us;
static int (*real_gettime)(clockid_t, struct timespec *);
static int (*real_ppoll)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *);

__attribute__((constructor)) static void find_calls(void)
{
    const char *wanted = getenv("BENCH_SKIP");

    wanted_us = wanted ? strtoll(wanted, NULL, 10) * SECOND : 0;
    *(void **)&real_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    *(void **)&real_ppoll = dlsym(RTLD_NEXT, "ppoll");
    unsetenv("LD_PRELOAD");
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = real_gettime(clock_id, tp);

    if (clock_id == CLOCK_BOOTTIME) {
        int64_t us = tp->tv_sec * SECOND + tp->tv_nsec / 1000 + skipped_us;

        *tp = (struct timespec){us / SECOND, us % SECOND * 1000};
    }
    return result;
}

int ppoll(struct pollfd *fds, nfds_t nfds, const struct timespec *timeout, const sigset_t *ss)
{
    int64_t wait_us = timeout ? timeout->tv_sec * SECOND + timeout->tv_nsec / 1000 : 0;

    if (skipped_us >= wanted_us || wait_us <= SHORT_WAIT)
        return real_ppoll(fds, nfds, timeout, ss);

    const char *path = getenv("BENCH_SKIPPED");
    int fd = path ? open(path, O_WRONLY | O_CLOEXEC) : -1;

    skipped_us += wait_us - SHORT_WAIT;
    if (fd < 0 || dprintf(fd, "%012lld\n", (long long)skipped_us) < 0)
        abort();
    close(fd);
    nanosleep(&(struct timespec){0, SHORT_WAIT * 1000}, NULL);
    return real_ppoll(fds, nfds, &(struct timespec){0}, ss);
}
