/* process.h - processes as /proc shows them */
#ifndef SJOULE_PROCESS_H
#define SJOULE_PROCESS_H

#include "common/file.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    pid_t parent;
    char state;
    int64_t born; /* tells apart two processes with one pid */
    int64_t own_cpu_us;
    int64_t reaped_cpu_us; /* of the children that it has waited for */
};

bool process_read(pid_t pid, struct process *out);
/* The same through a file that stays open, and so is never that of a later process. */
bool process_read_held(struct held_file *file, pid_t pid, struct process *out);
/* One thread's own figures, and its time in a run queue, which is 0 if the kernel keeps none. */
bool process_read_thread(pid_t pid, pid_t tid, struct process *out, int64_t *queued_us);
/* Its start on mono_us()'s clock. The kernel rounds down to a tick, so this is the tick's end. */
int64_t process_born_us(const struct process *process);
/* Its executable's name; empty if it has gone. */
void process_name(pid_t pid, char *name, size_t size);

/* Our number for the process that is `pid` in the pid namespace with this inode; 0 if it has gone.
 */
pid_t process_translate(pid_t pid, int64_t namespace);

/* Who is whose child. All zeros is an empty table. */
struct process_table {
    struct process *items; /* by pid */
    size_t count;
    int64_t scanned_at;

    struct held_file loadavg;
    pid_t newest;
    int64_t newest_at;
};

/* The last pid that the kernel gave out, or 0. While it stays, nothing has been forked. */
pid_t process_newest(struct process_table *table, int64_t now);

/* Calls visit with a fresh reading of each descendant. /proc is scanned once for each value of
 * `now`, and a process that was seen before is not opened again unless it is a descendant. */
void process_walk(struct process_table *table, int64_t now, pid_t ancestor,
                  void (*visit)(const struct process *process, void *context), void *context);

#endif
