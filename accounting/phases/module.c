/* module.c - each job's phases: its pipe of marks, its gauges, and their part of its records */
#include "accounting/node/loop.h"
#include "accounting/phases/gauges.h"
#include "accounting/phases/mark_pipe.h"
#include "common/util.h"

#include <sys/epoll.h>
#include <unistd.h>

#define SAVED_KEY "tracking"
/* A flood of marks wakes the loop no more often, and its marks are saved no more often. */
#define LISTEN_PERIOD (10 * MILLISECOND)
#define SAVE_PERIOD (5 * SECOND)

struct phases {
    struct loop *loop;
    int slot;
    struct mark_pipes pipes;
    bool marks_are_coming; /* so the pipes are read at each turn, and not watched */
    int64_t listen_at;
    int64_t next_save_at;
};

/* One job that is billed. */
struct tracked {
    struct job_phases *phases;
    struct mark_pipe pipe;
    struct io_gauge io;
    bool sought_pipe;
    bool sought_io;
    int64_t cgroup_inode; /* of the folder that `io` was sought in */
    struct pmu_counts counts;
    int64_t counted_at;
    char hardware[96];
};

static const struct struct_member tracked_members[] = {MEMBERS(tracked, hardware), {0}};

/* Or NULL. */
static struct tracked *tracked_of(const struct phases *phases, const struct job *job)
{
    return job->held ? job->module_data[phases->slot] : NULL;
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct phases *phases = xcalloc(1, sizeof *phases);

    (void)saved;
    *phases = (struct phases){
        loop, slot, {loop->node->clock, epoll_create1(EPOLL_CLOEXEC), 0}, .marks_are_coming = true};
    return phases;
}

static void close_module(void *state)
{
    close(((struct phases *)state)->pipes.epoll_fd);
    free(state);
}

static void *open_job(void *state, struct job *job, const json_t *saved)
{
    const struct loop *loop = ((struct phases *)state)->loop;
    const json_t *own = json_object_get(saved, SAVED_KEY);

    if (job->held->unbilled)
        return NULL;

    struct tracked *tracked = xcalloc(1, sizeof *tracked);

    tracked->io.fd = -1;
    tracked->phases = job_phases_create(loop->node->ledger, job->held,
                                        loop->is_local ? LOCAL_WATCH_PERIOD : 0, own);
    struct_load(tracked_members, tracked, own);
    return tracked;
}

static void save_job(void *state, const struct job *job, json_t *saved)
{
    const struct tracked *tracked = tracked_of(state, job);

    if (tracked)
        json_object_set_new(
            saved, SAVED_KEY,
            struct_save(tracked_members, tracked, job_phases_save(tracked->phases)));
}

static void close_job(void *state, struct job *job)
{
    struct tracked *tracked = tracked_of(state, job);

    if (!tracked)
        return;
    job_phases_destroy(tracked->phases);
    mark_pipe_close(&tracked->pipe);
    io_gauge_close(&tracked->io);
    free(tracked);
}

/* Takes the marks that were made by then. Returns whether there were any. */
static bool listen_until(struct phases *phases, int64_t until)
{
    bool heard = false;

    for (EACH_LINKED(job, &phases->loop->jobs.all)) {
        struct tracked *tracked = tracked_of(phases, job);

        if (!tracked)
            continue;
        if (!tracked->sought_pipe && !phases->loop->is_local)
            mark_pipe_open(&tracked->pipe, &phases->pipes, phases->loop->node->config.run_dir,
                           (uint32_t)job->identity.job_id, job->identity.part);
        tracked->sought_pipe = true;
        if (mark_pipe_drain(&tracked->pipe, tracked->phases, MIN(until, job->held->end))) {
            job->is_saved = false;
            heard = true;
        }
        if (!job_is_running(job) && !tracked->pipe.is_at_work)
            mark_pipe_close(&tracked->pipe);
    }
    return heard;
}

static void begin_turn(void *state, int64_t now)
{
    struct phases *phases = state;
    struct loop *loop = phases->loop;

    if (!phases->marks_are_coming || now < phases->listen_at - LISTEN_PERIOD)
        return;
    phases->marks_are_coming = listen_until(phases, NEVER);
    /* The loop runs on its neighbours' cores, so a flood gets a fifth of its time at most. */
    phases->listen_at = now + MAX(LISTEN_PERIOD, MIN(5 * (loop_now(loop) - now), SECOND));
    if (!phases->marks_are_coming) {
        loop_watch(loop, phases->pipes.epoll_fd, &phases->marks_are_coming);
    } else if (now >= phases->next_save_at) {
        loop->save_at = MIN(loop->save_at, now + SECOND / 2);
        phases->next_save_at = now + SAVE_PERIOD;
    } else {
        loop->save_at = MIN(loop->save_at, phases->next_save_at);
    }
}

static void stop(void *state)
{
    listen_until(state, NEVER);
}

/* Ranks compare like with like: a job's first GPU, or else the processor. */
static void name_hardware(const struct job *job, struct tracked *tracked, const struct node *node)
{
    int gpu = idset_next(&job->held->gpus, 0);
    const struct gpu_device *device =
        gpu >= 0 && gpu < node->order.count ? node->order.gpus[gpu] : NULL;
    char *out = tracked->hardware;

    if (gpu >= 0)
        format_into(out, sizeof tracked->hardware, "%s",
                    device && device->model[0] ? device->model : "GPUs");
    else
        format_into(out, sizeof tracked->hardware, "%s", node->processor.name);
}

/* Its newest step tells where its cgroup is now. The machine's figure serves a job that has all of
 * it. */
static void seek_io(const struct job *job, struct tracked *tracked, const struct node *node)
{
    const struct step_cgroup *cgroup = NULL;

    for (EACH_LINKED(step, &job->steps)) {
        if (!cgroup || step->probe.cgroup.job[0])
            cgroup = &step->probe.cgroup;
    }
    if (!cgroup)
        return;
    tracked->sought_io = true;
    tracked->cgroup_inode = cgroup->job_inode;
    name_hardware(job, tracked, node);
    io_gauge_close(&tracked->io);
    if (cgroup->job[0])
        io_gauge_open(&tracked->io, node->sensors.root_fd, cgroup->job);
    if (tracked->io.fd < 0 && ledger_job_fills_node(node->ledger, job->held))
        io_gauge_open(&tracked->io, node->sensors.root_fd, NULL);
}

static void read_gauges(const struct job *job, struct tracked *tracked, int64_t now)
{
    const struct perf_counters *counters = &job->counters;

    io_gauge_read(&tracked->io, tracked->phases, now);
    if (counters->read_at == tracked->counted_at)
        return;
    gauges_note_counts(tracked->phases, counters->read_at, &tracked->counts, &counters->counts,
                       counters->are_its_own);
    tracked->counts = counters->counts;
    tracked->counted_at = counters->read_at;
}

/* It takes effect at the next read of the meters. */
static void choose_gpus_to_count(const struct phases *phases)
{
    gauges_want_pipes(phases->loop->node, NULL);
    for (EACH_LINKED(job, &phases->loop->jobs.all)) {
        if (job_is_running(job) && tracked_of(phases, job) && job->counters.are_wanted)
            gauges_want_pipes(phases->loop->node, job->held);
    }
}

static void take_event(void *state, const struct job_event *event, struct job *job,
                       struct step *step)
{
    struct phases *phases = state;
    struct tracked *tracked = tracked_of(phases, job);
    bool is_shared = jobs_have_strangers(&phases->loop->jobs);

    if (tracked && event->kind == JOB_START && event->marks_fd >= 0)
        mark_pipe_adopt(&tracked->pipe, &phases->pipes, event->marks_fd);
    phases->marks_are_coming |= listen_until(phases, event->at);
    if (tracked && event->kind == STEP_START) {
        if (event->phase)
            job_phases_begin_step(tracked->phases, event->at, (int32_t)event->step, event->phase);
        if (step->probe.cgroup.job[0] && step->probe.cgroup.job_inode != tracked->cgroup_inode)
            tracked->sought_io = false;
    } else if (tracked && event->kind == STEP_END) {
        job_phases_end_step(tracked->phases, event->at, (int32_t)step->facts.step);
    } else if (tracked && event->kind == JOB_END) {
        read_gauges(job, tracked, loop_now(phases->loop));
    }
    for (EACH_LINKED(other, &phases->loop->jobs.all)) {
        if (job_is_running(other) && tracked_of(phases, other))
            job_phases_set_shared(tracked_of(phases, other)->phases, event->at, is_shared);
    }
    choose_gpus_to_count(phases);
}

static void sampled(void *state, int64_t now)
{
    struct phases *phases = state;

    for (EACH_LINKED(job, &phases->loop->jobs.all)) {
        struct tracked *tracked = tracked_of(phases, job);

        if (!tracked || !job_is_running(job))
            continue;
        if (!tracked->sought_io)
            seek_io(job, tracked, phases->loop->node);
        read_gauges(job, tracked, now);
        if (phases->loop->pace.is_sparse)
            job_phases_note_period(tracked->phases, SPARSE_PERIOD);
    }
    choose_gpus_to_count(phases);
}

static void due(void *state, struct needs *needs)
{
    const struct phases *phases = state;
    const struct loop *loop = phases->loop;

    for (EACH_LINKED(job, &loop->jobs.all)) {
        const struct tracked *tracked = tracked_of(phases, job);

        if (!tracked || loop->period_is_fixed)
            continue;
        needs->sample_at =
            MIN(needs->sample_at, job_phases_sample_due(tracked->phases, loop->sampled_at));
        needs->unsettled_from =
            MIN(needs->unsettled_from, job_phases_unsettled_from(tracked->phases));
    }
    if (phases->marks_are_coming)
        needs->turn_at = MIN(needs->turn_at, phases->listen_at);
    if (phases->marks_are_coming || loop->sampled_at < phases->next_save_at)
        needs->books_promptly = needs->samples_densely = true;
}

static void record_job(void *state, struct job *job, json_t *lists)
{
    const struct tracked *tracked = tracked_of(state, job);

    if (!tracked)
        return;

    json_auto_t *own = job_phases_take(tracked->phases, job->wall_offset, job->rest_step);

    for (EACH_ITEM(work, json_object_get(own, "work")))
        struct_save(tracked_members, tracked, work);
    json_object_update(lists, own);
}

static void describe_now(void *state, const struct job *job, json_t *reading)
{
    const struct tracked *tracked = tracked_of(state, job);

    jset_text(reading, "phase", tracked ? job_phases_now(tracked->phases) : NULL);
}

const struct module phases_module = {
    .open = open_module,
    .stop = stop,
    .close = close_module,
    .open_job = open_job,
    .save_job = save_job,
    .close_job = close_job,
    .event = take_event,
    .begin_turn = begin_turn,
    .sampled = sampled,
    .due = due,
    .record_job = record_job,
    .describe_now = describe_now,
};
