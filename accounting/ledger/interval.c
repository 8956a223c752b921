/* interval.c - book one interval in which no holder changes. For ledger.c alone. */
#include "accounting/ledger/nesting.h"

#include "accounting/ledger/allocation.h"
#include "accounting/ledger/gpu_share.h"
#include "accounting/ledger/split.h"
#include "common/util.h"

#include <stdlib.h>

/* Power takes a moment to fall after the last job has left. */
#define SETTLE_TIME SECOND
#define ALL_OF_IT 0.999999
/* One percent is the least that a GPU can report. */
#define IDLE_GPU 0.005
/* The cores' claim on an APU, whose one meter covers them and the far larger GPU. */
#define APU_CORES_WEIGHT 0.25

struct booking {
    struct ledger *ledger;
    int64_t from;
    int64_t time;
    struct allocation allocation;
    struct nesting nesting;
    struct split jobs;  /* the last party is idle */
    struct split parts; /* of one job: its steps and then its rest, or its GPUs */
    int64_t *job_uj;

    /* The meter being split. */
    const struct meter_info *meter;
    const struct portion *portion;
    int zone;
    double cores_weight; /* 1 if it follows cores alone, 0 if GPUs alone */
    struct gpu_share gpus;
};

/* One job's share of that meter. */
struct share {
    const struct job_hold *hold;
    int64_t baseline_uj;
    int64_t dynamic_uj;
    bool shared;
};

static void credit(const struct booking *booking, struct tally *tally, int64_t uj, bool shared)
{
    tally->uj[booking->meter->component] += uj;
    tally->known |= 1U << booking->meter->component;
    if (booking->portion->estimated)
        tally->estimated_uj += uj;
    else if (shared)
        tally->shared_uj += uj;
    if (!booking->nesting.whole_node)
        tally->parts_uj += uj;
    if (booking->portion->integrated)
        tally->integrated_uj += uj;
}

static double zone_cores(const struct booking *booking)
{
    return booking->zone < 0 ? booking->ledger->shape.cores : booking->allocation.zone_cores;
}

/* Adds a party's cores and CPU time to its claim. */
static void claim_by_cores(const struct booking *booking, struct split *split, size_t party,
                           double held, const double cpu_us[MOST_ZONES])
{
    /* Beside a GPU's busy time, CPU time counts as a share of all the cores'. */
    double scale = booking->cores_weight < 1 ? zone_cores(booking) : 1;

    split->held[party] += booking->cores_weight * held;
    split->busy_us[party] += booking->cores_weight * in_zone(cpu_us, booking->zone) / scale;
}

static void claim_by_gpus(const struct booking *booking, struct split *split, size_t party,
                          const struct idset *gpus, unsigned own_weight, const unsigned *holders)
{
    double weight = (1 - booking->cores_weight) * own_weight;

    split->held[party] += weight * gpu_share_sum(booking->gpus.slice, gpus, holders);
    split->busy_us[party] += weight * gpu_share_sum(booking->gpus.busy_us, gpus, holders);
}

static void weigh_steps(const struct booking *booking, const struct job_hold *hold,
                        struct split *split)
{
    unsigned gpu_holders[MOST_GPUS] = {0};
    bool steps_have_gpus = false;
    double cores_here = 0;

    split_begin(split, hold->step_count);
    for (size_t i = 0; i < hold->step_count; i++) {
        gpu_share_count(&hold->steps[i].step->gpus, 1, gpu_holders);
        steps_have_gpus |= idset_next(&hold->steps[i].step->gpus, 0) >= 0;
        cores_here += in_zone(hold->steps[i].cores, booking->zone);
    }
    for (size_t i = 0; i < hold->step_count; i++) {
        const struct step_hold *step = &hold->steps[i];
        /* Steps that run only on another socket still come before the batch script. */
        double cores =
            in_zone(step->cores, cores_here > 0 ? booking->zone : -1) / zone_cores(booking);

        claim_by_cores(booking, split, i, cores, step->cpu_us);
        if (steps_have_gpus)
            claim_by_gpus(booking, split, i, &step->step->gpus, 1, gpu_holders);
        else
            split->held[i] = cores;
    }
    split->held[hold->step_count] = split_held(split) == 0;
}

static void book_steps(struct booking *booking, const struct share *share)
{
    const struct job_hold *hold = share->hold;
    struct split *split = &booking->parts;
    size_t holders = 0;

    weigh_steps(booking, hold, split);
    split_run(split, share->baseline_uj, share->dynamic_uj, booking->time);
    for (size_t i = 0; i < split->count; i++)
        holders += split->held[i] > 0;
    for (size_t i = 0; i < split->count; i++)
        credit(booking, i == hold->step_count ? &hold->job->rest : &hold->steps[i].step->tally,
               split_share(split, i), share->shared || holders > 1);
}

static void book_gpus(struct booking *booking, const struct share *share)
{
    struct ledger_job *job = share->hold->job;
    struct split *split = &booking->parts;

    split_begin(split, MOST_GPUS);
    for (int i = 0; i < MOST_GPUS; i++) {
        if (share->hold->whole_node || idset_next(&job->gpus, i) == i) {
            split->held[i] = booking->gpus.slice[i];
            split->busy_us[i] = booking->gpus.busy_us[i];
        }
    }
    split_run(split, share->baseline_uj, share->dynamic_uj, booking->time);

    bool shared = share->shared || split_claimants(split) > 1;

    for (size_t i = 0; i < MOST_GPUS; i++) {
        struct gpu_tally *tally = &job->gpu_tallies[i];

        if (!(split->held[i] > 0))
            continue;
        tally->uj += split_share(split, i);
        tally->shared_uj += shared ? split_share(split, i) : 0;
        tally->span_us += booking->time;
        if (booking->gpus.tells_activity && !share->hold->paused) {
            double busy_us = booking->gpus.busy_us[i] / booking->gpus.slice[i];

            tally->told_us += booking->time;
            tally->busy_us += (int64_t)busy_us;
            tally->idle_uj +=
                busy_us < IDLE_GPU * (double)booking->time ? split_share(split, i) : 0;
        }
    }
}

static void weigh_jobs(struct booking *booking)
{
    const struct allocation *allocation = &booking->allocation;
    struct split *split = &booking->jobs;
    size_t idle = allocation->job_count;
    bool has_owner = false;

    split_begin(split, allocation->job_count);
    for (size_t i = 0; i < allocation->job_count; i++) {
        const struct job_hold *hold = &allocation->jobs[i];

        if (booking->cores_weight < 1)
            claim_by_gpus(booking, split, i, &hold->job->gpus, hold->gpu_weight,
                          allocation->gpu_holders);
        if (hold->paused)
            split->busy_us[i] = 0;
        claim_by_cores(booking, split, i,
                       booking->meter->component == COMPONENT_MEM
                           ? hold->memory
                           : in_zone(hold->cores, booking->zone) / zone_cores(booking),
                       hold->cpu_us);
        if (hold->whole_node) {
            split->held[i] = 1;
            has_owner = true;
        }
    }
    /* Work on a GPU that no job holds, as by a process left behind, is no job's. */
    for (int i = 0; booking->gpus.tells_activity && !has_owner && i < MOST_GPUS; i++) {
        if (!allocation->gpu_holders[i])
            split->busy_us[idle] += (1 - booking->cores_weight) * booking->gpus.busy_us[i];
    }
    split->held[idle] = split_held(split) < ALL_OF_IT ? 1 - split_held(split) : 0;
}

static void choose_meter(struct booking *booking, int index)
{
    const struct ledger *ledger = booking->ledger;

    booking->meter = &ledger->meters[index].info;
    booking->portion = &booking->nesting.portions[index];
    booking->zone = booking->portion->estimated
                        ? -1
                        : allocation_zone(ledger, &booking->allocation, booking->meter);
    booking->cores_weight = 1;
    booking->gpus = (struct gpu_share){.tells_activity = false};
    if (booking->meter->component != COMPONENT_GPU)
        return;
    gpu_share_find(ledger, index, booking->from, booking->from + booking->time, &booking->gpus);
    /* Where Slurm allocates no GPUs, any job may be using them. */
    if (ledger->shape.gpus > 0 || booking->allocation.has_gpus)
        booking->cores_weight = booking->meter->has_cores ? APU_CORES_WEIGHT : 0;
}

static void book_meter(struct booking *booking, int index)
{
    struct ledger *ledger = booking->ledger;
    const struct portion *portion = &booking->nesting.portions[index];
    struct split *split = &booking->jobs;

    choose_meter(booking, index);
    weigh_jobs(booking);
    split_run(split, portion->baseline_uj, portion->own_uj - portion->baseline_uj, booking->time);

    bool shared = split_claimants(split) > 1;

    for (size_t i = 0; i < split->count; i++) {
        const struct job_hold *hold = &booking->allocation.jobs[i];
        const struct share share = {hold, split->baseline_uj[i], split->dynamic_uj[i], shared};
        int64_t uj = split_share(split, i);

        if (i == booking->allocation.job_count || hold->job->unbilled) {
            ledger->tally.idle_uj += uj;
            continue;
        }
        credit(booking, &hold->job->tally, uj, shared);
        credit(booking, &hold->job->total, uj, shared);
        book_steps(booking, &share);
        if (booking->meter->component == COMPONENT_GPU)
            book_gpus(booking, &share);
        booking->job_uj[i] += uj;
    }
    ledger->tally.metered_uj += portion->own_uj;
    if (booking->portion->estimated)
        ledger->tally.estimated_uj += portion->own_uj;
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
        if (time.covered_us > 0 || booking->job_uj[i] > 0)
            timeline_add(&job->timeline, from - job->start, to - job->start, booking->job_uj[i]);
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
    struct ledger_follower *follower;

    allocation_survey(ledger, from, to, &booking.allocation);
    nesting_measure(ledger, from, to, booking.allocation.load, &booking.nesting);
    split_create(&booking.jobs, booking.allocation.job_count);
    split_create(&booking.parts, MAX(booking.allocation.most_steps, MOST_GPUS));
    booking.job_uj = xcalloc(booking.allocation.job_count, sizeof *booking.job_uj);

    for (int i = 0; i < ledger->meter_count; i++) {
        if (booking.nesting.portions[i].known)
            book_meter(&booking, i);
    }
    book_time(&booking, from, to);
    learn_floors(&booking, from, to);
    ledger->tally.metered_uj += booking.nesting.late_uj;
    ledger->tally.idle_uj += booking.nesting.late_uj;
    ledger->tally.span_us += booking.time;
    ledger->tally.covered_us += booking.nesting.covered_us;
    LIST_FOREACH (follower, &ledger->followers, link)
        follower->booked(
            follower, &(struct booked_interval){from, to, &booking.allocation, &booking.nesting});

    free(booking.job_uj);
    split_destroy(&booking.parts);
    split_destroy(&booking.jobs);
    allocation_clear(&booking.allocation);
}
