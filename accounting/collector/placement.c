#include "accounting/collector/placement.h"

#include "accounting/sensors/process/cgroup.h"
#include "common/protocol/rundir.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* A container may also have the host's hierarchy mounted, and cannot move a process there. */
static bool find_root(const char *mount_table, const struct cgroup_line *line,
                      char root[CGROUP_PATH])
{
    if (!cgroup_folder(mount_table, line->controllers, line->group, root))
        return cgroup_folder(mount_table, line->controllers, "", root);
    root[strlen(root) - strlen(line->group)] = '\0';
    return true;
}

/* On v1 a hierarchy's root takes any process. On v2 only a leaf is sure to. */
static int move_out(const char *mount_table, const struct cgroup_line *line, struct errmsg *err)
{
    char root[CGROUP_PATH];
    char path[PATH_MAX];

    if (!find_root(mount_table, line, root))
        return errmsg_set(err, "its hierarchy is not mounted");
    format_into(path, sizeof path, "%s%s", root, line->controllers[0] ? "" : "/sjouled");
    if (!line->controllers[0] && mkdir(path, 0755) < 0 && errno != EEXIST)
        return errmsg_set(err, "%s: %s", path, strerror(errno));
    format_into(strchr(path, '\0'), sizeof path - strlen(path), "/cgroup.procs");

    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int result = fd >= 0 && dprintf(fd, "%d\n", getpid()) > 0
                     ? 0
                     : errmsg_set(err, "%s: %s", path, strerror(errno));

    if (fd >= 0)
        close(fd);
    return result;
}

int leave_slurm_cgroups(const char *mount_table, const char *membership, struct errmsg *err)
{
    struct cgroup_line line;
    cpu_set_t all;

    /* Every release has "slurm" in the path of its own groups, and so has slurmd's unit. */
    while (cgroup_next_line(&membership, &line)) {
        if (!strstr(line.group, "slurm"))
            continue;
        if (move_out(mount_table, &line, err) < 0)
            return errmsg_prefix(err, "cannot leave Slurm's cgroup %s, so run it as a service",
                                 line.group);
        /* slurmd may be bound to the cores that the site keeps for it. */
        memset(&all, 0xff, sizeof all);
        sched_setaffinity(0, sizeof all, &all);
    }
    return 0;
}

int config_load_as_slurmd(struct config *config, const char *path, const char *node,
                          struct errmsg *err)
{
    /* Even a load that fails gives a RunDir to look in. */
    int result = config_load(config, path, node, err);
    char slurm_conf[PATH_MAX];

    if (!rundir_read_link(config->run_dir, RUNDIR_SLURM_CONF, slurm_conf, sizeof slurm_conf))
        return result;
    setenv("SLURM_CONF", slurm_conf, true);
    return config_load(config, path, node, err);
}

void notify_ready(void)
{
    static const char message[] = "READY=1";
    const char *name = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (!name || !format_into(address.sun_path, sizeof address.sun_path, "%s", name))
        return;
    if (name[0] == '@')
        address.sun_path[0] = '\0';

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return;
    sendto(fd, message, strlen(message), MSG_NOSIGNAL, (const struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)));
    close(fd);
}
