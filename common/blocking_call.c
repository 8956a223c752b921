#include "common/blocking_call.h"

#include "common/clock.h"
#include "common/queue.h"
#include "common/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

struct blocking_call {
    char *what;
    void (*work)(void *);
    void (*dispose)(void *);
    void *data;

    pthread_cond_t changed;
    bool at_work;
    bool released;
    LIST_ENTRY(blocking_call) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, blocking_call) blocking_calls;

static void *serve(void *argument)
{
    struct blocking_call *call = argument;

    pthread_mutex_lock(&lock);
    while (!call->released) {
        if (!call->at_work) {
            pthread_cond_wait(&call->changed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        call->work(call->data);
        pthread_mutex_lock(&lock);
        call->at_work = false;
        pthread_cond_signal(&call->changed);
    }
    LIST_REMOVE(call, link);
    pthread_mutex_unlock(&lock);

    call->dispose(call->data);
    pthread_cond_destroy(&call->changed);
    free(call->what);
    free(call);
    return NULL;
}

struct blocking_call *blocking_call_create(const char *what, void (*work)(void *),
                                           void (*dispose)(void *), void *data)
{
    struct blocking_call *call = xcalloc(1, sizeof *call);
    pthread_condattr_t attributes;

    *call = (struct blocking_call){
        .what = xstrdup(what), .work = work, .dispose = dispose, .data = data};
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&call->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&blocking_calls, call, link);
    pthread_mutex_unlock(&lock);
    thread_start(serve, call);
    return call;
}

void blocking_call_release(struct blocking_call *call)
{
    if (!call)
        return;
    pthread_mutex_lock(&lock);
    call->released = true;
    pthread_cond_signal(&call->changed);
    pthread_mutex_unlock(&lock);
}

/* A thread that was woken under the lock would only go to sleep on that. */
void blocking_call_start(struct blocking_call *call)
{
    pthread_mutex_lock(&lock);
    call->at_work = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&call->changed);
}

bool blocking_call_wait(struct blocking_call *call, int64_t deadline)
{
    int64_t left = MIN(deadline - mono_us(), HOUR);
    struct timespec until;

    /* A condition variable cannot wait on mono_us()'s clock. */
    clock_gettime(CLOCK_MONOTONIC, &until);

    int64_t ahead = until.tv_nsec / 1000 + MAX(left, 0);

    until = (struct timespec){until.tv_sec + ahead / SECOND, ahead % SECOND * 1000};
    pthread_mutex_lock(&lock);
    while (call->at_work && left > 0) {
        if (pthread_cond_timedwait(&call->changed, &lock, &until) != 0)
            break;
    }

    bool done = !call->at_work;

    pthread_mutex_unlock(&lock);
    return done;
}

bool blocking_call_hangs_on(const char *what)
{
    const struct blocking_call *call;
    bool hangs = false;

    pthread_mutex_lock(&lock);
    LIST_FOREACH (call, &blocking_calls, link)
        hangs |= call->released && call->at_work && strcmp(call->what, what) == 0;
    pthread_mutex_unlock(&lock);
    return hangs;
}
