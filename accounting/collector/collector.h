/* collector.h - sjouled's working process: the node's loop, with its events from the inbox and its
 * records to the spool. One thread owns all of this. Whatever can block on the network runs in the
 * uplink and the Slurm client, which answer through queues. */
#ifndef SJOULE_COLLECTOR_H
#define SJOULE_COLLECTOR_H

#include "accounting/collector/inbox.h"
#include "accounting/collector/records.h"
#include "accounting/collector/slurm_client.h"
#include "accounting/collector/spool.h"
#include "accounting/collector/uplink.h"
#include "accounting/node/loop.h"

#include <limits.h>

struct caller;

/* The time in which the plugin has dropped events, while that still concerns jobs. */
struct dropped_events {
    int64_t since;
    int64_t until;   /* or 0 */
    int64_t look_at; /* for those of them that run */
    bool is_news;
};

struct collector {
    struct config config;
    const struct clock *clock;
    char cluster[CONFIG_NAME];
    pid_t supervisor;
    char started_as[2 * CONFIG_NAME]; /* "CLUSTER NODE", before any job had told them */
    char slurm_conf[PATH_MAX];        /* the one in use; empty if none was found */

    struct loop loop;
    struct inbox inbox;
    struct dropped_events dropped;
    struct spool *spool;
    struct record_source source;
    json_t *unspooled; /* records that the next commit will store */

    struct uplink *uplink;
    struct queue *greetings;
    struct slurm_client *slurm_client;
    struct queue *answers;
    int listen_fd;
    int callers_fd;
    TAILQ_HEAD(, caller) callers;

    /* Times on the ledger's clock. */
    int64_t cut_through; /* how far the ledger was closed at the last cut */
    int64_t checkpoint_at;
    int64_t commit_at;    /* at the latest, so that the counters can bridge a crash */
    int64_t rested_at;    /* no cut or commit comes before this time */
    int64_t busy_since;   /* when another handle was first found writing the spool, or 0 */
    int64_t shape_ask_at; /* when to ask slurmctld for the node's shape, or NEVER */

    bool spool_failing;
    bool may_save_changes; /* the next commit need not save every job */
};

/* collector.c */

/* Goes on from the last commit, and takes the events that wait. Its threads never end, so the
 * collector must last as long as the process. It starts as all zeros. */
int collector_open(struct collector *collector, const struct config *config, const char *cluster,
                   const struct clock *clock, struct errmsg *err);
/* Does whatever is due, and returns when the next thing is. An event or an answer may come sooner.
 */
int64_t collector_turn(struct collector *collector);
/* Puts the hardware back and all energy on record, and gives the records a moment to leave. */
void collector_stop(struct collector *collector);

/* dropped_events.c */

void dropped_events_note(struct dropped_events *dropped, const struct job_event *event);
/* After events were taken: tells the server, takes up the dropped jobs and steps that still run,
 * and doubts the shares of the jobs that were on the node. */
void dropped_events_follow(struct collector *collector);

/* worker.c */

/* Runs a collector in real time until SIGTERM. Closes ready_fd once the meters have been read. */
int worker_run(const struct config *config, const char *cluster, int listen_fd, int ready_fd,
               struct errmsg *err);

/* state.c */

/* Opens the spool, the meters and the loop. */
int state_load(struct collector *collector, struct errmsg *err);
/* Cuts records, and lets go of the jobs and steps that are done. */
void state_cut(struct collector *collector);
/* The same, but it may leave out the jobs that have no news. Returns whether it cut all. */
bool state_cut_news(struct collector *collector);
/* Offers idle powers that were learnt before this boot. They may be NULL. */
void state_take_floors(struct collector *collector, json_t *floors);
/* After a failure nothing is let go, and the next commit tries again. */
bool state_commit(struct collector *collector);

/* status_socket.c */

/* Returns a descriptor, or -1. When it is readable, call status_socket_read() and take a turn. */
int status_socket_listen(struct collector *collector, int listen_fd);
void status_socket_read(struct collector *collector);
/* Answers the callers whose figures are ready. Returns when the next has waited too long. */
int64_t status_socket_answer(struct collector *collector);

#endif
