/* module.c - tell the server what the node and its jobs draw now. docs/live.md has the method.
 * A reading is what the ledger has just booked, so it costs no read of a meter and no wake-up. */
#include "accounting/ledger/nesting.h"
#include "accounting/live/sender.h"
#include "accounting/live/window.h"
#include "accounting/node/loop.h"
#include "common/util.h"

#include <math.h>
#include <stdlib.h>

#define GOOD_FOR (10 * SECOND)
/* Samples are a second apart, give or take. */
#define SHORTEST_SLICE (900 * MILLISECOND)
/* For a reading's way to the database. */
#define DELIVERY (500 * MILLISECOND)
#define SHORTEST_GAP (3500 * MILLISECOND)
#define SHORTEST_GAP_FOR_A_NEW_JOB (1500 * MILLISECOND)
/* A reading that differs from the last by this share may be of a load that was still changing. */
#define STEADY 0.02
/* While samples are sparse, one that differs from the last reading by this share is sent. */
#define WORTH_SENDING 0.01

struct live {
    struct ledger_follower follower;
    struct loop *loop;
    int slot;
    struct window node;
    double sent_w;
    int64_t window_end;
    int64_t sent_start;
    int64_t sent_end; /* the end of the last window that was sent */
    int64_t sent_at;
    int64_t send_at;
    int64_t new_job_at; /* the start of the first job that no reading has had yet, or NEVER */
    struct live_sender sender;
};

struct live_job {
    struct window window;
    struct tally seen; /* the job's total */
    struct gpu_tally *seen_gpus;
    double sent_w;
};

/* NULL for a job that is not billed, or has left the ledger. */
static struct live_job *live_of(const struct live *live, const struct job *job)
{
    return job->held ? job->module_data[live->slot] : NULL;
}

static void note_node(struct live *live, const struct booked_interval *interval)
{
    const struct ledger *ledger = live->loop->node->ledger;
    const struct nesting *nesting = interval->nesting;
    struct tally *used = &live->node.filling.used;

    for (int i = 0; i <= ledger->meter_count; i++) {
        const struct portion *portion =
            i < ledger->meter_count ? &nesting->portions[i] : &nesting->hidden.portion;

        if (!portion->known)
            continue;
        used->known |= 1U << COMPONENT_OTHER;
        used->uj[COMPONENT_OTHER] += portion->own_uj;
        used->estimated_uj += portion->estimated || portion->is_unsure ? portion->own_uj : 0;
        used->parts_uj += nesting->whole_node ? 0 : portion->own_uj;
    }
    used->span_us += interval->to - interval->from;
    used->covered_us += nesting->covered_us;
}

static void note_node_gpus(struct live *live, const struct booked_interval *interval)
{
    const struct ledger *ledger = live->loop->node->ledger;

    for (int i = 0; i < ledger->gpu_count; i++) {
        const struct ledger_gpu *gpu = &ledger->gpus[i];
        struct gpu_tally *tally = window_gpu(&live->node, i);

        if (gpu->meter >= 0 && interval->nesting->portions[gpu->meter].known) {
            const struct portion *portion = &interval->nesting->portions[gpu->meter];
            int64_t uj = llround(gpu->slice * (double)portion->gross_uj);

            tally->uj += uj;
            tally->estimated_uj += portion->estimated || portion->is_unsure ? uj : 0;
            tally->shared_uj += gpu->slice < 1 ? uj : 0;
            tally->span_us += interval->to - interval->from;
        }
        if (series_knows(&gpu->busy, interval->from)) {
            tally->busy_us +=
                series_at(&gpu->busy, interval->to) - series_at(&gpu->busy, interval->from);
            tally->told_us += interval->to - interval->from;
        }
    }
}

static void note_job(struct live_job *own, const struct ledger_job *job)
{
    const struct tally *total = &job->total;
    struct tally *used = &own->window.filling.used;

    used->known |= total->known;
    used->uj[COMPONENT_OTHER] += tally_total(total) - tally_total(&own->seen);
    used->shared_uj += total->shared_uj - own->seen.shared_uj;
    used->estimated_uj += total->estimated_uj - own->seen.estimated_uj;
    used->parts_uj += total->parts_uj - own->seen.parts_uj;
    used->span_us += total->span_us - own->seen.span_us;
    used->covered_us += total->covered_us - own->seen.covered_us;
    own->seen = *total;
}

static void note_job_gpus(struct live_job *own, const struct ledger_job *job, int gpu_count)
{
    for (int i = 0; i < gpu_count; i++) {
        const struct gpu_tally *now = &job->gpu_tallies[i];

        if (now->span_us == 0)
            continue;
        if (!own->seen_gpus)
            own->seen_gpus = xcalloc(MOST_GPUS, sizeof *own->seen_gpus);

        struct gpu_tally *seen = &own->seen_gpus[i];
        struct gpu_tally *tally = window_gpu(&own->window, i);

        tally->uj += now->uj - seen->uj;
        tally->shared_uj += now->shared_uj - seen->shared_uj;
        tally->estimated_uj += now->estimated_uj - seen->estimated_uj;
        tally->span_us += now->span_us - seen->span_us;
        tally->told_us += now->told_us - seen->told_us;
        tally->busy_us += now->busy_us - seen->busy_us;
        *seen = *now;
    }
}

static void follow_booking(struct ledger_follower *follower, const struct booked_interval *interval)
{
    struct live *live = (struct live *)follower;

    note_node(live, interval);
    note_node_gpus(live, interval);

    /* What ended the sparse samples came before the next one, so a slice begins there. */
    int64_t span = live->node.filling.used.span_us;
    bool closes = span >= SHORTEST_SLICE || interval->to == live->loop->sparse_until;
    bool stands_alone = span >= SPARSE_PERIOD / 2 && interval->to <= live->loop->sparse_through;

    for (EACH_LINKED(job, &live->loop->jobs.all)) {
        struct live_job *own = live_of(live, job);

        if (!own)
            continue;
        note_job(own, job->held);
        note_job_gpus(own, job->held, live->loop->node->ledger->gpu_count);
        if (closes)
            window_close_slice(&own->window, stands_alone);
    }
    if (closes) {
        window_close_slice(&live->node, stands_alone);
        live->window_end = interval->to;
    }
}

static void *open_module(struct loop *loop, int slot, const json_t *saved)
{
    struct live *live = xcalloc(1, sizeof *live);

    (void)saved;
    *live = (struct live){{.booked = follow_booking}, loop, slot, .new_job_at = NEVER};
    LIST_INSERT_HEAD(&loop->node->ledger->followers, &live->follower, link);
    return live;
}

static void close_module(void *state)
{
    struct live *live = state;

    LIST_REMOVE(&live->follower, link);
    live_sender_close(&live->sender);
    window_clear(&live->node);
    free(live);
}

static void *open_job(void *state, struct job *job, const json_t *saved)
{
    struct live *live = state;

    (void)saved;
    if (job->held->unbilled)
        return NULL;

    struct live_job *own = xcalloc(1, sizeof *own);

    /* A job from the saved state has tallies already, which are not of the last seconds. */
    own->seen = job->held->total;
    note_job_gpus(own, job->held, MOST_GPUS);
    window_clear(&own->window);
    live->new_job_at = MIN(live->new_job_at, job->held->start);
    return own;
}

static void close_job(void *state, struct job *job)
{
    struct live_job *own = live_of(state, job);

    if (!own)
        return;
    window_clear(&own->window);
    free(own->seen_gpus);
    free(own);
}

/* The job's GPU tallies begin again at 0. */
static void record_job(void *state, struct job *job, json_t *lists)
{
    struct live_job *own = live_of(state, job);

    (void)lists;
    if (own) {
        free(own->seen_gpus);
        own->seen_gpus = NULL;
    }
}

/* How far behind the clock the ledger usually is. */
static int64_t usual_lag(const struct loop *loop)
{
    int64_t lag = jobs_hindsight(&loop->jobs);

    for (EACH_OF(meter, loop->node->ledger->meters, loop->node->ledger->meter_count))
        lag = MAX(lag, meter->info.update_us + meter->info.delay_us);
    return lag + loop->period;
}

/* Longer than usual only on a node that cannot have a new reading in time. */
static int64_t good_for(const struct loop *loop)
{
    return MAX(GOOD_FOR, usual_lag(loop) + MAX(SHORTEST_GAP, loop->period) + 3 * DELIVERY);
}

static bool is_near(double sent_w, const struct window *window, double share)
{
    double watts = window_watts(window);

    return isnan(sent_w) ? isnan(watts) : fabs(watts - sent_w) <= share * sent_w;
}

/* Whether the node and each of its jobs draw what the last reading said, to within a share. */
static bool is_as_sent(const struct live *live, double share)
{
    for (EACH_LINKED(job, &live->loop->jobs.all)) {
        const struct live_job *own = live_of(live, job);

        if (own && job_is_running(job) && window_span(&own->window) >= window_span(&live->node) &&
            !is_near(own->sent_w, &own->window, share))
            return false;
    }
    return is_near(live->sent_w, &live->node, share);
}

static int64_t window_start(const struct live *live)
{
    return live->window_end - window_span(&live->node);
}

static json_t *describe_node(const struct live *live, int64_t now)
{
    const struct loop *loop = live->loop;
    json_t *reading = json_object();
    struct idset gpus = {{0}};

    for (int i = 0; i < loop->node->ledger->gpu_count; i++)
        idset_add(&gpus, i);
    jset_text(reading, "cluster", loop->cluster);
    jset_text(reading, "node", loop->node->config.node);
    jset_int(reading, "at_us", live->window_end + loop->wall_offset);
    jset_int(reading, "age_us", now - live->window_end);
    jset_int(reading, "good_us", good_for(loop));
    window_describe(&live->node, &gpus, reading);
    return reading;
}

static json_t *describe_job(const struct live *live, const struct job *job)
{
    json_t *reading = json_object();

    jset_int(reading, "part", job->identity.part);
    window_describe(&live_of(live, job)->window, &job->held->gpus, reading);
    CALL_MODULES(&live->loop->jobs.modules, describe_now, job, reading);
    return reading;
}

/* The next reading goes with the last sample that is in time to replace this one. After a change
 * it goes a second sooner, since this one may hold some of the power before. */
static void plan_next(struct live *live, int64_t now, bool was_steady)
{
    int64_t stale_at = live->window_end + good_for(live->loop);
    int64_t latest = stale_at - DELIVERY - live->loop->period - (was_steady ? 0 : SECOND);

    live->sent_at = now;
    live->sent_start = window_start(live);
    live->sent_end = live->window_end;
    live->send_at = now < stale_at ? MAX(latest, now + SHORTEST_GAP) : now + GOOD_FOR;
}

static void send_reading(struct live *live, int64_t now)
{
    json_t *reading = describe_node(live, now);
    bool was_steady = is_as_sent(live, STEADY);

    live->sent_w = window_watts(&live->node);
    live->new_job_at = NEVER;
    for (EACH_LINKED(job, &live->loop->jobs.all)) {
        struct live_job *own = live_of(live, job);

        if (!own || !job_is_running(job))
            continue;
        if (window_span(&own->window) < window_span(&live->node)) {
            live->new_job_at = MIN(live->new_job_at, job->held->start);
            continue;
        }
        own->sent_w = window_watts(&own->window);
        json_array_append_new(jlist(reading, "jobs"), describe_job(live, job));
    }
    live_send(&live->sender, &live->loop->node->config, reading);
    plan_next(live, now, was_steady);
}

/* A new job need not wait for the node's turn, once it has been there for a whole window. */
static bool has_new_job(const struct live *live, int64_t now)
{
    return live->new_job_at <= window_start(live) &&
           now >= live->sent_at + SHORTEST_GAP_FOR_A_NEW_JOB;
}

/* Whether sparse samples have ended, and no reading has yet been wholly of the time since. */
static bool lags_behind_change(const struct live *live)
{
    return live->loop->sparse_until != NEVER && live->sent_start < live->loop->sparse_until;
}

static bool is_stale_by_next_sample(const struct live *live)
{
    return live->loop->sample_at + DELIVERY > live->sent_end + good_for(live->loop);
}

static bool is_due(const struct live *live, int64_t now)
{
    const struct loop *loop = live->loop;

    if (loop->pace.is_sparse)
        return is_stale_by_next_sample(live) || !is_as_sent(live, WORTH_SENDING);
    return now >= live->send_at || has_new_job(live, now) ||
           (lags_behind_change(live) && window_start(live) >= loop->sparse_until);
}

static void booked(void *state, int64_t now)
{
    struct live *live = state;

    if (live->window_end > live->sent_end && is_due(live, now) && window_is_ready(&live->node) &&
        !live->loop->is_of_last_boot && !live_sender_is_busy(&live->sender))
        send_reading(live, now);
}

static void due(void *state, struct needs *needs)
{
    const struct live *live = state;

    needs->books_promptly |= live->loop->sampled_at >= live->send_at || live->new_job_at != NEVER ||
                             lags_behind_change(live) ||
                             (live->loop->pace.is_sparse && is_stale_by_next_sample(live));
}

const struct module live_module = {
    .needs_server = true,
    .open = open_module,
    .close = close_module,
    .open_job = open_job,
    .close_job = close_job,
    .booked = booked,
    .due = due,
    .record_job = record_job,
};
