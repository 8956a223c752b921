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

struct turns {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, line) lines; /* the one served last is last */
};

struct turns *turns_create(void)
{
    struct turns *turns = xcalloc(1, sizeof *turns);

    pthread_mutex_init(&turns->lock, NULL);
    pthread_cond_init(&turns->changed, NULL);
    TAILQ_INIT(&turns->lines);
    return turns;
}

static struct line *line_of(struct turns *turns, int64_t sender)
{
    struct line *line;

    TAILQ_FOREACH (line, &turns->lines, link) {
        if (line->sender == sender)
            return line;
    }
    line = xcalloc(1, sizeof *line);
    line->sender = sender;
    STAILQ_INIT(&line->tickets);
    TAILQ_INSERT_TAIL(&turns->lines, line, link);
    return line;
}

bool turns_add(struct turns *turns, int64_t sender, void *item, size_t most)
{
    pthread_mutex_lock(&turns->lock);

    struct line *line = line_of(turns, sender);
    bool fits = line->waiting < most;

    if (fits) {
        struct ticket *ticket = xcalloc(1, sizeof *ticket);

        ticket->item = item;
        STAILQ_INSERT_TAIL(&line->tickets, ticket, link);
        line->waiting++;
        pthread_cond_signal(&turns->changed);
    }
    pthread_mutex_unlock(&turns->lock);
    return fits;
}

static struct line *next_line(struct turns *turns)
{
    struct line *line;

    TAILQ_FOREACH (line, &turns->lines, link) {
        if (line->waiting > 0 && line->under_way < TURNS_AT_ONCE)
            break;
    }
    return line;
}

void *turns_take(struct turns *turns, int64_t *sender)
{
    struct line *line;

    pthread_mutex_lock(&turns->lock);
    while (!(line = next_line(turns)))
        pthread_cond_wait(&turns->changed, &turns->lock);

    struct ticket *ticket = STAILQ_FIRST(&line->tickets);
    void *item = ticket->item;

    STAILQ_REMOVE_HEAD(&line->tickets, link);
    line->waiting--;
    line->under_way++;
    TAILQ_REMOVE(&turns->lines, line, link);
    TAILQ_INSERT_TAIL(&turns->lines, line, link);
    *sender = line->sender;
    pthread_mutex_unlock(&turns->lock);
    free(ticket);
    return item;
}

void turns_done(struct turns *turns, int64_t sender)
{
    pthread_mutex_lock(&turns->lock);

    struct line *line = line_of(turns, sender);

    if (--line->under_way == 0 && line->waiting == 0) {
        TAILQ_REMOVE(&turns->lines, line, link);
        free(line);
    } else {
        pthread_cond_signal(&turns->changed);
    }
    pthread_mutex_unlock(&turns->lock);
}
