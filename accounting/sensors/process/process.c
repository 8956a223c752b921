#include "accounting/sensors/process/process.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/util.h"

#include <dirent.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { PPID = 4, UTIME = 14, STIME = 15, CUTIME = 16, CSTIME = 17, STARTTIME = 22 };

enum { STAT_SIZE = 1024 };

static int64_t tick_us(void)
{
    static _Atomic int64_t tick;

    if (!tick)
        tick = SECOND / sysconf(_SC_CLK_TCK);
    return tick;
}

/* It runs for each process at each sample, with cold caches, and so keeps out of libc. */
static bool parse_stat(const char *text, pid_t pid, struct process *out)
{
    uint64_t fields[STARTTIME + 1] = {0};
    const char *cursor = NULL;

    /* The command's name may hold anything, brackets included. */
    for (; *text; text++)
        cursor = *text == ')' ? text : cursor;
    if (!cursor || text - cursor < (ptrdiff_t)strlen(") S "))
        return false;
    out->pid = pid;
    out->state = cursor[2];
    cursor += strlen(") S ");
    /* None of the fields that are used is negative. */
    for (int i = PPID; i <= STARTTIME && *cursor; cursor++) {
        if (*cursor == ' ')
            i++;
        else
            fields[i] = 10 * fields[i] + (uint64_t)(*cursor - '0');
    }
    out->parent = (pid_t)fields[PPID];
    out->born = (int64_t)fields[STARTTIME];
    out->own_cpu_us = (int64_t)(fields[UTIME] + fields[STIME]) * tick_us();
    out->reaped_cpu_us = (int64_t)(fields[CUTIME] + fields[CSTIME]) * tick_us();
    return true;
}

static bool read_stat(const char *path, pid_t pid, struct process *out)
{
    char text[STAT_SIZE];

    return file_read(path, text, sizeof text) > 0 && parse_stat(text, pid, out);
}

bool process_read_held(struct held_file *file, pid_t pid, struct process *out)
{
    char text[STAT_SIZE];
    char path[32] = "";

    if (!file->is_open)
        format_into(path, sizeof path, "/proc/%d/stat", pid);
    return held_read(file, path, text, sizeof text) > 0 && parse_stat(text, pid, out);
}

bool process_read(pid_t pid, struct process *out)
{
    char path[32];

    format_into(path, sizeof path, "/proc/%d/stat", pid);
    return read_stat(path, pid, out);
}

bool process_read_thread(pid_t pid, pid_t tid, struct process *out, int64_t *queued_us)
{
    char path[64];
    char text[96];
    char *cursor = text;

    format_into(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
    if (!read_stat(path, tid, out))
        return false;
    format_into(path, sizeof path, "/proc/%d/task/%d/schedstat", pid, tid);
    file_read(path, text, sizeof text);

    int64_t run_us = strtoll(cursor, &cursor, 10) / 1000;

    out->own_cpu_us = run_us > 0 ? run_us : out->own_cpu_us;
    *queued_us = strtoll(cursor, NULL, 10) / 1000;
    return true;
}

int64_t process_born_us(const struct process *process)
{
    return (process->born + 1) * tick_us();
}

void process_name(pid_t pid, char *name, size_t size)
{
    char target[PATH_MAX];
    ssize_t length = readlink(PATH_OF("/proc/%d/exe", pid), target, sizeof target - 1);

    if (length > 0)
        target[length] = '\0';
    else
        file_read(PATH_OF("/proc/%d/comm", pid), target, sizeof target);

    const char *base = strrchr(target, '/') ? strrchr(target, '/') + 1 : target;
    const char *deleted = strstr(base, " (deleted)");

    format_into(name, size, "%.*s", (int)(deleted ? (size_t)(deleted - base) : strcspn(base, "\n")),
                base);
}

static bool is_in_namespace(const char *process, int64_t namespace)
{
    struct stat status;

    return stat(PATH_OF("/proc/%s/ns/pid", process), &status) == 0 &&
           (int64_t)status.st_ino == namespace;
}

/* NSpid lists a process's pids from our namespace inwards. */
static pid_t innermost_pid(const char *process)
{
    AUTO_FREE char *line = NULL;
    size_t room = 0;
    pid_t pid = 0;

    AUTO_FCLOSE FILE *file = fopen(PATH_OF("/proc/%s/status", process), "re");

    while (file && !pid && getline(&line, &room, file) > 0) {
        if (strncmp(line, "NSpid:\t", strlen("NSpid:\t")) == 0)
            pid = (pid_t)strtol(strrchr(line, '\t'), NULL, 10);
    }
    return pid;
}

pid_t process_translate(pid_t pid, int64_t namespace)
{
    if (!namespace || is_in_namespace("self", namespace))
        return pid;

    DIR *proc = opendir("/proc");
    pid_t found = 0;
    uint64_t ours;

    for (const struct dirent *entry; proc && !found && (entry = readdir(proc));) {
        if (parse_u64(entry->d_name, &ours) && is_in_namespace(entry->d_name, namespace) &&
            innermost_pid(entry->d_name) == pid)
            found = (pid_t)ours;
    }
    if (proc)
        closedir(proc);
    return found;
}

static void process_table_clear(struct process_table *table)
{
    free(table->items);
    held_close(&table->loadavg);
    *table = (struct process_table){0};
}

pid_t process_newest(struct process_table *table, int64_t now)
{
    char text[128];

    if (table->newest_at != now) {
        held_read(&table->loadavg, "/proc/loadavg", text, sizeof text);
        table->newest = strrchr(text, ' ') ? (pid_t)strtol(strrchr(text, ' '), NULL, 10) : 0;
        table->newest_at = now;
    }
    return table->newest;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static const struct process *look_up(const struct process_table *table, pid_t pid)
{
    const struct process key = {.pid = pid};

    return table->count ? bsearch(&key, table->items, table->count, sizeof key, by_pid) : NULL;
}

static void scan(struct process_table *table, int64_t now)
{
    struct process_table fresh = {0};
    DIR *proc = opendir("/proc");
    uint64_t pid;

    /* After a pause, any pid may have gone to another process. */
    if (now - table->scanned_at > MINUTE)
        process_table_clear(table);
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        if (!parse_u64(entry->d_name, &pid))
            continue;
        fresh.items = xgrow(fresh.items, fresh.count, sizeof *fresh.items);

        const struct process *seen = look_up(table, (pid_t)pid);

        if (seen)
            fresh.items[fresh.count++] = *seen;
        else if (process_read((pid_t)pid, &fresh.items[fresh.count]))
            fresh.count++;
    }
    if (proc)
        closedir(proc);
    if (fresh.count)
        qsort(fresh.items, fresh.count, sizeof *fresh.items, by_pid);
    free(table->items);
    table->items = fresh.items;
    table->count = fresh.count;
    table->scanned_at = now;
}

static bool descends_from(const struct process_table *table, const struct process *process,
                          pid_t ancestor)
{
    /* The bound guards against a loop made by a reused pid. */
    for (size_t depth = 0; process && depth < table->count; depth++) {
        if (process->parent == ancestor)
            return true;
        process = look_up(table, process->parent);
    }
    return false;
}

void process_walk(struct process_table *table, int64_t now, pid_t ancestor,
                  void (*visit)(const struct process *process, void *context), void *context)
{
    struct process fresh;

    if (table->scanned_at != now)
        scan(table, now);
    for (size_t i = 0; i < table->count; i++) {
        if (descends_from(table, &table->items[i], ancestor) &&
            process_read(table->items[i].pid, &fresh))
            visit(&fresh, context);
    }
}
