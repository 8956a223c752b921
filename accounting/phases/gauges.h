/* gauges.h - read what tells a job's phases apart and counts its FLOPs */
#ifndef SJOULE_GAUGES_H
#define SJOULE_GAUGES_H

#include "accounting/node/node.h"
#include "accounting/phases/job_phases.h"
#include "accounting/sensors/perf/pmu.h"

/* The kernel's count of the time in which tasks waited for I/O. */
struct io_gauge {
    int fd; /* or -1 */
    int64_t read_at;
    int64_t waited_us;
};

/* Of a cgroup v2 folder, or for NULL of the machine under root_fd. Its absence is no error. */
void io_gauge_open(struct io_gauge *gauge, int root_fd, const char *cgroup);
void io_gauge_close(struct io_gauge *gauge);
/* It reads twice a second at most. */
void io_gauge_read(struct io_gauge *gauge, struct job_phases *job_phases, int64_t now);

/* `is_its_own` says whether the counters' gains are the job's. */
void gauges_note_counts(struct job_phases *job_phases, int64_t now, const struct pmu_counts *before,
                        const struct pmu_counts *after, bool is_its_own);

/* Has the pipes of the job's GPUs counted from now on, or for NULL those of no GPU. */
void gauges_want_pipes(const struct node *node, const struct ledger_job *job);

#endif
