/* waits.c - make a member's timeouts run on simulated time.
 *
 * Each wait is made for real, without its timeout. The thread notes its deadline in the table, and
 * is sent WAKE_SIGNAL at that time. */
#include "preload.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TIMERS = 16 };

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static THREAD_LOCAL volatile sig_atomic_t was_woken;
/* The C library starts a wait on a condition anew after a signal, and reads its deadline again. So
 * the handler ends that wait by moving the deadline into the past. */
static THREAD_LOCAL struct timespec real_deadline;

struct wait {
    struct sleeper *sleeper;
    sigset_t mask_before;
    sigset_t mask; /* to wait with */
};

/* A timerfd is an eventfd, which the process's next poll or epoll_wait makes readable when due. */
static struct timer {
    bool is_used;
    int fd;
    clockid_t clock;
    int64_t due_us, period_us;
} timers[MOST_TIMERS];
static pthread_mutex_t timers_lock = PTHREAD_MUTEX_INITIALIZER;

static int64_t now_us(void)
{
    return clock_table()->now_us;
}

static int64_t us_of(const struct timespec *time)
{
    return time->tv_sec * MILLION + (time->tv_nsec + 999) / 1000;
}

static int64_t after(const struct timespec *timeout)
{
    return timeout && timeout->tv_sec < INT32_MAX ? now_us() + us_of(timeout) : FOREVER;
}

static int64_t after_ms(int timeout)
{
    return timeout < 0 ? FOREVER : now_us() + timeout * INT64_C(1000);
}

static int64_t at(clockid_t clock, const struct timespec *time)
{
    return time->tv_sec < 2 * (time_t)INT32_MAX ? us_of(time) - simulated_us(clock) + now_us()
                                                : FOREVER;
}

static void on_wake(int number)
{
    (void)number;
    was_woken = true;
    real_deadline.tv_sec = 0;
}

static struct sleeper *add_sleeper(pid_t tid, int signal, int64_t until)
{
    struct table *table = clock_table();

    EACH (sleeper, sleeper, table->sleepers) {
        if (reserve(&sleeper->tid)) {
            sleeper->pid = getpid();
            sleeper->signal = signal;
            sleeper->until_us = until;
            sleeper->tid = tid;
            return sleeper;
        }
    }
    clock_fail("too many threads wait");
}

static void begin_wait(struct wait *wait, int64_t until, const sigset_t *mask)
{
    sigset_t wake;

    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &wake, &wait->mask_before);
    /* Each time, since a program may have reset all of its handlers. */
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake}, NULL);
    wait->mask = mask ? *mask : wait->mask_before;
    sigdelset(&wait->mask, WAKE_SIGNAL);
    was_woken = false;
    wait->sleeper = until == FOREVER ? NULL : add_sleeper(gettid(), WAKE_SIGNAL, until);
}

static void end_wait(const struct wait *wait)
{
    int saved = errno;

    if (wait->sleeper)
        wait->sleeper->tid = 0;
    pthread_sigmask(SIG_SETMASK, &wait->mask_before, NULL);
    errno = saved;
}

/* Rings the timers that are due, and returns when the next is. */
static int64_t ring_timers(void)
{
    int64_t next = FOREVER;

    if (!timers[0].is_used)
        return next;
    pthread_mutex_lock(&timers_lock);
    EACH (timer, timer, timers) {
        while (timer->is_used && timer->due_us <= now_us()) {
            eventfd_write(timer->fd, 1);
            timer->due_us = timer->period_us ? timer->due_us + timer->period_us : FOREVER;
        }
        if (timer->is_used && timer->due_us < next)
            next = timer->due_us;
    }
    pthread_mutex_unlock(&timers_lock);
    return next;
}

/* One of the calls that wait for descriptors. It blocks for good, or not at all. */
typedef int attempt_fn(void *arguments, bool blocks, const sigset_t *mask);

static int wait_for(attempt_fn *attempt, void *arguments, int64_t until, const sigset_t *mask)
{
    for (;;) {
        int64_t timer = ring_timers();
        struct wait wait;

        if (until <= now_us())
            return attempt(arguments, false, mask);
        begin_wait(&wait, timer < until ? timer : until, mask);

        int result = attempt(arguments, true, &wait.mask);

        end_wait(&wait);
        if (result >= 0 || errno != EINTR || !was_woken)
            return result;
    }
}

struct poll_arguments {
    struct pollfd *fds;
    nfds_t count;
};

static int attempt_poll(void *arguments, bool blocks, const sigset_t *mask)
{
    const struct poll_arguments *given = arguments;

    return REAL(ppoll)(given->fds, given->count, blocks ? NULL : &(struct timespec){0}, mask);
}

struct epoll_arguments {
    int fd;
    struct epoll_event *events;
    int room;
};

static int attempt_epoll(void *arguments, bool blocks, const sigset_t *mask)
{
    const struct epoll_arguments *given = arguments;

    return REAL(epoll_pwait)(given->fd, given->events, given->room, blocks ? -1 : 0, mask);
}

struct select_arguments {
    int count;
    fd_set *in, *out, *other;
};

static int attempt_select(void *arguments, bool blocks, const sigset_t *mask)
{
    const struct select_arguments *given = arguments;

    return REAL(pselect)(given->count, given->in, given->out, given->other,
                         blocks ? NULL : &(struct timespec){0}, mask);
}

static void set_calls_idle(bool is_idle)
{
    struct table *table = clock_table();
    pid_t tid = gettid();

    EACH (call, call, table->calls) {
        if (call->pid > 0 && call->tid == tid)
            call->is_idle = is_idle;
    }
}

/* Returns 0, or EINTR. A sleep until now lasts until all others have done what they can. */
static int sleep_until(int64_t until, struct timespec *left)
{
    set_calls_idle(true);
    do {
        struct wait wait;

        begin_wait(&wait, until, NULL);
        REAL(ppoll)(NULL, 0, NULL, &wait.mask);
        end_wait(&wait);
    } while (was_woken && now_us() < until);
    set_calls_idle(false);
    if (now_us() >= until)
        return 0;
    if (left)
        *left = timespec_of(until - now_us());
    return EINTR;
}

/* SQLite sleeps while another thread has its lock. Whether two threads meet there depends on the
 * real machine, so that must take no simulated time. */
static int sleep_for(const struct timespec *time, struct timespec *left, const void *caller)
{
    Dl_info place;
    bool is_sqlite = dladdr(caller, &place) && strstr(place.dli_fname, "libsqlite3");

    if (sleep_until(is_sqlite ? now_us() : after(time), left) == 0)
        return 0;
    errno = EINTR;
    return -1;
}

static int wait_on_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t until)
{
    struct wait wait;

    if (until <= now_us())
        return ETIMEDOUT;
    begin_wait(&wait, until, NULL);
    real_deadline = (struct timespec){.tv_sec = INT32_MAX};
    pthread_sigmask(SIG_SETMASK, &wait.mask, NULL);

    int result = REAL(pthread_cond_clockwait)(condition, mutex, CLOCK_MONOTONIC, &real_deadline);

    end_wait(&wait);
    return result == ETIMEDOUT && now_us() < until ? 0 : result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    return wait_for(attempt_poll, &(struct poll_arguments){fds, count}, after(timeout), mask);
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
    struct poll_arguments arguments = {.count = count};

    arguments.fds = fds;
    return wait_for(attempt_poll, &arguments, after_ms(timeout), NULL);
}

/* A fortified program calls these two instead. */
int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size);

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t size)
{
    (void)size;
    return poll(fds, count, timeout);
}

int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size)
{
    (void)size;
    return ppoll(fds, count, timeout, mask);
}

int epoll_pwait(int fd, struct epoll_event *events, int room, int timeout, const sigset_t *mask)
{
    return wait_for(attempt_epoll, &(struct epoll_arguments){fd, events, room}, after_ms(timeout),
                    mask);
}

int epoll_wait(int fd, struct epoll_event *events, int room, int timeout)
{
    return epoll_pwait(fd, events, room, timeout, NULL);
}

int pselect(int count, fd_set *in, fd_set *out, fd_set *other, const struct timespec *timeout,
            const sigset_t *mask)
{
    return wait_for(attempt_select, &(struct select_arguments){count, in, out, other},
                    after(timeout), mask);
}

int select(int count, fd_set *in, fd_set *out, fd_set *other, struct timeval *timeout)
{
    return pselect(count, in, out, other,
                   timeout ? &(struct timespec){timeout->tv_sec, timeout->tv_usec * 1000} : NULL,
                   NULL);
}

int nanosleep(const struct timespec *time, struct timespec *left)
{
    return sleep_for(time, left, __builtin_return_address(0));
}

int usleep(useconds_t us)
{
    struct timespec time = timespec_of(us);

    return sleep_for(&time, NULL, __builtin_return_address(0));
}

unsigned sleep(unsigned seconds)
{
    struct timespec left = {0};

    sleep_until(now_us() + seconds * MILLION, &left);
    return (unsigned)left.tv_sec;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    return flags & TIMER_ABSTIME ? sleep_until(at(clock, time), NULL)
                                 : sleep_until(after(time), left);
}

/* Whether a child has ended yet must not depend on how soon the real machine ran it. */
pid_t waitpid(pid_t pid, int *status, int options)
{
    pid_t ended = REAL(waitpid)(pid, status, options);

    if (ended != 0 || pid <= 0)
        return ended;
    sleep_until(now_us(), NULL);
    return REAL(waitpid)(pid, status, options);
}

int sigtimedwait(const sigset_t *wanted, siginfo_t *info, const struct timespec *timeout)
{
    int64_t until = after(timeout);
    sigset_t signals = *wanted;
    int number = WAKE_SIGNAL;

    sigaddset(&signals, WAKE_SIGNAL);
    while (number == WAKE_SIGNAL && now_us() < until) {
        struct wait wait;

        begin_wait(&wait, until, NULL);
        number = REAL(sigtimedwait)(&signals, info, NULL);
        end_wait(&wait);
    }
    return number == WAKE_SIGNAL ? REAL(sigtimedwait)(wanted, info, &(struct timespec){0}) : number;
}

/* dlsym() may find an obsolete pthread_cond_wait(), so this waits until a time that never comes. */
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    set_calls_idle(true);

    int result = REAL(pthread_cond_clockwait)(condition, mutex, CLOCK_MONOTONIC,
                                              &(struct timespec){.tv_sec = INT32_MAX});

    set_calls_idle(false);
    return result;
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *until)
{
    return wait_on_condition(condition, mutex, at(clock, until));
}

/* A condition does not tell its clock, but a date is far larger than any time since the boot. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *until)
{
    bool is_date = until->tv_sec > clock_table()->boot_us / MILLION / 2;

    return wait_on_condition(condition, mutex,
                             at(is_date ? CLOCK_REALTIME : CLOCK_MONOTONIC, until));
}

int timerfd_create(clockid_t clock, int flags)
{
    int fd = eventfd(0, (flags & TFD_CLOEXEC ? EFD_CLOEXEC : 0) | EFD_NONBLOCK);

    if (fd < 0)
        return -1;
    pthread_mutex_lock(&timers_lock);
    EACH (timer, timer, timers) {
        if (!timer->is_used || timer->fd == fd) {
            *timer = (struct timer){true, fd, clock, FOREVER, 0};
            pthread_mutex_unlock(&timers_lock);
            return fd;
        }
    }
    clock_fail("too many timers");
}

int timerfd_settime(int fd, int flags, const struct itimerspec *wanted, struct itimerspec *old)
{
    const struct timespec *first = &wanted->it_value;
    eventfd_t rings;

    if (old)
        clock_fail("a timer cannot tell its old setting");
    pthread_mutex_lock(&timers_lock);
    EACH (timer, timer, timers) {
        if (!timer->is_used || timer->fd != fd)
            continue;
        eventfd_read(fd, &rings);
        timer->period_us = us_of(&wanted->it_interval);
        timer->due_us = flags & TFD_TIMER_ABSTIME ? at(timer->clock, first) : after(first);
        if (us_of(first) == 0)
            timer->due_us = FOREVER;
    }
    pthread_mutex_unlock(&timers_lock);
    return 0;
}

static void set_alarm(int64_t delay_us)
{
    struct table *table = clock_table();

    EACH (sleeper, sleeper, table->sleepers) {
        if (sleeper->tid == getpid() && sleeper->signal == SIGALRM)
            sleeper->tid = 0;
    }
    if (delay_us)
        add_sleeper(getpid(), SIGALRM, now_us() + delay_us);
}

int setitimer(__itimer_which_t which, const struct itimerval *wanted, struct itimerval *old)
{
    if (which != ITIMER_REAL || timerisset(&wanted->it_interval))
        clock_fail("setitimer() is simulated only for a single alarm");
    if (old)
        *old = (struct itimerval){0};
    set_alarm(wanted->it_value.tv_sec * MILLION + wanted->it_value.tv_usec);
    return 0;
}

unsigned alarm(unsigned seconds)
{
    set_alarm(seconds * MILLION);
    return 0;
}

/* It would run on real time. timeout(1) then uses an alarm. */
int timer_create(clockid_t clock, struct sigevent *restrict event, timer_t *restrict timer)
{
    (void)clock;
    (void)event;
    (void)timer;
    errno = ENOSYS;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
