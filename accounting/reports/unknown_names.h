/* unknown_names.h - names in a filter that the server does not know, and their nearest spellings */
#ifndef SJOULE_UNKNOWN_NAMES_H
#define SJOULE_UNKNOWN_NAMES_H

#include "accounting/reports/output.h"
#include "accounting/reports/server_link.h"

/* Fails for a user whom neither this machine nor the server knows. */
int check_users(struct link *link, const json_t *filter, struct errmsg *err);

/* Writes to the notes that `what`, and why that may be. */
void explain_empty(const struct output *output, struct link *link, const json_t *filter,
                   const char *what);

#endif
