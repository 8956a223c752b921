/* pmu_task.c - a user's own counters: find them, and open some as `perf stat` does */
#include "accounting/sensors/perf/pmu.h"

#include "common/util.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A process can have a million descriptors. They are listed from the lowest. */
enum { MOST_DESCRIPTORS = 1024 };

bool pmu_is_used_by(pid_t pid, int *looked)
{
    static const char event[] = "anon_inode:[perf_event]";
    char path[64];
    char link[sizeof event];
    bool found = false;

    format_into(path, sizeof path, "/proc/%d/fd", pid);

    DIR *dir = opendir(path);
    const struct dirent *entry;

    for (int i = 0; dir && !found && i < MOST_DESCRIPTORS && (entry = readdir(dir)); i++) {
        format_into(path, sizeof path, "/proc/%d/fd/%s", pid, entry->d_name);
        found = entry->d_name[0] != '.' && readlink(path, link, sizeof link) == sizeof event - 1 &&
                memcmp(link, event, sizeof event - 1) == 0;
        ++*looked;
    }
    if (dir)
        closedir(dir);
    return found;
}

const char *const pmu_task_names[PMU_TASK_EVENTS] = {"cycles", "instructions", "branches",
                                                     "branch-misses"};

void pmu_task_open(struct pmu_task *task, pid_t pid)
{
    static const uint64_t configs[PMU_TASK_EVENTS] = {
        PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
        PERF_COUNT_HW_BRANCH_MISSES};

    /* Each is a group of its own, on any CPU. A user may usually count only user space. */
    for (int i = 0; i < PMU_TASK_EVENTS; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_HARDWARE,
            .config = configs[i],
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .inherit = 1,
            .exclude_kernel = 1,
            .exclude_hv = 1,
        };

        task->fds[i] =
            (int)syscall(SYS_perf_event_open, &attr, (long)pid, -1L, -1L, PERF_FLAG_FD_CLOEXEC);
    }
}

void pmu_task_close(struct pmu_task *task, double shares[PMU_TASK_EVENTS])
{
    for (int i = 0; i < PMU_TASK_EVENTS; i++) {
        struct {
            uint64_t count, enabled_ns, running_ns;
        } total;

        shares[i] = NAN;
        if (task->fds[i] >= 0 && read(task->fds[i], &total, sizeof total) == sizeof total &&
            total.enabled_ns > 0)
            shares[i] = (double)total.running_ns / (double)total.enabled_ns;
    }
    /* Only now, since the others would take over the counter of one that is closed. */
    for (int i = 0; i < PMU_TASK_EVENTS; i++) {
        if (task->fds[i] >= 0)
            close(task->fds[i]);
    }
}
