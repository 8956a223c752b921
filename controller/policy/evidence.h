/* evidence.h - put together what policy_evidence() says of a job's periods and nodes.
 * Intervals are added end to end, which can only widen them. */
#ifndef SJOULE_EVIDENCE_H
#define SJOULE_EVIDENCE_H

#include "common/json.h"

/* Adds a later period of control on the same node, as after a restart of the collector. */
void evidence_append(json_t *sum, const json_t *episode);

/* Adds other nodes. Energy adds up, but time does not: the job waits for its slowest node.
 * The view job_dvfs has the same rule. */
void evidence_join(json_t *sum, const json_t *others);

/* Takes one node's energy out of a sum over nodes, so that fresher figures can join. */
void evidence_leave_out(json_t *sum, const json_t *node);

#endif
