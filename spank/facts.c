/* facts.c - what Slurm says of a job that begins on this node */
#include "spank/plugin.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/slurm/conf.h"
#include "common/slurm/hostlist.h"
#include "common/spawn.h"
#include "common/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ASK_DEADLINE (1500 * MILLISECOND)

enum {
    LONGEST_NAME = 256,
    LONGEST_COMMENT = 1024,
    SHORT_NODE_LIST = 512,
    LONGEST_CORE_LIST = 8192
};

static void put_variable(struct hook_event *facts, const char *key, const char *variable,
                         size_t most)
{
    hook_event_put(facts, key, getenv(variable), most);
}

static void put_nodes(struct hook_event *facts, const struct config *config)
{
    const char *listed = getenv("SLURM_NODELIST");
    const char *nodes = listed ? listed : "";
    const char *cpus = getenv("SLURM_JOB_CPUS_PER_NODE");
    uint32_t hash = 2166136261U; /* FNV-1a */
    long count;
    long index = hostlist_find(nodes, config->node, &count);

    for (const char *at = nodes; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 16777619U;
    hook_event_put_int(facts, "nodes_hash", hash);
    hook_event_put_int(facts, "nnodes", MAX(count, 1));
    hook_event_put_int(facts, "node_index", MAX(index, 0));
    hook_event_put_int(facts, "cpus", cpus ? MAX(repeat_list_at(cpus, index), 1) : 1);
    if (index <= 1 || strlen(nodes) <= SHORT_NODE_LIST)
        hook_event_put(facts, "nodelist", nodes, EVENT_LONGEST_VALUE);
}

/* With how long after SIGTSTP Slurm freezes a job that it suspends, if the site has set that. */
static void put_slurm_conf(struct hook_event *facts)
{
    static const char key[] = "suspend_grace_time=";
    char parameters[CONFIG_TEXT];
    uint64_t seconds;

    put_variable(facts, "slurm_conf", "SLURM_CONF", PATH_MAX);
    if (!slurm_conf_value("PreemptParameters", parameters, sizeof parameters))
        return;

    const char *found = strcasestr(parameters, key);

    if (found && scan_u64(&(const char *){found + strlen(key)}, &seconds) && seconds <= INT32_MAX)
        hook_event_put_int(facts, "suspend_grace_s", (int64_t)seconds);
}

void facts_from_prolog(struct hook_event *facts, const struct config *config)
{
    put_variable(facts, "cluster", "SLURM_CLUSTER_NAME", LONGEST_NAME);
    put_variable(facts, "restart", "SLURM_JOB_RESTART_COUNT", LONGEST_NAME);
    put_variable(facts, "het_job_id", "SLURM_HET_JOB_ID", LONGEST_NAME);
    put_variable(facts, "user_name", "SLURM_JOB_USER", LONGEST_NAME);
    put_variable(facts, "account", "SLURM_JOB_ACCOUNT", LONGEST_NAME);
    put_variable(facts, "partition", "SLURM_JOB_PARTITION", LONGEST_NAME);
    put_variable(facts, "comment", "SLURM_JOB_COMMENT", LONGEST_COMMENT);
    put_variable(facts, "deadline_s", "SLURM_JOB_END_TIME", LONGEST_NAME); /* from Slurm 23.02 */
    put_variable(facts, "sluid", "SLURM_JOB_SLUID", LONGEST_NAME);         /* from Slurm 25.11 */
    put_variable(facts, "gpus", "SLURM_JOB_GPUS", LONGEST_COMMENT);
    put_slurm_conf(facts);
    put_nodes(facts, config);
}

/* After any warnings of libslurm's, the helper prints a NUL and then keys as an event has them. */
static bool ask_slurmctld(struct hook_event *facts, uint32_t job_id, uint32_t node_index)
{
    static char output[EVENT_LONGEST_VALUE];
    char id[16];
    char index[16];
    struct errmsg err;

    format_into(id, sizeof id, "%u", job_id);
    format_into(index, sizeof index, "%u", node_index);
    if (spawn_capture((const char *const[]){OWN_HELPER_PATH, "facts", id, index, NULL},
                      ASK_DEADLINE, output, sizeof output - 1, &err) < 0) {
        slurm_info("sjoule: job %u begins without slurmctld's answer: %s", job_id, err.text);
        return false;
    }
    for (char *pair = strchr(output, '\0') + 1, *value; (value = strchr(pair, '='));) {
        *value++ = '\0';
        hook_event_put(facts, pair, value, EVENT_LONGEST_VALUE);
        pair = strchr(value, '\0') + 1;
    }
    return true;
}

void facts_from_extern(struct hook_event *facts, spank_t spank, uint32_t job_id)
{
    char cluster[CONFIG_NAME];
    uint32_t nodes = 1;
    uint32_t index = 0;
    char *cores = NULL;

    if (slurm_conf_value("ClusterName", cluster, sizeof cluster)) {
        for (char *at = cluster; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        hook_event_put(facts, "cluster", cluster, sizeof cluster);
    }
    spank_get_item(spank, S_JOB_NNODES, &nodes);
    spank_get_item(spank, S_JOB_NODEID, &index);
    hook_event_put_int(facts, "nnodes", nodes);
    hook_event_put_int(facts, "node_index", index);
    /* All of a job's nodes must send the same, also one that slurmctld does not answer. */
    hook_event_put_int(facts, "nodes_hash", 0);
    if (spank_get_item(spank, S_JOB_ALLOC_CORES, &cores) == ESPANK_SUCCESS)
        hook_event_put(facts, "job_cores", cores, LONGEST_CORE_LIST);
    put_slurm_conf(facts);
    if (!ask_slurmctld(facts, job_id, index))
        hook_event_put_int(facts, "unasked", 1);
}
