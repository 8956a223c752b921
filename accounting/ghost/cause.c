#include "accounting/ghost/cause.h"

#include "common/util.h"

/* An idle core clock is under a fifth of its highest, and an idle GDDR clock far below its busy. */
#define HIGH_CORE_CLOCK 0.5
#define HIGH_MEMORY_CLOCK 1.5
/* Twice a MIG GPU's instances. A process is traced to its job at the first pause between jobs. */
#define MOST_TENANTS 14

void cause_note_tenant(json_t *gpu_case, const struct tenant *tenant)
{
    if (!jhas(gpu_case, "tenants"))
        json_object_set_new(gpu_case, "tenants", json_array());

    json_t *tenants = json_object_get(gpu_case, "tenants");
    size_t first_gone = 0;
    json_t *item;
    size_t index;

    json_array_foreach (tenants, index, item) {
        if (jget_int(item, "part") == tenant->part) {
            jset_int(item, "until", tenant->until);
            return;
        }
        if (jget_int(item, "until") < jget_int(json_array_get(tenants, first_gone), "until"))
            first_gone = index;
    }
    if (json_array_size(tenants) >= MOST_TENANTS)
        json_array_remove(tenants, first_gone);
    json_array_append_new(
        tenants, json_pack("{sI sI sI sI sI}", "part", (json_int_t)tenant->part, "job_id",
                           (json_int_t)tenant->job_id, "uid", (json_int_t)tenant->uid, "from",
                           (json_int_t)tenant->from, "until", (json_int_t)tenant->until));
}

const char *cause_found(const json_t *gpu_case)
{
    const json_t *found = json_object_get(gpu_case, "found");
    double idle_mem_mhz = jget_number(gpu_case, "idle_mem_mhz");

    if (jget_int(found, "processes") > 0)
        return "process";
    if (jhas(found, "sm_max_mhz") &&
        jget_number(found, "sm_mhz") > HIGH_CORE_CLOCK * jget_number(found, "sm_max_mhz"))
        return "core clocks";
    if (idle_mem_mhz > 0 && jget_number(found, "mem_mhz") > HIGH_MEMORY_CLOCK * idle_mem_mhz)
        return "memory clocks";
    return NULL;
}

/* The last to leave of those that came before `latest` and stayed until `earliest`, or NULL.
 * A process that has a known owner rules out other users' jobs. */
static const json_t *last_tenant(const json_t *gpu_case, int64_t earliest, int64_t latest,
                                 const json_t *process)
{
    const json_t *last = NULL;
    const json_t *item;
    size_t index;

    json_array_foreach (json_object_get(gpu_case, "tenants"), index, item) {
        if (jget_int(item, "from") < latest && jget_int(item, "until") >= earliest &&
            (!jhas(process, "uid") || jget_int(process, "uid") == jget_int(item, "uid")) &&
            (!last || jget_int(item, "until") >= jget_int(last, "until")))
            last = item;
    }
    return last;
}

static void copy_job(json_t *to, const json_t *from)
{
    static const char *const keys[] = {"part", "job_id"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_object_del(to, keys[i]);
        if (jhas(from, keys[i]))
            jset_int(to, keys[i], jget_int(from, keys[i]));
    }
}

/* A cause that has been laid to a job, or to none, stays so through later jobs. */
static const json_t *name_culprit(json_t *gpu_case, int64_t earliest, int64_t latest)
{
    if (!jhas(gpu_case, "culprits"))
        json_object_set_new(gpu_case, "culprits", json_object());

    const json_t *found = json_object_get(gpu_case, "found");
    json_t *culprits = json_object_get(gpu_case, "culprits");
    json_t *culprit = json_object_get(culprits, cause_found(gpu_case));

    if (culprit && jget_int(culprit, "pid") == jget_int(found, "pid") &&
        jget_int(culprit, "born") == jget_int(found, "born"))
        return culprit;
    culprit = json_object();
    jset_int(culprit, "pid", jget_int(found, "pid"));
    jset_int(culprit, "born", jget_int(found, "born"));
    copy_job(culprit, last_tenant(gpu_case, earliest, latest, found));
    json_object_set_new(culprits, cause_found(gpu_case), culprit);
    return culprit;
}

static const json_t *culprit_of(json_t *gpu_case, const struct episode *episode, int64_t settle)
{
    return name_culprit(gpu_case, MIN(jget_int(gpu_case, "cause_since"), episode->start) - settle,
                        episode->until);
}

void cause_note_inspection(json_t *gpu_case, json_t *found, int64_t now, int64_t settle)
{
    json_object_set(gpu_case, "found", found);

    const char *cause = cause_found(gpu_case) ? cause_found(gpu_case) : "";

    if (!jtext_is(gpu_case, "last_cause", cause))
        jset_int(gpu_case, "cause_since", jget_int(gpu_case, "found_at"));
    jset_text(gpu_case, "last_cause", cause);
    jset_int(gpu_case, "found_at", now);

    /* High clocks could still be falling from a job's work, so they wait for their episode. */
    if (jhas(found, "born"))
        name_culprit(gpu_case, jget_int(found, "born") - settle, jget_int(found, "born"));
}

void cause_note_rest(json_t *gpu_case)
{
    int64_t mem_mhz = jget_int(json_object_get(gpu_case, "found"), "mem_mhz");

    json_object_del(gpu_case, "culprits");
    /* The first look follows a job, and may be at a clock that is locked or has yet to fall. */
    if (mem_mhz > 0 &&
        (!jhas(gpu_case, "idle_mem_mhz") || mem_mhz < jget_int(gpu_case, "idle_mem_mhz")))
        jset_int(gpu_case, "idle_mem_mhz", mem_mhz);
}

void cause_note_ghost(json_t *gpu_case, const json_t *episode_facts, const struct gpu_watch *watch)
{
    const struct episode *ghost = &watch->episodes[ANOMALY_GHOST];

    /* A process hides locked clocks, which show once it has gone. */
    if (cause_found(gpu_case) && jget_int(gpu_case, "cause_since") + watch->settle <= ghost->until)
        culprit_of(gpu_case, ghost, watch->settle);
    if (ghost->state != EPISODE_ENDED)
        return;
    json_object_del(gpu_case, "interrupted");
    if (ghost->ending == ENDED_BY_JOB && !jhas(episode_facts, "cause")) {
        json_t *interrupted = json_pack("{sI}", "until", (json_int_t)ghost->until);

        copy_job(interrupted, episode_facts);
        json_object_set_new(gpu_case, "interrupted", interrupted);
    }
}

void blame_by_time(json_t *episode_facts, const json_t *gpu_case, const struct gpu_watch *watch,
                   enum anomaly_kind kind)
{
    const struct episode *episode = &watch->episodes[kind];
    const json_t *interrupted = json_object_get(gpu_case, "interrupted");
    int64_t grace = kind == ANOMALY_GHOST ? watch->settle : 0;

    if (kind == ANOMALY_GHOST && interrupted && watch->low_at <= jget_int(interrupted, "until"))
        copy_job(episode_facts, interrupted);
    else
        copy_job(episode_facts,
                 last_tenant(gpu_case, episode->start - grace, episode->until, NULL));
}

void blame_by_cause(json_t *episode_facts, json_t *gpu_case, const struct episode *episode,
                    int64_t settle)
{
    copy_job(episode_facts, culprit_of(gpu_case, episode, settle));
}
