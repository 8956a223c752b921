/* accept_perf.c - record how much a user's counters run, alone and beside those of a job */
#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/sensors/perf/pmu.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

/* Counts one process of the load. `pmu` may be NULL, and takes its turns as in the collector.
 * Stores whether the collector would have noticed these counters. */
static int count_task(struct trial *trial, struct pmu *pmu, int64_t time, double *shares,
                      bool *is_noticed, struct errmsg *err)
{
    int64_t end = mono_us() + time;
    struct pmu_task task;
    int result = 0;

    pmu_task_open(&task, trial->spinners.group);
    for (int64_t now; result == 0 && (now = mono_us()) < end;)
        result = trial_wait(trial, MIN(pmu ? pmu_take_turns(pmu, now) : NEVER, end) - now, err);
    if (is_noticed)
        *is_noticed = pmu_is_used_by(getpid(), &(int){0});
    pmu_task_close(&task, shares);
    return result;
}

static void record_counts(json_t *record, const struct pmu_counts *counts)
{
    json_t *totals = json_object();

    for (int event = 0; event <= PMU_FLOPS; event++)
        set_figure(totals, pmu_event_names[event],
                   counts->known[event] ? round(counts->value[event]) : NAN);
    json_object_set_new(record, "counts", totals);
}

static void record_shares(json_t *record, const double *alone, const double *beside,
                          const double *yielding)
{
    json_t *events = json_array();

    for (int i = 0; i < PMU_TASK_EVENTS; i++) {
        json_t *event = json_pack("{ss}", "name", pmu_task_names[i]);

        set_figure(event, "alone", alone[i]);
        set_figure(event, "beside", beside[i]);
        set_figure(event, "yielding", yielding[i]);
        json_array_append_new(events, event);
    }
    json_object_set_new(record, "events", events);
}

int trial_perf(struct trial *trial, int64_t time, struct errmsg *err)
{
    json_t *record = json_pack("{sb}", "wanted", trial->config->counters);
    double alone[PMU_TASK_EVENTS], beside[PMU_TASK_EVENTS], yielding[PMU_TASK_EVENTS];
    bool is_noticed;
    struct pmu_counts counts;
    struct errmsg why;

    json_object_set_new(trial->record, "perf", record);
    if (!trial->config->counters)
        return 0;
    if (count_task(trial, NULL, time / 5, alone, &is_noticed, err) < 0)
        return -1;

    struct pmu *pmu =
        pmu_open_on(trial->node->sensors.root_fd, &trial->cpus, NULL, PMU_NEED_CYCLES, &why);

    if (!pmu) {
        jset_bool(record, "denied", (errno == EACCES || errno == EPERM) && geteuid() != 0);
        jset_text(record, "reason", why.text);
        return 0;
    }

    int result = count_task(trial, pmu, time * 2 / 5, beside, NULL, err);

    pmu_read(pmu, mono_us(), &counts);
    pmu_set_need(pmu, is_noticed ? PMU_NEED_NOTHING : PMU_NEED_CYCLES, mono_us());
    if (result == 0)
        result = count_task(trial, pmu, time * 2 / 5, yielding, NULL, err);
    pmu_close(pmu);
    if (result < 0)
        return -1;
    record_counts(record, &counts);
    record_shares(record, alone, beside, yielding);
    jset_bool(record, "noticed", is_noticed);
    return 0;
}
