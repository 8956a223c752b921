/* module.c - what the runtime and power models need to know of the node and its jobs */
#include "accounting/models/calibration.h"
#include "accounting/models/core_use.h"
#include "accounting/node/loop.h"
#include "common/parse.h"
#include "common/util.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

#define SAVED_KEY "profile"
/* A look opens two files for each thread, so looks thin out with the job's age and size. */
#define SHORTEST_PERIOD (500 * MILLISECOND)
#define LONGEST_PERIOD MINUTE
#define SPARSE_LONGEST_PERIOD (4 * MINUTE)
#define PERIOD_PER_THREAD (20 * MILLISECOND)
/* Its cycles stand for its work only if they were counted for nearly all of its CPU time. */
#define MOST_UNCOUNTED 0.05
#define TICKS_OF_SLACK (100 * MILLISECOND)
/* A job that keeps this many times its cores busy uses their hardware threads. */
#define USES_THREADS 1.25

enum { PERIODS_IN_AGE = 8, MOST_THREADS = 16384 };

struct watched {
    int64_t part;
    struct core_use usage;
    int64_t look_at;
    int64_t past_steps_us; /* the CPU time of steps that have left the ledger */
    int64_t sampled_us;    /* its CPU time at the last sample */
    int64_t uncounted_us;
    TAILQ_ENTRY(watched) link;
};

struct models {
    struct loop *loop;
    TAILQ_HEAD(, watched) jobs;
    int64_t jobs_cpu_us;
    bool has_seen_a_job;
    struct calibration calibration;
    json_t *model; /* the calibration in use, with its basis and scale, for after a restart */
    bool resumed;
};

static const struct struct_member watched_members[] = {
    MEMBERS(watched, part, past_steps_us, sampled_us, uncounted_us), {0}};

struct thread_list {
    struct thread_look *threads;
    size_t count;
};

static struct watched *add_watched(struct models *models, int64_t part)
{
    struct watched *watched = xcalloc(1, sizeof *watched);

    watched->part = part;
    TAILQ_INSERT_TAIL(&models->jobs, watched, link);
    return watched;
}

static void remove_watched(struct models *models, struct watched *watched)
{
    TAILQ_REMOVE(&models->jobs, watched, link);
    core_use_clear(&watched->usage);
    free(watched);
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct models *models = xcalloc(1, sizeof *models);
    const json_t *own = json_object_get(saved, SAVED_KEY);

    (void)slot;
    models->loop = loop;
    TAILQ_INIT(&models->jobs);
    models->model = jhas(own, "model") ? json_incref(json_object_get(own, "model")) : NULL;
    for (EACH_ITEM(item, json_object_get(own, "jobs"))) {
        struct watched *watched = add_watched(models, 0);

        struct_load(watched_members, watched, item);
        core_use_restore(&watched->usage, item);
    }
    return models;
}

static void save(void *state, json_t *saved)
{
    const struct models *models = state;
    json_t *jobs = json_array();

    for (EACH_LINKED(watched, &models->jobs))
        json_array_append_new(jobs, struct_save(watched_members, watched,
                                                core_use_save(&watched->usage, json_object())));
    jset_pack(saved, SAVED_KEY, "{so sO?}", "jobs", jobs, "model", models->model);
}

static void close_module(void *state)
{
    struct models *models = state;

    for (struct watched *watched = TAILQ_FIRST(&models->jobs), *next; watched; watched = next) {
        next = TAILQ_NEXT(watched, link);
        remove_watched(models, watched);
    }
    calibration_forget_told(&models->calibration);
    json_decref(models->calibration.samples);
    json_decref(models->model);
    free(models);
}

/* The last collector's model serves until the server answers, or PowerModel is mended. */
static void keep_model(struct models *models, struct node *node)
{
    const struct estimator *estimator = &node->estimator;
    bool from_file = jget_int(models->model, "basis") == BASIS_FILE;
    struct errmsg err;

    if (!models->resumed && models->model && !estimator->body &&
        (!from_file || node->config.power_model[0]))
        estimator_offer(node, json_object_get(models->model, "body"),
                        from_file ? BASIS_FILE : BASIS_TWINS, jget_number(models->model, "scale"),
                        &err);
    if (!models->resumed || json_object_get(models->model, "body") != estimator->body) {
        json_decref(models->model);
        models->model = estimator->body
                            ? json_pack("{sO si sf}", "body", estimator->body, "basis",
                                        (int)estimator->basis, "scale", estimator->scale)
                            : NULL;
    }
    models->resumed = true;
}

static struct watched *watched_for(struct models *models, struct node *node, const struct job *job)
{
    for (EACH_LINKED(known, &models->jobs)) {
        if (known->part == job->held->label)
            return known;
    }
    /* Started by systemd, the collector learns its node's and cluster's names from a job. */
    if (!models->has_seen_a_job)
        calibration_forget_told(&models->calibration);
    models->has_seen_a_job = true;
    node_search_soon(node);

    struct watched *watched = add_watched(models, job->held->label);

    watched->usage.looked_at = job->held->start;
    watched->look_at = job->held->start + SHORTEST_PERIOD;
    return watched;
}

static int64_t cpu_us_of(const struct step *step)
{
    return series_at(&step->held->cpu, NEVER);
}

static void note_cpu(struct models *models, struct watched *watched, const struct job *job,
                     bool counted)
{
    int64_t cpu_us = watched->past_steps_us;

    for (EACH_LINKED(step, &job->steps))
        cpu_us += cpu_us_of(step);

    int64_t gain_us = MAX(cpu_us - watched->sampled_us, 0);

    watched->uncounted_us += counted ? 0 : gain_us;
    watched->sampled_us += gain_us;
    models->jobs_cpu_us += gain_us;
}

static void add_thread(struct thread_list *list, pid_t pid, pid_t tid, const char *app)
{
    struct process thread;
    int64_t queued_us;

    if (!process_read_thread(pid, tid, &thread, &queued_us))
        return;
    list->threads = xgrow(list->threads, list->count, sizeof *list->threads);

    struct thread_look *look = &list->threads[list->count++];

    *look = (struct thread_look){.id = tid,
                                 .run_us = thread.own_cpu_us,
                                 .queued_us = queued_us,
                                 .blocked = thread.state == 'D'};
    format_into(look->app, sizeof look->app, "%s", app);
    sched_getaffinity(tid, sizeof look->allowed.words, (cpu_set_t *)look->allowed.words);
}

static void add_process(const struct process *process, void *context)
{
    struct thread_list *list = context;
    char app[APP_NAME];
    uint64_t tid;

    DIR *tasks =
        list->count < MOST_THREADS ? opendir(PATH_OF("/proc/%d/task", process->pid)) : NULL;

    if (!tasks)
        return;
    process_name(process->pid, app, sizeof app);
    for (const struct dirent *entry; list->count < MOST_THREADS && (entry = readdir(tasks));) {
        if (parse_u64(entry->d_name, &tid))
            add_thread(list, process->pid, (pid_t)tid, app);
    }
    closedir(tasks);
}

static double cores_of(const struct ledger *ledger, const struct job *job,
                       const struct core_use *usage)
{
    double cores = ledger_job_cores(ledger, job->held);

    return usage->most_cpus > USES_THREADS * cores ? cores * ledger->shape.threads : cores;
}

static void look(struct watched *watched, struct jobs *jobs, const struct job *job, int64_t now)
{
    struct thread_list list = {0};

    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end == NEVER)
            activity_walk(&step->probe, &jobs->processes, now, add_process, &list);
    }
    core_use_look(&watched->usage, now, watched->sampled_us,
                  cores_of(jobs->ledger, job, &watched->usage), list.threads, list.count);
    watched->look_at =
        now +
        MAX(MIN(MAX((now - job->held->start) / PERIODS_IN_AGE, SHORTEST_PERIOD), LONGEST_PERIOD),
            (int64_t)list.count * PERIOD_PER_THREAD);
}

/* The application of the largest job. */
static const char *workload_of(struct models *models, struct node *node, const struct jobs *jobs)
{
    const char *workload = "idle";
    double most = 0;

    for (EACH_LINKED(job, &jobs->all)) {
        if (!job_is_running(job))
            continue;

        const struct core_use *usage = &watched_for(models, node, job)->usage;

        if (usage->most_cpus > most && core_use_main_app(usage)->name[0]) {
            most = usage->most_cpus;
            workload = core_use_main_app(usage)->name;
        }
    }
    return workload;
}

static void sampled(void *state, int64_t now)
{
    struct models *models = state;
    struct node *node = models->loop->node;
    struct jobs *jobs = &models->loop->jobs;

    if (jobs->probed_at != now) /* their CPU time was not read */
        return;
    keep_model(models, node);
    for (EACH_LINKED(job, &jobs->all)) {
        if (!job_is_running(job) || job->held->unbilled)
            continue;

        struct watched *watched = watched_for(models, node, job);
        const struct point *cycles = series_last(&job->held->cycles);

        note_cpu(models, watched, job, job->counters.pmu && cycles && !cycles->after_gap);
        /* Frozen threads look as if they waited for I/O. */
        if (ledger_job_paused(job->held, NEVER))
            watched->usage.looked_at = now;
        else if (now >= watched->look_at &&
                 (!models->loop->pace.is_sparse ||
                  now - watched->usage.looked_at >= SPARSE_LONGEST_PERIOD))
            look(watched, jobs, job, now);
    }
    models->loop->has_news |= calibration_follow_doubt(&models->calibration, node);
    if (now >= models->calibration.due_at)
        calibration_sample(&models->calibration, node, now, models->jobs_cpu_us,
                           workload_of(models, node, jobs));
}

static json_t *final_profile(struct models *models, struct watched *watched,
                             const struct node *node, const struct job *job)
{
    struct core_use *usage = &watched->usage;
    char type[NODE_TYPE_SIZE];

    note_cpu(models, watched, job, true);
    core_use_look(usage, job->held->end, watched->sampled_us, cores_of(node->ledger, job, usage),
                  NULL, 0);

    json_t *item =
        json_pack("{sI ss sf sb ss sf}", "part", (json_int_t)watched->part, "node_type",
                  calibration_node_type(node, type), "cores", cores_of(node->ledger, job, usage),
                  "whole", !job->adopted_at && !job->span.lost, "estimate_basis",
                  estimator_basis_name(node), "estimate_error", node->ledger->estimate.error);

    if (node->limits.peak_khz > 0 &&
        (double)watched->uncounted_us <= MOST_UNCOUNTED * (double)usage->cpu_us + TICKS_OF_SLACK)
        jset_int(item, "peak_khz", node->limits.peak_khz);
    return core_use_save(usage, item);
}

static void record_ends(void *state, json_t *lists)
{
    struct models *models = state;
    struct node *node = models->loop->node;
    const struct jobs *jobs = &models->loop->jobs;
    json_t *profiles = json_array();
    int64_t closed = node->ledger->closed;

    keep_model(models, node);
    for (EACH_LINKED(job, &jobs->all)) {
        if (!job->held)
            continue;

        struct watched *watched = watched_for(models, node, job);

        if (job->held->end > closed) {
            for (EACH_LINKED(step, &job->steps))
                watched->past_steps_us += step->held->end <= closed ? cpu_us_of(step) : 0;
            continue;
        }
        if (!job->held->unbilled)
            json_array_append_new(profiles, final_profile(models, watched, node, job));
        remove_watched(models, watched);
    }
    json_object_set_new(lists, "profiles", profiles);
}

static void record(void *state, json_t *lists)
{
    struct models *models = state;

    calibration_take_news(&models->calibration, models->loop->node, lists);
}

static void take_greeting(void *state, const json_t *rows)
{
    struct models *models = state;

    keep_model(models, models->loop->node);
    calibration_take_models(models->loop->node, rows);
}

const struct module models_module = {
    .needs_server = true,
    .open = open_module,
    .save = save,
    .close = close_module,
    .greeting = take_greeting,
    .sampled = sampled,
    .record = record,
    .record_ends = record_ends,
};
