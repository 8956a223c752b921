/* collector.c - see that the node has a collector, and that it knows where slurmd's files are.
 * It must not live in a job's cgroup, where Slurm would kill it or wait for it, nor in slurmd's. So
 * systemd starts it where that can be done. Otherwise it leaves those cgroups by itself. */
#include "spank/plugin.h"

#include "common/clock.h"
#include "common/slurm/helper.h"
#include "common/spawn.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_DEADLINE SECOND
#define SERVICE "sjouled.service"
#define PLAIN_PATH "PATH=/usr/sbin:/usr/bin:/sbin:/bin"

enum { SYSTEMCTL_NO_SUCH_UNIT = 5 };

static void leave_link(const struct config *config, const char *name, const char *target)
{
    if (target && rundir_link(config->run_dir, name, target) < 0 && errno != ENOENT)
        slurm_info("sjoule: cannot make %s/%s: %s", config->run_dir, name, strerror(errno));
}

void collector_point_to_slurm(const struct config *config)
{
    /* Helpers for several Slurm releases may be installed. The collector must run this one. */
    leave_link(config, RUNDIR_HELPER, OWN_HELPER_PATH);
    leave_link(config, RUNDIR_SLURM_CONF, getenv("SLURM_CONF"));
}

static bool has_systemd(void)
{
    return geteuid() == 0 && access("/run/systemd/system", F_OK) == 0;
}

/* Returns systemctl's wait status, or -1 if it was late. systemd then still goes on. */
static int start_service(bool waits, int64_t deadline)
{
    const char *const env[] = {PLAIN_PATH, NULL};
    const char *const argv[] = {"systemctl", "--no-ask-password",         "start",
                                SERVICE,     waits ? NULL : "--no-block", NULL};
    pid_t pid = spawn(argv, env, -1, -1);

    return pid < 0 ? -1 : spawn_finish(pid, deadline);
}

static bool start_daemon(const struct config *config, const char *cluster, int64_t deadline)
{
    char slurm_conf[CONFIG_TEXT] = "";
    char complaint[sizeof(struct errmsg)] = "";
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    if (getenv("SLURM_CONF"))
        format_into(slurm_conf, sizeof slurm_conf, "SLURM_CONF=%s", getenv("SLURM_CONF"));

    const char *const env[] = {PLAIN_PATH, slurm_conf[0] ? slurm_conf : NULL, NULL};
    const char *const argv[] = {SJOULED_PATH,
                                "--daemon",
                                "--config",
                                config->path,
                                "--node",
                                config->node,
                                cluster ? "--cluster" : NULL,
                                cluster,
                                NULL};
    pid_t pid = spawn(argv, env, -1, ends[1]);

    int status = pid < 0 ? -1 : spawn_wait(pid, deadline);

    if (pid < 0)
        slurm_error("sjoule: cannot start sjouled: %s", strerror(errno));
    else if (status > 0 && read(ends[0], complaint, sizeof complaint - 1) > 0)
        slurm_error("sjoule: %.*s", (int)strcspn(complaint, "\n"), complaint);
    close(ends[0]);
    close(ends[1]);
    return status == 0;
}

/* Returns false if it is no use waiting for it. */
static bool start(const struct config *config, const char *cluster, int64_t deadline)
{
    if (rundir_has_listener(config->run_dir))
        return true;
    if (has_systemd()) {
        int status = start_service(true, deadline);

        if (status < 0) {
            slurm_info("sjoule: " SERVICE " is slow to start; the job's events wait for it");
            return false;
        }
        if (rundir_has_listener(config->run_dir))
            return true;
        if (!WIFEXITED(status) || WEXITSTATUS(status) != SYSTEMCTL_NO_SUCH_UNIT)
            slurm_error("sjoule: " SERVICE " did not start, so sjouled is started without it; "
                        "see journalctl -u sjouled");
    }
    return start_daemon(config, cluster, deadline);
}

void collector_start(const struct config *config, const char *cluster)
{
    start(config, cluster, mono_us() + START_DEADLINE);
}

/* Another job's prolog may have started the collector a moment ago. */
void collector_await(const struct config *config, const char *cluster)
{
    int64_t deadline = mono_us() + START_DEADLINE;

    if (!start(config, cluster, deadline))
        return;
    while (!rundir_is_ready(config->run_dir) && mono_us() < deadline)
        sleep_us(2 * MILLISECOND);
}

void collector_start_with_slurmd(const struct config *config)
{
    struct errmsg err;

    if (!config->enabled || !has_systemd())
        return;
    if (rundir_create(config->run_dir, &err) < 0) {
        slurm_error("sjoule: %s", err.text);
        return;
    }
    collector_point_to_slurm(config);
    if (!config->partitions[0] && !rundir_has_listener(config->run_dir))
        start_service(false, mono_us() + START_DEADLINE);
}
