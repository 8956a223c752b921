#include "accounting/collector/spool.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_VERSION "2"
#define ADD_RECORD "INSERT INTO records (body) VALUES (:body)"
#define ADD_CHANGE "REPLACE INTO changes VALUES (:number, :body)"
/* Holds the place of the last record that left the node. */
#define SENT_MARK "sent"

enum { FORMAT = 2, BUSY_TIMEOUT_MS = 2000, MOST_STATEMENTS = 12 };
enum {
    AMPLE_ROOM = 64 * 1024 * 1024,
    /* To move a message of records to the archive. The archive gives way earlier, at 2 MB. */
    ROOM_TO_EMPTY = 1536 * 1024,
    /* If the disk is short of room beside this, others have filled it. */
    SMALL_SPOOL = 512 * 1024,
};

struct spool {
    sqlite3 *db;
    sqlite3_stmt *statements[MOST_STATEMENTS];
    char path[PATH_MAX];
    char dir[PATH_MAX];
    bool takes_all_room;
};

static const char schema[] =
    "PRAGMA auto_vacuum = FULL;"
    "PRAGMA journal_mode = WAL;"
    "BEGIN IMMEDIATE;"
    "CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);"
    "CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);"
    /* Since the last whole state: each changed job, and as part -1 the latest state. */
    "CREATE TABLE IF NOT EXISTS changes (part INTEGER PRIMARY KEY, body TEXT NOT NULL);"
    "PRAGMA user_version = " FORMAT_VERSION ";"
    "COMMIT;";

/* Memory matters more than speed on a compute node, and its disk may be memory too. */
static const char settings[] = "PRAGMA cache_size = -64;"
                               "PRAGMA wal_autocheckpoint = 128;"
                               "PRAGMA journal_size_limit = 1048576;"
                               "PRAGMA synchronous = NORMAL;";

static int failure(const struct spool *spool, struct errmsg *err)
{
    return errmsg_set(err, "%s: %s", spool->path, sqlite3_errmsg(spool->db));
}

/* Only a new start mends the spool, and the supervisor sees to that at once. */
static int failure_in_use(const struct spool *spool, struct errmsg *err)
{
    int code = sqlite3_errcode(spool->db);

    failure(spool, err);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
        log_error("%s; the collector starts again", err->text);
        _exit(EXIT_FAILURE);
    }
    return -1;
}

static bool run(struct spool *spool, const char *sql)
{
    return sqlite3_exec(spool->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* The first value of a query, or -1. */
static int64_t number(struct spool *spool, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    int64_t value = -1;

    if (sqlite3_prepare_v2(spool->db, sql, -1, &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW)
        value = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return value;
}

static json_t *body_of(sqlite3_stmt *row)
{
    const char *body = (const char *)sqlite3_column_text(row, 0);

    return body ? json_loads(body, 0, NULL) : NULL;
}

/* For the statements of every commit, which cost more to compile than to run. The caller resets it.
 * Returns NULL if it cannot be compiled. */
static sqlite3_stmt *prepared(struct spool *spool, const char *sql)
{
    for (EACH_OF(statement, spool->statements, MOST_STATEMENTS)) {
        if (!*statement)
            sqlite3_prepare_v2(spool->db, sql, -1, statement, NULL);
        if (!*statement || strcmp(sqlite3_sql(*statement), sql) == 0)
            return *statement;
    }
    abort();
}

/* The statement may have the parameters :body and :number. */
static bool change(struct spool *spool, const char *sql, const json_t *value, int64_t integer)
{
    sqlite3_stmt *statement = prepared(spool, sql);

    if (!statement)
        return false;

    AUTO_FREE char *body = value ? json_dumps(value, JSON_PLAIN) : NULL;
    int body_at = sqlite3_bind_parameter_index(statement, ":body");
    int number_at = sqlite3_bind_parameter_index(statement, ":number");
    bool done = (!body_at || sqlite3_bind_text(statement, body_at, body, -1, NULL) == SQLITE_OK) &&
                (!number_at || sqlite3_bind_int64(statement, number_at, integer) == SQLITE_OK) &&
                sqlite3_step(statement) == SQLITE_DONE;

    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return done;
}

static void detach(struct spool *spool)
{
    for (EACH_OF(statement, spool->statements, MOST_STATEMENTS)) {
        sqlite3_finalize(*statement);
        *statement = NULL;
    }
    sqlite3_close(spool->db);
}

static int attach(struct spool *spool, bool check, bool *damaged, struct errmsg *err)
{
    int64_t format = -1;
    int64_t intact = 1;

    /* Neither pages nor small objects get memory in advance. Only the first call has an effect. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);
    if (sqlite3_open(spool->path, &spool->db) == SQLITE_OK) {
        sqlite3_busy_timeout(spool->db, BUSY_TIMEOUT_MS);
        format = number(spool, "PRAGMA user_version");
    }
    /* SQLite falls back to reading, and such a handle would never write, even once it could. */
    if (format >= 0 && sqlite3_db_readonly(spool->db, "main") == 1)
        return errmsg_set(err, "%s is read-only", spool->path);
    if (format > FORMAT)
        return errmsg_set(err, "%s has format %d, from a newer sjoule", spool->path, (int)format);
    if (format > 0 && check)
        intact = number(spool, "SELECT quick_check = 'ok' FROM pragma_quick_check");
    if (format >= 0 && intact > 0 && (format == FORMAT || run(spool, schema)) &&
        run(spool, settings))
        return 0;

    int code = sqlite3_errcode(spool->db);

    *damaged = intact == 0 || code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return intact == 0 ? errmsg_set(err, "%s is damaged", spool->path) : failure(spool, err);
}

static void set_aside(struct spool *spool, const char *reason, char kept[PATH_MAX])
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    char from[PATH_MAX];
    char to[PATH_MAX];

    format_into(kept, PATH_MAX, "%s.damaged-%" PRId64, spool->path, wall_us() / SECOND);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        format_into(from, sizeof from, "%s%s", spool->path, endings[i]);
        format_into(to, sizeof to, "%s%s", kept, endings[i]);
        rename(from, to);
    }
    detach(spool);
    log_error("%s; it is kept as %s, and a new spool begins", reason, kept);
}

/* Copies the records that can still be read. Some may have been sent, which does no harm. */
static void salvage(struct spool *spool, const char *kept)
{
    struct spool old = {0};
    sqlite3_stmt *query = NULL;
    int count = 0;

    if (sqlite3_open_v2(kept, &old.db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(old.db, "SELECT body FROM records ORDER BY id", -1, &query, NULL) ==
            SQLITE_OK &&
        run(spool, "BEGIN")) {
        while (sqlite3_step(query) == SQLITE_ROW) {
            json_t *record = body_of(query);

            count += record && change(spool, ADD_RECORD, record, 0);
            json_decref(record);
        }
        if (run(spool, "COMMIT"))
            log_info("%d records were saved from it", count);
    }
    sqlite3_finalize(query);
    sqlite3_close(old.db);
}

/* Damage to the end of SQLite's log shows as no damage: the spool is simply back at an earlier
 * commit. To go on from that state would book again what has been sent. */
static void drop_outdated_state(struct spool *spool)
{
    char path[PATH_MAX];
    char text[32];

    format_into(path, sizeof path, "%s/" SENT_MARK, spool->dir);
    if (file_read(path, text, sizeof text) <= 0 ||
        number(spool, "SELECT coalesce(max(seq), 0) FROM sqlite_sequence") >=
            strtoll(text, NULL, 10))
        return;
    if (number(spool, "SELECT count(*) FROM state") > 0)
        log_error("%s has lost its last commits, so its state is dropped", spool->path);
    if (run(spool, "DELETE FROM state; DELETE FROM changes"))
        unlink(path);
}

struct spool *spool_open(const char *dir, bool mend, struct errmsg *err)
{
    bool damaged = false;

    if (dir_make_private(dir, 0700, err) < 0) {
        errmsg_prefix(err, "SpoolDir");
        return NULL;
    }

    struct spool *spool = xcalloc(1, sizeof *spool);

    format_into(spool->path, sizeof spool->path, "%s/spool.db", dir);
    format_into(spool->dir, sizeof spool->dir, "%s", dir);

    int result = attach(spool, mend, &damaged, err);

    if (result < 0 && damaged && mend) {
        char kept[PATH_MAX];

        set_aside(spool, err->text, kept);
        result = attach(spool, false, &damaged, err);
        if (result == 0)
            salvage(spool, kept);
    }
    if (result < 0) {
        spool_close(spool);
        return NULL;
    }
    if (mend) {
        drop_outdated_state(spool);
        /* A checkpoint waits for the disk, so it is left to the sender's handle while that works.
         */
        run(spool, "PRAGMA wal_autocheckpoint = 1024");
        sqlite3_busy_timeout(spool->db, 0);
    }
    return spool;
}

void spool_close(struct spool *spool)
{
    if (spool)
        detach(spool);
    free(spool);
}

static void add_bodies(struct spool *spool, const char *sql, json_t *bodies)
{
    sqlite3_stmt *query = NULL;

    sqlite3_prepare_v2(spool->db, sql, -1, &query, NULL);
    while (sqlite3_step(query) == SQLITE_ROW)
        json_array_append_new(bodies, body_of(query));
    sqlite3_finalize(query);
}

json_t *spool_state(struct spool *spool, json_t *jobs)
{
    json_auto_t *states = json_array();

    add_bodies(spool, "SELECT body FROM state", states);
    add_bodies(spool, "SELECT body FROM changes WHERE part < 0", states);
    if (json_array_size(states) > 1) {
        json_array_extend(
            jobs, json_object_get(json_object_get(json_array_get(states, 0), "jobs"), "all"));
        add_bodies(spool, "SELECT body FROM changes WHERE part >= 0", jobs);
    }
    return json_incref(json_array_get(states, json_array_size(states) - 1));
}

static bool store_state(struct spool *spool, const json_t *state, const json_t *changed)
{
    /* With a condition, the DELETE writes nothing if the table is empty. */
    if (!changed)
        return change(spool, "REPLACE INTO state (id, body) VALUES (1, :body)", state, 0) &&
               change(spool, "DELETE FROM changes WHERE true", NULL, 0);
    for (EACH_ITEM(job, changed)) {
        if (!change(spool, ADD_CHANGE, job, jget_int(json_object_get(job, "identity"), "part")))
            return false;
    }
    return change(spool, ADD_CHANGE, state, -1);
}

/* Records need room to leave, so a backlog that took the last of it would stay for good. */
static bool may_grow(struct spool *spool, const json_t *records)
{
    int64_t room = disk_space_at(spool->dir).room;

    if (room >= AMPLE_ROOM || spool->takes_all_room ||
        number(spool, "SELECT id FROM records LIMIT 1") < 0)
        return true;

    int64_t added = (int64_t)json_dumpb(records, NULL, 0, JSON_PLAIN);
    int64_t size = number(spool, "PRAGMA page_count") * number(spool, "PRAGMA page_size");
    int64_t only_in_log = MAX(size - file_size(spool->path), 0);

    /* What is added goes into the log first, and from there into the database. */
    return size + added < SMALL_SPOOL || room >= ROOM_TO_EMPTY + only_in_log + 2 * added;
}

void spool_take_all_room(struct spool *spool)
{
    spool->takes_all_room = true;
}

void spool_limit_log(struct spool *spool)
{
    if (disk_space_at(spool->dir).room < AMPLE_ROOM)
        run(spool, "PRAGMA wal_checkpoint");
}

int spool_commit(struct spool *spool, const json_t *state, const json_t *changed,
                 const json_t *records, struct errmsg *err)
{
    if (!may_grow(spool, records)) {
        errmsg_set(err, "%s: the disk is full", spool->path);
        errno = ENOSPC;
        return -1;
    }

    size_t count = json_array_size(records);
    bool good = change(spool, "BEGIN IMMEDIATE", NULL, 0) && store_state(spool, state, changed);

    for (size_t i = 0; good && i < count; i++)
        good = change(spool, ADD_RECORD, json_array_get(records, i), 0);
    if (good && change(spool, "COMMIT", NULL, 0))
        return 0;

    int reason = sqlite3_errcode(spool->db) == SQLITE_BUSY ? EBUSY : EIO;

    failure_in_use(spool, err);
    run(spool, "ROLLBACK");
    errno = reason;
    return -1;
}

json_t *spool_next(struct spool *spool, int64_t after, size_t budget, int64_t *last,
                   struct errmsg *err)
{
    json_t *records = json_array();
    sqlite3_stmt *query = prepared(spool, "SELECT body, id FROM records WHERE id > ? ORDER BY id");
    size_t size = 0;
    int code = query ? sqlite3_bind_int64(query, 1, after) : SQLITE_ERROR;

    *last = 0;
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(query)) == SQLITE_ROW) {
        size += (size_t)sqlite3_column_bytes(query, 0) + 1;
        if (*last && size > budget)
            break;
        *last = sqlite3_column_int64(query, 1);
        if (json_array_append_new(records, body_of(query)) < 0)
            log_error("%s: record %" PRId64 " is damaged, and is dropped", spool->path, *last);
    }
    if (code != SQLITE_ROW && code != SQLITE_DONE && !*last) {
        failure_in_use(spool, err);
        json_decref(records);
        records = NULL;
    }
    sqlite3_reset(query);
    return records;
}

/* It is overwritten in place, since a rename would have the file system write it out at once.
 * A failure is ignored: a full disk must not keep records from leaving it. */
static void mark_sent(const struct spool *spool, int64_t place)
{
    int fd = open(PATH_OF("%s/" SENT_MARK, spool->dir), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                  0600);

    if (fd < 0)
        return;
    dprintf(fd, "%019" PRId64 "\n", place);
    close(fd);
}

int spool_sync(struct spool *spool, int64_t sending, struct errmsg *err)
{
    char path[PATH_MAX];

    format_into(path, sizeof path, "%s-wal", spool->path);

    /* SQLite keeps no lock on this file, which closing it here would undo. */
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int result = fd >= 0 && fdatasync(fd) < 0 && errno != EROFS
                     ? errmsg_set(err, "%s: %s", path, strerror(errno))
                     : 0;

    if (fd >= 0)
        close(fd);
    if (result == 0 && sending)
        mark_sent(spool, sending);
    return result;
}

int spool_remove_through(struct spool *spool, int64_t last, struct errmsg *err)
{
    return change(spool, "DELETE FROM records WHERE id <= :number", NULL, last)
               ? 0
               : failure_in_use(spool, err);
}

int64_t spool_backlog(struct spool *spool)
{
    return number(spool, "SELECT count(*) FROM records");
}
