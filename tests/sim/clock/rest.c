/* rest.c - the kernel knows whether a thread is blocked, whatever the call that it waits in.
 *
 * One look at each thread is not enough, since a thread may wake an earlier one and then block. So
 * the members are at rest when a whole round finds each thread blocked and not run since the last.
 */
#include "rest.h"

#include "table.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, PATIENCE_S = 300 };
enum { FIRST_PAUSE_NS = 10000, LONGEST_PAUSE_NS = 1000000 };

/* In rising order of weight. */
enum finding { UNCHANGED, CHANGED, WORKING };

static struct thread {
    pid_t pid, tid;
    int status_fd;
    int syscall_fd; /* says "running" unless it has truly left its CPU; -1 if it is closed to us */
    long long switches; /* how often it had left a CPU when it was last seen blocked */
} threads[MOST_THREADS];
static size_t thread_count;

/* The pid whose threads are known, for each row of members. */
static pid_t listed[MOST_MEMBERS];
static pid_t last_working;

static bool read_text(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);

    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static int open_of(pid_t pid, pid_t tid, const char *name)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Members mostly take turns, and waking a thread on another CPU would double the cost of each. */
static void share_cpu_with(pid_t tid)
{
    static cpu_set_t one;

    if (CPU_COUNT(&one) == 0 && sched_getcpu() >= 0) {
        CPU_SET((size_t)sched_getcpu(), &one);
        sched_setaffinity(0, sizeof one, &one);
    }
    sched_setaffinity(tid, sizeof one, &one);
}

static void add_thread(pid_t pid, pid_t tid)
{
    for (size_t i = 0; i < thread_count; i++) {
        if (threads[i].tid == tid)
            return;
    }
    if (thread_count == MOST_THREADS)
        errx(EXIT_FAILURE, "too many threads");
    share_cpu_with(tid);
    threads[thread_count++] =
        (struct thread){pid, tid, open_of(pid, tid, "status"), open_of(pid, tid, "syscall"), -1};
}

static void list_threads(pid_t pid)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    add_thread(pid, pid);

    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            add_thread(pid, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    if (folder)
        closedir(folder);
}

/* A process that has run may have new threads. */
static void note_change(pid_t pid)
{
    const struct member *member = member_find(pid);

    if (member)
        listed[member - clock_table()->members] = 0;
}

static void forget_process(pid_t pid)
{
    struct table *table = clock_table();

    EACH (sleeper, sleeper, table->sleepers) {
        if (sleeper->tid > 0 && sleeper->pid == pid)
            sleeper->tid = 0;
    }
    for (struct member *member; (member = member_find(pid));)
        member->pid = 0;
}

static void forget_thread(struct thread *thread)
{
    if (thread->tid == thread->pid)
        forget_process(thread->pid);
    close(thread->status_fd);
    close(thread->syscall_fd);
    *thread = threads[--thread_count];
}

/* Returns its state's letter in proc(5), or 0 if it has gone. The cheaper figures of schedstat
 * would not do: on a virtual machine a thread can run and leave them as they were. */
static char read_status(const struct thread *thread, long long *switches)
{
    static const char state_key[] = "\nState:\t", switches_key[] = "_ctxt_switches:";
    static char text[65536];
    const char *state =
        read_text(thread->status_fd, text, sizeof text) ? strstr(text, state_key) : NULL;

    *switches = 0;
    for (const char *at = state; at && (at = strstr(at, switches_key));) {
        at += strlen(switches_key);
        *switches += strtoll(at, NULL, 10);
    }
    if (!state)
        return 0;
    return state[strlen(state_key)];
}

static enum finding look_at(struct thread *thread)
{
    char call[16];
    long long switches;

    if (read_text(thread->syscall_fd, call, sizeof call) && call[0] == 'r')
        return WORKING;

    char state = read_status(thread, &switches);
    pid_t pid = thread->pid;

    /* One that waits for a disk will go on by itself. */
    if (state && !strchr("STZ", state))
        return WORKING;
    if (state && switches == thread->switches)
        return UNCHANGED;
    thread->switches = switches;
    if (thread->tid == pid && member_find(pid))
        member_find(pid)->is_stopped = state != 'S';
    if (!state)
        forget_thread(thread);
    note_change(pid);
    return CHANGED;
}

/* A process that a signal has stopped cannot end its calls, so the time does not wait for them. */
static bool is_stopped(pid_t pid)
{
    const struct thread first = {.status_fd = open_of(pid, pid, "status")};
    long long switches;
    char state = read_status(&first, &switches);

    close(first.status_fd);
    return state == 'T';
}

static enum finding look_at_calls(void)
{
    struct table *table = clock_table();
    enum finding worst = UNCHANGED;

    EACH (call, call, table->calls) {
        pid_t pid = call->pid;
        struct stat status;
        char path[48];

        if (pid <= 0)
            continue;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, call->fd);
        if (stat(path, &status) < 0 || status.st_ino != call->inode) {
            call->pid = 0;
        } else if (!call->is_idle && !is_stopped(pid)) {
            last_working = pid;
            worst = WORKING;
        }
    }
    return worst;
}

static enum finding look_at_all(void)
{
    const struct table *table = clock_table();
    enum finding worst = UNCHANGED;

    if (look_at_calls() == WORKING)
        return WORKING;
    for (size_t i = 0; i < MOST_MEMBERS; i++) {
        pid_t pid = table->members[i].pid;

        if (pid > 0 && pid != listed[i])
            list_threads(pid);
        listed[i] = pid;
    }
    for (size_t i = 0; i < thread_count; i++) {
        enum finding finding = look_at(&threads[i]);

        /* It is likely to be at work in the next round too, which is then a short one. */
        if (finding == WORKING) {
            struct thread first = threads[0];

            threads[0] = threads[i];
            threads[i] = first;
            last_working = threads[0].pid;
            return WORKING;
        }
        worst = finding > worst ? finding : worst;
    }
    return worst;
}

void await_rest(void)
{
    time_t deadline = time(NULL) + PATIENCE_S;
    long pause = FIRST_PAUSE_NS;
    char name[32];

    for (enum finding finding = WORKING; finding != UNCHANGED; finding = look_at_all()) {
        if (time(NULL) > deadline) {
            read_text(open_of(last_working, last_working, "comm"), name, sizeof name);
            errx(EXIT_FAILURE, "process %d, %.*s, has %s for %d real seconds", last_working,
                 (int)strcspn(name, "\n"), name,
                 look_at_calls() == WORKING ? "had a connection open" : "been at work", PATIENCE_S);
        }
        if (finding == WORKING) {
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
            pause = pause < LONGEST_PAUSE_NS ? pause + pause / 2 : pause;
        }
    }
}
