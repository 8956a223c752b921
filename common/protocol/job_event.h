/* job_event.h - one of the plugin's events, decoded. A member has the name of its key. */
#ifndef SJOULE_JOB_EVENT_H
#define SJOULE_JOB_EVENT_H

#include "common/idset.h"
#include "common/json_struct.h"
#include "common/protocol/rundir.h"

/* JOB_FLAGS follows the start of a job that its extern step began, which cannot see the flags. */
enum job_event_kind {
    UNKNOWN_EVENT,
    JOB_START,
    JOB_FLAGS,
    STEP_START,
    STEP_END,
    JOB_END,
    EVENTS_DROPPED
};

/* What the server needs in every record of a job, to group the nodes' parts into a run. */
struct job_identity {
    int64_t part; /* random: this run on this node */
    int64_t job_id;
    int64_t restart;
    int64_t uid;
    int64_t nodes_hash;
    int64_t nnodes; /* in a step's event, the step's */
    int64_t cpus;   /* on this node; 0 if the hook knows only `job_cores` */
};

/* What the server needs once. Each is ABSENT or NULL until some event or slurmctld tells it. */
struct job_facts {
    int64_t gid;
    int64_t het_job_id;
    int64_t array_job_id;
    int64_t array_task_id;
    int64_t asked_interval_us;
    char *user_name;
    char *account;
    char *partition;
    char *comment;
    char *tag;
    char *nodelist;
    char *sluid;
    char *job_name;
};

extern const struct struct_member job_identity_members[];
extern const struct struct_member job_fact_members[];

/* Its texts point into the hook_event that it came from, and are NULL if empty. */
struct job_event {
    enum job_event_kind kind;
    int64_t at;     /* on mono_us()'s clock */
    int64_t wall;   /* the same moment in Unix time */
    bool is_replay; /* a start that was found in RunDir/jobs, and not in the inbox */
    bool dropped;   /* the inbox had no room for this start, or for the start of this end */
    struct job_identity identity;
    struct job_facts facts;
    struct idset job_cores;
    struct idset gpus;

    /* A job's start. */
    char *boot;
    char *node;
    char *cluster;
    char *slurm_conf;
    int64_t node_index;
    int64_t suspend_grace_s; /* or ABSENT */
    int64_t deadline_s;      /* the Unix time of its time limit, or 0 */
    bool unbilled;
    bool unasked; /* slurmctld did not answer the extern step */
    int marks_fd; /* a pipe that stands in for the one in RunDir, or -1; the loop takes it over */

    /* Its flags. */
    int64_t interval_us;
    bool counters;
    char *dvfs; /* "on" or "dry-run" */
    int64_t keep_ppm;
    bool overhead;
    bool dvfs_forbidden;

    /* A step's start. */
    int64_t step;
    struct idset cores;
    int64_t mem_mb; /* the job's, on this node; or ABSENT */
    int64_t daemon;
    int64_t pid_namespace;
    char *cgroups;
    bool freezes;
    char *name;
    char *phase;
    bool cpu_freq;
    bool gpu_freq;

    /* A step's end. */
    int64_t status; /* negative if no task has ended */
    int64_t cpu_us;

    /* A job's end: the Unix time, if a reboot has erased its start. */
    int64_t forgotten_at;
};

/* An event with no keys but these. */
struct job_event job_event_new(enum job_event_kind kind, int64_t at);
struct job_event job_event_decode(const struct hook_event *hook);

#endif
