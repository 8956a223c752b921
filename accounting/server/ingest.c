/* ingest.c - store the records of all waiting collectors in one transaction */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/util.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* A large job is summed again after each batch, so large batches cost less. */
enum { BATCH_RECORDS = 4000, BATCH_BYTES = 8 * 1024 * 1024 };

#define TIDY_PERIOD MINUTE
#define RECONNECT_PAUSE (10 * SECOND)

struct ingest {
    struct server *server;
    struct database database;
    char patience[48];
    char checkpoint[48];
    char retention[48];
    int64_t tidy_at;
    bool tidying_fails;
};

static int set_aside(struct ingest *ingest, const json_t *record, const char *text,
                     struct errmsg *err)
{
    const struct errmsg reason = *err;
    AUTO_FREE char *body = json_dumps(record, JSON_PLAIN | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    PGresult *result = database_run(
        &ingest->database, "all", "INSERT INTO sjoule_data.refused (reason, body) VALUES ($1, $2)",
        2, (const char *const[]){reason.text, body ? body : text}, err);

    if (!result)
        return -1;
    log_error("a record from %s is kept in sjoule.refused_records: %s",
              text_or(record, "node", "nowhere"), reason.text);
    PQclear(result);
    return 0;
}

/* Those of a batch's calls whose forerunners are lacking get their reply early, and none of their
 * records is stored from then on. */
struct batch {
    json_t *records;       /* as texts */
    struct call **senders; /* of each record */
    json_t *erasures;
};

/* Returns 1 if the range is stored, 0 if it is to be tried again without some senders, or -1. */
static int store_range(struct ingest *ingest, struct batch *batch, size_t from, size_t to,
                       struct errmsg *err)
{
    json_auto_t *range = json_array();
    AUTO_FREE struct call **senders = xcalloc(to - from, sizeof(struct call *));

    for (size_t i = from; i < to; i++) {
        if (batch->senders[i]->reply)
            continue;
        senders[json_array_size(range)] = batch->senders[i];
        json_array_append(range, json_array_get(batch->records, i));
    }

    AUTO_FREE char *text = records_join(range);
    PGresult *result =
        database_run(&ingest->database, "all", "SELECT sjoule_data.ingest($1, $2, $3)", 3,
                     (const char *const[]){text, ingest->patience, ingest->checkpoint}, err);

    if (!result)
        return -1;

    json_auto_t *answer = json_loads(PQgetvalue(result, 0, 0), 0, NULL);

    PQclear(result);
    json_decref(batch->erasures);
    batch->erasures = json_incref(json_object_get(answer, "erasures"));
    for (EACH_ITEM(early, json_object_get(answer, "early"))) {
        struct call *sender = senders[jget_int(early, "place") - 1];

        if (!sender->reply)
            sender->reply =
                json_pack("{s{sI sI}}", "behind", "stream", (json_int_t)jget_int(early, "stream"),
                          "seq", (json_int_t)jget_int(early, "seq"));
    }
    return !jhas(answer, "early");
}

/* What is left of a refused record still takes its place in its stream, for the next to follow. */
static json_t *key_alone(const json_t *record)
{
    static const char *const keys[] = {"stream", "seq", "cluster", "node", "after", "after_lost"};
    json_auto_t *kept = json_object();

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(kept, keys[i], json_object_get(record, keys[i]));
    return record_text(kept);
}

/* One bad record fails its whole batch, so the batch is halved until that record stands alone. */
static int store(struct ingest *ingest, struct batch *batch, struct errmsg *err)
{
    size_t count = json_array_size(batch->records);
    size_t stride = count;
    size_t refused = count;

    for (size_t done = 0; done < count;) {
        stride = MIN(stride, count - done);

        int stored = store_range(ingest, batch, done, done + stride, err);

        if (stored > 0) {
            done += stride;
            stride *= 2;
        } else if (stored == 0) {
            continue;
        } else if (!ingest->database.bad_data) {
            return -1;
        } else if (stride > 1) {
            stride /= 2;
        } else if (refused == done) {
            done++; /* even its key is bad */
        } else {
            const char *text = jat_text(batch->records, done);
            json_auto_t *record = json_loads(text, JSON_DECODE_ANY, NULL);

            if (set_aside(ingest, record, text, err) < 0)
                return -1;
            json_array_set_new(batch->records, done, key_alone(record));
            refused = done;
        }
    }
    return 0;
}

static int serve_batch(struct ingest *ingest, struct call *first, struct errmsg *err)
{
    struct call *calls[BATCH_RECORDS];
    struct batch batch = {json_array(), xgrow(NULL, 0, sizeof(struct call *)), NULL};
    size_t count = 0;
    size_t bytes = 0;

    for (struct call *call = first; call;) {
        calls[count++] = call;
        bytes += call->size;
        for (EACH_ITEM(record, call->records)) {
            size_t place = json_array_size(batch.records);

            batch.senders = xgrow(batch.senders, place, sizeof(struct call *));
            batch.senders[place] = call;
            json_array_append(batch.records, record);
        }
        call = MAX(count, json_array_size(batch.records)) < BATCH_RECORDS && bytes < BATCH_BYTES
                   ? queue_pop(ingest->server->to_ingest, 0)
                   : NULL;
    }

    int result = store(ingest, &batch, err);

    json_decref(batch.records); /* before another thread owns what it points to */
    for (size_t i = 0; i < count; i++) {
        if (result < 0 && !calls[i]->reply) {
            call_refuse(calls[i], err->text);
            continue;
        }

        json_t *reply = calls[i]->reply ? calls[i]->reply : json_object();

        json_object_set_new(reply, "erasures", json_deep_copy(batch.erasures));
        call_answer(calls[i], reply);
    }
    json_decref(batch.erasures);
    free(batch.senders);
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

static struct ingest open_ingest(struct server *server)
{
    struct ingest ingest = {.server = server,
                            .database = {.config = &server->config, .timeout = "0"}};

    put_interval(ingest.patience, server->config.final_timeout);
    put_interval(ingest.checkpoint, server->config.checkpoint_interval);
    put_interval(ingest.retention, server->config.timeline_retention);
    return ingest;
}

static void note_outcome(int result, const struct errmsg *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool failing;

    pthread_mutex_lock(&lock);
    log_fault(&failing, "storing records", result < 0 ? err->text : NULL);
    pthread_mutex_unlock(&lock);
}

/* Batches are stored one at a time, but PostgreSQL can parse one while it stores another. Without a
 * connection of its own, this thread leaves all calls to the first. */
static void *run_second(void *server)
{
    struct ingest ingest = open_ingest(server);
    struct errmsg err;

    for (;;) {
        if (database_ready(&ingest.database, &err) < 0) {
            sleep_us(RECONNECT_PAUSE);
            continue;
        }
        note_outcome(serve_batch(&ingest, queue_pop(ingest.server->to_ingest, NEVER), &err), &err);
    }
    return NULL;
}

static void *run(void *argument)
{
    struct server *server = argument;
    struct ingest ingest = open_ingest(server);
    bool has_second = false;
    struct errmsg err;

    for (struct call *call = NULL;;) {
        /* Connecting with no call in hand makes the schema appear on a quiet cluster too. */
        note_outcome(
            call ? serve_batch(&ingest, call, &err) : database_ready(&ingest.database, &err), &err);
        if (!has_second && ingest.database.connection) {
            thread_start(run_second, server);
            has_second = true;
        }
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
