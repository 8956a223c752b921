/* records.h - cut what the ledger has booked into records for the server.
 * A record holds increments, so it never changes, and storing it twice is caught by its key. */
#ifndef SJOULE_RECORDS_H
#define SJOULE_RECORDS_H

#include "accounting/node/jobs.h"

struct record_source {
    const char *cluster;
    const char *node;
    int64_t stream; /* new at each start, so no crash can make a sequence number repeat */
    int64_t last_seq;
    /* The Unix times between which the next record's ledger lies, by which a loss is measured. */
    int64_t since_us;
    int64_t until_us;
};

/* Appends records to `out`, the modules' included, and empties every tally. */
void records_cut(struct record_source *source, struct jobs *jobs, json_t *out);
/* The same for only the jobs that have news, with their energy as the node's. It does nothing, and
 * returns false, if that would leave out no job or a whole cut is needed. */
bool records_cut_news(struct record_source *source, struct jobs *jobs, json_t *out);
/* Appends a record's further lists, given as an object of arrays, after those. */
void records_append(struct record_source *source, const struct ledger *ledger, json_t *lists,
                    json_t *out);

/* Whether a job has news, such as its start or its name, that should not wait for a checkpoint. */
bool records_have_news(const struct jobs *jobs);

/* The same for energy of the quarter-hour that begins at this Unix time, with the node's totals. */
void records_append_to_quarter(struct record_source *source, int64_t quarter,
                               const struct node_tally *node, json_t *lists, json_t *out);

/* late_records.c: hands on and empties the ledger's late shares. Their jobs are on record. */
void records_cut_late(struct record_source *source, struct ledger *ledger, json_t *out);

#endif
