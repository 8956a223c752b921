/* erasures.h - the node's copy of the list of erased users, which has only salted digests of their
 * names. A database that has gone back to before an erasure learns of it again from here. */
#ifndef SJOULE_ERASURES_H
#define SJOULE_ERASURES_H

#include "common/config.h"
#include "common/json.h"

/* A short form of a list: its length, and the salt of its last erasure. */
struct erasure_mark {
    int64_t count;
    char last[64];
};

/* `own` is the mark of the node's copy, or all zeros before the first call. `told` is the server's
 * mark, or NULL from a server that has none. If they differ, each side gets what it lacks. */
int erasures_exchange(const struct config *config, struct erasure_mark *own, const json_t *told,
                      int64_t timeout, struct errmsg *err);

#endif
