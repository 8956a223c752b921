#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/node/measure.h"
#include "accounting/sensors/sysfs.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_SLEEP (50 * MILLISECOND)
#define STEP_TITLE "slurmstepd: ["
#define DRAIN_ADVICE \
    "drain it with `scontrol update NodeName=%s State=DRAIN Reason=sjoule`, wait for its jobs " \
    "to end, and run this again"

/* A stopped test would keep the clock low, so the terminal's stop ends it too. */
static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    interrupted = number;
}

struct step_search {
    int root_fd;
    bool found;
};

static void look_for_step(void *context, const char *process)
{
    struct step_search *search = context;
    char title[64];

    search->found |= sysfs_text(search->root_fd, process, "cmdline", title, sizeof title) &&
                     strncmp(title, STEP_TITLE, strlen(STEP_TITLE)) == 0;
}

int trial_check_idle(const struct config *config, struct errmsg *err)
{
    /* Until the plugin is installed, RunDir knows of no job. */
    struct step_search search = {open(config->sys_root, O_PATH | O_DIRECTORY | O_CLOEXEC), false};

    if (search.root_fd >= 0) {
        sysfs_each(search.root_fd, "proc", "[0-9]*", look_for_step, &search);
        close(search.root_fd);
    }
    if (search.found || dir_has_files(config->run_dir, "jobs"))
        return errmsg_set(err, "jobs are running on this node; " DRAIN_ADVICE, config->node);
    return 0;
}

/* Outlives the trial, however that ends. It then restores the journal, and ends the last process
 * group that it was told of. */
static _Noreturn void clean_up_after(int fd, const char *run_dir, const char *journal)
{
    struct errmsg err;
    pid_t group = 0;

    setsid();
    prctl(PR_SET_NAME, "restore-clock"); /* so that `killall sjoule` spares it */
    for (pid_t told; recv(fd, &told, sizeof told, 0) == sizeof told;)
        group = told;
    if (journal[0] && journal_restore(run_dir, journal, &err) < 0)
        fprintf(stderr, "sjoule: %s; run sjouled --restore\n", err.text);
    if (group > 0)
        kill(-group, SIGKILL);
    _exit(0);
}

/* Returns its pid, or -1. */
static pid_t start_cleaner(struct trial *trial, const char *journal, struct errmsg *err)
{
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return errmsg_set(err, "cannot start the test: %s", strerror(errno));
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    pid_t pid = fork();

    if (pid == 0) {
        close(ends[0]);
        clean_up_after(ends[1], trial->config->run_dir, journal);
    }
    if (pid < 0) {
        errmsg_set(err, "cannot start the test: %s", strerror(errno));
        close(ends[0]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    trial->cleaner_fd = ends[0];
    return pid;
}

/* The command dies with this process, but its own children would not. */
static void tell_cleaner(const struct trial *trial)
{
    send(trial->cleaner_fd, &trial->command.group, sizeof trial->command.group, MSG_NOSIGNAL);
}

static int start_command(struct trial *trial, struct errmsg *err)
{
    int result = load_start(&trial->command, err);

    tell_cleaner(trial);
    return result;
}

int trial_start_load(struct trial *trial, struct errmsg *err)
{
    if (load_start(&trial->spinners, err) < 0)
        return -1;
    return trial->command.command ? start_command(trial, err) : 0;
}

static int keep_load(struct trial *trial, struct errmsg *err)
{
    int going = trial->command.group ? load_check(&trial->command, err) : 1;

    if (going < 0 || (going == 0 && start_command(trial, err) < 0))
        return -1;
    return load_check(&trial->spinners, err) < 0 ? -1 : 0;
}

int trial_wait(struct trial *trial, int64_t time, struct errmsg *err)
{
    int64_t end = mono_us() + time;

    do {
        sleep_us(MAX(MIN(end - mono_us(), LONGEST_SLEEP), 0));
        if (interrupted)
            return errmsg_set(err, "the test was interrupted");
        if (dir_has_files(trial->config->run_dir, "jobs"))
            return errmsg_set(err,
                              "a job began on this node, so the test has stopped; " DRAIN_ADVICE,
                              trial->config->node);
        if (keep_load(trial, err) < 0)
            return -1;
    } while (mono_us() < end);
    return 0;
}

static void announce(const char *text)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "%s\n", text);
}

static int run_stages(struct trial *trial, int64_t duration, struct errmsg *err)
{
    trial->node = measure_open_node(trial->config, err);
    if (!trial->node)
        return -1;
    announce("Reading the meters, idle and then under load. Keep other work away.");
    if (trial_meters(trial, duration * 2 / 3, err) < 0 || trial_check_idle(trial->config, err) < 0)
        return -1;
    announce("Lowering and raising the CPU clock.");
    if (trial_clock(trial, duration / 6, err) < 0)
        return -1;
    announce("Counting as perf stat does.\n");
    return trial_perf(trial, duration / 6, err);
}

static int run_to_the_end(struct trial *trial, int64_t duration, struct errmsg *err)
{
    struct sigaction before[COUNT_OF(signals)];

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = note_signal}, &before[i]);

    int result = run_stages(trial, duration, err);

    load_end(&trial->command);
    tell_cleaner(trial);
    load_end(&trial->spinners);
    node_close(trial->node);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &before[i], NULL);
    return result;
}

json_t *trial_run(const struct config *config, int64_t duration, const char *const *command,
                  struct errmsg *err)
{
    static struct cpufreq_memory memory;
    json_auto_t *record = json_object();
    struct trial trial = {.config = config, .record = record, .command = {command}};
    char journal[32] = "";

    /* The limits are read while the node is idle, so that no throttling is taken for them. */
    cpufreq_online_cpus(config->sys_root, &trial.cpus);
    if (cpufreq_claim_machine(config, &trial.cpus, journal, sizeof journal, &trial.no_cpufreq) == 0)
        trial.cpufreq =
            cpufreq_open(config, &trial.cpus, &memory, journal, &trial.states, &trial.no_cpufreq);
    jset_bool(trial.record, "command", command != NULL);

    pid_t cleaner = start_cleaner(&trial, trial.cpufreq ? journal : "", err);
    int result = cleaner < 0 ? -1 : run_to_the_end(&trial, duration, err);

    if (cleaner > 0) {
        shutdown(trial.cleaner_fd, SHUT_WR);
        waitpid(cleaner, NULL, 0);
        close(trial.cleaner_fd);
    }
    limits_destroy(trial.cpufreq);
    return result == 0 ? json_incref(record) : NULL;
}
