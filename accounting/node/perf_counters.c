#include "accounting/node/perf_counters.h"

#include "accounting/node/jobs.h"
#include "accounting/node/node.h"
#include "common/util.h"
#include "controller/actuators/cpufreq.h"

#include <unistd.h>

/* A look for a profiler takes a few microseconds for each descriptor, and is spaced to suit. */
#define LOOK_PERIOD SECOND
#define REST_FOR_A_DESCRIPTOR (MILLISECOND / 2)
/* A script may start one profiler after another. */
#define YIELD_FOR (10 * SECOND)

enum { MOST_LOOKED_AT = 40000 };

struct look {
    int descriptors;
    bool found;
};

static void look_at_process(const struct process *process, void *context)
{
    struct look *look = context;

    if (!look->found && look->descriptors < MOST_LOOKED_AT)
        look->found = pmu_is_used_by(process->pid, &look->descriptors);
}

static void look_for_profiler(struct jobs *jobs, struct job *job, int64_t now)
{
    struct perf_counters *counters = &job->counters;
    struct look look = {0};

    if (jobs->is_local)
        process_walk(&jobs->processes, now, getpid(), look_at_process, &look);
    for (EACH_LINKED(step, &job->steps)) {
        if (!jobs->is_local && step->held->end == NEVER)
            activity_walk(&step->probe, &jobs->processes, now, look_at_process, &look);
    }
    counters->look_at = now + MAX(LOOK_PERIOD, look.descriptors * REST_FOR_A_DESCRIPTOR);
    if (look.found)
        counters->yields_until = counters->look_at + YIELD_FOR;
}

/* Frequency control can make do with instructions, and the ledger with CPU time. */
static enum pmu_need need_of(const struct perf_counters *counters, int64_t now)
{
    if (now < counters->yields_until)
        return counters->steer ? PMU_NEED_CYCLES : PMU_NEED_NOTHING;
    return counters->steer ? PMU_NEED_PROGRESS : PMU_NEED_CYCLES;
}

static void count(struct job *job, int64_t now, bool are_its_own)
{
    struct perf_counters *counters = &job->counters;
    const struct pmu_counts before = counters->counts;
    const struct pmu_counts *after = &counters->counts;
    struct series *cycles = &job->held->cycles;

    pmu_read(counters->pmu, now, &counters->counts);
    counters->read_at = now;
    counters->are_its_own = are_its_own;
    for (int i = 0; are_its_own && i < PMU_EVENT_COUNT; i++) {
        counters->unrecorded.known[i] |= after->known[i];
        counters->unrecorded.is_sampled[i] |= before.is_sampled[i] || after->is_sampled[i];
        counters->unrecorded.value[i] += after->known[i] ? after->value[i] - before.value[i] : 0;
    }
    series_add(cycles, now,
               series_at(cycles, NEVER) +
                   (int64_t)((after->value[PMU_CYCLES] - before.value[PMU_CYCLES]) / 1e3),
               !are_its_own || !before.known[PMU_CYCLES] || before.is_sampled[PMU_CYCLES] ||
                   after->is_sampled[PMU_CYCLES]);
}

void perf_counters_finish(struct job *job, int64_t now)
{
    if (job->counters.pmu)
        count(job, now, !job->counters.counts_cpus || !ledger_job_paused(job->held, NEVER));
}

void perf_counters_close(struct perf_counters *counters)
{
    if (counters->pmu)
        pmu_close(counters->pmu);
    counters->pmu = NULL;
}

void perf_counters_note_step(struct job *job, const struct step *step)
{
    struct perf_counters *counters = &job->counters;

    if (counters->pmu && !counters->counts_cpus &&
        step->probe.cgroup.job_inode != counters->cgroup_inode)
        counters->is_settled = false;
}

/* The newest running step that has a cgroup. The extern step serves only if it is alone. */
static const struct step *step_to_count(const struct job *job)
{
    const struct step *best = NULL;

    for (EACH_LINKED(step, &job->steps)) {
        if (step->held->end == NEVER && (!best || best->held->label == STEP_EXTERN ||
                                         step->probe.cgroup.job[0] || step->probe.cgroup.cpus[0]))
            best = step;
    }
    return best;
}

/* Without a batch or extern step on the node, Slurm removes the job's cgroup between two steps.
 * What ran until the counters are on the new one is not known. */
static void follow_cgroup(struct job *job, const struct step *step, int64_t now)
{
    struct perf_counters *counters = &job->counters;

    count(job, now, false);
    if (!step || !step->probe.cgroup.job[0] ||
        pmu_follow(counters->pmu, step->probe.cgroup.job) < 0)
        return;
    counters->cgroup_inode = step->probe.cgroup.job_inode;
    counters->is_settled = true;
}

/* A job's steps tell where its CPUs are. */
static void open_counters(const struct node *node, struct job *job, const struct step *step,
                          int64_t now)
{
    struct perf_counters *counters = &job->counters;
    const struct step_cgroup *cgroup = &step->probe.cgroup;
    char list[8192];

    file_read(cgroup->cpus, list, sizeof list);
    idset_parse(&counters->cpus, list);
    counters->is_confined =
        idset_count(&counters->cpus) > 0 || ledger_job_fills_node(node->ledger, job->held);
    if (idset_count(&counters->cpus) == 0)
        cpufreq_online_cpus(node->config.sys_root, &counters->cpus);

    /* The extern step has no task, so it may not know of a cpuset that the next step shows. */
    if (!counters->is_confined && !cgroup->job[0] && step->held->label == STEP_EXTERN)
        return;
    counters->is_settled = true;
    counters->tried_at = now;
    counters->counts_cpus = !cgroup->job[0];
    counters->cgroup_inode = cgroup->job_inode;
    if (counters->is_confined || !counters->counts_cpus)
        counters->pmu = pmu_open_on(node->sensors.root_fd, &counters->cpus,
                                    counters->counts_cpus ? NULL : cgroup->job,
                                    need_of(counters, now), &counters->failure);
    if (counters->pmu)
        count(job, now, false);
}

void perf_counters_sample(struct jobs *jobs, const struct node *node, int64_t now, bool reads)
{
    for (EACH_LINKED(job, &jobs->all)) {
        struct perf_counters *counters = &job->counters;

        if (!job_is_running(job) || !counters->are_wanted || job->held->unbilled)
            continue;
        if (counters->is_settled) {
            if (!counters->pmu || !reads)
                continue;
            count(job, now, !counters->counts_cpus || job_has_its_cores(jobs, job));
            if (now >= counters->look_at)
                look_for_profiler(jobs, job, now);
            pmu_set_need(counters->pmu, need_of(counters, now), now);
        } else if (counters->pmu) {
            follow_cgroup(job, step_to_count(job), now);
        } else if (step_to_count(job)) {
            open_counters(node, job, step_to_count(job), now);
        }
    }
}

int64_t perf_counters_take_turns(struct jobs *jobs, int64_t now)
{
    int64_t due = NEVER;

    for (EACH_LINKED(job, &jobs->all)) {
        if (job->counters.pmu)
            due = MIN(due, pmu_take_turns(job->counters.pmu, now));
    }
    return due;
}

json_t *perf_counters_sampled(const struct perf_counters *counters)
{
    json_t *names = json_array();

    for (int i = 0; i < PMU_EVENT_COUNT; i++) {
        if (counters->unrecorded.known[i] && counters->unrecorded.is_sampled[i])
            json_array_append_new(names, json_string(pmu_event_names[i]));
    }
    return names;
}

json_t *perf_counters_save(const struct perf_counters *counters)
{
    json_t *saved = json_object();

    for (int i = 0; i < PMU_EVENT_COUNT; i++) {
        if (counters->unrecorded.known[i])
            jset_real(saved, pmu_event_names[i], counters->unrecorded.value[i]);
    }
    return saved;
}

void perf_counters_restore(struct perf_counters *counters, const json_t *saved)
{
    for (int i = 0; i < PMU_EVENT_COUNT; i++) {
        counters->unrecorded.known[i] = jhas(saved, pmu_event_names[i]);
        counters->unrecorded.value[i] = jget_number(saved, pmu_event_names[i]);
    }
}
