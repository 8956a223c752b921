/* clock.h - time in integer microseconds, so that watts times time is microjoules */
#ifndef SJOULE_CLOCK_H
#define SJOULE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* For calendars, which count in seconds. */
enum { MINUTE_S = 60, QUARTER_S = 900, HOUR_S = 3600, DAY_S = 86400 };

/* Time since boot. It never steps, and all processes of a node agree on it. */
int64_t mono_us(void);
/* Time since the Unix epoch. */
int64_t wall_us(void);
/* wall_us() minus mono_us(): the value given, unless the clock has stepped since it was taken. */
int64_t follow_wall_clock(int64_t offset);

/* The time as the node's loop sees it. A test gives it a simulated one. Waits for other threads and
 * processes are always in real time. */
struct clock {
    int64_t (*now)(void);
    int64_t (*follow_wall)(int64_t offset);
};

extern const struct clock system_clock;

void sleep_us(int64_t duration);
struct timeval to_timeval(int64_t duration);

/* Waits for poll() events until a mono_us() deadline. Returns 0, or -1 with errno ETIMEDOUT. */
int wait_for_fd(int fd, short events, int64_t deadline);

#endif
