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

static struct span *span_at(const struct pairing *pairing, int64_t index)
{
    return (struct span *)&pairing->spans[index % MOST_SPANS];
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

static struct stretch survey(const struct pairing *pairing, int64_t from, int64_t to,
                             double (*figure)(const struct span *))
{
    struct stretch stretch = {.from = from, .to = to, .hold = -1};

    for (int64_t i = from; i < to; i++) {
        const struct span *span = span_at(pairing, i);
        double value = figure(span);

        if (span->phase && !stretch.phase)
            stretch.phase = phases_find(pairing->phases, span->phase);
        if (span->role > ROLE_TEST || isnan(value))
            continue;
        if (span->role == ROLE_HOLD) {
            stretch.hold = span->rung;
            stretch.held.sum += value * span->seconds;
            stretch.held.seconds += span->seconds;
        }
        if (span->rung == pairing->phases->ladder->top) {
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

static double rate_variance(const struct pairing *pairing)
{
    return pairing->phases->rate_noise.variance * MAX(pairing->misfit, 1.0);
}

void pairing_start(struct pairing *pairing, struct phases *phases, struct account *account)
{
    pairing->phases = phases;
    pairing->account = account;
    pairing->misfit = 1;
    noise_start(&pairing->power_noise);
}

/* The loss in a span that has no reference to be compared with. */
static struct estimate guess_loss(const struct pairing *pairing, const struct span *span)
{
    const struct ladder *ladder = pairing->phases->ladder;
    const struct phase *phase = phases_find(pairing->phases, span->phase);
    double half = span->seconds * ladder_worst_loss(ladder, span->rung) / 2;
    double doubt = phase ? span->seconds * curve_doubt(&phase->speed, span->rung, ladder->top) : 0;

    if (!phase || span->role == ROLE_UNKNOWN || 4 * doubt > half)
        return (struct estimate){.value = half, .below = half, .above = half};
    return (struct estimate){.value = span->seconds * (1 - exp(phase->speed.mean[span->rung])),
                             .leaning = doubt};
}

static struct estimate guess_saving(const struct pairing *pairing, const struct span *span)
{
    int top = pairing->phases->ladder->top;
    const struct phase *phase = phases_find(pairing->phases, span->phase);
    double joules = isnan(span->joules) ? pairing->watts * span->seconds : span->joules;
    double most = joules * ladder_worst_loss(pairing->phases->ladder, span->rung);

    if (!phase || span->role == ROLE_UNKNOWN)
        return (struct estimate){.below = most / 2, .above = most};

    double ratio = exp(phase->speed.mean[span->rung] - phase->power.mean[span->rung]);

    return (struct estimate){.value = joules * (ratio - 1),
                             .leaning = joules * ratio *
                                        hypot(curve_doubt(&phase->speed, span->rung, top),
                                              curve_doubt(&phase->power, span->rung, top))};
}

/* Returns whether the curves had to start again. */
static bool learn_speed(struct pairing *pairing, const struct stretch *stretch)
{
    struct phase *phase = stretch->phase;
    bool contradicted = false;

    curve_loosen(&phase->speed, WANDER * stretch->held.seconds);
    curve_loosen(&phase->power, WANDER * stretch->held.seconds);
    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(pairing, i);

        if (span->role != ROLE_TEST)
            continue;

        double measured = log(span->rate / mean_of(stretch->held));
        double variance =
            ratio_variance(rate_variance(pairing), span->seconds, stretch->held.seconds);
        double surprise =
            curve_surprise(&phase->speed, span->rung, stretch->hold, measured, variance);
        double square = MIN(surprise * surprise, 16.0) * MAX(pairing->misfit, 1.0);

        pairing->misfit += (square - pairing->misfit) / 100;
        phase->leaning += 0.2 * ((span->rung > stretch->hold ? 1 : -1) * surprise - phase->leaning);
        if (fabs(surprise) > CONTRADICTION_SIGMAS) {
            phase_start_curves(pairing->phases, phase);
            contradicted = true;
        } else if (fabs(phase->leaning) > MOST_LEANING) {
            curve_loosen(&phase->speed, UPSET);
            phase->leaning = 0;
        }
        curve_learn(&phase->speed, span->rung, stretch->hold, measured, variance);
    }
    return contradicted;
}

static struct estimate measure_loss(struct pairing *pairing, const struct stretch *stretch)
{
    double noise = rate_variance(pairing) * SLOT_S;
    /* The reciprocal of a noisy rate is too large on average, which would hide loss. */
    double full_rate = mean_of(stretch->reference) * (1 + noise / stretch->reference.seconds);
    struct estimate lost = {0};
    double compared_s = 0;
    double kept_s = 0;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        struct span *span = span_at(pairing, i);
        bool waited_in_hold = span->role == ROLE_WAITED && span->rung == stretch->hold;

        if (span->rung == pairing->phases->ladder->top)
            continue;
        if (span->role > ROLE_TEST && !waited_in_hold) {
            estimate_add(&lost, guess_loss(pairing, span));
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
            ratio_variance(rate_variance(pairing), compared_s, stretch->reference.seconds);
    return lost;
}

/* The work changed unseen, at some time between this reference slot and the last one. */
static void widen_for_contradiction(struct estimate *lost, double expected_s)
{
    double gap = lost->value - expected_s;

    lost->variance += gap * gap / 2;
}

bool pairing_close(struct pairing *pairing)
{
    if (pairing->open_from == pairing->count)
        return false;

    /* A change that the next hold would have shown may have begun in a trailing test. */
    for (int64_t i = pairing->count - 1;
         i >= pairing->open_from && span_at(pairing, i)->role != ROLE_HOLD; i--)
        if (span_at(pairing, i)->role == ROLE_TEST)
            span_at(pairing, i)->role = span_at(pairing, pairing->count - 1)->role == ROLE_WAITED
                                            ? ROLE_TEST
                                            : ROLE_UNKNOWN;

    struct stretch stretch = survey(pairing, pairing->open_from, pairing->count, rate_of);
    struct estimate guessed = {0};

    for (int64_t i = stretch.from; i < stretch.to; i++) {
        struct span *span = span_at(pairing, i);
        struct estimate guess = guess_loss(pairing, span);

        span->lost_s = guess.value;
        estimate_add(&guessed, guess);
    }

    struct estimate lost = is_paired(&stretch) ? measure_loss(pairing, &stretch) : guessed;
    bool contradicted = stretch.phase && stretch.held.seconds > 0 && learn_speed(pairing, &stretch);

    if (contradicted)
        widen_for_contradiction(&lost, guessed.value);
    estimate_add(&pairing->account->lost_s, lost);
    span_at(pairing, pairing->count - 1)->ends_stretch = true;
    pairing->open_from = pairing->count;
    return contradicted;
}

static void learn_power(struct pairing *pairing, const struct stretch *stretch)
{
    const struct span *last = NULL;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(pairing, i);

        if (isnan(watts_of(span)))
            continue;
        if (span->role == ROLE_TEST)
            curve_learn(&stretch->phase->power, span->rung, stretch->hold,
                        log(watts_of(span) / mean_of(stretch->held)),
                        ratio_variance(pairing->power_noise.variance, span->seconds,
                                       stretch->held.seconds));
        if (span->role != ROLE_HOLD)
            continue;
        if (last)
            noise_learn(&pairing->power_noise, log(watts_of(span) / watts_of(last)),
                        span->seconds / SLOT_S, last->seconds / SLOT_S);
        last = span;
    }
}

/* At the reference, the same work would have drawn its power for the time less the loss. */
static struct estimate measure_saving(const struct pairing *pairing, const struct stretch *stretch)
{
    struct estimate saved = {0};
    double compared_s = 0;

    for (int64_t i = stretch->from; i < stretch->to; i++) {
        const struct span *span = span_at(pairing, i);

        if (span->rung == pairing->phases->ladder->top || isnan(span->joules))
            continue;
        if (span->role > ROLE_TEST || !is_paired(stretch)) {
            estimate_add(&saved, guess_saving(pairing, span));
            continue;
        }
        saved.value += mean_of(stretch->reference) * (span->seconds - span->lost_s) - span->joules;
        compared_s += span->seconds;
    }
    if (compared_s > 0)
        saved.variance = pow(mean_of(stretch->reference) * compared_s, 2) *
                         ratio_variance(pairing->power_noise.variance + rate_variance(pairing),
                                        compared_s, stretch->reference.seconds);
    return saved;
}

/* Books the oldest closed stretch if it ends before the span `limit`. */
static bool book_energy(struct pairing *pairing, int64_t limit)
{
    int64_t last = pairing->energy_from;

    while (last < limit && !span_at(pairing, last)->ends_stretch)
        last++;
    if (last >= limit)
        return false;

    struct stretch stretch = survey(pairing, pairing->energy_from, last + 1, watts_of);

    if (stretch.phase && stretch.held.seconds > 0)
        learn_power(pairing, &stretch);
    estimate_add(&pairing->account->saved_j, measure_saving(pairing, &stretch));
    pairing->energy_from = last + 1;
    pairing->noted = MAX(pairing->noted, pairing->energy_from);
    return true;
}

void pairing_add(struct pairing *pairing, struct span span)
{
    if (pairing->count - pairing->open_from >= MOST_SPANS / 2)
        pairing_close(pairing);
    if (pairing->count - pairing->energy_from == MOST_SPANS)
        book_energy(pairing, pairing->open_from);
    span.joules = NAN;
    *span_at(pairing, pairing->count++) = span;
    pairing->account->watched_s += span.seconds;
}

/* Whether the span's rate lies between what the two phases do at its state. */
static bool lies_between(const struct pairing *pairing, const struct span *span,
                         const struct phase *one, const struct phase *other)
{
    double a = one->log_rate + one->speed.mean[span->rung];
    double b = other->log_rate + other->speed.mean[span->rung];
    double slack = 3 * sqrt(ratio_variance(rate_variance(pairing), span->seconds, 2 * SLOT_S));

    return one->signal == other->signal &&
           fabs(log(span->rate) - (a + b) / 2) <= fabs(a - b) / 2 + slack;
}

void pairing_bridge(struct pairing *pairing, struct phase *next)
{
    int64_t at = pairing->count - 1;

    /* It takes two samples at the reference to know a phase. After more, there was a third. */
    if (at < 2 || !span_at(pairing, at - 2)->ends_stretch ||
        span_at(pairing, at - 2)->role != ROLE_UNKNOWN)
        return;

    struct span span = *span_at(pairing, at - 2);
    struct estimate booked = guess_loss(pairing, &span);
    const struct phase *last = phases_find(pairing->phases, span.phase);

    /* If nothing changed at the reference, it may be the clock that now matters more. */
    if (last == next && span.rung != next->speed.top)
        curve_loosen(&next->speed, UPSET);
    if (!last || last == next || !lies_between(pairing, &span, last, next))
        return;
    span.role = ROLE_WAITED;

    struct estimate before = guess_loss(pairing, &span);

    span.phase = next->id;

    struct estimate after = guess_loss(pairing, &span);
    double gap = after.value - before.value;

    estimate_add(&pairing->account->lost_s,
                 (struct estimate){.value = (before.value + after.value) / 2 - booked.value,
                                   .variance = gap * gap / 8,
                                   .leaning = (before.leaning + after.leaning) / 2,
                                   .below = MAX(before.below, after.below) - booked.below,
                                   .above = MAX(before.above, after.above) - booked.above});
}

void pairing_note_energy(struct pairing *pairing, int64_t from, int64_t to, double joules)
{
    if (!(joules >= 0 && isfinite(joules)) || to <= from)
        return;
    for (; pairing->noted < pairing->count; pairing->noted++) {
        struct span *span = span_at(pairing, pairing->noted);

        if (span->to > to)
            break;
        if (span->to == to) {
            span->joules = joules;
            pairing->watts = joules / span->seconds;
            pairing->metered |= joules > 0;
        }
    }
    while (book_energy(pairing, MIN(pairing->noted, pairing->open_from)))
        continue;
}

struct account pairing_outlook(const struct pairing *pairing)
{
    struct account account = *pairing->account;

    for (int64_t i = pairing->energy_from; i < pairing->count; i++) {
        const struct span *span = span_at(pairing, i);

        if (i >= pairing->open_from)
            estimate_add(&account.lost_s, guess_loss(pairing, span));
        estimate_add(&account.saved_j, guess_saving(pairing, span));
    }
    return account;
}
