#include "common/config.h"

#include "common/back_ends.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/timetable.h"
#include "common/util.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define DEFAULT_PORT "6840"
#define LISTED(name) #name ", "
#define LONGEST_DELAY (30 * SECOND)

enum kind { SWITCH, DURATION, SIZE, PATH, LIBRARY, TEXT };

struct key {
    const char *name;
    size_t offset;
    enum kind kind;
    const char *fallback;             /* the default; a key with one cannot be empty */
    const char *wanted;               /* completes "KEY must be ..." */
    bool (*valid_item)(const char *); /* checks each item of a TEXT list */
    bool (*valid_whole)(const char *);
    bool single; /* the list has one item at most */
    int64_t least, most;
};

static bool is_name(const char *item)
{
    return item[0] && !strpbrk(item, " \t=;\"");
}

/* Directory services allow blanks in the name of a group. */
static bool is_group(const char *item)
{
    return item[0] && !strchr(item, '=');
}

static bool is_address(const char *item)
{
    struct address address;

    return address_parse(item, &address);
}

static bool is_address_and_port(const char *item)
{
    const char *colon = strrchr(item, ':');

    return is_address(item) && colon && !strchr(colon, ']');
}

static bool is_host(const char *item)
{
    return is_address(item) && !is_address_and_port(item);
}

static bool is_sensor(const char *item)
{
    return list_contains(EACH_BACK_END(LISTED) "auto, none", item);
}

/* A rule, a UUID, or a PCI address with an optional /PARTITION. */
static bool is_dcgm_profiling(const char *item)
{
    return list_contains("auto, yes, no", item);
}

static bool is_gpu_order(const char *item)
{
    return list_contains("auto, pci, minor", item) ||
           (is_name(item) && (strncmp(item, "GPU-", 4) == 0 || strncmp(item, "MIG-", 4) == 0)) ||
           (strchr(item, ':') && strchr(item, '.') &&
            !item[strspn(item, "0123456789abcdefABCDEF:./")]);
}

static bool split_watts(const char *item, size_t *name_length, double *watts)
{
    const char *colon = strrchr(item, ':');

    if (!colon || colon == item)
        return false;
    *name_length = (size_t)(colon - item);

    const char *rest = colon + 1 + strspn(colon + 1, " ");
    bool negative = *rest == '-';

    rest += negative;
    if (!scan_decimal(&rest, watts) || *watts > 1e6)
        return false;
    if (negative)
        *watts = -*watts;
    rest += strspn(rest, " ");
    return !*rest || strcasecmp(rest, "W") == 0;
}

static bool is_meter_offset(const char *item)
{
    size_t length;
    double watts;

    return split_watts(item, &length, &watts) && strcspn(item, " \t;:") == length;
}

static bool is_meter_watts(const char *item)
{
    return is_meter_offset(item) && !strchr(strchr(item, ':'), '-');
}

static bool split_time(const char *item, size_t *name_length, int64_t *us)
{
    *name_length = strcspn(item, " \t;:");

    const char *colon = item + *name_length;

    return colon > item && *colon == ':' &&
           parse_duration(colon + 1 + strspn(colon + 1, " "), us) && *us <= LONGEST_DELAY;
}

static bool is_meter_delay(const char *item)
{
    size_t length;
    int64_t delay;

    return split_time(item, &length, &delay);
}

static bool is_estimate_watts(const char *item)
{
    double watts;

    return (config_watts(item, "idle", &watts) && watts >= 0) ||
           (config_watts(item, "peak", &watts) && watts > 0) ||
           (config_watts(item, "tdp", &watts) && watts > 0);
}

static bool is_dvfs_bound(const char *item)
{
    const char *colon = strchr(item, ':');
    double keep;

    return is_name(item) && colon && colon > item && parse_keep(colon + 1, &keep);
}

/* A bare number would pass for a partition's name, and silently match none. */
static bool is_dvfs_rule(const char *item)
{
    double keep;

    return strchr(item, ':') ? is_dvfs_bound(item) : is_name(item) && !parse_keep(item, &keep);
}

static bool is_dvfs_device(const char *item)
{
    return list_contains("cpu,gpu", item);
}

static bool is_power(const char *text)
{
    double watts;

    return !text[0] || parse_power(text, &watts);
}

static bool is_timed_limit(const char *item)
{
    struct timed_limit limit;

    return parse_timed_limit(item, &limit);
}

#define GHOST_ACTIONS "reset-clocks, cap-power, program, drain"

static bool is_ghost_action(const char *item)
{
    return list_contains(GHOST_ACTIONS, item);
}

static bool is_idle_action(const char *item)
{
    return list_contains("warn,cancel", item);
}

static bool is_count(const char *item)
{
    uint64_t count;

    return parse_u64(item, &count) && count <= INT32_MAX;
}

static bool is_amount(const char *item)
{
    double amount;

    return scan_decimal(&item, &amount) && !*item && amount < 1e9;
}

static bool is_switch_or_dry_run(const char *text)
{
    bool on;

    return parse_switch(text, &on) || strcasecmp(text, "dry-run") == 0;
}

static bool is_factor(const char *text)
{
    return !text[0] || (is_amount(text) && strpbrk(text, "123456789"));
}

static bool are_tiers(const char *list)
{
    char item[CONFIG_NAME];
    double above = 1e9;
    int count = 0;

    for (; list_next(&list, item, sizeof item); count++) {
        const char *text = item;
        double bound;

        if (!is_amount(item) || !scan_decimal(&text, &bound) || bound >= above)
            return false;
        above = bound;
    }
    return count == 3;
}

/* A word such as "none" would be passed over beside other items. */
static bool has_rule_alone(const char *list)
{
    char item[CONFIG_NAME];
    bool has_rule = false;
    int count = 0;

    for (; list_next(&list, item, sizeof item); count++)
        has_rule |= list_contains("auto, none, pci, minor", item);
    return !has_rule || count == 1;
}

static bool idles_below_peak(const char *list)
{
    double idle_w;
    double peak_w;

    return !config_watts(list, "idle", &idle_w) || !config_watts(list, "peak", &peak_w) ||
           idle_w <= peak_w;
}

#define AT(member) offsetof(struct config, member)
#define A_PATH "an absolute path"
#define A_USER "a user's name or uid"

static const struct key keys[] = {
    {"Enabled", AT(enabled), SWITCH, .fallback = "yes", .wanted = "yes or no"},
    {"Partitions", AT(partitions), TEXT, .wanted = "a comma list of partitions",
     .valid_item = is_name},
    {"EnergyReport", AT(energy_report), SWITCH, .fallback = "no", .wanted = "yes or no"},
    {"ClusterName", AT(cluster_name), TEXT, .wanted = "one name", .valid_item = is_name,
     .single = true},
    {"Server", AT(server), TEXT, .fallback = "localhost",
     .wanted = "a comma list of HOST or HOST:PORT", .valid_item = is_address},
    {"MungeSocket", AT(munge_socket), PATH, .wanted = A_PATH},
    {"ServerUser", AT(server_user), TEXT, .fallback = "sjoule", .wanted = A_USER,
     .valid_item = is_name, .single = true},
    {"CollectorUser", AT(collector_user), TEXT, .fallback = "root", .wanted = A_USER,
     .valid_item = is_name, .single = true},
    {"LogFile", AT(log_file), PATH, .wanted = A_PATH},
    {"RunDir", AT(run_dir), PATH, .fallback = "/run/sjoule", .wanted = A_PATH},
    {"SpoolDir", AT(spool_dir), PATH, .fallback = "/var/spool/sjoule", .wanted = A_PATH},
    {"SysRoot", AT(sys_root), PATH, .fallback = "/", .wanted = A_PATH},
    {"Sensors", AT(sensors), TEXT, .fallback = "auto",
     .wanted = "a comma list of " EACH_BACK_END(LISTED) "or else auto or none",
     .valid_item = is_sensor, .valid_whole = has_rule_alone},
    {"SensorDelay", AT(sensor_delay), TEXT,
     .wanted = "a comma list of METER:TIME up to 30s, such as gpu0:100ms",
     .valid_item = is_meter_delay},
    {"SensorOffset", AT(sensor_offset), TEXT,
     .wanted = "a comma list of METER:WATTS, such as accel0:30", .valid_item = is_meter_offset},
    {"NvmlLibrary", AT(nvml_library), LIBRARY, .fallback = "libnvidia-ml.so.1",
     .wanted = "a library's name or absolute path"},
    {"DcgmLibrary", AT(dcgm_library), LIBRARY, .wanted = "a library's name or absolute path"},
    {"DcgmProfiling", AT(dcgm_profiling), TEXT, .fallback = "auto", .wanted = "auto, yes or no",
     .valid_item = is_dcgm_profiling, .single = true},
    {"GpuOrder", AT(gpu_order), TEXT, .fallback = "auto",
     .wanted = "auto, pci, minor, or a comma list of UUIDs and PCI addresses",
     .valid_item = is_gpu_order, .valid_whole = has_rule_alone},
    {"IdlePower", AT(idle_power), TEXT,
     .wanted = "a comma list of METER:WATTS, such as package-0:42.5", .valid_item = is_meter_watts},
    {"EstimatePower", AT(estimate_power), TEXT,
     .wanted = "like idle:120,peak:480, with no less at the peak", .valid_item = is_estimate_watts,
     .valid_whole = idles_below_peak},
    {"PowerModel", AT(power_model), PATH, .wanted = A_PATH},
    {"SampleInterval", AT(sample_interval), DURATION, .wanted = "a time from 1s to 30s",
     .least = SECOND, .most = 30 * SECOND},
    {"FastestInterval", AT(fastest_interval), DURATION, .fallback = "1s",
     .wanted = "a time from 1ms to 1s", .least = MILLISECOND, .most = SECOND},
    {"CheckpointInterval", AT(checkpoint_interval), DURATION, .fallback = "60s",
     .wanted = "a time from 1s to 15min", .least = SECOND, .most = 15 * MINUTE},
    {"RecordRetention", AT(record_retention), DURATION, .fallback = "7d",
     .wanted = "a time from 1min to 365d", .least = MINUTE, .most = 365 * DAY},
    {"RecordRetentionSize", AT(record_retention_size), SIZE, .fallback = "64MB",
     .wanted = "a size from 1MB to 100GB", .least = 1 << 20, .most = (int64_t)100 << 30},
    {"Counters", AT(counters), SWITCH, .fallback = "yes", .wanted = "yes or no"},
    {"DvfsDefault", AT(dvfs_default), TEXT,
     .wanted = "a comma list of PARTITION or PARTITION:R, such as ALL:0.99",
     .valid_item = is_dvfs_rule},
    {"DvfsLowest", AT(dvfs_lowest), TEXT, .wanted = "a comma list of PARTITION:R, such as ALL:0.9",
     .valid_item = is_dvfs_bound},
    {"DvfsForbidden", AT(dvfs_forbidden), TEXT, .wanted = "ALL or a comma list of partitions",
     .valid_item = is_name},
    {"DvfsDevices", AT(dvfs_devices), TEXT, .fallback = "cpu,gpu", .wanted = "cpu, gpu or cpu,gpu",
     .valid_item = is_dvfs_device},
    {"PowerLimit", AT(power_limit), TEXT, .wanted = "a power, such as 4000 or 300kW",
     .valid_whole = is_power},
    {"PowerLimitTimes", AT(power_limit_times), TEXT,
     .wanted = "a comma list of items like Mon-Fri 08:00-18:00 300kW",
     .valid_item = is_timed_limit},
    {"PowerLimitHold", AT(power_limit_hold), DURATION, .fallback = "2min",
     .wanted = "a time from 10s to 24h", .least = 10 * SECOND, .most = 24 * HOUR},
    {"GhostSettle", AT(ghost_settle), DURATION, .fallback = "60s",
     .wanted = "a time from 3s to 15min", .least = 3 * SECOND, .most = 15 * MINUTE},
    {"GhostAction", AT(ghost_action), TEXT, .wanted = "a comma list of " GHOST_ACTIONS,
     .valid_item = is_ghost_action},
    {"GhostProgram", AT(ghost_program), PATH, .wanted = A_PATH},
    {"IdleGpuAction", AT(idle_gpu_action), TEXT, .wanted = "warn or cancel",
     .valid_item = is_idle_action, .single = true},
    {"IdleGpuTime", AT(idle_gpu_time), DURATION, .fallback = "1h",
     .wanted = "a time from 3s to 24h", .least = 3 * SECOND, .most = 24 * HOUR},
    {"ActionLimit", AT(action_limit), TEXT, .fallback = "5",
     .wanted = "a number of actions an hour", .valid_item = is_count, .single = true},
    {"Listen", AT(listen), TEXT, .wanted = "ADDRESS or ADDRESS:PORT", .valid_item = is_address,
     .single = true},
    {"Database", AT(database), TEXT, .fallback = "dbname=sjoule",
     .wanted = "a PostgreSQL connection string"},
    {"SlurmUser", AT(slurm_user), TEXT, .wanted = A_USER, .valid_item = is_name, .single = true},
    {"AdminGroup", AT(admin_group), TEXT, .wanted = "a group's name or gid", .valid_item = is_group,
     .single = true},
    {"PrivateJobs", AT(private_jobs), SWITCH, .fallback = "yes", .wanted = "yes or no"},
    {"FinalTimeout", AT(final_timeout), DURATION, .fallback = "5min",
     .wanted = "a time from 1s to 24h", .least = SECOND, .most = 24 * HOUR},
    {"TimelineRetention", AT(timeline_retention), DURATION, .fallback = "90d",
     .wanted = "a time from 1s to 36500d", .least = SECOND, .most = 36500 * DAY},
    {"MetricsListen", AT(metrics_listen), TEXT, .wanted = "ADDRESS:PORT",
     .valid_item = is_address_and_port, .single = true},
    {"CeiTiers", AT(cei_tiers), TEXT, .wanted = "three falling numbers of GFLOP/J, such as 10,5,1",
     .valid_whole = are_tiers},
    {"TimeZone", AT(time_zone), TEXT, .wanted = "a zone's name, such as Europe/Berlin",
     .valid_item = is_name, .single = true},
    {"Currency", AT(currency), TEXT, .fallback = "EUR", .wanted = "one name, such as EUR",
     .valid_item = is_name, .single = true},
    {"SyncAccounts", AT(sync_accounts), SWITCH, .fallback = "yes", .wanted = "yes or no"},
    {"EnforceAllowances", AT(enforce_allowances), TEXT, .fallback = "no",
     .wanted = "yes, no or dry-run", .valid_whole = is_switch_or_dry_run},
    {"SpreadIdle", AT(spread_idle), SWITCH, .fallback = "no", .wanted = "yes or no"},
    {"PartsOverhead", AT(parts_overhead), TEXT, .fallback = "0",
     .wanted = "a percentage without its sign, such as 25", .valid_item = is_amount,
     .single = true},
    {"DemandLimit", AT(demand_limit), TEXT, .wanted = "a power, such as 4000 or 300kW",
     .valid_whole = is_power},
    {"PriceFeed", AT(price_feed), TEXT, .wanted = "one feed, such as energy-charts:DE-LU",
     .valid_item = is_name, .single = true},
    {"PriceFeedFactor", AT(price_factor), TEXT, .wanted = "a number above 0, such as 1.19",
     .valid_whole = is_factor},
    {"PriceFeedSurcharge", AT(price_surcharge), TEXT, .fallback = "0",
     .wanted = "an amount for a kWh, such as 0.12", .valid_whole = is_amount},
    {"IntensityFeed", AT(intensity_feed), TEXT, .wanted = "one feed, such as electricity-maps:DE",
     .valid_item = is_name, .single = true},
    {"FeedTokenFile", AT(feed_token_file), PATH, .wanted = A_PATH},
    {"PortalHosts", AT(portal_hosts), TEXT,
     .wanted = "a comma list of host names with no port, such as energy.example.org",
     .valid_item = is_host},
    {"PortalProxyUser", AT(portal_proxy_user), TEXT, .wanted = A_USER, .valid_item = is_name,
     .single = true},
    {"PortalSocket", AT(portal_socket), PATH, .fallback = "/run/sjoule-web/socket",
     .wanted = A_PATH},
    {"PortalLowestUid", AT(portal_lowest_uid), TEXT, .fallback = "1000", .wanted = "a uid",
     .valid_item = is_count, .single = true},
    {"MailDomain", AT(mail_domain), TEXT, .wanted = "a domain, such as example.org",
     .valid_item = is_host, .single = true},
    {"MailFrom", AT(mail_from), TEXT, .wanted = "one address, such as hpc@example.org",
     .valid_item = is_name, .single = true},
    {"SendmailProgram", AT(sendmail_program), PATH, .fallback = "/usr/sbin/sendmail",
     .wanted = A_PATH},
};

static bool expand_path(const char *value, const char *node, char *out)
{
    out[0] = '\0';
    for (const char *at = value; *at; at++) {
        bool is_node = at[0] == '%' && at[1] == 'n';

        if (!format_append(out, CONFIG_TEXT, "%s", is_node ? node : (char[]){*at, '\0'}))
            return false;
        at += is_node;
    }
    return true;
}

static bool valid_list(const struct key *key, const char *list)
{
    char item[CONFIG_NAME];
    size_t count = 0;
    bool blank = !list[0];

    for (; list_next(&list, item, sizeof item); count++) {
        if (!key->valid_item(item))
            return false;
    }
    return (count > 0 || blank) && (count <= 1 || !key->single);
}

static bool store(struct config *config, const struct key *key, const char *value)
{
    void *member = (char *)config + key->offset;
    char text[CONFIG_TEXT];
    int64_t amount;

    if (!value[0] && key->fallback)
        return false;
    switch (key->kind) {
    case SWITCH:
        return parse_switch(value, member);
    case DURATION:
    case SIZE:
        if (!(key->kind == SIZE ? parse_size : parse_duration)(value, &amount) ||
            amount < key->least || amount > key->most)
            return false;
        *(int64_t *)member = amount;
        return true;
    case PATH:
    case LIBRARY:
        /* The dynamic linker looks for a bare name. */
        if (value[0] && value[0] != '/' && (key->kind == PATH || strchr(value, '/')))
            return false;
        return expand_path(value, config->node, text) &&
               format_into(member, CONFIG_TEXT, "%s", text);
    case TEXT:
        return (!key->valid_item || valid_list(key, value)) &&
               (!key->valid_whole || key->valid_whole(value)) &&
               format_into(member, CONFIG_TEXT, "%s", value);
    }
    return false;
}

int config_set(struct config *config, const char *key, const char *value, struct errmsg *err)
{
    const struct key *nearest = &keys[0];

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcasecmp(key, keys[i].name) != 0)
            continue;
        if (strlen(value) >= CONFIG_TEXT)
            return errmsg_set(err, "%s is longer than %d bytes", keys[i].name, CONFIG_TEXT - 1);
        if (!store(config, &keys[i], value))
            return errmsg_set(err, "%s must be %s, not \"%s\"", keys[i].name, keys[i].wanted,
                              value);
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_distance(key, keys[i].name) < text_distance(key, nearest->name))
            nearest = &keys[i];
    }
    if (text_distance(key, nearest->name) <= 3)
        return errmsg_set(err, "unknown key \"%s\"; did you mean %s?", key, nearest->name);
    return errmsg_set(err, "unknown key \"%s\"; see man sjoule.conf", key);
}

int config_set_path(struct config *config, const char *key, const char *path, struct errmsg *err)
{
    char here[CONFIG_TEXT] = "";
    char absolute[2 * CONFIG_TEXT];

    if (path[0] != '/' && !getcwd(here, sizeof here))
        return errmsg_set(err, "%s: the working directory has no usable name", path);
    format_into(absolute, sizeof absolute, "%s%s%s", here, here[0] ? "/" : "", path);
    return config_set(config, key, absolute, err);
}

void config_init(struct config *config, const char *node)
{
    memset(config, 0, sizeof *config);
    if (!node)
        node = getenv("SLURMD_NODENAME");
    if (!node)
        node = getenv("SJOULE_NODE");
    if (node) {
        format_into(config->node, sizeof config->node, "%s", node);
    } else {
        gethostname(config->node, sizeof config->node - 1);
        config->node[strcspn(config->node, ".")] = '\0';
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i].fallback)
            store(config, &keys[i], keys[i].fallback);
    }
}

static int take_line(void *config, const char *key, const char *value, struct errmsg *err)
{
    return config_set(config, key, value, err);
}

static int take_argument(struct config *config, const char *argument, struct errmsg *err)
{
    const char *equals = strchr(argument, '=');
    char key[CONFIG_NAME];

    if (!equals)
        return errmsg_set(err, "plugstack.conf: expected Key=Value, not \"%s\"", argument);
    format_into(key, sizeof key, "%.*s", (int)(equals - argument), argument);
    if (strcmp(key, "conf") != 0 && config_set(config, key, equals + 1, err) < 0)
        return errmsg_prefix(err, "plugstack.conf");
    return 0;
}

int config_load_with(struct config *config, const char *path, const char *node, int argc,
                     char *const *argv, struct errmsg *err)
{
    if (!path)
        path = getenv("SJOULE_CONF");
    if (!path || !path[0])
        path = SYSCONFDIR "/sjoule.conf";
    config_init(config, node);
    format_into(config->path, sizeof config->path, "%s", path);

    bool needs_file =
        argc == 0 || strcmp(path, SYSCONFDIR "/sjoule.conf") != 0 || access(path, F_OK) == 0;
    int result = needs_file ? keyfile_read(path, take_line, config, err) : 0;
    struct errmsg later;

    /* Even after a fault, since an epilog must still find RunDir. */
    for (int i = 0; i < argc; i++) {
        if (take_argument(config, argv[i], result < 0 ? &later : err) < 0)
            result = -1;
    }
    if (result < 0)
        return -1;
    if (list_contains(config->ghost_action, "program") && !config->ghost_program[0])
        return errmsg_set(err, "%s: GhostAction has program, so GhostProgram must be set", path);
    return 0;
}

bool config_watts(const char *list, const char *name, double *watts)
{
    char item[CONFIG_NAME];
    size_t length;
    double found;

    while (list_next(&list, item, sizeof item)) {
        if (split_watts(item, &length, &found) && text_is_word(item, length, name)) {
            *watts = found;
            return true;
        }
    }
    return false;
}

bool config_time(const char *list, const char *name, int64_t *us)
{
    char item[CONFIG_NAME];
    size_t length;
    int64_t found;

    while (list_next(&list, item, sizeof item)) {
        if (split_time(item, &length, &found) && text_is_word(item, length, name)) {
            *us = found;
            return true;
        }
    }
    return false;
}

bool address_parse(const char *text, struct address *address)
{
    bool bracketed = text[0] == '[';
    const char *host = text + bracketed;
    const char *rest = host;
    uint64_t port;

    while (isalnum((unsigned char)*rest) || (*rest && strchr(bracketed ? ".:%" : ".-_", *rest)))
        rest++;
    if (rest == host ||
        !format_into(address->host, sizeof address->host, "%.*s", (int)(rest - host), host))
        return false;
    if (bracketed && *rest++ != ']')
        return false;
    if (!*rest)
        return format_into(address->port, sizeof address->port, DEFAULT_PORT);
    return *rest == ':' && parse_u64(rest + 1, &port) && port >= 1 && port <= UINT16_MAX &&
           format_into(address->port, sizeof address->port, "%u", (unsigned)port);
}
