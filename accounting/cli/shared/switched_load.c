#include "accounting/cli/shared/switched_load.h"

#include "common/clock.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_RUN = 127, SUMS = 16 };

static _Noreturn void spin(void)
{
    volatile double sums[SUMS] = {0};

    for (;;) {
        for (int i = 0; i < SUMS; i++)
            sums[i] = sums[i] * 0.999 + i;
    }
}

/* Its output goes to stderr, to keep the report apart. */
static _Noreturn void become(const char *const *command)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (nothing >= 0)
        dup2(nothing, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command[0], (char *const *)command);
    _exit(NOT_RUN);
}

/* One CPU is left to read the meters. */
static int spinner_count(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) < 0)
        return MAX((int)sysconf(_SC_NPROCESSORS_ONLN) - 1, 1);
    return MAX(CPU_COUNT(&allowed) - 1, 1);
}

int load_start(struct load *load, struct errmsg *err)
{
    for (int left = load->command ? 1 : spinner_count(); left > 0; left--) {
        pid_t pid = fork();

        if (pid < 0) {
            errmsg_set(err, "cannot start the load: %s", strerror(errno));
            load_end(load);
            return -1;
        }
        /* Both sides do this, since either may run first. */
        setpgid(pid, load->group);
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (load->command)
                become(load->command);
            spin();
        }
        if (!load->group)
            load->group = pid;
    }
    return 0;
}

void load_pause(const struct load *load, bool paused)
{
    if (load->group)
        kill(-load->group, paused ? SIGSTOP : SIGCONT);
}

int load_check(struct load *load, struct errmsg *err)
{
    const char *name = load->command ? load->command[0] : "the load";
    siginfo_t end = {0};

    if (!load->group)
        return 0;
    /* It is not reaped yet, so that the group's id cannot pass to another. */
    if (waitid(P_PID, (id_t)load->group, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && !end.si_pid)
        return 1;
    load_end(load);
    if (end.si_pid && end.si_code != CLD_EXITED)
        return errmsg_set(err, "%s was killed by signal %d", name, end.si_status);
    if (end.si_status == NOT_RUN)
        return errmsg_set(err, "cannot run %s", name);
    return end.si_status ? errmsg_set(err, "%s failed with status %d", name, end.si_status) : 0;
}

void load_end(struct load *load)
{
    int64_t deadline = mono_us() + SECOND; /* it may be stuck in a driver */

    if (!load->group)
        return;
    kill(-load->group, SIGKILL);
    while (waitpid(-load->group, NULL, WNOHANG) >= 0 && mono_us() < deadline)
        sleep_us(MILLISECOND / 10);
    load->group = 0;
}
