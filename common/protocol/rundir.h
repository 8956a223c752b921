/* rundir.h - where the plugin and the collector meet: RunDir, which lives in memory.
 *
 *   inbox/   one file per event. It waits there until the collector has committed its effect, so
 *            no event is lost while the collector is dead, and no hook waits for the collector.
 *   jobs/    the start event of each running job and step, as JOB and JOB.STEP
 *   marks/   a pipe for each running job, which only its owner can open
 *   cpufreq/ the journal of the CPU and GPU limits to put back
 *   masked/  the CPU limits that could not be told from a later owner's
 *   gpu-freq/ an empty file for each running job whose GPUs' clocks Slurm sets
 *   socket   answers questions, and changes nothing
 *   ready    is there from when the collector has read its meters until it dies
 *   lock     held by the running collector, and holds its supervisor's pid
 *   worker   the pid of the collector's working process
 *   slurm.conf, sjoule-slurm   links to slurmd's configuration, and to the helper for its release
 *
 * While no collector is ready, the starts and ends of jobs are also copied to SpoolDir/inbox, under
 * the same names, so that a reboot does not erase all trace of them.
 *
 * An event is a series of NUL-ended "key=value" strings. job_event.h lists the keys, and readers
 * skip those that they do not know. */
#ifndef SJOULE_RUNDIR_H
#define SJOULE_RUNDIR_H

#include "common/clock.h"
#include "common/errmsg.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RUNDIR_GPU_FREQ "gpu-freq"

/* The steps that Slurm does not number, in the order that sacct lists them. */
enum { STEP_BATCH = -3, STEP_INTERACTIVE = -2, STEP_EXTERN = -1 };

#define RUNDIR_SLURM_CONF "slurm.conf"

enum { EVENT_SIZE = 80 * 1024, EVENT_LONGEST_VALUE = 64 * 1024 };

struct hook_event {
    size_t length;
    char bytes[EVENT_SIZE];
};

/* Begins an event that happened at the mono_us() time `at`. */
void hook_event_init(struct hook_event *event, const char *type, uint32_t job_id, int64_t at);
/* A NULL value is left out, and a long one is cut to `most` bytes. */
void hook_event_put(struct hook_event *event, const char *key, const char *value, size_t most);
void hook_event_put_int(struct hook_event *event, const char *key, int64_t value);

/* Adds all of another's keys. Of two equal keys, the first counts. */
void hook_event_append(struct hook_event *event, const struct hook_event *other);

const char *hook_event_get(const struct hook_event *event, const char *key); /* or NULL */
int64_t hook_event_int(const struct hook_event *event, const char *key, int64_t fallback);

int hook_event_load(struct hook_event *event, const char *run_dir, const char *folder,
                    const char *name);

/* Calls `visit` with the name of each event in a folder, oldest first. Returns -1 with errno set
 * if it cannot be read. */
int rundir_list(const char *run_dir, const char *folder,
                void (*visit)(void *context, const char *name), void *context);

/* Names this boot of the machine. Times of another boot mean nothing in this one. */
const char *boot_id(void);

int rundir_create(const char *run_dir, struct errmsg *err);
/* File names in the inbox sort by time. Events that find no room leave one event "dropped" for each
 * RUNDIR_DROP_SPAN, with the time at which that span begins. */
#define RUNDIR_DROP_SPAN MINUTE
int rundir_post(const char *run_dir, const struct hook_event *event, struct errmsg *err);
/* For a start that could not be posted. It gains the key "dropped", which its end is to have too,
 * and is remembered for the collector to take up. */
void rundir_note_dropped(const char *run_dir, struct hook_event *start);
/* The same, with a copy in SpoolDir if that can be written. */
int rundir_post_with_copy(const char *run_dir, const char *spool_dir,
                          const struct hook_event *event, struct errmsg *err);

/* Makes a link in RunDir, unless it is there. Returns 0, or -1 with errno set. */
int rundir_link(const char *run_dir, const char *name, const char *target);
bool rundir_read_link(const char *run_dir, const char *name, char *target, size_t size);

/* Takes the start of a job or of a step. */
int rundir_remember(const char *run_dir, const struct hook_event *start, struct errmsg *err);
bool rundir_recall_job(const char *run_dir, uint32_t job_id, struct hook_event *start);
void rundir_forget_job(const char *run_dir, uint32_t job_id); /* and its steps and pipe */
void rundir_forget_step(const char *run_dir, uint32_t job_id, int64_t step);

/* Takes the start of a job. */
int rundir_make_marks(const char *run_dir, const struct hook_event *start, struct errmsg *err);
void rundir_marks_path(char *out, size_t size, const char *run_dir, uint32_t job_id, int64_t part);
/* Returns a non-blocking descriptor for both ends, or -1. */
int rundir_open_marks(const char *run_dir, uint32_t job_id, int64_t part);

void rundir_set_ready(const char *run_dir, bool ready);
bool rundir_is_ready(const char *run_dir);

/* Both return a non-blocking descriptor, or -1 with errno set. */
int rundir_listen(const char *run_dir);
int rundir_connect(const char *run_dir);
/* Whether a collector listens there, even one whose backlog is full. */
bool rundir_has_listener(const char *run_dir);

#endif
