/* advice.h - what a job's owner could change, from explain_job() in sql/code/reports/eff.sql */
#ifndef SJOULE_ADVICE_H
#define SJOULE_ADVICE_H

#include "common/json.h"

/* A list of at most three {kind, evidence, at_stake_j, try}, the weightiest first. What is under 5%
 * of the job's energy is left out, but for a ghost that still burns. */
json_t *advise(const json_t *job);
/* Under 1 kJ, a job is told only of unused GPUs and of ghosts. */
bool is_too_small_to_advise(const json_t *job);

#endif
