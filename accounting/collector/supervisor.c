#include "accounting/collector/supervisor.h"

#include "accounting/collector/collector.h"
#include "accounting/collector/placement.h"
#include "common/file.h"
#include "common/log.h"
#include "common/spawn.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A collector that dies sooner than this is restarted after a pause, which doubles. */
#define HEALTHY_LIFE (5 * SECOND)
#define LONGEST_PAUSE (30 * SECOND)
/* A start that takes longer goes on, and an end that does is forced. */
#define START_PATIENCE (30 * SECOND)
#define STOP_PATIENCE (6 * SECOND)
#define TAKE_OVER_PATIENCE (STOP_PATIENCE + GPU_RESTORE_PATIENCE + 4 * SECOND)

struct supervisor {
    struct config *config;
    const char *cluster;
    const char *sys_root;
    bool detached;
    int listen_fd;
    sigset_t signals;
    pid_t worker; /* 0 if there is none */
    int64_t born;
    int64_t pause;
};

static bool is_told_to_stop(void)
{
    sigset_t pending;

    sigpending(&pending);
    return sigismember(&pending, SIGTERM) || sigismember(&pending, SIGINT);
}

/* Waits for a child to close the pipe. Anything that it wrote is its reason for failing. */
static int await_start(const int ends[2], struct errmsg *err)
{
    struct errmsg told = {""};
    int64_t deadline = mono_us() + START_PATIENCE;
    ssize_t length = -1;

    close(ends[1]);
    while (length < 0 && mono_us() < deadline && !is_told_to_stop()) {
        if (wait_for_fd(ends[0], POLLIN, mono_us() + 100 * MILLISECOND) == 0)
            length = read(ends[0], told.text, sizeof told.text - 1);
    }
    close(ends[0]);
    return length > 0 ? errmsg_set(err, "%s", told.text) : 0;
}

static _Noreturn void fail_start(int ready_fd, const struct errmsg *err)
{
    if (dprintf(ready_fd, "%s", err->text) < 0)
        log_error("%s", err->text);
    _exit(EXIT_FAILURE);
}

static int start_worker(struct supervisor *supervisor, int launcher_fd, struct errmsg *err)
{
    int ends[2];

    supervisor->born = mono_us();
    if (pipe2(ends, O_CLOEXEC) < 0)
        return errmsg_set(err, "cannot make a pipe: %s", strerror(errno));

    pid_t parent = getpid();
    pid_t pid = fork();

    if (pid == 0) {
        char text[32];

        /* An orphan would have nobody to restore its limits, and would keep the lock. */
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() != parent)
            _exit(EXIT_FAILURE);
        format_into(text, sizeof text, "%d\n", getpid());
        file_publish(supervisor->config->run_dir, "worker", text, strlen(text), err);
        close(ends[0]);
        close(launcher_fd);
        signal(SIGHUP, SIG_IGN);
        if (worker_run(supervisor->config, supervisor->cluster, supervisor->listen_fd, ends[1],
                       err) < 0)
            fail_start(ends[1], err);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0)
        errmsg_set(err, "cannot fork: %s", strerror(errno));
    supervisor->worker = MAX(pid, 0);
    return await_start(ends, err) < 0 || pid < 0 ? -1 : 0;
}

static void stop_worker(struct supervisor *supervisor)
{
    if (supervisor->worker) {
        kill(supervisor->worker, SIGTERM);
        kill(supervisor->worker, SIGCONT);
        if (spawn_finish(supervisor->worker, mono_us() + STOP_PATIENCE) < 0)
            log_error("the collector did not stop, and was killed");
    }
    supervisor->worker = 0;
    journal_restore_all(supervisor->config->run_dir);
}

static void reload(struct supervisor *supervisor)
{
    struct config *config = supervisor->config;
    struct config fresh;
    struct errmsg err;

    if (config_load_as_slurmd(&fresh, config->path, config->node, &err) < 0 ||
        (supervisor->sys_root && config_set(&fresh, "SysRoot", supervisor->sys_root, &err) < 0) ||
        log_open("sjouled", fresh.log_file, supervisor->detached, &err) < 0) {
        log_error("%s; the old configuration stays", err.text);
    } else if (strcmp(fresh.run_dir, config->run_dir) != 0 ||
               strcmp(fresh.spool_dir, config->spool_dir) != 0) {
        log_error("a new RunDir or SpoolDir needs a restart; the old configuration stays");
    } else {
        *config = fresh;
        stop_worker(supervisor);
        supervisor->pause = 0;
    }
}

static void note_death(struct supervisor *supervisor)
{
    int status;

    if (!supervisor->worker || waitpid(supervisor->worker, &status, WNOHANG) <= 0)
        return;
    supervisor->worker = 0;
    rundir_set_ready(supervisor->config->run_dir, false);
    journal_restore_all(supervisor->config->run_dir);
    if (WIFSIGNALED(status))
        log_error("the collector died of signal %d, and starts again", WTERMSIG(status));
    if (mono_us() - supervisor->born > HEALTHY_LIFE)
        supervisor->pause = 0;
    else
        supervisor->pause = MIN(2 * supervisor->pause + 10 * MILLISECOND, LONGEST_PAUSE);
}

static void watch_over(struct supervisor *supervisor)
{
    struct errmsg err;

    for (;;) {
        int64_t wait = supervisor->worker ? HOUR : supervisor->pause;
        struct timespec timeout = {wait / SECOND, wait % SECOND * 1000};
        int number = sigtimedwait(&supervisor->signals, NULL, &timeout);

        if (number == SIGTERM || number == SIGINT)
            break;
        if (number == SIGHUP) {
            reload(supervisor);
        } else if (supervisor->worker) {
            note_death(supervisor);
        } else if (number < 0 && start_worker(supervisor, -1, &err) < 0) {
            log_error("%s", err.text);
            supervisor->pause = MAX(supervisor->pause, SECOND);
        }
    }
    stop_worker(supervisor);
}

static int run(struct supervisor *supervisor, int lock_fd, int launcher_fd, struct errmsg *err)
{
    const struct config *config = supervisor->config;

    if (log_open("sjouled", config->log_file, supervisor->detached, err) < 0)
        return -1;
    journal_restore_all(config->run_dir);
    rundir_set_ready(config->run_dir, false);
    if (ftruncate(lock_fd, 0) == 0)
        dprintf(lock_fd, "%d\n", getpid());
    supervisor->listen_fd = rundir_listen(config->run_dir);
    if (supervisor->listen_fd < 0)
        return errmsg_set(err, "cannot listen on %s/socket: %s", config->run_dir, strerror(errno));

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&supervisor->signals);
    sigaddset(&supervisor->signals, SIGCHLD);
    sigaddset(&supervisor->signals, SIGHUP);
    sigaddset(&supervisor->signals, SIGINT);
    sigaddset(&supervisor->signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &supervisor->signals, NULL);
    if (start_worker(supervisor, launcher_fd, err) < 0) {
        if (supervisor->detached)
            log_error("%s", err->text);
        return -1;
    }
    close(launcher_fd);
    notify_ready();
    watch_over(supervisor);
    return 0;
}

static void leave_caller(void)
{
    int null_fd = open("/dev/null", O_RDWR);

    for (int fd = 0; null_fd >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null_fd, fd);
    if (null_fd > STDERR_FILENO)
        close(null_fd);
    setsid();
}

/* Signals the process whose pid is in a file of RunDir. The file may be a dead one's, or that of a
 * collector which has only just taken the lock. Returns the pid, or 0. */
static pid_t signal_holder(const char *run_dir, const char *file, pid_t except, int number)
{
    char path[PATH_MAX];
    char text[32];

    format_into(path, sizeof path, "%s/%s", run_dir, file);
    file_read(path, text, sizeof text);

    pid_t pid = (pid_t)strtol(text, NULL, 10);

    process_name(pid, text, sizeof text);
    if (pid <= 0 || pid == getpid() || strcmp(text, "sjouled") != 0)
        return 0;
    if (pid != except) {
        kill(pid, number);
        kill(pid, SIGCONT);
    }
    return pid;
}

/* Ends the collector that holds the lock, and takes it. A worker holds it too, and one that hangs
 * can outlive its supervisor. */
static int take_over(const char *run_dir, int lock_fd)
{
    int64_t began = mono_us();
    pid_t ended = 0;

    while (flock(lock_fd, LOCK_EX | LOCK_NB) < 0) {
        if (mono_us() - began >= TAKE_OVER_PATIENCE)
            return -1;
        ended = signal_holder(run_dir, "lock", ended, SIGTERM);
        signal_holder(run_dir, "worker", 0,
                      mono_us() - began > STOP_PATIENCE + SECOND ? SIGKILL : SIGCONT);
        sleep_us(10 * MILLISECOND);
    }
    return 0;
}

/* A confined service must not end a working collector and then find that it cannot do the work. */
static int check_own_files(const struct config *config, struct errmsg *err)
{
    if (dir_make_private(config->spool_dir, 0700, err) < 0)
        return errmsg_prefix(err, "SpoolDir");
    if (access(config->spool_dir, W_OK) < 0)
        return errmsg_set(err, "SpoolDir: cannot write to %s: %s", config->spool_dir,
                          strerror(errno));
    return log_open("sjouled", config->log_file, false, err);
}

int supervise(struct config *config, const char *cluster, const char *sys_root, bool detach,
              bool replace, struct errmsg *err)
{
    struct supervisor supervisor = {
        .config = config, .cluster = cluster, .sys_root = sys_root, .detached = detach};
    char path[PATH_MAX];
    int ends[2];

    if (rundir_create(config->run_dir, err) < 0 || (replace && check_own_files(config, err) < 0))
        return -1;
    format_into(path, sizeof path, "%s/lock", config->run_dir);

    /* Only its owner can open it, or any user could hold the lock and keep the collector away. */
    int lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (lock_fd < 0)
        return errmsg_set(err, "cannot open %s: %s", path, strerror(errno));
    if (replace && take_over(config->run_dir, lock_fd) < 0)
        return errmsg_set(err, "the running sjouled does not stop; its pid is in %s", path);
    if (flock(lock_fd, LOCK_EX | LOCK_NB) < 0)
        return detach ? 0 : errmsg_set(err, "another sjouled is running; its pid is in %s", path);
    if (!detach)
        return run(&supervisor, lock_fd, -1, err);

    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

    if (pid < 0)
        return errmsg_set(err, "cannot fork: %s", strerror(errno));
    if (pid > 0)
        return await_start(ends, err);
    close(ends[0]);
    leave_caller();
    if (run(&supervisor, lock_fd, ends[1], err) < 0)
        fail_start(ends[1], err);
    _exit(EXIT_SUCCESS);
}
