/* collector_faults.c - libsjoule-sim-faults.so: fail a collector's disk and network, or kill it
 * at a commit.
 *
 * A test asks for a fault by making a file of that name in the node's folder `faults`. The file is
 * removed when the fault strikes, except for `full_disk`, which lasts until the test removes it.
 * Each message that stores records is also added to the node's file `sent`. */
#include "clock/preload.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <munge.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In SQLite's log each page follows a header, whose second word is not 0 if it ends a commit. */
enum { FRAME_HEADER = 24, COMMIT_WORD = 4 };
enum { MESSAGES_BETWEEN_COPIES = 5 };

static _Thread_local bool writes_commit, is_storing;
static _Thread_local char *repeated_credential;

/* The path lasts until this thread's next call. */
static const char *of_node(const char *folder, const char *name)
{
    static _Thread_local char path[PATH_MAX];
    const char *node = getenv("SJOULE_SIM_OVERLAY");

    snprintf(path, sizeof path, "%s/%s%s", node ? node : "/nonexistent", folder, name);
    return path;
}

static bool is_asked_for(const char *fault)
{
    return access(of_node("faults/", fault), F_OK) == 0;
}

static bool strikes(const char *fault)
{
    return unlink(of_node("faults/", fault)) == 0;
}

static void crash_if(bool condition)
{
    if (condition)
        kill(getpid(), SIGKILL);
}

static bool path_has(int fd, const char *part)
{
    char link[32];
    char path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, part);
}

static bool finds_disk_full(int fd)
{
    int saved = errno;
    bool is_full = is_asked_for("full_disk") && path_has(fd, "/spool/");

    errno = is_full ? ENOSPC : saved;
    return is_full;
}

static ssize_t write_at(int fd, const void *bytes, size_t size, off_t offset)
{
    bool ends_commit = writes_commit;

    writes_commit = false;
    if (finds_disk_full(fd))
        return -1;
    if (size == FRAME_HEADER && path_has(fd, "-wal")) {
        crash_if(strikes("crash_before_commit"));
        writes_commit = memcmp((const char *)bytes + COMMIT_WORD, "\0\0\0", 4) != 0;
    }

    bool is_torn = ends_commit && strikes("crash_in_commit");

    if (ends_commit && !is_torn && strikes("failed_commit")) {
        errno = EIO;
        return -1;
    }

    ssize_t written = REAL(pwrite)(fd, bytes, is_torn ? size / 2 : size, offset);

    crash_if(is_torn || (ends_commit && strikes("crash_after_commit")));
    return written;
}

/* The C library would write by a call of its own. Here the disk fills up in mid-text. */
__attribute__((format(printf, 2, 0))) static int print_to(int fd, const char *format, va_list rest)
{
    char start[40];

    if (!finds_disk_full(fd))
        return vdprintf(fd, format, rest);
    vsnprintf(start, sizeof start, format, rest);
    if (REAL(write)(fd, start, strlen(start)) >= 0)
        errno = ENOSPC;
    return -1;
}

static void note_sent(const char *message, int length)
{
    FILE *log = fopen(of_node("", "sent"), "ae");

    /* The first newline ends what a process left unfinished when it was killed. */
    if (!log || fprintf(log, "\n%.*s\n", length, message) < 0 || fclose(log) != 0)
        abort();
}

static void await_reply(int fd)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1) < 0 && errno == EINTR)
        continue;
}

static void deliver(const char *credential, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    uint32_t header = htonl((uint32_t)strlen(credential));
    int fd = socket(address.__sockaddr__->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (REAL(connect)(fd, address, size) == 0 &&
        REAL(send)(fd, &header, sizeof header, MSG_NOSIGNAL | MSG_MORE) > 0 &&
        REAL(send)(fd, credential, strlen(credential), MSG_NOSIGNAL) > 0)
        await_reply(fd);
    close(fd);
}

/* Its owner then finds the connection closed by the other end. */
static void break_connection(int fd)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        abort();
    dup3(ends[0], fd, O_CLOEXEC);
    close(ends[0]);
    close(ends[1]);
}

/* The file has the server's pid, and the real microseconds that it gets to work on the message. */
static void crash_server_if_asked(void)
{
    char text[64] = "";
    char *rest;
    int fd = open(of_node("faults/", "server_crash"), O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;
    if (read(fd, text, sizeof text - 1) > 0 && strikes("server_crash")) {
        pid_t pid = (pid_t)strtol(text, &rest, 10);
        struct timespec delay = timespec_of(strtol(rest, NULL, 10));

        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &delay, NULL);
        if (pid > 1)
            kill(pid, SIGKILL);
    }
    close(fd);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    return write_at(fd, bytes, size, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return write_at(fd, bytes, size, offset);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return finds_disk_full(fd) ? -1 : REAL(write)(fd, bytes, size);
}

int dprintf(int fd, const char *restrict format, ...)
{
    va_list rest;

    va_start(rest, format);

    int length = print_to(fd, format, rest);

    va_end(rest);
    return length;
}

/* A fortified program calls this instead. */
__attribute__((format(printf, 3, 4))) int __dprintf_chk(int fd, int flag, const char *format, ...);

int __dprintf_chk(int fd, int flag, const char *format, ...)
{
    va_list rest;

    (void)flag;
    va_start(rest, format);

    int length = print_to(fd, format, rest);

    va_end(rest);
    return length;
}

/* The pauses between a thread's tries are random. Here they follow from the node and the time, so
 * that a seed repeats its run. */
ssize_t getrandom(void *bytes, size_t size, unsigned flags)
{
    struct timespec now;

    if (gettid() == getpid() || size != sizeof(uint64_t))
        return REAL(getrandom)(bytes, size, flags);
    clock_gettime(CLOCK_MONOTONIC, &now);

    uint64_t bits = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;

    for (const char *letter = strstr(of_node("", ""), "/nodes/"); letter && *letter; letter++)
        bits = (bits ^ bits >> 29 ^ (uint8_t)*letter) * 0x9e3779b97f4a7c15;
    memcpy(bytes, &bits, size);
    return (ssize_t)size;
}

/* munge refuses a credential that it has seen, so a repeat gets a new one to reach the database. */
munge_err_t munge_encode(char **credential, munge_ctx_t munge, const void *message, int length)
{
    static const char type[] = "\"type\":\"store\"";
    static char *older;
    static unsigned count;

    is_storing = memmem(message, (size_t)length, type, strlen(type)) != NULL;
    if (is_storing) {
        note_sent(message, length);
        crash_if(strikes("crash_before_sending"));
        if (!repeated_credential && strikes("repeated_message"))
            REAL(munge_encode)(&repeated_credential, munge, message, length);
        if (!repeated_credential && older && strikes("late_message"))
            REAL(munge_encode)(&repeated_credential, munge, older, (int)strlen(older));
        if (count++ % MESSAGES_BETWEEN_COPIES == 0) {
            free(older);
            older = strndup(message, (size_t)length);
        }
    }
    return REAL(munge_encode)(credential, munge, message, length);
}

int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    if (repeated_credential && address.__sockaddr__->sa_family != AF_UNIX) {
        deliver(repeated_credential, address, size);
        free(repeated_credential);
        repeated_credential = NULL;
    }
    return REAL(connect)(fd, address, size);
}

ssize_t send(int fd, const void *bytes, size_t size, int flags)
{
    if (is_storing && strikes("lost_message")) {
        REAL(send)(fd, bytes, size / 2, flags);
        break_connection(fd);
    }

    ssize_t sent = REAL(send)(fd, bytes, size, flags);

    if (!is_storing || sent != (ssize_t)size)
        return sent;
    is_storing = false;
    crash_server_if_asked();
    if (is_asked_for("lost_reply") || is_asked_for("crash_at_reply")) {
        await_reply(fd);
        if (strikes("lost_reply"))
            break_connection(fd);
        else
            crash_if(strikes("crash_at_reply"));
    }
    return sent;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
