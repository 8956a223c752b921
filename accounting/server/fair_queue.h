/* fair_queue.h - the queries that wait for the database. Senders are served in rotation, so that a
 * greedy one delays only itself. */
#ifndef SJOULE_FAIR_QUEUE_H
#define SJOULE_FAIR_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FAIR_QUEUE_AT_ONCE = 2 };

struct fair_queue;

struct fair_queue *fair_queue_create(void);
/* False if `most` of this sender's are waiting already. */
bool fair_queue_add(struct fair_queue *fair_queue, int64_t sender, void *item, size_t most);
/* Waits for an item of a sender with fewer than FAIR_QUEUE_AT_ONCE under way, and stores who that
 * is. */
void *fair_queue_take(struct fair_queue *fair_queue, int64_t *sender);
void fair_queue_done(struct fair_queue *fair_queue, int64_t sender);

#endif
