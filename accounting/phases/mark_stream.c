#include "accounting/phases/mark_stream.h"

#include "common/util.h"

#include <string.h>

enum { BUFFER_BYTES = 64 * 1024 };

size_t mark_stream_make_room(struct mark_stream *stream)
{
    if (!stream->bytes)
        stream->bytes = xrealloc(NULL, BUFFER_BYTES, 1);
    stream->to -= stream->from;
    memmove(stream->bytes, stream->bytes + stream->from, stream->to);
    stream->from = 0;
    return BUFFER_BYTES - stream->to;
}

/* False if it needs more bytes. */
static bool peek(struct mark_stream *stream, struct job_phases *job_phases, struct mark *mark)
{
    for (; stream->to - stream->from > MARK_HEAD; stream->from++) {
        const char *bytes = stream->bytes + stream->from;

        memcpy(mark, bytes, MARK_HEAD);
        if (mark->magic == MARK_MAGIC && mark->length > MARK_HEAD && mark->length <= sizeof *mark) {
            if (mark->length > stream->to - stream->from)
                return false;
            memcpy(mark->text, bytes + MARK_HEAD, mark->length - MARK_HEAD);
            mark->text[mark->length - MARK_HEAD - 1] = '\0';
            stream->is_lost = false;
            return true;
        }
        if (!stream->is_lost)
            job_phases_note_dropped(job_phases, 1);
        stream->is_lost = true;
    }
    return false;
}

bool mark_stream_take(struct mark_stream *stream, struct job_phases *job_phases, int64_t now,
                      int64_t until)
{
    struct mark mark;

    while (peek(stream, job_phases, &mark)) {
        /* A container may have a clock of its own. */
        if (mark.at > now || mark.at < 0)
            mark.at = now;
        if (mark.at > until)
            return false;
        job_phases_mark(job_phases, &mark);
        stream->from += mark.length;
    }
    return true;
}
