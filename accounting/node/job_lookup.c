/* job_lookup.c - when to ask slurmctld about a job, and what to make of the answer.
 *
 * No hook knows a job's name or its final state. The job's first node asks at its start and its
 * end. The second asks at the end too, in case the first is the node that failed. Any node asks
 * about a job that has had no step for a while, since Slurm runs no epilog on a node that it holds
 * to be down. Under frequency control every node needs the time limit, and asks once if its prolog
 * did not have it. A node asks too if slurmctld did not answer the extern step that began the job.
 */
#include "accounting/node/jobs.h"

#include "common/util.h"

#include <stdlib.h>

#define STEPLESS_FOR MINUTE
#define STEPLESS_AGAIN (10 * MINUTE)
#define STAGGER (20 * MILLISECOND)

/* The pauses between tries double, and add up to about a quarter of an hour. */
enum { MOST_FAILED_ASKS = 10 };
enum { MOST_GPU_WEIGHT = 1 << 16 };

static bool is_lead(const struct job *job)
{
    return job->node_index == 0 || job->rest_step == STEP_BATCH;
}

static bool has_steps(const struct job *job)
{
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (step->held->end == NEVER)
            return true;
    }
    return false;
}

static bool has_a_question(const struct job *job)
{
    return (is_lead(job) || steering_wants_deadline(job) || job->lacks_facts) &&
           !job->held->unbilled && !jget_bool(job->facts, "asked");
}

void job_lookup_plan(struct job *job, int64_t now)
{
    job->failed_asks = 0;
    if (!job_is_running(job))
        job->ask_at = !job->held->unbilled && (is_lead(job) || job->node_index == 1) ? now : NEVER;
    else if (has_a_question(job))
        job->ask_at = is_lead(job) ? now : now + job->node_index * STAGGER % STEPLESS_FOR;
    else
        job->ask_at = now + STEPLESS_FOR;
}

json_t *job_lookup_next(struct jobs *jobs, int64_t now)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->asking || job->ask_at > now)
            continue;
        job->ask_at = NEVER;
        if (job_is_running(job) && !has_a_question(job) && has_steps(job))
            continue;

        json_t *question = json_deep_copy(job->identity);

        jset_bool(question, "after_end", !job_is_running(job));
        jset_bool(question, "wants_facts", job->lacks_facts);
        job->asking = true;
        return question;
    }
    return NULL;
}

static void take_facts(struct job *job, const json_t *facts)
{
    static const char *const keys[] = {"user_name", "account", "partition", "comment", "nodelist"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        jset_text(job->facts, keys[i], jget_text(facts, keys[i]));
    if (jget_text(facts, "restart"))
        jset_int(job->identity, "restart", strtoll(jget_text(facts, "restart"), NULL, 10));
    job->facts_changed = true;
    job->lacks_facts = false;
}

struct job *job_lookup_answered(struct jobs *jobs, json_t *question, int64_t now)
{
    struct job *job = jobs_find_part(jobs, jget_int(question, "part"));
    json_t *answer = json_object_get(question, "answer");

    if (!job)
        return NULL;
    job->asking = false;
    if (!answer) {
        if (++job->failed_asks <= MOST_FAILED_ASKS)
            job->ask_at = MIN(job->ask_at, now + (SECOND << job->failed_asks) / 2);
        else if (job_is_running(job))
            job->ask_at = now + STEPLESS_AGAIN;
        return NULL;
    }

    /* With another owner, the id has been used again. */
    bool found =
        jget_bool(answer, "found") && jget_int(answer, "uid") == jget_int(job->identity, "uid");
    bool was_named = jget_bool(job->facts, "asked");

    jset_bool(job->facts, "asked", true);
    if (found && jhas(answer, "facts"))
        take_facts(job, json_object_get(answer, "facts"));
    json_object_del(answer, "facts");
    if (found) {
        /* Another node's epilog can run before the exit code is set. */
        jset_int(answer, "rank", is_lead(job) && jget_bool(question, "after_end") ? 2 : 1);
        json_decref(job->slurm);
        job->slurm = json_incref(answer);
        jset_text(job->facts, "job_name", jget_text(answer, "name"));
        if (jhas(answer, "deadline_s"))
            jset_int(job->steering.request, "deadline_s", jget_int(answer, "deadline_s"));
    }
    if (!job_is_running(job))
        return NULL;
    /* A step's environment has these too, but there a user can choose them. */
    if (found && jhas(answer, "gpu_parts"))
        job->held->gpu_weight = (unsigned)MIN(
            jget_int(answer, "gpu_parts") / MAX(idset_count(&job->held->gpus), 1), MOST_GPU_WEIGHT);
    if (was_named || !is_lead(job)) {
        if (!has_steps(job) && (!found || jhas(answer, "state")))
            return job;
        job->ask_at = MIN(job->ask_at, now + STEPLESS_AGAIN);
    } else {
        job->ask_at = now + STEPLESS_FOR;
    }
    return NULL;
}
