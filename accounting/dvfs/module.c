#include "accounting/dvfs/module.h"

#include "accounting/node/jobs.h"
#include "common/file.h"
#include "common/log.h"
#include "common/util.h"
#include "controller/actuators/journal.h"
#include "controller/policy/evidence.h"

#include <errno.h>
#include <stdlib.h>

/* The kernel lifts the last job's cap a moment after it is asked to, and a throttle may pass. */
#define RETRY_FOR MINUTE

void steering_init(struct steering *steering)
{
    *steering = (struct steering){
        .request = json_object(), .evidence = json_object(), .counted = json_object()};
}

static void close_counters(struct steering *steering)
{
    if (steering->pmu)
        pmu_close(steering->pmu);
    steering->pmu = NULL;
}

void steering_clear(struct steering *steering)
{
    job_control_close(steering->job_control);
    close_counters(steering);
    json_decref(steering->request);
    json_decref(steering->evidence);
    json_decref(steering->counted);
}

static json_t *all_evidence(const struct steering *steering)
{
    json_t *evidence = json_deep_copy(steering->evidence);

    if (steering->job_control) {
        json_t *latest = job_control_evidence(steering->job_control);

        evidence_append(evidence, latest);
        json_decref(latest);
    }
    return evidence;
}

json_t *steering_report(const struct steering *steering)
{
    if (!jhas(steering->request, "mode"))
        return NULL;

    json_t *report = all_evidence(steering);

    json_object_update(report, steering->request);
    if (!jget_bool(report, "applied") && !jhas(report, "reason"))
        jset_text(report, "reason", "it ran no step on this node");
    return report;
}

json_t *steering_save(const struct steering *steering)
{
    return json_pack("{sO so sO}", "request", steering->request, "evidence", all_evidence(steering),
                     "counted", steering->counted);
}

void steering_restore(struct steering *steering, const json_t *saved)
{
    json_object_update(steering->request, json_object_get(saved, "request"));
    json_object_update(steering->evidence, json_object_get(saved, "evidence"));
    json_object_update(steering->counted, json_object_get(saved, "counted"));
}

static void refuse(struct steering *steering, const char *reason)
{
    jset_bool(steering->request, "refused", true);
    jset_text(steering->evidence, "reason", reason);
}

static bool may_steer(const struct steering *steering)
{
    return jhas(steering->request, "mode") && !jget_bool(steering->request, "refused");
}

void steering_take_request(struct job *job, const struct hook_event *start)
{
    struct steering *steering = &job->steering;

    steering->settled = false;
    jset_bool(steering->request, "counters", hook_event_int(start, "counters", 0));
    if (!hook_event_get(start, "dvfs") || job->held->unbilled)
        return;
    jset_text(steering->request, "mode", hook_event_get(start, "dvfs"));
    json_object_set_new(steering->request, "keep",
                        json_real((double)hook_event_int(start, "keep_ppm", 1000000) / 1e6));
    jset_bool(steering->request, "overhead", hook_event_int(start, "overhead", 0));
    if (hook_event_int(start, "deadline_s", 0) > 0)
        jset_int(steering->request, "deadline_s", hook_event_int(start, "deadline_s", 0));
    if (hook_event_int(start, "dvfs_forbidden", 0))
        refuse(steering, "the site does not allow it in this partition");
    else if (!jget_bool(steering->request, "counters"))
        refuse(steering, "it needs the performance counters, which are switched off");
}

bool steering_wants_deadline(const struct job *job)
{
    return may_steer(&job->steering) && !jhas(job->steering.request, "deadline_s");
}

static const char *journal_of(const struct job *job, char name[16])
{
    format_into(name, 16, "%u", (unsigned)jget_int(job->identity, "job_id"));
    return name;
}

void steering_give_way(struct job *job)
{
    static const char reason[] = "a step set its own frequency with --cpu-freq";

    if (job->steering.job_control)
        job_control_stop(job->steering.job_control, reason, true);
    if (may_steer(&job->steering))
        refuse(&job->steering, reason);
}

void steering_take_back(struct jobs *jobs, struct job *job)
{
    struct errmsg err;
    char name[16];

    if (jobs->helm.config &&
        journal_restore(jobs->helm.config->run_dir, journal_of(job, name), &err) < 0)
        log_error("restoring CPU frequencies: %s", err.text);
}

static void count(struct job *job, int64_t now, bool is_its_own)
{
    struct steering *steering = &job->steering;
    const struct pmu_counts before = steering->counts;
    struct series *cycles = &job->held->cycles;

    pmu_read(steering->pmu, now, &steering->counts);
    if (job->tracking.job_phases)
        gauges_note_counts(job->tracking.job_phases, now, &before, &steering->counts, is_its_own);
    for (int i = 0; is_its_own && i < PMU_EVENT_COUNT; i++) {
        double sum = jget_number(steering->counted, pmu_event_names[i]);

        if (steering->counts.known[i])
            json_object_set_new(steering->counted, pmu_event_names[i],
                                json_real(sum + steering->counts.value[i] - before.value[i]));
    }
    series_add(cycles, now,
               series_at(cycles, NEVER) +
                   (int64_t)((steering->counts.value[PMU_CYCLES] - before.value[PMU_CYCLES]) / 1e3),
               !is_its_own || !before.known[PMU_CYCLES]);
}

static bool shares_cores(const struct jobs *jobs, const struct job *job)
{
    const struct job *other;

    TAILQ_FOREACH (other, &jobs->all, link) {
        if (other != job && job_is_running(other) && !ledger_job_paused(other->held, NEVER) &&
            (idset_meets(&other->held->cores, &job->held->cores) ||
             ledger_job_fills_node(jobs->ledger, job->held)))
            return true;
    }
    return false;
}

static bool has_its_cores(const struct jobs *jobs, const struct job *job)
{
    return !ledger_job_paused(job->held, NEVER) && !shares_cores(jobs, job);
}

void steering_stop(struct job *job)
{
    if (job->steering.job_control)
        job_control_stop(job->steering.job_control, NULL, false);
    if (job->steering.pmu && job->held)
        count(job, mono_us(), !job->steering.counts_cpus || !ledger_job_paused(job->held, NEVER));
    close_counters(&job->steering);
    job->steering.settled = true;
}

/* Returns whether the job is confined to the CPUs found, or has all of them. */
static bool find_cpus(const struct jobs *jobs, struct job *job, const struct step_cgroup *cgroup)
{
    char list[8192];

    file_read(cgroup->cpus, list, sizeof list);
    idset_parse(&job->steering.cpus, list);
    if (idset_count(&job->steering.cpus) > 0)
        return true;
    cpufreq_online_cpus(jobs->helm.config->sys_root, &job->steering.cpus);
    return ledger_job_fills_node(jobs->ledger, job->held);
}

/* The components of a heterogeneous job have ids of their own, but wait for each other. A node is
 * told only the size of its own, and up to a thousand nodes the policy needs no more. */
struct grid steering_grid(const struct job *job)
{
    int nodes = (int)jget_int(job->identity, "nnodes");
    int64_t leader = jget_int(job->facts, "het_job_id");

    return leader > 0 ? (struct grid){nodes + 1, (uint64_t)leader}
                      : (struct grid){nodes, (uint64_t)jget_int(job->identity, "job_id")};
}

static void open_job_control(struct jobs *jobs, struct job *job, int64_t now)
{
    struct steering *steering = &job->steering;
    char name[16];
    struct errmsg err;
    const struct grid grid = steering_grid(job);
    const struct job_control_setup setup = {
        .config = jobs->helm.config,
        .ledger = jobs->ledger,
        .job = job->held,
        .pmu = steering->pmu,
        .cpus = &steering->cpus,
        .memory = &jobs->helm.memory,
        .journal = journal_of(job, name),
        .keep = jget_number(steering->request, "keep"),
        .dry_run = jtext_is(steering->request, "mode", "dry-run"),
        .nodes = grid.nodes,
        .seed = grid.seed,
    };

    steering->job_control = job_control_open(&setup, &err);
    if (steering->job_control)
        return;
    if (errno != EAGAIN || now > steering->retry_until)
        refuse(steering, err.text);
    else
        jset_text(steering->evidence, "reason", err.text);
}

void steering_note_step(struct job *job, const struct step_cgroup *cgroup)
{
    struct steering *steering = &job->steering;

    if (steering->pmu && !steering->counts_cpus && cgroup->job_inode != steering->cgroup_inode)
        steering->settled = false;
}

/* The newest running step that has a cgroup. The extern step serves only if it is alone. */
static const struct step *step_to_settle_on(const struct job *job)
{
    const struct step *best = NULL;
    const struct step *step;

    TAILQ_FOREACH (step, &job->steps, link) {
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
    struct steering *steering = &job->steering;

    count(job, now, false);
    if (!step || !step->probe.cgroup.job[0] ||
        pmu_follow(steering->pmu, step->probe.cgroup.job) < 0)
        return;
    steering->cgroup_inode = step->probe.cgroup.job_inode;
    steering->settled = true;
}

/* A job's steps tell where its CPUs are. */
static void settle(struct jobs *jobs, struct job *job, int64_t now)
{
    static const char unconfined[] =
        "it shares its node, and Slurm does not confine it to its cores";
    struct steering *steering = &job->steering;
    const struct step *step = step_to_settle_on(job);
    struct errmsg err = {""};

    if (steering->pmu) {
        follow_cgroup(job, step, now);
        return;
    }
    if (!step)
        return;
    steering->settled = true;
    steering->retry_until = now + RETRY_FOR;
    if (!jget_bool(steering->request, "counters") || job->held->unbilled)
        return;

    const struct step_cgroup *cgroup = &step->probe.cgroup;
    bool confined = find_cpus(jobs, job, cgroup);

    /* The extern step has no task, so it may not know of a cpuset that the next step shows. */
    if (!confined && !cgroup->job[0] && step->held->label == STEP_EXTERN) {
        steering->settled = false;
        return;
    }
    steering->counts_cpus = !cgroup->job[0];
    steering->cgroup_inode = cgroup->job_inode;
    if (confined || !steering->counts_cpus)
        steering->pmu = job_control_open_counters(jobs->helm.root_fd, &steering->cpus,
                                                  steering->counts_cpus ? NULL : cgroup->job, &err);
    if (steering->pmu)
        count(job, now, false);
    if (may_steer(steering) && (!confined || !steering->pmu))
        refuse(steering, confined ? err.text : unconfined);
}

void steering_guard(struct jobs *jobs)
{
    const struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->steering.job_control && job_is_running(job))
            job_control_hold(job->steering.job_control, !has_its_cores(jobs, job));
    }
}

void steering_sample(struct jobs *jobs, int64_t now, int64_t wall_offset, bool counts)
{
    struct job *job;

    if (!jobs->helm.config)
        return;
    steering_guard(jobs);
    TAILQ_FOREACH (job, &jobs->all, link) {
        struct steering *steering = &job->steering;

        if (!job_is_running(job))
            continue;
        if (!steering->settled)
            settle(jobs, job, now);
        else if (steering->pmu && counts)
            count(job, now, !steering->counts_cpus || has_its_cores(jobs, job));
        if (steering->pmu && !steering->job_control && may_steer(steering) &&
            has_its_cores(jobs, job))
            open_job_control(jobs, job, now);
        if (!steering->job_control)
            continue;
        if (jhas(steering->request, "deadline_s"))
            job_control_set_deadline(steering->job_control,
                                     jget_int(steering->request, "deadline_s") * SECOND);
        job_control_step(steering->job_control, now, wall_offset);
    }
}

static int64_t earliest(const struct jobs *jobs, int64_t (*time_of)(const struct job_control *))
{
    const struct job *job;
    int64_t first = NEVER;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->steering.job_control && job->held)
            first = MIN(first, time_of(job->steering.job_control));
    }
    return first;
}

int64_t steering_due(const struct jobs *jobs)
{
    return earliest(jobs, job_control_due);
}

int64_t steering_boundary(const struct jobs *jobs)
{
    return earliest(jobs, job_control_boundary);
}

void steering_note_closed(struct jobs *jobs)
{
    const struct job *job;

    TAILQ_FOREACH (job, &jobs->all, link) {
        if (job->steering.job_control && job->held)
            job_control_note_closed(job->steering.job_control);
    }
}
