/* auth.c - open each request, decide whether its sender may make it, and seal the reply */
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/util.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { AUTH_THREADS = 3 };
/* Every node may ask at once, but no user needs to. */
enum { MOST_WAITING_FOR_NODES = 20000, MOST_WAITING_FOR_A_USER = 64 };
enum { MOST_WAITING_READINGS = 4000 };

void call_answer(struct call *call, json_t *reply)
{
    call->reply = reply;
    queue_push(call->server->to_auth, call);
}

void call_refuse(struct call *call, const char *why)
{
    json_t *reply = json_object();

    jset_text(reply, "error", why);
    call_answer(call, reply);
}

void call_acknowledge(struct call *call, const char *fault)
{
    if (fault)
        wire_notice(fault, &call->frame);
    else
        wire_acknowledgement(&call->frame);
    call->is_acknowledged = !fault;
    queue_push(call->server->to_listener, call);
}

/* Anyone can cause these, so they must not be able to fill the log. */
static void log_refusal(const char *why)
{
    static _Atomic int64_t quiet_until;

    if (mono_us() < atomic_load(&quiet_until))
        return;
    atomic_store(&quiet_until, mono_us() + 10 * SECOND);
    log_error("refused a request: %s", why);
}

static void send_notice(struct call *call, const char *why)
{
    log_refusal(why);
    free(call->frame.bytes);
    wire_notice(why, &call->frame);
    queue_push(call->server->to_listener, call);
}

/* What nodes ask is quick and has a job waiting, so it does not queue behind root's reports. */
static int queue_query(struct call *call, const char *type, struct errmsg *err)
{
    bool from_node = call->uid == call->server->collector_uid &&
                     (query_find(type)->sender == FROM_COLLECTORS || strcmp(type, "summary") == 0);

    if (fair_queue_add(call->server->to_query, from_node ? -1 : (int64_t)call->uid, call,
                       from_node ? MOST_WAITING_FOR_NODES : MOST_WAITING_FOR_A_USER))
        return 0;
    return errmsg_set(err, "uid %u has too many requests waiting; try again when they are answered",
                      (unsigned)call->uid);
}

/* Readings that wait hold connections, which records may need. */
static void queue_reading(struct call *call)
{
    if (queue_length(call->server->to_live) < MOST_WAITING_READINGS)
        queue_push(call->server->to_live, call);
    else
        call_acknowledge(call, "too many live readings are waiting");
}

static void queue_records(struct call *call)
{
    if (!call->records) {
        call->records = json_array();
        for (EACH_ITEM(record, json_object_get(call->request, "records")))
            json_array_append_new(call->records, record_text(record));
    }
    queue_push(call->server->to_ingest, call);
}

/* Passes the call on, unless it fails. */
static int route(struct call *call, struct errmsg *err)
{
    struct server *server = call->server;
    const char *type = jget_text(call->request, "type");
    bool stores = jtext_is(call->request, "type", "store");
    bool is_live = jtext_is(call->request, "type", "live");

    if (jget_int(call->request, "version") != WIRE_VERSION)
        return errmsg_set(err, "this server speaks version %d of the protocol; upgrade it first",
                          WIRE_VERSION);
    if (!type || (!stores && !is_live && !query_find(type)))
        return errmsg_set(err, "this server knows no such request; it may need an upgrade");
    if ((stores || is_live || query_find(type)->sender == FROM_COLLECTORS) &&
        call->uid != server->collector_uid)
        return errmsg_set(err, "uid %u is not CollectorUser, and may not act as a collector",
                          (unsigned)call->uid);
    if (stores && !json_is_array(json_object_get(call->request, "records")))
        return errmsg_set(err, "the request has no list of records");
    if (is_live)
        queue_reading(call);
    else if (stores)
        queue_records(call);
    else
        return queue_query(call, type, err);
    return 0;
}

static void admit(struct call *call)
{
    struct errmsg err;
    size_t length;
    AUTO_FREE char *payload =
        wire_unseal(&call->server->config, call->credential, &call->uid, &length, &err);

    if (payload &&
        (call->uid != call->server->collector_uid || !records_cut(call, payload, length)))
        call->request = wire_parse(payload, length, &err);
    free(call->credential);
    call->credential = NULL;
    if (!call->request) {
        send_notice(call, err.text);
    } else if (route(call, &err) < 0) {
        log_refusal(err.text);
        call_refuse(call, err.text);
    }
}

int call_seal(struct call *call, json_t *message, struct errmsg *err)
{
    struct frame *all = &call->frame;
    struct frame frame;

    jset_text(message, "type", "reply");
    jset_int(message, "nonce", jget_int(call->request, "nonce"));
    if (call->parts > 0)
        jset_int(message, "part", call->parts);

    AUTO_FREE char *payload = rows_add(call, json_dumps(message, JSON_PLAIN));

    if (wire_seal_text(&call->server->config, payload, call->uid, &frame, err) < 0)
        return -1;
    all->bytes = xrealloc(all->bytes, all->size + frame.size, 1);
    memcpy(all->bytes + all->size, frame.bytes, frame.size);
    all->size += frame.size;
    call->parts++;
    free(frame.bytes);
    return 0;
}

static void release(struct call *call)
{
    struct errmsg err;

    if (call_seal(call, call->reply, &err) < 0)
        send_notice(call, err.text);
    else
        queue_push(call->server->to_listener, call);
}

static void *run(void *argument)
{
    struct server *server = argument;

    for (;;) {
        struct call *call = queue_pop(server->to_auth, NEVER);

        if (call->reply)
            release(call);
        else
            admit(call);
    }
    return NULL;
}

void auth_start(struct server *server)
{
    for (int i = 0; i < AUTH_THREADS; i++)
        thread_start(run, server);
}
