/* status_socket.c - the collector's socket: one JSON line in, one JSON object out.
 * It tells and never changes anything, and only root and the collector's own user may ask. */
#include "accounting/collector/collector.h"

#include "common/util.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALL_TIMEOUT (5 * SECOND)

enum { LONGEST_REQUEST = 4096 };

struct caller {
    struct collector *collector;
    struct bufferevent *stream;
    bool waiting;
    int64_t job_id;
    int64_t asked_at;
    TAILQ_ENTRY(caller) link;
};

static void hang_up(struct caller *caller)
{
    TAILQ_REMOVE(&caller->collector->callers, caller, link);
    bufferevent_free(caller->stream);
    free(caller);
}

static void on_trouble(struct bufferevent *stream, short what, void *caller)
{
    (void)stream;
    (void)what;
    hang_up(caller);
}

static void on_sent(struct bufferevent *stream, void *caller)
{
    (void)stream;
    hang_up(caller);
}

static void reply(struct caller *caller, json_t *answer)
{
    char *text = json_dumps(answer, JSON_PLAIN);

    caller->waiting = false;
    bufferevent_disable(caller->stream, EV_READ);
    bufferevent_setcb(caller->stream, NULL, on_sent, on_trouble, caller);
    bufferevent_write(caller->stream, text, strlen(text));
    free(text);
    json_decref(answer);
}

static json_t *refusal(const char *why)
{
    return json_pack("{ss}", "error", why);
}

static json_t *status(struct collector *collector)
{
    const struct ledger *ledger = collector->loop.node->ledger;
    struct errmsg fault = uplink_fault(collector->uplink);
    json_t *meters = json_array();
    json_t *answer = json_pack("{ss si sb so}", "version", PACKAGE_VERSION, "pid", getpid(),
                               "spool_failing", collector->spool_failing, "meters", meters);

    jset_int(answer, "backlog", spool_backlog(collector->spool));
    jset_text(answer, "uplink_fault", fault.text[0] ? fault.text : NULL);
    for (int i = 0; i < ledger->meter_count; i++) {
        json_t *meter = json_object();

        jset_text(meter, "name", ledger->meters[i].info.name);
        if (ledger->meters[i].floor.known)
            json_object_set_new(meter, "floor_w", json_real(ledger->meters[i].floor.watts));
        json_array_append_new(meters, meter);
    }
    return answer;
}

static json_t *job_so_far(const struct collector *collector, int64_t job_id)
{
    const struct job *job = jobs_find(&collector->loop.jobs, job_id);

    if (!job || job->held->unbilled)
        return refusal("this node's collector does not know the job");

    json_t *answer = job_identity_json(job);
    struct tally used = job->held->total;

    tally_add(&used, &job->held->late);
    json_object_set_new(answer, "used", tally_save(&used, json_object()));
    jset_text(answer, "name", job->facts.job_name);
    jset_text(answer, "cluster", collector->cluster);
    if (job->held->doubt[0])
        jset_text(answer, "energy_doubt", job->held->doubt);
    json_object_set_new(answer, "facts", job_facts_json(job));
    CALL_MODULES(&collector->loop.jobs.modules, describe_job, job, answer);
    if (used.estimated_uj > 0 && !job->held->doubt[0] && !job->held->late.estimated_uj &&
        used.uj[COMPONENT_GPU] == 0)
        json_object_set_new(answer, "estimate_error_pct",
                            json_real(100 * collector->loop.node->ledger->estimate.error));
    jset_int(answer, "interval_us", job->held->timeline.finest_us);
    jset_int(answer, "asked_interval_us", MAX(job->facts.asked_interval_us, 0));
    jset_int(answer, "span_us", collector->loop.node->ledger->closed - job->held->start);
    if (job->last_step_end_us != ABSENT)
        jset_int(answer, "last_step_end_us", job->last_step_end_us);
    return answer;
}

void status_socket_answer(struct collector *collector)
{
    for (EACH_LINKED(caller, &collector->callers)) {
        if (caller->waiting && caller->asked_at <= collector->loop.node->ledger->closed)
            reply(caller, job_so_far(collector, caller->job_id));
    }
}

static void on_request(struct bufferevent *stream, void *context)
{
    struct caller *caller = context;
    struct collector *collector = caller->collector;
    struct evbuffer *input = bufferevent_get_input(stream);
    char *line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF);

    if (!line && evbuffer_get_length(input) < LONGEST_REQUEST)
        return;

    json_t *request = line ? json_loads(line, 0, NULL) : NULL;

    if (jtext_is(request, "type", "status")) {
        reply(caller, status(collector));
    } else if (jtext_is(request, "type", "job")) {
        caller->waiting = true;
        caller->job_id = jget_int(request, "job_id");
        caller->asked_at = collector->loop.asked_for = mono_us();
        loop_hasten(&collector->loop, true);
        inbox_look(&collector->inbox);
        worker_turn(collector);
    } else {
        reply(caller, refusal("the collector's socket takes only \"status\" and \"job\""));
    }
    json_decref(request);
    free(line);
}

static void on_call(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                    int address_size, void *context)
{
    struct collector *collector = context;
    struct caller *caller = xcalloc(1, sizeof *caller);
    struct timeval timeout = to_timeval(CALL_TIMEOUT);
    struct ucred peer;
    socklen_t size = sizeof peer;

    (void)listener;
    (void)address;
    (void)address_size;
    caller->collector = collector;
    caller->stream = bufferevent_socket_new(collector->base, fd, BEV_OPT_CLOSE_ON_FREE);
    TAILQ_INSERT_TAIL(&collector->callers, caller, link);
    bufferevent_set_timeouts(caller->stream, &timeout, &timeout);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        (peer.uid != 0 && peer.uid != geteuid())) {
        reply(caller, refusal("only root may use the collector's socket"));
        return;
    }
    bufferevent_setcb(caller->stream, on_request, NULL, on_trouble, caller);
    bufferevent_setwatermark(caller->stream, EV_READ, 0, LONGEST_REQUEST);
    bufferevent_enable(caller->stream, EV_READ);
}

void status_socket_listen(struct collector *collector, int listen_fd)
{
    TAILQ_INIT(&collector->callers);
    evconnlistener_new(collector->base, on_call, collector, LEV_OPT_CLOSE_ON_EXEC, 0, listen_fd);
}
