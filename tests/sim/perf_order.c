#include "perf_order.h"

#include "client.h"
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/file.h>
#include <unistd.h>

enum { MOST_GROUPS = 1024 };

/* The contents of PERF_STATE. A process that cannot open it has this to itself. */
static struct {
    double at_us;
    int count;
    struct group {
        pid_t owner;
        int fd;
        struct demand demand;
        double on_us, share;
    } groups[MOST_GROUPS];
} table;

/* Shares `weight` of a CPU's time, in which `left` counters are free, among the ranks from this one
 * on. Flexible groups rotate, and each pass stops at the first that does not fit. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each rank */
static void schedule(int cpu, int rank, int left, double weight)
{
    struct group *rivals[MOST_GROUPS];
    int count = 0, wanted = 0;

    for (struct group *group = table.groups; group < table.groups + table.count; group++) {
        if (group->demand.cpu == cpu && (int)group->demand.rank == rank && group->demand.counters) {
            rivals[count++] = group;
            wanted += group->demand.counters;
        }
    }

    bool is_pinned = rank < CPU_FLEXIBLE;
    int passes = is_pinned || wanted <= left || count == 0 ? 1 : count;

    for (int pass = 0; pass < passes; pass++) {
        int free = left;

        for (int i = 0; i < count; i++) {
            struct group *group = rivals[(pass + i) % count];

            if (group->demand.counters <= free) {
                free -= group->demand.counters;
                group->share += weight / passes;
            } else if (!is_pinned) {
                break;
            }
        }
        if (rank + 1 < RANKS)
            schedule(cpu, rank + 1, free, weight / passes);
    }
}

static void schedule_all(void)
{
    bool is_done[MOST_GROUPS] = {false};

    for (int i = 0; i < table.count; i++)
        table.groups[i].share = 0;
    for (int i = 0; i < table.count; i++) {
        const struct demand *demand = &table.groups[i].demand;

        if (!is_done[demand->cpu % MOST_GROUPS])
            schedule(demand->cpu, CPU_PINNED, demand->room, 1);
        is_done[demand->cpu % MOST_GROUPS] = true;
    }
}

/* Locks and loads the table, and brings it up to now. */
static int begin(void)
{
    int folder = sim_folder();
    int fd = openat(folder, PERF_STATE, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    struct timespec now;
    pid_t alive = getpid();

    close(folder);
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
    if (fd >= 0 && pread(fd, &table, sizeof table, 0) <= 0)
        table.count = 0;
    clock_gettime(CLOCK_MONOTONIC, &now);

    double now_us = (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;

    for (int i = table.count - 1; i >= 0; i--) {
        struct group *group = &table.groups[i];

        group->on_us += group->share * (now_us - table.at_us);
        if (group->owner == alive || kill(group->owner, 0) == 0 || errno != ESRCH)
            alive = group->owner;
        else
            *group = table.groups[--table.count];
    }
    table.at_us = now_us;
    return fd;
}

static struct group *find(pid_t owner, int fd)
{
    for (struct group *group = table.groups; group < table.groups + table.count; group++) {
        if (group->owner == owner && group->fd == fd)
            return group;
    }
    return NULL;
}

static struct standing finish(int file, const struct group *group)
{
    size_t size = (size_t)((char *)(table.groups + table.count) - (char *)&table);

    schedule_all();
    if (file >= 0 && pwrite(file, &table, size, 0) < 0)
        table.count = 0;
    close(file);
    return (struct standing){group ? group->on_us : 0, table.at_us, group ? group->share : 0};
}

struct standing order_set(int fd, const struct demand *demand)
{
    int file = begin();
    struct group *group = find(getpid(), fd);

    if (!group && demand && table.count < MOST_GROUPS) {
        group = &table.groups[table.count++];
        *group = (struct group){.owner = getpid(), .fd = fd};
    }
    if (group && demand)
        group->demand = *demand;
    else if (group)
        *group = table.groups[--table.count];
    return finish(file, demand ? group : NULL);
}

struct standing order_get(int fd)
{
    int file = begin();

    return finish(file, find(getpid(), fd));
}

bool order_has(pid_t owner, int fd)
{
    int file = begin();
    bool has = find(owner, fd) != NULL;

    finish(file, NULL);
    return has;
}
