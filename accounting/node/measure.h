/* measure.h - the whole machine's energy between two moments, with no Slurm.
 * The ledger books it, to one job that holds everything. */
#ifndef SJOULE_MEASURE_H
#define SJOULE_MEASURE_H

#include "accounting/node/node.h"

struct job_control;

struct measure {
    struct node *node;
    struct ledger_job *job;
    struct ledger_step *step;
    struct job_control *job_control; /* the owner may set one after measure_start() */
    int64_t wall_offset;
    int64_t interval;
    int64_t sample_at; /* when measure_sample() is due */
    int64_t booked_at;
    int64_t first_cpu_us; /* the machine's CPU time at the start */
};

/* node_open() for an owner that can wait for a slow driver. */
struct node *measure_open_node(const struct config *config, struct errmsg *err);

/* Begins now. An interval of 0 grows with the time measured. */
void measure_start(struct measure *measure, struct node *node, int64_t interval);
void measure_sample(struct measure *measure);
/* Ends now, and waits a moment for slow meters to show it. The tally lasts as long as the node. */
const struct tally *measure_end(struct measure *measure);

/* Watches an open node's meters for a moment. Stores the mean power of each, in the ledger's order,
 * or NAN. */
void measure_power(struct node *node, double watts[MOST_METERS]);

#endif
