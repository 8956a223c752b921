/* jobs.c - keep, find, save and restore the node's jobs */
#include "accounting/node/jobs.h"

#include "accounting/ledger/snapshot.h"
#include "common/util.h"

#include <stdlib.h>

void jobs_init(struct jobs *jobs, struct ledger *ledger)
{
    *jobs = (struct jobs){.ledger = ledger};
    TAILQ_INIT(&jobs->all);
}

struct job *jobs_add(struct jobs *jobs, struct ledger_job *held)
{
    struct job *job = xcalloc(1, sizeof *job);

    job->held = held;
    job->identity = json_object();
    job->facts = json_object();
    job->rest_step = STEP_EXTERN;
    job->freeze_delay = USUAL_FREEZE_DELAY;
    job->ask_at = NEVER;
    steering_init(&job->steering);
    TAILQ_INIT(&job->steps);
    TAILQ_INSERT_TAIL(&jobs->all, job, link);
    return job;
}

struct step *job_add_step(struct job *job, struct ledger_step *held, json_t *facts)
{
    struct step *step = xcalloc(1, sizeof *step);

    step->held = held;
    step->facts = facts;
    held->label = jget_int(facts, "step");
    TAILQ_INSERT_TAIL(&job->steps, step, link);
    return step;
}

void job_remove_step(struct job *job, struct step *step)
{
    TAILQ_REMOVE(&job->steps, step, link);
    ledger_remove_step(job->held, step->held);
    activity_close(&step->probe);
    json_decref(step->facts);
    free(step);
}

void job_release(struct jobs *jobs, struct job *job)
{
    for (struct step *step = TAILQ_FIRST(&job->steps), *next; step; step = next) {
        next = TAILQ_NEXT(step, link);
        job_remove_step(job, step);
    }
    tracking_end(&job->tracking);
    if (job->held)
        ledger_remove_job(jobs->ledger, job->held);
    job->held = NULL;
}

void jobs_remove(struct jobs *jobs, struct job *job)
{
    steering_clear(&job->steering);
    job_release(jobs, job);
    TAILQ_REMOVE(&jobs->all, job, link);
    json_decref(job->identity);
    json_decref(job->facts);
    json_decref(job->slurm);
    free(job);
}

bool job_is_running(const struct job *job)
{
    return job->held && job->held->end == NEVER;
}

struct job *jobs_find(const struct jobs *jobs, int64_t job_id)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job_is_running(job) && jget_int(job->identity, "job_id") == job_id)
            break;
    }
    return job;
}

struct job *jobs_find_part(const struct jobs *jobs, int64_t part)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (jget_int(job->identity, "part") == part)
            break;
    }
    return job;
}

bool jobs_have_strangers(const struct jobs *jobs)
{
    const struct job *job;
    int64_t uid = -1;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!job_is_running(job))
            continue;
        if (uid >= 0 && uid != jget_int(job->identity, "uid"))
            return true;
        uid = jget_int(job->identity, "uid");
    }
    return false;
}

void job_end(struct jobs *jobs, struct job *job, int64_t at)
{
    steering_stop(job);
    steering_take_back(jobs, job);
    ledger_end_job(jobs->ledger, job->held, at);
    jobs->latest_end = MAX(jobs->latest_end, job->held->end);
    job_lookup_plan(job, at);
}

static bool has_own_frequency(const struct job *job)
{
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (step->held->end == NEVER && jget_bool(step->facts, "cpu_freq"))
            return true;
    }
    return false;
}

void step_end(struct jobs *jobs, struct job *job, struct step *step, int64_t at)
{
    ledger_end_step(jobs->ledger, step->held, at);
    if (job->tracking.job_phases)
        job_phases_end_step(job->tracking.job_phases, at, (int32_t)step->held->label);
    if (jget_int(step->facts, "step") != STEP_EXTERN) /* the epilog follows that one at once */
        jobs->latest_end = MAX(jobs->latest_end, step->held->end);
    if (jget_bool(step->facts, "cpu_freq") && !has_own_frequency(job))
        steering_take_back(jobs,
                           job); /* Slurm has just put back what it found, which may be our cap */
    if (step->held->numbered)    /* the summary waits for the other nodes to get this far */
        jset_int(job->facts, "last_step_end_us", step->held->end + job->wall_offset);
    job_lookup_plan(job, at);
}

static json_t *save_job(const struct job *job)
{
    json_t *steps = json_array();
    json_t *saved =
        json_pack("{sO sO so}", "identity", job->identity, "facts", job->facts, "steps", steps);
    const struct step *step;

    if (job->held)
        json_object_set_new(saved, "held", snapshot_job(job->held));
    if (job->slurm)
        json_object_set(saved, "slurm", job->slurm);
    json_object_set_new(saved, "steering", steering_save(&job->steering));
    json_object_set_new(saved, "tracking", tracking_save(&job->tracking));
    jset_bool(saved, "facts_changed", job->facts_changed);
    jset_int(saved, "wall_offset", job->wall_offset);
    jset_int(saved, "node_index", job->node_index);
    jset_int(saved, "rest_step", job->rest_step);
    jset_int(saved, "adopted_at", job->adopted_at);
    jset_int(saved, "freeze_delay", job->freeze_delay);
    jset_int(saved, "ask_at", job->asking ? 0 : job->ask_at);
    jset_bool(saved, "lacks_facts", job->lacks_facts);
    jset_int(saved, "failed_asks", job->failed_asks);
    TAILQ_FOREACH (step, &job->steps, link)
        json_array_append_new(steps,
                              json_pack("{so sO so}", "held", snapshot_step(step->held), "facts",
                                        step->facts, "probe", activity_save(&step->probe)));
    return saved;
}

json_t *jobs_save(const struct jobs *jobs)
{
    json_t *all = json_array();
    const struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link)
        json_array_append_new(all, save_job(job));
    return json_pack("{so sI sI}", "all", all, "probed_at", (json_int_t)jobs->probed_at,
                     "latest_end", (json_int_t)jobs->latest_end);
}

static void restore_one(struct jobs *jobs, const json_t *saved)
{
    const json_t *held = json_object_get(saved, "held");
    struct job *job = jobs_add(jobs, held ? restore_job(jobs->ledger, held) : NULL);
    const json_t *item;
    size_t index;

    json_object_update(job->identity, json_object_get(saved, "identity"));
    json_object_update(job->facts, json_object_get(saved, "facts"));
    job->slurm = json_incref(json_object_get(saved, "slurm"));
    steering_restore(&job->steering, json_object_get(saved, "steering"));
    job->facts_changed = jget_bool(saved, "facts_changed");
    job->wall_offset = jget_int(saved, "wall_offset");
    job->node_index = jget_int(saved, "node_index");
    job->rest_step = jget_int(saved, "rest_step");
    job->adopted_at = jget_int(saved, "adopted_at");
    if (jhas(saved, "freeze_delay"))
        job->freeze_delay = jget_int(saved, "freeze_delay");
    job->ask_at = jget_int(saved, "ask_at");
    job->lacks_facts = jget_bool(saved, "lacks_facts");
    job->failed_asks = jget_int(saved, "failed_asks");
    if (!held)
        return;
    tracking_begin(jobs, job, json_object_get(saved, "tracking"));
    json_array_foreach (json_object_get(saved, "steps"), index, item) {
        struct step *step =
            job_add_step(job, restore_step(jobs->ledger, job->held, json_object_get(item, "held")),
                         json_incref(json_object_get(item, "facts")));

        activity_restore(&step->probe, json_object_get(item, "probe"));
    }
}

void jobs_restore(struct jobs *jobs, const json_t *saved)
{
    const json_t *item;
    size_t index;

    jobs->probed_at = jget_int(saved, "probed_at");
    jobs->latest_end = jget_int(saved, "latest_end");
    json_array_foreach (json_object_get(saved, "all"), index, item)
        restore_one(jobs, item);
}
