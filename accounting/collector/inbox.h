/* inbox.h - take each of the plugin's events exactly once, across crashes.
 * An event's file stays until the state that holds its effect, and its name, is committed. */
#ifndef SJOULE_INBOX_H
#define SJOULE_INBOX_H

#include "common/protocol/job_event.h"

struct inbox {
    const char *run_dir;
    const char *spool_dir; /* where the plugin copies events while no collector listens */
    json_t *taken; /* an object whose keys name the files that were taken but not yet removed */
    int watch_fd;  /* readable when an event has come; -1 if the kernel has no watch to spare */
    bool is_drained;
};

typedef void inbox_fn(void *context, const struct job_event *event);

void inbox_open(struct inbox *inbox, const char *run_dir, const char *spool_dir);

/* Notes whether events have come since the last call. */
void inbox_look(struct inbox *inbox);
/* If they have, calls `take` for each new one, oldest first. Returns their number. */
int inbox_take(struct inbox *inbox, inbox_fn *take, void *context);
/* The same for the copies of events that an earlier boot has lost. */
void inbox_take_copies(struct inbox *inbox, inbox_fn *take, void *context);
/* Removes the files of the events taken so far. */
void inbox_release(struct inbox *inbox);

/* The time of the oldest event that waits, or NEVER. */
int64_t inbox_oldest(const struct inbox *inbox);
/* Calls `take` with a replay of the start of each job, and then of its steps, that the plugin holds
 * to be running. */
void inbox_running_jobs(const struct inbox *inbox, inbox_fn *take, void *context);

#endif
