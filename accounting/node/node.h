/* node.h - a machine's meters, wired to its ledger. No call here waits for a meter that hangs. */
#ifndef SJOULE_NODE_H
#define SJOULE_NODE_H

#include "accounting/ledger/ledger.h"
#include "accounting/node/estimator.h"
#include "accounting/node/gpu_order.h"

struct reader;
struct survey;
struct lookup;

struct node_meter {
    struct sensor *sensor;  /* NULL for the estimate, and for a meter that is absent */
    struct reading reading; /* the latest good one, as the sensor gave it */
    int64_t read_at;        /* when that was read; 0 before the first */
    bool failing;
    struct errmsg fault; /* why, while it is */

    struct reader *reader;
    int64_t changed_at; /* when its counter last moved */
    int64_t failed_at;
    int logged_faults;
    bool logged_as_failing;
};

struct node {
    const struct clock *clock; /* the system's, unless the owner sets another */
    struct ledger *ledger;
    struct sensor_list sensors;
    /* The ledger's meters in its order, then the sensors that are read only for a GPU's activity.
     */
    struct node_meter meters[MOST_METERS + 1];
    int source_count;
    struct gpu_order order; /* of ledger->gpus */

    int64_t hung_after; /* a read that takes longer has failed; a slow meter gets more */

    struct processor processor;
    struct processor_limits limits;
    struct estimator estimator;

    struct config config;
    struct survey *survey;
    struct lookup *gres_lookup; /* NULL between readings of gres.conf */
    struct gres_conf gres;
    json_t *remembered;
    int64_t sampled_at;
    int64_t extra_wait; /* by which the next sample is planned to come later than usual */
    int64_t gres_at;
    int64_t search_at;
    int64_t searched_at;
    int64_t search_period;
    bool order_failing;
};

/* A machine without a usable meter gets an estimate. The ledger begins at `start`, with the
 * kernel's idea of the node's shape. Returns within half a second, and so may miss a slow driver.
 */
struct node *node_open(const struct config *config, int64_t start, struct errmsg *err);
void node_close(struct node *node);

/* For an owner that can wait: gives slow drivers up to `timeout` more to show their meters. */
void node_await_meters(struct node *node, int64_t timeout);

/* Keeps what snapshot_ledger() saved, or some of its members, for meters that have yet to appear.
 * With a true member "same_sensors", those that are absent are taken to have failed. */
void node_remember(struct node *node, json_t *saved_ledger);

/* For an owner that learns late what Slurm calls this node, which gres.conf goes by. */
void node_rename(struct node *node, const char *name);

/* Reads every meter, notes the GPUs' activity, and returns the time. A meter's fault is logged
 * once. Meters that have appeared since the last call join the ledger here, so an index or a
 * pointer into the meters or the sensors is good only until the next call. The ledger itself stays.
 */
int64_t node_read_meters(struct node *node);
/* The same, but a meter that takes much CPU time to read is left out of some rapid calls. */
int64_t node_read_meters_sparingly(struct node *node);

/* A node whose meters all work is searched for more only every ten minutes. This has the next read
 * search, unless the last search was a moment ago. */
void node_search_soon(struct node *node);

/* The longest that a reading may be old, in memory or on disk, before a wrap could go unseen. */
int64_t node_safe_gap(const struct node *node);

#endif
