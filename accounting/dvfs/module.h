/* module.h - each job's performance counters, and its frequency control if it asked for that */
#ifndef SJOULE_DVFS_MODULE_H
#define SJOULE_DVFS_MODULE_H

#include "accounting/dvfs/job_control.h"
#include "common/protocol/rundir.h"

struct job;
struct jobs;
struct step_cgroup;

/* A part of each job. */
struct steering {
    /* These outlast a restart. */
    json_t *request;  /* counters, and for control: mode, keep, overhead, deadline_s */
    json_t *evidence; /* of governors that are no more */
    json_t *counted;  /* counters' gains that are not yet on record */

    bool settled; /* whatever can be opened has been */
    int64_t retry_until;
    struct idset cpus;
    bool counts_cpus;     /* and so counts whatever else runs on them */
    int64_t cgroup_inode; /* of the folder that it counts otherwise */
    struct pmu *pmu;
    struct pmu_counts counts;
    struct job_control *job_control;
};

/* A part of the node's jobs. Nothing is counted or steered while `config` is NULL. */
struct helm {
    const struct config *config;
    int root_fd;
    struct cpufreq_memory memory;
};

/* The nodes that change frequency in step with this one, itself included, and their seed. */
struct grid {
    int nodes;
    uint64_t seed;
};

void steering_init(struct steering *steering);
void steering_clear(struct steering *steering);
json_t *steering_save(const struct steering *steering);
void steering_restore(struct steering *steering, const json_t *saved);

void steering_take_request(struct job *job, const struct hook_event *start);
bool steering_wants_deadline(const struct job *job);
struct grid steering_grid(const struct job *job);
void steering_note_step(struct job *job, const struct step_cgroup *cgroup);
/* When one of its steps has begun or ended with --cpu-freq. */
void steering_give_way(struct job *job);
void steering_take_back(struct jobs *jobs, struct job *job);
/* At the job's end or the collector's: full speed, and the counters closed. */
void steering_stop(struct job *job);

/* After any event: full speed for a job that is suspended, or whose cores another job holds. */
void steering_guard(struct jobs *jobs);
/* At each sample. The counters are read only if `counts` is set. */
void steering_sample(struct jobs *jobs, int64_t now, int64_t wall_offset, bool counts);
int64_t steering_due(const struct jobs *jobs);

/* As job_control_boundary() and job_control_note_closed(), over all jobs. */
int64_t steering_boundary(const struct jobs *jobs);
void steering_note_closed(struct jobs *jobs);

/* The request and all evidence so far, or NULL if the job asked for no control. */
json_t *steering_report(const struct steering *steering);

#endif
