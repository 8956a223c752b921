/* step.c - note a step's start and end from inside its slurmstepd */
#include "spank/plugin.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/protocol/marks.h"
#include "common/slurm/conf.h"
#include "common/util.h"

#include <slurm/slurm.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_NAME = 256, LONGEST_CORE_LIST = 8192, LONGEST_MEMBERSHIP = 8192 };

static struct hook_event event;

static struct {
    bool accounted;
    bool started;
    bool was_dropped;
    bool began_job;
    bool began_unheard;
    bool sets_gpu_clocks;
    uint32_t job_id;
    int64_t id;
    int status;
    pid_t daemon;          /* slurmstepd, as numbered in its own pid namespace */
    int64_t pid_namespace; /* that namespace's inode */
    char cgroups[LONGEST_MEMBERSHIP];
    bool freezes; /* Slurm suspends this step with a cgroup's freezer, and not with signals */
    /* The batch script's stdout comes back through this, so that root opens no user's path. */
    int sockets[2];
} step = {.status = -1, .sockets = {-1, -1}};

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int64_t our_step_id(uint32_t id)
{
    if (id == SLURM_BATCH_SCRIPT)
        return STEP_BATCH;
    if (id == SLURM_INTERACTIVE_STEP)
        return STEP_INTERACTIVE;
    return id == SLURM_EXTERN_CONT ? STEP_EXTERN : (int64_t)id;
}

/* By now only proctrack/cgroup can have moved slurmstepd into a group of the job. The plugins that
 * make such groups for other ends, and never freeze them, come later. */
static void note_daemon(void)
{
    struct stat status;

    step.daemon = getpid();
    if (stat("/proc/self/ns/pid", &status) == 0)
        step.pid_namespace = (int64_t)status.st_ino;
    file_read("/proc/self/cgroup", step.cgroups, sizeof step.cgroups);
    step.freezes = strstr(step.cgroups, "/step_") || strstr(step.cgroups, "/job_");
}

bool step_lacks_prolog(spank_t spank, const struct config *config)
{
    uint32_t job_id;
    uint32_t id;

    /* A start that an extern step has left behind is an earlier run's. */
    return spank_get_item(spank, S_JOB_STEPID, &id) == ESPANK_SUCCESS && id == SLURM_EXTERN_CONT &&
           spank_get_item(spank, S_JOB_ID, &job_id) == ESPANK_SUCCESS &&
           (!rundir_recall_job(config->run_dir, job_id, &event) ||
            hook_event_get(&event, "in_extern"));
}

bool step_began_job(void)
{
    return step.began_job;
}

static bool has_variable(spank_t spank, const char *name)
{
    char value[LONGEST_NAME];

    return spank_getenv(spank, name, value, sizeof value) == ESPANK_SUCCESS && value[0];
}

/* sbatch and salloc export the first variable. GpuFreqDef is for numbered steps. */
static bool sets_gpu_clocks(spank_t spank)
{
    char value[CONFIG_TEXT];

    return has_variable(spank, "SLURM_GPU_FREQ") || has_variable(spank, GPU_FREQ_VARIABLE) ||
           (step.id >= 0 && slurm_conf_value("GpuFreqDef", value, sizeof value) && value[0]);
}

void step_prepare(spank_t spank, const struct config *config)
{
    uint32_t id;

    step.accounted = spank_get_item(spank, S_JOB_ID, &step.job_id) == ESPANK_SUCCESS &&
                     spank_get_item(spank, S_JOB_STEPID, &id) == ESPANK_SUCCESS &&
                     rundir_recall_job(config->run_dir, step.job_id, &event);
    if (!step.accounted)
        return;
    step.id = our_step_id(id);
    step.began_unheard = hook_event_int(&event, "unheard", 0);
    note_daemon();
    if (step.id == STEP_EXTERN)
        step.began_job = hook_event_get(&event, "in_extern");
    else
        job_add_flags(spank, config, &event);
    /* Slurm sets them after this hook, and before the one that posts the step's start. */
    step.sets_gpu_clocks = hook_event_get(&event, "dvfs") && sets_gpu_clocks(spank);
    if (step.sets_gpu_clocks)
        job_hand_over_gpus(config, step.job_id);
    marks_open(config, &event, step.id);
    if (step.id == STEP_BATCH && hook_event_int(&event, "report", 0) &&
        !hook_event_int(&event, "unbilled", 0))
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, step.sockets);
}

void step_task_begins(void)
{
    union descriptor_space space = {0};
    struct iovec data = {.iov_base = (char[]){0}, .iov_len = 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space};
    const int fd = STDOUT_FILENO;

    if (step.sockets[1] < 0)
        return;
    space.header.cmsg_level = SOL_SOCKET;
    space.header.cmsg_type = SCM_RIGHTS;
    space.header.cmsg_len = CMSG_LEN(sizeof fd);
    memcpy(CMSG_DATA(&space.header), &fd, sizeof fd);
    sendmsg(step.sockets[1], &message, MSG_NOSIGNAL);
}

static int receive_stdout(void)
{
    union descriptor_space space = {0};
    struct iovec data = {.iov_base = (char[]){0}, .iov_len = 1};
    struct msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space};
    int fd = -1;

    if (step.sockets[0] >= 0 && recvmsg(step.sockets[0], &message, MSG_CMSG_CLOEXEC) > 0 &&
        space.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&space.header), sizeof fd);
    return fd;
}

static void put_cores(spank_t spank, const char *key, spank_item_t item)
{
    char *cores = NULL;

    if (spank_get_item(spank, item, &cores) == ESPANK_SUCCESS)
        hook_event_put(&event, key, cores, LONGEST_CORE_LIST);
}

static void put_names(spank_t spank)
{
    char name[LONGEST_NAME] = "";
    char **argv = NULL;
    int argc = 0;

    if (step.id == STEP_BATCH) {
        spank_getenv(spank, "SLURM_JOB_NAME", name, sizeof name);
        hook_event_put(&event, "job_name", name[0] ? name : NULL, sizeof name);
    } else if (step.id >= 0 &&
               spank_getenv(spank, STEP_NAME_VARIABLE, name, sizeof name) == ESPANK_SUCCESS) {
        hook_event_put(&event, "name", name, sizeof name);
    } else if (step.id >= 0 && spank_get_item(spank, S_JOB_ARGV, &argc, &argv) == ESPANK_SUCCESS &&
               argc > 0 && argv && argv[0]) {
        const char *slash = strrchr(argv[0], '/');

        hook_event_put(&event, "name", slash ? slash + 1 : argv[0], LONGEST_NAME);
    }
}

static void put_settings(spank_t spank)
{
    char frequency[LONGEST_NAME];
    char phase[MARK_TEXT];

    if (step.id >= 0 &&
        spank_getenv(spank, MARKS_PHASE_VARIABLE, phase, sizeof phase) == ESPANK_SUCCESS &&
        phase[0])
        hook_event_put(&event, "phase", phase, sizeof phase);
    if (spank_getenv(spank, "SLURM_CPU_FREQ_REQ", frequency, sizeof frequency) == ESPANK_SUCCESS) {
        hook_event_put_int(&event, "cpu_freq", frequency[0] != '\0');
        hook_event_put(&event, "cpu_freq_request", frequency, sizeof frequency);
    }
    if (step.sets_gpu_clocks)
        hook_event_put_int(&event, "gpu_freq", 1);
}

/* A numbered step's SLURM_JOB_GPUS is that of the batch node, and a batch script's SLURM_STEP_GPUS
 * may be left over from the step that submitted it. */
static void put_gpus(spank_t spank)
{
    char text[LONGEST_NAME];

    if (step.id == STEP_EXTERN)
        return;
    if (spank_getenv(spank, step.id >= 0 ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS", text,
                     sizeof text) == ESPANK_SUCCESS)
        hook_event_put(&event, "gpus", text, sizeof text);
}

/* slurmstepd's own groups name the step on cgroup v2. On v1 it stays out of most of them, so those
 * of a task follow. A clone that has joined the job's namespaces may see no /proc/self. */
static void put_cgroups(spank_t spank)
{
    static char text[2 * LONGEST_MEMBERSHIP];
    pid_t task = 0;

    if (file_read("/proc/self/cgroup", text, LONGEST_MEMBERSHIP) <= 0)
        memcpy(text, step.cgroups, sizeof step.cgroups);
    if (step.id != STEP_EXTERN && spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS) {
        file_read(PATH_OF("/proc/%d/cgroup", task), text + strlen(text), LONGEST_MEMBERSHIP);
    }
    hook_event_put(&event, "cgroups", text, sizeof text);
    hook_event_put_int(&event, "freezes", step.freezes);
}

static void post(const struct config *config, bool starts)
{
    struct errmsg err;

    /* Not slurm_error(): in a step, that would reach the user's output. */
    if (starts && rundir_remember(config->run_dir, &event, &err) < 0)
        slurm_info("sjoule: %s", err.text);
    if (!job_is_heard(config, step.began_unheard) ||
        rundir_post(config->run_dir, &event, &err) == 0)
        return;
    slurm_info("sjoule: %s", err.text);
    step.was_dropped = true;
    if (starts)
        rundir_note_dropped(config->run_dir, &event);
}

void step_task_forked(spank_t spank, const struct config *config)
{
    uint32_t nodes = 0;
    uint32_t array_job = 0;
    uint32_t array_task = NO_VAL;
    uint64_t mem_mb = 0;

    if (!step.accounted || step.started)
        return;
    step.started = true;
    spank_get_item(spank, S_JOB_NNODES, &nodes);
    spank_get_item(spank, S_JOB_ALLOC_MEM, &mem_mb);
    spank_get_item(spank, S_JOB_ARRAY_ID, &array_job);
    spank_get_item(spank, S_JOB_ARRAY_TASK_ID, &array_task);

    hook_event_init(&event, "step_start", step.job_id, mono_us());
    hook_event_put_int(&event, "step", step.id);
    hook_event_put_int(&event, "daemon", step.daemon);
    hook_event_put_int(&event, "pid_namespace", step.pid_namespace);
    hook_event_put_int(&event, "nnodes", nodes);
    hook_event_put_int(&event, "mem_mb", (int64_t)mem_mb);
    if (array_job && array_job != NO_VAL && array_task != NO_VAL) {
        hook_event_put_int(&event, "array_job_id", array_job);
        hook_event_put_int(&event, "array_task_id", array_task);
    }
    put_cores(spank, "job_cores", S_JOB_ALLOC_CORES);
    put_cores(spank, "cores", S_STEP_ALLOC_CORES);
    put_names(spank);
    put_settings(spank);
    put_gpus(spank);
    put_cgroups(spank);
    post(config, true);
}

void step_task_ended(spank_t spank)
{
    int status;

    if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS)
        step.status = MAX(step.status, status);
}

void step_finish(const struct config *config)
{
    struct rusage used;

    if (!step.started)
        return;
    rundir_forget_step(config->run_dir, step.job_id, step.id);
    hook_event_init(&event, "step_end", step.job_id, mono_us());
    hook_event_put_int(&event, "step", step.id);
    hook_event_put_int(&event, "status", step.id == STEP_EXTERN ? 0 : step.status);
    if (step.was_dropped)
        hook_event_put_int(&event, "dropped", 1);
    /* The step's cgroup is gone by now, and a short step may never have been sampled. */
    if (getrusage(RUSAGE_CHILDREN, &used) == 0)
        hook_event_put_int(&event, "cpu_us",
                           (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * SECOND +
                               used.ru_utime.tv_usec + used.ru_stime.tv_usec);
    post(config, false);

    int out = receive_stdout();

    if (out >= 0) {
        report_print(config, step.job_id, config->node, out);
        close(out);
    }
}
