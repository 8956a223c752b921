/* collector.h - sjouled's working process. One thread owns all of this; whatever can block on the
 * network runs in the uplink and the asker, which report through `news`. */
#ifndef SJOULE_COLLECTOR_H
#define SJOULE_COLLECTOR_H

#include "accounting/collector/inbox.h"
#include "accounting/collector/records.h"
#include "accounting/collector/slurm_client.h"
#include "accounting/collector/spool.h"
#include "accounting/collector/uplink.h"
#include "accounting/ghost/module.h"
#include "accounting/models/module.h"
#include "accounting/node/node.h"

#include <limits.h>

struct event;
struct event_base;
struct caller;

struct collector {
    struct config config;
    char cluster[CONFIG_NAME];
    pid_t supervisor;
    char started_as[2 * CONFIG_NAME]; /* "CLUSTER NODE", before any job had told them */
    char slurm_conf[PATH_MAX];        /* the one in use; empty if none was found */

    struct node *node;
    struct jobs jobs;
    struct inbox inbox;
    struct warden warden;
    struct profile *profile;
    struct spool *spool;
    struct record_source source;
    json_t *unspooled; /* records that the next commit will store */

    struct queue *news;
    struct uplink *uplink;
    struct slurm_client *slurm_client;
    struct event_base *base;
    struct event *timer;
    struct event *marks_event; /* on an epoll set of the jobs' pipes */
    bool marks_are_coming;     /* so the pipes are read at each turn, and not watched */
    TAILQ_HEAD(, caller) callers;

    /* Times on the ledger's clock. */
    int64_t wall_offset;
    int64_t sampled_at;
    int64_t sample_at;
    int64_t hastened_at;
    int64_t warded_at;
    int64_t cut_at;
    int64_t cut_through; /* how far the ledger was closed at the last cut */
    int64_t checkpoint_at;
    int64_t commit_at;
    int64_t marks_commit_at;
    int64_t listen_at;
    int64_t asked_for;      /* a caller waits for the ledger to close up to here */
    int64_t shape_ask_at;   /* when to ask slurmctld for the node's shape, or NEVER */
    int64_t shape_deadline; /* nothing is booked before the answer or this time */

    bool spool_failing;
};

/* collector.c */

/* Runs until SIGTERM. Closes ready_fd once the meters have been read. */
int collector_run(const struct config *config, const char *cluster, int listen_fd, int ready_fd,
                  struct errmsg *err);
/* Does whatever is due, and sets the timer for the next thing. */
void collector_turn(struct collector *collector);
/* Asks for a sample at once, at the boundary of a job or else of a step. */
void collector_hasten(struct collector *collector, bool for_a_job);

/* state.c */

/* Opens the meters and the spool, and goes on from the last commit. */
int state_load(struct collector *collector, struct errmsg *err);
/* Closes what can be closed, cutting records at each quarter-hour. */
void state_advance(struct collector *collector, const struct closing *closing);
void state_cut(struct collector *collector);
/* Offers idle powers that were learnt before this boot. They may be NULL. */
void state_take_floors(struct collector *collector, json_t *floors);
/* A failure is logged, and nothing is let go: the next commit tries again. */
void state_commit(struct collector *collector);

/* control.c */

void status_socket_listen(struct collector *collector, int listen_fd);
/* Answers the callers whose figures are ready. */
void status_socket_answer(struct collector *collector);

#endif
