/* profiler.c - sjoule-sim-profile KIND EVENTS SECONDS: count this process as a user's tool does.
 *
 * KIND is `stat`, for events that are each on their own; `group`, for one group; or `papi`, for a
 * pinned group. It prints the least share of the time in which one of them counted, in percent. */
#include "client.h"

#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_EVENTS = 16 };

int main(int argc, char **argv)
{
    if (argc != 4 || number_of(argv[2]) > MOST_EVENTS)
        errx(EXIT_USAGE, "usage: sjoule-sim-profile stat|group|papi EVENTS SECONDS");

    int count = (int)number_of(argv[2]);
    int fds[MOST_EVENTS];
    double least = 1;

    for (int i = 0; i < count; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_HARDWARE,
            .config = i % 2 ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .pinned = i == 0 && strcmp(argv[1], "papi") == 0,
        };
        long leader = i > 0 && strcmp(argv[1], "stat") != 0 ? fds[0] : -1;

        fds[i] = (int)syscall(SYS_perf_event_open, &attr, 0L, -1L, leader, PERF_FLAG_FD_CLOEXEC);
        if (fds[i] < 0)
            err(EXIT_FAILURE, "perf_event_open");
    }
    usleep((useconds_t)(number_of(argv[3]) * 1e6));
    for (int i = 0; i < count; i++) {
        struct {
            uint64_t count, enabled, running;
        } total;

        if (read(fds[i], &total, sizeof total) != sizeof total || total.enabled == 0)
            errx(EXIT_FAILURE, "an event gave no times");
        if ((double)total.running / (double)total.enabled < least)
            least = (double)total.running / (double)total.enabled;
    }
    printf("%.1f\n", 100 * least);
    return EXIT_SUCCESS;
}
