/* state.c - the collector's state on its way to and from the spool */
#include "accounting/collector/collector.h"

#include "accounting/ledger/snapshot.h"
#include "common/log.h"
#include "common/util.h"

/* Events older than this, found at a start with no state, are not worth a ledger of gaps. */
#define OLDEST_EVENT (24 * HOUR * 30)

void state_cut(struct collector *collector)
{
    json_t *news = warden_take_news(&collector->warden, collector->node, collector->wall_offset);
    json_t *profiles = profile_take_news(collector->profile, collector->node, &collector->jobs);

    /* A ghost's energy moves out of idle, so it follows the record that books it there. */
    records_cut(&collector->source, &collector->jobs, collector->unspooled);
    records_append(&collector->source, collector->node->ledger, news, collector->unspooled);
    records_append(&collector->source, collector->node->ledger, profiles, collector->unspooled);
    json_decref(news);
    json_decref(profiles);
    collector->cut_through = collector->node->ledger->closed;
}

void state_advance(struct collector *collector, const struct closing *closing)
{
    struct ledger *ledger = collector->node->ledger;

    /* It pauses at each of frequency control's slots, to tell that slot's energy. */
    for (;;) {
        int64_t stop = steering_boundary(&collector->jobs);
        struct closing stage = closing_up_to(closing, stop);

        while (ledger_advance(ledger, &stage) == ADVANCE_NEW_QUARTER)
            state_cut(collector);
        if (ledger->closed < stop)
            break;
        steering_note_closed(&collector->jobs);
    }
}

void state_commit(struct collector *collector)
{
    json_t *state = json_pack("{so so sO sI}", "ledger", snapshot_ledger(collector->node->ledger),
                              "jobs", jobs_save(&collector->jobs), "taken", collector->inbox.taken,
                              "wall_offset", (json_int_t)collector->wall_offset);
    struct errmsg err;

    json_object_set_new(state, "warden", warden_save(&collector->warden));
    json_object_set_new(state, "profile", profile_save(collector->profile));
    jset_text(state, "boot", boot_id());
    jset_text(state, "node", collector->config.node);
    jset_text(state, "cluster", collector->cluster);
    jset_text(state, "started_as", collector->started_as);
    jset_text(state, "sensors", collector->config.sensors);
    jset_text(state, "sys_root", collector->config.sys_root);

    bool failed = spool_commit(collector->spool, state, collector->unspooled, &err) < 0;

    json_decref(state);
    log_fault(&collector->spool_failing, "writing the spool", failed ? err.text : NULL);
    if (failed)
        return;
    inbox_release(&collector->inbox);
    if (json_array_size(collector->unspooled) > 0 && collector->uplink)
        uplink_wake(collector->uplink, false);
    json_array_clear(collector->unspooled);
}

/* The node went down under its jobs. They end where the readings do, and the time until now is
 * neither booked nor missing: the node was off. */
static void close_last_boot(struct collector *collector, int64_t wall_offset)
{
    struct ledger *ledger = collector->node->ledger;
    struct job *job;

    state_advance(collector,
                  &(struct closing){.until = NEVER, .wall_offset = wall_offset, .force = true});
    TAILQ_FOREACH (job, &collector->jobs.all, link) {
        if (job_is_running(job)) {
            log_info("job %d was cut off by a reboot", (int)jget_int(job->identity, "job_id"));
            jset_bool(job->identity, "lost", true);
        }
        if (job->held) {
            job->held->start = MIN(job->held->start, ledger->closed);
            job_end(&collector->jobs, job, ledger->closed);
        }
        if (job->ask_at != NEVER)
            job->ask_at = 0;
    }
    warden_end_all(&collector->warden, collector->node, wall_offset);
    state_cut(collector);
}

static int begin_afresh(struct collector *collector, struct errmsg *err)
{
    int64_t now = mono_us();
    int64_t start = MAX(MIN(now, inbox_oldest(&collector->inbox)), now - OLDEST_EVENT);

    node_close(collector->node);
    collector->node = node_open(&collector->config, start, err);
    if (!collector->node)
        return -1;
    collector->jobs.ledger = collector->node->ledger;
    collector->jobs.latest_end = 0;
    collector->jobs.probed_at = start;
    collector->cut_through = 0;
    return 0;
}

void state_take_floors(struct collector *collector, json_t *floors)
{
    json_t *saved = json_pack("{sO}", "floors", floors);

    restore_floors(collector->node->ledger, floors);
    if (saved)
        node_remember(collector->node, saved); /* for meters whose driver is slow to start */
    json_decref(saved);
}

static int resume(struct collector *collector, const json_t *state, struct errmsg *err)
{
    json_t *ledger = json_object_get(state, "ledger");

    restore_ledger(collector->node->ledger, ledger);
    jobs_restore(&collector->jobs, json_object_get(state, "jobs"));
    warden_restore(&collector->warden, json_object_get(state, "warden"));
    collector->wall_offset = jget_int(state, "wall_offset");
    json_object_update(collector->inbox.taken, json_object_get(state, "taken"));
    if (jtext_is(state, "boot", boot_id())) {
        jset_bool(ledger, "same_sensors",
                  jtext_is(state, "sensors", collector->config.sensors) &&
                      jtext_is(state, "sys_root", collector->config.sys_root));
        node_remember(collector->node, ledger);
        return 0;
    }
    close_last_boot(collector, jget_int(state, "wall_offset"));
    if (begin_afresh(collector, err) < 0)
        return -1;
    state_take_floors(collector, json_object_get(ledger, "floors"));
    restore_shape(&collector->node->ledger->shape, json_object_get(ledger, "shape"));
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
    collector->source =
        (struct record_source){collector->cluster, collector->config.node, random_id(), 0};
    collector->unspooled = json_array();
    inbox_open(&collector->inbox, collector->config.run_dir, collector->config.spool_dir);
    jobs_init(&collector->jobs, NULL);
    warden_init(&collector->warden, &collector->config, collector->cluster);
    collector->spool = spool_open(collector->config.spool_dir, true, err);
    if (!collector->spool)
        return -1;

    json_t *state = spool_state(collector->spool);
    int result = 0;

    recall_names(collector, state);
    if (begin_afresh(collector, err) < 0) {
        json_decref(state);
        return -1;
    }
    collector->profile = profile_create(
        jtext_is(state, "boot", boot_id()) ? json_object_get(state, "profile") : NULL);
    /* Another node's state, from an earlier boot, came with a copied disk image. */
    if (jtext_is(state, "boot", boot_id()) || jtext_is(state, "node", collector->config.node))
        result = resume(collector, state, err);
    json_decref(state);
    collector->jobs.helm.config = &collector->config;
    collector->jobs.helm.root_fd = collector->node->sensors.root_fd;
    cpufreq_remember(collector->config.sys_root, &collector->jobs.helm.memory);
    return result;
}
