/* members.c - keep a member's children on simulated time, and note its calls to other programs */
#include "preload.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The program that runs in place of sjoule-slurm, which would ask a real slurmctld. */
#define HELPER_VARIABLE "SJOULE_SIM_HELPER"

/* If this is set, a child that is forked, runs no other program and computes for SPIN_US of real
 * CPU time is taken to be in an endless loop. It is halted, and keeps a simulated core busy
 * instead. */
#define SPINS_VARIABLE "SJOULE_SIM_SPINS"

enum { SPIN_US = 100000 };
enum { MOST_VARIABLES = 1024, MOST_KEPT = 32 };

/* What a child gets even from a parent that gives it a clean environment. */
static const char *const kept_prefixes[] = {"LD_PRELOAD=", "SJOULE_SIM",
                                            "SJOULE_NODE=", "ASAN_OPTIONS=", "UBSAN_OPTIONS="};
static char *kept[MOST_KEPT + 1];

/* The C library gives a constructor the arguments of main(). */
__attribute__((constructor)) static void join(int argc, char **argv)
{
    const char *helper = getenv(HELPER_VARIABLE);
    size_t count = 0;

    (void)argc;
    if (!clock_table())
        clock_fail("$" CLOCK_VARIABLE " is not set");
    member_self();
    for (char **variable = environ; *variable && count < MOST_KEPT; variable++) {
        for (size_t i = 0; i < sizeof kept_prefixes / sizeof *kept_prefixes; i++) {
            if (strncmp(*variable, kept_prefixes[i], strlen(kept_prefixes[i])) == 0)
                kept[count++] = *variable;
        }
    }
    if (helper && strcmp(program_invocation_short_name, "sjoule-slurm") == 0) {
        execv(helper, argv);
        clock_fail("cannot run $" HELPER_VARIABLE);
    }
}

/* It may run between fork and exec, so it allocates nothing. */
static char *const *with_kept(char *const *given, char *room[MOST_VARIABLES])
{
    size_t count = 0;

    for (; given && given[count]; count++) {
        if (strncmp(given[count], CLOCK_VARIABLE "=", strlen(CLOCK_VARIABLE "=")) == 0)
            return given;
    }
    if (count + MOST_KEPT >= MOST_VARIABLES)
        clock_fail("too many variables");
    for (size_t i = 0; i < count; i++)
        room[i] = given[i];
    memcpy(room + count, kept, sizeof kept);
    return room;
}

/* The parent enters a child before it can go on to wait for it. */
static void enter_child(struct member *child, pid_t pid)
{
    atomic_compare_exchange_strong(&child->pid, &(pid_t){RESERVED}, pid > 0 ? pid : 0);
}

static void halt_spinner(int number)
{
    (void)number;
    member_use_core();
    for (;;)
        pause();
}

/* Such a timer does not outlast an exec. */
static void watch_for_spinning(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM};
    timer_t timer;

    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = halt_spinner}, NULL);
    if (REAL(timer_create)(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) < 0 ||
        timer_settime(timer, 0, &(struct itimerspec){.it_value = timespec_of(SPIN_US)}, NULL) < 0)
        clock_fail("cannot watch a child's CPU time");
}

static bool is_outside(int fd, const struct sockaddr *address)
{
    struct ucred peer;

    if (address->sa_family != AF_UNIX)
        return true;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.pid > 0 && !member_find(peer.pid) && (kill(peer.pid, 0) == 0 || errno == EPERM);
}

static void note_call(int fd)
{
    struct table *table = clock_table();
    struct stat status;

    if (fstat(fd, &status) < 0)
        return;
    /* A row stays until the time's keeper sees that its socket is closed. */
    for (;; REAL(usleep)(1000)) {
        EACH (call, call, table->calls) {
            if (reserve(&call->pid)) {
                call->tid = gettid();
                call->is_idle = false;
                call->fd = fd;
                call->inode = status.st_ino;
                call->pid = getpid();
                return;
            }
        }
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
pid_t fork(void)
{
    struct member *child = member_prepare(member_self());
    pid_t pid = REAL(fork)();

    enter_child(child, pid == 0 ? getpid() : pid);
    if (pid == 0 && getenv(SPINS_VARIABLE))
        watch_for_spinning();
    return pid;
}

pid_t vfork(void)
{
    return fork();
}

static int spawn_by(__typeof__(&posix_spawn) start, pid_t *out, const char *file,
                    const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                    char *const argv[], char *const env[])
{
    char *room[MOST_VARIABLES];
    pid_t pid = 0;
    int failure = start(&pid, file, actions, attributes, argv, with_kept(env, room));

    /* It may have entered itself meanwhile. A second row does no harm. */
    if (!failure && !member_find(pid))
        enter_child(member_prepare(member_self()), pid);
    if (out)
        *out = pid;
    return failure;
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const argv[], char *const env[])
{
    return spawn_by(REAL(posix_spawn), pid, path, actions, attributes, argv, env);
}

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const argv[], char *const env[])
{
    return spawn_by(REAL(posix_spawnp), pid, file, actions, attributes, argv, env);
}

int execve(const char *path, char *const argv[], char *const env[])
{
    char *room[MOST_VARIABLES];

    return REAL(execve)(path, argv, with_kept(env, room));
}

int execvpe(const char *file, char *const argv[], char *const env[])
{
    char *room[MOST_VARIABLES];

    return REAL(execvpe)(file, argv, with_kept(env, room));
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    int result = REAL(connect)(fd, address, size);
    int saved = errno;

    if ((result == 0 || saved == EINPROGRESS) && is_outside(fd, address.__sockaddr__))
        note_call(fd);
    errno = saved;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
