/* database.h - one thread's connection to PostgreSQL, made when needed and again after a loss */
#ifndef SJOULE_DATABASE_H
#define SJOULE_DATABASE_H

#include "common/config.h"

#include <libpq-fe.h>
#include <stdbool.h>

struct database {
    const struct config *config;
    const char *timeout; /* for one statement, as PostgreSQL writes it */
    PGconn *connection;
    bool bad_data; /* the last failure was the fault of the values, and trying again cannot help */
    bool deadlocked; /* it was a deadlock, as with another server's upgrade */
};

/* Connects if need be, and brings the schema up to date. */
int database_ready(struct database *database, struct errmsg *err);

/* Runs one statement with text parameters in a transaction of its own, as `viewer`: a uid, or
 * "all". It is run again after a deadlock or a lost connection, so it must be safe to repeat.
 * PQclear() the result. */
PGresult *database_run(struct database *database, const char *viewer, const char *sql, int count,
                       const char *const *values, struct errmsg *err);

#endif
