#include "common/protocol/job_event.h"

#include "common/util.h"

#include <string.h>

const struct struct_member job_identity_members[] = {
    MEMBER(job_identity, part),       MEMBER(job_identity, job_id),
    MEMBER(job_identity, restart),    MEMBER(job_identity, uid),
    MEMBER(job_identity, nodes_hash), MEMBER(job_identity, nnodes),
    MEMBER(job_identity, cpus),       {0},
};

const struct struct_member job_fact_members[] = {
    MEMBER(job_facts, gid),
    MEMBER(job_facts, het_job_id),
    MEMBER(job_facts, array_job_id),
    MEMBER(job_facts, array_task_id),
    MEMBER(job_facts, asked_interval_us),
    MEMBER(job_facts, user_name),
    MEMBER(job_facts, account),
    MEMBER(job_facts, partition),
    MEMBER(job_facts, comment),
    MEMBER(job_facts, tag),
    MEMBER(job_facts, nodelist),
    MEMBER(job_facts, sluid),
    MEMBER(job_facts, job_name),
    {0},
};

static const struct struct_member event_members[] = {
    MEMBER(job_event, at),
    MEMBER(job_event, wall),
    MEMBER(job_event, boot),
    MEMBER(job_event, node),
    MEMBER(job_event, cluster),
    MEMBER(job_event, slurm_conf),
    MEMBER(job_event, node_index),
    MEMBER(job_event, suspend_grace_s),
    MEMBER(job_event, deadline_s),
    MEMBER(job_event, unbilled),
    MEMBER(job_event, unasked),
    MEMBER(job_event, interval_us),
    MEMBER(job_event, counters),
    MEMBER(job_event, dvfs),
    MEMBER(job_event, keep_ppm),
    MEMBER(job_event, overhead),
    MEMBER(job_event, dvfs_forbidden),
    MEMBER(job_event, step),
    MEMBER(job_event, mem_mb),
    MEMBER(job_event, daemon),
    MEMBER(job_event, pid_namespace),
    MEMBER(job_event, cgroups),
    MEMBER(job_event, freezes),
    MEMBER(job_event, name),
    MEMBER(job_event, phase),
    MEMBER(job_event, cpu_freq),
    MEMBER(job_event, status),
    MEMBER(job_event, cpu_us),
    MEMBER(job_event, forgotten_at),
    {0},
};

struct job_event job_event_new(enum job_event_kind kind, int64_t at)
{
    struct job_event event = {
        .kind = kind,
        .at = at,
        .identity.nnodes = 1,
        .suspend_grace_s = ABSENT,
        .marks_fd = -1,
        .keep_ppm = 1000000,
        .mem_mb = ABSENT,
        .status = -1,
    };

    struct_clear(job_fact_members, &event.facts);
    return event;
}

static void decode(const struct struct_member *table, void *to, const struct hook_event *hook)
{
    for (; table->key; table++) {
        const char *text = hook_event_get(hook, table->key);
        void *at = (char *)to + table->offset;

        if (!text || !text[0])
            continue;
        if (table->kind == MEMBER_INT)
            *(int64_t *)at = hook_event_int(hook, table->key, *(int64_t *)at);
        else if (table->kind == MEMBER_BOOL)
            *(bool *)at = hook_event_int(hook, table->key, 0);
        else
            *(const char **)at = text;
    }
}

struct job_event job_event_decode(const struct hook_event *hook)
{
    static const char *const types[] = {"",           "job_start", "job_flags",
                                        "step_start", "step_end",  "job_end"};
    const char *type = hook_event_get(hook, "type");
    struct job_event event = job_event_new(UNKNOWN_EVENT, 0);

    for (enum job_event_kind kind = 0; type && kind < COUNT_OF(types); kind++)
        event.kind = strcmp(type, types[kind]) == 0 ? kind : event.kind;
    decode(event_members, &event, hook);
    decode(job_identity_members, &event.identity, hook);
    decode(job_fact_members, &event.facts, hook);
    idset_parse(&event.job_cores, hook_event_get(hook, "job_cores"));
    idset_parse(&event.cores, hook_event_get(hook, "cores"));
    idset_parse(&event.gpus, hook_event_get(hook, "gpus"));
    return event;
}
