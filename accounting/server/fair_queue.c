#include "accounting/server/fair_queue.h"

#include "common/util.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

struct ticket {
    void *item;
    STAILQ_ENTRY(ticket) link;
};

/* It exists while the sender has something waiting or under way. */
struct line {
    int64_t sender;
    size_t waiting;
    int under_way;
    STAILQ_HEAD(, ticket) tickets;
    TAILQ_ENTRY(line) link;
};

struct taker {
    pthread_cond_t woken;
    bool waits;
    SLIST_ENTRY(taker) link;
};

struct fair_queue {
    pthread_mutex_t lock;
    TAILQ_HEAD(, line) lines;   /* the one served last is last */
    SLIST_HEAD(, taker) takers; /* the one that has waited least is first */
};

struct fair_queue *fair_queue_create(void)
{
    struct fair_queue *fair_queue = xcalloc(1, sizeof *fair_queue);

    pthread_mutex_init(&fair_queue->lock, NULL);
    TAILQ_INIT(&fair_queue->lines);
    return fair_queue;
}

static struct line *line_of(struct fair_queue *fair_queue, int64_t sender)
{
    struct line *line;

    TAILQ_FOREACH (line, &fair_queue->lines, link) {
        if (line->sender == sender)
            return line;
    }
    line = xcalloc(1, sizeof *line);
    line->sender = sender;
    STAILQ_INIT(&line->tickets);
    TAILQ_INSERT_TAIL(&fair_queue->lines, line, link);
    return line;
}

/* The thread that worked last is woken, since its database session has the warmest caches. */
static void wake_one(struct fair_queue *fair_queue)
{
    struct taker *taker = SLIST_FIRST(&fair_queue->takers);

    if (!taker)
        return;
    SLIST_REMOVE_HEAD(&fair_queue->takers, link);
    taker->waits = false;
    pthread_cond_signal(&taker->woken);
}

static void wait_to_be_woken(struct fair_queue *fair_queue)
{
    static _Thread_local struct taker taker = {.woken = PTHREAD_COND_INITIALIZER};

    taker.waits = true;
    SLIST_INSERT_HEAD(&fair_queue->takers, &taker, link);
    while (taker.waits)
        pthread_cond_wait(&taker.woken, &fair_queue->lock);
}

bool fair_queue_add(struct fair_queue *fair_queue, int64_t sender, void *item, size_t most)
{
    pthread_mutex_lock(&fair_queue->lock);

    struct line *line = line_of(fair_queue, sender);
    bool fits = line->waiting < most;

    if (fits) {
        struct ticket *ticket = xcalloc(1, sizeof *ticket);

        ticket->item = item;
        STAILQ_INSERT_TAIL(&line->tickets, ticket, link);
        line->waiting++;
        wake_one(fair_queue);
    }
    pthread_mutex_unlock(&fair_queue->lock);
    return fits;
}

static struct line *next_line(struct fair_queue *fair_queue)
{
    struct line *line;

    TAILQ_FOREACH (line, &fair_queue->lines, link) {
        if (line->waiting > 0 && line->under_way < FAIR_QUEUE_AT_ONCE)
            break;
    }
    return line;
}

void *fair_queue_take(struct fair_queue *fair_queue, int64_t *sender)
{
    struct line *line;

    pthread_mutex_lock(&fair_queue->lock);
    while (!(line = next_line(fair_queue)))
        wait_to_be_woken(fair_queue);

    struct ticket *ticket = STAILQ_FIRST(&line->tickets);
    void *item = ticket->item;

    STAILQ_REMOVE_HEAD(&line->tickets, link);
    line->waiting--;
    line->under_way++;
    TAILQ_REMOVE(&fair_queue->lines, line, link);
    TAILQ_INSERT_TAIL(&fair_queue->lines, line, link);
    *sender = line->sender;
    pthread_mutex_unlock(&fair_queue->lock);
    free(ticket);
    return item;
}

void fair_queue_done(struct fair_queue *fair_queue, int64_t sender)
{
    pthread_mutex_lock(&fair_queue->lock);

    struct line *line = line_of(fair_queue, sender);

    if (--line->under_way == 0 && line->waiting == 0) {
        TAILQ_REMOVE(&fair_queue->lines, line, link);
        free(line);
    } else {
        wake_one(fair_queue);
    }
    pthread_mutex_unlock(&fair_queue->lock);
}
