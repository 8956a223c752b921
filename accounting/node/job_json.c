/* job_json.c - the node's jobs as records and the saved state have them. Both are stored formats.
 */
#include "accounting/node/jobs.h"

#include "accounting/ledger/progress.h"
#include "accounting/ledger/snapshot.h"
#include "common/util.h"

/* Where the saved state has a job's counters and its time limit. Modules may add to that object. */
#define COUNTERS_KEY "steering"

const struct struct_member job_span_members[] = {MEMBERS(job_span, start_us, until_us, ended, lost),
                                                 {0}};

static const struct struct_member own_fact_members[] = {
    MEMBERS(job, last_step_end_us, has_flags, asked), {0}};

static const struct struct_member request_members[] = {
    MEMBER_AS(job, counters.are_wanted, "counters"), MEMBERS(job, deadline_s), {0}};

static const struct struct_member job_members[] = {MEMBERS(job, facts_changed, wall_offset,
                                                           node_index, rest_step, adopted_at,
                                                           freeze_delay, ask_at, lacks_facts),
                                                   MEMBERS(job, failed_asks, may_share_gpus),
                                                   {0}};

static const struct struct_member step_members[] = {
    MEMBERS(step_facts, step, nnodes, cpus, status, name, cpu_freq), {0}};

json_t *job_identity_json(const struct job *job)
{
    return struct_save(job_span_members, &job->span,
                       struct_save(job_identity_members, &job->identity, json_object()));
}

json_t *job_facts_json(const struct job *job)
{
    return struct_save(own_fact_members, job,
                       struct_save(job_fact_members, &job->facts, json_object()));
}

json_t *step_facts_json(const struct step *step)
{
    return struct_save(step_members, &step->facts, json_object());
}

void job_record(struct jobs *jobs, struct job *job, json_t *lists)
{
    json_auto_t *counted = perf_counters_save(&job->counters);

    if (json_object_size(counted) > 0)
        jset_pack(lists, "counters", "[{sO so}]", "counted", counted, "sampled",
                  perf_counters_sampled(&job->counters));
    CALL_MODULES(&jobs->modules, record_job, job, lists);
    job->counters.unrecorded = (struct pmu_counts){.running_us = 0};
}

static json_t *save_job(const struct jobs *jobs, const struct job *job)
{
    json_t *steps = json_array();
    json_t *saved = json_pack("{so so so s{so so}}", "identity", job_identity_json(job), "facts",
                              job_facts_json(job), "steps", steps, COUNTERS_KEY, "request",
                              struct_save(request_members, job, json_object()), "counted",
                              perf_counters_save(&job->counters));

    struct_save(job_members, job, saved);
    if (job->asking)
        jset_int(saved, "ask_at", 0);
    if (job->slurm)
        json_object_set(saved, "slurm", job->slurm);
    if (!job->held)
        return saved;
    json_object_set_new(saved, "held", snapshot_job(job->held));
    jset_int(saved, "closed", jobs->ledger->closed);
    for (EACH_LINKED(step, &job->steps))
        jappend_pack(steps, "{so so so}", "held", snapshot_step(step->held), "facts",
                     step_facts_json(step), "probe", activity_save(&step->probe));
    CALL_MODULES(&jobs->modules, save_job, job, saved);
    return saved;
}

json_t *jobs_save(const struct jobs *jobs, json_t *changed)
{
    json_t *all = json_array();

    for (EACH_LINKED(job, &jobs->all)) {
        bool runs_on = job->is_saved && job->held;

        if (!changed || !runs_on)
            json_array_append_new(changed ? changed : all, save_job(jobs, job));
        if (changed)
            jappend_pack(all, "[Io*]", (json_int_t)job->identity.part,
                         runs_on ? progress_save(job->held) : NULL);
    }
    return json_pack("{so sI sI}", "all", all, "probed_at", (json_int_t)jobs->probed_at,
                     "latest_end", (json_int_t)jobs->latest_end);
}

void jobs_complete_saved(json_t *saved, const json_t *copies)
{
    if (json_array_size(copies) == 0)
        return;

    json_t *all = json_array();

    for (EACH_ITEM(entry, json_object_get(saved, "all"))) {
        json_t *last = NULL;

        for (EACH_ITEM(copy, copies)) {
            if (jget_int(json_object_get(copy, "identity"), "part") == jat_int(entry, 0))
                last = copy;
        }
        json_object_set(last, "progress", json_array_get(entry, 1));
        json_array_append(all, last);
    }
    json_object_set_new(saved, "all", all);
}

static void restore_one(struct jobs *jobs, const json_t *saved)
{
    const json_t *held = json_object_get(saved, "held");
    const json_t *counters = json_object_get(saved, COUNTERS_KEY);
    struct job *job = jobs_add(jobs, held ? restore_job(jobs->ledger, held) : NULL);

    struct_load(job_identity_members, &job->identity, json_object_get(saved, "identity"));
    struct_load(job_span_members, &job->span, json_object_get(saved, "identity"));
    struct_load(job_fact_members, &job->facts, json_object_get(saved, "facts"));
    struct_load(own_fact_members, job, json_object_get(saved, "facts"));
    struct_load(request_members, job, json_object_get(counters, "request"));
    struct_load(job_members, job, saved);
    perf_counters_restore(&job->counters, json_object_get(counters, "counted"));
    job->slurm = json_incref(json_object_get(saved, "slurm"));
    for (EACH_ITEM(item, held ? json_object_get(saved, "steps") : NULL)) {
        const json_t *facts = json_object_get(item, "facts");
        struct step *step =
            job_add_step(job, restore_step(jobs->ledger, job->held, json_object_get(item, "held")),
                         jget_int(facts, "step"));

        struct_load(step_members, &step->facts, facts);
        activity_restore(&step->probe, json_object_get(item, "probe"));
    }
    if (!held)
        return;
    job->held->rest_label = job->rest_step;
    if (jhas(saved, "progress"))
        progress_restore(job->held, json_object_get(saved, "progress"), jget_int(saved, "closed"),
                         jobs->ledger->closed);
    job_open_modules(jobs, job, saved);
}

void jobs_restore(struct jobs *jobs, const json_t *saved)
{
    static const struct struct_member members[] = {MEMBERS(jobs, probed_at, latest_end), {0}};

    struct_load(members, jobs, saved);
    for (EACH_ITEM(item, json_object_get(saved, "all")))
        restore_one(jobs, item);
}
