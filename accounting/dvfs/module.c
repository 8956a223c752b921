#include "accounting/dvfs/module.h"

#include "accounting/dvfs/job_control.h"
#include "accounting/node/loop.h"
#include "common/log.h"
#include "common/util.h"
#include "controller/actuators/journal.h"
#include "controller/policy/evidence.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SAVED_KEY "steering"
/* The kernel lifts the last job's cap a moment after it is asked to, and a throttle may pass. */
#define RETRY_FOR MINUTE
#define REVIEW_PERIOD (15 * SECOND)

struct dvfs {
    struct loop *loop;
    int slot;
    struct cpufreq_memory memory;
    bool is_stopped;
    int64_t review_at; /* the limits that a throttle hid when they were to be lifted */
};

struct request {
    char mode[16]; /* empty if the job asked for no control */
    double keep;
    bool overhead;
    bool refused;
    char journal[32];
    json_t *evidence; /* of earlier collectors, and the reason for a refusal */
    struct job_control *control;
};

static const struct struct_member request_members[] = {MEMBERS(request, mode, keep, overhead), {0}};

static struct request *request_of(const struct dvfs *dvfs, const struct job *job)
{
    return job->module_data[dvfs->slot];
}

static struct job_control *control_of(const struct dvfs *dvfs, const struct job *job)
{
    return job->held ? request_of(dvfs, job)->control : NULL;
}

static bool may_control(const struct request *request)
{
    return request->mode[0] && !request->refused;
}

static void ask_of_node(struct job *job, bool is_controlled)
{
    job->wants_deadline = job->counters.steer = is_controlled;
}

static void refuse(struct job *job, struct request *request, const char *reason)
{
    request->refused = true;
    ask_of_node(job, false);
    jset_text(request->evidence, "reason", reason);
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct dvfs *dvfs = xcalloc(1, sizeof *dvfs);

    (void)saved;
    dvfs->loop = loop;
    dvfs->slot = slot;
    if (!loop->is_local)
        cpufreq_remember(loop->node->config.sys_root, &dvfs->memory);
    return dvfs;
}

static void *open_job(void *state, struct job *job, const json_t *saved)
{
    struct request *request = xcalloc(1, sizeof *request);
    json_t *own = json_object_get(saved, SAVED_KEY);

    (void)state;
    struct_load(request_members, request, json_object_get(own, "request"));
    request->refused = jget_bool(json_object_get(own, "request"), "refused");
    request->evidence = json_object();
    json_object_update(request->evidence, json_object_get(own, "evidence"));
    ask_of_node(job, may_control(request));
    return request;
}

static void close_job(void *state, struct job *job)
{
    struct request *request = request_of(state, job);

    job_control_close(request->control);
    json_decref(request->evidence);
    free(request);
}

static json_t *all_evidence(const struct request *request)
{
    json_t *evidence = json_deep_copy(request->evidence);

    if (request->control) {
        json_auto_t *latest = job_control_evidence(request->control);

        evidence_append(evidence, latest);
    }
    return evidence;
}

static void save_job(void *state, const struct job *job, json_t *saved)
{
    const struct request *request = request_of(state, job);
    json_t *own = json_object_get(saved, SAVED_KEY);

    if (!request->mode[0])
        return;
    jset_bool(struct_save(request_members, request, json_object_get(own, "request")), "refused",
              request->refused);
    json_object_set_new(own, "evidence", all_evidence(request));
}

static void describe_job(void *state, const struct job *job, json_t *answer)
{
    const struct request *request = request_of(state, job);

    if (!request->mode[0])
        return;

    json_t *report = struct_save(request_members, request, all_evidence(request));

    jset_bool(report, "applied", jget_bool(report, "applied"));
    if (!jget_bool(report, "applied") && !jhas(report, "reason"))
        jset_text(report, "reason", "it ran no step on this node");
    if (job->deadline_s)
        jset_int(report, "deadline_s", job->deadline_s);
    json_object_set_new(answer, "dvfs", report);
}

static void record_job(void *state, struct job *job, json_t *lists)
{
    describe_job(state, job, lists);
    if (jhas(lists, "dvfs"))
        jset_pack(lists, "dvfs", "[O]", json_object_get(lists, "dvfs"));
    if (control_of(state, job))
        json_object_set_new(lists, "decisions", job_control_take_log(control_of(state, job)));
}

static void take_request(struct dvfs *dvfs, struct job *job, const struct job_event *event)
{
    struct request *request = request_of(dvfs, job);
    struct idset cpus;
    struct errmsg err;

    if (!event->dvfs || job->held->unbilled)
        return;
    format_into(request->mode, sizeof request->mode, "%s", event->dvfs);
    request->keep = (double)event->keep_ppm / 1e6;
    request->overhead = event->overhead;
    ask_of_node(job, may_control(request));
    if (event->dvfs_forbidden)
        refuse(job, request, "the site does not allow it in this partition");
    else if (!event->counters)
        refuse(job, request, "it needs the performance counters, which are switched off");
    else if (dvfs->loop->is_local &&
             cpufreq_claim_machine(&dvfs->loop->node->config, &cpus, request->journal,
                                   sizeof request->journal, &err) < 0)
        refuse(job, request, err.text);
}

static const char *journal_of(const struct job *job, struct request *request)
{
    if (!request->journal[0])
        format_into(request->journal, sizeof request->journal, "%u",
                    (unsigned)job->identity.job_id);
    return request->journal;
}

/* Slurm ends a step with --cpu-freq by putting back what it found, which may be our cap. */
static void take_back(const struct dvfs *dvfs, struct job *job)
{
    struct errmsg err;

    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end == NEVER && step->facts.cpu_freq)
            return;
    }
    if (request_of(dvfs, job)->mode[0] &&
        (!dvfs->loop->is_local || request_of(dvfs, job)->journal[0]) &&
        journal_restore(dvfs->loop->node->config.run_dir, journal_of(job, request_of(dvfs, job)),
                        &err) < 0)
        log_error("restoring CPU frequencies: %s", err.text);
}

/* Full speed for a job that is suspended, or whose cores another job holds. */
static void guard(const struct dvfs *dvfs)
{
    const struct jobs *jobs = &dvfs->loop->jobs;

    for (EACH_LINKED(job, &jobs->all)) {
        if (job_is_running(job) && control_of(dvfs, job))
            job_control_hold(control_of(dvfs, job), !job_has_its_cores(jobs, job));
    }
}

static void take_event(void *state, const struct job_event *event, struct job *job,
                       struct step *step)
{
    static const char gives_way[] = "a step set its own frequency with --cpu-freq";
    struct request *request = request_of(state, job);

    if (event->kind == JOB_START || event->kind == JOB_FLAGS)
        take_request(state, job, event);
    if (event->kind == STEP_START && step->facts.cpu_freq && may_control(request)) {
        if (request->control)
            job_control_stop(request->control, gives_way, true);
        refuse(job, request, gives_way);
    }
    if (event->kind == JOB_END && request->control)
        job_control_stop(request->control, NULL, false);
    if (event->kind == JOB_END || (event->kind == STEP_END && step->facts.cpu_freq))
        take_back(state, job);
    guard(state);
}

/* The components of a heterogeneous job have ids of their own, but wait for each other. A node is
 * told only the size of its own, and up to a thousand nodes the policy needs no more. */
struct grid dvfs_grid(const struct job *job)
{
    int nodes = (int)job->identity.nnodes;

    return job->facts.het_job_id > 0 ? (struct grid){nodes + 1, (uint64_t)job->facts.het_job_id}
                                     : (struct grid){nodes, (uint64_t)job->identity.job_id};
}

static void open_control(struct dvfs *dvfs, struct job *job, int64_t now)
{
    struct request *request = request_of(dvfs, job);
    const struct perf_counters *counters = &job->counters;
    struct node *node = dvfs->loop->node;
    const struct job_control_setup setup = {
        .config = &node->config,
        .clock = node->clock,
        .ledger = node->ledger,
        .job = job->held,
        .pmu = counters->pmu,
        .cpus = &counters->cpus,
        .memory = &dvfs->memory,
        .journal = journal_of(job, request),
        .keep = request->keep,
        .dry_run = strcmp(request->mode, "dry-run") == 0,
        .nodes = dvfs_grid(job).nodes,
        .seed = dvfs_grid(job).seed,
    };
    struct errmsg err;

    journal_review_masked(node->config.run_dir);
    if (!counters->is_confined) {
        refuse(job, request, "it shares its node, and Slurm does not confine it to its cores");
    } else if (!counters->pmu) {
        refuse(job, request, counters->failure.text);
    } else if (job_has_its_cores(&dvfs->loop->jobs, job) &&
               !(request->control = job_control_open(&setup, &err))) {
        if (errno != EAGAIN || now > counters->tried_at + RETRY_FOR)
            refuse(job, request, err.text);
        else
            jset_text(request->evidence, "reason", err.text);
    }
}

static void sampled(void *state, int64_t now)
{
    struct dvfs *dvfs = state;

    guard(dvfs);
    if (now >= dvfs->review_at && !dvfs->loop->is_local) {
        journal_review_masked(dvfs->loop->node->config.run_dir);
        dvfs->review_at = now + REVIEW_PERIOD;
    }
    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        if (!job_is_running(job) || dvfs->is_stopped)
            continue;

        struct request *request = request_of(dvfs, job);

        if (!request->control && may_control(request) && job->counters.tried_at)
            open_control(dvfs, job, now);
        if (!request->control)
            continue;
        job_control_set_deadline(request->control,
                                 job->deadline_s ? job->deadline_s * SECOND : NEVER);
        job_control_step(request->control, now, dvfs->loop->wall_offset);
        if (job_control_is_stopped(request->control))
            ask_of_node(job, false);
        if (dvfs->loop->is_local) /* nobody takes the log, which would grow */
            json_decref(job_control_take_log(request->control));
    }
}

static void due(void *state, struct needs *needs)
{
    const struct dvfs *dvfs = state;

    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        const struct job_control *control = control_of(dvfs, job);

        if (!control)
            continue;
        needs->sample_at = MIN(needs->sample_at, job_control_due(control));
        needs->books_promptly |=
            job_control_due(control) != NEVER || job_control_awaits_energy(control);
    }
}

static void stop(void *state)
{
    struct dvfs *dvfs = state;

    dvfs->is_stopped = true;
    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        if (control_of(dvfs, job))
            job_control_stop(control_of(dvfs, job), NULL, false);
    }
}

const struct module dvfs_module = {
    .open = open_module,
    .stop = stop,
    .close = free,
    .open_job = open_job,
    .save_job = save_job,
    .close_job = close_job,
    .event = take_event,
    .sampled = sampled,
    .due = due,
    .record_job = record_job,
    .describe_job = describe_job,
};
