/* os_counts.c - the load that any system shows, a virtual machine's included */
#include "accounting/sensors/processor.h"

#include "accounting/sensors/sysfs.h"
#include "common/util.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The columns of /proc/stat, as in proc(5). Guests' time is within USER and NICE. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMNS };
enum { CLOCKS_READ = 7 };

static void take_totals(char *cursor, struct os_counts *out)
{
    int64_t ticks[COLUMNS];

    for (int i = 0; i < COLUMNS; i++) {
        ticks[i] = strtoll(cursor, &cursor, 10);
        out->all_ticks += ticks[i];
    }
    out->user_ticks = ticks[USER] + ticks[NICE];
    out->system_ticks = ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
    out->iowait_ticks = ticks[IOWAIT];
}

bool os_counts_read(int root_fd, struct os_counts *out)
{
    int fd = openat(root_fd, "proc/stat", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    AUTO_FCLOSE FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    char line[4096];

    *out = (struct os_counts){.switches = -1};
    if (!file) {
        if (fd >= 0)
            close(fd);
        return false;
    }
    while (out->switches < 0 && fgets(line, sizeof line, file)) {
        if (strncmp(line, "cpu ", 4) == 0)
            take_totals(line + 4, out);
        else if (strncmp(line, "ctxt ", 5) == 0)
            out->switches = strtoll(line + 5, NULL, 10);
    }
    return out->all_ticks > 0;
}

int64_t os_clock_khz(int root_fd, int cpus)
{
    int count = MIN(cpus, (int)CLOCKS_READ);
    uint64_t sum = 0;

    for (int i = 0; i < count; i++) {
        char folder[64];
        uint64_t khz;

        format_into(folder, sizeof folder, "sys/devices/system/cpu/cpu%d/cpufreq",
                    i * cpus / count);
        if (!sysfs_number(root_fd, folder, "scaling_cur_freq", &khz) || khz > 100000000)
            return 0;
        sum += khz;
    }
    return count > 0 ? (int64_t)sum / count : 0;
}
