/* journal.h - the settings to put back, written down before the first change.
 *
 * Each owner has one file in RunDir/cpufreq, with a line "VALUE TARGET" for each setting. A reboot
 * clears the folder, as it does the settings. */
#ifndef SJOULE_JOURNAL_H
#define SJOULE_JOURNAL_H

#include "controller/actuators/actuator.h"

#include <stdbool.h>
#include <stddef.h>

/* A job's journal is named by its id, that of a command such as `sjoule run` by this and its pid,
 * and one whose actuator can block by the other prefix. */
#define RUN_JOURNAL "run-"
#define GPU_JOURNAL "gpu-"
#define GPU_RESTORE_PATIENCE (10 * SECOND)

struct setting {
    char target[TARGET_SIZE];
    int value;
};

int journal_save(const char *run_dir, const char *name, const struct setting *settings,
                 size_t count, struct errmsg *err);
bool journal_exists(const char *run_dir, const char *name);
/* For a journal whose settings were never changed. */
void journal_remove(const char *run_dir, const char *name);

/* Puts back every setting of a journal, even if some fail, and removes it if none did. A journal
 * that is not there is no error. */
int journal_restore(const char *run_dir, const char *name, struct errmsg *err);

/* The same for all journals, but those of commands that are still alive. A running job's is not
 * removed. GPUs come last, in a child with a deadline, so the process must have one thread. Logs
 * each failure, and returns their number. */
int journal_restore_all(const char *run_dir);
/* Restores the journals of commands that have died, and tells whether any CPU is still limited. */
bool journal_limits_cpus(const char *run_dir);

#endif
