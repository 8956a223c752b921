#include "controller/policy/settling.h"

#include "common/clock.h"
#include "common/util.h"
#include "controller/policy/guards.h"

#include <math.h>

/* Until a change has been timed. */
#define ASSUMED_DELAY_S 0.06
/* A core may also halt for a moment, which its clock does not show. */
#define SHORTEST_S 0.005
#define LONGEST_S 0.14
/* A smaller step of the clock is lost in its noise. */
#define LEAST_STEP 0.03
/* A step of this share counts as one measurement, and so many are remembered. */
#define FULL_STEP 0.2
#define MOST_WEIGHT 20.0

void settling_start(struct settling *settling)
{
    *settling = (struct settling){.delay_s = ASSUMED_DELAY_S, .weight = 0.25, .last_khz = NAN};
}

int64_t settling_time(const struct settling *settling)
{
    double seconds = settling->delay_s + 2 * settling->spread_s + SHORTEST_S;

    return (int64_t)(MIN(seconds, LONGEST_S) * SECOND);
}

bool settling_is_too_slow(const struct settling *settling)
{
    return settling->weight >= 4 && settling->delay_s > LONGEST_S;
}

static void learn(struct settling *settling, double seen_s, double weight)
{
    double miss_s = settling->weight < 1 ? 0 : fabs(seen_s - settling->delay_s);

    settling->weight = MIN(settling->weight + weight, MOST_WEIGHT);
    settling->delay_s += (seen_s - settling->delay_s) * weight / settling->weight;
    settling->spread_s += (miss_s - settling->spread_s) * weight / settling->weight;
}

void settling_note(struct settling *settling, const struct policy_sample *first, double first_s,
                   const struct policy_sample *settled, double expected_khz)
{
    double old_khz = settling->last_khz;
    double new_khz = settling->last_khz = delivered_khz(settled);
    double step = fabs(new_khz / old_khz - 1);
    double expected_step = fabs(expected_khz / old_khz - 1);
    double at_old = (delivered_khz(first) - new_khz) / (old_khz - new_khz);

    if (first_s == 0 || first_s > 2 * LONGEST_S)
        return;
    /* A change that a part does not show at all came at some time after that part. */
    if (expected_step > 2 * LEAST_STEP && step < expected_step / 4)
        learn(settling, 2 * LONGEST_S, 1);
    else if (step >= LEAST_STEP && isfinite(at_old))
        learn(settling, first_s * (at_old > 0.97 ? 1.5 : MAX(at_old, 0.0)),
              MIN(pow(step / FULL_STEP, 2), 1.0));
}
