#include "accounting/cli/shared/local_config.h"

#include <errno.h>
#include <unistd.h>

int local_config(struct config *config, const char *path, const char *node, const char *sys_root,
                 struct errmsg *err)
{
    if (config_load(config, path, node, err) < 0 &&
        (path || access(config->path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR)))
        return -1;
    return sys_root ? config_set_path(config, "SysRoot", sys_root, err) : 0;
}
