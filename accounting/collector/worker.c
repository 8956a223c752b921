/* worker.c - wait in real time for what the collector has to do */
#include "accounting/collector/collector.h"

#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

void worker_turn(struct collector *collector)
{
    int64_t next = collector_turn(collector);

    status_socket_answer(collector);

    struct timeval delay = to_timeval(next - mono_us());

    evtimer_add(collector->timer, &delay);
}

static void on_wake(evutil_socket_t fd, short what, void *context)
{
    struct collector *collector = context;

    if (what & EV_SIGNAL) {
        event_base_loopbreak(collector->base);
        return;
    }
    /* A watched inbox that had events would have been served before the timer. */
    if (what & EV_READ)
        inbox_look(&collector->inbox);
    if (fd == collector->loop.wake_fd)
        loop_wake(&collector->loop);
    worker_turn(collector);
}

static void watch(struct collector *collector, int fd, short what)
{
    if (fd >= 0)
        event_add(event_new(collector->base, fd, (short)(what | EV_PERSIST), on_wake, collector),
                  NULL);
}

int worker_run(const struct config *config, const char *cluster, int listen_fd, int ready_fd,
               struct errmsg *err)
{
    static struct collector collector;
    struct event_config *options = event_config_new();
    sigset_t none;

    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    collector.base = event_base_new_with_config(options);
    event_config_free(options);
    if (collector_open(&collector, config, cluster, &system_clock, err) < 0)
        return -1;
    collector.timer = evtimer_new(collector.base, on_wake, &collector);
    watch(&collector, collector.inbox.watch_fd, EV_READ);
    watch(&collector, collector.loop.wake_fd, EV_READ);
    watch(&collector, queue_fd(collector.answers), EV_READ);
    watch(&collector, queue_fd(collector.greetings), EV_READ);
    watch(&collector, SIGTERM, EV_SIGNAL);
    watch(&collector, SIGINT, EV_SIGNAL);
    status_socket_listen(&collector, listen_fd);
    worker_turn(&collector);
    rundir_set_ready(config->run_dir, true);
    close(ready_fd);

    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    event_base_dispatch(collector.base);
    collector_stop(&collector);
    return 0;
}
