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
    int stat_fd;
    int runs_fd;    /* schedstat, which counts its turns on a CPU */
    int syscall_fd; /* says "running" unless it has truly left its CPU; -1 if it is closed to us */
    char runs[64];  /* as it was when the thread was last seen blocked */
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

static void add_thread(pid_t pid, pid_t tid)
{
    for (size_t i = 0; i < thread_count; i++) {
        if (threads[i].tid == tid)
            return;
    }
    if (thread_count == MOST_THREADS)
        errx(EXIT_FAILURE, "too many threads");
    threads[thread_count++] =
        (struct thread){pid, tid, open_of(pid, tid, "stat"), open_of(pid, tid, "schedstat"),
                        open_of(pid, tid, "syscall"), ""};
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
    close(thread->stat_fd);
    close(thread->runs_fd);
    close(thread->syscall_fd);
    *thread = threads[--thread_count];
}

/* Its letter in proc(5), or 0 if it has gone. */
static char state_of(const struct thread *thread)
{
    char text[128];

    if (!read_text(thread->stat_fd, text, sizeof text) || !strrchr(text, ')'))
        return 0;
    return strrchr(text, ')')[2];
}

static bool is_on_a_cpu(const struct thread *thread)
{
    char text[16];

    return read_text(thread->syscall_fd, text, sizeof text) ? text[0] == 'r'
                                                            : state_of(thread) == 'R';
}

static enum finding look_at(struct thread *thread)
{
    char runs[sizeof thread->runs];

    if (is_on_a_cpu(thread))
        return WORKING;
    if (read_text(thread->runs_fd, runs, sizeof runs) && strcmp(runs, thread->runs) == 0)
        return UNCHANGED;

    char state = state_of(thread);
    struct member *member = member_find(thread->pid);
    pid_t pid = thread->pid;

    /* One that waits for a disk will go on by itself. */
    if (state && !strchr("STZ", state))
        return WORKING;
    if (state && !runs[0] && state_of(thread))
        errx(EXIT_FAILURE, "this kernel has no /proc/PID/schedstat");
    if (member && thread->tid == pid)
        member->is_stopped = state != 'S';
    if (state)
        memcpy(thread->runs, runs, sizeof runs);
    else
        forget_thread(thread);
    if (member_find(pid))
        list_threads(pid);
    return CHANGED;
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
        if (stat(path, &status) == 0 && status.st_ino == call->inode) {
            last_working = pid;
            worst = WORKING;
        } else {
            call->pid = 0;
        }
    }
    return worst;
}

static enum finding look_at_all(void)
{
    const struct table *table = clock_table();
    enum finding worst = UNCHANGED;

    for (size_t i = 0; i < MOST_MEMBERS; i++) {
        pid_t pid = table->members[i].pid;

        if (pid > 0 && pid != listed[i])
            list_threads(pid);
        listed[i] = pid;
    }
    for (size_t i = 0; i < thread_count; i++) {
        enum finding finding = look_at(&threads[i]);

        if (finding == WORKING)
            last_working = threads[i].pid;
        worst = finding > worst ? finding : worst;
    }
    return look_at_calls() == WORKING ? WORKING : worst;
}

void await_rest(void)
{
    time_t deadline = time(NULL) + PATIENCE_S;
    long pause = FIRST_PAUSE_NS;
    char name[32];

    for (enum finding finding = WORKING; finding != UNCHANGED; finding = look_at_all()) {
        if (time(NULL) > deadline) {
            read_text(open_of(last_working, last_working, "comm"), name, sizeof name);
            errx(EXIT_FAILURE, "process %d, %.*s, has not come to rest in %d real seconds",
                 last_working, (int)strcspn(name, "\n"), name, PATIENCE_S);
        }
        if (finding == WORKING) {
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
            pause = pause < LONGEST_PAUSE_NS ? pause + pause / 2 : pause;
        }
    }
}
