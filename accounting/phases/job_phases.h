/* job_phases.h - one job's phases and FLOPs on one node. It follows what the ledger books to the
 * job, does no I/O and reads no clock. */
#ifndef SJOULE_JOB_PHASES_H
#define SJOULE_JOB_PHASES_H

#include "accounting/ledger/ledger.h"
#include "common/protocol/marks.h"

enum gauge {
    GAUGE_CYCLES,
    GAUGE_INSTRUCTIONS,
    GAUGE_MISSES,
    GAUGE_FLOPS,
    GAUGE_FP64,
    GAUGE_FP32,
    GAUGE_IO_US,    /* in which the job waited for I/O */
    GAUGE_SAMPLING, /* grows while GAUGE_FLOPS is an estimate */
    GAUGE_COUNT
};

struct job_phases;

/* `saved` is what job_phases_save() gave when the ledger was saved, or NULL. The automatic phases
 * rest on samples that are `width` long, or as long as the job's own interval if that is 0. */
struct job_phases *job_phases_create(struct ledger *ledger, struct ledger_job *job, int64_t width,
                                     const json_t *saved);
/* Before its job leaves the ledger. Accepts NULL. */
void job_phases_destroy(struct job_phases *phases);
json_t *job_phases_save(struct job_phases *phases);

/* What a gauge has gained since it was last noted, or NAN. */
void job_phases_note(struct job_phases *phases, enum gauge gauge, int64_t at, double gain);
/* Says that samples are this far apart now, so that its phases claim no finer resolution. */
void job_phases_note_period(struct job_phases *phases, int64_t period);
/* As in marked.h. */
void job_phases_mark(struct job_phases *phases, const struct mark *mark);
void job_phases_note_dropped(struct job_phases *phases, int64_t count);
void job_phases_begin_step(struct job_phases *phases, int64_t at, int32_t step, const char *phase);
void job_phases_end_step(struct job_phases *phases, int64_t at, int32_t step);

/* While another user's job is on the node, nothing resolves finer than a second. */
void job_phases_set_shared(struct job_phases *phases, int64_t now, bool is_shared);
/* A mark wants readings around it, within a budget. Tells when the next is due after one at
 * `sampled_at`, or NEVER. */
int64_t job_phases_sample_due(struct job_phases *phases, int64_t sampled_at);
/* Those readings may still correct the meters' figures from this time on, or NEVER. */
int64_t job_phases_unsettled_from(const struct job_phases *phases);

/* The phase that the job has marked, or else the kind of its work; or NULL. */
const char *job_phases_now(const struct job_phases *phases);

/* The lists "stretches", "phases", "spans" and "work" of a record, for all that is booked. */
json_t *job_phases_take(struct job_phases *phases, int64_t wall_offset, int64_t rest_step);

#endif
