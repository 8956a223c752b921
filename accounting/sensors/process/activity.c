#include "accounting/sensors/process/activity.h"

#include "common/clock.h"
#include "common/json_struct.h"
#include "common/util.h"

#include <signal.h>
#include <stdlib.h>

/* A slurmstepd that is dead but not reaped shows this much later, and so does an old process that
 * is moved into a step. */
#define VERIFY_PERIOD MINUTE

enum { MEMBERS_AT_ONCE = 16, MOST_HELD = 256 };

struct census {
    int64_t cpu_us;
    int living;
    int stopped;
};

static void count(const struct process *process, void *context)
{
    struct census *census = context;

    census->cpu_us += process->own_cpu_us + process->reaped_cpu_us;
    census->living += process->state != 'Z';
    census->stopped += process->state == 'T';
}

struct visitor {
    void (*visit)(const struct process *process, void *context);
    void *context;
};

static void read_and_visit(pid_t pid, void *context)
{
    const struct visitor *visitor = context;
    struct process process;

    if (process_read(pid, &process))
        visitor->visit(&process, visitor->context);
}

struct relisting {
    struct activity_probe *probe;
    struct member *old;
    size_t old_count;
    size_t next_old;
};

static void add_member(pid_t pid, void *context)
{
    struct relisting *list = context;
    struct activity_probe *probe = list->probe;
    struct member member = {.pid = pid};

    while (list->next_old < list->old_count && list->old[list->next_old].pid < pid)
        held_close(&list->old[list->next_old++].stat);
    if (list->next_old < list->old_count && list->old[list->next_old].pid == pid)
        member = list->old[list->next_old++];
    if (probe->member_count % MEMBERS_AT_ONCE == 0)
        probe->members =
            xrealloc(probe->members, probe->member_count + MEMBERS_AT_ONCE, sizeof member);
    probe->members[probe->member_count++] = member;
}

/* Without `again`, the list is only emptied. */
static void list_members(struct activity_probe *probe, bool again)
{
    struct relisting list = {probe, probe->members, probe->member_count, 0};

    probe->members = NULL;
    probe->member_count = 0;
    if (again)
        cgroup_list(&probe->cgroup, add_member, &list);
    while (list.next_old < list.old_count)
        held_close(&list.old[list.next_old++].stat);
    free(list.old);
}

/* Returns false if one of them has gone. */
static bool count_members(struct activity_probe *probe, struct census *census)
{
    struct process process;
    bool all = true;

    *census = (struct census){0};
    for (size_t i = 0; i < probe->member_count; i++) {
        struct member *member = &probe->members[i];

        if (i < MOST_HELD ? process_read_held(&member->stat, member->pid, &process)
                          : process_read(member->pid, &process))
            count(&process, census);
        else
            all = false;
    }
    return all;
}

void activity_walk(const struct activity_probe *probe, struct process_table *table, int64_t now,
                   void (*visit)(const struct process *process, void *context), void *context)
{
    if (!cgroup_list(&probe->cgroup, read_and_visit, &(struct visitor){visit, context}) &&
        probe->daemon_born)
        process_walk(table, now, probe->daemon, visit, context);
}

void activity_open(struct activity_probe *probe, const struct step_origin *origin)
{
    struct process process;

    *probe = (struct activity_probe){
        .daemon = process_translate(origin->daemon, origin->pid_namespace),
        .first_mem_mb = origin->mem_mb,
    };
    if (!process_read(probe->daemon, &process))
        return;
    probe->daemon_born = process.born;
    cgroup_locate(MOUNT_TABLE, &origin->membership, &probe->cgroup);
    probe->first_limit = cgroup_memory_limit(&probe->cgroup);
}

/* The limit need not equal the allocation, but it follows it in proportion. */
static void read_memory(struct activity_probe *probe)
{
    int64_t limit = probe->first_limit ? cgroup_memory_limit(&probe->cgroup) : 0;

    if (limit > 0 && limit < probe->first_limit)
        probe->shrunk_mem_mb = MAX(
            (int64_t)((double)probe->first_mem_mb * (double)limit / (double)probe->first_limit), 1);
}

void activity_close(struct activity_probe *probe)
{
    cgroup_close(&probe->cgroup);
    list_members(probe, false);
}

static bool read_daemon(struct activity_probe *probe, int64_t now)
{
    struct process daemon;
    bool lives = process_read(probe->daemon, &daemon) && daemon.born == probe->daemon_born &&
                 daemon.state != 'Z';

    probe->verified_at = lives ? now : 0;
    probe->reaped_us = lives ? daemon.reaped_cpu_us : 0;
    return lives;
}

/* Whether the step is as it was at the last thorough look, so that its open files tell all. */
static bool read_quickly(struct activity_probe *probe, struct process_table *table, int64_t now,
                         struct census *census)
{
    const struct step_cgroup *cgroup = &probe->cgroup;

    if (!probe->verified_at || now - probe->verified_at >= VERIFY_PERIOD || !cgroup->freezer[0] ||
        kill(probe->daemon, 0) < 0)
        return false;
    return cgroup->usage[0] ||
           (probe->member_count > 0 && probe->newest &&
            probe->newest == process_newest(table, now) && count_members(probe, census));
}

enum motion activity_read(struct activity_probe *probe, struct process_table *table, int64_t now)
{
    struct step_cgroup *cgroup = &probe->cgroup;
    struct census census = {0};

    if (!read_quickly(probe, table, now, &census)) {
        if (!read_daemon(probe, now))
            return MOTION_GONE;
        read_memory(probe);
        if (!cgroup->usage[0] && cgroup->procs[0]) {
            probe->newest = process_newest(table, now);
            list_members(probe, true);
            if (!count_members(probe, &census))
                probe->newest = 0;
        } else if (!cgroup->usage[0] || !cgroup->freezer[0]) {
            process_walk(table, now, probe->daemon, count, &census);
        }
    }

    if (cgroup->usage[0]) {
        cgroup_cpu_time(cgroup, &probe->cpu_us);
    } else {
        int64_t sum_us = census.cpu_us + probe->reaped_us;

        probe->cpu_us += MAX(sum_us - probe->last_sum_us, 0);
        probe->last_sum_us = sum_us;
    }

    if (cgroup->freezer[0])
        return cgroup_is_frozen(cgroup) ? MOTION_FROZEN : MOTION_RUNNING;
    if (census.living == 0)
        return MOTION_EMPTY;
    return census.stopped == census.living ? MOTION_STOPPED : MOTION_RUNNING;
}

static const struct struct_member probe_members[] = {
    MEMBERS(activity_probe, daemon, daemon_born, last_sum_us, cpu_us, first_mem_mb, first_limit),
    MEMBER_AS(activity_probe, cgroup.job_inode, "job_inode"),
    {0}};
static const struct struct_member path_members[] = {
    MEMBERS(step_cgroup, usage, freezer, procs, cpus, job, tasks, memory), {0}};

json_t *activity_save(const struct activity_probe *probe)
{
    return struct_save(path_members, &probe->cgroup,
                       struct_save_nonzero(probe_members, probe, json_object()));
}

void activity_restore(struct activity_probe *probe, const json_t *saved)
{
    struct_load(probe_members, probe, saved);
    struct_load(path_members, &probe->cgroup, saved);
}
