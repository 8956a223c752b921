/* table.h - the file that holds the simulated time, which every process on that time maps.
 *
 * Such a process is a member. It has libsjoule-sim-clock.so preloaded, which turns each wait with a
 * timeout into a wait for WAKE_SIGNAL. Only sjoule-sim-clock moves the time, and only while all
 * members are blocked. See docs/scenarios.md. */
#ifndef SIM_CLOCK_TABLE_H
#define SIM_CLOCK_TABLE_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CLOCK_VARIABLE "SJOULE_SIM_CLOCK"
#define WAKE_SIGNAL (SIGRTMAX - 1)
/* Tells the hardware simulators that a member has begun or ceased to use a core. */
#define LOAD_SIGNAL SIGUSR1
#define MILLION INT64_C(1000000)
#define FOREVER INT64_MAX

/* Members see this many CPUs, whatever the real machine has. */
enum { SIMULATED_CPUS = 2 };
enum { MOST_MEMBERS = 512, MOST_SLEEPERS = 256, MOST_CALLS = 256 };
/* A row's id is 0 while it is free, and this while it is being filled. */
enum { RESERVED = -1 };

struct member {
    _Atomic pid_t pid;
    pid_t parent;
    int64_t born_us;
    uint64_t cpus;   /* its affinity mask */
    bool is_stopped; /* by a signal */
    /* The hardware simulator does not hold the time to its own deadlines. It is woken first when
     * the time has moved, and catches up. */
    bool catches_up;

    /* Real work takes no simulated time, so CPU time is used only by sjoule-sim-busy. */
    bool is_busy;
    char node[16];
    char cgroup_usage[256]; /* a cpu.stat to keep up to date, or empty */
    int64_t own_cpu_us;
    int64_t family_cpu_us; /* with that of all its descendants */
};

/* A thread that waits for a time, or a process's alarm. */
struct sleeper {
    _Atomic pid_t tid;
    pid_t pid;
    int signal;
    int64_t until_us; /* FOREVER once the signal has been sent */
};

/* A connection to a program on real time, such as the server. The time stands while it is open,
 * unless the thread that made it sleeps or waits for other work. */
struct call {
    _Atomic pid_t pid;
    pid_t tid;
    _Atomic bool is_idle;
    int fd;
    ino_t inode;
};

struct table {
    _Atomic int64_t now_us;       /* since the boot */
    _Atomic int64_t boot_us;      /* as a Unix time */
    _Atomic int64_t wall_step_us; /* how far the members' date is from the true one */
    int64_t cpu_us;               /* of all members */
    struct member members[MOST_MEMBERS];
    struct sleeper sleepers[MOST_SLEEPERS];
    struct call calls[MOST_CALLS];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares a variable */
#define EACH(type, row, rows) \
    for (struct type *row = (rows); row < (rows) + sizeof(rows) / sizeof *(rows); row++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if the environment names none, and so the process is on real time. */
struct table *clock_table(void);

/* Takes a row whose id is 0. */
bool reserve(_Atomic pid_t *id);

struct member *member_find(pid_t pid);
/* The row for a process that is about to be made. Its pid is still RESERVED. */
struct member *member_prepare(const struct member *parent);
/* This process's row, which is made if there is none. */
struct member *member_self(void);

/* From now on this process keeps one core of its node busy. */
void member_use_core(void);
/* The number of members that keep a core of this node busy. */
int busy_cores(const char *node);

_Noreturn void clock_fail(const char *what);

#endif
