#include "accounting/server/database.h"

#include "accounting/server/schema.h"
#include "common/log.h"
#include "common/timetable.h"
#include "common/util.h"

#include <stdlib.h>
#include <string.h>

/* Whoever has waited for a lock must see what its holder wrote, whatever the site's default is. */
#define BEGIN "BEGIN ISOLATION LEVEL READ COMMITTED;"

static int failure(const struct database *database, const PGresult *result, struct errmsg *err)
{
    const char *text = result ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : NULL;

    if (!text)
        text = PQerrorMessage(database->connection);
    return errmsg_set(err, "PostgreSQL: %.*s", (int)strcspn(text, "\n"), text);
}

static PGresult *checked(struct database *database, PGresult *result, struct errmsg *err)
{
    ExecStatusType status = PQresultStatus(result);

    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return result;

    const char *code = result ? PQresultErrorField(result, PG_DIAG_SQLSTATE) : NULL;

    /* Classes 21 to 23 are bad values and broken constraints; 54 is a value that is too large. */
    database->bad_data = code && ((code[0] == '2' && code[1] >= '1' && code[1] <= '3') ||
                                  strncmp(code, "54", 2) == 0);
    database->deadlocked = code && strcmp(code, "40P01") == 0;
    failure(database, result, err);
    PQclear(result);
    return NULL;
}

/* Runs statements, and returns the first value of the last as a number (0 if none), or -1. */
static long run_plain(struct database *database, const char *sql, struct errmsg *err)
{
    PGresult *result = checked(database, PQexec(database->connection, sql), err);

    if (!result)
        return -1;

    long value = PQntuples(result) > 0 ? strtol(PQgetvalue(result, 0, 0), NULL, 10) : 0;

    PQclear(result);
    return value;
}

static int run_files(struct database *database, int version, struct errmsg *err)
{
    for (const struct sql_file *file = sql_files; file->name; file++) {
        if (file->version == version && run_plain(database, file->sql, err) < 0)
            return errmsg_prefix(err, "%s", file->name);
    }
    return 0;
}

/* Runs the migrations after `found`, and then the code if the database has an older revision of it.
 * Returns whether it ran the code, or -1. A version that was just reached has revision 0. */
static int upgrade(struct database *database, int found, struct errmsg *err)
{
    /* Waiting here for another server's batch of records avoids a deadlock with it. */
    static const char lock[] = "LOCK TABLE streams IN EXCLUSIVE MODE";
    char sql[128];

    for (int version = found + 1; version <= schema_version; version++) {
        format_into(sql, sizeof sql, "INSERT INTO migrations VALUES (%d)", version);
        if ((version > 1 && run_plain(database, lock, err) < 0) ||
            run_files(database, version, err) < 0 || run_plain(database, sql, err) < 0)
            return -1;
    }
    format_into(sql, sizeof sql,
                "UPDATE migrations SET code_revision = %d WHERE version = %d"
                " AND code_revision < %d RETURNING 1",
                code_revision, schema_version, code_revision);

    long stale = run_plain(database, sql, err);

    if (stale > 0 && (run_plain(database, lock, err) < 0 || run_files(database, SQL_CODE, err) < 0))
        return -1;
    return (int)stale;
}

/* Any role can hold an advisory lock, so that serves only until there is a table to lock. */
static long lock_schema(struct database *database, struct errmsg *err)
{
    static const char exists[] = "SELECT count(*) FROM pg_tables"
                                 " WHERE (schemaname, tablename) = ('sjoule_data', 'migrations')";
    long found = run_plain(database, exists, err);

    if (found == 0 &&
        run_plain(database, "SELECT pg_advisory_xact_lock(hashtext('sjoule'))", err) == 0)
        found = run_plain(database, exists, err);
    if (found <= 0)
        return found;
    return run_plain(database,
                     "LOCK TABLE sjoule_data.migrations IN EXCLUSIVE MODE;"
                     "SELECT max(version) FROM sjoule_data.migrations",
                     err);
}

static int store_settings(struct database *database, struct errmsg *err)
{
    static const char sql[] =
        "INSERT INTO sjoule_data.settings AS s SELECT name, nullif(value, '')"
        " FROM (VALUES ('CeiTiers', $1), ('TimeZone', $2), ('Currency', $3), ('SpreadIdle', $4),"
        "              ('PartsOverhead', $5), ('DemandLimit', $6)) AS given (name, value)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        " WHERE s.value IS DISTINCT FROM excluded.value";
    const struct config *config = database->config;
    char demand_w[32] = "";
    double watts;

    if (parse_power(config->demand_limit, &watts) || parse_power(config->power_limit, &watts))
        format_into(demand_w, sizeof demand_w, "%.3f", watts);

    const char *const values[] = {config->cei_tiers,      config->time_zone,
                                  config->currency,       config->spread_idle ? "yes" : "no",
                                  config->parts_overhead, demand_w};
    PGresult *result = checked(
        database,
        PQexecParams(database->connection, sql, (int)COUNT_OF(values), NULL, values, NULL, NULL, 0),
        err);

    PQclear(result);
    return result ? 0 : -1;
}

/* All in one transaction, under a lock, so that several servers can start at once. */
static int migrate(struct database *database, struct errmsg *err)
{
    /* Row-level security binds a migration too, which would otherwise find every table empty. */
    static const char begin[] =
        BEGIN "SET LOCAL sjoule.viewer = 'all'; SET LOCAL search_path = sjoule_data;"
              "SET LOCAL client_min_messages = error; SET LOCAL statement_timeout = 0;"
              "SET LOCAL jit = off";
    long found = run_plain(database, begin, err) < 0 ? -1 : lock_schema(database, err);

    if (found > schema_version)
        return errmsg_set(err,
                          "the database has schema %ld and this sjouledbd knows only %d; "
                          "upgrade it",
                          found, schema_version);

    int upgraded = found < 0 ? -1 : upgrade(database, (int)found, err);

    if (upgraded < 0 || store_settings(database, err) < 0 ||
        run_plain(database, "SELECT sjoule_data.grant_views(); COMMIT", err) < 0)
        return -1;
    if (found < schema_version)
        log_info("the database now has schema %d", schema_version);
    if (upgraded)
        log_info("the database now has revision %d of the functions and views", code_revision);
    return 0;
}

static int prepare(struct database *database, struct errmsg *err)
{
    if (PQstatus(database->connection) != CONNECTION_OK)
        return failure(database, NULL, err);

    long unbound = run_plain(database,
                             "SELECT (rolsuper OR rolbypassrls)::integer FROM pg_roles"
                             " WHERE rolname = current_user",
                             err);

    if (unbound > 0)
        return errmsg_set(err,
                          "the database role %s bypasses row-level security; connect as the "
                          "plain role that setup.sql makes",
                          PQuser(database->connection));
    return unbound < 0 ? -1 : migrate(database, err);
}

static void disconnect(struct database *database)
{
    PQfinish(database->connection);
    database->connection = NULL;
}

int database_ready(struct database *database, struct errmsg *err)
{
    /* What comes before dbname is a default that Database= can override. A host that vanishes is
     * given up after 30 s of silence, whether or not it has acknowledged the query. */
    const char *const settings[][2] = {{"connect_timeout", "5"},
                                       {"keepalives_idle", "10"},
                                       {"keepalives_interval", "5"},
                                       {"keepalives_count", "4"},
                                       {"tcp_user_timeout", "30000"},
                                       {"fallback_application_name", "sjouledbd"},
                                       {"dbname", database->config->database},
                                       {"client_encoding", "UTF8"}};
    const char *keys[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};

    if (database->connection)
        return 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    database->connection = PQconnectdbParams(keys, values, 1);
    if (prepare(database, err) == 0)
        return 0;
    database->bad_data = false;
    disconnect(database);
    return -1;
}

/* A pooler may give each transaction another session, so nothing is set for longer than one.
 * A node keeps an acknowledged record only for a time, so it has to reach the disk. If this
 * machine dies within a transaction, the idle timeout frees its locks for the other servers. */
static int begin_as(struct database *database, const char *viewer, struct errmsg *err)
{
    char *quoted = PQescapeLiteral(database->connection, viewer, strlen(viewer));
    char sql[512];

    if (!quoted)
        return failure(database, NULL, err);
    format_into(sql, sizeof sql,
                BEGIN "SET LOCAL sjoule.viewer = %s; SET LOCAL statement_timeout = '%s';"
                      "SET LOCAL idle_in_transaction_session_timeout = '1min';"
                      "SET LOCAL client_min_messages = error;"
                      "SELECT set_config('synchronous_commit', 'on', true)"
                      " WHERE current_setting('synchronous_commit') = 'off'",
                quoted, database->timeout);
    PQfreemem(quoted);
    return run_plain(database, sql, err) < 0 ? -1 : 0;
}

static PGresult *run_once(struct database *database, const char *viewer, const char *sql, int count,
                          const char *const *values, struct errmsg *err)
{
    PGconn *connection = database->connection;
    PGresult *result = NULL;

    if (begin_as(database, viewer, err) == 0)
        result = checked(database,
                         PQexecParams(connection, sql, count, NULL, values, NULL, NULL, 0), err);
    if (result && run_plain(database, "COMMIT", err) >= 0)
        return result;
    PQclear(result);
    if (PQtransactionStatus(connection) == PQTRANS_INERROR)
        PQclear(PQexec(connection, "ROLLBACK"));
    return NULL;
}

PGresult *database_run(struct database *database, const char *viewer, const char *sql, int count,
                       const char *const *values, struct errmsg *err)
{
    PGresult *result = NULL;

    for (int attempt = 0; attempt < 2 && database_ready(database, err) == 0; attempt++) {
        result = run_once(database, viewer, sql, count, values, err);
        if (!result && PQtransactionStatus(database->connection) != PQTRANS_IDLE)
            disconnect(database);
        else if (result || !database->deadlocked)
            break;
    }
    return result;
}
