/* accept_clock.c - record the clock that loaded CPUs deliver while their limit goes down and up */
#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/sensors/perf/pmu.h"
#include "common/util.h"

#include <math.h>

#define SHORTEST_HOLD (200 * MILLISECOND)
#define LONGEST_HOLD (500 * MILLISECOND)
/* Of the delivered clock. The highest limits are out of reach when all cores are busy. */
#define LOW_SHARE 0.7

enum { LEAST_ROUNDS = 3, MOST_ROUNDS = 30 };

struct clock_test {
    struct trial *trial;
    struct pmu *pmu;
    struct pmu_counts counts;
    int64_t hold;
    json_t *record;
};

/* The mean clock of the busy CPUs since the last call, or NAN. */
static double read_mhz(struct clock_test *test)
{
    const struct pmu_counts before = test->counts;

    pmu_read(test->pmu, mono_us(), &test->counts);
    if (!test->counts.known[PMU_CYCLES] || test->counts.running_us <= before.running_us)
        return NAN;
    return (test->counts.value[PMU_CYCLES] - before.value[PMU_CYCLES]) /
           (test->counts.running_us - before.running_us);
}

/* Holds a limit, and reads the clock over each half of that time. Returns 1 if it was refused. */
static int change_to(struct clock_test *test, int khz, struct errmsg *err)
{
    struct errmsg refusal;

    read_mhz(test);

    int64_t start = mono_us();

    if (limits_set(test->trial->cpufreq, khz, &refusal) < 0) {
        jset_text(test->record, "refused", refusal.text);
        return 1;
    }
    if (trial_wait(test->trial, test->hold / 2, err) < 0)
        return -1;

    json_t *change = json_pack("{sI}", "early_us", (json_int_t)(mono_us() - start));

    json_array_append_new(json_object_get(test->record, "changes"), change);
    set_figure(change, "early_mhz", read_mhz(test));
    if (trial_wait(test->trial, test->hold / 2, err) < 0)
        return -1;
    set_figure(change, "late_mhz", read_mhz(test));
    return 0;
}

static int low_limit(const struct policy_setup *states, double full_mhz)
{
    int state = states->state_count - 2;

    while (state > 0 && states->khz[state] > LOW_SHARE * full_mhz * 1e3)
        state--;
    return states->khz[state];
}

static int alternate(struct clock_test *test, int64_t time, struct errmsg *err)
{
    const struct policy_setup *states = &test->trial->states;
    int64_t rounds = MIN(MAX(time / (2 * test->hold), LEAST_ROUNDS), MOST_ROUNDS);

    read_mhz(test);
    if (trial_wait(test->trial, test->hold, err) < 0)
        return -1;

    double full_mhz = read_mhz(test);
    const int limits[] = {low_limit(states, full_mhz), states->khz[states->state_count - 1]};
    int result = 0;

    if (!(full_mhz > 0)) {
        jset_text(test->record, "reason", "no cycles were counted under load");
        return 0;
    }
    set_figure(test->record, "full_mhz", full_mhz);
    set_figure(test->record, "limit_mhz", limits[0] / 1e3);
    json_object_set_new(test->record, "changes", json_array());
    for (int64_t i = 0; i < 2 * rounds && result == 0; i++)
        result = change_to(test, limits[i % 2], err);
    return MIN(result, 0);
}

int trial_clock(struct trial *trial, int64_t time, struct errmsg *err)
{
    struct clock_test test = {.trial = trial,
                              .hold = MIN(MAX(time / 20, SHORTEST_HOLD), LONGEST_HOLD),
                              .record = json_object()};
    struct errmsg why;

    json_object_set_new(trial->record, "clock", test.record);
    if (!trial->cpufreq) {
        jset_text(test.record, "no_control", trial->no_cpufreq.text);
        return 0;
    }
    test.pmu = pmu_open_on(trial->node->sensors.root_fd, &trial->cpus, NULL, PMU_NEED_CYCLES, &why);
    if (!test.pmu) {
        jset_text(test.record, "reason", why.text);
        return 0;
    }

    int result = alternate(&test, time, err);

    if (limits_restore(trial->cpufreq, &why) < 0)
        jset_text(test.record, "not_restored", why.text);
    pmu_close(test.pmu);
    return result;
}
