#include "common/slurm/helper.h"

#include "common/util.h"

#include <limits.h>
#include <unistd.h>

static char link_path[PATH_MAX];

void slurm_helper_init(const char *run_dir)
{
    format_into(link_path, sizeof link_path, "%s/" RUNDIR_HELPER, run_dir);
}

const char *slurm_helper_path(void)
{
    return access(link_path, X_OK) == 0 ? link_path : SLURM_QUERY_PATH;
}
