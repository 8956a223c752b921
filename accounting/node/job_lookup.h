/* job_lookup.h - when to ask slurmctld about a job, and what to make of the answer.
 *
 * No hook knows a job's name or its final state. The job's first node asks at its start and its
 * end. The second asks at the end too, in case the first is the node that failed. Any node asks
 * about a job that has had no step for a while, since Slurm runs no epilog on a node that it holds
 * to be down. Where a module needs the time limit, every node asks now and then, since
 * scontrol can change it. A node asks too if slurmctld did not answer the extern step that began
 * the job.
 */
#ifndef SJOULE_JOB_LOOKUP_H
#define SJOULE_JOB_LOOKUP_H

#include "accounting/node/jobs.h"
#include "common/config.h"

/* A question to slurmctld, about a job or else about the node's size. */
struct slurm_question {
    char node[CONFIG_NAME]; /* empty for a job */
    struct job_identity job;
    bool after_end;
    bool wants_facts;
    json_t *answer; /* what sjoule-slurm printed, or NULL if asking failed */
};

/* When a job has started, ended or lost its last step: plans whether to ask. */
void job_lookup_plan(struct job *job, int64_t now);
/* When the next question is due, or NEVER. */
int64_t job_lookup_due(const struct jobs *jobs);
/* False if none is due. */
bool job_lookup_next(struct jobs *jobs, int64_t now, struct slurm_question *question);
/* Takes a question that has come back. Returns the job if Slurm has ended it with no epilog. */
struct job *job_lookup_answered(struct jobs *jobs, const struct slurm_question *question,
                                int64_t now);

#endif
