#include "controller/policy/slot_comparison.h"

#include "common/util.h"
#include "controller/policy/schedule.h"

#include <math.h>

#define CONTRADICTION_SIGMAS 5.0
/* How fast a curve's exponent is taken to wander, as a variance per second. */
#define WANDER (0.005 * 0.005 / 1000)
/* And how far it may have jumped, when something says that it has. */
#define UPSET (0.2 * 0.2)
/* Recent surprises that average this much are four standard deviations from none. */
#define MOST_LEANING 1.3

/* The time-weighted mean of a rate. */
struct mean {
    double sum;
    double seconds;
};

struct stretch {
    int64_t from;
    int64_t to;
    struct phase *phase; /* NULL if there is none, or it is forgotten */
    int hold;
    struct mean held;
    struct mean reference;
};

static struct span *span_at(const struct slot_comparison *slot_comparison, int64_t index)
{
    return (struct span *)&slot_comparison->spans[index % MOST_SPANS];
}

static double rate_of(const struct span *span)
{
    return span->rate;
}

static double watts_of(const struct span *span)
{
    return span->joules > 0 ? span->joules / span->seconds : NAN;
}

static double mean_of(struct mean mean)
{
    return mean.sum / mean.seconds;
}

static struct stretch survey(const struct slot_comparison *slot_comparison, int64_t from,
                             int64_t to, double (*figure)(const struct span *))
{
    struct stretch stretch = {.from = from, .to = to, .hold = -1};

    for (int64_t i = from; i < to; i++) {
        const struct span *span = span_at(slot_comparison, i);
        double value = figure(span);

        if (span->phase && !stretch.phase)
            stretch.phase = phases_find(slot_comparison->phases, span->phase);
        if (span->role > ROLE_TEST || isnan(value))
            continue;
        if (span->role == ROLE_HOLD) {
            stretch.hold = span->rung;
            stretch.held.sum += value * span->seconds;
            stretch.held.seconds += span->seconds;
        }
        if (span->rung == slot_comparison->phases->ladder->top) {
            stretch.reference.sum += value * span->seconds;
            stretch.reference.seconds += span->seconds;
        }
    }
    return stretch;
}

static bool is_paired(const struct stretch *stretch)
{
    return stretch->phase && stretch->held.seconds > 0 && stretch->reference.seconds > 0;
}

/* Of the logarithm of the ratio of two rates, measured for these times. */
static double ratio_variance(double slot_variance, double seconds, double other_s)
{
    return slot_variance * SLOT_S * (1 / seconds + 1 / other_s);
}

static double rate_variance(const struct slot_comparison *slot_comparison)
{
    return slot_comparison->phases->rate_noise.variance * MAX(slot_comparison->misfit, 1.0);
}

void slot_comparison_start(struct slot_comparison *slot_comparison, struct phases *phases,
                           struct budget *budget)
{
    slot_comparison->phases = phases;
    slot_comparison->budget = budget;
    slot_comparison->misfit = 1;
    noise_start(&slot_comparison->power_noise);
}

/* The loss in a span that has no reference to be compared with. */
static struct estimate guess_loss(const struct slot_comparison *slot_comparison,
                                  const struct span *span)
{
    const struct ladder *ladder = slot_comparison->phases->ladder;
    const struct phase *phase = phases_find(slot_comparison->phases, span->phase);
    double half = span->seconds * ladder_worst_loss(ladder, span->rung) / 2;
    double doubt = phase ? span->seconds * curve_doubt(&phase->speed, span->rung, ladder->top) : 0;

    if (!phase || span->role == ROLE_UNKNOWN || 4 * doubt > half)
        return (struct estimate){.value = half, .below = half, .above = half};
    return (struct estimate){.value = span->seconds * (1 - exp(phase->speed.mean[span->rung])),
                             .leaning = doubt};
}

static struct estimate guess_saving(const struct slot_comparison *slot_comparison,
                                    const struct span *span)
{
    int top = slot_comparison->phases->ladder->top;
    const struct phase *phase = phases_find(slot_comparison->phases, span->phase);
    double joules = isnan(span->joules) ? slot_comparison->watts * span->seconds : span->joules;
    double most = joules * ladder_worst_loss(slot_comparison->phases->ladder, span->rung);

    if (!phase || span->role == ROLE_UNKNOWN)
        return (struct estimate){.below = most / 2, .above = most};

    double ratio = exp(phase->speed.mean[span->rung] - phase->power.mean[span->rung]);

    return (struct estimate){.value = joules * (ratio - 1),
                             .leaning = joules * ratio *
                                        hypot(curve_doubt(&phase->speed, span->rung, top),
                                              curve_doubt(&phase->power, span->rung, top))};
}

/* Returns whether the curves had to start again. */
static bool learn_speed(struct slot_comparison *slot_comparison, const struct stretch *stretch)
{
    struct phase *phase = stretch->phase;
    bool contradicted = false;

    curve_loosen(&phase->speed, WANDER * stretch->held.seconds);
    curve_loosen(&phase->power, WANDER * stretch->held.seconds);
    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(slot_comparison, i);

        if (span->role != ROLE_TEST)
            continue;

        double measured = log(span->rate / mean_of(stretch->held));
        double variance =
            ratio_variance(rate_variance(slot_comparison), span->seconds, stretch->held.seconds);
        double surprise =
            curve_surprise(&phase->speed, span->rung, stretch->hold, measured, variance);
        double square = MIN(surprise * surprise, 16.0) * MAX(slot_comparison->misfit, 1.0);

        slot_comparison->misfit += (square - slot_comparison->misfit) / 100;
        phase->leaning += 0.2 * ((span->rung > stretch->hold ? 1 : -1) * surprise - phase->leaning);
        if (fabs(surprise) > CONTRADICTION_SIGMAS) {
            phase_start_curves(slot_comparison->phases, phase);
            contradicted = true;
        } else if (fabs(phase->leaning) > MOST_LEANING) {
            curve_loosen(&phase->speed, UPSET);
            phase->leaning = 0;
        }
        curve_learn(&phase->speed, span->rung, stretch->hold, measured, variance);
    }
    return contradicted;
}

static struct estimate measure_loss(struct slot_comparison *slot_comparison,
                                    const struct stretch *stretch)
{
    double noise = rate_variance(slot_comparison) * SLOT_S;
    /* The reciprocal of a noisy rate is too large on average, which would hide loss. */
    double full_rate = mean_of(stretch->reference) * (1 + noise / stretch->reference.seconds);
    struct estimate lost = {0};
    double compared_s = 0;
    double kept_s = 0;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        struct span *span = span_at(slot_comparison, i);
        bool waited_in_hold = span->role == ROLE_WAITED && span->rung == stretch->hold;

        if (span->rung == slot_comparison->phases->ladder->top)
            continue;
        if (span->role > ROLE_TEST && !waited_in_hold) {
            estimate_add(&lost, guess_loss(slot_comparison, span));
            continue;
        }

        double kept = (waited_in_hold ? mean_of(stretch->held) : span->rate) / full_rate;

        span->lost_s = span->seconds * (1 - kept);
        lost.value += span->lost_s;
        kept_s += span->seconds * kept;
        compared_s += span->seconds;
    }
    if (compared_s > 0)
        lost.variance =
            pow(MAX(kept_s, compared_s), 2) *
            ratio_variance(rate_variance(slot_comparison), compared_s, stretch->reference.seconds);
    return lost;
}

/* The work changed unseen, at some time between this reference slot and the last one. */
static void widen_for_contradiction(struct estimate *lost, double expected_s)
{
    double gap = lost->value - expected_s;

    lost->variance += gap * gap / 2;
}

bool slot_comparison_close(struct slot_comparison *slot_comparison)
{
    if (slot_comparison->open_from == slot_comparison->count)
        return false;

    /* A change that the next hold would have shown may have begun in a trailing test. */
    for (int64_t i = slot_comparison->count - 1;
         i >= slot_comparison->open_from && span_at(slot_comparison, i)->role != ROLE_HOLD; i--)
        if (span_at(slot_comparison, i)->role == ROLE_TEST)
            span_at(slot_comparison, i)->role =
                span_at(slot_comparison, slot_comparison->count - 1)->role == ROLE_WAITED
                    ? ROLE_TEST
                    : ROLE_UNKNOWN;

    struct stretch stretch =
        survey(slot_comparison, slot_comparison->open_from, slot_comparison->count, rate_of);
    struct estimate guessed = {0};

    for (int64_t i = stretch.from; i < stretch.to; i++) {
        struct span *span = span_at(slot_comparison, i);
        struct estimate guess = guess_loss(slot_comparison, span);

        span->lost_s = guess.value;
        estimate_add(&guessed, guess);
    }

    struct estimate lost = is_paired(&stretch) ? measure_loss(slot_comparison, &stretch) : guessed;
    bool contradicted =
        stretch.phase && stretch.held.seconds > 0 && learn_speed(slot_comparison, &stretch);

    if (contradicted)
        widen_for_contradiction(&lost, guessed.value);
    estimate_add(&slot_comparison->budget->lost_s, lost);
    span_at(slot_comparison, slot_comparison->count - 1)->ends_stretch = true;
    slot_comparison->open_from = slot_comparison->count;
    return contradicted;
}

static void learn_power(struct slot_comparison *slot_comparison, const struct stretch *stretch)
{
    const struct span *last = NULL;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(slot_comparison, i);

        if (isnan(watts_of(span)))
            continue;
        if (span->role == ROLE_TEST)
            curve_learn(&stretch->phase->power, span->rung, stretch->hold,
                        log(watts_of(span) / mean_of(stretch->held)),
                        ratio_variance(slot_comparison->power_noise.variance, span->seconds,
                                       stretch->held.seconds));
        if (span->role != ROLE_HOLD)
            continue;
        if (last)
            noise_learn(&slot_comparison->power_noise, log(watts_of(span) / watts_of(last)),
                        span->seconds / SLOT_S, last->seconds / SLOT_S);
        last = span;
    }
}

/* At the reference, the same work would have drawn its power for the time less the loss. */
static struct estimate measure_saving(const struct slot_comparison *slot_comparison,
                                      const struct stretch *stretch)
{
    struct estimate saved = {0};
    double compared_s = 0;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(slot_comparison, i);

        if (span->rung == slot_comparison->phases->ladder->top || isnan(span->joules))
            continue;
        if (span->role > ROLE_TEST || !is_paired(stretch)) {
            estimate_add(&saved, guess_saving(slot_comparison, span));
            continue;
        }
        saved.value += mean_of(stretch->reference) * (span->seconds - span->lost_s) - span->joules;
        compared_s += span->seconds;
    }
    if (compared_s > 0)
        saved.variance =
            pow(mean_of(stretch->reference) * compared_s, 2) *
            ratio_variance(slot_comparison->power_noise.variance + rate_variance(slot_comparison),
                           compared_s, stretch->reference.seconds);
    return saved;
}

/* Books the oldest closed stretch if it ends before the span `limit`. */
static bool book_energy(struct slot_comparison *slot_comparison, int64_t limit)
{
    int64_t last = slot_comparison->energy_from;

    while (last < limit && !span_at(slot_comparison, last)->ends_stretch)
        last++;
    if (last >= limit)
        return false;

    struct stretch stretch =
        survey(slot_comparison, slot_comparison->energy_from, last + 1, watts_of);

    if (stretch.phase && stretch.held.seconds > 0)
        learn_power(slot_comparison, &stretch);
    estimate_add(&slot_comparison->budget->saved_j, measure_saving(slot_comparison, &stretch));
    slot_comparison->energy_from = last + 1;
    slot_comparison->noted = MAX(slot_comparison->noted, slot_comparison->energy_from);
    return true;
}

void slot_comparison_add(struct slot_comparison *slot_comparison, struct span span)
{
    if (slot_comparison->count - slot_comparison->open_from >= MOST_SPANS / 2)
        slot_comparison_close(slot_comparison);
    if (slot_comparison->count - slot_comparison->energy_from == MOST_SPANS)
        book_energy(slot_comparison, slot_comparison->open_from);
    span.joules = NAN;
    *span_at(slot_comparison, slot_comparison->count++) = span;
    slot_comparison->budget->watched_s += span.seconds;
}

/* Whether the span's rate lies between what the two phases do at its state. */
static bool lies_between(const struct slot_comparison *slot_comparison, const struct span *span,
                         const struct phase *one, const struct phase *other)
{
    double a = one->log_rate + one->speed.mean[span->rung];
    double b = other->log_rate + other->speed.mean[span->rung];
    double slack =
        3 * sqrt(ratio_variance(rate_variance(slot_comparison), span->seconds, 2 * SLOT_S));

    return one->signal == other->signal &&
           fabs(log(span->rate) - (a + b) / 2) <= fabs(a - b) / 2 + slack;
}

void slot_comparison_bridge(struct slot_comparison *slot_comparison, struct phase *next)
{
    int64_t at = slot_comparison->count - 1;

    /* It takes two samples at the reference to know a phase. After more, there was a third. */
    if (at < 2 || !span_at(slot_comparison, at - 2)->ends_stretch ||
        span_at(slot_comparison, at - 2)->role != ROLE_UNKNOWN)
        return;

    struct span span = *span_at(slot_comparison, at - 2);
    struct estimate booked = guess_loss(slot_comparison, &span);
    const struct phase *last = phases_find(slot_comparison->phases, span.phase);

    /* If nothing changed at the reference, it may be the clock that now matters more. */
    if (last == next && span.rung != next->speed.top)
        curve_loosen(&next->speed, UPSET);
    if (!last || last == next || !lies_between(slot_comparison, &span, last, next))
        return;
    span.role = ROLE_WAITED;

    struct estimate before = guess_loss(slot_comparison, &span);

    span.phase = next->id;

    struct estimate after = guess_loss(slot_comparison, &span);
    double gap = after.value - before.value;

    estimate_add(&slot_comparison->budget->lost_s,
                 (struct estimate){.value = (before.value + after.value) / 2 - booked.value,
                                   .variance = gap * gap / 8,
                                   .leaning = (before.leaning + after.leaning) / 2,
                                   .below = MAX(before.below, after.below) - booked.below,
                                   .above = MAX(before.above, after.above) - booked.above});
}

void slot_comparison_note_energy(struct slot_comparison *slot_comparison, int64_t from, int64_t to,
                                 double joules)
{
    if (!(joules >= 0 && isfinite(joules)) || to <= from)
        return;
    for (; slot_comparison->noted < slot_comparison->count; slot_comparison->noted++) {
        struct span *span = span_at(slot_comparison, slot_comparison->noted);

        if (span->to > to)
            break;
        if (span->to == to) {
            span->joules = joules;
            slot_comparison->watts = joules / span->seconds;
            slot_comparison->metered |= joules > 0;
        }
    }
    while (book_energy(slot_comparison, MIN(slot_comparison->noted, slot_comparison->open_from)))
        continue;
}

struct budget slot_comparison_outlook(const struct slot_comparison *slot_comparison)
{
    struct budget budget = *slot_comparison->budget;

    for (int64_t i = slot_comparison->energy_from; i < slot_comparison->count; i++) {
        const struct span *span = span_at(slot_comparison, i);

        if (i >= slot_comparison->open_from)
            estimate_add(&budget.lost_s, guess_loss(slot_comparison, span));
        estimate_add(&budget.saved_j, guess_saving(slot_comparison, span));
    }
    return budget;
}
