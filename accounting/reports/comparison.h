/* comparison.h - two sets of runs side by side, as `sjoule compare --json` prints them */
#ifndef SJOULE_COMPARISON_H
#define SJOULE_COMPARISON_H

#include "common/json.h"

/* Each side has a "name" and "runs": rows of the request phase_runs that have energy, each with its
 * "phases". docs/phases.md lists the result's members. */
json_t *comparison_make(const json_t *a, const json_t *b);

#endif
