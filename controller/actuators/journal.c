#include "controller/actuators/journal.h"

#include "common/file.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int setting_write(const char *path, int khz, struct errmsg *err)
{
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NONBLOCK);
    bool written = fd >= 0 && dprintf(fd, "%d\n", khz) > 0;

    if (!written)
        errmsg_set(err, "cannot write %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return written ? 0 : -1;
}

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
        fprintf(out, "%d %s\n", settings[i].khz, settings[i].path);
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

static int put_back(const char *run_dir, const char *name, bool keep, struct errmsg *err)
{
    char path[PATH_MAX];
    char line[SETTING_PATH + 32];
    int result = 0;

    format_into(path, sizeof path, "%s/cpufreq/%s", run_dir, name);

    FILE *file = fopen(path, "re");

    if (!file)
        return errno == ENOENT ? 0 : errmsg_set(err, "cannot read %s: %s", path, strerror(errno));
    while (fgets(line, sizeof line, file)) {
        const char *cursor = line;
        uint64_t khz;

        line[strcspn(line, "\n")] = '\0';
        if (!scan_u64(&cursor, &khz) || khz > INT_MAX || *cursor != ' ')
            result = errmsg_set(err, "%s is damaged", path);
        else if (setting_write(cursor + 1, (int)khz, err) < 0)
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

static bool is_due(const char *name, bool jobs_too)
{
    uint64_t pid;

    if (strncmp(name, RUN_JOURNAL, strlen(RUN_JOURNAL)) != 0)
        return jobs_too && name[0] != '.';
    return !parse_u64(name + strlen(RUN_JOURNAL), &pid) || (pid_t)pid == getpid() ||
           kill((pid_t)pid, 0) < 0;
}

static int restore_due(const char *run_dir, bool jobs_too)
{
    char folder[PATH_MAX];
    struct errmsg err;
    int failed = 0;

    format_into(folder, sizeof folder, "%s/cpufreq", run_dir);

    DIR *dir = opendir(folder);

    if (!dir && errno != ENOENT) {
        log_error("cannot read %s: %s", folder, strerror(errno));
        return 1;
    }
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        if (!is_due(entry->d_name, jobs_too))
            continue;
        /* A step with --cpu-freq ends by putting back what it found, which may be our cap. */
        if (put_back(run_dir, entry->d_name, is_there(run_dir, "jobs", entry->d_name), &err) < 0) {
            log_error("restoring CPU frequencies: %s", err.text);
            failed++;
        }
    }
    if (dir)
        closedir(dir);
    return failed;
}

int journal_restore_all(const char *run_dir)
{
    return restore_due(run_dir, true);
}

int journal_restore_runs(const char *run_dir)
{
    return restore_due(run_dir, false);
}
