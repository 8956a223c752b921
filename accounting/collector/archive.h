/* archive.h - the records that the server has acknowledged, kept in case its database goes back to
 * an earlier state. One thread uses it.
 *
 * SpoolDir/archive has segments with a record on each line. The file NUMBER is being filled, and
 * NUMBER-SECONDS.gz is full and covers that many seconds of the ledger. Age is counted in those
 * seconds, so neither a step of the clock nor a node's time switched off makes records expire. */
#ifndef SJOULE_ARCHIVE_H
#define SJOULE_ARCHIVE_H

#include "common/config.h"
#include "common/json.h"

/* All zeros is no record. */
struct record_key {
    int64_t stream;
    int64_t seq;
};

struct archive {
    const struct config *config;
    int64_t number;  /* of the segment that is being filled */
    int64_t span_us; /* that it covers */
    struct record_key last;
};

struct record_key key_of_record(const json_t *record);
/* The key that follows this record: a repeat of an earlier record does not move it back. */
struct record_key key_after(struct record_key previous, const json_t *record);

/* What cannot be read is taken to be absent. */
void archive_open(struct archive *archive, const struct config *config);
/* Returns once the records are on the disk. It drops the segments that are beyond the limits. */
int archive_add(struct archive *archive, const json_t *records, struct errmsg *err);
/* Drops the oldest segments if they and the spool have nearly filled their file system, since
 * accounting for the present comes before keeping the past. */
void archive_leave_room(const struct archive *archive);

/* Takes a record, and returns whether to go on. */
typedef bool archive_fn(void *context, json_t *record);
/* Calls `take` for each record that follows `key`, oldest first. If that record is not kept, these
 * are all of them. Returns false if `take` did. */
bool archive_read_after(const struct archive *archive, struct record_key key, archive_fn *take,
                        void *context);

#endif
