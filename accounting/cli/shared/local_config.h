/* local_config.h - the settings of a command that reads this machine's meters */
#ifndef SJOULE_LOCAL_CONFIG_H
#define SJOULE_LOCAL_CONFIG_H

#include "common/config.h"

/* Unless `path` names it, a config file need not exist. `node` is Slurm's name for this machine,
 * and `sys_root` is --sysroot. Each may be NULL. */
int local_config(struct config *config, const char *path, const char *node, const char *sys_root,
                 struct errmsg *err);

#endif
