/* interval.c - book one interval in which no holder changes. For ledger.c alone. */
#include "accounting/ledger/division.h"

#include "common/util.h"

#include <stdlib.h>

/* Power takes a moment to fall after the last job has left. */
#define SETTLE_TIME SECOND
/* One percent is the least that a GPU can report. */
#define IDLE_GPU 0.005
/* Fans, and a node's meter that is slow, follow the work over about this long. */
#define RECENT (10 * SECOND)
#define SHORTEST_SURE (300 * MILLISECOND)

struct booking {
    struct ledger *ledger;
    int64_t from;
    int64_t time;
    struct allocation allocation;
    struct nesting nesting;
    struct division division;
    struct tally *gains;           /* of each job; only their `uj` */
    const struct portion *portion; /* that is being divided */
};

/* One job's share of that portion. */
struct share {
    const struct job_hold *hold;
    int64_t baseline_uj;
    int64_t dynamic_uj;
    bool shared;
};

static bool is_estimate(const struct portion *portion, bool shared)
{
    return portion->estimated || portion->is_unsure || (portion->hides_cores && shared);
}

static void credit(const struct booking *booking, struct tally *tally, int64_t uj, bool shared)
{
    tally->uj[booking->division.component] += uj;
    tally->known |= 1U << booking->division.component;
    if (is_estimate(booking->portion, shared))
        tally->estimated_uj += uj;
    else if (shared)
        tally->shared_uj += uj;
    if (!booking->nesting.whole_node)
        tally->parts_uj += uj;
    if (booking->portion->integrated)
        tally->integrated_uj += uj;
}

static void book_steps(struct booking *booking, const struct share *share)
{
    const struct job_hold *hold = share->hold;
    struct split *split = &booking->division.parts;
    size_t holders = 0;

    division_among_steps(&booking->division, hold);
    split_run(split, share->baseline_uj, share->dynamic_uj, booking->time);
    for (size_t i = 0; i < split->count; i++)
        holders += split->held[i] > 0;
    for (size_t i = 0; i < split->count; i++)
        credit(booking, i == hold->step_count ? &hold->job->rest : &hold->steps[i].step->tally,
               split_share(split, i), share->shared || holders > 1);
}

static int64_t activity_in(const struct booking *booking, size_t gpu, enum activity_kind kind)
{
    const struct series *series = &booking->ledger->gpus[gpu].activity[kind];

    return series_at(series, booking->from + booking->time) - series_at(series, booking->from);
}

static void book_gpus(struct booking *booking, const struct share *share)
{
    struct split *split = &booking->division.parts;

    division_among_gpus(&booking->division, share->hold);
    split_run(split, share->baseline_uj, share->dynamic_uj, booking->time);

    bool shared = share->shared || split_claimants(split) > 1;

    for (size_t i = 0; i + 1 < split->count; i++) {
        if (!(split->held[i] > 0))
            continue;

        struct gpu_tally *tally = &share->hold->job->gpu_tallies[i];
        double busy_us = division_own_busy_us(&booking->division, share->hold, (int)i);
        int64_t uj = split_share(split, i);

        /* Utilisation may still be the last job's, but a load's power is this one's. */
        if (busy_us > 0 && booking->from < share->hold->job->gpus_told_from &&
            (booking->time < SHORTEST_SURE || split->dynamic_uj[i] <= split->baseline_uj[i]))
            busy_us = -1;
        tally->uj += uj;
        tally->span_us += booking->time;
        if (is_estimate(booking->portion, share->shared))
            tally->estimated_uj += uj;
        else if (shared)
            tally->shared_uj += uj;
        if (busy_us >= 0) {
            tally->told_us += booking->time;
            tally->busy_us += (int64_t)busy_us;
            tally->idle_uj += busy_us < IDLE_GPU * (double)booking->time ? uj : 0;
            tally->activity_us += activity_in(booking, i, ACTIVITY_TOLD);
            tally->memory_us += activity_in(booking, i, ACTIVITY_MEMORY);
            tally->pipes_us += activity_in(booking, i, ACTIVITY_PIPES);
        }
    }
}

static bool knows_host(const struct booking *booking)
{
    for (int i = 0; i < booking->ledger->meter_count; i++) {
        if (booking->nesting.portions[i].known && nesting_is_host(&booking->ledger->meters[i].info))
            return true;
    }
    return false;
}

/* Another GPU's meter does not make a job's own GPUs known to have drawn nothing, nor a job that
 * has only unmetered CPUs. */
static bool is_about_others(const struct booking *booking, const struct job_hold *hold)
{
    const struct division *division = &booking->division;

    return division->cores_weight == 0 && !hold->whole_node &&
           (idset_next(&hold->job->gpus, 0) >= 0 || !knows_host(booking)) &&
           !gpu_share_meets(&division->gpus, &hold->job->gpus);
}

static void fade_recent(struct booking *booking)
{
    double kept = (double)RECENT / (double)(RECENT + booking->time);

    booking->ledger->recent_w *= kept;
    for (EACH_OF(hold, booking->allocation.jobs, booking->allocation.job_count))
        hold->job->recent_w *= kept;
}

static void note_recent(struct booking *booking, size_t party, int64_t dynamic_uj)
{
    double watts = (double)dynamic_uj / (double)(RECENT + booking->time);

    booking->ledger->recent_w += watts;
    if (party < booking->allocation.job_count)
        booking->allocation.jobs[party].job->recent_w += watts;
}

/* By the weights that the division has. `withheld_uj` of it goes to idle first. */
static void book_portion(struct booking *booking, const struct portion *portion,
                         int64_t withheld_uj)
{
    struct node_tally *node = &booking->ledger->tally;
    struct split *split = &booking->division.jobs;
    int64_t left_uj = portion->own_uj - withheld_uj;
    int64_t baseline_uj = MIN(portion->baseline_uj, left_uj);

    booking->portion = portion;
    split_run(split, baseline_uj, left_uj - baseline_uj, booking->time);

    bool shared = split_claimants(split) > 1;

    for (size_t i = 0; i < split->count; i++) {
        const struct job_hold *hold = &booking->allocation.jobs[i];
        const struct share share = {hold, split->baseline_uj[i], split->dynamic_uj[i],
                                    shared || withheld_uj > 0};
        int64_t uj = split_share(split, i);

        if (booking->division.component != COMPONENT_OTHER)
            note_recent(booking, i, share.dynamic_uj);
        if (i == booking->allocation.job_count || hold->job->unbilled) {
            node->idle_uj += uj;
        } else if (uj > 0 || !is_about_others(booking, hold)) {
            credit(booking, &hold->job->tally, uj, share.shared);
            credit(booking, &hold->job->total, uj, share.shared);
            book_steps(booking, &share);
            if (booking->division.component == COMPONENT_GPU)
                book_gpus(booking, &share);
            booking->gains[i].uj[booking->division.component] += uj;
        }
    }
    node->idle_uj += withheld_uj;
    node->metered_uj += portion->own_uj;
    node->estimated_uj += is_estimate(portion, shared) ? portion->own_uj : 0;
}

static int64_t ask_followers(struct booking *booking, const struct booked_interval *interval,
                             int index)
{
    struct ledger_follower *follower;
    int64_t uj = 0;

    LIST_FOREACH (follower, &booking->ledger->followers, link)
        uj += follower->withhold ? follower->withhold(follower, interval, index) : 0;
    return MIN(uj, booking->nesting.portions[index].own_uj);
}

static void book_meter(struct booking *booking, const struct booked_interval *interval, int index)
{
    const struct portion *portion = &booking->nesting.portions[index];
    const struct meter *meter = &booking->ledger->meters[index];
    int64_t withheld_uj = ask_followers(booking, interval, index);

    division_of_meter(&booking->division, index, portion);
    for (size_t i = 0; meter->doubt.reason[0] && i < booking->allocation.job_count; i++) {
        struct ledger_job *job = booking->allocation.jobs[i].job;

        if (booking->division.jobs.held[i] > 0 && !job->doubt[0])
            format_into(job->doubt, sizeof job->doubt, "%s", meter->doubt.reason);
    }
    if (portion->known)
        book_portion(booking, portion, withheld_uj);
}

/* A gap that ends with this interval is settled now, since there may never be another. */
static void note_gaps(struct booking *booking)
{
    const struct nesting *nesting = &booking->nesting;
    int64_t lack_us = booking->time - nesting->covered_us;
    int gaps = 0;

    for (int i = 0; i < booking->ledger->meter_count; i++) {
        if (!nesting->portions[i].is_in_gap)
            continue;
        division_of_meter(&booking->division, i, &(struct portion){.known = false});
        gap_note(&booking->ledger->meters[i].gap, &booking->division,
                 lack_us * (gaps + 1) / nesting->silent - lack_us * gaps / nesting->silent);
        gaps++;
    }
    if (gaps > 0)
        booking->nesting.late_uj += bridging_close(booking->ledger, booking->from + booking->time);
}

/* The work that a GPU shows just after a job's start may be the last job's. */
static void follow_gpu_work(struct booking *booking)
{
    struct ledger *ledger = booking->ledger;

    for (EACH_OF(hold, booking->allocation.jobs, booking->allocation.job_count)) {
        struct ledger_job *job = hold->job;

        for (int i = 0; job->start == booking->from && i < ledger->gpu_count; i++) {
            if (ledger->gpus[i].worked_at > job->start - UTILISATION_LAG &&
                (hold->whole_node || idset_next(&job->gpus, i) == i))
                job->gpus_told_from = job->start + UTILISATION_LAG;
        }
    }
    for (EACH_OF(gpu, ledger->gpus, ledger->gpu_count)) {
        if (series_at(&gpu->busy, booking->from + booking->time) >
            series_at(&gpu->busy, booking->from))
            gpu->worked_at = booking->from + booking->time;
    }
}

/* A GPU that does not tell its activity may be at work. */
static bool leaves_gpus_idle(const struct booking *booking, const struct job_hold *hold)
{
    const struct ledger *ledger = booking->ledger;
    int64_t from = booking->from;

    IDSET_EACH (index, &hold->job->gpus) {
        const struct series *busy = index < ledger->gpu_count ? &ledger->gpus[index].busy : NULL;

        if (!busy || !series_knows(busy, from) ||
            series_at(busy, from + booking->time) > series_at(busy, from))
            return false;
    }
    return !hold->paused && idset_next(&hold->job->gpus, 0) >= 0;
}

static void book_time(const struct booking *booking, int64_t from, int64_t to)
{
    for (size_t i = 0; i < booking->allocation.job_count; i++) {
        const struct job_hold *hold = &booking->allocation.jobs[i];
        struct ledger_job *job = hold->job;
        const struct tally time = {
            .span_us = booking->time,
            .covered_us = booking->nesting.covered_us,
            .suspended_us = hold->paused ? booking->time : 0,
        };

        if (job->unbilled)
            continue;
        job->gpus_idle_us = leaves_gpus_idle(booking, hold) ? job->gpus_idle_us + booking->time : 0;
        tally_add(&job->tally, &time);
        tally_add(&job->total, &time);
        tally_add(&job->rest, &time);
        for (size_t k = 0; k < hold->step_count; k++)
            tally_add(&hold->steps[k].step->tally, &time);
        if (!job->timeline.finest_us)
            job->timeline.finest_us =
                hold->whole_node && job->interval ? MIN(job->interval, SECOND) : SECOND;
        if (time.covered_us > 0 || tally_total(&booking->gains[i]) > 0)
            timeline_add(&job->timeline, from - job->start, to - job->start, booking->gains[i].uj);
    }
}

static void learn_floors(const struct booking *booking, int64_t from, int64_t to)
{
    struct ledger *ledger = booking->ledger;

    if (booking->allocation.job_count > 0)
        ledger->empty_since = to;
    if (from - ledger->empty_since < SETTLE_TIME)
        return;
    for (int i = 0; i < ledger->meter_count; i++) {
        if (booking->nesting.portions[i].known && !booking->nesting.portions[i].estimated)
            floor_observe(&ledger->meters[i].floor, booking->nesting.portions[i].gross_uj,
                          booking->time);
    }
}

void interval_book(struct ledger *ledger, int64_t from, int64_t to)
{
    struct booking booking = {.ledger = ledger, .from = from, .time = to - from};
    const struct booked_interval interval = {from, to, &booking.allocation, &booking.nesting};
    struct ledger_follower *follower;

    allocation_survey(ledger, from, to, &booking.allocation);
    nesting_measure(ledger, &booking.allocation, from, to, &booking.nesting);
    division_open(&booking.division, ledger, &booking.allocation, from, to);
    booking.gains = xcalloc(booking.allocation.job_count, sizeof *booking.gains);

    follow_gpu_work(&booking);
    fade_recent(&booking);
    if (booking.nesting.hidden.portion.known) {
        division_of_hidden_gpus(&booking.division, &booking.nesting.hidden);
        book_portion(&booking, &booking.nesting.hidden.portion, 0);
    }
    /* The parts first, since the node's meter follows their work. */
    for (int i = ledger->meter_count - 1; i >= 0; i--)
        book_meter(&booking, &interval, i);
    book_time(&booking, from, to);
    note_gaps(&booking);
    learn_floors(&booking, from, to);
    ledger->tally.metered_uj += booking.nesting.late_uj;
    ledger->tally.idle_uj += booking.nesting.late_uj;
    ledger->tally.span_us += booking.time;
    ledger->tally.covered_us += booking.nesting.covered_us;
    LIST_FOREACH (follower, &ledger->followers, link) {
        if (follower->booked)
            follower->booked(follower, &interval);
    }

    free(booking.gains);
    division_close(&booking.division);
    allocation_clear(&booking.allocation);
}
