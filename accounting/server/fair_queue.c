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

struct fair_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, line) lines; /* the one served last is last */
};

struct fair_queue *fair_queue_create(void)
{
    struct fair_queue *fair_queue = xcalloc(1, sizeof *fair_queue);

    pthread_mutex_init(&fair_queue->lock, NULL);
    pthread_cond_init(&fair_queue->changed, NULL);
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
        pthread_cond_signal(&fair_queue->changed);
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
        pthread_cond_wait(&fair_queue->changed, &fair_queue->lock);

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
        pthread_cond_signal(&fair_queue->changed);
    }
    pthread_mutex_unlock(&fair_queue->lock);
}
