/* module.h - each job's phases: its pipe of marks, its gauges, and their part of its records */
#ifndef SJOULE_PHASES_MODULE_H
#define SJOULE_PHASES_MODULE_H

#include "accounting/phases/gauges.h"
#include "accounting/phases/mark_pipe.h"
#include "common/protocol/rundir.h"

struct job;
struct jobs;
struct step_cgroup;

/* A part of each job. */
struct tracking {
    struct job_phases *job_phases; /* NULL for a job that is not billed, or has left the ledger */
    struct mark_pipe pipe;
    struct io_gauge io;
    bool sought_pipe;
    bool sought_io;
    int64_t cgroup_inode; /* of the folder that `io` was sought in */
    char hardware[96];
};

/* For a job that is in the ledger. `saved` is what tracking_save() gave, or NULL. */
void tracking_begin(struct jobs *jobs, struct job *job, const json_t *saved);
void tracking_end(struct tracking *tracking);
json_t *tracking_save(const struct tracking *tracking);

/* Opens the pipes of new jobs, and adds them to an epoll set. */
void tracking_open_pipes(struct jobs *jobs, const char *run_dir, int epoll_fd);
/* Takes the marks that were made by then. Returns whether there were any. */
bool tracking_listen(struct jobs *jobs, int64_t until);
/* When jobs have come or gone. */
void tracking_note_sharing(struct jobs *jobs, int64_t at);
void tracking_note_step(struct job *job, const struct step_cgroup *cgroup);
/* After an event was applied. It includes that. */
void tracking_follow(struct jobs *jobs, const struct hook_event *event);

/* Just before the meters are read. */
void tracking_sample(struct jobs *jobs, const struct node *node, int64_t now);
/* As job_phases_sample_due() and job_phases_unsettled_from(), over all jobs. */
int64_t tracking_due(struct jobs *jobs, int64_t sampled_at);
int64_t tracking_unsettled_from(const struct jobs *jobs);

/* Lists for the job's next record, or NULL. */
json_t *tracking_take(struct job *job);

#endif
