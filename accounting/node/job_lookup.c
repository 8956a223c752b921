#include "accounting/node/job_lookup.h"

#include "common/util.h"

#include <stdlib.h>

#define STEPLESS_FOR MINUTE
#define STEPLESS_AGAIN (10 * MINUTE)
#define STAGGER (20 * MILLISECOND)
#define SHORTEST_REFRESH (15 * SECOND)
#define REFRESH_FOR_A_NODE (200 * MILLISECOND)

/* The pauses between tries double, and add up to about a quarter of an hour. */
enum { MOST_FAILED_ASKS = 10 };
enum { MOST_GPU_WEIGHT = 1 << 16 };

static const struct struct_member answer_members[] = {
    MEMBER_AS(job, facts.job_name, "name"), MEMBER_AS(job, facts.comment, "comment"), {0}};

static bool is_lead(const struct job *job)
{
    return job->node_index == 0 || job->rest_step == STEP_BATCH;
}

static bool has_steps(const struct job *job)
{
    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end == NEVER)
            return true;
    }
    return false;
}

static bool has_a_question(const struct job *job)
{
    return (is_lead(job) || (job->wants_deadline && !job->deadline_s) || job->lacks_facts ||
            job->may_share_gpus) &&
           !job->held->unbilled && !job->asked;
}

/* When to ask whether the time limit has changed. Control ends in the last tenth of the limit, so
 * asking after every twentieth of the time so far leaves at least half of that. */
static int64_t next_refresh(const struct job *job, int64_t now)
{
    if (!job->wants_deadline)
        return NEVER;
    return now + MAX(MIN((now - job->held->start) / 20, STEPLESS_AGAIN),
                     MAX(SHORTEST_REFRESH, job->identity.nnodes * REFRESH_FOR_A_NODE));
}

void job_lookup_plan(struct job *job, int64_t now)
{
    job->failed_asks = 0;
    if (!job_is_running(job))
        job->ask_at = !job->held->unbilled && (is_lead(job) || job->node_index == 1) ? now : NEVER;
    else if (has_a_question(job))
        job->ask_at = is_lead(job) ? now : now + job->node_index * STAGGER % STEPLESS_FOR;
    else if (job->wants_deadline) /* a stream of short steps must not put it off */
        job->ask_at = MIN(job->ask_at, next_refresh(job, now) + job->node_index * STAGGER);
    else
        job->ask_at = now + STEPLESS_FOR;
}

int64_t job_lookup_due(const struct jobs *jobs)
{
    int64_t due = NEVER;

    for (EACH_LINKED(job, &jobs->all))
        due = MIN(due, job->asking ? NEVER : job->ask_at);
    return due;
}

bool job_lookup_next(struct jobs *jobs, int64_t now, struct slurm_question *question)
{
    for (EACH_LINKED(job, &jobs->all)) {
        if (job->asking || job->ask_at > now)
            continue;
        job->ask_at = NEVER;
        if (job_is_running(job) && !has_a_question(job) && !job->wants_deadline && has_steps(job))
            continue;
        *question = (struct slurm_question){.job = job->identity,
                                            .after_end = !job_is_running(job),
                                            .wants_facts = job->lacks_facts};
        job->asking = true;
        return true;
    }
    return false;
}

/* The helper gives numbers as text, as an event has them. */
static void take_facts(struct job *job, const json_t *facts)
{
    struct_load(job_fact_members, &job->facts, facts);
    if (jget_text(facts, "restart"))
        job->identity.restart = strtoll(jget_text(facts, "restart"), NULL, 10);
    job->facts_changed = true;
    job->lacks_facts = false;
}

struct job *job_lookup_answered(struct jobs *jobs, const struct slurm_question *question,
                                int64_t now)
{
    struct job *job = jobs_find_part(jobs, question->job.part);
    json_t *answer = question->answer;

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
    bool found = jget_bool(answer, "found") && jget_int(answer, "uid") == job->identity.uid;
    bool was_named = job->asked;

    job->asked = true;
    if (found && jhas(answer, "facts"))
        take_facts(job, json_object_get(answer, "facts"));
    json_object_del(answer, "facts");
    if (found) {
        /* Another node's epilog can run before the exit code is set. */
        jset_int(answer, "rank", is_lead(job) && question->after_end ? 2 : 1);
        json_decref(job->slurm);
        job->slurm = json_incref(answer);
        struct_load(answer_members, job, answer);
        /* A limit can also be taken away. */
        if (jhas(answer, "limit_min") && !jhas(answer, "state"))
            job->deadline_s = jget_int(answer, "deadline_s");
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
    job->ask_at = MIN(job->ask_at, next_refresh(job, now));
    return NULL;
}
