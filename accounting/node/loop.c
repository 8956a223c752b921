#include "accounting/node/loop.h"

#include "accounting/ledger/snapshot.h"
#include "accounting/node/gpu_users.h"
#include "common/util.h"

#include <sys/epoll.h>
#include <unistd.h>

#define SHORTEST_SAFE_PERIOD (10 * MILLISECOND)
/* CPU time moves in ticks, so a fast loop gains nothing by reading it each time round. */
#define WATCH_PERIOD (100 * MILLISECOND)
/* How often a meter is read while a job's end waits for its next update. */
#define EAGER_PERIOD (20 * MILLISECOND)
#define BOOK_PERIOD (8 * SECOND)
/* The date of a meter's first value is corrected once two more have come. */
#define LOCAL_HINDSIGHT (2500 * MILLISECOND)

enum { OPEN_POINTS = 32 };

void loop_open(struct loop *loop, const struct clock *clock, const struct module *const *modules,
               const json_t *saved)
{
    struct modules *open = &loop->jobs.modules;

    if (jhas(saved, "ledger"))
        restore_ledger(loop->node->ledger, json_object_get(saved, "ledger"));
    jobs_init(&loop->jobs, loop->node->ledger);
    loop->jobs.clock = loop->node->clock = clock;
    loop->jobs.is_local = loop->is_local;
    loop->gpu_users = gpu_users_create();
    loop->wake_fd = epoll_create1(EPOLL_CLOEXEC);
    loop->wall_offset = jget_int(saved, "wall_offset");
    for (; *modules && open->count < MOST_MODULES; modules++) {
        if (loop->is_local && (*modules)->needs_server)
            continue;
        open->tables[open->count] = *modules;
        open->states[open->count] = (*modules)->open(loop, open->count, saved);
        open->count++;
    }
    jobs_restore(&loop->jobs, json_object_get(saved, "jobs"));
}

json_t *loop_save(const struct loop *loop, json_t *changed)
{
    json_t *saved =
        json_pack("{so so sI}", "ledger", snapshot_ledger(loop->node->ledger), "jobs",
                  jobs_save(&loop->jobs, changed), "wall_offset", (json_int_t)loop->wall_offset);

    CALL_MODULES(&loop->jobs.modules, save, saved);
    return saved;
}

void loop_note_saved(struct loop *loop, bool was_whole)
{
    for (EACH_LINKED(job, &loop->jobs.all))
        job->is_saved = true;
    loop->has_events = false;
    if (was_whole)
        loop->save_at = NEVER;
}

void loop_close(struct loop *loop)
{
    const struct modules *modules = &loop->jobs.modules;

    jobs_clear(&loop->jobs);
    for (int slot = 0; slot < modules->count; slot++) {
        if (modules->tables[slot]->close)
            modules->tables[slot]->close(modules->states[slot]);
    }
    gpu_users_destroy(loop->gpu_users);
    pace_reset(&loop->pace);
    close(loop->wake_fd);
}

int64_t loop_now(const struct loop *loop)
{
    return loop->node->clock->now();
}

void loop_watch(struct loop *loop, int fd, bool *is_ready)
{
    struct epoll_event watch = {.events = EPOLLIN | EPOLLONESHOT};

    watch.data.ptr = is_ready;
    if (epoll_ctl(loop->wake_fd, EPOLL_CTL_MOD, fd, &watch) < 0)
        epoll_ctl(loop->wake_fd, EPOLL_CTL_ADD, fd, &watch);
}

void loop_wake(struct loop *loop)
{
    struct epoll_event ready[MOST_MODULES];

    for (int count = epoll_wait(loop->wake_fd, ready, MOST_MODULES, 0); count > 0;)
        *(bool *)ready[--count].data.ptr = true;
}

/* Readings close together would show a user what a neighbour computes (CVE-2020-8694), and users
 * can start steps and jobs at will. So while different users share the node, a step's boundary gets
 * no reading of its own, and jobs' boundaries get one a second at most. */
void loop_hasten(struct loop *loop, bool for_a_job)
{
    int64_t now = loop_now(loop);

    pace_reset(&loop->pace);
    if (jobs_have_strangers(&loop->jobs) && (!for_a_job || now - loop->hastened_at < SECOND)) {
        loop->sample_at = MIN(loop->sample_at, loop->sampled_at + SECOND);
    } else {
        loop->sample_at = 0;
        loop->hastened_at = for_a_job ? now : loop->hastened_at;
    }
}

void loop_take_event(struct loop *loop, const struct job_event *event)
{
    jobs_apply(&loop->jobs, event);
    loop_hasten(loop, event->kind != STEP_START && event->kind != STEP_END);
    loop->has_events = true;
}

static struct needs gather_needs(struct loop *loop)
{
    struct needs needs = {NEVER, NEVER, NEVER, false, false};

    CALL_MODULES(&loop->jobs.modules, due, &needs);
    loop->sample_at = MIN(loop->sample_at, needs.sample_at);
    if (needs.samples_densely && loop->pace.steady_since) {
        loop->sample_at = MIN(loop->sample_at, loop->sampled_at + loop->period);
        pace_reset(&loop->pace);
    }
    return needs;
}

/* Tells the ledger of a sample. One that finds a sparse node changed is still booked at once, so
 * that the live reading can be renewed in time. */
static void note_sample(struct loop *loop, int64_t now)
{
    struct ledger *ledger = loop->node->ledger;
    bool was_sparse = loop->pace.is_sparse;

    if (loop->may_be_sparse)
        pace_follow(&loop->pace, ledger, now);
    if (was_sparse || loop->pace.is_sparse) {
        loop->sparse_through = now - SPARSE_LAG;
        ledger_note_sample(ledger, loop->sparse_through);
    }
    if (!loop->pace.is_sparse)
        ledger_note_sample(ledger, now);
    loop->sparse_until = loop->pace.is_sparse ? NEVER : MIN(loop->sparse_until, now);
}

static void sample(struct loop *loop)
{
    struct node *node = loop->node;
    int64_t now = node_read_meters_sparingly(node);
    int64_t period = MIN(MIN(loop->period, MAX(node_safe_gap(node) / 4, SHORTEST_SAFE_PERIOD)),
                         ledger_wanted_interval(node->ledger));
    int64_t late = now - loop->sample_at;
    bool on_schedule = loop->sample_at > 0 && late >= 0 && late < period;
    int64_t unwatched = now - loop->jobs.probed_at;
    bool watches = loop->is_local ? loop->sample_at == 0 || unwatched >= LOCAL_WATCH_PERIOD
                                  : !on_schedule || unwatched >= WATCH_PERIOD;

    loop->wall_offset = node->clock->follow_wall(loop->wall_offset);
    if (watches)
        jobs_watch(&loop->jobs, now);
    if (watches || !loop->is_local)
        note_sample(loop, now);
    if (!loop->is_local)
        gpu_users_sample(loop->gpu_users, &loop->jobs, node, now);
    perf_counters_sample(&loop->jobs, node, now, watches);
    CALL_MODULES(&loop->jobs.modules, sampled, now);
    loop->sampled_at = now;
    node->extra_wait = loop->pace.is_sparse ? SPARSE_PERIOD - period : 0;
    /* Counting from when it was due keeps the time that each sample takes out of the period. */
    loop->sample_at = (on_schedule ? loop->sample_at : now) + period + node->extra_wait;
}

void loop_book(struct loop *loop, const struct closing *closing)
{
    while (ledger_advance(loop->node->ledger, closing) == ADVANCE_NEW_QUARTER)
        loop->at_quarter_hour(loop->owner);
}

/* How far news about the meters and the jobs has stopped coming. */
static int64_t settled_until(const struct loop *loop, int64_t now)
{
    const struct ledger *ledger = loop->node->ledger;
    int64_t until = now - LOCAL_WATCH_PERIOD;

    /* A job that is sampled fast has the node to itself, and nobody to be confused with. */
    if (!loop->is_local)
        return ledger_wanted_interval(ledger) < SECOND
                   ? loop->jobs.probed_at
                   : MAX(loop->sampled_at - jobs_hindsight(&loop->jobs), loop->sparse_through);
    /* Fast meters need less, and the points that they keep stay few at any pace. */
    for (int i = 0; i < ledger->meter_count; i++) {
        const struct series *energy = &ledger->meters[i].energy;

        until =
            MIN(until,
                energy->count > OPEN_POINTS ? energy->points[energy->count - OPEN_POINTS].at : 0);
    }
    return MAX(until, now - LOCAL_HINDSIGHT);
}

static void book(struct loop *loop, int64_t now, const struct needs *needs)
{
    struct ledger *ledger = loop->node->ledger;
    struct closing closing = {.now = now,
                              .until = settled_until(loop, now),
                              .urgent = loop->asked_for,
                              .wall_offset = loop->wall_offset};

    if (loop->jobs.latest_end > ledger->closed) {
        int64_t settled = ledger_cores_overlap(ledger) ? closing.until - SECOND : NEVER;

        closing.urgent = MAX(closing.urgent, MIN(loop->jobs.latest_end, settled));
    }
    closing.urgent = MIN(closing.urgent, needs->unsettled_from);
    loop_book(loop, &closing);
    if (ledger->closed < closing.urgent && closing.urgent <= loop->sampled_at)
        loop->sample_at = MIN(loop->sample_at, loop->sampled_at + EAGER_PERIOD);
    loop->booked_at = now;
    CALL_MODULES(&loop->jobs.modules, booked, now);
}

/* After a second's sleep the caches are cold, so several samples are booked for little more than
 * the cost of one. The result is the same. This holds while nothing waits for it. */
static bool may_put_off_booking(const struct loop *loop, int64_t now, const struct needs *needs)
{
    const struct ledger *ledger = loop->node->ledger;

    if (loop->is_local)
        return loop->booked_at > loop->jobs.probed_at;
    return now < MIN(loop->booked_at + BOOK_PERIOD, MIN(loop->book_at, loop->save_at)) &&
           !loop->has_events && !needs->books_promptly &&
           MAX(loop->asked_for, loop->jobs.latest_end) <= ledger->closed &&
           (loop->sparse_through <= ledger->closed || loop->pace.is_unchanged) &&
           ledger_wanted_interval(ledger) >= SECOND;
}

int64_t loop_turn(struct loop *loop)
{
    int64_t now = loop_now(loop);

    CALL_MODULES(&loop->jobs.modules, begin_turn, now);

    struct needs needs = gather_needs(loop);

    if (loop_now(loop) >= loop->sample_at) {
        sample(loop);
        needs = gather_needs(loop);
    }
    now = loop_now(loop);
    if (now >= loop->hold_until && !may_put_off_booking(loop, now, &needs)) {
        book(loop, now, &needs);
        needs = gather_needs(loop);
    }
    needs.turn_at = MIN(needs.turn_at, perf_counters_take_turns(&loop->jobs, loop_now(loop)));
    return MIN(MIN(loop->sample_at, needs.turn_at),
               now < loop->hold_until ? loop->hold_until : NEVER);
}

void loop_stop(struct loop *loop)
{
    const struct modules *modules = &loop->jobs.modules;

    for (int slot = 0; slot < modules->count; slot++) {
        if (modules->tables[slot]->stop)
            modules->tables[slot]->stop(modules->states[slot]);
    }
    loop->sample_at = 0;
    sample(loop);
    loop_book(loop, &(struct closing){.now = loop_now(loop),
                                      .urgent = loop->sampled_at,
                                      .wall_offset = loop->wall_offset});
}
