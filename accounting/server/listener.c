/* listener.c - read one request from each connection, and write its reply. Only a collector's live
 * readings follow each other on one connection. */
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/parse.h"
#include "common/util.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* For a whole request or reply, so that a trickle of bytes cannot hold a connection. */
#define TRANSFER_TIMEOUT (30 * SECOND)
#define RELOAD_PATIENCE (5 * SECOND)
#define ACCEPT_PAUSE (100 * MILLISECOND)

/* How many more connections may wait for a node's next reading. */
static rlim_t room_to_keep;

static void begin_call(struct server *server, evutil_socket_t fd, const struct sockaddr *address);

static void end_call(struct call *call)
{
    peer_leave(call);
    rows_release(call);
    event_free(call->deadline);
    bufferevent_free(call->stream);
    json_decref(call->request);
    json_decref(call->records);
    json_decref(call->reply);
    free(call->credential);
    free(call->frame.bytes);
    free(call);
}

static void on_trouble(struct bufferevent *stream, short what, void *call)
{
    (void)stream;
    (void)what;
    end_call(call);
}

static void on_sent(struct bufferevent *stream, void *call)
{
    (void)stream;
    end_call(call);
}

static void on_deadline(evutil_socket_t fd, short what, void *call)
{
    (void)fd;
    (void)what;
    end_call(call);
}

static void start_deadline(struct call *call)
{
    struct timeval timeout = to_timeval(TRANSFER_TIMEOUT);
    struct call *slowest = peer_begin_transfer(call);

    evtimer_add(call->deadline, &timeout);
    if (slowest)
        end_call(slowest);
}

static void on_next_reading(evutil_socket_t fd, short what, void *context)
{
    struct server *server = context;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;

    room_to_keep++;
    if (what & EV_READ && getpeername(fd, (struct sockaddr *)&address, &size) == 0)
        begin_call(server, fd, (struct sockaddr *)&address);
    else
        close(fd);
}

/* A new connection for each reading would be a third of what that costs a node. */
static void keep_connection(struct call *call)
{
    struct timeval timeout = to_timeval(TRANSFER_TIMEOUT);
    evutil_socket_t fd = bufferevent_getfd(call->stream);

    bufferevent_setfd(call->stream, -1);
    room_to_keep--;
    event_base_once(call->server->base, fd, EV_READ, on_next_reading, call->server, &timeout);
}

/* Most replies fit the socket's buffer, and need no turn of the loop. */
static void send_frame(struct call *call)
{
    ssize_t result = send(bufferevent_getfd(call->stream), call->frame.bytes, call->frame.size,
                          MSG_NOSIGNAL | MSG_DONTWAIT);
    size_t sent = result > 0 ? (size_t)result : 0;

    if (sent == call->frame.size) {
        if (call->is_acknowledged && room_to_keep > 0)
            keep_connection(call);
        end_call(call);
        return;
    }
    bufferevent_setcb(call->stream, NULL, on_sent, on_trouble, call);
    bufferevent_write(call->stream, call->frame.bytes + sent, call->frame.size - sent);
    start_deadline(call);
}

static void on_bytes(struct bufferevent *stream, void *context)
{
    struct call *call = context;
    struct evbuffer *input = bufferevent_get_input(stream);
    unsigned char header[WIRE_HEADER];

    if (evbuffer_copyout(input, header, sizeof header) < WIRE_HEADER)
        return;

    size_t length = wire_length(header);

    if (length <= WIRE_MOST_FRAME && evbuffer_get_length(input) < WIRE_HEADER + length)
        return;
    bufferevent_disable(stream, EV_READ);
    if (length > WIRE_MOST_FRAME) {
        wire_notice("the message is too long", &call->frame);
        send_frame(call);
        return;
    }
    call->size = length;
    call->credential = xcalloc(length + 1, 1);
    evbuffer_drain(input, WIRE_HEADER);
    evbuffer_remove(input, call->credential, length);
    evtimer_del(call->deadline);
    peer_end_transfer(call);
    queue_push(call->server->to_auth, call);
}

static void turn_away(evutil_socket_t fd)
{
    struct frame frame;

    wire_notice("this machine has too many connections open to the server", &frame);
    send(fd, frame.bytes, frame.size, MSG_NOSIGNAL | MSG_DONTWAIT);
    free(frame.bytes);
    close(fd);
}

static void begin_call(struct server *server, evutil_socket_t fd, const struct sockaddr *address)
{
    struct peer *peer = peer_join(address);

    if (!peer) {
        turn_away(fd);
        return;
    }

    struct call *call = xcalloc(1, sizeof *call);

    call->peer = peer;
    call->server = server;
    call->deadline = evtimer_new(server->base, on_deadline, call);
    call->stream = bufferevent_socket_new(server->base, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(call->stream, on_bytes, NULL, on_trouble, call);
    bufferevent_enable(call->stream, EV_READ);
    start_deadline(call);
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int address_size, void *server)
{
    (void)listener;
    (void)address_size;
    begin_call(server, fd, address);
}

static void on_pause_over(evutil_socket_t fd, short what, void *listener)
{
    (void)fd;
    (void)what;
    evconnlistener_enable(listener);
}

void listener_pause(struct evconnlistener *listener, void *unused)
{
    struct timeval pause = to_timeval(ACCEPT_PAUSE);

    (void)unused;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_pause_over, listener,
                    &pause);
}

static void on_replies(evutil_socket_t fd, short what, void *context)
{
    struct server *server = context;
    struct call *call;

    (void)fd;
    (void)what;
    while ((call = queue_pop(server->to_listener, 0)))
        send_frame(call);
}

static bool stopping;

static void on_stop(evutil_socket_t number, short what, void *base)
{
    stopping = true;
    (void)number;
    (void)what;
    event_base_loopbreak(base);
}

struct reload {
    const struct server *server;
    struct event_base *base;
    int64_t deadline; /* 0 until one is due */
};

/* A quiet moment fails no call. A busy server has none, and its collectors try again. */
static void on_reload_due(evutil_socket_t fd, short what, void *context)
{
    struct reload *reload = context;
    struct timeval pause = to_timeval(10 * MILLISECOND);

    (void)fd;
    (void)what;
    if (peers_are_gone() || mono_us() >= reload->deadline)
        event_base_loopbreak(reload->base);
    else
        event_base_once(reload->base, -1, EV_TIMEOUT, on_reload_due, reload, &pause);
}

static void on_hangup(evutil_socket_t number, short what, void *context)
{
    struct reload *reload = context;
    struct server *trial = xcalloc(1, sizeof *trial);
    struct errmsg err;

    if (server_configure(trial, reload->server->config.path, &err) < 0) {
        log_error("%s; the old configuration stays", err.text);
    } else if (!reload->deadline) {
        reload->deadline = mono_us() + RELOAD_PATIENCE;
        on_reload_due(number, what, reload);
    }
    free(trial);
}

/* Without Listen=, every address, on the port of the first Server=. */
static int listen_all(struct server *server, struct event_base *base, struct errmsg *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    const char *chosen = server->config.listen;
    const char *list = chosen[0] ? chosen : server->config.server;
    char first[CONFIG_NAME];
    struct address address;
    struct addrinfo *found;
    int bound = 0;

    list_next(&list, first, sizeof first);
    address_parse(first, &address);

    int code = getaddrinfo(chosen[0] ? address.host : NULL, address.port, &hints, &found);

    if (code != 0)
        return errmsg_set(err, "cannot listen on %s: %s", address.host, gai_strerror(code));
    for (const struct addrinfo *at = found; at && bound >= 0; at = at->ai_next) {
        unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE |
                         (at->ai_family == AF_INET6 ? LEV_OPT_BIND_IPV6ONLY : 0);
        struct evconnlistener *listener = evconnlistener_new_bind(
            base, on_accept, server, flags, SOMAXCONN, at->ai_addr, (int)at->ai_addrlen);

        if (listener) {
            /* A caller speaks first, so one wake-up can serve both its connection and its request.
             */
            setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){1},
                       sizeof(int));
            evconnlistener_set_error_cb(listener, listener_pause);
            bound++;
        } else {
            errmsg_set(err, "cannot listen on port %s: %s", address.port, strerror(errno));
            bound = errno == EADDRINUSE ? -1 : bound;
        }
    }
    freeaddrinfo(found);
    if (bound <= 0)
        return -1;
    log_info("listening on %s:%s", chosen[0] ? address.host : "*", address.port);
    return 0;
}

int listener_run(struct server *server, struct errmsg *err)
{
    struct event_base *base = server->base = event_base_new();
    struct rlimit files = {0};

    if (!base)
        return errmsg_set(err, "cannot start the event loop");
    getrlimit(RLIMIT_NOFILE, &files);
    room_to_keep = files.rlim_cur / 4; /* records need the rest */
    if (listen_all(server, base, err) < 0 || metrics_start(server, err) < 0)
        return -1;
    signal(SIGPIPE, SIG_IGN);
    event_add(
        event_new(base, queue_fd(server->to_listener), EV_READ | EV_PERSIST, on_replies, server),
        NULL);
    event_add(evsignal_new(base, SIGTERM, on_stop, base), NULL);
    event_add(evsignal_new(base, SIGINT, on_stop, base), NULL);

    struct reload reload = {server, base, 0};

    event_add(evsignal_new(base, SIGHUP, on_hangup, &reload), NULL);
    auth_start(server);
    ingest_start(server);
    live_start(server);
    query_start(server);
    account_sync_start(server);
    enforcement_start(server);
    event_base_dispatch(base);
    return reload.deadline && !stopping ? LISTENER_RELOAD : 0;
}
