/* mark_stream.h - find the marks in what a job has written. None of it is trusted. */
#ifndef SJOULE_MARK_STREAM_H
#define SJOULE_MARK_STREAM_H

#include "accounting/phases/job_phases.h"

/* All zeros is empty. Its owner frees `bytes`. */
struct mark_stream {
    char *bytes;
    size_t from;
    size_t to;
    bool is_lost; /* in bytes that are no mark */
};

/* Returns how many more bytes fit at `to`, which the caller moves on past those that it puts. */
size_t mark_stream_make_room(struct mark_stream *stream);

/* Hands on the marks that were made by `until`, and returns false if a later one is left. A run of
 * bytes that are no mark counts as one dropped. */
bool mark_stream_take(struct mark_stream *stream, struct job_phases *job_phases, int64_t now,
                      int64_t until);

#endif
