#include "common/slurm/site.h"

#include "common/parse.h"
#include "common/slurm/conf.h"
#include "common/util.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

enum { USER_ENTRY = 16384, GROUP_ENTRY = 1 << 20, MOST_GROUPS = 65536 };

bool cluster_name(const struct config *config, char *name, size_t size)
{
    format_into(name, size, "%s", config->cluster_name);
    if (!name[0] && !slurm_conf_value("ClusterName", name, size))
        return false;
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return name[0];
}

static bool numeric_id(const char *text, unsigned *id)
{
    uint64_t number;

    if (!parse_u64(text, &number) || number >= UINT32_MAX)
        return false;
    *id = (unsigned)number;
    return true;
}

int user_lookup(const char *user, uid_t *uid, struct errmsg *err)
{
    char buffer[USER_ENTRY];
    struct passwd entry;
    struct passwd *found = NULL;

    if (numeric_id(user, uid))
        return 0;
    getpwnam_r(user, &entry, buffer, sizeof buffer, &found);
    if (!found)
        return errmsg_set(err, "this machine has no user \"%s\"", user);
    *uid = entry.pw_uid;
    return 0;
}

int group_lookup(const char *group, gid_t *gid, struct errmsg *err)
{
    struct group entry;
    struct group *found = NULL;

    if (numeric_id(group, gid))
        return 0;

    AUTO_FREE char *buffer = xcalloc(GROUP_ENTRY, 1);

    getgrnam_r(group, &entry, buffer, GROUP_ENTRY, &found);
    if (!found)
        return errmsg_set(err, "this machine has no group \"%s\"", group);
    *gid = entry.gr_gid;
    return 0;
}

bool user_in_group(uid_t uid, gid_t gid)
{
    char buffer[USER_ENTRY];
    struct passwd entry;
    struct passwd *found = NULL;
    int count = MOST_GROUPS;
    bool member = false;

    getpwuid_r(uid, &entry, buffer, sizeof buffer, &found);
    if (!found)
        return false;

    AUTO_FREE gid_t *groups = xcalloc(MOST_GROUPS, sizeof *groups);

    if (getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) >= 0) {
        for (int i = 0; i < count; i++)
            member |= groups[i] == gid;
    }
    return member;
}
