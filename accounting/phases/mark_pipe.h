/* mark_pipe.h - the receiving end of a job's pipe.
 *
 * Whoever splices a silent socket into a pipe holds its lock, and then open(), read() and close()
 * all wait, O_NONBLOCK or not. They therefore run on a thread. poll() takes no such lock. */
#ifndef SJOULE_MARK_PIPE_H
#define SJOULE_MARK_PIPE_H

#include "accounting/phases/job_phases.h"

/* What a node's pipes share. With one allowance for waiting, many stuck pipes cost no more than
 * one.
 */
struct mark_pipes {
    const struct clock *clock;
    int epoll_fd;       /* readable when one of them is */
    int64_t paid_until; /* each long wait moves this on, and it may be only so far ahead */
};

/* All zeros is closed. */
struct mark_pipe {
    struct mark_pipes *all;
    struct blocking_call *call;
    struct pipe_end *end; /* the call's data */
    bool is_at_work;
    bool is_stuck;
    int fd; /* -1 until the call has opened it */
};

/* Takes over a non-blocking descriptor of a pipe that nobody else has yet. */
void mark_pipe_adopt(struct mark_pipe *pipe, struct mark_pipes *all, int fd);
/* Opens a job's pipe, if it has one. */
void mark_pipe_open(struct mark_pipe *pipe, struct mark_pipes *all, const char *run_dir,
                    uint32_t job_id, int64_t part);
void mark_pipe_close(struct mark_pipe *pipe);

/* Hands on the marks that were made by `until`, reading at most what the pipe holds when it is
 * full. Returns whether anything came, or is still on its way. */
bool mark_pipe_drain(struct mark_pipe *pipe, struct job_phases *phases, int64_t until);

#endif
