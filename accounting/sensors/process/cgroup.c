#include "accounting/sensors/process/cgroup.h"

#include "common/parse.h"
#include "common/util.h"

#include <fts.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool cgroup_next_line(const char **membership, struct cgroup_line *line)
{
    while (**membership) {
        const char *start = *membership;
        const char *end = strchrnul(start, '\n');
        const char *first = memchr(start, ':', (size_t)(end - start));
        const char *second = first ? memchr(first + 1, ':', (size_t)(end - first - 1)) : NULL;

        *membership = end + (*end == '\n');
        if (second &&
            format_into(line->controllers, sizeof line->controllers, "%.*s",
                        (int)(second - first - 1), first + 1) &&
            format_into(line->group, sizeof line->group, "%.*s", (int)(end - second - 1),
                        second + 1))
            return true;
    }
    return false;
}

bool cgroup_folder(const char *mount_table, const char *controllers, const char *group,
                   char folder[CGROUP_PATH])
{
    FILE *table = setmntent(mount_table, "re");
    struct mntent mount;
    char text[PATH_MAX];
    char first[64] = "";
    bool found = false;

    list_next(&controllers, first, sizeof first);
    while (table && !found && getmntent_r(table, &mount, text, sizeof text)) {
        found = strcmp(mount.mnt_type, first[0] ? "cgroup" : "cgroup2") == 0 &&
                (!first[0] || list_contains(mount.mnt_opts, first)) &&
                format_into(folder, CGROUP_PATH, "%s%s", mount.mnt_dir, group) &&
                access(folder, F_OK) == 0;
    }
    if (table)
        endmntent(table);
    return found;
}

/* Cuts a group's path after its step. False if it is in none. */
static bool cut_to_step(const struct step_membership *membership, struct cgroup_line *line)
{
    char *last = strrchr(line->group, '/');
    char *step = NULL;

    /* The last one counts: this Slurm may itself run inside a job of another. */
    for (char *at = line->group; (at = strstr(at, "/step_")); at++)
        step = at;
    /* On v1 slurmstepd is in the job's freezer, and the extern step may have no task to ask. */
    if (membership->is_extern && list_contains(line->controllers, "freezer") && last &&
        strncmp(last, "/job_", strlen("/job_")) == 0)
        return format_into(strchr(last, '\0'), CGROUP_PATH - strlen(line->group), "/step_extern");
    if (step)
        step[1 + strcspn(step + 1, "/")] = '\0';
    return step;
}

static void keep_if_there(char *out, const char *folder, const char *file)
{
    if (!format_into(out, CGROUP_PATH, "%s/%s", folder, file) || access(out, R_OK) < 0)
        out[0] = '\0';
}

static void locate_v2(const char *step, const char *job, struct step_cgroup *out)
{
    struct stat status;

    keep_if_there(out->usage, step, "cpu.stat");
    keep_if_there(out->freezer, step, "user/cgroup.events");
    keep_if_there(out->tasks, step, "user");
    keep_if_there(out->cpus, job, "cpuset.cpus");
    keep_if_there(out->memory, job, "memory.max");
    if (stat(job, &status) == 0 && format_into(out->job, CGROUP_PATH, "%s", job))
        out->job_inode = (int64_t)status.st_ino;
}

static void locate_v1(const char *controllers, const char *step, const char *job,
                      struct step_cgroup *out)
{
    if (list_contains(controllers, "cpuacct"))
        keep_if_there(out->usage, step, "cpuacct.usage");
    if (list_contains(controllers, "freezer")) {
        keep_if_there(out->freezer, step, "freezer.state");
        keep_if_there(out->procs, step, "cgroup.procs");
    }
    if (list_contains(controllers, "cpuset"))
        keep_if_there(out->cpus, job, "cpuset.cpus");
    if (list_contains(controllers, "memory"))
        keep_if_there(out->memory, job, "memory.limit_in_bytes");
}

void cgroup_locate(const char *mount_table, const struct step_membership *membership,
                   struct step_cgroup *out)
{
    const char *lines = membership->lines ? membership->lines : "";
    struct cgroup_line line;
    char step[CGROUP_PATH];
    char job[CGROUP_PATH];

    memset(out, 0, sizeof *out);
    while (cgroup_next_line(&lines, &line)) {
        if (!cut_to_step(membership, &line) ||
            !cgroup_folder(mount_table, line.controllers, line.group, step))
            continue;
        format_into(job, sizeof job, "%.*s", (int)(strrchr(step, '/') - step), step);
        if (line.controllers[0])
            locate_v1(line.controllers, step, job, out);
        else
            locate_v2(step, job, out);
    }
    if (!membership->freezes)
        out->freezer[0] = '\0';
}

void cgroup_close(struct step_cgroup *cgroup)
{
    held_close(&cgroup->usage_file);
    held_close(&cgroup->freezer_file);
}

bool cgroup_cpu_time(struct step_cgroup *cgroup, int64_t *cpu_us)
{
    char text[256];
    uint64_t value;

    if (!cgroup->usage[0] || held_read(&cgroup->usage_file, cgroup->usage, text, sizeof text) < 0)
        return false;

    const char *v2 = strstr(text, "usage_usec ");
    const char *digits = v2 ? v2 + strlen("usage_usec ") : text;

    if (!scan_u64(&digits, &value))
        return false;
    *cpu_us = (int64_t)(v2 ? value : value / 1000);
    return true;
}

bool cgroup_is_frozen(struct step_cgroup *cgroup)
{
    char text[128];

    held_read(&cgroup->freezer_file, cgroup->freezer, text, sizeof text);
    return strstr(text, "frozen 1") || strstr(text, "FROZEN") || strstr(text, "FREEZING");
}

int64_t cgroup_memory_limit(const struct step_cgroup *cgroup)
{
    char text[32];
    uint64_t bytes;

    /* Without a limit, v2 says "max" and v1 the largest number that it has. */
    return cgroup->memory[0] && file_read(cgroup->memory, text, sizeof text) > 0 &&
                   scan_u64(&(const char *){text}, &bytes) && bytes < INT64_MAX / 2
               ? (int64_t)bytes
               : 0;
}

/* It is opened each time, since on v1 an open list that is read again within a second is stale. */
static void read_list(const char *path, void (*visit)(pid_t pid, void *context), void *context)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char line[32];

    if (!file)
        return;
    while (fgets(line, sizeof line, file))
        visit((pid_t)strtol(line, NULL, 10), context);
}

bool cgroup_list(const struct step_cgroup *cgroup, void (*visit)(pid_t pid, void *context),
                 void *context)
{
    if (!cgroup->tasks[0]) {
        read_list(cgroup->procs, visit, context);
        return cgroup->procs[0];
    }

    char *const roots[] = {(char *)cgroup->tasks, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (strcmp(entry->fts_name, "cgroup.procs") == 0)
            read_list(entry->fts_path, visit, context);
    }
    if (tree)
        fts_close(tree);
    return true;
}
