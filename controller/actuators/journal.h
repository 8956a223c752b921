/* journal.h - the cpufreq settings to put back, written down before the first change.
 * One file for each job, in RunDir/cpufreq. A reboot clears it, as it does the settings. */
#ifndef SJOULE_JOURNAL_H
#define SJOULE_JOURNAL_H

#include "common/errmsg.h"

#include <stdbool.h>
#include <stddef.h>

/* The journal of `sjoule run` has this name, followed by its pid. */
#define RUN_JOURNAL "run-"

enum { SETTING_PATH = 1200 };

struct setting {
    char path[SETTING_PATH];
    int khz;
};

int setting_write(const char *path, int khz, struct errmsg *err);

int journal_save(const char *run_dir, const char *name, const struct setting *settings,
                 size_t count, struct errmsg *err);
bool journal_exists(const char *run_dir, const char *name);

/* Puts back every setting of a journal, even if some fail, and removes it if none did. A journal
 * that is not there is no error. */
int journal_restore(const char *run_dir, const char *name, struct errmsg *err);

/* The same for all journals, but those of `sjoule run` commands that are still alive. A running
 * job's is not removed. Logs each failure. Returns the number that could not be restored. */
int journal_restore_all(const char *run_dir);
/* Only those of `sjoule run` commands that have died. */
int journal_restore_runs(const char *run_dir);

#endif
