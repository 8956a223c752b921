#include "common/protocol/job_event.h"

#include "common/util.h"

#include <string.h>

const struct struct_member job_identity_members[] = {
    MEMBERS(job_identity, part, job_id, restart, uid, nodes_hash, nnodes, cpus), {0}};

const struct struct_member job_fact_members[] = {
    MEMBERS(job_facts, gid, het_job_id, array_job_id, array_task_id, asked_interval_us, user_name,
            account, partition),
    MEMBERS(job_facts, comment, tag, nodelist, sluid, job_name),
    {0}};

static const struct struct_member event_members[] = {
    MEMBERS(job_event, at, wall, boot, node, cluster, slurm_conf, node_index, suspend_grace_s),
    MEMBERS(job_event, deadline_s, unbilled, unasked, interval_us, counters, dvfs, keep_ppm,
            overhead),
    MEMBERS(job_event, dvfs_forbidden, step, mem_mb, daemon, pid_namespace, cgroups, freezes, name),
    MEMBERS(job_event, phase, cpu_freq, gpu_freq, status, cpu_us, forgotten_at, dropped),
    {0}};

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
    static const char *const types[] = {"",         "job_start", "job_flags", "step_start",
                                        "step_end", "job_end",   "dropped"};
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
