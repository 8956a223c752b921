/* site.h - what the machine's own configuration says: its cluster, users and groups.
 * The look-ups can block on a directory service. */
#ifndef SJOULE_SITE_H
#define SJOULE_SITE_H

#include "common/config.h"

#include <sys/types.h>

/* ClusterName from sjoule.conf, else from slurm.conf, in lower case as Slurm keeps it. */
bool cluster_name(const struct config *config, char *name, size_t size);

/* Both take a name or a number. */
int user_lookup(const char *user, uid_t *uid, struct errmsg *err);
int group_lookup(const char *group, gid_t *gid, struct errmsg *err);

bool user_in_group(uid_t uid, gid_t gid);

#endif
