#include "accounting/node/perf_counters.h"

#include "accounting/node/jobs.h"
#include "accounting/node/node.h"
#include "common/util.h"
#include "controller/actuators/cpufreq.h"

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
        counters->unrecorded.value[i] += after->known[i] ? after->value[i] - before.value[i] : 0;
    }
    series_add(cycles, now,
               series_at(cycles, NEVER) +
                   (int64_t)((after->value[PMU_CYCLES] - before.value[PMU_CYCLES]) / 1e3),
               !are_its_own || !before.known[PMU_CYCLES]);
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
                                    counters->counts_cpus ? NULL : cgroup->job, &counters->failure);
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
            if (counters->pmu && reads)
                count(job, now, !counters->counts_cpus || job_has_its_cores(jobs, job));
        } else if (counters->pmu) {
            follow_cgroup(job, step_to_count(job), now);
        } else if (step_to_count(job)) {
            open_counters(node, job, step_to_count(job), now);
        }
    }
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
