/* events.c - what each of the plugin's events does to the node's jobs */
#include "accounting/node/jobs.h"

#include "common/log.h"
#include "common/util.h"

#include <string.h>

static void copy_numbers(json_t *out, const struct hook_event *event, const char *const *keys)
{
    for (; *keys; keys++) {
        if (hook_event_int(event, *keys, -1) >= 0)
            jset_int(out, *keys, hook_event_int(event, *keys, -1));
    }
}

static void copy_texts(json_t *out, const struct hook_event *event, const char *const *keys)
{
    for (; *keys; keys++) {
        const char *text = hook_event_get(event, *keys);

        if (text && text[0])
            jset_text(out, *keys, text);
    }
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A prolog is told the job's CPUs, and an extern step only its cores. */
static int count_cpus(const struct jobs *jobs, const struct hook_event *start)
{
    struct idset cores;

    idset_parse(&cores, hook_event_get(start, "job_cores"));
    return (int)hook_event_int(start, "cpus",
                               MAX(idset_count(&cores) * jobs->ledger->shape.threads, 1));
}

static void describe_job(const struct jobs *jobs, struct job *job, const struct hook_event *start)
{
    job->node_index = hook_event_int(start, "node_index", 0);
    job->facts_changed = true;
    job->lacks_facts = hook_event_int(start, "unasked", 0);
    jset_int(job->identity, "restart", 0);
    jset_int(job->identity, "cpus", count_cpus(jobs, start));
    copy_numbers(job->identity, start,
                 KEYS("part", "job_id", "restart", "uid", "nodes_hash", "nnodes"));
    copy_numbers(job->facts, start, KEYS("gid", "het_job_id", "asked_interval_us"));
    copy_texts(job->facts, start,
               KEYS("user_name", "account", "partition", "comment", "tag", "nodelist", "sluid"));
}

static struct job *start_job(struct jobs *jobs, const struct hook_event *event, int64_t at)
{
    const char *boot = hook_event_get(event, "boot");
    struct job *job = jobs_find(jobs, hook_event_int(event, "job_id", 0));

    if (!boot || strcmp(boot, boot_id()) != 0) {
        log_error("job %d began under another boot id, and is not accounted",
                  (int)hook_event_int(event, "job_id", 0));
        return NULL;
    }
    if (jobs_find_part(jobs, hook_event_int(event, "part", 0)))
        return NULL;
    if (job)
        job_end(jobs, job, at); /* its epilog never ran */

    job = jobs_add(jobs, ledger_start_job(jobs->ledger, at));
    job->held->unbilled = hook_event_int(event, "unbilled", 0);
    job->held->label = hook_event_int(event, "part", 0);
    job->held->cpus = count_cpus(jobs, event);
    idset_parse(&job->held->gpus, hook_event_get(event, "gpus"));
    job->held->interval = hook_event_int(event, "interval_us", 0);
    job->wall_offset = hook_event_int(event, "wall", 0) - at;
    job->freeze_delay =
        hook_event_int(event, "suspend_grace_s", job->freeze_delay / SECOND) * SECOND;
    describe_job(jobs, job, event);
    steering_take_request(job, event);
    tracking_begin(jobs, job, NULL);
    job_lookup_plan(job, at);
    return job;
}

/* For a job that its extern step began. Two steps that start together may both bring them. */
static void take_flags(struct job *job, const struct hook_event *event)
{
    if (jget_bool(job->facts, "has_flags"))
        return;
    jset_bool(job->facts, "has_flags", true);
    job->held->interval = hook_event_int(event, "interval_us", 0);
    copy_numbers(job->facts, event, KEYS("asked_interval_us"));
    copy_texts(job->facts, event, KEYS("tag"));
    job->facts_changed = true;
    steering_take_request(job, event);
}

static struct step *running_step(const struct job *job, const struct hook_event *event)
{
    struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (step->held->end == NEVER &&
            jget_int(step->facts, "step") == hook_event_int(event, "step", 0))
            break;
    }
    return step;
}

/* The prolog's list of GPUs is not to be trusted to be whole: from Slurm 24.05 it has only the last
 * type of several, and a large job under RunInJob has none. Steps' lists are whole. They come from
 * the user's environment, which Slurm overwrites only where it allocates GPUs. */
static void add_gpus(const struct jobs *jobs, struct job *job, const struct hook_event *start)
{
    struct idset gpus;

    idset_parse(&gpus, hook_event_get(start, "gpus"));
    if (idset_count(&job->held->gpus) == 0 && jobs->ledger->shape.gpus == 0)
        return;
    IDSET_EACH (gpu, &gpus) {
        if (gpu < MOST_GPUS)
            idset_add(&job->held->gpus, gpu);
    }
}

static void open_probe(struct step *step, const struct hook_event *start)
{
    const struct step_origin origin = {
        .daemon = (pid_t)hook_event_int(start, "daemon", 0),
        .pid_namespace = hook_event_int(start, "pid_namespace", 0),
        .mem_mb = hook_event_int(start, "mem_mb", 0),
        .membership = {.lines = hook_event_get(start, "cgroups"),
                       .is_extern = hook_event_int(start, "step", 0) == STEP_EXTERN,
                       .freezes = hook_event_int(start, "freezes", 0)},
    };

    activity_open(&step->probe, &origin);
}

static void start_step(struct jobs *jobs, struct job *job, const struct hook_event *event,
                       int64_t at)
{
    int64_t id = hook_event_int(event, "step", 0);
    size_t facts_before = json_object_size(job->facts);
    struct step *step = job_add_step(job, ledger_start_step(jobs->ledger, job->held, at, id >= 0),
                                     json_pack("{sI}", "step", (json_int_t)id));
    struct idset cores;

    if (hook_event_int(event, "cpu_freq", 0)) {
        jset_bool(step->facts, "cpu_freq", true);
        steering_give_way(job);
    }
    if (id >= 0) {
        idset_parse(&step->held->cores, hook_event_get(event, "cores"));
        idset_parse(&step->held->gpus, hook_event_get(event, "gpus"));
        copy_numbers(step->facts, event, KEYS("nnodes"));
        copy_texts(step->facts, event, KEYS("name"));
        jset_int(step->facts, "cpus",
                 (int64_t)idset_count(&step->held->cores) * jobs->ledger->shape.threads);
    }
    open_probe(step, event);
    steering_note_step(job, &step->probe.cgroup);
    tracking_note_step(job, &step->probe.cgroup);
    add_gpus(jobs, job, event);

    idset_parse(&cores, hook_event_get(event, "job_cores"));
    if (idset_count(&cores) > 0)
        job->held->cores = cores;
    job->held->mem_mb = hook_event_int(event, "mem_mb", job->held->mem_mb);
    job->rest_step = MIN(job->rest_step, id);
    copy_numbers(job->facts, event, KEYS("array_job_id", "array_task_id"));
    if (!jhas(job->facts, "job_name"))
        copy_texts(job->facts, event, KEYS("job_name"));
    job->facts_changed |= json_object_size(job->facts) != facts_before;
}

static void end_step(struct jobs *jobs, struct job *job, const struct hook_event *event, int64_t at)
{
    struct step *step = running_step(job, event);

    if (!step)
        return;
    copy_numbers(step->facts, event, KEYS("status"));
    ledger_note_cpu(step->held, at, hook_event_int(event, "cpu_us", 0));
    step_end(jobs, job, step, at);
}

static void adopt_step(struct jobs *jobs, const struct hook_event *start, int64_t at)
{
    struct job *job = jobs_find(jobs, hook_event_int(start, "job_id", 0));

    if (!job || !job->adopted_at || at >= job->adopted_at || running_step(job, start))
        return;
    start_step(jobs, job, start, at);

    /* What it has used so far is not this collector's to book. */
    struct step *step = running_step(job, start);

    activity_read(&step->probe, &jobs->processes, mono_us());
    step->held->cpu.points[0].value = step->probe.cpu_us;
    step->held->start = at;
}

void jobs_adopt(struct jobs *jobs, const struct hook_event *start)
{
    int64_t at = hook_event_int(start, "at", 0);

    if (hook_event_get(start, "step")) {
        adopt_step(jobs, start, at);
        return;
    }

    struct job *job = start_job(jobs, start, at);

    if (job && at < job->held->start) {
        job->adopted_at = job->held->start;
        job->held->start = at;
    }
}

void jobs_apply(struct jobs *jobs, const struct hook_event *event)
{
    const char *type = hook_event_get(event, "type");
    int64_t at = hook_event_int(event, "at", 0);
    struct job *job = jobs_find(jobs, hook_event_int(event, "job_id", 0));

    if (!type)
        return;
    if (strcmp(type, "job_start") == 0)
        start_job(jobs, event, at);
    else if (job && strcmp(type, "job_flags") == 0)
        take_flags(job, event);
    else if (job && strcmp(type, "step_start") == 0)
        start_step(jobs, job, event, at);
    else if (job && strcmp(type, "step_end") == 0)
        end_step(jobs, job, event, at);
    else if (job && strcmp(type, "job_end") == 0)
        job_end(jobs, job, at);
}

static void recover_end(struct jobs *jobs, const struct hook_event *end)
{
    struct job *job;
    struct job *last = NULL;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!job->held && jget_bool(job->identity, "lost") &&
            jget_int(job->identity, "job_id") == hook_event_int(end, "job_id", 0))
            last = job;
    }
    if (!last)
        return;
    jset_int(last->identity, "until_us",
             MAX(hook_event_int(end, "wall", 0), jget_int(last->identity, "start_us")));
    json_object_del(last->identity, "lost");
}

void jobs_recover(struct jobs *jobs, const struct hook_event *event)
{
    if (!hook_event_get(event, "part")) {
        recover_end(jobs, event);
        return;
    }

    struct job *job = jobs_add(jobs, NULL);

    describe_job(jobs, job, event);
    log_info("job %d ran before the last boot with no collector, so it has no readings",
             (int)hook_event_int(event, "job_id", 0));
    jset_int(job->identity, "start_us", hook_event_int(event, "wall", 0));
    jset_int(job->identity, "until_us", hook_event_int(event, "wall", 0));
    jset_bool(job->identity, "ended", true);
    jset_bool(job->identity, "lost", true);
    job->ask_at = job->node_index <= 1 ? 0 : NEVER;
}
