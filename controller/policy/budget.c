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

static double balance_at(const struct account *account, double sigmas)
{
    double kept = 1 - account->share;
    double tolerated = TOLERANCE * kept * kept * account->watched_s;
    double spent = MAX(estimate_high(&account->lost_s, sigmas) - tolerated,
                       estimate_high(&account->lost_s, 0));

    /* A job that seems to gain from a lower clock earns nothing by that. */
    return account->share * account->watched_s - MAX(spent, 0.0);
}

double account_balance(const struct account *account)
{
    return balance_at(account, SAFE_SIGMAS);
}

double account_cover(const struct account *account)
{
    double cover_s = balance_at(account, COVER_SIGMAS) - SLOT_ERROR_S - LATENESS_S;

    if (account_is_vague(account))
        return 0;
    /* Overdrawn by the strict bound, it dares less, and soon nothing. */
    return cover_s + 4 * MIN(account_balance(account), 0.0);
}

double account_margin_growth(const struct account *account, double variance_rate)
{
    /* The margin goes as a root, so its slope is taken over as long again as the job has run. */
    double ahead_s = MAX(account->watched_s, 10.0);
    double now = deviation(&account->lost_s);

    return SAFE_SIGMAS * (sqrt(now * now + variance_rate * ahead_s) - now) / ahead_s - TOLERANCE;
}

bool account_is_vague(const struct account *account)
{
    return estimate_high(&account->lost_s, INTERVAL_SIGMAS) -
               estimate_low(&account->lost_s, INTERVAL_SIGMAS) >
           WIDEST_INTERVAL * MAX(account->watched_s, SHARP_FROM_S);
}

bool account_stays_sharp(const struct account *account, double variance_rate)
{
    struct account later = *account;

    later.watched_s = MAX(1.25 * account->watched_s, SHARP_FROM_S);
    later.lost_s.variance += variance_rate * (later.watched_s - account->watched_s);
    return !account_is_vague(&later);
}
