/* server.h - sjouledbd. It keeps no state of its own, so several can run side by side.
 *
 *   listener ─► auth ─► ingest or query ─► auth ─► listener
 *   sockets     munge   PostgreSQL         munge   sockets
 *
 * A live reading has a stage of its own in place of ingest, and its answer skips munge.
 * A call passes from stage to stage through queues, and only its holder touches it. */
#ifndef SJOULE_SERVER_H
#define SJOULE_SERVER_H

#include "accounting/server/fair_queue.h"
#include "common/protocol/wire.h"
#include "common/queue.h"

#include <sys/queue.h>

struct bufferevent;
struct database;
struct evconnlistener;
struct event;
struct event_base;
struct peer;
struct pg_result;
struct sockaddr;

struct server {
    struct config config;
    uid_t collector_uid;
    uid_t slurm_uid;
    bool has_admin_group;
    gid_t admin_gid;

    struct event_base *base; /* the listener's */
    struct queue *to_auth;
    struct queue *to_ingest;
    struct queue *to_live;
    struct fair_queue *to_query;
    struct queue *to_listener;
};

struct call {
    struct server *server;
    struct bufferevent *stream;
    struct event *deadline;
    struct peer *peer;
    bool in_transfer;     /* its request is being read, or its reply written */
    bool is_acknowledged; /* a collector's reading was taken, and its next may follow */
    TAILQ_ENTRY(call) link;

    char *credential;
    size_t size; /* of the credential */
    uid_t uid;
    json_t *request;
    json_t *records; /* those to store, as texts */
    json_t *reply;
    json_t *rows;       /* those of the reply's next message, as texts */
    struct frame frame; /* the messages of the reply that are sealed so far */
    int parts;          /* their number */
    size_t held;        /* what they count against the limit in rows.c */
};

/* Who may send a request. One that not anyone may send runs with every job in sight. */
enum sender {
    FROM_ANYONE,
    FROM_ADMINS, /* root, SlurmUser and AdminGroup, whatever PrivateJobs says */
    FROM_FEEDS,  /* those, and the server's own user, as whom the timer fetches tariffs */
    FROM_COLLECTORS,
};

/* `sql` takes the request as $1, with the sender's `caller_uid` and `caller_name` put in by the
 * server, and returns rows of JSON. */
struct request_type {
    const char *type;
    const char *sql;
    enum sender sender;
};

enum { LISTENER_RELOAD = 1 };

/* Reads the configuration, and the users and groups that it names. */
int server_configure(struct server *server, const char *path, struct errmsg *err);
/* Serves until SIGTERM. After SIGHUP, if the configuration is sound, returns LISTENER_RELOAD. */
int listener_run(struct server *server, struct errmsg *err);
/* Leaves callers in the kernel's queue for a moment, when there are no descriptors to spare. */
void listener_pause(struct evconnlistener *listener, void *unused);

/* records.c: only the database needs to parse a record, so the server passes it on as text */

/* Sets the call's request and records without parsing the records, if the payload is a request to
 * store them in a collector's usual form. */
bool records_cut(struct call *call, const char *payload, size_t length);
json_t *record_text(const json_t *record);
/* The texts as one array of JSON; free() it. */
char *records_join(const json_t *texts);

/* peers.c: limits for each address, which hold before anyone is known by munge */

/* NULL if that address has too many connections open. */
struct peer *peer_join(const struct sockaddr *address);
void peer_leave(struct call *call);
/* Returns the address's slowest call if it now has too many transfers, for the caller to end. */
struct call *peer_begin_transfer(struct call *call);
void peer_end_transfer(struct call *call);
bool peers_are_gone(void);

void auth_start(struct server *server);
void ingest_start(struct server *server);
void live_start(struct server *server);
void query_start(struct server *server);
/* NULL for a type that the database does not answer. */
const struct request_type *query_find(const char *type);

/* rows.c */

/* Takes "long_reply" out of a request if there is no room for one. */
void rows_settle_length(struct call *call);
/* Seals all messages but the last, which is `reply`, and leaves that one's rows with the call. */
void rows_put(struct call *call, const struct pg_result *result, json_t *reply);
/* Moves the call's rows into the text of a message, which it steals; free() the result. */
char *rows_add(struct call *call, char *message);
/* For the call's end. */
void rows_release(struct call *call);

/* `sql` stores the node's claim. It passes the call on. */
void power_share_answer(struct database *database, const char *sql, struct call *call);
/* Follows sacctmgr, if there is one, from a thread of its own. */
void account_sync_start(struct server *server);
/* Holds the accounts that are over their allowance, from a thread of its own. */
void enforcement_start(struct server *server);
/* Serves MetricsListen, if that is set, from threads of its own. */
int metrics_start(struct server *server, struct errmsg *err);

/* Adds a message to the call's frame. */
int call_seal(struct call *call, json_t *message, struct errmsg *err);
/* Both pass the call on. call_answer() steals the reply. */
void call_answer(struct call *call, json_t *reply);
void call_refuse(struct call *call, const char *why);
/* For a live reading. `fault` is NULL if it was stored. It passes the call on, unsealed. */
void call_acknowledge(struct call *call, const char *fault);

#endif
