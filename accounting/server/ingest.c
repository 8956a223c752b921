/* ingest.c - store the records of all waiting collectors in one transaction */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/util.h"

#include <inttypes.h>
#include <stdlib.h>

/* A large job is summed again after each batch, so large batches cost less. */
enum { BATCH_RECORDS = 4000, BATCH_BYTES = 8 * 1024 * 1024 };

#define TIDY_PERIOD MINUTE

struct ingest {
    struct server *server;
    struct database database;
    char patience[48];
    char checkpoint[48];
    char retention[48];
    int64_t tidy_at;
    bool tidying_fails;
};

static int run_with(struct ingest *ingest, const char *sql, int count, const char *const *values,
                    struct errmsg *err)
{
    PGresult *result = database_run(&ingest->database, "all", sql, count, values, err);

    PQclear(result);
    return result ? 0 : -1;
}

static int set_aside(struct ingest *ingest, const json_t *record, struct errmsg *err)
{
    const struct errmsg reason = *err;
    char *body = json_dumps(record, JSON_PLAIN | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    int result = run_with(ingest, "INSERT INTO sjoule_data.refused (reason, body) VALUES ($1, $2)",
                          2, (const char *const[]){reason.text, body}, err);

    if (result == 0)
        log_error("a record from %s is kept in sjoule.refused_records: %s",
                  jget_text(record, "node") ? jget_text(record, "node") : "nowhere", reason.text);
    free(body);
    return result;
}

static int store_range(struct ingest *ingest, const json_t *records, size_t from, size_t to,
                       struct errmsg *err)
{
    json_t *range = json_array();

    for (size_t i = from; i < to; i++)
        json_array_append(range, json_array_get(records, i));

    char *text = json_dumps(range, JSON_PLAIN);
    int result = run_with(ingest, "SELECT sjoule_data.ingest($1, $2, $3)", 3,
                          (const char *const[]){text, ingest->patience, ingest->checkpoint}, err);

    free(text);
    json_decref(range);
    return result;
}

/* One bad record fails its whole batch, so the batch is halved until that record stands alone. */
static int store(struct ingest *ingest, const json_t *records, struct errmsg *err)
{
    size_t count = json_array_size(records);
    size_t stride = count;

    for (size_t done = 0; done < count;) {
        stride = MIN(stride, count - done);
        if (store_range(ingest, records, done, done + stride, err) == 0) {
            done += stride;
            stride *= 2;
        } else if (ingest->database.bad_data && stride > 1) {
            stride /= 2;
        } else if (!ingest->database.bad_data ||
                   set_aside(ingest, json_array_get(records, done++), err) < 0) {
            return -1;
        }
    }
    return 0;
}

static int serve_batch(struct ingest *ingest, struct call *first, struct errmsg *err)
{
    struct call *calls[BATCH_RECORDS];
    json_t *records = json_array();
    size_t count = 0;
    size_t bytes = 0;

    for (struct call *call = first; call;) {
        calls[count++] = call;
        bytes += call->size;
        json_array_extend(records, json_object_get(call->request, "records"));
        call = MAX(count, json_array_size(records)) < BATCH_RECORDS && bytes < BATCH_BYTES
                   ? queue_pop(ingest->server->to_ingest, 0)
                   : NULL;
    }

    int result = store(ingest, records, err);

    json_decref(records); /* before another thread owns what it points to */
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            call_answer(calls[i], json_object());
        else
            call_refuse(calls[i], err->text);
    }
    return result;
}

/* Thins old timelines, and divides the energy that an upgrade or a broken import left undivided.
 * It does a little at a time between batches, so that records never wait long for it. */
static void tidy_up(struct ingest *ingest)
{
    static const char sql[] = "SELECT bool_or(more) FROM (SELECT sjoule_data.thin_timelines($1)"
                              " UNION ALL SELECT (answer ->> 'more')::boolean"
                              " FROM sjoule_data.divide_imports('{}') answer) chores (more)";
    int64_t began = mono_us();
    struct errmsg err;

    if (!ingest->database.connection || began < ingest->tidy_at)
        return;

    PGresult *result = database_run(&ingest->database, "all", sql, 1,
                                    (const char *const[]){ingest->retention}, &err);
    bool more = result && PQgetvalue(result, 0, 0)[0] == 't';

    log_fault(&ingest->tidying_fails, "thinning old timelines and dividing imported energy",
              result ? NULL : err.text);
    ingest->tidy_at =
        mono_us() + (more ? 4 * (mono_us() - began)
                          : MIN(TIDY_PERIOD, ingest->server->config.timeline_retention));
    PQclear(result);
}

/* Before PostgreSQL 15, each number in an interval has to fit 32 bits. */
static void put_interval(char text[48], int64_t duration)
{
    format_into(text, 48, "%" PRId64 " min %" PRId64 " ms", duration / MINUTE,
                duration % MINUTE / MILLISECOND);
}

static void *run(void *argument)
{
    struct server *server = argument;
    struct ingest ingest = {.server = server,
                            .database = {.config = &server->config, .timeout = "0"}};
    bool failing = false;
    struct errmsg err;

    put_interval(ingest.patience, server->config.final_timeout);
    put_interval(ingest.checkpoint, server->config.checkpoint_interval);
    put_interval(ingest.retention, server->config.timeline_retention);
    for (struct call *call = NULL;;) {
        /* Connecting with no call in hand makes the schema appear on a quiet cluster too. */
        int result =
            call ? serve_batch(&ingest, call, &err) : database_ready(&ingest.database, &err);

        log_fault(&failing, "storing records", result < 0 ? err.text : NULL);
        tidy_up(&ingest);
        call = queue_pop(server->to_ingest,
                         ingest.database.connection ? MAX(ingest.tidy_at - mono_us(), 0) : SECOND);
    }
    return NULL;
}

void ingest_start(struct server *server)
{
    thread_start(run, server);
}
