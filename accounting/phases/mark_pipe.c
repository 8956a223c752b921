#include "accounting/phases/mark_pipe.h"

#include "accounting/phases/mark_stream.h"
#include "common/blocking_call.h"
#include "common/protocol/rundir.h"
#include "common/util.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Waits beyond the usual may take a twentieth of the time, and a pipe can save up 2 s of that. */
#define USUAL_WAIT (10 * MILLISECOND)
#define PRICE_OF_WAITING 20
#define CREDIT (PRICE_OF_WAITING * 2 * SECOND)

/* The kernel takes pages for a pipe only as it fills. */
enum { PIPE_BYTES = 1024 * 1024 };

struct pipe_end {
    char *run_dir;
    uint32_t job_id;
    int64_t part;
    int epoll_fd;

    int fd;
    struct mark_stream stream;
    size_t room;
    size_t got;
};

static void open_or_read(void *data)
{
    struct pipe_end *end = data;

    if (end->fd >= 0) {
        ssize_t got = read(end->fd, end->stream.bytes + end->stream.to, end->room);

        end->got = (size_t)MAX(got, 0);
        end->stream.to += end->got;
        return;
    }
    end->fd = rundir_open_marks(end->run_dir, end->job_id, end->part);
    if (end->fd < 0)
        return;
    fcntl(end->fd, F_SETPIPE_SZ, PIPE_BYTES);
    epoll_ctl(end->epoll_fd, EPOLL_CTL_ADD, end->fd, &(struct epoll_event){.events = EPOLLIN});
}

static void dispose(void *data)
{
    struct pipe_end *end = data;

    if (end->fd >= 0)
        close(end->fd);
    free(end->stream.bytes);
    free(end->run_dir);
    free(end);
}

static void create(struct mark_pipe *pipe, struct pipe_end end)
{
    *pipe = (struct mark_pipe){
        .end = xcalloc(1, sizeof *pipe->end), .fd = end.fd, .epoll_fd = end.epoll_fd};
    *pipe->end = end;
    pipe->blocking_call = blocking_call_create("marks", open_or_read, dispose, pipe->end);
}

static void start(struct mark_pipe *pipe)
{
    pipe->is_at_work = true;
    blocking_call_start(pipe->blocking_call);
}

void mark_pipe_adopt(struct mark_pipe *pipe, int fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    create(pipe, (struct pipe_end){.epoll_fd = -1, .fd = fd});
}

void mark_pipe_open(struct mark_pipe *pipe, const char *run_dir, uint32_t job_id, int64_t part,
                    int epoll_fd)
{
    create(pipe, (struct pipe_end){.run_dir = xstrdup(run_dir),
                                   .job_id = job_id,
                                   .part = part,
                                   .epoll_fd = epoll_fd,
                                   .fd = -1});
    start(pipe);
}

void mark_pipe_close(struct mark_pipe *pipe)
{
    /* A read that hangs would keep it in the set. */
    if (pipe->blocking_call && pipe->fd >= 0 && pipe->epoll_fd >= 0)
        epoll_ctl(pipe->epoll_fd, EPOLL_CTL_DEL, pipe->fd, NULL);
    blocking_call_release(pipe->blocking_call);
    *pipe = (struct mark_pipe){0};
}

/* False if the errand is still at work. */
static bool await(struct mark_pipe *pipe, int64_t free_wait)
{
    if (!pipe->is_at_work)
        return true;

    int64_t now = mono_us();
    int64_t paid_until = MAX(pipe->paid_until, now);
    int64_t saved = (now + CREDIT - paid_until) / PRICE_OF_WAITING;

    pipe->is_at_work = !blocking_call_wait(pipe->blocking_call, now + free_wait + saved);
    pipe->paid_until =
        paid_until + PRICE_OF_WAITING * MIN(MAX(mono_us() - now - free_wait, 0), saved);
    if (!pipe->is_at_work)
        pipe->fd = pipe->end->fd;
    return !pipe->is_at_work;
}

static bool has_bytes(int fd)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};

    return poll(&watch, 1, 0) > 0 && (watch.revents & POLLIN);
}

bool mark_pipe_drain(struct mark_pipe *pipe, struct job_phases *job_phases, int64_t until)
{
    struct pipe_end *end = pipe->end;
    bool heard = pipe->is_at_work && pipe->fd >= 0;
    bool is_emptied = false;

    if (!end)
        return false;
    if (!await(pipe, 0))
        return true;
    for (size_t total = 0; mark_stream_take(&end->stream, job_phases, mono_us(), until);
         total += end->got) {
        if (is_emptied || total >= PIPE_BYTES || !has_bytes(pipe->fd))
            return heard;
        heard = true;
        end->room = mark_stream_make_room(&end->stream);
        start(pipe);
        if (!await(pipe, USUAL_WAIT))
            break;
        is_emptied = end->got < end->room;
    }
    return true;
}
