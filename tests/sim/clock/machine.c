/* machine.c - show a member simulated CPUs and CPU time, in place of the real machine's */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A file under /proc is taken from the same place in this folder, if it is there. */
#define OVERLAY_VARIABLE "SJOULE_SIM_OVERLAY"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE = 3, UTIME = 14, STIME = 15, CUTIME = 16, CSTIME = 17, STARTTIME = 22 };
enum { NOT_SIMULATED = -2 };

static long long ticks_of(int64_t us)
{
    return us / (MILLION / __sysconf(_SC_CLK_TCK));
}

int64_t reaped_cpu_us(const struct member *member)
{
    struct table *table = clock_table();
    int64_t reaped = member->family_cpu_us - member->own_cpu_us;

    EACH (member, child, table->members) {
        pid_t pid = child->pid;

        if (pid > 0 && child->parent == member->pid && child->family_cpu_us && kill(pid, 0) == 0)
            reaped -= child->family_cpu_us;
    }
    return reaped;
}

static int file_with(const char *text)
{
    int fd = memfd_create("simulated", MFD_CLOEXEC);

    if (pwrite(fd, text, strlen(text), 0) < 0)
        clock_fail("cannot make a file in memory");
    return fd;
}

static int machine_stat(void)
{
    const struct table *table = clock_table();
    char text[128];

    snprintf(text, sizeof text, "cpu  %lld 0 0 %lld 0 0 0 0 0 0\n", ticks_of(table->cpu_us),
             ticks_of(SIMULATED_CPUS * table->now_us - table->cpu_us));
    return file_with(text);
}

static int process_stat(const char *path, const struct member *member)
{
    const long long figures[] = {[UTIME] = ticks_of(member->own_cpu_us),
                                 [CUTIME] = ticks_of(reaped_cpu_us(member)),
                                 [STARTTIME] = ticks_of(member->born_us)};
    char real[1024] = "";
    char text[2 * sizeof real];
    int fd = REAL(openat)(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return -1;

    char *rest = read(fd, real, sizeof real - 1) > 0 ? strrchr(real, ')') : NULL;

    close(fd);
    if (!rest) {
        errno = ESRCH;
        return -1;
    }

    int length = sprintf(text, "%.*s", (int)(++rest - real), real);

    for (int field = STATE; *rest == ' '; field++) {
        int width = 1 + (int)strcspn(rest + 1, " ");

        if ((field >= UTIME && field <= CSTIME) || field == STARTTIME)
            length += sprintf(text + length, " %lld", figures[field]);
        else
            length += sprintf(text + length, "%.*s", width, rest);
        rest += width;
    }
    return file_with(text);
}

/* Returns a descriptor, -1 with errno set, or NOT_SIMULATED. */
static int open_simulated(const char *path)
{
    if (strncmp(path, "/proc/", strlen("/proc/")) != 0 || !clock_table())
        return NOT_SIMULATED;

    const char *name = strrchr(path, '/') + 1;
    const struct member *member = member_find((pid_t)strtol(path + strlen("/proc/"), NULL, 10));
    char text[PATH_MAX];

    if (strcmp(path, "/proc/stat") == 0)
        return machine_stat();
    if (member && strcmp(name, "stat") == 0)
        return process_stat(path, member);
    if (member && strcmp(name, "schedstat") == 0) {
        snprintf(text, sizeof text, "%lld 0 1\n", (long long)member->own_cpu_us * 1000);
        return file_with(text);
    }
    if (!getenv(OVERLAY_VARIABLE))
        return NOT_SIMULATED;
    snprintf(text, sizeof text, "%s%s", getenv(OVERLAY_VARIABLE), path);

    int fd = REAL(openat)(AT_FDCWD, text, O_RDONLY | O_CLOEXEC);

    return fd < 0 ? NOT_SIMULATED : fd;
}

static int open_with(int folder, const char *path, int flags, va_list rest)
{
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    int fd = open_simulated(path);

    return fd != NOT_SIMULATED
               ? fd
               : REAL(openat)(folder, path, flags, creates ? va_arg(rest, mode_t) : 0);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int open(const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);

    int fd = open_with(AT_FDCWD, path, flags, rest);

    va_end(rest);
    return fd;
}

int openat(int folder, const char *path, int flags, ...)
{
    va_list rest;

    va_start(rest, flags);

    int fd = open_with(folder, path, flags, rest);

    va_end(rest);
    return fd;
}

FILE *fopen(const char *restrict path, const char *restrict mode)
{
    int fd = path ? open_simulated(path) : NOT_SIMULATED;

    if (fd == NOT_SIMULATED)
        return REAL(fopen)(path, mode);
    return fd < 0 ? NULL : fdopen(fd, "r");
}

FILE *setmntent(const char *path, const char *mode)
{
    return fopen(path, mode);
}

int getrusage(__rusage_who_t who, struct rusage *out)
{
    const struct member *self = member_self();
    int64_t us = who == RUSAGE_CHILDREN ? reaped_cpu_us(self) : self->own_cpu_us;

    *out = (struct rusage){.ru_utime = {us / MILLION, us % MILLION}};
    return 0;
}

long sysconf(int name)
{
    return name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF ? SIMULATED_CPUS
                                                                        : __sysconf(name);
}

static struct member *member_or_self(pid_t pid)
{
    struct member *member = member_find(pid);

    return member ? member : member_self();
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    memset(set, 0, size);
    memcpy(set, &member_or_self(pid)->cpus, sizeof(uint64_t));
    return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
    (void)size;
    memcpy(&member_or_self(pid)->cpus, set, sizeof(uint64_t));
    return 0;
}

/* A node has performance counters only from libsjoule-sim-perf.so, which is preloaded first. */
long syscall(long number, ...)
{
    long words[6];
    va_list rest;

    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_perf_event_open) {
        errno = ENOENT;
        return -1;
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
