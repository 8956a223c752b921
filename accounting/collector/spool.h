/* spool.h - records on their way to the server, and the state that they were cut from, in SQLite.
 * Each thread opens its own handle. */
#ifndef SJOULE_SPOOL_H
#define SJOULE_SPOOL_H

#include "common/errmsg.h"
#include "common/json.h"

struct spool;

/* Creates the spool if there is none. With `mend`, a damaged one is set aside, and its
 * readable records go into a new one. Damage that shows later ends the process. */
struct spool *spool_open(const char *dir, bool mend, struct errmsg *err);
void spool_close(struct spool *spool);

/* The state of the last commit, or NULL. If that was one of changes, `jobs` gains the saved jobs
 * that it rests on, later copies last. */
json_t *spool_state(struct spool *spool, json_t *jobs);

/* Stores all or nothing. If `changed` is NULL the state is whole. Otherwise it rests on the saved
 * jobs in that array, and on those of the commits back to the last whole one.
 * It waits neither for the disk nor for another handle, since either could hold up frequency
 * control. errno is EBUSY if another handle is writing, and ENOSPC if the commit would take the
 * room that the waiting records need to leave. */
int spool_commit(struct spool *spool, const json_t *state, const json_t *changed,
                 const json_t *records, struct errmsg *err);
/* Lets commits take that room too, for when what is not stored would be lost. */
void spool_take_all_room(struct spool *spool);
/* On a disk that is short of room, it keeps SQLite's log from growing. It waits for the disk. */
void spool_limit_log(struct spool *spool);

/* The oldest records after the place `after`, as many as fit `budget` bytes and at least one.
 * Stores the place of the last in *last, which is 0 if there is none. */
json_t *spool_next(struct spool *spool, int64_t after, size_t budget, int64_t *last,
                   struct errmsg *err);
/* Waits until all commits are on the disk. That must come before sending the records up to the
 * place `sending`, or after a power cut their energy would be booked again. 0 is none. */
int spool_sync(struct spool *spool, int64_t sending, struct errmsg *err);
int spool_remove_through(struct spool *spool, int64_t last, struct errmsg *err);
int64_t spool_backlog(struct spool *spool);

#endif
