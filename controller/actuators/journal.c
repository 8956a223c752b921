#include "controller/actuators/journal.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/protocol/rundir.h"
#include "common/spawn.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int journal_save(const char *run_dir, const char *name, const struct setting *settings,
                 size_t count, struct errmsg *err)
{
    char folder[PATH_MAX];
    char *text = NULL;
    size_t size = 0;

    format_into(folder, sizeof folder, "%s/cpufreq", run_dir);
    if (dir_make_private(run_dir, 0755, err) < 0 || dir_make_private(folder, 0700, err) < 0)
        return -1;

    FILE *out = open_memstream(&text, &size);

    if (!out)
        return errmsg_set(err, "out of memory");
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%d %s\n", settings[i].value, settings[i].target);
    fclose(out);

    int result = file_publish(folder, name, text, size, err);

    free(text);
    return result;
}

static bool is_there(const char *run_dir, const char *folder, const char *name)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/%s/%s", run_dir, folder, name);
    return access(path, F_OK) == 0;
}

bool journal_exists(const char *run_dir, const char *name)
{
    return is_there(run_dir, "cpufreq", name);
}

void journal_remove(const char *run_dir, const char *name)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/cpufreq/%s", run_dir, name);
    unlink(path);
}

static int put_back(const char *run_dir, const char *name, bool keep, struct errmsg *err)
{
    char path[PATH_MAX];
    char line[TARGET_SIZE + 32];
    int result = 0;

    format_into(path, sizeof path, "%s/cpufreq/%s", run_dir, name);

    FILE *file = fopen(path, "re");

    if (!file)
        return errno == ENOENT ? 0 : errmsg_set(err, "cannot read %s: %s", path, strerror(errno));
    while (fgets(line, sizeof line, file)) {
        const char *cursor = line;
        uint64_t value;

        line[strcspn(line, "\n")] = '\0';
        if (!scan_u64(&cursor, &value) || value > INT_MAX || *cursor != ' ')
            result = errmsg_set(err, "%s is damaged", path);
        else if (actuator_set(cursor + 1, (int)value, err) < 0)
            result = -1;
    }
    fclose(file);
    if (result == 0 && !keep)
        unlink(path);
    return result;
}

int journal_restore(const char *run_dir, const char *name, struct errmsg *err)
{
    return put_back(run_dir, name, false, err);
}

struct walk {
    const char *run_dir;
    bool restores_jobs;
    bool restores_gpus;
    int cpus_left;
    int gpus_left;
    int failed;
};

static void restore_if_due(void *context, const char *name)
{
    struct walk *walk = context;
    bool is_gpu = strncmp(name, GPU_JOURNAL, strlen(GPU_JOURNAL)) == 0;
    bool is_due = is_gpu ? walk->restores_gpus : walk->restores_jobs;
    struct errmsg err;
    uint64_t pid;

    if (strncmp(name, RUN_JOURNAL, strlen(RUN_JOURNAL)) == 0)
        is_due = !walk->restores_gpus && (!parse_u64(name + strlen(RUN_JOURNAL), &pid) ||
                                          (pid_t)pid == getpid() || kill((pid_t)pid, 0) < 0);
    /* A step with --cpu-freq ends by putting back what it found, which may be our cap. */
    if (is_due && put_back(walk->run_dir, name, is_there(walk->run_dir, "jobs", name), &err) < 0) {
        if (is_gpu)
            dprintf(STDOUT_FILENO, "%s\n", err.text);
        else
            log_error("restoring CPU frequencies: %s", err.text);
        walk->failed++;
    }
    *(is_gpu ? &walk->gpus_left : &walk->cpus_left) += journal_exists(walk->run_dir, name);
}

static struct walk restore_due(struct walk walk)
{
    errno = 0;
    if (rundir_list(walk.run_dir, "cpufreq", restore_if_due, &walk) < 0 && errno != ENOENT) {
        log_error("cannot read %s/cpufreq: %s", walk.run_dir, strerror(errno));
        walk.failed++;
    }
    return walk;
}

/* The driver can hang, and a process that has loaded it cannot hand it on to its children. So a
 * child does this, and keeps none of the caller's descriptors, such as the collector's lock. */
static bool restore_gpus(const char *run_dir)
{
    char reason[sizeof(struct errmsg)] = "";
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0 ? -1 : fork();

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        close_from(STDERR_FILENO + 1);
        _exit(restore_due((struct walk){run_dir, .restores_gpus = true}).failed > 0);
    }

    bool restored = pid > 0 && spawn_finish(pid, mono_us() + GPU_RESTORE_PATIENCE) == 0;

    if (!restored && read(ends[0], reason, sizeof reason - 1) > 0)
        log_error("restoring a GPU's limit: %.*s", (int)strcspn(reason, "\n"), reason);
    else if (!restored)
        log_error("restoring a GPU's limit: the driver does not answer");
    close(ends[0]);
    close(ends[1]);
    return restored;
}

int journal_restore_all(const char *run_dir)
{
    struct walk cpus = restore_due((struct walk){run_dir, .restores_jobs = true});

    return cpus.failed + (cpus.gpus_left > 0 && !restore_gpus(run_dir));
}

bool journal_limits_cpus(const char *run_dir)
{
    return restore_due((struct walk){.run_dir = run_dir}).cpus_left > 0;
}
