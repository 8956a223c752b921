/* snapshot.h - the ledger as JSON, so that a collector can go on where another stopped.
 * Jobs and steps are saved one by one, since their owner keeps its own facts beside each. */
#ifndef SJOULE_SNAPSHOT_H
#define SJOULE_SNAPSHOT_H

#include "accounting/ledger/ledger.h"

json_t *snapshot_ledger(const struct ledger *ledger);
/* Meters are matched by name. One that is new starts afresh. */
void restore_ledger(struct ledger *ledger, const json_t *saved);

json_t *snapshot_job(const struct ledger_job *job);
struct ledger_job *restore_job(struct ledger *ledger, const json_t *saved);

json_t *snapshot_step(const struct ledger_step *step);
struct ledger_step *restore_step(struct ledger *ledger, struct ledger_job *job,
                                 const json_t *saved);

/* {meter: watts} for each floor that was learnt. */
json_t *snapshot_floors(const struct ledger *ledger);
void restore_floors(struct ledger *ledger, const json_t *saved);

json_t *snapshot_node_tally(const struct node_tally *tally);
/* An array of {index, uj, shared_uj, span_us}. */
json_t *snapshot_gpu_tallies(const struct ledger_job *job);
void restore_gpu_tallies(struct ledger_job *job, const json_t *saved);

/* False, and no change, if `saved` is not a possible shape. */
bool restore_shape(struct node_shape *shape, const json_t *saved);

#endif
