/* status_socket.c - the collector's socket: one JSON line in, one JSON object out.
 * It tells and never changes anything, and only root and the collector's own user may ask. */
#include "accounting/collector/collector.h"

#include "common/util.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define CALL_TIMEOUT (5 * SECOND)

enum { LONGEST_REQUEST = 4096, CALLS_AT_ONCE = 16 };

struct caller {
    int fd;
    int64_t deadline;
    char request[LONGEST_REQUEST];
    size_t length;
    int64_t job_id;
    int64_t asked_at; /* NEVER until it waits for that job's figures */
    TAILQ_ENTRY(caller) link;
};

/* A child that is being started may hold a copy of the descriptor, so closing it is not enough. */
static void hang_up(struct collector *collector, struct caller *caller)
{
    TAILQ_REMOVE(&collector->callers, caller, link);
    epoll_ctl(collector->callers_fd, EPOLL_CTL_DEL, caller->fd, NULL);
    close(caller->fd);
    free(caller);
}

/* An answer is a few kB, which an empty socket always takes. */
static void reply(struct collector *collector, struct caller *caller, json_t *answer)
{
    AUTO_FREE char *text = json_dumps(answer, JSON_PLAIN);

    if (text)
        send(caller->fd, text, strlen(text), MSG_NOSIGNAL);
    json_decref(answer);
    hang_up(collector, caller);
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
    jset_bool(answer, "sparse", collector->loop.pace.is_sparse);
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

int64_t status_socket_answer(struct collector *collector)
{
    int64_t due = NEVER;

    for (struct caller *caller = TAILQ_FIRST(&collector->callers), *next; caller; caller = next) {
        next = TAILQ_NEXT(caller, link);
        if (caller->asked_at <= collector->loop.node->ledger->closed)
            reply(collector, caller, job_so_far(collector, caller->job_id));
        else if (mono_us() >= caller->deadline)
            hang_up(collector, caller);
        else
            due = MIN(due, caller->deadline);
    }
    return due;
}

static void take_request(struct collector *collector, struct caller *caller)
{
    json_auto_t *request =
        json_loadb(caller->request, caller->length, JSON_DISABLE_EOF_CHECK, NULL);

    if (jtext_is(request, "type", "status")) {
        reply(collector, caller, status(collector));
    } else if (jtext_is(request, "type", "job")) {
        epoll_ctl(collector->callers_fd, EPOLL_CTL_DEL, caller->fd, NULL);
        caller->job_id = jget_int(request, "job_id");
        caller->asked_at = collector->loop.asked_for = mono_us();
        loop_hasten(&collector->loop, true);
        inbox_look(&collector->inbox);
    } else {
        reply(collector, caller,
              refusal("the collector's socket takes only \"status\" and \"job\""));
    }
}

static void read_request(struct collector *collector, struct caller *caller)
{
    ssize_t got =
        recv(caller->fd, caller->request + caller->length, LONGEST_REQUEST - caller->length, 0);

    if (got > 0)
        caller->length += (size_t)got;
    if (caller->length == LONGEST_REQUEST || memchr(caller->request, '\n', caller->length))
        take_request(collector, caller);
    else if (got == 0 || (got < 0 && errno != EAGAIN))
        hang_up(collector, caller);
}

static void take_call(struct collector *collector, int fd)
{
    struct caller *caller = xcalloc(1, sizeof *caller);
    struct ucred peer;
    socklen_t size = sizeof peer;

    caller->fd = fd;
    caller->deadline = mono_us() + CALL_TIMEOUT;
    caller->asked_at = NEVER;
    TAILQ_INSERT_TAIL(&collector->callers, caller, link);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        (peer.uid != 0 && peer.uid != geteuid()))
        reply(collector, caller, refusal("only root may use the collector's socket"));
    else
        epoll_ctl(collector->callers_fd, EPOLL_CTL_ADD, fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = caller}});
}

void status_socket_read(struct collector *collector)
{
    struct epoll_event ready[CALLS_AT_ONCE];

    for (int count = epoll_wait(collector->callers_fd, ready, CALLS_AT_ONCE, 0); count > 0;) {
        struct caller *caller = ready[--count].data.ptr;
        int fd =
            caller ? -1 : accept4(collector->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (caller)
            read_request(collector, caller);
        else if (fd >= 0)
            take_call(collector, fd);
    }
}

int status_socket_listen(struct collector *collector, int listen_fd)
{
    TAILQ_INIT(&collector->callers);
    collector->listen_fd = listen_fd;
    collector->callers_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(collector->callers_fd, EPOLL_CTL_ADD, listen_fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = NULL}}) < 0)
        return -1;
    return collector->callers_fd;
}
