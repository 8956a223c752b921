/* collector.c - feed the loop with events and answers, and decide when to cut records and commit */
#include "accounting/collector/collector.h"

#include "accounting/ledger/snapshot.h"
#include "common/log.h"
#include "common/slurm/conf.h"
#include "common/util.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNWATCHED_PERIOD (100 * MILLISECOND)
/* The rest after a commit grows with its cost. Events wait in the inbox
 * meanwhile, and a flood of them then takes a tenth of the time at most. */
#define SHORTEST_REST (100 * MILLISECOND)
#define LONGEST_REST (2 * SECOND)
#define REST_PER_WORK 9
#define BUSY_RETRY (10 * MILLISECOND)
#define SHAPE_PATIENCE SECOND
#define SHAPE_RETRY MINUTE
#define FAREWELL (3 * SECOND)

/* Ends the server's part of a job that this node has lost with its spool. */
static void report_forgotten(struct collector *collector, const struct job_event *event)
{
    json_t *lists =
        json_pack("{s[{sI sI}]}", "forgotten", "job_id", (json_int_t)event->identity.job_id,
                  "end_us", (json_int_t)event->forgotten_at);

    records_append(&collector->source, collector->loop.node->ledger, lists, collector->unspooled);
    json_decref(lists);
}

/* A service that started before slurmd may have found another slurm.conf, or none. The supervisor
 * then starts this process anew with slurmd's, which loses nothing. */
static void follow_slurm_conf(struct collector *collector, const char *path)
{
    if (!path || strcmp(path, collector->slurm_conf) == 0)
        return;
    log_info("slurmd reads %s, so the configuration is read again", path);
    format_into(collector->slurm_conf, sizeof collector->slurm_conf, "%s", path);
    if (getppid() == collector->supervisor)
        kill(collector->supervisor, SIGHUP);
}

/* Started by systemd, the collector could only guess these. */
static void follow_names(struct collector *collector, const char *cluster, const char *node)
{
    bool node_differs = node && strcmp(node, collector->config.node) != 0;
    bool cluster_differs = cluster && strcmp(cluster, collector->cluster) != 0;

    if (node_differs) {
        format_into(collector->config.node, sizeof collector->config.node, "%s", node);
        node_rename(collector->loop.node, node);
        collector->shape_ask_at = 0;
    }
    if (cluster_differs)
        format_into(collector->cluster, sizeof collector->cluster, "%s", cluster);
    if (node_differs || cluster_differs)
        uplink_rename(collector->uplink, collector->cluster, collector->config.node);
}

static void take_event(void *context, const struct job_event *event)
{
    struct collector *collector = context;

    if (event->kind == EVENTS_DROPPED) {
        dropped_events_note(&collector->dropped, event);
        return;
    }
    follow_names(collector, event->cluster, event->node);
    if (!event->is_replay) /* slurmd may have been restarted since */
        follow_slurm_conf(collector, event->slurm_conf);
    if (event->forgotten_at && !jobs_find(&collector->loop.jobs, event->identity.job_id))
        report_forgotten(collector, event);
    loop_take_event(&collector->loop, event);
}

static void recover_job(void *context, const struct job_event *event)
{
    struct collector *collector = context;

    follow_names(collector, event->cluster, event->node);
    jobs_recover(&collector->loop.jobs, event);
    collector->checkpoint_at = 0;
}

static void take_answer(struct collector *collector, const struct slurm_question *question,
                        int64_t now)
{
    struct loop *loop = &collector->loop;
    struct job *abandoned =
        question->node[0] ? NULL : job_lookup_answered(&loop->jobs, question, now);

    if (question->node[0]) {
        if (!restore_shape(&loop->node->ledger->shape, question->answer))
            collector->shape_ask_at = MIN(collector->shape_ask_at, now + SHAPE_RETRY);
        loop->hold_until = 0;
    } else if (abandoned) {
        log_info("job %u has ended, and no epilog said so", (uint32_t)question->job.job_id);
        rundir_forget_job(collector->config.run_dir, (uint32_t)question->job.job_id);
        job_end(&loop->jobs, abandoned, now);
        loop_hasten(loop, true);
    }
}

static void take_replies(struct collector *collector)
{
    for (struct slurm_question *question; (question = queue_pop(collector->answers, 0));) {
        take_answer(collector, question, loop_now(&collector->loop));
        json_decref(question->answer);
        free(question);
    }
    for (json_t *reply; (reply = queue_pop(collector->greetings, 0));) {
        const json_t *rows = json_object_get(reply, "rows");

        state_take_floors(collector, json_object_get(json_array_get(rows, 0), "floors"));
        CALL_MODULES(&collector->loop.jobs.modules, greeting, rows);
        json_decref(reply);
    }
}

/* Returns when the next question is due. */
static int64_t ask_slurmctld(struct collector *collector, int64_t now)
{
    struct slurm_question question = {.node = ""};

    if (now >= collector->shape_ask_at) {
        format_into(question.node, sizeof question.node, "%s", collector->config.node);
        slurm_client_ask(collector->slurm_client, &question);
        collector->shape_ask_at = NEVER;
    }
    while (job_lookup_next(&collector->loop.jobs, now, &question))
        slurm_client_ask(collector->slurm_client, &question);
    return MIN(collector->shape_ask_at, job_lookup_due(&collector->loop.jobs));
}

/* Nothing is booked between two sparse samples, so what is due then shares the next one's turn. */
static int64_t with_a_sample(const struct loop *loop, int64_t at)
{
    return loop->pace.is_sparse && at > loop->sampled_at ? MAX(at, loop->sample_at) : at;
}

/* While the spool fails, energy waits in the ledger's tallies, which do not grow. */
static int64_t cut_due(const struct collector *collector)
{
    const struct loop *loop = &collector->loop;
    int64_t end = loop->jobs.latest_end;

    if (collector->spool_failing || collector->busy_since)
        return NEVER;
    if ((end > collector->cut_through && end <= loop->node->ledger->closed) || loop->has_news ||
        records_have_news(&loop->jobs))
        return 0;
    return with_a_sample(loop, collector->checkpoint_at);
}

static int64_t commit_due(const struct collector *collector)
{
    if (collector->spool_failing || collector->busy_since || collector->loop.has_events ||
        json_array_size(collector->unspooled) > 0)
        return 0;
    return MIN(with_a_sample(&collector->loop, collector->commit_at), collector->loop.save_at);
}

/* Returns when the next cut or commit is due. */
static int64_t hand_on(struct collector *collector, int64_t now)
{
    int64_t interval = collector->config.checkpoint_interval;
    bool cuts = now >= cut_due(collector);

    if (now >= collector->rested_at && (cuts || now >= commit_due(collector))) {
        int64_t late = now - collector->checkpoint_at;

        if (cuts && late >= 0) {
            state_cut(collector);
            /* The wait for a sample does not make checkpoints rarer. */
            collector->checkpoint_at =
                now + interval - (collector->loop.pace.is_sparse ? MIN(late, interval / 2) : 0);
        } else if (cuts && state_cut_news(collector)) {
            collector->checkpoint_at = now + interval;
        }
        if (now >= MIN(collector->commit_at, collector->loop.save_at))
            collector->may_save_changes = false;
        state_commit(collector);

        int64_t done = loop_now(&collector->loop);
        int64_t shortest = collector->spool_failing ? LONGEST_REST
                           : collector->busy_since  ? BUSY_RETRY
                                                    : SHORTEST_REST;

        collector->rested_at =
            done + MIN(MAX(REST_PER_WORK * (done - now), shortest), LONGEST_REST);
        collector->commit_at = now + MIN(interval, node_safe_gap(collector->loop.node) / 4);
    }
    return MAX(MIN(cut_due(collector), commit_due(collector)), collector->rested_at);
}

int64_t collector_turn(struct collector *collector)
{
    struct loop *loop = &collector->loop;

    inbox_take(&collector->inbox, take_event, collector);
    dropped_events_follow(collector);
    take_replies(collector);
    loop->book_at = MIN(collector->commit_at, collector->checkpoint_at);

    int64_t next = loop_turn(loop);
    int64_t now = loop_now(loop);

    next = MIN(next, ask_slurmctld(collector, now));
    next = MIN(next, hand_on(collector, now));
    return collector->inbox.watch_fd < 0 ? MIN(next, now + UNWATCHED_PERIOD) : next;
}

static void log_meters(const struct node *node)
{
    for (int i = 0; i < node->sensors.count; i++) {
        if (node->sensors.items[i].faulty)
            log_error("%s is not used: %s", node->sensors.items[i].info.name,
                      node->sensors.items[i].unused.text);
    }
    if (node->ledger->meters[0].info.estimated)
        log_info("started; no meter was found, so power is estimated at %.0f W idle, %.0f W busy",
                 node->ledger->load_watts[0], node->ledger->load_watts[LOAD_STEPS]);
    else
        log_info("started with %d meters", node->ledger->meter_count);
}

/* A job that is not accounted may have ended with no event while no collector listened. */
static void end_departed_jobs(struct collector *collector)
{
    static struct hook_event start;
    struct jobs *jobs = &collector->loop.jobs;

    for (EACH_LINKED(job, &jobs->all)) {
        if (job_is_running(job) && job->held->unbilled &&
            !rundir_recall_job(collector->config.run_dir, (uint32_t)job->identity.job_id, &start))
            job_end(jobs, job, jobs->probed_at);
    }
}

int collector_open(struct collector *collector, const struct config *config, const char *cluster,
                   const struct clock *clock, struct errmsg *err)
{
    collector->config = *config;
    collector->clock = clock;
    format_into(collector->cluster, sizeof collector->cluster, "%s", cluster);
    collector->supervisor = getppid();
    if (getenv("SLURM_CONF"))
        format_into(collector->slurm_conf, sizeof collector->slurm_conf, "%s",
                    getenv("SLURM_CONF"));
    else
        slurm_conf_path(collector->slurm_conf, sizeof collector->slurm_conf);
    raise_file_limit(); /* a counter takes a descriptor on each CPU */
    if (state_load(collector, err) < 0)
        return -1;
    collector->greetings = queue_create();
    collector->uplink =
        uplink_start(&collector->config, collector->cluster, collector->greetings, err);
    if (!collector->uplink)
        return -1;
    collector->answers = queue_create();
    collector->slurm_client = slurm_client_start(collector->answers);
    log_meters(collector->loop.node);

    collector->loop.hold_until = clock->now() + SHAPE_PATIENCE;
    collector->checkpoint_at = clock->now() + config->checkpoint_interval;
    inbox_take_copies(&collector->inbox, recover_job, collector);
    inbox_take(&collector->inbox, take_event, collector);
    inbox_running_jobs(&collector->inbox, take_event, collector);
    end_departed_jobs(collector);
    return 0;
}

/* A diskless node's spool dies with it, so all that is booked goes to the server now. */
void collector_stop(struct collector *collector)
{
    int64_t deadline = mono_us() + FAREWELL;

    inbox_look(&collector->inbox);
    inbox_take(&collector->inbox, take_event, collector);
    dropped_events_follow(collector);
    loop_stop(&collector->loop);
    state_cut(collector);
    spool_take_all_room(collector->spool);
    while (!state_commit(collector) && collector->busy_since && mono_us() < deadline)
        sleep_us(BUSY_RETRY);
    uplink_wake(collector->uplink, true);
    while (spool_backlog(collector->spool) > 0 && mono_us() < deadline)
        sleep_us(10 * MILLISECOND);
    log_info("stopped; %d records wait in the spool", (int)spool_backlog(collector->spool));
}
