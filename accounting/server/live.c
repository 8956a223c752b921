/* live.c - store the nodes' live readings in batches, on a connection that records do not use.
 * A reading that cannot be stored is dropped, since the next will soon replace it. */
#include "accounting/server/database.h"
#include "accounting/server/server.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/util.h"

#include <stdlib.h>

enum { BATCH_READINGS = 2000, BATCH_BYTES = 4 * 1024 * 1024 };

/* A transaction costs as much as many readings. So a busy server lets them gather, and a quiet one
 * stores each at once. */
#define REST_PER_READING (2 * MILLISECOND)
#define LONGEST_REST (150 * MILLISECOND)
#define TIDY_PERIOD MINUTE

struct live_store {
    struct database database;
    int64_t tidy_at;
    bool failing;
};

/* Each reading comes as a text of JSON, which only the database takes apart. Doing that here too
 * would be half of this program's work. */
static char *join_readings(struct call *const *calls, size_t count)
{
    json_auto_t *texts = json_array();

    for (size_t i = 0; i < count; i++) {
        json_t *reading = json_object_get(calls[i]->request, "reading");

        json_array_append_new(texts,
                              json_is_string(reading) ? json_incref(reading) : json_string("{}"));
    }
    return records_join(texts);
}

static int store_range(struct live_store *store, struct call *const *calls, size_t count,
                       struct errmsg *err)
{
    bool tidies = mono_us() >= store->tidy_at;
    AUTO_FREE char *text = join_readings(calls, count);
    PGresult *result =
        database_run(&store->database, "all", "SELECT sjoule_data.store_live($1, $2)", 2,
                     (const char *const[]){text, tidies ? "true" : "false"}, err);

    if (tidies)
        store->tidy_at = mono_us() + TIDY_PERIOD;
    PQclear(result);
    return result ? 0 : -1;
}

/* One bad reading fails its whole batch, so the batch is halved until that one stands alone. */
static void serve_batch(struct live_store *store, struct call *const *calls, size_t count)
{
    for (size_t done = 0, stride = count; done < count;) {
        struct errmsg err;

        stride = MIN(stride, count - done);

        bool failed = store_range(store, calls + done, stride, &err) < 0;

        if (failed && store->database.bad_data && stride > 1) {
            stride /= 2;
            continue;
        }
        if (!failed || !store->database.bad_data)
            log_fault(&store->failing, "storing live readings", failed ? err.text : NULL);
        for (size_t end = done + stride; done < end; done++)
            call_acknowledge(calls[done], failed ? err.text : NULL);
        stride *= 2;
    }
}

static void *run(void *argument)
{
    struct server *server = argument;
    struct live_store store = {.database = {.config = &server->config, .timeout = "5s"}};
    struct call *calls[BATCH_READINGS];

    for (;;) {
        size_t count = 0;
        size_t bytes = 0;

        while (count < BATCH_READINGS && bytes < BATCH_BYTES &&
               (calls[count] = queue_pop(server->to_live, count ? 0 : NEVER)))
            bytes += calls[count++]->size;

        int64_t began = mono_us();

        serve_batch(&store, calls, count);
        if (count > 1 && count < BATCH_READINGS && bytes < BATCH_BYTES)
            sleep_us(
                MAX(began + MIN((int64_t)count * REST_PER_READING, LONGEST_REST) - mono_us(), 0));
    }
    return NULL;
}

void live_start(struct server *server)
{
    thread_start(run, server);
}
