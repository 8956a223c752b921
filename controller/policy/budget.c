#include "controller/policy/budget.h"

#include "common/util.h"

#include <math.h>

/* The job may end at any moment, so the bound has to hold at all of them, not just at one. */
#define SAFE_SIGMAS 4.0
#define COVER_SIGMAS 2.0
/* A few standard deviations of one slot's loss, which is much in a job's first seconds. */
#define SLOT_ERROR_S 0.02
/* On a busy node a limit is written late, which draws out a probe unseen. */
#define LATENESS_S 0.04
#define WIDEST_INTERVAL 0.008
/* A noisier job could keep that width only by running at full speed for much of its time. */
#define ROUGH_FROM 0.06
#define SHARP_FROM_S 1800.0

void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->value += part.value;
    sum->variance += part.variance;
    sum->leaning += part.leaning;
    sum->below += part.below;
    sum->above += part.above;
}

static double deviation(const struct estimate *estimate)
{
    return sqrt(estimate->variance + estimate->leaning * estimate->leaning);
}

double estimate_low(const struct estimate *estimate, double sigmas)
{
    return estimate->value - estimate->below - sigmas * deviation(estimate);
}

double estimate_high(const struct estimate *estimate, double sigmas)
{
    return estimate->value + estimate->above + sigmas * deviation(estimate);
}

static double balance_at(const struct budget *budget, double sigmas)
{
    double kept = 1 - budget->share;
    double tolerated = TOLERANCE * kept * kept * budget->watched_s;
    double spent =
        MAX(estimate_high(&budget->lost_s, sigmas) - tolerated, estimate_high(&budget->lost_s, 0));

    /* A job that seems to gain from a lower clock earns nothing by that. */
    return budget->share * budget->watched_s - MAX(spent, 0.0);
}

double budget_balance(const struct budget *budget)
{
    return balance_at(budget, SAFE_SIGMAS);
}

double budget_cover(const struct budget *budget)
{
    double cover_s = balance_at(budget, COVER_SIGMAS) - SLOT_ERROR_S - LATENESS_S;

    if (budget_is_vague(budget))
        return 0;
    /* Overdrawn by the strict bound, it dares less, and soon nothing. */
    return cover_s + 4 * MIN(budget_balance(budget), 0.0);
}

double budget_margin_growth(const struct budget *budget, double variance_rate)
{
    /* The margin goes as a root, so its slope is taken over as long again as the job has run. */
    double ahead_s = MAX(budget->watched_s, 10.0);
    double now = deviation(&budget->lost_s);

    return SAFE_SIGMAS * (sqrt(now * now + variance_rate * ahead_s) - now) / ahead_s - TOLERANCE;
}

bool budget_is_vague(const struct budget *budget)
{
    return estimate_high(&budget->lost_s, INTERVAL_SIGMAS) -
               estimate_low(&budget->lost_s, INTERVAL_SIGMAS) >
           WIDEST_INTERVAL * fmax(pow(budget->noise / ROUGH_FROM, 2), 1) *
               MAX(budget->watched_s, SHARP_FROM_S);
}

bool budget_stays_sharp(const struct budget *budget, double variance_rate)
{
    struct budget later = *budget;

    later.watched_s = MAX(1.25 * budget->watched_s, SHARP_FROM_S);
    later.lost_s.variance += variance_rate * (later.watched_s - budget->watched_s);
    return !budget_is_vague(&later);
}
