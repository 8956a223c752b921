#include "accounting/phases/mark_pipe.h"

#include "accounting/phases/mark_stream.h"
#include "common/blocking_call.h"
#include "common/protocol/rundir.h"
#include "common/util.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

/* Waits beyond the usual may take a twentieth of the time, and 2 s of that can be saved up. */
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

static void set_up(int fd, int epoll_fd)
{
    fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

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
    if (end->fd >= 0)
        set_up(end->fd, end->epoll_fd);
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

static void create(struct mark_pipe *pipe, struct mark_pipes *all, struct pipe_end end)
{
    end.epoll_fd = all->epoll_fd;
    *pipe = (struct mark_pipe){.all = all, .end = xcalloc(1, sizeof *pipe->end), .fd = end.fd};
    *pipe->end = end;
    pipe->call = blocking_call_create("marks", open_or_read, dispose, pipe->end);
}

static void start(struct mark_pipe *pipe)
{
    pipe->is_at_work = true;
    pipe->is_stuck = false;
    blocking_call_start(pipe->call);
}

void mark_pipe_adopt(struct mark_pipe *pipe, struct mark_pipes *all, int fd)
{
    set_up(fd, all->epoll_fd);
    create(pipe, all, (struct pipe_end){.fd = fd});
}

void mark_pipe_open(struct mark_pipe *pipe, struct mark_pipes *all, const char *run_dir,
                    uint32_t job_id, int64_t part)
{
    create(
        pipe, all,
        (struct pipe_end){.run_dir = xstrdup(run_dir), .job_id = job_id, .part = part, .fd = -1});
    start(pipe);
}

void mark_pipe_close(struct mark_pipe *pipe)
{
    /* A read that hangs would keep it in the set. */
    if (pipe->call && pipe->fd >= 0)
        epoll_ctl(pipe->all->epoll_fd, EPOLL_CTL_DEL, pipe->fd, NULL);
    blocking_call_release(pipe->call);
    *pipe = (struct mark_pipe){0};
}

/* False if the call is still at work. Each call is waited for once. */
static bool await(struct mark_pipe *pipe)
{
    if (!pipe->is_at_work)
        return true;

    int64_t now = mono_us();
    int64_t paid_until = MAX(pipe->all->paid_until, now);
    int64_t saved = pipe->is_stuck ? 0 : (now + CREDIT - paid_until) / PRICE_OF_WAITING;

    pipe->is_at_work =
        !blocking_call_wait(pipe->call, pipe->is_stuck ? 0 : now + USUAL_WAIT + saved);
    pipe->is_stuck = pipe->is_at_work;
    pipe->all->paid_until =
        paid_until + PRICE_OF_WAITING * MIN(MAX(mono_us() - now - USUAL_WAIT, 0), saved);
    if (!pipe->is_at_work)
        pipe->fd = pipe->end->fd;
    return !pipe->is_at_work;
}

static bool has_bytes(int fd)
{
    struct pollfd watch = {.fd = fd, .events = POLLIN};

    return poll(&watch, 1, 0) > 0 && (watch.revents & POLLIN);
}

bool mark_pipe_drain(struct mark_pipe *pipe, struct job_phases *phases, int64_t until)
{
    struct pipe_end *end = pipe->end;
    bool heard = pipe->is_at_work && pipe->fd >= 0;
    bool is_emptied = false;

    if (!end)
        return false;
    if (!await(pipe))
        return true;
    for (size_t total = 0; mark_stream_take(&end->stream, phases, pipe->all->clock->now(), until);
         total += end->got) {
        if (is_emptied || total >= PIPE_BYTES || !has_bytes(pipe->fd))
            return heard;
        heard = true;
        end->room = mark_stream_make_room(&end->stream);
        start(pipe);
        if (!await(pipe))
            break;
        is_emptied = end->got < end->room;
    }
    return true;
}
