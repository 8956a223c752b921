#include "accounting/ledger/gap.h"

#include "accounting/ledger/division.h"
#include "common/json_struct.h"
#include "common/util.h"

#include <stdlib.h>

/* Each commit saves the claims. Past the first number, jobs that have no share are left out. Past
 * the second, a job's steps count as its rest, and past the third a new job counts as idle. */
enum { MANY_CLAIMS = 256, MOST_STEP_CLAIMS = 1024, MOST_CLAIMS = 4096 };

void gap_clear(struct gap *gap)
{
    free(gap->claims);
    *gap = (struct gap){.is_open = false};
}

static struct gap_claim *find_claim(const struct gap *gap, enum claimant kind, int64_t job,
                                    int64_t item)
{
    for (size_t i = gap->count; i-- > 0;) {
        struct gap_claim *claim = &gap->claims[i];

        if (claim->kind == kind && claim->job == job && claim->item == item)
            return claim;
    }
    return NULL;
}

/* Adds a party's shares of a split to its claim. `more` names it, and has the interval's times. */
static void add_claim(struct gap *gap, const struct gap_claim *more, const struct split *split,
                      size_t party)
{
    struct gap_claim *claim = find_claim(gap, more->kind, more->job, more->item);

    if (claim) {
        claim->span_us += claim->to == more->to ? 0 : more->span_us;
        claim->uncovered_us += claim->to == more->to ? 0 : more->uncovered_us;
        claim->to = more->to;
    } else {
        gap->claims = xrealloc(gap->claims, gap->count + 1, sizeof *claim);
        claim = &gap->claims[gap->count++];
        *claim = *more;
    }
    claim->held_us += split->baseline_uj[party];
    claim->busy_us += split->dynamic_uj[party];
}

static void note_job(struct gap *gap, struct division *division, size_t party,
                     struct gap_claim claim)
{
    const struct job_hold *hold = &division->allocation->jobs[party];
    const struct split *jobs = &division->jobs;
    struct split *parts = &division->parts;

    claim.kind = CLAIM_OF_JOB;
    claim.job = hold->job->label;
    claim.job_start = hold->job->start;
    claim.finest_us = hold->job->timeline.finest_us;
    add_claim(gap, &claim, jobs, party);

    claim.kind = CLAIM_OF_STEP;
    division_among_steps(division, hold);
    split_run(parts, jobs->baseline_uj[party], jobs->dynamic_uj[party], division->time);
    for (size_t i = 0; i < parts->count; i++) {
        claim.item = i < hold->step_count ? hold->steps[i].step->label : hold->job->rest_label;
        if (gap->count >= MOST_STEP_CLAIMS && !find_claim(gap, claim.kind, claim.job, claim.item))
            claim.item = hold->job->rest_label;
        add_claim(gap, &claim, parts, i);
    }

    claim.kind = CLAIM_OF_GPU;
    division_among_gpus(division, hold);
    split_run(parts, jobs->baseline_uj[party], jobs->dynamic_uj[party], division->time);
    for (size_t i = 0; i < parts->count; i++) {
        claim.item = i + 1 < parts->count ? (int64_t)i : -1;
        if (parts->held[i] > 0 || (division->gpu_end > 0 && split_share(parts, i) > 0))
            add_claim(gap, &claim, parts, i);
    }
}

void gap_note(struct gap *gap, struct division *division, int64_t uncovered_us)
{
    const struct gap_claim idle = {.kind = CLAIM_OF_IDLE,
                                   .from = division->from,
                                   .to = division->from + division->time,
                                   .span_us = division->time,
                                   .uncovered_us = uncovered_us};
    struct split *split = &division->jobs;
    double busy_us = 0;

    /* While no job is there, only work that is seen counts, or a long rest would outweigh a job. */
    for (size_t i = 0; i < split->count; i++)
        busy_us += split->busy_us[i];
    if (split_held(split) > 0)
        busy_us = MAX(busy_us, LEAST_ACTIVITY * (double)division->time);
    split_run(split, division->time, (int64_t)busy_us, division->time);
    gap->time_us += division->time;
    add_claim(gap, &idle, split, split->count - 1);
    for (size_t i = 0; i + 1 < split->count; i++) {
        const struct ledger_job *job = division->allocation->jobs[i].job;
        size_t most = split_share(split, i) > 0 ? MOST_CLAIMS : MANY_CLAIMS;

        if (!job->unbilled && (gap->count < most || find_claim(gap, CLAIM_OF_JOB, job->label, 0)))
            note_job(gap, division, i, idle);
        else
            add_claim(gap, &idle, split, i);
    }
}

static bool is_party(const struct gap_claim *claim)
{
    return claim->kind == CLAIM_OF_IDLE || claim->kind == CLAIM_OF_JOB;
}

int64_t gap_busy_us(const struct gap *gap)
{
    int64_t busy_us = 0;

    for (EACH_OF(claim, gap->claims, gap->count))
        busy_us += is_party(claim) ? claim->busy_us : 0;
    return busy_us;
}

struct settlement {
    const struct gap *gap;
    double *weights; /* these are by claim */
    int64_t *baseline_uj;
    int64_t *dynamic_uj;
};

/* Among the parties, or with `job` among its claims of one kind. If none has a weight, the energy
 * goes by the other weight, and else to the first. */
static void divide(const struct settlement *settlement, const struct gap_claim *job,
                   enum claimant kind, int64_t uj, bool by_activity)
{
    const struct gap *gap = settlement->gap;
    double total = 0;

    for (int tries = by_activity ? 0 : 1; tries < 3 && total == 0; tries++) {
        for (size_t i = 0; i < gap->count; i++) {
            const struct gap_claim *claim = &gap->claims[i];
            bool counts = job ? claim->kind == kind && claim->job == job->job : is_party(claim);

            settlement->weights[i] = !counts      ? 0
                                     : tries == 0 ? (double)claim->busy_us
                                     : tries == 1 ? (double)claim->held_us
                                                  : total == 0;
            total += settlement->weights[i];
        }
    }
    if (total > 0)
        apportion(uj, settlement->weights, gap->count,
                  by_activity ? settlement->dynamic_uj : settlement->baseline_uj);
}

/* Whether one party had the meter to itself, but for a hundredth. */
static bool has_one_party(const struct gap *gap)
{
    for (EACH_OF(claim, gap->claims, gap->count)) {
        if (is_party(claim) && claim->held_us >= gap->time_us - gap->time_us / 100)
            return true;
    }
    return false;
}

/* Whether jobs came or went, so that what each held and did is only a rough guide to its share. */
static bool has_turnover(const struct gap *gap)
{
    for (EACH_OF(claim, gap->claims, gap->count)) {
        if (claim->kind == CLAIM_OF_JOB && claim->held_us > 0 &&
            claim->span_us < gap->time_us - gap->time_us / 100)
            return true;
    }
    return false;
}

/* What the meter itself shows on an empty node, or else a guess from the shape of the model. */
static int64_t baseline_of(const struct ledger *ledger, int index, int64_t uj)
{
    const struct gap *gap = &ledger->meters[index].gap;
    double time = (double)gap->time_us;

    if (gap->was_filled)
        return 0;
    if (ledger->meters[index].floor.known)
        return MIN((int64_t)(nesting_own_floor_w(ledger, index) * time), uj);

    double units = nesting_is_host(&ledger->meters[index].info) ? ledger->shape.cores : 1;
    double watts = nesting_model_watts(ledger, (double)gap_busy_us(gap) / units / time);

    return watts > 0 ? (int64_t)((double)uj * nesting_model_watts(ledger, 0) / watts) : uj;
}

static void hand_on(struct ledger *ledger, const struct late_share *share)
{
    ledger->late = xrealloc(ledger->late, ledger->late_count + 1, sizeof *share);
    ledger->late[ledger->late_count++] = *share;
    for (EACH_LINKED(job, &ledger->jobs)) {
        if (share->claim.kind == CLAIM_OF_JOB && job->label == share->claim.job)
            tally_add(&job->late, &share->used);
    }
}

static void hand_on_all(struct ledger *ledger, int index, const struct settlement *settlement,
                        bool is_exact)
{
    const struct gap *gap = settlement->gap;
    enum component component = ledger->meters[index].info.component;
    bool is_shared = !has_one_party(gap);
    bool is_estimated = !is_exact || gap->was_filled || (is_shared && has_turnover(gap));
    const struct meter *outermost = &ledger->meters[nesting_outermost(ledger, index)];
    bool is_of_node = outermost->info.component == COMPONENT_OTHER && !outermost->doubt.is_unusable;

    /* The time keeps it apart from the ids of a state that was lost. */
    ledger->last_gap_id = MAX(ledger->last_gap_id, gap->from * MOST_METERS + index) + 1;
    for (size_t i = 0; i < gap->count; i++) {
        const struct gap_claim *claim = &gap->claims[i];
        int64_t uj = settlement->baseline_uj[i] + settlement->dynamic_uj[i];
        struct late_share share = {*claim,
                                   {.known = (unsigned)(uj > 0) << component,
                                    .shared_uj = is_shared && !is_estimated ? uj : 0,
                                    .estimated_uj = is_estimated ? uj : 0,
                                    .parts_uj = is_of_node ? 0 : uj,
                                    .covered_us = is_exact ? claim->uncovered_us : 0},
                                   gap->wall_offset,
                                   ledger->last_gap_id};

        share.used.uj[component] = uj;
        hand_on(ledger, &share);
    }
}

void gap_settle(struct ledger *ledger, int meter, int64_t uj, bool is_exact)
{
    struct gap *gap = &ledger->meters[meter].gap;
    AUTO_FREE double *weights = xcalloc(gap->count, sizeof *weights);
    AUTO_FREE int64_t *shares = xcalloc(2 * gap->count, sizeof *shares);
    const struct settlement settlement = {gap, weights, shares, shares + gap->count};
    int64_t baseline_uj = baseline_of(ledger, meter, uj);

    divide(&settlement, NULL, CLAIM_OF_JOB, baseline_uj, false);
    divide(&settlement, NULL, CLAIM_OF_JOB, uj - baseline_uj, true);
    for (size_t i = 0; i < gap->count; i++) {
        const struct gap_claim *job = &gap->claims[i];

        for (enum claimant kind = CLAIM_OF_STEP; job->kind == CLAIM_OF_JOB && kind <= CLAIM_OF_GPU;
             kind++) {
            divide(&settlement, job, kind, settlement.baseline_uj[i], false);
            divide(&settlement, job, kind, settlement.dynamic_uj[i], true);
        }
    }
    hand_on_all(ledger, meter, &settlement, is_exact);
    gap_clear(gap);
}

static const struct struct_member claim_members[] = {
    MEMBERS(gap_claim, kind, job, item, from, to, held_us, busy_us),
    MEMBERS(gap_claim, span_us, uncovered_us, job_start, finest_us),
    {0}};
static const struct struct_member gap_members[] = {
    MEMBERS(gap, is_open, was_filled, from, start_at, start_uj, time_us, stood_in_uj, wall_offset),
    {0}};
static const struct struct_member share_members[] = {MEMBERS(late_share, wall_offset, gap_id), {0}};

json_t *gap_save(const struct gap *gap)
{
    json_t *saved = struct_save(gap_members, gap, json_object());

    for (EACH_OF(claim, gap->claims, gap->count))
        json_array_append_new(jlist(saved, "claims"),
                              struct_save(claim_members, claim, json_object()));
    return saved;
}

void gap_restore(struct gap *gap, const json_t *saved)
{
    gap_clear(gap);
    gap->count = json_array_size(json_object_get(saved, "claims"));
    if (gap->count == 0)
        return;
    struct_load(gap_members, gap, saved);
    gap->claims = xcalloc(gap->count, sizeof *gap->claims);
    for (EACH_ITEM(item, json_object_get(saved, "claims")))
        struct_load(claim_members, &gap->claims[INDEX_OF(item)], item);
}

json_t *late_shares_save(const struct ledger *ledger)
{
    json_t *saved = json_array();

    for (EACH_OF(share, ledger->late, ledger->late_count))
        json_array_append_new(
            saved, struct_save(share_members, share,
                               json_pack("{so so}", "claim",
                                         struct_save(claim_members, &share->claim, json_object()),
                                         "used", tally_save(&share->used, json_object()))));
    return saved;
}

void late_shares_restore(struct ledger *ledger, const json_t *saved)
{
    free(ledger->late);
    ledger->late_count = json_array_size(saved);
    ledger->late = xcalloc(ledger->late_count, sizeof *ledger->late);
    for (EACH_ITEM(item, saved)) {
        struct late_share *share = &ledger->late[INDEX_OF(item)];

        struct_load(share_members, share, item);
        struct_load(claim_members, &share->claim, json_object_get(item, "claim"));
        tally_restore(&share->used, json_object_get(item, "used"));
    }
}
