#include "accounting/ghost/cause.h"

#include "common/util.h"

#include <string.h>

/* An idle core clock is under a fifth of its highest, and an idle GDDR clock far below its busy. */
#define HIGH_CORE_CLOCK 0.5
#define HIGH_MEMORY_CLOCK 1.5

/* Clocks fall within seconds of the last process's end, unless they are locked. */
#define CLOCKS_FALL (5 * SECOND)
#define LONGEST_UNWATCHED (30 * SECOND)

static const struct blamed_job nobody = {ABSENT, ABSENT};

const char *const cause_names[CAUSE_COUNT] = {"", "process", "core clocks", "memory clocks"};

enum cause cause_by_name(const char *name)
{
    enum cause cause = CAUSE_COUNT - 1;

    while (cause > CAUSE_NONE && (!name || strcmp(name, cause_names[cause]) != 0))
        cause--;
    return cause;
}

void cause_note_tenant(struct gpu_history *history, const struct tenant *tenant)
{
    struct tenant *tenants = history->tenants;
    size_t first_gone = 0;

    for (size_t i = 0; i < history->tenant_count; i++) {
        if (tenants[i].job.part == tenant->job.part) {
            tenants[i].until = tenant->until;
            return;
        }
        if (tenants[i].until < tenants[first_gone].until)
            first_gone = i;
    }
    if (history->tenant_count == MOST_TENANTS)
        memmove(tenants + first_gone, tenants + first_gone + 1,
                (--history->tenant_count - first_gone) * sizeof *tenants);
    tenants[history->tenant_count++] = *tenant;
}

enum cause cause_found(const struct gpu_history *history)
{
    const struct gpu_inspection *found = &history->found;

    if (!history->is_inspected)
        return CAUSE_NONE;
    if (found->processes > 0)
        return CAUSE_PROCESS;
    if (found->sm_max_mhz != ABSENT &&
        (double)found->sm_mhz > HIGH_CORE_CLOCK * (double)found->sm_max_mhz)
        return CAUSE_CORE_CLOCKS;
    if (history->idle_mem_mhz > 0 &&
        (double)found->mem_mhz > HIGH_MEMORY_CLOCK * (double)history->idle_mem_mhz)
        return CAUSE_MEMORY_CLOCKS;
    return CAUSE_NONE;
}

/* The last to leave of those that came before `latest` and stayed until `earliest`. A process that
 * has a known owner rules out other users' jobs. */
static struct blamed_job last_tenant(const struct gpu_history *history, int64_t earliest,
                                     int64_t latest, int64_t uid)
{
    const struct tenant *last = NULL;

    for (EACH_OF(tenant, history->tenants, history->tenant_count)) {
        if (tenant->from < latest && tenant->until >= earliest &&
            (uid == ABSENT || uid == tenant->uid) && (!last || tenant->until >= last->until))
            last = tenant;
    }
    return last ? last->job : nobody;
}

/* A cause that has been blamed on a job, or on none, stays so through later jobs. */
static struct blamed_job name_culprit(struct gpu_history *history, int64_t earliest, int64_t latest)
{
    struct culprit *culprit = &history->culprits[cause_found(history)];
    int64_t pid = MAX(history->found.pid, 0);
    int64_t born = MAX(history->found.born, 0);

    if (!culprit->is_named || culprit->pid != pid || culprit->born != born)
        *culprit = (struct culprit){
            true, last_tenant(history, earliest, latest, history->found.uid), pid, born};
    return culprit->job;
}

/* Clocks that were high before a job came and after it left may have been locked by it, or may
 * have been locked already, so neither it nor the job before is named. */
static struct blamed_job name_clocks(struct gpu_history *history, int64_t earliest)
{
    for (EACH_OF(tenant, &history->tenants[0], history->tenant_count)) {
        if (history->awake_since && tenant->from > history->awake_since &&
            tenant->from < history->caused_by)
            earliest = NEVER;
    }
    return name_culprit(history, earliest, history->caused_by);
}

struct blamed_job blame_by_cause(struct gpu_history *history, const struct episode *episode,
                                 int64_t settle)
{
    int64_t earliest = MIN(history->cause_since, episode->start) - settle;

    return cause_found(history) == CAUSE_PROCESS
               ? name_culprit(history, earliest, history->caused_by)
               : name_clocks(history, earliest);
}

struct blamed_job blame_by_time(const struct gpu_history *history, const struct gpu_watch *watch,
                                enum anomaly_kind kind)
{
    const struct episode *episode = &watch->episodes[kind];
    int64_t grace = kind == ANOMALY_GHOST ? watch->settle : 0;

    if (kind == ANOMALY_GHOST && history->interrupted_at &&
        watch->low_at <= history->interrupted_at)
        return history->interrupted;
    return last_tenant(history, episode->start - grace,
                       kind == ANOMALY_GHOST ? episode->left_by : episode->until, ABSENT);
}

void cause_note_inspection(struct gpu_history *history, const struct gpu_inspection *found,
                           int64_t at, int64_t settle)
{
    bool follows_last = at - history->found_at <= LONGEST_UNWATCHED;
    /* Clocks that show as a process goes were set by then. */
    int64_t last_born =
        history->last_cause == CAUSE_PROCESS && follows_last ? history->found.last_born : ABSENT;

    /* A GPU that has fallen silent is as it was last seen. */
    if (found->processes != ABSENT || found->mem_mhz != ABSENT || found->sm_mhz != ABSENT ||
        !history->found_at)
        history->found = *found;
    history->is_inspected = true;

    enum cause cause = cause_found(history);

    if (history->last_cause == CAUSE_NONE)
        history->cause_since = history->found_at;
    if (cause != history->last_cause || !follows_last) {
        history->cause_from = at;
        history->caused_by = last_born > 0 ? last_born : at;
    }
    if (cause == CAUSE_NONE || (cause != CAUSE_PROCESS && !history->awake_since))
        history->awake_since = cause == CAUSE_NONE ? 0 : history->caused_by;
    history->last_cause = cause;
    history->found_at = at;
    if (found->born != ABSENT)
        name_culprit(history, found->born - settle, found->born);
    else if (cause > CAUSE_PROCESS && found->sm_mhz != ABSENT &&
             at - history->cause_from >= MIN(CLOCKS_FALL, settle))
        name_clocks(history, history->cause_since - settle);
}

int64_t cause_known_since(const struct gpu_history *history)
{
    bool is_locked = history->awake_since && (history->culprits[CAUSE_CORE_CLOCKS].is_named ||
                                              history->culprits[CAUSE_MEMORY_CLOCKS].is_named);
    int64_t since = MIN(is_locked ? history->awake_since : NEVER,
                        history->found.born > 0 ? history->found.born : NEVER);

    return since == NEVER ? 0 : since;
}

void cause_note_rest(struct gpu_history *history)
{
    int64_t mem_mhz = history->found.mem_mhz;

    memset(history->culprits, 0, sizeof history->culprits);
    /* The first look follows a job, and may be at a clock that is locked or has yet to fall. */
    if (mem_mhz > 0 && (!history->idle_mem_mhz || mem_mhz < history->idle_mem_mhz))
        history->idle_mem_mhz = mem_mhz;
}

void cause_note_ghost(struct gpu_history *history, const struct gpu_watch *watch,
                      struct blamed_job job, enum cause cause)
{
    const struct episode *ghost = &watch->episodes[ANOMALY_GHOST];

    if (ghost->state != EPISODE_ENDED)
        return;
    history->interrupted_at = ghost->ending == ENDED_BY_JOB && !cause ? ghost->until : 0;
    history->interrupted = job;
}

const struct struct_member blamed_job_members[] = {MEMBERS(blamed_job, part, job_id), {0}};

static const struct struct_member tenant_members[] = {MEMBER_AS(tenant, job.part, "part"),
                                                      MEMBER_AS(tenant, job.job_id, "job_id"),
                                                      MEMBERS(tenant, uid, from, until),
                                                      {0}};

static const struct struct_member culprit_members[] = {MEMBER_AS(culprit, job.part, "part"),
                                                       MEMBER_AS(culprit, job.job_id, "job_id"),
                                                       MEMBERS(culprit, pid, born),
                                                       {0}};

static const struct struct_member interrupted_members[] = {
    MEMBER_AS(gpu_history, interrupted.part, "part"),
    MEMBER_AS(gpu_history, interrupted.job_id, "job_id"),
    MEMBER_AS(gpu_history, interrupted_at, "until"),
    {0}};

static const struct struct_member history_members[] = {
    MEMBERS(gpu_history, found_at, cause_since, cause_from, caused_by, awake_since, idle_mem_mhz),
    {0}};

json_t *gpu_history_save(const struct gpu_history *history)
{
    json_t *tenants = json_array();
    json_t *culprits = json_object();
    json_t *saved = json_pack(
        "{so so so so? ss}", "tenants", tenants, "culprits", culprits, "interrupted",
        struct_save(interrupted_members, history, json_object()), "found",
        history->is_inspected ? struct_save(gpu_inspection_members, &history->found, json_object())
                              : NULL,
        "last_cause", cause_names[history->last_cause]);

    for (size_t i = 0; i < history->tenant_count; i++)
        json_array_append_new(tenants,
                              struct_save(tenant_members, &history->tenants[i], json_object()));
    for (int i = 0; i < CAUSE_COUNT; i++) {
        if (history->culprits[i].is_named)
            json_object_set_new(culprits, cause_names[i],
                                struct_save(culprit_members, &history->culprits[i], json_object()));
    }
    return struct_save(history_members, history, saved);
}

void gpu_history_restore(struct gpu_history *history, const json_t *saved)
{
    const json_t *tenants = json_object_get(saved, "tenants");

    *history = (struct gpu_history){
        .tenant_count = MIN(json_array_size(tenants), (size_t)MOST_TENANTS),
        .is_inspected = jhas(saved, "found"),
        .found = gpu_inspection_empty(),
        .last_cause = cause_by_name(jget_text(saved, "last_cause")),
        .interrupted = nobody,
    };
    struct_load(history_members, history, saved);
    struct_load(interrupted_members, history, json_object_get(saved, "interrupted"));
    struct_load(gpu_inspection_members, &history->found, json_object_get(saved, "found"));
    for (size_t i = 0; i < history->tenant_count; i++)
        struct_load(tenant_members, &history->tenants[i], json_array_get(tenants, i));
    for (int i = 0; i < CAUSE_COUNT; i++) {
        const json_t *item = json_object_get(json_object_get(saved, "culprits"), cause_names[i]);

        history->culprits[i] = (struct culprit){.is_named = item != NULL, .job = nobody};
        struct_load(culprit_members, &history->culprits[i], item);
    }
}
