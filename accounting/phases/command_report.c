#include "accounting/phases/command_report.h"

#include "accounting/dvfs/job_control.h"
#include "accounting/phases/phase_rows.h"
#include "accounting/phases/work.h"
#include "common/util.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The load is booked no more often. */
#define SAMPLE_WIDTH (250 * MILLISECOND)
#define LISTEN_PERIOD (10 * MILLISECOND)
#define LISTEN_PERIOD_IF_QUIET (50 * MILLISECOND)

/* The command inherits no descriptor, and finds the pipe through /proc. */
void machine_phases_prepare(struct machine_phases *phases)
{
    int ends[2] = {-1, -1};
    char path[64];

    *phases = (struct machine_phases){.io.fd = -1};
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
        return;
    close(ends[1]);
    mark_pipe_adopt(&phases->pipe, ends[0]);
    format_into(path, sizeof path, "/proc/%d/fd/%d", getpid(), ends[0]);
    set_own_variables(MARKS_NAMES(MARKS_PATH_VARIABLE), path);
    set_own_variables(MARKS_NAMES(MARKS_FD_VARIABLE), NULL);
}

static void read_gauges(struct machine_phases *phases, int64_t now)
{
    const struct pmu_counts before = phases->counts;

    io_gauge_read(&phases->io, phases->job_phases, now);
    if (phases->pmu) {
        pmu_read(phases->pmu, now, &phases->counts);
        gauges_note_counts(phases->job_phases, now, &before, &phases->counts,
                           phases->counted_at > 0);
    }
    phases->counted_at = now;
}

void machine_phases_start(struct machine_phases *phases, struct measure *measure)
{
    struct node *node = measure->node;
    struct errmsg ignored; /* without counters there are fewer signals, and no CEI */
    struct idset cpus;

    phases->measure = measure;
    phases->job_phases = job_phases_create(node->ledger, measure->job, SAMPLE_WIDTH, NULL);
    measure->step->label = MARK_SCRIPT_STEP;
    io_gauge_open(&phases->io, node->sensors.root_fd, NULL);
    if (node->config.counters)
        gauges_want_pipes(node, measure->job);
    if (node->config.counters && !measure->job_control) {
        cpufreq_online_cpus(node->config.sys_root, &cpus);
        phases->pmu = job_control_open_counters(node->sensors.root_fd, &cpus, NULL, &ignored);
    }
    read_gauges(phases, measure->job->start);
}

static int64_t sample_due(struct machine_phases *phases)
{
    const struct measure *measure = phases->measure;

    return MIN(measure->sample_at,
               measure->interval ? NEVER
                                 : job_phases_sample_due(phases->job_phases, phases->sampled_at));
}

int64_t machine_phases_step(struct machine_phases *phases)
{
    struct measure *measure = phases->measure;
    int64_t now = mono_us();

    if (now >= phases->listen_at)
        phases->listen_at = now + (mark_pipe_drain(&phases->pipe, phases->job_phases, NEVER)
                                       ? LISTEN_PERIOD
                                       : LISTEN_PERIOD_IF_QUIET);
    if (now >= sample_due(phases)) {
        if (now - phases->counted_at >= SAMPLE_WIDTH)
            read_gauges(phases, now);
        measure->sample_at = MIN(measure->sample_at, now);
        measure_sample(measure);
        phases->sampled_at = now;
    }
    return MIN(sample_due(phases), phases->listen_at);
}

const struct tally *machine_phases_end(struct machine_phases *phases)
{
    mark_pipe_drain(&phases->pipe, phases->job_phases, NEVER);
    read_gauges(phases, mono_us());
    return measure_end(phases->measure);
}

static json_t *automatic_rows(const json_t *segments, const struct phase_view *view)
{
    json_t *all = json_array();
    const json_t *item;
    size_t index;

    json_array_foreach (segments, index, item)
        json_array_extend(all, json_object_get(item, "list"));

    json_t *rows = phase_rows_grouped(all, view);

    json_decref(all);
    return rows;
}

/* By the rule of the view sjoule.phases. */
static bool has_names(const json_t *totals)
{
    const json_t *unmarked = json_array_get(totals, 0);

    return json_array_size(totals) > 1 || jget_int(unmarked, "dropped") > 0 ||
           jget_number(unmarked, "work") > 0;
}

static json_t *report(const struct measure *measure, const json_t *lists)
{
    const struct tally *used = &measure->job->total;
    const json_t *totals = json_object_get(lists, "phases");
    double flops;
    const char *source = work_source(json_object_get(lists, "work"), used->span_us, &flops);
    const struct phase_view view = {
        .start = measure->job->start,
        .knows_flops = source && strcmp(source, "declared") != 0,
        .tiers = measure->node->config.cei_tiers[0] ? measure->node->config.cei_tiers : NULL,
    };
    double covered = (double)used->covered_us / (double)MAX(used->span_us, 1);
    double cei = source && covered >= 0.5 && tally_total(used) > 0
                     ? flops * covered / 1e3 / (double)tally_total(used)
                     : NAN;
    json_t *automatic = automatic_rows(json_object_get(lists, "stretches"), &view);

    return json_pack("{so so so? ss? so? ss?}", "phases",
                     has_names(totals) ? phase_rows_named(totals, &view) : json_copy(automatic),
                     "auto_phases", automatic, "flops", source ? json_real(flops) : NULL,
                     "flops_source", source, "cei_gflop_per_j", json_real(cei), "cei_tier",
                     cei_tier(cei, view.tiers));
}

json_t *machine_phases_finish(struct machine_phases *phases)
{
    json_t *result = NULL;

    if (phases->job_phases) {
        json_t *lists = job_phases_take(phases->job_phases, 0, MARK_SCRIPT_STEP);

        result = report(phases->measure, lists);
        json_decref(lists);
    }
    if (phases->pmu)
        pmu_close(phases->pmu);
    job_phases_destroy(phases->job_phases);
    io_gauge_close(&phases->io);
    mark_pipe_close(&phases->pipe);
    return result;
}
