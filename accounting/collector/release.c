/* Only a process that ends is sure to have closed its handles, a hung call's included. So the
 * collector is restarted, which loses nothing, and its successor keeps away from NVML. */
#include "accounting/collector/release.h"

#include "accounting/sensors/gpu/inspect.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/protocol/client.h"
#include "common/protocol/rundir.h"
#include "common/util.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define PATIENCE (15 * SECOND)

int release_gpus(const struct config *config, struct errmsg *err)
{
    int64_t deadline = mono_us() + PATIENCE;
    char now[32];

    format_into(now, sizeof now, "%lld\n", (long long)mono_us());
    if (rundir_create(config->run_dir, err) < 0 ||
        file_publish(config->run_dir, RELEASE_FILE, now, strlen(now), err) < 0)
        return -1;

    json_t *status = ask_collector(config, "status", json_object(), PATIENCE, err);
    pid_t pid = (pid_t)jget_int(status, "pid");

    if (!status)
        return errno == ENOENT || errno == ECONNREFUSED ? 0 : -1;
    json_decref(status);
    if (pid <= 1 || kill(pid, SIGTERM) < 0)
        return errmsg_set(err, "cannot signal the collector, pid %d", pid);
    while (kill(pid, 0) == 0) {
        if (mono_us() > deadline)
            return errmsg_set(err, "the collector, pid %d, has not let go", pid);
        sleep_us(20 * MILLISECOND);
    }
    return 0;
}

int resume_gpus(const struct config *config, struct errmsg *err)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s/" RELEASE_FILE, config->run_dir);
    if (unlink(path) < 0 && errno != ENOENT)
        return errmsg_set(err, "cannot remove %s: %s", path, strerror(errno));
    return 0;
}
