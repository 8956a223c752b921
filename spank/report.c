/* report.c - append the summary to a job's output.
 * Another program fetches and writes it, so that nothing it meets can hold up or harm Slurm. */
#include "spank/plugin.h"

#include "common/clock.h"
#include "common/spawn.h"
#include "common/util.h"

/* `sjoule summary` gives up by itself a little sooner. */
#define REPORT_DEADLINE (1900 * MILLISECOND)

void report_print(const struct config *config, uint32_t job_id, const char *node, int fd)
{
    int64_t deadline = mono_us() + REPORT_DEADLINE;
    char id[16];

    format_into(id, sizeof id, "%u", job_id);

    const char *const argv[] = {
        SJOULE_PATH, "summary", "--config", config->path, "--at-end", id, node ? "--node" : NULL,
        node,        NULL};
    pid_t pid = spawn(argv, NULL, fd, -1);

    if (pid > 0)
        spawn_finish(pid, deadline);
}
