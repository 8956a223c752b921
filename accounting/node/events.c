/* events.c - what each event does to the node's jobs */
#include "accounting/node/jobs.h"

#include "accounting/node/job_lookup.h"
#include "common/log.h"
#include "common/util.h"

#include <string.h>

static void tell_modules(struct jobs *jobs, const struct job_event *event, struct job *job,
                         struct step *step)
{
    job->is_saved = false;
    CALL_MODULES(&jobs->modules, event, event, job, step);
}

/* Many ends come from no hook, so the modules are told all of them in this one form. */
static void tell_end(struct jobs *jobs, struct job *job, struct step *step, int64_t at)
{
    struct job_event event = job_event_new(step ? STEP_END : JOB_END, at);

    event.identity = job->identity;
    event.wall = at + job->wall_offset;
    if (step) {
        event.step = step->facts.step;
        event.status = MAX(step->facts.status, -1);
        event.cpu_us = series_at(&step->held->cpu, NEVER);
    }
    tell_modules(jobs, &event, job, step);
}

void job_end(struct jobs *jobs, struct job *job, int64_t at)
{
    perf_counters_finish(job, jobs->clock->now());
    ledger_end_job(jobs->ledger, job->held, at);
    jobs->latest_end = MAX(jobs->latest_end, job->held->end);
    tell_end(jobs, job, NULL, at);
    perf_counters_close(&job->counters);
    job_lookup_plan(job, at);
}

void step_end(struct jobs *jobs, struct job *job, struct step *step, int64_t at)
{
    ledger_end_step(jobs->ledger, step->held, at);
    if (step->facts.step != STEP_EXTERN) /* the epilog follows that one at once */
        jobs->latest_end = MAX(jobs->latest_end, step->held->end);
    if (step->held->numbered)
        job->last_step_end_us = step->held->end + job->wall_offset;
    tell_end(jobs, job, step, at);
    job_lookup_plan(job, at);
}

static void describe_job(const struct jobs *jobs, struct job *job, const struct job_event *start)
{
    job->identity = start->identity;
    /* A prolog is told the job's CPUs, and an extern step only its cores. */
    if (job->identity.cpus <= 0)
        job->identity.cpus = MAX(idset_count(&start->job_cores) * jobs->ledger->shape.threads, 1);
    struct_fill(job_fact_members, &job->facts, &start->facts);
    job->facts_changed = true;
    job->node_index = start->node_index;
    job->lacks_facts = start->unasked;
}

static void take_flags(struct job *job, const struct job_event *event)
{
    job->held->interval = event->interval_us;
    job->counters.are_wanted = event->counters;
    job->deadline_s = MAX(job->deadline_s, event->deadline_s);
}

/* `job` is an earlier run of the same id, or NULL. */
static void start_job(struct jobs *jobs, struct job *job, const struct job_event *event)
{
    if (!event->boot || strcmp(event->boot, boot_id()) != 0) {
        log_error("job %d began under another boot id, and is not accounted",
                  (int)event->identity.job_id);
        return;
    }
    if (jobs_find_part(jobs, event->identity.part))
        return;
    if (job)
        job_end(jobs, job, event->at); /* its epilog never ran */

    struct ledger_job *held = ledger_start_job(jobs->ledger, event->at);

    held->unbilled = event->unbilled;
    held->label = event->identity.part;
    held->gpus = event->gpus;
    job = jobs_add(jobs, held);
    describe_job(jobs, job, event);
    take_flags(job, event);
    held->rest_label = job->rest_step;
    held->cpus = (int)job->identity.cpus;
    job->wall_offset = event->wall - event->at;
    if (event->suspend_grace_s != ABSENT)
        job->freeze_delay = event->suspend_grace_s * SECOND;
    if (event->is_replay && event->at < held->start) {
        job->adopted_at = held->start;
        held->start = event->at;
    }
    job_open_modules(jobs, job, NULL);
    tell_modules(jobs, event, job, NULL);
    job_lookup_plan(job, event->at);
}

/* Two steps that start together may both bring them. */
static void add_flags(struct jobs *jobs, struct job *job, const struct job_event *event)
{
    if (job->has_flags)
        return;
    job->has_flags = true;
    take_flags(job, event);
    struct_fill(job_fact_members, &job->facts, &event->facts);
    job->facts_changed = true;
    tell_modules(jobs, event, job, NULL);
}

static struct step *running_step(const struct job *job, int64_t id)
{
    struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (step->held->end == NEVER && step->facts.step == id)
            break;
    }
    return step;
}

/* The prolog's list of GPUs is not to be trusted to be whole: from Slurm 24.05 it has only the last
 * type of several, and a large job under RunInJob has none. Steps' lists are whole. They come from
 * the user's environment, which Slurm overwrites only where it allocates GPUs. */
static void add_gpus(const struct jobs *jobs, struct job *job, const struct idset *gpus)
{
    if (idset_count(&job->held->gpus) == 0 && jobs->ledger->shape.gpus == 0)
        return;
    IDSET_EACH (gpu, gpus) {
        if (gpu < MOST_GPUS)
            idset_add(&job->held->gpus, gpu);
    }
}

static void open_probe(struct jobs *jobs, struct step *step, const struct job_event *start)
{
    const struct step_origin origin = {
        .daemon = (pid_t)start->daemon,
        .pid_namespace = start->pid_namespace,
        .mem_mb = MAX(start->mem_mb, 0),
        .membership = {.lines = start->cgroups,
                       .is_extern = start->step == STEP_EXTERN,
                       .freezes = start->freezes},
    };

    if (jobs->is_local) {
        jobs->first_cpu_us = machine_cpu_us();
        return;
    }
    activity_open(&step->probe, &origin);
    if (start->is_replay) { /* what it has used so far is not this collector's to book */
        activity_read(&step->probe, &jobs->processes, jobs->clock->now());
        step->held->cpu.points[0].value = step->probe.cpu_us;
        step->held->start = start->at;
    }
}

static void start_step(struct jobs *jobs, struct job *job, const struct job_event *event)
{
    if (event->is_replay &&
        ((!event->dropped && event->at >= job->adopted_at) || running_step(job, event->step)))
        return;

    struct ledger_step *held =
        ledger_start_step(jobs->ledger, job->held, event->at, event->step >= 0 || jobs->is_local);
    struct step *step = job_add_step(job, held, event->step);

    step->facts.cpu_freq = event->cpu_freq;
    if (event->step >= 0) {
        held->cores = event->cores;
        held->gpus = event->gpus;
        step->facts.nnodes = event->identity.nnodes;
        step->facts.name = event->name ? xstrdup(event->name) : NULL;
        step->facts.cpus = (int64_t)idset_count(&held->cores) * jobs->ledger->shape.threads;
    }
    open_probe(jobs, step, event);
    perf_counters_note_step(job, step);
    add_gpus(jobs, job, &event->gpus);
    if (idset_count(&event->job_cores) > 0)
        job->held->cores = event->job_cores;
    if (event->mem_mb != ABSENT)
        job->held->mem_mb = event->mem_mb;
    job->rest_step = job->held->rest_label = MIN(job->rest_step, event->step);
    job->facts_changed |= struct_fill(job_fact_members, &job->facts, &event->facts);
    tell_modules(jobs, event, job, step);
    /* Only slurmctld knows whether it has a whole GPU or a part of one. */
    if (!job->may_share_gpus && jobs->ledger->shape.gpu_parts > 0 &&
        idset_count(&job->held->gpus) > 0) {
        job->may_share_gpus = true;
        job_lookup_plan(job, event->at);
    }
}

bool jobs_have_start(const struct jobs *jobs, const struct job_event *start)
{
    const struct job *job = jobs_find(jobs, start->identity.job_id);

    if (start->kind == JOB_START)
        return jobs_find_part(jobs, start->identity.part);
    return !job || running_step(job, start->step);
}

static void end_step(struct jobs *jobs, struct job *job, const struct job_event *event)
{
    struct step *step = running_step(job, event->step);

    if (!step)
        return;
    step->facts.status = event->status >= 0 ? event->status : ABSENT;
    ledger_note_cpu(step->held, event->at, event->cpu_us);
    step_end(jobs, job, step, event->at);
}

void jobs_apply(struct jobs *jobs, const struct job_event *event)
{
    struct job *job = jobs_find(jobs, event->identity.job_id);
    bool had_strangers = jobs_have_strangers(jobs);

    if (event->kind == JOB_START)
        start_job(jobs, job, event);
    else if (job && event->kind == JOB_FLAGS)
        add_flags(jobs, job, event);
    else if (job && event->kind == STEP_START)
        start_step(jobs, job, event);
    else if (job && event->kind == STEP_END)
        end_step(jobs, job, event);
    else if (job && event->kind == JOB_END)
        job_end(jobs, job, event->at);
    /* That changes how finely each job may see its power. */
    if (!had_strangers && jobs_have_strangers(jobs)) {
        for (EACH_LINKED(other, &jobs->all))
            other->is_saved = false;
    }
}

static void recover_end(struct jobs *jobs, const struct job_event *end)
{
    struct job *last = NULL;

    for (EACH_LINKED(job, &jobs->all)) {
        if (!job->held && job->span.lost && job->identity.job_id == end->identity.job_id)
            last = job;
    }
    if (!last)
        return;
    last->span.until_us = MAX(end->wall, last->span.start_us);
    last->span.lost = false;
}

void jobs_recover(struct jobs *jobs, const struct job_event *event)
{
    if (event->kind != JOB_START) {
        recover_end(jobs, event);
        return;
    }

    struct job *job = jobs_add(jobs, NULL);

    describe_job(jobs, job, event);
    log_info("job %d ran before the last boot with no collector, so it has no readings",
             (int)event->identity.job_id);
    job->span = (struct job_span){event->wall, event->wall, .ended = true, .lost = true};
    job->ask_at = job->node_index <= 1 ? 0 : NEVER;
}
