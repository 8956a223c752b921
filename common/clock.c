#include "common/clock.h"

#include "common/util.h"

#include <errno.h>
#include <poll.h>
#include <time.h>

static int64_t read_clock(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

int64_t mono_us(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

int64_t wall_us(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t follow_wall_clock(int64_t offset)
{
    int64_t before = mono_us();
    int64_t wall = wall_us();
    int64_t after = mono_us();
    /* The true offset lies between these, however long this thread was held up. */
    bool holds = offset >= wall - after - MILLISECOND && offset <= wall - before + MILLISECOND;

    return holds ? offset : wall - after + (after - before) / 2;
}

void sleep_us(int64_t duration)
{
    struct timespec left = {duration / SECOND, duration % SECOND * 1000};

    while (duration > 0 && nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

struct timeval to_timeval(int64_t duration)
{
    duration = MAX(duration, 0);
    return (struct timeval){duration / SECOND, duration % SECOND};
}

int wait_for_fd(int fd, short events, int64_t deadline)
{
    struct pollfd watched = {.fd = fd, .events = events};

    for (;;) {
        int64_t left = deadline - mono_us();
        int ready = poll(&watched, 1, left <= 0 ? 0 : (int)(MIN(left, HOUR) / MILLISECOND) + 1);

        if (ready > 0)
            return 0;
        if (ready < 0 && errno != EINTR)
            return -1;
        if (left <= 0) {
            errno = ETIMEDOUT;
            return -1;
        }
    }
}

const struct clock system_clock = {mono_us, follow_wall_clock};
