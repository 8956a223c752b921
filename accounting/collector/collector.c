/* collector.c - the loop: take events, sample, book, cut records, commit */
#include "accounting/collector/collector.h"

#include "accounting/ledger/snapshot.h"
#include "common/log.h"
#include "common/slurm/conf.h"
#include "common/util.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SHORTEST_PERIOD (10 * MILLISECOND)
#define WATCH_PERIOD (100 * MILLISECOND)
/* How often a meter is read while a job's end waits for its next update. */
#define EAGER_PERIOD (20 * MILLISECOND)
#define UNWATCHED_PERIOD (100 * MILLISECOND)
#define LEAST_BETWEEN_CUTS (100 * MILLISECOND)
/* A flood of marks wakes the collector no more often, and its marks are saved no more often. */
#define LISTEN_PERIOD (10 * MILLISECOND)
#define MARKS_COMMIT_PERIOD (5 * SECOND)
#define BOOK_PERIOD (8 * SECOND)
#define SHAPE_PATIENCE SECOND
#define SHAPE_RETRY MINUTE
#define SPOOL_RETRY (2 * SECOND)
#define FAREWELL (3 * SECOND)

static int64_t sample_period(const struct collector *collector)
{
    int64_t usual = MIN(collector->config.sample_interval, node_safe_gap(collector->node) / 4);

    return MIN(MAX(SHORTEST_PERIOD, usual), ledger_wanted_interval(collector->node->ledger));
}

static void ask_for_shape(struct collector *collector)
{
    json_t *question = json_object();

    jset_text(question, "node", collector->config.node);
    slurm_client_ask(collector->slurm_client, question);
    collector->shape_ask_at = NEVER;
}

/* Readings close together would show a user what a neighbour computes (CVE-2020-8694), and users
 * can start steps and jobs at will. So while different users share the node, a step's boundary gets
 * no reading of its own, and jobs' boundaries get one a second at most. */
void collector_hasten(struct collector *collector, bool for_a_job)
{
    int64_t now = mono_us();

    if (jobs_have_strangers(&collector->jobs) &&
        (!for_a_job || now - collector->hastened_at < SECOND)) {
        collector->sample_at = MIN(collector->sample_at, collector->sampled_at + SECOND);
    } else {
        collector->sample_at = 0;
        collector->hastened_at = for_a_job ? now : collector->hastened_at;
    }
}

/* Ends the server's part of a job that this node has lost with its spool. */
static void report_forgotten(struct collector *collector, const struct hook_event *event)
{
    json_t *lists = json_pack("{s[{sI sI}]}", "forgotten", "job_id",
                              (json_int_t)hook_event_int(event, "job_id", 0), "end_us",
                              (json_int_t)hook_event_int(event, "forgotten_at", 0));

    records_append(&collector->source, collector->node->ledger, lists, collector->unspooled);
    json_decref(lists);
}

static void open_pipes(struct collector *collector)
{
    tracking_open_pipes(&collector->jobs, collector->config.run_dir,
                        event_get_fd(collector->marks_event));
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

static void take_event(void *context, const struct hook_event *event)
{
    struct collector *collector = context;
    const char *node = hook_event_get(event, "node");
    const char *cluster = hook_event_get(event, "cluster");

    /* Started by systemd, the collector could only guess these. */
    if (node && strcmp(node, collector->config.node) != 0) {
        format_into(collector->config.node, sizeof collector->config.node, "%s", node);
        node_rename(collector->node, node);
        collector->shape_ask_at = 0;
    }
    if (cluster)
        format_into(collector->cluster, sizeof collector->cluster, "%s", cluster);
    follow_slurm_conf(collector, hook_event_get(event, "slurm_conf"));
    if (hook_event_get(event, "forgotten_at") &&
        !jobs_find(&collector->jobs, hook_event_int(event, "job_id", 0)))
        report_forgotten(collector, event);
    collector->marks_are_coming |=
        tracking_listen(&collector->jobs, hook_event_int(event, "at", 0));
    jobs_apply(&collector->jobs, event);
    tracking_follow(&collector->jobs, event);
    open_pipes(collector);
    steering_guard(&collector->jobs);
    collector_hasten(collector, !hook_event_get(event, "step"));
    collector->commit_at = 0;
}

static void adopt_job(void *collector, const struct hook_event *start)
{
    jobs_adopt(&((struct collector *)collector)->jobs, start);
    open_pipes(collector);
}

static void recover_job(void *collector, const struct hook_event *event)
{
    jobs_recover(&((struct collector *)collector)->jobs, event);
    ((struct collector *)collector)->checkpoint_at = 0;
}

static void take_news(struct collector *collector, json_t *news, int64_t now)
{
    struct ledger *ledger = collector->node->ledger;

    if (jhas(news, "part")) {
        struct job *abandoned = job_lookup_answered(&collector->jobs, news, now);

        if (abandoned) {
            uint32_t job_id = (uint32_t)jget_int(abandoned->identity, "job_id");

            log_info("job %u has ended, and no epilog said so", job_id);
            rundir_forget_job(collector->config.run_dir, job_id);
            job_end(&collector->jobs, abandoned, now);
            collector_hasten(collector, true);
        }
    } else if (jhas(news, "node")) {
        if (!restore_shape(&ledger->shape, json_object_get(news, "answer")))
            collector->shape_ask_at = MIN(collector->shape_ask_at, now + SHAPE_RETRY);
        collector->shape_deadline = 0;
    } else {
        json_t *learnt = json_array_get(json_object_get(news, "rows"), 0);

        state_take_floors(collector, json_object_get(learnt, "floors"));
        json_object_update(collector->warden.learnt, learnt);
        profile_take_greeting(collector->profile, collector->node, json_object_get(news, "rows"));
    }
    json_decref(news);
}

static void take_marks(struct collector *collector)
{
    int64_t now = mono_us();

    collector->marks_are_coming = tracking_listen(&collector->jobs, NEVER);
    /* The collector runs on its neighbours' cores, so a flood gets a fifth of its time at most. */
    collector->listen_at = now + MAX(LISTEN_PERIOD, MIN(5 * (mono_us() - now), SECOND));
    if (!collector->marks_are_coming) {
        event_add(collector->marks_event, NULL);
    } else if (now >= collector->marks_commit_at) {
        collector->commit_at = MIN(collector->commit_at, now + SECOND / 2);
        collector->marks_commit_at = now + MARKS_COMMIT_PERIOD;
    } else {
        collector->commit_at = MIN(collector->commit_at, collector->marks_commit_at);
    }
}

static void hasten_for_marks(struct collector *collector)
{
    collector->sample_at =
        MIN(collector->sample_at, tracking_due(&collector->jobs, collector->sampled_at));
}

static void sample(struct collector *collector)
{
    tracking_sample(&collector->jobs, collector->node, mono_us());

    int64_t now = node_read_meters(collector->node);

    int64_t period = sample_period(collector);
    int64_t late = now - collector->sample_at;
    bool on_schedule = collector->sample_at > 0 && late >= 0 && late < period;

    collector->wall_offset = follow_wall_clock(collector->wall_offset);

    /* CPU time moves in ticks, so a fast loop gains nothing by reading it each time round. */
    bool watches = !on_schedule || now - collector->jobs.probed_at >= WATCH_PERIOD;

    if (watches)
        jobs_watch(&collector->jobs, now);
    ledger_note_sample(collector->node->ledger, now);
    steering_sample(&collector->jobs, now, collector->wall_offset, watches);
    if (watches)
        profile_sample(collector->profile, collector->node, &collector->jobs, now);
    collector->sampled_at = now;
    /* Counting from when it was due keeps the time that each sample takes out of the period. */
    collector->sample_at = (on_schedule ? collector->sample_at : now) + period;
}

static void book(struct collector *collector, int64_t now)
{
    struct ledger *ledger = collector->node->ledger;
    struct closing closing = {
        .now = now,
        /* A job that is sampled fast has the node to itself, and nobody to be confused with. */
        .until = ledger_wanted_interval(ledger) < SECOND
                     ? collector->jobs.probed_at
                     : collector->sampled_at - jobs_hindsight(&collector->jobs),
        .urgent = collector->asked_for,
        .wall_offset = collector->wall_offset,
    };

    if (now < collector->shape_deadline)
        return;
    if (collector->jobs.latest_end > ledger->closed) {
        int64_t settled = ledger_cores_overlap(ledger) ? closing.until - SECOND : NEVER;

        closing.urgent = MAX(closing.urgent, MIN(collector->jobs.latest_end, settled));
    }
    closing.urgent = MIN(closing.urgent, tracking_unsettled_from(&collector->jobs));
    state_advance(collector, &closing);
    if (ledger->closed < closing.urgent && closing.urgent <= collector->sampled_at)
        collector->sample_at = MIN(collector->sample_at, collector->sampled_at + EAGER_PERIOD);
}

static void book_and_ward(struct collector *collector, int64_t now)
{
    /* A job that is sampled every millisecond must not pay for this each time. */
    bool wards = collector->commit_at == 0 || now - collector->warded_at >= WATCH_PERIOD;

    if (wards)
        warden_prepare(&collector->warden, collector->node, &collector->jobs, now);
    book(collector, now);
    if (wards) {
        warden_round(&collector->warden, collector->node, &collector->jobs, now,
                     collector->wall_offset);
        collector->warded_at = now;
    }
}

/* After a second's sleep the caches are cold, so several samples are booked for little more than
 * the cost of one. The result is the same. This holds while nothing waits for it. */
static bool may_put_off_booking(const struct collector *collector, int64_t now)
{
    const struct ledger *ledger = collector->node->ledger;

    return now < MIN(collector->warded_at + BOOK_PERIOD,
                     MIN(collector->commit_at, collector->checkpoint_at)) &&
           now >= collector->marks_commit_at && !collector->marks_are_coming &&
           MAX(collector->asked_for, collector->jobs.latest_end) <= ledger->closed &&
           collector->node->sensors.gpu_count == 0 && ledger_wanted_interval(ledger) >= SECOND &&
           steering_due(&collector->jobs) == NEVER && steering_boundary(&collector->jobs) == NEVER;
}

static bool wants_cut(const struct collector *collector)
{
    int64_t end = collector->jobs.latest_end;

    return (end > collector->cut_through && end <= collector->node->ledger->closed) ||
           records_have_news(&collector->jobs) || collector->warden.has_news;
}

static void hand_on(struct collector *collector, int64_t now)
{
    int64_t interval = collector->config.checkpoint_interval;

    /* While the spool fails, energy waits in the ledger's tallies, which do not grow. */
    if (collector->spool_failing && now >= collector->cut_at + SPOOL_RETRY) {
        collector->cut_at = now;
        state_commit(collector);
    }
    if (collector->spool_failing)
        return;
    if (now >= collector->checkpoint_at ||
        (now >= collector->cut_at + LEAST_BETWEEN_CUTS && wants_cut(collector))) {
        state_cut(collector);
        collector->commit_at = 0;
        collector->cut_at = now;
        collector->checkpoint_at = now + interval;
    }
    /* After a crash the counters must still bridge the time since the last commit. */
    if (now >= collector->commit_at || json_array_size(collector->unspooled) > 0) {
        state_commit(collector);
        collector->commit_at = now + MIN(interval, node_safe_gap(collector->node) / 4);
    }
}

static void do_what_is_due(struct collector *collector)
{
    json_t *item;

    while ((item = queue_pop(collector->news, 0)))
        take_news(collector, item, mono_us());
    if (collector->marks_are_coming && mono_us() >= collector->listen_at - LISTEN_PERIOD)
        take_marks(collector);
    hasten_for_marks(collector);
    if (mono_us() >= MIN(collector->sample_at, steering_due(&collector->jobs))) {
        sample(collector);
        hasten_for_marks(collector);
    }

    int64_t now = mono_us();

    if (now >= collector->shape_ask_at)
        ask_for_shape(collector);
    while ((item = job_lookup_next(&collector->jobs, now)))
        slurm_client_ask(collector->slurm_client, item);
    if (!may_put_off_booking(collector, now))
        book_and_ward(collector, now);
    hand_on(collector, now);
    status_socket_answer(collector);

    int64_t next = MIN(collector->sample_at, steering_due(&collector->jobs));

    if (wants_cut(collector) && !collector->spool_failing)
        next = MIN(next, collector->cut_at + LEAST_BETWEEN_CUTS);
    if (now < collector->shape_deadline)
        next = MIN(next, collector->shape_deadline);
    if (collector->marks_are_coming)
        next = MIN(next, collector->listen_at);
    if (collector->inbox.watch_fd < 0)
        next = MIN(next, now + UNWATCHED_PERIOD);

    struct timeval delay = to_timeval(next - mono_us());

    evtimer_add(collector->timer, &delay);
}

void collector_turn(struct collector *collector)
{
    inbox_take(&collector->inbox, take_event, collector);
    do_what_is_due(collector);
}

/* A watched inbox that had events would have been served first. */
static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct collector *collector = context;

    (void)fd;
    (void)what;
    (collector->inbox.is_drained ? do_what_is_due : collector_turn)(collector);
}

static void on_wake(evutil_socket_t fd, short what, void *collector)
{
    (void)fd;
    (void)what;
    collector_turn(collector);
}

static void on_marks(evutil_socket_t fd, short what, void *collector)
{
    ((struct collector *)collector)->marks_are_coming = true;
    on_wake(fd, what, collector);
}

static void on_stop(evutil_socket_t number, short what, void *collector)
{
    (void)number;
    (void)what;
    event_base_loopbreak(((struct collector *)collector)->base);
}

static void watch(struct collector *collector, int fd, short what, event_callback_fn callback)
{
    if (fd >= 0)
        event_add(event_new(collector->base, fd, (short)(what | EV_PERSIST), callback, collector),
                  NULL);
}

static void make_loop(struct collector *collector, int listen_fd)
{
    struct event_config *options = event_config_new();

    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    collector->base = event_base_new_with_config(options);
    event_config_free(options);
    collector->timer = evtimer_new(collector->base, on_timer, collector);
    collector->marks_event =
        event_new(collector->base, epoll_create1(EPOLL_CLOEXEC), EV_READ, on_marks, collector);
    event_add(collector->marks_event, NULL);
    open_pipes(collector);
    watch(collector, collector->inbox.watch_fd, EV_READ, on_wake);
    watch(collector, queue_fd(collector->news), EV_READ, on_wake);
    watch(collector, SIGTERM, EV_SIGNAL, on_stop);
    watch(collector, SIGINT, EV_SIGNAL, on_stop);
    status_socket_listen(collector, listen_fd);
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

/* A diskless node's spool dies with it, so all that is booked goes to the server now. */
static void say_farewell(struct collector *collector)
{
    int64_t deadline = mono_us() + FAREWELL;
    struct job *job;

    inbox_take(&collector->inbox, take_event, collector);
    tracking_listen(&collector->jobs, NEVER);
    TAILQ_FOREACH (job, &collector->jobs.all, link)
        steering_stop(job);
    warden_lift_caps(&collector->warden, collector->node, deadline - FAREWELL / 2);
    sample(collector);
    state_advance(collector, &(struct closing){.now = mono_us(),
                                               .urgent = collector->sampled_at,
                                               .wall_offset = collector->wall_offset});
    state_cut(collector);
    state_commit(collector);
    uplink_wake(collector->uplink, true);
    while (spool_backlog(collector->spool) > 0 && mono_us() < deadline)
        sleep_us(10 * MILLISECOND);
    log_info("stopped; %d records wait in the spool", (int)spool_backlog(collector->spool));
}

int collector_run(const struct config *config, const char *cluster, int listen_fd, int ready_fd,
                  struct errmsg *err)
{
    static struct collector the_collector; /* its threads outlive this function */
    struct collector *collector = &the_collector;
    sigset_t none;

    collector->config = *config;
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
    collector->news = queue_create();
    collector->uplink = uplink_start(&collector->config, collector->cluster, collector->news, err);
    if (!collector->uplink)
        return -1;
    collector->slurm_client = slurm_client_start(collector->news);
    make_loop(collector, listen_fd);
    log_meters(collector->node);

    collector->shape_deadline = mono_us() + SHAPE_PATIENCE;
    collector->checkpoint_at = mono_us() + config->checkpoint_interval;
    inbox_take_copies(&collector->inbox, recover_job, collector);
    inbox_take(&collector->inbox, take_event, collector);
    inbox_running_jobs(&collector->inbox, adopt_job, collector);
    tracking_note_sharing(&collector->jobs, mono_us());
    collector->marks_are_coming = true;
    collector_turn(collector);
    rundir_set_ready(config->run_dir, true);
    close(ready_fd);

    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    event_base_dispatch(collector->base);
    say_farewell(collector);
    return 0;
}
