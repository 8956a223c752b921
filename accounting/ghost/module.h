/* module.h - follow up what the ledger's ghost watch finds: the cause, the site's actions, and the
 * records. It never waits: all that can block is a remedy. */
#ifndef SJOULE_GHOST_MODULE_H
#define SJOULE_GHOST_MODULE_H

#include "accounting/ghost/action_runner.h"
#include "accounting/node/jobs.h"
#include "accounting/node/node.h"

struct warden {
    const struct config *config;
    const char *cluster;

    /* These outlast a restart. */
    json_t *cases; /* by meter: its jobs, last inspection, episodes' ids, actions and cap */
    json_t *news;  /* lists for the next record, by their names there */

    json_t *learnt; /* from the server: floors by GPU, and by model across the fleet */
    struct {
        char meter[48];
        struct action_run *action_run;
    } at_work[2 * MOST_METERS + 1]; /* for each GPU one, and one to lift its cap; one for jobs */
    bool has_news;
};

/* warden.c */

void warden_init(struct warden *warden, const struct config *config, const char *cluster);
json_t *warden_save(const struct warden *warden);
/* After a reboot, episodes end and caps are gone. */
void warden_restore(struct warden *warden, const json_t *saved);
void warden_end_all(struct warden *warden, struct node *node, int64_t wall_offset);

/* Before the ledger advances: gives each GPU's watch its settings and floors, and notes who holds
 * it. */
void warden_prepare(struct warden *warden, struct node *node, const struct jobs *jobs, int64_t now);
/* After it has. */
void warden_round(struct warden *warden, struct node *node, struct jobs *jobs, int64_t now,
                  int64_t wall_offset);
/* At a cut: brings open episodes and the GPUs' states into the news, and hands that over. */
json_t *warden_take_news(struct warden *warden, struct node *node, int64_t wall_offset);
/* At the collector's end: lifts power caps, waiting until the deadline at most. */
void warden_lift_caps(struct warden *warden, struct node *node, int64_t deadline);

/* For actions.c. */
json_t *warden_case(struct warden *warden, const char *meter);
void warden_tell(struct warden *warden, const char *list, json_t *item);
/* NULL if a remedy is already at work there. */
struct action_run **warden_slot(struct warden *warden, const char *meter);
const struct sensor *warden_sensor(const struct node *node, int meter);

/* actions.c */

/* Starts what is due for the open ghost of a GPU whose slot is free. Returns whether it did. */
bool actions_advance(struct warden *warden, const struct node *node, int meter,
                     const json_t *episode_facts);
/* For a GPU that is wanted again: calls off what has not begun, and lifts its cap. */
void actions_give_way(struct warden *warden, const struct node *node, int meter);
/* Records whether the last action worked, once that can be told. */
void actions_judge(struct warden *warden, const char *meter, const struct episode *ghost,
                   int64_t closed);
void actions_for_jobs(struct warden *warden, struct jobs *jobs);
void actions_take_outcome(struct warden *warden, const char *slot, json_t *outcome, int64_t now);

#endif
