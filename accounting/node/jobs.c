/* jobs.c - keep and find the node's jobs */
#include "accounting/node/jobs.h"

#include "common/util.h"

#include <stdlib.h>

void jobs_init(struct jobs *jobs, struct ledger *ledger)
{
    *jobs = (struct jobs){.ledger = ledger, .clock = &system_clock, .probed_at = ledger->closed};
    TAILQ_INIT(&jobs->all);
}

struct job *jobs_add(struct jobs *jobs, struct ledger_job *held)
{
    struct job *job = xcalloc(1, sizeof *job);

    job->held = held;
    struct_clear(job_fact_members, &job->facts);
    job->last_step_end_us = ABSENT;
    job->rest_step = STEP_EXTERN;
    job->freeze_delay = USUAL_FREEZE_DELAY;
    job->ask_at = NEVER;
    TAILQ_INIT(&job->steps);
    TAILQ_INSERT_TAIL(&jobs->all, job, link);
    return job;
}

void job_open_modules(struct jobs *jobs, struct job *job, const json_t *saved)
{
    const struct modules *modules = &jobs->modules;

    for (int slot = 0; slot < modules->count; slot++) {
        if (modules->tables[slot]->open_job)
            job->module_data[slot] =
                modules->tables[slot]->open_job(modules->states[slot], job, saved);
    }
}

struct step *job_add_step(struct job *job, struct ledger_step *held, int64_t id)
{
    struct step *step = xcalloc(1, sizeof *step);

    step->held = held;
    step->facts = (struct step_facts){id, ABSENT, ABSENT, ABSENT, NULL, false};
    held->label = id;
    TAILQ_INSERT_TAIL(&job->steps, step, link);
    return step;
}

static void release_steps(struct job *job, int64_t ended_by)
{
    for (struct step *step = TAILQ_FIRST(&job->steps), *next; step; step = next) {
        next = TAILQ_NEXT(step, link);
        if (step->held->end > ended_by)
            continue;
        TAILQ_REMOVE(&job->steps, step, link);
        ledger_remove_step(job->held, step->held);
        activity_close(&step->probe);
        free(step->facts.name);
        free(step);
    }
}

static void release(struct jobs *jobs, int64_t ended_by)
{
    for (struct job *job = TAILQ_FIRST(&jobs->all), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        release_steps(job, ended_by);
        if (job->held && job->held->end <= ended_by) {
            release_steps(job, NEVER);
            CALL_MODULES(&jobs->modules, close_job, job);
            perf_counters_close(&job->counters);
            ledger_remove_job(jobs->ledger, job->held);
            job->held = NULL;
        }
        if (job->held || (ended_by != NEVER && (job->asking || job->ask_at != NEVER)))
            continue;
        TAILQ_REMOVE(&jobs->all, job, link);
        struct_clear(job_fact_members, &job->facts);
        json_decref(job->slurm);
        free(job);
    }
}

void jobs_release_ended(struct jobs *jobs)
{
    release(jobs, jobs->ledger->closed);
}

void jobs_clear(struct jobs *jobs)
{
    release(jobs, NEVER);
}

bool job_is_running(const struct job *job)
{
    return job->held && job->held->end == NEVER;
}

struct job *jobs_find(const struct jobs *jobs, int64_t job_id)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job_is_running(job) && job->identity.job_id == job_id)
            break;
    }
    return job;
}

struct job *jobs_find_part(const struct jobs *jobs, int64_t part)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->identity.part == part)
            break;
    }
    return job;
}

bool jobs_have_strangers(const struct jobs *jobs)
{
    int64_t uid = -1;

    for (EACH_LINKED(job, &jobs->all)) {
        if (!job_is_running(job))
            continue;
        if (uid >= 0 && uid != job->identity.uid)
            return true;
        uid = job->identity.uid;
    }
    return false;
}

bool job_has_its_cores(const struct jobs *jobs, const struct job *job)
{
    for (EACH_LINKED(other, &jobs->all)) {
        if (other != job && job_is_running(other) && !ledger_job_paused(other->held, NEVER) &&
            (idset_meets(&other->held->cores, &job->held->cores) ||
             ledger_job_fills_node(jobs->ledger, job->held)))
            return false;
    }
    return !ledger_job_paused(job->held, NEVER);
}
