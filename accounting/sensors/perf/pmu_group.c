#include "accounting/sensors/perf/pmu_group.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A descriptor for each event on each CPU passes the usual soft limit on a large node. The margin
 * keeps some for the rest of the program. */
static bool leaves_descriptors(int fd)
{
    enum { MARGIN = 128 };
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)fd + MARGIN < limit.rlim_cur)
        return true;
    limit.rlim_cur = limit.rlim_max;
    return (rlim_t)fd + MARGIN < limit.rlim_max && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int pmu_group_add(struct pmu_group *group, const struct pmu_term *term, int cgroup_fd, int cpu)
{
    /* Neither pinned nor exclusive, so that a user's pinned events, such as PAPI's, come first. */
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = term->type,
        .config = term->config,
        .disabled = group->waits && group->size == 0,
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0);
    long leader = group->size > 0 ? group->fds[0] : -1;
    int fd = (int)syscall(SYS_perf_event_open, &attr, (long)cgroup_fd, (long)cpu, leader, flags);

    if (fd < 0)
        return -1;
    if (!leaves_descriptors(fd)) {
        close(fd);
        errno = EMFILE;
        return -1;
    }
    group->fds[group->size++] = fd;
    return 0;
}

void pmu_group_read(struct pmu_group *group, struct pmu_gain *gain)
{
    struct {
        uint64_t size, enabled_ns, running_ns, values[PMU_GROUP_SIZE];
    } now;
    ssize_t length = (3 + group->size) * (ssize_t)sizeof(uint64_t);

    *gain = (struct pmu_gain){0};
    /* A CPU that goes offline breaks up its groups. */
    if (group->size == 0 || read(group->fds[0], &now, sizeof now) != length ||
        now.enabled_ns <= group->enabled_ns)
        return;
    gain->enabled_us = (double)(now.enabled_ns - group->enabled_ns) / 1e3;
    gain->is_starved = now.running_ns <= group->running_ns;
    if (gain->is_starved)
        return;

    double scale =
        (double)(now.enabled_ns - group->enabled_ns) / (double)(now.running_ns - group->running_ns);

    for (int i = 0; i < group->size; i++) {
        if (now.values[i] > group->values[i])
            gain->values[i] = (double)(now.values[i] - group->values[i]) * scale;
        group->values[i] = now.values[i];
    }
    group->enabled_ns = now.enabled_ns;
    group->running_ns = now.running_ns;
}

void pmu_group_pass_over(struct pmu_group *group, const struct pmu_gain *gain)
{
    group->enabled_ns += (uint64_t)(gain->enabled_us * 1e3 + 0.5);
}

void pmu_group_switch(const struct pmu_group *group, bool on)
{
    if (group->size > 0)
        ioctl(group->fds[0], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pmu_group_close(struct pmu_group *group)
{
    while (group->size > 0)
        close(group->fds[--group->size]);
    *group = (struct pmu_group){0};
}
