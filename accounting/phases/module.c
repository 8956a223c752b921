#include "accounting/phases/module.h"

#include "accounting/node/jobs.h"
#include "accounting/sensors/processor.h"
#include "common/util.h"

#include <string.h>

void tracking_begin(struct jobs *jobs, struct job *job, const json_t *saved)
{
    struct tracking *tracking = &job->tracking;

    if (job->held->unbilled)
        return;
    *tracking = (struct tracking){.io.fd = -1};
    tracking->job_phases = job_phases_create(jobs->ledger, job->held, 0, saved);
    if (jhas(saved, "hardware"))
        format_into(tracking->hardware, sizeof tracking->hardware, "%s",
                    jget_text(saved, "hardware"));
}

void tracking_end(struct tracking *tracking)
{
    if (!tracking->job_phases)
        return;
    job_phases_destroy(tracking->job_phases);
    mark_pipe_close(&tracking->pipe);
    io_gauge_close(&tracking->io);
    tracking->job_phases = NULL;
}

json_t *tracking_save(const struct tracking *tracking)
{
    json_t *saved = tracking->job_phases ? job_phases_save(tracking->job_phases) : json_object();

    jset_text(saved, "hardware", tracking->hardware);
    return saved;
}

static bool is_tracked(const struct job *job)
{
    return job->tracking.job_phases && job_is_running(job);
}

void tracking_open_pipes(struct jobs *jobs, const char *run_dir, int epoll_fd)
{
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        struct mark_pipe *pipe = &job->tracking.pipe;

        if (!is_tracked(job) || job->tracking.sought_pipe)
            continue;
        job->tracking.sought_pipe = true;
        mark_pipe_open(pipe, run_dir, (uint32_t)jget_int(job->identity, "job_id"),
                       jget_int(job->identity, "part"), epoll_fd);
    }
}

bool tracking_listen(struct jobs *jobs, int64_t until)
{
    bool heard = false;
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (is_tracked(job))
            heard |= mark_pipe_drain(&job->tracking.pipe, job->tracking.job_phases, until);
        else if (job->tracking.job_phases)
            mark_pipe_close(&job->tracking.pipe);
    }
    return heard;
}

void tracking_note_sharing(struct jobs *jobs, int64_t at)
{
    bool is_shared = jobs_have_strangers(jobs);
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (is_tracked(job))
            job_phases_set_shared(job->tracking.job_phases, at, is_shared);
    }
}

void tracking_follow(struct jobs *jobs, const struct hook_event *event)
{
    const char *phase = hook_event_get(event, "phase");
    int64_t at = hook_event_int(event, "at", 0);
    struct job *job = jobs_find(jobs, hook_event_int(event, "job_id", 0));

    if (job && is_tracked(job) && phase)
        job_phases_begin_step(job->tracking.job_phases, at,
                              (int32_t)hook_event_int(event, "step", 0), phase);
    tracking_note_sharing(jobs, at);
}

/* Ranks compare like with like: a job's first GPU, or else the processor. */
static void name_hardware(struct job *job, const struct node *node)
{
    static struct processor processor;
    int gpu = idset_next(&job->held->gpus, 0);
    const struct gpu_device *device =
        gpu >= 0 && gpu < node->order.count ? node->order.gpus[gpu] : NULL;
    char *out = job->tracking.hardware;

    if (processor.cpus == 0)
        processor_describe(node->sensors.root_fd, &processor);
    if (gpu >= 0)
        format_into(out, sizeof job->tracking.hardware, "%s",
                    device && device->model[0] ? device->model : "GPUs");
    else
        format_into(out, sizeof job->tracking.hardware, "%s", processor.name);
}

void tracking_note_step(struct job *job, const struct step_cgroup *cgroup)
{
    if (cgroup->job[0] && cgroup->job_inode != job->tracking.cgroup_inode)
        job->tracking.sought_io = false;
}

/* Its newest step tells where its cgroup is now. The machine's figure serves a job that has all of
 * it. */
static void seek_io(struct job *job, const struct node *node)
{
    const struct step_cgroup *cgroup = NULL;
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
        if (!cgroup || step->probe.cgroup.job[0])
            cgroup = &step->probe.cgroup;
    }
    if (!cgroup)
        return;
    job->tracking.sought_io = true;
    job->tracking.cgroup_inode = cgroup->job_inode;
    name_hardware(job, node);
    io_gauge_close(&job->tracking.io);
    if (cgroup->job[0])
        io_gauge_open(&job->tracking.io, node->sensors.root_fd, cgroup->job);
    if (job->tracking.io.fd < 0 && ledger_job_fills_node(node->ledger, job->held))
        io_gauge_open(&job->tracking.io, node->sensors.root_fd, NULL);
}

void tracking_sample(struct jobs *jobs, const struct node *node, int64_t now)
{
    struct job *job;

    gauges_want_pipes(node, NULL);
    TAILQ_FOREACH (job, &jobs->all, link) {
        if (!is_tracked(job))
            continue;
        if (!job->tracking.sought_io)
            seek_io(job, node);
        io_gauge_read(&job->tracking.io, job->tracking.job_phases, now);
        if (jget_bool(job->steering.request, "counters"))
            gauges_want_pipes(node, job->held);
    }
}

int64_t tracking_due(struct jobs *jobs, int64_t sampled_at)
{
    int64_t due = NEVER;
    struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->tracking.job_phases)
            due = MIN(due, job_phases_sample_due(job->tracking.job_phases, sampled_at));
    }
    return due;
}

int64_t tracking_unsettled_from(const struct jobs *jobs)
{
    int64_t from = NEVER;
    const struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->tracking.job_phases)
            from = MIN(from, job_phases_unsettled_from(job->tracking.job_phases));
    }
    return from;
}

json_t *tracking_take(struct job *job)
{
    struct tracking *tracking = &job->tracking;
    json_t *work;
    size_t index;

    if (!tracking->job_phases)
        return NULL;

    json_t *lists = job_phases_take(tracking->job_phases, job->wall_offset, job->rest_step);

    json_array_foreach (json_object_get(lists, "work"), index, work)
        jset_text(work, "hardware", tracking->hardware[0] ? tracking->hardware : NULL);
    return lists;
}
