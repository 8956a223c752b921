/* job.c - the prolog and the epilog: start the collector, and note when a job comes and goes */
#include "spank/plugin.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/protocol/clock_journal.h"
#include "common/slurm/conf.h"
#include "common/spawn.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RESTORE_DEADLINE (500 * MILLISECOND)
/* NVML takes a while to start. */
#define GPU_RESTORE_DEADLINE (1500 * MILLISECOND)

#define WRITE_DEADLINE (500 * MILLISECOND)

enum { LONGEST_NAME = 256 };

static struct hook_event event;
static struct hook_event facts;

bool job_is_accounted(const struct config *config, const char *partition)
{
    return config->enabled &&
           (!config->partitions[0] || (partition && list_contains(config->partitions, partition)));
}

bool job_is_heard(const struct config *config, bool began_unheard)
{
    return !began_unheard || rundir_has_listener(config->run_dir);
}

static int post(const struct config *config, bool accounted, struct errmsg *err)
{
    return accounted && !(rundir_has_listener(config->run_dir) && rundir_is_ready(config->run_dir))
               ? rundir_post_with_copy(config->run_dir, config->spool_dir, &event, err)
               : rundir_post(config->run_dir, &event, err);
}

static void describe_job(spank_t spank, const struct config *config, uint32_t job_id)
{
    uid_t uid = 0;
    gid_t gid = 0;

    spank_get_item(spank, S_JOB_UID, &uid);
    spank_get_item(spank, S_JOB_GID, &gid);
    hook_event_init(&event, "job_start", job_id, mono_us());
    hook_event_put_int(&event, "wall", wall_us());
    hook_event_put(&event, "boot", boot_id(), LONGEST_NAME);
    hook_event_put_int(&event, "part", random_id());
    hook_event_put_int(&event, "uid", uid);
    hook_event_put_int(&event, "gid", gid);
    hook_event_put(&event, "node", config->node, LONGEST_NAME);
    if (!hook_event_get(&facts, "in_extern"))
        flags_put(&event, spank, config, &facts);
    hook_event_append(&event, &facts);
}

/* `flag` is --restore, with or without a job. */
static void restore_limits(const struct config *config, const char *flag, int64_t patience)
{
    const char *const argv[] = {SJOULED_PATH, flag,         "--config", config->path,
                                "--node",     config->node, NULL};
    pid_t pid = spawn(argv, NULL, -1, -1);

    if (pid < 0 || spawn_wait(pid, mono_us() + patience) > 0)
        slurm_error("sjoule: CPUs or GPUs are left slow; run sjouled --restore to see why");
}

/* The next job must start at full speed, even if the collector is dead or frozen. */
static void restore_frequencies(const struct config *config, uint32_t job_id)
{
    char journal[PATH_MAX];
    char flag[32];

    format_into(journal, sizeof journal, "%s/cpufreq/%u", config->run_dir, job_id);
    format_into(flag, sizeof flag, "--restore=%u", job_id);
    if (clock_journals_are_left(config->run_dir))
        restore_limits(config, flag, GPU_RESTORE_DEADLINE);
    else if (access(journal, F_OK) == 0)
        restore_limits(config, flag, RESTORE_DEADLINE);
}

void job_hand_over_gpus(const struct config *config, uint32_t job_id)
{
    struct errmsg err;

    if (clock_journals_hand_over(config->run_dir, job_id, mono_us() + WRITE_DEADLINE, &err) < 0)
        slurm_info("sjoule: %s", err.text);
    else if (clock_journals_are_left(config->run_dir))
        restore_frequencies(config, job_id);
}

static void begin(spank_t spank, const struct config *config, uint32_t job_id)
{
    /* A job that may belong to the trial is better stored than lost. */
    bool accounted = hook_event_get(&facts, "unasked")
                         ? config->enabled
                         : job_is_accounted(config, hook_event_get(&facts, "partition"));
    /* A collector must know of other jobs too, or it would charge their work to its own. One that
     * starts later finds them in RunDir. */
    bool unheard = !accounted && !rundir_has_listener(config->run_dir);
    struct errmsg err;

    if (unheard) {
        rundir_forget_job(config->run_dir, job_id);
        /* No collector starts for this job, to lift what a dead one has left. */
        if (dir_has_files(config->run_dir, "cpufreq"))
            restore_limits(config, "--restore", RESTORE_DEADLINE);
        if (!config->enabled)
            return;
    }
    if (rundir_create(config->run_dir, &err) < 0) {
        slurm_error("sjoule: %s", err.text);
        return;
    }
    collector_point_to_slurm(config);
    if (!unheard && clock_journals_are_left(config->run_dir))
        restore_frequencies(config, job_id);
    if (accounted)
        collector_await(config, hook_event_get(&facts, "cluster"));
    describe_job(spank, config, job_id);
    hook_event_put_int(&event, "unbilled", !accounted);
    hook_event_put_int(&event, "unheard", unheard);
    if (accounted && rundir_make_marks(config->run_dir, &event, &err) < 0)
        slurm_error("sjoule: job %u cannot mark its phases: %s", job_id, err.text);
    if (rundir_remember(config->run_dir, &event, &err) < 0)
        slurm_error("sjoule: the steps of job %u are not accounted: %s", job_id, err.text);
    if (job_is_heard(config, unheard) && post(config, accounted, &err) < 0) {
        slurm_error("sjoule: job %u is not accounted: %s", job_id, err.text);
        rundir_note_dropped(config->run_dir, &event);
    }
}

void job_prolog(spank_t spank, const struct config *config)
{
    uint32_t job_id;

    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;
    facts_from_prolog(&facts, config);
    begin(spank, config, job_id);
}

void job_begin_in_extern(spank_t spank, const struct config *config)
{
    char flags[CONFIG_TEXT];
    uint32_t job_id;

    if ((!config->enabled && !rundir_has_listener(config->run_dir)) ||
        !slurm_conf_value("PrologFlags", flags, sizeof flags) || !strcasestr(flags, "RunInJob") ||
        spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;
    hook_event_put_int(&facts, "in_extern", 1);
    facts_from_extern(&facts, spank, job_id);
    begin(spank, config, job_id);
}

void job_add_flags(spank_t spank, const struct config *config, struct hook_event *start)
{
    struct errmsg err;

    if (!hook_event_get(start, "in_extern") || hook_event_get(start, "report"))
        return;
    facts.length = 0;
    flags_put(&facts, spank, config, start);
    hook_event_append(start, &facts);
    hook_event_init(&event, "job_flags", (uint32_t)hook_event_int(start, "job_id", 0), mono_us());
    hook_event_append(&event, start);
    if (rundir_remember(config->run_dir, start, &err) < 0 ||
        (job_is_heard(config, hook_event_int(start, "unheard", 0)) &&
         rundir_post(config->run_dir, &event, &err) < 0))
        slurm_info("sjoule: %s", err.text);
}

void job_epilog(spank_t spank, const struct config *config)
{
    uint32_t job_id;
    struct errmsg err;

    if (spank_get_item(spank, S_JOB_ID, &job_id) != ESPANK_SUCCESS)
        return;

    /* A reboot empties RunDir, and the job's end is then news only to the server. */
    bool known = rundir_recall_job(config->run_dir, job_id, &event);
    bool accounted = known ? !hook_event_int(&event, "unbilled", 0)
                           : job_is_accounted(config, getenv("SLURM_JOB_PARTITION"));
    bool was_dropped = known && hook_event_get(&event, "dropped");
    char cluster[CONFIG_NAME];
    const char *told = known ? hook_event_get(&event, "cluster") : getenv("SLURM_CLUSTER_NAME");

    format_into(cluster, sizeof cluster, "%s", told ? told : "");
    rundir_forget_job(config->run_dir, job_id);
    if (known ? !job_is_heard(config, hook_event_int(&event, "unheard", 0)) : !accounted)
        return;
    hook_event_init(&event, "job_end", job_id, mono_us());
    hook_event_put_int(&event, "wall", wall_us());
    hook_event_put(&event, "boot", boot_id(), LONGEST_NAME);
    if (was_dropped)
        hook_event_put_int(&event, "dropped", 1);
    if (!known)
        hook_event_put_int(&event, "forgotten_at", wall_us());
    if ((!known && rundir_create(config->run_dir, &err) < 0) || post(config, accounted, &err) < 0)
        slurm_error("sjoule: the end of job %u was not noted: %s", job_id, err.text);
    collector_point_to_slurm(config);
    restore_frequencies(config, job_id);
    if (accounted)
        collector_start(config, told ? cluster : NULL);
}
