/* accounts.h - copy sacctmgr's tree to the server */
#ifndef SJOULE_ACCOUNTS_H
#define SJOULE_ACCOUNTS_H

#include "accounting/reports/server_link.h"

/* For the link's cluster. Returns the counts of "accounts" and "coordinators", or NULL. */
json_t *accounts_sync(struct link *link, struct errmsg *err);

#endif
