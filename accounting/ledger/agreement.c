#include "accounting/ledger/agreement.h"

#include "common/clock.h"
#include "common/util.h"

#define SHORTEST_SPAN (750 * MILLISECOND)
#define LONGEST_SPAN MINUTE
/* Working counters are within 3% of their power readings, and both may come in whole units. */
#define TOLERANCE 1.25
#define SLACK_W 5.0
#define STEADY_SPREAD 1.2

/* A counter that has never agreed is judged before the ledger books its first seconds. */
enum { FIRST_SPANS = 2, SPANS_TO_DOUBT = 60, SPANS_TO_TRUST = 10 };

static bool is_outside(double watts, double least_w, double most_w)
{
    return watts > TOLERANCE * most_w + SLACK_W || watts < least_w / TOLERANCE - SLACK_W;
}

/* A reading that stays exactly the same while the counter's pace changes is the one at fault. */
static bool reading_is_stuck(struct agreement *agreement, double counter_w)
{
    if (agreement->most_w != agreement->same_w || agreement->least_w != agreement->same_w) {
        agreement->same_w = agreement->most_w;
        agreement->first_counter_w = counter_w;
        agreement->is_stuck = false;
    }
    agreement->is_stuck |=
        is_outside(counter_w, agreement->first_counter_w, agreement->first_counter_w);
    return agreement->is_stuck;
}

static void judge(struct agreement *agreement, double counter_w)
{
    bool disagrees = !reading_is_stuck(agreement, counter_w) &&
                     is_outside(counter_w, agreement->least_w, agreement->most_w);
    int needed = agreement->disagrees    ? SPANS_TO_TRUST
                 : agreement->has_agreed ? SPANS_TO_DOUBT
                                         : FIRST_SPANS;

    agreement->contrary = disagrees == agreement->disagrees ? 0 : agreement->contrary + 1;
    agreement->has_agreed |= !disagrees && !agreement->disagrees;
    if (agreement->contrary < needed)
        return;
    agreement->contrary = 0;
    agreement->disagrees = disagrees;
    agreement->counter_w = counter_w;
    agreement->reading_w = (agreement->least_w + agreement->most_w) / 2;
}

void agreement_note(struct agreement *agreement, const struct series *energy, double watts,
                    bool is_steady)
{
    const struct point *last = series_last(energy);

    if (!last)
        return;

    int64_t span = last->at - agreement->from.at;
    bool is_whole = agreement->most_w > 0 && !last->after_gap && !last->integrated &&
                    span <= LONGEST_SPAN && is_steady;

    agreement->least_w = MIN(agreement->least_w, watts);
    agreement->most_w = MAX(agreement->most_w, watts);
    if (is_whole && span < SHORTEST_SPAN)
        return;
    if (is_whole && agreement->most_w <= STEADY_SPREAD * agreement->least_w + SLACK_W)
        judge(agreement, (double)(last->value - agreement->from.value) / (double)span);
    else
        agreement->contrary = 0;
    agreement->from = *last;
    agreement->least_w = agreement->most_w = watts;
}
