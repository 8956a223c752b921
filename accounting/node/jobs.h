/* jobs.h - the node's jobs and steps: what Slurm says of them, beside what the ledger books */
#ifndef SJOULE_JOBS_H
#define SJOULE_JOBS_H

#include "accounting/ledger/ledger.h"
#include "accounting/node/module.h"
#include "accounting/node/perf_counters.h"
#include "accounting/sensors/process/activity.h"

/* Slurm's default for suspend_grace_time. */
#define USUAL_FREEZE_DELAY (2 * SECOND)

/* What the server is told of a step. Each can be ABSENT or NULL, but the first. */
struct step_facts {
    int64_t step;
    int64_t nnodes;
    int64_t cpus;
    int64_t status;
    char *name;
    bool cpu_freq; /* it has set its own frequency */
};

struct step {
    struct ledger_step *held;
    struct step_facts facts;
    struct activity_probe probe;
    int64_t gone_since; /* when its slurmstepd was first found dead, or 0 */
    TAILQ_ENTRY(step) link;
};

/* A job's time on this node, in Unix microseconds, as far as it is on record. */
struct job_span {
    int64_t start_us;
    int64_t until_us;
    bool ended;
    bool lost; /* a reboot cut it off */
};

struct job {
    struct ledger_job *held; /* NULL once its end is on record */
    struct job_identity identity;
    struct job_span span;
    struct job_facts facts;   /* go with its first and last records, and when they change */
    int64_t last_step_end_us; /* goes with them; the summary waits for other nodes to get so far */
    bool facts_changed;
    bool is_saved;        /* since then, it has only run on */
    bool has_flags;       /* it has taken a JOB_FLAGS event */
    int64_t wall_offset;  /* fixed at its start, so that a clock step cannot stretch it */
    int64_t node_index;   /* in the job's node list */
    int64_t rest_step;    /* which step gets the time outside numbered steps */
    int64_t adopted_at;   /* when a collector that had lost its state took it up, or 0 */
    int64_t freeze_delay; /* from Slurm's SIGTSTP, when it suspends the job, to its freezing it */
    int64_t deadline_s;   /* the Unix time of its time limit, or 0 */

    /* Questions to slurmctld. */
    json_t *slurm;  /* its answer, until that is on record */
    int64_t ask_at; /* or NEVER */
    int64_t failed_asks;
    bool asking;
    bool asked;
    bool lacks_facts;    /* those that a prolog would have told */
    bool may_share_gpus; /* it has GPUs on a node with shards or MPS */
    bool wants_deadline; /* a module sets this */

    /* How long PowerLimit has held it back, and that time weighted by the part of the usual limit
     * that was taken away. Its speed says nothing about its clock before `power_limited_until`. */
    int64_t power_limited_us;
    int64_t power_cut_us;
    int64_t power_limited_until;

    struct perf_counters counters;
    void *module_data[MOST_MODULES];
    TAILQ_HEAD(, step) steps;
    TAILQ_ENTRY(job) link;
};

struct jobs {
    struct ledger *ledger;
    const struct clock *clock;
    struct modules modules;
    TAILQ_HEAD(, job) all;
    struct process_table processes;
    int64_t probed_at;
    int64_t latest_end; /* of any job or step: the ledger should close up to here soon */

    /* Without Slurm, one job has the whole machine, and its one step all of the CPU time. */
    bool is_local;
    int64_t first_cpu_us;
};

/* jobs.c */

void jobs_init(struct jobs *jobs, struct ledger *ledger);
/* `held` is NULL for a job that is only to go on record. */
struct job *jobs_add(struct jobs *jobs, struct ledger_job *held);
/* Once a job in the ledger has been filled in. `saved` may be NULL. */
void job_open_modules(struct jobs *jobs, struct job *job, const json_t *saved);
struct step *job_add_step(struct job *job, struct ledger_step *held, int64_t id);
/* Lets go of the steps and jobs that have ended and are booked, so their tallies must have been
 * handed on. A job lives on, out of the ledger, while slurmctld is still to be asked. */
void jobs_release_ended(struct jobs *jobs);
void jobs_clear(struct jobs *jobs);

/* The run of this id that has not ended, or NULL. */
struct job *jobs_find(const struct jobs *jobs, int64_t job_id);
struct job *jobs_find_part(const struct jobs *jobs, int64_t part);
bool job_is_running(const struct job *job);
/* Whether it is neither suspended nor shares a core with a running job. */
bool job_has_its_cores(const struct jobs *jobs, const struct job *job);
/* Whether jobs of different users are running. */
bool jobs_have_strangers(const struct jobs *jobs);

/* job_json.c */

extern const struct struct_member job_span_members[];

/* As records and the saved state have them. A job's identity includes its span. */
json_t *job_identity_json(const struct job *job);
json_t *job_facts_json(const struct job *job);
json_t *step_facts_json(const struct step *step);
/* Adds the lists of its counters and of each module, as the module's `record_job` does. */
void job_record(struct jobs *jobs, struct job *job, json_t *lists);

/* If `changed` is not NULL, it gains the jobs that are not saved, and the result has only each
 * job's progress. */
json_t *jobs_save(const struct jobs *jobs, json_t *changed);
/* Makes such a result whole, from the last copy of each job in `copies`. */
void jobs_complete_saved(json_t *saved, const json_t *copies);
void jobs_restore(struct jobs *jobs, const json_t *saved);

/* events.c */

/* Applies an event, and tells the modules. One that is about nothing known is passed over. A replay
 * takes up a running job or step that the state does not have; its time so far stays uncovered. */
void jobs_apply(struct jobs *jobs, const struct job_event *event);
/* Whether a replay of the start of a job or a step would change nothing. */
bool jobs_have_start(const struct jobs *jobs, const struct job_event *start);
/* For an end that no hook has told. */
void job_end(struct jobs *jobs, struct job *job, int64_t at);
void step_end(struct jobs *jobs, struct job *job, struct step *step, int64_t at);
/* Takes the start or end of a job that no collector took up in an earlier boot. The job goes on
 * record without readings. */
void jobs_recover(struct jobs *jobs, const struct job_event *event);

/* step_watch.c */

/* Reads each step's CPU time, and finds what no hook reports: suspension, resumption, and a step
 * whose slurmstepd was killed. */
void jobs_watch(struct jobs *jobs, int64_t now);
/* How long intervals must stay open past a sample, because a suspension shows late. */
int64_t jobs_hindsight(const struct jobs *jobs);
/* The time that all CPUs have been busy since boot, or 0. */
int64_t machine_cpu_us(void);

#endif
