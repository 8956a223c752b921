/* nesting.h - the energy of each meter in an interval, with nothing counted twice */
#ifndef SJOULE_NESTING_H
#define SJOULE_NESTING_H

#include "accounting/ledger/gpu_share.h"

/* What fans and the supply add to a node's parts, where its own figures are not known. */
#define USUAL_OVERHEAD 0.2

struct portion {
    bool known;
    bool estimated;      /* by the model, for want of a meter or of its reading */
    bool is_unsure;      /* it is from a reading, but counts as an estimate */
    bool hides_cores;    /* it mixes GPUs' work with that of CPUs that have no reading */
    bool has_gpus;       /* the node's meter has GPUs inside it whose energy is known, */
    bool has_cpus;       /* and likewise CPUs */
    bool is_in_gap;      /* no meter shows its energy, but its counter may later */
    bool integrated;     /* from power readings, not from a counter */
    int64_t gross_uj;    /* with the meters inside it */
    int64_t own_uj;      /* without them; these add up to the node */
    int64_t baseline_uj; /* the part of own_uj that the node draws when idle */
};

/* The GPUs inside the node's meter that have no reading of their own. */
struct hidden_gpus {
    struct portion portion; /* it is not in the node meter's own_uj */
    struct gpu_share gpus;
    bool has_cores;
    bool may_work;
};

struct nesting {
    struct portion portions[MOST_METERS];
    struct hidden_gpus hidden;
    bool whole_node; /* a figure for the whole node is among them */
    int silent;      /* how many meters have no reading */
    int64_t covered_us;
    int64_t late_uj; /* a counter has just shown it for closed time to which nobody has a claim */
};

/* Whether a meter's own energy is the host's, which the estimate is of, and not an accelerator's.
 */
bool nesting_is_host(const struct meter_info *meter);
/* Whether the node's meters cover what its estimate does, so that one can stand for the other. */
bool nesting_matches_estimate(const struct ledger *ledger);

int nesting_outermost(const struct ledger *ledger, int index);
/* A meter's floor without those of the meters inside it. It is 0 if not known. */
double nesting_own_floor_w(const struct ledger *ledger, int index);
/* By the estimate's curve. `load` is the busy share of the node's cores, from 0 to 1. */
double nesting_model_watts(const struct ledger *ledger, double load);

/* Moves the meters' marks on, so it is called once for each interval, in order. */
void nesting_measure(struct ledger *ledger, const struct allocation *allocation, int64_t from,
                     int64_t to, struct nesting *out);

/* hidden_gpus.c: moves their energy from the node meter's portion to `nesting->hidden`. */
void hidden_gpus_separate(const struct ledger *ledger, const struct allocation *allocation,
                          int64_t from, int64_t to, struct nesting *nesting);

/* bridging.c */

/* Whether the readings around this time are several samples apart. */
bool bridging_is_coarse(const struct meter *meter, int64_t at);
/* Whether jobs come, go or share the node between this time and the meter's next reading. */
bool bridging_spans_jobs(const struct ledger *ledger, const struct meter *meter, int64_t at);
/* For each interval that is booked without the meter. Its gap is then open if its counter can still
 * show that time. */
void bridging_open(const struct ledger *ledger, struct meter *meter, int64_t from);
/* Notes energy that is booked in place of a silent meter, and of those around it. */
void bridging_stand_in(struct ledger *ledger, int index, int64_t uj);
/* Settles the gaps whose counters have returned by this time. Returns the nesting's `late_uj`. */
int64_t bridging_close(struct ledger *ledger, int64_t from);

/* interval.c, for ledger.c alone: books one interval in which no holder changes. */
void interval_book(struct ledger *ledger, int64_t from, int64_t to);

#endif
