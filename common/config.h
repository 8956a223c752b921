/* config.h - sjoule.conf. docs/man/sjoule.conf.5 describes each key.
 * config_load_with() allocates nothing and looks up no name, so it is safe inside Slurm's daemons.
 */
#ifndef SJOULE_CONFIG_H
#define SJOULE_CONFIG_H

#include "common/errmsg.h"

#include <stdbool.h>
#include <stdint.h>

enum { CONFIG_TEXT = 1024, CONFIG_NAME = 256 };

struct config {
    char path[CONFIG_TEXT];
    char node[CONFIG_NAME]; /* what %n stood for */

    bool enabled;
    char partitions[CONFIG_TEXT];
    bool energy_report;

    char cluster_name[CONFIG_TEXT];
    char server[CONFIG_TEXT];
    char munge_socket[CONFIG_TEXT];
    char server_user[CONFIG_TEXT];
    char collector_user[CONFIG_TEXT];
    char log_file[CONFIG_TEXT];

    char run_dir[CONFIG_TEXT];
    char spool_dir[CONFIG_TEXT];
    char sys_root[CONFIG_TEXT];
    char sensors[CONFIG_TEXT];
    char sensor_delay[CONFIG_TEXT];
    char sensor_offset[CONFIG_TEXT];
    char nvml_library[CONFIG_TEXT];
    char dcgm_library[CONFIG_TEXT];
    char dcgm_profiling[CONFIG_TEXT];
    char gpu_order[CONFIG_TEXT];
    char idle_power[CONFIG_TEXT];
    char estimate_power[CONFIG_TEXT];
    char power_model[CONFIG_TEXT];
    int64_t sample_interval; /* 0 if it is not set */
    int64_t fastest_interval;
    int64_t checkpoint_interval;
    int64_t record_retention;
    int64_t record_retention_size;

    bool counters;
    char dvfs_default[CONFIG_TEXT];
    char dvfs_lowest[CONFIG_TEXT];
    char dvfs_forbidden[CONFIG_TEXT];
    char dvfs_devices[CONFIG_TEXT];

    char power_limit[CONFIG_TEXT];
    char power_limit_times[CONFIG_TEXT];
    int64_t power_limit_hold;

    int64_t ghost_settle;
    char ghost_action[CONFIG_TEXT];
    char ghost_program[CONFIG_TEXT];
    char idle_gpu_action[CONFIG_TEXT];
    int64_t idle_gpu_time;
    char action_limit[CONFIG_TEXT];

    char listen[CONFIG_TEXT];
    char database[CONFIG_TEXT];
    char slurm_user[CONFIG_TEXT];
    char admin_group[CONFIG_TEXT];
    bool private_jobs;
    int64_t final_timeout;
    int64_t timeline_retention;
    char metrics_listen[CONFIG_TEXT];

    char cei_tiers[CONFIG_TEXT];
    char time_zone[CONFIG_TEXT];
    char currency[CONFIG_TEXT];
    char demand_limit[CONFIG_TEXT];
    bool sync_accounts;
    char enforce_allowances[CONFIG_TEXT]; /* a switch, or dry-run */
    bool spread_idle;
    char parts_overhead[CONFIG_TEXT];

    char price_feed[CONFIG_TEXT];
    char price_factor[CONFIG_TEXT];
    char price_surcharge[CONFIG_TEXT];
    char intensity_feed[CONFIG_TEXT];
    char feed_token_file[CONFIG_TEXT];

    char portal_hosts[CONFIG_TEXT];
    char portal_proxy_user[CONFIG_TEXT];
    char portal_socket[CONFIG_TEXT];
    char portal_lowest_uid[CONFIG_TEXT];
    char mail_domain[CONFIG_TEXT];
    char mail_from[CONFIG_TEXT];
    char sendmail_program[CONFIG_TEXT];
};

/* A NULL path is $SJOULE_CONF, else the installed one. A NULL node is this machine's name in
 * Slurm: $SLURMD_NODENAME, else $SJOULE_NODE, else its short host name. The error names the file
 * and line, and *config is then still filled in, with the defaults and the lines before the bad
 * one. The plugin's arguments, as Key=Value, override the file; with some, the installed file may
 * be absent. */
int config_load_with(struct config *config, const char *path, const char *node, int argc,
                     char *const *argv, struct errmsg *err);
/* The same for all but the plugin. It finds the arguments in plugstack.conf, and allocates. */
int config_load(struct config *config, const char *path, const char *node, struct errmsg *err);

/* The defaults alone. */
void config_init(struct config *config, const char *node);
/* What one line of the file does. */
int config_set(struct config *config, const char *key, const char *value, struct errmsg *err);
/* The same for a path from the command line, which may be relative. */
int config_set_path(struct config *config, const char *key, const char *path, struct errmsg *err);

/* These find NAME in a checked list of NAME:WATTS or NAME:TIME. */
bool config_watts(const char *list, const char *name, double *watts);
bool config_time(const char *list, const char *name, int64_t *us);

struct address {
    char host[CONFIG_NAME];
    char port[8];
};

/* HOST, HOST:PORT or [IPv6]:PORT. */
bool address_parse(const char *text, struct address *address);

typedef int keyfile_fn(void *context, const char *key, const char *value, struct errmsg *err);

/* Calls take for each Key=Value line, and stops at the first error, which gains "FILE:LINE: ".
 * Accepts LF, CRLF or CR, a byte-order mark, blanks around either part, a value in quotes, and
 * comments from # on; \# is a plain #. */
int keyfile_read(const char *path, keyfile_fn *take, void *context, struct errmsg *err);

#endif
