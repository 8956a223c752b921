/* machine_phases.h - the phases of a command that `sjoule run` measures */
#ifndef SJOULE_MACHINE_PHASES_H
#define SJOULE_MACHINE_PHASES_H

#include "accounting/node/measure.h"
#include "accounting/phases/gauges.h"
#include "accounting/phases/mark_pipe.h"

struct machine_phases {
    struct measure *measure;
    struct job_phases *job_phases;
    struct mark_pipe pipe;
    struct io_gauge io;
    struct pmu *pmu; /* or NULL */
    struct pmu_counts counts;
    int64_t counted_at;
    int64_t sampled_at;
    int64_t listen_at;
};

/* Before any thread is started: makes the pipe, and puts it in the environment. */
void machine_phases_prepare(struct machine_phases *phases);
/* After measure_start(), and after any frequency control has taken the counters. */
void machine_phases_start(struct machine_phases *phases, struct measure *measure);
/* Stands in for measure_sample(), and tells when it is next due. */
int64_t machine_phases_step(struct machine_phases *phases);
/* Stands in for measure_end(). */
const struct tally *machine_phases_end(struct machine_phases *phases);

/* Lets go of everything. Returns "phases" and "auto_phases", with the columns of the views of those
 * names, and "flops", "flops_source", "cei_gflop_per_j" and "cei_tier". */
json_t *machine_phases_finish(struct machine_phases *phases);

#endif
