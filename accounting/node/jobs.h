/* jobs.h - the node's jobs and steps: what Slurm says of them, beside what the ledger books */
#ifndef SJOULE_JOBS_H
#define SJOULE_JOBS_H

#include "accounting/dvfs/module.h"
#include "accounting/ledger/ledger.h"
#include "accounting/phases/module.h"
#include "accounting/sensors/process/activity.h"
#include "common/protocol/rundir.h"

/* Slurm's default for suspend_grace_time. */
#define USUAL_FREEZE_DELAY (2 * SECOND)

struct step {
    struct ledger_step *held;
    json_t *facts; /* "step", and what else the server is told */
    struct activity_probe probe;
    int64_t gone_since; /* when its slurmstepd was first found dead, or 0 */
    TAILQ_ENTRY(step) link;
};

struct job {
    struct ledger_job *held; /* NULL once its end is on record */
    json_t *identity;        /* goes with every record of the job */
    json_t *facts;           /* go with the first and the last, and when they change */
    json_t *slurm;           /* slurmctld's answer, until it is on record */
    bool facts_changed;
    int64_t wall_offset;  /* fixed at its start, so that a clock step cannot stretch it */
    int64_t node_index;   /* in the job's node list */
    int64_t rest_step;    /* which step gets the time outside numbered steps */
    int64_t adopted_at;   /* when a collector that had lost its state took it up, or 0 */
    int64_t freeze_delay; /* from Slurm's SIGTSTP, when it suspends the job, to its freezing it */

    int64_t ask_at; /* when to ask slurmctld, or NEVER */
    int64_t failed_asks;
    bool asking;
    bool lacks_facts; /* those that a prolog would have told */

    struct steering steering;
    struct tracking tracking;
    TAILQ_HEAD(, step) steps;
    TAILQ_ENTRY(job) link;
};

struct jobs {
    struct ledger *ledger;
    TAILQ_HEAD(, job) all;
    struct process_table processes;
    struct helm helm;
    int64_t probed_at;
    int64_t latest_end; /* of any job or step: the ledger should close up to here soon */
};

/* jobs.c */

void jobs_init(struct jobs *jobs, struct ledger *ledger);
struct job *jobs_add(struct jobs *jobs, struct ledger_job *held);
struct step *job_add_step(struct job *job, struct ledger_step *held, json_t *facts);
void job_remove_step(struct job *job, struct step *step);
/* Takes the job out of the ledger. It lives on while slurmctld is still to be asked. */
void job_release(struct jobs *jobs, struct job *job);
void jobs_remove(struct jobs *jobs, struct job *job);

/* The run of this id that has not ended, or NULL. */
struct job *jobs_find(const struct jobs *jobs, int64_t job_id);
struct job *jobs_find_part(const struct jobs *jobs, int64_t part);
bool job_is_running(const struct job *job);
/* Whether jobs of different users are running. */
bool jobs_have_strangers(const struct jobs *jobs);

void job_end(struct jobs *jobs, struct job *job, int64_t at);
void step_end(struct jobs *jobs, struct job *job, struct step *step, int64_t at);

json_t *jobs_save(const struct jobs *jobs);
void jobs_restore(struct jobs *jobs, const json_t *saved);

/* events.c */

/* Applies one of the plugin's events. One that is about nothing known is passed over. */
void jobs_apply(struct jobs *jobs, const struct hook_event *event);
/* Takes up a running job, or then its step, that the state does not have. Its time so far stays
 * uncovered. */
void jobs_adopt(struct jobs *jobs, const struct hook_event *start);
/* Takes the start or end of a job that no collector took up in an earlier boot. The job goes on
 * record without readings. */
void jobs_recover(struct jobs *jobs, const struct hook_event *event);

/* watch.c */

/* Reads each step's CPU time, and finds what no hook reports: suspension, resumption, and a step
 * whose slurmstepd was killed. */
void jobs_watch(struct jobs *jobs, int64_t now);
/* How long intervals must stay open past a sample, because a suspension shows late. */
int64_t jobs_hindsight(const struct jobs *jobs);

/* inquiry.c */

/* When a job has started, ended or lost its last step: plans whether to ask slurmctld. */
void job_lookup_plan(struct job *job, int64_t now);
/* The next question that is due, for slurm_client_ask(), or NULL. */
json_t *job_lookup_next(struct jobs *jobs, int64_t now);
/* Takes a question that has come back. Returns the job if Slurm has ended it with no epilog. */
struct job *job_lookup_answered(struct jobs *jobs, json_t *question, int64_t now);

#endif
