/* metrics.c - GET /metrics for Prometheus. One thread runs the HTTP loop and another asks the
 * database, so that whoever reaches this port can hold up neither records nor queries. */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <string.h>

#define FRESH_FOR SECOND

enum { LONGEST_REQUEST = 8192, PATIENCE_S = 30, MOST_CALLERS = 128 };

/* A request passes through both queues, and only its holder touches its reply. */
static struct queue *to_database;
static struct queue *to_loop;

static void *fetch_figures(void *config)
{
    struct database database = {.config = config, .timeout = "8s"};
    PGresult *figures = NULL;
    int64_t stale_at = 0;
    bool failing = false;
    struct errmsg err;

    for (struct evhttp_request *request; (request = queue_pop(to_database, NEVER));) {
        if (mono_us() >= stale_at) {
            PQclear(figures);
            figures = database_run(&database, "all", "SELECT sjoule_data.metrics()", 0, NULL, &err);
            stale_at = mono_us() + FRESH_FOR;
            log_fault(&failing, "reading the metrics", figures ? NULL : err.text);
        }
        evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                            "# HELP sjoule_database_up Whether the database answered.\n"
                            "# TYPE sjoule_database_up gauge\nsjoule_database_up %d\n%s",
                            figures != NULL, figures ? PQgetvalue(figures, 0, 0) : "");
        queue_push(to_loop, request);
    }
    return NULL;
}

static void on_figures(evutil_socket_t fd, short what, void *unused)
{
    (void)fd;
    (void)what;
    (void)unused;
    for (struct evhttp_request *request; (request = queue_pop(to_loop, 0));)
        evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void on_request(struct evhttp_request *request, void *unused)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

    (void)unused;
    /* Before 2.1.9, libevent would go on reading from a caller that waits for its reply. */
    bufferevent_disable(evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)),
                        EV_READ);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_GET && path &&
        strcmp(path, "/metrics") == 0) {
        queue_push(to_database, request);
        return;
    }
    evbuffer_add_printf(evhttp_request_get_output_buffer(request),
                        "This port serves only GET /metrics.\n");
    evhttp_send_reply(request, HTTP_NOTFOUND, "Not Found", NULL);
}

/* This port must not use up the server's descriptors, and evhttp does not count its connections.
 * Each one either waits for the database, or has two events in the loop: a transfer and a timeout.
 */
static struct bufferevent *on_caller(struct event_base *base, void *listener)
{
    int transfers = event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED) / 2;

    if ((size_t)transfers + queue_length(to_database) + queue_length(to_loop) >= MOST_CALLERS)
        listener_pause(listener, NULL);
    return bufferevent_socket_new(base, -1, 0);
}

static void *run_loop(void *base)
{
    event_base_dispatch(base);
    return NULL;
}

int metrics_start(struct server *server, struct errmsg *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    const char *where = server->config.metrics_listen;
    struct addrinfo *found;
    struct address address;

    if (!where[0])
        return 0;
    address_parse(where, &address);

    int fault = getaddrinfo(address.host, address.port, &hints, &found);

    if (fault)
        return errmsg_set(err, "MetricsListen: %s: %s", where, gai_strerror(fault));

    struct event_base *base = event_base_new();
    struct evconnlistener *listener =
        base ? evconnlistener_new_bind(base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                                       SOMAXCONN, found->ai_addr, (int)found->ai_addrlen)
             : NULL;

    freeaddrinfo(found);
    if (!listener)
        return errmsg_set(err, "MetricsListen: cannot listen on %s: %s", where, strerror(errno));

    struct evhttp *http = evhttp_new(base);

    to_database = queue_create();
    to_loop = queue_create();
    evhttp_set_timeout(http, PATIENCE_S);
    evhttp_set_max_headers_size(http, LONGEST_REQUEST);
    evhttp_set_max_body_size(http, LONGEST_REQUEST);
    evhttp_set_default_content_type(http, "text/plain; version=0.0.4; charset=utf-8");
    evhttp_set_bevcb(http, on_caller, listener);
    evhttp_set_gencb(http, on_request, NULL);
    evhttp_bind_listener(http, listener);
    evconnlistener_set_error_cb(listener, listener_pause);
    event_add(event_new(base, queue_fd(to_loop), EV_READ | EV_PERSIST, on_figures, NULL), NULL);
    log_info("serving metrics on %s", where);
    thread_start(fetch_figures, &server->config);
    thread_start(run_loop, base);
    return 0;
}
