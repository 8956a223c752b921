/* doctor_cluster.c - which of Slurm's nodes are silent, run another version, doubt a meter, or
 * have lost records? */
#include "accounting/cli/doctor/doctor.h"

#include "accounting/render/document.h"
#include "accounting/reports/limit_report.h"
#include "common/clock.h"
#include "common/parse.h"
#include "common/protocol/client.h"
#include "common/spawn.h"
#include "common/util.h"

#include <string.h>

#define SLURM_TIMEOUT MINUTE
/* States in which a node runs no collector, or need not. */
#define OFF_STATES \
    "down,fail,future,power_down,powered_down,powering_down,powering_up,reboot_issued,not_" \
    "responding,unknown"

enum { LISTING_SIZE = 16 * 1024 * 1024, NAMES_SHOWN = 40, DOUBTS_SHOWN = 5 };

struct census {
    json_t *heard; /* the server's rows, by node */
    json_t *seen;  /* Slurm lists a node once for each of its partitions */
    json_t *silent;
    json_t *unheard;
    json_t *outdated;
    const char *version;
    int64_t patience_s;
    int good;
    int off;
};

static bool is_off(char *states)
{
    for (const char *state; (state = strsep(&states, "+*"));) {
        if (list_contains(OFF_STATES, state))
            return true;
    }
    return false;
}

static void count_node(struct census *census, const char *node, char *states, const char *partition,
                       const struct config *config)
{
    const json_t *row = json_object_get(census->heard, node);

    if (jhas(census->seen, node) ||
        (config->partitions[0] && !list_contains(config->partitions, partition)))
        return;
    jset_bool(census->seen, node, true);
    if (is_off(states))
        census->off++;
    else if (!row)
        json_array_append_new(census->unheard, json_string(node));
    else if (jget_int(row, "silent_s") > census->patience_s)
        json_array_append_new(census->silent, json_string(node));
    else if (!jtext_is(row, "version", census->version))
        json_array_append_new(census->outdated, json_string(node));
    else
        census->good++;
}

/* Returns whether there were any. The JSON form has all the names. */
static bool name_nodes(struct exam *exam, enum verdict verdict, const char *what, json_t *nodes)
{
    size_t count = json_array_size(nodes);
    char names[1536] = "";

    if (count == 0)
        return false;
    for (size_t i = 0; i < MIN(count, (size_t)NAMES_SHOWN); i++)
        format_append(names, sizeof names, " %s", jat_text(nodes, i));
    finding(exam, "nodes", verdict, "%zu %s:%s%s", count, what, names,
            count > NAMES_SHOWN ? " and more, which --json lists" : "");
    json_object_set(json_array_get(exam->findings, json_array_size(exam->findings) - 1), "nodes",
                    nodes);
    return true;
}

static void take_census(struct exam *exam, struct census *census, char *listing)
{
    for (char *line; (line = strsep(&listing, "\n"));) {
        const char *node = strsep(&line, "|");
        const char *partition = strsep(&line, "|");

        if (line)
            count_node(census, node, line, partition, &exam->config);
    }
    finding(exam, "nodes", VERDICT_OK, "%d report and are up to date; %d are down or off",
            census->good, census->off);
    if (name_nodes(exam, VERDICT_FAIL, SAY("up, but silent for over %d s", (int)census->patience_s),
                   census->silent))
        mend(exam, "run sjoule doctor there as root. Without the service, a node is silent "
                   "from a boot until its first job");
    if (name_nodes(exam, VERDICT_WARN, "never heard from", census->unheard))
        mend(exam, "run a job there, or start sjouled as a service, and then sjoule doctor");
    if (name_nodes(exam, VERDICT_WARN, SAY("not at the server's version, %s", census->version),
                   census->outdated))
        mend(exam,
             "upgrade sjoule there and restart sjouled; until then their records still count");
}

static void compare_with_slurm(struct exam *exam, json_t *rows, const char *version)
{
    static const char *const sinfo[] = {"sinfo",
                                        "--all",
                                        "--noheader",
                                        "--Node",
                                        "--Format=NodeList:0|,PartitionName:0|,StateComplete:0",
                                        NULL};
    json_auto_t *lists = json_pack("[{}{}[][][]]");
    struct census census = {json_array_get(lists, 0),
                            json_array_get(lists, 1),
                            json_array_get(lists, 2),
                            json_array_get(lists, 3),
                            json_array_get(lists, 4),
                            .version = version,
                            .patience_s = 3 * exam->config.checkpoint_interval / SECOND};
    AUTO_FREE char *listing = xcalloc(LISTING_SIZE, 1);
    struct errmsg err;

    for (EACH_ITEM(row, rows))
        json_object_set(census.heard, jget_text(row, "node"), row);
    if (spawn_capture(sinfo, SLURM_TIMEOUT, listing, LISTING_SIZE, &err) < 0) {
        finding(exam, "nodes", VERDICT_FAIL, "%s", err.text);
        mend(exam, "run this where sinfo works");
    } else {
        take_census(exam, &census, listing);
    }
}

static void check_doubts(struct exam *exam, const json_t *rows)
{
    json_auto_t *nodes = json_array();

    for (EACH_ITEM(row, rows)) {
        if (!jhas(row, "meter_doubt"))
            continue;
        if (json_array_size(nodes) < DOUBTS_SHOWN)
            finding(exam, "meters", VERDICT_WARN, "on %s, %s", text_or(row, "node", ""),
                    jget_text(row, "meter_doubt"));
        json_array_append(nodes, json_object_get(row, "node"));
    }
    if (name_nodes(exam, VERDICT_WARN, "with a doubted meter", nodes))
        mend(exam, "compare sjoule sensors there with the BMC or a PDU. The jobs that it affects "
                   "have the reason in energy_doubt");
}

static void check_gpus(struct exam *exam, const json_t *rows)
{
    json_auto_t *nodes = json_array();

    for (EACH_ITEM(row, rows)) {
        if (jget_int(row, "unreadable_gpus") > 0)
            json_array_append(nodes, json_object_get(row, "node"));
    }
    if (name_nodes(exam, VERDICT_WARN, "with a GPU whose meter cannot be read", nodes))
        mend(exam, "run sjoule doctor there as root. Until then, that GPU's energy is estimated or "
                   "unknown");
}

static void check_losses(struct exam *exam, const json_t *rows)
{
    static const char *const causes[][2] = {
        {"records", "whose records are beyond recovery"},
        {"spool", "that lost their spool before a restored database could ask for their records"},
        {"events", "that dropped starts of jobs or steps"},
    };

    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        json_auto_t *nodes = json_array();
        double lost_s = 0;

        for (EACH_ITEM(row, rows)) {
            const json_t *lost = json_object_get(json_object_get(row, "losses"), causes[i][0]);

            if (lost)
                json_array_append(nodes, json_object_get(row, "node"));
            lost_s += json_number_value(lost);
        }
        if (name_nodes(
                exam, VERDICT_WARN,
                SAY("%s, for %s in all", causes[i][1], show_elapsed(FIGURE, (int64_t)lost_s)),
                nodes))
            mend(exam, "the view lost_records has the times. sjoule bill --missing lists the jobs "
                       "that are lacking, and sjoule import adds them");
    }
}

static void check_power_limit(struct exam *exam)
{
    struct errmsg err;
    struct link link;
    json_auto_t *state = link_open(&link, &err) < 0 ? NULL : limit_fetch(&link, NULL, &err);

    if (jget_bool(state, "met")) {
        finding(exam, "limit", VERDICT_OK, "the nodes keep to %s",
                show_power(FIGURE, jget_number(state, "limit_w")));
    } else if (json_is_object(state)) {
        finding(exam, "limit", VERDICT_FAIL, "%s", say_unmet_limit(&(struct phrase){0}, state));
        mend(exam, "see sjoule limit, and raise the limit or run fewer jobs");
    } else if (exam->config.power_limit[0]) {
        finding(exam, "limit", VERDICT_FAIL, "PowerLimit is set, but %s",
                state ? "no node keeps it" : err.text);
        mend(exam, "reload sjouled on every node");
    }
}

void check_cluster(struct exam *exam)
{
    json_auto_t *filter = json_object();
    struct errmsg err;
    json_auto_t *status = ask_server(&exam->config, "status", json_object(), MINUTE, &err);
    json_auto_t *rows = status ? fetch_pages("nodes", filter, &err) : NULL;

    if (rows) {
        compare_with_slurm(exam, rows, text_or(status, "server_version", ""));
        check_doubts(exam, rows);
        check_gpus(exam, rows);
        check_losses(exam, rows);
        check_power_limit(exam);
    } else {
        finding(exam, "nodes", VERDICT_FAIL, "%s", err.text);
        mend(exam, "run this as an admin, with the server up");
    }
}
