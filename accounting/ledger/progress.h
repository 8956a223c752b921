/* progress.h - what booking changes in a job that only runs on, in a short form. With an earlier
 * snapshot of the job and its steps, it gives every tally exactly. It is a stored format. */
#ifndef SJOULE_PROGRESS_H
#define SJOULE_PROGRESS_H

#include "accounting/ledger/ledger.h"

json_t *progress_save(struct ledger_job *job);
/* The ledger was closed up to `from` at the snapshot, and up to `to` when this was saved. The
 * timeline gets the energy of that time evenly. */
void progress_restore(struct ledger_job *job, const json_t *saved, int64_t from, int64_t to);

#endif
