/* idle_jobs.c - warn a job that leaves its GPUs idle, and then cancel it if the site says so */
#include "accounting/ghost/ghosts.h"

#include "common/util.h"

#include <stdlib.h>
#include <string.h>

/* Within the job's facts in the saved state. */
#define SAVED_KEY "idle_gpus"

/* All zeros is a job whose GPUs have not been idle for long. */
struct idle_job {
    int64_t told;   /* only a warning that was delivered counts */
    int64_t due_us; /* how long they must have been idle for the next action */
    bool threatened;
    int64_t worked_us; /* of the ledger's idle time, what passed until the last desync */
};

static const struct struct_member idle_members[] = {
    MEMBERS(idle_job, told, due_us, threatened, worked_us), {0}};

static struct idle_job *idle_of(const struct ghosts *ghosts, const struct job *job)
{
    return job->module_data[ghosts->slot];
}

void *idle_job_open(void *ghosts, struct job *job, const json_t *saved)
{
    struct idle_job *idle = xcalloc(1, sizeof *idle);

    (void)ghosts;
    (void)job;
    struct_load(idle_members, idle, json_object_get(json_object_get(saved, "facts"), SAVED_KEY));
    return idle;
}

void idle_job_save(void *ghosts, const struct job *job, json_t *saved)
{
    if (idle_of(ghosts, job)->due_us || idle_of(ghosts, job)->worked_us)
        json_object_set_new(json_object_get(saved, "facts"), SAVED_KEY,
                            struct_save(idle_members, idle_of(ghosts, job), json_object()));
}

void idle_job_close(void *ghosts, struct job *job)
{
    free(idle_of(ghosts, job));
}

/* Such a GPU is at work, whatever its utilisation reads. */
static bool has_desync(const struct ghosts *ghosts, const struct ledger_job *job)
{
    const struct ledger *ledger = ghosts->loop->node->ledger;

    for (int i = 0; i < ledger->gpu_count; i++) {
        int meter = idset_next(&job->gpus, i) == i ? ledger->gpus[i].meter : -1;
        const struct ghost_gpu *gpu = meter >= 0 ? gpus_find(ghosts, meter) : NULL;

        if (gpu && gpu->energy.watch.episodes[ANOMALY_DESYNC].state != EPISODE_NONE)
            return true;
    }
    return false;
}

static void act(struct ghosts *ghosts, const struct job *job, struct idle_job *idle)
{
    const struct config *config = ghosts->config;
    int64_t idle_us = job->held->gpus_idle_us - idle->worked_us;
    /* A node sees only its own GPUs, so it cancels no job that has others. */
    bool may_cancel = strcmp(config->idle_gpu_action, "cancel") == 0 && job->identity.nnodes == 1 &&
                      job->facts.het_job_id == ABSENT;

    if (ghosts->job_run || idle->told > may_cancel || (idle->told && !idle->threatened) ||
        idle_us < MAX(idle->due_us, config->idle_gpu_time))
        return;

    struct action action = {
        .kind = idle->told ? ACTION_CANCEL : ACTION_WARN,
        .record = {"", ABSENT, job->identity.part,
                   loop_now(ghosts->loop) + ghosts->loop->wall_offset},
        .job_id = job->identity.job_id,
    };

    format_into(action.message, sizeof action.message,
                "sjoule: this job's GPUs on %s have been idle for %.0f s%s", config->node,
                (double)idle_us / SECOND,
                idle->told   ? ", so it is cancelled"
                : may_cancel ? "; after as long again it is cancelled"
                             : "");
    idle->due_us = idle_us + config->idle_gpu_time;
    idle->threatened = may_cancel;
    ghosts->job_run = action_run_start(config, ghosts->loop->cluster, &action);
}

void idle_jobs_act(struct ghosts *ghosts)
{
    int64_t just_told = ABSENT;
    struct action done;

    if (action_run_finish(&ghosts->job_run, &done)) {
        actions_record(ghosts, &done.record, done.refused.text[0] ? "refused" : "done",
                       done.refused.text);
        just_told = done.refused.text[0] ? ABSENT : done.record.part;
    }
    for (EACH_LINKED(job, &ghosts->loop->jobs.all)) {
        if (!ghosts->config->idle_gpu_action[0] || !job_is_running(job) || job->held->unbilled)
            continue;

        struct idle_job *idle = idle_of(ghosts, job);

        idle->told += idle->due_us && just_told == job->identity.part;
        if (job->held->gpus_idle_us < idle->worked_us)
            idle->worked_us = 0;
        if (has_desync(ghosts, job->held))
            idle->worked_us = job->held->gpus_idle_us;
        if (job->held->gpus_idle_us - idle->worked_us < ghosts->config->idle_gpu_time)
            *idle = (struct idle_job){.worked_us = idle->worked_us};
        act(ghosts, job, idle);
    }
}
