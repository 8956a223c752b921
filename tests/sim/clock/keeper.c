/* keeper.c - sjoule-sim-clock: run programs on simulated time, and move that time */
#include "rest.h"
#include "table.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define LIBRARY "libsjoule-sim-clock.so"
/* 3 March 2025, 10:02 UTC: thirteen minutes before a quarter of an hour ends. */
#define FIRST_DATE_US (1740996120 * MILLION)
#define FIRST_UPTIME_US (1000 * MILLION)
#define LONGEST_RUN_US (3600 * MILLION)

enum { EXIT_USAGE = 2, CANNOT_RUN = 127, BY_SIGNAL = 128 };

static const char usage[] =
    "Usage: sjoule-sim-clock ACTION\n"
    "Keep the simulated time that is in the file $" CLOCK_VARIABLE ".\n\n"
    "  run CMD...      run a command on that time, which moves only until the command ends;\n"
    "                  what it leaves in the background goes on during the next\n"
    "  now             print the true date as a Unix time\n"
    "  step SECONDS    set those programs' date this far from the true one\n"
    "  reset           make the file, or kill all that runs on it and set the time back\n";

static struct table *table;
static bool is_running;

static void signal_members(int number)
{
    EACH (member, member, table->members) {
        pid_t pid = member->pid;

        if (pid > 0)
            kill(pid, number);
    }
}

/* After a failure here nobody keeps the time, and whoever reads a member's output would hang. */
static void end_members_on_failure(void)
{
    if (is_running)
        signal_members(SIGKILL);
}

static void reset(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    /* Any user's programs may run on it. */
    if (fd < 0 || fchmod(fd, 0666) < 0 || ftruncate(fd, sizeof *table) < 0)
        err(EXIT_FAILURE, "%s", path);
    table = clock_table();
    /* All are stopped first, or one could start another in place of a dead one. */
    signal_members(SIGSTOP);
    await_rest();
    signal_members(SIGKILL);
    await_rest();
    memset(table->members, 0, sizeof table->members);
    memset(table->sleepers, 0, sizeof table->sleepers);
    table->boot_us = FIRST_DATE_US - FIRST_UPTIME_US;
    table->now_us = FIRST_UPTIME_US;
    table->wall_step_us = table->cpu_us = 0;
}

static void add_to_cgroup(const char *path, int64_t us)
{
    static const char key[] = "usage_usec ";
    char text[64] = "";
    int fd = open(path, O_RDWR | O_CLOEXEC);

    if (fd < 0)
        return;
    if (pread(fd, text, sizeof text - 1, 0) > (ssize_t)strlen(key))
        dprintf(fd, "%s%lld\n", key, strtoll(text + strlen(key), NULL, 10) + us);
    close(fd);
}

static bool uses_a_core(const struct member *member)
{
    return member->pid > 0 && member->is_busy && !member->is_stopped;
}

static void move_time(int64_t until)
{
    int64_t passed = until - table->now_us;

    if (passed <= 0)
        return;
    EACH (member, member, table->members) {
        if (!uses_a_core(member))
            continue;
        member->own_cpu_us += passed;
        table->cpu_us += passed;
        for (struct member *elder = member; elder; elder = member_find(elder->parent))
            elder->family_cpu_us += passed;
        add_to_cgroup(member->cgroup_usage, passed);
    }
    table->now_us = until;
}

static void wake(struct sleeper *sleeper)
{
    sleeper->until_us = FOREVER;
    if (sleeper->signal == WAKE_SIGNAL)
        tgkill(sleeper->pid, sleeper->tid, WAKE_SIGNAL);
    else
        kill(sleeper->pid, sleeper->signal);
}

static bool catches_up(const struct sleeper *sleeper)
{
    const struct member *member = member_find(sleeper->pid);

    return member && member->catches_up;
}

static void wake_simulators(void)
{
    bool any = false;

    EACH (sleeper, sleeper, table->sleepers) {
        if (sleeper->tid > 0 && sleeper->until_us <= table->now_us && catches_up(sleeper)) {
            wake(sleeper);
            any = true;
        }
    }
    if (any)
        await_rest();
}

static void tell_of_load(void)
{
    static bool was_told, was_using[MOST_MEMBERS];
    bool changed = !was_told;

    was_told = true;
    for (size_t i = 0; i < MOST_MEMBERS; i++) {
        changed |= was_using[i] != uses_a_core(&table->members[i]);
        was_using[i] = uses_a_core(&table->members[i]);
    }
    if (!changed)
        return;
    EACH (member, member, table->members) {
        if (member->pid > 0 && member->catches_up)
            kill(member->pid, LOAD_SIGNAL);
    }
    await_rest();
}

static struct sleeper *next_sleeper(void)
{
    struct sleeper *next = NULL;

    EACH (sleeper, sleeper, table->sleepers) {
        if (sleeper->tid <= 0 || sleeper->until_us == FOREVER || catches_up(sleeper))
            continue;
        if (!next || sleeper->until_us < next->until_us ||
            (sleeper->until_us == next->until_us && sleeper->tid < next->tid))
            next = sleeper;
    }
    return next;
}

/* LD_PRELOAD gets the library that is beside this program. */
static void preload(void)
{
    char path[PATH_MAX] = "";
    char *list;

    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0 ||
        asprintf(&list, "%.*s/" LIBRARY, (int)(strrchr(path, '/') - path), path) < 0)
        err(EXIT_FAILURE, "cannot find " LIBRARY);
    setenv("LD_PRELOAD", list, true);
    free(list);
}

static pid_t start(char **command)
{
    struct member *member = member_prepare(NULL);
    pid_t pid = fork();

    if (pid < 0)
        err(EXIT_FAILURE, "cannot fork");
    member->pid = pid ? pid : getpid();
    if (pid)
        return pid;
    /* Whoever waits for the caller's pipes to close must not wait for what is left running. */
    closefrom(STDERR_FILENO + 1);
    preload();
    execvp(command[0], command);
    err(CANNOT_RUN, "%s", command[0]);
}

static int run(char **command)
{
    int64_t limit = table->now_us + LONGEST_RUN_US;
    pid_t pid = start(command);
    struct rlimit files;
    int status;

    /* It holds two files open for each thread, and pauses for microseconds. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    prctl(PR_SET_TIMERSLACK, 1);
    is_running = atexit(end_members_on_failure) == 0;
    for (await_rest(); waitpid(pid, &status, WNOHANG) != pid; await_rest()) {
        tell_of_load();

        struct sleeper *next = next_sleeper();

        if (!next || next->until_us > limit)
            errx(EXIT_FAILURE, "%s does not end within a simulated hour", command[0]);
        move_time(next->until_us);
        wake_simulators();
        wake(next);
    }
    is_running = false;
    return WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
    const char *path = getenv(CLOCK_VARIABLE);

    if (path && argc == 2 && strcmp(argv[1], "reset") == 0) {
        reset(path);
        return EXIT_SUCCESS;
    }
    table = clock_table();
    if (table && argc > 2 && strcmp(argv[1], "run") == 0)
        return run(argv + 2);
    if (table && argc == 2 && strcmp(argv[1], "now") == 0) {
        printf("%.6f\n", (double)(table->boot_us + table->now_us) / MILLION);
        return EXIT_SUCCESS;
    }
    if (table && argc == 3 && strcmp(argv[1], "step") == 0) {
        table->wall_step_us = strtoll(argv[2], NULL, 10) * MILLION;
        return EXIT_SUCCESS;
    }
    fputs(usage, stderr);
    return EXIT_USAGE;
}
