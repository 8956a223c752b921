/* uplink.h - a thread that greets the server and delivers the spool's records, and tries again
 * when that fails */
#ifndef SJOULE_UPLINK_H
#define SJOULE_UPLINK_H

#include "common/config.h"
#include "common/json.h"
#include "common/queue.h"

struct uplink;

/* Also asks the server what it remembers of this node, and pushes the reply to `greetings`. */
struct uplink *uplink_start(const struct config *config, const char *cluster,
                            struct queue *greetings, struct errmsg *err);
/* It greets the server again under these names, before it sends the next records. */
void uplink_rename(struct uplink *uplink, const char *cluster, const char *node);
/* There are new records. With `hurry`, a pause after a failure is cut short. */
void uplink_wake(struct uplink *uplink, bool hurry);
/* Why the last attempt failed; empty if it did not. */
struct errmsg uplink_fault(struct uplink *uplink);

#endif
