/* accept_perf.c - record how much a user's counters run, alone and beside those of a job */
#include "accounting/cli/doctor/accept_trial.h"

#include "accounting/cli/shared/sensor_facts.h"
#include "accounting/sensors/perf/pmu.h"
#include "common/util.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

/* Counts one process of the load. `pmu` may be NULL, and is read as often as the collector would.
 */
static int count_task(struct trial *trial, struct pmu *pmu, int64_t time, double *shares,
                      struct errmsg *err)
{
    struct pmu_counts counts;
    struct pmu_task task;
    int result = 0;

    if (pmu)
        pmu_read(pmu, mono_us(), &counts);
    pmu_task_open(&task, trial->spinners.group);
    for (int64_t left = time; left > 0 && result == 0; left -= trial->config->sample_interval) {
        result = trial_wait(trial, MIN(left, trial->config->sample_interval), err);
        if (pmu)
            pmu_read(pmu, mono_us(), &counts);
    }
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

static void record_shares(json_t *record, const double *alone, const double *beside)
{
    json_t *events = json_array();

    for (int i = 0; i < PMU_TASK_EVENTS; i++) {
        json_t *event = json_pack("{ss}", "name", pmu_task_names[i]);

        set_figure(event, "alone", alone[i]);
        set_figure(event, "beside", beside[i]);
        json_array_append_new(events, event);
    }
    json_object_set_new(record, "events", events);
}

int trial_perf(struct trial *trial, int64_t time, struct errmsg *err)
{
    json_t *record = json_pack("{sb}", "wanted", trial->config->counters);
    double alone[PMU_TASK_EVENTS], beside[PMU_TASK_EVENTS];
    struct pmu_counts counts;
    struct errmsg why;

    json_object_set_new(trial->record, "perf", record);
    if (!trial->config->counters)
        return 0;
    if (count_task(trial, NULL, time / 3, alone, err) < 0)
        return -1;

    struct pmu *pmu = pmu_open_on(trial->node->sensors.root_fd, &trial->cpus, NULL, &why);

    if (!pmu) {
        jset_bool(record, "denied", (errno == EACCES || errno == EPERM) && geteuid() != 0);
        jset_text(record, "reason", why.text);
        return 0;
    }

    int result = count_task(trial, pmu, time * 2 / 3, beside, err);

    pmu_read(pmu, mono_us(), &counts);
    pmu_close(pmu);
    record_counts(record, &counts);
    record_shares(record, alone, beside);
    return result;
}
