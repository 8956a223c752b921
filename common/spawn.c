#include "common/spawn.h"

#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HIGHEST_FD = 65536 };

void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int fd = first; fd < HIGHEST_FD; fd++)
        close(fd);
}

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        return;
}

/* The parent may have threads, so only async-signal-safe calls are made here. */
static _Noreturn void become(const char *const argv[], const char *const env[], int out_fd,
                             int err_fd)
{
    int null_fd = open("/dev/null", O_RDWR);
    int wanted[] = {null_fd, out_fd < 0 ? null_fd : out_fd, err_fd < 0 ? null_fd : err_fd};
    sigset_t none;

    for (int i = 0; i < 3; i++)
        wanted[i] = fcntl(wanted[i], F_DUPFD, 3);
    for (int i = 0; i < 3; i++)
        dup2(wanted[i], i);
    close_from(3);
    /* A background group may not write to a terminal. */
    if (!isatty(STDOUT_FILENO) && !isatty(STDERR_FILENO))
        setpgid(0, 0);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(argv[0], (char *const *)argv, env ? (char *const *)env : environ);
    say(errno == ENOENT ? "cannot find " : "cannot run ");
    say(argv[0]);
    say("\n");
    _exit(127);
}

pid_t spawn(const char *const argv[], const char *const env[], int out_fd, int err_fd)
{
    pid_t pid = fork();

    if (pid == 0)
        become(argv, env, out_fd, err_fd);
    return pid;
}

int spawn_wait(pid_t pid, int64_t deadline)
{
    for (int64_t pause = 100;; pause = MIN(pause + pause / 8, 10 * MILLISECOND)) {
        int status = 0;
        pid_t ended = waitpid(pid, &status, WNOHANG);

        /* ECHILD: the host process reaps children itself. */
        if (ended == pid || (ended < 0 && errno == ECHILD))
            return status;
        if (mono_us() >= deadline)
            return -1;
        sleep_us(pause);
    }
}

int spawn_finish(pid_t pid, int64_t deadline)
{
    int status = spawn_wait(pid, deadline);

    if (status < 0) {
        kill(pid, SIGKILL);
        kill(-pid, SIGKILL);
        spawn_wait(pid, mono_us() + 50 * MILLISECOND); /* it may be stuck in the kernel */
    }
    return status;
}

int spawn_capture(const char *const argv[], int64_t timeout, char *out, size_t size,
                  struct errmsg *err)
{
    int64_t deadline = mono_us() + timeout;
    size_t length = 0;
    int ends[2];

    out[0] = '\0';
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errmsg_set(err, "cannot run %s: %s", argv[0], strerror(errno));

    pid_t pid = spawn(argv, NULL, ends[1], ends[1]);

    close(ends[1]);
    while (pid > 0 && length < size - 1 && wait_for_fd(ends[0], POLLIN, deadline) == 0) {
        ssize_t got = read(ends[0], out + length, size - 1 - length);

        if (got <= 0)
            break;
        length += (size_t)got;
    }
    out[length] = '\0';
    close(ends[0]);
    if (pid < 0)
        return errmsg_set(err, "cannot run %s: %s", argv[0], strerror(errno));

    int status = spawn_finish(pid, deadline);

    if (status < 0)
        return errmsg_set(err, "%s gave no answer in %d s", argv[0], (int)(timeout / SECOND));
    if (status != 0)
        return errmsg_set(err, "%.*s", (int)strcspn(out, "\n"), out);
    return 0;
}
