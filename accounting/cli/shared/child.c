#include "accounting/cli/shared/child.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127, BY_SIGNAL = 128 };

void child_prepare(struct child *child)
{
    static const int numbers[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

    sigemptyset(&child->caught);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&child->caught, numbers[i]);
    sigprocmask(SIG_BLOCK, &child->caught, &child->first_mask);
    /* If the caller ignores it, the command's status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->first_action);
}

/* Returns the signal's number, or -1 at the deadline. */
static int next_signal(const struct child *child, int64_t deadline, siginfo_t *info)
{
    struct timeval left = to_timeval(deadline - mono_us());

    return sigtimedwait(&child->caught, info, &(struct timespec){left.tv_sec, left.tv_usec * 1000});
}

/* The parent may have threads, so it is the one to word a failure. */
static _Noreturn void become(const struct child *child, char *const argv[], int failure_fd)
{
    sigaction(SIGCHLD, &child->first_action, NULL);
    sigprocmask(SIG_SETMASK, &child->first_mask, NULL);
    execvp(argv[0], argv);

    int failure = errno;

    _exit(write(failure_fd, &failure, sizeof failure) < 0 ? CANNOT_RUN : NOT_FOUND);
}

/* Returns 0, or the error's number. */
static int fork_and_exec(struct child *child, char *const argv[])
{
    int failure = 0;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return errno;
    child->pid = fork();
    if (child->pid == 0)
        become(child, argv, ends[1]);
    if (child->pid < 0)
        failure = errno;
    close(ends[1]);
    if (read(ends[0], &failure, sizeof failure) > 0)
        waitpid(child->pid, NULL, 0);
    close(ends[0]);
    return failure;
}

/* execvp() also says EACCES for a missing command, if some folder of PATH is closed to the user. */
static bool is_missing_from_path(const char *name)
{
    const char *folders = getenv("PATH");

    if (!folders || strchr(name, '/'))
        return false;
    for (size_t length;; folders += length + 1) {
        length = strcspn(folders, ":");
        if (access(PATH_OF("%.*s%s%s", (int)length, folders, length ? "/" : "", name), F_OK) == 0)
            return false;
        if (!folders[length])
            return true;
    }
}

int child_start(struct child *child, char *const argv[], struct errmsg *err)
{
    siginfo_t info;
    int early = next_signal(child, 0, &info);

    if (early > 0 && early != SIGCHLD) {
        child->status = BY_SIGNAL + early;
        return errmsg_set(err, "%s was not started: %s", argv[0], strsignal(early));
    }

    int failure = fork_and_exec(child, argv);

    if (!failure)
        return 0;
    if (failure == EACCES && is_missing_from_path(argv[0]))
        failure = ENOENT;
    child->status = failure == ENOENT ? NOT_FOUND : CANNOT_RUN;
    return errmsg_set(err, "cannot run %s: %s", argv[0], strerror(failure));
}

bool child_wait(struct child *child, int64_t deadline)
{
    siginfo_t info;
    int status;

    do {
        int number = next_signal(child, deadline, &info);
        /* What is typed at the terminal has reached the command by itself. */
        bool typed = (number == SIGINT || number == SIGQUIT) && info.si_code == SI_KERNEL;

        if (waitpid(child->pid, &status, WNOHANG) == child->pid) {
            child->status =
                WIFSIGNALED(status) ? BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
            return true;
        }
        if (number > 0 && number != SIGCHLD && !typed)
            kill(child->pid, number);
    } while (mono_us() < deadline);
    return false;
}
