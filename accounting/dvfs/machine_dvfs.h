/* machine_dvfs.h - frequency control of a whole machine, for `sjoule run` */
#ifndef SJOULE_MACHINE_DVFS_H
#define SJOULE_MACHINE_DVFS_H

#include "accounting/dvfs/job_control.h"
#include "accounting/node/measure.h"
#include "common/protocol/dvfs_request.h"

/* All zeros is no control. */
struct machine_dvfs {
    struct dvfs_request request;
    struct pmu *pmu;
    struct errmsg reason; /* why there is no governor */
};

/* Fails if anything else may be using the machine's CPUs. Else lists them, and names a journal. */
int machine_dvfs_claim(const struct config *config, struct idset *cpus, char *journal, size_t size,
                       struct errmsg *err);

/* Gives `measure` a governor if the machine allows it. */
void machine_dvfs_start(struct machine_dvfs *dvfs, const struct config *config,
                        struct measure *measure);
/* After measure_end(). Returns the evidence, or NULL if no control was asked for. */
json_t *machine_dvfs_finish(struct machine_dvfs *dvfs, struct measure *measure);

#endif
