/* state.c - the collector's state on its way to and from the spool */
#include "accounting/collector/collector.h"

#include "accounting/ledger/snapshot.h"
#include "common/log.h"
#include "common/util.h"

#include <errno.h>

/* Events older than this, found at a start with no state, are not worth a ledger of gaps. */
#define OLDEST_EVENT (30 * DAY)
/* The uplink's writes take milliseconds, so one that lasts this long is a fault. */
#define LONGEST_BUSY (2 * SECOND)

static void release_cut(struct collector *collector)
{
    jobs_release_ended(&collector->loop.jobs);
    collector->loop.has_news = false;
    collector->cut_through = collector->loop.node->ledger->closed;
}

void state_cut(struct collector *collector)
{
    records_cut(&collector->source, &collector->loop.jobs, collector->unspooled);
    release_cut(collector);
    collector->may_save_changes = false;
}

bool state_cut_news(struct collector *collector)
{
    struct loop *loop = &collector->loop;
    bool cuts_all =
        loop->has_news || !records_cut_news(&collector->source, &loop->jobs, collector->unspooled);

    if (cuts_all)
        state_cut(collector);
    else
        release_cut(collector);
    return cuts_all;
}

static void cut_at_quarter_hour(void *collector)
{
    state_cut(collector);
}

bool state_commit(struct collector *collector)
{
    json_auto_t *changed = collector->may_save_changes ? json_array() : NULL;
    json_t *state = loop_save(&collector->loop, changed);
    int64_t now = loop_now(&collector->loop);
    struct errmsg err;

    json_object_set(state, "taken", collector->inbox.taken);
    jset_text(state, "boot", boot_id());
    jset_text(state, "node", collector->config.node);
    jset_text(state, "cluster", collector->cluster);
    jset_text(state, "started_as", collector->started_as);
    jset_text(state, "sensors", collector->config.sensors);
    jset_text(state, "sys_root", collector->config.sys_root);

    bool failed = spool_commit(collector->spool, state, changed, collector->unspooled, &err) < 0;
    bool is_busy = failed && errno == EBUSY;

    json_decref(state);
    collector->busy_since = !is_busy ? 0 : collector->busy_since ? collector->busy_since : now;
    if (!is_busy || now - collector->busy_since >= LONGEST_BUSY)
        log_fault(&collector->spool_failing, "writing the spool", failed ? err.text : NULL);
    if (failed && !is_busy)
        uplink_wake(collector->uplink, false); /* which may make room */
    if (failed)
        return false;
    loop_note_saved(&collector->loop, !changed);
    collector->may_save_changes = true;
    inbox_release(&collector->inbox);
    if (json_array_size(collector->unspooled) > 0)
        uplink_wake(collector->uplink, false);
    json_array_clear(collector->unspooled);
    return true;
}

static int open_loop(struct collector *collector, const json_t *saved, struct errmsg *err)
{
    int64_t now = collector->clock->now();
    int64_t start = MAX(MIN(now, inbox_oldest(&collector->inbox)), now - OLDEST_EVENT);

    collector->loop = (struct loop){.node = node_open(&collector->config, start, err),
                                    .cluster = collector->cluster,
                                    .period = MAX(collector->config.sample_interval, SECOND),
                                    .may_be_sparse = !collector->config.sample_interval,
                                    .at_quarter_hour = cut_at_quarter_hour,
                                    .owner = collector};
    if (!collector->loop.node)
        return -1;
    loop_open(&collector->loop, collector->clock, all_modules, saved);
    collector->cut_through = 0;
    return 0;
}

void state_take_floors(struct collector *collector, json_t *floors)
{
    json_t *saved = json_pack("{sO}", "floors", floors);

    restore_floors(collector->loop.node->ledger, floors);
    if (saved)
        node_remember(collector->loop.node, saved); /* for meters whose driver is slow to start */
    json_decref(saved);
}

/* The node went down under its jobs. They end where the readings do, and the time until now is
 * neither booked nor missing: the node was off. Returns the jobs that slurmctld is still to be
 * asked about, as a saved state. */
static json_t *close_last_boot(struct collector *collector)
{
    struct loop *loop = &collector->loop;
    const struct ledger *ledger = loop->node->ledger;

    loop_book(loop,
              &(struct closing){.until = NEVER, .wall_offset = loop->wall_offset, .force = true});
    for (EACH_LINKED(job, &loop->jobs.all)) {
        if (job_is_running(job)) {
            log_info("job %d was cut off by a reboot", (int)job->identity.job_id);
            job->span.lost = true;
        }
        if (job->held) {
            job->held->start = MIN(job->held->start, ledger->closed);
            job_end(&loop->jobs, job, ledger->closed);
        }
        if (job->ask_at != NEVER)
            job->ask_at = 0;
    }
    loop->is_of_last_boot = true;
    state_cut(collector);

    json_t *jobs = jobs_save(&loop->jobs, NULL);
    json_t *left = json_pack("{s{sO}}", "jobs", "all", json_object_get(jobs, "all"));

    json_decref(jobs);
    loop_close(loop);
    node_close(loop->node);
    return left;
}

static int resume(struct collector *collector, const json_t *state, struct errmsg *err)
{
    json_t *ledger = json_object_get(state, "ledger");

    json_object_update(collector->inbox.taken, json_object_get(state, "taken"));
    if (open_loop(collector, state, err) < 0)
        return -1;
    if (jtext_is(state, "boot", boot_id())) {
        jset_bool(ledger, "same_sensors",
                  jtext_is(state, "sensors", collector->config.sensors) &&
                      jtext_is(state, "sys_root", collector->config.sys_root));
        node_remember(collector->loop.node, ledger);
        return 0;
    }

    json_t *left = close_last_boot(collector);
    int result = open_loop(collector, left, err);

    json_decref(left);
    if (result < 0)
        return -1;
    state_take_floors(collector, json_object_get(ledger, "floors"));
    restore_shape(&collector->loop.node->ledger->shape, json_object_get(ledger, "shape"));
    return 0;
}

/* A service can only guess the names of its node and cluster, until a job tells them. What it has
 * been told holds for as long as it would guess the same. */
static void recall_names(struct collector *collector, const json_t *state)
{
    format_into(collector->started_as, sizeof collector->started_as, "%s %s", collector->cluster,
                collector->config.node);
    if (!jtext_is(state, "started_as", collector->started_as) || !jget_text(state, "node") ||
        !jget_text(state, "cluster"))
        return;
    format_into(collector->config.node, sizeof collector->config.node, "%s",
                jget_text(state, "node"));
    format_into(collector->cluster, sizeof collector->cluster, "%s", jget_text(state, "cluster"));
}

int state_load(struct collector *collector, struct errmsg *err)
{
    collector->source = (struct record_source){
        .cluster = collector->cluster, .node = collector->config.node, .stream = random_id()};
    collector->unspooled = json_array();
    inbox_open(&collector->inbox, collector->config.run_dir, collector->config.spool_dir);
    collector->spool = spool_open(collector->config.spool_dir, true, err);
    if (!collector->spool)
        return -1;

    json_auto_t *changed = json_array();
    json_t *state = spool_state(collector->spool, changed);

    jobs_complete_saved(json_object_get(state, "jobs"), changed);
    recall_names(collector, state);

    /* Another node's state, from an earlier boot, came with a copied disk image. */
    int result =
        jtext_is(state, "boot", boot_id()) || jtext_is(state, "node", collector->config.node)
            ? resume(collector, state, err)
            : open_loop(collector, NULL, err);

    json_decref(state);
    return result;
}
