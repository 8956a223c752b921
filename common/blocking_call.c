#include "common/blocking_call.h"

#include "common/clock.h"
#include "common/queue.h"
#include "common/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

struct errand {
    char *what;
    void (*work)(void *);
    void (*dispose)(void *);
    void *data;

    pthread_cond_t changed;
    bool at_work;
    bool released;
    LIST_ENTRY(errand) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, errand) errands;

static void *serve(void *argument)
{
    struct errand *errand = argument;

    pthread_mutex_lock(&lock);
    while (!errand->released) {
        if (!errand->at_work) {
            pthread_cond_wait(&errand->changed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        errand->work(errand->data);
        pthread_mutex_lock(&lock);
        errand->at_work = false;
        pthread_cond_signal(&errand->changed);
    }
    LIST_REMOVE(errand, link);
    pthread_mutex_unlock(&lock);

    errand->dispose(errand->data);
    pthread_cond_destroy(&errand->changed);
    free(errand->what);
    free(errand);
    return NULL;
}

struct errand *errand_create(const char *what, void (*work)(void *), void (*dispose)(void *),
                             void *data)
{
    struct errand *errand = xcalloc(1, sizeof *errand);
    pthread_condattr_t attributes;

    *errand =
        (struct errand){.what = xstrdup(what), .work = work, .dispose = dispose, .data = data};
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&errand->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&errands, errand, link);
    pthread_mutex_unlock(&lock);
    thread_start(serve, errand);
    return errand;
}

static void announce(struct errand *errand, bool *flag)
{
    pthread_mutex_lock(&lock);
    *flag = true;
    pthread_cond_signal(&errand->changed);
    pthread_mutex_unlock(&lock);
}

void errand_release(struct errand *errand)
{
    if (errand)
        announce(errand, &errand->released);
}

void errand_start(struct errand *errand)
{
    announce(errand, &errand->at_work);
}

bool errand_wait(struct errand *errand, int64_t deadline)
{
    int64_t left = MIN(deadline - mono_us(), HOUR);
    struct timespec until;

    /* A condition variable cannot wait on mono_us()'s clock. */
    clock_gettime(CLOCK_MONOTONIC, &until);

    int64_t ahead = until.tv_nsec / 1000 + MAX(left, 0);

    until = (struct timespec){until.tv_sec + ahead / SECOND, ahead % SECOND * 1000};
    pthread_mutex_lock(&lock);
    while (errand->at_work && left > 0) {
        if (pthread_cond_timedwait(&errand->changed, &lock, &until) != 0)
            break;
    }

    bool done = !errand->at_work;

    pthread_mutex_unlock(&lock);
    return done;
}

bool errand_hangs_on(const char *what)
{
    const struct errand *errand;
    bool hangs = false;

    pthread_mutex_lock(&lock);
    LIST_FOREACH(errand, &errands, link)
    hangs |= errand->released && errand->at_work && strcmp(errand->what, what) == 0;
    pthread_mutex_unlock(&lock);
    return hangs;
}
