/* step_frequency.h - what a job's running steps asked for with --cpu-freq. It comes from RunDir, so
 * it is known even if no collector saw them start. */
#ifndef SJOULE_STEP_FREQUENCY_H
#define SJOULE_STEP_FREQUENCY_H

#include <stdbool.h>

enum { MOST_STEP_FREQUENCIES = 64 };

struct step_frequencies {
    int count;                      /* of such steps */
    int khz[MOST_STEP_FREQUENCIES]; /* the highest that each allows; 0 for no limit */
    bool has_unknown;               /* a range ends in a name, which only Slurm resolves */
};

/* `job` is the job's id. Any other name has no steps. */
void step_frequencies_find(const char *run_dir, const char *job, struct step_frequencies *out);
/* Whether a limit with this value may be a step's own. */
bool step_frequencies_include(const struct step_frequencies *steps, int khz);

#endif
