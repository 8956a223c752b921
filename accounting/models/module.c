#include "accounting/models/module.h"

#include "accounting/models/calibration.h"
#include "accounting/models/core_use.h"
#include "common/parse.h"
#include "common/util.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>

/* A look opens two files for each thread, so looks thin out with the job's age and size. */
#define SHORTEST_PERIOD (500 * MILLISECOND)
#define LONGEST_PERIOD MINUTE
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

struct profile {
    TAILQ_HEAD(, watched) jobs;
    int64_t jobs_cpu_us;
    bool has_seen_a_job;
    struct calibration calibration;
    json_t *model; /* the calibration in use, with its basis and scale, for after a restart */
    bool resumed;
};

struct thread_list {
    struct thread_look *threads;
    size_t count;
    size_t room;
};

static struct watched *add_watched(struct profile *profile, int64_t part)
{
    struct watched *watched = xcalloc(1, sizeof *watched);

    watched->part = part;
    TAILQ_INSERT_TAIL(&profile->jobs, watched, link);
    return watched;
}

struct profile *profile_create(const json_t *saved)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    const json_t *item;
    size_t index;

    TAILQ_INIT(&profile->jobs);
    profile->model = json_incref(json_object_get(saved, "model"));
    json_array_foreach (json_object_get(saved, "jobs"), index, item) {
        struct watched *watched = add_watched(profile, jget_int(item, "part"));

        core_use_restore(&watched->usage, item);
        watched->past_steps_us = jget_int(item, "past_steps_us");
        watched->sampled_us = jget_int(item, "sampled_us");
        watched->uncounted_us = jget_int(item, "uncounted_us");
    }
    return profile;
}

json_t *profile_save(const struct profile *profile)
{
    json_t *jobs = json_array();
    json_t *saved = json_pack("{so}", "jobs", jobs);
    const struct watched *watched;

    TAILQ_FOREACH (watched, &profile->jobs, link) {
        json_t *item = core_use_save(&watched->usage, json_object());

        jset_int(item, "part", watched->part);
        jset_int(item, "past_steps_us", watched->past_steps_us);
        jset_int(item, "sampled_us", watched->sampled_us);
        jset_int(item, "uncounted_us", watched->uncounted_us);
        json_array_append_new(jobs, item);
    }
    if (profile->model)
        json_object_set(saved, "model", profile->model);
    return saved;
}

/* The last collector's model serves until the server answers, or PowerModel is mended. */
static void keep_model(struct profile *profile, struct node *node)
{
    const struct estimator *estimator = &node->estimator;
    bool from_file = jget_int(profile->model, "basis") == BASIS_FILE;
    struct errmsg err;

    if (!profile->resumed && profile->model && !estimator->body &&
        (!from_file || node->config.power_model[0]))
        estimator_offer(node, json_object_get(profile->model, "body"),
                        from_file ? BASIS_FILE : BASIS_TWINS, jget_number(profile->model, "scale"),
                        &err);
    if (!profile->resumed || json_object_get(profile->model, "body") != estimator->body) {
        json_decref(profile->model);
        profile->model = estimator->body
                             ? json_pack("{sO si sf}", "body", estimator->body, "basis",
                                         (int)estimator->basis, "scale", estimator->scale)
                             : NULL;
    }
    profile->resumed = true;
}

static struct watched *watched_for(struct profile *profile, struct node *node,
                                   const struct job *job)
{
    struct watched *watched;

    TAILQ_FOREACH (watched, &profile->jobs, link) {
        if (watched->part == job->held->label)
            return watched;
    }
    /* Started by systemd, the collector learns its node's and cluster's names from a job. */
    if (!profile->has_seen_a_job)
        calibration_forget_told(&profile->calibration);
    profile->has_seen_a_job = true;
    node_search_soon(node);
    watched = add_watched(profile, job->held->label);
    watched->usage.looked_at = job->held->start;
    watched->look_at = job->held->start + SHORTEST_PERIOD;
    return watched;
}

static int64_t cpu_us_of(const struct step *step)
{
    return series_at(&step->held->cpu, NEVER);
}

static void note_cpu(struct profile *profile, struct watched *watched, const struct job *job,
                     bool counted)
{
    int64_t cpu_us = watched->past_steps_us;
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link)
        cpu_us += cpu_us_of(step);

    int64_t gain_us = MAX(cpu_us - watched->sampled_us, 0);

    watched->uncounted_us += counted ? 0 : gain_us;
    watched->sampled_us += gain_us;
    profile->jobs_cpu_us += gain_us;
}

static void add_thread(struct thread_list *list, pid_t pid, pid_t tid, const char *app)
{
    struct process thread;
    int64_t queued_us;

    if (!process_read_thread(pid, tid, &thread, &queued_us))
        return;
    if (list->count == list->room) {
        list->room = MAX((size_t)8, 2 * list->room);
        list->threads = xrealloc(list->threads, list->room, sizeof *list->threads);
    }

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
    char path[32];
    uint64_t tid;

    format_into(path, sizeof path, "/proc/%d/task", process->pid);

    DIR *tasks = list->count < MOST_THREADS ? opendir(path) : NULL;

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
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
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
static const char *workload_of(struct profile *profile, struct node *node, const struct jobs *jobs)
{
    const char *workload = "idle";
    const struct job *job;
    double most = 0;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!job_is_running(job))
            continue;

        const struct core_use *usage = &watched_for(profile, node, job)->usage;

        if (usage->most_cpus > most && core_use_main_app(usage)->name[0]) {
            most = usage->most_cpus;
            workload = core_use_main_app(usage)->name;
        }
    }
    return workload;
}

void profile_sample(struct profile *profile, struct node *node, struct jobs *jobs, int64_t now)
{
    const struct job *job;

    keep_model(profile, node);
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!job_is_running(job) || job->held->unbilled)
            continue;

        struct watched *watched = watched_for(profile, node, job);
        const struct point *cycles = series_last(&job->held->cycles);

        note_cpu(profile, watched, job, job->steering.pmu && cycles && !cycles->after_gap);
        /* Frozen threads look as if they waited for I/O. */
        if (ledger_job_paused(job->held, NEVER))
            watched->usage.looked_at = now;
        else if (now >= watched->look_at)
            look(watched, jobs, job, now);
    }
    if (now >= profile->calibration.due_at)
        calibration_sample(&profile->calibration, node, now, profile->jobs_cpu_us,
                           workload_of(profile, node, jobs));
}

static json_t *final_profile(struct profile *profile, struct watched *watched,
                             const struct node *node, const struct job *job)
{
    struct core_use *usage = &watched->usage;
    char type[NODE_TYPE_SIZE];

    note_cpu(profile, watched, job, true);
    core_use_look(usage, job->held->end, watched->sampled_us, cores_of(node->ledger, job, usage),
                  NULL, 0);

    json_t *item =
        json_pack("{sI ss sf sb ss sf}", "part", (json_int_t)watched->part, "node_type",
                  calibration_node_type(node, type), "cores", cores_of(node->ledger, job, usage),
                  "whole", !job->adopted_at && !jget_bool(job->identity, "lost"), "estimate_basis",
                  estimator_basis_name(node), "estimate_error", node->ledger->estimate.error);

    if (node->limits.peak_khz > 0 &&
        (double)watched->uncounted_us <= MOST_UNCOUNTED * (double)usage->cpu_us + TICKS_OF_SLACK)
        jset_int(item, "peak_khz", node->limits.peak_khz);
    return core_use_save(usage, item);
}

json_t *profile_take_news(struct profile *profile, struct node *node, struct jobs *jobs)
{
    json_t *profiles = json_array();
    json_t *lists = json_pack("{so}", "profiles", profiles);
    int64_t closed = node->ledger->closed;
    const struct step *step;
    const struct job *job;

    keep_model(profile, node);
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!job->held)
            continue;

        struct watched *watched = watched_for(profile, node, job);

        if (job->held->end > closed) {
            TAILQ_FOREACH (step, &job->steps, link)
                watched->past_steps_us += step->held->end <= closed ? cpu_us_of(step) : 0;
            continue;
        }
        if (!job->held->unbilled)
            json_array_append_new(profiles, final_profile(profile, watched, node, job));
        TAILQ_REMOVE(&profile->jobs, watched, link);
        core_use_clear(&watched->usage);
        free(watched);
    }
    calibration_take_news(&profile->calibration, node, lists);
    return lists;
}

void profile_take_greeting(struct profile *profile, struct node *node, const json_t *rows)
{
    keep_model(profile, node);
    calibration_take_models(node, rows);
}
