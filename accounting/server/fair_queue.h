/* fair_queue.h - the queries that wait for the database. Senders take turns, so that a greedy one
 * delays only itself. */
#ifndef SJOULE_FAIR_QUEUE_H
#define SJOULE_FAIR_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TURNS_AT_ONCE = 2 };

struct turns;

struct turns *turns_create(void);
/* False if `most` of this sender's are waiting already. */
bool turns_add(struct turns *turns, int64_t sender, void *item, size_t most);
/* Waits for an item of a sender with fewer than TURNS_AT_ONCE under way, and stores who that is. */
void *turns_take(struct turns *turns, int64_t *sender);
void turns_done(struct turns *turns, int64_t sender);

#endif
