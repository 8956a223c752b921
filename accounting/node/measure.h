/* measure.h - the whole machine's energy between two moments, with no Slurm.
 * The node's loop books it, to one job that holds everything. */
#ifndef SJOULE_MEASURE_H
#define SJOULE_MEASURE_H

#include "accounting/node/loop.h"

struct measure {
    struct loop loop;
    struct job *job;
    int64_t interval;
    int64_t wake_at;
    int64_t began_at; /* set at the end; the times in its lists are on the same clock */
};

/* node_open() for an owner that can wait for a slow driver. */
struct node *measure_open_node(const struct config *config, struct errmsg *err);

/* Begins now. An interval of 0 grows with the time measured. `flags` is a JOB_START with what the
 * command asks of the modules, or NULL. */
void measure_start(struct measure *measure, struct node *node, const struct module *const *modules,
                   int64_t interval, const struct job_event *flags);
/* Returns when it is next due. */
int64_t measure_turn(struct measure *measure);
/* Ends now, and waits a moment for slow meters to show it. Adds the lists of job_record() to
 * `lists`, which may be NULL. */
void measure_end(struct measure *measure, struct tally *used, json_t *lists);

/* Watches an open node's meters for a moment. Stores the mean power of each, in the ledger's order,
 * or NAN. */
void measure_power(struct node *node, double watts[MOST_METERS]);

#endif
