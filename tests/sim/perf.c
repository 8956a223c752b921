/* perf.c - a stand-in for the hardware events of perf_event_open(), to be given to LD_PRELOAD.
 *
 * An event on a process counts that process's real CPU time. One on a CPU or a cgroup counts an
 * equal share, for each of this machine's CPUs, of the load on the node in $SJOULE_SIM; or, if that
 * node's CPUs have clocks, the work on its CPU. An event on a cgroup stops when that is removed.
 * perf_order.h says which groups get the counters. */
#undef _FORTIFY_SOURCE /* which defines read() itself */

#include "client.h"
#include "perf_order.h"
#include "state.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FDS = 4096, COUNTERS = 4, CYCLES_PER_US = 2500 };

static const struct rate {
    uint32_t type;
    uint32_t config;
    enum tally tally;
    double times;
} rates[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, CYCLES, 1},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, INSTRUCTIONS, 1},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, MISSES, 1},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, MISSES, 4},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, INSTRUCTIONS, 0.125},
    {PERF_TYPE_RAW, 0x37, MISSES, 1},
    /* Four FLOPs in three instructions: as Intel's of four each, and as Zen's and Arm's operations.
     */
    {PERF_TYPE_RAW, 0x10c7, INSTRUCTIONS, 1 / 3.0},
    {PERF_TYPE_RAW, 0x18c7, INSTRUCTIONS, 1 / 3.0},
    {PERF_TYPE_RAW, 0x0f03, INSTRUCTIONS, 4 / 3.0},
    {PERF_TYPE_RAW, 0x1f03, INSTRUCTIONS, 4 / 3.0},
    {PERF_TYPE_RAW, 0x80c1, INSTRUCTIONS, 4 / 3.0},
};

/* What an event's process, cgroup or CPU has done until now. */
struct view {
    int counters; /* 0 if there is no PMU */
    bool has_watchdog;
    bool lacks_cpu;
    double time_us;
    double total[TALLIES];
};

/* By descriptor. A member of a group counts while its leader is enabled. */
static struct event {
    bool open, enabled, in_cgroup;
    int leader, place;
    int cgroup_fd;
    pid_t pid; /* -1 for the node */
    int cpu;
    uint64_t format;
    struct rate rate;
    struct view seen;
    struct demand demand;     /* a leader's */
    struct standing standing; /* likewise, when the group was last brought up to date */
    double count, enabled_us, running_us;
} events[MOST_FDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* ISO C has no cast from dlsym()'s result to a function. */
static long (*real_syscall(void))(long, ...)
{
    long (*function)(long, ...);
    void *address = dlsym(RTLD_NEXT, "syscall");

    memcpy(&function, &address, sizeof function);
    return function;
}

static bool is_event(int fd)
{
    return fd >= 0 && fd < MOST_FDS && events[fd].open;
}

static bool read_state(const char *file, void *out, size_t size)
{
    int folder = sim_folder();
    int fd = openat(folder, file, O_RDONLY | O_CLOEXEC);
    bool found = pread(fd, out, size, 0) == (ssize_t)size;

    real_syscall()(SYS_close, fd);
    real_syscall()(SYS_close, folder);
    return found;
}

static double clock_us(clockid_t clock)
{
    struct timespec now;

    return clock_gettime(clock, &now) < 0 ? 0
                                          : (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int counters_of(const struct cores_state *state)
{
    return state->has_vanished ? 0 : state->counters;
}

static struct view view_of_core(const struct event *event, const struct cores_state *state)
{
    struct view view = {.counters = counters_of(state),
                        .has_watchdog = true,
                        .lacks_cpu = event->cpu < 0 || event->cpu >= state->cpu_count,
                        .time_us = clock_us(CLOCK_MONOTONIC)};

    for (int i = 0; !view.lacks_cpu && i < TALLIES; i++) {
        const struct core_state *core = &state->cores[event->cpu];

        view.total[i] = core->total[i] + core->per_us[i] * (view.time_us - (double)state->at);
    }
    /* A CPU's events stay enabled while it idles, and a cgroup's do not. */
    if (event->in_cgroup)
        view.time_us = view.total[BUSY_US];
    return view;
}

static struct view view_of(const struct event *event)
{
    struct cores_state state;
    bool has_clocks = read_state(CORES_STATE, &state, sizeof state);
    double cpu_us = 0;
    clockid_t clock;

    if (event->pid >= 0)
        cpu_us = clock_getcpuclockid(event->pid, &clock) == 0 ? clock_us(clock) : 0;
    else if (has_clocks)
        return view_of_core(event, &state);
    else if (read_state(CPU_STATE, &cpu_us, sizeof cpu_us))
        cpu_us /= (double)sysconf(_SC_NPROCESSORS_ONLN);

    double cycles = cpu_us * CYCLES_PER_US;

    return (struct view){has_clocks ? counters_of(&state) : COUNTERS,
                         has_clocks,
                         false,
                         cpu_us,
                         {cpu_us, cycles, 1.5 * cycles, 0.003 * cycles}};
}

static void advance(int leader)
{
    struct event *head = &events[leader];
    struct view now = view_of(head);
    struct standing standing = order_get(leader);
    double passed = standing.at_us - head->standing.at_us;
    double share = passed > 0 ? (standing.on_us - head->standing.on_us) / passed : standing.share;
    bool counts = head->enabled &&
                  !(head->in_cgroup && faccessat(head->cgroup_fd, "cgroup.procs", F_OK, 0) < 0);

    head->standing = standing;
    for (struct event *event = events; event < events + MOST_FDS; event++) {
        if (!event->open || event->leader != leader || now.time_us < event->seen.time_us)
            continue;

        double time = now.time_us - event->seen.time_us;
        double gain = now.total[event->rate.tally] - event->seen.total[event->rate.tally];

        event->seen = now;
        if (!counts)
            continue;
        event->enabled_us += time;
        event->running_us += time * share;
        event->count += gain > 0 ? gain * share * event->rate.times : 0;
    }
}

/* Zen's event for FLOPs takes a pair of counters. */
static int counters_for(const struct event *event)
{
    return event->rate.type == PERF_TYPE_RAW && (event->rate.config & 0xff) == 3 ? 2 : 1;
}

static int counters_of_group(int leader)
{
    int counters = 0;

    for (int fd = 0; fd < MOST_FDS; fd++)
        counters += events[fd].open && events[fd].leader == leader ? counters_for(&events[fd]) : 0;
    return counters;
}

static void tell_demand(int leader)
{
    struct event *head = &events[leader];

    /* What the process's other groups have counted so far was counted under the old order. */
    for (int fd = 0; fd < MOST_FDS; fd++) {
        if (events[fd].open && events[fd].leader == fd && fd != leader)
            advance(fd);
    }
    head->demand.counters = head->enabled ? counters_of_group(leader) : 0;
    head->standing = order_set(leader, head->open ? &head->demand : NULL);
}

/* A process is taken to run on the first CPU that it may. */
static int cpu_of(pid_t pid)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    sched_getaffinity(pid, sizeof set, &set);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &set))
            return (int)cpu;
    }
    return 0;
}

/* The NMI watchdog's event is pinned to the CPU, and so always has a counter. */
static struct demand demand_of(const struct event *event, bool is_pinned)
{
    struct demand demand = {is_pinned ? CPU_PINNED : CPU_FLEXIBLE, event->cpu, 0,
                            event->seen.counters - event->seen.has_watchdog};

    if (event->pid >= 0) {
        demand.rank = is_pinned ? TASK_PINNED : TASK_FLEXIBLE;
        demand.cpu = event->cpu < 0 ? cpu_of(event->pid) : event->cpu;
    }
    return demand;
}

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                      bool in_cgroup)
{
    struct event event = {.open = true,
                          .enabled = !attr->disabled,
                          .in_cgroup = in_cgroup,
                          .pid = in_cgroup ? -1 : pid,
                          .cpu = cpu,
                          .format = attr->read_format};

    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        if (rates[i].type == attr->type && rates[i].config == attr->config)
            event.rate = rates[i];
    }
    for (int fd = 0; fd < MOST_FDS; fd++)
        event.place += events[fd].open && events[fd].leader == leader;
    if (is_event(leader))
        advance(leader);
    event.seen = view_of(&event);
    /* A raw code that the CPU does not know still opens. */
    if (event.seen.counters == 0 || (event.rate.times == 0 && attr->type != PERF_TYPE_RAW))
        return -ENOENT;
    /* The kernel checks only that a group would fit on counters that nothing else uses. */
    if (counters_of_group(leader) + counters_for(&event) > event.seen.counters ||
        event.seen.lacks_cpu || (event.pid < 0 && cpu < 0) || (leader >= 0 && !is_event(leader)))
        return -EINVAL;

    int fd = eventfd(0, EFD_CLOEXEC);

    if (fd < 0 || fd >= MOST_FDS) {
        real_syscall()(SYS_close, fd);
        return -EMFILE;
    }
    event.leader = leader < 0 ? fd : leader;
    event.cgroup_fd = in_cgroup ? fcntl(pid, F_DUPFD_CLOEXEC, 0) : -1;
    event.demand = demand_of(&event, attr->pinned);
    events[fd] = event;
    tell_demand(event.leader);
    return fd;
}

static long unlock_with(long result)
{
    pthread_mutex_unlock(&lock);
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
long syscall(long number, ...)
{
    va_list args;

    va_start(args, number);

    const struct perf_event_attr *attr = va_arg(args, const struct perf_event_attr *);
    long rest[5];

    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(args, long);
    va_end(args);
    if (number != SYS_perf_event_open || attr->type == PERF_TYPE_SOFTWARE)
        return real_syscall()(number, attr, rest[0], rest[1], rest[2], rest[3], rest[4]);

    pthread_mutex_lock(&lock);
    return unlock_with(open_event(attr, (pid_t)rest[0], (int)rest[1], (int)rest[2],
                                  (unsigned long)rest[3] & PERF_FLAG_PID_CGROUP));
}

ssize_t read(int fd, void *out, size_t size)
{
    if (!is_event(fd))
        return real_syscall()(SYS_read, fd, out, size);
    pthread_mutex_lock(&lock);

    const struct event *event = &events[fd];
    bool group = event->format & PERF_FORMAT_GROUP;
    uint64_t words[3 + MOST_COUNTERS] = {0};
    size_t length = 1;

    advance(event->leader);
    words[0] = group ? 0 : (uint64_t)event->count;
    if (event->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[length++] = (uint64_t)(event->enabled_us * 1e3);
    if (event->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[length++] = (uint64_t)(event->running_us * 1e3);
    for (int other = 0; group && other < MOST_FDS; other++) {
        if (events[other].open && events[other].leader == event->leader) {
            words[length + (size_t)events[other].place] = (uint64_t)events[other].count;
            words[0]++;
        }
    }
    length += group ? words[0] : 0;
    if (size < length * sizeof *words)
        return unlock_with(-ENOSPC);
    memcpy(out, words, length * sizeof *words);
    return unlock_with((long)(length * sizeof *words));
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list args;

    va_start(args, request);

    void *argument = va_arg(args, void *);

    va_end(args);
    if (!is_event(fd))
        return (int)real_syscall()(SYS_ioctl, fd, request, argument);
    pthread_mutex_lock(&lock);
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE)
        return (int)unlock_with(-ENOTTY);
    advance(events[fd].leader);
    events[fd].enabled = request == PERF_EVENT_IOC_ENABLE;
    tell_demand(events[fd].leader);
    return (int)unlock_with(0);
}

int close(int fd)
{
    if (is_event(fd)) {
        pthread_mutex_lock(&lock);

        int leader = events[fd].leader;

        advance(leader);
        real_syscall()(SYS_close, events[fd].cgroup_fd);
        events[fd] = (struct event){0};
        tell_demand(leader);
        unlock_with(0);
    }
    return (int)real_syscall()(SYS_close, fd);
}

/* In /proc, a group's descriptor shows as the kernel's would. */
ssize_t readlink(const char *path, char *out, size_t size)
{
    static const char stand_in[] = "anon_inode:[eventfd]", real[] = "anon_inode:[perf_event]";
    ssize_t length = real_syscall()(SYS_readlinkat, AT_FDCWD, path, out, size);
    const char *fd = strstr(path, "/fd/");

    if (length != sizeof stand_in - 1 || memcmp(out, stand_in, sizeof stand_in - 1) != 0 || !fd ||
        strncmp(path, "/proc/", strlen("/proc/")) != 0 || size < sizeof real - 1)
        return length;
    pthread_mutex_lock(&lock);
    if (order_has((pid_t)strtol(path + strlen("/proc/"), NULL, 10),
                  (int)strtol(fd + strlen("/fd/"), NULL, 10))) {
        length = sizeof real - 1;
        memcpy(out, real, sizeof real - 1);
    }
    return unlock_with(length);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
