/* estimator.h - a node's estimate of its own power: the best model at hand, fed to its ledger */
#ifndef SJOULE_ESTIMATOR_H
#define SJOULE_ESTIMATOR_H

#include "accounting/node/host_power.h"

struct lookup;

/* Each gives way to a later one. */
enum estimate_basis { BASIS_SIZE, BASIS_TDP, BASIS_CONFIGURED, BASIS_TWINS, BASIS_FILE, BASES };

struct estimator {
    enum estimate_basis basis;
    json_t *body; /* of a calibrated model, or NULL */
    struct power_model model;
    double scale; /* this node's size over that of the calibrated one */

    struct lookup *lookup; /* while PowerModel is being read */
    bool failing;
    struct errmsg fault; /* why that file is refused, while it is */

    struct load_mark mark;
    int64_t stepped_at;
    struct power_row history[POWER_HISTORY]; /* the last is the present */
};

/* Starts with the prior, and begins to read PowerModel. */
void estimator_open(struct node *node);
void estimator_close(struct node *node);
void estimator_read_again(struct node *node);
/* Takes PowerModel if it has been read by the deadline. A damaged one changes nothing. */
void estimator_collect(struct node *node, int64_t deadline);

/* It is "history" where meters have only their own past to stand in for them. */
const char *estimator_basis_name(const struct node *node);

/* Uses a calibrated model, unless one with a better basis is in use. */
int estimator_offer(struct node *node, json_t *body, enum estimate_basis basis, double scale,
                    struct errmsg *err);

/* At each read of the meters. It does nothing on a node that has some, or has no calibration. */
void estimator_sample(struct node *node, int64_t now);

/* Whether the host's metered watts are implausible at the load u, and why. NAN is any load. */
bool estimator_doubts(const struct node *node, double watts, double u, struct errmsg *why);
/* Has the ledger doubt the host's meters, which show `watts`, or with NULL trust them again. */
void estimator_set_doubt(struct node *node, const char *why, double watts);

#endif
