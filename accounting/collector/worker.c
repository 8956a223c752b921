/* worker.c - wait in real time for what the collector has to do */
#include "accounting/collector/collector.h"

#include "common/util.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum source { FROM_INBOX, FROM_MODULES, FROM_QUEUE, FROM_CALLER, FROM_SIGNAL, SOURCE_COUNT };

static void watch(int epoll_fd, int fd, enum source source)
{
    if (fd >= 0)
        epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.u32 = source}});
}

/* Most turns begin at their time, and so cost this one system call. False if told to stop. */
static bool wait_until(struct collector *collector, int epoll_fd, int64_t until)
{
    struct epoll_event ready[SOURCE_COUNT];
    int64_t delay = MIN(MAX(until - mono_us(), 0), HOUR);

    if (ppoll(&(struct pollfd){.fd = epoll_fd, .events = POLLIN}, 1,
              &(struct timespec){delay / SECOND, delay % SECOND * 1000}, NULL) <= 0)
        return true;
    inbox_look(&collector->inbox);
    for (int count = epoll_wait(epoll_fd, ready, SOURCE_COUNT, 0); count > 0;) {
        enum source source = ready[--count].data.u32;

        if (source == FROM_SIGNAL)
            return false;
        if (source == FROM_MODULES)
            loop_wake(&collector->loop);
        else if (source == FROM_CALLER)
            status_socket_read(collector);
    }
    return true;
}

static int64_t take_turn(struct collector *collector)
{
    int64_t next = collector_turn(collector);
    int64_t deadline = status_socket_answer(collector);

    return MIN(next, deadline);
}

int worker_run(const struct config *config, const char *cluster, int listen_fd, int ready_fd,
               struct errmsg *err)
{
    static struct collector collector;
    sigset_t stops;

    mallopt(M_ARENA_MAX, 1); /* malloc_trim() leaves the top of any other heap resident */
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);

    int signal_fd = signalfd(-1, &stops, SFD_CLOEXEC);
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    int callers_fd = status_socket_listen(&collector, listen_fd);

    if (signal_fd < 0 || epoll_fd < 0 || callers_fd < 0)
        return errmsg_set(err, "cannot wait for events: %s", strerror(errno));
    if (collector_open(&collector, config, cluster, &system_clock, err) < 0)
        return -1;
    watch(epoll_fd, collector.inbox.watch_fd, FROM_INBOX);
    watch(epoll_fd, collector.loop.wake_fd, FROM_MODULES);
    watch(epoll_fd, queue_fd(collector.answers), FROM_QUEUE);
    watch(epoll_fd, queue_fd(collector.greetings), FROM_QUEUE);
    watch(epoll_fd, callers_fd, FROM_CALLER);
    watch(epoll_fd, signal_fd, FROM_SIGNAL);

    int64_t next = take_turn(&collector);

    rundir_set_ready(config->run_dir, true);
    close(ready_fd);
    pthread_sigmask(SIG_SETMASK, &stops, NULL);
    while (wait_until(&collector, epoll_fd, next))
        next = take_turn(&collector);
    collector_stop(&collector);
    return 0;
}
