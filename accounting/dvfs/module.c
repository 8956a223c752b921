#include "accounting/dvfs/module.h"

#include "accounting/dvfs/request.h"
#include "common/blocking_call.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/util.h"
#include "controller/actuators/journal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SAVED_KEY "steering"
/* The kernel lifts the last job's cap a moment after it is asked to, and a throttle may pass. */
#define RETRY_FOR MINUTE
#define REVIEW_PERIOD (15 * SECOND)
#define DISPLACED_PERIOD SECOND
#define DRIVER_POLL (250 * MILLISECOND)

struct dvfs {
    struct loop *loop;
    int slot;
    struct cpufreq_memory memory;
    struct resting_clocks resting;
    bool is_stopped;
    int64_t review_at; /* the limits that could not be lifted when they were to be */
    int64_t look_at;   /* for displaced limits that are in force after all */
    struct blocking_call *clock_review;
};

static struct request *request_of(const struct dvfs *dvfs, const struct job *job)
{
    return job->module_data[dvfs->slot];
}

static bool may_steer_cpus(const struct request *request)
{
    return request->mode[0] && !request->cpus_are_refused &&
           !(request->cpus.control && job_control_is_stopped(request->cpus.control));
}

static bool may_steer_gpus(const struct dvfs *dvfs, const struct job *job,
                           const struct request *request)
{
    const struct idset gpus = gpus_of_job(dvfs->loop, job);

    return request->mode[0] && !request->choice.is_refused && idset_count(&gpus) > 0;
}

static void ask_of_node(const struct dvfs *dvfs, struct job *job, const struct request *request)
{
    job->wants_deadline = may_steer_cpus(request) || may_steer_gpus(dvfs, job, request);
    job->counters.steer = may_steer_cpus(request) && !request->gpus_have_turn;
}

static void refuse_cpus(struct request *request, const char *reason)
{
    request->cpus_are_refused = true;
    jset_text(request->cpus.evidence, "reason", reason);
}

static void refuse(struct request *request, const char *reason)
{
    refuse_cpus(request, reason);
    request->choice.is_refused = true;
}

static void restore_left_clocks(void *run_dir)
{
    journal_restore_left_clocks(run_dir);
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct dvfs *dvfs = xcalloc(1, sizeof *dvfs);

    resting_clocks_load(&dvfs->resting, json_object_get(saved, "resting_mhz"));
    dvfs->loop = loop;
    dvfs->slot = slot;
    if (!loop->is_local)
        cpufreq_remember(loop->node->config.sys_root, &dvfs->memory);
    return dvfs;
}

static void save_module(void *state, json_t *saved)
{
    json_object_set_new(saved, "resting_mhz",
                        resting_clocks_save(&((struct dvfs *)state)->resting));
}

static void close_module(void *state)
{
    blocking_call_release(((struct dvfs *)state)->clock_review);
    free(state);
}

static void *open_job(void *state, struct job *job, const json_t *saved)
{
    struct request *request = request_open(json_object_get(saved, SAVED_KEY));

    ask_of_node(state, job, request);
    return request;
}

static void stop_job(struct request *request)
{
    if (request->cpus.control)
        job_control_stop(request->cpus.control, NULL, false);
    if (request->gpus.control)
        job_control_stop(request->gpus.control, NULL, false);
}

static void close_job(void *state, struct job *job)
{
    const struct dvfs *dvfs = state;
    struct request *request = request_of(dvfs, job);

    stop_job(request);
    /* A command has no supervisor or epilog to follow it. */
    if (dvfs->loop->is_local && request->gpus.control &&
        !job_gpus_await(request->choice.gpus, mono_us() + GPU_RESTORE_PATIENCE))
        log_error("a GPU's driver refuses or does not answer; run sjouled --restore to restore its "
                  "clock");
    request_close(request);
}

static void save_job(void *state, const struct job *job, json_t *saved)
{
    if (request_of(state, job)->mode[0])
        request_save(request_of(state, job), json_object_get(saved, SAVED_KEY));
}

static void describe_job(void *state, const struct job *job, json_t *answer)
{
    if (!request_of(state, job)->mode[0])
        return;

    json_t *report = request_report(request_of(state, job));

    if (job->deadline_s)
        jset_int(report, "deadline_s", job->deadline_s);
    json_object_set_new(answer, "dvfs", report);
}

static void describe_now(void *state, const struct job *job, json_t *reading)
{
    const struct request *request = request_of(state, job);
    bool of_gpus = job_control_is_steering(request->gpus.control);
    const struct job_control *control = of_gpus ? request->gpus.control : request->cpus.control;
    char words[32];

    if (!request->mode[0])
        return;
    if (strcmp(request->mode, "dry-run") == 0)
        format_into(words, sizeof words, "dry run");
    else if (!job_control_is_steering(control))
        format_into(words, sizeof words, "%s",
                    may_steer_cpus(request) || may_steer_gpus(state, job, request) ? "waiting"
                    : request->cpus.control || request->gpus.control               ? "stopped"
                                                                                   : "not applied");
    else if (job_control_cap_khz(control) == 0)
        format_into(words, sizeof words, "full speed");
    else if (of_gpus)
        format_into(words, sizeof words, "GPUs %d MHz", job_control_cap_khz(control) / 1000);
    else
        format_into(words, sizeof words, "CPUs %.2f GHz", job_control_cap_khz(control) / 1e6);
    jset_text(reading, "control", words);
}

static void record_job(void *state, struct job *job, json_t *lists)
{
    struct request *request = request_of(state, job);

    describe_job(state, job, lists);
    if (jhas(lists, "dvfs"))
        jset_pack(lists, "dvfs", "[O]", json_object_get(lists, "dvfs"));
    if (job->held && (request->cpus.control || request->gpus.control))
        json_object_set_new(lists, "decisions", request_take_log(request));
}

static void take_request(struct dvfs *dvfs, struct job *job, const struct job_event *event)
{
    const struct config *config = &dvfs->loop->node->config;
    struct request *request = request_of(dvfs, job);
    struct idset cpus;
    struct errmsg err;

    if (!event->dvfs || job->held->unbilled)
        return;
    format_into(request->mode, sizeof request->mode, "%s", event->dvfs);
    request->keep = (double)event->keep_ppm / 1e6;
    request->overhead = event->overhead;
    if (event->dvfs_forbidden)
        refuse(request, "the site does not allow it in this partition");
    else if (dvfs->loop->is_local && cpufreq_claim_machine(config, &cpus, request->journal,
                                                           sizeof request->journal, &err) < 0)
        refuse(request, err.text);
    else if (!list_contains(config->dvfs_devices, "cpu"))
        refuse_cpus(request, "the site allows it only for GPUs that are in use");
    else if (!event->counters)
        refuse_cpus(request, "it needs the performance counters, which are switched off");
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

/* The components of a heterogeneous job have ids of their own, but wait for each other. A node is
 * told only the size of its own, and up to a thousand nodes the policy needs no more. */
struct grid dvfs_grid(const struct job *job)
{
    int nodes = (int)job->identity.nnodes;

    return job->facts.het_job_id > 0 ? (struct grid){nodes + 1, (uint64_t)job->facts.het_job_id}
                                     : (struct grid){nodes, (uint64_t)job->identity.job_id};
}

static bool has_peers(const struct dvfs *dvfs, const struct job *job)
{
    return !dvfs->loop->is_local && dvfs_grid(job).nodes > 1 &&
           strcmp(request_of(dvfs, job)->mode, "dry-run") != 0;
}

/* Why the job's other nodes keep this one from steering its CPUs, or NULL. */
static const char *objection_of_peers(const struct dvfs *dvfs, const struct job *job)
{
    enum peers_answer answer = request_of(dvfs, job)->peers.answer;
    const struct idset gpus = gpus_of_job(dvfs->loop, job);

    if (answer == PEERS_STEER_GPUS)
        return STEERED_ELSEWHERE;
    if (answer == PEERS_NOT_KNOWN && has_peers(dvfs, job) &&
        list_contains(dvfs->loop->node->config.dvfs_devices, "gpu") &&
        (idset_count(&gpus) > 0 || job->facts.het_job_id > 0))
        return "the server has not said whether its other nodes steer their GPUs";
    return NULL;
}

static bool cpus_have_turn(const struct dvfs *dvfs, const struct job *job)
{
    const struct request *request = request_of(dvfs, job);

    return !request->gpus_have_turn && !(request->gpus.control && request->awaits_driver) &&
           !objection_of_peers(dvfs, job) && job_has_its_cores(&dvfs->loop->jobs, job);
}

/* Full speed for a job that is suspended or held back by PowerLimit, for cores that another job
 * holds, and for the kind of device whose turn it is not. */
static void guard(const struct dvfs *dvfs, const struct job *job)
{
    const struct request *request = request_of(dvfs, job);
    bool is_limited = dvfs->loop->sampled_at < job->power_limited_until;

    if (request->cpus.control)
        job_control_hold(request->cpus.control, is_limited || !cpus_have_turn(dvfs, job));
    if (request->gpus.control)
        job_control_hold(request->gpus.control, is_limited || !request->gpus_have_turn ||
                                                    ledger_job_paused(job->held, NEVER));
}

static void give_way_to_step(const struct dvfs *dvfs, const struct job *job,
                             const struct job_event *start)
{
    static const char gives_way[] = "a step set its own frequency with --cpu-freq";
    struct request *request = request_of(dvfs, job);

    if (start->cpu_freq && request->mode[0] && !request->cpus_are_refused) {
        if (request->cpus.control)
            job_control_stop(request->cpus.control, gives_way, true);
        refuse_cpus(request, gives_way);
    }
    if (start->gpu_freq && may_steer_gpus(dvfs, job, request))
        gpu_choice_refuse(&request->choice, CLOCKS_SET_BY_SLURM);
}

static void take_event(void *state, const struct job_event *event, struct job *job,
                       struct step *step)
{
    struct dvfs *dvfs = state;
    struct request *request = request_of(dvfs, job);

    if (event->kind == JOB_START || event->kind == JOB_FLAGS)
        take_request(dvfs, job, event);
    if (event->kind == STEP_START)
        give_way_to_step(dvfs, job, event);
    if (event->kind == JOB_END)
        stop_job(request);
    if (event->kind == JOB_END && request->gpus.control && dvfs->loop->is_local)
        job_gpus_end(request->choice.gpus); /* the epilog does that for a job */
    if (event->kind == JOB_END || (event->kind == STEP_END && step->facts.cpu_freq))
        take_back(dvfs, job);
    ask_of_node(dvfs, job, request);
    for (EACH_LINKED(other, &dvfs->loop->jobs.all)) {
        if (job_is_running(other))
            guard(dvfs, other);
    }
}

/* `gpus` is NULL for the CPUs. */
static struct job_control *open_control(struct dvfs *dvfs, struct job *job, struct job_gpus *gpus,
                                        struct errmsg *err)
{
    struct request *request = request_of(dvfs, job);
    struct node *node = dvfs->loop->node;
    const struct job_control_setup setup = {
        .config = &node->config,
        .clock = node->clock,
        .ledger = node->ledger,
        .job = job->held,
        .unmetered = unmetered_share(node, job->held),
        .gpus = gpus,
        .pmu = job->counters.pmu,
        .cpus = &job->counters.cpus,
        .memory = &dvfs->memory,
        .journal = journal_of(job, request),
        .keep = request->keep,
        .dry_run = strcmp(request->mode, "dry-run") == 0,
        .nodes = dvfs_grid(job).nodes,
        .seed = dvfs_grid(job).seed,
    };

    return job_control_open(&setup, err);
}

static void try_cpus(struct dvfs *dvfs, struct job *job, int64_t now)
{
    struct request *request = request_of(dvfs, job);
    const struct perf_counters *counters = &job->counters;
    struct errmsg err;

    if (!counters->is_confined) {
        refuse_cpus(request, "it shares its node, and Slurm does not confine it to its cores");
    } else if (!counters->pmu) {
        refuse_cpus(request, counters->failure.text);
    } else if (!cpus_have_turn(dvfs, job)) {
        jset_text(request->cpus.evidence, "reason", objection_of_peers(dvfs, job));
    } else {
        journal_review_masked(dvfs->loop->node->config.run_dir);
        if ((request->cpus.control = open_control(dvfs, job, NULL, &err)))
            return;
        if (errno != EAGAIN || now > counters->tried_at + RETRY_FOR)
            refuse_cpus(request, err.text);
        else
            jset_text(request->cpus.evidence, "reason", err.text);
    }
}

static void choose_device(struct dvfs *dvfs, struct job *job, int64_t now)
{
    struct request *request = request_of(dvfs, job);
    struct gpu_choice *choice = &request->choice;
    struct errmsg ignored; /* only CPUs can fail to open */

    request->gpus_have_turn =
        gpu_choice_follow(choice, dvfs->loop, job, &dvfs->resting, journal_of(job, request), now);
    if (request->gpus_have_turn && !request->gpus.control)
        request->gpus.control = open_control(dvfs, job, choice->gpus, &ignored);
    if (request->gpus.control && choice->is_refused)
        job_control_stop(request->gpus.control, choice->reason, false);
    if (request->gpus.control && !request->gpus_have_turn)
        job_control_hold(request->gpus.control, true);
    if (choice->gpus)
        request->awaits_driver = !job_gpus_poll(choice->gpus);
    if (has_peers(dvfs, job) && (request->gpus_have_turn || may_steer_cpus(request)))
        peers_follow(&request->peers, dvfs->loop, job, request->gpus_have_turn, now);
    if (!request->cpus.control && may_steer_cpus(request) && job->counters.tried_at)
        try_cpus(dvfs, job, now);
}

static void steer(struct dvfs *dvfs, struct job *job, int64_t now)
{
    struct request *request = request_of(dvfs, job);

    choose_device(dvfs, job, now);
    guard(dvfs, job);

    struct job_control *const controls[] = {request->cpus.control, request->gpus.control};

    for (size_t i = 0; i < COUNT_OF(controls); i++) {
        if (!controls[i])
            continue;
        job_control_set_deadline(controls[i], job->deadline_s ? job->deadline_s * SECOND : NEVER);
        job_control_step(controls[i], now, dvfs->loop->wall_offset);
    }
    ask_of_node(dvfs, job, request);
    if (dvfs->loop->is_local) /* nobody takes the log, which would grow */
        json_decref(request_take_log(request));
}

static void review_clocks(struct dvfs *dvfs)
{
    if (!dvfs->clock_review)
        dvfs->clock_review = blocking_call_create("left clocks", restore_left_clocks, free,
                                                  xstrdup(dvfs->loop->node->config.run_dir));
    if (blocking_call_wait(dvfs->clock_review, 0))
        blocking_call_start(dvfs->clock_review);
}

static void review(struct dvfs *dvfs)
{
    const char *run_dir = dvfs->loop->node->config.run_dir;

    journal_review_masked(run_dir);
    if (dvfs->loop->node->sensors.gpu_count > 0 && clock_journals_are_left(run_dir))
        review_clocks(dvfs);
}

static void look_at_displaced(struct dvfs *dvfs, int64_t now)
{
    const struct node *node = dvfs->loop->node;

    dvfs->look_at = now + DISPLACED_PERIOD;
    if (node->sensors.gpu_count > 0 && clock_journals_are_displaced(node->config.run_dir))
        review_clocks(dvfs);
}

static void sampled(void *state, int64_t now)
{
    struct dvfs *dvfs = state;

    if (now >= dvfs->review_at && !dvfs->loop->is_local) {
        review(dvfs);
        dvfs->review_at = now + REVIEW_PERIOD;
    }
    resting_clocks_note(&dvfs->resting, dvfs->loop, now);
    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        struct request *request = job->held ? request_of(dvfs, job) : NULL;

        if (!request || !request->mode[0])
            continue;
        if (request->choice.is_refused && now >= dvfs->look_at)
            look_at_displaced(dvfs, now);
        if (job_is_running(job) && !dvfs->is_stopped)
            steer(dvfs, job, now);
        else if (request->choice.gpus)
            request->awaits_driver = !job_gpus_poll(request->choice.gpus);
    }
}

static void add_needs(const struct job_control *control, struct needs *needs)
{
    if (!control)
        return;
    needs->samples_densely = true;
    needs->sample_at = MIN(needs->sample_at, job_control_due(control));
    needs->books_promptly |=
        job_control_due(control) != NEVER || job_control_awaits_energy(control);
}

static void due(void *state, struct needs *needs)
{
    const struct dvfs *dvfs = state;

    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        const struct request *request = job->held ? request_of(dvfs, job) : NULL;

        if (!request)
            continue;
        add_needs(request->cpus.control, needs);
        add_needs(request->gpus.control, needs);
        if (request->awaits_driver)
            needs->sample_at = MIN(needs->sample_at, dvfs->loop->sampled_at + DRIVER_POLL);
    }
}

static void stop(void *state)
{
    struct dvfs *dvfs = state;
    int64_t deadline = mono_us() + SECOND;

    dvfs->is_stopped = true;
    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        if (job->held)
            stop_job(request_of(dvfs, job));
    }
    for (EACH_LINKED(job, &dvfs->loop->jobs.all)) {
        if (job->held && request_of(dvfs, job)->gpus.control)
            job_gpus_await(request_of(dvfs, job)->choice.gpus, deadline);
    }
}

const struct module dvfs_module = {
    .open = open_module,
    .save = save_module,
    .stop = stop,
    .close = close_module,
    .open_job = open_job,
    .save_job = save_job,
    .close_job = close_job,
    .event = take_event,
    .sampled = sampled,
    .due = due,
    .record_job = record_job,
    .describe_job = describe_job,
    .describe_now = describe_now,
};
