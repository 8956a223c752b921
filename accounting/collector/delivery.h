/* delivery.h - send the spool's records to the server, oldest first, and move them to the archive.
 *
 * Each record is sent with the key of the one before it, and the server takes none whose forerunner
 * it lacks. So a database has an unbroken beginning of each node's records, even one that was
 * restored. A server that is behind names the last record that it has, and gets the rest again. */
#ifndef SJOULE_DELIVERY_H
#define SJOULE_DELIVERY_H

#include "accounting/collector/archive.h"
#include "accounting/collector/erasures.h"
#include "accounting/collector/spool.h"
#include "common/clock.h"

#define REPLY_TIMEOUT MINUTE

/* The owner sets the first two, and opens the archive. */
struct delivery {
    const struct config *config;
    struct spool *spool;
    struct archive archive;
    struct erasure_mark erasures;
    bool erasures_fail;
    size_t weight; /* counts the records that are sent and their jobs, until the owner clears it */

    /* Places in the spool. Records that the archive cannot take stay there, and later ones are
     * sent all the same. */
    int64_t removed;
    int64_t archived;
    int64_t sent;
    struct record_key sent_key;
};

/* Blocks until the spool is empty, or something has failed. */
int delivery_run(struct delivery *delivery, struct errmsg *err);

#endif
