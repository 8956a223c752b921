#include "accounting/node/node.h"

#include "accounting/node/lookup.h"
#include "accounting/node/wiring.h"
#include "accounting/sensors/reader.h"
#include "accounting/sensors/survey.h"
#include "common/util.h"

#include <stdlib.h>
#include <unistd.h>

#define OPEN_PATIENCE (450 * MILLISECOND)
/* Drivers mostly appear soon after boot, so the search for them slows down. */
#define FIRST_SEARCH_PERIOD (500 * MILLISECOND)
#define LONGEST_SEARCH_PERIOD (15 * SECOND)
#define SETTLED_SEARCH_PERIOD (10 * MINUTE)
#define GRES_PERIOD MINUTE
#define HUNG_AFTER (2 * SECOND)

/* Takes the searches that end by the deadline. True if they found a change. */
static bool collect(struct node *node, int64_t deadline)
{
    bool changed = survey_collect(node->survey, deadline);
    struct gres_conf gres;

    estimator_collect(node, deadline);
    if (node->gres_lookup && lookup_gres_finish(node->gres_lookup, deadline, &gres)) {
        changed |= !gres_conf_equal(&node->gres, &gres);
        node->gres = gres;
        node->gres_lookup = NULL;
    }
    return changed;
}

struct node *node_open(const struct config *config, int64_t start, struct errmsg *err)
{
    int64_t deadline = mono_us() + OPEN_PATIENCE;
    struct processor processor;
    struct processor_limits limits;
    int root_fd = lookup_root(config, &processor, &limits, err);

    if (root_fd < 0)
        return NULL;

    struct node *node = xcalloc(1, sizeof *node);

    node->clock = &system_clock;
    node->config = *config;
    node->hung_after = HUNG_AFTER;
    node->sensors.root_fd = root_fd;
    node->ledger = ledger_create(NULL, 0, start);
    node->processor = processor;
    node->limits = limits;
    node->ledger->shape = (struct node_shape){
        .cores = processor.cores,
        .threads = MAX(processor.cpus / processor.cores, 1),
        .sockets = processor.sockets,
    };
    estimator_open(node);
    node->survey = survey_create(&node->config, root_fd);
    survey_start(node->survey);
    node->gres_lookup = lookup_gres_start(config);
    collect(node, deadline);
    wiring_update(node);
    node->search_period = FIRST_SEARCH_PERIOD;
    node->searched_at = mono_us();
    node->search_at = node->searched_at + node->search_period;
    return node;
}

void node_close(struct node *node)
{
    if (!node)
        return;
    for (int i = 0; i < node->source_count; i++)
        reader_destroy(node->meters[i].reader);
    for (int i = 0; i < node->sensors.count; i++)
        sensor_release(&node->sensors.items[i]);
    survey_destroy(node->survey);
    lookup_abandon(node->gres_lookup);
    estimator_close(node);
    close(node->sensors.root_fd);
    json_decref(node->remembered);
    ledger_destroy(node->ledger);
    free(node);
}

void node_await_meters(struct node *node, int64_t timeout)
{
    int64_t deadline = mono_us() + timeout;

    estimator_collect(node, deadline);
    if (survey_is_awaited(node->survey) && collect(node, deadline))
        wiring_update(node);
}

void node_remember(struct node *node, json_t *saved_ledger)
{
    if (!node->remembered)
        node->remembered = json_object();
    json_object_update(node->remembered, saved_ledger);
    if (jhas(saved_ledger, "meters"))
        wiring_update(node);
}

void node_rename(struct node *node, const char *name)
{
    format_into(node->config.node, sizeof node->config.node, "%s", name);
    lookup_abandon(node->gres_lookup);
    node->gres_lookup = lookup_gres_start(&node->config);
}

/* Whether all of its meters are there and at work, so that a search is unlikely to find news. */
static bool is_settled(const struct node *node)
{
    for (EACH_OF(source, node->meters, node->ledger->meter_count)) {
        if (!source->sensor || source->sensor->ops == &sensor_awaited || source->failing)
            return false;
    }
    return true;
}

static void search_again(struct node *node, int64_t now)
{
    survey_start(node->survey);
    estimator_read_again(node);
    /* slurm.conf can be long, and says nothing that a node without GPUs needs. */
    if (!node->gres_lookup && node->sensors.gpu_count > 0 && now >= node->gres_at) {
        node->gres_lookup = lookup_gres_start(&node->config);
        node->gres_at = now + GRES_PERIOD;
    }
    node->search_period = MIN(2 * node->search_period, SETTLED_SEARCH_PERIOD);
    node->search_at = now + node->search_period;
    node->searched_at = now;
}

void node_search_soon(struct node *node)
{
    node->search_at = MIN(node->search_at, node->searched_at + LONGEST_SEARCH_PERIOD);
}

static int64_t read_meters(struct node *node, bool is_sparing)
{
    if (collect(node, 0))
        wiring_update(node);

    int64_t now = sampling_read(node, is_sparing);

    estimator_sample(node, now);
    if (!is_settled(node))
        node_search_soon(node);
    if (now >= node->search_at)
        search_again(node, now);
    return now;
}

int64_t node_read_meters(struct node *node)
{
    return read_meters(node, false);
}

int64_t node_read_meters_sparingly(struct node *node)
{
    return read_meters(node, true);
}

int64_t node_safe_gap(const struct node *node)
{
    int64_t gap = NEVER;

    for (int i = 0; i < node->ledger->meter_count; i++)
        gap = MIN(gap, counter_safe_gap(&node->ledger->meters[i].info));
    return gap;
}
